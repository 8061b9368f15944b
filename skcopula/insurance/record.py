"""The daily weather that contracts are settled on: its sites, and each site's columns."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skcopula._interface.types import Array, Data
from skcopula._record.daily import reject_negative_rain
from skcopula._record.support import has_zero_mass, is_temperature, named_as_rain
from skcopula._record.table import as_frame, is_frame, read_table
from skcopula._record.years import DAY
from skcopula.indices.base import Weather
from skcopula.indices.days import Days, read_days
from skcopula.weather.protocols import Places, column_names
from skcopula.weather.sites import has_two_levels

RAIN = "prcp"  # the variable that phases are settled on
_SKEWED = 1.15  # the least mean of rain's wet days, over their median


def find_sites(variables: tuple[Any, ...] | None, labels: Sequence[Any], is_rain: Any) -> Places:
    """Return, for each site, the position of the column of each variable.

    `variables` of None stands for all that there are. `is_rain` is a generator's mask of its
    columns of rain, or None.
    """
    labels, names = list(labels), column_names(labels)
    rainy = list(range(len(labels))) if is_rain is None else np.flatnonzero(is_rain).tolist()
    if has_two_levels(labels):
        return _by_level(variables, labels, [] if len(rainy) == len(labels) else rainy)
    named = [label for label in labels if str(label).lower() in (RAIN, "tmax", "tmin", "tavg")]
    if variables is None and named:
        variables = tuple(labels)
    if variables == (RAIN,) and is_rain is not None and len(rainy) < len(labels):
        return {names[j]: {RAIN: j} for j in rainy}
    variables = (RAIN,) if variables is None else variables
    found = {variable: _position(variable, labels) for variable in variables}
    columns = {variable: j for variable, j in found.items() if j is not None}
    if len(columns) == len(variables):
        return {names[columns[variables[0]]]: columns}
    absent = next(variable for variable in variables if variable not in columns)
    if named and absent == RAIN:
        # Where it never freezes, nothing but its name tells a temperature from a site's rain.
        raise ValueError(
            f"Column {named[0]!r} is a temperature, not a site to insure. Pass only rain, or name "
            'its column "prcp".'
        )
    if named or len(variables) > 1:
        raise ValueError(f"The contract needs the column {absent!r}, but there are only {labels}.")
    return {name: {absent: j} for j, name in enumerate(names)}


def _by_level(variables: tuple[Any, ...] | None, labels: list[Any], rainy: list[int]) -> Places:
    """Find the sites that have every variable, among columns labelled (variable, site)."""
    known = list(dict.fromkeys(variable for variable, _ in labels))
    own = {}
    for variable in known if variables is None else variables:
        k = _position(variable, known)
        if k is None and not (variable == RAIN and rainy):
            raise ValueError(f"The contract needs the column {variable!r}, but there are {known}.")
        own[variable] = labels[rainy[0]][0] if k is None else known[k]
    places = {
        str(site): {variable: labels.index((label, site)) for variable, label in own.items()}
        for site in dict.fromkeys(site for _, site in labels)
        if all((label, site) in labels for label in own.values())
    }
    if not places:
        raise ValueError(f"No site has all of the contract's columns, {list(own)}.")
    return places


def _position(variable: Any, labels: list[Any]) -> int | None:
    alike = (j for j, label in enumerate(labels) if str(label).lower() == str(variable).lower())
    return labels.index(variable) if variable in labels else next(alike, None)


class InsuredRecord(NamedTuple):
    """The columns of a record that some contracts use, by day."""

    days: Days
    places: Places  # of `days.values`
    positions: list[int]  # of those columns in the record
    is_rain: Array

    @classmethod
    def read(cls, frame: pd.DataFrame, places: Places) -> "InsuredRecord":
        """Read the columns at `places`, and leave the others unread."""
        variables = {j: variable for own in places.values() for variable, j in own.items()}
        positions = sorted(variables)
        table = read_table(frame.iloc[:, positions])
        columns = list(
            zip(map(variables.get, positions), table.labels, table.values.T, strict=True)
        )
        is_rain = np.array([_is_rain(variable, values) for variable, _, values in columns])
        days = read_days(table, "A contract")
        reject_negative_rain(table, is_rain)
        for (variable, label, values), rain in zip(columns, is_rain, strict=True):
            if not rain and days.calendar.unit == "s":
                raise ValueError(
                    f"A contract needs a value of {label!r} for each day, but the record has "
                    f"{days.calendar.spacing}. Choose the day's mean, maximum or minimum first, "
                    'as in record.resample("D").max().'
                )
            if is_temperature(str(variable)) and _looks_like_rain(values):
                raise ValueError(f"The contract needs {variable!r}, but {label!r} looks like rain.")
        own = {
            site: {variable: positions.index(j) for variable, j in columns.items()}
            for site, columns in places.items()
        }
        return cls(days, own, positions, is_rain)

    def described(self) -> list[dict[str, Any]]:
        """Return each column's first and last day with a value, and the days missing between."""
        days, rows = self.days, []
        for name, values in zip(column_names(days.columns), days.values, strict=True):
            if not len(known := np.flatnonzero(~np.isnan(values))):
                continue
            ends = DAY * (days.years.first_day + known[[0, -1]])
            first, last = (days.years.calendar.text(end)[:10] for end in ends)
            span, missing = {"from": first, "to": last}, int(np.ptp(known)) + 1 - len(known)
            rows += [{"column": name, **span, "days": len(known), "missing days": missing}]
        return rows

    def at(self, site: str) -> Weather:
        """Return a site's days, by variable."""
        return weather_at(self.days.values, self.places[site])


def weather_at(values: Array, columns: Mapping[Any, int]) -> Weather:
    """Return a site's days by variable, from an array whose first axis runs over the columns."""
    return {variable: values[j] for variable, j in columns.items()}


def as_record(data: Data) -> pd.DataFrame:
    """Return a user's dated weather as a frame."""
    if not is_frame(data):
        read_table(np.reshape(data, (len(data), -1))).require_dates("A contract")
    return as_frame(data)


def _is_rain(variable: Any, values: Array) -> bool:
    name = str(variable)
    return named_as_rain(name) or (not is_temperature(name) and _looks_like_rain(values))


def _looks_like_rain(values: Array) -> bool:
    wet = values[values > 0]
    return bool(has_zero_mass(values) and len(wet) and wet.mean() > _SKEWED * np.median(wet))
