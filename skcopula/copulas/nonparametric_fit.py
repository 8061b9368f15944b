"""The nonparametric fit: a log-density whose smoothness maximises the marginal likelihood.

The log-density is a sum of products of waves in the two normal scores, plus whatever function of
each score alone makes the margins uniform. The first product alone gives the Gaussian copula. The
others have normal priors that narrow as the waves shorten, at a rate that is estimated. In a
seasonal fit, the coefficients of the longer waves also follow harmonics of the year.

The shared Newton method does not suit this search: there are dozens of coefficients, the penalty is
estimated anew between steps, and each trial's margins are balanced starting from the last one's.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.special import ndtr

from skcopula._interface.types import Array
from skcopula._record.years import harmonics
from skcopula.copulas.fitting import CopulaFit
from skcopula.copulas.nonparametric_balance import (
    balance,
    balanced_slopes,
    exact_density,
    marginal_variance,
)
from skcopula.copulas.nonparametric_cells import Cells, make_axis
from skcopula.copulas.observed import Sample
from skcopula.families.grid import KNOT_MASSES, KNOT_SCORES, GridCopula

_N_WAVES = 12
_N_HARMONICS = 3
_N_GROUPS = 12  # parts of the year in which rows are counted
_N_ANCHORS = 24  # times of year at which the result is tabulated
_CLEAR_EVIDENCE = 2.0  # the gain in log marginal likelihood that seasons must bring
_MAX_ITERATIONS = 60
_TOLERANCE = 0.1  # of the penalised log-likelihood
_WAVE_SPAN = 2.0  # the normal score beyond which the waves level off

# Up to a number of rows: the cells along an axis, the normal score that they reach, and the highest
# order of a product.
_GRIDS = {400: (20, 2.6, 12), 2500: (24, 3.0, 16), np.inf: (32, 3.4, 24)}
_STRONG = 0.75  # the correlation from which counting in cells blurs the ridge

# The prior means and precisions of the smoothing parameters. They are the log variances of the
# Gaussian term and of the others, and the rate at which that falls with a product's order; the
# same three for the seasonal parts; and the rate at which those fall with the harmonic.
_USUAL = np.array([0.0, -1, 4, -4, -6, 2.5, 3])
_PRECISION = np.array([0.1, 0.1, 1, 0.1, 0.1, 1, 0.5])


class _WaveTerms(NamedTuple):
    """The terms of a model, and the prior of their coefficients."""

    waves: Array  # the orders, from 1, of the two waves in each product
    product: Array  # for each coefficient, its product
    season: Array  # and its column among a constant and the harmonics
    design: Array  # its log prior variance is this row times the smoothing parameters
    usual: Array  # the prior mean of the smoothing parameters
    precision: Array  # and their prior precision


class _Iterate(NamedTuple):
    """Coefficients, with the balanced tables that they give and the log-likelihood of those."""

    coefficients: Array
    table: Array
    shifts: Array
    loglik: float


class _Solution(NamedTuple):
    point: _Iterate
    smoothing: Array
    n_params: float
    evidence: float
    converged: bool


def fit_grid(sample: Sample, phase: Array | None = None) -> CopulaFit[GridCopula]:
    """Fit a nonparametric copula; with the rows' times of year, a seasonal one if they show it."""
    model, peak = _fit_constant(sample)
    if phase is not None and np.ptp(phase) > 1 / _N_GROUPS:
        seasonal = _GridModel(sample, phase)
        shifts = peak.point.shifts.repeat(len(seasonal.seasons), axis=0)
        rival = seasonal.climb(peak.point.coefficients, shifts, peak.smoothing)
        if rival.evidence > peak.evidence + _CLEAR_EVIDENCE:
            model, peak = seasonal, rival

    def fit_at(sharpness: float) -> CopulaFit[GridCopula]:
        copula = GridCopula(model.tabulate(peak.point, np.exp(sharpness)), peak.n_params)
        return CopulaFit(copula, float(sample.loglik(copula, phase)), peak.converged)

    if abs(sample.correlation) < _STRONG:
        return fit_at(0)
    # Cells blur very strong dependence, so the fit is sharpened by the likelihood of the rows.
    fit = _sharpest(fit_at, sample)
    return replace(fit, converged=False) if fit.copula.is_on_limit else fit


