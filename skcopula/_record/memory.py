"""The memory of dated rows, and how much less they tell than independent rows would.

An estimate is nearly a sum of one term for each row. If the terms of rows close in time are
correlated, the sum varies more. An autoregression fitted to the terms says by how much.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import fft, special
from scipy.linalg import lapack, solve_toeplitz

from skcopula._interface.types import Array
from skcopula._record.calendar import Times
from skcopula._record.reading import read_calendar
from skcopula._record.table import Table
from skcopula._record.years import harmonic_basis

_FEWEST_STEPS, _FEWEST_DEGREES = 12, 4
_LONGEST_GAP = 100  # steps; a longer one is counted as this
_ROWS_FOR_A_TERM, _MOST_HARMONICS = 10, 4
_RARE = 0.005  # the chance that independent rows of one date pass for correlated ones


@dataclass(frozen=True, eq=False)
class Memory:
    """A series in which an autoregression has some `share` of the variance.

    The rest is the annual cycle. That comes the same every year, so it is not counted as memory.

    Attributes
    ----------
    head : ndarray
        The autoregression's correlations at the lags from 0 to its order.
    """

    head: Array = field(default_factory=lambda: np.ones(1))
    share: float = 1.0

    def __bool__(self) -> bool:
        return len(self.head) > 1

    def correlations(self, n_lags: int) -> Array:
        """Return the correlations at the lags from 0 to ``n_lags - 1``."""
        if not self:
            return np.eye(1, n_lags)[0]
        from scipy.signal import lfilter  # slow to import

        recursion = np.append(1, -solve_toeplitz(self.head[:-1], self.head[1:]))
        start = np.convolve(recursion, self.head)[: len(self.head)]
        found = self.share * lfilter(start, recursion, np.eye(1, n_lags)[0])
        return np.append(1, found[1:])

    def draw(self, n_steps: int, rng: np.random.Generator) -> Array:
        """Return a standard normal series with this memory."""
        size = fft.next_fast_len(2 * n_steps, real=True)
        if size not in self._amplitudes:
            lags = np.minimum(np.arange(size), size - np.arange(size))
            power = fft.rfft(self.correlations(size // 2 + 1)[lags]).real.clip(0)
            self._amplitudes[size] = np.sqrt(power)
        noise = fft.rfft(rng.standard_normal(size))
        return fft.irfft(self._amplitudes[size] * noise, size)[:n_steps]

    @cached_property
    def _amplitudes(self) -> dict[int, Array]:
        """The roots of the spectrum by length of series, which all draws of a bootstrap share."""
        return {}


class DatedRows:
    """Some rows' places in time. They may come in any order, with gaps, or several at a date.

    Rows at irregular dates are placed in units of their usual distance. Rows without dates have no
    memory. Nothing is worked out until it is needed.
    """

    def __init__(self, when: Times | pd.Index | None = None) -> None:
        self._when = when

    def __bool__(self) -> bool:
        return (
            self._when.calendar.dated if isinstance(self._when, Times) else self._when is not None
        )

    @classmethod
    def of(cls, table: Table, rows: Any = slice(None)) -> Self:
        """Return some rows of a table."""
        when = table.dates if table.known_times is None else table.known_times
        return cls(None if when is None else when[rows])

    @cached_property
    def times(self) -> Times:
        """The rows' times on their own calendar."""
        when = self._when
        return when if isinstance(when, Times) else read_calendar(when).times(when)

    @cached_property
    def places(self) -> Array:
        """Each row's step, counted from the first."""
        times = self.times
        moments = times.seconds if times.calendar.kind == "events" else times.steps
        distinct, which = np.unique(moments, return_inverse=True)
        gaps = np.diff(distinct)
        gaps = np.rint(gaps / np.median(gaps)).clip(1, _LONGEST_GAP) if len(gaps) else gaps
        return np.append(0, gaps.cumsum()).astype(np.intp)[which]

    @property
    def share_dates(self) -> bool:
        """Whether some dates have several rows, as when several places are sampled."""
        return bool(self._seen.sum() < len(self.places))

    def inflation(self, terms: Array, n_fitted: float = 1) -> float:
        """Return the variance of a sum of terms, over what independent rows would give it.

        `terms` has shape (n_rows,), or several columns that share one answer. `n_fitted` is the
        number of slow curves, such as a mean, that were fitted to them. The result is exactly 1
        unless the terms show memory.
        """
        if not self:
            return 1.0
        terms = _standardised(terms)
        together = self._within_dates(terms)
        over_time = self.inflation_of(self.memory(terms, n_fitted))
        if over_time == 1:
            return together
        # The factor is an estimate too, so it is widened as Student's t is at 95%.
        freedom = max(self._seen.sum() / over_time / 2, _FEWEST_DEGREES)
        widening = special.stdtrit(freedom, 0.975) / special.ndtri(0.975)
        return float(together * over_time * widening**2)

    def inflation_of(self, *memories: Memory) -> float:
        """Return `inflation` for a product of independent series with these memories."""
        if not all(memories):
            return 1.0
        correlations = np.prod([each.correlations(len(self._pairs)) for each in memories], axis=0)
        return max(float(2 * correlations @ self._pairs / self._pairs[0] - 1), 1.0)

    def memory(self, terms: Array, n_fitted: float = 1) -> Memory:
        """Fit the memory of some terms, added up by date. It is false if they show none."""
        if not self or self._seen.sum() < _FEWEST_STEPS:
            return Memory()
        series = self._by_step(_standardised(terms))
        if not self._fit(series):
            return Memory()
        anomalies = series - self._cycle @ (self._cycle.T @ series)
        # Fitting a slow curve takes the same amount off the covariance at every lag.
        n_curves = n_fitted + self._cycle.shape[1] - 1
        taken = min(n_curves * self.inflation_of(self._fit(anomalies)) / self._seen.sum(), 0.4)
        share = float(np.sum(anomalies**2) / np.sum(series**2)) / (1 - taken)
        memory = Memory(taken + (1 - taken) * self._fit(anomalies).head, min(share, 1.0))
        return memory if self.inflation_of(memory) > 1 else Memory()

    def annual_cycle(self, terms: Array) -> Array:
        """Return the part of each term that goes with the time of year; 0 in under two years."""
        if not self:
            return np.zeros(len(terms))
        means = np.bincount(self.places, terms - terms.mean()) / np.bincount(self.places).clip(1)
        return (self._cycle @ (self._cycle.T @ means))[self.places]

    def memories(self, U: Array) -> list[Memory]:
        """Return the memory of each column of probabilities, or no list if none has any."""
        found = [self.memory(special.ndtri(column)) for column in U.T] if self else []
        return found if any(found) else []

    def uniforms(self, memories: Sequence[Memory], rng: np.random.Generator) -> Array:
        """Draw independent uniform columns, with one memory each."""
        places = self._in_turns
        return special.ndtr([each.draw(places.max() + 1, rng)[places] for each in memories]).T

    @cached_property
    def _in_turns(self) -> Array:
        """Places at which the first rows of all dates make one series, the second the next, ..."""
        order = np.argsort(self.places, kind="stable")
        turns = np.empty_like(order)
        turns[order] = np.arange(len(order)) - self.places[order].searchsorted(self.places[order])
        return self.places + (len(self._seen) + _LONGEST_GAP) * turns

    def _fit(self, series: Array) -> Memory:
        """Return the autoregression that AIC chooses, provided that BIC prefers one to none."""
        pairs, squares = self._pairs, np.einsum("tk,tk->t", series, series)
        noise = np.sum(np.einsum("tk,tk->t", series[1:], series[:-1]) ** 2)
        if not noise > 1e-20 * squares.sum() ** 2:
            return Memory()
        # Where a few terms are far larger than the rest, the rows count for fewer.
        size = min((squares.sum() * pairs[1] / pairs[0]) ** 2 / noise, pairs[1])
        n_lags = int(min(10 * np.log10(pairs[0]), pairs[0] / 6)) + 1
        orders = np.flatnonzero(np.logical_and.accumulate(pairs[:n_lags] >= pairs[1] / 4))
        correlations = _lagged_sums(series, series, orders) / squares.sum()
        if pairs[0] < len(series):  # gaps take part of the squares out of each lag's sum
            seen = self._seen.astype(float)
            paired = _lagged_sums(squares, seen, orders) * _lagged_sums(seen, squares, orders)
            correlations *= squares.sum() / np.sqrt(paired + 1e-300) * (1 - orders / len(series))
            # They also add noise, which high orders would fit where the spectrum is at its lowest.
            lowest = (1 - abs(correlations[1])) / (1 + abs(correlations[1]))
            orders = orders[: 2 + int(lowest**2 / 16 / (1 / pairs[1] - 1 / (pairs[0] - 0.5)))]
        factor, failed = lapack.dpotrf(correlations[np.abs(orders[:, None] - orders)])
        misfit = 2 * size * np.log(factor.diagonal()[: failed - 1 if failed else None])
        if not np.argmin(misfit + np.log(pairs[0]) * orders[: len(misfit)]):
            return Memory()
        order = np.argmin(misfit + 2 * orders[: len(misfit)])
        return Memory(correlations[: order + 1])

    def _within_dates(self, terms: Array) -> float:
        """Return the inflation that comes from rows of the same date being alike."""
        if not self.share_dates:
            return 1.0
        own = self._by_step(np.sum(terms**2, axis=1, keepdims=True))
        excess = np.sum(self._by_step(terms) ** 2, axis=1) - own[:, 0]
        is_clear = excess.sum() > -special.ndtri(_RARE) * np.sqrt(excess @ excess)
        return float(1 + excess.sum() / own.sum()) if is_clear else 1.0

    def _by_step(self, terms: Array) -> Array:
        return np.column_stack([np.bincount(self.places, column) for column in terms.T])

    @cached_property
    def _seen(self) -> Array:
        return np.bincount(self.places) > 0

    @cached_property
    def _pairs(self) -> Array:
        """How many pairs of steps with rows lie at each distance."""
        n = len(self._seen)
        if self._seen.all():
            return np.arange(n, 0.0, -1)
        size = fft.next_fast_len(2 * n, real=True)
        return np.rint(fft.irfft(np.abs(fft.rfft(self._seen, size)) ** 2, size)[:n])

    @cached_property
    def _cycle(self) -> Array:
        """Orthonormal columns by step that span the annual cycle, if there are two years."""
        elapsed, phases = np.ptp(self.times.days) / 365, np.zeros(len(self._seen))
        count = min(_MOST_HARMONICS, int(self._seen.sum() / _ROWS_FOR_A_TERM - 1) // 2)
        phases[self.places] = self.times.year_phase
        is_yearly = self._seen.sum() < 1.5 * (elapsed + 1)
        basis = harmonic_basis(phases, 0 if elapsed < 1.9 or is_yearly else count)
        basis *= self._seen[:, None]
        sizes, turns = np.linalg.eigh(basis.T @ basis)
        kept = sizes > 1e-6 * sizes[-1]
        return basis @ (turns[:, kept] / np.sqrt(sizes[kept]))


def _lagged_sums(earlier: Array, later: Array, lags: Array) -> Array:
    return np.array([np.vdot(earlier[: len(later) - lag], later[lag:]) for lag in lags])


def _standardised(terms: Array) -> Array:
    """Return columns with a mean of 0 and one size, in which what is not finite counts as 0."""
    terms = np.where(np.isfinite(terms), terms, 0.0).reshape(len(terms), -1)
    centred = terms - terms.mean(axis=0)
    sizes = np.sqrt(np.einsum("nk,nk->k", centred, centred))
    return centred / np.where(sizes > 1e-10 * np.abs(terms).max(axis=0), sizes, np.inf)


def in_words(inflation: float, how: str = "about") -> str:
    """Say, as a sentence to add to a report, that the errors allow for memory, if they do."""
    if inflation < 1.05:
        return ""
    return (
        f" The rows have memory, and the errors allow for it: {how} {inflation:.1f} rows tell as "
        "much as one independent row."
    )
