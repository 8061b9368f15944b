"""Checks of parameters and arguments."""

from collections.abc import Collection, Hashable
from numbers import Integral, Real
from typing import Any

import numpy as np


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Raise an error unless a parameter is one of its choices."""
    if not (isinstance(value, str) or np.ndim(value) == 0) or value not in tuple(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def check_count(name: str, value: Any, minimum: int = 1) -> int:
    """Return a parameter that must be a whole number of at least `minimum`."""
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < minimum:
        raise ValueError(f"{name} must be an integer of at least {minimum}; got {value!r}.")
    return int(value)


def check_amount(name: str, value: Any, minimum: float = 0.0) -> float:
    """Return a parameter that must be a finite number of at least `minimum`."""
    if not isinstance(value, Real) or not minimum <= float(value) < np.inf:
        raise ValueError(f"{name} must be a number of at least {minimum:g}; got {value!r}.")
    return float(value)


def column_position(column: Any, names: list[Any], argument: str) -> int:
    """Return the position of a column that an `argument` gives by label, or else by position."""
    if isinstance(column, Hashable) and column in names:
        return names.index(column)
    if isinstance(column, Integral) and 0 <= int(column) < len(names):
        return int(column)
    raise ValueError(f"{argument} names the column {column!r}, but the columns are {names}.")


def check_level(name: str, value: Any) -> None:
    """Raise an error unless a parameter is a probability strictly between 0 and 1."""
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise ValueError(f"{name} must lie between 0 and 1, like 0.9 for 90%; got {value!r}.")
