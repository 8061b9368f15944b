"""What generators, indices and contracts alike ask of a record of daily weather."""

import numpy as np

from skcopula._interface.types import Array
from skcopula._record.calendar import Calendar
from skcopula._record.dates import HOW_TO_SET_DATES
from skcopula._record.table import Table
from skcopula._record.years import DAY


def require_days(found: Calendar, who: str, or_finer: bool = False) -> Calendar:
    """Return a calendar, or say that its steps are not days, or parts of days."""
    if not found.dated:
        raise ValueError(f"{who} needs dates, and the data has none. {HOW_TO_SET_DATES}")
    finer = or_finer and found.kind == "steps" and found.unit == "s" and found.count < DAY
    if (found.is_daily or finer) and "week" not in found.skipped:
        return found
    spacing = found.spacing
    remedy = "That hides the single days. To model the values as they are, use a CopulaPipeline."
    if found.kind == "events":
        remedy = "If it lists only the rainy days, add the dry days as 0."
    elif "week" in found.skipped or (found.unit == "D" and len(found.cuts) > 1):
        spacing = "a step of 1 business day, without some days of the week"
        remedy = "Use a record of every day."
    elif found.steps_per_year > 366:
        remedy = 'Resample it to days first, as in rain.resample("D").sum(min_count=24) for hours.'
    needs = "daily or finer" if or_finer else "daily"
    raise ValueError(f"{who} needs {needs} data, but this record has {spacing}. {remedy}")


def reject_negative_rain(table: Table, is_rain: Array) -> None:
    """Raise an error that names the first negative value in a column of rain."""
    negative = (table.values < 0) & is_rain
    if negative.any():
        row, column = np.argwhere(negative)[0]
        raise ValueError(
            f"Column {table.names[column]!r} is {table.values[row, column]:g} {table.where(row)}, "
            "but rain cannot be negative. If that is a code for a missing value, replace it with "
            "NaN; if the column is not rain, leave it out or use WeatherGenerator."
        )


def step_seconds(calendar: Calendar) -> int:
    """Return the length of a step that is counted in seconds or in days."""
    return calendar.count * (DAY if calendar.unit == "D" else 1)


def season_share(calendar: Calendar) -> float:
    """Return the share of each year that a record covers."""
    return 1 - float(np.mean(calendar.skipped.get("year", 0)))
