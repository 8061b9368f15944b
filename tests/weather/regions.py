"""Records of several variables at several sites, and how simulations differ from them."""

import numpy as np
import pandas as pd
from scipy import signal

from skcopula.weather.sites import read_sites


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


def made_up_region(n_sites, n_years, seed=0):
    """Return a record of six variables whose weather falls off with distance, and its sites.

    Temperature drops 6.5 degrees in a km of height. Sunshine has a mass at 0 and is at most the
    length of the day; humidity has a mass at 100; wind has none.
    """
    rng, dates = np.random.default_rng(seed), pd.date_range("1980", periods=int(365.25 * n_years))
    lon, lat, height = rng.random((3, n_sites))
    names = [f"s{k}" for k in range(n_sites)]
    sites = pd.DataFrame({"lon": 11 + lon, "lat": 46 + lat, "elevation": 1500 * height}, names)
    distances = read_sites(sites).distances()

    def field(reach, persistence):
        root = np.linalg.cholesky(np.exp(-distances / reach))
        shocks = rng.standard_normal((len(dates), n_sites)) @ root.T
        return signal.lfilter([np.sqrt(1 - persistence**2)], [1, -persistence], shocks, axis=0)

    summer = -np.cos(2 * np.pi * dates.day_of_year.to_numpy()[:, None] / 365.25)
    storm, warmth, air = field(200, 0.4), field(400, 0.7), field(100, 0.5)
    cloud = 0.6 * storm + 0.8 * field(150, 0.5)
    mean = 12 + 9 * summer - 6.5 * 1.5 * height + 3 * warmth
    half_range = 4 * np.exp(-0.3 * cloud + 0.2 * field(60, 0.3))
    variables = {
        "prcp": (5 + 3 * height) * np.maximum(storm - 0.4, 0) ** 1.5,
        "tmax": mean + half_range,
        "tmin": mean - half_range,
        "sun": day_length(dates)[:, None] * np.tanh(np.maximum(0.8 - cloud, 0) / 1.2),
        "rh": np.minimum(78 - 6 * summer + 10 * cloud + 8 * air, 100),
        "wind": 3 * np.exp(0.4 * air + 0.2 * storm),
    }
    frames = {name: pd.DataFrame(values, dates, names) for name, values in variables.items()}
    return pd.concat(frames, axis=1, names=["variable", "site"]), sites


def day_length(dates):
    return 12 - 4 * np.cos(2 * np.pi * dates.day_of_year.to_numpy() / 365.25)
