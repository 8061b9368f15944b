"""A user's function of a season's days, as an index."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd

from skcopula._interface.types import Array
from skcopula._numerics.nan_statistics import count
from skcopula.indices.base import Weather, WeatherIndex, scale_for_gaps
from skcopula.indices.periods import Periods


@dataclass(frozen=True)
class FunctionIndex(WeatherIndex):
    """Calls a function on a dated frame of each period that has enough of its days."""

    function: Callable[[pd.DataFrame], Any]

    def _measure(self, weather: Weather, periods: Periods, max_missing: float = 0.0) -> Array:
        days = np.stack(list(weather.values()), axis=-1)
        known = count(periods.of(days.sum(axis=-1)))
        ends = periods.firsts + periods.lengths
        enough = ~np.isnan(scale_for_gaps(known, periods.lengths, max_missing))
        enough &= ends <= periods.years.n_days
        dates, columns = cast("pd.Index", periods.years.times().index), pd.Index(list(weather))
        found = np.full(enough.shape, np.nan)
        for place in map(tuple, np.argwhere(enough)):
            rows = slice(periods.firsts[place[-1]], ends[place[-1]])
            frame = pd.DataFrame(days[place[:-1]][rows], dates[rows], columns, copy=True)
            found[place] = _one_number(self.function(frame))
        return found


def _one_number(result: Any) -> float:
    values = np.ravel(result)
    if len(values) != 1 or values.dtype.kind not in "biuf":
        raise ValueError(
            "The function of a cover must return one number for a season's days, as "
            f'lambda days: days["prcp"].sum() does; got {type(result).__name__} with '
            f"{len(values)} value(s)."
        )
    return float(values[0])
