"""Checks of constructor parameters."""

from numbers import Real
from typing import Any

import numpy as np


def check_amount(name: str, value: Any, minimum: float = 0.0) -> float:
    """Return a parameter that must be a finite number of at least `minimum`."""
    if not isinstance(value, Real) or not minimum <= float(value) < np.inf:
        raise ValueError(f"{name} must be a number of at least {minimum:g}; got {value!r}.")
    return float(value)
