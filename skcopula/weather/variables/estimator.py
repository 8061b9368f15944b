"""Daily rain together with temperatures and other variables, at one site or many."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.arguments import check_count
from skcopula._interface.summary import Summary
from skcopula._interface.types import Array
from skcopula._record.calendar import MONTHS
from skcopula._record.daily import season_share
from skcopula._record.table import Table
from skcopula.weather.base import BaseGenerator
from skcopula.weather.calibration.pilot import Pilot
from skcopula.weather.gauge import excess_over
from skcopula.weather.glm.estimator import GLMRainfall
from skcopula.weather.requirements import require_every_month
from skcopula.weather.seasons import DAY_MONTHS, season_days
from skcopula.weather.sites import SWAPPED_LEVELS, Sites, has_two_levels, require_within_reach
from skcopula.weather.span import Record, TimeSpan
from skcopula.weather.variables.calibration import calibrate
from skcopula.weather.variables.drivers import (
    RainEffects,
    at_sites,
    fit_rain_margin,
    nearby_weights,
)
from skcopula.weather.variables.fitting import VariablesFit
from skcopula.weather.variables.layout import Layout, read_order, read_supports
from skcopula.weather.variables.memory import ScoreMemory
from skcopula.weather.variables.points import (
    PointScores,
    carry_rain_margin,
    carry_variable,
    warn_of_few_gauges,
    with_gauges,
)
from skcopula.weather.variables.simulator import Simulator, padded
from skcopula.weather.variables.steps import Steps

_DAYS_TO_DESCRIBE = 20_000  # simulated at the gauges, to measure the model's correlations


class WeatherGenerator(BaseGenerator):
    """Daily rain with temperatures, radiation, humidity, wind and the like, at any number of sites.

    The record's columns are variables, or the two levels (variable, site). A site may lack some
    variables, and each column may cover its own years.

    Rain is simulated first. Another variable's mean and spread follow the season and the wet days,
    at its site and nearby, from a month before to two days after. On a wet day, a seasonal Gaussian
    copula joins it to the amount. The rest is a seasonal vector autoregression of normal scores
    across variables and sites, plus a slow part that supplies any missing variance between years.
    Each variable stays within its support, and a pair such as ``tmin`` and ``tmax`` stays in order.

    Parameters
    ----------
    rain : str or None, default="prcp"
        The variable that is rain; None for a record without rain.
    rain_generator : generator, optional
        The model of the rain; by default ``GLMRainfall()``. It is cloned.
    harmonics : int, default=6
        Annual harmonics in each variable's mean and spread. A record of part of each year gets
        that share of them.
    order : int, default=3
        The number of days in the autoregression.
    support : dict, optional
        By variable, bounds such as ``{"visibility": (0, 10)}``, or ``"real"``, ``"positive"`` or
        ``"whole"``. By default they are read from the record and the variables' names.
    n_jobs : int, optional
        The number of joblib workers that fit the columns.
    verbose : bool, default=False
        Show progress bars of the fit.

    Attributes
    ----------
    rain_generator_ : generator or None
    rain_correlation_ : DataFrame
        For each month, the copula's correlation between a wet day's rain and each other column.
    slow_shares_ : ndarray of shape (n_other_columns,)
        The slow part's share of each score's variance. It is no part of the likelihood.
    supports_ : list of Support
    sites_ : Sites or None
    loglik_ : float
        Present if the model of the rain has a likelihood.
    converged_ : bool

    See Also
    --------
    GLMRainfall : Daily rain from regressions; the usual first choice.
    KNNWeather : Any variables, by resampling recorded days.
    check_simulation : Compare simulations with the record.

    Examples
    --------
    >>> from skcopula.datasets import load_fort_collins
    >>> from skcopula.weather import WeatherGenerator
    >>> record = load_fort_collins()["1980":]
    >>> simulated = WeatherGenerator(rain="prcp").fit(record).sample(10, random_state=0)
    >>> print((simulated["tmin"] <= simulated["tmax"]).all())
    True
    """

    _saved = """
        harmonics_ ordered_ rain_generator_ rain_margin_ variables_ memory_ points_ converged_
        slow_shares_ loglik_
    """

    _takes_other_variables = _imputes_with_covariates = True

    def __init__(
        self,
        rain: str | None = "prcp",
        *,
        rain_generator: BaseGenerator | None = None,
        harmonics: int = 6,
        order: int = 3,
        support: Mapping[Any, Any] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.rain = rain
        self.rain_generator = rain_generator
        self.harmonics = harmonics
        self.order = order
        self.support = support
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _rain_columns(self, table: Table) -> Array:
        labels = [] if table.columns is None else table.columns.tolist()
        if self.rain is None:
            return np.zeros(len(table.names), bool)
        if has_two_levels(labels):
            if self.rain not in dict(labels) and any(self.rain == site for _, site in labels):
                raise ValueError(SWAPPED_LEVELS)
            labels = [variable for variable, _ in labels]
        if self.rain not in labels:
            raise ValueError(
                f"The record has no column {self.rain!r}. Set rain= to one of "
                f"{list(dict.fromkeys(labels))}, or to None if it has no rain."
            )
        if set(labels) == {self.rain}:
            raise ValueError("The record has nothing but rain. Use GLMRainfall for that.")
        return np.array([label == self.rain for label in labels])

    @property
    def _rain_model(self) -> BaseGenerator:
        generator = GLMRainfall() if self.rain_generator is None else self.rain_generator
        if not isinstance(generator, BaseGenerator):
            raise ValueError(f"rain_generator must be a generator or None; got {generator!r}.")
        return generator

    def _rain_model_can(self, ask: Callable[[BaseGenerator], bool]) -> bool:
        generator = GLMRainfall() if self.rain_generator is None else self.rain_generator
        return self.rain is None or (isinstance(generator, BaseGenerator) and ask(generator))

    @property
    def _wet_threshold(self) -> float:
        return self._rain_model._wet_threshold

    @property
    def _gives_amounts(self) -> bool:
        return self._rain_model._gives_amounts

    def _fit(self, record: Record) -> None:
        generator, layout, own = (
            clone(self._rain_model),
            self._layout,
            record.columns(~self.is_rain_),
        )
        harmonics = check_count("harmonics", self.harmonics, 0)
        self.harmonics_ = math.ceil(harmonics * season_share(self.calendar_))
        check_count("order", self.order)
        for name, column in zip(record.names, record.values.T, strict=True):
            require_every_month(name, column, record, "Use a record that covers every month.")
        shown = list(compress(self.supports_, ~self.is_rain_))
        supports = read_supports(own, layout, shown, self.support)
        self.ordered_, refined = read_order(own, layout, supports), iter(supports)
        pairs = zip(self.supports_, self.is_rain_, strict=True)
        self.supports_ = [support if is_rain else next(refined) for support, is_rain in pairs]

        self.rain_generator_: Any = None
        if self.is_rain_.any():
            labels = self._columns[self.is_rain_].get_level_values(-1)
            rain = Table(record.values[:, self.is_rain_], labels, None, record.times)
            sites = None if self.sites_ is None else self.sites_[layout.rain_site]
            covariates = self._recorded_covariates()
            self.rain_generator_ = generator.fit(rain, None, covariates, record.weights, sites)
        self._fit_variables(record, refit=False)

    def _refit(self, record: Record) -> None:
        if self.rain_generator_ is not None:
            self.rain_generator_ = self.rain_generator_._reweighted(record.columns(self.is_rain_))
        self._fit_variables(record, refit=True)

    def _fit_variables(self, record: Record, refit: bool) -> None:
        own, rain = record.columns(~self.is_rain_), record.values[:, self.is_rain_].T
        excess, rng = excess_over(rain, self._wet_threshold), Pilot(own).rng
        self.rain_margin_ = fit_rain_margin(record, excess) if len(rain) else {}
        self.points_: dict[str, Any] | None = None
        self.variables_, memory, latent = VariablesFit(
            own,
            self._layout,
            list(compress(self.supports_, ~self.is_rain_)),
            self.sites_,
            self._effects.drivers(record, padded(excess)),
            ~np.isnan(rain),
            self.order,
            self.harmonics_,
            self.n_jobs,
            self.verbose,
        ).run(rng)
        fits = self.variables_ + memory["regressions"]
        self.converged_ = all(np.all(fit["converged"]) for fit in fits)
        if not self.converged_:
            warnings.warn(
                "A variable's regression did not converge. Look for a column that repeats "
                "another or hardly varies, or use fewer harmonics.",
                ConvergenceWarning,
                stacklevel=4,
            )
        n, pilot = len(own.names), Pilot(replace(own, values=latent.T), refit)
        self.memory_ = memory | {
            "slow_correlation": np.eye(n),
            "season": season_days(self.calendar_),
        }
        self.slow_shares_ = np.zeros(n)
        self.variables_, self.slow_shares_, slow = calibrate(self._simulator, pilot, rain)
        self.memory_ = self.memory_ | {"slow_correlation": slow}
        self._drop_cached()
        if self._has_likelihood():
            self.loglik_ = float(np.nansum(record.weights * self._log_density(record)))

    def _can_move(self) -> bool:
        return self._rain_model_can(lambda generator: generator._can_move())

    def _at(self, sites: Sites) -> Self:
        other, layout, gauges = self._moved_to(sites), self._layout, self.sites_
        assert gauges is not None
        other.__dict__.pop("loglik_", None)
        if self.rain_generator_ is not None:
            rain_gauges = gauges[layout.rain_site]
            try:
                require_within_reach(sites, rain_gauges)
            except ValueError as error:
                raise ValueError(
                    f"Rain was measured only at {rain_gauges.names}. {error}"
                ) from None
            places, _ = with_gauges(sites, rain_gauges)
            other.rain_generator_ = self.rain_generator_._at(places)
            other.rain_margin_ = carry_rain_margin(self.rain_margin_, rain_gauges, places)
        year = self._usual_days(365)
        here, there = (model._effects.usual_drivers(year) for model in (self, other))
        other.variables_ = []
        for variable, rows, fit in zip(layout.variables, layout.rows, self.variables_, strict=True):
            own = gauges[layout.site[rows]]
            warn_of_few_gauges(variable, own, sites)
            usual = [at_sites(here, layout.site[rows]), there]
            other.variables_.append(carry_variable(fit, own, sites, year, usual))
        days, rng = self._usual_days(_DAYS_TO_DESCRIBE), np.random.default_rng(0)
        scores, _ = self._simulator.memory.simulate(days, None, rng)
        other.points_ = PointScores.describe(scores, layout, gauges)
        return other

    def _usual_days(self, n_days: int) -> TimeSpan:
        times = self.calendar_.at(self.calendar_.first_step() + np.arange(n_days))
        return TimeSpan(times, self.year_start_, np.zeros((n_days, len(self.covariate_names_))))

    @cached_property
    def _layout(self) -> Layout:
        return Layout.of(*self._variables_and_sites(), self.is_rain_)

    @cached_property
    def _effects(self) -> RainEffects:
        layout, gauged = self._layout, self.gauged_ or self
        own, gauges, places = np.full(layout.n_sites, -1), gauged._layout.rain_site, None
        own[layout.rain_site] = np.arange(len(layout.rain_site))
        if self.sites_ is not None and gauged.sites_ is not None:
            gauges = places = gauged.sites_[gauges]
            if self.gauged_ is not None and len(gauges):
                places, own = with_gauges(self.sites_, gauges)
        nearby = nearby_weights(self.sites_, layout.n_sites, gauges)
        return RainEffects(self.rain_margin_, own, nearby, places, self.harmonics_)

    @cached_property
    def _simulator(self) -> Simulator:
        steps = Steps(self.variables_, self._layout, self.ordered_)
        parts = self.is_rain_, self.rain_generator_, self._effects, steps
        if (gauged := self.gauged_) is None:
            return Simulator(*parts, ScoreMemory(self.memory_, self.slow_shares_))
        assert self.points_ is not None and self.sites_ is not None
        points = PointScores(self.points_, gauged._layout, gauged.sites_, self.sites_)
        return Simulator(*parts, gauged._simulator.memory, gauged._simulator, points)

    def _simulate(self, span: TimeSpan, state: Any, rng: np.random.Generator) -> tuple[Array, Any]:
        return self._simulator.simulate(span, state, rng)

    def _simulate_paths(
        self, starts: Iterable[tuple[TimeSpan, Any]], rng: np.random.Generator
    ) -> Iterator[Array]:
        return self._simulator.paths(starts, rng)

    def _states_after(self, record: Record) -> Callable[[np.random.Generator], Any]:
        return self._simulator.states_after(record)

    def _can_impute(self) -> bool:
        return self._rain_model_can(lambda generator: generator._can_impute())

    def _impute(self, record: Record, rng: np.random.Generator, draw: bool) -> Array:
        return self._simulator.impute(record, rng, draw)

    def _has_likelihood(self) -> bool:
        is_moved = getattr(self, "gauged_", None) is not None
        return not is_moved and self._rain_model_can(lambda generator: generator._has_likelihood())

    def _log_density(self, record: Record) -> Array:
        return self._simulator.log_density(record)

    @property
    def rain_correlation_(self) -> pd.DataFrame:
        """The copula's correlation between a wet day's rain and each other column, by month."""
        days, daily = (
            season_days(self.calendar_),
            np.vstack([fit["rho"] for fit in self.variables_]),
        )
        daily = daily[np.argsort(np.concatenate(self._layout.rows))][:, days]
        monthly = pd.DataFrame(daily.T, columns=self._columns[~self.is_rain_])
        return monthly.groupby(DAY_MONTHS[days]).mean().rename(lambda month: MONTHS[month])

    def summary(self) -> Summary:
        """Return a report of the variables, as means over the sites, and of the model of the rain.

        Returns
        -------
        Summary
            It prints as text, and renders as tables in a notebook.
        """
        check_is_fitted(self)
        names, gauged = list(map(str, self._layout.variables)), self.gauged_ or self
        copula = [self.rain_correlation_.iloc[:, rows].mean(axis=1) for rows in self._layout.rows]
        shares = [round(float(self.slow_shares_[rows].mean()), 2) for rows in gauged._layout.rows]
        order = ", ".join(f"{names[low]} <= {names[high]}" for low, high in self.ordered_)
        rain = gauged.rain_generator_
        return Summary(
            "Weather generator",
            gauged._reading(),
            "" if gauged is self else f"Carried to {self._layout.n_sites:,} other points.",
            order and f"Kept in order: {order}.",
            "" if self.converged_ else "The fit did not converge.",
            ""
            if rain is None
            else (
                "Copula correlation with a wet day's amount",
                pd.DataFrame(copula, names).round(2),
            ),
            f"Share of the slow part in the variance: {dict(zip(names, shares, strict=True))}",
            rain.summary() if hasattr(rain, "summary") else "",
        )
