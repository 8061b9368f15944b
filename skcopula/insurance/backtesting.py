"""Prices from some years of a record, set against the payouts of the others."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from skcopula._interface.arguments import check_choice, check_count, check_level
from skcopula._interface.types import Array, Data, Seed
from skcopula._running.parallel import run_tasks
from skcopula._running.seeds import as_generator, spawn_seeds
from skcopula.insurance.base import BaseContract, days_of_seasons
from skcopula.insurance.inputs import read_inputs, read_policies
from skcopula.insurance.models import generator_names
from skcopula.insurance.pooling import pooled
from skcopula.insurance.pricer import Options
from skcopula.insurance.pricing import fit_pricers
from skcopula.insurance.record import InsuredRecord, as_record
from skcopula.insurance.scores import BURN, Backtest, mean_interval, season_scores
from skcopula.insurance.triggers import indices_in_order, with_share
from skcopula.weather.covariates import are_names, split_columns
from skcopula.weather.protocols import place_contracts, read_generator

_FEWEST_SEASONS = 5  # that a price is made from
_BLOCK_YEARS = 5
_RESAMPLED_RECORDS = 200


def backtest(
    contract: BaseContract | Mapping[Any, BaseContract] | Callable[[Data], Any],
    record: Data,
    generators: Any = None,
    *,
    scheme: str = "blocks",
    block_years: int | None = None,
    n_folds: int = 2,
    min_years: int | None = None,
    payout_probability: float | None = None,
    trend: str | None = "auto",
    level: float = 0.9,
    n_years: int = 4000,
    n_refits: int = 30,
    covariates: Data = None,
    policies: Mapping[Any, float] | None = None,
    random_state: Seed = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Backtest:
    """Price a contract from some years and settle it on the others, beside burn analysis.

    Parameters
    ----------
    contract : IndexContract, Cover, dict of them by site, or callable
        A function gets the record as a fold may see it, with its held-out days NaN, and returns
        the contract. So any of its terms can be set without a look at the years that judge it.
    record : Series or DataFrame of shape (n_rows, n_columns)
        As for `price`. Several sites are judged by their total, in the seasons that all have.
    generators : weather generator, or list or dict of them, optional
        Each is fitted anew in every fold; by default that of `price`. A dict names them. An entry
        that is itself a list is pooled.
    scheme : {"blocks", "rolling"}, default="blocks"
        ``"blocks"`` deals blocks of seasons to the folds in turn, and prices each fold from the
        others. ``"rolling"`` prices each block from the years before it.
    block_years : int, optional
        By default 5, or fewer in a short record.
    n_folds : int, default=2
        For ``"blocks"``.
    min_years : int, optional
        For ``"rolling"``, the complete seasons before the first block; by default half of all.
    payout_probability : float, optional
        Set the triggers in each fold, so that each part would have paid in this share of the
        seasons that the fold sees. The exits stay. By default the terms are taken as they are.
    trend : {"auto", None}, default="auto"
        As in `price`. Each block is priced in the climate of its middle year.
    level : float, default=0.9
        That of the intervals.
    n_years, n_refits : int, default=4000 and 30
        As in `price`, for each fold.
    covariates, policies
        As in `price`. The covariates of the held-out seasons are not given.
    random_state : int, Generator or RandomState, optional
    n_jobs : int, optional
        The number of joblib workers, which share the folds and the generators.
    verbose : bool, default=False
        Show a progress bar.

    Returns
    -------
    Backtest

    Examples
    --------
    >>> from skcopula.datasets import load_fort_collins
    >>> from skcopula.indices import Total
    >>> from skcopula.insurance import Cover, backtest
    >>> cover = Cover(Total("prcp"), ("04-01", "06-30"), trigger=100, exit=20, max_payout=100)
    >>> rain = load_fort_collins()["prcp"]["1970":]
    >>> backtest(cover, rain, n_refits=4, random_state=0).scores.index.tolist()
    ['GLMRainfall', 'burn analysis']
    """
    check_choice("scheme", scheme, ("blocks", "rolling"))
    check_count("n_folds", n_folds, minimum=2)
    check_level("level", level)
    if payout_probability is not None:
        check_level("payout_probability", payout_probability)
    if covariates is not None and are_names(covariates):
        record, covariates = split_columns(record, np.atleast_1d(covariates).tolist())
    record = record if isinstance(record, pd.Series) else as_record(record)
    options = Options(n_years, n_refits, trend, covariates=covariates, policies=policies)
    trial = _Trial(contract, record, payout_probability, options, level)

    # A function's contract for the whole record only tells where the seasons lie.
    terms = contract(record) if callable(contract) else contract
    named = _named(generators, lambda: read_inputs(terms, record, covariates, None)[0])
    book = _Book.read(terms, record, policies)
    years = book.payouts().dropna().index.to_numpy()
    folds = list(_folds(book, record, years, scheme, block_years, n_folds, min_years))
    seeds = spawn_seeds(random_state, len(folds))
    tasks = [
        (fold, name, generator, seed)
        for name, generator in [*named.items(), (BURN, None)]
        for fold, seed in zip(folds, seeds, strict=True)
    ]
    seasons, means, contracts = zip(*run_tasks(trial.run, tasks, n_jobs, verbose), strict=True)
    return Backtest(
        pd.concat(seasons).set_index(["method", "year"]),
        pd.DataFrame(list(means)).set_index(["method", "fold"]),
        list(contracts[: len(folds)]),
        scheme,
        level,
    )


class _Fold(NamedTuple):
    """Blocks of held-out seasons, and the record's rows that their price may not see."""

    number: int
    blocks: list[Array]
    hidden: Array


