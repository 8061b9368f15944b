"""All columns other than rain, between their values and their normal scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from skcopula._interface.types import Array
from skcopula.weather.span import TimeSpan
from skcopula.weather.variables.bounded import Bounded
from skcopula.weather.variables.drivers import at_sites
from skcopula.weather.variables.layout import Layout
from skcopula.weather.variables.regression import Drivers
from skcopula.weather.variables.variable import Variable


class Scores(NamedTuple):
    """Normal scores. One on a mass is a threshold, and its `side` says which way the truth lies."""

    values: Array
    log_jacobian: Array
    side: Array


@dataclass(frozen=True, eq=False)
class Steps:
    """A view of each variable's `Variable`, and of the `Bounded` that it may have as ``bounds``."""

    fitted: list[dict[str, Any]]
    layout: Layout
    order: list[tuple[int, int]]  # the pairs (lower, higher) of variables

    def to_scores(self, span: TimeSpan, values: Array, drivers: Drivers) -> Scores:
        """Return the scores of some values."""
        scores, log_jacobian = np.empty((2, *values.shape))
        side = np.zeros(values.shape, np.int8)
        for rows, variable, bounded, own in self._each(drivers):
            latent, outer = values[rows], np.zeros(1)
            if bounded:
                latent, outer, side[rows] = bounded.to_latent(span, latent)
            scores[rows], inner = variable.to_scores(span, latent, own)
            log_jacobian[rows] = np.where((side[rows] != 0) & (outer > -np.inf), 0, inner + outer)
        return Scores(scores, log_jacobian, side)

    def to_latent(self, span: TimeSpan, scores: Array, drivers: Drivers) -> Array:
        """Undo `to_scores`, but leave bounded variables normal. Sets of scores may be stacked."""
        latent = np.empty(scores.shape)
        for rows, variable, _, own in self._each(drivers):
            latent[..., rows, :] = variable.from_scores(span, scores[..., rows, :], own)
        return latent

    def from_scores(
        self, span: TimeSpan, scores: Array, drivers: Drivers, known: Array | None = None
    ) -> Array:
        """Undo `to_scores`, and keep pairs in order. `known` values, with NaN in gaps, stay."""
        values = self.to_latent(span, scores, drivers)
        for rows, (_, bounded) in zip(self.layout.rows, self._views, strict=True):
            if bounded:
                values[rows] = bounded.from_latent(span, values[rows])
        if known is None:
            self.layout.put_in_order(values, self.order)
            return values
        values = np.where(fixed := ~np.isnan(known), known, values)
        self.layout.put_in_order(values, self.order, fixed)
        for rows, (_, bounded) in zip(self.layout.rows, self._views, strict=True):
            if bounded:
                values[rows] = values[rows].clip(*bounded.fitted["ends"].T[..., None])
        return np.where(fixed, known, values)

    @cached_property
    def _views(self) -> list[tuple[Variable, Bounded | None]]:
        return [(Variable(fit), fit["bounds"] and Bounded(fit["bounds"])) for fit in self.fitted]

    def _each(self, drivers: Drivers) -> Iterator[tuple[Array, Variable, Bounded | None, Drivers]]:
        for rows, views in zip(self.layout.rows, self._views, strict=True):
            yield rows, *views, at_sites(drivers, self.layout.site[rows])
