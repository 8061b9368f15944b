"""Owen's T function for the circular t distribution, from which the Student copula is built."""

from typing import Any

import numpy as np

from skcopula._interface.types import Array
from skcopula.families.logarithms import near_zero
from skcopula.families.quadrature import gauss_legendre

# The nodes that integrate a wedge to about 1e-12, up to each length and beyond the last.
_REACHES, _N_NODES = (0.3, 0.8, 1.6, 3.0, 6.0), (4, 6, 9, 15, 28, 110)
_MOST_WHOLE = 100  # degrees of freedom, beyond which the closed form has too many terms


def t_wedge(h: Array, slope: Array, nu: Any) -> Array:
    """Return the mass beyond the line X = |h|, between the rays of slopes 0 and `slope`.

    It is ∫ P(R > |h| cosh s) / (2π cosh s) ds from 0 to asinh(slope), where R is the radius, and
    P(R > r) = (1 + r² / ν)^(-ν / 2).
    """
    size = np.minimum(np.abs(slope), 1e13)
    if np.ndim(nu) == 0 and nu <= _MOST_WHOLE and nu % 1 == 0:
        angle = _closed_form(h**2 / nu, size, int(nu))
    else:
        angle = _integral(h, size, nu)
    return np.copysign(angle * (0.5 / np.pi), slope)


def _integral(h: Array, slope: Array, nu: Any) -> Array:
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
    """
    inverse, near = 1 / (1 + k * (1 + slope**2)), 1 / (1 + k)
    share = k * near
    if nu % 2:
        edge, part = slope * np.sqrt(inverse), 0.0
        total = np.arctan(edge)
    else:
        root = np.sqrt(share)
        edge, part = slope * inverse, root * np.arctan(slope * root)
        total = np.arctan(slope) - part
    for m in range(2 - nu % 2, nu, 2):  # `part` becomes k J(m + 2)
        part = (share * edge + (m - 1) * near * part) * (1 / m)
        total, edge = total - part, edge * inverse
    return total
