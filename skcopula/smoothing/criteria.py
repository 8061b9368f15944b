"""Choice of smoothing parameters for a quadratic log-likelihood.

With information H, penalty S = Σ λⱼ Sⱼ and V = (H + S)⁻¹, the coefficients are β = V b, where
b = H β₀ + gradient. Both criteria then have closed derivatives in log λ whose cost does not depend
on the number of rows (Wood 2004, JASA 99, 673; Wood and Fasiolo 2017, Biometrics 73, 1071).
"""

from typing import Any

import numpy as np
from scipy.linalg import lapack

from skcopula._interface.types import Array
from skcopula._numerics.linalg import positive_power
from skcopula._numerics.newton import maximise
from skcopula.smoothing.objective import Expansion

# The search for λ stops where the penalty is this many times the information, or as much less.
_LOG_SATURATION = np.log(1e5)
_LONG_STEP = 2.0  # in log λ
_TOLERANCE = 1e-7  # of the criterion
# A prior precision for log λ, which keeps its variance finite where the criterion is flat.
_VAGUE = 0.1

Score = tuple[float, Array, Array]


class WorkingModel:
    """The second-order expansion of a log-likelihood, with its penalties."""

    def __init__(self, expansion: Expansion, penalties: Array, ridge: Array):
        self.information: Any = positive_power(expansion.information + np.diag(ridge), 1)
        self.target = self.information @ expansion.coef + expansion.gradient
        self.target -= ridge * expansion.coef
        self._set_penalties(penalties, self.information.diagonal())

    def _set_penalties(self, penalties: Array, diagonal: Array) -> None:
        self.penalties = penalties
        penalised = penalties > 0
        counts = penalised.sum(axis=0)
        self.ranks = (penalised & (counts == 1)).sum(axis=1)
        self.overlapping = np.flatnonzero(counts > 1)
        # For each column, the log λ at which its penalty equals its information.
        balance = [np.sort(np.log(diagonal[d > 0] / d[d > 0])) for d in penalties]
        self.moderate = np.array([(b[len(b) // 2] + b[~(len(b) // 2)]) / 2 for b in balance])
        self.lowest = np.array([b[0] for b in balance]) - _LOG_SATURATION
        self.highest = np.array([b[-1] for b in balance]) + _LOG_SATURATION

    def select(self, criterion: str, log_smoothing: Array) -> Array:
        """Minimise "reml" or "aic" over log λ by Newton's method within bounds."""
        score = {"reml": self.reml, "aic": self.aic}[criterion]

        def height(point: Array) -> Score:
            value, slope, curvature = score(_LONG_STEP * point)
            return -value, -_LONG_STEP * slope, -(_LONG_STEP**2) * curvature

        box = (self.lowest / _LONG_STEP).tolist(), (self.highest / _LONG_STEP).tolist()
        peak = maximise(height, log_smoothing / _LONG_STEP, box, _TOLERANCE, derivatives=True)
        return _LONG_STEP * np.array(peak.x)

    def cut_short(self, log_smoothing: Array) -> bool:
        """Tell whether a search ended only because the expansion holds no further."""
        return False

    def doubt(self, log_smoothing: Array) -> Array:
        """Return R, such that doubt about log λ adds R Rᵀ to the covariance of the coefficients.

        This is the first-order term of Kass and Steffey (1989, JASA 84, 717).
        """
        scaled, coef, inverse, _ = self._solve(log_smoothing)
        sensitivity = inverse @ (scaled * coef).T
        precision = positive_power(self.reml(log_smoothing)[2], 1) + _VAGUE * np.eye(len(scaled))
        return np.linalg.solve(np.linalg.cholesky(precision), sensitivity.T).T

    def reml(self, log_smoothing: Array) -> Score:
        """Minus the log marginal likelihood, with its gradient and Hessian."""
        scaled, coef, inverse, log_determinant = self._solve(log_smoothing)
        value = (log_determinant - self.target @ coef - self.ranks @ log_smoothing) / 2
        own = scaled @ (coef**2 + inverse.diagonal()) / 2
        cross = inverse * (np.outer(coef, coef) + inverse / 2)
        score = value, own - self.ranks / 2, np.diag(own) - scaled @ cross @ scaled.T
        return self._with_overlaps(score, scaled)

    def _with_overlaps(self, score: Score, scaled: Array) -> Score:
        """Add the part of −log det S / 2 that comes from columns with several penalties."""
        if not len(self.overlapping):
            return score
        total = scaled[:, self.overlapping].sum(axis=0)
        shares = scaled[:, self.overlapping] / total
        ranks, (value, slope, curvature) = shares.sum(axis=1), score
        bend = np.diag(ranks) - shares @ shares.T
        return value - np.log(total).sum() / 2, slope - ranks / 2, curvature - bend / 2

    def aic(self, log_smoothing: Array) -> Score:
        """Half of Akaike's criterion, with its gradient and Hessian."""
        scaled, coef, inverse, _ = self._solve(log_smoothing)
        penalty = scaled.sum(axis=0)
        value = -(self.target + penalty * coef) @ coef / 2 - penalty @ inverse.diagonal()
        bias = inverse @ (penalty * coef)
        sampling = inverse - (inverse * penalty) @ inverse
        slope = scaled @ (bias * coef - sampling.diagonal())
        mixed = np.outer(coef, bias)
        cross = sampling * (np.outer(coef, coef) + 2 * inverse) - inverse * (mixed + mixed.T)
        return value, slope, np.diag(slope) + scaled @ cross @ scaled.T

    def _solve(self, log_smoothing: Array) -> tuple[Array, Array, Any, float]:
        """Return the diagonals λⱼ Sⱼ, the coefficients, V, and log det (H + S)."""
        scaled = np.exp(log_smoothing)[:, None] * self.penalties
        factor = np.linalg.cholesky(self.information + np.diag(scaled.sum(axis=0)))
        root, _ = lapack.dtrtri(factor, lower=True)
        coef = root.T @ (root @ self.target)
        return scaled, coef, root.T @ root, 2 * np.log(factor.diagonal()).sum()
