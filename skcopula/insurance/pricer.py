"""One generator, fitted for some contracts, and the quotes that it gives."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from skcopula import __version__
from skcopula._interface.arguments import check_choice, check_count
from skcopula._interface.types import Data, Seed
from skcopula._record.table import read_table
from skcopula._record.years import DAY
from skcopula._running.memory import check_size
from skcopula._running.seeds import as_generator, spawn_seeds
from skcopula.indices.days import Days
from skcopula.insurance.base import BaseContract, days_of_seasons
from skcopula.insurance.inputs import (
    check_given,
    check_model,
    check_season,
    read_inputs,
    read_policies,
)
from skcopula.insurance.outlook import Forecast, History
from skcopula.insurance.quote import Quote, check_loading
from skcopula.insurance.record import InsuredRecord
from skcopula.insurance.simulation import DatedScenario, SeasonSimulator
from skcopula.insurance.trend import Trend, follows_time, no_trend_in_words
from skcopula.weather.covariates import read_covariates
from skcopula.weather.ensemble import BaseEnsemble, BootstrapEnsemble
from skcopula.weather.protocols import (
    Places,
    place_contracts,
    read_generator,
)
from skcopula.weather.scenario.estimator import Scenario

# The least numbers of seasons, whatever n_years is. Each refit simulates several times the
# record's length, so that the differences between refits stand out from chance; the more refits
# there are, the fewer that takes.
_SEASONS_FOR_CHECKS = 2000
_SEASONS_FOR_REFITS = 16_000
_RECORDS_FOR_EACH_REFIT = 3, 16
_REFITS, _FEW_COLUMNS = 100, 4


@dataclass(frozen=True)
class Options:
    """The arguments of `price` that do not depend on the generator."""

    n_years: int
    n_refits: int | None
    trend: str | None = "auto"
    loading: float = 0.1
    risk_level: float = 0.99
    covariates: Data = None
    given: Data = None
    history: Data = None
    terciles: Any = None
    policies: Mapping[Any, float] | None = None
    n_jobs: int | None = None
    verbose: bool = False
    n_generators: int = 1  # that share the refits

    def refits(self, n_columns: int) -> int:
        """Return the number of refits for one generator."""
        total = self.n_refits
        if total is None:
            total = _REFITS if n_columns <= _FEW_COLUMNS else _REFITS // 2
        return total and max(-(-total // self.n_generators), 2)

    def __post_init__(self) -> None:
        check_count("n_years", self.n_years, minimum=2)
        if self.n_refits is not None and check_count("n_refits", self.n_refits, minimum=0) == 1:
            raise ValueError("n_refits must be 0, or at least 2 for the refits to be compared.")
        check_choice("trend", self.trend, ("auto", None))
        check_loading(self.loading, self.risk_level)


@dataclass(frozen=True, eq=False)
class Pricer:
    """A fitted generator or ensemble, with the contracts and the record that it is to price."""

    options: Options
    generator: Any
    contracts: dict[str, BaseContract]
    policies: dict[str, float]
    places: Places  # among the generator's columns
    record: InsuredRecord
    covariates: Data
    of_the_record: bool  # whether the generator was fitted to the record's dates
    seeds: list[int]

    @classmethod
    def fit(
        cls, contract: Any, record: Data, generator: Any, options: Options, random_state: Seed
    ) -> Self:
        """Read and check the inputs, and fit whatever needs it."""
        generator, frame, covariates = read_inputs(contract, record, options.covariates, generator)
        check_given(options.given, covariates)
        is_rain = read_generator(generator)._rain_among_variables(frame)
        contracts, places = place_contracts(contract, frame.columns.tolist(), is_rain)
        insured = InsuredRecord.read(frame, places)
        counts = read_policies({} if options.policies is None else options.policies, contracts)
        n_numbers = sum(len(terms._parts) + 1 for terms in contracts.values())
        check_size(5 * options.n_years * n_numbers, "This quote")

        fit_seed, *seeds = spawn_seeds(random_state, 4)
        if isinstance(record, pd.Series) and is_rain is None:  # a Series is sampled as one
            frame = frame.iloc[:, 0].rename(record.name)
        generator = _fit(generator, frame, covariates, options, fit_seed)
        model = read_generator(generator)
        check_model(model._members[0], covariates, insured.days)
        check_season(model._members[0], contracts)
        own = _same_dates(model, frame)
        return cls(options, generator, contracts, counts, places, insured, covariates, own, seeds)

    def quote(self, year: int | None = None) -> Quote:
        """Price the season of a year: by default the history's, or the first after the record."""
        options, model, contracts = self.options, read_generator(self.generator), self.contracts
        members, given, history, forecast = model._members, options.given, None, None
        if options.history is not None:
            history = History.read(options.history, members[0], contracts, self.covariates, given)
        elif not (given is None or isinstance(given, Mapping)):
            given = DatedScenario(given, members[0], contracts.values())
        year = year or (history.year if history else self._coming_year)
        if options.terciles is not None:
            climate = _unchanged(model)
            forecast = Forecast.read(options.terciles, climate, contracts, year, history)
            forecast = forecast if forecast.targets else None

        seed, check_seed, trend_seed = self.seeds
        trend, remark = self.trend
        changes = trend.changes(year, len(members), as_generator(trend_seed)) if trend else []
        running: dict[str, Any] = {"n_jobs": options.n_jobs, "verbose": options.verbose}
        simulator = SeasonSimulator(self.places, contracts, given, history, forecast)
        n_seasons = max(options.n_years, _least_seasons(self.record.days, len(members)))
        steady, *changed = simulator.run(members, n_seasons, seed, changes, **running)
        words = [_describe(given), self._climate, str(history or ""), str(forecast or "")]
        usual = steady
        if any(words):  # the record is checked against its own kinds of year
            (usual,) = SeasonSimulator(self.places, contracts).run(
                list(map(_unchanged, members)), _SEASONS_FOR_CHECKS, check_seed, **running
            )
        recorded = {}
        for site, terms in contracts.items():
            years, seasons = terms._recorded_seasons(self.record, site)
            recorded[site] = years.to_numpy(), seasons
        return Quote(
            contracts=contracts,
            policies=self.policies,
            generator=self.generator,
            scenario=", ".join(filter(None, words)),
            n_years=options.n_years,
            loading=options.loading,
            risk_level=options.risk_level,
            _simulated=changed[0] if changed else steady,
            _usual=usual,
            _recorded=recorded,
            _seed=check_seed,
            _random_state=None,
            _version=__version__,
            _columns=self.record.described(),
            _steady=steady if changed else {},
            _trend={"year": year, "rows": trend.described(year) if trend else [], "remark": remark},
        )

    @cached_property
    def trend(self) -> tuple[Trend | None, str]:
        """The trend to price; or None, and a sentence that says why."""
        if self.options.trend is None:
            return None, ""
        if (found := Trend.find(self.record, self.contracts)) is None:
            return None, no_trend_in_words(self.record, self.contracts)
        reasons = {
            "the scenario states its own climate": self._climate,
            "the generator is frozen": isinstance(self.generator, FrozenEstimator),
            "the generator was fitted to other dates": not self.of_the_record,
            "a given covariate already follows time": self._given_follows_time(),
        }
        for reason, holds in reasons.items():
            if holds:
                return None, f"The record shows a trend, which is NOT added: {reason}."
        return found, ""

    def _given_follows_time(self) -> bool:
        if (given := self.options.given) is None:
            return False
        names, years = read_generator(self.generator).covariate_names_, self.record.days.years
        values = read_covariates(self.covariates, names).on(years.times())
        return any(
            follows_time(days, next(iter(self.contracts.values())), years)
            for name, days in zip(names, values.T, strict=True)
            if not isinstance(given, Mapping) or name in given
        )

    @property
    def _climate(self) -> str:
        member = read_generator(self.generator)._members[0]
        return member._in_words() if isinstance(member, Scenario) else ""

    @property
    def _coming_year(self) -> int:
        days = self.record.days
        years = days.years.years[-1] + np.arange(2)
        opens, _ = days_of_seasons(self.contracts.values(), days.calendar.system, years)
        return int(years[np.argmax(opens > days.last_day)])


