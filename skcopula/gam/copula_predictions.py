"""What a fitted model of two responses says about new rows."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.types import Array, Data, Seed
from skcopula._record.support import Support
from skcopula._record.table import Table
from skcopula._running.seeds import as_generator
from skcopula.families import get_family
from skcopula.gam.classes import labelled
from skcopula.gam.data import read_responses, repeat_rows, standing_in
from skcopula.gam.dependence import Dependence, Rotation
from skcopula.gam.distributional import DistributionalGAM
from skcopula.gam.drawn import log_mean_of, mean_bounds, mean_of
from skcopula.gam.events import Conditions, RowDistribution, RowMargin, read_conditions
from skcopula.gam.joint_likelihood import JointLikelihood
from skcopula.gam.posterior import SampledGAM
from skcopula.gam.response import Bounds, Response, draw_between
from skcopula.gam.row_model import RowModel
from skcopula.smoothing import spans

_CORNERS = dict(zip(("LL", "LU", "UL", "UU"), product((0, 1), repeat=2), strict=True))


class PairPredictions(SampledGAM):
    """The methods of `CopulaGAM` that use a fit."""

    margin_0: DistributionalGAM
    margin_1: DistributionalGAM
    margins_: list[DistributionalGAM]
    family_: str
    rotation_: Rotation

    def predict(self, X: Data) -> Array:
        """Return what each margin predicts in each row: a mean, or the most probable class.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_covariates)

        Returns
        -------
        ndarray of shape (n_rows, 2)
        """
        frame = self._read(X)
        return np.column_stack([margin.predict(frame) for margin in self.margins_])

    @available_if(lambda self: self._has_classes())
    def predict_proba(self, X: Data) -> list[Array]:
        """Return the probabilities of each response's classes, if both are binary or ordinal.

        `predict_probability` gives those of pairs of classes.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_covariates)

        Returns
        -------
        list of two ndarray of shape (n_rows, n_classes)
            The columns are in the order of ``classes_``.
        """
        frame = self._read(X)
        return [margin.predict_proba(frame) for margin in self.margins_]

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
        tables = [
            m._tabulate(frame, {m.response_name_: m._row_model(frame).mean}, level)
            for m in self.margins_
        ]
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
            signed = self._average(lambda eta: eta[0], frame)
            table["rotation"] = np.where(signed < 0, *self.rotation_[::-1])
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
            probability of its own for a count, a class or a dry day. Classes go by their names.
            Any value may be an array over the rows.

        Returns
        -------
        ndarray of shape (n_rows,)

        Examples
        --------
        ``event={"prcp": 0, "tmax": (30, None)}`` is a dry day above 30 °C.
        """
        frame = self._read(X)
        asked, known = self._conditions(event, "event"), self._conditions(given, "given")
        return self._probability(frame, asked, known)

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
        frame = self._read(X)
        event = {j: (None, target.values[:, 0]) for j, target in enumerate(self._targets(frame, Y))}
        return self._probability(frame, event, {})

    def score_samples(self, X: Data, Y: Data) -> Array:
        """Return each row's joint log-likelihood, margins included.

        A row with one response has that margin's log-likelihood, and a row with none has NaN.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_covariates)
        Y : DataFrame or array of shape (n_rows, 2)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        frame = self._read(X)
        likelihood = JointLikelihood(self._dependence, self._responses(frame, Y))
        return log_mean_of(map(likelihood.loglik, self._observed_etas(frame, likelihood.responses)))

    def quantile_residuals(
        self, X: Data, Y: Data, random_state: Seed = None, conditional: bool = False
    ) -> Data:
        """Return normal scores of both responses, each standard normal if the model holds.

        A dry day, a count, a class or a censored value is drawn from its interval of probabilities.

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
        responses = self._responses(frame, Y)

        def spans_of(eta: Array) -> tuple[Bounds, Bounds]:
            pair = self._in_rows([response.model for response in responses], eta)
            first, second = (r.bounds(m.eta) for r, m in zip(responses, pair.margins, strict=True))
            return first, pair.condition(first, second) if conditional else second

        bounds = mean_bounds(map(spans_of, self._observed_etas(frame, responses)))
        scores = [draw_between((lower, upper), rng).normal_score for lower, upper in bounds]
        return labelled(X, scores, [Support()] * 2, frame.index, self._names)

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
        models, places = self._row_models(frame), rows
        if (picks := self._picks(n_samples, rng)) is None:
            pair = self._in_rows(models, next(self._all_etas([frame] * 3)))
        else:
            eta = np.concatenate([part._eta_of_samples(frame, picks, rng) for part in self._parts])
            pair = self._in_rows([model.take(rows) for model in models], eta, copies=n_samples)
            places = np.arange(len(rows))
        draws = pair.sample(places, self._conditions(given, "given"), rng)
        return labelled(X, draws, self._supports, frame.index[rows], self._names)

    @property
    def classes_(self) -> list[Array]:
        """The classes of each response, if both are binary or ordinal."""
        check_is_fitted(self)
        return [margin.classes_ for margin in self.margins_]

    def _has_classes(self) -> bool:
        return all(hasattr(margin, "predict_proba") for margin in (self.margin_0, self.margin_1))

    @property
    def _dependence(self) -> Dependence:
        return Dependence(get_family(self.family_), self.rotation_)

    @property
    def _names(self) -> list[str]:
        return [margin.response_name_ for margin in self.margins_]

    @property
    def _supports(self) -> list[Support]:
        return [margin._support for margin in self.margins_]

    def _value(self, position: int, eta: Array) -> Array:
        return self._dependence.values(eta)[position]

    def _conditions(self, event: Any, argument: str) -> Conditions:
        return read_conditions(event, argument, self._names, self._supports)

    def _probability(self, frame: pd.DataFrame, asked: Conditions, known: Conditions) -> Array:
        pairs = map(partial(self._in_rows, self._row_models(frame)), self._all_etas([frame] * 3))
        return mean_of(pair.probability(asked, known) for pair in pairs)

    def _targets(self, frame: pd.DataFrame, Y: Data) -> list[Table]:
        discrete = [margin._distribution.discrete for margin in self.margins_]
        return read_responses(Y, discrete, frame, type(self).__name__, self._names, self.supports_)

    def _responses(self, frame: pd.DataFrame, Y: Data) -> list[Response]:
        pairs = zip(self.margins_, self._targets(frame, Y), strict=True)
        return [margin._response(frame, target) for margin, target in pairs]

    def _row_models(self, frame: pd.DataFrame) -> list[RowModel]:
        return [margin._row_model(frame) for margin in self.margins_]

    def _all_etas(self, frames: Sequence[pd.DataFrame]) -> Iterator[Array]:
        """Yield the predictors of the copula and of each margin, given the covariates of each."""
        etas = [part._etas(frame) for part, frame in zip(self._parts, frames, strict=True)]
        return map(np.concatenate, zip(*etas, strict=True))

    def _observed_etas(self, frame: pd.DataFrame, responses: Sequence[Response]) -> Iterator[Array]:
        """Yield all the predictors. Those of a part mean nothing where it has no response."""
        one, other = (response.present for response in responses)
        return self._all_etas([standing_in(frame, used) for used in (one & other, one, other)])

    def _in_rows(self, models: Sequence[RowModel], eta: Array, copies: int = 1) -> RowDistribution:
        own, *others = spans([len(part.terms_) for part in self._parts])
        margins = [
            RowMargin(name, model, eta[span], copies)
            for name, model, span in zip(self._names, models, others, strict=True)
        ]
        return RowDistribution(margins, self._dependence, eta[own])
