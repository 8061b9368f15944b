"""Intensity, duration and frequency: how hard it rains, for how long, and how seldom."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.arguments import check_count
from skcopula._interface.types import Array, Seed
from skcopula._record.calendar import Calendar
from skcopula._record.daily import reject_negative_rain, require_days, step_seconds
from skcopula._record.table import Table, is_frame, read_table
from skcopula._record.timeline import timeline
from skcopula._record.years import DAY
from skcopula._running.seeds import as_generator
from skcopula.distributions import get_distribution
from skcopula.distributions.lmoments import LEGENDRE
from skcopula.indices.base import check_max_missing
from skcopula.indices.periods import WHOLE_YEAR, Periods, read_period
from skcopula.indices.whole_years import WholeYears
from skcopula.weather.base import BaseGenerator
from skcopula.weather.protocols import unfrozen
from skcopula.weather.schedule import read_step

_USUAL_MINUTES = (5, 10, 15, 30, 60, 120, 180, 360, 720, 1440)
_USUAL_DAYS = (1, 2, 3, 5, 7)
_FEWEST_YEARS, _N_DRAWS, _VALUES_AT_ONCE = 5, 1000, 2**22
_POOLING_YEARS = 50  # with so many, a duration's own skewness counts as much as that of all
_SHAPES = np.linspace(-0.5, 0.7, 61)


def idf_table(
    source: Any,
    durations: Sequence[float | str] | None = None,
    periods: Sequence[float] = (2, 5, 10, 25, 50, 100),
    *,
    level: float = 0.9,
    season: tuple[str, str] = WHOLE_YEAR,
    max_missing: float = 0.1,
    n_years: int = 1000,
    random_state: Seed = None,
    verbose: bool = False,
) -> pd.DataFrame:
    """Return the intensity of rain that has each return period, for each duration.

    A GEV distribution is fitted by L-moments to each duration's annual maxima of moving totals.
    Its skewness leans on that of the other durations when the years are few. The curves never
    cross, and nor do their bounds: a longer duration never has less depth or more intensity, and a
    longer period never has less of either.

    Parameters
    ----------
    source : Series, DataFrame or fitted generator
        Dated rain in steps up to a day, or a generator, whose rain is simulated.
    durations : sequence of float or str, optional
        In hours, or as text such as ``"15min"``. They are multiples of the record's step, except
        for `BartlettLewis` and `SpaceTimeStorms`. By default the usual ones up to a day, and for
        daily data those up to a week.
    periods : sequence of float, default=(2, 5, 10, 25, 50, 100)
        Return periods in years: a year's maximum passes the value with the chance 1 / period.
    level : float, default=0.9
        The coverage of the intervals. For a generator they are as wide as its record's number of
        years implies, since more simulated years teach nothing about the climate.
    season : (str, str), default=("01-01", "12-31")
        The first and the last day of the part of each year to use. It may run across New Year.
    max_missing : float, default=0.1
        A year is left out if it lacks a greater share of its steps.
    n_years : int, default=1000
        The years to simulate from a generator.
    random_state : int, Generator or RandomState, optional
    verbose : bool, default=False
        Show a progress bar of the simulation.

    Returns
    -------
    DataFrame
        Indexed by ``hours`` and ``period``, after ``site`` if there are several. ``intensity``,
        ``lower`` and ``upper`` are in the record's unit an hour, and ``depth`` is the total.

    See Also
    --------
    skcopula.plotting.plot_idf : The curves.

    Examples
    --------
    >>> from skcopula.datasets import load_fort_collins
    >>> from skcopula.weather import idf_table
    >>> table = idf_table(load_fort_collins()["prcp"], random_state=0)
    >>> table["depth"].unstack().shape
    (5, 6)
    """
    years = np.unique(np.asarray(periods))
    if (
        years.dtype.kind not in "fiu"
        or not years.size
        or not (np.isfinite(years) & (years > 1)).all()
    ):
        raise ValueError(f"periods must be numbers of years above 1; got {periods!r}.")
    if not 0 < level < 1:
        raise ValueError(f"level must be between 0 and 1, such as 0.9; got {level!r}.")
    check_max_missing(max_missing)
    opens = read_period(season, "season")[0]
    rng, source, n_recorded = as_generator(random_state), unfrozen(source), None
    if isinstance(source, BaseGenerator):
        check_is_fitted(source)
        calendar = source.calendar_
        seconds = _read_durations(durations, calendar, source._simulates_any_step)
        n_years = check_count("n_years", n_years, _FEWEST_YEARS)
        tables = _simulated(source, seconds, n_years, opens, rng, verbose)
        n_recorded = round(len(source._recorded_times()) / calendar.steps_per_year)
    elif is_frame(source):
        table = read_table(source)
        calendar = require_days(table.calendar, "idf_table", or_finer=True)
        seconds = _read_durations(durations, calendar, any_step=False)
        _require_rain(table)
        tables = iter([table])
    else:
        raise ValueError(
            "source must be a Series or DataFrame of dated rain, or a fitted generator; got "
            f"{type(source).__name__}."
        )

    settings = seconds, calendar, season, max_missing
    pieces = [(part.columns, _annual_maxima(part, *settings)) for part in tables]
    sites, hours = pieces[0][0], seconds / 3600
    assert sites is not None
    index, results = pd.MultiIndex.from_product([hours, years], names=["hours", "period"]), []
    for site, maxima in zip(sites, np.concatenate([x for _, x in pieces], axis=-1), strict=True):
        maxima = maxima[:, ~np.isnan(maxima[0])]
        _require_years(site, maxima)
        n_counted = max(n_recorded or maxima.shape[1], _FEWEST_YEARS)
        depths = _consistent(_depths(maxima, 1 - 1 / years, level, n_counted, rng), hours)
        intensities = (depths / hours[:, None]).reshape(3, -1).T
        found = pd.DataFrame(intensities, index, ["intensity", "lower", "upper"])
        results.append(found.assign(depth=depths[0].ravel()))
    if len(results) == 1:
        return results[0]
    return pd.concat(results, keys=sites.get_level_values(-1), names=["site"])


def _read_durations(durations: Any, calendar: Calendar, any_step: bool) -> Array:
    """Return the durations in seconds, in order."""
    step = step_seconds(calendar)
    if durations is None:
        usual = DAY * np.array(_USUAL_DAYS) if step == DAY else 60 * np.array(_USUAL_MINUTES)
        return np.union1d(usual[usual % step == 0], step)
    try:
        given: list[Any] = np.atleast_1d(np.asarray(durations, dtype=object)).tolist()
        seconds = np.unique(
            [round(3600 * float(d)) if isinstance(d, Real) else read_step(d) for d in given]
        )
    except (ValueError, OverflowError):
        seconds = np.empty(0)
    if not seconds.size or seconds[0] < 1 or seconds[-1] > 90 * DAY:
        raise ValueError(
            f"durations must be hours up to 90 days, or text such as '15min'; got {durations!r}."
        )
    if not any_step and (seconds % step).any():
        raise ValueError(
            f"durations must be multiples of the step, {calendar.step_name}; got {durations!r}. "
            "For shorter ones, pass a fitted BartlettLewis, or hours from a Disaggregator."
        )
    return seconds


def _require_rain(table: Table) -> None:
    reject_negative_rain(table, np.ones(len(table.names), bool))
    for name, column in zip(table.names, table.values.T, strict=True):
        known = column[~np.isnan(column)]
        if known.size and np.mean(known < 0.1 * known.mean()) < 0.02 and known.any():
            raise ValueError(
                f"Column {name!r} is not rain: it is never dry. Pass only the columns of rain; if "
                "dry steps were left out, add them as 0."
            )


def _simulated(
    generator: BaseGenerator,
    seconds: Array,
    n_years: int,
    opens: tuple[int, int],
    rng: np.random.Generator,
    verbose: bool,
) -> Iterator[Table]:
    """Yield a generator's rain in pieces of whole years, at a step that divides the durations."""
    calendar, is_rain = generator.calendar_, generator.is_rain_
    if not is_rain.any() or not generator._gives_amounts:
        raise ValueError("The generator simulates no amounts of rain.")
    step = math.gcd(step_seconds(calendar), DAY, *seconds.tolist())
    chunk = max(_VALUES_AT_ONCE * step // (366 * DAY * len(is_rain)), 1)
    year = 1971 + calendar.years.month_of(calendar.last // DAY) // 12
    start = f"{year}-{opens[0]:02d}-{min(opens[1], 28):02d}"  # so that no season is cut in two
    options: dict[str, Any] = {
        "step": f"{step}s",
        "random_state": rng,
        "verbose": verbose,
        "start": start,
    }
    for piece in generator.iter_samples(n_years, chunk, **options):
        yield read_table(pd.DataFrame(piece).loc[:, is_rain], measured=False)


def _annual_maxima(
    table: Table, seconds: Array, calendar: Calendar, season: Any, max_missing: float
) -> Array:
    """Return the largest moving totals (site, duration, year); NaN for a year with long gaps.

    A total belongs to the day on which it ends, and counts what is known of it. `calendar` tells
    the part of each year that is recorded.
    """
    line = timeline(table)
    times, rain, size = line.times, line.spread(table.values), step_seconds(line.calendar)
    years = WholeYears.around(times)
    seasons = Periods(years, season)
    starts = np.flatnonzero(np.diff(times.days, prepend=times.days[0] - 1))

    def by_day(operation: np.ufunc, values: Array) -> Array:
        days = np.zeros((values.shape[1], years.n_days))
        days[:, times.days[starts] - years.first_day] = operation.reduceat(values, starts).T
        return seasons.of(days)

    running = np.cumsum(np.fmax(rain, 0.0), axis=0)
    maxima = []
    for width in seconds // size:
        totals = running.copy()
        totals[width:] -= running[:-width]
        maxima.append(np.fmax.reduce(by_day(np.maximum, totals), axis=-1, initial=0))
    n_known = np.nansum(by_day(np.add, 1.0 * ~np.isnan(rain)), axis=-1) * size / DAY
    wanted = np.nansum(seasons.of(1.0 * calendar._covers(years.times(), ("year",))), axis=-1)
    enough = (n_known >= (1 - max_missing) * wanted - 1e-6) & (wanted >= 0.99 * wanted.max() - 1)
    return np.where(enough[:, None] & (n_known > 0)[:, None], np.stack(maxima, axis=1), np.nan)


def _require_years(site: Any, maxima: Array) -> None:
    if maxima.shape[1] < _FEWEST_YEARS:
        raise ValueError(
            f"Column {site!r} has {maxima.shape[1]} years that are complete enough, and a table "
            f"needs {_FEWEST_YEARS}. Raise max_missing, or set season= to the recorded part."
        )
    if (np.ptp(maxima, axis=1) <= 1e-9 * maxima.max()).any():
        raise ValueError(
            f"Column {site!r} has the same maximum in every year, so it has no curves."
        )


def _lmoments(ordered: Array) -> Array:
    """Return the mean, the L-scale and the L-skewness of sorted samples along the last axis."""
    n = ordered.shape[-1]
    below = np.cumprod([np.ones(n), *((np.arange(n) - k) / (n - 1 - k) for k in (0, 1))], axis=0)
    first, second, third = np.moveaxis(ordered @ (LEGENDRE[:3, :3] @ below).T / n, -1, 0)
    return np.array([first, second, third / second])


@cache
def _standard_lmoments() -> Array:
    return np.array([get_distribution("gev").lmoments(0, 1, xi)[:3] for xi in _SHAPES]).T


def _depths(maxima: Array, chances: Array, level: float, n: int, rng: np.random.Generator) -> Array:
    """Return quantiles and bounds (3, duration, period), as uncertain as `n` years leave them.

    Each draw takes the ranks of a possible record, and finds the distributions under which that
    record would have the L-moments that were found. This covers far better than a bootstrap.
    """
    gev, (means, scales, skews) = get_distribution("gev"), _standard_lmoments()

    def pooled(skewness: Array, n_years: int) -> Array:
        together = skewness.mean(axis=-1, keepdims=True)
        return together + (skewness - together) * n_years / (n_years + _POOLING_YEARS)

    def quantiles(skewness: Array, standard_mean: Array, standard_scale: Array) -> Array:
        standard = gev.ppf(chances, 0, 1, np.interp(skewness, skews, _SHAPES)[..., None])
        slope = (scale / standard_scale)[..., None]
        return mean[:, None] + slope * (standard - standard_mean[..., None])

    mean, scale, own = _lmoments(np.sort(maxima))
    skewness = pooled(own, maxima.shape[1])
    best = quantiles(skewness, *(np.interp(skewness, skews, x) for x in (means, scales)))

    scores = special.ndtri(stats.rankdata(maxima, axis=1) / (maxima.shape[1] + 1))
    values, vectors = np.linalg.eigh(np.atleast_2d(np.corrcoef(scores)))
    factor, draws = vectors * np.sqrt(values.clip(0)), []
    batch = int(np.clip(_VALUES_AT_ONCE // (n * len(maxima)), 1, _N_DRAWS))
    for _ in range(-(-_N_DRAWS // batch)):
        ranks = np.sort(special.ndtr(factor @ rng.standard_normal((batch, len(maxima), n))))
        drawn = np.tile(skewness, (batch, 1))
        for last in (False, False, False, True):
            shapes = np.interp(drawn, skews, _SHAPES)[..., None]
            found = _lmoments(gev.ppf(ranks, 0, 1, shapes))
            if not last:
                missed = skewness - pooled(found[2] - drawn, n) - drawn
                drawn = (drawn + missed).clip(skews[0], skews[-1])
        draws.append(quantiles(drawn, found[0], found[1]))
    lower, upper = np.quantile(np.concatenate(draws), [(1 - level) / 2, (1 + level) / 2], axis=0)
    return np.maximum([best, np.minimum(lower, best), np.maximum(upper, best)], 0.0)


def _consistent(depths: Array, hours: Array) -> Array:
    """Return the middle of the nearest curves above and below along which rain can accumulate.

    On those, depth never falls with duration and intensity never rises. Curves that are already
    such stay as they are, and any two keep their order.
    """
    least = np.minimum(hours[:, None] / hours, 1.0)[..., None]  # a depth over another's, at least
    above = (depths[:, None] * least).max(axis=2)
    below = (depths[:, None] / least.swapaxes(0, 1)).min(axis=2)
    return (above + below) / 2
