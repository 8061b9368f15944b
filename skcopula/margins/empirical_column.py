"""The distribution of one recorded column: its ranks, with tails spliced on where it has them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from skcopula._typing import Array
from skcopula.distributions import get_distribution
from skcopula.margins.base import EDGE
from skcopula.margins.empirical_density import smoothed_density

PARETO = get_distribution("gpd")
SIDES = {"lower": -1, "upper": 1}


@dataclass(frozen=True, eq=False)
class EmpiricalColumn:
    """Distinct `values` in rising order, their `counts`, and Pareto `tails` by side.

    The body works in ranks: rank r stands for the probability r / (n + 1), and a value that
    occurs c times owns c ranks, with half a rank to each side.
    """

    values: Array
    counts: Array
    tails: dict[str, dict[str, float]]

    @classmethod
    def from_sorted(cls, column: Array) -> Self:
        """Count the values of a sorted column, whose gaps come last."""
        x = column[: column.searchsorted(np.nan)]
        rises = x[1:] != x[:-1]
        if rises.all():
            return cls(x, np.ones(len(x), dtype=np.intp), {})
        starts = np.append(0, np.flatnonzero(rises) + 1)
        return cls(x[starts], np.diff(starts, append=len(x)), {})

    @cached_property
    def edges(self) -> Array:
        """The ranks at which each value's share begins, and the last one ends."""
        return np.append(0, np.cumsum(self.counts)) + 0.5

    @cached_property
    def n(self) -> int:
        """The size of the record."""
        return int(self.counts.sum())

    def midpoints(self) -> Array:
        """Return mid-rank / (n + 1) for the whole record, in rising order."""
        untied = len(self.values) == self.n
        ends = (np.arange(0.5, self.n + 1) if untied else self.edges) / (self.n + 1)
        middles = (ends[:-1] + ends[1:]) / 2
        return middles if untied else middles.repeat(self.counts)

    def interval(self, x: Array) -> tuple[Array, Array]:
        """Return the probabilities between which each x lies; they coincide for a new value."""
        lower, upper = self._ranks(x) / (self.n + 1)
        for side, tail, beyond, excess in self._in_tails(x):
            chance = tail["probability"] * PARETO.sf(excess, tail["scale"], tail["shape"])
            chance = np.maximum(chance, EDGE)
            lower[beyond] = upper[beyond] = chance if side == "lower" else 1 - chance
        return lower, upper

    def _ranks(self, x: Array) -> Array:
        order = np.argsort(x)  # searching in order is several times faster
        ordered = x[order]
        group = np.searchsorted(self.values, ordered).clip(max=len(self.values) - 1)
        ranks = np.array([self.edges[group], self.edges[group + 1]])
        new = self.values[group] != ordered
        if new.any():
            # An untied value gives up its half ranks, to leave room for values next to it.
            room = np.where(self.counts == 1, 0.5, 0.0)
            knots = np.column_stack([self.edges[:-1] + room, self.edges[1:] - room]).ravel()
            ends = self.edges[0], self.edges[-1]
            ranks[:, new] = np.interp(ordered[new], self.values.repeat(2), knots, *ends)
        unsorted = np.empty_like(ranks)
        unsorted[0, order], unsorted[1, order] = ranks
        return unsorted

    def quantile(self, p: Array) -> Array:
        """Return the value at each probability."""
        ordered, slopes = self._segments
        rank = p * (self.n + 1)
        # The allowance keeps the upper end of an interval with its own value despite rounding.
        owner = np.fmin(np.fmax(rank - 0.5 - 1e-15 * self.n, 0), self.n - 1).astype(np.intp)
        offset = rank - (owner + 1)
        offset[np.abs(offset) < 1e-15 * self.n] = 0  # so that recorded values return exactly
        x = ordered[owner] + offset * slopes[2 * owner + (offset > 0)]
        for side, tail in self.tails.items():
            chance = np.maximum(p if side == "lower" else 1 - p, EDGE) / tail["probability"]
            beyond = chance < 1
            excess = PARETO.ppf(1 - chance[beyond], tail["scale"], tail["shape"])
            x[beyond] = tail["threshold"] + SIDES[side] * excess
        return x

    @cached_property
    def _segments(self) -> tuple[Array, Array]:
        """The order statistics, and in turn the quantile's slope below and above each."""
        untied = (self.counts == 1).astype(float)
        between = np.diff(self.values) / np.maximum((untied[:-1] + untied[1:]) / 2, 0.5)
        slopes = np.column_stack([np.append(0, between), np.append(between, 0)]) * untied[:, None]
        return self.values.repeat(self.counts), slopes.repeat(self.counts, axis=0).ravel()

    def log_density(self, x: Array, mass: bool) -> Array:
        """Return the smoothed log-density; with a `mass`, the lowest value's log-probability."""
        skip = int(mass)
        values, counts = self.values[skip:], self.counts[skip:]
        floor = self.values[0] if mass else None
        share = counts.sum() / self.n
        body = np.array([self.values[0] if mass else -np.inf, np.inf])
        for side, tail in self.tails.items():
            body[int(side == "upper")] = tail["threshold"]
        smooth, broad = smoothed_density(values, counts, x, floor, body)
        smooth *= share - sum(tail["probability"] for tail in self.tails.values())
        for _, tail, beyond, excess in self._in_tails(x):
            pareto = PARETO.logpdf(excess, tail["scale"], tail["shape"])
            smooth[beyond] = tail["probability"] * np.exp(pareto)
        # One row's worth of a broad density keeps the score of a new extreme finite.
        density = (self.n * smooth + share * broad) / (self.n + 1)
        if mass:
            density[x == floor] = 1 - share
        return np.log(density)

    def _in_tails(self, x: Array) -> list[tuple[str, dict[str, float], Array, Array]]:
        """For each tail: its side, its parameters, which x lie in it and by how much."""
        excesses = {
            side: SIDES[side] * (x - tail["threshold"]) for side, tail in self.tails.items()
        }
        return [(side, self.tails[side], z > 0, z[z > 0]) for side, z in excesses.items()]
