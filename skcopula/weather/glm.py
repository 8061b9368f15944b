"""Daily rain from generalised linear models."""

import calendar
import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from skcopula._input import check_choice, check_count
from skcopula._summary import Summary
from skcopula._typing import Array, Data, Seed
from skcopula.weather import _glm_report
from skcopula.weather._correlation import match_correlation, pairwise_correlation
from skcopula.weather._glm_site import PARTS, Site, excess_over
from skcopula.weather._glm_terms import Settings
from skcopula.weather._span import Record, Span
from skcopula.weather._yearly_factor import missing_variance, yearly_factors
from skcopula.weather.base import BaseGenerator

_FEWEST_WET_DAYS = 10


class GLMRainfall(BaseGenerator):
    """Daily rain at one or more sites, from a logistic and a log-linear regression.

    The chance of rain and the mean of a wet day depend on the season, on the last days, on how wet
    recent weeks were, and on covariates. Sites are joined by one Gaussian field for occurrence and
    one for amounts, matched to the record's correlations.

    Parameters
    ----------
    amounts : {"mixed_exponential", "gamma", "exponential"}, default="mixed_exponential"
        The distribution of a wet day's rain above the threshold.
    harmonics : int, default=6
        The most annual harmonics. Up to three also vary the effect of a wet yesterday.
    order : int, default=2
        The order of the Markov chain of wet days.
    windows : sequence of int, default=(30, 90)
        Numbers of days over which the recent share of wet days is compared with the usual.
    amount_memory : bool, default=True
        Whether amounts depend on earlier days, and both regressions on yesterday's amount.
    yearly_factor : bool, default=True
        Whether a random factor on each year's amounts supplies any variance between years that
        the daily model lacks. It is no part of the likelihood.
    threshold : float, default=0.0
        A day is wet if it has more rain than this, in mm. Other days are simulated as 0.
    criterion : {"aic", "bic", "lrt"} or None, default="aic"
        What a term's likelihood ratio must pass for it to stay: AIC, BIC or a test at 5%. None
        keeps all terms. Covariates always stay.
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
    yearly_sd_ : ndarray of shape (n_sites,)
        The standard deviation of the yearly factor's logarithm.
    occurrence_correlation_, amount_correlation_ : ndarray of shape (n_sites, n_sites)
        The correlations of the two fields.
    """

    def __init__(
        self,
        amounts: str = "mixed_exponential",
        *,
        harmonics: int = 6,
        order: int = 2,
        windows: Sequence[int] = (30, 90),
        amount_memory: bool = True,
        yearly_factor: bool = True,
        threshold: float = 0.0,
        criterion: str | None = "aic",
        penalty: float = 1.0,
    ) -> None:
        self.amounts = amounts
        self.harmonics = harmonics
        self.order = order
        self.windows = windows
        self.amount_memory = amount_memory
        self.yearly_factor = yearly_factor
        self.threshold = threshold
        self.criterion = criterion
        self.penalty = penalty

    @classmethod
    def textbook(cls, harmonics: int = 3, threshold: float = 0.0) -> Self:
        """Return the seasonal first-order Markov chain with gamma amounts, by maximum likelihood.

        It has too little variance between years, and so underrates droughts.
        """
        return cls(
            "gamma",
            harmonics=harmonics,
            order=1,
            windows=(),
            amount_memory=False,
            yearly_factor=False,
            threshold=threshold,
            criterion=None,
            penalty=0.0,
        )

    def _fit(self, record: Record) -> None:
        settings = Settings.checked(self.get_params(), self.covariate_names_)
        check_choice("yearly_factor", self.yearly_factor, (True, False))
        excess = excess_over(record.values, settings.threshold)
        for name, column in zip(record.names, excess.T, strict=True):
            _require_enough(name, np.where(record.weights > 0, column, np.nan), record, settings)
        self.settings_ = settings._asdict()
        self.sites_ = [Site.fit(settings, record, column).fitted for column in excess.T]
        self._complete(record, excess, first_time=True)

    def _refit(self, record: Record) -> None:
        excess = excess_over(record.values, self.settings_["threshold"])
        pairs = zip(self._sites, excess.T, strict=True)
        self.sites_ = [site.refit(record, column).fitted for site, column in pairs]
        del self._sites
        self._complete(record, excess, first_time=False)

    def _complete(self, record: Record, excess: Array, first_time: bool) -> None:
        """Sum up the regressions, and size what only simulation can: the fields and the factor."""
        fits = [site[part] for site in self.sites_ for part in PARTS]
        self.loglik_ = sum(fit["loglik"] for fit in fits)
        self.n_obs_ = sum(site["occurrence"]["n_obs"] for site in self.sites_)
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
        # A fixed seed makes the fit a function of the record alone.
        rng = np.random.default_rng(0)
        n_sites = len(self.sites_)
        if first_time:
            self.occurrence_correlation_ = self.amount_correlation_ = np.eye(n_sites)
        if n_sites > 1:
            self._match_fields(record, excess, first_time, rng)
        self.yearly_sd_, self.yearly_correlation_ = np.zeros(n_sites), np.eye(n_sites)
        if self.yearly_factor:
            n_runs = -(-365 * (2000 if first_time else 400) // (len(record) * min(n_sites, 4)))
            runs, pasts = [], None
            for _ in range(max(n_runs, 4)):
                run, pasts = self._run(record, self._draw(len(record), rng), pasts)
                runs.append(run)
            self.yearly_sd_, self.yearly_correlation_ = missing_variance(
                record, excess, np.array(runs)
            )

    def _match_fields(
        self, record: Record, excess: Array, first_time: bool, rng: np.random.Generator
    ) -> None:
        n_runs = -(-365 * (100 if first_time else 30) // len(record))
        pilot = record.repeated(n_runs)
        scores = rng.standard_normal((2, len(self.sites_), len(pilot)))
        weights = np.tile(record.weights, n_runs)

        def correlation(occurrence: Array, amount: Array, measure: Any) -> Array:
            draws = self._correlated(scores, occurrence, amount)
            return pairwise_correlation(measure(self._run(pilot, draws, None)[0].T), weights)

        n_steps = 8 if first_time else 2
        target = pairwise_correlation(np.sign(excess), record.weights)
        amount = np.linalg.cholesky(self.amount_correlation_)
        self.occurrence_correlation_ = match_correlation(
            lambda field: correlation(field, amount, np.sign),
            target,
            self.occurrence_correlation_,
            n_steps,
        )
        occurrence = np.linalg.cholesky(self.occurrence_correlation_)
        self.amount_correlation_ = match_correlation(
            lambda field: correlation(occurrence, field, np.asarray),
            pairwise_correlation(excess, record.weights),
            self.amount_correlation_,
            n_steps,
        )

    @cached_property
    def _sites(self) -> list[Site]:
        return [Site(Settings(**self.settings_), fitted) for fitted in self.sites_]

    def _correlated(
        self, scores: Array, occurrence: Array, amount: Array
    ) -> list[tuple[Array, Array]]:
        fields = zip(self._sites, occurrence @ scores[0], amount @ scores[1], strict=True)
        return [site.from_scores(first, second) for site, first, second in fields]

    def _draw(self, n: int, rng: np.random.Generator) -> list[tuple[Array, Array]]:
        if len(self._sites) == 1:
            return [self._sites[0].draw(n, rng)]
        factors = np.linalg.cholesky([self.occurrence_correlation_, self.amount_correlation_])
        return self._correlated(rng.standard_normal((2, len(self._sites), n)), *factors)

    def _run(self, span: Span, draws: list[tuple[Array, Array]], pasts: Any) -> tuple[Array, Any]:
        inputs = zip(self._sites, draws, pasts or [None] * len(draws), strict=True)
        series, pasts = zip(
            *(site.run(span, *draw, past) for site, draw, past in inputs), strict=True
        )
        return np.array(series), pasts

    def _simulate(self, span: Span, state: Any, rng: np.random.Generator) -> tuple[Array, Any]:
        pasts, year = state or (None, None)
        rain, pasts = self._run(span, self._draw(len(span), rng), pasts)
        if self.yearly_sd_.any():
            factors, year = yearly_factors(
                span, self.yearly_sd_, self.yearly_correlation_, year, rng
            )
            rain *= factors
        if threshold := self.settings_["threshold"]:
            rain += threshold * (rain > 0)
        return rain.T, (pasts, year)

    def _log_density(self, record: Record) -> Array:
        excess = excess_over(record.values, self.settings_["threshold"])
        pairs = zip(self._sites, excess.T, strict=True)
        densities = np.array([site.log_density(record, column) for site, column in pairs])
        return np.where(np.isnan(densities).all(axis=0), np.nan, np.nansum(densities, axis=0))

    @property
    def coefficients_(self) -> pd.DataFrame:
        """The estimates and their standard errors."""
        scales = dict(zip(self.covariate_names_, self.covariate_scale_, strict=True))
        return _glm_report.coefficient_table(self._labelled_sites(), scales)

    @property
    def tests_(self) -> pd.DataFrame:
        """The likelihood-ratio tests of the terms."""
        return _glm_report.test_table(self._labelled_sites())

    def _labelled_sites(self) -> dict[Any, Site]:
        return dict(zip(self.columns_, self._sites, strict=True))

    def summary(self) -> Summary:
        """Return a report of the terms, their tests and the fit."""
        check_is_fitted(self)
        return Summary("Rainfall GLM", ("Coefficients", self.coefficients_), ("Tests", self.tests_))


def _require_enough(name: str, excess: Array, record: Record, settings: Settings) -> None:
    n_wet = np.count_nonzero((excess[1:] > 0) & (excess[:-1] >= 0))
    if n_wet < _FEWEST_WET_DAYS:
        raise ValueError(
            f"Column {name!r} has {n_wet} days with over {settings.threshold:g} mm that follow an "
            f"observed day; at least {_FEWEST_WET_DAYS} are needed. Use a longer record or a lower "
            "threshold."
        )
    unseen = np.flatnonzero(np.bincount(record.month, excess >= 0, 12) == 0)
    if settings.harmonics and len(unseen):
        raise ValueError(
            f"Column {name!r} has no value in any {calendar.month_name[unseen[0] + 1]}, so its "
            "seasons cannot be fitted. Use a record that covers every month, or harmonics=0."
        )
