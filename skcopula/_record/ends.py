"""The two ends of a column: its outermost values, and how far apart chance could put them."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from skcopula._interface.types import Array

_DEPTH = 200  # distinct values that are kept at each end
_SAMPLE = 5000  # rows that show where the ends of a long column begin
_TAIL_SHARE, _TAIL_ROWS = 0.2, 250  # the most of a column that its tail is judged from
# The generalised Pareto tails that are weighed, from an exponential one to one without a mean.
_SHAPES = np.geomspace(0.2, 2.7, 16)[:, None] - 0.19
_LOG_PRIOR = -1.5 * _SHAPES
_SCALES = np.exp(np.linspace(-6, 4, 81))  # in median excesses
_GROUPS = np.unique(np.geomspace(1, _DEPTH, 16).astype(int)) - 1  # inner values are averaged


class Ends(NamedTuple):
    """A column's distinct values in rising order, and their counts.

    The middle of a long column is left out, and its rows are counted with a value next to it.
    """

    values: Array
    counts: Array

    @classmethod
    def of(cls, column: Array) -> Self:
        """Find the ends of a column, without sorting all of a long one."""
        n_rows = len(column) - np.count_nonzero(np.isnan(column))
        if len(column) > 4 * _SAMPLE:
            some = np.unique(column[:: len(column) // _SAMPLE])
            some = some[: some.searchsorted(np.nan)]
            if len(some) > 2 * _DEPTH:
                column = column[(column <= some[_DEPTH]) | (column >= some[-_DEPTH - 1])]
        x = np.sort(column)
        x = x[: x.searchsorted(np.nan)]
        edges = np.concatenate([[True], x[1:] != x[:-1], [len(x) > 0]]).nonzero()[0]
        starts, stops = edges[:-1], edges[1:]
        if len(starts) > 2 * _DEPTH:
            starts, stops = (np.concatenate([a[:_DEPTH], a[-_DEPTH:]]) for a in (starts, stops))
        counts = stops - starts
        counts[_DEPTH : _DEPTH + 1] += n_rows - counts.sum()
        return cls(x[starts], counts)

    def joined(self, values: Array, counts: Array) -> Self:
        """Return the ends of this column and another together."""
        distinct, places = np.unique(np.append(self.values, values), return_inverse=True)
        return type(self)(distinct, np.bincount(places, np.append(self.counts, counts)))

    def without(self, value: float) -> Self:
        """Return the ends of the other rows."""
        return type(self)(*(part[self.values != value] for part in self))

    def mirrored(self) -> Self:
        """Return the ends of the column's negative, whose top is this one's bottom."""
        return type(self)(-self.values[::-1], self.counts[::-1])

    def chance_of_gap(self, n_rest: int) -> float:
        """Return the chance of so wide a gap above the lowest `n_rest` values, at least two.

        It is averaged over tails of every weight, each as far as it suits the values below the
        gap. Every repeat of a value above the gap has to cross it too.
        """
        inwards, counts = (part[n_rest - 1 :: -1] for part in self)
        # Rounding, or a monthly value on each of its days, repeats all the values alike.
        usual = np.median(counts[:3])
        # The tail ends well before the middle, whose hump would make it look light.
        rows = min(_TAIL_SHARE * counts.sum(), _TAIL_ROWS * usual)
        depth = np.clip(np.searchsorted(np.cumsum(counts), rows), 3, _DEPTH - 10)
        weights = np.maximum(counts[: min(depth, (n_rest + 1) // 2)] / usual, 1)
        weights *= min(1, _TAIL_ROWS / weights.sum())
        # Among a few categories, one may be much commoner than its neighbours.
        repeats = np.clip(self.counts[n_rest:].max() / usual, 1, 30 if n_rest >= 8 else 1)
        threshold = inwards[len(weights) - 1 : len(weights) + 1].mean()
        excesses = inwards[: len(weights)] - threshold
        return _chance_beyond(self.values[n_rest] - threshold, repeats, excesses, weights)


class Column:
    """A column's values, with what several checks ask of them, each worked out only once."""

    def __init__(self, values: Array) -> None:
        self.values = values

    @cached_property
    def extent(self) -> tuple[float, float]:
        """The least and the greatest value, which are NaN if there is none."""
        if np.isnan(least := self.values.min()):  # fmin passes over gaps, but is far slower
            return np.fmin.reduce(self.values), np.fmax.reduce(self.values)
        return least, self.values.max()

    @cached_property
    def ends(self) -> Ends:
        """The outermost values."""
        return Ends.of(self.values)


def _chance_beyond(far: float, repeats: float, excesses: Array, weights: Array) -> float:
    """Return the chance that `repeats` values above the falling `excesses` all reach `far`."""
    unit = np.median(excesses) or far
    groups = _GROUPS[: _GROUPS.searchsorted(len(weights))]
    totals = np.add.reduceat(weights, groups)
    z = np.append(far, np.add.reduceat(weights * excesses, groups) / totals) / unit
    hazards = np.log1p(z[:, None, None] * _SHAPES / _SCALES) / _SHAPES
    loglik = -(1 + _SHAPES) * np.tensordot(totals, hazards[1:], 1) - totals.sum() * np.log(_SCALES)
    beyond, reached = _LOG_PRIOR + loglik - repeats * hazards[:2]
    return float(np.exp(beyond - reached.max()).sum() / np.exp(reached - reached.max()).sum())
