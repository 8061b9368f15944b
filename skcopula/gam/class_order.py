"""A check that the covariates do not contradict the order of an ordinal response's classes.

A wrong order cannot be seen in the response alone. It arises wherever names are sorted and
numbered, as in scikit-learn's ``cross_val_predict``, before the model gets them.
"""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from skcopula._interface.types import Array
from skcopula.distributions import OrderedLogit
from skcopula.gam.response import Response
from skcopula.smoothing import Design

_FALSE_ALARMS = 1e-3


def warn_of_wrong_order(
    model: Any, response: Response, designs: Sequence[Design], weights: Array
) -> None:
    """Warn if a fitted model of proportional odds has classes that the covariates put otherwise."""
    if not isinstance(response.model.distribution, OrderedLogit) or len(designs) < 2:
        return
    # Random effects, an offset, censoring or gaps that vary can each reorder the classes' means.
    matrix, rows = designs[0].matrix, response.present
    gaps_vary = any(design.matrix.shape[1] > 1 for design in designs[1:])
    is_shifted = response.model.offset is not None or response.censored.any()
    if gaps_vary or is_shifted or not isinstance(matrix, np.ndarray):
        return
    codes = np.unique(response.y[rows], return_inverse=True)[1]
    order = _other_order(matrix[rows], codes, weights[rows] / model.inflation_)
    if order is not None:
        warnings.warn(
            f"The classes of {model.response_name_!r} are taken in the order "
            f"{model.classes_.tolist()}, but the covariates clearly put them in the order "
            f"{model.classes_[order].tolist()} or its reverse. Give the response its order with "
            "pd.CategoricalDtype([lowest, ..., highest], ordered=True). scikit-learn's "
            "cross_val_predict numbers names alphabetically, so pass it y.cat.codes.",
            stacklevel=3,
        )


def _other_order(matrix: Array, codes: Array, weights: Array) -> Array | None:
    """Return the classes' order along the covariates, if it is clearly not 0, 1, 2, ...

    The classes' means are taken along the direction that best separates them, which is Fisher's
    discriminant. Under proportional odds they only rise, or only fall.
    """
    centred = matrix - np.average(matrix, axis=0, weights=weights)
    variances, axes = np.linalg.eigh(centred.T * weights @ centred / weights.sum())
    varies = variances > 1e-10 * max(variances.max(), 1)
    if not varies.any():
        return None
    members = (codes == np.arange(codes.max() + 1)[:, None]) * weights
    sizes = members.sum(axis=1, keepdims=True)
    means = (members / sizes) @ centred @ (axes[:, varies] / np.sqrt(variances[varies]))
    scores = means @ np.linalg.svd(np.sqrt(sizes) * means, full_matrices=False)[2][0]
    rises = (scores - scores[:, None]) / np.sqrt(1 / sizes + 1 / sizes.T)
    z = rises[np.triu_indices(len(scores), 1)]
    contrary, main = sorted([z.max(), -z.min()])
    # The direction was fitted to these rows, which adds up to (columns / main) to any difference.
    is_clear = contrary > varies.sum() / max(main, 1) - special.ndtri(_FALSE_ALARMS / len(z))
    return np.argsort(scores) if is_clear else None
