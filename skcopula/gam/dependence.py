"""A copula whose parameters follow predictors, and which may change its rotation with them."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special
from sklearn.exceptions import ConvergenceWarning

from skcopula._interface.types import Array
from skcopula._numerics.differences import finite_differences
from skcopula._numerics.parameters import Identity, Log
from skcopula.families import Copula, Family, Observations, Probability, interval_loglik
from skcopula.gam.response import Bounds
from skcopula.gam.row_model import Predictors
from skcopula.smoothing import Rows, collapse

Rotation = int | tuple[int, int]

# Kendall's tau may need a quadrature for each row, so it is found for so many rows at a time.
_TAU_ROWS = 256
# Differences are taken no nearer to a change of sign than this, so that they never straddle it.
_KINK = 1e-3


def observe(bounds: Sequence[Bounds], rows: Rows = slice(None)) -> Observations:
    """Return pairs of probabilities from the logits of their bounds."""
    lower, upper = ([ends[end][rows] for ends in bounds] for end in (0, 1))
    if all(map(np.array_equal, lower, upper)):
        return Observations(map(Probability.from_logit, lower))
    return Observations(map(Probability.from_logit, lower), map(Probability.from_logit, upper))


@dataclass(frozen=True)
class Dependence:
    """A family with a predictor for each parameter.

    ``rotation`` may be a pair (positive, negative). The sign of the first predictor η then picks
    the rotation, and the first parameter exceeds its lower bound by e^|η| − 1, so that η = 0 is
    independence. Two unbounded parameters share that excess, and the second predictor is the logit
    of the second one's share.
    """

    family: Family
    rotation: Rotation

    @property
    def changes_sign(self) -> bool:
        """Whether there are two rotations."""
        return isinstance(self.rotation, tuple)

    def values(self, eta: Predictors) -> list[Array]:
        """Return the parameters, kept within the limits that the family can compute."""
        parameters = self.family.parameters
        with np.errstate(all="ignore"):
            if self.changes_sign:
                eta = self._unsigned(eta)
            return [
                np.clip(parameter.link.to_value(predictor), *parameter.limits)
                for parameter, predictor in zip(parameters, eta, strict=True)
            ]

    def _unsigned(self, eta: Predictors) -> list[Array]:
        """Return the predictors of the unrotated family from those of a pair of rotations."""
        strength, others = np.log(np.expm1(np.abs(eta[0]))), list(eta[1:])
        if others and isinstance(self.family.parameters[1].link, Log):
            # Either share may vanish, as BB1 becomes Clayton or Gumbel, while the strength stays.
            return [strength + special.log_expit(sign * others[0]) for sign in (-1, 1)]
        return [strength, *others]

    def evaluate(self, function: Callable[[Copula], Array], eta: Predictors) -> Array:
        """Apply a function, whose result has the rows in its last axis, to each row's copula."""
        params = tuple(self.values([*eta[:1], *map(collapse, eta[1:])]))
        if not isinstance(self.rotation, tuple):
            return function(Copula(self.family, self.rotation, params))
        positive, negative = (function(Copula(self.family, r, params)) for r in self.rotation)
        return np.where(eta[0] < 0, negative, positive)

    def loglik(self, observations: Observations, eta: Predictors) -> Array:
        """Return each row's log-likelihood under the copula."""
        return self.evaluate(lambda copula: interval_loglik(copula, observations), eta)

    def expand(
        self, function: Callable[..., Array], eta: Array, *others: Array
    ) -> tuple[Array, Array, Array]:
        """Return ``function(*eta, *others)`` and its derivatives; the others are like logits."""
        point, ranges = [*eta, *others], [np.array(3.0)] * (len(eta) + len(others))
        value = function(*point)
        if not self.changes_sign:
            return value, *finite_differences(function, point, ranges, value)
        point[0] = np.copysign(np.maximum(np.abs(eta[0]), _KINK), eta[0])
        return value, *finite_differences(function, point, ranges)

    def tau(self, eta: Array) -> Array:
        """Return each row's Kendall's tau."""
        if not self.family.parameters:
            return np.zeros(eta.shape[1:])
        flat = eta.reshape(len(eta), -1)
        blocks = np.split(flat, range(_TAU_ROWS, flat.shape[1], _TAU_ROWS), axis=1)
        values = np.concatenate([self.evaluate(Copula.tau, block) for block in blocks])
        return values.reshape(eta.shape[1:])

    def peak(self, eta: Array) -> float:
        """Return the largest |tau| in the rows where a predictor is lowest or highest."""
        ends = np.r_[eta.argmin(axis=1), eta.argmax(axis=1)]
        return float(np.abs(self.tau(eta[:, ends])).max(initial=0))

    def tail_dependence(self, eta: Array, corner: tuple[int, ...]) -> Array:
        """Return each row's coefficient for one corner, 0 standing for low and 1 for high."""
        gaps = 0 * eta.sum(axis=0)
        values = self.evaluate(
            lambda copula: copula.tail_dependence()[..., corner[0], corner[1]],
            eta.reshape(len(eta), gaps.size),
        )
        return (values + gaps.ravel()).reshape(gaps.shape)

    def conditional_ppf(self, known: Probability, p: Array, given: int, eta: Array) -> Array:
        """Return the other column's quantile p, where column ``given`` = ``known``."""
        return self.evaluate(lambda copula: copula.conditional_ppf(known, p, given).value, eta)

    def prior_scales(self) -> tuple[Array, Array]:
        """Return the centre of each predictor's prior, and what is a large change in it."""
        links = [parameter.link for parameter in self.family.parameters]
        # Frank's parameter has no link, and at 4 gives a tau of 0.4.
        return np.zeros(len(links)), np.where([isinstance(k, Identity) for k in links], 4.0, 1.0)

    def warn_at_limits(self, eta: Array, requested: Rotation | None) -> None:
        """Warn if a fit ran into the family's strongest dependence, or a rotation allowed none."""
        if not self.family.parameters:
            return
        first, values = self.family.parameters[0], self.values(eta)[0]
        one_sided = isinstance(requested, int) and not self.family.signed
        if first.is_cut_off(values.min()) or first.is_cut_off(values.max()):
            message = (
                f"The {self.family.name} copula is on its limit of perfect dependence in some "
                "rows. Check that the responses are not copies of each other, or use fewer terms."
            )
        elif first.upper in first.limits and np.median(np.abs(values)) > first.upper - 1e-4:
            message = (
                f"The {self.family.name} copula is on its bound in most rows: the dependence is "
                "stronger than it can reach. Use another family, such as 'frank'."
            )
        elif one_sided and self.peak(eta) < 1e-3:
            message = (
                f"The {self.family.name} copula with rotation={requested} ended at independence; "
                "the dependence may have the other sign. Use rotation='auto'."
            )
        else:
            return
        warnings.warn(message, ConvergenceWarning, stacklevel=3)


def read_rotation(rotation: Any, family: Family) -> Rotation | None:
    """Return a checked rotation, a pair as (positive, negative), or None for "auto"."""
    if isinstance(rotation, str) and rotation == "auto":
        return None
    if np.ndim(rotation) == 0 and rotation in (0, 90, 180, 270):
        return int(rotation)
    if isinstance(rotation, tuple | list):
        for pair in ((0, 90), (0, 270), (180, 90), (180, 270)):
            if tuple(rotation) in (pair, pair[::-1]):
                if family.signed or not family.parameters:
                    raise ValueError(
                        f"The {family.name} copula needs no pair of rotations to change sign. "
                        "Use rotation='auto'."
                    )
                return pair
    raise ValueError(
        "rotation must be 'auto', 0, 90, 180, 270, or a pair such as (0, 90) with one of 0 and 180 "
        f"for positive dependence and one of 90 and 270 for negative; got {rotation!r}."
    )
