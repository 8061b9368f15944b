"""Which columns are warmed, and how they stay within their supports and in order."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skcopula._interface.types import Array
from skcopula._record.support import Support, is_temperature, ordered_pairs
from skcopula.weather.base import BaseGenerator
from skcopula.weather.bounds import confine
from skcopula.weather.scenario.months import by_month
from skcopula.weather.schedule import Schedule
from skcopula.weather.selection import columns_named

_OTHER_VARIABLE = re.compile(
    r"humid|wind|radiat|sun|solar|press|cloud|snow|evap|range"
    r"|(?<![a-z])(rh|hurs|huss|s?rad|rsds|ws|slp|psl|vpd?|pet|et0|dtr)(?![a-z])",
    re.IGNORECASE,
)
_TRIAL_YEARS = 30
_MOST_LOST = 0.1  # of a change, to a column's bounds and order


def read_shifts(warming: Any, temperatures: Any, generator: BaseGenerator) -> Array:
    """Return what is added to each column in each month, as an array (month, column)."""
    shifts = np.zeros((12, len(generator.columns_)))
    if isinstance(warming, Mapping) and any(isinstance(key, str | tuple) for key in warming):
        for name, value in warming.items():
            columns = _not_rain(generator, name, "warming")
            shifts[:, columns] = by_month(f"warming[{name!r}]", value, 0.0)[:, None]
    elif (monthly := by_month("warming", warming, 0.0)).any():
        shifts[:, _temperatures(temperatures, generator)] = monthly[:, None]
    return shifts


def _temperatures(given: Any, generator: BaseGenerator) -> Array:
    """Return a mask of the temperatures: those `given`, or those whose names leave no doubt."""
    if given is not None:
        names = given if isinstance(given, list) else [given]
        mask = np.any([_not_rain(generator, name, "temperatures") for name in names], axis=0)
    else:
        mask = ~generator.is_rain_
        variables = generator._variables_and_sites()[0]
        for j in np.flatnonzero(mask):
            name = generator.columns_[j] if variables[j] is None else variables[j]
            if _OTHER_VARIABLE.search(str(name)):
                mask[j] = False
            elif not is_temperature(str(name)):
                raise ValueError(
                    f"Column {name!r} may or may not be a temperature. List the columns to warm "
                    "in temperatures=."
                )
    if not mask.any():
        raise ValueError(
            f"There is no temperature to warm among the columns {generator.columns_}. Leave out "
            "warming, or use WeatherGenerator or KNNWeather on a record with temperatures. "
            "Warming does not change the rain."
        )
    return mask


def _not_rain(generator: BaseGenerator, name: Any, argument: str) -> Array:
    columns = columns_named(generator, name, argument)
    if generator.is_rain_[columns].any():
        raise ValueError(f"{argument} names {name!r}, which is rain. Change it with rain_factor.")
    return columns


@dataclass(frozen=True, eq=False)
class Warming:
    """Shifts by month and column, and the pairs (low, high) of columns that they might cross."""

    shifts: Array
    pairs: list[tuple[int, int]]

    @classmethod
    def checked(cls, shifts: Array, generator: BaseGenerator) -> Self:
        """Find the ordered pairs, and refuse shifts that the bounds or the order would undo."""
        site, other = generator._variables_and_sites()[1], ~generator.is_rain_
        groups = [np.flatnonzero(other & (site == number)) for number in np.unique(site)]
        uneven = [own for own in groups if (shifts[:, own] != shifts[:, own[:1]]).any()]
        if not uneven and not _limited(shifts, generator.supports_):
            return cls(shifts, [])

        calendar = generator.calendar_
        schedule = Schedule(calendar, calendar.first_step(), _TRIAL_YEARS)
        times = schedule.times(0, schedule.size(_TRIAL_YEARS))
        before = generator._path(schedule, None, np.random.default_rng(0))[times.covered]
        pairs = [
            (int(own[low]), int(own[high]))
            for own in uneven
            for low, high in ordered_pairs(before[:, own])
        ]
        warming, after, month = cls(shifts, pairs), before.copy(), times.month[times.covered]
        warming.apply(after, month, generator.supports_)
        wanted = shifts[month]
        lost = np.abs((after - before - wanted).mean(axis=0))
        sizes = np.abs(wanted).mean(axis=0)
        if (failed := lost > _MOST_LOST * np.where(sizes > 0, sizes, sizes.max())).any():
            j = int(failed.argmax())
            partners = [generator.columns_[sum(pair) - j] for pair in pairs if j in pair]
            limit = f"in order with {partners[0]!r}" if partners else f"to {generator.supports_[j]}"
            raise ValueError(
                f"The warming cannot be met: column {generator.columns_[j]!r} keeps {limit}, so "
                f"it would change by {(after - before)[:, j].mean():+.2f} and not by "
                f"{wanted[:, j].mean():+.2f}."
            )
        return warming

    def apply(self, values: Array, month: Array, supports: list[Support], sign: int = 1) -> None:
        """Shift rows in place; with a `sign` of -1, back again."""
        if not self.shifts.any():
            return
        values += (sign * self.shifts).take(month, axis=0)
        for j in _limited(self.shifts, supports):
            values[:, j] = confine(values[:, j], supports[j])
        for _ in range(min(len(self.pairs), 3)):  # tmin, tavg and tmax need several passes
            for low, high in self.pairs:
                crossed = np.flatnonzero(values[:, low] > values[:, high])[:, None]
                values[crossed, [low, high]] = values[crossed, [high, low]]


def _limited(shifts: Array, supports: list[Support]) -> list[int]:
    """Return the shifted columns that cannot take any value."""
    shifted = np.flatnonzero(shifts.any(axis=0)).tolist()
    return [j for j in shifted if supports[j].bounded or supports[j].whole]
