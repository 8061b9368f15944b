"""How every generator reads a record, its sites and its covariates."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.types import Array, Data
from skcopula._record.calendar import Times
from skcopula._record.cubes import from_xarray
from skcopula._record.daily import reject_negative_rain, require_days
from skcopula._record.table import Table, read_table, read_weights, require_variation
from skcopula._record.timeline import Timeline, timeline
from skcopula._record.years import DAY
from skcopula.persistence import Saveable
from skcopula.weather.covariates import (
    DatedCovariates,
    are_names,
    read_covariates,
    split_columns,
    whole_years,
)
from skcopula.weather.gauge import drizzle_level, require_gauge_rain
from skcopula.weather.requirements import recorded_covariates
from skcopula.weather.seasons import driest_day
from skcopula.weather.sites import (
    Sites,
    has_two_levels,
    own_sites,
    sites_of_columns,
)
from skcopula.weather.span import Record


class RecordReader(Saveable):
    """The part of `BaseGenerator` that reads records, and keeps the layout of the fitted one."""

    _saved = """
        calendar_ supports_ is_rain_ covariate_names_ covariates_ covariate_mean_ covariate_scale_
        covariate_years_ covariate_year_weights_ is_series_ columns_ year_start_ drizzle_
        column_levels_ sites_ gauged_ _gaps
    """

    _takes_parts_of_days = False
    _takes_covariates = True
    _takes_other_variables = False  # than rain

    n_features_in_: int

    def _rain_columns(self, table: Table) -> Array:
        """Return a mask of the columns that hold rain."""
        return np.ones(len(table.names), dtype=bool)

    def _rain_among_variables(self, record: Data) -> Array | None:
        return self._rain_columns(read_table(record)) if self._takes_other_variables else None

    def _check_record(self, record: Record) -> None:
        """Raise an error if the record is not what the model takes it for."""
        require_gauge_rain(record, self.is_rain_)

    def _read_for_fit(
        self, data: Data, covariates: Data, sample_weight: Data, sites: Data = None
    ) -> Record:
        """Return the checked record, and note its layout and its covariates."""
        who = type(self).__name__
        data, sites = from_xarray(data), own_sites(data) if sites is None else sites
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
        self._gaps: dict[str, Any] = {
            "first": int(times.steps[0]),
            "seen": ~np.isnan(values),
            "weights": None if given_weights is None else weights,
        }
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
        groups: dict[str, list[Any]] = {}
        for label, support, level in zip(self.columns_, self.supports_, self.drizzle_, strict=True):
            words = f"drizzle up to {level:.2g} taken as dry" if level else str(support)
            groups.setdefault(words, []).append("rain" if label is None else label)
        if has_two_levels(self.columns_):
            for labels in groups.values():
                counts = Counter(variable for variable, _ in labels)
                labels[:] = [f"{name} at {n} site{'s' * (n > 1)}" for name, n in counts.items()]
        supports = (f"{', '.join(map(str, labels))}: {words}" for words, labels in groups.items())
        return "; ".join([f"Record: {self.calendar_}", *supports])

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
