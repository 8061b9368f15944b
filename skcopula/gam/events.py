"""Events on the two responses, as rectangles of their margins' probabilities."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import special

from skcopula._input import column_position
from skcopula._typing import Array
from skcopula.distributions import Distribution
from skcopula.families import Probability
from skcopula.gam.dependence import Dependence, observe
from skcopula.gam.response import CERTAIN, Bounds, Response, cdf_logit


def by_column(event: Any, names: list[str], argument: str) -> dict[int, Any]:
    """Return an event's conditions under the positions of their responses."""
    if event is None:
        return {}
    if not isinstance(event, Mapping):
        raise ValueError(
            f"{argument} must be a dict whose keys are the responses {names} or their "
            f"positions, and whose values are numbers or (low, high) tuples; got {event!r}."
        )
    return {column_position(key, names, argument): condition for key, condition in event.items()}


def condition_bounds(distribution: Distribution, condition: Any, eta: Array) -> Bounds:
    """Return the logits that bound Y = value, or low < Y ≤ high for a tuple (low, high)."""
    n_rows = eta.shape[1]
    if not isinstance(condition, tuple):
        response = Response(distribution, row_values(condition, n_rows))
        impossible = response.y[~(distribution.contains(response.y) | np.isnan(response.y))]
        if len(impossible):
            raise ValueError(
                f"The value {impossible[0]:g} is impossible under the {distribution.name} "
                "distribution. Give one inside its support, or a range (low, high)."
            )
        return response.bounds(response.logit(eta))
    if len(condition) != 2:
        raise ValueError(f"A range must be (low, high), with None for no end; got {condition!r}.")
    low, high = (
        row_values(open_end if end is None else end, n_rows)
        for end, open_end in zip(condition, (-np.inf, np.inf), strict=True)
    )
    if (low >= high).any():
        raise ValueError(f"A range (low, high) needs low < high; got {condition!r}.")
    lower, upper = (
        np.where(np.isinf(end), np.sign(end) * CERTAIN, cdf_logit(distribution, end, eta))
        for end in (low, high)
    )
    return lower, upper


def row_values(values: Any, n_rows: int) -> Array:
    """Return a number, or one for each row, as an array with a value in every row."""
    try:
        return np.broadcast_to(np.asarray(values, dtype=float), n_rows)
    except (TypeError, ValueError):
        raise ValueError(
            f"A condition must be a number, one number for each of the {n_rows} rows, or a tuple "
            f"(low, high) of those; got {values!r}."
        ) from None


def probability(
    dependence: Dependence, eta: Array, event: Sequence[Bounds], given: Sequence[Bounds]
) -> Array:
    """Return the probability of one rectangle given another, whose sides may be points."""
    share, both = np.ones(eta.shape[1]), []
    for (low, high), (least, most) in zip(event, given, strict=True):
        lower, upper = np.clip(low, least, most), np.clip(high, least, most)
        both.append((lower, upper))
        with np.errstate(invalid="ignore"):
            part = _width(lower, upper) / _width(least, most)
        share *= np.where(least == most, np.heaviside(high - most, 1) * (low <= least), part)
    result = share + 0 * eta.sum(axis=0)
    rows = np.flatnonzero(result > 0)
    joint, alone = (
        dependence.loglik(observe(sides, rows), eta[:, rows]) for sides in (both, given)
    )
    result[rows] *= np.exp(joint - alone)
    return np.minimum(result, 1)


def _width(lower: Array, upper: Array) -> Array:
    return Probability.from_logit(upper).minus(Probability.from_logit(lower))


def draw_between(bounds: Bounds, rng: np.random.Generator) -> Probability:
    """Draw a probability uniformly between two logits in each row."""
    share = rng.random(len(bounds[0]))
    value, complement = (
        (1 - share) * special.expit(sign * bounds[0]) + share * special.expit(sign * bounds[1])
        for sign in (1, -1)
    )
    return Probability(value, complement)
