"""Reading a calendar off a record's dates."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from skcopula._interface.types import Array
from skcopula._record.calendar import UNDATED, Calendar, Times
from skcopula._record.dates import as_seconds, day_shift, system_of, zone_of
from skcopula._record.events import are_events, as_events
from skcopula._record.grid import ANCHORS, DEKADS
from skcopula._record.source import years_of_record
from skcopula._record.years import DAY

# Pentads, dekads and the like, as the days of a month on which they begin.
_MONTH_CUTS = ((0, 5, 10, 15, 20, 25), (0, 7, 14, 21), DEKADS, (0, 15), (0, 14))
_YEAR_CUTS = (tuple(range(0, 365, 5)), tuple(range(0, 365, 8)), tuple(range(0, 365, 16)))
_MOSTLY = 0.8
_PERFECT = 1.5  # the merit of steps that each have one row, all dated alike
_SHORTEST_OFF_SEASON = 20  # days
_STRAY = 0.1  # a place in a cycle with this share of the usual rows, or less, is skipped


def read_calendar(
    dates: pd.Index | None, values: Array | None = None, source: str | None = None
) -> Calendar:
    """Return the calendar of dates in any order.

    `values` has a row for each date. Its empty rows are left out, and where the dates are
    irregular it helps to tell a selection of events from a record with many gaps. `source`
    is the note that a table of events has from its record.
    """
    if dates is None:
        return UNDATED
    if values is not None and not (empty := empty_rows(values)).all() and empty.any():
        dates, values = dates[~empty], values[~empty]
    zone, utc_offset = zone_of(dates)
    period = dates.freqstr if isinstance(dates, pd.PeriodIndex) else None
    base = Calendar(system=system_of(dates), zone=zone, period=period)
    readings = [_best_steps(base, as_seconds(dates, zone))]
    if zone is not None and readings[0][1].unit == "s":
        even = replace(base, utc_offset=utc_offset)
        readings.insert(0, _best_steps(even, as_seconds(dates, zone, utc_offset)))
    _, calendar = max(readings, key=lambda reading: reading[0])
    times = calendar.times(dates)
    steps = _distinct(times.steps)
    calendar = replace(calendar, first=int(times.seconds.min()), last=int(times.seconds.max()))
    if source is not None and (known := years_of_record(source, dates)):
        n_years, are_all = known
        if are_all or not calendar.one_a_year:  # or else each year's largest event was kept
            return as_events(replace(calendar, one_a_year=False), times.seconds, n_years)
    if calendar.one_a_year:
        return as_events(calendar, times.seconds)
    if steps[-1] - steps[0] < len(steps):
        return calendar
    skipping = replace(calendar, skipped=_skipped(calendar.at(steps)))
    if are_events(_closed_up(skipping, times.steps), calendar.steps_per_year, values):
        return as_events(calendar, times.seconds)
    return skipping


def empty_rows(values: Array) -> Array:
    """Tell which rows have no value at all. Rows without columns stand for their dates."""
    if not values.size or not np.isnan(values[:, 0]).any():
        return np.zeros(len(values), dtype=bool)
    return np.asarray(np.isnan(values).all(axis=1))


def _distinct(numbers: Array) -> Array:
    return numbers if (numbers[1:] > numbers[:-1]).all() else np.unique(numbers)


def _commonest(numbers: Array) -> tuple[int, float]:
    """Return the commonest number, and its share."""
    if (numbers == numbers[0]).all():
        return int(numbers[0]), 1.0
    distinct, counts = np.unique(numbers, return_counts=True)
    return int(distinct[counts.argmax()]), counts.max() / len(numbers)


def _best_steps(base: Calendar, seconds: Array) -> tuple[float, Calendar]:
    """Return the steps that suit the times best, after their merit."""
    seconds = _distinct(seconds)
    gaps = np.diff(seconds)
    if (gaps == DAY).all():
        return np.inf, replace(base, offset=int(seconds[0] % DAY))
    candidates = _parts_of_days(base, seconds)
    if np.median(gaps) > 0.75 * DAY:
        shifted = replace(base, day_shift=day_shift(seconds))
        days = _distinct((seconds + shifted.day_shift) // DAY)
        candidates = chain(_days_and_longer(shifted, days), candidates)
    readings = []
    for candidate in candidates:
        readings.append(_judge(candidate, seconds + candidate.day_shift))
        if readings[-1][0] == _PERFECT:
            break
    return max(readings, key=lambda reading: reading[0])


def _parts_of_days(base: Calendar, seconds: Array) -> Iterator[Calendar]:
    """Yield the exact common step, and the usual one, about which a logger's clock may wander."""
    gaps = np.diff(seconds)
    usual = int(np.median(gaps))
    for count in dict.fromkeys([int(np.gcd.reduce(gaps)), 60 * round(usual / 60) or usual]):
        if count % DAY:
            origin = _commonest(seconds % count)[0] - count // 2
            yield replace(base, unit="s", count=count, origin=origin)


