"""The peaks of many log-likelihoods at once, each a Chebyshev series in two places from -1 to 1."""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from skcopula._interface.types import Array
from skcopula.copulas.tables import N_TERMS

_GRID = np.linspace(-1, 1, 49)  # the places that are tried first
_LONGEST_STEP, _MOST_STEPS = 0.1, 5

_DEGREES = np.arange(N_TERMS)
_ON_GRID = chebyshev.chebvander(_GRID, N_TERMS - 1)
# The matrix from the polynomials' values to these and their first two derivatives.
_DERIVATIVES = np.hstack(
    [np.pad(chebyshev.chebder(np.eye(N_TERMS), m), ((0, m), (0, 0))) for m in range(3)]
)


class Points(NamedTuple):
    """A point on each of n surfaces."""

    places: Array  # (n, 2)
    heights: Array  # (n,)
    curvatures: Array  # (n, 2, 2)
    push: Array  # (n, 2): the slope against a bound that holds the place, or else 0
    slopes: Array  # (n, 2): the slope along each axis, if the other place follows the ridge
    bends: Array  # (n, 2): the curvature along that ridge


def highest_on_grid(series: Array) -> tuple[Array, Array]:
    """Return each series' highest grid point, and its value. The last axis may have one term."""
    values = _ON_GRID @ (series if series.shape[-1] == 1 else series @ _ON_GRID.T)
    flat = values.reshape(len(series), -1)
    best = flat.argmax(axis=1)
    return _GRID[np.transpose(divmod(best, values.shape[-1]))], flat[np.arange(len(flat)), best]


def climb_surfaces(series: Array, starts: Array, tolerances: Array) -> Points:
    """Take Newton steps on each surface for as long as they gain more than its tolerance.

    The package's general method would take longer than all the rest of a small selection. These
    starts are too close to need its safeguards, and `slacks` rejects a search that stops short.
    """
    best, rows = _points(series, starts.copy()), np.arange(len(series))
    for _ in range(_MOST_STEPS):
        slopes = best.slopes[rows]
        steps = slopes / best.bends[rows]
        going = (steps * slopes).max(axis=1) > tolerances[rows]
        rows, steps = rows[going], steps[going]
        if not len(rows):
            break
        steps /= np.maximum(np.abs(steps).max(axis=1, keepdims=True) / _LONGEST_STEP, 1)
        new = _points(series[rows], np.minimum(np.maximum(best.places[rows] + steps, -1), 1))
        higher = new.heights > best.heights[rows]
        rows = rows[higher]
        for old, part in zip(best, new, strict=True):
            old[rows] = part[higher]
    return best


def slacks(series: Array, top: Points, tolerances: Array) -> Array:
    """Return, for each axis, the error in a peak's height that still places it well enough.

    An error in the slope moves a peak, and so loses some height. A series' error is a wave about
    as fast as its last term, so an error in the height tells of one in the slope. The slack is not
    positive where the slope of the last two terms alone would lose more than the tolerance.
    """
    last = series.copy()
    last[:, :-2, :-2] = 0
    bearable = np.sqrt(2 * tolerances[:, None] * top.bends) + top.push - np.abs(top.slopes)
    frequency = N_TERMS / np.sqrt(1 - top.places**2 + N_TERMS**-2)
    return bearable * (np.abs(_expand(last, top.places)[1]) < bearable) / frequency


def _points(series: Array, places: Array) -> Points:
    heights, gradients, curvatures = _expand(series, places)
    held = (np.abs(places) == 1) & (places * gradients >= 0)
    bends, mixed = curvatures.diagonal(axis1=1, axis2=2), curvatures[:, 0, 1:]
    follows = np.where(held, 0, mixed / np.abs(bends))[:, ::-1]
    slopes = (gradients - follows * gradients[:, ::-1]) * ~held
    bends = np.maximum(bends - follows * mixed, 1e-12)
    return Points(places, heights, curvatures, held * np.abs(gradients), slopes, bends)


def _expand(series: Array, places: Array) -> tuple[Array, Array, Array]:
    """Return the value, the gradient and minus the Hessian of each series at its own point."""
    terms = np.cos(np.arccos(places).reshape(-1, 1) * _DEGREES)
    bases = (terms @ _DERIVATIVES).reshape(-1, 2, 3, N_TERMS)
    # Element 3 i + j is the derivative of order i in the first place and j in the second.
    orders = (bases[:, 0] @ series @ bases[:, 1].swapaxes(1, 2)).reshape(-1, 9)
    return orders[:, 0], orders[:, 3:0:-2], -orders.take([6, 4, 4, 2], axis=1).reshape(-1, 2, 2)
