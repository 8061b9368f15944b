"""Derivatives by finite differences, for functions that have no formulas for them."""

from collections.abc import Callable, Sequence
from itertools import starmap

import numpy as np

from skcopula._interface.types import Array

_RELATIVE_STEP = 1e-4


def finite_differences(
    function: Callable[..., Array],
    params: Sequence[Array],
    ranges: Sequence[Array],
    value: Array | None = None,
    *,
    in_one_call: bool = False,
) -> tuple[Array, Array]:
    """Return the gradient and Hessian of each element of a function, by central differences.

    Parameters
    ----------
    function : callable
        ``function(*params)`` returns an array, with which the parameters broadcast.
    params : sequence of k arrays
        The point at which to differentiate.
    ranges : sequence of k arrays
        How far each parameter can move before the function looks quite different. The steps are
        1e-4 of this.
    value : ndarray, optional
        The function at the point, if it is known already.
    in_one_call : bool, default=False
        Whether to give `function` all the points at once, along a new first axis of each parameter.
        That is quicker where its results are small.

    Returns
    -------
    gradient : ndarray of shape (k, ...)
    hessian : ndarray of shape (k, k, ...)
    """
    # Adding and subtracting the value makes the step one that floating point can take exactly.
    steps = [(at + _RELATIVE_STEP * room) - at for at, room in zip(params, ranges, strict=True)]
    k = len(params)
    moves = [(i, j) for i in range(k) for j in range(i + 1)]
    points = [
        [at + sign * steps[i] if i in moved else at for i, at in enumerate(params)]
        for moved in moves
        for sign in (1, -1)
    ]
    if in_one_call:
        values = iter(function(*map(np.array, zip(*points, strict=True))))
    else:
        values = starmap(function, points)
    centre = function(*params) if value is None else value
    first, second = [], {}
    for i, j in moves:
        up, down = next(values), next(values)
        second[i, j] = up + down - 2 * centre
        if i == j:
            first.append((up - down) / 2 / steps[i])
    gradient = np.array(np.broadcast_arrays(*first))
    hessian = np.empty((k, *gradient.shape))
    for i, j in moves:
        own = second[i, i] if i == j else (second[i, j] - second[i, i] - second[j, j]) / 2
        hessian[i, j] = hessian[j, i] = own / (steps[i] * steps[j])
    return gradient, hessian


def forward_differences(
    function: Callable[..., Array], params: Sequence[Array], ranges: Sequence[Array]
) -> tuple[Array, Array]:
    """Return a function and a rough gradient of each of its elements, in the fewest calls.

    The arguments are those of `finite_differences`.
    """
    centre, gradient = function(*params), []
    for i, (at, room) in enumerate(zip(params, ranges, strict=True)):
        moved = at + _RELATIVE_STEP * room
        gradient.append((function(*params[:i], moved, *params[i + 1 :]) - centre) / (moved - at))
    return centre, np.array(gradient)


def jacobian(function: Callable[[Array], Array], point: Array, step: float | Array) -> Array:
    """Return the first derivatives of a vector function, by forward differences in one call.

    Parameters
    ----------
    function : callable
        Maps points of shape (m, k) to values of shape (m, n).
    point : ndarray of shape (k,)
        Where to differentiate.
    step : float or ndarray of shape (k,)
        The step along each axis. A negative one stays clear of an upper bound.

    Returns
    -------
    ndarray of shape (n, k)
    """
    values = function(point + step * np.eye(len(point) + 1, len(point)))
    return (values[:-1] - values[-1]).T / step
