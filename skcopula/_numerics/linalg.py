"""Curvature matrices that can always be inverted."""

import numpy as np
from scipy.linalg import lapack

from skcopula._interface.types import Array

# Eigenvalues of a matrix with unit diagonal that are smaller than this are rounding error.
_FLOOR = 1e-11


def positive_power(matrix: Array, power: float, floor: float = _FLOOR) -> Array:
    """Return a symmetric matrix (``power=1``) or its inverse (-1), made positive definite.

    Negative eigenvalues change sign, so that a Newton step leaves a saddle rather than seeks it,
    and vanishing ones are raised to ``floor``. The units of the rows and columns do not matter.
    For a correlation matrix, other powers give its roots.
    A stack of matrices gives a stack.
    """
    size = np.sqrt(np.abs(matrix.diagonal(axis1=-2, axis2=-1)))
    size[size < 1e-100] = 1.0
    scale = size[..., :, None] * size[..., None, :]
    unit = matrix / scale
    if abs(power) == 1 and (inverse := _clear_inverse(unit, floor)) is not None:
        return inverse / scale if power < 0 else unit * scale
    values, vectors = np.linalg.eigh(unit)
    values = np.maximum(np.abs(values), floor)[..., None, :]
    return (vectors * values**power) @ vectors.mT * scale**power


def _clear_inverse(matrix: Array, floor: float) -> Array | None:
    """Return one matrix's inverse if no eigenvalue needs mending, which is quick to tell."""
    if matrix.ndim > 2 or not matrix.size:
        return None
    factor, failed = lapack.dpotrf(matrix, lower=True)
    if failed:
        return None
    root = lapack.dtrtri(factor, lower=True)[0]
    inverse = root.T @ root
    # The trace of the inverse is at least 1 over the least eigenvalue.
    return inverse if inverse.trace() * max(floor, _FLOOR) < 1 else None
