"""Rain by calendar month, for a chain whose only seasonal step is a `SeasonalScaler`.

Scaling cannot make a dry day wet. Such a chain would rain equally often all year, and so miss a
monsoon's total by a third. Its rain is therefore read off the record of each month.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from skcopula._typing import Array
from skcopula.margins.empirical_column import EmpiricalColumn
from skcopula.margins.empirical_tails import fit_tails

_FEWEST_DAYS = 10
_FEWEST_WET_FOR_A_TAIL = 50


class MonthlyRain:
    """The distribution of some columns in each month, with a Pareto tail if wanted."""

    def __init__(self, rain: dict[int, Array], months: Array, tails: bool) -> None:
        self._columns = {}
        for j, column in rain.items():
            # A month has too few storms to tell the shape of its tail, so all share the year's.
            year = _distribution(column, tails).tails
            shape = year["upper"]["shape"] if year else None
            for month in range(1, 13):
                days = column[(months == month) & ~np.isnan(column)]
                if len(days) >= _FEWEST_DAYS:
                    self._columns[j, month] = _distribution(days, bool(year), shape)

    def _parts(self, dates: pd.DatetimeIndex) -> Iterator[tuple[tuple, EmpiricalColumn]]:
        months = dates.month.to_numpy()
        for (j, month), column in self._columns.items():
            if (steps := months == month).any():
                yield (slice(None), steps, j), column

    def put_amounts(self, values: Array, U: Array, dates: pd.DatetimeIndex) -> None:
        """Overwrite the rain in paths of `values` with the amounts at the probabilities `U`."""
        for cells, column in self._parts(dates):
            p = U[cells]
            values[cells] = column.quantile(p.ravel()).reshape(p.shape)

    def put_bounds(
        self, lower: Array, upper: Array, values: Array, dates: pd.DatetimeIndex
    ) -> None:
        """Overwrite the probabilities between which the rain in paths of `values` lies."""
        for cells, column in self._parts(dates):
            x = values[cells]
            lower[cells], upper[cells] = np.reshape(column.interval(x.ravel()), (2, *x.shape))


def _distribution(days: Array, tails: bool, shape: float | None = None) -> EmpiricalColumn:
    body = EmpiricalColumn.from_sorted(np.sort(days))
    if not tails or np.count_nonzero(days > 0) < _FEWEST_WET_FOR_A_TAIL:
        return body
    return EmpiricalColumn(body.values, body.counts, fit_tails(body, True, None, "rain", shape))
