"""The beta distribution."""

from typing import Any

import numpy as np
from scipy import special

from skcopula._parameters import Log, Logit, Parameter
from skcopula._typing import Array
from skcopula.distributions._derivatives import Derivatives, pack
from skcopula.distributions._moments import Moments, require_between
from skcopula.distributions._special import log_power, polygammas
from skcopula.distributions.base import Distribution


class Beta(Distribution):
    """Beta with mean ``mu`` and precision ``phi``; its shapes are mu phi and (1 − mu) phi."""

    name = "beta"
    parameters = (Parameter("mu", 0.0, 1.0, Logit()), Parameter("phi", 0.0, np.inf, Log()))
    support = (0.0, 1.0)

    def _logpdf(self, y: Array, mu: Array, phi: Array) -> Array:
        a, b = _shapes(mu, phi)
        return log_power(y, a - 1) + log_power(1 - y, b - 1) - special.betaln(a, b)

    def _cdf(self, y: Array, mu: Array, phi: Array) -> Array:
        return special.betainc(*_shapes(mu, phi), y)

    def _sf(self, y: Array, mu: Array, phi: Array) -> Array:
        return special.betaincc(*_shapes(mu, phi), y)

    def _ppf(self, p: Array, mu: Array, phi: Array) -> Array:
        return special.betaincinv(*_shapes(mu, phi), p)

    def _variance(self, mu: Array, phi: Array) -> Array:
        return mu * (1 - mu) / (1 + phi)

    def _sample(self, rng: np.random.Generator, size: Any, mu: Array, phi: Array) -> Array:
        return rng.beta(*_shapes(mu, phi), size)

    def _derivatives(self, y: Array, mu: Array, phi: Array) -> Derivatives:
        (psi_a, bend_a), (psi_b, bend_b) = map(polygammas, _shapes(mu, phi))
        psi, bend = polygammas(phi)
        by_a, by_b = np.log(y) - psi_a, np.log1p(-y) - psi_b
        return pack(
            [phi * (by_a - by_b), psi + mu * by_a + (1 - mu) * by_b],
            [
                [-(phi**2) * (bend_a + bend_b)],
                [
                    by_a - by_b - phi * (mu * bend_a - (1 - mu) * bend_b),
                    bend - mu**2 * bend_a - (1 - mu) ** 2 * bend_b,
                ],
            ],
        )

    def _from_moments(self, moments: Moments) -> tuple[Array, ...]:
        share = moments.variance / (moments.mean * (1 - moments.mean))
        require_between(share, 0, 1, "a variance / (mean (1 − mean))", self.name)
        return moments.mean, 1 / share - 1


def _shapes(mu: Array, phi: Array) -> tuple[Array, Array]:
    return mu * phi, (1 - mu) * phi
