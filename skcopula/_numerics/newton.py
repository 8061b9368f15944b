"""The package's bounded Newton method, for one problem or a batch, each of a few variables.

SciPy's bounded optimisers evaluate one point at a time and cannot be given a first Hessian, so they
take several times as long on a likelihood.

A search is a generator: it yields the points that it wants evaluated and is sent the results.
`maximise` serves one search, and `maximise_batch` serves many with one call of the function for
each round. Inside a search vectors are lists, since Python is faster than NumPy on a few numbers.
"""

from collections.abc import Callable, Generator, Iterable, Sequence
from functools import cache
from itertools import combinations_with_replacement
from math import copysign, inf, isfinite
from operator import eq, mul, sub
from typing import Any, NamedTuple

import numpy as np

from skcopula._interface.types import Array

_STEP = 2e-5  # of the finite differences
_MAX_ITERATIONS = 200

Vector = list[float]
Matrix = list[Vector]
Box = tuple[Vector, Vector]


class Peak(NamedTuple):
    """The result of a search."""

    x: Vector
    value: float
    curvature: Matrix  # minus the Hessian
    converged: bool
    ahead: Vector  # the point that would have been tried next: a good start for a finer search


class _Quadratic(NamedTuple):
    """A point with the function's value, gradient and curvature there."""

    x: Vector
    value: float
    gradient: Vector
    curvature: Matrix


def maximise(
    function: Callable[[Array], Any],
    start: Iterable[float],
    box: Box,
    tolerance: float,
    *,
    derivatives: bool = False,
    curvature: Matrix | None = None,
) -> Peak:
    """Find a local maximum of a function of k variables within bounds.

    Scale the variables so that a step of 1 is a long one, and the function so that it is of the
    order of 1, as a mean log-likelihood is. A step to a value that is not finite is shortened.

    Parameters
    ----------
    function : callable
        Maps points of shape (m, k) to m values, and one point of shape (k,) to one value.
    start : sequence of k floats
    box : (list of k floats, list of k floats)
        The lower and the upper bounds, which may be infinite.
    tolerance : float
        The search ends when it expects to gain less than this.
    derivatives : bool, default=False
        If true, `function` is only given one point of shape (k,), and returns the value, the
        gradient (k,) and the Hessian (k, k). If false, these come from finite differences.
    curvature : list of k lists of k floats, optional
        A guess of minus the Hessian, such as that of an earlier `Peak`. It saves second
        differences for as long as the search converges fast with it.

    Returns
    -------
    Peak
    """
    search = _search(start, box, tolerance, derivatives, curvature)
    wanted = next(search)
    while not isinstance(wanted, Peak):
        wanted = search.send(function(wanted))
    return wanted


def maximise_batch(
    function: Callable[[Array, Array], Any],
    starts: Iterable[Iterable[float]],
    box: Box,
    tolerance: float,
    *,
    derivatives: bool = False,
    curvatures: Sequence[Matrix | None] | None = None,
) -> list[Peak]:
    """Solve n problems side by side; each takes the steps that `maximise` would.

    Parameters
    ----------
    function : callable
        Takes points of shape (m, k) and the number of each one's problem, of shape (m,), and
        returns m values. With `derivatives` it returns values (m,), gradients (m, k) and Hessians
        (m, k, k). Problems that are solved are not asked for again.
    starts : array-like of shape (n, k)
    box, tolerance, derivatives
        As for `maximise`, and the same for all problems.
    curvatures : sequence of n matrices, optional
        Each problem's `curvature`, as for `maximise`.

    Returns
    -------
    list of n Peak
    """
    searches = [
        _search(start, box, tolerance, derivatives, curvatures[i] if curvatures else None)
        for i, start in enumerate(starts)
    ]
    wanted: list[Any] = [next(search) for search in searches]
    while active := [i for i, points in enumerate(wanted) if not isinstance(points, Peak)]:
        blocks = [wanted[i].reshape(-1, len(box[0])) for i in active]
        results = function(np.concatenate(blocks), np.repeat(active, list(map(len, blocks))))
        first = 0
        for i, block in zip(active, blocks, strict=True):
            own = first if wanted[i].ndim == 1 else slice(first, first + len(block))
            reply = [part[own] for part in results] if derivatives else results[own]
            wanted[i], first = searches[i].send(reply), first + len(block)
    return wanted


