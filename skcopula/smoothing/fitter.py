"""The penalised-likelihood fitter: safe Newton steps, with the smoothing chosen along the way.

statsmodels' GAM has one predictor and no REML, and our bounded Newton is for a few variables.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from skcopula._interface.types import Array
from skcopula._numerics.linalg import positive_power
from skcopula.smoothing.arrow import Arrow, invert
from skcopula.smoothing.constraints import project
from skcopula.smoothing.covariance import Covariance, widen
from skcopula.smoothing.criteria import WorkingModel
from skcopula.smoothing.level_fitting import LevelModel, LevelObjective, make_objective
from skcopula.smoothing.objective import Design, Expansion, Likelihood, Objective, spans

Smoothing = str | float | Sequence[float] | Array

# Thresholds on the gain in log-likelihood that the next Newton step promises.
_CONVERGED = 1e-8
_NEGLIGIBLE = 1e-4
_SLIGHT = 2.0
# Where no step gains, the fit counts as a maximum if it is within half a standard error of one.
_STALLED = 0.125
# A fit that takes this many steps is creeping towards a bound, and will never settle tightly.
_CREEPING = 40


class PenalizedFit(NamedTuple):
    """The result of :func:`fit_penalized`.

    Attributes
    ----------
    coef : ndarray of shape (n_coefficients,)
        The coefficients of all predictors, end to end. Pass it as ``start`` for a warm start.
    spans : list of slice
        Where each predictor's coefficients lie.
    loglik : float
        The weighted log-likelihood, without the penalty.
    covariance : ndarray or BlockCovariance of shape (n_coefficients, n_coefficients)
        The posterior covariance: the inverse of the observed information plus the penalty, widened
        for the uncertainty of any smoothing that was chosen.
    edf : ndarray of shape (n_coefficients,)
        Each coefficient's effective degrees of freedom; 1 where there is no penalty.
    smoothing : ndarray of shape (n_penalties,)
    converged : bool
    n_iter : int
    inverse : ndarray or BlockCovariance of shape (n_coefficients, n_coefficients)
        The inverse of the information plus the penalty, which turns a score into a move.
    penalty : ndarray of shape (n_coefficients,)
        The diagonal of the whole penalty.
    doubt : ndarray of shape (n_coefficients, n_chosen)
        ``doubt @ doubt.T`` is the part of ``covariance`` that is owed to choosing the smoothing.
    scores : ndarray of shape (K, n_rows)
        The slope of each row's log-likelihood in each predictor, before weighting.
    unconstrained : ndarray of shape (n_coefficients,)
        Where one Newton step would take ``coef`` if the constraints were lifted.
    inflation : ndarray of shape (n_coefficients,)
        The factor by which the memory of dated rows has multiplied each coefficient's variance.
    """

    coef: Array
    spans: list[slice]
    loglik: float
    covariance: Any
    edf: Array
    smoothing: Array
    converged: bool
    n_iter: int
    inverse: Any
    penalty: Array
    doubt: Array
    scores: Array
    unconstrained: Array
    inflation: Array

    def part(self, span: slice) -> "PenalizedFit":
        """Return the fit of the predictors whose coefficients lie in a span.

        Parameters
        ----------
        span : slice

        Returns
        -------
        PenalizedFit
            Its ``loglik`` and ``smoothing`` are still those of the whole.
        """
        inside = [k for k, own in enumerate(self.spans) if span.start <= own.start < span.stop]
        return self._replace(
            coef=self.coef[span],
            spans=spans([self.spans[k].stop - self.spans[k].start for k in inside]),
            covariance=self.covariance[span, span],
            edf=self.edf[span],
            inverse=self.inverse[span, span],
            penalty=self.penalty[span],
            doubt=self.doubt[span],
            scores=self.scores[inside],
            unconstrained=self.unconstrained[span],
            inflation=self.inflation[span],
        )

    @property
    def coefs(self) -> list[Array]:
        """The coefficients of each predictor."""
        return [self.coef[span] for span in self.spans]

    @property
    def aic(self) -> float:
        """Akaike's criterion, with the effective degrees of freedom."""
        return 2 * float(self.edf.sum() - self.loglik)


