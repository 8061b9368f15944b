"""Records of several variables at several sites, and how simulations differ from them."""

import numpy as np
import pandas as pd


def read_trentino(shared):
    folder = shared / "data" / "networks"
    record = pd.read_csv(folder / "trentino.csv", header=[0, 1], index_col=0, parse_dates=True)
    return record, pd.read_csv(folder / "trentino_sites.csv", index_col=0)


def anomalies(days):
    return days - days.groupby(days.index.day_of_year // 10).transform("mean")


def correlation_misses(ours, theirs):
    """Return the mean absolute miss for each pair of variables, and for all pairs of columns."""
    misses = (ours.corr() - theirs.corr()).abs().mask(np.eye(ours.shape[1], dtype=bool))
    names = list(dict.fromkeys(ours.columns.get_level_values(0)))
    pairs = {
        f"{one}, {other}": np.nanmean(misses.loc[one, other])
        for k, one in enumerate(names)
        for other in names[k:]
    }
    return pd.Series(pairs | {"all": np.nanmean(misses)})
