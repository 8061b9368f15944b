"""The check that a copula is fitted to probabilities, not to any fractions between 0 and 1."""

from fractions import Fraction
from math import lcm

import numpy as np

from skcopula._interface.types import Array
from skcopula._record.table import Table
from skcopula.copulas.reading import CompleteRows

_MISFIT = 0.3  # the distance from uniform that a poor parametric margin may leave
_CHANCE = 3.0  # one uniform sample in a million strays further, in units of 1 / sqrt(n)
_LEAST_ROWS = 50  # fewer cannot be told from a short stretch of a series
_MOST_RANKS = 10**7  # a greater denominator cannot be recovered from a float


def require_uniform(table: Table, rows: CompleteRows) -> None:
    """Raise an error that names a column that cannot have come from a margin."""
    positions = np.arange(rows.n_table)[rows.index]
    for name, values in zip(table.names, rows.values.T, strict=True):
        column = values[seen := ~np.isnan(values)]
        if len(column) < _LEAST_ROWS:
            continue
        even = np.arange(0.5, len(column)) / len(column)
        if np.abs(np.sort(column) - even).max() < _MISFIT / 2:  # a quick bound on the distance
            continue
        distance, size = _distance(column, None), float(len(column))
        if distance > _MISFIT and rows.weights is not None:  # the margin may have used the weights
            weights = rows.weights[seen]
            distance = min(distance, _distance(column, weights))
            size = weights.sum() ** 2 / (weights @ weights)
        if distance <= _MISFIT or _are_ranks(column):
            continue
        noise = 1 / np.sqrt(size * _independent_share(column, table, positions[seen]))
        if distance > max(_MISFIT + noise, _CHANCE * noise):
            low, middle, high = np.quantile(column, [0.1, 0.5, 0.9])
            raise ValueError(
                f"Column {name!r} is far from uniform: its 10%, 50% and 90% points are {low:.2g}, "
                f"{middle:.2g} and {high:.2g}. A copula takes ranks or probabilities, so put "
                "EmpiricalCDF() before it, as in make_copula_pipeline(EmpiricalCDF(), "
                "CopulaSelector()). If the values come from a margin and include dry days, also "
                "pass widths=upper - lower from its transform_interval. To fit the values as they "
                "are, pass widths of zero."
            )


def _distance(column: Array, weights: Array | None) -> float:
    """Return Kuiper's distance from uniform: the greatest misplaced share of any range."""
    if weights is None:
        ordered, shares = np.sort(column), np.arange(len(column) + 1) / len(column)
    else:
        order = np.argsort(column)
        ordered, shares = column[order], np.r_[0, weights[order].cumsum()] / weights.sum()
    # A tied value may lie anywhere between the shares below it and up to it.
    first = np.flatnonzero(np.diff(ordered, prepend=-1))
    distinct, below = ordered[first], shares[first]
    return max((below - distinct).max(), 0) + max((distinct - np.append(below[1:], 1)).max(), 0)


def _independent_share(column: Array, table: Table, positions: Array) -> float:
    """Return the effective sample size over the real one, for rows that resemble their neighbours.

    A short series understates its own autocorrelation, so the share is made small on purpose.
    """
    times = table.times(table.calendar)[positions]
    centred = column[np.argsort(times.seconds, kind="stable")] - column.mean()
    memory = centred[1:] @ centred[:-1] / (centred @ centred) - 1 / np.sqrt(len(column))
    if table.calendar.rows_per_year > 1:
        months = len(np.unique(times.month))
        if months <= 6 or (months < 12 and memory > 0.2):
            return 1 / len(column)  # rows from one season need not be uniform, however many
    return max((1 - memory) / (1 + memory), 0.02) ** 2 if memory > 0 else 1.0


def _are_ranks(column: Array) -> bool:
    """Tell whether values are some of a larger sample's ranks, such as those of its summers.

    Ranks are fractions with one denominator, and tied ranks leave room around them for their rows.
    """
    distinct, counts = np.unique(column, return_counts=True)
    some = distinct[:: len(distinct) // 20 + 1]
    total = lcm(*(Fraction(value).limit_denominator(_MOST_RANKS).denominator for value in some))
    if total > _MOST_RANKS or np.abs(distinct * total - np.round(distinct * total)).max() > 1e-6:
        return False
    if 10**7 % total == 0 and total > 10 * len(column):  # decimals, with too few ties to tell
        return False
    return bool((np.diff(distinct) * total > (counts[1:] + counts[:-1]) / 2 - 0.01).all())
