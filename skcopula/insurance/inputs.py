"""What a price needs of a record and of a generator, and the errors when they lack it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from skcopula._interface.arguments import check_amount
from skcopula._interface.types import Data
from skcopula._record.support import has_zero_mass
from skcopula._record.table import read_table
from skcopula._record.years import DAY
from skcopula.indices.days import Days
from skcopula.insurance.base import BaseContract, days_of_seasons
from skcopula.insurance.record import InsuredRecord, as_record
from skcopula.weather import WeatherGenerator
from skcopula.weather.covariates import are_names, read_covariates, split_columns
from skcopula.weather.glm.estimator import GLMRainfall
from skcopula.weather.protocols import (
    WeatherModel,
    own_columns,
    place_contracts,
    read_generator,
)
from skcopula.weather.sites import has_two_levels


def read_inputs(
    contract: Any, record: Data, covariates: Data, generator: Any
) -> tuple[Any, pd.DataFrame, Data]:
    """Return the generator, its part of the record, and its covariates."""
    if isinstance(covariates, Mapping):
        raise ValueError(
            f"covariates are the recorded, dated values. To price a season in which they are "
            f"known, pass given={dict(covariates)}."
        )
    if are_names(covariates):
        record, covariates = split_columns(record, list(covariates))
    frame = as_record(record)
    model = None if generator is None else read_generator(generator)
    if model is not None and model._is_fitted:
        model = model._members[0]
        frame = own_columns(model, frame)
        read_table(frame, model)
        covariates = model._recorded_covariates() if covariates is None else covariates
    if model is not None and model._rain_among_variables(frame) is not None:
        return generator, frame, covariates
    # Sites without a contract of their own are modelled too, since they inform the others.
    everywhere = contract.values() if isinstance(contract, Mapping) else [contract]
    place_contracts(contract, labels := frame.columns.tolist(), None)
    places: dict[str, dict[Any, int]] = {}
    for terms in everywhere:
        for site, columns in terms._sites(labels).items():
            places.setdefault(site, {}).update(columns)
    insured = InsuredRecord.read(frame, places)
    used = frame.iloc[:, insured.positions]
    if insured.is_rain.all():
        _require_gauges(insured.days)
        fitted = model is not None and model._is_fitted
        return generator or GLMRainfall(), frame if fitted else used, covariates
    if model is not None:
        raise ValueError(
            f"{type(model).__name__} simulates only rain, but the contract also needs "
            f"{used.columns[insured.is_rain.argmin()]!r}. Use WeatherGenerator, or leave the "
            "generator out."
        )
    return *_with_other_variables(used, insured), covariates


def _require_gauges(rain: Days) -> None:
    like_rain = np.array([has_zero_mass(column) for column in rain.values])
    if like_rain.any() and not like_rain.all():
        raise ValueError(
            f"Column {rain.columns[like_rain.argmin()]!r} has no dry days, so it is no gauge to "
            'insure. Leave it out, or name the column of rain "prcp".'
        )


def _with_other_variables(used: pd.DataFrame, insured: InsuredRecord) -> tuple[Any, pd.DataFrame]:
    """Return the default generator of more than rain, and the columns as it reads them."""
    if len(insured.places) > 1 and not has_two_levels(used.columns):
        (variable,) = next(iter(insured.places.values()))
        used = pd.concat({variable: used}, axis=1)
    rain = used.columns.get_level_values(0)[insured.is_rain]
    return WeatherGenerator(rain=rain[0] if len(rain) else None), used


def check_given(given: Data, covariates: Data) -> None:
    """Refuse covariates of the season to price that cannot be used."""
    if given is not None and covariates is None:
        raise ValueError("given needs a model with covariates: pass their record in covariates=.")
    if np.isscalar(given) or isinstance(given, list | tuple):
        raise ValueError(f'given must be a dict like {{"oni": 1.5}}, or dated; got {given!r}.')


def check_model(model: WeatherModel, covariates: Data, rain: Days) -> None:
    """Refuse a fitted generator whose price would not be the one that was asked for."""
    if not model._gives_amounts:
        raise ValueError(
            "With amounts=None the generator gives no amounts of rain. Choose amounts."
        )
    if covariates is None:
        return
    if not model.covariate_names_:
        raise ValueError("The generator was fitted without covariates. Pass an unfitted one.")
    passed, fitted = (
        read_covariates(values, model.covariate_names_).on(rain.years.times())
        for values in (covariates, model._recorded_covariates())
    )
    no_rain = np.isnan(rain.values.T).all(axis=1, keepdims=True)
    if not (np.isclose(passed, fitted) | np.isnan(fitted) | no_rain).all():
        raise ValueError(
            "covariates differ from those that the generator was fitted with. To price a season "
            "in which they are known, pass them as given=."
        )


def check_season(model: WeatherModel, contracts: Mapping[str, BaseContract]) -> None:
    """Refuse a contract that reaches into a part of the year which the generator never saw."""
    calendar = model.calendar_
    for terms in contracts.values() if "year" in calendar.skipped else ():
        ends = np.ravel(days_of_seasons([terms], calendar.system, np.array([1970])))
        if calendar.skipped["year"][calendar.years.date_of(np.arange(*ends))].any():
            first, last = (calendar.text(DAY * day)[5:10] for day in ends - [0, 1])
            raise ValueError(
                f"The contract's season can run from {first} to {last}, but the generator's record "
                f"has {calendar}. Use a record that covers the season."
            )


def read_policies(policies: Mapping[Any, float], contracts: Mapping[str, Any]) -> dict[str, float]:
    """Return the number of policies at each insured site."""
    if not isinstance(policies, Mapping):
        raise ValueError(f"policies must be a dict by site, like {dict.fromkeys(contracts, 10)}.")
    counts = dict.fromkeys(contracts, 1.0)
    for site, count in zip(map(str, policies), policies.values(), strict=True):
        if site not in contracts:
            raise ValueError(f"policies names {site!r}, but the insured sites are {list(counts)}.")
        counts[site] = check_amount(f"The number of policies at {site!r}", count)
    return counts
