"""Values on their way through a chain of steps."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias

import numpy as np
import pandas as pd
from scipy import special

from skcopula._interface.types import Array
from skcopula._record.calendar import Calendar, Times
from skcopula._record.support import Support
from skcopula._record.table import Table
from skcopula._record.timeline import Timeline, timeline

Purpose: TypeAlias = Literal["score", "simulate", "remember", "hold"]

REACH = 21.0
LEVELS = special.expit(np.linspace(-REACH, REACH, 2049))  # the probabilities in a table of shocks


@dataclass(frozen=True, eq=False)
class Shocks:
    """The distribution of a step's output, as the later steps describe it.

    Attributes
    ----------
    quantiles : callable
        Takes probabilities among the values between any masses, and returns an array of shape
        (n_probabilities, n_times, n_columns).
    phases : ndarray of shape (n_times,)
        The times of year that the quantiles are for. There is one if they never change.
    seasonal : bool
        Whether the simulation follows the seasons.
    memo : dict
        Where the step may keep what it works out from all this.
    """

    quantiles: Callable[[Array], Array]
    phases: Array
    seasonal: bool
    memo: dict[Any, Any] = field(default_factory=dict)

    @cached_property
    def table(self) -> Array:
        """The quantiles at `LEVELS`."""
        return self.quantiles(LEVELS)

    @cached_property
    def even(self) -> Array:
        """Evenly spaced quantiles, which stand for many draws."""
        n = 2**15 // len(self.phases)
        return self.quantiles((np.arange(n) + 0.5) / n)


@dataclass(frozen=True, eq=False)
class Flow:
    """Paths that share their times and their gaps, with all that travels beside their values.

    Attributes
    ----------
    values : ndarray of shape (n_paths, n_rows, n_columns)
        NaN is a gap. A record is one path.
    times : Times
    purpose : {"score", "simulate", "remember", "hold"}
        Whether the values are data, draws, a history to go on from, or conditions on draws.
    chances : dict
        By column, each row's probabilities of the masses at the lower and the upper bound, as an
        array of shape (n_paths or 1, n_rows, 2).
    log_jacobian : ndarray, optional
        On the way down, if wanted: each value's log-derivative through the steps so far.
    widths : dict
        By column, below its margin: the lengths of the intervals whose midpoints are the values.
    levels : dict
        By column, on the way up: the copula's draws. With them and with `shocks`, a step can
        decide row by row which days are dry. It then takes them out.
    shocks : Shocks, optional
    """

    values: Array
    times: Times
    purpose: Purpose = "score"
    chances: dict[int, Array] = field(default_factory=dict)
    log_jacobian: Array | None = None
    widths: dict[int, Array] = field(default_factory=dict)
    levels: dict[int, Array] = field(default_factory=dict)
    shocks: Shocks | None = None

    @classmethod
    def of(cls, table: Table, calendar: Calendar, purpose: Purpose = "score") -> Self:
        """Return a table's rows as one path."""
        return cls(table.values[None], table.times(calendar), purpose)

    def with_values(
        self, values: Array, log_slopes: Callable[[], Array] | None = None, **others: Any
    ) -> Self:
        """Return the flow after a step. `log_slopes` is called only if the Jacobian is wanted."""
        if self.log_jacobian is not None and log_slopes is not None:
            others["log_jacobian"] = self.log_jacobian + log_slopes()
        return replace(self, values=values, **others)

    def all_widths(self) -> Array:
        """Return the `widths` with a row for each row of each path, and 0 where there are none."""
        zero = np.zeros(self.values.shape[:2])
        columns = [self.widths.get(j, zero).ravel() for j in range(self.values.shape[2])]
        return np.column_stack(columns)

    def part(self, columns: list[int]) -> Self:
        """Return the flow of some columns."""
        changes: dict[str, Any] = {
            name: {k: items[j] for k, j in enumerate(columns) if j in items}
            for name, items in self._by_column().items()
        }
        if self.log_jacobian is not None:
            changes["log_jacobian"] = self.log_jacobian[..., columns]
        return replace(self, values=self.values[..., columns], **changes)

    def with_part(self, columns: list[int], part: "Flow") -> Self:
        """Return the flow with some columns replaced by a `part`."""
        changes: dict[str, Any] = {
            name: {j: item for j, item in items.items() if j not in columns}
            | {columns[k]: item for k, item in getattr(part, name).items()}
            for name, items in self._by_column().items()
        }
        for name in ("values", "log_jacobian"):
            if getattr(self, name) is not None:
                changes[name] = getattr(self, name).copy()
                changes[name][..., columns] = getattr(part, name)
        return replace(self, **changes)

    def table(
        self, labels: list[Any] | None = None, supports: list[Support] | None = None
    ) -> Table:
        """Return the rows of all paths, end to end."""
        times, n_columns = self.times.tiled(len(self.values)), self.values.shape[2]
        columns = None if labels is None else pd.Index(labels)
        return Table(self.values.reshape(-1, n_columns), columns, None, times, supports)

    def timeline(self, labels: list[Any] | None = None) -> Timeline:
        """Place the rows among consecutive steps."""
        first_path = replace(self, values=self.values[:1])
        return timeline(first_path.table(labels), keep_empty=self.purpose != "score")

    def _by_column(self) -> dict[str, dict[int, Array]]:
        return {"chances": self.chances, "widths": self.widths, "levels": self.levels}
