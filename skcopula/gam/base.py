"""What the two GAMs share: fitted predictors, their terms, and criteria."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.arguments import check_choice
from skcopula._interface.scores import mean_score
from skcopula._interface.types import Array, Data
from skcopula._record.calendar import Calendar
from skcopula._record.memory import in_words
from skcopula._record.support import Support, how_read
from skcopula.gam.data import read_covariates, row_weights
from skcopula.gam.predictors import (
    Located,
    Posterior,
    Terms,
    critical_value,
    linear_predictors,
    locate,
    make_designs,
    predictor_sizes,
    unseen_variances,
)
from skcopula.gam.settings import nested_params, with_nested
from skcopula.gam.summary import judge_terms, summary_parts, term_table
from skcopula.persistence import Saveable
from skcopula.smoothing import PenalizedFit, RandomEffect, row_covariances, spans

Quantities = Mapping[str, Callable[[Array], Array]]

# A model with levels and more coefficients than this keeps its covariance in the compact form.
_MOST_DENSE = 500


class BaseGAM(Saveable, BaseEstimator, ABC):
    """A model whose own predictors, listed in ``terms_``, have the first coefficients."""

    _saved = """
        terms_ coef_ covariance_ coef_edf_ smoothing_ edf_ converged_ n_iter_ loglik_ n_obs_ aic_
        bic_ calendar_ supports_ term_tests_ inflation_
    """

    terms_: Terms
    calendar_: Calendar
    supports_: list[Support]

    @abstractmethod
    def score_samples(self, X: Data, y: Data) -> Array:
        """Return the log-likelihood of each row."""

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """Return the mean log-likelihood of the rows that have one; higher is better.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_covariates)
        y : array-like of shape (n_rows,), or (n_rows, 2) for two responses
        sample_weight : array of shape (n_rows,), optional
            How many times each row counts.

        Returns
        -------
        float
        """
        loglik = self.score_samples(X, y)
        return mean_score(loglik, row_weights(sample_weight, self._read(X)))

    def aic(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """Return Akaike's criterion, with the effective degrees of freedom; lower is better.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_covariates)
        y : array-like of shape (n_rows,), or (n_rows, 2) for two responses
        sample_weight : array of shape (n_rows,), optional
            How many times each row counts.

        Returns
        -------
        float
        """
        return -2 * self._total(X, y, sample_weight)[0] + 2 * self.edf_

    def bic(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """Return the Bayesian criterion, with the effective degrees of freedom; lower is better.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_covariates)
        y : array-like of shape (n_rows,), or (n_rows, 2) for two responses
        sample_weight : array of shape (n_rows,), optional
            How many times each row counts.

        Returns
        -------
        float
        """
        loglik, n_obs = self._total(X, y, sample_weight)
        return -2 * loglik + float(np.log(n_obs)) * self.edf_

    def predict_term(
        self, parameter: str, term: int = 0, X: Data = None, level: float = 0.95
    ) -> pd.DataFrame:
        """Return what one term adds to a parameter's predictor, on the scale of the link.

        Parameters
        ----------
        parameter : str
        term : int, default=0
            The position among that parameter's terms.
        X : DataFrame or array, optional
            By default, a grid over the range of the term's covariate.
        level : float, default=0.95
            The probability of the pointwise interval.

        Returns
        -------
        DataFrame
            The columns ``effect``, ``lower`` and ``upper``, indexed by the covariates. On the grid,
            a term ``by`` a number or a random slope gives the effect of one unit.
        """
        check_is_fitted(self)
        check_choice("parameter", parameter, [name for name in self.terms_ if self.terms_[name]])
        found = [each for each in locate(self.terms_) if each.parameter == parameter]
        check_choice("term", term, range(len(found)))
        fitted = found[term].term
        values = fitted.grid() if X is None else fitted.read(read_covariates(X, self))
        effect, lower, upper = self._term_band(found[term], values, level)
        covariates = list(values) if isinstance(values, tuple) else [values]
        index = pd.MultiIndex.from_arrays(covariates, names=fitted.labels)
        # On its grid, a multiplier is one unit throughout.
        is_plain = len(covariates) == 1 or (X is None and len(index.levels[1]) == 1)
        return pd.DataFrame(
            {"effect": effect, "lower": lower, "upper": upper},
            index=index.get_level_values(0) if is_plain else index,
        )

    @property
    def results_(self) -> pd.DataFrame:
        """Each term's degrees of freedom, p-value, random effect's sd and check of its basis."""
        return self._term_table()

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters, with the terms' own under names such as ``terms__mu__0__k``.

        Parameters
        ----------
        deep : bool, default=True
            Whether to include those of the terms and margins.

        Returns
        -------
        dict
        """
        params = super().get_params(deep)
        return params | nested_params(params["terms"], "terms") if deep else params

    def set_params(self, **params: Any) -> Self:
        """Set parameters, such as ``terms__0__k`` for the first of a list of terms.

        Parameters
        ----------
        **params : dict

        Returns
        -------
        self
        """
        nested = {key: params.pop(key) for key in sorted(params) if key.startswith("terms__")}
        super().set_params(**params)
        for key, value in nested.items():
            self.terms: Any = with_nested(self.terms, key.split("__")[1:], value)
        return self

    def _term_table(self) -> pd.DataFrame:
        return term_table(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def _begin(self, X: Data) -> pd.DataFrame:
        """Forget any earlier fit, which a failed one would leave half replaced, and read X."""
        if self.__sklearn_is_fitted__():
            del self.coef_
        return read_covariates(X, self, reset=True)

    def _store(
        self,
        fit: PenalizedFit,
        smoothing: Array,
        loglik: float,
        weights: Array,
        frame: pd.DataFrame,
    ) -> None:
        """Keep a fit; ``frame`` has the rows of its scores, and ``weights`` those that count."""
        self.term_tests_ = judge_terms(self.terms_, fit, frame, weights.sum())
        self.coef_, self.coef_edf_ = fit.coef, fit.edf
        is_small = len(fit.coef) <= _MOST_DENSE
        self.covariance_ = np.asarray(fit.covariance) if is_small else fit.covariance
        self.smoothing_, self.edf_ = smoothing, float(fit.edf.sum())
        self.inflation_ = float(fit.inflation.max(initial=1))
        self.converged_, self.n_iter_ = fit.converged, fit.n_iter
        self.loglik_, self.n_obs_ = float(loglik), len(weights)
        self.aic_ = -2 * self.loglik_ + 2 * self.edf_
        self.bic_ = -2 * self.loglik_ + float(np.log(weights.sum())) * self.edf_

    def _warn_unless_converged(self) -> None:
        if not self.converged_:
            warnings.warn(
                f"{type(self).__name__} stopped after {self.n_iter_} steps without converging. "
                "The model may be too flexible for the data: lower k, leave out terms, or fix "
                "the smoothing at a larger value.",
                ConvergenceWarning,
                stacklevel=3,
            )

    def _total(self, X: Data, y: Data, sample_weight: Data) -> tuple[float, float]:
        """Return the weighted log-likelihood of the complete rows, and their weight."""
        loglik = self.score_samples(X, y)
        weights = row_weights(sample_weight, self._read(X))
        n_obs = float(weights[~np.isnan(loglik)].sum())
        return n_obs * mean_score(loglik, weights), n_obs

    def _read(self, X: Data) -> pd.DataFrame:
        check_is_fitted(self)
        return read_covariates(X, self)

    def _spans(self) -> list[slice]:
        return spans(predictor_sizes(self.terms_))

    def _eta(self, frame: pd.DataFrame) -> Array:
        """Return the predictors, of shape (K, n)."""
        return linear_predictors(make_designs(self.terms_, frame), self.coef_, len(frame))

    def _posterior(self, frame: pd.DataFrame) -> Posterior:
        designs = make_designs(self.terms_, frame)
        matrices = [design.matrix for design in designs]
        covariance = row_covariances(self.covariance_, matrices, self._spans(), len(frame))
        own = np.arange(len(designs))
        covariance[own, own] += unseen_variances(self.terms_, self.smoothing_, frame)
        return Posterior(linear_predictors(designs, self.coef_, len(frame)), covariance)

    def _term_band(self, located: Located, values: Any, level: float) -> tuple[Array, Array, Array]:
        _, fitted, span, first = located
        basis = fitted.basis(values)
        effect = basis @ self.coef_[span]
        variance = row_covariances(self.covariance_, [basis], [span], len(effect))[0, 0]
        if isinstance(fitted, RandomEffect):
            variance += fitted.unseen(values, self.smoothing_[first])
        margin = critical_value(level) * np.sqrt(variance)
        return effect, effect - margin, effect + margin

    def _tabulate(
        self, frame: pd.DataFrame, quantities: Quantities, level: float | None
    ) -> pd.DataFrame:
        """Evaluate functions of the predictors, with NAME_lower and NAME_upper at a level."""
        columns: dict[str, Array] = {}
        if level is None:
            eta = self._eta(frame)
            columns = {name: function(eta) for name, function in quantities.items()}
        else:
            posterior = self._posterior(frame)
            for name, function in quantities.items():
                labels = (name, f"{name}_lower", f"{name}_upper")
                columns.update(zip(labels, posterior.band(function, level), strict=True))
        return pd.DataFrame(columns, index=frame.index)

    def _band(self, X: Data, name: str, function: Callable, level: float) -> pd.DataFrame:
        """Evaluate one function of the predictors, with the columns lower and upper."""
        frame = self._read(X)
        columns = np.column_stack(self._posterior(frame).band(function, level))
        return pd.DataFrame(columns, index=frame.index, columns=[name, "lower", "upper"])

    def _describe_record(self, names: list[str]) -> str:
        """Say how the record was read, which a model saved by release 0.1 does not know."""
        return how_read(names, self.supports_, self.calendar_) if self.supports_ else ""

    def _describe_fit(self) -> str:
        return (
            f"{self.n_obs_} rows, log-likelihood {self.loglik_:.2f}, {self.edf_:.1f} effective "
            f"parameters, AIC {self.aic_:.1f}, BIC {self.bic_:.1f}."
            + ("" if self.converged_ else " The fit did not converge.")
            + in_words(self.inflation_, "up to")
        )

    def _summary_tables(self) -> list[Any]:
        return summary_parts(self)
