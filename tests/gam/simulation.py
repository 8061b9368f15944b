"""Data with known truth, made with SciPy alone."""

import numpy as np
import pandas as pd
from scipy import stats

from skcopula import CopulaGAM, DistributionalGAM, Smooth


def wave(x):
    return 0.5 * np.sin(2 * np.pi * x)


def normal_pair(rng, tau):
    rho, (first, noise) = np.sin(np.pi / 2 * tau), rng.standard_normal((2, len(tau)))
    return first, rho * first + np.sqrt(1 - rho**2) * noise


def gamma_pair(n, seed, tau=wave):
    """Gamma margins and a Gaussian copula that all change with x; the first mean also with z."""
    rng = np.random.default_rng(seed)
    x, z = rng.random((2, n))
    u, v = stats.norm.cdf(normal_pair(rng, tau(x)))
    means = np.exp(1 + np.sin(3 * x) + 2 * (z - 0.5) ** 2), np.exp(2 + 0.5 * np.cos(5 * x))
    shape = (0.35 + 0.3 * x) ** -2
    Y = {
        "y1": stats.gamma.ppf(u, shape, scale=means[0] / shape),
        "y2": stats.gamma.ppf(v, 4, scale=means[1] / 4),
    }
    return pd.DataFrame({"x": x, "z": z}), pd.DataFrame(Y)


def gamma_model(**options):
    first = DistributionalGAM("gamma", {"mu": [Smooth("x"), Smooth("z")], "sigma": [Smooth("x")]})
    second = DistributionalGAM("gamma", {"mu": [Smooth("x")]})
    return CopulaGAM(first, second, **{"terms": [Smooth("x")], **options})


def weather(n, seed):
    """Daily rain, dry on 60% of days, and temperature; returns the true tau too."""
    dates = pd.date_range("2000-01-01", periods=n, name="date")
    cycle = np.cos(2 * np.pi * dates.day_of_year.to_numpy() / 365.25)
    tau = -0.15 + 0.35 * cycle
    first, second = normal_pair(np.random.default_rng(seed), tau)
    rain = stats.gamma.ppf(np.maximum(stats.norm.cdf(first) - 0.6, 0) / 0.4, 0.8, scale=8)
    return pd.DataFrame({"prcp": rain, "tmax": 15 - 8 * cycle + 3 * second}, index=dates), tau
