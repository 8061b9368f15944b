"""The values that a column can take."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np

from skcopula._interface.arguments import column_position
from skcopula._interface.types import Array
from skcopula._record.ends import Ends
from skcopula.persistence import Saveable

MASS_SHARE = 0.01
_MOST_COUNTS = 60  # different whole numbers; more are a rounded measurement
# Zero means nothing for a temperature, even at a place where it never freezes.
_TEMPERATURE = re.compile(
    r"(?<![a-z])(t_?(max|min|avg|mean|air|dew)|t[xng]k?|t2m|tas(max|min)?|sst|temp(erature)?)(?![a-z])",
    re.IGNORECASE,
)
_RAIN = re.compile("(?<![a-z])(prcp|precip|rain|(pr|rr|ppt)(?![a-z]))", re.IGNORECASE)


@dataclass(frozen=True, repr=False)
class Support(Saveable):
    """The values that a column can take. A fitted model has one for each, as ``supports_``.

    ``str(support)`` describes it in a few words.

    Attributes
    ----------
    lower, upper : float
        The bounds, which may be infinite.
    mass_at_lower, mass_at_upper : bool
        Whether a bound has a probability of its own, as zero has for rain.
    whole : bool
        Whether the values are whole numbers.
    levels : tuple of float
        The only values, if the column holds categories.
    labels : tuple
        The category that each of the `levels` stands for, if the column's type had categories.
    ordered : bool
        Whether the categories came with an order. If not, theirs was chosen from the record.
    dtype : str
        The pandas type in which whole numbers and categories are given back; empty for floats.
    categories : tuple
        For the dtype ``"category"``, its categories in its own order.
    recorded : (float, float)
        The least and the greatest value in the record.
    ends : (ndarray, ndarray) or None
        The record's outermost values and their counts, by which a code in new data is recognised.
    """

    lower: float = -np.inf
    upper: float = np.inf
    mass_at_lower: bool = False
    mass_at_upper: bool = False
    whole: bool = False
    levels: tuple[float, ...] = ()
    recorded: tuple[float, float] = (np.nan, np.nan)
    ends: tuple[Array, Array] | None = field(default=None, compare=False)
    labels: tuple[Any, ...] = ()
    ordered: bool = True
    dtype: str = field(default="", compare=False)
    categories: tuple[Any, ...] = field(default=(), compare=False)

    @property
    def masses(self) -> list[float]:
        """The bounds that have a probability of their own."""
        return [self.lower] * self.mass_at_lower + [self.upper] * self.mass_at_upper

    @property
    def zero_mass(self) -> bool:
        """Whether the column is like rain: never negative, and often zero."""
        return self.mass_at_lower and self.lower == 0

    @property
    def bounded(self) -> bool:
        """Whether there is a bound on either side."""
        return self.lower > -np.inf or self.upper < np.inf

    def __repr__(self) -> str:
        if self.levels:
            names = map(str, self.labels) if self.labels else (f"{x:g}" for x in self.levels)
            return f"the categories {', '.join(names)}"
        words = "whole numbers" if self.whole else "any value"
        if self.bounded:
            ends = [("from", self.lower), ("up to", self.upper)]
            limits = " ".join(f"{word} {end:g}" for word, end in ends if np.isfinite(end))
            words = f"{words} {limits}".replace("any value", "values")
        if (self.lower, self.upper, self.whole) == (0, np.inf, False):
            words = "positive"
        masses = " and ".join(f"{mass:g}" for mass in self.masses)
        return f"{words}, with a mass at {masses}" if masses else words


def has_zero_mass(column: Array) -> bool:
    """Tell whether a column is like rain: never negative, and zero in 1% of rows or more."""
    zeros = np.count_nonzero(column == 0)
    return bool(
        zeros >= max(2, MASS_SHARE * np.count_nonzero(column >= 0)) and not (column < 0).any()
    )


def is_temperature(name: str) -> bool:
    """Tell whether a column's name is one that temperatures have."""
    return _TEMPERATURE.search(name) is not None


def named_as_rain(name: str) -> bool:
    """Tell whether a column's name is one that rain has."""
    return _RAIN.search(name) is not None


def read_support(column: Array, name: str = "", ends: Ends | None = None) -> Support:
    """Return the support that a column shows. Pass its `ends` if they are known already."""
    x = column[~np.isnan(column)]
    ends = ends or Ends.of(x)
    least, most = ends.values[[0, -1]].tolist() if len(x) else (np.nan, np.nan)
    support = Support(recorded=(least, most), ends=ends[:])
    if not least < most:
        return support
    if least == 0 and has_zero_mass(x):
        support = replace(support, lower=0.0, mass_at_lower=True)
    elif is_temperature(name):
        return support
    elif _is_mass(-x, -least):
        support = replace(support, lower=least, mass_at_lower=True)
    elif least >= 0 and (named_as_rain(name) or _is_amount(x)):
        support = replace(support, lower=0.0)
    if _is_mass(x, most):
        # A capped column that comes near zero, as visibility does, is an amount too.
        lower = max(support.lower, 0.0) if 0 <= least < most / 5 else support.lower
        support = replace(support, lower=lower, upper=most, mass_at_upper=True)
    elif least >= 0 and (full := 1.0 if most <= 1 else 100.0) >= most and _crowds(x, full):
        support = replace(support, upper=full)
    if least >= 0 and support.upper in (1, 100):  # a share, or a percentage
        support = replace(support, lower=max(support.lower, 0.0))
    return _as_counts(x, support) if least >= 0 and (x == np.rint(x)).all() else support


