"""The nonparametric fit: a log-density whose smoothness maximises the marginal likelihood.

The log-density is a sum of the terms in `nonparametric_terms`, plus whatever function of each score
alone makes the margins uniform.

The shared Newton method does not suit this search: there are dozens of coefficients, the penalty is
estimated anew between steps, and each trial's margins are balanced starting from the last one's.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skcopula._interface.types import Array
from skcopula.copulas.fitting import CopulaFit
from skcopula.copulas.nonparametric_balance import (
    balance,
    balanced_slopes,
    exact_density,
    marginal_variance,
)
from skcopula.copulas.nonparametric_cells import Cells, make_axis
from skcopula.copulas.nonparametric_terms import (
    make_terms,
    posterior,
    season_basis,
    smoothed,
    waves_at,
)
from skcopula.copulas.observed import Sample
from skcopula.families.grid import KNOT_MASSES, KNOT_SCORES, GridCopula

_N_GROUPS = 12  # parts of the year in which rows are counted
_N_ANCHORS = 24  # times of year at which the result is tabulated
_CLEAR_EVIDENCE = 2.0  # the gain in log marginal likelihood that seasons must bring
_MAX_ITERATIONS = 60
_TOLERANCE = 0.1  # of the penalised log-likelihood

# Up to a number of rows: the cells along an axis, the normal score that they reach, and the highest
# order of a product.
_GRIDS = {400: (20, 2.6, 12), 2500: (24, 3.0, 16), np.inf: (32, 3.4, 24)}
_STRONG = 0.75  # the correlation from which counting in cells blurs the ridge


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
    scale, covariance, _ = posterior(model.terms, peak.smoothing, model.derivatives(peak.point)[1])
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
        self.axis, self.terms = make_axis(n_cells, reach), make_terms(order, phase is not None)
        groups, self.seasons = np.zeros(sample.n_rows, int), np.ones((1, 1))
        if phase is not None:
            groups = np.unique((phase * _N_GROUPS).astype(int), return_inverse=True)[1]
            sums = np.array(
                [np.bincount(groups, x * sample.weights) for x in season_basis(phase).T]
            )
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
            last, change = change, smoothed(terms, smoothing, target, information) - smoothing
            pace /= 2 if change @ last < 0 else 1  # damp the smoothing if it oscillates
            smoothing = smoothing + pace * change
            scale, covariance, log_det = posterior(terms, smoothing, information)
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
            seasons = season_basis(np.arange(_N_ANCHORS) / _N_ANCHORS)
        knots = np.clip(KNOT_SCORES, scores[0], scores[-1])
        first, second = self._factors(knots)
        logs = first * self._by_group(point.coefficients, seasons)[:, None] @ second.T
        shifts = np.array([np.interp(knots, scores, row) for row in point.shifts])
        nearest = np.argmax(seasons @ self.seasons.T, axis=1)
        table, _ = balance(power * logs, KNOT_MASSES, power * shifts[nearest], 1e-3)
        # The weight of a third of a row is spread evenly, so that the density is nowhere zero.
        return exact_density(table, KNOT_MASSES, 1 / (3 * self.size + 3))

    def _factors(self, scores: Array) -> tuple[Array, Array]:
        waves = waves_at(scores)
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
