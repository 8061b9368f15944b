"""Parameters that follow the year, kept as a value for each of 365 days or of 12 months."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from skcopula._calendar import Step, year_fraction
from skcopula._typing import Array
from skcopula.distributions import (
    DISTRIBUTIONS,
    Distribution,
    Moments,
    ZeroInflated,
    sample_moments,
)
from skcopula.smoothing import Design, Seasonal, fit_distribution, make_design, to_values

# The penalty decides how many of these are used. Twelve months can tell five harmonics apart.
_HARMONICS = {365: 6, 12: 5}
# A shape rests on the few values in the tails, which cannot show a quick change.
_SHAPE_HARMONICS = 2
# The distributions whose skewness follows the year in a fit by moments. One outlier can carry a
# season's skewness to where they have a sharp edge, or out of their reach.
_SKEWNESS_LIMITS = {"skew_normal": (-0.9, 0.9), "gev": (-0.9, np.inf)}
_NORMAL = DISTRIBUTIONS["normal"]
_LEVELS = ("mu", "sigma", "loc", "scale", "shape", "phi")


class Estimate(NamedTuple):
    """Parameters, each a number or an array over the year, and how many are effectively free."""

    params: tuple
    n_params: float
    converged: bool


def n_seasons(step: Step) -> int:
    """Return into how many parts the year is cut."""
    return 12 if step[0] == "M" else 365


def season_of(dates: pd.DatetimeIndex, step: Step) -> Array:
    """Return each date's part of the year. In a leap year, two days share one."""
    return (year_fraction(dates, step) * n_seasons(step)).astype(np.intp)


def recorded_seasons(seasons: Array, size: int) -> Array:
    """Tell which parts of the year lie within about six weeks of some value."""
    seen = np.bincount(seasons, minlength=size) > 0
    reach = size // 8
    return np.convolve(np.pad(seen, reach, mode="wrap"), np.ones(2 * reach + 1), "valid") > 0


class SeasonalFitter:
    """Fits annual cycles to values ``y`` that occur ``counts`` times in ``seasons``."""

    def __init__(self, size: int) -> None:
        year = np.arange("2001", "2002", dtype="M8[M]" if size == 12 else "M8[D]").astype("M8[s]")
        frame = pd.DataFrame(index=pd.DatetimeIndex(year))
        self.level, self.shape = (
            make_design([Seasonal(harmonics).fit(year)], frame)
            for harmonics in (_HARMONICS[size], _SHAPE_HARMONICS)
        )
        self.constant = make_design([], frame)

    def fit(self, distribution: Distribution, method: str, *rows: Array) -> Estimate:
        """Fit by "mle" or "moments" to the rows ``y, counts, seasons``."""
        y, counts, seasons = rows
        if not distribution.parameters:
            return Estimate((), 0, True)
        if isinstance(distribution, ZeroInflated):
            amount = self.fit(distribution.base, method, *(column[y != 0] for column in rows))
            zeros = self._occurrence(y == 0, counts, seasons)
            return _joined(amount.params + zeros.params, amount, zeros)
        if distribution.name == "bernoulli":
            return self._occurrence(y == 1, counts, seasons)
        if method == "moments":
            return self._moments(distribution, *rows)
        # Where seasonal shapes are too much for the data, constant ones may not be.
        for shape in (self.shape, self.constant):
            designs = [self.level if p.name in _LEVELS else shape for p in distribution.parameters]
            estimate = _regress(distribution, designs, *rows)
            if estimate.converged:
                break
        return estimate

    def _occurrence(self, events: Array, counts: Array, seasons: Array) -> Estimate:
        totals = np.bincount(2 * seasons + events, counts)
        cells = np.flatnonzero(totals)
        rows = (cells % 2.0, totals[cells], cells // 2)
        return _regress(DISTRIBUTIONS["bernoulli"], [self.level], *rows)

    def _moments(self, distribution: Distribution, y: Array, *rows: Array) -> Estimate:
        """Smooth the moments over the year, and match them in each part of it.

        The normal and gamma likelihoods serve only as estimating equations: their solutions are
        the mean and variance whatever the distribution of the data.
        """
        counts, seasons = rows
        size = len(distribution.parameters)
        if distribution.support[0] == 0 and y.min() > 0:
            mean, sd, parts = self._positive_mean_and_sd(y, *rows)
            parts = parts[:size]
        else:
            parts = [_regress(_NORMAL, [self.level, self.level], y, *rows)]
            mean, sd = parts[0].params
        z = (y - mean[seasons]) / sd[seasons]
        moments = Moments(mean, sd**2, *np.average([z**3, z**4 - 3], axis=1, weights=counts))
        if distribution.name in _SKEWNESS_LIMITS:
            skew = _regress(_NORMAL, [self.shape, self.constant], z**3, *rows)
            moments = moments._replace(
                skewness=skew.params[0].clip(*_SKEWNESS_LIMITS[distribution.name])
            )
            parts.append(_less_one(skew))
        elif size > 2:
            parts.append(Estimate((), 1, True))
        return _joined(np.broadcast_arrays(*distribution.from_moments(moments)), *parts)

    def _positive_mean_and_sd(
        self, y: Array, counts: Array, seasons: Array
    ) -> tuple[Array, Array, list[Estimate]]:
        level = _regress(DISTRIBUTIONS["gamma"], [self.level, self.constant], y, counts, seasons)
        mean = level.params[0]
        relative = y / mean[seasons]
        # Heavy tails say less about a variance than normal ones; unweighted, it would be too rough.
        weights = counts * 2 / (2 + max(sample_moments(relative, counts).kurtosis, 0))
        spread = _regress(_NORMAL, [self.constant, self.level], relative, weights, seasons)
        return mean, mean * spread.params[1], [_less_one(level), _less_one(spread)]


def _regress(
    distribution: Distribution, designs: list[Design], y: Array, counts: Array, seasons: Array
) -> Estimate:
    by_row = [design._replace(matrix=design.matrix.T.take(seasons, axis=1).T) for design in designs]
    fit = fit_distribution(distribution, y, by_row, weights=counts, max_iter=60)
    predictors = [design.matrix @ coef for design, coef in zip(designs, fit.coefs, strict=True)]
    params = tuple(to_values(distribution.parameters, predictors))
    return Estimate(params, float(fit.edf.sum()), fit.converged)


def _joined(params: tuple, *parts: Estimate) -> Estimate:
    n_params = sum(part.n_params for part in parts)
    return Estimate(tuple(params), n_params, all(part.converged for part in parts))


def _less_one(estimate: Estimate) -> Estimate:
    """Discount the constant that a regression needed but the distribution does not use."""
    return estimate._replace(n_params=estimate.n_params - 1)
