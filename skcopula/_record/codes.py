"""Values that cannot be measurements: codes for a missing value, and slips of the pen.

Such a value stands beyond a gap that is wide for its column, and that the column's own tail would
hardly leave by chance. A heavy tail leaves wide gaps, so its real extremes pass.
"""

import re
from collections.abc import Callable, Sequence
from math import comb

import numpy as np

from skcopula._interface.types import Array
from skcopula._record.ends import Column, Ends
from skcopula._record.support import Support, is_temperature

_MOST_SUSPECTS = 5  # distinct values at one end; more are a part of the distribution
_WIDE_GAP = 0.5  # as a share of the range of the other values
_UNLIKELY = 1e-6  # the chance of a gap, below which the value beyond it is refused
_UNLIKELY_FOR_A_PILE = 1e-4  # values seldom pile up on one, and then mostly next to the rest
_SMALL_PILE = 0.05  # of the rows; more may be a heavy tail that was capped
_DOUBTFUL = 0.05  # the most that other evidence can raise that to
_MOST_DEGREES = 30  # by which a real temperature may stand apart
# The shares of rows from which one value is a mass, however far it is from the rest.
_MASS_AT_ZERO, _MASS_ELSEWHERE = 0.05, 0.4
_NOISE = 1e-6  # as a share of the range; so small an error is cleared, not refused
_NONE = np.empty(0)


def reject_codes(
    columns: list[Column],
    names: list[str],
    where: Callable[[int], str],
    fitted: Sequence[Support] | None,
) -> None:
    """Refuse an isolated value, or a repeated one, far outside the rest of its column.

    The data of a model with `fitted` supports is judged together with the record that it was
    fitted to.
    """
    supports = fitted or [Support()] * len(names)
    for name, column, support in zip(names, columns, supports, strict=True):
        if len(suspects := _suspects(column, name, support)):
            rows = np.flatnonzero(np.isin(column.values, suspects))
            value, others = column.values[rows[0]], len(rows) - 1
            more = f" ({others:,} more {'rows are' if others > 1 else 'row is'} as far out)"
            raise ValueError(
                f"Column {name!r} is {value:g} {where(int(rows[0]))}, far outside its other values"
                f"{more * (others > 0)}. That is probably a code for a missing value, or a slip: "
                "replace it with NaN. If it is real, declare the column in a pipeline, as in "
                f"CopulaPipeline(steps, support={{{name!r}: 'real'}}), or put the column on a "
                "scale where the value does not stand apart, such as its logarithm."
            )


def _suspects(column: Column, name: str, support: Support) -> Array:
    """Return the distinct values of a column that are to be refused."""
    least, most = support.recorded
    if column.extent[0] >= least and column.extent[1] <= most:
        return _NONE
    ends = column.ends
    if support.ends is not None:
        ends = ends.joined(*support.ends)
    mass = _mass(ends)
    rest = ends.without(mass) if len(ends.values) > 3 and not np.isnan(mass) else ends
    low, high = (_beyond_gap(rest, sign, is_temperature(name)) for sign in (-1, 1))
    found = np.concatenate([low, high, _below_zeros(ends)])
    found = found[~((found >= least) & (found <= most)) & (found != mass)]
    if len(found) and _is_question(column.values[~np.isnan(column.values)], least, most):
        return found[list(map(_written_as_code, found))]
    return found


def _mass(ends: Ends) -> float:
    """Return a value that is too common to be doubted, such as a dry day or its rank; else NaN."""
    values, shares = ends.values, ends.counts / max(ends.counts.sum(), 1)
    common = (shares >= np.where(values == 0, _MASS_AT_ZERO, _MASS_ELSEWHERE)) & (ends.counts > 1)
    # Only a value at an end can be doubted, and the middle ones stand for many.
    common[_MOST_SUSPECTS:-_MOST_SUSPECTS] &= values[_MOST_SUSPECTS:-_MOST_SUSPECTS] == 0
    return next((value for value in values[common] if not _written_as_code(value)), np.nan)


def _is_question(x: Array, least: float, most: float) -> bool:
    """Tell whether a fitted model is asked about a few far values or a grid, not given a record."""
    if np.isnan(least):
        return False
    return bool(np.count_nonzero((x >= least) & (x <= most)) < 5 or (np.diff(x) > 0).all())


