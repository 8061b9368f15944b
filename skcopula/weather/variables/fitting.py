"""Fitting the variables' steps and the autoregression of their scores.

Gaps, and the latent values behind masses, are drawn from the model so far and the fit is repeated,
which is the stochastic EM algorithm. A record that has neither needs one round.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import call
from typing import Any

import numpy as np

from skcopula._interface.types import Array
from skcopula._record.support import Support
from skcopula._running.parallel import run_tasks
from skcopula.weather.sites import Sites
from skcopula.weather.span import Record
from skcopula.weather.variables.autoregression import Autoregression, beyond, fit_regression
from skcopula.weather.variables.bounded import Bounded
from skcopula.weather.variables.drivers import at_sites, without
from skcopula.weather.variables.layout import Layout, stacked
from skcopula.weather.variables.parents import Family
from skcopula.weather.variables.regression import Drivers
from skcopula.weather.variables.steps import Steps
from skcopula.weather.variables.variable import fit_column

_FEWEST_DAYS = 90  # that a column shares with the rain, or with its own day before
_LEAST_COMPLETE = 0.8  # share of a column's days with all parents; below it, gaps are filled


@dataclass(frozen=True, eq=False)
class VariablesFit:
    """One fit. `record` has the columns other than rain, and `rain_known` a row for each gauge."""

    record: Record
    layout: Layout
    supports: list[Support]
    sites: Sites | None
    drivers: Drivers
    rain_known: Array
    order: int
    n_harmonics: int
    n_jobs: int | None
    verbose: bool

    def run(self, rng: np.random.Generator) -> tuple[list[dict[str, Any]], dict[str, Any], Array]:
        """Return what `Steps` and `Autoregression` are views of, and the latent values."""
        record, n = self.record, len(self.supports)
        self._require_consecutive_days()
        bounds, limits, side = self._bounds(rng)
        latent, censored = beyond(limits, side, rng), np.flatnonzero(side.any(axis=1)).tolist()
        columns = self._fit_columns(latent, range(n))
        scores = self._steps(columns).to_scores(record, latent, self.drivers).values
        family = Family.choose(record, scores, self.layout, self.sites)
        memory = {"order": self.order, "sequence": family.sequence}
        memory["regressions"] = family.first_guess(scores)
        n_rounds = self._n_rounds(family, side)
        for _ in range(n_rounds):
            steps = self._steps(columns)
            thresholds = (
                steps.to_scores(record, limits, self.drivers).values if censored else scores
            )
            filled = Autoregression(memory).complete(record.day, scores, thresholds, side, rng)
            if censored:
                latent = np.where(side, steps.to_latent(record, filled, self.drivers), latent)
                columns |= self._fit_columns(latent, censored)
                scores = self._steps(columns).to_scores(record, latent, self.drivers).values
            filled = np.where(np.isnan(scores), filled, scores)
            memory["regressions"] = self._fit_regressions(family, scores, filled)
        if not n_rounds:
            memory["regressions"] = self._fit_regressions(family, scores, scores)
        pairs = zip(self._steps(columns).fitted, bounds, strict=True)
        return [fit | {"bounds": own} for fit, own in pairs], memory, latent

    def _require_consecutive_days(self) -> None:
        counts = np.count_nonzero(self._known[:, 1:] & self._known[:, :-1], axis=1)
        if counts.min() < _FEWEST_DAYS // 3:
            raise ValueError(
                f"Column {self.record.names[counts.argmin()]!r} has {counts.min()} days that "
                "follow another known day, too few to show how it persists. Use a daily record."
            )

    def _bounds(self, rng: np.random.Generator) -> tuple[list[Any], Array, Array]:
        """Return each variable's fitted `Bounded` or None, the latent values, and their sides."""
        latent, bounds = self.record.values.T.copy(), []
        side = np.zeros(latent.shape, np.int8)
        for rows in self.layout.rows:
            bounded = None
            if self.supports[rows[0]].bounded:
                bounded = Bounded.fit(self.record, rows, self.supports, rng)
                values = bounded.unrounded(latent[rows], rng)
                latent[rows], _, side[rows] = bounded.to_latent(self.record, values)
            bounds.append(bounded and bounded.fitted)
        return bounds, latent, side

    def _n_rounds(self, family: Family, side: Array) -> int:
        """Return more rounds the more is hidden, and none if the complete days will do."""
        days, missing, lost = self._known.sum(axis=1), [], False
        for j in range(len(days)):
            parents = list(family.lags(j, self.order))
            whole = self._known[parents].all(axis=0)
            runs = np.convolve(whole, np.ones(self.order + 1), "valid") > self.order
            lost |= runs.sum() < _LEAST_COMPLETE * (days[j] - self.order)
            missing.append(1 - self._known[parents][:, self._known[j]].mean())
        hidden = (np.count_nonzero(side, axis=1) / days).max()
        for_gaps = lost * (1 + (max(missing) > 0.02) + (max(missing) > 0.2))
        return int(max(for_gaps, np.ceil(10 * np.sqrt(hidden))))

    def _fit_columns(self, latent: Array, columns: Iterable[int]) -> dict[int, dict[str, Any]]:
        columns, names = list(columns), self.record.names
        tasks = (
            partial(fit_column, self._days, latent[j], self._drivers(j), names[j]) for j in columns
        )
        return dict(zip(columns, self._run(tasks, len(columns)), strict=True))

    def _drivers(self, j: int) -> Drivers:
        """Return a column's drivers, without the rain that was hardly ever known on its days."""
        site = int(self.layout.site[j])
        drivers, is_own = at_sites(self.drivers, site), self.layout.rain_site == site
        if not len(is_own):
            return drivers
        own, nearby = (
            int(np.sum(self.rain_known[gauges].any(axis=0) & self._known[j]))
            for gauges in (is_own, ~is_own)
        )
        enough = min(_FEWEST_DAYS, int(self._known[j].sum()) / 2)
        if max(own, nearby) < enough:
            raise ValueError(
                f"Column {self.record.names[j]!r} has only {max(own, nearby)} days on which any "
                "rain is known, so how the two go together is unknown. Fit it with rain=None."
            )
        # A few days of a site's own rain tell less than many of its neighbours'.
        return without(
            drivers,
            own < max(enough, min(nearby / 4, 730)),
            nearby < max(enough, min(own / 4, 730)),
        )

    def _fit_regressions(self, family: Family, scores: Array, filled: Array) -> list[Any]:
        def task(j: int) -> Callable[[], Any]:
            parents = {i: (filled[i], lags) for i, lags in family.lags(j, self.order).items()}
            return partial(fit_regression, self._days, j, scores[j], parents, self.n_harmonics)

        tasks = map(task, range(len(scores)))
        return self._run(tasks, len(scores))

    def _run(self, tasks: Iterable[Callable[[], Any]], total: int) -> list[Any]:
        return list(run_tasks(call, tasks, self.n_jobs, self.verbose, total))

    def _steps(self, columns: dict[int, dict[str, Any]]) -> Steps:
        """Return the steps between latent values and scores."""
        fits = [stacked([columns[j] for j in rows]) | {"bounds": None} for rows in self.layout.rows]
        return Steps(fits, self.layout, [])

    @cached_property
    def _known(self) -> Array:
        return ~np.isnan(self.record.values.T) & (self.record.weights > 0)

    @cached_property
    def _days(self) -> Record:
        """The record without its values, which workers need not be sent."""
        return replace(self.record, values=self.record.values[:, :0])
