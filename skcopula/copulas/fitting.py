"""Fits of one family and rotation to a `Sample`, without an estimator's checks."""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from skcopula._typing import Array
from skcopula.copulas._newton import maximize
from skcopula.copulas.sample import Sample
from skcopula.families import Copula, Family
from skcopula.families.rotation import quietly

# Tolerances on the log-likelihood: to compare fits, and to report one.
ROUGH, FINE = 1e-4, 1e-9


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted copula with its log-likelihood.

    `converged` is false if the search ran out of steps or was stopped by a numerical limit.
    `curvature` lets a further search start where this one ended.
    """

    copula: Copula
    loglik: float
    converged: bool = True
    curvature: Array | None = None

    @property
    def aic(self) -> float:
        """Akaike's criterion."""
        return 2 * len(self.copula.params) - 2 * self.loglik

    def bic(self, n: float) -> float:
        """Return the Bayesian criterion for a sample of size n."""
        return float(np.log(n)) * len(self.copula.params) - 2 * self.loglik


def fit_copula(sample: Sample, family: Family, rotation: int = 0, tolerance: float = FINE) -> Fit:
    """Maximise the likelihood from each start, first on the coarse sample and then on all rows."""
    copula = Copula(family, rotation)
    if not family.parameters:
        return Fit(copula, 0.0)
    tau = copula.sign * np.arcsin(sample.correlation) * 2 / np.pi
    starts = [
        Fit(copula.with_params(*start), np.nan)
        for start in family.starts(tau if family.signed else max(tau, 0.0))
    ]
    if sample.coarse is not sample:
        starts = _distinct(
            [
                refit(sample.coarse, start, 0.02 * sample.coarse.n_rows / sample.n_rows)
                for start in starts
            ]
        )
    return max((refit(sample, start, tolerance) for start in starts), key=lambda fit: fit.loglik)


@quietly
def refit(sample: Sample, start: Fit, tolerance: float = FINE) -> Fit:
    """Climb to the nearest maximum of the likelihood, from a fit to this sample or a like one."""
    copula, family = start.copula, start.copula.family
    if not family.parameters:
        return start
    peak, converged = maximize(
        partial(_mean_loglik, sample, copula),
        to_coordinates(copula),
        search_box(family),
        max(tolerance / sample.n_rows, 1e-14),
        start.curvature,
    )
    params = [float(value) for value in at_coordinates(copula, peak.x).params]
    for j, parameter in enumerate(family.parameters):
        for edge, limit in zip(search_box(family), parameter.limits, strict=True):
            if peak.x[j] == edge[j]:
                params[j] = float(limit)  # the way back from a coordinate rounds
        converged &= not parameter.is_cut_off(params[j])
    loglik = float(peak.value) * sample.total_weight
    return Fit(
        copula.with_params(*params),
        -np.inf if np.isnan(loglik) else loglik,
        converged,
        peak.curvature,
    )


def _mean_loglik(sample: Sample, copula: Copula, points: Array) -> Array:
    return sample.loglik(at_coordinates(copula, points.T[..., None])) / sample.total_weight


def _distinct(fits: list[Fit]) -> list[Fit]:
    """Drop fits that have reached the same peak as an earlier one."""
    places = [to_coordinates(fit.copula) for fit in fits] if len(fits) > 1 else []
    return [
        fit
        for i, fit in enumerate(fits)
        if all(np.abs(places[i] - other).max() > 0.05 for other in places[:i])
    ]


def to_coordinates(copula: Copula) -> Array:
    """Return a copula's place on the scales of the search."""
    pairs = zip(copula.family.parameters, copula.params, strict=True)
    return np.array([parameter.scale[0](value) for parameter, value in pairs])


def at_coordinates(copula: Copula, coordinates: Array) -> Copula:
    """Return the copula at other coordinates, which run along the first axis."""
    pairs = zip(copula.family.parameters, coordinates, strict=True)
    return copula.with_params(
        *(np.minimum(parameter.scale[1](x), parameter.limits[1]) for parameter, x in pairs)
    )


@cache
def search_box(family: Family) -> tuple[Array, Array]:
    """Return the least and the greatest coordinates that a fit tries."""
    lower, upper = np.transpose(
        [parameter.scale[0](np.array(parameter.limits)) for parameter in family.parameters]
    )
    return lower, upper
