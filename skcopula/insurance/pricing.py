"""From a contract and a record to a quote."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from skcopula import __version__
from skcopula._interface.arguments import check_amount, check_count
from skcopula._interface.types import Data, Seed
from skcopula._record.support import has_zero_mass
from skcopula._record.table import read_table
from skcopula._record.years import DAY
from skcopula._running.memory import check_size
from skcopula._running.seeds import spawn_seeds
from skcopula.indices.days import Days
from skcopula.insurance.base import BaseContract
from skcopula.insurance.quote import Quote, check_loading
from skcopula.insurance.record import InsuredRecord, as_record
from skcopula.insurance.simulation import DatedScenario, SeasonSimulator, days_of_seasons
from skcopula.weather import WeatherGenerator
from skcopula.weather.covariates import are_names, read_covariates, split_columns
from skcopula.weather.ensemble import BaseEnsemble, BootstrapEnsemble
from skcopula.weather.glm.estimator import GLMRainfall
from skcopula.weather.protocols import (
    WeatherModel,
    own_columns,
    place_contracts,
    read_generator,
)
from skcopula.weather.scenario.estimator import Scenario
from skcopula.weather.sites import has_two_levels

# The least numbers of seasons, whatever n_years is. Each refit simulates several times the
# record's length, so that the differences between refits stand out from chance.
_SEASONS_FOR_CHECKS = 2000
_RECORDS_FOR_EACH_REFIT = 16


def price(
    contract: BaseContract | Mapping[Any, BaseContract],
    record: Data,
    generator: Any = None,
    n_years: int = 10_000,
    random_state: Seed = None,
    *,
    n_refits: int = 100,
    loading: float = 0.1,
    risk_level: float = 0.99,
    covariates: Data = None,
    given: Data = None,
    policies: Mapping[Any, float] | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Quote:
    """Price a contract from simulated seasons, allowing for the shortness of the record.

    Parameters
    ----------
    contract : IndexContract, Cover, or dict of them by site
    record : Series or DataFrame of shape (n_rows, n_columns)
        Dated weather, in the contract's units. A frame that has the contract's columns, ``"prcp"``
        for phases, is one site. Otherwise each column is a site, or the columns are (variable,
        site), and the quote is for the portfolio.
    generator : weather generator, optional
        By default `GLMRainfall` for contracts on rain alone, and `WeatherGenerator` for others.
        It is left unchanged. Copies of it are fitted to the record, unless it is a fitted
        `BootstrapEnsemble` or frozen, or is fitted and `n_refits` is 0. A `Scenario` gives the
        price in its climate; the checks then compare the record with the unchanged generator.
    n_years : int, default=10_000
        The number of seasons in the distribution of payouts.
    random_state : int, Generator or RandomState, optional
    n_refits : int, default=100
        Fits to resampled years, which carry the parameters' uncertainty into the price; 0 leaves
        it out. A `BootstrapEnsemble` brings its own number.
    loading, risk_level : float, default=0.1 and 0.99
        The premium is the expected payout, plus `loading` times the amount by which the expected
        shortfall at `risk_level` exceeds it.
    covariates : Series, DataFrame or list of str, optional
        Their recorded values, for the fit, as in `GLMRainfall.fit`. A fitted generator brings
        its own.
    given : dict, Series or DataFrame, optional
        The covariates of the season to price: values to hold, such as ``{"oni": 1.5}``, or dated
        values, whose whole seasons are then equally likely. By default recorded years are drawn.
    policies : dict, optional
        The number of policies at each site; 1 where not given.
    n_jobs : int, optional
    verbose : bool, default=False
        Show progress bars.

    Returns
    -------
    Quote

    See Also
    --------
    solve_triggers : Move the triggers to meet a wanted premium.

    Examples
    --------
    >>> from skcopula.datasets import load_fort_collins
    >>> from skcopula.insurance import IndexContract, Phase, price
    >>> rain = load_fort_collins()["prcp"]["1980":]
    >>> contract = IndexContract([Phase(3, 30, 10, 100)], ("04-01", "06-30"), sowing_threshold=10)
    >>> quote = price(contract, rain, n_refits=10, random_state=0)
    >>> 0 < quote.expected_payout < quote.premium < quote.limit
    True
    """
    check_count("n_years", n_years, minimum=2)
    if check_count("n_refits", n_refits, minimum=0) == 1:
        raise ValueError("n_refits must be 0, or at least 2 for the refits to be compared.")
    check_loading(loading, risk_level)
    generator, frame, covariates = _read(contract, record, covariates, generator)
    _check_given(given, covariates)
    is_rain = read_generator(generator)._rain_among_variables(frame)
    contracts, places = place_contracts(contract, frame.columns.tolist(), is_rain)
    insured = InsuredRecord.read(frame, places)
    rain = insured.days
    counts = _read_policies({} if policies is None else policies, contracts)
    check_size(3 * n_years * sum(len(c._parts) + 1 for c in contracts.values()), "This quote")

    fit_seed, seed, check_seed = spawn_seeds(random_state, 3)
    options: dict[str, Any] = {"n_jobs": n_jobs, "verbose": verbose}
    record = (
        frame.iloc[:, 0].rename(record.name)
        if isinstance(record, pd.Series) and is_rain is None
        else frame
    )  # a Series is sampled as one
    generator = _fit(generator, record, covariates, n_refits, fit_seed, options)
    members = read_generator(generator)._members
    _check_model(members[0], covariates, rain)
    _check_season(members[0], contracts)
    if not (given is None or isinstance(given, Mapping)):
        given = DatedScenario(given, members[0], contracts.values())

    simulator = SeasonSimulator(places, contracts, given)
    n_seasons = max(n_years, _least_seasons(rain, len(members)))
    simulated = usual = simulator.run(members, n_seasons, seed, **options)
    climate = members[0]._in_words() if isinstance(members[0], Scenario) else ""
    if given is not None or climate:  # the record is checked against its own kinds of year
        simulator = replace(simulator, given=None)
        unchanged = [each._unchanged if isinstance(each, Scenario) else each for each in members]
        usual = simulator.run(unchanged, _SEASONS_FOR_CHECKS, check_seed, **options)
    recorded = {}
    for site, terms in contracts.items():
        years, seasons = terms._recorded_seasons(insured, site)
        recorded[site] = years.to_numpy(), seasons
    return Quote(
        contracts=contracts,
        policies=counts,
        generator=generator,
        scenario=", ".join(filter(None, [_describe(given), climate])),
        n_years=n_years,
        loading=loading,
        risk_level=risk_level,
        _simulated=simulated,
        _usual=usual,
        _recorded=recorded,
        _seed=check_seed,
        _random_state=int(random_state) if isinstance(random_state, Integral) else None,
        _version=__version__,
        _columns=insured.described(),
    )


def _read(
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


def _check_given(given: Data, covariates: Data) -> None:
    if given is not None and covariates is None:
        raise ValueError("given needs a model with covariates: pass their record in covariates=.")
    if np.isscalar(given) or isinstance(given, list | tuple):
        raise ValueError(f'given must be a dict like {{"oni": 1.5}}, or dated; got {given!r}.')


def _check_model(model: WeatherModel, covariates: Data, rain: Days) -> None:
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


def _check_season(model: WeatherModel, contracts: Mapping[str, BaseContract]) -> None:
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


def _fit(
    generator: Any, record: Data, covariates: Data, n_refits: int, seed: int, options: dict
) -> Any:
    """Return the fitted generator or ensemble that simulates the seasons."""
    if isinstance(generator, Scenario):
        wrapped = getattr(generator, "generator_", generator.generator)
        fitted = _fit(wrapped, record, covariates, n_refits, seed, options)
        return generator if fitted is wrapped else generator._around(fitted)
    if read_generator(generator)._is_fitted:
        if isinstance(generator, BaseEnsemble | FrozenEstimator) or not n_refits:
            return generator
        given, own = read_table(record).calendar, generator.calendar_
        if (given.first // DAY, given.last // DAY) != (own.first // DAY, own.last // DAY):
            warnings.warn(
                "The generator was fitted to other dates than this record's, so it is used as it "
                "is, without parameter uncertainty. To include that, pass a fitted "
                "BootstrapEnsemble, or an unfitted generator to be fitted to this record.",
                stacklevel=3,
            )
            return generator
    generator = clone(generator)
    if n_refits and not isinstance(generator, BaseEnsemble):
        generator = BootstrapEnsemble(generator, n_refits, **options)
    if generator.get_params().get("random_state", 0) is None:
        generator.set_params(random_state=seed % 2**32)
    return generator.fit(record, covariates=covariates)


def _least_seasons(rain: Days, n_members: int) -> int:
    years = int(np.count_nonzero(~np.isnan(rain.values).all(axis=0))) // 365 + 1
    for_refits = _RECORDS_FOR_EACH_REFIT * years * n_members if n_members > 1 else 0
    return max(for_refits, _SEASONS_FOR_CHECKS)


def _read_policies(policies: Mapping[Any, float], contracts: Mapping[str, Any]) -> dict[str, float]:
    if not isinstance(policies, Mapping):
        raise ValueError(f"policies must be a dict by site, like {dict.fromkeys(contracts, 10)}.")
    counts = dict.fromkeys(contracts, 1.0)
    for site, count in zip(map(str, policies), policies.values(), strict=True):
        if site not in contracts:
            raise ValueError(f"policies names {site!r}, but the insured sites are {list(counts)}.")
        counts[site] = check_amount(f"The number of policies at {site!r}", count)
    return counts


def _describe(given: Data) -> str:
    if isinstance(given, Mapping):
        return ", ".join(f"{name} = {value:g}" for name, value in given.items())
    return "" if given is None else str(given)
