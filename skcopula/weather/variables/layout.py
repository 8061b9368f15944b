"""Which column is which variable at which site, and what the record shows of each variable."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from skcopula._interface.types import Array
from skcopula._record.support import (
    Support,
    declared_support,
    given_supports,
    is_temperature,
    ordered_pairs,
    outside,
)
from skcopula.weather.span import Record

# Shares of days on which two columns may be out of order, by errors of observation.
_MOST_CROSSINGS, _MOST_UNNAMED_CROSSINGS = 0.1, 0.005
_HIGH, _LOW = re.compile("max|^tx", re.IGNORECASE), re.compile("min|^tn", re.IGNORECASE)
# A record that happens to stay far from these variables' bounds does not show them.
_PERCENTAGE = re.compile("(?<![a-z])(rh|hurs|(rel(ative)?)?hum)", re.IGNORECASE)
_NEVER_NEGATIVE = re.compile(
    "(?<![a-z])((sfc)?wind|ws|gust|s?rad|solar|rsds|ghi|allsky_sfc_sw|sun|cloud)", re.IGNORECASE
)


@dataclass(frozen=True, eq=False)
class Layout:
    """The columns other than rain, which are numbered in the record's order."""

    variables: list[Any]
    rows: list[Array]  # the columns of each variable
    site: Array  # of each column
    rain_site: Array  # of each column of rain

    @classmethod
    def of(cls, variables: list[Any], site: Array, is_rain: Array) -> "Layout":
        """Return the layout, given the variable and the site of each of a record's columns."""
        rows: dict[Any, list[int]] = {}
        for row, column in enumerate(np.flatnonzero(~is_rain)):
            rows.setdefault(variables[column], []).append(row)
        return cls(list(rows), list(map(np.array, rows.values())), site[~is_rain], site[is_rain])

    @property
    def n_sites(self) -> int:
        """The number of sites that have any column."""
        return int(np.append(self.site, self.rain_site).max()) + 1

    def shared(self, first: int, second: int) -> tuple[Array, Array]:
        """Return the columns of two variables at the sites that have both."""
        one, other = self.rows[first], self.rows[second]
        _, i, j = np.intersect1d(self.site[one], self.site[other], return_indices=True)
        return one[i], other[j]

    def put_in_order(
        self, values: Array, pairs: list[tuple[int, int]], fixed: Array | None = None
    ) -> None:
        """Exchange in place the values that are out of order; `pairs` are (lower, higher).

        A value that crosses a `fixed` one is mirrored in it instead.
        """
        columns = [self.shared(*pair) for pair in pairs]
        for low, high in columns * len({pair[0] for pair in pairs}):
            below, above = values[low], values[high]
            if fixed is None:
                values[low], values[high] = np.minimum(below, above), np.maximum(below, above)
            else:
                excess = np.maximum(below - above, 0)
                values[low] = below - excess * ~fixed[low] * (1 + fixed[high])
                values[high] = above + excess * ~fixed[high] * (1 + fixed[low])


def read_supports(own: Record, layout: Layout, shown: list[Support], given: Any) -> list[Support]:
    """Return supports that agree across each variable's sites; `given` is the user's."""
    supports, declared = list(shown), given_supports(given, layout.variables)
    for number, (variable, rows) in enumerate(zip(layout.variables, layout.rows, strict=True)):
        values = own.values[:, rows]
        if number in declared:
            common = _declared(declared[number], values, str(variable))
        else:
            common = _common_support(str(variable), [shown[row] for row in rows])
        for row, column in zip(rows, values.T, strict=True):
            site, lower, upper = shown[row], common.lower, common.upper
            if number not in declared:  # an instrument may have a floor or a cap of its own
                lower = site.lower if site.mass_at_lower and np.isfinite(lower) else lower
                upper = site.upper if site.mass_at_upper and np.isfinite(upper) else upper
            supports[row] = replace(
                site,
                lower=lower,
                upper=upper,
                mass_at_lower=bool((column == lower).any()),
                mass_at_upper=bool((column == upper).any()),
                whole=common.whole,
            )
    return supports