def tau_error(sample: Sample, ranks: bool) -> float:
    """Return the standard error of a constant fit's tau; with `ranks`, for estimated margins."""
    model, peak = _fit_constant(sample)
    table, masses = peak.point.table[0], model.axis.masses
    below = np.tri(len(masses)) - np.eye(len(masses)) / 2
    middles = below @ masses
    # The slope of tau in each cell's log-probability.
    influence = table * (8 * below @ table @ below.T - 4 * np.add.outer(middles, middles))
    slopes, _ = balanced_slopes(peak.point.table, masses, model.first, model.second)
    scale, covariance, _ = _posterior(model.terms, peak.smoothing, model.derivatives(peak.point)[1])
    gradient = scale * np.tensordot(influence, next(slopes))
    variance = gradient @ covariance @ gradient
    if ranks:
        variance += marginal_variance(table, masses, influence) / model.size
    return float(np.sqrt(variance))


def _fit_constant(sample: Sample) -> tuple["_GridModel", _Solution]:
    """Climb from the Gaussian copula."""
    model = _GridModel(sample)
    rho = np.clip(sample.correlation, -0.95, 0.95)
    strength = rho / (1 - rho**2)
    shifts = -rho * strength / 2 * model.axis.scores[None] ** 2
    return model, model.climb(np.array([strength]), shifts, np.empty(0))


def _sharpest(
    fit_at: Callable[[float], CopulaFit[GridCopula]], sample: Sample
) -> CopulaFit[GridCopula]:
    """Maximise the likelihood over the log of a factor on the log-density, by a parabola.

    Each trial builds a whole table, so this takes at most four where Newton's method takes more.
    """
    step = min(0.01 / (1 - abs(sample.correlation)), 0.6)
    fits = [fit_at(k * step) for k in range(3)]
    low, middle, high = (fit.loglik for fit in fits)
    if middle > max(low, high):
        fits.append(fit_at(step * (1 + (high - low) / (4 * middle - 2 * low - 2 * high))))
    return max(fits, key=lambda fit: fit.loglik)


class _GridModel:
    """The penalised likelihood of a sample."""

    def __init__(self, sample: Sample, phase: Array | None = None) -> None:
        self.size = sample.total_weight
        n_cells, reach, order = next(grid for rows, grid in _GRIDS.items() if self.size <= rows)
        self.axis, self.terms = make_axis(n_cells, reach), _make_terms(order, phase is not None)
        groups, self.seasons = np.zeros(sample.n_rows, int), np.ones((1, 1))
        if phase is not None:
            groups = np.unique((phase * _N_GROUPS).astype(int), return_inverse=True)[1]
            sums = np.array([np.bincount(groups, x * sample.weights) for x in _seasons(phase).T])
            self.seasons = (sums / sums[0]).T
        self.cells = Cells(sample, self.axis, groups)
        self.first, self.second = self._factors(self.axis.scores)

    def climb(self, coefficients: Array, shifts: Array, smoothing: Array) -> _Solution:
        """Fit coefficients and smoothing by turns, from the first ones of each."""
        terms = self.terms
        smoothing = np.r_[smoothing, terms.usual[len(smoothing) :]]
        point = self._at(np.pad(coefficients, (0, len(terms.product) - len(coefficients))), shifts)
        change, pace = np.zeros(len(smoothing)), 1.0
        for _ in range(_MAX_ITERATIONS):
            gradient, information, drift = self.derivatives(point)
            target = gradient + information @ point.coefficients
            last, change = change, _smooth(terms, smoothing, target, information) - smoothing
            pace /= 2 if change @ last < 0 else 1  # damp the smoothing if it oscillates
            smoothing = smoothing + pace * change
            scale, covariance, log_det = _posterior(terms, smoothing, information)
            step = scale * (covariance @ (scale * target)) - point.coefficients
            start = _penalised(point, scale)
            for _ in range(12):
                moved = (drift @ self._by_group(step, self.seasons)[..., None])[..., 0]
                trial = self._at(point.coefficients + step, point.shifts + moved)
                if _penalised(trial, scale) >= start:
                    point = trial
                    break
                step /= 3
            converged = _penalised(point, scale) - start < _TOLERANCE
            if converged:
                break
        surprise = terms.precision @ (smoothing - terms.usual) ** 2
        evidence = _penalised(point, scale) - (log_det + surprise) / 2
        n_params = float(len(scale) - covariance.trace())
        return _Solution(point, smoothing, n_params, evidence, converged)

    def tabulate(self, point: _Iterate, power: float) -> Array:
        """Return the density at the knots and anchors of a `GridCopula`, raised to a power."""
        scores, seasons = self.axis.scores, self.seasons
        if seasons.shape[1] > 1:
            seasons = _seasons(np.arange(_N_ANCHORS) / _N_ANCHORS)
        knots = np.clip(KNOT_SCORES, scores[0], scores[-1])
        first, second = self._factors(knots)
        logs = first * self._by_group(point.coefficients, seasons)[:, None] @ second.T
        shifts = np.array([np.interp(knots, scores, row) for row in point.shifts])
        nearest = np.argmax(seasons @ self.seasons.T, axis=1)
        table, _ = balance(power * logs, KNOT_MASSES, power * shifts[nearest], 1e-3)
        # The weight of a third of a row is spread evenly, so that the density is nowhere zero.
        return exact_density(table, KNOT_MASSES, 1 / (3 * self.size + 3))

    def _factors(self, scores: Array) -> tuple[Array, Array]:
        waves = _waves(scores) @ _orthonormal()
        return waves.take(self.terms.waves[0], axis=1), waves.take(self.terms.waves[1], axis=1)

    def _by_group(self, coefficients: Array, seasons: Array) -> Array:
        """Return the coefficient of each product in each part of the year."""
        matrix = np.zeros((seasons.shape[1], self.terms.waves.shape[1]))
        matrix[self.terms.season, self.terms.product] = coefficients
        return seasons @ matrix

    def _at(self, coefficients: Array, shifts: Array) -> _Iterate:
        logs = self.first * self._by_group(coefficients, self.seasons)[:, None] @ self.second.T
        table, shifts = balance(logs, self.axis.masses, shifts, min(1e-2, 0.3 / self.size))
        return _Iterate(coefficients, table, shifts, self.cells.loglik(table))

    def derivatives(self, point: _Iterate) -> tuple[Array, Array, Array]:
        """Return the gradient, the information, and the slopes of the shifts."""
        slopes, drift = balanced_slopes(point.table, self.axis.masses, self.first, self.second)
        gradient, information = self.cells.derivatives(point.table, slopes)
        product, seasons = self.terms.product, self.seasons[:, self.terms.season]
        if len(product) == gradient.shape[1]:
            return gradient[0], information[0], drift
        information = information.take(product, axis=1).take(product, axis=2)
        information = np.einsum("gi,gij,gj->ij", seasons, information, seasons)
        return (gradient[:, product] * seasons).sum(axis=0), information, drift


