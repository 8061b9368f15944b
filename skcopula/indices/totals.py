"""Indices that add up a column's days."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from skcopula._interface.arguments import check_choice, check_count
from skcopula._interface.types import Array
from skcopula.indices.base import Weather, WeatherIndex, period_totals, where_known
from skcopula.indices.days import Longer
from skcopula.indices.periods import Periods
from skcopula.indices.sequences import moving_totals
from skcopula.indices.threshold import Threshold


@dataclass(frozen=True)
class Total(WeatherIndex):
    """The total of a period, such as a season's rain.

    It also takes totals of months, dekads or pentads, if the period is made of whole ones.

    Parameters
    ----------
    column : str

    Examples
    --------
    >>> from skcopula.datasets import load_fort_collins
    >>> winters = Total("prcp").by_year(load_fort_collins(), period=("11-01", "03-31"))
    >>> int(winters.count())
    99
    """

    column: Any
    _longer_steps: ClassVar[Longer] = "totals"

    def _measure(self, weather: Weather, periods: Periods, max_missing: float = 0.0) -> Array:
        return period_totals(periods.of(weather[self.column]), periods, max_missing)


@dataclass(frozen=True)
class Mean(WeatherIndex):
    """The mean of a period's days, such as a summer's temperature.

    It also takes values of months, dekads or pentads, if the period is made of whole ones. Each is
    then weighted by its number of days.

    Parameters
    ----------
    column : str

    Examples
    --------
    >>> from skcopula.datasets import load_fort_collins
    >>> summers = Mean("tmax").by_year(load_fort_collins(), period=("06-01", "08-31"))
    >>> int(summers.idxmin())
    1915
    """

    column: Any
    _longer_steps: ClassVar[Longer] = "means"

    def _measure(self, weather: Weather, periods: Periods, max_missing: float = 0.0) -> Array:
        totals = period_totals(periods.of(weather[self.column]), periods, max_missing)
        return totals / periods.lengths


@dataclass(frozen=True)
class MaxTotal(WeatherIndex):
    """The largest total of some consecutive days, all of which lie in the period.

    Parameters
    ----------
    column : str
    days : int, default=3
        With 1, it is the period's highest value.
    """

    column: Any
    days: int = 3

    def __post_init__(self) -> None:
        check_count("days", self.days)

    def _measure(self, weather: Weather, periods: Periods, max_missing: float = 0.0) -> Array:
        if self.days > periods.width:
            raise ValueError(f"days={self.days} is more than the period's {periods.width} days.")
        days = periods.of(weather[self.column])
        largest = np.fmax.reduce(moving_totals(days, self.days), axis=-1)
        return where_known(largest, days, periods, max_missing)


@dataclass(frozen=True)
class DegreeDays(WeatherIndex):
    """The sum of the degrees by which each day passes a base temperature.

    Parameters
    ----------
    column : str or (str, str)
        The day's temperature, or the columns of its minimum and maximum.
    above, below : float, optional
        The base: `above` for growing and cooling degree days, `below` for heating degree days.
        Give one of them.
    cap : float, optional
        A temperature beyond this counts as this one, as when a crop grows no faster above 30 °C.
    method : {"mean", "sine"}, default="mean"
        How a minimum and a maximum are used: their mean stands for the day, or the temperature
        follows a sine wave between them, so that a warm afternoon counts on a cool day.

    Examples
    --------
    >>> from skcopula.datasets import load_fort_collins
    >>> growth = DegreeDays(("tmin", "tmax"), above=10, cap=30)
    >>> growth.by_year(load_fort_collins(), period=("05-01", "09-30")).shape
    (100,)
    """

    column: Any
    _: KW_ONLY
    above: float | None = None
    below: float | None = None
    cap: float | None = None
    method: str = "mean"

    def __post_init__(self) -> None:
        if isinstance(self.column, list):
            vars(self)["column"] = tuple(self.column)
        if isinstance(self.column, tuple) and len(self.column) != 2:
            raise ValueError(f"column must be one column or a pair of them; got {self.column!r}.")
        check_choice("method", self.method, ("mean", "sine"))
        if self.method == "sine" and len(self.columns) == 1:
            raise ValueError('method="sine" needs a pair of columns, such as ("tmin", "tmax").')
        base = self._base
        if self.cap is not None and not base.passed(Threshold.one_of(cap=self.cap).level):
            raise ValueError(f"cap must be {base.side} the base, {base.level:g}; got {self.cap!r}.")

    @property
    def columns(self) -> tuple[Any, ...]:
        """The columns of a record that it uses."""
        return self.column if isinstance(self.column, tuple) else (self.column,)

    @property
    def _base(self) -> Threshold:
        return Threshold.one_of(above=self.above, below=self.below)

    def _measure(self, weather: Weather, periods: Periods, max_missing: float = 0.0) -> Array:
        days = [periods.of(weather[column]) for column in self.columns]
        degrees = self._beyond(self._base, days[0], days[-1])
        if self.cap is not None:
            degrees -= self._beyond(self._base._replace(level=self.cap), days[0], days[-1])
        return period_totals(degrees, periods, max_missing)

    def _beyond(self, base: Threshold, low: Array, high: Array) -> Array:
        """Return each day's mean number of degrees beyond a base."""
        middle = low if low is high else (low + high) / 2
        degrees = base.excess(middle)
        if self.method == "sine":
            lead, swing = base.sign * (middle - base.level), np.abs(high - low) / 2
            crosses = np.abs(lead) < swing
            lead, swing = lead[crosses], swing[crosses]
            area = lead * np.arccos(-lead / swing) + np.sqrt(swing**2 - lead**2)
            degrees[crosses] = area / np.pi
        return degrees
