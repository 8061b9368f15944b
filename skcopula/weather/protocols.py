"""What the checks and the prices may ask of a generator, and what the checks ask of a contract."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from sklearn.frozen import FrozenEstimator

from skcopula._interface.types import Array, Data
from skcopula._record.calendar import Calendar
from skcopula._record.table import Table, as_frame
from skcopula._record.timeline import Timeline
from skcopula.indices.whole_years import WholeYears
from skcopula.persistence import declared_state
from skcopula.weather.base import BaseGenerator
from skcopula.weather.covariates import DatedCovariates
from skcopula.weather.schedule import Schedule
from skcopula.weather.sites import Sites, has_two_levels
from skcopula.weather.span import Record

# A check's name, one of its statistics, and that statistic's value for each of some columns.
Statistics: TypeAlias = Iterator[tuple[str, str, Array]]
# For each site, the position of each variable's column.
Places: TypeAlias = dict[str, dict[Any, int]]


class WeatherModel(Protocol):
    """A generator as the checks and the prices see it. `BaseGenerator` supplies all of this."""

    calendar_: Calendar
    columns_: list[Any]
    is_rain_: Array
    sites_: Sites | None
    covariate_names_: list[str]
    covariate_mean_: Array

    @property
    def _is_fitted(self) -> bool:
        """Whether it has been fitted. The next three members do not need that."""

    @property
    def _wet_threshold(self) -> float:
        """The amount of rain up to which it takes a day for dry."""

    @property
    def _gives_amounts(self) -> bool:
        """Whether it simulates amounts of rain, and not only wet and dry days."""

    def _rain_among_variables(self, record: Data) -> Array | None:
        """Return a mask of the columns of rain, or None if it models nothing but rain."""

    @property
    def _members(self) -> Sequence["WeatherModel"]:
        """The refits of an ensemble, or any other generator by itself."""

    def _recorded_covariates(self) -> DatedCovariates | None:
        """Return the covariates of the fit, if it had any."""

    def _read(self, data: Data, covariates: Data) -> tuple[Record, Table, Timeline]:
        """Read a record as the fit did."""

    def _path(self, schedule: Schedule, covariates: Any, rng: np.random.Generator) -> Array:
        """Simulate a row for each step, the off-season included."""


@runtime_checkable
class Contract(Protocol):
    """A contract as the checks see it."""

    def _sites(self, labels: Sequence[Any], is_rain: Array | None = None) -> Places:
        """Return the sites that it can be settled at, among some columns."""

    def _checked_statistics(self, weather: Mapping[Any, Array], years: WholeYears) -> Statistics:
        """Yield what a generator must get right, from a site's whole years of days."""


@cache
def layout_names() -> list[str]:
    """Return the attributes in which any generator keeps how its record was read."""
    of_the_user = ("_sklearn_output_config", "_metadata_request")
    return [name for name in declared_state(BaseGenerator) if name not in of_the_user]


def unfrozen(model: Any) -> Any:
    """Return the model inside a `FrozenEstimator`, and any other as it is."""
    return model.estimator if isinstance(model, FrozenEstimator) else model


def read_generator(generator: Any) -> WeatherModel:
    """Return a user's generator, unfrozen, and refuse whatever is not a generator."""
    if not isinstance(model := unfrozen(generator), BaseGenerator):
        name = (model if isinstance(model, type) else type(model)).__name__
        raise ValueError(
            f"generator must be a weather generator, such as GLMRainfall(); got {name}."
        )
    return model


def own_columns(model: WeatherModel, record: Data) -> Data:
    """Return the columns of a record that a model was fitted to, if it has them by name."""
    frame = as_frame(record)
    return frame[model.columns_] if set(model.columns_) <= set(frame.columns) else frame


def column_names(labels: Iterable[Any]) -> list[str]:
    """Return labels as text: stations are often known by number, and a Series by nothing."""
    labels = list(labels)
    if has_two_levels(labels):
        return ["/".join(map(str, label)) for label in labels]
    return ["rain"] if labels in ([None], [0]) else list(map(str, labels))


def contracts_by_site(contract: Any, sites: Sequence[str]) -> dict[str, Any]:
    """Return the contract of each insured site, given one for all or a dict by site."""
    given = contract if isinstance(contract, Mapping) else dict.fromkeys(sites, contract)
    contracts = {str(site): _as_contract(terms) for site, terms in given.items()}
    if not contracts:
        raise ValueError("Nothing is insured: a contract is needed, and a column of rain for it.")
    for site in contracts:
        if site not in sites:
            raise ValueError(f"There is a contract for {site!r}, but the sites are {list(sites)}.")
    return contracts


def place_contracts(
    contract: Any, labels: Sequence[Any], is_rain: Array | None
) -> tuple[dict[str, Any], Places]:
    """Return `contracts_by_site` for the sites among some columns, and those sites' columns."""
    given = contract if isinstance(contract, Mapping) else {None: contract}
    contracts: dict[str, Any] = {}
    places: Places = {}
    for site, terms in given.items():
        possible = _as_contract(terms)._sites(labels, is_rain)
        contracts |= (
            own := contracts_by_site(terms if site is None else {site: terms}, list(possible))
        )
        places |= {name: possible[name] for name in own}
    return contracts_by_site(contracts, list(places)), places


def _as_contract(terms: Any) -> Contract:
    if not isinstance(terms, Contract):
        raise ValueError(
            f"contract must be an IndexContract or a Cover; got {type(terms).__name__}. "
            "IndexContract([...]) joins phases or covers."
        )
    return terms
