"""Weather by nearest-neighbour resampling of recorded days."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from itertools import compress

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.arguments import check_amount, check_choice, check_count
from skcopula._interface.summary import Summary
from skcopula._interface.types import Array, Data
from skcopula._record.table import Table
from skcopula.weather.base import BaseGenerator
from skcopula.weather.bounds import confine
from skcopula.weather.calibration.pilot import Pilot
from skcopula.weather.gauge import rain_columns
from skcopula.weather.gauges_only import GaugesOnlyMixin
from skcopula.weather.knn.analogues import Analogues, outside_traits
from skcopula.weather.knn.anomalies import Climate
from skcopula.weather.knn.balance import balancing_acceptance
from skcopula.weather.knn.chain import Chain, ChainState
from skcopula.weather.knn.donors import with_gaps_filled
from skcopula.weather.knn.swings import Swings, size_swings
from skcopula.weather.protocols import column_names
from skcopula.weather.requirements import require_overlap
from skcopula.weather.seasons import DAY_DATES, season_days
from skcopula.weather.span import Record, TimeSpan


class KNNWeather(GaugesOnlyMixin, BaseGenerator):
    """Nearest-neighbour resampling of whole days, for any number of variables and sites.

    Each simulated day is a recorded day of the same season whose own yesterday, and whose
    preceding weeks' wetness, were like those of the simulation. Of the k nearest, the j-th is drawn
    with a probability proportional to 1 / j (Lall and Sharma, 1996). All columns come from the
    same day, so their dependence is the record's. Days with gaps are never drawn if they are few;
    otherwise their gaps are first filled in from similar days.

    Parameters
    ----------
    n_neighbors : int, optional
        k. By default the square root of the number of candidates.
    window : int, default=7
        Candidates lie within this many days of the date. The window folds back at the month's
        ends, so that no month borrows another's climate.
    memory : float, default=30.0
        The time constant, in days, of the running share of wet days that measures recent wetness.
    perturbation : float, default=0.0
        Noise that lets values exceed the record; 0.2 is moderate. Rain is multiplied by a
        log-normal factor with mean 1 and this sd of its logarithm. Other columns move by this
        many of their month's standard deviations.
    calibrate : bool, default=True
        Whether slow hidden factors tilt the draws, so that the columns' annual means vary as much
        as recorded. It takes eight years of data.
    rain : list of str, optional
        The columns that hold rain. By default those with "prcp", "precip", "rain", "pr", "rr" or
        "ppt" in their names, or else those that are often zero, never negative, and skewed.

    Attributes
    ----------
    values_ : ndarray of shape (n_days, n_columns)
        The record on a full calendar, with the gaps that were filled in.
    is_rain_ : ndarray of bool
        Which columns were taken for rain.
    acceptance_ : ndarray of shape (n_days,)
        The chance that a drawn day is kept, which corrects the mean rain and the share of wet
        days: plain resampling uses some days more often than others.
    swings_ : dict of ndarray or None
        The slow factors, where variance between years was missing.
    n_obs_ : int
        The number of days that can be drawn.

    See Also
    --------
    WeatherGenerator : Daily rain with other variables, from regressions.
    check_simulation : Compare simulations with the record.

    Examples
    --------
    >>> from skcopula.datasets import load_fort_collins
    >>> from skcopula.weather import KNNWeather
    >>> record = load_fort_collins()["1980":]
    >>> simulated = KNNWeather().fit(record).sample(10, random_state=0)
    >>> print(simulated["tmax"].isin(record["tmax"]).all())
    True
    """

    _saved = "values_ weights_ n_obs_ acceptance_ swings_"

    _takes_other_variables = True

    def __init__(
        self,
        n_neighbors: int | None = None,
        *,
        window: int = 7,
        memory: float = 30.0,
        perturbation: float = 0.0,
        calibrate: bool = True,
        rain: list[str] | str | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.window = window
        self.memory = memory
        self.perturbation = perturbation
        self.calibrate = calibrate
        self.rain = rain

    def _rain_columns(self, table: Table) -> Array:
        if self.rain is None:
            return rain_columns(table)
        names = np.atleast_1d(self.rain).tolist()
        if absent := [name for name in names if name not in table.names]:
            raise ValueError(f"rain names {absent[0]!r}, but the columns are {table.names}.")
        return np.isin(table.names, names)

    def _fit(self, record: Record) -> None:
        if self.n_neighbors is not None:
            check_count("n_neighbors", self.n_neighbors)
        check_count("window", self.window, 0)
        check_amount("memory", self.memory, 1)
        check_amount("perturbation", self.perturbation)
        check_choice("calibrate", self.calibrate, (False, True))
        require_overlap(record)
        self._adopt(replace(record, values=with_gaps_filled(record, self.is_rain_)))
        swings = size_swings(self._analogues, self._climate, record) if self.calibrate else None
        self.swings_ = None if swings is None else swings._asdict()
        self._balance(refit=False)

    def _refit(self, record: Record) -> None:
        self._adopt(replace(record, values=self.values_))
        self._balance(refit=True)

    def _adopt(self, record: Record) -> None:
        self._drop_cached()
        self.values_, self.weights_ = record.values, record.weights
        self._analogues = self._arrange(record)
        self.n_obs_ = int(self._analogues.usable.sum())

    def _balance(self, refit: bool) -> None:
        chain = self._chain_with(np.ones(len(self.values_)))
        self.acceptance_ = balancing_acceptance(chain, Pilot(self._analogues.record, refit))

    @cached_property
    def _climate(self) -> Climate:
        return Climate.of(self._analogues.record, self.is_rain_)

    @cached_property
    def _chain(self) -> Chain:
        return self._chain_with(self.acceptance_)

    def _chain_with(self, acceptance: Array) -> Chain:
        pulls = np.empty((len(self.values_), 0))
        if self.swings_ is not None:
            pulls = Swings(**self.swings_).pulls(self._climate.anomalies(self._analogues.record))
        return Chain(self._analogues, acceptance, pulls)

    def _states_after(self, record: Record) -> Callable[[np.random.Generator], ChainState | None]:
        if self.swings_ is None:
            return self._chain.states_after(record, lambda rng: np.empty(0))
        factors = Swings(**self.swings_).given(self._climate.anomalies(record))
        return self._chain.states_after(record, factors)

    @cached_property
    def _analogues(self) -> Analogues:
        times, names = self._recorded_times(), [str(column) for column in self.columns_]
        return self._arrange(
            self._record(times, self.covariates_, self.values_, self.weights_, names)
        )

    def _arrange(self, record: Record) -> Analogues:
        return Analogues(record, self.is_rain_, self.window, self.memory, self.n_neighbors)

    def _simulate(
        self, span: TimeSpan, state: ChainState | None, rng: np.random.Generator
    ) -> tuple[Array, ChainState]:
        days, state = self._chain.draw(span, state, rng)
        values = self.values_.take(days, axis=0)
        if self.perturbation:
            self._perturb(values, span.month, rng)
        return values, state

    def _perturb(self, values: Array, month: Array, rng: np.random.Generator) -> None:
        """Add one shock a day to all rain and one to the rest, which keeps their dependence."""
        spread, ordered = self._analogues.limits
        wetter, higher = self.perturbation * rng.standard_normal((2, len(values), 1))
        values[:, self.is_rain_] *= np.exp(wetter - self.perturbation**2 / 2)
        others, shifts = values[:, ~self.is_rain_], higher * spread[month]
        for j, support in enumerate(compress(self.supports_, ~self.is_rain_)):
            free = ~np.isin(others[:, j], support.masses)  # a day without sunshine stays so
            inside = replace(support, mass_at_lower=False, mass_at_upper=False)
            others[:, j] = confine(others[:, j] + free * shifts[:, j], inside)
        for low, high in ordered:
            np.minimum(others[:, low], others[:, high], out=others[:, low])
        values[:, ~self.is_rain_] = others

    def score(self, record: Data, y: None = None, covariates: Data = None) -> float:
        """Return minus the mean CRPS of the neighbours as a forecast of each day; higher is better.

        Each column is in units of its standard deviation in the scored record. Perturbation and
        tilts are left out. Score other years than the fitted, where each day is its own neighbour.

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
        """
        from skcopula.weather.knn import kernels

        record, analogues = self._read(record, covariates)[0], self._analogues
        observed = ~np.isnan(record.values).all(axis=1)
        today = np.flatnonzero(analogues.follows_observed(record) & observed)
        if not today.size:
            raise ValueError("No day of the record can be scored: it needs consecutive values.")
        traits, is_wet, signal = analogues.describe(record)
        days = kernels.neighbours(
            tuple(analogues.pools),
            analogues.pool_of(record.day)[today, is_wet[today - 1].astype(int)],
            analogues.recent_wetness(record, signal)[today - 1],
            np.column_stack([traits[today - 1], outside_traits(record.covariates[today])]),
        )
        weights = (days >= 0) / np.arange(1, days.shape[1] + 1)
        weights /= weights.sum(axis=1, keepdims=True)
        days = np.where(days >= 0, days, days[:, :1])
        errors = [
            _crps(fitted[days], weights, actual) / (np.nanstd(actual) or 1.0)
            for fitted, actual in zip(self.values_.T, record.values[today].T, strict=True)
            if not np.isnan(actual).all()
        ]
        return -float(np.nanmean(errors))

    def summary(self) -> Summary:
        """Report how much there is to draw from.

        Returns
        -------
        Summary
            It prints as text, and renders as tables in a notebook.
        """
        check_is_fitted(self)
        pools = self._analogues.pools
        sizes = np.diff(pools.bounds).reshape(-1, 2).sum(axis=1)
        sizes = sizes[DAY_DATES[season_days(self.calendar_)]]
        rain = ", ".join(compress(column_names(self.columns_), self.is_rain_)) or "none"
        return Summary(
            "Nearest-neighbour resampling",
            self._reading(),
            f"{self.n_obs_:,} of the record's {len(self.values_):,} days can be drawn. A date has "
            f"{sizes.min():,} to {sizes.max():,} candidates, and up to {pools.n_neighbors.max()} "
            f"neighbours among them.\nColumns taken for rain: {rain}.",
        )


def _crps(members: Array, weights: Array, actual: Array) -> Array:
    """Return the continuous ranked probability score of each row's weighted ensemble."""
    order = members.argsort(axis=1)
    errors = np.take_along_axis(members, order, 1) - actual[:, None]
    weights = np.take_along_axis(weights, order, 1)
    level = weights.cumsum(axis=1) - weights / 2
    return 2 * (weights * errors * ((errors > 0) - level)).sum(axis=1)
