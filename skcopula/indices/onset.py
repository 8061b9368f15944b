"""The start of the rains."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd

from skcopula._interface.arguments import check_amount, check_count
from skcopula._interface.types import Array, Data
from skcopula.indices.base import Weather, WeatherIndex
from skcopula.indices.periods import WHOLE_YEAR, Periods
from skcopula.indices.sequences import any_within, first_occurrence, moving_totals, stretches
from skcopula.indices.threshold import Threshold


@dataclass(frozen=True)
class Onset(WeatherIndex):
    """The start of the rains, in days after the period opens.

    It is the period's first rainy day from which `days` days bring more than `above`, unless a
    dry spell follows. Those days may run past the period's end. The index is 0 on the period's
    first day, infinite if the rains never start, and NaN if a missing day leaves it in doubt.

    Parameters
    ----------
    column : str, default="prcp"
    above : float, default=20
        In the record's unit of rain. The defaults are for mm.
    days : int, default=3
    dry_spell : int, optional
        A start is false if this many dry days in a row come `within` the days after it.
    within : int, default=30
    dry_below : float, default=1
        A day of such a spell has less rain than this.

    Examples
    --------
    >>> from skcopula.datasets import load_fort_collins
    >>> onset = Onset("prcp", above=20, days=3, dry_spell=15)
    >>> onset.dates(load_fort_collins(), period=("04-01", "07-31")).shape
    (100,)
    """

    column: Any = "prcp"
    _: KW_ONLY
    above: float = 20.0
    days: int = 3
    dry_spell: int | None = None
    within: int = 30
    dry_below: float = 1.0

    def __post_init__(self) -> None:
        check_amount("above", self.above)
        check_count("days", self.days)
        if check_amount("dry_below", self.dry_below) == 0:
            raise ValueError("dry_below must be above 0: no day has less rain than none.")
        if self.dry_spell is not None:
            check_count("within", self.within, check_count("dry_spell", self.dry_spell))

    def dates(self, record: Data, period: tuple[str, str] = WHOLE_YEAR) -> pd.Series | pd.DataFrame:
        """Return the date on which the rains start in each year.

        Parameters
        ----------
        record : Series or DataFrame of shape (n_rows, n_columns)
        period : (str, str), default=("01-01", "12-31")
            As for `by_year`.

        Returns
        -------
        Series of shape (n_years,), or DataFrame of shape (n_years, n_sites)
            Local dates; missing if the rains never start, or if a gap hides their start.
        """
        found, periods = self._by_year(record, period, 0.0)

        def as_dates(delays: pd.Series) -> pd.Series:
            started = np.isfinite(delays)
            days = periods.years.first_day + periods.firsts + np.where(started, delays, 0)
            dates = periods.years.calendar.at(days.astype(np.int64)).index
            return pd.Series(np.asarray(dates), delays.index, name=delays.name).where(started)

        return as_dates(found) if found.ndim == 1 else found.apply(as_dates)

    @property
    def _rain(self) -> tuple[Any, ...]:
        return (self.column,)

    def _days_after(self, n_days: int) -> int:
        return max(self.days - 1, self.within if self.dry_spell else 0)

    def _measure(self, weather: Weather, periods: Periods, max_missing: float = 0.0) -> Array:
        width, ahead = periods.width, max(self.days, self.within if self.dry_spell else 0)
        rain = stretches(weather[self.column], periods.firsts, width + ahead)
        gaps, inside = np.isnan(rain), periods.inside
        # A start is sure if it holds with every missing day dry, and possible if with each wet.
        totals = moving_totals(np.where(gaps, 0, rain), self.days)[..., self.days - 1 :]
        enough = Threshold("above", self.above).passed(totals[..., :width])
        sure = inside & enough & (rain[..., :width] > 0)
        possible = inside & (enough | any_within(gaps, self.days)[..., :width])
        possible &= rain[..., :width] != 0
        if self.dry_spell is not None:
            dry = Threshold("below", self.dry_below).passed(rain)
            sure &= ~self._spell_follows(dry | gaps, self.dry_spell)[..., :width]
            possible &= ~self._spell_follows(dry, self.dry_spell)[..., :width]
        return first_occurrence(sure, possible & ~sure)

    def _spell_follows(self, dry: Array, length: int) -> Array:
        """Tell whether a dry spell lies within the days that follow each day."""
        begins = ~any_within(~dry, length)
        return any_within(begins[..., 1:], self.within - length + 1)
