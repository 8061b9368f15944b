"""The Student copula's distribution function, from two wedges of the circular t distribution.

A wedge lies beyond the line X = |h|, between the rays of slopes 0 and a. Its mass is
∫ P(R > |h| cosh s) / (2π cosh s) ds from 0 to asinh(a), where the radius R has
P(R > r) = (1 + r² / ν)^(-ν / 2).
"""

from typing import Any

import numpy as np

from skcopula._interface.types import Array
from skcopula.families.elliptical import cdf_from_wedges
from skcopula.families.logarithms import near_zero
from skcopula.families.probability import Probability
from skcopula.families.quadrature import gauss_legendre

# The nodes that integrate a wedge to about 1e-12, up to each length and beyond the last.
_REACHES, _N_NODES = (0.3, 0.8, 1.6, 3.0, 6.0), (4, 6, 9, 15, 28, 110)
_MOST_WHOLE = 100  # degrees of freedom, beyond which the closed form has too many terms


def student_cdf(u: Probability, v: Probability, x: Array, y: Array, rho: Any, nu: Any) -> Array:
    """Return the Student copula at u and v, whose quantiles are x and y."""
    whole = np.ndim(nu) == 0 and nu <= _MOST_WHOLE and nu % 1 == 0

    def wedge(h: Array, slope: Array) -> Array:
        size = np.minimum(np.abs(slope), 1e13)
        angle = _closed_form(h**2 / nu, size, int(nu)) if whole else _integral(h, size, nu)
        return angle * np.copysign(0.5 / np.pi, slope)

    mass = cdf_from_wedges(u, v, x, y, rho, wedge)
    if whole and nu % 2 == 0:  # the two terms that `_closed_form` leaves out have a known sum
        return mass - np.arccos(rho) / (2 * np.pi) + ((x < 0) != (y < 0)) / 2
    return mass


def _integral(h: Array, slope: Array, nu: Any) -> Array:
    """Return 2π times the mass of a wedge, by Gauss's rule."""
    negligible = np.sqrt(nu * np.expm1(60 / nu))  # the radius exceeded with chance exp(-30)
    reach = np.arcsinh(np.minimum(slope, negligible / np.abs(h)))
    length, scale, power = map(np.ravel, np.broadcast_arrays(reach, h**2 / (4 * nu), -nu / 2))
    total, log1p = np.empty(len(length)), near_zero(nu / 2)[0]
    tiers = sum(length > limit for limit in _REACHES)
    for tier in np.flatnonzero(np.bincount(tiers)):
        rows, n = np.flatnonzero(tiers == tier), _N_NODES[tier]
        # The integrand is even, so half of a rule for twice the length serves.
        nodes, weights = (part[n:] for part in gauss_legendre(2 * n))
        twice_cosh = np.exp((2 * nodes - 1)[:, None] * length[rows])
        twice_cosh += 1 / twice_cosh
        terms = log1p(twice_cosh**2 * scale[rows])
        terms *= power[rows]
        np.exp(terms, out=terms)
        terms /= twice_cosh
        total[rows] = 4 * weights @ terms
    return reach * total.reshape(reach.shape)


def _closed_form(k: Array, slope: Array, nu: int) -> Array:
    """Return I(ν) = ∫ Q^(-ν / 2) / (1 + x²) dx from 0 to `slope`, where Q = 1 + k (1 + x²).

    With J(m) = ∫ Q^(-m / 2) dx, I(m) = I(m - 2) - k J(m), and J follows by parts from J(m - 2).
    For an even ν the result leaves out I(0) = atan(slope).
    """
    inverse, near = 1 / (1 + k * (1 + slope**2)), 1 / (1 + k)
    share = k * near
    if nu % 2:
        edge, part = slope * np.sqrt(inverse), 0.0
        total = np.arctan(edge)
    else:
        root = np.sqrt(share)
        edge, part = slope * inverse, root * np.arctan(slope * root)
        total = -part
    for m in range(2 - nu % 2, nu, 2):  # `part` becomes k J(m + 2)
        part = (share * edge + (m - 1) * near * part) * (1 / m)
        total, edge = total - part, edge * inverse
    return total
