"""How a payout follows an index, for phases and covers alike."""

from typing import Any, Self

import numpy as np

from skcopula._interface.types import Array
from skcopula.indices.threshold import ROUNDING, Threshold


class PayoutRule:
    """Pays from `trigger` to `exit`: along a straight line, or in `steps` of (level, amount)."""

    trigger: float
    exit: float
    max_payout: float
    kind: Any
    steps: Any = None

    def expected_payout(self, distribution: Any) -> float:
        """Return the mean payout under a distribution of the index.

        Parameters
        ----------
        distribution : frozen SciPy distribution
            Such as ``scipy.stats.norm(200, 50)``.

        Returns
        -------
        float
        """
        from scipy.integrate import quad

        tail = distribution.cdf if self._sign < 0 else distribution.sf
        if self.steps:
            levels, amounts = np.transpose(self.steps)
            reached = tail(levels - self._sign * 1e-9 * np.maximum(np.abs(levels), 1))
            return float(np.diff(amounts, prepend=0) @ reached)
        # Integrating by parts leaves the mean, between trigger and exit, of the tail's probability.
        area = quad(tail, self.exit, self.trigger, limit=200)[0]
        return float(self.max_payout * area / (self.trigger - self.exit))

    @property
    def _sign(self) -> int:
        """1 if it pays for high values, and -1 if for low ones."""
        if self.trigger == self.exit:
            return 1 if self.kind == "excess" else -1
        return 1 if self.exit > self.trigger else -1

    def _paid(self, values: Any) -> Array:
        values = np.asarray(values, dtype=float)
        if self.steps:
            side, paid = "at_least" if self._sign > 0 else "at_most", np.zeros(values.shape)
            for level, amount in self.steps:
                paid = np.where(Threshold(side, level).passed(values), amount, paid)
            return np.where(np.isnan(values), np.nan, paid)
        width = float(self.trigger) - float(self.exit)
        share = (self.trigger - values) / width
        slack = min(ROUNDING * max(abs(self.trigger), abs(self.exit)) / abs(width), 0.25)
        return self.max_payout * np.where(share <= slack, 0, np.where(share >= 1 - slack, 1, share))

    def _with_trigger(self, trigger: float, least_width: float) -> Self:
        """Return it with another trigger, which stops `least_width` short of a fixed exit."""
        raise NotImplementedError

    def _short_of_exit(self, trigger: float, least_width: float) -> float:
        return self._sign * min(self._sign * trigger, self._sign * self.exit - least_width)
