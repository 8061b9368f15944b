"""What is known of the season to price: its weather to date, and a seasonal forecast."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from skcopula._interface.types import Array, Data
from skcopula._record.daily import step_seconds
from skcopula._record.table import is_frame
from skcopula._record.timeline import timeline
from skcopula._record.years import DAY
from skcopula.indices.whole_years import WholeYears
from skcopula.insurance.base import BaseContract, days_of_seasons
from skcopula.insurance.record import as_record
from skcopula.insurance.trend import Change, mean_between
from skcopula.weather.covariates import DatedCovariates, read_covariates
from skcopula.weather.forecast.history import read_history
from skcopula.weather.forecast.paths import Continuation
from skcopula.weather.forecast.terciles import Target, read_targets
from skcopula.weather.protocols import Places, column_names
from skcopula.weather.sites import has_two_levels
from skcopula.weather.span import Record


class Batch(NamedTuple):
    """Simulated weather that holds some seasons."""

    days: Array  # (column, day), or (column, path, day), of whole years
    years: WholeYears
    chosen: slice  # the years in which those seasons open


@dataclass(frozen=True, eq=False)
class History:
    """The weather to date, and the season that it falls in or comes before."""

    record: Record  # as the generators read it
    dated: DatedCovariates | None
    year: int  # in which the season opens
    years: WholeYears  # from that one on
    days: Array  # a row for each column, from the first of `years` to the history's last day
    last_day: int

    @classmethod
    def read(
        cls,
        history: Data,
        model: Any,
        contracts: Mapping[str, BaseContract],
        covariates: Data,
        given: Data,
    ) -> Self:
        """Read a history as a fitted generator read its record, up to its last whole day."""
        frame = _with_own_columns(history, model)
        if not (given is None or isinstance(given, Mapping)):
            names = model.covariate_names_
            covariates = read_covariates(given, names).over(read_covariates(covariates, names))
        record, _, dated = read_history(model, frame, covariates)
        calendar = record.times.calendar
        last = int(calendar.at(record.times.steps[-1:] + 1).days[0]) - 1
        if not len(record := record[: np.count_nonzero(record.times.days <= last)]):
            raise ValueError("The history has no whole day. Leave it out, or add earlier steps.")

        recent = WholeYears.around(record.times[-1:]).years[0] + np.arange(-3, 2)
        opens, ends = days_of_seasons(contracts.values(), calendar.system, recent)
        k = max(int(np.argmax(ends > last)), int(np.sum(opens <= last)) - 1)
        years = WholeYears.around(
            calendar.at(calendar.step_of(DAY * np.array([opens[k], ends[k]])))
        )
        years = WholeYears(calendar.system, recent[k], years.years[-1] - recent[k] + 1)

        table = model._read_table(frame[model.columns_])
        line = timeline(table, model.calendar_)
        own = WholeYears.around(line.times)
        values = own.daily_sums(line.times, line.spread(table.values))
        rows = np.arange(years.first_day, last + 1) - own.first_day
        days = np.where(rows >= 0, values[:, rows.clip(0)], np.nan)
        return cls(record, dated, int(recent[k]), years, days, last)

    def batches(
        self,
        generator: Any,
        n_paths: int,
        until: int,
        given: Data,
        change: Change | None,
        places: Places,
        rng: np.random.Generator,
    ) -> Iterator[Batch]:
        """Yield paths up to a day, in the record's climate, with zeros on the history's days."""
        calendar, first = self.record.times.calendar, self.last_day + 1
        n_days = max(until - first, 1)
        steps = self.record.times.steps[-1] + 1 + np.arange(n_days * _steps_a_day(calendar))
        record = self.record
        if change is not None:
            record = replace(record, values=change.undone(record.values, places))
        held = given if isinstance(given, Mapping) else None
        future = Continuation.plan(generator, record, calendar.at(steps), [], self.dated, held)
        ends = calendar.at(np.array([record.times.steps[-1], steps[-1]]))
        touched = [*WholeYears.around(ends).years, *self.years.years]
        years = WholeYears(calendar.system, min(touched), max(touched) - min(touched) + 1)
        season, start = self.year - years.years[0], first - years.first_day
        for paths, _ in future.draw(n_paths, rng, 1, False):
            days = np.zeros((paths.shape[2], len(paths), years.n_days))
            daily = paths.reshape(len(paths), n_days, -1, paths.shape[2]).sum(axis=2)
            days[..., start : start + n_days] = daily.transpose(2, 0, 1)
            yield Batch(days, years, slice(season, season + 1))

    def write(self, days: Array, column: int, years: WholeYears) -> None:
        """Put a column's recorded days into paths (path, day)."""
        first = self.years.first_day - years.first_day
        days[:, first : first + self.days.shape[1]] = self.days[column]

    def reject_gaps(
        self, contracts: Mapping[str, BaseContract], places: Places, columns: list[Any], site: str
    ) -> None:
        """Raise an error that names the first gap in a site's season, if it has one."""
        calendar, own = self.years.calendar, list(places[site].values())
        opens, _, ends = np.ravel(contracts[site]._extent(calendar.system, np.array([self.year])))
        gaps = np.isnan(self.days[own, opens - self.years.first_day : ends - self.years.first_day])
        if gaps.any():
            day, j = np.argwhere(gaps.T)[0]
            opened, absent = (calendar.text(DAY * x)[:10] for x in (opens, opens + day))
            raise ValueError(
                f"The season opened on {opened}, but the history lacks "
                f"{column_names(columns)[own[j]]!r} on {gaps[j].sum()} of its days, first on "
                f"{absent}. Pass every day since the opening. Fill a gap as the contract would be "
                "settled, or end the history before it."
            )

    def __str__(self) -> str:
        last = self.years.calendar.text(DAY * self.last_day)[:10]
        return f"the weather to {last} for the season of {self.year}"


