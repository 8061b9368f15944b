"""The joint distribution in each row: probabilities of events, and draws."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from skcopula._interface.arguments import column_position
from skcopula._interface.types import Array
from skcopula._record.support import Support
from skcopula.families.probability import TINY, Probability
from skcopula.families.rotation import inside
from skcopula.gam.classes import as_level
from skcopula.gam.dependence import Dependence, observe
from skcopula.gam.response import CERTAIN, Bounds, Response, draw_between
from skcopula.gam.row_model import RowModel

Conditions = dict[int, Any]

_ANYWHERE = (None, None)


class RowMargin(NamedTuple):
    """One response's distribution, with its predictors in each row.

    The rows may be several `copies` of a user's rows, end to end.
    """

    name: str
    model: RowModel
    eta: Array
    copies: int = 1

    def bounds(self, condition: Any = _ANYWHERE) -> Bounds:
        """Return the logits that bound Y = value, or low < Y ≤ high for a tuple (low, high)."""
        if not isinstance(condition, tuple):
            return self._value_bounds(self.in_rows(condition))
        if len(condition) != 2:
            raise ValueError(f"A range must be (low, high), None for no end; got {condition!r}.")
        low, high = (
            self.in_rows(open_end if end is None else end)
            for end, open_end in zip(condition, (-np.inf, np.inf), strict=True)
        )
        if (low >= high).any():
            raise ValueError(f"A range (low, high) needs low < high; got {condition!r}.")
        return self._logit(low), self._logit(high)

    def given(self, condition: Any) -> Bounds:
        """Return `bounds` for something to condition on, which must be able to happen."""
        lower, upper = self.bounds(condition)
        if isinstance(condition, tuple) and (_width(lower, upper) <= 2 * TINY).any():
            raise ValueError(
                f"given asks for {self.name!r} in the range {condition!r}, which is impossible "
                "under the model. A range excludes its lower end; widen it."
            )
        return lower, upper

    def in_rows(self, values: Any) -> Array:
        """Return a number, or one for each row, as an array with a value in every row."""
        n_rows = self.eta.shape[1] // self.copies
        try:
            return np.tile(np.broadcast_to(np.asarray(values, dtype=float), n_rows), self.copies)
        except (TypeError, ValueError):
            raise ValueError(
                f"A condition on {self.name!r} must be a number, one for each of the {n_rows} "
                f"rows, or a tuple (low, high) of those; got {values!r}."
            ) from None

    def quantile(self, p: Array, rows: Array) -> Array:
        """Return quantiles in these rows, NaN where a covariate is missing."""
        eta = self.eta[:, rows]
        values = self.model.take(rows).values(eta)
        return self.model.distribution.ppf(inside(p), *values) + 0 * eta.sum(axis=0)

    def _logit(self, y: Array) -> Array:
        logit = np.where(np.isinf(y), np.sign(y) * CERTAIN, self.model.logit(y, self.eta))
        return logit + 0 * self.eta.sum(axis=0) + self.model.gaps

    def _value_bounds(self, y: Array) -> Bounds:
        impossible = y[~(self.model.contains(y) | np.isnan(y))]
        if len(impossible):
            raise ValueError(
                f"{self.name} = {impossible[0]:g} is impossible under the "
                f"{self.model.distribution.name} distribution. Give a value inside its support, or "
                "a range (low, high)."
            )
        return Response(self.model, y).bounds(self.eta)


def read_conditions(
    event: Any, argument: str, names: list[str], supports: Sequence[Support]
) -> Conditions:
    """Return an event's conditions under the positions of their responses, classes as numbers."""
    if not isinstance(event, Mapping | None):
        raise ValueError(
            f"{argument} must be a dict whose keys are the responses {names} or their "
            f"positions, and whose values are numbers or (low, high) tuples; got {event!r}."
        )
    conditions = {}
    for key, condition in (event or {}).items():
        j = column_position(key, names, argument)
        read = partial(as_level, support=supports[j], name=names[j])
        is_range = isinstance(condition, tuple)
        conditions[j] = tuple(map(read, condition)) if is_range else read(condition)
    return conditions


@dataclass(frozen=True)
class RowDistribution:
    """Two margins and their copula, with the copula's predictors in each row."""

    margins: Sequence[RowMargin]
    dependence: Dependence
    eta: Array

    def probability(self, asked: Conditions, known: Conditions) -> Array:
        """Return the probability of one dict of conditions, given another."""
        return self._ratio(
            [margin.bounds(asked.get(j, _ANYWHERE)) for j, margin in enumerate(self.margins)],
            [margin.given(known.get(j, _ANYWHERE)) for j, margin in enumerate(self.margins)],
        )

    def condition(self, first: Bounds, second: Bounds) -> Bounds:
        """Return the bounds of the second response's probability, given the first response."""
        anywhere = self.margins[1].bounds()
        lower, upper = (
            Probability.of(inside(self._ratio([anywhere, (anywhere[0], end)], [first, anywhere])))
            for end in second
        )
        alone = np.isnan(first[0])
        return np.where(alone, second[0], lower.logit), np.where(alone, second[1], upper.logit)

    def sample(self, rows: Array, conditions: Conditions, rng: np.random.Generator) -> list[Array]:
        """Draw both responses in these rows, one of them perhaps held to a value or a range."""
        if len(conditions) > 1:
            raise ValueError("given may hold only one of the two responses; the other is drawn.")
        known, condition = next(iter(conditions.items()), (0, _ANYWHERE))
        held, free = self.margins[known], self.margins[1 - known]
        lower, upper = held.given(condition)
        u = draw_between((lower[rows], upper[rows]), rng)
        v = self.dependence.conditional_ppf(u, rng.random(len(rows)), known, self.eta[:, rows])
        exact = not isinstance(condition, tuple)
        first = held.in_rows(condition)[rows] if exact else held.quantile(u.value, rows)
        second = free.quantile(v, rows)
        return [second, first] if known else [first, second]

    def _ratio(self, event: Sequence[Bounds], given: Sequence[Bounds]) -> Array:
        """Return the probability of one rectangle given another, whose sides may be points."""
        result, both = 1 + 0 * self.eta.sum(axis=0), []
        # First as if the responses were independent; the interval likelihood then corrects that.
        for (low, high), (least, most) in zip(event, given, strict=True):
            both.append((np.clip(low, least, most), np.clip(high, least, most)))
            with np.errstate(invalid="ignore"):
                share = _width(*both[-1]) / _width(least, most)
            result *= np.where(least == most, np.heaviside(high - most, 1) * (low <= least), share)
        rows = np.flatnonzero(result > 0)
        joint, alone = (
            self.dependence.loglik(observe(sides, rows), self.eta[:, rows])
            for sides in (both, given)
        )
        result[rows] *= np.exp(joint - alone)
        return np.minimum(result, 1)


def _width(lower: Array, upper: Array) -> Array:
    return Probability.from_logit(upper).minus(Probability.from_logit(lower))
