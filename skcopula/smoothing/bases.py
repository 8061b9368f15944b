"""The low-rank thin-plate spline of one variable (Wood 2003, JRSS B 65, 95).

Its basis functions are natural cubic splines, so their values at the knots define them.
"""

import numpy as np
from scipy import linalg
from scipy.interpolate import CubicSpline

from skcopula._interface.types import Array

# Further knots hardly change the leading eigenfunctions, and their cost is cubic.
_MAX_KNOTS = 100


def choose_knots(x: Array, rank: int) -> Array:
    """Return the distinct values of ``x``, thinned evenly if there are many."""
    distinct = np.unique(x)
    # Values that differ only by rounding would give the interpolating spline wild slopes.
    _, first = np.unique(
        np.round((distinct - distinct[0]) / np.ptp(distinct), 7), return_index=True
    )
    count = min(len(first), max(_MAX_KNOTS, 2 * rank))
    return distinct[first[np.linspace(0, len(first) - 1, count).round().astype(int)]]


def thin_plate(knots: Array, rank: int) -> tuple[Array, Array]:
    """Return ``rank - 1`` basis functions at the knots, and the diagonal of their penalty.

    The first is the straight line, which is free; the constant is left to the intercept. The rest
    are orthonormal over the knots and ever more wiggly, the smoothest having a penalty of 1.
    """
    x = (knots - knots.mean()) / knots.std()
    line = np.column_stack([np.ones_like(x), x])
    eigenvalues, eigenvectors = np.linalg.eigh(np.abs(x[:, None] - x) ** 3)
    leading = np.argsort(-np.abs(eigenvalues))[:rank]
    eigenvalues, eigenvectors = eigenvalues[leading], eigenvectors[:, leading]
    natural = np.linalg.qr(eigenvectors.T @ line / eigenvalues[:, None], mode="complete").Q[:, 2:]
    curves = eigenvectors @ natural
    curves -= line @ (line.T @ curves) / len(x)
    roughness, rotation = linalg.eigh(natural.T / eigenvalues @ natural, curves.T @ curves / len(x))
    return np.column_stack([x, curves @ rotation]), np.r_[0.0, np.abs(roughness / roughness[0])]


def natural_spline(knots: Array, values: Array, x: Array) -> Array:
    """Interpolate each column of ``values``, continuing in a straight line beyond the knots."""
    spline = CubicSpline(knots, values, bc_type="natural")
    inside = np.clip(x, knots[0], knots[-1])
    result = spline(inside)
    beyond = np.flatnonzero(x != inside)
    result[beyond] += spline(inside[beyond], 1) * (x - inside)[beyond, None]
    return result


def slope_bounds(knots: Array, values: Array) -> Array:
    """Return numbers for each column's spline, between which its slope always lies.

    They are the Bézier control points of the slope, and are linear in the column.
    """
    spline = CubicSpline(knots, values, bc_type="natural")
    slopes = spline(knots, 1)
    return np.vstack([slopes, slopes[:-1] + spline(knots[:-1], 2) * np.diff(knots)[:, None] / 2])


def fourier_penalty(n_harmonics: int) -> Array:
    """Return the squared curvature of cos 1, sin 1, cos 2, ..., relative to the first."""
    return np.repeat(np.arange(1.0, n_harmonics + 1) ** 4, 2)