class _Book(NamedTuple):
    """Contracts on a record."""

    contracts: dict[str, BaseContract]
    policies: dict[str, float]
    record: InsuredRecord

    @classmethod
    def read(cls, contract: Any, record: Data, policies: Mapping[Any, float] | None) -> "_Book":
        frame = as_record(record)
        contracts, places = place_contracts(contract, frame.columns.tolist(), None)
        counts = read_policies({} if policies is None else policies, contracts)
        return cls(contracts, counts, InsuredRecord.read(frame, places))

    def payouts(self) -> pd.Series:
        """Return each season's total; NaN if a site's has a gap."""
        paid = []
        for site, terms in self.contracts.items():
            years, seasons = terms._recorded_seasons(self.record, site)
            paid.append(pd.Series(self.policies[site] * terms._pay(seasons), years))
        return pd.concat(paid, axis=1).sum(axis=1, skipna=False)

    def paying(self, share: float) -> dict[str, BaseContract]:
        """Return the contracts with triggers that a share of the recorded seasons pass."""
        found = {}
        for site, terms in self.contracts.items():
            ordered = indices_in_order(terms._recorded_seasons(self.record, site)[1])
            if not ordered.size:
                raise ValueError(f"No season is ever sown at {site!r}. Lower the sowing_threshold.")
            found[site] = with_share(terms, ordered, share)
        return found


@dataclass(frozen=True, eq=False)
class _Trial:
    """What all folds share."""

    contract: Any
    record: Data
    share: float | None
    options: Options
    level: float

    def run(self, task: tuple[_Fold, str, Any, int]) -> tuple[pd.DataFrame, dict[str, Any], Any]:
        """Return a method's rows for a fold's seasons and for their mean, and the terms."""
        fold, name, generator, seed = task
        seen, policies, rng = self.record, self.options.policies, as_generator(seed)
        seen = seen.where(np.broadcast_to(~fold.hidden, seen.shape[::-1]).T)
        terms = self.contract(seen) if callable(self.contract) else self.contract
        if self.share is not None:
            terms = _Book.read(terms, seen, policies).paying(self.share)
        paid = _Book.read(terms, self.record, policies).payouts()
        blocks = [paid.reindex(years).dropna() for years in fold.blocks]

        if generator is None:
            burnt = _Book.read(terms, seen, policies).payouts().dropna().to_numpy()
            samples = [burnt] * len(blocks)
            by_refit = [rng.choice(burnt, (len(burnt), _RESAMPLED_RECORDS))] * len(blocks)
        else:
            pricers = fit_pricers(terms, seen, generator, self.options, seed)
            middles = [int(np.median(years)) for years in fold.blocks]
            moves = any(pricer.trend[0] for pricer in pricers)
            quotes = [
                pooled([pricer.quote(year) for pricer in pricers])
                for year in (middles if moves else middles[:1])
            ]
            by_refit = [quote._paid for quote in quotes] * (1 if moves else len(blocks))
            samples = [own.ravel() for own in by_refit]

        labels = {"method": name, "fold": fold.number}
        tables = [season_scores(x, y, self.level) for x, y in zip(samples, blocks, strict=True)]
        seasons = pd.concat(tables).reset_index(names="year").assign(**labels)
        lower, upper = mean_interval(by_refit, list(map(len, blocks)), self.level, rng)
        means = seasons[["price", "payout"]].mean().to_dict()
        summary = labels | {"seasons": len(seasons), **means, "lower": lower, "upper": upper}
        if (
            isinstance(terms, Mapping)
            and len(terms) == 1
            and not isinstance(self.contract, Mapping)
        ):
            (terms,) = terms.values()
        return seasons, summary, terms


