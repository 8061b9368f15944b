"""The verdict on a generator: p-values that allow for the many comparisons, and a report."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from skcopula._interface.summary import Summary
from skcopula._interface.types import Array
from skcopula._numerics.nan_statistics import count, mean, quantile, ratio, sd
from skcopula.persistence import Saveable
from skcopula.weather.checks.network import ALL_SITES, CLUSTERED

_LEVEL = 0.05
_TAIL, _FEWEST_IN_TAIL = 0.05, 10  # the records, at each end, that `_surprise` smooths
_FAILURES_TOLD = 3  # for each check
_ROWS_AT_ONCE = 2000  # a large network has tens of thousands of statistics


class SimulationCheck(Saveable):
    """A record's statistics against those of simulated records; see `check_simulation`.

    Attributes
    ----------
    labels : list of (str, str, str)
        The check, the column and the name of each statistic, in the order of `table`.
    observed : ndarray of shape (n_statistics,)
    simulated : ndarray of shape (n_statistics, n_simulations)

    See Also
    --------
    check_simulation : Makes this result.
    skcopula.plotting.plot_checks : Draws it.
    """

    def __init__(
        self, labels: Sequence[tuple[str, str, str]], observed: Array, simulated: Array
    ) -> None:
        defined = ~np.isnan(observed) & (count(simulated) > 0)
        checks = {check: rank for rank, check in enumerate(dict.fromkeys(c for c, *_ in labels))}
        rows = sorted(
            np.flatnonzero(defined).tolist(), key=lambda i: (checks[labels[i][0]], labels[i][1])
        )
        self.labels = [labels[row] for row in rows]
        self.observed, self.simulated = observed[rows], simulated[rows]

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each ``check``, ``column`` and ``statistic``.

        ``observed`` is the record's value; ``simulated``, ``lower`` and ``upper`` are the mean
        and the central 95% of the simulated records', and ``z`` is the record's distance from
        that mean in their standard deviations. ``pvalue`` is the two-sided predictive p-value of
        this statistic alone, and ``adjusted_pvalue`` allows for all the others. ``failed`` is
        true where that is at most 0.05. Clustered residuals fail only if the record's are larger.
        """
        table = pd.DataFrame(self.labels, columns=["check", "column", "statistic"])
        # Checks weigh the same. Within one, statistics of all sites weigh as much as all the rest.
        whole = table["column"].astype(str).str.endswith(ALL_SITES)
        n_alike = whole.groupby([table["check"], whole]).transform("size")
        sizes = (n_alike * whole.groupby(table["check"]).transform("nunique")).to_numpy()
        # A fit leaves smaller residuals than chance would, which is no fault.
        one_sided = (table["check"] == CLUSTERED).to_numpy()
        blocks = [slice(k, k + _ROWS_AT_ONCE) for k in range(0, len(table) or 1, _ROWS_AT_ONCE)]
        parts, least = zip(
            *(
                _compare(self.observed[k], self.simulated[k], sizes[k], one_sided[k])
                for k in blocks
            ),
            strict=True,
        )
        table = table.join(pd.concat(parts, ignore_index=True))
        # Westfall and Young's min-p method, which statsmodels' `multipletests` lacks. All records
        # are scored alike, so the level holds whatever the statistics' shapes and correlations.
        ordered = np.sort(np.min(least, axis=0))
        adjusted = np.searchsorted(ordered, table.pop("score"), side="right") / len(ordered)
        adjusted = np.maximum(adjusted, table["pvalue"])
        return table.assign(adjusted_pvalue=adjusted, failed=adjusted <= _LEVEL)

    @property
    def failures(self) -> list[str]:
        """The names of the checks that fail."""
        return list(dict.fromkeys(self.table["check"][self.table["failed"]]))

    @property
    def passed(self) -> bool:
        """Whether no check fails. A correct generator passes at least 95% of the time."""
        return not self.failures

    def summary(self) -> Summary:
        """Return a report that says in words what fails.

        Returns
        -------
        Summary
            It prints as text, and renders as tables in a notebook.
        """
        checks = self.table.assign(outside=self.table["pvalue"] <= _LEVEL).groupby(
            "check", sort=False
        )
        overview = pd.DataFrame(
            {
                "statistics": checks.size(),
                "outside 95%": checks["outside"].sum(),
                "adjusted p": checks["adjusted_pvalue"].min().round(3),
                "verdict": checks["failed"].any().map({True: "FAILS", False: "passes"}),
            }
        )
        method = (
            f"{len(self.labels)} statistics of the record, against {self.simulated.shape[1]} "
            "simulated records of its length.\nOne statistic in 20 falls outside its 95% band by "
            "chance; the verdicts allow for that."
        )
        overview = overview.rename_axis(None)
        return Summary("Checks against the record", self._verdict(), ("", overview), method)

    def _verdict(self) -> str:
        if self.passed:
            return "No check fails: the record could have come from this generator."
        lines = []
        for check, rows in self.table[self.table["failed"]].groupby("check", sort=False):
            worst = rows.nsmallest(_FAILURES_TOLD, "adjusted_pvalue")
            lines += [f"The check of {check} fails:", *map(_describe, worst.itertuples())]
            if len(rows) > len(worst):
                lines.append(f"  - and {len(rows) - len(worst)} more of its statistics.")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"SimulationCheck({len(self.labels)} statistics, failures={self.failures})"


