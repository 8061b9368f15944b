"""Regression for every parameter of a distribution."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.summary import Summary
from skcopula._interface.types import Array, Data
from skcopula._record.calendar import Calendar
from skcopula._record.table import Table, require_variation
from skcopula.gam.class_order import warn_of_wrong_order
from skcopula.gam.classes import fitted_support
from skcopula.gam.data import read_responses, row_weights, some_rows, standing_in, when_fitted
from skcopula.gam.default_terms import default_terms
from skcopula.gam.distributional_predictions import ResponsePredictions
from skcopula.gam.joint import Part
from skcopula.gam.posterior import Problem
from skcopula.gam.predictors import (
    fit_terms,
    linear_predictors,
    make_designs,
    read_terms,
    rows_with_covariates,
)
from skcopula.gam.response import Response
from skcopula.gam.row_model import find_distribution, free_parameters
from skcopula.gam.shapes import warn_on_bound, with_shape_prior
from skcopula.smoothing import Design, Smoothing


class DistributionalGAM(ResponsePredictions):
    """A distribution whose parameters are additive functions of covariates.

    Parameters
    ----------
    distribution : str, default="normal"
        For measurements, such as ``"gamma"`` or ``"gev"``; with a mass at zero, such as
        ``"zero_inflated_gamma"`` or ``"tweedie"``; for counts, ``"poisson"``,
        ``"negative_binomial"``, their ``"zero_inflated_"`` forms and ``"binomial"``; and for
        classes, ``"bernoulli"`` and ``"ordinal"``.
    terms : dict, list, "auto" or None, default="auto"
        A list of terms for each parameter that varies, such as
        ``{"mu": [Smooth("year")], "sigma": [Seasonal()]}``. The others are constant. A bare list
        is for the first parameter. "auto" gives that one a term for each column of ``X``: a
        smooth for numbers, and an effect for each level of text. With None nothing varies.
    smoothing : {"reml", "aic"}, float or list of float, default="reml"
        The criterion that chooses the smoothing parameters, or their values: one for all
        penalised terms, or one for each in the order of ``results_``.
    censored : str or int, optional
        A column of ``X`` that is true where the real value is only known to exceed ``y``. Only
        fitting, scoring and residuals need it.
    offset : str or int, optional
        A column of ``X`` that is added to the first parameter's predictor, on the link's scale.
    exposure : str or int, optional
        A column of ``X`` that multiplies the mean, such as the hours or the area of a count. It is
        an offset of its logarithm.
    trials : int or str, optional
        For ``"binomial"``: the number of trials, or the name of the column of ``X`` that has each
        row's. The default is 1.

    Attributes
    ----------
    terms_ : dict
        The fitted terms of each parameter.
    coef_, covariance_, coef_edf_ : ndarray
        The coefficients, parameter by parameter with the intercept first, their posterior
        covariance, and their effective degrees of freedom.
    inflation_ : float
        The most by which the memory of dated rows has multiplied a term's variance; 1 without any.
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
    classes_ : ndarray
        The classes of a binary or ordinal response, in the order of `predict_proba`.
    draws_, smoothing_draws_ : ndarray
        After `sample_posterior`: a row for each draw, laid out as ``coef_`` and ``smoothing_``.
    diagnostics_ : DataFrame
        After `sample_posterior`: the mean, sd, split R-hat and effective sample size of each
        coefficient, and of the logarithm of each smoothing parameter.
    converged_ : bool

    See Also
    --------
    CopulaGAM : Two of these, joined by a copula.
    Smooth, Seasonal, Tensor, Linear, Factor, RandomEffect : The terms.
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
        terms: Any = "auto",
        smoothing: Smoothing = "reml",
        censored: str | int | None = None,
        offset: str | int | None = None,
        exposure: str | int | None = None,
        trials: int | str | None = None,
    ):
        self.distribution = distribution
        self.terms = terms
        self.smoothing = smoothing
        self.censored = censored
        self.offset = offset
        self.exposure = exposure
        self.trials = trials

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
        (target,) = read_responses(y, [self._is_discrete], frame, type(self).__name__)
        weights = row_weights(sample_weight, frame)
        kept = self._complete_rows(frame, target, weights)
        calendar, dated = when_fitted(frame, [target], kept)
        response, designs = self._set_up(frame, target, weights, kept, kept, calendar)
        fit = response.fit(designs, weights[kept], self.smoothing, dated)
        self._store(fit, fit.smoothing, fit.loglik, weights[kept], some_rows(frame, kept))
        self._warn_unless_converged()
        eta = linear_predictors(designs, fit.coef, self.n_obs_)
        warn_on_bound(response.model.parameters, eta, self.response_name_)
        warn_of_wrong_order(self, response, designs, weights[kept])
        return self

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
        # scikit-learn's scorers take classes to be sorted by name, which ordinal ones are not. The
        # score is a log-likelihood in either case.
        if self._is_binary():
            tags.estimator_type = "classifier"
            tags.classifier_tags = ClassifierTags(poor_score=True, multi_class=False)
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags(poor_score=True)
        return tags

    @property
    def _title(self) -> str:
        settings = {"offset": self.offset, "exposure": self.exposure, "trials": self.trials}
        notes = [f", {name}={value!r}" for name, value in settings.items() if value is not None]
        return f"{self.response_name_}: {self.distribution_} distribution{''.join(notes)}"

    @property
    def _is_discrete(self) -> bool:
        return find_distribution(self.distribution).discrete

    @property
    def _setting_columns(self) -> list[str | int]:
        """The columns of ``X`` that the model uses without a term."""
        trials = self.trials if isinstance(self.trials, str) else None
        return [c for c in (self.censored, self.offset, self.exposure, trials) if c is not None]

    def _read_settings(self, frame: pd.DataFrame, target: Table, rows: Array) -> None:
        """Settle the distribution and the support, for the rows to be fitted."""
        self.response_name_, values = target.names[0], target.values[rows, 0]
        distribution = find_distribution(self.distribution)
        if distribution.name == "ordinal" and len(levels := np.unique(values)) > 1:
            distribution = find_distribution("ordinal", levels.tolist())
        self.distribution_ = distribution.name
        self.supports_ = [fitted_support(distribution, target, rows)]

    def _complete_rows(
        self,
        frame: pd.DataFrame,
        target: Table,
        weights: Array,
        choose: bool = True,
        used: Sequence[str | int] = (),
    ) -> Array:
        """Read the settings, and tell which rows have a weight, a response and all covariates.

        If it may ``choose``, "auto" gives a term to each column that is not otherwise ``used``.
        """
        rows = ~np.isnan(target.values[:, 0]) & (weights > 0)
        self._read_settings(frame, target, rows)
        terms = self.terms
        if terms == "auto":
            used = [*self._setting_columns, *used]
            terms = default_terms(frame, rows, weights, used) if choose else None
        what = f"the {self.distribution_} distribution"
        self.terms_ = read_terms(terms, free_parameters(self._distribution), what, frame)
        require_variation(target)
        return self._usable_rows(frame, target, weights)

    def _usable_rows(self, frame: pd.DataFrame, target: Table, weights: Array) -> Array:
        present = ~np.isnan(target.values[:, 0] + self._row_model(frame).gaps)
        return present & (weights > 0) & rows_with_covariates(self.terms_, frame)

    def _set_up(
        self,
        frame: pd.DataFrame,
        target: Table,
        weights: Array,
        own: Array,
        kept: Array,
        calendar: Calendar,
    ) -> tuple[Response, list[Design]]:
        """Fit the bases to this response's `own` rows; return it and its designs in the `kept`."""
        if (own != ~np.isnan(target.values[:, 0])).any():
            self._read_settings(frame, target, own)
            # An ordinal class may have gone with the rows, and its parameter with it.
            self.terms_ = {p.name: self.terms_[p.name] for p in free_parameters(self._distribution)}
        response = self._response(frame, target, own).take(kept)
        self.calendar_ = calendar
        self.terms_ = fit_terms(self.terms_, some_rows(frame, own), weights[own], calendar)
        # Discrete rows are all masses, and any other distribution needs values to find its spread.
        exact = self._is_discrete | ~(response.from_zero | response.to_one)
        values = response.y[exact & response.present]
        if not len(values) or np.ptp(values) == 0:
            raise ValueError(
                f"The response {self.response_name_!r} needs at least 2 different values in the "
                "complete rows, besides dry and censored ones. Use more data."
            )
        return response, self._designs(some_rows(frame, kept), response)

    def _designs(
        self, frame: pd.DataFrame, response: Response, drawn: bool = False
    ) -> list[Design]:
        designs = make_designs(self.terms_, standing_in(frame, response.present))
        return with_shape_prior(response.model.parameters, designs, always=drawn)

    def _problem(self, frame: pd.DataFrame, y: Data, weights: Array) -> tuple[Problem, Array]:
        target = self._target(frame, y)
        kept = self._usable_rows(frame, target, weights)
        response = self._response(frame, target, kept).take(kept)
        part = Part(self._designs(frame[kept], response, drawn=True), self.smoothing)
        return Problem(response, [part], *response.prior_scales(weights[kept])), kept
