"""What a fitted model of one response says about new rows."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.types import Array, Data, Seed
from skcopula._record.dtypes import typed_frame
from skcopula._record.support import Support
from skcopula._record.table import Table, is_frame
from skcopula._running.seeds import as_generator
from skcopula.distributions import Distribution
from skcopula.gam.classes import as_recorded, is_named, labelled
from skcopula.gam.data import read_censoring, read_responses, repeat_rows, require_support
from skcopula.gam.drawn import log_mean_of, mean_bounds, mean_of, mixture_quantile
from skcopula.gam.posterior import SampledGAM
from skcopula.gam.response import Response, draw_between
from skcopula.gam.row_model import RowModel, find_distribution, read_row_model

_MIXED_ROWS = 1024  # whose parameters are held under many draws at once


class ResponsePredictions(SampledGAM):
    """The methods of `DistributionalGAM` that use a fit."""

    distribution: str
    censored: str | int | None
    offset: str | int | None
    exposure: str | int | None
    trials: int | str | None
    distribution_: str
    response_name_: str

    def predict(self, X: Data) -> Array:
        """Return the mean of the response in each row, or its most probable class.

        The class is given for an ordinal response, and for a binary one whose classes have names.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_covariates)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        frame = self._read(X)
        if self.distribution_ != "ordinal" and not is_named(self._support):
            return self._average(self._row_model(frame).mean, frame)
        chances = self._chances(frame)
        levels = self._levels[chances.argmax(axis=1)] + 0 * chances.sum(axis=1)
        return as_recorded(levels, self._support)

    @available_if(lambda self: self._has_classes())
    def predict_proba(self, X: Data) -> Array:
        """Return the probability of each class, for a binary or an ordinal response.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_covariates)

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The columns are in the order of ``classes_``.
        """
        return self._chances(self._read(X))[:, self._class_order]

    def predict_mean(self, X: Data, level: float = 0.95) -> pd.DataFrame:
        """Return the mean of the response in each row, with its interval.

        Classes that have names count as 0, 1, 2, ...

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
        return self._band(X, "mean", self._row_model(self._read(X)).mean, level)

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
        model = self._row_model(frame)
        quantities = {name: partial(model.value, k) for k, name in enumerate(self.terms_)}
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
        size = _MIXED_ROWS if self._has_draws else len(frame)
        blocks = (frame.iloc[start : start + size] for start in range(0, len(frame), size))
        values = np.hstack([self._quantiles(block, levels) for block in blocks])
        supports = [self._support] * len(levels) if is_named(self._support) else []
        return typed_frame(values.T, supports, frame.index, levels)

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
        model, values = self._row_model(frame), self._target(frame, y).values[:, 0]
        params = map(model.values, self._etas(frame))
        return mean_of(model.distribution.cdf(values, *each) for each in params)

    def score_samples(self, X: Data, y: Data) -> Array:
        """Return each row's log-density, or log-probability at a mass or if censored; NaN at a gap.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_covariates)
        y : Series or array of shape (n_rows,)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        frame = self._read(X)
        response = self._response(frame, self._target(frame, y))
        return log_mean_of(map(response.loglik, self._etas(frame)))

    def quantile_residuals(self, X: Data, y: Data, random_state: Seed = None) -> Data:
        """Return the normal score of each value's probability: standard normal if the model holds.

        A dry day, a count, a class or a censored value is drawn from its interval of probabilities.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_covariates)
        y : Series or array of shape (n_rows,)
        random_state : int, Generator or RandomState, optional

        Returns
        -------
        Series or ndarray of shape (n_rows,)
        """
        frame = self._read(X)
        response = self._response(frame, self._target(frame, y))
        lower, upper = mean_bounds(map(response.bounds, self._etas(frame)))
        scores = draw_between((lower, upper), as_generator(random_state)).normal_score
        return pd.Series(scores, frame.index, name=self.response_name_) if is_frame(X) else scores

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
        frame, rng = self._read(X), as_generator(random_state)
        rows = repeat_rows(len(frame), n_samples)
        picks = self._picks(n_samples, rng)
        eta = (
            self._eta(frame)[:, rows] if picks is None else self._eta_of_samples(frame, picks, rng)
        )
        values = self._row_model(frame).take(rows).values(eta)
        known, draws = ~np.isnan(sum(values)), np.full(len(rows), np.nan)
        draws[known] = self._distribution.sample(rng, known.sum(), *(v[known] for v in values))
        table = labelled(X, [draws], [self._support], frame.index[rows], [self.response_name_])
        return table.iloc[:, 0] if is_frame(X) else table[:, 0]

    @property
    def classes_(self) -> Array:
        """The classes of a binary or an ordinal response."""
        if not self._has_classes():
            raise AttributeError("Only a binary or an ordinal response has classes_.")
        check_is_fitted(self)
        return self._classes[self._class_order]

    def _is_binary(self) -> bool:
        with suppress(ValueError):  # fit reports an unknown name
            name = find_distribution(self.distribution).name
            return name == "bernoulli" or (name == "binomial" and self.trials is None)
        return False

    def _has_classes(self) -> bool:
        return self._is_binary() or str(self.distribution).lower() == "ordinal"

    @property
    def _distribution(self) -> Distribution:
        return find_distribution(self.distribution_, self._support.levels)

    @property
    def _support(self) -> Support:
        """The response's support, which a model saved by release 0.1 does not know."""
        return self.supports_[0] if self.supports_ else Support()

    @property
    def _levels(self) -> Array:
        return np.array(self._support.levels if self.distribution_ == "ordinal" else (0.0, 1.0))

    @property
    def _classes(self) -> Array:
        """The classes from the lowest to the highest, in the record's type."""
        return typed_frame(self._levels[:, None], [self._support])[0].to_numpy()

    @property
    def _class_order(self) -> Array | slice:
        """Two classes are listed by name, as scikit-learn's scorers expect of a classifier."""
        return np.argsort(self._classes) if self._is_binary() else slice(None)

    def _chances(self, frame: pd.DataFrame) -> Array:
        model, levels = self._row_model(frame), self._levels[:, None, None]
        return self._average(
            lambda eta: np.exp(model.distribution.logpdf(levels, *model.values(eta))), frame
        ).T

    def _quantiles(self, frame: pd.DataFrame, levels: Array) -> Array:
        """Return the quantiles, with a row for each level."""
        params = self._row_model(frame).values(np.stack(list(self._etas(frame)), axis=1))
        return np.array([mixture_quantile(self._distribution, p, params) for p in levels])

    def _row_model(self, frame: pd.DataFrame) -> RowModel:
        return read_row_model(self._distribution, frame, self.offset, self.exposure, self.trials)

    def _target(self, frame: pd.DataFrame, y: Data) -> Table:
        discrete = [self._distribution.discrete]
        return read_responses(y, discrete, frame, type(self).__name__, supports=self.supports_)[0]

    def _response(self, frame: pd.DataFrame, target: Table, kept: Array | bool = True) -> Response:
        """Return the response, after checking the kept rows; the others become gaps."""
        model, y = self._row_model(frame), target.values[:, 0]
        kept = kept & ~np.isnan(y + model.gaps)
        censored = read_censoring(frame, self.censored, kept)
        require_support(model, target, kept)
        return Response(model, np.where(kept, y, np.nan), censored)
