"""Isolines of a return period, and the design event on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from skcopula._interface.arguments import check_amount, check_choice, check_count, column_position
from skcopula._interface.types import Array, Seed
from skcopula._running.seeds import as_generator
from skcopula.pipeline.isolines import ExactLine, SimulatedLine, likeliest
from skcopula.pipeline.measures import Exact
from skcopula.pipeline.reach import BEYOND_THE_RECORD, longest_period
from skcopula.pipeline.refits import Refits, coverage, errors_of_fit

_MOST_REFITS = 120  # by default
# Simulated rows beyond a line: those wanted for the fitted model and for a refit, and the fewest.
_ROWS_BEYOND, _ROWS_BEYOND_IN_A_REFIT, _FEWEST_BEYOND = 400, 40, 20
_FEWEST_ROWS, _MOST_ROWS = 50_000, 10_000_000


@dataclass(frozen=True)
class Hazard:
    """Two columns, the ends at which they are hazardous, and a return period."""

    columns: tuple[int, ...]
    low: tuple[bool, ...]
    kind: str
    period: float
    rows_per_year: float | None

    @classmethod
    def read(
        cls,
        model: Any,
        period: float,
        above: Any,
        below: Any,
        kind: str,
        rows_per_year: float | None,
    ) -> "Hazard":
        """Check a user's request."""
        check_choice("kind", kind, ("and", "or", "kendall"))
        form, sides = model._form(), {}
        for name, wanted in (("above", above), ("below", below)):
            listed = (
                [] if wanted is None else wanted if pd.api.types.is_list_like(wanted) else [wanted]
            )
            for column in listed:
                labels = form.names if column in form.names else form.labels or form.names
                sides[column_position(column, labels, name), name] = name == "below"
        if len({j for j, _ in sides}) != 2 or len(sides) != 2:
            raise ValueError(
                f"above and below must name two different columns, as in above={form.names[:2]}."
            )
        columns, low = zip(*sorted((j, is_low) for (j, _), is_low in sides.items()), strict=True)
        hazard = cls(columns, low, kind, check_amount("period", period), rows_per_year)
        if not 0 < hazard.chance(model) < 1:
            raise ValueError(
                f"period must be longer than the mean time between rows; got {period}."
            )
        if hazard.chance(model) * longest_period(model._chain(), 1) < 1:
            raise ValueError(f"The record is shorter than the period. {BEYOND_THE_RECORD}")
        return hazard

    def chance(self, model: Any) -> float:
        """Return the chance of one row."""
        return 1 / max(
            self.period * (self.rows_per_year or model._form().calendar.rows_per_year), 1e-300
        )

    def line(
        self, model: Any, random_state: Seed, rows_beyond: int = _ROWS_BEYOND
    ) -> ExactLine | SimulatedLine:
        """Return the isoline of a fitted model."""
        chain, chance, low = model._chain(), self.chance(model), np.array(self.low)
        n_rows = int(np.clip(rows_beyond / chance, _FEWEST_ROWS, _MOST_ROWS))
        has_formulas = len(chain.form.supports) == 2 and not chain.seasonal
        if n_rows * chance < _FEWEST_BEYOND and (chain.has_memory or not has_formulas):
            raise ValueError(
                f"A period of {self.period:g} is too long to simulate with this model. Fit a "
                "margin and a copula to events, such as those of skcopula.indices.peaks."
            )
        year = chain.form.calendar.one_year(chain.form.calendar.first_step())
        measure = model._measure(
            "and" if has_formulas else "paths",
            year,
            np.ones(len(year), bool),
            n_rows,
            random_state,
        )
        if isinstance(measure, Exact):
            return ExactLine.of(measure, low, self.kind, chance)
        return SimulatedLine(
            measure.groups[list(self.columns)].reshape(2, -1).T, low, self.kind, chance
        )

    def refitted_event(self, model: Any, rng: np.random.Generator) -> Array:
        """Return the design event of a refit, a little less finely."""
        return likeliest(self.line(model, rng, _ROWS_BEYOND_IN_A_REFIT), 21, refine=False)


