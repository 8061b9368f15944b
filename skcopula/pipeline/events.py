"""Probabilities and return periods of compound events."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from skcopula._interface.arguments import check_choice
from skcopula._interface.types import Array, Seed
from skcopula._record.calendar import Times
from skcopula._running.seeds import as_generator, spawn_seeds
from skcopula.pipeline.estimate import Errors, Estimate, errors_of_share, widest
from skcopula.pipeline.form import Condition, Form
from skcopula.pipeline.kendall import exact_kendall, simulated_kendall
from skcopula.pipeline.measures import Box, Exact, Simulated
from skcopula.pipeline.refits import Refits, coverage, errors_of_chance, recentred

_SHARE_OF_SAMPLES = 0.2  # that each refit simulates


@dataclass(frozen=True, eq=False)
class Question:
    """A compound event, and how to find its chance in one row."""

    thresholds: dict[str, Condition]  # above, below, given_above and given_below
    kind: str
    months: Sequence[int] | None
    start: Any
    spells: bool = False  # whether only the first row of a run counts

    def answer(
        self, model: "EventsMixin", n_samples: int, random_state: Seed
    ) -> tuple[Estimate, float | None]:
        """Return the chance under a fitted model, and the rows in a year that it concerns."""
        form = model._form()
        boxes, shape = read_thresholds(form, **self.thresholds)
        year = form.calendar.one_year(form.calendar.first_step(self.start))
        keep = _in_months(year, self.months)
        measure = model._measure(
            "paths" if self.spells else self.kind, year, keep, n_samples, random_state
        )
        rate = float(form.calendar.rows_per_year * keep.mean()) if form.calendar.dated else None
        return _estimate(measure, self, shape, *boxes), rate

    def ask(
        self,
        model: "EventsMixin",
        n_samples: int,
        n_refits: int | None,
        random_state: Seed,
        per_year: bool = False,
    ) -> tuple[Estimate, float | None]:
        """Return `answer`, with an interval that also covers the fit.

        With `per_year`, the interval covers the uncertain rate of events too.
        """
        rng = as_generator(random_state)
        estimate, rate = self.answer(model, n_samples, rng)
        model._check_reach(estimate, self.thresholds)
        refits = model._refits(n_refits, rng)
        if not refits.count:
            return estimate, rate
        # The refits share their random numbers, so that they differ by their parameters alone.
        size, seed = max(int(_SHARE_OF_SAMPLES * n_samples), 1), spawn_seeds(rng, 1)[0]
        ask_again = partial(deepcopy(self)._refitted, size, seed, rate if per_year else None)

        def errors() -> Errors:
            chances = np.array(refits.map(ask_again))
            if not estimate.exact:
                chances = recentred(chances, estimate.value)
            return widest(errors_of_chance(estimate.value, chances), estimate.errors)

        covers = coverage(refits.count, estimate.exact)
        return Estimate(estimate.value, errors, covers, estimate.exact), rate

    def _refitted(
        self, n_samples: int, seed: int, rate: float | None, model: "EventsMixin", _: Any
    ) -> Array:
        estimate, own_rate = self.answer(model, n_samples, seed)
        return estimate.value * (own_rate / rate if own_rate and rate else 1)


class EventsMixin:
    """The questions about compound events that pipelines and generators answer."""

    def probability(
        self,
        above: Condition = None,
        below: Condition = None,
        *,
        kind: str = "and",
        given_above: Condition = None,
        given_below: Condition = None,
        months: Sequence[int] | None = None,
        start: Any = None,
        n_samples: int = 1_000_000,
        n_refits: int | None = None,
        random_state: Seed = None,
    ) -> Estimate:
        """Return the probability that one row meets a compound event.

        It is exact, unless memory, a vine or ordered columns make simulation necessary.

        Parameters
        ----------
        above, below : dict, optional
            Thresholds by column, in the data's units. Arrays broadcast against each other.
            `below` includes the threshold: hot and dry is
            ``above={"tmax": 35}, below={"prcp": 0}``.
        kind : {"and", "or"}, default="and"
            Whether all thresholds must be passed, or any.
        given_above, given_below : dict, optional
            Thresholds known to be passed, for a conditional probability.
        months : list of int, optional
            Consider only rows in these months.
        start : date, optional
            The year that seasonal steps are averaged over; it matters only with a trend.
        n_samples : int, default=1_000_000
            Rows to simulate, where needed.
        n_refits : int, optional
            The models to fit again, each to a simulated record, so that the interval covers the
            uncertainty of the fit. By default 200 for a short record, down to 30 for a long one;
            0 leaves it out. They are made when the interval is first read.
        random_state : int, Generator or RandomState, optional

        Returns
        -------
        Estimate
            With a 95% interval.
        """
        check_choice("kind", kind, ("and", "or"))
        thresholds = {
            "above": above,
            "below": below,
            "given_above": given_above,
            "given_below": given_below,
        }
        question = Question(thresholds, kind, months, start)
        return question.ask(self, n_samples, n_refits, random_state)[0]

    def return_period(
        self,
        above: Condition = None,
        below: Condition = None,
        *,
        kind: str = "and",
        given_above: Condition = None,
        given_below: Condition = None,
        count: str = "rows",
        rows_per_year: float | None = None,
        months: Sequence[int] | None = None,
        start: Any = None,
        n_samples: int = 1_000_000,
        n_refits: int | None = None,
        random_state: Seed = None,
    ) -> Estimate:
        """Return the mean number of years for each row, or spell, that meets a compound event.

        Parameters
        ----------
        above, below, months, start, n_samples, n_refits, random_state
            As in `probability`.
        given_above, given_below : dict, optional
            For a conditional period: the one that the event would have if every row passed these.
        count : {"rows", "spells"}, default="rows"
            Whether three hot days in a row are three events, or one.
        kind : {"and", "or", "kendall"}, default="and"
            All thresholds passed, any, or a row beyond their critical layer: one that exceeds, in
            every column at once, a larger share of rows than the thresholds do.
        rows_per_year : float, optional
            By default taken from the record's calendar. Without dates, the period counts rows.

        Returns
        -------
        Estimate
        """
        check_choice("kind", kind, ("and", "or", "kendall"))
        check_choice("count", count, ("rows", "spells"))
        if rows_per_year is not None and not rows_per_year > 0:
            raise ValueError(f"rows_per_year must be positive; got {rows_per_year!r}.")
        conditional, spells = given_above is not None or given_below is not None, count == "spells"
        if conditional + spells + (kind == "kendall") > 1:
            raise ValueError("Use only one of a condition, count='spells' and kind='kendall'.")
        if spells and self._form().calendar.kind == "events":
            raise ValueError("The record's rows are events already, so they have no spells.")
        thresholds = {
            "above": above,
            "below": below,
            "given_above": given_above,
            "given_below": given_below,
        }
        question = Question(thresholds, kind, months, start, spells)
        p, own_rate = question.ask(
            self, n_samples, n_refits, random_state, per_year=not rows_per_year
        )
        rate = rows_per_year or own_rate

        def period(chance: Any) -> Any:
            with np.errstate(divide="ignore"):
                return 1 / ((rate or 1) * chance)

        def errors() -> Errors:
            relative = p.std_error / np.where(p.value > 0, p.value, np.nan)
            return Errors(period(p.value) * relative, period(p.upper), period(p.lower))

        return Estimate(
            period(p.value), errors, p.covers, p.exact, rate, "years" if rate else "rows"
        )

    def _refits(self, n_refits: int | None, random_state: Seed) -> Refits:
        raise NotImplementedError

    def _check_reach(self, estimate: Estimate, thresholds: dict[str, Condition]) -> None:
        """Refuse an answer that only reflects the length of the record."""

    def _form(self) -> Form:
        raise NotImplementedError

    def _measure(
        self, kind: str, year: Times, keep: Array, n_samples: int, random_state: Seed
    ) -> Exact | Simulated:
        """Return the distribution of the rows to `keep` of a year.

        It must suit a `kind` of event; the kind "paths" asks for simulated ones.
        """
        raise NotImplementedError


def read_thresholds(form: Form, **mappings: Condition) -> tuple[list[Array], tuple[int, ...]]:
    """Return each mapping as an array (events, columns), and the shape that they broadcast to."""
    parsed = [form.by_column(mapping, name) for name, mapping in mappings.items()]
    if not parsed[0] and not parsed[1]:
        raise ValueError(f"Describe the event, as in above={{{form.names[0]!r}: 30}} or below=.")
    numbers = [values for columns in parsed for values in columns.values()]
    if not all(np.isfinite(values).all() for values in numbers):
        raise ValueError("Thresholds must be finite; leave out a column that has none.")
    shapes = [values.shape for values in numbers]
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError:
        raise ValueError(f"The thresholds' shapes must broadcast; got {shapes}.") from None
    arrays = np.full((len(parsed), *shape, len(form.names)), np.nan)
    for array, columns in zip(arrays, parsed, strict=True):
        for j, values in columns.items():
            array[..., j] = values
    return list(arrays.reshape(len(parsed), -1, len(form.names))), shape


def _in_months(year: Times, months: Sequence[int] | None) -> Array:
    if months is None:
        return np.ones(len(year), dtype=bool)
    if not year.calendar.dated or not np.size(months) or not np.isin(months, range(1, 13)).all():
        raise ValueError(f"months needs a dated record and numbers from 1 to 12; got {months!r}.")
    keep = np.isin(year.month + 1, months)
    if not keep.any():
        raise ValueError(f"The record has no rows in the months {months}: it has {year.calendar}.")
    return keep


def _estimate(
    measure: Exact | Simulated,
    question: Question,
    shape: tuple[int, ...],
    above: Array,
    below: Array,
    given_above: Array,
    given_below: Array,
) -> Estimate:
    """Return the probabilities of events, in the shape of their thresholds."""

    def within_given(box: Box) -> Array:
        return measure.shares((np.fmax(box[0], given_above), np.fmin(box[1], given_below)))

    totals = measure.shares((given_above, given_below))
    if not totals.any(axis=0).all():
        raise ValueError(
            "The condition never occurs in this model. Loosen it or, where the probability is "
            "simulated, raise n_samples."
        )
    value, kind = None, question.kind
    if question.spells and isinstance(measure, Simulated):
        hits = measure.onsets(
            (above, below) if kind == "and" else (below, above), outside=kind == "or"
        )
    elif kind == "and":
        hits = within_given((above, below))
    elif kind == "or":
        hits = totals - within_given((below, above))
    elif isinstance(measure, Exact):
        hits = exact_kendall(measure, above, below)[None]
    else:
        value, hits = simulated_kendall(measure, above, below)
    if value is None:
        value = np.clip(hits.sum(axis=0) / totals.sum(axis=0), 0, 1)
    if isinstance(measure, Exact):
        value = value.reshape(shape)[()]
        return Estimate(value, Errors(0 * value, value, value), coverage(0, exact=True), exact=True)
    # Rows of one path are dependent, so the groups' spread says how many trials they are worth.
    variance = np.var((hits - value * totals) / totals.mean(axis=0), axis=0, ddof=1) / len(hits)
    n_rows = totals.sum(axis=0) * measure.groups.shape[2]
    trials = np.divide(
        value * (1 - value), variance, out=n_rows, where=(variance > 0) & (value % 1 > 0)
    )
    value = value.reshape(shape)[()]
    return Estimate(value, errors_of_share(value, trials.reshape(shape)[()]), coverage(0))