def _unchanged(model: Any) -> Any:
    return model._unchanged if isinstance(model, Scenario) else model


def _same_dates(model: Any, record: Data) -> bool:
    given, own = read_table(record).calendar, model.calendar_
    return (given.first // DAY, given.last // DAY) == (own.first // DAY, own.last // DAY)


def _fit(generator: Any, record: Data, covariates: Data, options: Options, seed: int) -> Any:
    """Return the fitted generator or ensemble that simulates the seasons."""
    if isinstance(generator, Scenario):
        wrapped = getattr(generator, "generator_", generator.generator)
        fitted = _fit(wrapped, record, covariates, options, seed)
        return generator if fitted is wrapped else generator._around(fitted)
    n_refits = options.refits(1 if record.ndim == 1 else record.shape[1])
    if read_generator(generator)._is_fitted:
        if isinstance(generator, BaseEnsemble | FrozenEstimator) or not n_refits:
            return generator
        if not _same_dates(generator, record):
            warnings.warn(
                "The generator was fitted to other dates than this record's, so it is used as it "
                "is, without parameter uncertainty. To include that, pass a fitted "
                "BootstrapEnsemble, or an unfitted generator to be fitted to this record.",
                stacklevel=4,
            )
            return generator
    generator = clone(generator)
    if n_refits and not isinstance(generator, BaseEnsemble):
        generator = BootstrapEnsemble(
            generator, n_refits, n_jobs=options.n_jobs, verbose=options.verbose
        )
    if generator.get_params().get("random_state", 0) is None:
        generator.set_params(random_state=seed % 2**32)
    return generator.fit(record, covariates=covariates)


def _least_seasons(record: Days, n_members: int) -> int:
    years = int(np.count_nonzero(~np.isnan(record.values).all(axis=0))) // 365 + 1
    least, most = (n * years * n_members for n in _RECORDS_FOR_EACH_REFIT)
    for_refits = min(max(_SEASONS_FOR_REFITS // len(record.values), least), most)
    return max(for_refits * (n_members > 1), _SEASONS_FOR_CHECKS)


def _describe(given: Data) -> str:
    if not isinstance(given, Mapping):
        return (
            str(given)
            if isinstance(given, DatedScenario)
            else "dated covariates" * (given is not None)
        )

    def held(value: Any) -> str:
        if not isinstance(value, Mapping):
            return f"{value:g}"
        return " or ".join(f"{x:g} ({p / sum(value.values()):.0%})" for x, p in value.items())

    return ", ".join(f"{name} = {held(value)}" for name, value in given.items())
