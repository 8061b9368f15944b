"""The uncertainty of a fit, from models that are fitted again to records simulated from it."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import astuple, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from scipy import special
from sklearn.base import clone

from skcopula._interface.arguments import check_count
from skcopula._interface.types import Array, Seed
from skcopula._record.flow import Flow
from skcopula._record.memory import DatedRows, Memory
from skcopula._record.table import Table
from skcopula._running.parallel import run_tasks
from skcopula._running.seeds import as_generator, spawn_seeds
from skcopula._running.task_warnings import recorded_warnings
from skcopula.pipeline.estimate import Errors
from skcopula.pipeline.paths import free_paths
from skcopula.pipeline.tail_shapes import Shapes, reject_runaway, require_settled, tail_shapes

T = TypeVar("T")

_FEWEST_TO_CORRECT, _MANY = 10, 100
# By default, a short record gets the most refits and a long one the fewest.
_MOST_BY_DEFAULT, _FEWEST_BY_DEFAULT, _CELLS_IN_ALL_REFITS = 200, 30, 200_000


def gaps_of(table: Table) -> dict[str, Any]:
    """Return where a record has its values: the steps between its rows, and the cells seen."""
    seen, times = ~np.isnan(table.values), table.times(table.calendar)
    rows = np.flatnonzero(seen.any(axis=1))
    rows = rows[np.argsort(times.seconds[rows], kind="stable")]
    strides = np.diff(times.steps[rows])
    small_type = np.min_scalar_type(strides.max(initial=0))
    return {"strides": strides.astype(small_type), "seen": seen[rows]}


def memories_left(chain: Any, residuals: Flow) -> list[tuple[Array, float]]:
    """Return the memory of each column of a record whose model has none, if any column has some."""
    n_columns = residuals.values.shape[2]
    if chain.has_memory or len(chain.with_margin) < n_columns:
        return []
    if chain.copula is not None and not hasattr(chain.copula, "inverse_transform"):
        return []
    rows = np.flatnonzero(~np.isnan(residuals.values[0]).all(axis=1))
    return list(map(astuple, DatedRows(residuals.times[rows]).memories(residuals.values[0, rows])))


class Refits:
    """Refits of a pipeline as it is now, which are made only when they are used.

    Attributes
    ----------
    count : int
    """

    _REFUSAL = "n_refits needs a pipeline that was fitted as a whole, to a record."

    def __init__(
        self,
        pipeline: Any,
        n_refits: int | None,
        random_state: Seed,
        most: int = _MOST_BY_DEFAULT,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        if not hasattr(pipeline, "_gaps"):
            if n_refits:
                raise ValueError(self._REFUSAL)
            n_refits = 0
        elif n_refits is None:
            n_refits = max(
                min(_CELLS_IN_ALL_REFITS // pipeline._gaps["seen"].size, most), _FEWEST_BY_DEFAULT
            )
        self.count = check_count("n_refits", n_refits, minimum=0)
        self._seeds, self._options = spawn_seeds(random_state, self.count), (n_jobs, verbose)
        if self.count:  # the user may fit the pipeline again before an interval is read
            self._model = self._copied(pipeline)

    def _copied(self, model: Any) -> Any:
        other = model[:]
        other.steps = deepcopy(model.steps)
        return other

    def _refitter(self) -> Callable[[np.random.Generator], Any]:
        """Return a function that simulates a record, and fits the model to it."""
        chain = self._model._chain()
        require_settled(shapes := tail_shapes(chain))
        return partial(_fit_to_replica, self._model, chain, shapes)

    def map(self, function: Callable[[Any, np.random.Generator], T]) -> list[T]:
        """Return ``function(refitted pipeline, rng)`` for each refit that could be fitted."""
        if not self.count:
            return []
        task = partial(_attempt, self._refitter(), function)
        outcomes = list(run_tasks(task, self._seeds, *self._options))
        errors = [outcome for outcome in outcomes if isinstance(outcome, ValueError)]
        if len(errors) > self.count / 2:
            raise ValueError(
                f"Most refits to simulated records failed, so there is no interval: {errors[0]} "
                "Use a simpler model, or n_refits=0."
            )
        return [outcome for outcome in outcomes if not isinstance(outcome, ValueError)]


def _attempt(refit: Callable[..., Any], function: Callable[..., Any], seed: int) -> Any:
    rng = as_generator(seed)
    try:
        with recorded_warnings():  # the user has heard those of the real fit
            return function(refit(rng), rng)
    except ValueError as error:
        return error


def _fit_to_replica(pipeline: Any, chain: Any, shapes: Shapes, rng: np.random.Generator) -> Any:
    refit = clone(pipeline).fit(_replica(chain, pipeline._gaps, rng))
    if shapes:
        reject_runaway(tail_shapes(refit._chain()), shapes)
    return refit


def _replica(chain: Any, gaps: dict[str, Any], rng: np.random.Generator) -> Table:
    """Return a simulated record with the real one's gaps and memory, and an uncertain rate."""
    form, calendar, n_rows = chain.form, chain.form.calendar, len(gaps["seen"])
    first = int(calendar.step_of(np.array(calendar.first))) if calendar.dated else 0
    if calendar.kind != "events":
        times = calendar.at(first + np.append(0, gaps["strides"].astype(int).cumsum()))
    elif calendar.one_a_year:
        times = calendar.path(first, n_rows, rng)
    else:
        rate = calendar.rate * rng.gamma(n_rows) / n_rows
        times = replace(calendar, rate=rate).path(first, n_rows, rng)
    if memories := [Memory(*fields) for fields in gaps["memories"]]:
        U = DatedRows(times).uniforms(memories, rng)
        if chain.copula is not None:
            U = np.array(chain.ask_copula("inverse_transform", Flow(U[None], times)), dtype=float)
        paths = chain.ascend(U[None], times)[0]
    else:
        paths = free_paths(chain, 1, times, rng)
    return Flow(np.where(gaps["seen"], paths, np.nan), times).table(form.labels, form.supports)


