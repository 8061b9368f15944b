"""The monotone maps that give a linear simulation the distribution of a record of rain."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd

from skcopula._typing import Array

Dates: TypeAlias = pd.DatetimeIndex | None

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


@dataclass(eq=False)
class ZeroMap:
    """The map of one column whose lowest value is a mass: for the whole year, or by month.

    `scale` gives, on any dates, what an earlier step divided the column by. The map undoes that
    first; otherwise a shower from the dry end of a month would grow when moved to its wet end.
    """

    run: Array
    record: Array
    dates: Dates
    scale: Callable[[pd.DatetimeIndex], Array] | None = None

    def to_record(self, paths: Array, dates: Dates) -> Array:
        """Map linear paths, one in each row, to the record's values."""
        amounts = np.empty_like(paths)
        for steps, part in self._parts(dates):
            amounts[:, steps] = part.to_amounts(paths[:, steps])
        return np.nanmin(self.record) + amounts / self._scale_on(dates)

    def to_linear(self, values: Array, dates: Dates) -> Array:
        """Return, as three columns, the least, a typical and the greatest linear value of each."""
        amounts, linear = self._amounts(values, dates), np.empty((len(values), 3))
        for steps, part in self._parts(dates):
            linear[steps] = part.to_linear(amounts[steps])
        return linear

    def _scale_on(self, dates: Dates) -> Array | float:
        return 1.0 if self.scale is None or dates is None else self.scale(dates)

    def _amounts(self, values: Array, dates: Dates) -> Array:
        return (values - np.nanmin(self.record)) * self._scale_on(dates)

    def _parts(self, dates: Dates) -> Iterable[tuple[slice | Array, QuantileMap]]:
        if dates is None or self.dates is None:
            return [(slice(None), self._whole_year)]
        return zip(_by_month(dates), self._monthly, strict=True)

    @cached_property
    def _whole_year(self) -> QuantileMap:
        return QuantileMap(np.sort(self.run), _sorted(self._amounts(self.record, self.dates)))

    @cached_property
    def _monthly(self) -> list[QuantileMap]:
        amounts = self._amounts(self.record, self.dates)
        months = [_sorted(amounts[rows]) for rows in _by_month(self.dates)]
        run = np.sort(self.run)
        return [
            QuantileMap(run, month) if len(month) >= _FEWEST_IN_A_MONTH else self._whole_year
            for month in months
        ]


def _by_month(dates: pd.DatetimeIndex) -> list[Array]:
    months = dates.month.to_numpy()
    return [np.flatnonzero(months == month) for month in range(1, 13)]


def _sorted(values: Array) -> Array:
    return np.sort(values[~np.isnan(values)])