def _describe(row: Any) -> str:
    direction = "low" if row.simulated < row.observed else "high"
    return (
        f"  - {row.statistic} ({row.column}) is too {direction} in the simulations:\n"
        f"    {row.simulated:.4g} (95%: {row.lower:.4g} to {row.upper:.4g}) "
        f"against the record's {row.observed:.4g}."
    )


def _standard_scores(pooled: Array) -> Array:
    distance, spread = (pooled[:, 0] - mean(pooled[:, 1:])).round(9), sd(pooled[:, 1:])
    with np.errstate(divide="ignore"):
        return distance / np.where(distance == 0, 1, spread)


def _compare(
    observed: Array, simulated: Array, sizes: Array, one_sided: Array
) -> tuple[pd.DataFrame, Array]:
    """Return some rows of the table, and each record's score for its most surprising statistic.

    A score is a chance times `sizes`, the inverse of the statistic's share of its check's weight.
    """
    # Rounding makes ties of values that differ only in the order of summation.
    pooled = np.column_stack([observed, simulated])
    size = np.fmax.reduce(np.abs(pooled), axis=1, keepdims=True)
    pooled = (pooled / np.where(size > 0, size, 1)).round(9)
    below, above = (pooled <= pooled[:, :1]).sum(1), (pooled >= pooled[:, :1]).sum(1)
    as_extreme = np.where(one_sided, above, 2 * np.minimum(below, above))
    low = np.where(one_sided[:, None], np.inf, _surprise(-pooled))
    scores = np.minimum(_surprise(pooled), low) * sizes[:, None]
    columns = {
        "observed": observed,
        "simulated": mean(simulated),
        "lower": quantile(simulated, _LEVEL / 2),
        "upper": quantile(simulated, 1 - _LEVEL / 2),
        "z": _standard_scores(pooled),
        "pvalue": np.minimum(as_extreme / count(pooled), 1),
        "score": scores[:, 0],
    }
    return pd.DataFrame(columns), scores.min(axis=0, initial=np.inf)


def _surprise(pooled: Array) -> Array:
    """Estimate the chance of exceeding each value of a row, and give infinity outside its tail.

    A rank does not say how far the largest value lies beyond the rest. So the excesses over a high
    quantile are taken as exponential, and each is compared with the sum of the others.
    """
    tail = np.clip(_FEWEST_IN_TAIL / pooled.shape[1], _TAIL, 0.5)
    excess = np.fmax(pooled - quantile(pooled, 1 - tail)[:, None], 0)
    n_tail = np.count_nonzero(excess, axis=1, keepdims=True)
    others = 1 - ratio(excess, excess.sum(axis=1, keepdims=True))
    chance = n_tail / count(pooled)[:, None] * others ** np.maximum(n_tail - 1, 0)
    return np.where(excess > 0, chance, np.inf)
