"""The BB8 (Joe–Frank) copula."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from skcopula._parameters import Logit
from skcopula._typing import Array
from skcopula.families._numerics import log_add, log_expm1, log_softplus
from skcopula.families.archimedean import Archimedean
from skcopula.families.joe import JOE
from skcopula.families.parameters import CopulaParameter, at_least_one
from skcopula.families.probability import TINY, Probability

# A logit that reaches 1. The likelihood changes on the scale of 1 - δ there.
_SCALE = (lambda delta: special.logit(delta / 1.001), lambda x: 1.001 * special.expit(x))


class BB8(Archimedean):
    """φ(u) = j(δu) - j(δ), where j is Joe's generator, for θ ≥ 1 and 0 < δ ≤ 1.

    No tail is dependent, except at δ = 1, where it is Joe's copula. It tends to Frank's as θ grows
    with θδ fixed.
    """

    name = "bb8"
    parameters = (
        at_least_one("theta"),
        CopulaParameter(
            "delta", 0, 1, Logit(), limits=(1e-5, 1.0), scale=_SCALE, harmless=(1e-5,), neutral=1
        ),
    )

    def generator(self, u: Probability, theta: Any, delta: Any) -> tuple[Array, Array]:
        room = delta * u.complement
        log_rest = Probability((1 - delta) + room, delta * u.value).log  # log(1 - δu)
        log_odds = -log_expm1(-theta * log_rest)
        shortfall = -np.expm1(-theta * np.log1p(room / (1 - delta)))
        return log_softplus(log_odds + np.log(shortfall)), log_odds - log_rest + np.log(
            theta * delta
        )

    def inverse(self, s: Array, theta: Any, delta: Any) -> Probability:
        scaled = JOE.inverse(_shift(s, theta, delta), theta)
        rest = np.maximum(scaled.complement - (1 - delta), TINY)
        return Probability(np.minimum(scaled.value / delta, 1), rest / delta)

    def log_curvature(self, s: Array, theta: Any, delta: Any) -> Array:
        return JOE.log_curvature(_shift(s, theta, delta), theta) - np.log(delta)

    def decay(self, a: Array, b: Array, theta: Any, delta: Any) -> Array:
        return JOE.decay(_shift(a, theta, delta), b, theta)

    def draw(self, a: Array, rng: np.random.Generator, theta: Any, delta: Any) -> Array:
        return JOE.draw(_shift(a, theta, delta), rng, theta)

    def tail_dependence(self, theta: Any, delta: Any) -> tuple[Any, Any, Any]:
        return 0.0, (2 - 2 ** (1 / theta)) * (delta == 1), 0.0

    def cut_off(self, params: Sequence[float]) -> dict[str, float]:
        # With a small δ, the limit of θ is as good as Frank's copula.
        return super().cut_off(params) if params[1] > 0.5 else {}

    def starts(self, tau: float) -> list[tuple[float, ...]]:
        odds = max(tau, 0.02) / (1 - tau)
        return [(1 + 1.7 * odds, 0.98), (2 + 10 * odds, min(0.6, 0.1 + 2 * odds))]

    def restarts(self, theta: float, delta: float) -> list[tuple[float, ...]]:
        # At θ = 1 every δ is independence, and another one may lead uphill.
        return [(1.5, 0.05), (1.02, 1.0)] if theta < 1.01 else []


def _shift(s: Array, theta: Any, delta: Any) -> Array:
    """Return log(t + j(δ))."""
    return log_add(s, JOE.generator(Probability(delta, 1 - delta + TINY), theta)[0])