def fit_penalized(
    likelihood: Likelihood,
    designs: Sequence[Design],
    start: Array,
    *,
    weights: Array | None = None,
    smoothing: Smoothing = "reml",
    smoothing_start: Array | None = None,
    max_step: Array | float = np.inf,
    max_iter: int = 200,
    last_gain: float = 0.0,
) -> PenalizedFit:
    """Maximise a penalised log-likelihood of several linear predictors.

    Each iteration expands the log-likelihood to second order, chooses the smoothing that is best
    for that expansion, and takes a Newton step, shortened until it gains. Where no maximum exists,
    as under separation, the fit ends with finite coefficients once nothing is left to gain.

    Parameters
    ----------
    likelihood : callable
        ``likelihood(eta, rows)`` takes the K predictors, shape (K, m), of the m rows that ``rows``
        indexes. It returns their log-likelihoods (m,), gradients (K, m) and Hessians (K, K, m).
    designs : sequence of Design
        One for each predictor.
    start : ndarray of shape (n_coefficients,)
    weights : ndarray of shape (n_rows,), optional
        How many times each row counts. Rows of weight 0 are never evaluated.
    smoothing : {"reml", "aic"}, float or sequence of float
        A criterion, or fixed smoothing parameters: one for all penalties or one for each.
    smoothing_start : ndarray of shape (n_penalties,), optional
        Where the criterion's search begins.
    max_step : float or ndarray of shape (K,)
        The most that a step may at first move each predictor, as a root mean square over the rows.
    max_iter : int
    last_gain : float
        A short step that promises less log-likelihood than this is the last, and is not checked
        by another pass over the rows.

    Returns
    -------
    PenalizedFit
        It is for the caller to warn if ``converged`` is false.
    """
    objective = make_objective(likelihood, designs, weights)
    smoother = _Smoother(objective, smoothing, smoothing_start)
    first = objective.expand(np.asarray(start, dtype=float))
    if first.loglik == -np.inf:
        raise ValueError(
            "The likelihood is not finite at the starting values. Look for extreme or impossible "
            "values in the data, or choose another distribution."
        )
    maximise = partial(
        _maximise, objective, max_step=max_step, max_iter=max_iter, last_gain=last_gain
    )
    fit, last = maximise(first, smoother)
    if smoother.criterion == "aic":
        # AIC often has a smooth minimum and a wiggly one, so approach it from no smoothing too.
        light = np.exp(smoother.model(last).lowest)
        _, wiggly = maximise(last, _Smoother(objective, light, None))
        other, _ = maximise(wiggly, _Smoother(objective, "aic", light))
        return min(fit, other, key=lambda each: (not each.converged, each.aic))
    return fit


def _maximise(
    objective: Objective,
    current: Expansion,
    smoother: "_Smoother",
    max_step: Array | float,
    max_iter: int,
    last_gain: float = 0.0,
) -> tuple[PenalizedFit, Expansion]:
    """Climb from ``current``; return the fit, and the expansion at which it ended."""
    converged, n_iter, held = False, 0, None
    while not converged and n_iter < max_iter:
        n_iter += 1
        penalty = smoother.penalty(current)
        slope = current.gradient + smoother.tilt - penalty * current.coef
        inverse = invert(current.information, penalty)
        step = inverse @ slope
        if len(objective.constraints):
            move, held = project(current.coef + step, inverse, objective.constraints)
            step = step + move
        gain = slope @ step / 2 / objective.mean_weight
        smoother.observe(gain)
        converged = smoother.free and bool(
            gain < (_CONVERGED if n_iter < _CREEPING else _NEGLIGIBLE)
        )
        near = last_gain > 0 and smoother.free and gain < last_gain and np.abs(step).max() < 0.3
        if near or (converged and np.abs(step).max() < 1e-4):
            current, converged = _extrapolate(current, step), True
            break
        if (excess := (objective.movement(step) / max_step).max()) > 1:
            # Under separation the predictor has far to go, so the limit grows each time it is hit.
            step, max_step = step / excess, 1.5 * max_step
        better = _line_search(objective, current, step, penalty, smoother.tilt)
        if better is None and smoother.free:
            converged = bool(gain < _STALLED)
            break
        current = better or current
    inverse, edf = _posterior(current, penalty)
    doubt = np.empty((len(edf), 0))
    if smoother.criterion is not None:
        doubt = smoother.model(current).doubt(np.log(smoother.values))
    unconstrained = current.coef
    if held is not None:
        edf = edf - sum(direction * (current.information @ direction) for direction in held.T)
        unconstrained = current.coef - move
    fit = PenalizedFit(
        coef=current.coef,
        spans=objective.spans,
        loglik=current.loglik,
        covariance=widen(inverse, doubt),
        edf=edf,
        smoothing=smoother.values,
        converged=converged,
        n_iter=n_iter,
        inverse=inverse,
        penalty=penalty,
        doubt=doubt,
        scores=current.scores,
        unconstrained=unconstrained,
        inflation=np.ones(len(edf)),
    )
    return fit, current


def _posterior(expansion: Expansion, penalty: Array) -> tuple[Covariance, Array]:
    """Return the covariance given the smoothing, and each coefficient's degrees of freedom."""
    if isinstance(expansion.information, Arrow):
        inverse = invert(expansion.information, penalty)
        return inverse, 1 - penalty * inverse.diagonal()
    information = positive_power(expansion.information, 1, floor=0.0)
    dense = positive_power(information + np.diag(penalty), -1)
    return dense, (dense * information).sum(axis=1)


