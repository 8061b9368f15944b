"""Hourly rain on grids, from known storms."""

import numpy as np
import pandas as pd

from skcopula.weather import SpaceTimeStorms, site_grid
from tests.weather.helpers import markov_rain

KM = 1 / 111.195  # degrees, at the equator
PROCESS = [0.02, 6, 2, 0.4, 0.05, 2.0, 1, 0.5, 1]


def square_grid(n, spacing):
    return site_grid(KM * spacing * np.arange(n), KM * spacing * np.arange(n))


def known_storms(sites, geometry, process=PROCESS):
    """Return a generator with given parameters in every month."""
    rain = markov_rain(2)
    record = pd.DataFrame(dict.fromkeys(sites.index[[0, -1]], rain))
    model = SpaceTimeStorms(velocity=(10, 0)).fit(record, sites=sites).at(sites)
    model.coef_, model.geometry_ = (
        np.tile(np.array(x, float), (12, 1)) for x in (process, geometry)
    )
    model.rain_factors_[:], model.storm_shares_[:] = 1, 1
    return model


def drifting_discs(sites, n_years, velocity, radius, life, seed=0):
    """Simulate another process, in which round cells of one size drift for up to three hours."""
    rng, n_hours, ticks = np.random.default_rng(seed), 8760 * n_years, 12
    points = sites[["lon", "lat"]].to_numpy() / KM
    low, high = points.min(axis=0) - 80, points.max(axis=0) + 80
    rain = np.zeros((ticks * (n_hours + 100), len(points)))
    for origin in rng.uniform(0, n_hours, n_hours // 60):
        active = min(rng.exponential(6), 50)
        n = rng.poisson(0.75 / life * active * np.prod(high - low) / (np.pi * radius**2) / 4)
        places = rng.uniform(low, high, (n, 2))
        front = (places - low) @ velocity / np.dot(velocity, velocity)
        births = ticks * (origin + 20 + front + rng.uniform(0, active, n))
        lives, intensities = rng.exponential(life, n), rng.exponential(2.0, n)
        for tick in range(3 * ticks):
            now = places + np.multiply(velocity, tick / ticks)
            near = (lives > tick / ticks) & (
                np.abs(now - points.mean(0)) < np.ptp(points) / 2 + radius
            ).all(1)
            covered = ((now[near, None] - points) ** 2).sum(axis=-1) < radius**2
            np.add.at(rain, births[near].astype(int) + tick, covered * intensities[near, None])
    hours = rain.reshape(-1, ticks, len(points)).mean(axis=1)[:n_hours]
    return pd.DataFrame(hours, pd.date_range("2001", periods=n_hours, freq="h"), sites.index)
