"""The parametric bootstrap of a copula of many columns."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from skcopula._interface.types import Array, Data, Seed
from skcopula._record.memory import DatedRows, Memory
from skcopula._record.table import Table
from skcopula._running.parallel import run_tasks, with_progress
from skcopula._running.seeds import as_generator, spawn_seeds
from skcopula.copulas.many import ManyColumnCopula
from skcopula.copulas.reading import rows_to_fit

_BATCH = 10  # replicates in a task

Statistic = Callable[[Any, Array, Array | None], Any]  # of a copula, values and their widths


@dataclass(frozen=True, eq=False)
class Replicates:
    """Samples from a copula, each given the data's own values, ties and gaps by rank.

    Dated rows also get the `memories` that the data's columns have after Rosenblatt's transform.
    """

    model: ManyColumnCopula
    values: Array
    widths: Array | None
    dated: DatedRows
    memories: list[Memory]
    refits: bool = True

    @classmethod
    def like(cls, model: ManyColumnCopula, table: Table, widths: Data, gaps: bool) -> "Replicates":
        """Take the rows of a table; those with gaps only if `gaps`."""
        rows = rows_to_fit(table, widths, gaps=gaps)
        dated, memories = DatedRows.of(table, rows.index), []
        if dated:
            levels = model.transform(Table(rows.values, table.columns), rows.widths)
            memories = dated.memories(np.asarray(levels))
        return cls(model, rows.values, rows.widths, dated, memories)

    def ranked(self) -> "Replicates":
        """Return the same with ranks for values, in each column whose ties have ranks."""
        values, lower, upper = self.values, *self.model._intervals(self.values, self.widths)
        low, high = (rankdata(values, side, axis=0) for side in ("min", "max"))
        ranks, widths = (low + high) / 2 / (len(values) + 1), (high - low + 1) / (len(values) + 1)
        for j in _changing_chances(lower, upper) if self.widths is not None else ():
            ranks[:, j], widths[:, j] = values[:, j], upper[:, j] - lower[:, j]
        return replace(self, values=ranks, widths=widths)

    def collect(
        self, statistic: Statistic, n: int, random_state: Seed, n_jobs: int | None, verbose: bool
    ) -> Array:
        """Return a statistic of n samples, with the copula fitted anew to each."""
        seeds = spawn_seeds(as_generator(random_state), n)
        batches = [seeds[start : start + _BATCH] for start in range(0, n, _BATCH)]
        results = chain.from_iterable(run_tasks(partial(self._some, statistic), batches, n_jobs))
        return np.array([*with_progress(results, verbose, n)])

    def _some(self, statistic: Statistic, seeds: list[int]) -> list[Any]:
        return [self._one(statistic, np.random.default_rng(seed)) for seed in seeds]

    def _one(self, statistic: Statistic, rng: np.random.Generator) -> Any:
        if self.memories:
            levels = self.dated.uniforms(self.memories, rng)
            labels = self.model._labels
            table = Table(levels, None if labels is None else pd.Index(labels))
            draws = np.array(self.model.inverse_transform(table, np.zeros(levels.shape)))
        else:
            draws = np.array(self.model.sample(len(self.values), random_state=rng))
        draws[np.isnan(self.values)] = np.nan  # gaps sort last, in both
        order = np.argsort(self.values, axis=0)
        sources = np.take_along_axis(order, draws.argsort(axis=0).argsort(axis=0), 0)
        values = np.take_along_axis(self.values, sources, 0)
        widths = None if self.widths is None else self._widths(draws, values, sources, rng)
        return statistic(
            self.model._refitted(values, widths) if self.refits else self.model, values, widths
        )

    def _widths(
        self, draws: Array, values: Array, sources: Array, rng: np.random.Generator
    ) -> Array:
        """Return the widths that go with the values, which are changed where ties have no ranks.

        If the chance of a dry day changes by row, a draw is dry if it is below its row's chance.
        """
        assert self.widths is not None
        widths = np.take_along_axis(self.widths, sources, 0)
        lower, upper = self.model._intervals(self.values, self.widths)
        for j in _changing_chances(lower, upper):
            # Only dry rows show their chance, and they show it in proportion to its size.
            known = np.sort(upper[lower[:, j] == 0, j])
            shares = np.cumsum(1 / known)
            turn = (np.arange(len(draws)) + 0.5) / len(draws) * shares[-1]
            chances = rng.permutation(known[np.searchsorted(shares, turn)])
            is_dry = draws[:, j] <= chances
            values[:, j], widths[:, j] = (
                np.where(is_dry, chances / 2, draws[:, j]),
                is_dry * chances,
            )
        return widths


def _changing_chances(lower: Array, upper: Array) -> list[int]:
    """Return the columns whose intervals from 0 differ from row to row."""
    ends = (high[low == 0] for low, high in zip(lower.T, upper.T, strict=True))
    return [j for j, chances in enumerate(ends) if chances.size and np.ptp(chances) > 1e-9]
