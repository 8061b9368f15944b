"""The normal and Student distributions of many columns, where some values are hidden.

A value is hidden if it is a gap, or known only to lie in an interval.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from skcopula._interface.types import Array
from skcopula.families.probability import TINY, Probability
from skcopula.families.rotation import quietly
from skcopula.families.t_distribution import t_cdf, t_quantile

_BLOCK_VALUES = 2**18


class Hidden(NamedTuple):
    """Rows that have equally many intervals, and equally many gaps."""

    rows: Array
    columns: Array  # intervals first; of shape (rows, k), or (1, k) if all rows agree
    n_intervals: int


class Posterior(NamedTuple):
    """The distribution of some rows' hidden scores, given their points."""

    mean: Array  # (rows, k)
    factor: Array  # the Cholesky factor of the scatter, (rows or 1, k, k)
    distance: Array  # the points' squared Mahalanobis distance
    log_determinant: Array  # of the points' correlations
    n_points: int


def group_hidden(gaps: Array, wide: Array | None = None, copies: int = 1) -> Iterator[Hidden]:
    """Group rows for batched algebra, in blocks that leave room for `copies` of each value."""
    wide = np.zeros_like(gaps) if wide is None else wide
    base = gaps.shape[1] + 1
    codes = wide.sum(axis=1) * base + gaps.sum(axis=1)
    for code in np.unique(codes).tolist():
        rows, k = np.flatnonzero(codes == code), sum(divmod(code, base))
        step = max(_BLOCK_VALUES // (k * max(k, copies)), 1) if k else len(rows)
        for start in range(0, len(rows), step):
            block = rows[start : start + step]
            kinds = 2 * wide[block].view(np.int8) + gaps[block]
            kinds = kinds[:1] if (kinds == kinds[0]).all() else kinds
            yield Hidden(block, np.argsort(-kinds, axis=1, kind="stable")[:, :k], code // base)


class MultivariateT:
    """Student's distribution with a correlation matrix; an infinite `nu` makes it normal."""

    def __init__(self, correlation: Array, nu: float = np.inf) -> None:
        self.correlation, self.nu = correlation, nu
        self.factor = np.linalg.cholesky(correlation)
        self.precision = np.linalg.inv(correlation)
        self.log_determinant = 2 * np.log(self.factor.diagonal()).sum()

    def given(self, scores: Array, columns: Array) -> Posterior:
        """Return the distribution of the hidden `columns`, whose `scores` must be 0."""
        pull = scores @ self.precision
        scatter = np.linalg.inv(self.precision[columns[:, :, None], columns[:, None]])
        own = np.take_along_axis(pull, columns, 1)
        mean, factor = -times(scatter, own), np.linalg.cholesky(scatter)
        distance = np.einsum("ij,ij->i", pull, scores) + np.einsum("ij,ij->i", own, mean)
        hidden = 2 * np.log(factor.diagonal(axis1=1, axis2=2)).sum(axis=1)
        n_points = scores.shape[1] - columns.shape[1]
        return Posterior(mean, factor, distance, self.log_determinant - hidden, n_points)

    def copula_density(self, scores: Array, known: Posterior) -> Array:
        """Return the copula's log-density of each row's points; hidden `scores` must be 0."""
        nu, k = self.nu, known.n_points
        if np.isinf(nu):
            squares = np.einsum("ij,ij->i", scores, scores)
            return (squares - known.distance - known.log_determinant) / 2
        joint, single = special.gammaln([(nu + k) / 2, (nu + 1) / 2]) - special.gammaln(nu / 2)
        margins = (nu + 1) * np.log1p(scores**2 / nu).sum(axis=1)
        together = (nu + k) * np.log1p(known.distance / nu) + known.log_determinant
        return joint - k * single + (margins - together) / 2

    def spread(self, distance: Array, n_known: int) -> Array:
        """Return the scale of a further score, given some that lie at a squared `distance`."""
        if np.isinf(self.nu):
            return np.ones(())
        return np.sqrt((self.nu + distance) / (self.nu + n_known))

    @quietly
    def within(
        self, known: Posterior, lower: Array, upper: Array, levels: Array
    ) -> tuple[Array, Array]:
        """Place each hidden score in its interval, given the earlier ones (the GHK simulator).

        `lower` and `upper` are scores, of shape (rows, k), and `levels` are uniform numbers of
        shape (k, rows or 1, m). Returns m sets of innovations, (rows, k, m), and their log-weights,
        (rows, m). The mean weight is the probability of the intervals.
        """
        (n, k), m = lower.shape, levels.shape[2]
        shocks, weights = np.empty((n, k, m)), np.zeros((n, m))
        distance = known.distance[:, None]
        for j in range(k):
            centre, nu = known.mean[:, j, None], self.nu + known.n_points + j
            if j:
                centre = centre + (known.factor[:, j, None, :j] @ shocks[:, :j])[:, 0]
            spread = self.spread(distance, known.n_points + j)
            unit = spread * known.factor[:, j, j, None]
            low, high = (to_level((end[:, j, None] - centre) / unit, nu) for end in (lower, upper))
            mass = np.maximum(high.minus(low), TINY)
            level = Probability(
                low.value + levels[j] * mass, high.complement + (1 - levels[j]) * mass
            )
            shocks[:, j] = spread * to_score(level, nu)
            weights += np.log(mass)
            distance = distance + shocks[:, j] ** 2
        return shocks, weights


def times(matrices: Array, vectors: Array) -> Array:
    """Multiply each row of `vectors` by its own matrix, or all by the only one."""
    if len(matrices) == 1:
        return vectors @ matrices[0].T
    return (matrices @ vectors[..., None])[..., 0]


@quietly
def to_score(level: Probability | Array, nu: float = np.inf) -> Array:
    """Return the quantiles of Student's t, or for an infinite `nu` of the normal distribution."""
    level = Probability.of(level)
    flat = level  # if it is flat already, it keeps its normal scores for the next nu
    if level.value.ndim != 1:
        flat = Probability(level.value.ravel(), level.complement.ravel())
    return (flat.normal_score if np.isinf(nu) else t_quantile(flat, nu)).reshape(level.value.shape)


@quietly
def to_level(score: Array, nu: float = np.inf) -> Probability:
    """Undo `to_score`."""
    if np.isinf(nu):
        return Probability.from_normal_score(score)
    flat = t_cdf(score.ravel(), nu)
    return Probability(flat.value.reshape(score.shape), flat.complement.reshape(score.shape))
