"""Simulated seasons: weather goes in a piece at a time, and only each season's indices are kept."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from skcopula._interface.types import Array, Data
from skcopula._record.years import DAY
from skcopula._running.parallel import run_tasks
from skcopula._running.seeds import as_generator, spawn_seeds
from skcopula.indices.whole_years import WholeYears, dekad_start
from skcopula.insurance.base import BaseContract, days_of_seasons
from skcopula.insurance.outlook import Batch, Forecast, History
from skcopula.insurance.trend import Change
from skcopula.weather.covariates import DatedCovariates, read_covariates
from skcopula.weather.forecast.quotas import follow
from skcopula.weather.forecast.weights import read_chances, share_out
from skcopula.weather.protocols import Places, WeatherModel
from skcopula.weather.schedule import Schedule

_SITE_YEARS_AT_ONCE = 1000
_FIRST_YEAR = 2001


class DatedScenario:
    """The seasons that dated covariates cover, to be simulated again and again."""

    def __init__(
        self, given: Data, model: WeatherModel, contracts: Collection[BaseContract]
    ) -> None:
        self.covariates = read_covariates(given, model.covariate_names_)
        self.stride, self.calendar = _years_of_a_season(contracts), model.calendar_
        days = self.calendar.at(np.array(self.covariates.days(self.calendar.years)))
        years = WholeYears.around(days).years
        firsts, afters = days_of_seasons(contracts, self.calendar.system, years)
        seasons = map(self.calendar.at, map(np.arange, firsts, afters))
        self.years = years[[not np.isnan(self.covariates.on(days)).any() for days in seasons]]
        if not self.years.size:
            first, last = map(self.calendar.text, DAY * np.array([firsts[0], afters[0] - 1]))
            raise ValueError(
                f"given covers no whole season. It needs values of {self.covariates.names} from "
                f"the first day of a season to its last possible one, such as {first} to {last}."
            )

    def draw(self, n_seasons: int, rng: np.random.Generator) -> DatedCovariates:
        """Return daily covariates in which a drawn season begins every `stride` years."""
        calendar, system = self.calendar, self.calendar.system
        firsts = dekad_start(system, _FIRST_YEAR + self.stride * np.arange(n_seasons + 1), 0)
        shifts = dekad_start(system, rng.choice(self.years, n_seasons), 0) - firsts[:-1]
        days = np.arange(firsts[0], firsts[-1]) + np.repeat(shifts, np.diff(firsts))
        values = pd.DataFrame(self.covariates.on(calendar.at(days))).bfill().ffill().to_numpy()
        return DatedCovariates(calendar, firsts[0], values, self.covariates.names)

    def __str__(self) -> str:
        if len(self.years) == 1:
            return f"the covariates of {self.years[0]}"
        return f"the covariates of {len(self.years)} seasons, {self.years[0]} to {self.years[-1]}"


@dataclass(frozen=True, eq=False)
class SeasonSimulator:
    """Simulates the seasons of some sites' contracts, as their `_index` gives them."""

    places: Places  # among the generator's columns
    contracts: Mapping[str, BaseContract]
    given: Any = None  # values to hold, or a DatedScenario
    history: History | None = None
    forecast: Forecast | None = None

    def run(
        self,
        members: Sequence[WeatherModel],
        n_seasons: int,
        seed: int,
        changes: Sequence[Change] = (),
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> list[dict[str, Array]]:
        """Share the seasons among generators; return each site's as (year, member, 1 + part).

        The first result is in the record's climate. With `changes`, one for each generator, a
        second is in theirs, from the same random numbers.
        """
        share = partial(self._share, -(-n_seasons // len(members)))
        climates = [[None, *changes[k : k + 1]] for k in range(len(members))]
        tasks = list(zip(members, spawn_seeds(seed, len(members)), climates, strict=True))
        found = np.stack(list(run_tasks(share, tasks, n_jobs, verbose)), axis=2)
        ends = np.cumsum([1 + len(contract._parts) for contract in self.contracts.values()])
        return [
            dict(zip(self.contracts, map(np.copy, np.split(own, ends[:-1], axis=2)), strict=True))
            for own in found.swapaxes(0, 1)
        ]

    def _share(self, n_seasons: int, task: tuple[WeatherModel, int, Sequence]) -> Array:
        """Return one generator's seasons as (year, climate, the sites' numbers side by side)."""
        generator, seed, climates = task
        if len(climates) > 1 and (self.history or self.forecast):  # they select other weather
            return np.hstack([self._share(n_seasons, (generator, seed, [c])) for c in climates])
        rng = as_generator(seed)

        def draw(n: int) -> Iterator[tuple[Array, Array]]:
            for batch in self._batches(generator, n, climates[0], rng):
                found = [self._settle(batch, change, generator) for change in climates]
                yield np.stack([seasons for seasons, _ in found], axis=1), found[0][1]

        seasons = follow(self.forecast.targets if self.forecast else [], draw, n_seasons, rng)
        return rng.permutation(seasons) if _has_chances(self.given) else seasons

    def _batches(
        self, generator: WeatherModel, n_seasons: int, change: Any, rng: np.random.Generator
    ) -> Iterator[Batch]:
        if (history := self.history) is not None:
            system, year = history.years.calendar.system, np.array([history.year])
            until = days_of_seasons(self.contracts.values(), system, year)[1][0]
            if self.forecast:
                until = max(until, history.years.first_day + self.forecast.ends.max())
            yield from history.batches(
                generator, n_seasons, until, self.given, change, self.places, rng
            )
            return
        most = max(_SITE_YEARS_AT_ONCE // len(generator.columns_), 50)
        for given, n in _cases(self.given, n_seasons, rng):
            n_pieces = -(-n // most)
            for size in np.diff(np.arange(n_pieces + 1) * n // n_pieces):
                yield self._free(generator, int(size), given, rng)

    def _free(
        self, generator: WeatherModel, n_seasons: int, given: Any, rng: np.random.Generator
    ) -> Batch:
        stride, margin = 1, int(bool(self.forecast))  # a forecast may reach beyond the season
        if isinstance(given, DatedScenario):
            stride, given = given.stride, given.draw(n_seasons + 3 * margin, rng)
        last = (n_seasons - 1 + margin) * stride
        n_years = last + _years_of_a_season(self.contracts.values()) + margin
        years = WholeYears(generator.calendar_.system, _FIRST_YEAR, n_years)
        days = generator._path(Schedule(years.calendar, years.first_day, n_years), given, rng).T
        return Batch(days, years, slice(margin * stride, last + 1, stride))

    def _settle(
        self, batch: Batch, change: Change | None, generator: WeatherModel
    ) -> tuple[Array, Array]:
        """Return a row for each season of a batch, and its terciles."""
        columns, years, history, found = list(batch.days), batch.years, self.history, []
        for site, contract in self.contracts.items():
            weather = {variable: batch.days[j] for variable, j in self.places[site].items()}
            if change is not None:
                weather = change.applied(site, weather, partial(self._simulated_days, site, batch))
            for variable, j in self.places[site].items():
                columns[j] = weather[variable]
                if history is not None:
                    history.write(columns[j], j, years)
            seasons = contract._index(weather, years)[..., batch.chosen, :]
            found.append(seasons.reshape(-1, seasons.shape[-1]))
            if np.isnan(contract._pay(seasons)).any():
                if history is not None:
                    history.reject_gaps(self.contracts, self.places, generator.columns_, site)
                raise ValueError(
                    f"The index at {site!r} is NaN in a simulated season, which has no gaps. Make "
                    "the cover's function return a number for any weather, such as no rain at all."
                )
        classes = self.forecast.classes(columns, batch) if self.forecast else np.empty(0)
        return np.hstack(found), classes

    def _simulated_days(self, site: str, batch: Batch, variable: Any) -> tuple[Array, Array]:
        """Return where a variable's simulated days begin and end in each season of a batch."""
        years = batch.years
        opens, ends = self.contracts[site]._days_of(
            variable, years.calendar.system, years.years[batch.chosen]
        )
        if self.history is not None:
            opens = np.minimum(np.maximum(opens, self.history.last_day + 1), ends - 1)
        return opens - years.first_day, ends - years.first_day


def _has_chances(given: Any) -> bool:
    return isinstance(given, Mapping) and any(isinstance(x, Mapping) for x in given.values())


def _cases(given: Any, n_seasons: int, rng: np.random.Generator) -> list[tuple[Any, int]]:
    """Share seasons among the values to hold, where those come with their chances."""
    if not _has_chances(given):
        return [(given, n_seasons)]
    cases: list[tuple[dict, float]] = [({}, 1.0)]
    for name, values in given.items():
        values = values if isinstance(values, Mapping) else {values: 1}
        chances = read_chances(list(values.values()), f"The weights of given[{name!r}]")
        options = list(zip(values, chances, strict=True))
        cases = [(held | {name: x}, p * q) for held, p in cases for x, q in options]
    counts = share_out(n_seasons, np.array([p for _, p in cases]), rng)
    return [(held, int(n)) for (held, _), n in zip(cases, counts, strict=True) if n]


def _years_of_a_season(contracts: Collection[BaseContract]) -> int:
    """Return the number of calendar years that a season can touch."""
    last = days_of_seasons(contracts, "360_day", np.array([1970]))[1][0] - 1
    return int(last // 360) + 1
