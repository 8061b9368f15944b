"""What all weather generators share: records in, dated simulations out."""

import copy
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.arguments import check_count
from skcopula._interface.types import Array, Data, Seed
from skcopula._record.calendar import Times
from skcopula._record.daily import reject_negative_rain, require_days, step_seconds
from skcopula._record.table import Table, read_table, read_weights, require_variation
from skcopula._record.timeline import Timeline, timeline
from skcopula._record.years import DAY
from skcopula._running.memory import check_size
from skcopula._running.seeds import as_generator
from skcopula.persistence import Saveable
from skcopula.pipeline.events import EventsMixin
from skcopula.pipeline.form import Form
from skcopula.pipeline.measures import GROUPS, Simulated
from skcopula.weather.covariates import (
    DatedCovariates,
    Source,
    are_names,
    held_values,
    read_covariates,
    resampled_source,
    split_columns,
    whole_years,
)
from skcopula.weather.forecast.mixin import ForecastMixin
from skcopula.weather.gauge import drizzle_level, require_gauge_rain
from skcopula.weather.requirements import recorded_covariates
from skcopula.weather.schedule import Schedule, at_step, read_step, regroup
from skcopula.weather.seasons import driest_day
from skcopula.weather.sites import (
    Sites,
    has_two_levels,
    read_sites,
    require_within_reach,
    sites_of_columns,
)
from skcopula.weather.span import Record, TimeSpan


