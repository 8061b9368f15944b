"""A sample counted in the cells of a grid, and its likelihood under a smooth log-density."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtr

from skcopula._interface.types import Array
from skcopula.copulas.observed import Sample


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
        start, stop = _cell_ranges(sample, axis)
        wide = (stop - start > 1).any(axis=0)
        cell = np.ravel_multi_index((groups, *start), shape)
        self.counts = np.bincount(cell, weights * ~wide, np.prod(shape)).reshape(shape)
        self.exposure = np.bincount(groups, weights)[:, None, None]
        self.rectangles: dict[int, _Rectangles] = {}
        if not wide.any():
            return
        # Rows that cover the same rectangle are merged, and come sorted by group.
        sizes = (shape[0], *[size + 1] * 4)
        keys = np.ravel_multi_index((groups[wide], *start[:, wide], *stop[:, wide]), sizes)
        keys, which = np.unique(keys, return_inverse=True)
        group, *corners = np.unravel_index(keys, sizes)
        totals = np.bincount(which, weights[wide])
        for k in np.unique(group).tolist():
            own = slice(*np.searchsorted(group, [k, k + 1]))
            self.rectangles[k] = _Rectangles(totals[own], _cover(size, *(c[own] for c in corners)))
        first, second = (
            _share_seen(axis, groups, weights, *ends) for ends in zip(start, stop, strict=True)
        )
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
    """Return a row for each rectangle, with ones at the cells of a flat table that it covers."""
    areas = (bottom - top) * (right - left)
    starts, owner = np.append(0, areas.cumsum()), np.arange(len(areas)).repeat(areas)
    down, across = np.divmod(np.arange(len(owner)) - starts[owner], (right - left)[owner])
    cells = (top[owner] + down) * size + left[owner] + across
    return sparse.csr_array((np.ones(len(cells)), cells, starts), (len(areas), size * size))


def _cell_ranges(sample: Sample, axis: Axis) -> tuple[Array, Array]:
    """Return each value's first cell and the one after its last, in arrays of shape (2, n)."""
    lower, upper = sample.lower.T, sample.upper.T
    own = np.searchsorted(axis.edges[1:-1], (lower + upper) / 2)
    if sample.upper is sample.lower:
        return own, own + 1
    start, stop = (np.searchsorted(ndtr(axis.scores), end) for end in (lower, upper))
    return np.where(stop > start, start, own), np.where(stop > start, stop, own + 1)


def _share_seen(axis: Axis, groups: Array, weights: Array, start: Array, stop: Array) -> Array:
    """Return, by group and cell of one column, the chance that a value there is seen as a point."""
    size = len(axis.edges)
    heights = weights * (stop - start > 1) / (axis.edges[stop] - axis.edges[start])
    rises, falls = (
        np.bincount(groups * size + end, heights, (groups.max() + 1) * size)
        for end in (start, stop)
    )
    hidden = (rises - falls).reshape(-1, size).cumsum(axis=1)[:, :-1]
    return np.maximum(1 - hidden / np.bincount(groups, weights)[:, None], 0)
