"""Paths in which some columns are held at given values or quantiles."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from skcopula._checks import column_position
from skcopula._typing import Array, Data
from skcopula.margins.base import EDGE
from skcopula.pipeline.chain import Chain
from skcopula.pipeline.record import Dates, Record
from skcopula.pipeline.steps import descend

Condition = Mapping[Any, Any] | None


def by_column(mapping: Condition, record: Record, name: str) -> dict[int, Array]:
    """Return a mapping's numbers by the position of their columns."""
    if mapping is None:
        return {}
    if not hasattr(mapping, "items"):
        raise ValueError(
            f"{name} must be a dict such as {{{record.names[0]!r}: ...}}; got {mapping!r}."
        )
    numbers = {}
    for column, value in mapping.items():
        labels = record.names if column in record.names else record.labels or record.names
        position = column_position(column, labels, name)
        try:
            numbers[position] = np.asarray(value, dtype=float)
        except (TypeError, ValueError):
            raise ValueError(f"{name}[{column!r}] must be numbers; got {value!r}.") from None
    return numbers


def read_conditions(
    given: Condition, given_quantile: Condition, record: Record, length: int, each: str
) -> tuple[Array, Array] | None:
    """Return the held values and quantiles as arrays (length, columns), NaN being free."""
    if not by_column(given, record, "given") | by_column(given_quantile, record, "given_quantile"):
        return None
    values, quantiles = np.full((2, length, len(record.names)), np.nan)
    for name, mapping, target in (
        ("given", given, values),
        ("given_quantile", given_quantile, quantiles),
    ):
        for j, numbers in by_column(mapping, record, name).items():
            where = f"{name}[{record.names[j]!r}]"
            if numbers.shape not in ((), (length,)):
                raise ValueError(
                    f"{where} must be a number, or one for each of the {length} {each}s; "
                    f"got {numbers.size}."
                )
            if np.isinf(numbers).any() or (each == "draw" and np.isnan(numbers).any()):
                raise ValueError(f"{where} must be finite.")
            target[:, j] = numbers
    faults = {
        "is in both given and given_quantile": ~np.isnan(values + quantiles),
        "needs a given_quantile strictly between 0 and 1": (quantiles <= 0) | (quantiles >= 1),
        "is never negative, so it cannot be held below 0": (values < 0) & record.zero_mass,
    }
    for fault, cells in faults.items():
        if cells.any():
            raise ValueError(f"Column {record.names[cells.any(axis=0).argmax()]!r} {fault}.")
    return values, quantiles


def held_paths(
    chain: Chain,
    values: Array,
    quantiles: Array,
    dates: Dates,
    rng: np.random.Generator,
    history: Data = None,
) -> Array:
    """Simulate paths that meet conditions of shape (paths, steps, columns).

    Steps are drawn in order: a held value fixes that step's shock, and the copula draws the other
    columns' shocks given it. Earlier steps do not anticipate it.
    """
    if len(chain.filters) > 1:
        raise ValueError("Conditions need a pipeline with at most one ARMAFilter.")
    n_paths, n_steps, n_columns = values.shape
    held = ~np.isnan(values[0]) | ~np.isnan(quantiles[0])
    targets = chain.on_paths(lambda X: descend(chain.outer, X), values, dates)
    baseline, psi = np.zeros((2, n_steps, n_columns))
    if chain.filters:
        past = chain.past(chain.filters[0], history)
        baseline, psi = chain.simulator.response(n_steps, past, dates)
        lowest, highest = chain.simulator.to_linear(targets, dates)
    else:
        lowest = highest = targets

    shocks = np.empty(values.shape)
    if (free := ~held.any(axis=1)).any():
        U = chain.draw(n_paths * free.sum(), rng).reshape(n_paths, -1, n_columns)
        shocks[:, free] = chain.ascend(chain.inner, U, None if dates is None else dates[free])
    for t in np.flatnonzero(~free):
        now = slice(t, t + 1)
        date = None if dates is None else dates[now]
        expected = baseline[t] + np.einsum("ptc,tc->pc", shocks[:, :t], psi[t:0:-1])[:, None]
        low, high = lowest[:, now] - expected, highest[:, now] - expected
        dry = (values[:, now] == 0) & chain.record.zero_mass
        lower = np.where(dry, 0.0, chain.bounds(chain.inner, np.where(dry, high, low), date)[0])
        upper = chain.bounds(chain.inner, high, date)[1]
        # A tied value, such as a dry day, stands for a whole interval of probabilities.
        p = np.clip(lower + (upper - lower) * rng.random(lower.shape), EDGE, 1 - EDGE)
        p = np.where(np.isnan(quantiles[:, now]), p, quantiles[:, now])
        U = chain.draw(n_paths, rng, {j: p[:, 0, j] for j in np.flatnonzero(held[t]).tolist()})
        shocks[:, now] = np.where(low == high, low, chain.ascend(chain.inner, U[:, None], date))

    paths = chain.ascend([*chain.outer, *chain.filters], shocks, dates, history)
    return np.where(np.isnan(values), chain.floor(paths), values)
