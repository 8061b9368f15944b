"""A pipeline's fitted steps, and the ways down and up through them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from skcopula._interface.types import Array
from skcopula._record.calendar import Times
from skcopula._record.flow import Flow, Purpose, Shocks
from skcopula._record.support import Support
from skcopula.margins.base import EDGE
from skcopula.pipeline.foreign import ForeignStage
from skcopula.pipeline.form import Form
from skcopula.pipeline.inspection import inspect_step
from skcopula.pipeline.limits import Limits
from skcopula.pipeline.nesting import Leaf, is_copula
from skcopula.pipeline.stages import MarginStage, Stage, as_input

States = Sequence[Any] | None  # one for each stage

_MOST_TIMES = 73  # of year, at which a seasonal distribution of shocks is tabulated
_MOST_ROUNDS = 200


class Chain:
    """Stages, and maybe a copula after them. Paths are arrays of shape (paths, rows, columns).

    Attributes
    ----------
    form, output : Form
        Of the record, and of the last stage's output.
    """

    def __init__(self, form: Form, limits: Limits) -> None:
        self.form, self.limits = form, limits
        self.stages: list[Stage] = []
        self.copula: Any = None
        bent = {order.column for order in limits.bent}
        supports = [Support() if j in bent else own for j, own in enumerate(form.supports)]
        self.output = replace(form, supports=supports)

    def input_of(self, leaf: Leaf) -> Form:
        """Return the form of the data that the next step gets."""
        return self.output if leaf.columns is None else self.output.part(leaf.columns)

    def append(
        self, leaf: Leaf, traits: dict[str, Any] | None = None, flow: Flow | None = None
    ) -> None:
        """Add a fitted step. One that is not ours needs its saved `traits`, or its input `flow`."""
        step, form = leaf.step, self.input_of(leaf)
        if is_copula(step):
            self.copula = step
            return
        if hasattr(step, "backward"):
            stage = Stage(step, form, leaf.columns)
        elif leaf.last and hasattr(step, "transform_interval"):
            stage = MarginStage(step, form, leaf.columns)
        else:
            stage = ForeignStage(step, form, leaf.columns, traits or inspect_step(step, form, flow))
        self.stages.append(stage)
        if leaf.columns is None:
            self.output = stage.output
        elif len(stage.output.supports) != len(leaf.columns):
            raise ValueError(f"The step {leaf.name!r} must return as many columns as it is given.")
        else:
            changed = dict(zip(leaf.columns, stage.output.supports, strict=True))
            supports = [changed.get(j, own) for j, own in enumerate(self.output.supports)]
            self.output = replace(self.output, supports=supports)

    @property
    def seasonal(self) -> bool:
        """Whether anything depends on the date."""
        return any(getattr(part, "seasonal", False) for part in (*self.stages, self.copula))

    @property
    def has_memory(self) -> bool:
        """Whether a row depends on the rows before it."""
        return any(stage.burn_in is not None for stage in self.stages)

    @property
    def with_margin(self) -> set[int]:
        """The columns that have a margin."""
        return {j for stage in self.stages if stage.is_margin for j in stage.positions}

    def require_distribution(self, action: str) -> None:
        """Raise an error unless the chain describes a distribution."""
        if self.copula is None and len(self.with_margin) < len(self.output.supports):
            raise ValueError(
                f"To {action}, a CopulaPipeline must end in a copula, or in a margin such as "
                "EmpiricalCDF."
            )

    def require_simulation(self, action: str) -> None:
        """Raise an error unless draws can go back up the chain."""
        self.require_distribution(action)
        for stage in self.stages:
            if stage.fault:
                raise ValueError(
                    f"The pipeline cannot {action}, because its step {type(stage.step).__name__} "
                    f"{stage.fault}. The manual's page on pipelines says what a step needs."
                )

    def descend(self, flow: Flow, states: States = None) -> tuple[Flow, States]:
        """Take paths down to the copula, and return the stages' states after them."""
        flow, after = flow if flow.purpose == "hold" else self.limits.forward(flow), []
        for k in range(len(self.stages)):
            flow, state = self.through(k, "forward", flow, states[k] if states else None)
            after.append(state)
        return flow, after

    def ascend(
        self, U: Array, times: Times, states: States = None, purpose: Purpose = "simulate"
    ) -> tuple[Array, States]:
        """Take the copula's draws up to the record's units, and return the states after them."""
        values, states = self.climb(Flow(U, times, purpose, self.mass_chances(times)), states)
        return self.limits.backward(values), states

    def climb(self, flow: Flow, states: States = None) -> tuple[Array, States]:
        """Take paths back up through the stages, but not yet within the limits."""
        after = list(states or [None] * len(self.stages))
        for k in reversed(range(len(self.stages))):
            flow, after[k] = self.through(k, "backward", flow, after[k])
        return flow.values, after

    def through(self, k: int, direction: str, flow: Flow, state: Any) -> tuple[Flow, Any]:
        """Take paths "forward" or "backward" through one stage."""
        stage, columns = self.stages[k], self.stages[k].columns
        if flow.purpose != "score":
            flow = replace(flow, shocks=self.shocks.get(k))
        if columns is None:
            return getattr(stage, direction)(flow, state)
        part, state = getattr(stage, direction)(flow.part(columns), state)
        return flow.with_part(columns, part), state

    def invert(self, U: Array, times: Times) -> Array:
        """Undo `descend` exactly.

        A row's chance of being dry depends on the values before it. A first pass finds those from
        a table, and later passes use the chances that the values so far imply, until they agree.
        """
        first = Flow(U, times, chances=self.mass_chances(times))
        values = self.limits.backward(self.climb(first)[0].copy())
        for _ in range(_MOST_ROUNDS):
            chances = self.descend(Flow(values, times))[0].chances if self.with_margin else {}
            if not (chances or first.chances):
                break
            flow = Flow(U, times, chances=chances)
            for k in reversed(range(len(self.stages))):
                flow = replace(self.through(k, "backward", flow, None)[0], levels={})
            before, values = values, self.limits.backward(flow.values)
            if np.allclose(before, values, rtol=1e-10, atol=0, equal_nan=True):
                break
        return values

    def mass_chances(self, times: Times) -> dict[int, Array]:
        """Return the chances of the masses that no stage decides row by row."""
        known: dict[int, Array | None] = {}
        for stage in self.stages:
            for j, chance in stage.mass_chances(times).items():
                column = stage.positions[j]
                known[column] = None if chance is None else known.get(column, chance)
        return {j: chance for j, chance in known.items() if chance is not None}

    @cached_property
    def shocks(self) -> dict[int, Shocks]:
        """For each filter, the distribution that the later stages give its output.

        A filter has none if a later stage has memory.
        """
        found, calendar = {}, self.form.calendar
        for k, stage in enumerate(self.stages):
            later = [self.stages[i] for i in self._after(k)]
            ends_in_draws = self.copula is not None or set(stage.positions) <= self.with_margin
            if not hasattr(stage.step, "backward") or not ends_in_draws:
                continue
            if all(each.burn_in is None and not each.fault for each in later):
                year = calendar.one_year(calendar.first_step())
                n_times = _MOST_TIMES if any(each.seasonal for each in later) else 1
                times = year[:: -(-len(year) // n_times)]
                found[k] = Shocks(
                    partial(self._quantiles, k, times), times.year_phase, self.seasonal
                )
        return found

    def _after(self, k: int) -> list[int]:
        """Return the positions of the later stages that work on some of a stage's columns."""
        own, later = set(self.stages[k].positions), range(k + 1, len(self.stages))
        return [i for i in later if own & set(self.stages[i].positions)]

    def _quantiles(self, k: int, times: Times, levels: Array) -> Array:
        """Return a stage's output at some probabilities, had its columns no masses."""
        n_columns = len(self.output.supports)
        no_masses = dict.fromkeys(range(n_columns), np.zeros((1, 1, 2)))
        U = np.tile(levels[:, None, None], (len(times), n_columns))
        flow = Flow(U, times, chances=no_masses)
        for i in reversed(self._after(k)):
            flow = self.through(i, "backward", flow, None)[0]
        return flow.values[..., self.stages[k].positions]

    def draw(
        self,
        n_paths: int,
        times: Times,
        rng: np.random.Generator,
        given: dict[int, Array] | None = None,
        widths: dict[int, Array] | None = None,
    ) -> Array:
        """Draw paths of probabilities, with some columns held at the `given` ones.

        A tied value, such as a dry day, stands for the interval of its width around that midpoint.
        """
        shape, given = (n_paths, len(times), len(self.output.supports)), given or {}
        if widths and (shape[2] == 2 or self.copula is None):
            # With no second condition to lean on it, the value is uniform within its interval.
            shifts = {j: width * (rng.random(width.shape) - 0.5) for j, width in widths.items()}
            given = {j: np.clip(p + shifts.get(j, 0), EDGE, 1 - EDGE) for j, p in given.items()}
            widths = None
        if self.copula is None or len(given) == shape[2]:
            uniform = np.maximum(rng.random(shape), 2.0**-54)
            for column, probabilities in given.items():
                uniform[..., column] = probabilities.reshape(shape[:2])
            return uniform
        options: dict[str, Any] = {"random_state": rng}
        for name, held in (("given", given), ("widths", widths)):
            if held:
                options[name] = {self.copula._column_labels[j]: p.ravel() for j, p in held.items()}
        if getattr(self.copula, "seasonal", False):
            options["dates"] = times.tiled(n_paths)
        draws = self.copula.sample(n_paths * len(times), **options)
        return np.array(draws, dtype=float, order="C").reshape(shape)

    def ask_copula(self, name: str, flow: Flow, *arguments: Any, **options: Any) -> Any:
        """Call one of the copula's methods on the last stage's output."""
        method = getattr(self.copula, name)
        if flow.widths:
            options["widths"] = flow.all_widths()
        return method(as_input(method, flow.table(self.output.labels)), *arguments, **options)

    def log_density(self, flow: Flow) -> Array:
        """Return the log-density of each row of a record: the stages' slopes and the copula's."""
        self.require_distribution("score")
        masses = [j for j, support in enumerate(self.form.supports) if support.masses]
        unexplained = [self.form.names[j] for j in masses if j not in self.with_margin]
        if unexplained and self.stages and all(stage.by_value for stage in self.stages):
            raise ValueError(
                f"Column {unexplained[0]!r} has a mass, such as dry days, whose probability only a "
                "margin can give. Put EmpiricalCDF or ParametricCDF before the copula."
            )
        flow = self.descend(replace(flow, log_jacobian=0 * flow.values))[0]
        assert flow.log_jacobian is not None
        cells = flow.log_jacobian[0]
        n_known = np.count_nonzero(~np.isnan(cells), axis=1)
        total = np.where(n_known, np.nansum(cells, axis=1), np.nan)
        if self.copula is None:
            return total
        return total + np.where(n_known > 1, self.ask_copula("score_samples", flow), 0.0)
