"""Fits of one family and rotation to a `Sample`, without an estimator's checks."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, partial
from typing import Generic, TypeVar

import numpy as np

from skcopula._interface.types import Array
from skcopula._numerics.newton import Box, Matrix, Peak, distance, maximise, maximise_batch
from skcopula.copulas.observed import Sample
from skcopula.families import Copula, Family, PairCopula
from skcopula.families.rotation import quietly

# Tolerances on the log-likelihood: to compare fits, and to report one.
ROUGH, FINE = 5e-4, 1e-8
_COARSE = 0.5  # for the first search, on the coarse sample

Pair = TypeVar("Pair", bound=PairCopula, covariant=True)


@dataclass(frozen=True, eq=False)
class CopulaFit(Generic[Pair]):
    """A fitted copula with its log-likelihood.

    `converged` is false if the search ran out of steps or was stopped by a numerical limit.
    `curvature` lets a further search start where this one ended. `held_out` is the log-likelihood
    by cross-validation, if that was the criterion.
    """

    copula: Pair
    loglik: float
    converged: bool = True
    curvature: Matrix | None = None
    held_out: float | None = None


@quietly
def fit_copula(
    sample: Sample, family: Family, rotation: int = 0, tolerance: float = FINE
) -> CopulaFit:
    """Maximise the likelihood from each start, first on the coarse sample and then on all rows.

    Parameters
    ----------
    sample : Sample
    family : Family
    rotation : {0, 90, 180, 270}, default=0
    tolerance : float, default=1e-8
        Of the log-likelihood.

    Returns
    -------
    CopulaFit
    """
    copula = Copula(family, rotation)
    if not family.parameters:
        return CopulaFit(copula, 0.0)
    tau = copula.sign * sample.rough_tau
    guesses = family.starts(tau if family.signed else max(tau, 0.0))
    peaks = _explore(sample, copula, guesses)
    peaks += _explore(
        sample, copula, family.restarts(*at_coordinates(copula, peaks[0].ahead).params)
    )
    fits = (
        climb(
            sample,
            copula,
            peak.ahead,
            None if sample.coarse is sample else peak.curvature,
            tolerance,
        )
        for peak in _promising(sample, copula, peaks)
    )
    return max(fits, key=lambda fit: fit.loglik)


@quietly
def refit(sample: Sample, start: CopulaFit, tolerance: float = FINE) -> CopulaFit:
    """Climb to the nearest maximum of the likelihood, from a fit to this sample or a like one."""
    copula = start.copula
    if not isinstance(copula, Copula) or not copula.params:  # no parameters to move
        return start
    return climb(
        sample, copula, to_coordinates(copula.family, copula.params), start.curvature, tolerance
    )


@quietly
def climb(
    sample: Sample, copula: Copula, x: Iterable[float], curvature: Matrix | None, tolerance: float
) -> CopulaFit:
    """Search on all rows from the coordinates x."""
    function, box = partial(_mean_loglik, sample, copula), search_box(copula.family)
    peak = maximise(function, x, box, _per_row(tolerance, sample), curvature=curvature)
    loglik = float(peak.value) * sample.total_weight
    return _result(_exactly_at(copula, peak.x), loglik, peak.converged, peak.curvature)


def fit_at(sample: Sample, copula: Copula, x: Iterable[float], curvature: Matrix) -> CopulaFit:
    """Return the fit whose peak is known to lie at the coordinates x."""
    copula = _exactly_at(copula, x)
    return _result(copula, float(sample.loglik(copula)), True, curvature)


def _exactly_at(copula: Copula, x: Iterable[float]) -> Copula:
    """Return the copula at x. On a bound, take the limit: converting it back would round it."""
    family = copula.family
    searched = [
        parameter.limits[edges.index(place)] if place in edges else parameter.scale[1](place)
        for parameter, place, *edges in zip(family.parameters, x, *search_box(family), strict=True)
    ]
    return copula.with_params(*family.from_searched(*searched))


def _result(copula: Copula, loglik: float, converged: bool, curvature: Matrix) -> CopulaFit:
    converged = converged and not copula.family.cut_off(copula.params)
    return CopulaFit(copula, -np.inf if math.isnan(loglik) else loglik, converged, curvature)


def _per_row(tolerance: float, sample: Sample) -> float:
    """Scale a tolerance to the mean log-likelihood, no finer than rounding allows."""
    return max(tolerance / max(sample.n_rows, sample.total_weight), 1e-12)


def _mean_loglik(sample: Sample, copula: Copula, points: Array) -> Array:
    """Return the log-likelihood per row at coordinates of shape (k,) or (m, k)."""
    if points.ndim == 2 and len(points) > sample.copulas_at_once:
        parts = np.array_split(points, math.ceil(len(points) / sample.copulas_at_once))
        return np.concatenate([_mean_loglik(sample, copula, part) for part in parts])
    coordinates = points.T[..., None] if points.ndim == 2 else points
    return sample.loglik(at_coordinates(copula, coordinates)) / sample.total_weight


def _explore(sample: Sample, copula: Copula, guesses: list[tuple]) -> list[Peak]:
    """Search roughly, on the coarse sample, from each guess."""
    function = partial(_mean_loglik, sample.coarse, copula)
    starts = [to_coordinates(copula.family, guess) for guess in guesses]
    box, tolerance = search_box(copula.family), _per_row(_COARSE, sample)
    if len(starts) > 1:
        return maximise_batch(lambda points, _: function(points), starts, box, tolerance)
    return [maximise(function, start, box, tolerance) for start in starts]


def _promising(sample: Sample, copula: Copula, peaks: list[Peak]) -> list[Peak]:
    """Drop the searches that ended where an earlier one did, or far below the best."""
    peaks = [
        peak
        for i, peak in enumerate(peaks)
        if all(distance(peak.ahead, other.ahead) > 0.05 for other in peaks[:i])
    ]
    if len(peaks) == 1:
        return peaks
    # Compare on all rows: on the coarse sample, a spike on one heavy row looks like a high peak.
    logliks = [sample.loglik(at_coordinates(copula, peak.ahead)) for peak in peaks]
    return [
        peak
        for peak, loglik in zip(peaks, logliks, strict=True)
        if not loglik < np.nanmax(logliks) - 10
    ]


def to_coordinates(family: Family, params: tuple) -> Array:
    """Return the place of some parameter values on the scales of the search."""
    pairs = zip(family.parameters, family.to_searched(*params), strict=True)
    return np.array([parameter.scale[0](value) for parameter, value in pairs])


def at_coordinates(copula: Copula, coordinates: Iterable) -> Copula:
    """Return the copula at other coordinates, which run along the first axis."""
    pairs = zip(copula.family.parameters, coordinates, strict=True)
    searched = (np.minimum(parameter.scale[1](x), parameter.limits[1]) for parameter, x in pairs)
    return copula.with_params(*copula.family.from_searched(*searched))


@cache
def search_box(family: Family) -> Box:
    """Return the least and the greatest coordinates that a fit tries."""
    lower, upper = np.transpose(
        [parameter.scale[0](np.array(parameter.limits)) for parameter in family.parameters]
    )
    return lower.tolist(), upper.tolist()
