"""How closely `GLMRainfall` reproduces networks of gauges, and the rain where there is none.

Usage: ``python -m tests.benchmarks.study_networks [STUDY ...] [--years N]``
"""

import numpy as np
import pandas as pd

from tests.benchmarks.study_generators import read_record
from tests.benchmarks.timing import SHARED

LIMITS = {
    "sums": (-0.06, 0.06),
    "amounts": (-0.04, 0.04),
    "occurrence": (-0.05, 0.05),
    "holes": (-0.03, 0.03),
    "wettest_1": (0.88, 1.15),
    "wettest_3": (0.88, 1.15),
    "book_sd": (0.85, 1.2),
}
RATIOS = ("wettest_1", "wettest_3", "book_sd")


def networks(shared=SHARED):
    """Return each network's rain, and its sites if they are known."""
    data = shared / "data"
    options = {"header": [0, 1], "index_col": 0, "parse_dates": True}
    return {
        "campania": (
            read_record(data / "other" / "campania_prcp.csv"),
            pd.read_csv(data / "other" / "campania_stations.csv", index_col=0),
        ),
        "trentino": (
            pd.read_csv(data / "networks" / "trentino.csv", **options)["prcp"].asfreq("D"),
            pd.read_csv(data / "networks" / "trentino_sites.csv", index_col=0),
        ),
        "france": (read_record(data / "networks" / "north_of_france.csv"), None),
    }


def mean_correlation(table):
    return np.nanmean(table.corr().to_numpy()[np.triu_indices(table.shape[1], 1)])


def seasonal_sums(rain):
    """Return the mean rain of each season that is 90% observed, from December-February on."""
    month = 12 * rain.index.year + rain.index.month
    groups = rain.groupby(month // 3)
    sums = groups.mean().where(groups.count() >= 81)
    return sums.set_axis(sums.index % 4)


def network_statistics(rain, triggers):
    """Return the statistics of `LIMITS`; the book pays as a season falls below its triggers."""
    sums, area = seasonal_sums(rain), rain.mean(axis=1).where(rain.notna().mean(axis=1) >= 0.5)
    stormy = rain[area >= area.quantile(0.97)]
    whole = area.groupby(area.index.year).count() > 330
    trigger, exit = (level.loc[sums.index].to_numpy() for level in triggers)
    payouts = ((trigger - sums) / np.maximum(trigger - exit, 1e-9)).clip(0, 1).mean(axis=1)
    return pd.Series(
        {
            "sums": mean_correlation(sums - sums.groupby(level=0).transform("mean")),
            "amounts": mean_correlation(rain),
            "occurrence": mean_correlation(np.sign(rain)),
            "holes": (stormy == 0).sum().sum() / stormy.count().sum(),
            **{
                f"wettest_{n}": area.rolling(n).sum().groupby(area.index.year).max()[whole].mean()
                for n in (1, 3)
            },
            "book_sd": payouts.groupby(level=0).var().mean() ** 0.5,
        }
    )


def compare_network(observed, simulated):
    """Return differences of correlations and of holes, and ratios of the rest."""
    by_season = seasonal_sums(observed).groupby(level=0)
    triggers = by_season.quantile(0.25), by_season.quantile(0.25) / 2
    ours, theirs = (network_statistics(rain, triggers) for rain in (simulated, observed))
    row = (ours - theirs).where(~ours.index.isin(RATIOS), ours / theirs)
    wet = np.sign(simulated).mean() - np.sign(observed).mean()
    row["worst_wet"] = wet.iloc[wet.abs().argmax()]
    row["worst_mean"] = (simulated.mean() / observed.mean() - 1).abs().max()
    return row


def misses(row):
    return [name for name, (low, high) in LIMITS.items() if not low <= row[name] <= high]
