"""Simulated seasons: weather goes in a piece at a time, and only sowing and phase sums are kept."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from skcopula._calendar import later
from skcopula._dekads import PER_YEAR, dekad_start, dekad_sums, year_of
from skcopula._parallel import run_tasks
from skcopula._random import as_generator, spawn_seeds
from skcopula._typing import Array, Data
from skcopula.insurance.contract import IndexContract
from skcopula.weather._covariates import DatedCovariates

_SITE_YEARS_AT_ONCE = 1000
_FIRST_YEAR = 2001


class DatedScenario:
    """The seasons that dated covariates cover, to be simulated again and again."""

    def __init__(self, given: Data, names: list[str], contracts: Collection[IndexContract]) -> None:
        self.covariates = DatedCovariates(given, names)
        self.stride = _years_of_a_season(contracts)
        opens = min(contract._window.start for contract in contracts)
        ends = max(contract._reach for contract in contracts)
        start, count = self.covariates.start, self.covariates.step[1]
        years = np.arange(
            year_of(start), year_of(later(start, count * len(self.covariates.values))) + 1
        )
        firsts, afters = dekad_start(years, opens), dekad_start(years, ends)
        seasons = map(np.arange, firsts, afters)
        self.years = years[[not np.isnan(self.covariates.on(days)).any() for days in seasons]]
        if not self.years.size:
            raise ValueError(
                f"given covers no whole season. It needs values of {names} from the sowing window "
                f"to the latest harvest, such as {firsts[0]} to {later(afters[0], -1)}."
            )

    def draw(self, n_seasons: int, rng: np.random.Generator) -> pd.DataFrame:
        """Return daily covariates in which a drawn season begins every `stride` years."""
        firsts = dekad_start(_FIRST_YEAR + self.stride * np.arange(n_seasons + 1), 0)
        shifts = dekad_start(rng.choice(self.years, n_seasons), 0) - firsts[:-1]
        days = np.arange(firsts[0], firsts[-1])
        values = self.covariates.on(days + np.repeat(shifts, np.diff(firsts).astype(int)))
        return pd.DataFrame(values, days.astype("M8[s]"), self.covariates.names).bfill().ffill()

    def __str__(self) -> str:
        if len(self.years) == 1:
            return f"the covariates of {self.years[0]}"
        return f"the covariates of {len(self.years)} seasons, {self.years[0]} to {self.years[-1]}"


@dataclass(frozen=True, eq=False)
class SeasonSimulator:
    """Simulates the seasons of some sites' contracts, as `IndexContract._index` gives them."""

    columns: list[str]  # of the generator
    contracts: Mapping[str, IndexContract]
    given: Mapping[str, float] | DatedScenario | None

    def run(
        self, members: list[Any], n_seasons: int, seed: int, n_jobs: int | None, verbose: bool
    ) -> dict[str, Array]:
        """Share the seasons among generators; return each site's as (year, member, 1 + phase)."""
        share = partial(self._share, -(-n_seasons // len(members)))
        tasks = list(zip(members, spawn_seeds(seed, len(members)), strict=True))
        by_site = zip(*run_tasks(share, tasks, n_jobs, verbose), strict=True)
        return {site: np.stack(runs, 1) for site, runs in zip(self.contracts, by_site, strict=True)}

    def _share(self, n_seasons: int, task: tuple[Any, int]) -> list[Array]:
        generator, rng = task[0], as_generator(task[1])
        most = max(_SITE_YEARS_AT_ONCE // len(self.columns), 10)
        sizes = (min(most, n_seasons - done) for done in range(0, n_seasons, most))
        pieces = [self._piece(generator, size, rng) for size in sizes]
        return [np.concatenate(site) for site in zip(*pieces, strict=True)]

    def _piece(self, generator: Any, n_seasons: int, rng: np.random.Generator) -> list[Array]:
        stride, covariates = 1, self.given
        if isinstance(self.given, DatedScenario):
            stride, covariates = self.given.stride, self.given.draw(n_seasons, rng)
        n_years = (n_seasons - 1) * stride + _years_of_a_season(self.contracts.values())
        start = np.datetime64(f"{_FIRST_YEAR}-01-01")
        weather = generator.sample(
            n_years, start=start, covariates=covariates, step="1D", random_state=rng
        )
        rain = weather.to_numpy().reshape(len(weather), -1).T
        dekads = dict(zip(self.columns, dekad_sums(rain, start), strict=True))
        seasons = (contract._index(dekads[site]) for site, contract in self.contracts.items())
        return [site[::stride][:n_seasons] for site in seasons]


def _years_of_a_season(contracts: Collection[IndexContract]) -> int:
    """Return the number of calendar years that a season can touch."""
    return max(-(-contract._reach // PER_YEAR) for contract in contracts)
