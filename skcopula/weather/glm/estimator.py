"""Daily rain from generalised linear models."""

import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.arguments import check_choice
from skcopula._interface.summary import Summary
from skcopula._interface.types import Array, Data, Seed
from skcopula._record.table import as_frame
from skcopula._record.timeline import timeline
from skcopula._running.seeds import as_generator
from skcopula.weather.base import BaseGenerator
from skcopula.weather.calibration.amounts import AmountFactorsMixin, Totals, raise_drizzle
from skcopula.weather.calibration.pilot import Pilot
from skcopula.weather.gauge import excess_over
from skcopula.weather.glm import report
from skcopula.weather.glm.imputation import LatentField
from skcopula.weather.glm.network import Network
from skcopula.weather.glm.site import PARTS, Site, require_enough
from skcopula.weather.glm.terms import Settings
from skcopula.weather.requirements import require_overlap
from skcopula.weather.seasons import DAY_MONTHS, day_positions
from skcopula.weather.span import Record, TimeSpan


class GLMRainfall(AmountFactorsMixin, BaseGenerator):
    """Daily rain at one or more sites, from a logistic and a log-linear regression.

    The chance of rain and the mean of a wet day depend on the season, on the last days, on how wet
    recent weeks were, and on covariates. Sites are joined by one Gaussian field for occurrence and
    one for amounts, matched to the record's correlations.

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
    amount_memory : bool, default=True
        Whether amounts depend on earlier days, and both regressions on yesterday's amount.
    calibrate : bool, default=True
        Whether factors on the simulated amounts supply what the daily model lacks: the record's
        mean, monthly means within two standard errors, and variance between years. Drizzle is
        also raised to the least recorded amount, and a tail that is too short is stretched. None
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

    Attributes
    ----------
    coefficients_ : DataFrame
        ``estimate`` and ``std_error`` by part (``"occurrence"``, ``"amount"``) and term, and first
        by site if there are several. Covariates are centred on their means.
    tests_ : DataFrame
        The likelihood-ratio test that kept or dropped each term.
    loglik_, aic_, bic_ : float
        For several sites, sums over the sites.
    n_obs_ : float
        The number of days used, summed over sites.
    converged_ : bool
    monthly_factors_ : ndarray of shape (n_sites, 12)
    yearly_sd_ : ndarray of shape (n_sites,)
        The standard deviation of the yearly factor's logarithm.
    tail_stretch_ : ndarray of shape (n_sites, 1)
        The share by which rain beyond the wet days' 95% quantile is increased.
    field_correlations_ : ndarray of shape (2, n_sites, n_sites)
        The correlations of the fields for occurrence and for amounts.

    See Also
    --------
    HMMRainfall : Daily rain from hidden weather states.
    WeatherGenerator : Daily rain with one or two temperatures.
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
        latent_correlation_ least_excess_ heavy_excess_ tail_stretch_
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
        settings = Settings.checked(self.get_params(), self.covariate_names_)
        check_choice("calibrate", self.calibrate, (True, False))
        excess = excess_over(record.values, settings.threshold)
        for name, column in zip(record.names, excess.T, strict=True):
            require_enough(name, column, record, settings)
        require_overlap(record)
        self.settings_ = settings._asdict()
        self._keep([Site.fit(settings, record, column) for column in excess.T])

        n_sites, pilot = len(self.site_fits_), Pilot(record)
        self.field_correlations_ = np.array([np.eye(n_sites)] * 2)
        if n_sites > 1:
            self.field_correlations_ = self._network.match(pilot, excess)
            field = LatentField(self._sites, record.day, excess)
            self.latent_correlation_ = field.estimate(
                self.field_correlations_[0], record.weights, pilot.rng
            )
        self._reset_factors(n_sites)
        self.least_excess_, self.heavy_excess_, self.tail_stretch_ = np.zeros((3, n_sites, 1))
        if self.calibrate:
            self._calibrate(pilot, excess)

    def _refit(self, record: Record) -> None:
        """Keep the terms, the tails and the monthly factors, and estimate the rest again."""
        excess = excess_over(record.values, self.settings_["threshold"])
        pilot = Pilot(record, refit=True)
        self._keep([site.refit(record, x) for site, x in zip(self._sites, excess.T, strict=True)])
        if len(self.site_fits_) > 1:
            self.field_correlations_ = self._network.match(pilot, excess)
        if self.calibrate:
            self._calibrate(pilot, excess)

    def _keep(self, sites: list[Site]) -> None:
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
            self._size_tails(pilot, excess, totals)
        sums = [
            [totals.of(raise_drizzle(rain, self.least_excess_)), totals.of(rain > 0)]
            for rain in pilot.runs("amounts", self._draw, len(self.site_fits_))
        ]
        runs, wet_days = np.swapaxes(sums, 0, 1)
        if not pilot.refit:
            totals.check_wet_days(wet_days, pilot.record.names)
        self._size_factors(pilot, totals, runs, n_errors=2.0)

    def _size_tails(self, pilot: Pilot, excess: Array, totals: Totals) -> None:
        wet = np.where(excess > 0, excess, np.nan).T
        self.least_excess_, self.heavy_excess_ = np.nanquantile(wet, [0, 0.95], 1, keepdims=True)
        rain, _ = self._network.simulate(pilot.end_to_end("tails"), None, pilot.rng)
        runs = rain.reshape(len(rain), -1, len(excess)).swapaxes(0, 1)
        self.tail_stretch_ = totals.tail_stretch(np.nan_to_num(wet), runs, self.heavy_excess_)

    def _draw(self, span: TimeSpan, pasts: Any, rng: np.random.Generator) -> tuple[Array, Any]:
        """Return the regressions' rain with its tail stretched, and the pasts to go on from."""
        rain, pasts = self._network.simulate(span, pasts, rng)
        return rain + self.tail_stretch_ * np.maximum(rain - self.heavy_excess_, 0), pasts

    @cached_property
    def _sites(self) -> list[Site]:
        return [Site(Settings(**self.settings_), fitted) for fitted in self.site_fits_]

    @property
    def _network(self) -> Network:
        return Network(self._sites, self.field_correlations_)

    def _simulate(self, span: TimeSpan, state: Any, rng: np.random.Generator) -> tuple[Array, Any]:
        pasts, year = state or (None, None)
        rain, pasts = self._draw(span, pasts, rng)
        year = self._apply_factors(rain, span, year, rng)
        # In a month that is scaled far down, the full least amount would undo the scaling.
        least = self.least_excess_ * np.minimum(2 * self.monthly_factors_[:, DAY_MONTHS], 1)
        rain = raise_drizzle(rain, least.take(span.day, axis=1))
        if threshold := self.settings_["threshold"]:
            rain += threshold * (rain > 0)
        return rain.T, (pasts, year)

    def impute(self, record: Data, method: str = "mean", *, random_state: Seed = None) -> Data:
        """Fill each site's gaps from the other sites' rain on the same day, and the season.

        Parameters
        ----------
        record : DataFrame of shape (n_rows, n_columns)
            Dated rain at the fitted sites, for any period.
        method : {"mean", "draw"}, default="mean"
            The conditional mean is nearest to the truth but is never 0. Draws have dry days and
            the right variance.
        random_state : int, Generator or RandomState, optional
            For the draws.

        Returns
        -------
        DataFrame of shape (n_rows, n_sites)
            The same rows and the sites' columns, with observed values as they were.
        """
        check_is_fitted(self)
        check_choice("method", method, ("mean", "draw"))
        if len(self.site_fits_) == 1:
            raise ValueError("impute needs neighbours. Fit a record with a column for each site.")
        table = self._read_table(
            as_frame(record).drop(columns=self.covariate_names_, errors="ignore")
        )
        table.require_dates("impute")
        line = timeline(table, self.calendar_, keep_empty=True)
        day = day_positions(line.times)[line.positions]
        filled, by_date = table.values.copy(), np.argsort(line.positions)
        rows = by_date[np.isnan(filled[by_date]).any(axis=1)]
        gappy = filled[rows]
        threshold, draw = self.settings_["threshold"], method == "draw"
        field = LatentField(
            self._sites, day[rows], excess_over(self._without_drizzle(gappy), threshold)
        )
        found = field.fill(
            self.latent_correlation_, draw, as_generator(random_state if draw else 0)
        )
        gappy.T[np.isnan(gappy.T)] = found
        filled[rows] = gappy
        return table.wrap(filled)

    def _log_density(self, record: Record) -> Array:
        excess = excess_over(record.values, self.settings_["threshold"])
        pairs = zip(self._sites, excess.T, strict=True)
        densities = np.array([site.log_density(record, column) for site, column in pairs])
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
        return dict(zip(self.columns_, self._sites, strict=True))

    def summary(self) -> Summary:
        """Return a report of the terms, their tests and the fit.

        Returns
        -------
        Summary
            It prints as text, and renders as tables in a notebook.
        """
        check_is_fitted(self)
        return report.summarise(self)
