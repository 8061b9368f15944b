"""How every generator simulates: in blocks, from a warm start, and dated like its record."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.arguments import check_count
from skcopula._interface.types import Array, Data, Seed
from skcopula._record.calendar import Times
from skcopula._record.daily import step_seconds
from skcopula._record.years import DAY
from skcopula._running.memory import check_size
from skcopula._running.seeds import as_generator
from skcopula.pipeline.form import Form
from skcopula.pipeline.measures import GROUPS, Simulated
from skcopula.weather.covariates import (
    DatedCovariates,
    Source,
    held_values,
    read_covariates,
    resampled_source,
)
from skcopula.weather.reading import RecordReader
from skcopula.weather.schedule import Schedule, at_step, read_step, regroup
from skcopula.weather.span import TimeSpan


class Sampler(RecordReader):
    """The part of `BaseGenerator` that turns ``_simulate`` into samples of any length."""

    _simulates_any_step = False
    _warm_up_years = 1

    def _simulate(self, span: TimeSpan, state: Any, rng: np.random.Generator) -> tuple[Array, Any]:
        """Return a row for each step, and the state to go on from; it is None at first."""
        raise NotImplementedError

    def sample(
        self,
        n_years: int = 1,
        *,
        start: Any = None,
        covariates: Data = None,
        step: Any = None,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> pd.Series | pd.DataFrame:
        """Simulate weather on the record's calendar, from a start that has been warmed up.

        Parameters
        ----------
        n_years : int, default=1
            The length of the simulation.
        start : date, optional
            The first day. By default that of dated `covariates`, or else the New Year after the
            record's last value.
        covariates : Series, DataFrame or dict, optional
            Dated values that cover the period, or values to hold, such as ``{"oni": 1.5}``.
            Covariates that are not given come from recorded years, drawn whole.
        step : str or timedelta, optional
            Another step than the record's, such as ``"15min"``, for `BartlettLewis` and
            `SpaceTimeStorms`.
        random_state : int, Generator or RandomState, optional
        verbose : bool, default=False
            Show a progress bar.

        Returns
        -------
        Series or DataFrame of shape (n_steps, n_columns)
            Labelled and dated like the record. If that has only part of each year, so has this.
        """
        options = {"start": start, "covariates": covariates, "step": step, "verbose": verbose}
        check_count("n_years", n_years)
        return next(self.iter_samples(n_years, n_years, random_state=random_state, **options))

    def iter_samples(
        self,
        n_years: int,
        chunk_years: int = 1000,
        *,
        start: Any = None,
        covariates: Data = None,
        step: Any = None,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> Iterator[pd.Series | pd.DataFrame]:
        """Yield one long simulation in pieces, in bounded memory.

        Parameters
        ----------
        n_years : int
            The length of the whole simulation.
        chunk_years : int, default=1000
            The length of a piece.
        start, covariates, step, random_state, verbose
            As in `sample`.

        Returns
        -------
        iterator of Series or DataFrame of shape (n_steps, n_columns)
            Joined, the pieces equal the result of `sample`.
        """
        check_is_fitted(self)
        n_years = check_count("n_years", n_years)
        chunk_years = min(check_count("chunk_years", chunk_years), n_years)
        self._reject_unused(covariates)
        calendar = self.calendar_
        years = calendar.years
        day = int(years.month_start(12 * (years.month_of(calendar.last // DAY) // 12 + 1)))
        if covariates is not None and not isinstance(covariates, Mapping):
            covariates = read_covariates(covariates, self.covariate_names_)
            day = covariates.days(years)[0]
        moment = DAY * day if start is None else calendar.moment(start)
        if step is not None and (seconds := read_step(step)) != step_seconds(calendar):
            if not self._simulates_any_step:
                raise ValueError(f"{type(self).__name__} simulates only at the step of its record.")
            calendar = at_step(calendar, seconds, moment)
        first = int(calendar.step_of(np.array(moment)))
        first += int(calendar.unit == "s" and calendar.at(np.array([first])).seconds[0] < moment)
        schedule = Schedule(calendar, first, n_years)
        check_size(
            chunk_years * calendar.steps_per_year * (self.n_features_in_ + 2),
            f"{chunk_years:,} years at once",
            "Use iter_samples with fewer chunk_years.",
        )
        blocks = self._blocks(schedule, covariates, as_generator(random_state), verbose)
        return self._chunks(schedule, chunk_years, blocks)

    def _form(self) -> Form:
        check_is_fitted(self)
        labels = None if self.columns_ == [None] else self.columns_
        return Form(labels, self.supports_, self.calendar_)

    def _measure(
        self, kind: str, year: Times, keep: Array, n_samples: int, random_state: Seed
    ) -> Simulated:
        """Simulate independent runs of whole years, and keep the rows in the wanted months."""
        calendar, first = self.calendar_, int(year.steps[0])
        if self.covariate_names_ and first != calendar.one_year(calendar.first_step()).steps[0]:
            raise ValueError(
                f"start does not set the covariates {self.covariate_names_}, which are drawn from "
                "the recorded years. Leave it out, or count the event in sample(covariates=...)."
            )
        n_years = math.ceil(check_count("n_samples", n_samples) / (GROUPS * len(year)))
        check_size(3 * n_samples * self.n_features_in_, f"Simulating {n_samples:,} rows")
        schedule, rng = Schedule(calendar, first, n_years), as_generator(random_state)
        times = schedule.many_times(0, schedule.size(n_years))
        wanted = times.covered & np.isin(times.month, np.unique(year.month[keep]))
        return Simulated(np.array([self._path(schedule, None, rng)[wanted] for _ in range(GROUPS)]))

    def _chunks(
        self, schedule: Schedule, chunk_years: int, blocks: Iterator[Array]
    ) -> Iterator[Data]:
        done = 0
        for values in regroup(blocks, schedule.chunk_sizes(chunk_years)):
            times = schedule.many_times(done, done := done + len(values))
            if schedule.calendar.skipped:
                covered = times.covered
                values, times = values[covered], times[covered]
            if self.is_series_:
                yield pd.Series(values[:, 0], times.index, name=self.columns_[0], copy=False)
            else:
                yield pd.DataFrame(values, times.index, self._columns, copy=False)

    def _path(self, schedule: Schedule, covariates: Any, rng: np.random.Generator) -> Array:
        """Return a row for each step of a period, without the cost of labelling them."""
        if "year" in self.calendar_.skipped:  # a model knows nothing of its record's off-season
            season = {**schedule.calendar.skipped, "year": self.calendar_.skipped["year"]}
            schedule = replace(schedule, calendar=replace(schedule.calendar, skipped=season))
        return np.concatenate(list(self._blocks(schedule, covariates, rng)))

    def _blocks(
        self, schedule: Schedule, covariates: Any, rng: np.random.Generator, verbose: bool = False
    ) -> Iterator[Array]:
        """Simulate in blocks that fit the processor's cache, whatever the size of the result."""
        source = self._covariate_source(covariates, schedule, rng)  # raises here, not in the loop

        def blocks() -> Iterator[Array]:
            state = None
            for number, times in enumerate(schedule.blocks(verbose, self.n_features_in_)):
                span = TimeSpan(times, self.year_start_, source(times))
                if number == 0:
                    state = self._warm_up(span, rng, source)
                values, state = self._simulate(span, state, rng)
                yield values

        return blocks()

    def _warm_up(
        self, span: TimeSpan, rng: np.random.Generator, source: Source | None = None
    ) -> Any:
        """Return a state for the start of a span; without a source its first covariates hold."""
        if not self._warm_up_years:
            return None
        schedule = Schedule(span.times.calendar, span.times.steps[0], 0)
        before = span.lead_in(-schedule.size(-self._warm_up_years))
        if source:
            before = replace(before, covariates=source(before.times))
        return self._simulate(before, None, rng)[1]

    def _covariate_source(
        self, covariates: Any, schedule: Schedule, rng: np.random.Generator
    ) -> Source:
        names = self.covariate_names_
        if not names:
            return lambda times: np.empty((len(times), 0))
        if isinstance(covariates, DatedCovariates):
            source = covariates.source(schedule, self.covariates_)
        else:
            held = held_values(covariates or {}, names, self.covariates_)
            years = self.covariate_years_, self.covariate_year_weights_, self.year_start_
            covered = schedule.years(margin=self._warm_up_years + 1)
            source = resampled_source(self.covariates_, held, *years, covered, rng)
        return lambda times: self._standardised(source(times))
