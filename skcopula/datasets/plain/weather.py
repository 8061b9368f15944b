"""Rain and temperature of a plain table: their units, their codes for a gap, and their flags."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from skcopula._interface.types import Array
from skcopula._record.units import COLDEST, HOTTEST, Unit, read_unit, words
from skcopula.datasets.options import SYSTEMS, Options
from skcopula.datasets.plain.headings import Heading

_OTHER_UNITS = re.compile(
    r"\binch|\(in\)|fahrenheit|kelvin|(°|deg\w* ?)F\b|\btenths?\b|hundredths"
    r"|\b0[.,]1 ?(mm|°|deg|gra)"
    r"|1/10\b(?!/)|\bcm\b",
    re.IGNORECASE,
)
# A lone letter behind a number is more likely a flag than a unit.
_NUMBER_AND_UNIT = re.compile(r"\s*(.*\d)\s*([^\d\s.,]{2,}|[℃℉])\s*")
_WARMEST = {"tmax": 57, "tavg": 50, "tmin": 42}  # °C; beyond the world's records
_WETTEST_DAY, _WETTEST_YEAR = 2000, 30_000  # mm; the world's records are a little less
_NOISE = 1e-4  # mm, by which a model's dry day may be below zero
_ENVIRONMENT_CANADA = {"climate id", "climate identifier", "id climatologique", "data quality"}
# Accumulated; accumulated and estimated; amount uncertain; may or may not have fallen; missing.
_NO_AMOUNT = ["A", "F", "C", "L", "M"]


def in_our_units(
    columns: dict[int, pd.Series],
    headings: list[Heading],
    dates: pd.DatetimeIndex,
    title: str,
    options: Options,
) -> None:
    """Replace the columns of rain and temperature by ones in mm and °C, with NaN for a gap."""
    variables = [heading for heading in headings if heading.is_variable]
    given = options.units if isinstance(options.units, Mapping) else {}
    absent = set(given) - {heading.name for heading in variables}
    if absent or (options.units in ("standard", "tenths") and not variables):
        raise ValueError(
            f"it has no column of {' or '.join(sorted(absent)) or 'rain or temperature'} for "
            f"units= to convert. Name it, as in columns={{{headings[-1].label!r}: 'prcp'}}."
        )
    units = [_unit(heading, options) for heading in variables]
    days, stated = _days_in_a_step(dates), [read_unit(h.unit) for h in headings if h.unit]
    # Snow in cm says nothing of the rain's unit, but snow in inches does.
    beside = units + [unit for unit in stated if unit in map(read_unit, SYSTEMS["standard"])]
    for heading, unit in zip(variables, units, strict=True):
        raw = columns[heading.position]
        if unit is None:
            unit = Unit(heading.name == "prcp")
            _require_metric(heading, raw.to_numpy(), days, title, beside)
        try:
            values = (raw.to_numpy() - unit.zero) * unit.factor(dates)
        except ValueError as error:
            raise ValueError(f"{heading.label!r} is in {heading.unit}, and {error}") from None
        values = _without_codes(heading, raw, values, unit, days)
        columns[heading.position] = pd.Series(values, raw.index)
    if not _ENVIRONMENT_CANADA.isdisjoint(words(heading.label) for heading in headings):
        _apply_flags(columns, headings)


def without_units(cells: pd.Series, heading: Heading) -> pd.Series:
    """Move a unit that stands behind the numbers, as in "3 mm", to the heading."""
    if cells.dtype.kind in "fiub":
        return cells
    parts = {cell: _NUMBER_AND_UNIT.fullmatch(str(cell)) for cell in cells.dropna().unique()}
    found = {cell: match for cell, match in parts.items() if match and read_unit(match[2])}
    units = {read_unit(match[2]) for match in found.values()}
    if len(units) != 1 or (heading.unit and read_unit(heading.unit) not in units):
        return cells
    heading.unit = next(iter(found.values()))[2]
    return cells.map(lambda cell: found[cell][1] if cell in found else cell)


def _unit(heading: Heading, options: Options) -> Unit | None:
    """Return the unit that the heading or the user gives, or None if neither does."""
    is_rain = heading.name == "prcp"
    stated = read_unit(heading.unit) if heading.unit else None
    stated = stated if stated and stated.is_rain == is_rain else None
    if isinstance(options.units, Mapping) and heading.name in options.units:
        return read_unit(options.units[heading.name])
    if stated is None and isinstance(options.units, str):
        return read_unit(SYSTEMS[options.units][not is_rain])
    if stated is None and heading.unit:
        example = SYSTEMS["metric"][not is_rain]
        raise ValueError(
            f"{heading.unit!r}, of {heading.label!r}, is no known unit of {heading.name}. Give the "
            f"unit, as in units={{{heading.name!r}: {example!r}}}. If the column is something "
            f"else, rename it, as in columns={{{heading.label!r}: 'other'}}."
        )
    return stated


def _require_metric(
    heading: Heading, values: Array, days: float, title: str, units: list[Unit | None]
) -> None:
    """Raise an error if there is a sign that a column without a unit is not in mm or °C."""
    if hint := _OTHER_UNITS.search(title):
        sign = f"the notes around the table say {hint[0]!r}"
    elif any(unit and (unit.scale, unit.zero) != (1, 0) for unit in units):
        sign = "another column is not in mm or °C"
    elif heading.name != "prcp":
        hot = values[values > _WARMEST[heading.name]]
        hot = hot[~_are_nines(hot)]
        if len(hot) <= 0.02 * np.isfinite(values).sum():
            return
        sign = f"it reaches {hot.max():g}, which no air does in °C"
    elif days == 1 and _looks_like_inches(values[:: 1 + len(values) // 2000]):
        sign = "its small amounts with two decimals look like inches"
    elif 0 < np.fmax.reduce(values) < 0.005:
        sign = "its values are so small that they may be in metres, or for each second"
    else:
        return
    example = "cm" if heading.name == "prcp" else "K"
    raise ValueError(
        f"{heading.label!r} has no unit, and {sign}. Pass units='metric' for mm and °C, "
        "units='standard' for inches and °F, units='tenths' for tenths of a mm and of a °C, or "
        f"each column's unit, as in units={{{heading.name!r}: {example!r}}}."
    )


def _looks_like_inches(rain: Array) -> bool:
    wet = rain[rain > 0]
    if len(wet) < 30 or np.median(wet) > 0.4:
        return False
    hundredths = np.rint(100 * wet)
    return bool(np.allclose(100 * wet, hundredths) and np.mean(hundredths % 10 > 0) > 0.5)


def _days_in_a_step(dates: pd.DatetimeIndex) -> float:
    gaps = np.abs(np.diff(dates.to_numpy("M8[s]")[:100])).astype(float) / 86400
    return float(np.median(gaps[gaps > 0])) if gaps.any() else 1.0


def _are_nines(values: Array) -> Array:
    """Tell which values are written with nines alone, as -99.9 and 9999 are."""
    digits = [re.sub(r"[-.]", "", f"{value:f}".rstrip("0")) for value in values.tolist()]
    return np.array([set(each) == {"9"} for each in digits], dtype=bool)


def _without_codes(
    heading: Heading, raw: pd.Series, values: Array, unit: Unit, days: float
) -> Array:
    """Blank the impossible values that are written as codes, and refuse the others."""
    numbers = raw.to_numpy()
    if unit.is_rain:
        most = _WETTEST_DAY if days <= 1 else _WETTEST_YEAR
        impossible = (values < -_NOISE) | (values > most)
        doubtful = impossible | (values > (990 if days <= 1 else 9990))
        values = np.maximum(values, 0)
    else:
        impossible = (values < COLDEST) | (values > HOTTEST)
        doubtful = impossible | ((numbers <= -99) & (values < -70))  # -99 °F is -73 °C
    rows = np.flatnonzero(doubtful)
    codes = rows[_are_nines(numbers[rows])]
    impossible[codes], values[codes] = False, np.nan
    if impossible.any():
        row = int(impossible.argmax())
        ours = f"{values[row]:g} °C" if heading.name != "prcp" else "rain"
        raise ValueError(
            f"{numbers[row]:g} ({heading.label}, line {raw.index[row]}) is impossible as {ours}. "
            f"If it marks a gap or is a slip, pass missing=[{numbers[row]:g}]. If the column is "
            "in another unit, pass units=."
        )
    return values


def _apply_flags(columns: dict[int, pd.Series], headings: list[Heading]) -> None:
    """Blank the values that Environment Canada's flags say are not one day's own."""
    by_name = {words(heading.label): heading.position for heading in headings}
    for heading in headings:
        name = words(heading.label.partition("(")[0])
        position = by_name.get(f"{name} flag", by_name.get(f"{name} indicateur"))
        if heading.is_variable and position is not None:
            values, flags = columns[heading.position], columns[position]
            columns[heading.position] = values.mask(flags == "T", 0).mask(flags.isin(_NO_AMOUNT))
