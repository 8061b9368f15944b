"""The monotone maps that give a linear simulation the distribution of a record of rain."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from skcopula._typing import Array

_MOST_KNOTS = 1000
_FEWEST_IN_A_MONTH = 10
_TAIL_AMOUNTS = 20


class QuantileMap:
    """Sends each quantile of a long linear run to the same quantile of a record's amounts."""

    def __init__(self, run: Array, amounts: Array) -> None:
        """Take both samples sorted and without gaps."""
        n, wet = len(amounts), int(np.count_nonzero(amounts))
        self.threshold = _cut(run, round(len(run) * (1 - wet / n)))
        self.dry_mean = run[: max(np.searchsorted(run, self.threshold), 1)].mean()
        # Knots thin out towards the small amounts.
        ranks = np.unique(n - np.geomspace(1, max(wet, 1), _MOST_KNOTS).round().astype(int))
        # Past the record's maximum the tail is exponential, out to the run's own maximum.
        top = amounts[-min(wet, _TAIL_AMOUNTS) - 1 :]
        excess = np.mean(top[1:] - top[0]) if wet else 0.0
        rarer = np.geomspace(1, max(len(run) / n, 2), 30)[1:]
        chances = np.append(n - ranks - 0.5, 0.5 / rarer) / n
        linear = run[((1 - chances) * len(run)).astype(int)]
        amounts = np.append(amounts[ranks], top[-1] + excess * np.log(rarer))
        # From there it is a straight line, so that any amount has a linear value.
        self.linear = np.append(linear, self.dry_mean + 1e6 * (linear[-1] - self.dry_mean))
        self.amounts = np.append(amounts, 1e6 * amounts[-1])

    def to_amounts(self, linear: Array) -> Array:
        """Return amounts, with exact zeros for the record's share of dry steps."""
        amounts = np.where(np.isnan(linear), np.nan, 0.0)
        wet = linear > self.threshold
        amounts[wet] = np.interp(linear[wet], self.linear, self.amounts)
        return amounts

    def to_linear(self, amounts: Array) -> Array:
        """Return the least, a typical and the greatest linear value behind each amount."""
        # An amount that was recorded many times has a range of linear values: take its middle.
        distinct, group = np.unique(self.amounts, return_inverse=True)
        middles = np.bincount(group, self.linear) / np.bincount(group)
        wet = np.where(np.isnan(amounts), np.nan, np.interp(amounts, distinct, middles))
        dry = [-np.inf, self.dry_mean, self.threshold]
        return np.where(amounts[:, None] <= 0, dry, wet[:, None])


def _cut(run: Array, count: int) -> float:
    """Return a value with `count` of a sorted run below it, or as near as its ties allow."""
    if count < len(run):
        ends = [int(np.searchsorted(run, run[count], side)) for side in ("left", "right")]
        count = min(ends, key=lambda end: abs(end - count))
    if 0 < count < len(run):
        return float(run[count - 1] + run[count]) / 2
    return np.inf if count else -np.inf


class ZeroMap:
    """The map of one column whose lowest value is a mass: for the whole year, or by month."""

    def __init__(
        self, run: Array, run_months: Array | None, record: Array, months: Array | None
    ) -> None:
        self.floor = np.nanmin(record)
        seen = ~np.isnan(record)
        self._amounts = record[seen] - self.floor
        self._months = None if months is None else months[seen]
        self._run, self._run_months = run, run_months

    @cached_property
    def _sorted_run(self) -> Array:
        return np.sort(self._run)

    @cached_property
    def _whole_year(self) -> QuantileMap:
        return QuantileMap(self._sorted_run, np.sort(self._amounts))

    @cached_property
    def _monthly(self) -> list[QuantileMap]:
        return [self._of_month(month) for month in range(12)]

    def _of_month(self, month: int) -> QuantileMap:
        amounts = np.sort(self._amounts[self._months == month])
        if len(amounts) < _FEWEST_IN_A_MONTH:
            return self._whole_year
        if self._run_months is None:
            return QuantileMap(self._sorted_run, amounts)
        return QuantileMap(np.sort(self._run[self._run_months == month]), amounts)

    def _parts(self, months: Array | None) -> Iterator[tuple[slice | Array, QuantileMap]]:
        if months is None or self._months is None:
            yield slice(None), self._whole_year
        else:
            yield from ((np.flatnonzero(months == m), part) for m, part in enumerate(self._monthly))

    def to_record(self, paths: Array, months: Array | None) -> Array:
        """Map linear paths, one in each row, to the record's values."""
        values = np.empty_like(paths)
        for steps, part in self._parts(months):
            values[:, steps] = self.floor + part.to_amounts(paths[:, steps])
        return values

    def to_linear(self, values: Array, months: Array | None) -> Array:
        """Return, as three columns, the least, a typical and the greatest linear value of each."""
        linear = np.empty((len(values), 3))
        for steps, part in self._parts(months):
            linear[steps] = part.to_linear(values[steps] - self.floor)
        return linear
