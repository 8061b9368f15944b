"""Moments of hourly rain by plain pandas, in the layout of ``BartlettLewis.moments``."""

import pandas as pd

HOURS = [1.0, 6.0, 24.0]


def measured_moments(rain):
    rows = {}
    for hours in HOURS:
        totals = pd.Series(
            rain.to_numpy().reshape(-1, int(hours)).sum(1), rain.index[:: int(hours)]
        )
        for month, x in totals.groupby(totals.index.month):
            rows[month, hours] = x.mean(), x.std(), x.autocorr(), (x == 0).mean()
    table = pd.DataFrame(rows, ["mean", "sd", "autocorrelation", "dry_probability"]).T
    return table.rename_axis(["month", "hours"]).sort_index()


def annual_maxima(rain):
    """Return the mean over the years of the largest moving total of each length."""
    years = rain.index.year
    return [rain.rolling(int(hours)).sum().groupby(years).max().mean() for hours in HOURS]
