"""Standard errors of a fitted copula's parameters and of its tau."""

import numpy as np
from scipy import special

from skcopula._interface.types import Array
from skcopula._numerics.newton import stencil, steps_inside
from skcopula._record.memory import DatedRows
from skcopula._running.deferred import DeferredList
from skcopula.copulas.fitting import at_coordinates, search_box, to_coordinates
from skcopula.copulas.nonparametric_fit import tau_error
from skcopula.copulas.observed import Sample
from skcopula.copulas.tau_inversion import TauInversion
from skcopula.families import Copula, PairCopula, Probability
from skcopula.families.likelihood import FROM_ZERO, POINT, TO_ONE, ColumnSpans, span_loglik
from skcopula.families.parameters import CopulaParameter
from skcopula.families.rotation import quietly

_STEP = 1e-4
_SHIFT = 1e-3  # of a value's distance from the nearer end

# The errors of the parameters, that of tau, and how many dated rows tell as much of tau as one
# independent row would.
Uncertainty = tuple[Array, float, float]
Blocks = list[tuple[ColumnSpans, ColumnSpans, Array]]


def deferred_errors(
    sample: Sample, dated: DatedRows, copula: PairCopula, ranks: bool, method: str
) -> DeferredList:
    """Put off the standard errors, which cost as much as the fit, with a copy of the data."""
    upper = None if sample.upper is sample.lower else sample.upper.copy(order="K")
    data = sample.lower.copy(order="K"), upper, sample.weights.copy()
    return DeferredList(lambda: _errors(Sample(*data), dated, copula, ranks, method))


def _errors(
    sample: Sample, dated: DatedRows, copula: PairCopula, ranks: bool, method: str
) -> Uncertainty:
    if isinstance(copula, Copula) and method == "mle":
        return standard_errors(sample, dated, copula, ranks)
    if isinstance(copula, Copula):
        of_params, of_tau = TauInversion(sample).standard_errors(copula)
    else:
        of_params, of_tau = np.empty(0), tau_error(sample, ranks)
    inflation, weights = 1.0, sample.weights
    if dated:
        u, v = (sample.lower + sample.upper).T / 2
        terms = 2 * copula.cdf(u, v) - u - v  # what each row adds to tau
        inflation = dated.inflation(weights * (terms - np.average(terms, weights=weights)))
    return of_params * inflation**0.5, of_tau * inflation**0.5, inflation


@quietly
def standard_errors(sample: Sample, dated: DatedRows, copula: Copula, ranks: bool) -> Uncertainty:
    """Return the standard errors of maximum-likelihood parameters, and that of tau.

    They come from the observed information or, with `ranks`, from the sandwich of Genest, Ghoudi
    and Rivest, which adds the noise of estimated margins. Dated rows add their memory.
    A parameter on a limit gets NaN.
    """
    parameters = copula.family.parameters
    k = len(parameters)
    searched = copula.family.to_searched(*copula.params)
    free = [j for j in range(k) if searched[j] not in parameters[j].limits]
    errors = np.full(k, np.nan)
    if not free:
        return errors, np.nan, 1.0
    # Everything is measured in units of one small step along each coordinate of the search.
    x, (offsets, second) = to_coordinates(copula.family, copula.params), stencil(k)
    points = (x + steps_inside(x, search_box(copula.family)[1], _STEP) * offsets).T
    around, near = (at_coordinates(copula, points[:, :m, None]) for m in (None, k + 1))
    blocks, order = sample.blocks, np.arange(0)
    if dated:  # equal rows must stay apart
        parts = sample.observations.blocks
        blocks = [(first, second, sample.weights[rows]) for rows, first, second in parts]
        order = np.argsort(np.concatenate([np.arange(sample.n_rows)[part[0]] for part in parts]))
    logliks = [span_loglik(around, first, second) for first, second, _ in blocks]
    weights = np.concatenate([block[2] for block in blocks])
    totals = sum((rows - rows[0]) @ block[2] for rows, block in zip(logliks, blocks, strict=True))
    information = -(second @ totals)[np.ix_(free, free)]
    if not (np.isfinite(information).all() and np.linalg.eigvalsh(information)[0] > 0):
        return errors, np.nan, 1.0
    covariance = np.linalg.inv(information)
    values = np.hstack([*near.params, near.tau()])
    slopes = (values[1:] - values[0])[free]
    scores = [rows[1 : k + 1] - rows[0] for rows in logliks]
    effects = _with_ranks(blocks, weights, near, scores) if ranks else np.hstack(scores)
    # How each row moves the parameters and tau.
    influence = slopes.T @ covariance @ effects[free]
    variances = influence**2 @ weights if ranks else (slopes * (covariance @ slopes)).sum(axis=0)
    inflations = [dated.inflation((weights * terms)[order]) for terms in influence]
    spreads = np.sqrt(variances * inflations)
    errors[free] = spreads[free]
    return errors, float(spreads[-1]), inflations[-1]


def _with_ranks(blocks: Blocks, weights: Array, near: Copula, scores: list[Array]) -> Array:
    """Return the rows' scores, centred, with their effects through the ranks."""
    total = np.concatenate(scores, axis=1)
    for column in (0, 1):
        slopes, own_shares, places = [], [], []
        for (*spans, _), score in zip(blocks, scores, strict=True):
            span = spans[column]
            spans[column], shift = _shifted(span)
            rows = span_loglik(near, *spans)
            slopes.append((rows[1:] - rows[0] - score) / shift)
            own_shares.append(
                np.full(len(shift), {FROM_ZERO: 1.0, TO_ONE: 0.0}.get(span.kind, 0.5))
            )
            places.append(span.middle.value)
        effects = np.concatenate(slopes, axis=1) * (weights / weights.sum())
        total += _sums_above(np.concatenate(places), effects, np.concatenate(own_shares))
    return total - (total @ weights / weights.sum())[:, None]


def _shifted(span: ColumnSpans) -> tuple[ColumnSpans, Array]:
    """Shift the ends of the intervals slightly, except those at 0 or 1; also return how far."""
    start = span.upper if span.kind == FROM_ZERO else span.lower
    end = span.lower if span.kind == TO_ONE else span.upper
    shift = _SHIFT * np.maximum(np.minimum(start.value, end.complement), 1e-200)

    def moved(bound: Probability) -> Probability:
        return Probability(bound.value + shift, np.abs(bound.complement - shift))

    lower = span.lower if span.kind == FROM_ZERO else moved(span.lower)
    upper = (
        lower if span.kind == POINT else span.upper if span.kind == TO_ONE else moved(span.upper)
    )
    return ColumnSpans(span.kind, lower, upper), shift


def _sums_above(places: Array, effects: Array, own_shares: Array) -> Array:
    """For each row, sum the effects of the rows whose ranks it raises."""
    _, level = np.unique(places, return_inverse=True)
    held = np.array([np.bincount(level, effect) for effect in effects])
    above = held.sum(axis=1, keepdims=True) - held.cumsum(axis=1)
    return above.take(level, axis=1) + own_shares * held.take(level, axis=1)


def p_value(estimate: float, std_error: float, parameter: CopulaParameter | None = None) -> float:
    """Return Wald's p-value for "no effect": one-sided if that is a bound of the parameter."""
    neutral = 0.0 if parameter is None else parameter.neutral
    # An infinite neutral value is tested as a zero reciprocal, whose z is also estimate / error.
    distance = abs(estimate - neutral if np.isfinite(neutral) else estimate)
    tail = float(special.ndtr(-distance / std_error)) if std_error > 0 else np.nan
    return tail if parameter and neutral in (parameter.lower, parameter.upper) else 2 * tail