def _declared(given: Any, values: Array, name: str) -> Support:
    support = declared_support(given, values.ravel(), name)
    if support.levels:
        raise ValueError(f"WeatherGenerator takes no categories, as in {name!r}. KNNWeather does.")
    if (wrong := outside(values, support)).any():
        raise ValueError(
            f"Variable {name!r} has the value {values[wrong][0]:g}, outside the support that was "
            f"given for it ({support})."
        )
    return support


def _common_support(name: str, shown: list[Support]) -> Support:
    """Return the widest bounds that any site shows, or the name implies, and that all keep."""
    if is_temperature(name):
        return Support()
    least, most = min(s.recorded[0] for s in shown), max(s.recorded[1] for s in shown)
    lowers, uppers = [s.lower for s in shown], [s.upper for s in shown]
    if _PERCENTAGE.search(name) or _NEVER_NEGATIVE.search(name):
        lowers.append(0.0)
    if _PERCENTAGE.search(name):
        uppers.append(1.0 if most <= 1 else 100.0)
    return Support(
        min((end for end in lowers if -np.inf < end <= least), default=-np.inf),
        max((end for end in uppers if most <= end < np.inf), default=np.inf),
        whole=all(s.whole for s in shown),
    )


def read_order(own: Record, layout: Layout, supports: list[Support]) -> list[tuple[int, int]]:
    """Return the pairs (lower, higher) of variables that every site keeps in order."""
    pairs = []
    for pair in combinations(range(len(layout.variables)), 2):
        one, other = (supports[layout.rows[k][0]] for k in pair)
        names = [str(layout.variables[k]) for k in pair]
        if (one.lower, one.upper, one.whole) != (other.lower, other.upper, other.whole):
            continue
        if is_temperature(names[0]) != is_temperature(names[1]):
            continue
        found = set(_directions(own, *layout.shared(*pair), one.bounded, _are_high_and_low(*names)))
        if found in ({1}, {-1}):
            pairs.append(pair if found == {1} else (pair[1], pair[0]))
        elif len(found) > 1 and _are_high_and_low(*names):
            raise ValueError(
                f"{names[0]!r} is above {names[1]!r} at some sites and below it at others, so "
                "they are not a day's high and low everywhere. Look for swapped columns."
            )
    return pairs


def _are_high_and_low(first: str, second: str) -> bool:
    named = any(_HIGH.search(a) and _LOW.search(b) for a, b in [(first, second), (second, first)])
    return named and is_temperature(first)


def _directions(
    own: Record, firsts: Array, seconds: Array, bounded: bool, named: bool
) -> Iterator[int]:
    """Yield for each site 1 if its first column is the lower, -1 if the higher, and otherwise 0."""
    for i, j in zip(firsts, seconds, strict=True):
        difference = own.values[:, i] - own.values[:, j]
        above, below = int(np.sum(difference > 0)), int(np.sum(difference < 0))
        if not above + below:
            continue
        crossings = min(above, below) / (above + below)
        if named and crossings > _MOST_CROSSINGS:
            raise ValueError(
                f"Column {own.names[i]!r} is above {own.names[j]!r} on {above:,} days and below "
                f"it on {below:,}, so they are not a day's high and low. Look for swapped values."
            )
        # Two amounts in different units may stay apart by chance.
        kept = ordered_pairs(own.values[:, [i, j]]) if bounded else True
        in_order = named or (kept and crossings <= _MOST_UNNAMED_CROSSINGS)
        yield int(np.sign(below - above)) if in_order else 0


def stacked(fits: list[Any]) -> Any:
    """Join the sites' dicts of arrays along a first axis; an entry that a site lacks is zero."""
    if not isinstance(fits[0], Mapping):
        return np.array(fits)
    examples = {key: value for fit in fits for key, value in fit.items()}
    return {
        key: stacked([fit[key] if key in fit else 0 * example for fit in fits])
        for key, example in examples.items()
    }
