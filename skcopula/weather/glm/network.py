"""Gauges that are simulated together: their chains, and the fields that join them on each day."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from skcopula._interface.types import Array
from skcopula.weather.glm.chains import Chains
from skcopula.weather.glm.terms import Settings
from skcopula.weather.seasons import DAY_MONTHS
from skcopula.weather.span import TimeSpan

# The fields change with these seasons, from December-February on: showers are smaller than fronts.
N_SEASONS = 4
DAY_SEASONS = (DAY_MONTHS + 1) % 12 // 3


@dataclass(frozen=True, eq=False)
class Network:
    """One or more gauges, under a Gaussian field for occurrence and one for amounts.

    An amount also depends on how far the first field passed the day's hurdle, with a weight
    from `ties`. So rain is heavy in the middle of a storm and light at its edges, while each gauge
    keeps exactly the distribution that its regressions give it.
    """

    settings: Settings
    chains: Chains
    fields: Array  # their correlations, of shape (seasons, 2, gauges, gauges)
    ties: Array  # for each season

    def simulate(self, span: TimeSpan, past: Any, rng: np.random.Generator) -> tuple[Array, Any]:
        """Return a row of rain above the threshold for each gauge, and the past to go on from."""
        return self.run(span, self.noise(len(span), rng), past)

    def mirrored_runs(
        self, span: TimeSpan, n_runs: int, rng: np.random.Generator
    ) -> Iterator[Array]:
        """Yield runs in pairs with opposite scores, whose mean is far steadier than by chance."""
        pasts: list[Any] = [None, None]
        ties = self.ties[DAY_SEASONS]
        for _ in range(-(-n_runs // 2)):
            scores = self.scores(span, self.noise(len(span), rng))
            for k, sign in enumerate((1, -1)):
                rain, pasts[k] = self.chains.run(self.settings, span, sign * scores, ties, pasts[k])
                yield rain

    def noise(self, n_days: int, rng: np.random.Generator) -> Array:
        """Return the independent scores that some days need."""
        return rng.standard_normal((2, self.fields.shape[-1], n_days), np.float32)

    def run(self, span: TimeSpan, noise: Array, past: Any) -> tuple[Array, Any]:
        """Return the same as `simulate`, from given `noise`."""
        scores = self.scores(span, noise)
        return self.chains.run(self.settings, span, scores, self.ties[DAY_SEASONS], past)

    def scores(self, span: TimeSpan, noise: Array) -> Array:
        """Return the two fields, of shape (2, gauges, days)."""
        if noise.shape[1] == 1:
            return noise
        scores = np.empty_like(noise)
        for season, days in season_runs(span):
            np.matmul(self._roots[season], noise[:, :, days], out=scores[:, :, days])
        return scores

    @property
    def amount_correlations(self) -> Array:
        """Roughly the correlations of the amounts' whole scores, in each season."""
        share = self.ties[:, None, None] ** 2
        return share * self.fields[:, 0] + (1 - share) * self.fields[:, 1]

    @cached_property
    def _roots(self) -> Array:
        return np.linalg.cholesky(self.fields).astype(np.float32)


def season_runs(span: TimeSpan) -> list[tuple[int, slice]]:
    """Return each stretch of a span's days that lies in one season, with that season."""
    seasons = DAY_SEASONS[span.day]
    bounds = [0, *(np.flatnonzero(np.diff(seasons)) + 1).tolist(), len(span)]
    return [(seasons[first], slice(first, end)) for first, end in pairwise(bounds)]