def _days_and_longer(base: Calendar, days: Array) -> Iterator[Calendar]:
    """Yield the steps that the days might be on. Of two that suit alike, the first is taken."""
    gaps = np.diff(days)
    if not len(gaps):
        yield base
        return
    usual = int(np.median(gaps))
    if usual >= 20:
        yield from _months(base, days)
    for count in dict.fromkeys([int(np.gcd.reduce(gaps)), usual, 1]):
        yield replace(base, count=count, origin=_commonest(days % count)[0] - count // 2)
    if usual >= 4:
        yield from (replace(base, unit="M", cuts=cuts) for cuts in _MONTH_CUTS)
        for cuts in _YEAR_CUTS:
            for skips in (True, False):
                yield replace(base, unit="M", count=12, cuts=cuts, skips_leap_day=skips)
    weekdays = np.flatnonzero(np.bincount(days % 7))
    # A short record may miss any two days by chance, unless they are a weekend.
    if 1 < len(weekdays) < 7 and np.ptp(days) >= (
        8 if weekdays.tolist() == [0, 1, 4, 5, 6] else 28
    ):
        yield replace(
            base, count=7, origin=int(weekdays[0]), cuts=tuple((weekdays - weekdays[0]).tolist())
        )


def _months(base: Calendar, days: Array) -> Iterator[Calendar]:
    """Yield whole numbers of months, and years that may begin in any month."""
    months = base.years.month_of(days)
    count = int(np.gcd.reduce(np.diff(months))) or 1
    day = np.median(days - base.years.month_start(months))
    # A quarter is dated in its first month, its last or its middle one.
    before = (
        0 if day < 1 else count - 1 if day >= 25 else months[0] % 12 if count == 12 else count // 2
    )
    yield replace(base, unit="M", count=count, origin=int(months[0] - before) % count)
    for count in (2, 3, 4, 6, 12):
        if np.median(np.diff(months)) >= 0.75 * count:
            yield from (replace(base, unit="M", count=count, origin=k) for k in range(count))


def _judge(calendar: Calendar, seconds: Array) -> tuple[float, Calendar]:
    """Return how well steps suit distinct times, and those steps with their dating.

    They suit if each row has a step to itself, most follow another, and all are dated alike.
    """
    steps = calendar.step_of(seconds)
    gaps = np.diff(steps)
    if not gaps.all() and not calendar.is_daily:
        return -np.inf, calendar
    following = float(np.mean(gaps == 1))
    anchors = ANCHORS if calendar.unit == "M" else ANCHORS[:1]
    offsets: dict[str, Any] = {name: seconds - calendar.anchor_of(steps, name) for name in anchors}
    anchor = max(anchors, key=lambda name: _commonest(offsets[name])[1])
    alike = max(_commonest(offset // DAY)[1] for offset in offsets.values())
    calendar = replace(calendar, anchor=anchor, offset=_commonest(offsets[anchor])[0])
    if calendar.unit == "s":
        wander = np.abs(offsets[anchor] - calendar.offset) / calendar.count
        return (following + 0.5 if np.quantile(wander, _MOSTLY) <= 0.15 else -np.inf), calendar
    if alike < _MOSTLY:
        yearly = (calendar.unit, calendar.count, calendar.cuts) == ("M", 12, (0,))
        # Events at random would hardly give so many years a single one.
        unlikely = yearly and len(steps) ** 2 > 20 * np.ptp(steps)
        long_days = calendar.unit == "D" and calendar.count > 31  # any few dates would suit those
        if len(steps) < 4 or long_days or (following < _MOSTLY and not unlikely):
            return -np.inf, calendar
        spread = np.ptp(np.quantile(offsets["start"], [0.1, 0.9]))
        return following, replace(calendar, one_a_year=bool(yearly and spread > 5 * DAY))
    return following + alike / 2, calendar


def _skipped(times: Times) -> dict[str, Array]:
    """Find the places in the year, the week and the day that distinct steps keep leaving out."""
    calendar, span = times.calendar, np.ptp(times.days)
    daily = Times(calendar, DAY * _distinct(times.days))
    skipped = {}
    if calendar.steps_per_year >= 2 and span > calendar.years.length:
        skipped["year"] = _off_season(daily)
    if len(calendar.cuts) == 1 and calendar.steps_per_year >= 360 and span >= 56:
        skipped["week"] = _rare(np.bincount(daily.place_in("week"), minlength=7))
    if calendar.unit == "s" and DAY % calendar.count == 0 and span >= 7:
        counts = np.bincount(times.place_in("day"), minlength=DAY // calendar.count)
        if np.median(counts[counts > 0]) >= max(7, len(daily) / 2):
            skipped["day"] = _rare(counts)
    return {cycle: places for cycle, places in skipped.items() if places.any()}


def _rare(counts: Array) -> Array:
    return counts <= _STRAY * np.quantile(counts[counts > 0], 0.9)


def _off_season(daily: Times) -> Array:
    """Tell which dates of the year lie in a long stretch that is left out year after year."""
    calendar, dates = daily.calendar, daily.place_in("year")
    size = calendar.years.shortest
    seen = np.flatnonzero(~_rare(np.bincount(dates, minlength=size)))
    step = size / calendar.steps_per_year
    skipped = np.zeros(size, dtype=bool)
    for last, gap in zip(seen, np.diff(seen, append=seen[0] + size), strict=True):
        if gap > max(_SHORTEST_OFF_SEASON, 1.5 * step):
            # One long gap in a short record is no season. One that the record starts after is.
            passes = (
                (last - dates[0]) % size + gap <= np.ptp(daily.days) - size * np.arange(2)
            ).sum()
            if passes + ((dates[0] - last - gap) % size < 10) >= 2:
                skipped[np.arange(last + 1, last + gap) % size] = True
    return skipped


def _closed_up(calendar: Calendar, steps: Array) -> Array:
    """Return step numbers that pass over the hours of the day that are always left out."""
    if "day" not in calendar.skipped:
        return steps
    kept = np.cumsum(~calendar.skipped["day"])
    return steps // len(kept) * kept[-1] + kept[steps % len(kept)]
