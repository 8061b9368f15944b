"""Predictive checks of whether a record could have come from a generator."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import starmap
from typing import Any

import numpy as np
from sklearn.base import clone

from skcopula._interface.arguments import check_amount, check_count
from skcopula._interface.types import Array, Data, Seed
from skcopula._record.daily import require_days, step_seconds
from skcopula._record.years import DAY
from skcopula._running.parallel import run_tasks
from skcopula._running.seeds import as_generator, spawn_seeds
from skcopula.indices.whole_years import WholeYears
from skcopula.pipeline import CopulaPipeline
from skcopula.weather.checks.pipelines import PipelineWeather
from skcopula.weather.checks.result import SimulationCheck
from skcopula.weather.checks.survey import Survey
from skcopula.weather.covariates import DatedCovariates, are_names, read_covariates, split_columns
from skcopula.weather.protocols import (
    Contract,
    WeatherModel,
    own_columns,
    place_contracts,
    read_generator,
    unfrozen,
)
from skcopula.weather.schedule import Schedule
from skcopula.weather.sites import sites_of_columns
from skcopula.weather.span import Record

_RECORDS_PER_TASK = 25
_VALUES_AT_ONCE = 2**17  # of records that are measured together, within the processor's cache


def check_simulation(
    generator: Any,
    record: Data,
    contract: Contract | Mapping[Any, Contract] | None = None,
    *,
    covariates: Data = None,
    sites: Data = None,
    wet_threshold: float | None = None,
    n_simulations: int = 500,
    random_state: Seed = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> SimulationCheck:
    """Compare a record with simulated records that have its dates and its gaps.

    The checks are wet days, wet and dry spells, monthly means and variances, variance between
    years, trend, annual extremes and each dekad's sums. Several sites add their correlations over
    days and seasons, the area's extremes, holes in storms, and residuals clustered in space. Where
    they apply, it also checks how rain goes with temperature, covariates and a contract.

    Parameters
    ----------
    generator : weather generator or CopulaPipeline
        Used as it is if fitted. Otherwise a clone is fitted to the record, without covariates.
        A pipeline's columns of rain are found as in `KNNWeather`.
    record : Series or DataFrame of shape (n_rows, n_columns)
        The record of the fit, or years held out. Steps finer than a day are joined into days.
        The columns may be labelled (variable, site).
    contract : IndexContract, Cover, or dict of them by site, optional
        Adds the onset of the season, phase sums, their tails and payouts.
    covariates : Series, DataFrame or list of str, optional
        Dated values, such as an ENSO index, or the record's columns that hold them. Monthly
        anomalies are correlated with each, which shows a signal that the generator misses. The
        generator's own covariates are taken from here too if present, and otherwise from its fit.
    sites : DataFrame, optional
        Where the sites are, as in a generator's ``fit``; by default its ``sites_``. Six or more
        add the checks that depend on distance.
    wet_threshold : float, optional
        A day is wet if it has more rain than this, in the record's unit. By default the
        generator's own ``threshold``, or else 0.
    n_simulations : int, default=500
        The number of simulated records; at least 40, or nothing could fail.
    random_state : int, Generator or RandomState, optional
    n_jobs : int, optional
    verbose : bool, default=False
        Show a progress bar.

    Returns
    -------
    SimulationCheck
        With ``table``, ``failures``, ``passed`` and ``summary()``.

    Examples
    --------
    >>> from skcopula.datasets import load_fort_collins
    >>> from skcopula.weather import GLMRainfall, check_simulation
    >>> rain = load_fort_collins()["prcp"]["1980":]
    >>> result = check_simulation(GLMRainfall(), rain, n_simulations=100, random_state=0)
    >>> "wet days" in result.failures
    False
    """
    check_count("n_simulations", n_simulations, minimum=40)
    seeds = spawn_seeds(random_state, n_simulations)
    if are_names(covariates):
        record, covariates = split_columns(record, list(covariates))
    if isinstance(unfrozen(generator), CopulaPipeline):
        generator = PipelineWeather(unfrozen(generator)).adapt_to(record)
    elif not read_generator(generator)._is_fitted:
        generator = clone(generator).fit(record, sites=sites)
    members = read_generator(generator)._members
    model, given = members[0], None if covariates is None else read_covariates(covariates)
    if wet_threshold is None:
        wet_threshold = model._wet_threshold
    wet_threshold = check_amount("wet_threshold", wet_threshold)
    drivers = model._recorded_covariates()
    if given is not None and set(model.covariate_names_) & set(given.names):
        drivers = read_covariates(given, model.covariate_names_)
    observed, table, _ = model._read(own_columns(model, record), drivers)
    require_days(table.calendar, "check_simulation", or_finer=True)

    years = WholeYears.around(observed.times)
    outside = (
        {} if given is None else dict(zip(given.names, given.on(years.times()).T, strict=True))
    )
    for name, values in outside.items():
        if np.isnan(values).all():
            raise ValueError(f"Covariate {name!r} has no value in the years of the record.")
    contracts = {}
    if contract is not None:
        terms, columns = place_contracts(contract, model.columns_, model.is_rain_)
        contracts = {site: (terms[site], columns[site]) for site in terms}
    places = model.sites_
    if sites is not None:
        places = sites_of_columns(sites, model.columns_, not model.is_rain_.all())
    survey = Survey(
        years, model.columns_, model.is_rain_, places, wet_threshold, outside, contracts
    )
    replica = _Replica(observed, survey, _filled(drivers, model, years))

    # An ensemble's members take turns, so that each simulated record has one set of parameters.
    jobs = [(members[number % len(members)], seed) for number, seed in enumerate(seeds)]
    tasks = [jobs[k : k + _RECORDS_PER_TASK] for k in range(0, len(jobs), _RECORDS_PER_TASK)]
    weather = replica.by_day(observed.values)
    labels, simulated = survey.labels(weather), run_tasks(replica.measure, tasks, n_jobs, verbose)
    pooled = np.column_stack([survey.measure(weather[None]), *simulated])
    more_labels, patterns = survey.patterns(labels, pooled)
    pooled = np.vstack([pooled, patterns])
    return SimulationCheck(labels + more_labels, pooled[:, 0], pooled[:, 1:])


def _filled(
    covariates: DatedCovariates | None, model: WeatherModel, years: WholeYears
) -> DatedCovariates | None:
    """Return a model's covariates on all days; the mean stands in where the record is masked."""
    if covariates is None:
        return None
    values = covariates.on(years.times(366))  # whole simulated years outlast the record
    values = np.where(np.isnan(values), model.covariate_mean_, values)
    return DatedCovariates(years.calendar, years.first_day, values, covariates.names)


