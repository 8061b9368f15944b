"""The shape of each month's anomalies, which a linear filter cannot simulate.

Cold snaps skew a winter's temperatures one way, and heat waves a summer's the other. A filter has
one distribution of shocks for the whole year, and adding them up makes it more normal still. So
its simulation is mapped onto the recorded quantiles of each month. Beyond the last quantile that
the record can tell, the shift stays constant and the margin's own tail takes over.
"""

import numpy as np
import pandas as pd
from scipy import special

from skcopula._typing import Array

_LEVELS = special.ndtr(np.linspace(-4, 4, 33))
_FEWEST_IN_A_MONTH = 300
_FEWEST_BEYOND = 2


def monthly_quantiles(column: Array, months: Array) -> Array | None:
    """Return an array (12, levels), or None if the record is too short for it."""
    parts = [column[(months == month) & ~np.isnan(column)] for month in range(1, 13)]
    n = min(map(len, parts))
    if n < _FEWEST_IN_A_MONTH:
        return None
    levels = _LEVELS[np.abs(_LEVELS - 0.5) <= 0.5 - _FEWEST_BEYOND / n]
    own = np.array([np.quantile(part, levels, method="median_unbiased") for part in parts])
    # A month's far quantiles rest on one or two spells, so its neighbours have a say.
    return (np.roll(own, 1, axis=0) + 2 * own + np.roll(own, -1, axis=0)) / 4


def _central_levels(count: int) -> Array:
    return _LEVELS[(len(_LEVELS) - count) // 2 :][:count]


class SeasonalShape:
    """Rising maps, by column and month, between a long linear `run` and `recorded` quantiles."""

    def __init__(self, recorded: dict[int, Array], run: Array) -> None:
        self._recorded = recorded
        self._linear = {
            j: np.tile(np.quantile(run[:, j], _central_levels(table.shape[1])), (12, 1))
            for j, table in recorded.items()
        }

    def to_record(self, values: Array, dates: pd.DatetimeIndex) -> Array:
        """Map linear values of shape (paths, steps, columns) to anomalies like the record's."""
        return _shift(values, dates, self._linear, self._recorded)

    def to_linear(self, values: Array, dates: pd.DatetimeIndex) -> Array:
        """Undo `to_record`."""
        return _shift(values, dates, self._recorded, self._linear)


def _shift(
    values: Array, dates: pd.DatetimeIndex, source: dict[int, Array], target: dict[int, Array]
) -> Array:
    shifted, months = np.array(values), dates.month.to_numpy() - 1
    for month in np.flatnonzero(np.bincount(months)):
        steps = np.flatnonzero(months == month)
        for j in source:
            x, knots = values[:, steps, j], source[j][month]
            shifted[:, steps, j] = x + np.interp(x, knots, target[j][month] - knots)
    return shifted
