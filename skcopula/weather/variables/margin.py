"""Margins that keep the data's skewness: straight lines between a few normal scores."""

import numpy as np
from scipy import special

from skcopula._interface.types import Array
from skcopula._numerics.quantile_map import QuantileMap

_KNOTS = 0.75 * np.arange(-3, 4)
_EVEN_SCORES = special.ndtri((np.arange(1000) + 0.5) / 1000)


def fit_knots(values: Array, weights: Array) -> Array:
    """Return the margin's values at its knots: quantiles, moved to mean 0 and the data's sd."""
    order = np.argsort(values)
    levels = (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()
    quantiles = np.interp(special.ndtr(_KNOTS), levels, values[order])
    mean = np.average(values, weights=weights)
    spread = max(np.average((values - mean) ** 2, weights=weights) ** 0.5, 1e-9)
    knots = np.cumsum([0, *np.maximum(np.diff(quantiles), 0.05 * spread)])  # ties would be flat
    implied = margin(knots)(_EVEN_SCORES)
    return (knots - implied.mean()) * spread / implied.std()


def margin(knots: Array) -> QuantileMap:
    """Return the map from normal scores to values, for one row of `fit_knots` or several."""
    return QuantileMap(_KNOTS, knots)
