"""Newton's method in a box, for a few variables and a function that takes many points at once.

Derivatives are differences, so that no family needs formulas for them. SciPy's bounded optimisers
evaluate one point at a time and cannot be given a first Hessian; they take several times as long.
"""

from collections.abc import Callable
from functools import cache
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from skcopula._typing import Array

STEP = 2e-5
_MAX_ITERATIONS = 200


class Peak(NamedTuple):
    """A point with the function's value, gradient and curvature (minus the Hessian) there."""

    x: Array
    value: float
    gradient: Array
    curvature: Array


@cache
def stencil(k: int) -> tuple[Array, Array]:
    """Return offsets, and the matrix that turns values there into flat second differences.

    The offsets are the origin, a step along each axis, and the sum of each pair of steps.
    """
    axes, pairs = np.eye(k), list(combinations_with_replacement(range(k), 2))
    offsets = np.array([np.zeros(k), *axes, *(axes[i] + axes[j] for i, j in pairs)])
    second = np.zeros((k, k, len(offsets)))
    for position, (i, j) in enumerate(pairs, start=k + 1):
        np.add.at(second[i, j], [0, 1 + i, 1 + j, position], [1, -1, -1, 1])
        second[j, i] = second[i, j]
    return offsets, second


def steps_inside(x: Array, upper: Array, size: float = STEP) -> Array:
    """Return a step along each axis that can be taken twice without leaving the box."""
    return np.copysign(size, upper - x - 2 * size)


def maximize(
    function: Callable[[Array], Array],
    start: Array,
    box: tuple[Array, Array],
    tolerance: float,
    curvature: Array | None = None,
) -> tuple[Peak, bool]:
    """Return a local maximum, and whether its value is within `tolerance` of the top.

    `function` maps points of shape (m, k) to m values, and should be of the order of 1. Given a
    first `curvature`, it is updated from the gradients for as long as that converges fast.
    """
    lower, upper = box
    updating = curvature is not None
    here = _probe(function, np.minimum(np.maximum(start, lower), upper), upper, curvature)
    radius, last_gain = 1.0, np.inf
    for _ in range(_MAX_ITERATIONS):
        if not np.isfinite(here.curvature.sum() + here.gradient.sum()):
            break
        x, gain = _newton_step(
            here, np.maximum(lower, here.x - radius), np.minimum(upper, here.x + radius)
        )
        if gain < tolerance:
            return here, True
        if gain < 100 * tolerance and gain * gain < tolerance * last_gain < np.inf:
            value = function(x[None])[0]  # what remains after this step needs no gradient
            if abs(value - here.value - gain) < 0.2 * gain:
                return here._replace(x=x, value=value), True
        updating = updating and gain < 0.2 * last_gain
        trial = _probe(function, x, upper, here.curvature if updating else None)
        if trial.value > here.value:
            if trial.value - here.value > gain / 2:
                radius = min(2 * radius, 2.0)
            here, last_gain = _updated(here, trial) if updating else trial, gain
        elif updating:
            here, updating = _probe(function, here.x, upper, None), False
        else:
            radius = np.abs(x - here.x).max() / 4
    return here, False


def _probe(
    function: Callable[[Array], Array], x: Array, upper: Array, curvature: Array | None
) -> Peak:
    k, steps = len(x), steps_inside(x, upper)
    offsets, second = stencil(k)
    values = function(x + steps * (offsets if curvature is None else offsets[: k + 1]))
    rises = values - values[0]
    if curvature is None:
        curvature = -(second @ rises) / (steps * steps[:, None])
    gradient = rises[1 : k + 1] / steps + curvature.diagonal() * steps / 2
    return Peak(x, values[0], gradient, curvature)


def _updated(old: Peak, new: Peak) -> Peak:
    """Correct the curvature to agree with the change of gradient (BFGS)."""
    step, fall = new.x - old.x, old.gradient - new.gradient
    expected = old.curvature @ step
    if step @ fall <= 0 or step @ expected <= 0 or step @ step < STEP**2:
        return new
    change = fall * fall[:, None] / (step @ fall) - expected * expected[:, None] / (step @ expected)
    return new._replace(curvature=old.curvature + change)


def _newton_step(here: Peak, lower: Array, upper: Array) -> tuple[Array, float]:
    """Climb the quadratic model within bounds; return the point reached and the gain expected."""
    x, gradient, gain = here.x, here.gradient, 0.0
    free = np.where(gradient > 0, x < upper, x > lower)
    while free.any():
        # Absolute eigenvalues turn saddles and valleys into peaks, so every step is uphill.
        sizes, axes = np.linalg.eigh(here.curvature * (free * free[:, None]))
        sizes = np.maximum(np.abs(sizes), 1e-7)
        pull = (gradient * free) @ axes
        step = axes @ (pull / sizes) * free
        edge = np.where(step > 0, upper, lower)
        room = np.divide(edge - x, step, out=np.ones(len(x)), where=step != 0)
        blocked = room.argmin()
        share = min(room[blocked], 1.0)
        x, gain = x + share * step, gain + (gradient @ step) * share * (1 - share / 2)
        if share == 1:
            break
        x[blocked], free[blocked] = edge[blocked], False
        gradient = gradient * (1 - share)
    return x, gain