@cache
def stencil(k: int) -> tuple[Array, Array]:
    """Return offsets, and the matrix that turns values there into flat second differences.

    The offsets are the origin, a step along each axis, and the sum of each pair of steps. Unlike
    central differences they are one-sided, so they stay inside the box and need fewer values.
    """
    axes, pairs = np.eye(k), list(combinations_with_replacement(range(k), 2))
    offsets = np.array([np.zeros(k), *axes, *(axes[i] + axes[j] for i, j in pairs)])
    second = np.zeros((k, k, len(offsets)))
    for position, (i, j) in enumerate(pairs, start=k + 1):
        np.add.at(second[i, j], [0, 1 + i, 1 + j, position], [1, -1, -1, 1])
        second[j, i] = second[i, j]
    return offsets, second


def steps_inside(x: Iterable[float], upper: Vector, size: float) -> Vector:
    """Return a step along each axis that can be taken twice without leaving the box."""
    return [copysign(size, edge - place - 2 * size) for place, edge in zip(x, upper, strict=True)]


def distance(x: Vector, y: Vector) -> float:
    """Return the greatest difference along any axis."""
    return max(map(abs, map(sub, x, y)))


def _search(
    start: Iterable[float], box: Box, tolerance: float, derivatives: bool, curvature: Matrix | None
) -> Generator[Array | Peak, Any, None]:
    """Climb by Newton steps within a trust region. Yield points to evaluate, and last the peak."""
    expand = _ask_derivatives if derivatives else _ask_differences
    upper, updating = box[1], curvature is not None and not derivatives
    x = [min(max(float(place), low), high) for place, low, high in zip(start, *box, strict=True)]
    here = yield from expand(x, upper, curvature)
    radius, last_gain, short = 1.0, inf, 0.02 + 5 * tolerance**0.5
    for _ in range(_MAX_ITERATIONS):
        x, gain = _newton_step(here, box, radius)
        # A long step for a small gain means a flat ridge, which may rise further than it seems to.
        length = distance(x, here.x)
        enough = tolerance if length < short else tolerance / 1000
        if gain < enough and length < 5 * _STEP:  # so near that the quadratic is as good as exact
            peak = Peak(x, here.value + gain, here.curvature, True, x)
            break
        if not gain >= enough:  # a NaN gain ends the search, unconverged
            peak = Peak(here.x, here.value, here.curvature, gain < enough, x)
            break
        if updating and (gain < 1000 * enough or length < 100 * _STEP) and len(x) < 3:
            # If the step gains what was expected, too little remains to be worth a gradient.
            # With three or more variables, one value says too little of the other directions.
            value = float((yield np.array(x)))
            if value > here.value and (value - here.value - gain) ** 2 < enough * gain:
                peak = Peak(x, value, here.curvature, True, x)
                break
        updating = updating and gain < 0.2 * last_gain
        trial = yield from expand(x, upper, here.curvature if updating else None)
        if here.value < trial.value < inf:
            if trial.value - here.value > gain / 2:
                radius = min(2 * radius, 2.0)
            here, last_gain = _updated(here, trial) if updating else trial, gain
        elif updating:
            here, updating = (yield from expand(here.x, upper, None)), False
        else:
            radius = length / 4
    else:
        peak = Peak(here.x, here.value, here.curvature, False, here.x)
    yield peak


def _ask_derivatives(x: Vector, *_: Any) -> Generator[Array, Any, _Quadratic]:
    """Expand the function at x from its own derivatives."""
    value, gradient, hessian = yield np.array(x)
    return _Quadratic(x, float(value), gradient.tolist(), (-hessian).tolist())


