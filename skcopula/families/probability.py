"""Probabilities that are as precise near 1 as near 0."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from scipy import special

from skcopula._interface.types import Array
from skcopula.families.polynomials import normal_quantile

TINY = 1e-300

T = TypeVar("T")


@dataclass(eq=False)
class Probability:
    """An array of probabilities with their complements, each at full relative precision.

    Transforms are computed when first needed and kept, so all the families tried on one sample
    share them.
    """

    value: Array
    complement: Array

    @classmethod
    def of(cls, value: Any) -> "Probability":
        """Wrap plain numbers, moving 0 and 1 inside by `TINY`."""
        if isinstance(value, Probability):
            return value
        value = np.asarray(value, dtype=float)
        return cls(np.maximum(value, TINY), np.maximum(1 - value, TINY))

    @classmethod
    def from_log(cls, log: Array) -> "Probability":
        return _FromLog(log)

    @classmethod
    def from_logit(cls, logit: Array) -> "Probability":
        odds = np.exp(np.minimum(logit, 700))
        complement = 1 / (1 + odds)
        return cls(odds / (1 + odds), complement)

    @classmethod
    def from_tail(cls, tail: Array, is_upper: Array) -> "Probability":
        """Build from the mass of one tail, which is the upper one where `is_upper`."""
        side = np.asarray(is_upper, dtype=float)
        return cls(np.abs(side - tail), np.abs((1 - side) - tail))

    @classmethod
    def from_normal_score(cls, score: Array) -> "Probability":
        probability = cls.from_tail(special.ndtr(-np.abs(score)), score > 0)
        probability.normal_score = score
        return probability

    @cached_property
    def flipped(self) -> "Probability":
        """1 - p."""
        return Probability(self.complement, self.value)

    @cached_property
    def log(self) -> Array:
        """log(p)."""
        # The second term restores what rounding took from a value near 1.
        return np.log(self.value) + ((1 - self.value) - self.complement)

    @cached_property
    def log_log(self) -> Array:
        """log(-log(p))."""
        return np.log(-self.log)

    @property
    def logit(self) -> Array:
        """log(p / (1 - p))."""
        return np.log(self.value / self.complement)

    @property
    def tail(self) -> Array:
        """The lesser of p and 1 - p."""
        return np.minimum(self.value, self.complement)

    @cached_property
    def normal_score(self) -> Array:
        """The standard normal quantile of p."""
        return normal_quantile(self.value, self.complement)

    def through(self, function: Callable[..., T], *params: Any) -> T:
        """Return ``function(self, *params)``, and keep the latest result for constant `params`.

        A vine asks for a pair's density and both its conditionals, which share such transforms.
        """
        if not all(isinstance(value, float) for value in params):
            return function(self, *params)
        key, latest = (function, params), vars(self).get("_latest")
        if latest is None or latest[0] != key:
            latest = vars(self)["_latest"] = key, function(self, *params)
        return latest[1]

    def minus(self, other: "Probability") -> Array:
        """Subtract in whichever tail keeps more digits."""
        low = self.value < 0.5
        return np.where(low, self.value - other.value, other.complement - self.complement)

    def __getitem__(self, index: Any) -> "Probability":
        return Probability(self.value[index], self.complement[index])


class _FromLog(Probability):
    """A probability known by its logarithm, or by its complement's. Most users need one side."""

    def __init__(self, log: Array, of_complement: bool = False) -> None:
        self._exponent, self._of_complement = log, of_complement
        if not of_complement:
            self.log = log

    @cached_property
    def value(self) -> Array:  # type: ignore[override]
        return self._side(self._of_complement)

    @cached_property
    def complement(self) -> Array:  # type: ignore[override]
        return self._side(not self._of_complement)

    @cached_property
    def flipped(self) -> Probability:
        return _FromLog(self._exponent, not self._of_complement)

    def _side(self, is_rest: bool) -> Array:
        return np.abs(np.expm1(self._exponent)) if is_rest else np.exp(self._exponent)


def logit_slope(density: Array, value: Probability, level: Probability) -> Array:
    """Return the slope of a distribution function between the logits of a value and its level."""
    return density * value.value * value.complement / (level.value * level.complement)
