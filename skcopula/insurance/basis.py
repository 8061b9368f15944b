"""Basis risk: how well a contract's payouts meet the losses that it is bought for."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from skcopula._interface.arguments import check_amount, check_count
from skcopula._interface.summary import Summary
from skcopula._interface.types import Array, Data
from skcopula._record.table import read_table
from skcopula.insurance.base import BaseContract
from skcopula.insurance.triggers import indices_in_order, with_share
from skcopula.pipeline.estimate import errors_of_share
from skcopula.weather.protocols import contracts_by_site

_FEWEST_SEASONS = 10
_BAD_SHARE = 0.2  # of seasons, where most have some loss
_SHARES = np.linspace(0, 0.6, 25)  # of the seasons in which a part may pay
_CLEAR_GAIN = 0.1  # of the downside that is left, for a part to leave the others' share


@dataclass(frozen=True, eq=False, repr=False)
class BasisRisk:
    """A contract's payouts against losses, as `basis_risk` returns them.

    Attributes
    ----------
    contract : IndexContract or Cover
    seasons : DataFrame
        By year: the ``loss``, the ``payout``, and the ``premium`` without loading.
    loss_above : float
        A season counts as one with a loss if its loss is above this.
    draft : BasisRisk or None
        After `minimise_basis_risk`, that of the contract before its triggers were moved.
    """

    contract: BaseContract
    seasons: pd.DataFrame
    loss_above: float
    draft: "BasisRisk | None" = None

    @property
    def table(self) -> pd.DataFrame:
        """The number of seasons with and without a loss, and with and without a payout."""
        lost, paid = self.seasons["loss"] > self.loss_above, self.seasons["payout"] > 0
        counts = [[int((a & b).sum()) for b in (paid, ~paid)] for a in (lost, ~lost)]
        return pd.DataFrame(counts, ["loss", "no loss"], ["payout", "no payout"])

    @property
    def loss_without_payout(self) -> float:
        """The chance that a season with a loss pays nothing."""
        return float(self._chances["chance"].iloc[0])

    @property
    def payout_without_loss(self) -> float:
        """The chance that a season without a loss pays something."""
        return float(self._chances["chance"].iloc[1])

    @property
    def downside_removed(self) -> float:
        """The share of the downside that the contract removes; negative if it adds to it.

        The downside is the mean square of the losses' excess over their mean. With the contract, a
        season's loss is less its payout and plus a premium without loading.
        """
        loss, payout, premium = self.seasons.to_numpy().T
        return float(1 - _downside(loss, payout - premium) / _downside(loss, 0))

    def summary(self) -> Summary:
        """Return a report of the basis risk.

        Returns
        -------
        Summary
        """
        years, before = self.seasons.index, self.draft
        return Summary(
            "Basis risk",
            f"{len(years)} seasons, from {years[0]} to {years[-1]}. A loss is one above "
            f"{self.loss_above:.4g}.",
            ("Seasons", self.table),
            ("Chances, with 90% intervals", self._chances.round(2)),
            f"The contract removes {self.downside_removed:.0%} of the downside."
            + (f" The draft removed {before.downside_removed:.0%}." if before else ""),
            "Each season was settled with triggers that were chosen without it." * bool(before),
        )

    def __repr__(self) -> str:
        names = ("loss_without_payout", "payout_without_loss", "downside_removed")
        return f"BasisRisk({', '.join(f'{name}={getattr(self, name):.2f}' for name in names)})"

    @property
    def _chances(self) -> pd.DataFrame:
        counts = self.table.to_numpy()
        n = counts.sum(axis=1)
        chance = counts[[0, 1], [1, 0]] / n
        _, lower, upper = errors_of_share(chance, n, 0.9)
        rows = ["no payout, given a loss", "a payout, given no loss"]
        return pd.DataFrame({"chance": chance, "lower": lower, "upper": upper}, rows)


def basis_risk(
    contract: BaseContract,
    record: Data,
    losses: Data = None,
    *,
    yields: Data = None,
    value: float | None = None,
    loss_above: float | None = None,
) -> BasisRisk:
    """Compare what a contract would have paid with what was lost.

    Parameters
    ----------
    contract : IndexContract or Cover
    record : Series or DataFrame
        One site's dated weather, as for `IndexContract.payouts`.
    losses : Series, optional
        Each season's loss on one policy, in the currency of the payouts. The index holds the years
        in which the seasons open. Or it holds dates, such as those of harvests, and each goes to
        the last season that had opened by then.
    yields : Series, optional
        In place of `losses`. A loss is then the amount by which a yield falls short of the yields'
        straight trend, times `value`.
    value : float, optional
        What one unit of yield is worth on one policy. Needed with `yields`.
    loss_above : float, optional
        The loss that a season must pass to count as one with a loss. By default 0 if at most half
        of the seasons have any, and otherwise that of the worst fifth.

    Returns
    -------
    BasisRisk

    See Also
    --------
    minimise_basis_risk : Moves the triggers to suit the losses.

    Examples
    --------
    >>> from skcopula.datasets import load_fort_collins
    >>> from skcopula.indices import Total
    >>> from skcopula.insurance import Cover
    >>> record = load_fort_collins()
    >>> yields = Total("prcp").by_year(record, ("04-01", "08-31")) / 100  # a stand-in
    >>> cover = Cover(Total("prcp"), ("05-01", "07-31"), 110, 40, 100)
    >>> risk = basis_risk(cover, record, yields=yields, value=100)
    >>> risk.loss_without_payout < 0.5 and risk.downside_removed > 0
    True
    """
    seasons, loss = _pair(contract, record, losses, yields, value)
    return _of_draft(contract, seasons, loss, loss_above)


def minimise_basis_risk(
    contract: BaseContract,
    record: Data,
    losses: Data = None,
    *,
    yields: Data = None,
    value: float | None = None,
    loss_above: float | None = None,
    n_folds: int = 10,
) -> BasisRisk:
    """Move a contract's triggers so that it removes the most downside, and judge them fairly.

    All parts first pay equally often, as in `solve_triggers`. A part then gets a trigger of its own
    if that clearly helps. None pays in more than 60% of seasons, unless its exit makes it.

    Parameters
    ----------
    contract, record, losses, yields, value, loss_above
        As for `basis_risk`. The contract is a draft, whose exits and amounts stay.
    n_folds : int, default=10
        The seasons are cut into this many blocks, each of which is settled with the triggers and
        the premium that the others give.

    Returns
    -------
    BasisRisk
        Its `contract` has the triggers that all seasons give, and its figures are those of the
        held-out blocks. Compare them with its `draft`: on few seasons, moving triggers may not pay.
    """
    seasons, loss = _pair(contract, record, losses, yields, value)
    draft, lost = _of_draft(contract, seasons, loss, loss_above), loss.to_numpy()
    rows, settled = np.arange(len(lost)), np.empty((2, len(lost)))
    for test in np.array_split(rows, min(check_count("n_folds", n_folds, minimum=2), len(rows))):
        train = np.setdiff1d(rows, test)
        paid = _best(contract, seasons[train], lost[train])._pay(seasons)
        settled[0, test], settled[1, test] = paid[test], paid[train].mean()
    table = draft.seasons.assign(payout=settled[0], premium=settled[1])
    return replace(draft, contract=_best(contract, seasons, lost), seasons=table, draft=draft)


def _downside(loss: Array, gain: Array | float) -> float:
    return float(np.mean(np.maximum(loss - gain - loss.mean(), 0) ** 2))


def _best(contract: BaseContract, seasons: Array, loss: Array) -> BaseContract:
    ordered = indices_in_order(seasons)
    if not ordered.size:
        raise ValueError("No season with a known loss was sown. Lower the sowing_threshold.")

    def left(terms: BaseContract) -> float:
        paid = terms._pay(seasons)
        return _downside(loss, paid - paid.mean())

    alike = [with_share(contract, ordered, share) for share in _SHARES]
    best = min(alike, key=left)
    for k in range(len(ordered)):
        before, after = best._parts[:k], best._parts[k + 1 :]
        rival = min((best._with_parts([*before, c._parts[k], *after]) for c in alike), key=left)
        best = rival if left(rival) < (1 - _CLEAR_GAIN) * left(best) else best
    return best


def _of_draft(contract: BaseContract, seasons: Array, loss: pd.Series, above: Any) -> BasisRisk:
    if above is None:
        above = (
            0.0 if (loss > 0).mean() <= 0.5 and loss.min() >= 0 else loss.quantile(1 - _BAD_SHARE)
        )
    if not loss.min() <= above < loss.max():
        raise ValueError(
            f"Some seasons must have a loss above {above:g} and some not, but the losses run from "
            f"{loss.min():g} to {loss.max():g}. Choose loss_above between those."
        )
    paid = contract._pay(seasons)
    table = pd.DataFrame({"loss": loss, "payout": paid, "premium": paid.mean()})
    return BasisRisk(contract, table, float(above))


def _pair(
    contract: Any, record: Data, losses: Data, yields: Data, value: float | None
) -> tuple[Array, pd.Series]:
    """Return the seasons that have both a payout and a loss, and their losses."""
    if isinstance(contract, dict):
        raise ValueError("Basis risk is that of one site: pass one contract.")
    contracts_by_site(contract, ["site"])
    if (losses is None) == (yields is None):
        raise ValueError("Give either losses, where high is bad, or yields, where high is good.")
    if (yields is None) != (value is None):
        raise ValueError("yields and value go together: value is what a unit of yield is worth.")
    sites = contract._by_site(record, lambda *found: found)
    if len(sites) > 1:
        raise ValueError(f"Basis risk is that of one site, but the record has {list(sites)}.")
    years, seasons, system = sites.popitem()[1]
    given = _by_season(losses if yields is None else yields, contract, system)
    loss = given.reindex(years)
    both = loss.notna().to_numpy() & ~np.isnan(contract._pay(seasons))
    if both.sum() < _FEWEST_SEASONS:
        raise ValueError(
            f"Only {both.sum()} seasons have both a payout and a loss; {_FEWEST_SEASONS} are "
            f"needed. The record's seasons run from {years[0]} to {years[-1]}, and the losses' "
            f"from {given.index.min()} to {given.index.max()}."
        )
    if value is not None:
        line = stats.linregress(given.index, given)
        loss = check_amount("value", value) * (
            line.intercept + line.slope * years.to_numpy() - loss
        )
    return seasons[both], loss[both]


def _by_season(series: Data, contract: BaseContract, system: str | None) -> pd.Series:
    """Return a user's losses or yields by the year in which their season opens."""
    if not isinstance(series, pd.Series):
        raise ValueError("losses or yields must be a Series, with years or dates for its index.")
    # Losses are often nothing but for a few, which must not be taken for codes.
    table = read_table(series.dropna(), measured=False)
    values, years = table.values[:, 0], table.index
    if values.min() <= -99 and (values < 0).sum() == (values == values.min()).sum():
        raise ValueError(f"{values.min():g} looks like a code for a missing value. Make it NaN.")
    if table.dates is not None:
        times = table.times(table.calendar)
        years = np.asarray(table.dates.year)
        stands_for_year = ((table.dates.month == 1) & (table.dates.day == 1)).all()
        if not (stands_for_year or isinstance(series.index, pd.PeriodIndex)):
            years = years - (times.days < contract._extent(system, years).opens)
    by_year = pd.Series(values, pd.to_numeric(pd.Index(years)))
    if by_year.index.has_duplicates:
        year = by_year.index[by_year.index.duplicated()][0]
        raise ValueError(f"The season of {year} has several values. Give one for each season.")
    return by_year
