"""Simulated seasons: weather goes in a piece at a time, and only sowing and phase sums are kept."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from skcopula._dekads import PER_YEAR, dekad_start, dekad_sums, year_of
from skcopula._random import as_generator
from skcopula._typing import Array, Data
from skcopula.insurance.contract import IndexContract
from skcopula.weather._covariates import DatedCovariates

_SITE_YEARS_AT_ONCE = 1000
_FIRST_YEAR = 2001


@dataclass(frozen=True, eq=False)
class SeasonSimulator:
    """Simulates the seasons of some sites' contracts, as `IndexContract._index` gives them."""

    columns: list[str]  # of the generator
    contracts: Mapping[str, IndexContract]
    n_seasons: int
    given: Data = None

    def __call__(self, task: tuple[Any, int]) -> list[Array]:
        """Return each site's seasons, for a generator and a seed."""
        generator, seed = task
        rng = as_generator(seed)
        pieces = []
        for n_seasons, stride, covariates in self._runs(generator):
            weather = generator.sample(
                (n_seasons - 1) * stride + self._years_of_a_season,
                start=np.datetime64(f"{_FIRST_YEAR}-01-01"),
                covariates=covariates,
                step="1D",
                random_state=rng,
            )
            rain = weather.to_numpy().reshape(len(weather), -1).T
            dekads = dict(zip(self.columns, dekad_sums(rain, weather.index.values[0]), strict=True))
            seasons = (contract._index(dekads[site]) for site, contract in self.contracts.items())
            pieces.append([site[::stride][:n_seasons] for site in seasons])
        return [np.concatenate(site) for site in zip(*pieces, strict=True)]

    @property
    def _years_of_a_season(self) -> int:
        return max(-(-contract._reach // PER_YEAR) for contract in self.contracts.values())

    def _runs(self, generator: Any) -> Iterator[tuple[int, int, Data]]:
        """Yield the number of seasons in each run, the years between them, and its covariates."""
        stride, covariates = 1, self.given
        most = min(max(_SITE_YEARS_AT_ONCE // generator.n_features_in_, 10), self.n_seasons)
        if not (self.given is None or isinstance(self.given, Mapping)):
            stride = self._years_of_a_season
            covariates = self._repeated(
                DatedCovariates(self.given, generator.covariate_names_), most
            )
        for done in range(0, self.n_seasons, most):
            yield min(most, self.n_seasons - done), stride, covariates

    def _repeated(self, given: DatedCovariates, n_seasons: int) -> pd.DataFrame:
        """Repeat the covariates of the first season that opens within their dates."""
        opens = min(contract._window.start for contract in self.contracts.values())
        ends = max(contract._reach for contract in self.contracts.values())
        year, stride = year_of(given.start), self._years_of_a_season
        year += int(dekad_start(year, opens) < given.start)
        first, after = dekad_start(year, np.array([opens, ends]))
        given.source(first, after - 1)  # raises unless they cover the season
        own_days = np.arange(*dekad_start(np.array([year, year + stride]), 0))
        path = pd.DataFrame(given.on(own_days)).ffill().bfill().to_numpy()
        firsts = dekad_start(_FIRST_YEAR + stride * np.arange(n_seasons + 1), 0)
        days = np.arange(firsts[0], firsts[-1])
        elapsed = (days - np.repeat(firsts[:-1], np.diff(firsts).astype(int))).astype(int)
        return pd.DataFrame(path.take(elapsed, 0, mode="clip"), days.astype("M8[s]"), given.names)