def _penalised(point: _Iterate, scale: Array) -> float:
    standard = point.coefficients / scale
    return point.loglik - float(standard @ standard) / 2


def _posterior(
    terms: _WaveTerms, smoothing: Array, information: Array
) -> tuple[Array, Array, float]:
    """Return the prior deviations; in their units, the covariance and its inverse's log-det."""
    scale = np.exp(terms.design @ smoothing / 2)
    root, _ = lapack.dpotrf(information * scale * scale[:, None] + np.eye(len(scale)))
    inverse, _ = lapack.dtrtri(root)
    return scale, inverse @ inverse.T, 2 * float(np.log(root.diagonal()).sum())


def _smooth(terms: _WaveTerms, smoothing: Array, target: Array, information: Array) -> Array:
    """Climb the marginal likelihood of the quadratic approximation by Fisher's scoring.

    It takes at most three steps, since the approximation changes with the next coefficients.
    """
    for _ in range(3):
        scale, covariance, _ = _posterior(terms, smoothing, information)
        mean, learnt = covariance @ (scale * target), np.eye(len(scale)) - covariance
        gradient = (mean**2 - learnt.diagonal()) @ terms.design / 2
        gradient -= terms.precision * (smoothing - terms.usual)
        curvature = terms.design.T @ learnt**2 @ terms.design / 2 + np.diag(terms.precision)
        step = np.linalg.solve(curvature, gradient)
        smoothing = smoothing + step / max(np.abs(terms.design @ step).max() / 3, 1)
        if step @ gradient < 0.2:
            break
    return smoothing


def _seasons(phase: Array) -> Array:
    return np.column_stack([np.ones(len(phase)), harmonics(phase, _N_HARMONICS)])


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
def _make_terms(order: int, seasonal: bool) -> _WaveTerms:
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
    return _WaveTerms(waves, product, season, table[:, 2:][:, kept], _USUAL[kept], _PRECISION[kept])
