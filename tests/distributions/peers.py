"""Each distribution's twin in scipy.stats, and awkward parameters to try both on."""

import numpy as np
from scipy import optimize, special, stats


def _skew_normal(mu, sigma, skewness):
    shape = optimize.brentq(lambda a: stats.skewnorm.stats(a, moments="s") - skewness, -1e3, 1e3)
    mean, variance = stats.skewnorm.stats(shape)
    scale = sigma / np.sqrt(variance)
    return stats.skewnorm(shape, mu - scale * mean, scale)


TWINS = {
    "normal": stats.norm,
    "skew_normal": _skew_normal,
    "student": lambda mu, sigma, nu: stats.t(nu, mu, sigma),
    "logistic": stats.logistic,
    "gev": lambda mu, sigma, xi: stats.genextreme(-xi, mu, sigma),
    "gumbel": stats.gumbel_r,
    "pearson3": lambda mu, sigma, skewness: (
        stats.gamma(4 / skewness**2, mu - 2 * sigma / skewness, sigma * skewness / 2)
        if skewness > 0
        else stats.pearson3(skewness, mu, sigma)
    ),
    "generalised_logistic": lambda mu, sigma, xi: stats.fisk(1 / xi, mu - sigma / xi, sigma / xi),
    "exponential": lambda mu: stats.expon(0, mu),
    "gamma": lambda mu, sigma: stats.gamma(sigma**-2, 0, mu * sigma**2),
    "log_normal": lambda mu, sigma: stats.lognorm(sigma, 0, np.exp(mu)),
    "weibull": lambda mu, shape: stats.weibull_min(shape, 0, mu / special.gamma(1 + 1 / shape)),
    "generalised_pareto": lambda sigma, xi: stats.genpareto(xi, 0, sigma),
    "beta": lambda mu, phi: stats.beta(mu * phi, (1 - mu) * phi),
}

# SciPy's fit at our constraints: the family, and the arguments that it must hold fixed.
FITS = {
    "normal": (stats.norm, {}),
    "skew_normal": (stats.skewnorm, {}),
    "student": (stats.t, {}),
    "logistic": (stats.logistic, {}),
    "gev": (stats.genextreme, {}),
    "gumbel": (stats.gumbel_r, {}),
    "exponential": (stats.expon, {"floc": 0}),
    "gamma": (stats.gamma, {"floc": 0}),
    "log_normal": (stats.lognorm, {"floc": 0}),
    "weibull": (stats.weibull_min, {"floc": 0}),
    "generalised_pareto": (stats.genpareto, {"floc": 0}),
    "beta": (stats.beta, {"floc": 0, "fscale": 1}),
}

# The first of each is typical.
PARAMS = {
    "normal": [(3.0, 2.0), (273.15, 0.01)],
    "skew_normal": [(2.7, 4.1, 0.6), (2.7, 4.1, -0.05), (0.0, 1e-3, -0.98), (1e3, 50.0, 0.99)],
    "student": [(1.0, 2.0, 9.5), (0.0, 1e3, 0.7), (273.15, 1.0, 2.5), (0.0, 1.0, 400.0)],
    "logistic": [(-1.0, 0.5), (1e4, 30.0)],
    "gev": [(30.0, 8.0, 0.1), (0, 1, 0.0), (0, 1, 1e-9), (35, 2, -0.6), (5e3, 1e3, 1.3)],
    "gumbel": [(30.0, 8.0), (-1e4, 0.1)],
    "pearson3": [(30.0, 8.0, 0.9), (0.0, 1.0, 0.0), (1e3, 300.0, 1.4), (5.0, 0.1, 0.05)],
    "log_pearson3": [(3.0, 0.4, 0.5), (7.0, 0.6, -0.8), (0.0, 1.0, 1e-4)],
    "generalised_logistic": [(30.0, 6.0, 0.15), (1e3, 200.0, 0.6)],
    "exponential": [(4.0,), (1e-5,)],
    "gamma": [(5.0, 1.2), (1.0, 1.0), (1e6, 3.0), (280.0, 0.02)],
    "log_normal": [(1.0, 0.5), (-8.0, 3.0), (5.6, 0.01)],
    "weibull": [(6.0, 1.8), (1.0, 1.0), (1e-3, 0.3), (280.0, 60.0)],
    "generalised_pareto": [(3.0, 0.1), (1.0, 0.0), (1e-3, -0.7), (1e4, 1.5)],
    "beta": [(0.3, 6.0), (0.5, 0.8), (0.98, 500.0)],
    "mixed_exponential": [(5.0, 0.6, 0.15), (1e3, 0.05, 1e-3), (0.1, 0.99, 0.02)],
    "bernoulli": [(0.3,)],
    "poisson": [(3.5,), (0.05,), (400.0,)],
    "negative_binomial": [(4.0, 0.7), (0.3, 2.0), (300.0, 0.1)],
    "tweedie": [(3.0, 2.0, 1.5), (0.2, 5.0, 1.9), (4.0, 0.6, 1.3), (5.0, 1.5, 1.08)],
    "zero_inflated_poisson": [(3.5, 0.3), (400.0, 0.01)],
    "zero_inflated_negative_binomial": [(4.0, 0.7, 0.3), (0.3, 2.0, 0.8)],
    "zero_inflated_gamma": [(5.0, 1.2, 0.7)],
    "zero_inflated_mixed_exponential": [(5.0, 0.6, 0.15, 0.3)],
    "zero_inflated_beta": [(0.3, 6.0, 0.2)],
    "censored_normal": [(-1.0, 3.0)],
    "censored_gev": [(0.5, 2.0, 0.1)],
}


def cases(names):
    return [(name, params) for name in names for params in PARAMS[name]]


def scipy_loglik(name, y):
    """The log-likelihood of SciPy's fit; -inf if it fails or leaves our range of xi."""
    family, fixed = FITS[name]
    with np.errstate(all="ignore"):
        try:
            params = family.fit(y, **fixed)
        except (stats.FitError, ValueError):
            return -np.inf
        xi = {"gev": -params[0], "generalised_pareto": params[0]}.get(name, 0)
        return family.logpdf(y, *params).sum() if xi >= -1 else -np.inf
