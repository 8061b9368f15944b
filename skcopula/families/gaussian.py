"""The Gaussian copula."""

from typing import Any

import numpy as np
from scipy import special

from skcopula._interface.types import Array
from skcopula.families.elliptical import Elliptical, cdf_from_wedges
from skcopula.families.parameters import CORRELATION
from skcopula.families.probability import Probability
from skcopula.families.quadrature import gauss_legendre

# The nodes that integrate the distribution function to about 1e-13, up to each size of ρ.
_REACHES, _NODES = (0.3, 0.5, 0.65, 0.75, 0.85, 0.92, 0.96), (5, 7, 9, 11, 14, 19, 27)


class Gaussian(Elliptical):
    """C(u, v) = Φ₂(Φ⁻¹(u), Φ⁻¹(v); ρ), for -1 < ρ < 1.

    Φ is the standard normal distribution function, and Φ₂ that of a pair with correlation ρ. No
    tail is dependent.
    """

    name = "gaussian"
    parameters = (CORRELATION,)

    def logpdf(self, u: Probability, v: Probability, rho: Any) -> Array:
        x, y, variance = u.normal_score, v.normal_score, (1 - rho) * (1 + rho)
        return 0.5 * (y**2 - (y - rho * x) ** 2 / variance - np.log(variance))

    def cdf(self, u: Probability, v: Probability, rho: Any) -> Array:
        x, y, strongest = u.normal_score, v.normal_score, np.max(np.abs(rho))
        if not strongest <= _REACHES[-1]:
            return cdf_from_wedges(u, v, x, y, rho, special.owens_t)
        # Faster away from ±1: integrate dC / d asin(ρ) from independence.
        nodes, weights = gauss_legendre(_NODES[np.searchsorted(_REACHES, strongest)])
        angle, product, half_squares = np.arcsin(rho), x * y, (x**2 + y**2) / 2
        sines = np.sin(nodes.reshape(-1, *[1] * max(product.ndim, angle.ndim)) * angle)
        slopes = sines * product
        slopes -= half_squares
        slopes *= 1 / (1 - sines**2)
        total = np.tensordot(weights, np.exp(slopes, out=slopes), 1)
        return u.value * v.value + angle / (2 * np.pi) * total

    def conditional_cdf(self, u: Probability, v: Probability, rho: Any) -> Probability:
        score = (v.normal_score - rho * u.normal_score) / np.sqrt((1 - rho) * (1 + rho))
        return Probability.from_normal_score(score)

    def conditional_ppf(self, u: Probability, p: Probability, rho: Any) -> Probability:
        return _shear(u.normal_score, p.normal_score, rho)

    def sample(self, n: int, rng: np.random.Generator, rho: Any) -> tuple[Probability, Probability]:
        u = Probability.of(rng.random(n))
        return u, _shear(u.normal_score, rng.standard_normal(n), rho)

    def spearman_rho(self, rho: Any) -> Array:
        return np.arcsin(rho / 2) * (6 / np.pi)


def _shear(x: Array, noise: Array, rho: Any) -> Probability:
    return Probability.from_normal_score(rho * x + np.sqrt((1 - rho) * (1 + rho)) * noise)
