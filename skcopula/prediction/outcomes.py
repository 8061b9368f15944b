"""The distribution of some rows' gaps, as weighted values."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skcopula._interface.types import Array


@dataclass(frozen=True, eq=False)
class Outcomes:
    """What some rows' gaps may hold. Each summary has the shape (rows, gaps).

    Attributes
    ----------
    gaps : ndarray of shape (rows, gaps)
        The columns that each row lacks.
    values : ndarray of shape (points, rows, gaps)
    weights : ndarray of shape (points, rows)
        A row's weights sum to 1.
    discrete : ndarray of shape (columns,)
        Which columns hold counts or categories.
    """

    gaps: Array
    values: Array
    weights: Array
    discrete: Array

    def mean(self) -> Array:
        """Return the expected values."""
        mean = np.einsum("pr,prg->rg", self.weights, self.values)
        return mean.clip(self.values.min(axis=0), self.values.max(axis=0))

    def quantiles(self, levels: Array) -> Array:
        """Return the quantiles at each level, along a first axis. They never fall as levels rise.

        Between two values they interpolate, except in discrete columns.
        """
        values, weights = self.values, np.broadcast_to(self.weights[..., None], self.values.shape)
        if (values[1:] < values[:-1]).any():
            order = np.argsort(values, axis=0)
            values, weights = (np.take_along_axis(part, order, 0) for part in (values, weights))
        reached = np.cumsum(weights, axis=0)
        middles = reached - weights / 2
        results = np.empty((len(levels), *self.gaps.shape))
        for result, level in zip(results, levels, strict=True):
            above = (middles < level).sum(axis=0).clip(1, len(values) - 1)
            ends = np.array([above - 1, above])
            low, high = np.take_along_axis(values, ends, axis=0)
            start, end = np.take_along_axis(middles, ends, axis=0)
            between = low + (high - low) * (level - start) / np.maximum(end - start, 1e-300)
            nearest = np.where(np.take_along_axis(reached, ends, axis=0)[0] >= level, low, high)
            result[:] = np.where(self.discrete[self.gaps], nearest, between.clip(low, high))
        return results

    def with_likeliest(self, summary: Array, levels: list[tuple[float, ...]]) -> Array:
        """Return a summary in which each column that has `levels` gets the likeliest of them."""
        summary = summary.copy()
        for column, own in enumerate(levels):
            if own:
                rows, places = np.nonzero(self.gaps == column)
                values, weights = self.values[:, rows, places], self.weights[:, rows]
                chances = [(weights * (values == level)).sum(axis=0) for level in own]
                summary[rows, places] = np.take(own, np.argmax(chances, axis=0))
        return summary

    def one_draw(self, rng: np.random.Generator) -> Self:
        """Return one point of each row, picked at random by its weight."""
        n = len(self.gaps)
        picked = (np.cumsum(self.weights[:-1], axis=0) < rng.random(n)).sum(axis=0)
        return replace(self, values=self.values[None, picked, range(n)], weights=np.ones((1, n)))


def effective_points(weights: Array) -> Array:
    """Return, for each row, how many points of equal weight would be as precise."""
    return 1 / np.einsum("pr,pr->r", weights, weights)
