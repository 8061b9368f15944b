"""Daily rain from generalised linear models."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.arguments import check_choice
from skcopula._interface.summary import Summary
from skcopula._interface.types import Array
from skcopula._running.parallel import run_tasks
from skcopula.weather.base import BaseGenerator
from skcopula.weather.calibration.amounts import AmountFactorsMixin, Totals
from skcopula.weather.calibration.pilot import Pilot
from skcopula.weather.gauge import excess_over
from skcopula.weather.glm import report
from skcopula.weather.glm.area import Areas, anomalies
from skcopula.weather.glm.chains import Chains
from skcopula.weather.glm.history import pasts_after, this_year
from skcopula.weather.glm.imputation import Imputer
from skcopula.weather.glm.latent import Margin, latent_correlations
from skcopula.weather.glm.matching import match_fields
from skcopula.weather.glm.network import N_SEASONS, Network
from skcopula.weather.glm.pairs import Pairs
from skcopula.weather.glm.points import TRIAL_DAYS, Points
from skcopula.weather.glm.refits import Refitter
from skcopula.weather.glm.site import PARTS, Site, SiteDays, require_enough, site_climate
from skcopula.weather.glm.terms import Settings
from skcopula.weather.sites import Sites
from skcopula.weather.span import Record, TimeSpan

# A network simulates a share of the pilot's years: this many times the squared variation of its
# annual rain. That gives each site's mean to about 0.6%.
_PILOT_SHARE = 3.0
_REFIT_RUNS = 3  # of the record's days


class GLMRainfall(AmountFactorsMixin, BaseGenerator):
    """Daily rain at one or more sites, from a logistic and a log-linear regression.

    The chance of rain and the mean of a wet day depend on the season, on the last days, on how wet
    recent weeks were, on the length of a dry spell, and on covariates. In a network they also
    depend on the past of the gauges around, so that wet and dry seasons strike sites together.
    Each day's rain is joined by one Gaussian field for occurrence and one, partly tied to it, for
    amounts. The fields are matched to the record, season by season.

    Parameters
    ----------
    amounts : {"mixed_exponential", "gamma", "exponential"}, default="mixed_exponential"
        The distribution of a wet day's rain above the threshold.
    harmonics : int, default=6
        The most annual harmonics. The first few also vary the effects of earlier days.
    order : int, default=2
        The order of the Markov chain of wet days.
    windows : sequence of int, default=(7, 30, 90)
        Numbers of days over which the recent share of wet days is compared with the usual.
        With none, the dry spell and the other gauges are left out too: each site is a Markov chain.
    amount_memory : bool, default=True
        Whether amounts depend on earlier days, and both regressions on yesterday's amount. Without
        it, the shape of the amounts' distribution is also the same in every season.
    calibrate : bool, default=True
        Whether factors on the simulated amounts supply what the daily model lacks: the record's
        mean, monthly means within two standard errors, and variance between years. Drizzle is
        also raised to the least recorded amount, and a tail of the wrong length is stretched. None
        of this is part of the likelihood.
    threshold : float, default=0.0
        A day is wet if it has more rain than this, in the record's unit. Other days are
        simulated as 0.
    criterion : {"aic", "bic", "lrt"} or None, default="aic"
        What a term's likelihood ratio must pass for it to stay: AIC, BIC or a test at 5%. None
        keeps all terms. Covariates always stay; their effects vary with the season only if that
        passes the criterion.
    penalty : float, default=1.0
        The strength of a weak ridge penalty, which steadies seasons with few wet days. 0 gives
        maximum likelihood.
    n_jobs : int, optional
        The number of joblib workers that fit the sites' regressions.
    verbose : bool, default=False
        Show a progress bar of the sites.

    Attributes
    ----------
    coefficients_ : DataFrame
        ``estimate`` and ``std_error`` by part (``"occurrence"``, ``"amount"``) and term, and first
        by site if there are several. Covariates are centred on their means. After `at`, these
        are still the gauges'.
    tests_ : DataFrame
        The likelihood-ratio test that kept or dropped each term. For dropped terms, and in a
        network, the ratio comes from a quadratic expansion of the log-likelihood.
    loglik_, aic_, bic_ : float
        For several sites, sums over the sites.
    n_obs_ : float
        The number of days used, summed over sites.
    converged_ : bool
    monthly_factors_ : ndarray of shape (n_sites, 12)
    yearly_sd_ : ndarray of shape (n_sites,)
        The standard deviation of the yearly factor's logarithm.
    tail_stretch_ : ndarray of shape (n_sites, 1)
        The share by which rain beyond the wet days' 95% quantile is increased, or decreased.
    field_correlations_ : ndarray of shape (4, 2, n_sites, n_sites)
        The correlations of the fields for occurrence and for amounts, in each season from
        December-February on.
    amount_ties_ : ndarray of shape (4,)
        In each season, the correlation of a wet day's amount with the field for occurrence.

    See Also
    --------
    HMMRainfall : Daily rain from hidden weather states.
    WeatherGenerator : Daily rain with temperatures and other variables.
    BootstrapEnsemble : The uncertainty of any generator's parameters.
    check_simulation : Compare simulations with the record.

    References
    ----------
    "Rainfall Modeling and Simulation", a report on rainfall models for index insurance,
    section 2.1.

    Examples
    --------
    >>> from skcopula.datasets import load_fort_collins
    >>> from skcopula.weather import GLMRainfall
    >>> rain = load_fort_collins()["prcp"]["1980":]
    >>> simulated = GLMRainfall().fit(rain).sample(1000, random_state=0)
    >>> print(f"{rain.mean():.1f} {simulated.mean():.1f}")
    1.2 1.2
    """

    _saved = """
        settings_ site_fits_ loglik_ n_obs_ aic_ bic_ converged_ field_correlations_
        amount_ties_ areas_ latent_correlation_ lagged_correlation_
        least_excess_ heavy_excess_ tail_stretch_
    """

    def __init__(
        self,
        amounts: str = "mixed_exponential",
        *,
        harmonics: int = 6,
        order: int = 2,
        windows: Sequence[int] = (7, 30, 90),
        amount_memory: bool = True,
        calibrate: bool = True,
        threshold: float = 0.0,
        criterion: str | None = "aic",
        penalty: float = 1.0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.amounts = amounts
        self.harmonics = harmonics
        self.order = order
        self.windows = windows
        self.amount_memory = amount_memory
        self.calibrate = calibrate
        self.threshold = threshold
        self.criterion = criterion
        self.penalty = penalty
        self.n_jobs = n_jobs
        self.verbose = verbose

    @classmethod
    def textbook(cls, harmonics: int = 3, threshold: float = 0.0) -> Self:
        """Return the seasonal first-order Markov chain with gamma amounts, by maximum likelihood.

        It has too little variance between years, and so underrates droughts.

        Parameters
        ----------
        harmonics : int, default=3
            The number of annual harmonics; all are kept.
        threshold : float, default=0.0
            A day is wet if it has more rain than this.

        Returns
        -------
        GLMRainfall
            Not yet fitted.
        """
        return cls(
            "gamma",
            harmonics=harmonics,
            order=1,
            windows=(),
            amount_memory=False,
            calibrate=False,
            threshold=threshold,
            criterion=None,
            penalty=0.0,
        )

    @property
    def _wet_threshold(self) -> float:
        return self.threshold

    def _fit(self, record: Record) -> None:
        n_sites = len(record.names)
        settings = Settings.checked(self.get_params(), self.covariate_names_, n_sites)
        check_choice("calibrate", self.calibrate, (True, False))
        excess = excess_over(record.values, settings.threshold)
        for name, column in zip(record.names, excess.T, strict=True):
            require_enough(name, column, record, settings)
        pairs = Pairs(record, excess, self.sites_)
        self.settings_ = settings._asdict()
        self.site_fits_ = [site_climate(record, column) for column in excess.T]
        self.areas_ = None
        if settings.has_area:
            wet, _ = anomalies(self.site_fits_, record.day, excess)
            self.areas_ = tuple(Areas.fit(wet, pairs))
        blank = [Site(settings, climate) for climate in self.site_fits_]
        tasks = list(zip(blank, self._site_days(record), strict=True))
        self._keep(list(run_tasks(_fit_site, tasks, self.n_jobs, self.verbose)))

        pilot = Pilot(record)
        self.field_correlations_ = np.tile(np.eye(n_sites), (N_SEASONS, 2, 1, 1))
        self.amount_ties_ = np.zeros(N_SEASONS)
        if n_sites > 1:
            self._network = network = match_fields(self._network, pilot, excess, pairs)
            self.field_correlations_, self.amount_ties_ = network.fields, network.ties
        margins = list(map(Margin.of, self.site_fits_))
        latent = latent_correlations(margins, record.day, excess, pairs)
        self.latent_correlation_, self.lagged_correlation_ = latent
        self._reset_factors(n_sites)
        self.least_excess_, self.heavy_excess_, self.tail_stretch_ = np.zeros((3, n_sites, 1))
        if self.calibrate:
            self._calibrate(pilot, excess)

    def _refitter(self, record: Record) -> Callable[[Array], Self]:
        return Refitter(self, record)

    def _refit(self, record: Record, sites: list[Site] | None = None) -> None:
        """Keep the terms, fields, tails and monthly factors, and estimate the rest again."""
        self._keep(sites or list(map(Site.refit, self._sites, self._site_days(record))))
        if self.calibrate:
            self._calibrate(Pilot(record, refit=True), self._excess(record))

    def _excess(self, record: Record) -> Array:
        return excess_over(record.values, self.settings_["threshold"])

    def _site_days(self, record: Record) -> list[SiteDays]:
        excess, areas = self._excess(record), [None] * len(record.names)
        if self.areas_ is not None:
            areas = list(Areas(*self.areas_).of(anomalies(self.site_fits_, record.day, excess)))
        return [SiteDays(record, *own) for own in zip(excess.T.copy(), areas, strict=True)]

    def _keep(self, sites: list[Site]) -> None:
        """Take these regressions as the sites' own, in place of any others."""
        self._drop_cached()
        self._sites, self.site_fits_ = sites, [site.fitted for site in sites]
        fits = [site[part] for site in self.site_fits_ for part in PARTS]
        self.loglik_ = sum(fit["loglik"] for fit in fits)
        self.n_obs_ = sum(site["occurrence"]["n_obs"] for site in self.site_fits_)
        n_parameters = sum(len(fit["coef"]) for fit in fits)
        self.aic_ = 2 * n_parameters - 2 * self.loglik_
        self.bic_ = float(np.log(self.n_obs_) * n_parameters - 2 * self.loglik_)
        self.converged_ = all(fit["converged"] for fit in fits)
        if not self.converged_:
            warnings.warn(
                "A regression did not converge. Use fewer harmonics or a larger penalty.",
                ConvergenceWarning,
                stacklevel=4,
            )

    def _calibrate(self, pilot: Pilot, excess: Array) -> None:
        totals = Totals(pilot.record, excess)
        if not pilot.refit:
            wet = np.where(excess > 0, excess, np.nan).T
            ends = np.nanquantile(wet, [0, 0.95], 1, keepdims=True)
            self.least_excess_, self.heavy_excess_ = ends
        runs = totals.of_runs(
            self._pilot_runs(pilot, totals), self.least_excess_, self.heavy_excess_
        )
        if not pilot.refit:
            totals.check_wet_days(runs.wet_days, pilot.record.names)
            self.tail_stretch_ = totals.tail_stretch(excess, runs, self.heavy_excess_)
        self._size_factors(pilot, totals, runs.rain + self.tail_stretch_ * runs.heavy, n_errors=2.0)

    def _pilot_runs(self, pilot: Pilot, totals: Totals) -> Iterator[Array]:
        network, record, alone = self._network, pilot.record, len(self.site_fits_) == 1
        if pilot.refit:  # it sizes only a variance, which opposite scores would not steady
            return (network.simulate(record, None, pilot.rng)[0] for _ in range(_REFIT_RUNS))
        share = 1 if alone else np.clip(_PILOT_SHARE * totals.variation() ** 2, 0.125, 0.5)
        return network.mirrored_runs(record, pilot.n_runs("amounts", share), pilot.rng)

    @cached_property
    def _sites(self) -> list[Site]:
        return [Site(Settings(**self.settings_), fitted) for fitted in self.site_fits_]

    @cached_property
    def _network(self) -> Network:
        chains = Chains.of(self._sites, Areas(*self.areas_).weights if self.areas_ else None)
        settings = Settings(**self.settings_)
        return Network(settings, chains, self.field_correlations_, self.amount_ties_)

    def _simulate(self, span: TimeSpan, state: Any, rng: np.random.Generator) -> tuple[Array, Any]:
        past, year = state or (None, None)
        rain, past = (self._points or self._network).simulate(span, past, rng)
        levels = np.hstack([self.least_excess_, self.heavy_excess_, self.tail_stretch_])
        year = self._apply_factors(rain, span, year, rng, levels)
        return _with_threshold(rain, self.settings_["threshold"]).T, (past, year)

    def _at(self, sites: Sites) -> Self:
        other = self._moved_to(sites)
        points = other._points
        assert points is not None
        for name in ("monthly_factors_", "yearly_sd_", "tail_stretch_", "least_excess_"):
            setattr(other, name, points.blend(getattr(self, name)))
        times = self.calendar_.at(self.calendar_.first_step() + np.arange(TRIAL_DAYS))
        span = TimeSpan(times, self.year_start_, np.zeros((len(times), len(self.covariate_names_))))
        levels = points.level_factors(span, self.heavy_excess_, self.tail_stretch_)
        other.monthly_factors_ *= levels[:, None]
        other.heavy_excess_ = points.blend(self.heavy_excess_) * points.scale[:, None]
        return other

    @cached_property
    def _points(self) -> Points | None:
        """The points that `at` moved it to."""
        if (gauged := self.gauged_) is None:
            return None
        assert self.sites_ is not None
        field = self._imputer.margins, self.latent_correlation_
        return Points(gauged._network, *field, gauged.sites_, self.sites_)

    def _yearly_root(self) -> Array:
        if self._points is None:
            return super()._yearly_root()
        sizes = self.gauged_.yearly_sd_[:, None] + 1e-9
        root = self._points.blend(sizes * self.gauged_._yearly_root())
        return root / np.linalg.norm(root, axis=1, keepdims=True)

    def _states_after(self, record: Record) -> Callable[[np.random.Generator], Any]:
        gauged, excess = self.gauged_ or self, self._excess(record)
        draw_past = pasts_after(gauged._network, self._imputer, self._points, record, excess)
        effects = gauged.yearly_sd_[:, None] * gauged._yearly_root()
        mean, root = this_year(gauged._network, self._sites, self._site_days(record), effects)
        own_root = self._yearly_root()

        def draw(rng: np.random.Generator) -> Any:
            scores = own_root @ (mean + root @ rng.standard_normal(len(mean)))
            return draw_past(rng), (record.year[-1], self._yearly_factors(scores))

        return draw

    def _impute(self, record: Record, rng: np.random.Generator, draw: bool) -> Array:
        """Return the gauges' record with its gaps filled, or the points' rain on its days."""
        imputer, points, threshold = self._imputer, self._points, self.settings_["threshold"]
        day, excess = record.day, self._excess(record)
        if points is None:
            if draw:
                found = _with_threshold(imputer.drawn_gaps(day, excess, rng), threshold)
            else:
                found = imputer.mean_gaps(day, excess, threshold, rng)
            return np.where(np.isnan(excess), found, record.values)
        if draw:
            scores = imputer.field(day, excess).draw(rng)
            found = _with_threshold(imputer.drawn_at(points, day, scores, rng), threshold)
        else:
            found = imputer.mean_at(points, day, excess, threshold, rng)
        for point, gauge in np.argwhere(points.weights > 1 - 1e-9):  # at a gauge's own place
            np.copyto(found[:, point], record.values[:, gauge], where=excess[:, gauge] >= 0)
        return found

    @cached_property
    def _imputer(self) -> Imputer:
        margins = list(map(Margin.of, self.site_fits_))
        return Imputer(margins, (self.latent_correlation_, self.lagged_correlation_))

    def _has_likelihood(self) -> bool:
        return getattr(self, "gauged_", None) is None  # a point's days depend on the gauges' past

    def _log_density(self, record: Record) -> Array:
        tasks = zip(self._sites, self._site_days(record), strict=True)
        densities = np.array([site.log_density(days) for site, days in tasks])
        return np.where(np.isnan(densities).all(axis=0), np.nan, np.nansum(densities, axis=0))

    @property
    def coefficients_(self) -> pd.DataFrame:
        """The estimates and their standard errors."""
        sites = self._labelled_sites()
        scales = dict(zip(self.covariate_names_, self.covariate_scale_, strict=True))
        return report.coefficient_table(sites, scales)

    @property
    def tests_(self) -> pd.DataFrame:
        """The likelihood-ratio tests of the terms."""
        return report.test_table(self._labelled_sites())

    def _labelled_sites(self) -> dict[Any, Site]:
        check_is_fitted(self)
        return dict(zip((self.gauged_ or self).columns_, self._sites, strict=True))

    def summary(self) -> Summary:
        """Return a report of the terms, their tests and the fit.

        Returns
        -------
        Summary
            It prints as text, and renders as tables in a notebook.
        """
        check_is_fitted(self)
        return report.summarise(self)


def _fit_site(task: tuple[Site, SiteDays]) -> Site:
    return Site.fit(*task)


def _with_threshold(excess: Array, threshold: float) -> Array:
    return excess + threshold * (excess > 0) if threshold else excess
