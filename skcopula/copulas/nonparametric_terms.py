"""The terms of the nonparametric copula's log-density, and the prior that keeps it smooth.

The log-density is a sum of products of waves in the two normal scores. The first product alone
gives the Gaussian copula. The others have normal priors that narrow as the waves shorten, at a rate
that is estimated. In a seasonal fit, the coefficients of the longer waves also follow harmonics of
the year.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.special import ndtr

from skcopula._interface.types import Array
from skcopula._record.years import harmonics
from skcopula.copulas.nonparametric_cells import make_axis

_N_WAVES = 12
_N_HARMONICS = 3
_WAVE_SPAN = 2.0  # the normal score beyond which the waves level off

# The prior means and precisions of the smoothing parameters. They are the log variances of the
# Gaussian term and of the others, and the rate at which that falls with a product's order; the
# same three for the seasonal parts; and the rate at which those fall with the harmonic.
_USUAL = np.array([0.0, -1, 4, -4, -6, 2.5, 3])
_PRECISION = np.array([0.1, 0.1, 1, 0.1, 0.1, 1, 0.5])


class WaveTerms(NamedTuple):
    """The terms of a model, and the prior of their coefficients."""

    waves: Array  # the orders, from 1, of the two waves in each product
    product: Array  # for each coefficient, its product
    season: Array  # and its column among a constant and the harmonics
    design: Array  # its log prior variance is this row times the smoothing parameters
    usual: Array  # the prior mean of the smoothing parameters
    precision: Array  # and their prior precision


def posterior(terms: WaveTerms, smoothing: Array, information: Array) -> tuple[Array, Array, float]:
    """Return the prior deviations; in their units, the covariance and its inverse's log-det."""
    scale = np.exp(terms.design @ smoothing / 2)
    root, _ = lapack.dpotrf(information * scale * scale[:, None] + np.eye(len(scale)))
    inverse, _ = lapack.dtrtri(root)
    return scale, inverse @ inverse.T, 2 * float(np.log(root.diagonal()).sum())


def smoothed(terms: WaveTerms, smoothing: Array, target: Array, information: Array) -> Array:
    """Climb the marginal likelihood of the quadratic approximation by Fisher's scoring.

    It takes at most three steps, since the approximation changes with the next coefficients.
    """
    for _ in range(3):
        scale, covariance, _ = posterior(terms, smoothing, information)
        mean, learnt = covariance @ (scale * target), np.eye(len(scale)) - covariance
        gradient = (mean**2 - learnt.diagonal()) @ terms.design / 2
        gradient -= terms.precision * (smoothing - terms.usual)
        curvature = terms.design.T @ learnt**2 @ terms.design / 2 + np.diag(terms.precision)
        step = np.linalg.solve(curvature, gradient)
        smoothing = smoothing + step / max(np.abs(terms.design @ step).max() / 3, 1)
        if step @ gradient < 0.2:
            break
    return smoothing


def season_basis(phase: Array) -> Array:
    """Return a constant and the harmonics at some times of year."""
    return np.column_stack([np.ones(len(phase)), harmonics(phase, _N_HARMONICS)])


def waves_at(scores: Array) -> Array:
    """Return the orthonormal waves at some normal scores, with a column for each order from 0."""
    return _waves(scores) @ _orthonormal()


def _waves(scores: Array) -> Array:
    """Return a constant, the score itself, and ever shorter waves that level off in the tails."""
    waves = np.cos(np.pi * ndtr(scores / _WAVE_SPAN)[:, None] * np.arange(_N_WAVES + 1))
    waves[:, 1] = scores
    return waves


@cache
def _orthonormal() -> Array:
    """Return the matrix that makes the waves orthonormal for a standard normal score."""
    axis = make_axis(200, 5.0)
    waves = _waves(axis.scores)
    return np.linalg.inv(np.linalg.cholesky(waves.T * axis.masses @ waves)).T


@cache
def make_terms(order: int, seasonal: bool) -> WaveTerms:
    """List the products of waves whose orders multiply to at most `order`."""
    orders = range(1, min(order, _N_WAVES) + 1)
    waves = np.array([(i, j) for i in orders for j in orders if i * j <= order]).T
    rows = []
    for season in range(1 + 2 * _N_HARMONICS * seasonal):
        harmonic = (season + 1) // 2
        for product, (i, j) in enumerate(waves.T):
            gaussian, roughness = i * j == 1, np.log(max(i * j / 2, 1))
            if not season:
                design = [gaussian, not gaussian, -roughness, 0, 0, 0, 0]
            elif i * j * harmonic <= 9:
                design = [0, 0, 0, gaussian, not gaussian, -roughness, -np.log(harmonic)]
            else:
                continue
            rows.append((product, season, *design))
    table, kept = np.array(rows), slice(None if seasonal else 3)
    product, season = table[:, :2].T.astype(int)
    return WaveTerms(waves, product, season, table[:, 2:][:, kept], _USUAL[kept], _PRECISION[kept])
