"""The Tawn (asymmetric logistic) copula."""

from typing import Any

import numpy as np

from skcopula._interface.types import Array
from skcopula.families.extreme_value import ExtremeValue
from skcopula.families.logarithms import softplus
from skcopula.families.parameters import at_least_one, between
from skcopula.families.probability import TINY, Probability


class Tawn(ExtremeValue):
    """C(u, v) = u^(1 - ψ₁) v^(1 - ψ₂) exp(-((ψ₁ x)^θ + (ψ₂ y)^θ)^(1/θ)), for θ ≥ 1, ψ in [0, 1].

    Here x = -log u and y = -log v. It is for dependence in the upper tail only. The two columns
    play different parts unless ψ₁ = ψ₂, and at ψ₁ = ψ₂ = 1 it is Gumbel's copula.
    """

    name = "tawn"
    parameters = (
        at_least_one("theta", limit=200.0),
        between("psi1", 0, 1, neutral=1),
        between("psi2", 0, 1, neutral=1),
    )

    def log_partials(
        self, r: Array, theta: Any, psi1: Any, psi2: Any
    ) -> tuple[Array, Array, Array]:
        lead = theta * (r + np.log((psi1 + TINY) / (psi2 + TINY)))
        log_share_x, log_share_y = -softplus(-lead), -softplus(lead)
        power = 1 - 1 / theta
        return (
            _log_mixture(power * log_share_x, psi1),
            _log_mixture(power * log_share_y, psi2),
            np.log((theta - 1) * psi2) + power * log_share_y + log_share_x,
        )

    def cdf(self, u: Probability, v: Probability, theta: Any, psi1: Any, psi2: Any) -> Array:
        # Scaled by the greater of ψ₁ x and ψ₂ y, the powers cannot overflow.
        a, b = -psi1 * u.log, -psi2 * v.log
        greater = np.maximum(a, b) + TINY
        joint = greater * (1 + (np.minimum(a, b) / greater) ** theta) ** (1 / theta)
        return np.exp((1 - psi1) * u.log + (1 - psi2) * v.log - joint)

    def ridge(self, theta: Any, psi1: Any, psi2: Any) -> Any:
        return (psi2 + 1e-12) / (psi1 + psi2 + 2e-12)

    def transpose(self, theta: Any, psi1: Any, psi2: Any) -> tuple:
        return theta, psi2, psi1

    def starts(self, tau: float) -> list[tuple[float, ...]]:
        tau = max(tau, 0.03)
        psi = min(1.5 * tau, (1 + tau) / 2)
        lopsided = 1 / (1 - tau / psi)
        broad = [(1 / (1 - tau), 0.95, 0.95), (lopsided, psi, 0.95), (lopsided, 0.95, psi)]
        # A small sample may instead favour a sharp ridge that holds only part of the mass.
        share = tau / (1 + tau)
        sharp = [(6.0, (1 + ratio) * share, (1 + 1 / ratio) * share) for ratio in (0.6, 1, 1.7)]
        return [*broad, *sharp]


def _log_mixture(log_part: Array, psi: Any) -> Array:
    """Return log(1 - ψ + ψ part); the second bound takes over where the part underflows."""
    part = Probability.from_log(log_part)
    mixture = Probability((1 - psi) + psi * part.value, psi * part.complement)
    return np.maximum(mixture.log, np.log(psi) + log_part)
