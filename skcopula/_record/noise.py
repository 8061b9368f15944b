"""Noise of rounding size around a mass, such as a dry day that is stored as -1e-9."""

import numpy as np

from skcopula._interface.types import Array
from skcopula._record.ends import Column
from skcopula._record.support import MASS_SHARE, Support

# As shares of a column's range. Single precision rounds to about a tenth of the first. A few
# values that small may still be real, and so count as noise only below the second.
_NOISE, _SURE_NOISE = 1e-6, 1e-9
_CLEARANCE = 30  # how many times the noise the nearest real value must be


def without_noise(noisy: Column, support: Support | None = None) -> Array:
    """Return a column's values with such noise moved onto its mass; the same array if none is.

    The masses are those of a fitted `support`, or else the column's own.
    """
    column, (least, most) = noisy.values, noisy.extent
    if support is None or np.isnan(support.recorded[0]):
        width, fewest = most - least, max(2, MASS_SHARE * np.count_nonzero(column >= least))
        lower, upper = 0.0, np.inf
        masses = [0.0 if abs(least) <= _NOISE * width else least, most]
    else:
        width, fewest = support.recorded[1] - support.recorded[0], 1
        lower, upper, masses = support.lower, support.upper, support.masses
    if not width > 0:
        return column
    if 0 < max(lower - least, most - upper) <= _NOISE * width:
        column = column.clip(lower, upper)
    for mass in masses:
        distance = np.abs(column - mass)
        near = distance <= _NOISE * width
        if np.count_nonzero(near) >= fewest and _is_noise(distance, near, width):
            if mass not in (lower, upper):  # an end of the record, which is noisy itself
                mass = round(float(np.median(column[near])), -int(np.log10(_NOISE * width)) - 1)
            column = np.where(near, mass, column)
    return column


def _is_noise(distance: Array, near: Array, width: float) -> bool:
    """Tell whether the values near a mass stand apart from the rest, unlike a model's drizzle."""
    errors = distance[near]
    if not errors.any():
        return False
    clear = np.fmin.reduce(distance[~near], initial=np.inf) >= _CLEARANCE * errors.max()
    many = np.count_nonzero(errors) > max(4, 0.01 * len(errors))
    return bool(clear and (many or errors.max() <= _SURE_NOISE * width))