@dataclass(frozen=True, eq=False)
class Forecast:
    """The terciles that a season is to follow."""

    targets: list[Target]
    firsts: Array  # of each one's simulated days, counted from the New Year before the season
    ends: Array

    @classmethod
    def read(
        cls,
        terciles: Any,
        model: Any,
        contracts: Mapping[str, BaseContract],
        year: int,
        history: History | None,
    ) -> Self:
        """Place terciles in a year's season, which is also their default period."""
        calendar = model.calendar_ if history is None else history.record.times.calendar
        days = np.ravel(days_of_seasons(contracts.values(), calendar.system, np.array([year])))
        first, last = calendar.step_of(DAY * days)
        season = calendar.at(np.arange(first, last + 1))
        season = season[(season.days >= days[0]) & (season.days < days[1])]
        if history is None:  # then no period has a recorded day
            long_ago = calendar.at(season.steps[:1] - round(2 * calendar.steps_per_year))
            record = Record(
                long_ago, 0, np.empty((1, 0)), np.zeros((1, len(model.columns_))), np.ones(1), []
            )
        else:
            record = history.record
        targets = read_targets(terciles, model, record, season)
        for target in targets:
            if not len(target.steps):
                raise ValueError(
                    f"The terciles are of {target.name}, which the history already covers. Leave "
                    "them out, or give those of a later period."
                )
        new_year = WholeYears(calendar.system, year, 1).first_day
        ends = np.array([calendar.at(x.steps[[0, -1]]).days for x in targets]).reshape(-1, 2)
        return cls(targets, ends[:, 0] - new_year, ends[:, 1] + 1 - new_year)

    def classes(self, days: list[Array], batch: Batch) -> Array:
        """Return the tercile of each season and target, from each column's days."""
        new_years, found = batch.years.month_starts[::12][batch.chosen], []
        for target, first, end in zip(self.targets, self.firsts, self.ends, strict=True):
            weighted = sum(target.weights[j] * days[j] for j in np.flatnonzero(target.weights))
            means = mean_between(np.asarray(weighted), new_years + first, new_years + end)
            found.append(np.searchsorted(target.bounds, target.recorded + (end - first) * means))
        return np.reshape(found, (len(found), -1)).T

    def __str__(self) -> str:
        return ", ".join(
            f"chances of {'/'.join(f'{100 * x:.0f}' for x in target.chances)} for {target.name}"
            for target in self.targets
        )


def _steps_a_day(calendar: Any) -> int:
    return max(DAY // step_seconds(calendar), 1)


def _with_own_columns(history: Data, model: Any) -> pd.DataFrame:
    """Return a history whose columns are labelled as a generator's are."""
    if not is_frame(history):
        raise ValueError(
            "history must be the dated weather to date, like the record; got "
            f"{type(history).__name__}."
        )
    frame, own = as_record(history), model.columns_
    unnamed = [None], [0]
    if frame.shape[1] == len(own) == 1 and (list(frame.columns) in unnamed or own in unnamed):
        return frame.set_axis(own, axis=1)
    if has_two_levels(own) and not has_two_levels(frame.columns) and len(dict(own)) == 1:
        frame = pd.concat({own[0][0]: frame}, axis=1)
    if absent := [label for label in own if label not in frame.columns]:
        raise ValueError(
            f"The history lacks the column {absent[0]!r}. It needs those that the generator was "
            f"fitted to, {own}."
        )
    return frame
