"""Newton steps that keep to linear inequalities, as those of a monotone smooth must."""

import numpy as np
from scipy import optimize

from skcopula._interface.types import Array
from skcopula.smoothing.covariance import Covariance, square_root

# In standard errors. With this margin, rounding cannot turn a flat stretch the wrong way.
_MARGIN = 1e-6


def project(coef: Array, inverse: Covariance, constraints: Array) -> tuple[Array, Array]:
    """Return the least move after which ``constraints @ coef`` is nowhere negative.

    Distance is measured by the curvature whose inverse is given, so the move leads from the peak
    of a quadratic to its highest allowed point. This is least distance programming (Lawson and
    Hanson 1974, Solving Least Squares Problems, chapter 23). The second result is a matrix R:
    holding the constraints that bind takes R Rᵀ off the inverse.
    """
    used = np.flatnonzero(constraints.any(axis=0))
    units = np.zeros((len(coef), len(used)))
    units[used, np.arange(len(used))] = 1
    columns = inverse @ units
    root = square_root(columns[used])
    normals = constraints[:, used] @ root
    errors = np.linalg.norm(normals, axis=1)
    normals, shortfall = normals / errors[:, None], _MARGIN - constraints @ coef / errors
    if (worst := shortfall.max()) <= 0:
        return np.zeros(len(coef)), np.empty((len(coef), 0))
    system, target = np.vstack([normals.T, shortfall / worst]), np.eye(len(used) + 1)[-1]
    forces, _ = optimize.nnls(system, target, maxiter=30 * len(errors))
    binding = normals[forces > 0]
    # The binding constraints, solved as equations, give the move to full precision.
    move = np.linalg.lstsq(binding, shortfall[forces > 0])[0]
    directions = np.linalg.solve(root, columns.T).T
    return directions @ move, directions @ np.linalg.qr(binding.T).Q
