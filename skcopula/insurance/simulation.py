"""Simulated seasons: weather goes in a piece at a time, and only each season's indices are kept."""

from collections.abc import Collection, Mapping, Sequence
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
from skcopula.insurance.base import BaseContract
from skcopula.insurance.record import weather_at
from skcopula.weather.covariates import DatedCovariates, read_covariates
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
    given: Mapping[str, float] | DatedScenario | None

    def run(
        self,
        members: Sequence[WeatherModel],
        n_seasons: int,
        seed: int,
        n_jobs: int | None,
        verbose: bool,
    ) -> dict[str, Array]:
        """Share the seasons among generators; return each site's as (year, member, 1 + part)."""
        share = partial(self._share, -(-n_seasons // len(members)))
        tasks = list(zip(members, spawn_seeds(seed, len(members)), strict=True))
        by_site = zip(*run_tasks(share, tasks, n_jobs, verbose), strict=True)
        return {site: np.stack(runs, 1) for site, runs in zip(self.contracts, by_site, strict=True)}

    def _share(self, n_seasons: int, task: tuple[WeatherModel, int]) -> list[Array]:
        generator, rng = task[0], as_generator(task[1])
        most = max(_SITE_YEARS_AT_ONCE // len(generator.columns_), 10)
        sizes = (min(most, n_seasons - done) for done in range(0, n_seasons, most))
        pieces = [self._piece(generator, size, rng) for size in sizes]
        return [np.concatenate(site) for site in zip(*pieces, strict=True)]

    def _piece(
        self, generator: WeatherModel, n_seasons: int, rng: np.random.Generator
    ) -> list[Array]:
        stride = 1
        covariates: Any = self.given
        if isinstance(self.given, DatedScenario):
            stride, covariates = self.given.stride, self.given.draw(n_seasons, rng)
        n_years = (n_seasons - 1) * stride + _years_of_a_season(self.contracts.values())
        years = WholeYears(generator.calendar_.system, _FIRST_YEAR, n_years)
        schedule = Schedule(years.calendar, years.first_day, n_years)
        days = generator._path(schedule, covariates, rng).T
        found = []
        for site, contract in self.contracts.items():
            seasons = contract._index(weather_at(days, self.places[site]), years)[::stride][
                :n_seasons
            ]
            if np.isnan(contract._pay(seasons)).any():
                raise ValueError(
                    f"The index at {site!r} is NaN in a simulated season, which has no gaps. Make "
                    "the cover's function return a number for any weather, such as no rain at all."
                )
            found.append(seasons)
        return found


def days_of_seasons(
    contracts: Collection[BaseContract], system: str | None, years: Array
) -> tuple[Array, Array]:
    """Return the first day that can matter to some contracts in each year, and the one after."""
    opens, _, ends = np.swapaxes([contract._extent(system, years) for contract in contracts], 0, 1)
    return opens.min(axis=0), ends.max(axis=0)


def _years_of_a_season(contracts: Collection[BaseContract]) -> int:
    """Return the number of calendar years that a season can touch."""
    last = days_of_seasons(contracts, "360_day", np.array([1970]))[1][0] - 1
    return int(last // 360) + 1