@dataclass(frozen=True, eq=False)
class _Replica:
    """Simulates the record's period, gives it the record's gaps, and measures it."""

    record: Record
    survey: Survey
    covariates: DatedCovariates | None

    def __post_init__(self) -> None:
        n_days = (~np.isnan(self.by_day(self.record.values))).sum(axis=1).max()
        if n_days < self.survey.years.days_a_year:
            raise ValueError("The checks need at least a year of observed days.")

    def measure(self, jobs: list[tuple[WeatherModel, int]]) -> Array:
        """Return a column of statistics for each generator and seed."""
        times, gaps = self.record.times, np.isnan(self.record.values)
        schedule = Schedule(times.calendar, times.steps[0], len(self.survey.years.years))

        def draw(generator: WeatherModel, seed: int) -> Array:
            drawn = generator._path(schedule, self.covariates, as_generator(seed))
            return self.by_day(np.where(gaps, np.nan, drawn[: len(gaps)]))

        size = max(_VALUES_AT_ONCE // (self.survey.years.n_days * gaps.shape[1]), 1)
        batches = (starmap(draw, jobs[k : k + size]) for k in range(0, len(jobs), size))
        return np.hstack([self.survey.measure(np.array(list(batch))) for batch in batches])

    def by_day(self, values: Array) -> Array:
        """Return a row for each column, on the survey's days: rain summed, the rest averaged."""
        sums = self.survey.years.daily_sums(self.record.times, values)
        per_day = DAY // step_seconds(self.record.times.calendar)
        return sums if per_day == 1 else sums / np.where(self.survey.is_rain, 1, per_day)[:, None]
