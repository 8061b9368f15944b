"""Simulating the steps that follow a history, path by path."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from skcopula._interface.types import Array
from skcopula._record.calendar import Times
from skcopula._running.parallel import run_tasks
from skcopula._running.seeds import as_generator, spawn_seeds
from skcopula.weather.covariates import DatedCovariates
from skcopula.weather.forecast.history import MEMORY_YEARS
from skcopula.weather.forecast.terciles import Target
from skcopula.weather.forecast.weights import FutureCovariates
from skcopula.weather.span import Record, TimeSpan

if TYPE_CHECKING:
    from skcopula.weather.base import BaseGenerator

_PATHS_PER_TASK = 250
_VALUES_PER_TASK = 2**23


@dataclass(frozen=True, eq=False)
class Continuation:
    """What to simulate after a history, and what to keep of it."""

    generator: "BaseGenerator"
    record: Record | None  # None if the history is so old that it is forgotten
    times: Times  # every step to simulate
    rows: Array  # those of them that are returned
    targets: Sequence[Target]
    covariates: FutureCovariates

    @classmethod
    def plan(
        cls,
        generator: "BaseGenerator",
        record: Record,
        wanted: Times,
        targets: Sequence[Target],
        dated: DatedCovariates | None,
        given: Mapping[str, Any] | None,
    ) -> Self:
        """Cover the wanted times and the targets' periods, from the history's last value on."""
        steps = np.concatenate([wanted.steps, *(target.steps for target in targets)])
        first, calendar = int(record.times.steps[-1]) + 1, wanted.calendar
        forgotten = steps.min() - first > MEMORY_YEARS * calendar.steps_per_year
        if forgotten:
            first = int(steps.min())
        times = calendar.at(np.arange(first, steps.max() + 1))
        covariates = FutureCovariates.read(generator, times, dated, given)
        rows = wanted.steps - first
        return cls(generator, None if forgotten else record, times, rows, targets, covariates)

    def draw(
        self, n_paths: int, rng: np.random.Generator, n_jobs: int | None, verbose: bool
    ) -> Iterator[tuple[Array, Array]]:
        """Yield batches of paths (path, row, column), with their terciles (path, target)."""
        n_values = len(self.rows) * len(self.generator.columns_)
        size = int(np.clip(_VALUES_PER_TASK // n_values, 1, _PATHS_PER_TASK))
        firsts = np.arange(0, n_paths, size)
        seeds = spawn_seeds(rng, len(firsts))  # first, so that other covariates get the same ones
        held = np.split(self.covariates.draw(n_paths, rng), firsts[1:])
        tasks = list(zip(held, seeds, strict=True))
        return run_tasks(self._batch, tasks, n_jobs, verbose)

    def _batch(self, task: tuple[Array, int]) -> tuple[Array, Array]:
        held, rng, generator = task[0], as_generator(task[1]), self.generator
        paths = np.empty((len(held), len(self.rows), len(generator.columns_)))
        terciles = np.empty((len(held), len(self.targets)), int)
        for number, values in enumerate(generator._simulate_paths(self._starts(held, rng), rng)):
            paths[number] = values[self.rows]
            terciles[number] = [target.tercile(values, self.times) for target in self.targets]
        return paths, terciles

    def _starts(self, held: Array, rng: np.random.Generator) -> Iterator[tuple[TimeSpan, Any]]:
        """Yield each path's span, under its own covariates, and the state that it starts from."""
        generator = self.generator
        spans: dict[bytes, TimeSpan] = {}  # a span keeps what it has worked out from its dates
        for case in held:
            if (span := spans.get(case.tobytes())) is None:
                covariates = generator._standardised(self.covariates.under(case))
                span = TimeSpan(self.times, generator.year_start_, covariates)
                spans[case.tobytes()] = span
            yield span, generator._warm_up(span, rng) if self.record is None else self._states(rng)

    @cached_property
    def _states(self) -> Callable[[np.random.Generator], Any]:
        assert self.record is not None
        return self.generator._states_after(self.record)

    def __reduce__(self) -> tuple:
        """Leave out `_states`, a closure that some back ends cannot send to their workers."""
        return type(self), tuple(getattr(self, field.name) for field in fields(self))