class DesignMixin:
    """The methods of `CopulaPipeline` that start from a return period."""

    def isoline(
        self: Any,
        period: float,
        above: Sequence[Any] | None = None,
        below: Sequence[Any] | None = None,
        kind: str = "and",
        random_state: Seed = None,
        *,
        n_points: int = 101,
        rows_per_year: float | None = None,
    ) -> pd.DataFrame:
        """Return pairs of thresholds that all have one return period.

        Parameters
        ----------
        period : float
            In years, or in rows if the record has no dates.
        above, below : list, optional
            Between them two columns: those that are hazardous when high, and when low.
        kind : {"and", "or", "kendall"}, default="and"
            As in `return_period`.
        random_state : int, Generator or RandomState, optional
            For a model with seasons, memory or more columns, whose line is simulated.
        n_points : int, default=101
        rows_per_year : float, optional
            As in `return_period`.

        Returns
        -------
        DataFrame of shape (n_points, 2)
            In order along the line, with a column for each of the two. A column of whole numbers
            stays whole, so points repeat. Two such columns only come near the period.
        """
        hazard = Hazard.read(self, period, above, below, kind, rows_per_year)
        places = (np.arange(check_count("n_points", n_points, minimum=2)) + 0.5) / n_points
        return pd.DataFrame(
            hazard.line(self, random_state).at(places)[0], columns=_labels(self, hazard)
        )

    def design_event(
        self: Any,
        period: float,
        above: Sequence[Any] | None = None,
        below: Sequence[Any] | None = None,
        kind: str = "and",
        random_state: Seed = None,
        *,
        n_refits: int | None = None,
        rows_per_year: float | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> pd.DataFrame:
        """Return the likeliest pair of values that has a return period.

        It is the point of `isoline` with the highest density, in the data's units.

        Parameters
        ----------
        period, above, below, kind, random_state, rows_per_year
            As in `isoline`.
        n_refits : int, optional
            As in `probability`, but by default at most 120.
        n_jobs : int, optional
        verbose : bool, default=False
            Whether to show a progress bar.

        Returns
        -------
        DataFrame
            A row for each of the two columns, with ``value`` and the ``lower`` and ``upper`` ends
            of a 95% interval. ``attrs["covers"]`` says what that allows for.
        """
        hazard, rng = (
            Hazard.read(self, period, above, below, kind, rows_per_year),
            as_generator(random_state),
        )
        line = hazard.line(self, rng)
        value = lower = upper = likeliest(line)
        refits = Refits(self, n_refits, rng, _MOST_REFITS, n_jobs, verbose)
        if refits.count:
            events = np.array(refits.map(hazard.refitted_event))
            if isinstance(line, SimulatedLine):  # the value's own noise would pass for a bias
                events += value - np.median(events, axis=0)
            _, lower, upper = errors_of_fit(value, events)
            supports = [self._form().supports[j] for j in hazard.columns]
            whole = np.array([support.whole for support in supports])
            lower, upper = np.where(whole, [np.floor(lower), np.ceil(upper)], [lower, upper])
            bounds = np.array([(support.lower, support.upper) for support in supports]).T
            lower, upper = (
                np.minimum(lower.clip(*bounds), value),
                np.maximum(upper.clip(*bounds), value),
            )
        index = pd.Index(_labels(self, hazard), name="column", tupleize_cols=False)
        table = pd.DataFrame({"value": value, "lower": lower, "upper": upper}, index)
        table.attrs["covers"] = coverage(
            refits.count, exact=not refits.count or isinstance(line, ExactLine)
        )
        return table


def _labels(model: Any, hazard: Hazard) -> list[Any]:
    form = model._form()
    return [(form.labels or form.names)[j] for j in hazard.columns]