def _named(generators: Any, default: Callable[[], Any]) -> dict[str, Any]:
    """Return unfitted generators, or lists of them to pool, by name."""
    if not isinstance(generators, Mapping):
        entries = generators if isinstance(generators, list | tuple) else [generators]
        entries = [default() if each is None else each for each in entries]
        pools = [each for each in entries if isinstance(each, list | tuple)]
        singles = [each for each in entries if not isinstance(each, list | tuple)]
        generators = dict(zip(generator_names(singles), singles, strict=True))
        generators |= {" + ".join(generator_names(pool)): pool for pool in pools}
    if BURN in generators:
        raise ValueError(f"{BURN!r} is always included. Give the generator another name.")
    named = {}
    for name, entry in generators.items():
        entry = default() if entry is None else entry
        for each in entry if isinstance(entry, list | tuple) else [entry]:
            read_generator(each)
            if any(isinstance(x, FrozenEstimator) for x in (each, *each.get_params().values())):
                raise ValueError(
                    "A frozen generator cannot be fitted inside each fold, and may have seen the "
                    "held-out years. Pass it without FrozenEstimator."
                )
        named[str(name)] = clone(entry)
    return named


def _folds(
    book: _Book,
    record: Data,
    years: Array,
    scheme: str,
    block_years: int | None,
    n_folds: int,
    min_years: int | None,
) -> Iterator[_Fold]:
    """Divide the years of the complete seasons. Held-out days reach halfway to the next season."""
    n_first = 0
    if scheme == "rolling":
        n_first = len(years) // 2 if min_years is None else check_count("min_years", min_years)
    later = years[n_first:]
    if block_years is None:
        block_years = int(np.clip(len(years) // (3 * n_folds), 1, _BLOCK_YEARS))
    numbers = (later - later[:1]) // check_count("block_years", block_years)
    blocks = [later[numbers == number] for number in np.unique(numbers)]
    if len(blocks) < (1 if scheme == "rolling" else n_folds):
        raise ValueError(
            f"The record has {len(years)} complete seasons, which leave a fold without any. Use a "
            "longer record, or lower block_years, n_folds or min_years."
        )
    calendar = book.record.days.calendar
    days, system = calendar.times(as_record(record).index).days, calendar.system

    def reach(block: Array) -> tuple[int, int]:
        around = np.array([block[0] - 1, block[0], block[-1], block[-1] + 1])
        opens, ends = days_of_seasons(book.contracts.values(), system, around)
        return min((ends[0] + opens[1]) // 2, opens[1]), max((ends[2] + opens[3]) // 2, ends[2])

    groups = (
        [[b] for b in blocks]
        if scheme == "rolling"
        else [blocks[k::n_folds] for k in range(n_folds)]
    )
    for number, own in enumerate(groups, 1):
        hidden = np.any([(first <= days) & (days < end) for first, end in map(reach, own)], axis=0)
        n_seen = len(years) - sum(map(len, own))
        if scheme == "rolling":
            hidden, n_seen = days >= reach(own[0])[0], int(np.sum(years < own[0][0]))
        if n_seen < _FEWEST_SEASONS:
            raise ValueError(
                f"Fold {number} would be priced from {n_seen} complete seasons, and at least "
                f"{_FEWEST_SEASONS} are needed. Use a longer record, more folds or more min_years."
            )
        yield _Fold(number, own, hidden)