def _as_counts(x: Array, support: Support) -> Support:
    """Return the support of whole numbers that are never negative, if they look like counts."""
    values, repeats = np.unique(x, return_counts=True)
    tied, dispersion = 2 * len(values) <= len(x), x.var() / x.mean()
    if len(values) > _MOST_COUNTS:  # only a Poisson's variance tells them from a measurement
        return replace(support, whole=bool(tied and 0.75 < dispersion < 1.3))
    if values[0] == 1 and repeats[0] >= max(15, 0.1 * len(x)):  # such as durations, never 0
        return replace(support, lower=1.0, mass_at_lower=True, whole=True)
    if values[0] <= 1 or (support.lower == 0 and support.upper == np.inf):
        return replace(support, lower=max(support.lower, 0.0), whole=True)
    # Counts far from zero get no bound, since rounded measurements can look the same.
    least_dispersion = 0 if values[-1] <= 100 else 0.75
    return replace(support, whole=bool(tied and least_dispersion < dispersion < 2))


def _is_mass(x: Array, most: float) -> bool:
    """Tell whether values pile up on their maximum, where rounding alone would leave few."""
    count = np.count_nonzero(x == most)
    if count < max(8, MASS_SHARE * len(x)):
        return False
    lesser = x[x < most]
    return bool(count >= np.count_nonzero(lesser == lesser.max()) and lesser.min() < lesser.max())


def _is_amount(x: Array) -> bool:
    """Tell whether positive values are shaped by their bound at zero, as flows and wind are."""
    deviations = x - x.mean()
    sd = np.sqrt(deviations @ deviations / len(x))
    variation, skewness = sd / x.mean(), (deviations * deviations) @ deviations / len(x) / sd**3
    return bool(variation > (0.2 if skewness > 1.5 else 0.36 if skewness > 0.3 else 0.5))


def _crowds(x: Array, bound: float) -> bool:
    """Tell whether values come up so densely to a round number that it must be their bound."""
    if len(x) < 100 or x.max() < 0.98 * bound:
        return False
    quartile, top = np.quantile(x, [0.75, 0.99])
    return bool(bound - top < 0.25 * (top - quartile))


def how_read(names: Sequence[Any], supports: Sequence[Support], *notes: object) -> str:
    """Return the line of a summary that says how a record was read."""
    columns = [f"{name}: {support}" for name, support in zip(names, supports, strict=True)]
    return f"Read as {'; '.join([*map(str, notes), *columns])}."


def given_supports(support: Any, labels: Sequence[Any]) -> dict[int, Any]:
    """Return what a ``support`` parameter says of each column, by position."""
    if support is None:
        return {}
    if not isinstance(support, Mapping):
        raise ValueError(
            f"support must be a dict by column, such as {{'rh': (0, 100)}}; got {support!r}."
        )
    return {column_position(key, list(labels), "support"): value for key, value in support.items()}


def declared_support(given: Any, column: Array, name: str) -> Support:
    """Return the support that a user gave for a column. The record shows its masses."""
    named = {
        "real": Support(),
        "positive": Support(0.0),
        "whole": Support(0.0 if not (column < 0).any() else -np.inf, whole=True),
    }
    if isinstance(given, Support):
        support = given
    elif isinstance(given, str) and given in named:
        support = named[given]
    elif isinstance(given, set | frozenset) and len(given) > 1:
        levels = tuple(sorted(map(float, given)))
        support = Support(levels[0], levels[-1], levels=levels)
    elif _is_interval(given):
        low, high = given
        support = Support(
            -np.inf if low is None else float(low), np.inf if high is None else float(high)
        )
    else:
        raise ValueError(
            f'The support of {name!r} must be "real", "positive", "whole", a pair (lower, upper) '
            f"or a set of categories; got {given!r}."
        )
    x = column[~np.isnan(column)]
    lower, upper = (
        bool(np.count_nonzero(x == end) >= max(2, MASS_SHARE * len(x)))
        for end in (support.lower, support.upper)
    )
    recorded = float(x.min(initial=np.inf)), float(x.max(initial=-np.inf))
    return replace(support, mass_at_lower=lower, mass_at_upper=upper, recorded=recorded)


def _is_interval(given: Any) -> bool:
    if not isinstance(given, tuple | list) or len(given) != 2:
        return False
    if not all(end is None or isinstance(end, Real) for end in given):
        return False
    return None in given or given[0] < given[1]


def outside(column: Array, support: Support) -> Array:
    """Tell which values the support cannot hold."""
    wrong = (column < support.lower) | (column > support.upper)
    if support.whole:
        wrong |= np.abs(column - np.rint(column)) > 0
    if support.levels:
        wrong |= ~np.isin(column, support.levels) & ~np.isnan(column)
    return wrong


def ordered_pairs(values: Array) -> list[tuple[int, int]]:
    """Return the pairs (low, high) of columns that the record keeps in order, as tmin and tmax.

    Their ranges must overlap so much that they would often cross if they were unrelated. A few
    rows may be out of order by error.
    """
    pairs, most = [], np.fmax.reduce(values)
    means = np.nansum(values, axis=0) / np.maximum(np.count_nonzero(~np.isnan(values), axis=0), 1)
    for high, column in enumerate(values.T):
        # The first rows rule out nearly every pair of a wide table.
        early = (values[:200] > column[:200, None]).sum(axis=0) <= 4
        for low in np.flatnonzero(early & (means < means[high]) & (most > np.fmin.reduce(column))):
            x, y = values[~np.isnan(values[:, low] + column)][:, [low, high]].T
            by_chance = np.searchsorted(np.sort(y), x).sum() / max(len(x), 1)
            crossed = np.count_nonzero(x > y)
            if by_chance >= 8 + 20 * crossed and crossed <= 0.005 * len(x):
                pairs.append((int(low), high))
    return pairs
