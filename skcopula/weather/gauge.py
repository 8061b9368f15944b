"""Telling whether a column is rain as a gauge records it, and whether its gaps can be ignored."""

import numpy as np
from scipy import stats

from skcopula._interface.types import Array
from skcopula._record.daily import season_share, step_seconds
from skcopula._record.support import named_as_rain
from skcopula._record.table import Table
from skcopula._record.years import DAY
from skcopula.weather.correlation import pairwise_correlation
from skcopula.weather.seasons import seasonal_mean
from skcopula.weather.span import Record

_LEAST_SKEWNESS = 1.0  # daily rain has 3 to 10, and the mean of a wide area 2
_MOST_PERSISTENCE = 0.85  # daily rain has a lag-1 correlation of 0.1 to 0.4
_DRIZZLE = 0.01  # of `typical_fall`
# The wet spells that a run of zeros would normally hold. Severe droughts at 50 gauges reach 15.
_MOST_MISSED_SPELLS = 20
_MOST_GAP_SCORE, _MOST_GAP_EFFECT = 6.0, 0.07
LONG_GAP = 30  # days; a longer gap is taken to be unrelated to the weather
_FEWEST_TOTALS = 60
_LONGEST_ZEROS = 60  # days, in a column that is seldom zero


def rain_columns(table: Table) -> Array:
    """Return a mask of the columns that are named as rain, or else of those that look like it."""
    named = np.array(list(map(named_as_rain, table.names)))
    return named if named.any() else np.array(list(map(_looks_like_rain, table.values.T)))


def _looks_like_rain(column: Array) -> bool:
    # A few negative values are codes, which are refused once the column counts as rain.
    x, negatives = column[column >= 0], np.count_nonzero(column < 0)
    often_zero = 10 * np.count_nonzero(x == 0) > max(len(x), 100 * int(negatives))
    return bool(often_zero and x.any() and stats.skew(x) > _LEAST_SKEWNESS)


def excess_over(rain: Array, threshold: float) -> Array:
    """Return the rain above the threshold, 0 on dry days and NaN in gaps."""
    # The margin keeps a value that equals the threshold dry after rounding to float32.
    return np.maximum(rain - threshold, 0.0) * (rain > threshold * (1 + 1e-6))


def typical_fall(rain: Array) -> float:
    """Return the mean amount of the steps in which the rain falls, weighted by their rain.

    It scales with the unit, and drizzle hardly changes it.
    """
    wet = rain[rain > 0]
    return float(wet @ wet / wet.sum()) if wet.size else 0.0


def drizzle_level(rain: Array) -> float:
    """Return the amount up to which a step counts as dry; 0 for a gauge's record.

    Climate models and reanalyses give their dry days tiny amounts instead of zeros.
    """
    level = _DRIZZLE * typical_fall(rain)
    tiny = rain[(rain > 0) & (rain <= level)]
    dry, wet = (int(np.count_nonzero(steps)) for steps in (rain == 0, rain > level))
    common = len(tiny) > max(min(2 * dry, wet), 0.05 * wet)
    return level if common and len(np.unique(tiny)) >= 5 else 0.0


def gauge_resolution(rain: Array) -> float:
    """Return the smallest amount that is often recorded; 0 if amounts do not repeat."""
    amounts, counts = np.unique(rain[rain > 0], return_counts=True)
    if not counts.size or counts.max() < max(5, 0.005 * counts.sum()):
        return 0.0
    smallest = float(amounts[np.argmax(counts >= 0.2 * counts.max())])
    if float(single := np.float32(smallest)) == smallest:  # as in a file of float32: 0.2 is 0.2
        smallest = float(str(single))
    return smallest if counts[amounts < 0.99 * smallest].sum() < 0.2 * counts.sum() else 0.0


def require_gauge_rain(record: Record, is_rain: Array) -> None:
    """Raise an error that says why a generator fitted to a record would give the wrong climate."""
    values = np.where(record.weights[:, None] > 0, record.values, np.nan)
    any_dry = bool((values[:, is_rain] == 0).any())
    for name, column, rain in zip(record.names, values.T, is_rain, strict=True):
        if np.isnan(column).all():
            continue
        if rain:
            _reject_informative_gaps(name, column, record)
            _reject_other_variables(name, column, record.times.calendar.is_daily, any_dry)
            _reject_totals(name, column, record)
            _reject_filled_rain(name, column, record)
        else:
            _reject_filled_values(name, column, record)


def in_long_runs(mask: Array, length: float) -> Array:
    """Tell which true entries lie in a run of more than some length."""
    run = np.cumsum(~mask)
    return mask & (np.bincount(run, mask)[run] > length)


def _reject_other_variables(name: str, column: Array, daily: bool, any_dry: bool) -> None:
    """Refuse temperature, sunshine, flow and the like, by their persistence from day to day."""
    x = column[~np.isnan(column)]
    if len(x) < 100 or len(np.unique(x)) <= 2:
        return
    pairs = np.column_stack([column[:-1], column[1:]]) - x.mean()
    persistence = pairwise_correlation(pairs, np.ones(len(pairs)))[0, 1]
    if np.mean(x < 0.1 * x.mean()) < 0.02 and (any_dry or persistence > 0.3):
        reason = "it has no dry days"
    elif daily and persistence > _MOST_PERSISTENCE:
        reason = f"it hardly changes from day to day (correlation {persistence:.2f})"
    elif persistence > 0.2 and stats.skew(x) < _LEAST_SKEWNESS:
        reason = "it has no days far above the usual"
    else:
        return
    raise ValueError(
        f"Column {name!r} is not rain: {reason}. Pass only the columns of rain, or use "
        "WeatherGenerator or KNNWeather and name the rain in their rain=."
    )


