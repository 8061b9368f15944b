"""Two responses whose margins and dependence change with covariates."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.summary import Summary
from skcopula._interface.types import Array, Data, Seed
from skcopula._record.table import Table, is_frame
from skcopula._running.seeds import as_generator
from skcopula.families import get_family
from skcopula.gam.base import BaseGAM
from skcopula.gam.data import calendar_of, read_responses, repeat_rows, row_weights
from skcopula.gam.dependence import Dependence, observe, read_rotation
from skcopula.gam.distributional import DistributionalGAM
from skcopula.gam.events import RowDistribution, RowMargin
from skcopula.gam.joint import Part, fit_jointly
from skcopula.gam.predictors import (
    fit_terms,
    linear_predictors,
    make_designs,
    read_terms,
    rows_with_covariates,
)
from skcopula.gam.response import Bounds, draw_between
from skcopula.gam.shapes import warn_on_bound
from skcopula.smoothing import Smoothing

_CORNERS = dict(zip(("LL", "LU", "UL", "UU"), product((0, 1), repeat=2), strict=True))


class CopulaGAM(BaseGAM):
    """Two distributional GAMs and a copula that changes with covariates, fitted jointly.

    Dry days and censored values reach the copula as intervals.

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
        terms the dependence is constant.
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
    smoothing_ : ndarray
        The smoothing parameter of each of the copula's penalised terms.
    edf_, loglik_, aic_, bic_ : float
        The whole model's effective number of parameters, log-likelihood and criteria.
    n_obs_, n_iter_ : int
        The complete rows that were used, and the Newton steps of the joint fit.
    calendar_ : Calendar
        That of the rows that were used.
    supports_ : list of Support
        What the record shows of each response. Draws follow the distribution that was named.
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
        """Fit each part alone and then all of them together, leaving out rows with a gap.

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
        targets = read_responses(Y, 2, frame, type(self).__name__)
        weights = row_weights(sample_weight, frame)
        self.margins_ = [self._new_margin(name, frame) for name in ("margin_0", "margin_1")]
        pairs = list(zip(self.margins_, targets, strict=True))
        kept = rows_with_covariates(terms, frame) & (weights > 0)
        for margin, target in pairs:
            kept &= margin._complete_rows(frame, target)
        self.calendar_ = calendar = calendar_of(frame, targets, kept)
        prepared = [m._set_up(frame, target, weights, kept, calendar) for m, target in pairs]
        self.supports_ = [margin.supports_[0] for margin in self.margins_]
        responses, designs = zip(*prepared, strict=True)
        frame, weights = frame[kept], weights[kept]
        self.terms_ = fit_terms(terms, frame, weights, calendar)
        parts = [
            Part(make_designs(self.terms_, frame), self.smoothing),
            *(Part(d, m.smoothing) for d, m in zip(designs, self.margins_, strict=True)),
        ]
        dependence, fit, spans, smoothings = fit_jointly(
            family, rotation, parts, responses, weights
        )
        self.family_, self.rotation_ = family.name, dependence.rotation
        self._store(fit, smoothings[0], fit.loglik, weights, frame)
        for j, margin in enumerate(self.margins_):
            part = fit.part(spans[j + 1])
            eta = linear_predictors(designs[j], part.coef, len(frame))
            margin._store(
                part, smoothings[j + 1], weights @ responses[j].loglik(eta), weights, frame
            )
            warn_on_bound(margin._distribution, eta, margin.response_name_)
        self._warn_unless_converged()
        dependence.warn_at_limits(
            linear_predictors(parts[0].designs, self.coef_, len(frame)), rotation
        )
        return self

    def predict(self, X: Data) -> Array:
        """Return the means of the two responses in each row.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_covariates)

        Returns
        -------
        ndarray of shape (n_rows, 2)
        """
        frame = self._read(X)
        return np.column_stack([margin._mean(margin._eta(frame)) for margin in self.margins_])

    def predict_mean(self, X: Data, level: float | None = 0.95) -> pd.DataFrame:
        """Return each response's mean in each row, with its interval.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_covariates)
        level : float or None, default=0.95
            The probability of the pointwise intervals. None leaves them out.

        Returns
        -------
        DataFrame with n_rows rows
            For each response, the columns ``NAME``, ``NAME_lower`` and ``NAME_upper``.
        """
        frame = self._read(X)
        tables = [m._tabulate(frame, {m.response_name_: m._mean}, level) for m in self.margins_]
        return pd.concat(tables, axis=1)

    def predict_tau(self, X: Data, level: float = 0.95) -> pd.DataFrame:
        """Return Kendall's τ in each row, with its interval.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_covariates)
        level : float, default=0.95
            The probability of the pointwise interval.

        Returns
        -------
        DataFrame of shape (n_rows, 3)
            The columns ``tau``, ``lower`` and ``upper``.
        """
        return self._band(X, "tau", lambda eta: self._dependence.tau(eta), level)

    def predict_tail_dependence(self, X: Data, level: float | None = 0.95) -> pd.DataFrame:
        """Return the coefficients of tail dependence in each row, for the four corners.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_covariates)
        level : float or None, default=0.95
            The probability of the pointwise intervals. None leaves them out.

        Returns
        -------
        DataFrame with n_rows rows
            The columns ``LL``, ``LU``, ``UL`` and ``UU``, each with ``_lower`` and ``_upper``. The
            letters put the first and the second response in the lower or the upper tail.
        """
        frame = self._read(X)
        function = self._dependence.tail_dependence
        quantities = {name: partial(function, corner=corner) for name, corner in _CORNERS.items()}
        return self._tabulate(frame, quantities, level)

    def predict_params(self, X: Data, level: float | None = None) -> pd.DataFrame:
        """Return the parameters of the copula and the margins in each row.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_covariates)
        level : float, optional
            Adds the columns ``NAME_lower`` and ``NAME_upper``, for a pointwise interval of this
            probability.

        Returns
        -------
        DataFrame with n_rows rows
            The copula's parameters, then the margins' as ``RESPONSE_NAME``. With a pair of
            rotations, the column ``rotation`` tells which one applies.
        """
        frame = self._read(X)
        quantities = {name: partial(self._value, k) for k, name in enumerate(self.terms_)}
        table = self._tabulate(frame, quantities, level)
        if isinstance(self.rotation_, tuple):
            table["rotation"] = np.where(self._eta(frame)[0] < 0, *self.rotation_[::-1])
            if level is not None:
                # An interval that holds both signs holds independence, at the lower bound.
                first = self._dependence.family.parameters[0]
                _, lower, upper = self._posterior(frame).band(lambda eta: eta[0], level)
                table.loc[lower * upper < 0, f"{first.name}_lower"] = first.lower
        margins = [
            margin.predict_params(frame, level).add_prefix(f"{margin.response_name_}_")
            for margin in self.margins_
        ]
        return pd.concat([table, *margins], axis=1)

    def predict_probability(self, X: Data, event: dict, given: dict | None = None) -> Array:
        """Return the probability of an event in each row, optionally given another.

        Parameters
        ----------
        X : DataFrame or array
        event, given : dict
            A condition for one response or both, by name or position. A tuple ``(low, high)``
            means low < y ≤ high, with None for no end. A number means y equals it, which has a
            probability of its own only on a dry day. Any number may be an array over the rows.

        Returns
        -------
        ndarray of shape (n_rows,)

        Examples
        --------
        ``event={"prcp": 0, "tmax": (30, None)}`` is a dry day above 30 °C.
        """
        return self._in_rows(self._read(X)).probability(event, given)

    def cdf(self, X: Data, Y: Data) -> Array:
        """Return the probability that both responses are at most their values in ``Y``.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_covariates)
        Y : DataFrame or array of shape (n_rows, 2)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        targets = self._targets(self._read(X), Y)
        event = {j: (None, target.values[:, 0]) for j, target in enumerate(targets)}
        return self.predict_probability(X, event)

    def score_samples(self, X: Data, Y: Data) -> Array:
        """Return each row's joint log-likelihood, margins included; NaN at a gap.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_covariates)
        Y : DataFrame or array of shape (n_rows, 2)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        frame = self._read(X)
        bounds, loglik = self._observed(frame, Y)
        eta = self._eta(frame)
        loglik += 0 * eta.sum(axis=0)
        rows = np.flatnonzero(np.isfinite(loglik))
        loglik[rows] += self._dependence.loglik(observe(bounds, rows), eta[:, rows])
        return loglik

    def quantile_residuals(
        self, X: Data, Y: Data, random_state: Seed = None, conditional: bool = False
    ) -> Data:
        """Return normal scores of both responses, each standard normal if the model holds.

        A dry day or a censored value is drawn from its interval of probabilities.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_covariates)
        Y : DataFrame or array of shape (n_rows, 2)
        random_state : int, Generator or RandomState, optional
        conditional : bool, default=False
            Judge the second response given the first. That also checks the copula: the two columns
            should then be independent.

        Returns
        -------
        DataFrame or ndarray of shape (n_rows, 2)
        """
        frame, rng = self._read(X), as_generator(random_state)
        (first, second), _ = self._observed(frame, Y)
        if conditional:
            second = self._in_rows(frame).condition(first, second)
        scores = [draw_between(bounds, rng).normal_score for bounds in (first, second)]
        return self._labelled(X, scores, frame.index)

    def sample(
        self, X: Data, n_samples: int = 1, *, given: dict | None = None, random_state: Seed = None
    ) -> Data:
        """Draw pairs of responses for the rows of ``X``.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_covariates)
        n_samples : int, default=1
            The number of draws for each row.
        given : dict, optional
            Holds one response to a value or a range, as in `predict_probability`.
        random_state : int, Generator or RandomState, optional

        Returns
        -------
        DataFrame or ndarray of shape (n_samples * n_rows, 2)
            One draw for every row, then the next draw for every row, and so on.
        """
        frame, rng = self._read(X), as_generator(random_state)
        rows = repeat_rows(len(frame), n_samples)
        draws = self._in_rows(frame).sample(rows, given, rng)
        return self._labelled(X, draws, frame.index[rows])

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

    @property
    def _dependence(self) -> Dependence:
        return Dependence(get_family(self.family_), self.rotation_)

    @property
    def _names(self) -> list[str]:
        return [margin.response_name_ for margin in self.margins_]

    def _value(self, position: int, eta: Array) -> Array:
        return self._dependence.values(eta)[position]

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

    def _targets(self, frame: pd.DataFrame, Y: Data) -> list[Table]:
        return read_responses(Y, 2, frame, type(self).__name__, self._names, self.supports_)

    def _observed(self, frame: pd.DataFrame, Y: Data) -> tuple[list[Bounds], Array]:
        """Return the bounds of each response's probability, and the margins' log-likelihood."""
        targets = self._targets(frame, Y)
        bounds, loglik = [], np.zeros(len(frame))
        for margin, target in zip(self.margins_, targets, strict=True):
            response, eta = margin._response(frame, target), margin._eta(frame)
            bounds.append(response.bounds(response.logit(eta)))
            loglik += response.loglik(eta)
        return bounds, loglik

    def _in_rows(self, frame: pd.DataFrame) -> RowDistribution:
        margins = [
            RowMargin(m.response_name_, m._distribution, m._eta(frame)) for m in self.margins_
        ]
        return RowDistribution(margins, self._dependence, self._eta(frame))

    def _labelled(self, X: Data, columns: Sequence[Array], index: pd.Index) -> Data:
        values = np.column_stack(columns)
        return pd.DataFrame(values, index=index, columns=self._names) if is_frame(X) else values