def errors_of_fit(value: Array, refitted: Array, level: float = 0.95) -> Errors:
    """Return the errors of some values, from the refits' values along axis 0.

    Plain percentiles cover a 100-year level only 85% of the time, since a low estimate also has
    too small a spread. So they are corrected for bias and acceleration, as in Efron's BCa. The
    acceleration is judged from the refits' bias and skew, which needs no further fits. Under 100
    refits are too jagged for that: they are smoothed, and the acceleration counts only in part.
    """
    refitted, n = np.sort(refitted.reshape(len(refitted), -1), axis=0), len(refitted)
    scores = special.ndtri((np.arange(n) + 0.625) / (n + 0.25))
    reach = special.stdtrit(max(n - 1, 1), (1 + level) / 2) * np.array([-1, 1])
    ends = np.empty((2, refitted.shape[1]))
    for k, (centre, values) in enumerate(zip(np.ravel(value), refitted.T, strict=True)):
        if n < _FEWEST_TO_CORRECT or not np.isfinite(values).all():
            ends[:, k] = values[np.searchsorted(scores, reach).clip(max=n - 1)]
            continue
        if n < _MANY and values[0] < values[-1]:
            values = np.sort(np.polyval(np.polyfit(scores, values, 2), scores))
        below = np.count_nonzero(values < centre) + np.count_nonzero(values == centre) / 2
        bias = special.ndtri(np.clip((below + 0.5) / (n + 1), 0.15, 0.85))
        low, middle, high = np.interp([-1.28, 0, 1.28], scores, values)
        skew = (high + low - 2 * middle) / (high - low) if high > low else 0.0
        shifted, acceleration = bias + reach, (bias / 3 + skew / 6) * min(n / _MANY, 1) ** 2
        wanted = bias + shifted / np.maximum(1 - acceleration * shifted, 0.6)
        # Beyond the outermost refits, their line on normal paper goes on.
        outer = max(n // 6, 2)
        slopes = np.array([values[outer] - values[0], values[-1] - values[-1 - outer]])
        beyond = wanted - wanted.clip(scores[0], scores[-1])
        ends[:, k] = np.interp(wanted, scores, values) + beyond * slopes / (
            scores[outer] - scores[0]
        )
    lower, upper = ends.reshape(2, *np.shape(value))
    with np.errstate(invalid="ignore"):
        std_error = refitted.std(axis=0).reshape(np.shape(value))[()]
    return Errors(std_error, np.minimum(lower, value), np.maximum(upper, value))


def errors_of_chance(chance: Array, refitted: Array, level: float = 0.95) -> Errors:
    """Return `errors_of_fit` for probabilities, whose lower end shrinks but stays above zero."""
    errors = errors_of_fit(chance, refitted, level)
    lower = np.maximum(errors.lower, np.minimum(refitted.min(axis=0), chance) / 2)
    return errors._replace(lower=lower, upper=np.minimum(errors.upper, 1.0))


def recentred(refitted: Array, value: Array) -> Array:
    """Scale simulated chances to a median at `value`, since they share one Monte Carlo error."""
    median = np.median(refitted, axis=0)
    return refitted * np.divide(
        value, median, out=np.ones(np.shape(value)), where=(median > 0) & (value > 0)
    )


def coverage(n_refits: int, exact: bool = False) -> str:
    """Say what an interval covers."""
    fit = f"the uncertainty of the fit, from {n_refits} refits"
    if n_refits:
        return fit if exact else f"Monte Carlo error and {fit}"
    return "nothing" if exact else "Monte Carlo error only"