def _extrapolate(current: Expansion, step: Array) -> Expansion:
    """Take a step so short that the expansion is exact, which saves a pass over the rows."""
    gradient = current.gradient - current.information @ step
    loglik = current.loglik + float(step @ (current.gradient + gradient)) / 2
    return current._replace(coef=current.coef + step, loglik=loglik, gradient=gradient)


def _line_search(
    objective: Objective, current: Expansion, step: Array, penalty: Array, tilt: Array
) -> Expansion | None:
    """Shorten a step until the penalised log-likelihood rises; None if it never does by much."""
    baseline = current.loglik - penalty @ current.coef**2 / 2
    rate = (current.gradient + tilt - penalty * current.coef) @ step
    for length in np.cumprod([1, 0.5, 0.5, *[0.25] * 30]):
        # At a kink, ever shorter steps would go on gaining next to nothing.
        least = 0.0 if length == 1 else _NEGLIGIBLE * objective.mean_weight
        if length * rate < least:
            break
        trial = objective.expand(current.coef + length * step)
        height = trial.loglik + length * (tilt @ step) - penalty @ trial.coef**2 / 2
        if height > baseline + least:
            return trial
    return None


class _Smoother:
    """Keeps the smoothing parameters, and revises them until they settle.

    With levels it also keeps ``tilt``, the gradient that integrating them out adds to the
    log-likelihood.
    """

    def __init__(self, objective: Objective, smoothing: Smoothing, start: Array | None):
        self.objective = objective
        count = len(objective.penalties)
        fixed = fixed_smoothing(smoothing, count)
        self.criterion = str(smoothing) if fixed is None and count else None
        self.values = next(v for v in (fixed, start, np.full(count, np.nan)) if v is not None)
        self.tilt = self.own_tilt = np.zeros(len(objective.ridge))
        self.last_move = np.zeros(count)
        self.damping = np.ones(count)
        self.n_revisions = 0
        self.settled, self.gain = False, np.inf
        self.free = True  # false while a search for the smoothing has been cut short

    def model(self, expansion: Expansion) -> WorkingModel:
        """Return the quadratic model by which the smoothing is chosen."""
        if isinstance(self.objective, LevelObjective):
            return LevelModel(self.objective, expansion, self.values, self.tilt, self.own_tilt)
        return WorkingModel(expansion, self.objective.penalties, self.objective.ridge)

    def penalty(self, expansion: Expansion) -> Array:
        """Return the diagonal of the whole penalty for the next step."""
        if self.settled:
            return self._diagonal()
        # With one predictor the tilt moves only the smoothing, and need not follow the last steps.
        is_stale = self.gain > _SLIGHT or self.tilt.any() or not self.own_tilt.any()
        is_due = is_stale and not np.isnan(self.values).any()
        if is_due and isinstance(self.objective, LevelObjective):
            self.tilt, self.own_tilt = self.objective.tilts(expansion, self._diagonal())
        if self.criterion is not None:
            model = self.model(expansion)
            old = np.where(np.isnan(self.values), model.moderate, np.log(self.values))
            best = model.select(self.criterion, old)
            move, self.free = best - old, not model.cut_short(best)
            # The smoothing and the coefficients depend on each other and can oscillate. A move that
            # reverses the last one is damped, and the damping fades while the direction holds.
            if self.n_revisions > 5:
                change = np.where(move * self.last_move < 0, 0.5, 1.2)
                self.damping = np.minimum(self.damping * change, 1)
            self.values = np.exp(old + self.damping * move)
            self.last_move = move
            self.n_revisions += 1
            self.free |= self.n_revisions >= _CREEPING
        return self._diagonal()

    def observe(self, gain: float) -> None:
        """Stop revising once the revised smoothing leaves the coefficients where they were."""
        self.gain = gain
        self.settled |= self.free and bool(gain < _NEGLIGIBLE)

    def _diagonal(self) -> Array:
        return self.values @ self.objective.penalties + self.objective.ridge


def fixed_smoothing(smoothing: Smoothing, count: int) -> Array | None:
    """Return a smoothing parameter for each penalty, or None if a criterion is named.

    Parameters
    ----------
    smoothing : {"reml", "aic"}, float or sequence of float
    count : int
        The number of penalties.

    Returns
    -------
    ndarray of shape (count,) or None
    """
    if isinstance(smoothing, str) and smoothing in ("reml", "aic"):
        return None
    values = np.asarray(smoothing)
    is_number = values.dtype.kind in "iuf" and values.shape in ((), (count,))
    if not (is_number and np.isfinite(values).all() and (values >= 0).all()):
        raise ValueError(
            "smoothing must be 'reml', 'aic', a non-negative number, or a list of such numbers, "
            f"one for each penalised term ({count} here); got {smoothing!r}."
        )
    return np.full(count, values, dtype=float)
