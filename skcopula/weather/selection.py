"""The columns of a generator that a user's label stands for."""

from typing import TYPE_CHECKING, Any

import numpy as np

from skcopula._interface.types import Array

if TYPE_CHECKING:
    from skcopula.weather.base import BaseGenerator


def columns_named(generator: "BaseGenerator", name: Any, argument: str) -> Array:
    """Return a mask of the column with some label, or of a variable at all its sites."""
    labels, variables = generator.columns_, generator._variables_and_sites()[0]
    mask = np.array([name in pair for pair in zip(labels, variables, strict=True)])
    if not mask.any():
        raise ValueError(f"{argument} names the column {name!r}, but the columns are {labels}.")
    return mask
