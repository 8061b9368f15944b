"""Regression for every parameter of a distribution."""

from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import RegressorTags, Tags
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.summary import Summary
from skcopula._interface.types import Array, Data, Seed
from skcopula._record.calendar import Calendar
from skcopula._record.support import read_support
from skcopula._record.table import Table, is_frame, require_variation
from skcopula._running.seeds import as_generator
from skcopula.distributions import Distribution, get_distribution
from skcopula.gam.base import BaseGAM
from skcopula.gam.data import (
    calendar_of,
    read_censoring,
    read_responses,
    repeat_rows,
    require_support,
    row_weights,
)
from skcopula.gam.predictors import (
    fit_terms,
    linear_predictors,
    make_designs,
    read_terms,
    rows_with_covariates,
)
from skcopula.gam.response import Response, draw_between
from skcopula.gam.shapes import warn_on_bound, with_shape_prior
from skcopula.smoothing import Design, Smoothing, to_values


class DistributionalGAM(BaseGAM):
    """A distribution whose parameters are additive functions of covariates.

    Parameters
    ----------
    distribution : str, default="normal"
        Such as ``"gamma"``, ``"gev"``, ``"bernoulli"`` or ``"zero_inflated_gamma"``.
    terms : dict, optional
        A list of terms for each parameter that varies, such as
        ``{"mu": [Smooth("year")], "sigma": [Seasonal()]}``. The others are constant. A bare list
        is for the first parameter.
    smoothing : {"reml", "aic"}, float or list of float, default="reml"
        The criterion that chooses the smoothing parameters, or their values: one for all
        penalised terms, or one for each in the order of ``results_``.
    censored : str or int, optional
        A column of ``X`` that is true where the real value is only known to exceed ``y``. Only
        fitting, scoring and residuals need it.

    Attributes
    ----------
    terms_ : dict
        The fitted terms of each parameter.
    coef_, covariance_, coef_edf_ : ndarray
        The coefficients, parameter by parameter with the intercept first, their posterior
        covariance, and their effective degrees of freedom.
    smoothing_ : ndarray
        The smoothing parameter of each penalised term.
    edf_, loglik_, aic_, bic_ : float
        The effective number of parameters, the log-likelihood without penalty, and the criteria.
    n_obs_, n_iter_ : int
        The complete rows that were used, and the Newton steps taken.
    calendar_ : Calendar
        That of the rows that were used.
    supports_ : list of Support
        What the record shows of each response. Draws follow the distribution that was named.
    converged_ : bool

    See Also
    --------
    CopulaGAM : Two of these, joined by a copula.
    Smooth, Seasonal, Linear, Factor : The terms.
    ParametricCDF : The same distributions, without covariates.

    Examples
    --------
    >>> from skcopula import Seasonal
    >>> from skcopula.datasets import load_fort_collins
    >>> record = load_fort_collins().loc["1990":]
    >>> model = DistributionalGAM("normal", {"mu": [Seasonal()]}).fit(record[[]], record["tmax"])
    >>> model.predict(record.loc[["1999-01-15", "1999-07-15"], []]).round()
    array([ 6., 29.])
    """

    _saved = "distribution_ response_name_"

    def __init__(
        self,
        distribution: str = "normal",
        terms: Any = None,
        smoothing: Smoothing = "reml",
        censored: str | int | None = None,
    ):
        self.distribution = distribution
        self.terms = terms
        self.smoothing = smoothing
        self.censored = censored

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Maximise the penalised likelihood, leaving out rows with a gap.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_covariates)
            A dated frame needs no columns for `Seasonal`.
        y : Series or array of shape (n_rows,)
            Paired with ``X`` by date if both have dates, and otherwise by position.
        sample_weight : array of shape (n_rows,), optional
            How many times each row counts.

        Returns
        -------
        self
        """
        frame = self._begin(X)
        (target,) = read_responses(y, 1, frame, type(self).__name__)
        weights = row_weights(sample_weight, frame)
        kept = self._complete_rows(frame, target) & (weights > 0)
        calendar = calendar_of(frame, [target], kept)
        response, designs = self._set_up(frame, target, weights, kept, calendar)
        fit = response.fit(designs, weights[kept], self.smoothing)
        self._store(fit, fit.smoothing, fit.loglik, weights[kept], frame[kept])
        self._warn_unless_converged()
        eta = linear_predictors(designs, fit.coef, self.n_obs_)
        warn_on_bound(self._distribution, eta, self.response_name_)
        return self

    def predict(self, X: Data) -> Array:
        """Return the mean of the response in each row.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_covariates)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return self._mean(self._eta(self._read(X)))

    def predict_mean(self, X: Data, level: float = 0.95) -> pd.DataFrame:
        """Return the mean of the response in each row, with its interval.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_covariates)
        level : float, default=0.95
            The probability of the pointwise interval.

        Returns
        -------
        DataFrame of shape (n_rows, 3)
            The columns ``mean``, ``lower`` and ``upper``.
        """
        return self._band(X, "mean", self._mean, level)

    def predict_params(self, X: Data, level: float | None = None) -> pd.DataFrame:
        """Return the distribution's parameters in each row.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_covariates)
        level : float, optional
            Adds the columns ``NAME_lower`` and ``NAME_upper``, for a pointwise interval of this
            probability.

        Returns
        -------
        DataFrame with n_rows rows
            A column for each parameter.
        """
        frame = self._read(X)
        quantities = {name: partial(self._value, k) for k, name in enumerate(self.terms_)}
        return self._tabulate(frame, quantities, level)

    def predict_quantiles(self, X: Data, quantiles: Any = (0.05, 0.5, 0.95)) -> pd.DataFrame:
        """Return quantiles of the response, with a column for each probability.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_covariates)
        quantiles : float or sequence of float, default=(0.05, 0.5, 0.95)

        Returns
        -------
        DataFrame of shape (n_rows, n_quantiles)
        """
        frame = self._read(X)
        levels = np.atleast_1d(np.asarray(quantiles, dtype=float))
        if levels.ndim != 1 or not ((levels >= 0) & (levels <= 1)).all():
            raise ValueError(f"quantiles must be probabilities from 0 to 1; got {quantiles!r}.")
        values = self._distribution.ppf(levels[:, None], *self._values(self._eta(frame)))
        return pd.DataFrame(values.T, index=frame.index, columns=levels)

    def cdf(self, X: Data, y: Data) -> Array:
        """Return P(Y ≤ y) in each row.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_covariates)
        y : Series or array of shape (n_rows,)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        frame = self._read(X)
        target = self._target(frame, y)
        return self._distribution.cdf(target.values[:, 0], *self._values(self._eta(frame)))

    def score_samples(self, X: Data, y: Data) -> Array:
        """Return each row's log-density, or log-probability if dry or censored; NaN at a gap.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_covariates)
        y : Series or array of shape (n_rows,)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        response, eta = self._observed(X, y)
        return response.loglik(eta)

    def quantile_residuals(self, X: Data, y: Data, random_state: Seed = None) -> Data:
        """Return the normal score of each value's probability: standard normal if the model holds.

        A dry day or a censored value is drawn from its interval of probabilities.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_covariates)
        y : Series or array of shape (n_rows,)
        random_state : int, Generator or RandomState, optional

        Returns
        -------
        Series or ndarray of shape (n_rows,)
        """
        response, eta = self._observed(X, y)
        bounds = response.bounds(response.logit(eta))
        scores = draw_between(bounds, as_generator(random_state)).normal_score
        return self._labelled(X, scores, self._read(X).index)

    def sample(self, X: Data, n_samples: int = 1, *, random_state: Seed = None) -> Data:
        """Draw responses for the rows of ``X``.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_covariates)
        n_samples : int, default=1
            The number of draws for each row.
        random_state : int, Generator or RandomState, optional

        Returns
        -------
        Series or ndarray of shape (n_samples * n_rows,)
            One draw for every row, then the next draw for every row, and so on.
        """
        frame = self._read(X)
        rows = repeat_rows(len(frame), n_samples)
        eta = self._eta(frame)[:, rows]
        gaps = np.isnan(eta).any(axis=0)
        values = self._values(np.nan_to_num(eta))
        draws = self._distribution.sample(as_generator(random_state), len(rows), *values)
        return self._labelled(X, np.where(gaps, np.nan, draws), frame.index[rows])

    def summary(self) -> Summary:
        """Return the fit's criteria, each term's degrees of freedom, and the plain coefficients.

        Returns
        -------
        Summary
            Print it, or show it in a notebook.
        """
        check_is_fitted(self)
        reading = self._describe_record([self.response_name_])
        return Summary(self._title, reading, self._describe_fit(), *self._summary_tables())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor"
        # The score is a log-likelihood, not R².
        tags.regressor_tags = RegressorTags(poor_score=True)
        return tags

    @property
    def _distribution(self) -> Distribution:
        return get_distribution(self.distribution_)

    @property
    def _title(self) -> str:
        return f"{self.response_name_}: {self.distribution_} distribution"

    def _values(self, eta: Array) -> list[Array]:
        return to_values(self._distribution.parameters, eta)

    def _value(self, position: int, eta: Array) -> Array:
        return self._values(eta)[position]

    def _mean(self, eta: Array) -> Array:
        return self._distribution.mean(*self._values(eta))

    def _labelled(self, X: Data, values: Array, index: pd.Index) -> Data:
        return pd.Series(values, index=index, name=self.response_name_) if is_frame(X) else values

    def _target(self, frame: pd.DataFrame, y: Data) -> Table:
        return read_responses(y, 1, frame, type(self).__name__, supports=self.supports_)[0]

    def _observed(self, X: Data, y: Data) -> tuple[Response, Array]:
        frame = self._read(X)
        target = self._target(frame, y)
        return self._response(frame, target), self._eta(frame)

    def _response(self, frame: pd.DataFrame, target: Table, kept: Array | bool = True) -> Response:
        """Return the response, after checking the kept rows."""
        kept = kept & ~np.isnan(target.values[:, 0])
        censored = read_censoring(frame, self.censored, kept)
        require_support(self._distribution, target, kept)
        return Response(self._distribution, target.values[:, 0], censored)

    def _complete_rows(self, frame: pd.DataFrame, target: Table) -> Array:
        """Read the settings, and tell which rows have a response and all covariates."""
        distribution = get_distribution(self.distribution)
        self.distribution_, self.response_name_ = distribution.name, target.names[0]
        self.terms_ = read_terms(
            self.terms, distribution.parameters, f"the {distribution.name} distribution", frame
        )
        require_variation(target)
        return rows_with_covariates(self.terms_, frame) & ~np.isnan(target.values[:, 0])

    def _set_up(
        self, frame: pd.DataFrame, target: Table, weights: Array, kept: Array, calendar: Calendar
    ) -> tuple[Response, list[Design]]:
        """Fit the bases to the kept rows, and return those rows' response and designs."""
        response, frame = self._response(frame, target, kept).take(kept), frame[kept]
        self.terms_ = fit_terms(self.terms_, frame, weights[kept], calendar)
        self.calendar_, self.supports_ = calendar, [read_support(response.y, self.response_name_)]
        # Bernoulli rows are all masses, and any other distribution needs values to find its spread.
        exact = ~(response.from_zero | response.to_one)
        values = response.y if self._distribution.discrete else response.y[exact]
        if not len(values) or np.ptp(values) == 0:
            raise ValueError(
                f"The response {self.response_name_!r} needs at least 2 different values in the "
                "complete rows, besides dry and censored ones. Use more data."
            )
        return response, with_shape_prior(self._distribution, make_designs(self.terms_, frame))
