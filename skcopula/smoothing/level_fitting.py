"""The objective and the choice of smoothing when terms have levels, in time linear in the levels.

A level has few rows, however large the data. Maximising over the levels' effects would therefore
leave the other parameters biased: with two rows to a level, a variance would come out halved. So
the effects are integrated out, by Laplace's approximation, which adds −log det (H + S) / 2 to the
log-likelihood.
"""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse

from skcopula._interface.types import Array
from skcopula.smoothing.arrow import Arrow, Layout, invert
from skcopula.smoothing.covariance import overlaps, row_covariances
from skcopula.smoothing.criteria import Score, WorkingModel
from skcopula.smoothing.levels import LevelMatrix
from skcopula.smoothing.objective import Design, Expansion, Likelihood, Objective

_NUDGE = 0.01  # of a predictor, in its standard errors, for third derivatives
_GRIP = 100.0  # the penalty that holds a coefficient still, over its information
# A variance is reported, so the search for it goes on where a curve would no longer change.
_LOG_FURTHER = np.log(1e5)
_LOG_NUDGE = 1e-4  # of log λ
# Where the information is indefinite, how far below log λ the expansion may be asked to hold.
_REACHES = (6.0, 3.0, 1.5)


def make_objective(
    likelihood: Likelihood, designs: Sequence[Design], weights: Array | None = None
) -> Objective:
    """Return the log-likelihood as a function of the coefficients.

    Parameters
    ----------
    likelihood : callable
        As for :func:`fit_penalized`.
    designs : sequence of Design
    weights : ndarray of shape (n_rows,), optional

    Returns
    -------
    Objective
        ``expand(coef)`` evaluates it. It holds all predictors' ``penalties``, ``ridge`` and
        ``constraints``, with a column for each coefficient.
    """
    has_levels = any(isinstance(design.matrix, LevelMatrix) for design in designs)
    return (LevelObjective if has_levels else Objective)(likelihood, designs, weights)


class LevelObjective(Objective):
    """An objective whose information is an `Arrow`."""

    def __init__(self, likelihood: Likelihood, designs: Sequence[Design], weights: Array | None):
        super().__init__(likelihood, designs, weights)
        self.weights = np.ones(self.n_rows) if weights is None else weights
        self.matrices = [LevelMatrix.of(design.matrix) for design in designs]
        self.with_levels = [k for k, matrix in enumerate(self.matrices) if matrix.parts]
        parts = [
            slice(span.start + part.start, span.start + part.stop)
            for matrix, span in zip(self.matrices, self.spans, strict=True)
            for part in matrix.parts
        ]
        self.layout = Layout(sparse.hstack([m.levels for m in self.matrices], format="csr"), parts)
        self.transposed = [matrix.levels.T.tocsr() for matrix in self.matrices]

    def expand(self, coef: Array) -> Expansion:
        """Evaluate at ``coef``; the log-likelihood is -inf where anything is not finite."""
        with np.errstate(all="ignore"):
            loglik, scores, second = self._evaluate(self._predict(self.matrices, coef))
            gradient, information = self._carry(scores), self._information(-self.weights * second)
            if not np.isfinite(loglik + gradient.sum() + information.sum()):
                loglik = -np.inf
        return Expansion(coef, loglik, gradient, information, scores, second)

    def grip(self, expansion: Expansion) -> Array:
        """Return a diagonal penalty that holds the intercepts of predictors without levels.

        The likelihood is far from quadratic in a scatter and many effects together, so the
        smoothing is chosen for the scatter as it stands.
        """
        held = [span.start for k, span in enumerate(self.spans) if k not in self.with_levels]
        grip = np.zeros(len(expansion.coef))
        grip[held] = _GRIP * np.abs(expansion.information.diagonal()[held])
        return grip

    def tilts(self, expansion: Expansion, penalty: Array) -> tuple[Array, Array]:
        """Return the gradient of −log det (H + S) / 2 that the levels cause, in two parts.

        The first is in the predictors other than the one whose effects are integrated out. The
        second is in that one, and moves only the smoothing, so that effects stay at their mode.
        """
        eta, own = self._predict(self.matrices, expansion.coef), self.with_levels
        matrices, spans = [self.matrices[k] for k in own], [self.spans[k] for k in own]
        inverse = invert(expansion.information, penalty + self.grip(expansion))
        covariance = row_covariances(inverse, matrices, spans, self.n_rows)
        slopes, low = np.zeros((2, *eta.shape)), self.n_rows // 10
        with np.errstate(all="ignore"):
            for i, j in enumerate(own):
                nudge = np.zeros_like(eta)
                nudge[j] = _NUDGE * np.sqrt(np.partition(covariance[i, i], low)[low])
                change = self._evaluate(eta + nudge)[2] - expansion.bends
                third = np.nan_to_num(change / nudge[j], posinf=0.0, neginf=0.0)
                for (m, b), k in product(enumerate(own), range(len(eta))):
                    slopes[int(k in (j, b)), k] += covariance[i, m] * third[b, k] / 2
        return self._carry(slopes[0]), self._carry(slopes[1])

    def _evaluate(self, eta: Array) -> tuple[float, Array, Array]:
        loglik, first, second = 0.0, np.zeros_like(eta), np.zeros((len(eta), *eta.shape))
        for rows, weights, _ in self.blocks:
            values, first[:, rows], second[:, :, rows] = self.likelihood(eta[:, rows], rows)
            loglik += float(weights @ values)
        return loglik, first, second

    def _carry(self, slopes: Array) -> Array:
        """Turn the rows' slopes in the predictors into a gradient in the coefficients."""
        pairs = zip(self.weights * slopes, self.matrices, strict=True)
        return np.concatenate([slope @ matrix for slope, matrix in pairs])

    def _information(self, curvatures: Array) -> Arrow:
        layout, n_head = self.layout, self.layout.n_head
        tall = np.zeros((layout.n_places, n_head))
        blocks = np.zeros((layout.n_blocks * layout.width, layout.width))
        places = [layout.places[span] for span in self.spans]
        for (j, left), (k, right) in product(enumerate(self.matrices), repeat=2):
            scaled, columns = curvatures[j, k][:, None] * right.dense, places[k][right.columns]
            tall[np.ix_(places[j][left.columns], columns)] += left.dense.T @ scaled
            if not left.parts:
                continue
            mixed, in_head = self.transposed[j] @ scaled, places[j] < n_head
            tall[np.ix_(places[j], columns)] += mixed
            tall[np.ix_(columns, places[j][in_head])] += mixed[in_head].T
            if right.parts:
                weighted = sparse.diags_array(curvatures[j, k]) @ right.levels
                both = (self.transposed[j] @ weighted).tocoo()
                row, column = places[j][both.row], places[k][both.col]
                headed = column < n_head
                tall[row[headed], column[headed]] += both.data[headed]
                local = ~headed & (row >= n_head)
                within = (column[local] - n_head) % layout.width
                blocks[row[local] - n_head, within] += both.data[local]
        return Arrow(layout, tall, blocks.reshape(-1, layout.width, layout.width))