def _beyond_gap(ends: Ends, sign: int, temperature: bool) -> Array:
    """Return the highest values, or for a `sign` of -1 the lowest, if they stand too far apart."""
    ends = ends if sign > 0 else ends.mirrored()
    values, n = ends.values.tolist(), len(ends.values)
    if n == 2:  # there is no tail to judge by
        coded = abs(values[1]) >= 999 and _written_as_code(values[1])
        return sign * ends.values[1:] if coded else _NONE
    most = min(_MOST_SUSPECTS, max(n // 4, 1))
    for n_rest in range(max(n - most, 2), n):
        top, suspect = values[n_rest - 1 : n_rest + 1]
        gap = suspect - top
        # The first test only saves time: the bottom is among the lowest few values.
        may_be_wide = gap > _WIDE_GAP * (top - values[min(most, n_rest - 1)])
        is_wide = may_be_wide and gap > _WIDE_GAP * (top - _bottom(values[:n_rest], most))
        is_weather = temperature and gap < _MOST_DEGREES / 2 and not _written_as_code(suspect)
        if (is_wide or top < 0 < suspect) and not is_weather:
            limit = _UNLIKELY / _chance_of_digits(sign * suspect, ends.values[: n_rest + 1])
            pile, usual = ends.counts[n_rest:].max(), ends.counts[:n_rest][-3:].max()
            if 5 * usual <= pile <= _SMALL_PILE * ends.counts.sum():
                limit = max(limit, _UNLIKELY_FOR_A_PILE)
            if temperature and gap > max(_MOST_DEGREES, 2 * (top - values[0])):
                limit = _DOUBTFUL
            if ends.chance_of_gap(n_rest) < min(limit, _DOUBTFUL):
                return sign * ends.values[n_rest:]
    return _NONE


def _bottom(values: list[float], most: int) -> float:
    """Return the lowest value, passing over a few that may be codes themselves."""
    for k in range(min(most, len(values) - 2), 0, -1):
        if values[k] - values[k - 1] > _WIDE_GAP * (values[-1] - values[k]):
            return values[k]
    return values[0]


def _chance_of_digits(value: float, column: Array) -> float:
    """Return about how much less often a real value than a code is written like this one."""
    if not _written_as_code(value):
        return 1.0
    steps = (10.0**power for power in range(4, -6, -1))
    rounding = next(
        (s for s in steps if np.allclose(column, np.rint(column / s) * s, 1e-6, 0)), 1e-6
    )
    # Most codes are negative. Few are small and positive, where a real 99.0 is not rare.
    odds = 40 if value < 0 else 12 if value > 99.5 else 0.5
    return min(rounding / abs(value) / odds, 1.0)


def _below_zeros(ends: Ends) -> Array:
    """Return the few negative values of a column that is otherwise like rain.

    A pile of zeros is a bound, so they need not be far from it.
    """
    values, counts = ends
    n = int(values.searchsorted(0))
    if not (0 < n <= _MOST_SUSPECTS and n < len(values) and values[n] == 0):
        return _NONE
    if counts[n] < max(8, 2 * counts[n + 1 :].max(initial=0)):
        return _NONE
    # Values that lie on both sides of zero alike would seldom have so few on one side. Next to
    # zero they may be there by rounding, which makes a pile too.
    chance = comb(len(values) - 1, n) / 2 ** (len(values) - 1)
    rounded = -values[n - 1] < 1.5 * values[n + 1 :].min(initial=np.inf)
    coded = values[n - 1] < -9 and _written_as_code(values[n - 1])
    if coded or chance < (_UNLIKELY**2 if rounded else _UNLIKELY):
        return values[values < -_NOISE * values[-1]]
    return _NONE


def _written_as_code(value: float) -> bool:
    """Tell whether a value is all nines or eights, the limit of an integer type, or enormous."""
    size = abs(value)
    digits = f"{size:.6e}".partition("e")[0].replace(".", "").rstrip("0")  # float32 has seven
    limit = any(2**bits - 2 <= size <= 2**bits for bits in (15, 16, 31, 32))
    return bool(re.fullmatch("99+|8888+", digits)) or limit or size >= 1e19
