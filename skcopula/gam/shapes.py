"""Shape parameters on whose bounds the density gains a sharp edge.

A curve can then be laid along the outermost values, so that in small samples the likelihood is
highest for a wild curve and a shape on its bound.
"""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skcopula._interface.types import Array
from skcopula._numerics.parameters import Parameter
from skcopula.smoothing import Design

# Beyond this, a predictor puts its shape within about 0.001 of a bound.
_ON_BOUND = 7.0


def with_shape_prior(
    parameters: Sequence[Parameter], designs: list[Design], always: bool = False
) -> list[Design]:
    """Give such shapes a weak prior around 0: `always`, or if the model has a penalised term."""
    if not always and not any(design.penalties for design in designs):
        return designs
    return [
        design._replace(ridge=parameter.edge_prior * np.eye(1, design.matrix.shape[1])[0])
        for design, parameter in zip(designs, parameters, strict=True)
    ]


def warn_on_bound(parameters: Sequence[Parameter], eta: Array, response: str) -> None:
    """Warn if such a shape ended on its bound in most rows."""
    for parameter, predictor in zip(parameters, eta, strict=True):
        if parameter.edge_prior and np.median(np.abs(predictor)) > _ON_BOUND:
            warnings.warn(
                f"The {parameter.name} of {response!r} is on its bound, where the intervals do "
                "not hold. Use more data, fewer terms, or another distribution.",
                ConvergenceWarning,
                stacklevel=3,
            )
