"""Two responses whose margins and dependence change with covariates."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.summary import Summary
from skcopula._interface.types import Array, Data
from skcopula.families import get_family
from skcopula.gam.class_order import warn_of_wrong_order
from skcopula.gam.copula_predictions import PairPredictions
from skcopula.gam.data import read_responses, row_weights, standing_in, when_fitted
from skcopula.gam.dependence import read_rotation
from skcopula.gam.distributional import DistributionalGAM
from skcopula.gam.joint import Part, fit_jointly
from skcopula.gam.joint_likelihood import JointLikelihood
from skcopula.gam.posterior import Problem
from skcopula.gam.predictors import (
    Terms,
    fit_terms,
    linear_predictors,
    make_designs,
    read_terms,
    rows_with_covariates,
)
from skcopula.gam.shapes import warn_on_bound
from skcopula.smoothing import Smoothing

_FEWEST_PAIRS = 3


class CopulaGAM(PairPredictions):
    """Two distributional GAMs and a copula that changes with covariates, fitted jointly.

    Dry days, counts, classes and censored values reach the copula as intervals. A row with one
    response contributes that margin's likelihood.

    Parameters
    ----------
    margin_0, margin_1 : DistributionalGAM
        The models of the two columns of ``Y``.
    family : str, default="gaussian"
        Any family of `RotatedCopula`.
    rotation : "auto", int or (int, int), default="auto"
        0, 90, 180 or 270. A pair such as ``(0, 90)`` lets a one-sided family change sign: 0 or 180
        applies where dependence is positive, and 90 or 270 where it is negative. "auto" chooses
        among rotations and pairs by AIC.
    terms : list or dict, optional
        The terms of the family's first parameter, or a list for each parameter by name. Without
        terms the dependence is constant. Margins with ``terms="auto"`` use the columns of ``X`` if
        no part of the model names a term, and are constant otherwise.
    smoothing : {"reml", "aic"}, float or list of float, default="reml"
        A criterion chooses the smoothing of the whole model, except in a margin that asks for
        "aic" or numbers. Numbers fix that of the copula's terms, and each margin then has its own.

    Attributes
    ----------
    margins_ : list of DistributionalGAM
        The margins, with the coefficients of the joint fit.
    family_ : str
    rotation_ : int or (int, int)
    terms_ : dict
        The fitted terms of each parameter of the copula.
    coef_, covariance_, coef_edf_ : ndarray
        The coefficients of the copula and then of each margin, their posterior covariance, and
        their effective degrees of freedom.
    inflation_ : float
        The most by which the memory of dated rows has multiplied a term's variance; 1 without any.
    smoothing_ : ndarray
        The smoothing parameter of each of the copula's penalised terms.
    edf_, loglik_, aic_, bic_ : float
        The whole model's effective number of parameters, log-likelihood and criteria.
    n_obs_, n_iter_ : int
        The rows that were used, with one response or both, and the Newton steps of the joint fit.
    calendar_ : Calendar
        That of the rows that were used.
    supports_ : list of Support
        What the record shows of each response. Draws follow the distribution that was named.
    draws_, smoothing_draws_ : ndarray
        After `sample_posterior`: a row for each draw, laid out as ``coef_`` and ``smoothing_``.
    diagnostics_ : DataFrame
        After `sample_posterior`: the mean, sd, split R-hat and effective sample size of each
        coefficient, and of the logarithm of each smoothing parameter.
    converged_ : bool

    See Also
    --------
    DistributionalGAM : The model of one response.
    SeasonalCopula : A copula that follows the year, as the last step of a pipeline.

    References
    ----------
    Simpson, G., "Estimating the time-varying correlation between time series using copula
    distributional models", talk at vISEC2020, June 2020.

    Examples
    --------
    >>> from skcopula import Seasonal
    >>> from skcopula.datasets import load_fort_collins
    >>> record = load_fort_collins().loc["1995":, ["tmin", "tmax"]]
    >>> margin = DistributionalGAM("normal", [Seasonal()])
    >>> model = CopulaGAM(margin, margin, terms=[Seasonal()]).fit(record[[]], record)
    >>> list(model.predict_tau(record[[]]))
    ['tau', 'lower', 'upper']
    """

    _saved = "margins_ family_ rotation_"

    def __init__(
        self,
        margin_0: DistributionalGAM,
        margin_1: DistributionalGAM,
        family: str = "gaussian",
        rotation: str | int | tuple[int, int] = "auto",
        terms: Any = None,
        smoothing: Smoothing = "reml",
    ):
        self.margin_0 = margin_0
        self.margin_1 = margin_1
        self.family = family
        self.rotation = rotation
        self.terms = terms
        self.smoothing = smoothing

    def fit(self, X: Data, Y: Data, sample_weight: Data = None) -> Self:
        """Fit each part alone and then all of them together.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_covariates)
            A dated frame needs no columns for `Seasonal`.
        Y : DataFrame or array of shape (n_rows, 2)
            Paired with ``X`` by date if both have dates, and otherwise by position.
        sample_weight : array of shape (n_rows,), optional
            How many times each row counts.

        Returns
        -------
        self
        """
        family = get_family(self.family)
        rotation = read_rotation(self.rotation, family)
        frame = self._begin(X)
        terms = read_terms(self.terms, family.parameters, f"the {family.name} copula", frame)
        self.margins_ = [self._new_margin(name, frame) for name in ("margin_0", "margin_1")]
        discrete = [margin._is_discrete for margin in self.margins_]
        targets = read_responses(Y, discrete, frame, type(self).__name__)
        weights = row_weights(sample_weight, frame)
        pairs = list(zip(self.margins_, targets, strict=True))
        choose = not self.terms and all(m.terms == "auto" or not m.terms for m in self.margins_)
        taken = [column for margin in self.margins_ for column in margin._setting_columns]
        usable = [m._complete_rows(frame, y, weights, choose, taken) for m, y in pairs]
        used = _rows_in_use(usable, terms, frame)
        kept, both = used[0] | used[1], used[0] & used[1]
        calendar, dated = when_fitted(frame, targets, kept)
        self.calendar_ = calendar
        prepared = [
            margin._set_up(frame, target, weights, own, kept, calendar)
            for (margin, target), own in zip(pairs, used, strict=True)
        ]
        self.supports_ = [margin.supports_[0] for margin in self.margins_]
        responses, designs = zip(*prepared, strict=True)
        _require_overlap(both, self._names)
        self.terms_ = fit_terms(terms, frame[both], weights[both], calendar)
        frame, weights = frame[kept], weights[kept]
        paired = standing_in(frame, both[kept])
        parts = [
            Part(make_designs(self.terms_, paired), self.smoothing),
            *(Part(d, m.smoothing) for d, m in zip(designs, self.margins_, strict=True)),
        ]
        dependence, fit, spans, smoothings = fit_jointly(
            family, rotation, parts, responses, weights, dated
        )
        self.family_, self.rotation_ = family.name, dependence.rotation
        self._store(fit, smoothings[0], fit.loglik, weights, paired)
        for j, margin in enumerate(self.margins_):
            part = fit.part(spans[j + 1])
            eta = linear_predictors(designs[j], part.coef, len(frame))
            own = responses[j].present
            loglik = weights[own] @ responses[j].loglik(eta)[own]
            margin._store(part, smoothings[j + 1], loglik, weights[own], standing_in(frame, own))
            warn_on_bound(responses[j].model.parameters, eta[:, own], margin.response_name_)
            warn_of_wrong_order(margin, responses[j], designs[j], weights)
        self._warn_unless_converged()
        dependence.warn_at_limits(
            linear_predictors(parts[0].designs, self.coef_, len(frame)), rotation
        )
        return self

    def summary(self) -> Summary:
        """Return the fit's criteria, and the terms and plain coefficients of each part.

        Returns
        -------
        Summary
            Print it, or show it in a notebook.
        """
        check_is_fitted(self)
        rotation = f", rotated {self.rotation_}°" if self.rotation_ else ""
        if isinstance(self.rotation_, tuple):
            rotation = ", rotated {}° where τ > 0 and {}° where τ < 0".format(*self.rotation_)
        copula = Summary(f"Dependence: {self.family_} copula{rotation}", *self._summary_tables())
        margins = [Summary(margin._title, *margin._summary_tables()) for margin in self.margins_]
        title = "Copula GAM of {} and {}".format(*self._names)
        reading = self._describe_record(self._names)
        return Summary(title, reading, self._describe_fit(), copula, *margins)

    @property
    def results_(self) -> pd.DataFrame:
        """The effective degrees of freedom of every term, in the copula and in each margin."""
        parts = [("copula", self), *zip(self._names, self.margins_, strict=True)]
        rows = [(name, *row) for name, part in parts for row in part._term_table().to_numpy()]
        return pd.DataFrame(rows, columns=["part", *self._term_table().columns])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output, tags.target_tags.single_output = True, False
        return tags

    def _new_margin(self, name: str, frame: pd.DataFrame) -> DistributionalGAM:
        margin = getattr(self, name)
        if not isinstance(margin, DistributionalGAM):
            raise ValueError(
                f"{name} must be a DistributionalGAM, such as DistributionalGAM('gamma'); "
                f"got {margin!r}."
            )
        margin = clone(margin)
        margin._begin(frame)
        return margin

    def _problem(self, frame: pd.DataFrame, Y: Data, weights: Array) -> tuple[Problem, Array]:
        pairs = list(zip(self.margins_, self._targets(frame, Y), strict=True))
        usable = [margin._usable_rows(frame, target, weights) for margin, target in pairs]
        used = _rows_in_use(usable, self.terms_, frame)
        kept = used[0] | used[1]
        responses = [
            margin._response(frame, target, own).take(kept)
            for (margin, target), own in zip(pairs, used, strict=True)
        ]
        likelihood, frame = JointLikelihood(self._dependence, responses), frame[kept]
        parts = [
            Part(make_designs(self.terms_, standing_in(frame, likelihood.both)), self.smoothing)
        ]
        scales = [self._dependence.prior_scales()]
        for margin, response in zip(self.margins_, responses, strict=True):
            parts.append(Part(margin._designs(frame, response, drawn=True), margin.smoothing))
            scales.append(response.prior_scales(weights[kept]))
        return Problem(likelihood, parts, *np.hstack(scales)), kept


def _rows_in_use(usable: list[Array], terms: Terms, frame: pd.DataFrame) -> list[Array]:
    """Return each margin's rows, less those in which the dependence of both lacks a covariate."""
    known = ~(usable[0] & usable[1]) | rows_with_covariates(terms, frame)
    return [rows & known for rows in usable]


def _require_overlap(both: Array, names: list[str]) -> None:
    if both.sum() < _FEWEST_PAIRS:
        raise ValueError(
            f"Too few rows: {names[0]!r} and {names[1]!r} are recorded together in {both.sum()}, "
            "which cannot show their dependence. Fit a DistributionalGAM to each, or use more data."
        )
