"""Simulated paths: free ones, and those that continue a history."""

from typing import Any

import numpy as np
import pandas as pd

from skcopula._interface.arguments import check_count
from skcopula._interface.types import Array, Data, Seed
from skcopula._record.calendar import Calendar, Times
from skcopula._record.dtypes import typed_frame
from skcopula._record.flow import Flow
from skcopula._record.table import Table
from skcopula._running.memory import check_size
from skcopula._running.seeds import as_generator
from skcopula.pipeline.chain import Chain, States
from skcopula.pipeline.conditions import held_paths, read_conditions
from skcopula.pipeline.form import Condition

_ROWS_AT_A_TIME = 2**17
_ROWS_IN_A_BATCH = 500_000
_ARRAYS_OF_TIMES = 4


def free_paths(
    chain: Chain, n_paths: int, times: Times, rng: np.random.Generator, states: States = None
) -> Array:
    """Simulate paths that go on from some `states` or, without any, have forgotten their start."""
    if states is None and (n_lead := _burn_in(chain)):
        states = _fill(np.empty((n_paths, n_lead, 0)), chain, times.before(n_lead), rng, None)
    paths = np.empty((n_paths, len(times), len(chain.form.supports)))
    _fill(paths, chain, times, rng, states)
    return paths


def _fill(
    paths: Array, chain: Chain, times: Times, rng: np.random.Generator, states: States
) -> States:
    """Simulate block by block, so that the work stays in the processor's cache."""
    n_rows = max(_ROWS_AT_A_TIME // len(paths), 256)
    for start in range(0, len(times), n_rows):
        block = times[start : start + n_rows]
        values, states = chain.ascend(chain.draw(len(paths), block, rng), block, states)
        paths[:, start : start + n_rows] = values[..., : paths.shape[2]]
    return states


def batch_sizes(chain: Chain, n_paths: int, n_rows: int) -> list[int]:
    """Share paths among batches of a bounded size."""
    most = max(1, _ROWS_IN_A_BATCH // (n_rows + _burn_in(chain)))
    return [min(most, n_paths - done) for done in range(0, n_paths, most)]


def check_path_size(chain: Chain, n_rows: int, copies: int = 2) -> None:
    """Refuse a simulation that cannot fit in memory."""
    n_values = n_rows * (copies * len(chain.form.supports) + _ARRAYS_OF_TIMES)
    check_size(n_values, f"Simulating {n_rows:,} rows")


def _burn_in(chain: Chain) -> int:
    return sum(stage.burn_in or 0 for stage in chain.stages)


def continuation(chain: Chain, history: Table) -> tuple[Calendar, int, States]:
    """Return the calendar of a history, the step that follows it, and the states at its end."""
    if chain.seasonal:
        history.require_dates("A forecast with seasonal steps")
    flow = Flow.of(history, chain.form.calendar, "remember")
    if flow.times.calendar.kind == "events":
        raise ValueError(
            "The record holds events at irregular dates, which have no next step to forecast. "
            "Use sample or simulate_extremes."
        )
    line = flow.timeline(history.labels)
    return line.calendar, line.first + len(line), chain.descend(flow)[1]


def sample(
    chain: Chain,
    n_samples: int,
    given: Condition,
    given_quantile: Condition,
    start: Any,
    random_state: Seed,
) -> Data:
    """Return one free path, or independent conditional draws of one step."""
    chain.require_simulation("sample")
    form, rng, n = chain.form, as_generator(random_state), check_count("n_samples", n_samples)
    check_path_size(chain, n, 2 if given is None and given_quantile is None else 12)
    first = form.calendar.first_step(start)
    if (held := read_conditions(given, given_quantile, chain, n, "draw")) is None:
        times = form.calendar.path(first, n, rng)
        return form.wrap(free_paths(chain, 1, times, rng)[0], times.index)
    times = form.calendar.path(first, 1, rng)
    if start is not None and form.calendar.kind == "events":
        times = Times(form.calendar, np.array([form.calendar.moment(start)]))
    draws = held_paths(chain, held[0][:, None], held[1][:, None], times, rng)[:, 0]
    return form.wrap(draws, times.tiled(n).index if chain.seasonal else None)


def forecast(
    chain: Chain,
    history: Table,
    horizon: int,
    n_paths: int,
    given: Condition,
    given_quantile: Condition,
    random_state: Seed,
) -> Data:
    """Return an ensemble of paths that continue a history."""
    chain.require_simulation("forecast")
    form, rng = chain.form, as_generator(random_state)
    shape = check_count("n_paths", n_paths), check_count("horizon", horizon), len(form.supports)
    check_path_size(chain, n_paths * horizon, 8)
    calendar, first, states = continuation(chain, history)
    times = calendar.consecutive(first, horizon)
    if held := read_conditions(given, given_quantile, chain, horizon, "step"):
        values, quantiles = (np.broadcast_to(part, shape) for part in held)
        paths = held_paths(chain, values, quantiles, times, rng, states)
    else:
        paths = free_paths(chain, n_paths, times, rng, states)
    if history.columns is None:
        return paths
    index = path_index(n_paths, times)
    return typed_frame(paths.reshape(-1, shape[2]), form.supports, index, history.columns)


def path_index(n_paths: int, times: Times) -> pd.MultiIndex:
    """Return the index of a forecast: by path, and by date or else by step."""
    steps = times.index if times.calendar.dated else pd.RangeIndex(1, len(times) + 1, name="step")
    return pd.MultiIndex.from_product([pd.RangeIndex(n_paths, name="path"), steps])