class BaseGenerator(Saveable, ForecastMixin, EventsMixin, BaseEstimator):
    """Base of the weather generators.

    It owns input, calendars, covariates, warming up and output. A subclass supplies ``_fit``,
    ``_simulate`` and, if it has a likelihood, ``_log_density(record)``, which returns a value for
    each step and NaN where there is none. One that can be carried to other points supplies
    ``_at(sites)``, which starts from `_moved_to`. `protocols.WeatherModel` describes the members
    that the checks and the prices use, which a subclass overrides where it differs.
    """

    _saved = """
        calendar_ supports_ is_rain_ covariate_names_ covariates_ covariate_mean_ covariate_scale_
        covariate_years_ covariate_year_weights_ is_series_ columns_ year_start_ drizzle_
        column_levels_ sites_ gauged_
    """

    # scikit-learn takes any argument for metadata unless it is named X or y.
    __metadata_request__fit = __metadata_request__score = {"record": UNUSED}  # noqa: RUF012

    _takes_parts_of_days = False
    _takes_covariates = True
    _takes_other_variables = False  # than rain
    _simulates_any_step = False
    _warm_up_years = 1

    def _rain_columns(self, table: Table) -> Array:
        """Return a mask of the columns that hold rain."""
        return np.ones(len(table.names), dtype=bool)

    def _rain_among_variables(self, record: Data) -> Array | None:
        return self._rain_columns(read_table(record)) if self._takes_other_variables else None

    @property
    def _is_fitted(self) -> bool:
        return hasattr(self, "n_features_in_")

    @property
    def _wet_threshold(self) -> float:
        return 0.0

    @property
    def _gives_amounts(self) -> bool:
        return True

    @property
    def _members(self) -> list["BaseGenerator"]:
        return [self]

    def _check_record(self, record: Record) -> None:
        """Raise an error if the record is not what the model takes it for."""
        require_gauge_rain(record, self.is_rain_)

    def _fit(self, record: Record) -> None:
        """Check the parameters and set the fitted attributes, heeding ``record.weights``."""
        raise NotImplementedError

    def _refit(self, record: Record) -> None:
        """Fit a fitted model's shallow copy to new weights: rebind attributes, never edit them."""
        self._fit(record)

    def _simulate(self, span: TimeSpan, state: Any, rng: np.random.Generator) -> tuple[Array, Any]:
        """Return a row for each step, and the state to go on from; it is None at first."""
        raise NotImplementedError

    def fit(
        self,
        record: Data,
        y: None = None,
        covariates: Data = None,
        sample_weight: Data = None,
        sites: Data = None,
    ) -> Self:
        """Fit the generator to a record.

        Parameters
        ----------
        record : Series or DataFrame of shape (n_rows, n_columns)
            Dated values, rain in any unit. NaN and absent dates are gaps. The columns are sites,
            variables, or the two levels (variable, site).
        y : None
            Ignored.
        covariates : Series, DataFrame, str or list of str, optional
            Dated daily, monthly or yearly values, or the names of the record's columns that hold
            them. Days without a value are left out, with a warning.
        sample_weight : array-like of shape (n_rows,), optional
            How many times each row of the record counts.
        sites : DataFrame, optional
            A row for each of the record's sites, with ``lon`` and ``lat`` in degrees and optionally
            ``elevation`` in metres. Other rows and columns are ignored.

        Returns
        -------
        self
        """
        self._drop_cached()
        self._fit(self._read_for_fit(record, covariates, sample_weight, sites))
        return self

    @available_if(lambda self: self._can_move())
    def at(self, sites: Data) -> Self:
        """Return the fitted generator for other points.

        Parameters
        ----------
        sites : DataFrame
            A row for each point, with ``lon`` and ``lat``, and with ``elevation`` if the gauges
            had it. `site_grid` makes one for a grid.

        Returns
        -------
        generator
            Its ``sample`` gives free weather at the points. Its ``impute`` takes a record of the
            gauges, and gives the weather at the points on those days.
        """
        check_is_fitted(self)
        gauged = self if self.gauged_ is None else self.gauged_
        if gauged.sites_ is None:
            raise ValueError(
                "The generator does not know where its gauges are. Fit it with sites=, a table "
                "with their lon and lat."
            )
        points = read_sites(sites)
        require_within_reach(points, gauged.sites_)
        return gauged._at(points)

    def _can_move(self) -> bool:
        return hasattr(self, "_at")

    def _moved_to(self, points: Sites) -> Self:
        """Return a shallow copy with the columns of other points, for ``_at`` to fill in.

        It has every variable at every point, with the support of the nearest gauge that has the
        variable, and keeps this generator as ``gauged_``.
        """
        assert self.sites_ is not None
        other, distances = copy.copy(self), points.distances(self.sites_)
        other._drop_cached()
        variables, site = self._variables_and_sites()
        other.columns_, nearest = [], []
        for variable in dict.fromkeys(variables):
            own = np.flatnonzero([name == variable for name in variables])
            nearest += own[distances[:, site[own]].argmin(axis=1)].tolist()
            other.columns_ += [n if variable is None else (variable, n) for n in points.names]
        other.supports_ = [self.supports_[j] for j in nearest]
        other.is_rain_, other.drizzle_ = self.is_rain_[nearest], self.drizzle_[nearest]
        other.sites_, other.gauged_, other.is_series_ = points, self, False
        read_table(Table(np.empty((0, len(nearest))), other._columns), other, reset=True)
        return other

    def _variables_and_sites(self) -> tuple[list[Any], Array]:
        """Return each column's variable, None where columns are sites, and its site's number."""
        labels = self.columns_
        if has_two_levels(labels):
            return [label[0] for label in labels], self._columns.get_level_values(1).factorize()[0]
        if self._takes_other_variables and (self.sites_ is None or len(self.sites_) == 1):
            return list(labels), np.zeros(len(labels), int)
        return [None] * len(labels), np.arange(len(labels))

    @property
    def _columns(self) -> pd.Index:
        """The columns of a simulation."""
        if has_two_levels(self.columns_):
            return pd.MultiIndex.from_tuples(self.columns_, names=self.column_levels_)
        return pd.Index(self.columns_)

    def _reweighted(self, record: Record) -> Self:
        """Return a copy that is fitted to the same record under other weights."""
        other = copy.copy(self)
        other._weigh_covariate_years(record)
        other._refit(record)
        return other

    def _read_for_fit(
        self, data: Data, covariates: Data, sample_weight: Data, sites: Data = None
    ) -> Record:
        """Return the checked record, and note its layout and its covariates."""
        who = type(self).__name__
        if isinstance(covariates, str):
            covariates = [covariates]
        if are_names(covariates):
            data, covariates = split_columns(data, list(covariates))
        if covariates is not None and not self._takes_covariates:
            raise ValueError(f"{who} takes no covariates. GLMRainfall and HMMRainfall do.")
        if isinstance(data, np.ndarray) and data.ndim == 1:
            data = data[:, None]  # so that the error asks for dates, and not for a second axis
        table = read_table(data, self, reset=True)
        self.calendar_ = require_days(table.calendar, who, self._takes_parts_of_days)
        assert table.columns is not None
        self.columns_ = [data.name] if isinstance(data, pd.Series) else table.columns.tolist()
        self.column_levels_ = list(table.columns.names) if table.columns.nlevels == 2 else None
        self.sites_: Sites | None = None
        self.gauged_: Any = None
        if sites is not None:
            self.sites_ = sites_of_columns(sites, self.columns_, self._takes_other_variables)
        self.supports_, self.is_rain_ = table.supports, self._rain_columns(table)
        reject_negative_rain(table, self.is_rain_)
        # A Table is some columns of another generator's record, and must keep all its rows.
        line = timeline(table, keep_empty=isinstance(data, Table))
        self.drizzle_ = self.is_rain_ * np.array(list(map(drizzle_level, table.values.T)))
        times, values, weights = line.times, self._values_on(line, table), np.ones(len(line))
        if (given_weights := read_weights(sample_weight, len(table.values))) is not None:
            # A gap weighs as the rows around it do, whether it is NaN or absent.
            weights = pd.Series(line.spread(given_weights)).interpolate().to_numpy()

        self.covariate_names_: list[str] = []
        found = np.empty((len(line), 0))
        if not isinstance(data, Table):
            require_variation(Table(values, table.columns))
            self._check_record(Record(times, 0, found, values, weights, table.names))
        if covariates is not None:
            given = read_covariates(covariates)
            self.covariate_names_ = given.names
            found = recorded_covariates(given, times, values)
            require_variation(Table(found, pd.Index(given.names)))
            values[np.isnan(found).any(axis=1)] = np.nan
        require_variation(Table(values, table.columns))
        self.covariates_ = found
        self.covariate_mean_, self.covariate_scale_ = np.nanmean(found, 0), np.nanstd(found, 0)

        self.is_series_ = len(table.names) == 1 if isinstance(data, Table) else np.ndim(data) == 1
        self.year_start_ = driest_day(times, values[:, self.is_rain_])
        record = self._record(times, found, values, weights, table.names)
        self._weigh_covariate_years(record)
        return record

    def _values_on(self, line: Timeline, table: Table) -> Array:
        """Return a row for each step, with drizzle as dry and the off-season as a gap."""
        values = self._without_drizzle(line.spread(table.values))
        if line.calendar.skipped:
            values[~line.times.covered] = np.nan
        return values

    def _without_drizzle(self, values: Array) -> Array:
        if not self.drizzle_.any():
            return values
        return np.where(self.is_rain_ & (values <= self.drizzle_), 0.0, values)

    def _record(
        self, times: Times, covariates: Array, values: Array, weights: Array, names: list[str]
    ) -> Record:
        standard = np.nan_to_num(self._standardised(covariates))
        return Record(times, self.year_start_, standard, values, weights, names)

    def _read(
        self, data: Data, covariates: Data, keep_empty: bool = False
    ) -> tuple[Record, Table, Timeline]:
        """Return a record for a fitted model, the table it came from, and where its rows fall."""
        check_is_fitted(self)
        names = self.covariate_names_
        self._reject_unused(covariates)
        if names and (covariates is None or are_names(covariates)):
            data, covariates = split_columns(data, names)
        table = self._read_table(data)
        table.require_dates(type(self).__name__)
        line = timeline(table, self.calendar_, keep_empty)
        times, values, found = line.times, self._values_on(line, table), np.empty((len(line), 0))
        if names:
            given = read_covariates(covariates, names)
            found = recorded_covariates(given, times, values)
            values[np.isnan(found).any(axis=1)] = np.nan
        record = self._record(times, found, values, np.ones(len(line)), table.names)
        return record, table, line

    def _read_table(self, data: Data) -> Table:
        table = read_table(data, self)
        if len(self.columns_) > 1 and has_two_levels(self.columns_):
            for got, fitted in zip(table.labels, self.columns_, strict=True):
                if got != fitted:
                    raise ValueError(
                        f"The record has the column {got!r} where that of the fit had {fitted!r}. "
                        "Select the fitted columns in their order: record[generator.columns_]."
                    )
        reject_negative_rain(table, self.is_rain_)
        return table

    def _recorded_times(self) -> Times:
        """Return every step of the record of the fit."""
        first = int(self.calendar_.step_of(np.array(self.calendar_.first)))
        return self.calendar_.at(np.arange(first, self.calendar_.first_step()))

    def _recorded_covariates(self) -> DatedCovariates | None:
        """Return the covariates of the fit, if it had any."""
        calendar, names = self.calendar_, self.covariate_names_
        dated = DatedCovariates(calendar, calendar.first // DAY, self.covariates_, names)
        return dated if names else None

    def _reading(self) -> str:
        """Say in a line how the record was read."""
        columns: dict[str, list[str]] = {}
        for label, support, level in zip(self.columns_, self.supports_, self.drizzle_, strict=True):
            words = f"drizzle up to {level:.2g} taken as dry" if level else str(support)
            columns.setdefault(words, []).append("rain" if label is None else str(label))
        supports = (f"{', '.join(labels)}: {words}" for words, labels in columns.items())
        return "; ".join([f"Record: {self.calendar_}", *supports])

    def _has_likelihood(self) -> bool:
        return hasattr(self, "_log_density")

    @available_if(lambda self: self._has_likelihood())
    def score_samples(self, record: Data, covariates: Data = None) -> Array:
        """Return the log-density of each row, given the earlier ones.

        Parameters
        ----------
        record : Series or DataFrame of shape (n_rows, n_columns)
            Dated values of the fitted columns, for any period.
        covariates : Series or DataFrame, optional
            Needed if the model was fitted with covariates that are not columns of the record.

        Returns
        -------
        ndarray of shape (n_rows,)
            NaN for a row that is missing, or lacks the earlier days that the model needs.
        """
        record, _, line = self._read(record, covariates)
        return line.gather(self._log_density(record))

    @available_if(lambda self: self._has_likelihood())
    def score(self, record: Data, y: None = None, covariates: Data = None) -> float:
        """Return the mean log-density of the record's days; higher is better.

        Parameters
        ----------
        record : Series or DataFrame of shape (n_rows, n_columns)
            Dated values of the fitted columns, for any period.
        y : None
            Ignored.
        covariates : Series or DataFrame, optional
            Needed if the model was fitted with covariates that are not columns of the record.

        Returns
        -------
        float
            The mean of `score_samples` over the rows that have a score.
        """
        scores = self.score_samples(record, covariates)
        if np.isnan(scores).all():
            raise ValueError("No day of the record can be scored: it needs consecutive values.")
        return float(np.nanmean(scores))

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
            Another step than the record's, such as ``"15min"``, for `BartlettLewis`.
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

    def _reject_unused(self, covariates: Data) -> None:
        if covariates is not None and not self.covariate_names_:
            raise ValueError("The model was fitted without covariates. Pass them to fit as well.")

    def _standardised(self, covariates: Array) -> Array:
        return (covariates - self.covariate_mean_) / self.covariate_scale_

    def _weigh_covariate_years(self, record: Record) -> None:
        if self.covariate_names_:
            self.covariate_years_ = whole_years(record.times, self.year_start_, self.covariates_)
            self.covariate_year_weights_ = np.array(
                [record.weights[first : first + n].mean() for first, n in self.covariate_years_]
            )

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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
