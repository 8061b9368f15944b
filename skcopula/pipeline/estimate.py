"""A probability or return period, with its interval."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special


class Errors(NamedTuple):
    """A standard error, and the ends of an interval."""

    std_error: Any
    lower: Any
    upper: Any


class Estimate:
    """A number, or an array of them, with its uncertainty. ``float(estimate)`` gives the value.

    Where the interval needs refits, they are made when it is first read or printed.

    Attributes
    ----------
    value, std_error : float or ndarray
    lower, upper : float or ndarray
        The ends of the interval.
    covers : str
        What the interval allows for.
    exact : bool
        Whether `value` was computed from the fitted model without simulation.
    rows_per_year : float or None
        For a return period, the rate that turned rows into years. None means that the record had
        no dates, so that the period counts rows.
    unit : str
        For a return period, "years" or "rows".
    level : float
        How often such an interval should hold the true value.
    """

    def __init__(
        self,
        value: Any,
        errors: Callable[[], Errors] | Errors,
        covers: str,
        exact: bool = False,
        rows_per_year: float | None = None,
        unit: str = "",
        level: float = 0.95,
    ) -> None:
        self.value, self.covers, self.exact, self.level = value, covers, exact, level
        self.rows_per_year, self.unit, self._source = rows_per_year, unit, errors

    @cached_property
    def errors(self) -> Errors:
        """The standard error and the ends of the interval together."""
        return self._source() if callable(self._source) else self._source

    @property
    def std_error(self) -> Any:
        """The standard error."""
        return self.errors.std_error

    @property
    def lower(self) -> Any:
        """The lower end of the interval."""
        return self.errors.lower

    @property
    def upper(self) -> Any:
        """The upper end of the interval."""
        return self.errors.upper

    def __float__(self) -> float:
        return float(self.value)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (
            self.value,
            self.errors,
            self.covers,
            self.exact,
            self.rows_per_year,
            self.unit,
            self.level,
        )

    def __repr__(self) -> str:
        value, lower, upper = (
            np.array2string(np.asarray(part), formatter={"float": "{:.4g}".format})
            for part in (self.value, self.lower, self.upper)
        )
        is_plain = self.rows_per_year in (None, 1)
        rate = "" if is_plain else f", at {self.rows_per_year:.4g} rows a year"
        spread = f"{100 * self.level:g}% interval {lower} to {upper}, covering {self.covers}"
        if self.covers == "nothing":
            spread = "exact, taking the fitted model as true"
        return f"{value} {self.unit}".rstrip() + f" ({spread}){rate}"


def errors_of_share(share: Any, n: Any, level: float = 0.95) -> Errors:
    """Return the errors of a share of `n` independent trials, with Wilson's interval."""
    pull = special.ndtri((1 + level) / 2) ** 2 / n
    centre = (share + pull / 2) / (1 + pull)
    half = np.sqrt(pull * (share * (1 - share) + pull / 4)) / (1 + pull)
    lower, upper = np.clip(centre - half, 0, share), np.clip(centre + half, share, 1)
    return Errors(np.sqrt(share * (1 - share) / n), lower, upper)


def widest(first: Errors, second: Errors) -> Errors:
    """Return errors that cover those from two sources, of which one is usually far larger."""
    lower, upper = np.minimum(first.lower, second.lower), np.maximum(first.upper, second.upper)
    return Errors(np.hypot(first.std_error, second.std_error), lower, upper)
