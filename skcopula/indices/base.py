"""What every index does: turn the days of a period into one number for each year."""

from collections.abc import Mapping
from typing import Any, ClassVar, TypeAlias

import numpy as np
import pandas as pd

from skcopula._interface.arguments import check_amount
from skcopula._interface.types import Array, Data
from skcopula._numerics.nan_statistics import count, ratio
from skcopula._record.daily import reject_negative_rain
from skcopula._record.support import has_zero_mass, is_temperature
from skcopula.indices.days import Days, Longer, read_columns, read_days
from skcopula.indices.periods import WHOLE_YEAR, Periods
from skcopula.persistence import Saveable

Weather: TypeAlias = Mapping[Any, Array]  # by column, an array (..., day) of whole years


class WeatherIndex(Saveable):
    """Base of the indices, each of which gives one number for a period of every year.

    Indices are immutable: `dataclasses.replace` makes a variant.
    """

    # A subclass supplies `_measure`. That takes bare arrays with any leading axes, so simulated
    # years need no table, and many sites or paths are measured in one call.

    column: Any
    _longer_steps: ClassVar[Longer] = None  # how it reads months and dekads, if it can

    @property
    def columns(self) -> tuple[Any, ...]:
        """The columns of a record that it uses."""
        return (self.column,)

    def by_year(
        self, record: Data, period: tuple[str, str] = WHOLE_YEAR, *, max_missing: float = 0.0
    ) -> pd.Series | pd.DataFrame:
        """Return the index in each year.

        Parameters
        ----------
        record : Series or DataFrame of shape (n_rows, n_columns)
            Dated daily values. Rain in shorter steps is added up into days. A named Series serves
            as a record of one column, and the columns may be labelled (variable, site).
        period : (str, str), default=("01-01", "12-31")
            The first and the last day, as ``"MM-DD"``. It may run across New Year. To close with
            February in every year, write ``"02-29"``.
        max_missing : float, default=0
            The share of a period's days that may be missing. Sums and counts are then scaled up
            to the whole period, and maxima are those of the known days. `Onset` and `WRSI` always
            need every day that decides them.

        Returns
        -------
        Series of shape (n_years,), or DataFrame of shape (n_years, n_sites)
            Indexed by the year in which the period opens. A year is NaN if too many of its days
            are missing or lie outside the record.
        """
        return self._by_year(record, period, max_missing)[0]

    def _by_year(self, record: Data, period: Any, max_missing: float) -> tuple[Data, Periods]:
        check_max_missing(max_missing)
        days, weather, sites = self._read(record)
        years = np.append(days.years.years[0] - 1, days.years.years)
        periods = Periods(days.years, period, years)
        edges = np.array([periods.firsts, periods.firsts + periods.lengths])
        days.require_whole_steps(edges, f"the period {period!r}")
        values = self._measure(weather, periods, max_missing)
        opens, ends = edges + days.years.first_day
        shown = (opens <= days.last_day) & (ends > days.first_day)
        shown[0] &= not np.isnan(values[:, 0]).all()
        index = pd.Index(years[shown], name="year")
        periods = Periods(days.years, period, years[shown])
        if sites is None:
            return pd.Series(values[0, shown], index, name=type(self).__name__), periods
        return pd.DataFrame(values[:, shown].T, index, sites), periods

    def _read(self, record: Data) -> tuple[Days, Weather, pd.Index | None]:
        who, columns = type(self).__name__, self.columns
        table, sites = read_columns(record, columns, who)
        n_sites = len(table.names) // len(columns)
        reject_negative_rain(table, np.repeat([c in self._rain for c in columns], n_sites))
        days = read_days(table, who, or_longer=self._longer_steps)
        if days.calendar.unit == "s" and self._longer_steps != "totals":
            for label, values in zip(table.labels, table.values.T, strict=True):
                if is_temperature(str(label)) or not has_zero_mass(values):
                    raise ValueError(
                        f"{who} needs a value of {label!r} for each day, but the record has "
                        f"{days.calendar.spacing}. Choose the day's mean, maximum or minimum "
                        'first, as in record.resample("D").max().'
                    )
        weather = dict(zip(columns, np.split(days.values, len(columns)), strict=True))
        self._check(weather)
        return days, weather, sites

    @property
    def _rain(self) -> tuple[Any, ...]:
        """The columns that must be rain."""
        return ()

    def _days_after(self, n_days: int) -> int:
        """Return how many days after a period of `n_days` can matter."""
        return 0

    def _check(self, weather: Weather) -> None:
        """Raise an error if a user's record does not suit the index."""

    def _measure(self, weather: Weather, periods: Periods, max_missing: float = 0.0) -> Array:
        """Return the index as an array (..., period)."""
        raise NotImplementedError


def check_max_missing(share: Any) -> None:
    """Raise an error unless `max_missing` is a share of the days."""
    if check_amount("max_missing", share) >= 1:
        raise ValueError(f"max_missing is a share of the days, and must be below 1; got {share!r}.")


def scale_for_gaps(n_known: Array, n_days: Array, max_missing: float) -> Array:
    """Return the days in each period for each known one; NaN if too many are missing."""
    return ratio(n_days, n_known * (n_days - n_known <= max_missing * n_days + 1e-9))


def period_totals(days: Array, periods: Periods, max_missing: float) -> Array:
    """Return the total of each period's days, in which a missing day counts as an average one."""
    known = ~np.isnan(days)
    scale = scale_for_gaps(np.count_nonzero(known, axis=-1), periods.lengths, max_missing)
    return np.where(known, days, 0).sum(axis=-1) * scale


def where_known(values: Array, days: Array, periods: Periods, max_missing: float) -> Array:
    """Return a value for each period, or NaN if too many of its `days` are missing."""
    return values + 0 * scale_for_gaps(count(days), periods.lengths, max_missing)
