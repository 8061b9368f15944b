"""What a network's gauges do together: their correlations, their mean, and holes in storms.

The functions on arrays take a row of days for each site, and serve the checks too.
"""

import numpy as np
import pandas as pd

from skcopula._interface.arguments import check_amount
from skcopula._interface.types import Array, Data
from skcopula._numerics.nan_statistics import centred, correlations, mean, quantile, ratio
from skcopula._record.cubes import from_xarray
from skcopula._record.daily import reject_negative_rain
from skcopula._record.support import has_zero_mass, is_temperature
from skcopula._record.table import Table, read_table
from skcopula.indices.days import read_days
from skcopula.indices.sequences import moving_totals
from skcopula.indices.threshold import Threshold
from skcopula.indices.whole_years import WholeYears

WETTEST_SHARE = 0.03
_MONTHS_A_SEASON = 3
_MOST_ROUNDS = 200


def site_correlations(record: Data, *, threshold: float = 0.0) -> pd.DataFrame:
    """Return the correlations of each pair of sites, over days and over seasons.

    Parameters
    ----------
    record : DataFrame of shape (n_rows, n_sites)
        Dated daily values of one variable, recorded or simulated. Each pair uses the days that
        both of its sites have.
    threshold : float, default=0
        A day is wet if it has more rain than this.

    Returns
    -------
    DataFrame of shape (n_pairs, 3)
        Indexed by ``site`` and ``other``. ``daily`` is the correlation of daily amounts,
        ``occurrence`` that of wet days, and ``seasonal`` that of the sums of every three
        consecutive months, less the usual sum of those months. A variable without dry days, such
        as temperature, has no ``occurrence``, and its days too lose their month's mean.

    See Also
    --------
    skcopula.plotting.plot_correlation_by_distance : Draws them.

    Examples
    --------
    >>> from skcopula.datasets import load_fort_collins
    >>> rain = load_fort_collins()["prcp"]
    >>> gauges = rain.to_frame("town").assign(a_day_late=rain.shift())
    >>> site_correlations(gauges).round(1).to_dict("records")
    [{'daily': 0.2, 'occurrence': 0.3, 'seasonal': 1.0}]
    """
    threshold = check_amount("threshold", threshold)
    table = _read_network(record, "site_correlations")
    days = read_days(table, "site_correlations")
    years, daily, means = days.years, days.values, days.years.monthly_means(days.values)
    if threshold or _is_rain(table):
        reject_negative_rain(table, np.array(True))
        series = {"daily": daily, "occurrence": _wet_days(daily, threshold)}
    else:
        series = {"daily": daily - years.spread(mean(means))}
    series["seasonal"] = seasonal_anomalies(years, means)
    first, second = np.triu_indices(len(daily), 1)
    labels = pd.Index(table.labels)
    pairs = pd.MultiIndex.from_arrays([labels[first], labels[second]], names=["site", "other"])
    return pd.DataFrame({k: correlations(x, x)[first, second] for k, x in series.items()}, pairs)


def area_rain(record: Data) -> pd.Series:
    """Return the mean rain of a network's gauges, allowing for those that are missing.

    A missing gauge is taken to have the same multiple of its own mean as the others have, so the
    loss of a wet gauge does not pass for a drought. Any index of the result is the area's.

    Parameters
    ----------
    record : DataFrame of shape (n_rows, n_sites)
        Rain at each gauge.

    Returns
    -------
    Series of shape (n_rows,)
        NaN where fewer than half of the gauges report, counting the most that ever do at once.

    Examples
    --------
    >>> import pandas as pd
    >>> gauges = pd.DataFrame({"valley": [2.0, 0.0, 1.0], "hill": [6.0, 0.0, None]})
    >>> area_rain(gauges).round(2).tolist()
    [4.0, 0.0, 2.0]
    """
    table = _read_network(record, "area_rain")
    reject_negative_rain(table, np.array(True))
    return pd.Series(mean_of_gauges(table.values.T), table.index)


def storm_holes(record: Data, *, wettest: float = WETTEST_SHARE, threshold: float = 0.0) -> float:
    """Return the share of gauges that are dry on the area's wettest days.

    Parameters
    ----------
    record : DataFrame of shape (n_rows, n_sites)
        Dated daily rain at each gauge.
    wettest : float, default=0.03
        The share of all days that is looked at, by their `area_rain`.
    threshold : float, default=0
        A gauge is dry if it has no more rain than this.

    Returns
    -------
    float
    """
    if not 0 < check_amount("wettest", wettest) < 1:
        raise ValueError(f"wettest is a share of the days, between 0 and 1; got {wettest!r}.")
    table = _read_network(record, "storm_holes")
    reject_negative_rain(table, np.array(True))
    rain = read_days(table, "storm_holes").values
    wet = _wet_days(rain, check_amount("threshold", threshold))
    return float(dry_share(wet, mean_of_gauges(rain), wettest))


def seasonal_anomalies(years: WholeYears, means: Array) -> Array:
    """Return the anomaly of the three months that end with each month, from the monthly means."""
    anomalies = centred(means) * years.month_lengths
    return moving_totals(anomalies.swapaxes(1, 2).reshape(len(means), -1), _MONTHS_A_SEASON)


def mean_of_gauges(rain: Array) -> Array:
    """Return `area_rain` for each day."""
    known = ~np.isnan(rain)
    if known.all():
        return rain.mean(axis=0)
    filled, n_gauges = np.where(known, rain, 0), known.sum(axis=0)
    total, by_gauge, present = filled.sum(axis=0), filled.sum(axis=1), known * 1.0
    # Rain is fitted as a gauge's share times the day's level, since a gauge's own days may be
    # unusually wet or dry.
    shares = np.ones(len(rain))
    for _ in range(_MOST_ROUNDS):
        level = np.nan_to_num(ratio(total, shares @ present))
        shares, before = np.nan_to_num(ratio(by_gauge, present @ level)), shares
        if np.allclose(shares, before, rtol=1e-5):
            break
    area = ratio(total, shares @ present) * mean(np.where(known.any(axis=1), shares, np.nan))
    return np.where(2 * n_gauges >= max(n_gauges.max(), 1), np.where(total > 0, area, 0), np.nan)


def dry_share(wet: Array, area: Array, wettest: float = WETTEST_SHARE) -> Array:
    """Return `storm_holes`, given which gauges are wet and the area's rain."""
    storms = (area >= quantile(area, 1 - wettest)) & (area > 0)
    return 1 - mean(wet[:, storms].ravel())


def _read_network(record: Data, who: str) -> Table:
    record = from_xarray(record)
    if np.ndim(record) < 2 or np.shape(record)[1] < 2:
        raise ValueError(f"{who} needs two or more sites, with a column for each.")
    table = read_table(record)
    if table.columns is not None and table.columns.nlevels > 1:
        variables = table.columns.get_level_values(0).unique().tolist()
        if len(variables) > 1:
            raise ValueError(
                f"{who} takes one variable, but the record has {variables}. Choose one, as in "
                f"record[{variables[0]!r}]."
            )
        table = read_table(record[variables[0]])
    return table


def _wet_days(rain: Array, threshold: float) -> Array:
    return Threshold("above", threshold).passed(rain) + 0 * rain


def _is_rain(table: Table) -> bool:
    return not any(map(is_temperature, table.names)) and has_zero_mass(table.values.ravel())
