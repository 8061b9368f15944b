"""How the temperatures' normal scores persist: over days, and over seasons and years."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from skcopula._typing import Array
from skcopula.weather._correlation import nearest_correlation, pairwise_correlation
from skcopula.weather._glm_terms import lagged
from skcopula.weather._span import DAY_FRACTIONS, Record, Span
from skcopula.weather._temperature_calibration import yearly_means
from skcopula.weather._temperature_regression import NORMAL, Drivers, curve, predict, regress

_SLOW_MEMORY = np.exp(-1 / 180)  # the slow part forgets in half a year


@dataclass(frozen=True, eq=False)
class Memory:
    """A seasonal vector autoregression, and a slow part that gives warm and cold years."""

    fitted: dict[str, Any]

    @classmethod
    def fit(cls, record: Record, scores: Array, order: int, n_harmonics: int) -> "Memory":
        """Fit a row of scores for each temperature."""
        fits = []
        for j, name in enumerate(record.names):
            drivers = _drivers(scores, j, order, n_harmonics)
            season = {"season": (np.ones(len(record)), min(n_harmonics, 2))}
            fits.append(regress(scores[j], record, drivers, season, name))
        years = yearly_means(record, scores)
        slow = nearest_correlation(pairwise_correlation(years.T, np.ones(years.shape[1])))
        return cls({"order": order, "regressions": fits, "slow_correlation": slow})

    def log_density(self, span: Span, scores: Array) -> Array:
        """Return the log-density of each day's scores under the autoregression."""
        total = np.zeros(len(span))
        for j, fit in enumerate(self.fitted["regressions"]):
            centre = predict(fit["mean"], span, _drivers(scores, j, self.fitted["order"], 0))
            total += NORMAL.logpdf(scores[j], centre, np.exp(curve(fit["sd"]["season"]))[span.day])
        return total

    def simulate(
        self, span: Span, state: Any, rng: np.random.Generator
    ) -> tuple[Array, Array, Any]:
        """Return the fast and the slow scores, each of variance 1, and the state to go on from."""
        from scipy.signal import lfilter

        from skcopula.weather._temperature_kernel import run_scores

        slopes, spreads = self._recursion
        n, order = len(spreads), self.fitted["order"]
        factor = np.linalg.cholesky(self.fitted["slow_correlation"])
        past, level = state or (np.zeros((n, order)), factor @ rng.standard_normal((n, 1)))
        noise = rng.standard_normal((2, n, len(span)))
        fast = np.hstack([past, noise[0]])
        run_scores(span.day, noise[0] * spreads.take(span.day, axis=1), slopes, fast)
        gain = np.sqrt(1 - _SLOW_MEMORY**2)
        slow, level = lfilter([gain], [1, -_SLOW_MEMORY], factor @ noise[1], zi=level)
        return fast[:, order:], slow, (fast[:, len(span) :], level)

    @cached_property
    def _recursion(self) -> tuple[Array, Array]:
        fits = self.fitted["regressions"]
        slopes = np.zeros((len(DAY_FRACTIONS), len(fits), self.fitted["order"] + 1, len(fits)))
        for j, lag, i in np.ndindex(slopes.shape[1:]):
            slopes[:, j, lag, i] = curve(fits[j]["mean"].get(f"score_{i}_{lag}", np.zeros(1)))
        return slopes, np.exp([curve(fit["sd"]["season"]) for fit in fits])


def _drivers(scores: Array, j: int, order: int, n_harmonics: int) -> Drivers:
    return {
        f"score_{i}_{lag}": (lagged(scores[i], lag, np.nan), min(n_harmonics, int(lag <= 1)))
        for lag in range(order + 1)
        for i in range(len(scores) if lag else j)
    }


def blend(fast: Array, slow: Array, shares: Array) -> Array:
    """Return scores of variance 1, of which the slow part has the given shares."""
    return np.sqrt(1 - shares)[:, None] * fast + np.sqrt(shares)[:, None] * slow
