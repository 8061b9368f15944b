"""A sample counted in the cells of a grid, and its likelihood under a smooth log-density."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtr

from skcopula._interface.types import Array
from skcopula.copulas.observed import Sample

_THINNEST = 0.3  # of its cell: a thinner interval counts as a point


class Axis(NamedTuple):
    """Cells of equal width in normal scores, with their probabilities and mean scores."""

    edges: Array
    masses: Array
    scores: Array


@cache
def make_axis(n_cells: int, reach: float) -> Axis:
    """Return cells whose outermost two begin at the normal scores ±`reach`."""
    cuts = np.r_[-np.inf, np.linspace(-reach, reach, n_cells - 1), np.inf]
    masses = np.diff(ndtr(cuts))
    return Axis(ndtr(cuts), masses, -np.diff(np.exp(-(cuts**2) / 2)) / np.sqrt(2 * np.pi) / masses)


class _Spans(NamedTuple):
    """One column's values, each of which runs from one cut of the axis to another."""

    start: Array
    stop: Array
    cuts: Array  # their places, counted in cells: first the cells' edges, then the ends of ties
    wide: Array  # whether the value is anything but one whole cell


class _Rectangles(NamedTuple):
    """The rectangles that one group's wide rows cover: their weights, and their cells."""

    weights: Array
    cover: sparse.csr_array


class Cells:
    """The weights of a sample's rows, by group and cell. A wide interval covers several cells.

    Tables of probabilities have the shape (n_groups, n_cells, n_cells).
    """

    def __init__(self, sample: Sample, axis: Axis, groups: Array) -> None:
        self.axis, size, weights = axis, len(axis.masses), sample.weights
        shape = (groups.max() + 1, size, size)
        bounds = zip(sample.lower.T, sample.upper.T, strict=True)
        x, y = (_spans(lower, upper, weights, axis) for lower, upper in bounds)
        wide = x.wide | y.wide
        cell = np.ravel_multi_index((groups, x.start * ~wide, y.start * ~wide), shape)
        self.counts = np.bincount(cell, weights * ~wide, np.prod(shape)).reshape(shape)
        self.exposure = np.bincount(groups, weights)[:, None, None]
        self.rectangles: dict[int, _Rectangles] = {}
        if not wide.any():
            return
        # Rows that cover the same rectangle are merged, and come sorted by group.
        sizes = (shape[0], *[len(x.cuts), len(y.cuts)] * 2)
        keys = np.ravel_multi_index((groups, x.start, y.start, x.stop, y.stop), sizes)[wide]
        keys, which = np.unique(keys, return_inverse=True)
        group, *ends = np.unravel_index(keys, sizes)
        corners = [column.cuts[end] for column, end in zip([x, y, x, y], ends, strict=True)]
        totals = np.bincount(which, weights[wide])
        for k in np.unique(group).tolist():
            own = slice(*np.searchsorted(group, [k, k + 1]))
            self.rectangles[k] = _Rectangles(totals[own], _cover(size, *(c[own] for c in corners)))
        first, second = (_share_seen(axis, groups, weights, column) for column in (x, y))
        self.exposure = self.exposure * first[:, :, None] * second[:, None, :]

    def loglik(self, table: Array) -> float:
        """Return the log-likelihood of the cells' probabilities."""
        total = float(np.vdot(self.counts, np.log(table)))
        for k, (weights, cover) in self.rectangles.items():
            total += float(weights @ np.log(cover @ table[k].ravel()))
        return total

    def derivatives(self, table: Array, slopes: Iterable[Array]) -> tuple[Array, Array]:
        """Return each group's gradient and information, using up its slopes of log(`table`)."""
        gradients, informations, roots = [], [], np.sqrt(self.exposure * table)
        for k, own in enumerate(slopes):
            flat, masses = own.reshape(-1, own.shape[-1]), table[k].ravel()
            gradient, information = self.counts[k].ravel() @ flat, 0.0
            if k in self.rectangles:
                weights, cover = self.rectangles[k]
                scores = cover @ (flat * masses[:, None]) / (cover @ masses)[:, None]
                gradient, information = gradient + weights @ scores, scores.T * weights @ scores
            flat *= roots[k].reshape(-1, 1)
            gradients.append(gradient)
            informations.append(information + flat.T @ flat)
        return np.array(gradients), np.array(informations)


def _cover(size: int, top: Array, left: Array, bottom: Array, right: Array) -> sparse.csr_array:
    """Return a row for each rectangle, with the share that it covers of a flat table's cells."""
    first_row, first_column = top.astype(int), left.astype(int)
    widths = np.ceil(right).astype(int) - first_column
    areas = (np.ceil(bottom).astype(int) - first_row) * widths
    starts, owner = np.append(0, areas.cumsum()), np.arange(len(areas)).repeat(areas)
    down, across = np.divmod(np.arange(len(owner)) - starts[owner], widths[owner])
    i, j = first_row[owner] + down, first_column[owner] + across
    shares = np.minimum(bottom[owner], i + 1) - np.maximum(top[owner], i)
    shares *= np.minimum(right[owner], j + 1) - np.maximum(left[owner], j)
    return sparse.csr_array((shares, i * size + j, starts), (len(areas), size * size))


def _spans(lower: Array, upper: Array, weights: Array, axis: Axis) -> _Spans:
    """Move each value's ends to the cells' edges, but give common ties cuts of their own.

    Moving the ends averages out if they differ from row to row. With rounded data it would push
    many rows the same way, which distorts the margin and so the strength of dependence.
    """
    start = np.searchsorted(axis.edges[1:-1], (lower + upper) / 2)
    stop, cuts = start + 1, np.arange(len(axis.edges), dtype=float)
    if len(rows := np.flatnonzero(upper - lower > _THINNEST * axis.masses[start])):
        ends = np.array([lower[rows], upper[rows]])
        first, last = np.searchsorted(ndtr(axis.scores), ends)
        covers = last > first
        start[rows[covers]], stop[rows[covers]] = first[covers], last[covers]
        # A common tie holds about as many rows as its width implies, so there can be only a few.
        tie = np.unique(ends.sum(axis=0), return_inverse=True)[1]
        held = np.bincount(tie, weights[rows])[tie]
        common = held > np.maximum((ends[1] - ends[0]) * weights.sum() / 2, 1)
        places = np.interp(ends[:, common].ravel(), axis.edges, cuts)
        places, which = np.unique(places, return_inverse=True)
        start[rows[common]], stop[rows[common]] = len(cuts) + which.reshape(2, -1)
        cuts = np.append(cuts, places)
    return _Spans(start, stop, cuts, (stop - start != 1) | (start >= len(axis.edges)))


def _share_seen(axis: Axis, groups: Array, weights: Array, spans: _Spans) -> Array:
    """Return, by group and cell of one column, the chance that a value there is seen as a point."""
    below = np.clip(spans.cuts[:, None] - np.arange(len(axis.masses)), 0, 1)
    size, levels = len(below), below @ axis.masses
    heights = weights * spans.wide / (levels[spans.stop] - levels[spans.start])
    rises, falls = (
        np.bincount(groups * size + end, heights, (groups.max() + 1) * size)
        for end in (spans.start, spans.stop)
    )
    hidden = (falls - rises).reshape(-1, size) @ below
    return np.maximum(1 - hidden / np.bincount(groups, weights)[:, None], 0)