class LevelModel(WorkingModel):
    """A working model whose information is an `Arrow`.

    The information of a level with few rows may well be negative. Turning it round would bias the
    smoothing, so it is kept, and the search stays where the penalty makes up for it.
    """

    def __init__(
        self,
        objective: LevelObjective,
        expansion: Expansion,
        smoothing: Array,
        tilt: Array,
        own_tilt: Array,
    ):
        grip = objective.grip(expansion)
        penalties, ridge = objective.penalties, objective.ridge + grip
        self.information, self.ridge, self.own_tilt = expansion.information, ridge, own_tilt
        diagonal = np.abs(self.information.diagonal())
        self._set_penalties(penalties, np.maximum(diagonal, 1e-6 * np.median(diagonal) + 1e-300))
        present = np.where(np.isnan(smoothing), self.moderate, np.log(smoothing))
        self.lowest = self.unlimited = self.lowest - _LOG_FURTHER
        for reach in (np.inf, *_REACHES):
            floor = np.maximum(self.unlimited, np.minimum(present, self.highest) - reach)
            if self.information.is_positive(np.exp(floor) @ penalties + ridge):
                break
        else:
            self.information = self.information.made_positive(np.exp(floor) @ penalties + ridge)
        if reach < np.inf:
            self.lowest = np.where(floor > self.unlimited, floor + reach / 3, floor)
        self.target = self.information @ expansion.coef + expansion.gradient + tilt
        self.target += grip * expansion.coef

    def cut_short(self, log_smoothing: Array) -> bool:
        """Tell whether a search ended only because the expansion holds no further."""
        return bool(((log_smoothing < self.lowest + 1e-9) & (self.lowest > self.unlimited)).any())

    def reml(self, log_smoothing: Array) -> Score:
        """Minus the log marginal likelihood, with its gradient and Hessian."""
        scaled, coef, inverse, log_determinant = self._solve(log_smoothing)
        shift = inverse @ self.own_tilt
        height = (self.target + 2 * self.own_tilt) @ coef + self.ranks @ log_smoothing
        own = scaled @ (coef * (coef + 2 * shift) + inverse.diagonal()) / 2
        cross = (scaled * (coef + 2 * shift)) @ (inverse @ (scaled * coef).T)
        curvature = np.diag(own) - (cross + cross.T + overlaps(inverse, scaled)) / 2
        score = (log_determinant - height) / 2, own - self.ranks / 2, curvature
        return self._with_overlaps(score, scaled)

    def aic(self, log_smoothing: Array) -> Score:
        """Half of Akaike's criterion, with its gradient and, by differences, its Hessian."""
        value, slope = self._aic(log_smoothing)
        moved = [self._aic(log_smoothing + move)[1] for move in _LOG_NUDGE * np.eye(len(slope))]
        curvature = (moved - slope) / _LOG_NUDGE
        return value, slope, (curvature + curvature.T) / 2

    def _aic(self, log_smoothing: Array) -> tuple[float, Array]:
        scaled, coef, inverse, _ = self._solve(log_smoothing)
        penalty, variances = scaled.sum(axis=0), inverse.diagonal()
        value = -(self.target + penalty * coef) @ coef / 2 - penalty @ variances
        slope = scaled @ ((inverse @ (penalty * coef)) * coef - variances)
        return value, slope + overlaps(inverse, scaled).sum(axis=1)

    def _solve(self, log_smoothing: Array) -> tuple[Array, Array, Any, float]:
        scaled = np.exp(log_smoothing)[:, None] * self.penalties
        inverse, log_determinant = self.information.invert(scaled.sum(axis=0) + self.ridge)
        return scaled, inverse @ self.target, inverse, log_determinant
