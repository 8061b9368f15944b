"""Monte Carlo of the highest and lowest values within a horizon."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from skcopula._interface.arguments import check_choice
from skcopula._interface.summary import Summary
from skcopula._interface.types import Array
from skcopula.pipeline.estimate import Errors, Estimate, errors_of_share, widest
from skcopula.pipeline.events import read_thresholds
from skcopula.pipeline.exact_levels import ExactLevels
from skcopula.pipeline.form import Condition, Form
from skcopula.pipeline.reach import BEYOND_THE_RECORD
from skcopula.pipeline.refits import coverage, errors_of_chance, errors_of_fit, recentred

_KINDS = ("min", "max")


class Extremes:
    """The extremes of simulated paths, as `CopulaPipeline.simulate_extremes` returns them.

    Intervals cover the Monte Carlo error and, unless ``n_refits=0``, the uncertainty of the fit,
    which is usually far larger. The refits are made when the first interval is read.
    Quantiles and return levels of a model without seasons or memory are exact, not simulated.

    Attributes
    ----------
    maxima, minima : DataFrame
        A row for each path; NaN for a year without an event.
    horizon : int or None
        The rows in each path. None stands for a year of events, whose number varies.
    covers : str
        What the intervals allow for. Tables have it in ``attrs["covers"]`` too.
    """

    def __init__(
        self,
        form: Form,
        horizon: int | None,
        extremes: Array,
        refit: Callable[[], list[Array]],
        n_refits: int,
        reach: float,
        exact: ExactLevels | None,
    ) -> None:
        self.horizon, self.covers = horizon, coverage(n_refits)
        self.minima, self.maxima = (
            pd.DataFrame(np.where(np.isinf(part), np.nan, part), columns=form.names)
            for part in extremes
        )
        self._form, self._extremes, self._refit, self._reach = form, extremes, refit, reach
        self._exact = exact

    @cached_property
    def _refitted(self) -> Array:
        """The extremes of each refit, as (refits, 2, paths, columns)."""
        return np.array(self._refit())

    def probability(
        self, above: Condition = None, below: Condition = None, level: float = 0.95
    ) -> Estimate:
        """Return the probability of passing thresholds at least once within the horizon.

        Parameters
        ----------
        above, below : dict, optional
            Values or arrays of values by column, as in ``above={"tmax": 38}``. `below` includes
            the value itself. Several columns must all pass theirs, though not at the same step.
        level : float, default=0.95
            Of the interval.

        Returns
        -------
        Estimate
        """
        _tails(level)
        (high, low), shape = read_thresholds(self._form, above=above, below=below)

        def shares(extremes: Array) -> Array:
            minima, maxima = extremes
            missed = [
                ((maxima <= a) | (minima > b)).any(axis=1) for a, b in zip(high, low, strict=True)
            ]
            return 1 - np.mean(missed, axis=1).reshape(shape)[()]

        value = shares(self._extremes)
        if self._reach < len(self.maxima) / 10 and not np.all(value):
            raise ValueError(f"No path passes the thresholds. {BEYOND_THE_RECORD}")

        def errors() -> Errors:
            simulation = errors_of_share(value, len(self.maxima), level)
            if not len(self._refitted):
                return simulation
            refitted = np.array(list(map(shares, self._refitted)))
            refitted = refitted if self._same_paths else recentred(refitted, value)
            return widest(simulation, errors_of_chance(value, refitted, level))

        return Estimate(value, errors, self.covers, level=level)

    def quantiles(
        self, q: Any = (0.05, 0.5, 0.95), kind: str = "max", level: float = 0.95
    ) -> pd.DataFrame:
        """Return quantiles of the horizon's maximum or, with ``kind="min"``, its minimum.

        Parameters
        ----------
        q : float or sequence of float, default=(0.05, 0.5, 0.95)
        kind : {"max", "min"}, default="max"
        level : float, default=0.95
            Of the intervals.

        Returns
        -------
        DataFrame
            ``value``, ``lower`` and ``upper``, indexed by column and `q`.
        """
        q = np.atleast_1d(np.asarray(q, dtype=float))
        if not ((q > 0) & (q < 1)).all():
            raise ValueError(f"q must lie strictly between 0 and 1; got {q}.")
        return self._table(q, kind, level, pd.Index(q, name="q"))

    def return_levels(
        self, periods: Any = None, kind: str = "max", level: float = 0.95
    ) -> pd.DataFrame:
        """Return the values passed in one horizon out of each of `periods`.

        With the default horizon, periods are in years. ``kind="min"`` gives the low extremes.

        Parameters
        ----------
        periods : float or sequence of float, optional
            By default 2, 10, 50 and 100, as far as the model reaches.
        kind : {"max", "min"}, default="max"
        level : float, default=0.95
            Of the intervals.

        Returns
        -------
        DataFrame
            ``value``, ``lower`` and ``upper``, indexed by column and period.
        """
        if periods is None:
            periods = [period for period in (2, 10, 50, 100) if period <= self._reach] or [2]
        index = pd.Index(np.atleast_1d(periods), name="period")
        if not ((index > 1) & (index <= len(self.maxima))).all():
            raise ValueError(
                f"periods must be above 1 and at most n_paths, which is {len(self.maxima):,}; "
                f"got {index.tolist()}."
            )
        chance = 1 / index.to_numpy(dtype=float)
        return self._table(chance if kind == "min" else 1 - chance, kind, level, index)

    def _table(self, q: Array, kind: str, level: float, index: pd.Index) -> pd.DataFrame:
        check_choice("kind", kind, _KINDS)
        _tails(level)
        if ((1 - q if kind == "max" else q) * self._reach < 1 - 1e-9).any():
            raise ValueError(
                f"The record is worth only {self._reach:.0f} {self._unit}. {BEYOND_THE_RECORD}"
            )
        value, errors = (self._exact.quantiles if self._exact else self._simulated)(q, kind, level)
        bounds = np.array([(support.lower, support.upper) for support in self._form.supports]).T
        lower, upper = (np.where(np.isinf(end), end, end.clip(*bounds)) for end in errors[1:])
        parts = {
            "value": value,
            "lower": np.minimum(lower, value),
            "upper": np.maximum(upper, value),
        }
        rows = pd.MultiIndex.from_product([pd.Index(self._form.names, name="column"), index])
        table = pd.DataFrame({name: part.T.ravel() for name, part in parts.items()}, index=rows)
        table.attrs["covers"] = self._levels_cover
        return table

    def _simulated(self, q: Array, kind: str, level: float) -> tuple[Array, Errors]:
        tails, side = _tails(level), _KINDS.index(kind)
        values = np.sort(self._extremes[side], axis=0)
        value = _quantiles(values, q)
        # Order statistics bracket a quantile whatever the distribution, and may run out.
        padded = np.pad(values, [(1, 1), (0, 0)], constant_values=[(-np.inf, np.inf), (0, 0)])
        lower, upper = stats.binom.ppf(tails[:, None], len(values), q).astype(int)
        errors = Errors(0.0, padded[lower], padded[upper + 1])
        if len(self._refitted):
            refitted = np.array([_quantiles(run[side], q) for run in self._refitted])
            if not self._same_paths and np.isfinite(refitted).all() and np.isfinite(value).all():
                refitted += value - np.median(refitted, axis=0)  # they share one Monte Carlo error
            errors = widest(errors, errors_of_fit(value, refitted, level))
        return value, errors

    def summary(self) -> Summary:
        """Report the return levels of each column's maximum and minimum.

        Returns
        -------
        Summary
        """
        periods = [period for period in (2, 10, 50, 100, 1000) if period <= self._longest] or [2]
        return Summary(
            "Simulated extremes",
            f"{len(self.maxima):,} paths of {self._span}. Periods are in {self._unit}.",
            f"The record has {self._form.calendar}.",
            ("Return levels of the maximum", self.return_levels(periods)),
            ("Return levels of the minimum", self.return_levels(periods, "min")),
            "The levels are exact, taking the fitted model as true."
            if self._levels_cover == "nothing"
            else f"The 95% intervals cover {self._levels_cover}.",
        )

    @property
    def _levels_cover(self) -> str:
        return (self._exact or self).covers

    @property
    def _longest(self) -> float:
        """The longest period that the model reaches, and whose level rests on ten paths or more."""
        return min(len(self.maxima) / 10, self._reach)

    @property
    def _same_paths(self) -> bool:
        """Whether the refits had the very random numbers of the fitted model."""
        return self._refitted.shape[2] == len(self.maxima)

    @property
    def _span(self) -> str:
        return "a year of events" if self.horizon is None else f"{self.horizon:,} rows"

    @property
    def _unit(self) -> str:
        calendar = self._form.calendar
        rows = self.horizon or calendar.rows_per_year
        in_a_year = calendar.steps_per_year if calendar.known_rate else calendar.rows_per_year
        is_year = calendar.dated and abs(rows / in_a_year - 1) < 0.02
        return "years" if is_year else f"horizons of {self._span}"


def _quantiles(values: Array, q: Array) -> Array:
    # Years without an event are infinite, and nothing lies between them and the others.
    return np.quantile(
        values, q, axis=0, method="linear" if np.isfinite(values).all() else "inverted_cdf"
    )


def _tails(level: float) -> Array:
    if not 0 < level < 1:
        raise ValueError(f"level must lie strictly between 0 and 1; got {level!r}.")
    return np.array([1 - level, 1 + level]) / 2
