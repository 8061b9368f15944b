"""Standard errors of constant parameters, from the observed information."""

from collections.abc import Sequence

import numpy as np

from skcopula._interface.types import Array
from skcopula._record.memory import DatedRows
from skcopula.distributions import Binomial, Distribution, MassAtTop, Ordinal, Rounded, ZeroInflated
from skcopula.distributions.bounded import SLIGHT_TRUNCATION, Truncated


def standard_errors(
    distribution: Distribution, params: Sequence[float], y: Array, counts: Array
) -> list[float]:
    """Return the error of each parameter, or NaN where it has none."""
    n = counts.sum()
    if isinstance(distribution, Rounded):
        distribution = distribution.base
    if isinstance(distribution, Binomial | Ordinal):
        return distribution.errors(n, *params)
    if isinstance(distribution, ZeroInflated | MassAtTop):
        *rest, p = params
        others = y != getattr(distribution, "at", 0.0)
        errors = standard_errors(distribution.base, rest, y[others], counts[others])
        return [*errors, float(np.sqrt(p * (1 - p) / n))]
    return np.sqrt(covariance(distribution, params, y, counts).diagonal()).tolist()


@np.errstate(all="ignore")
def covariance(
    distribution: Distribution, params: Sequence[float], y: Array, counts: Array
) -> Array:
    """Invert the curvature of the log-likelihood. The result is NaN where it has no round peak."""
    unknown = np.full((len(params), len(params)), np.nan)
    pairs = zip(distribution.parameters, params, strict=True)
    if not params or any(value <= p.regular_above for p, value in pairs):
        return unknown
    if isinstance(distribution, Truncated) and distribution.cut_off(*params) < SLIGHT_TRUNCATION:
        distribution = distribution.base
    gradient, hessian = (part @ counts for part in distribution.derivatives(y, *params))
    units = np.sqrt(-hessian.diagonal())
    correlation = -hessian / np.outer(units, units)
    if not np.isfinite(correlation).all() or np.linalg.eigvalsh(correlation)[0] < 1e-12:
        return unknown
    inverse = np.linalg.inv(correlation) / np.outer(units, units)
    # On a limit of its parameters, a fit's likelihood still rises.
    return unknown if gradient @ inverse @ gradient > 1 else inverse


@np.errstate(all="ignore")
def inflations(
    distribution: Distribution,
    params: Sequence[float],
    errors: Array,
    y: Array,
    weights: Array,
    dated: DatedRows,
) -> Array:
    """Return the factor by which the memory of dated rows multiplies each parameter's variance."""
    factors, free = np.ones(len(errors)), np.flatnonzero(errors > 0)
    if not dated or not len(free):
        return factors
    distinct, which = np.unique(y, return_inverse=True)
    points = np.array(params) + np.vstack([np.zeros(len(errors)), 1e-3 * np.diag(errors)[free]])
    at, *moved = (distribution.logpdf(distinct, *point) for point in points)
    scores = np.nan_to_num(moved - at, posinf=0, neginf=0)[:, which]
    influence = np.linalg.pinv(scores * weights @ scores.T) @ scores
    factors[free] = [dated.inflation(weights * terms) for terms in influence]
    return factors
