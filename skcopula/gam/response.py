"""One response under its distribution, with its point masses, censored values and gaps.

Probabilities travel as logits, which keep full precision in both tails.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from skcopula._interface.types import Array
from skcopula._numerics.differences import finite_differences, forward_differences
from skcopula._record.memory import DatedRows
from skcopula.distributions.derivatives import Derivatives
from skcopula.families.probability import Probability
from skcopula.gam.row_model import Predictors, RowModel
from skcopula.smoothing import (
    Design,
    DistributionLikelihood,
    PenalizedFit,
    Rows,
    Smoothing,
    allow_for_memory,
    constant_start,
    fit_penalized,
    max_steps,
)

CERTAIN = 700.0  # the logit that stands for a probability of 1
_NARROWEST = 1e-12  # the width, in logits, of a count so far out that both its ends round alike

Bounds = tuple[Array, Array]


def draw_between(bounds: Bounds, rng: np.random.Generator) -> Probability:
    """Draw a probability uniformly between two logits in each row."""
    lower, upper = map(Probability.from_logit, bounds)
    share = rng.random(len(lower.value))
    return Probability(
        (1 - share) * lower.value + share * upper.value,
        (1 - share) * lower.complement + share * upper.complement,
    )


class Response:
    """Observed values, as a likelihood for the fitter and as spans of probabilities for a copula.

    A plain value lies at one probability p. A dry day spans (0, p), and a censored value or the
    highest class spans (p, 1). Any other count or class is `inner`, with two ends that can move.
    """

    def __init__(self, model: RowModel, y: Array, censored: Array | bool = False):
        self.model, self.y = model, y
        self.present = ~np.isnan(y)
        self.censored = self.present & censored
        distribution = model.distribution
        self.at_top = distribution.has_mass & (y == model.highest)
        self.to_one = self.censored | self.at_top
        self.from_zero = distribution.has_mass & (y == distribution.support[0]) & ~self.censored
        self.inner = distribution.discrete & self.present & ~(self.from_zero | self.to_one)
        self.density = DistributionLikelihood(distribution, y, model.known)

    def take(self, rows: Rows) -> Self:
        """Return some of the rows."""
        return type(self)(self.model.take(rows), self.y[rows], self.censored[rows])

    def start(self, weights: Array) -> list[float]:
        """Return rough constant values of the parameters."""
        rows = self.present
        return self.model.take(rows).start(self.y[rows], weights[rows])

    def prior_scales(self, weights: Array) -> tuple[Array, Array]:
        """Return roughly where each predictor lies, and what is a large change in it."""
        pairs = zip(self.model.parameters, self.start(weights), strict=True)
        levels = np.array([parameter.link.to_predictor(value) for parameter, value in pairs])
        return levels, np.ravel(RowModel(self.model.distribution).scales(levels[:, None]))

    def fit(
        self, designs: Sequence[Design], weights: Array, smoothing: Smoothing, dated: DatedRows
    ) -> PenalizedFit:
        """Fit this response alone."""
        start = constant_start(self.model.parameters, self.start(weights), designs)
        options: dict[str, Any] = {
            "weights": weights * self.present,
            "smoothing": smoothing,
            "max_step": max_steps(self.model.parameters),
        }
        fit = fit_penalized(self, designs, start, **options)
        return allow_for_memory(fit, self, designs, dated, **options)

    def __call__(self, eta: Array, rows: Rows) -> tuple[Array, Array, Array]:
        """Return the log-likelihood of these rows, with its derivatives in the predictors."""
        model, cut = self.model.take(rows), self.censored[rows]
        loglik, gradient, hessian = self.density(model.shifted(eta), rows)
        if cut.any():
            part, at = self.take(rows).take(cut), eta[:, cut]
            loglik[cut] = part._log_survival(*at)
            gradient[:, cut], hessian[:, :, cut] = finite_differences(
                part._log_survival, list(at), part.model.scales(at)
            )
        return loglik, gradient, hessian

    def loglik(self, eta: Array) -> Array:
        """Return the log-likelihood of every row; NaN at a gap."""
        loglik = self.model.distribution.logpdf(self.y, *self.model.values(eta))
        if (cut := self.censored).any():
            loglik[cut] = self.take(cut)._log_survival(*eta[:, cut])
        return np.where(self.present, loglik, np.nan)

    def place(self, eta: Predictors) -> Array:
        """Return the one or two numbers that place each row's span, in the shape (1 or 2, n).

        The first is the logit of p, or the middle of an inner span's logits. The second is the log
        of their distance, so that no small change can make the ends cross.
        """
        end = self.model.logit(self._threshold, eta)
        if not self.inner.any():
            return end[None]
        width = np.where(self.inner, end - self.model.logit(self._before, eta), 0.0)
        return np.array([end - width / 2, np.log(np.maximum(width, _NARROWEST))])

    def place_derivatives(self, eta: Array, place: Array) -> Derivatives:
        """Return the gradient and Hessian of `place` in the predictors, given its value."""
        scales = self.model.scales(eta)
        return finite_differences(lambda *at: self.place(at), list(eta), scales, place)

    def place_slopes(self, eta: Array) -> tuple[Array, Array]:
        """Return `place`, and its rough gradient in the predictors."""
        return forward_differences(lambda *at: self.place(at), list(eta), self.model.scales(eta))

    def ends(self, place: Predictors) -> Bounds:
        """Return the logits of the ends of each row's span, given its place."""
        lower = upper = place[0]
        if len(place) > 1:
            half = self.inner * np.exp(place[1]) / 2
            lower, upper = lower - half, upper + half
        return np.where(self.from_zero, -CERTAIN, lower), np.where(self.to_one, CERTAIN, upper)

    def bounds(self, eta: Array) -> Bounds:
        """Return the logits of the ends of each row's span; NaN at a gap."""
        lower, upper = self.ends(self.place(eta))
        gaps = 0 * eta.sum(axis=0) + self.model.gaps
        return lower + gaps, upper + gaps

    @cached_property
    def _before(self) -> Array:
        return np.nextafter(self.y, -np.inf)

    @cached_property
    def _threshold(self) -> Array:
        """The value whose distribution function is p, or the upper end of an inner span."""
        return np.where(self.at_top, self._before, self.y) if self.at_top.any() else self.y

    def _log_survival(self, *eta: Array) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self.model.distribution.sf(self.y, *self.model.values(eta)))
