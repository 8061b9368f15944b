"""How normal scores persist: over days by an autoregression, and over years by a slow part."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from skcopula._interface.types import Array
from skcopula.weather.span import TimeSpan
from skcopula.weather.variables.autoregression import Autoregression, beyond

# The slow part forgets in two years. A quicker one would need more of the daily variance to give
# the same variance between years, and so would make days too alike.
_SLOW_MEMORY = np.exp(-1 / 730)
_QUARTER = 91  # days, whose mean scores show the slow part
_TRIAL_VALUES, _TRIAL_YEARS = 2e6, (40, 100)  # the size of the run that measures the fast part


@dataclass(frozen=True, eq=False)
class ScoreMemory:
    """A view of an `Autoregression` with a ``slow_correlation``, and the slow part's shares."""

    fitted: dict[str, Any]
    shares: Array

    @cached_property
    def fast(self) -> Autoregression:
        """The autoregression."""
        return Autoregression(self.fitted)

    def parts(
        self, span: TimeSpan, state: Any, rng: np.random.Generator
    ) -> tuple[Array, Array, Any]:
        """Return the fast and the slow scores, each of variance 1, and the state to go on from."""
        from scipy.signal import lfilter

        n, order = len(self.shares), self.fitted["order"]
        past, level = state or (None, self._slow_factor @ rng.standard_normal((n, 1)))
        fast = self.fast.simulate(span.day, past, rng)
        # Hundreds of shocks add up to a normal level, so they may be uniform, which is quicker.
        shocks = self._slow_factor @ rng.uniform(-(3**0.5), 3**0.5, (n, len(span)))
        gain = np.sqrt(1 - _SLOW_MEMORY**2)
        slow, _ = lfilter([gain], [1, -_SLOW_MEMORY], shocks, zi=_SLOW_MEMORY * level)
        scaled = np.divide(fast[:, order:], self._trial[0], order="C")
        return scaled, slow, (fast[:, len(span) :], slow[:, -1:])

    def simulate(self, span: TimeSpan, state: Any, rng: np.random.Generator) -> tuple[Array, Any]:
        """Return scores, and the state to go on from."""
        fast, slow, state = self.parts(span, state, rng)
        return blend(fast, slow, self.shares), state

    def complete(self, span: TimeSpan, scores: Array, side: Array, rng: Any = None) -> Array:
        """Fill the gaps given all other scores, with draws or, without `rng`, with means.

        A score with a `side` is known only to lie beyond its value, and is filled in too.
        """
        if not np.isnan(scores).any() and not side.any():
            return scores
        slow = self._slow_path(beyond(scores, side, None), rng)
        fast = self._fast_given(span, scores, side, slow, rng)
        return blend(fast / self._trial[0], slow, self.shares)

    def states_after(self, scores: Array, side: Array) -> Callable[..., Any]:
        """Read a history's slow part. The result draws a state, given the last days' scores."""
        mean, covariance = self._slow_filter(beyond(scores, side, None))[-1]
        # The filter tells of the middle of the last quarter.
        kept = _SLOW_MEMORY ** (min(scores.shape[1], _QUARTER) / 2)
        factor = _root(kept**2 * covariance + (1 - kept**2) * self.fitted["slow_correlation"])

        def draw(span: TimeSpan, scores: Array, side: Array, rng: np.random.Generator) -> Any:
            level = (kept * mean + factor @ rng.standard_normal(len(mean)))[:, None]
            fast = np.hstack(
                [0 * level] * self.fitted["order"]
                + [self._fast_given(span, scores, side, level, rng)]
            )
            return fast[:, len(span) :], level

        return draw

    def _fast_given(
        self, span: TimeSpan, scores: Array, side: Array, slow: Array, rng: Any
    ) -> Array:
        shares = self.shares[:, None]
        limits = (scores - np.sqrt(shares) * slow) * self._trial[0] / np.sqrt(1 - shares)
        return self.fast.complete(span.day, beyond(limits, side, rng), limits, side, rng)

    def _slow_filter(self, scores: Array) -> list[tuple[Array, Array]]:
        """Return the slow part's mean and covariance in each quarter, given the scores so far."""
        stationary, kept = self.fitted["slow_correlation"], _SLOW_MEMORY**_QUARTER
        mean, covariance, moments = np.zeros(len(scores)), stationary, []
        rest = np.sqrt(1 - self.shares)
        for quarter in np.split(scores, _quarter_starts(scores.shape[1])[1:], axis=1):
            mean, covariance = kept * mean, kept**2 * covariance + (1 - kept**2) * stationary
            known = 1.0 * ~np.isnan(quarter)
            if len(seen := np.flatnonzero(known.any(axis=1))):
                weights = known[seen] / known[seen].sum(axis=1, keepdims=True)
                noise = (self._trial[1] * np.outer(rest, rest))[np.ix_(seen, seen)]
                loads = np.sqrt(self.shares[seen])
                across = covariance[:, seen] * loads
                total = loads[:, None] * across[seen] + noise * _QUARTER * (weights @ weights.T)
                gain = np.linalg.solve(total, across.T).T
                mean = mean + gain @ (np.nanmean(quarter[seen], axis=1) - loads * mean[seen])
                covariance = covariance - gain @ across.T
            moments.append((mean, covariance))
        return moments

    def _slow_path(self, scores: Array, rng: Any) -> Array:
        """Return the slow part on each day given all scores: a draw or, without `rng`, its mean."""
        kept, levels = _SLOW_MEMORY**_QUARTER, list[Array]()
        for mean, covariance in reversed(self._slow_filter(scores)):
            if levels:
                ahead = kept**2 * covariance + (1 - kept**2) * self.fitted["slow_correlation"]
                gain = kept * np.linalg.solve(ahead, covariance).T
                mean = mean + gain @ (levels[-1] - kept * mean)
                covariance = covariance - kept * gain @ covariance
            noise = 0 if rng is None else _root(covariance) @ rng.standard_normal(len(mean))
            levels.append(mean + noise)
        days = np.arange(scores.shape[1])
        middles = _quarter_starts(len(days)) + _QUARTER / 2
        return np.array([np.interp(days, middles, row) for row in np.transpose(levels[::-1])])

    @cached_property
    def _slow_factor(self) -> Array:
        return _root(self.fitted["slow_correlation"])

    @cached_property
    def _trial(self) -> tuple[Array, Array]:
        """The autoregression's sd, and the covariance of its quarters' means in those units."""
        season, n = self.fitted["season"], len(self.shares)
        n_pairs = int(np.clip(_TRIAL_VALUES / (365 * n), *_TRIAL_YEARS))  # of years
        scores = self.fast.simulate(np.tile(season, n_pairs), None, np.random.default_rng(0))
        sd = scores.std(axis=1, keepdims=True)
        means = scores[:, scores.shape[1] % _QUARTER :].reshape(n, -1, _QUARTER).mean(axis=2) / sd
        covariance = means @ means.T / means.shape[1]
        return sd, covariance + np.diag(0.02 * covariance.diagonal())


def blend(fast: Array, slow: Array, shares: Array) -> Array:
    """Return scores of variance 1, of which the slow part has the given shares."""
    return np.sqrt(1 - shares)[..., None] * fast + np.sqrt(shares)[..., None] * slow


def _quarter_starts(n_days: int) -> Array:
    """Return where the quarters begin; the last is whole, so the first may begin before day 0."""
    return np.arange(n_days - _QUARTER, -_QUARTER, -_QUARTER)[::-1]


def _root(covariance: Array) -> Array:
    return np.linalg.cholesky(covariance + 1e-10 * np.eye(len(covariance)))