def _ask_differences(
    x: Vector, upper: Vector, curvature: Matrix | None
) -> Generator[Array, Any, _Quadratic]:
    """Expand the function at x from its values nearby; a given curvature is kept."""
    # Second differences need the longer step to stand clear of rounding.
    k, steps = len(x), steps_inside(x, upper, _STEP if curvature is None else _STEP / 10)
    offsets, second = stencil(k)
    values = yield (offsets if curvature is None else offsets[: k + 1]) * steps + x
    if curvature is None:
        bends = (second @ (values[0] - values)).tolist()
        curvature = [[bends[i][j] / (steps[i] * steps[j]) for j in range(k)] for i in range(k)]
    value, *near = values.tolist()
    gradient = [
        (near[i] - value) / step + curvature[i][i] * step / 2 for i, step in enumerate(steps)
    ]
    return _Quadratic(x, value, gradient, curvature)


def _updated(old: _Quadratic, new: _Quadratic) -> _Quadratic:
    """Correct the curvature to agree with the change of gradient (BFGS)."""
    step, fall = np.subtract(new.x, old.x), np.subtract(old.gradient, new.gradient)
    expected = old.curvature @ step
    if step @ fall <= 0 or step @ expected <= 0 or step @ step < _STEP**2:
        return new
    change = fall * fall[:, None] / (step @ fall) - expected * expected[:, None] / (step @ expected)
    return new._replace(curvature=(old.curvature + change).tolist())


def _newton_step(here: _Quadratic, box: Box, radius: float) -> tuple[Vector, float]:
    """Climb the quadratic model within bounds; return the point reached and the gain expected."""
    if not isfinite(sum(here.gradient)):
        return here.x, np.nan
    lower = [max(bound, value - radius) for bound, value in zip(box[0], here.x, strict=True)]
    upper = [min(bound, value + radius) for bound, value in zip(box[1], here.x, strict=True)]
    x, gain = _climb_model(here, lower, upper)
    if len(x) == 1 or not any(map(eq, 2 * x, box[0] + box[1])):
        return x, gain
    # The others' move may have freed a variable that was held on a bound.
    step = list(map(sub, x, here.x))
    rows = zip(here.gradient, here.curvature, strict=True)
    gradient = [slope - sum(map(mul, row, step)) for slope, row in rows]
    x, further = _climb_model(here._replace(x=x, gradient=gradient), lower, upper)
    return x, gain + further


def _climb_model(here: _Quadratic, lower: Vector, upper: Vector) -> tuple[Vector, float]:
    """Follow Newton's direction, holding each variable once it meets a bound."""
    x, gradient, curvature = here.x.copy(), here.gradient, here.curvature
    free = [
        i for i, slope in enumerate(gradient) if (x[i] < upper[i] if slope > 0 else x[i] > lower[i])
    ]
    gain, remaining = 0.0, 1.0
    while free:
        step = _solve([[curvature[i][j] for j in free] + [remaining * gradient[i]] for i in free])
        share, blocked = 1.0, None
        for i, move in zip(free, step, strict=True):
            edge = upper[i] if move > 0 else lower[i]
            if abs(edge - x[i]) < share * abs(move):
                share, blocked = (edge - x[i]) / move, (i, edge)
        for i, move in zip(free, step, strict=True):
            x[i] += share * move
            gain += remaining * gradient[i] * move * share * (1 - share / 2)
        if blocked is None:
            break
        x[blocked[0]] = blocked[1]
        free.remove(blocked[0])
        remaining *= 1 - share
    return x, gain


def _solve(rows: Matrix) -> Vector:
    """Solve a symmetric system, its right side in the last column, by elimination.

    Pivots are raised as in Gill and Murray's method, so the step is uphill even on a saddle.
    """
    (pivot, *first), *others = rows
    pivot = max(abs(pivot), 1e-7)
    if not others:
        return [first[0] / pivot]
    largest = max(pivot, *(abs(row[i]) for i, row in enumerate(others, start=1)))
    pivot = max(pivot, *(row[0] ** 2 / largest for row in others))
    rest = _solve(
        [[b - row[0] * a / pivot for a, b in zip(first, row[1:], strict=True)] for row in others]
    )
    return [(first[-1] - sum(map(mul, first, rest))) / pivot, *rest]