def _reject_informative_gaps(name: str, rain: Array, record: Record) -> None:
    """Refuse gaps that depend on the weather, as shown by unusual wetness on the days beside."""
    wet, gap = np.sign(rain), np.isnan(rain)
    lost = gap & ~in_long_runs(gap, LONG_GAP * DAY / step_seconds(record.times.calendar))
    lost &= record.times.covered
    beside = ~gap & (np.append(False, lost[:-1]) | np.append(lost[1:], False))
    if not beside.any():
        return
    share_lost = lost.sum() / np.count_nonzero(lost | ~gap)
    if share_lost > 0.05 and np.nanmean(wet) > 1 - 0.75 * share_lost:
        raise ValueError(
            f"Column {name!r} has many gaps and few dry days, so it seems to list only the "
            'rainy days. Add the dry days as 0, as in rain.asfreq("D").fillna(0).'
        )
    anomaly, inner = wet - seasonal_mean(record.day, wet)[record.day], ~gap & ~beside
    if not inner.any():
        return
    difference = anomaly[beside].mean() - anomaly[inner].mean()
    error = np.nanstd(anomaly) * np.sqrt(1 / beside.sum() + 1 / inner.sum())
    least = max(_MOST_GAP_SCORE * error, _MOST_GAP_EFFECT * np.nansum(wet) / lost.sum())
    if abs(difference) > least:
        ends = np.quantile(record.times.seconds[lost], [0.02, 0.98])
        first, last = (record.times.calendar.text(end)[:7] for end in ends)
        raise ValueError(
            f"The gaps of column {name!r} are not at random, so its rain would come out wrong: "
            f"next to them it is wet {wet[beside].mean():.0%} of the time, and elsewhere "
            f"{wet[inner].mean():.0%}. Most lie between {first} and {last}. If dry days were left "
            "blank, fill them with 0; otherwise leave that period out."
        )


def _reject_totals(name: str, rain: Array, record: Record) -> None:
    """Refuse the totals of weeks, dekads or months, with zeros on the days between."""
    wet, years = record.times[rain > 0], record.times.calendar.years
    if len(wet) < _FEWEST_TOTALS or not record.times.calendar.is_daily:
        return
    day_of_month = wet.days - years.month_start(years.month_of(wet.days))
    for cycle, places, few in (("week", wet.place_in("week"), 2), ("month", day_of_month, 9)):
        if np.sort(np.bincount(places))[-few:].sum() > 0.9 * len(wet):
            raise ValueError(
                f"Column {name!r} is wet on only a few days of the {cycle}, so it seems to hold "
                "the totals of longer steps. Drop the zeros between them, and use a CopulaPipeline."
            )


def _reject_filled_rain(name: str, rain: Array, record: Record) -> None:
    """Refuse a year or so of zeros, unless the climate is so dry that it could be a drought."""
    after_dry = np.where(np.append(False, rain[:-1] == 0), np.sign(rain), np.nan)
    if np.isnan(after_dry).all():
        return
    dry, run = np.flatnonzero(rain == 0), np.cumsum(rain > 0)
    missed = np.bincount(run[dry], seasonal_mean(record.day, after_dry)[record.day[dry]])
    calendar = record.times.calendar
    year = calendar.steps_per_year * season_share(calendar)
    # Where rain comes in bursts, an ordinary year's longest run already misses many spells.
    ordinary = np.sort(missed)[-min(int(np.count_nonzero(rain >= 0) / year) + 2, len(missed))]
    limit = max(_MOST_MISSED_SPELLS * (DAY / step_seconds(calendar)) ** 0.5, 5 * ordinary)
    suspect = dry[missed[run[dry]] > limit]
    if len(suspect) > 0.9 * year:
        raise _filled(name, dry[run[dry] == missed.argmax()], record)


def _reject_filled_values(name: str, column: Array, record: Record) -> None:
    """Refuse months of zeros in a variable that is seldom zero at that time of year."""
    long = in_long_runs(column == 0, _LONGEST_ZEROS)
    if long.any():
        # Snow is zero every summer, and sunshine every polar night: then the runs share a season.
        usual = seasonal_mean(record.day, 1 - np.sign(np.abs(column)))[record.day[long]]
        if usual.mean() < 0.4 and np.mean(column[~long] == 0) < 0.02:
            run = np.cumsum(~long)
            raise _filled(name, np.flatnonzero(long & (run == run[long.argmax()])), record)


def _filled(name: str, rows: Array, record: Record) -> ValueError:
    first, last = map(record.times.calendar.text, record.times.seconds[rows[[0, -1]]])
    return ValueError(
        f"Column {name!r} is 0 from {first} to {last}, far longer than its climate allows. A gap "
        "was probably filled with zeros: make it NaN."
    )
