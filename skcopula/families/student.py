"""The Student t copula."""

from typing import Any

import numpy as np
from scipy import special

from skcopula._interface.types import Array
from skcopula._numerics.parameters import Log
from skcopula.families.elliptical import Elliptical
from skcopula.families.logarithms import near_zero
from skcopula.families.parameters import CORRELATION, CopulaParameter
from skcopula.families.probability import Probability
from skcopula.families.student_cdf import student_cdf
from skcopula.families.t_distribution import t_cdf, t_quantile

_DEGREES = CopulaParameter(
    "nu",
    0,
    np.inf,
    Log(2),
    limits=(1.0, 1e3),
    scale=(lambda nu: -1 / nu, lambda x: -1 / x),
    harmless=(1e3,),
    neutral=np.inf,
)


class StudentFamily(Elliptical):
    """C(u, v) = T₂(T⁻¹(u), T⁻¹(v); ρ), for -1 < ρ < 1 and ν > 0.

    T is the distribution function of Student's t with ν degrees of freedom, and T₂ that of a pair
    with correlation ρ. It is for equal dependence in both tails, and the other two corners are
    dependent too. It tends to the Gaussian copula as ν grows.
    """

    name = "student"
    parameters = (CORRELATION, _DEGREES)

    def logpdf(self, u: Probability, v: Probability, rho: Any, nu: Any) -> Array:
        x, y = u.through(t_quantile, nu), v.through(t_quantile, nu)
        variance, log1p = (1 - rho) * (1 + rho), near_zero(nu / 2)[0]
        square = x**2 * (1 / nu)
        joint = log1p(square + (y - rho * x) ** 2 * (1 / (nu * variance)))
        margins = log1p(square) + log1p(y**2 * (1 / nu))
        constant = np.log(nu / 2 / special.poch(nu / 2, 0.5) ** 2 / np.sqrt(variance))
        return constant + (nu + 1) / 2 * margins - (nu + 2) / 2 * joint

    def cdf(self, u: Probability, v: Probability, rho: Any, nu: Any) -> Array:
        return student_cdf(u, v, t_quantile(u, nu), t_quantile(v, nu), rho, nu)

    def conditional_cdf(self, u: Probability, v: Probability, rho: Any, nu: Any) -> Probability:
        x = u.through(t_quantile, nu)
        return t_cdf((v.through(t_quantile, nu) - rho * x) / _spread(x, rho, nu), nu + 1)

    def conditional_ppf(self, u: Probability, p: Probability, rho: Any, nu: Any) -> Probability:
        x = u.through(t_quantile, nu)
        return t_cdf(rho * x + _spread(x, rho, nu) * t_quantile(p, nu + 1), nu)

    def sample(
        self, n: int, rng: np.random.Generator, rho: Any, nu: Any
    ) -> tuple[Probability, Probability]:
        # A circular t pair has a uniform angle, here by the tangent of its half, and this radius.
        radius = np.sqrt(nu * np.expm1(np.minimum(-2 / nu * np.log1p(-rng.random(n)), 600)))
        tangent = np.tan(np.pi * (rng.random(n) - 0.5))
        length = 2 * radius / (1 + tangent**2)
        x, noise = length - radius, length * tangent
        return t_cdf(x, nu), t_cdf(rho * x + np.sqrt((1 - rho) * (1 + rho)) * noise, nu)

    def tail_dependence(self, rho: Any, nu: Any) -> tuple[Any, Any, Any]:
        alike = 2 * special.stdtr(nu + 1, -np.sqrt((nu + 1) * (1 - rho) / (1 + rho)))
        unlike = 2 * special.stdtr(nu + 1, -np.sqrt((nu + 1) * (1 + rho) / (1 - rho)))
        return alike, alike, unlike

    def starts(self, tau: float) -> list[tuple[float, ...]]:
        return [(*super().starts(tau)[0], 8.0)]


def _spread(x: Array, rho: Any, nu: Any) -> Array:
    """Return the scale of the second variable, given that the first is x."""
    return np.sqrt((nu + x**2) * ((1 - rho) * (1 + rho) / (nu + 1)))
