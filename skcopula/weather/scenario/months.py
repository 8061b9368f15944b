"""Changes that a user states for the year or by month."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from skcopula._interface.types import Array


def by_month(name: str, value: Any, unchanged: float, positive: bool = False) -> Array:
    """Return twelve numbers from one, from twelve, or from a dict by month, January being 1."""
    given: Any = value.to_dict() if isinstance(value, pd.Series) else value
    if isinstance(given, Real):
        given = [given] * 12
    if isinstance(given, list | tuple) or (isinstance(given, np.ndarray) and given.ndim == 1):
        given = dict(enumerate(given, 1)) if len(given) == 12 else None
    if not isinstance(given, Mapping) or not all(
        isinstance(month, Integral) and 1 <= int(month) <= 12 and _is_number(number)
        for month, number in given.items()
    ):
        raise ValueError(
            f"{name} must be a number, twelve numbers, or a dict by month from 1 to 12; "
            f"got {value!r}."
        )
    if positive and min(given.values(), default=1) <= 0:
        raise ValueError(
            f"{name} multiplies, so it must be above 0: 0.9 means 10% less; got {value!r}."
        )
    return np.array([given.get(month, unchanged) for month in range(1, 13)], dtype=float)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and np.isfinite(float(value))


def in_words(values: Array, spec: str) -> str:
    """Write a change that may differ by month as one number, or as its range."""
    low, high = (format(end, spec) for end in (np.nanmin(values), np.nanmax(values)))
    if np.isnan(values).any():
        return f"{low if low == high else f'{low} to {high}'} in some months"
    return low if low == high else f"{low} to {high} by month"
