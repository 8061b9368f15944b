"""A smooth rising map from anomalies to normal scores, which may change through the year.

Its slope is a straight line between some knots, and constant beyond them. The slope at each knot
is a sum of annual harmonics, so the likelihood has a single maximum. Unlike a `QuantileMap`, it has
no jumps in its slope, which is part of a pipeline's score.
"""

from typing import Any

import numpy as np
from scipy import optimize, special

from skcopula._interface.types import Array
from skcopula._record.years import harmonic_basis

_LEVELS = np.array([-2.5, -1.8, -1.15, -0.55, 0.0, 0.55, 1.15, 1.8, 2.5])  # the knots' scores
_FEWEST_VALUES = 200
_LEAST_SLOPE = 0.1  # relative to the slope at that knot over the whole year
# The precision of the prior on the first harmonic's relative effect on a slope.
_RIDGE = 20.0
# Neighbouring days are alike, so a coefficient must gain more than AIC's 1 to be kept.
_GAIN_PER_COEFFICIENT = 1.5


def fit_shape(
    anomalies: Array, phases: Array, seasons: Array, n_harmonics: int
) -> dict[str, Any] | None:
    """Return the map that suits standardised values, or None if they are normal enough.

    `seasons` are the positions of their times of year in `phases`.
    """
    levels = _LEVELS[np.abs(_LEVELS) < -special.ndtri(min(10 / len(anomalies), 0.4))]
    knots = np.quantile(anomalies, special.ndtr(levels))
    if len(anomalies) < _FEWEST_VALUES or np.diff(knots).min() < 1e-3:
        return None
    usual = np.gradient(levels) / np.gradient(knots)
    hats, areas = (part * usual[:, None] for part in _shares(anomalies, knots))
    best, shape = float(anomalies @ anomalies) / 2, None
    for count in sorted({0, n_harmonics}):
        coef, loss = _maximise(hats, areas, harmonic_basis(phases, count).T.take(seasons, axis=1))
        if (loss := loss + _GAIN_PER_COEFFICIENT * coef.size) < best:
            best, shape = loss, {"knots": knots, "usual": usual, "coef": coef}
    return shape


def shape_between(values: Array, targets: Array) -> dict[str, Any] | None:
    """Return a map without seasons that gives some values about the quantiles of `targets`."""
    levels = special.ndtr(_LEVELS[np.abs(_LEVELS) < -special.ndtri(min(10 / len(values), 0.4))])
    knots, scores = np.quantile(values, levels), np.quantile(targets, levels)
    if len(knots) < 3 or min(np.diff(knots).min(), np.diff(scores).min()) <= 0:
        return None
    coef = np.append(scores[len(knots) // 2], np.ones(len(knots)))[:, None]
    return {"knots": knots, "usual": np.gradient(scores) / np.gradient(knots), "coef": coef}


def _shares(x: Array, knots: Array) -> tuple[Array, Array]:
    """Return each knot's share of the slope at each x, and its integral from the middle knot."""
    units = np.eye(len(knots))
    maps = Shape(knots, _at_knots(knots, np.zeros(len(knots)), units), units)
    areas, hats = maps.to_scores(x, np.arange(len(knots))[:, None])
    return hats, areas


def _at_knots(knots: Array, middle: Array, slopes: Array) -> Array:
    """Return the scores at the knots, from the score at the middle one and the slopes."""
    rises = np.pad(np.diff(knots) * (slopes[:, 1:] + slopes[:, :-1]) / 2, [(0, 0), (1, 0)]).cumsum(
        1
    )
    return rises - rises[:, [len(knots) // 2]] + middle[:, None]


def _maximise(hats: Array, areas: Array, waves: Array) -> tuple[Array, float]:
    """Return the coefficients of the middle score and of the slopes, and the penalised loss.

    Each argument has a column for each value.
    """
    n_waves, n = waves.shape
    order, usual = (np.arange(n_waves) + 1) // 2, hats.sum(axis=0)
    ridge = np.tile(1 + _RIDGE * order**2, len(hats) + 1)
    start = np.outer(np.arange(len(hats) + 1) > 0, order == 0).ravel() * 1.0
    squares, least = _gram(np.vstack([np.ones(n), areas]), waves), _LEAST_SLOPE * usual
    # In these coordinates the curvature at the start is the identity, so few steps are needed.
    curvature = squares + np.diag(ridge) + np.pad(_gram(hats / usual, waves), (n_waves, 0))
    axes = np.linalg.inv(np.linalg.cholesky(curvature)).T

    def loss(point: Array) -> tuple[float, Array]:
        change = axes @ point
        coef = start + change
        slopes = np.einsum("wn,wn->n", coef[n_waves:].reshape(-1, n_waves).T @ hats, waves)
        allowed = np.maximum(slopes, least)  # below it the logarithm goes on as its tangent
        log_slopes = np.sum(np.log(allowed) + slopes / allowed - 1)
        gradient = squares @ coef + ridge * change
        gradient[n_waves:] -= (hats @ (waves / allowed).T).ravel()
        return (coef @ squares @ coef + ridge @ change**2) / 2 - log_slopes, gradient @ axes

    found = optimize.minimize(loss, 0 * start, jac=True, method="L-BFGS-B", options={"ftol": 1e-13})
    return (start + axes @ found.x).reshape(-1, n_waves), float(found.fun)


def _gram(terms: Array, waves: Array) -> Array:
    """Return the sums of squares and products of every term times every wave."""
    products = (terms[:, None] * waves).reshape(-1, waves.shape[1])
    return products @ products.T


class Shape:
    """The map, with a row of scores and of slopes at the knots for each time of year."""

    def __init__(self, knots: Array, scores: Array, slopes: Array) -> None:
        # Piece k begins at knot k - 1. The first runs down from the first knot, and is straight.
        first = np.append(0, np.arange(len(knots)))
        bends = np.pad(np.diff(slopes) / np.diff(knots), [(0, 0), (1, 1)])
        self._knots, self._scores = knots, np.ascontiguousarray(scores.T)
        self._pieces = [
            np.broadcast_to(part, bends.shape).ravel()
            for part in (knots[first], scores[:, first], slopes[:, first], bends)
        ]

    @classmethod
    def through_year(cls, fitted: dict[str, Any], phases: Array) -> "Shape":
        """Return the map from `fit_shape` at some times of year."""
        values = harmonic_basis(phases, fitted["coef"].shape[1] // 2) @ fitted["coef"].T
        slopes = np.maximum(values[:, 1:], _LEAST_SLOPE) * fitted["usual"]
        return cls(fitted["knots"], _at_knots(fitted["knots"], values[:, 0], slopes), slopes)

    def to_scores(self, x: Array, seasons: Array | int) -> tuple[Array, Array]:
        """Return the normal scores and their slopes."""
        knot, score, slope, bend = self._piece(np.searchsorted(self._knots, x), seasons)
        return score + (x - knot) * (slope + bend * (x - knot) / 2), slope + bend * (x - knot)

    def from_scores(self, z: Array, seasons: Array | int) -> Array:
        """Undo `to_scores`."""
        number = np.zeros(z.shape, dtype=np.int8)
        for scores in self._scores:
            number += z > scores.take(seasons)
        knot, score, slope, bend = self._piece(number, seasons)
        return knot + 2 * (z - score) / (slope + np.sqrt(slope**2 + 2 * bend * (z - score)))

    def _piece(self, number: Array, seasons: Array | int) -> list[Array]:
        at = number + np.multiply(seasons, len(self._knots) + 1)
        return [part.take(at) for part in self._pieces]
