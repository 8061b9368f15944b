"""The base of the copula estimators of two columns."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.arguments import check_choice, column_position
from skcopula._interface.summary import Summary
from skcopula._interface.types import Array, Data, Seed
from skcopula._record.memory import DatedRows
from skcopula._record.table import Table
from skcopula.copulas.base import BaseCopula
from skcopula.copulas.candidates import Request, select_copula
from skcopula.copulas.fitting import CopulaFit
from skcopula.copulas.observed import Sample
from skcopula.copulas.reading import CompleteRows, by_blocks, read_probabilities
from skcopula.copulas.report import describe, shortfall, why_not_converged
from skcopula.copulas.sample import draw_rows
from skcopula.copulas.ties import interval_bounds
from skcopula.copulas.uncertainty import Uncertainty, deferred_errors, p_value
from skcopula.families import (
    Copula,
    Observations,
    PairCopula,
    get_family,
    interval_loglik,
    restore_pair,
)
from skcopula.families.conditioning import interval_conditional_cdf, interval_conditional_ppf
from skcopula.families.pair import inside


class BivariateCopula(BaseCopula):
    """Fits a `PairCopula` and applies it. A subclass names its candidates in `_requests`."""

    _saved = "_pair family_ rotation_ params_ tau_ tail_dependence_ _uncertainty"

    std_error: str
    method: str
    _uncertainty: Any  # the parts of an `Uncertainty`, which may be deferred
    _pair: dict[str, Any]  # the state of `copula_`

    @property
    def copula_(self) -> PairCopula:
        """The fitted mathematics, as a `skcopula.families.PairCopula`."""
        if "_pair" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return restore_pair(self._pair)

    @property
    def n_params_(self) -> float:
        """The number of parameters; for a nonparametric copula, the effective number."""
        return self.copula_.n_params

    @property
    def spearman_rho_(self) -> float:
        """Spearman's rank correlation of the fitted copula."""
        return float(self.copula_.spearman_rho())

    @property
    def std_errors_(self) -> dict[str, float]:
        """The parameters' standard errors; NaN for one that is on a limit."""
        errors = self._errors()[0]
        return dict(zip(self.params_, errors.tolist(), strict=True))

    @property
    def pvalues_(self) -> dict[str, float]:
        """For each parameter, the p-value of the value at which it has no effect."""
        errors = self.std_errors_
        return {
            p.name: p_value(self.params_[p.name], errors[p.name], p)
            for p in (get_family(self.family_).parameters if errors else ())
        }

    @property
    def tau_std_error_(self) -> float:
        """The standard error of `tau_`."""
        return self._errors()[1]

    @property
    def tau_pvalue_(self) -> float:
        """The p-value of tau = 0."""
        return p_value(self.tau_, self.tau_std_error_)

    def cdf(self, U: Data, widths: Data = None) -> Array:
        """Return the distribution function; with `widths`, at the intervals' upper ends.

        Parameters
        ----------
        U : array or DataFrame of shape (n, 2)
            Probabilities. A row with NaN gives NaN.
        widths : array of shape (n, 2), optional
            The lengths of the intervals whose midpoints are `U`.

        Returns
        -------
        ndarray of shape (n,)
        """
        copula, table = self._read(U)

        def masses(rows: Any, values: Array, widths: Array | None) -> Array:
            corner = values if widths is None else np.minimum(values + widths / 2, 1)
            return copula.at_rows(rows).cdf(*corner.T)

        return by_blocks(masses, table, widths)

    def conditional_cdf(self, U: Data, given: int | str = 0, widths: Data = None) -> Array:
        """Return the probability that one column is at most its value, given the other.

        If the known value stands for an interval, the condition is that it lies in that interval.

        Parameters
        ----------
        U : array or DataFrame of shape (n, 2)
            Probabilities. A row with NaN gives NaN.
        given : int or str, default=0
            The position or name of the column that is known.
        widths : array of shape (n, 2), optional
            The lengths of the intervals whose midpoints are `U`.

        Returns
        -------
        ndarray of shape (n,)
        """
        return self._conditional(interval_conditional_cdf, *self._read(U), given, widths)

    def conditional_ppf(self, U: Data, given: int | str = 0, widths: Data = None) -> Array:
        """Return quantiles of one column given the other: the inverse of `conditional_cdf`.

        Parameters
        ----------
        U : array or DataFrame of shape (n, 2)
            Column `given` holds the known values, and the other the quantiles' levels.
        given : int or str, default=0
            The position or name of the column that is known.
        widths : array of shape (n, 2), optional
            The lengths of the intervals whose midpoints are `U`.

        Returns
        -------
        ndarray of shape (n,)
        """
        return self._conditional(interval_conditional_ppf, *self._read(U), given, widths)

    def sample(
        self, n_samples: int = 1, *, given: Mapping | None = None, random_state: Seed = None
    ) -> Data:
        """Draw pairs of probabilities.

        Parameters
        ----------
        n_samples : int
        given : dict, optional
            Holds one column, named by its label or position, at a probability: the same for all
            draws, or one for each.
        random_state : int, Generator or RandomState, optional

        Returns
        -------
        ndarray or DataFrame of shape (n_samples, 2)
            A DataFrame if the copula was fitted to one.
        """
        copula = self.copula_

        def draw(rows: slice, held: dict[int, Array], rng: np.random.Generator) -> Array:
            own, n = copula.at_rows(rows), rows.stop - rows.start
            if not held:
                return own.sample(n, rng)
            [(column, values)] = held.items()
            block = np.column_stack([values, values])
            lower, upper = (bound[:, column] for bound in self._bounds(block, None))
            level, place = rng.random((n, 2)).T
            known = lower + place * (upper - lower)
            block[:, 1 - column] = inside(own.conditional_ppf(known, level, column).value)
            return block

        return draw_rows(self, draw, n_samples, given, random_state)

    def summary(self) -> Summary:
        """Return a report of the parameters, of tau, and of the corners that are dependent.

        Returns
        -------
        Summary
        """
        return describe(self)

    def _errors(self) -> Uncertainty:
        check_is_fitted(self)
        return tuple(self._uncertainty)

    def _requests(self) -> list[Request]:
        """Return the families and rotations to fit."""
        raise NotImplementedError

    def _fit(self, U: Data, sample_weight: Data, widths: Data) -> None:
        requests = self._requests()
        sample, _, dated = self._prepare(U, sample_weight, widths)
        self._record(select_copula(sample, requests, method=self.method)[0], sample, dated)

    def _require_two(self, table: Table) -> None:
        if (count := len(table.names)) != 2:
            advice = "Use VineCopula for three or more." if count > 2 else "Add the other."
            raise ValueError(
                f"{type(self).__name__} joins two columns, but the data has {count} "
                f"feature(s): {table.names}. {advice}"
            )

    def _prepare(
        self, U: Data, sample_weight: Data, widths: Data
    ) -> tuple[Sample, CompleteRows, DatedRows]:
        check_choice("std_error", self.std_error, ("ranks", "fisher"))
        table = read_probabilities(U, self, reset=True)
        self._require_two(table)
        rows = self._read_rows(table, sample_weight, widths)
        sample = Sample(*self._bounds(rows.values, rows.widths), rows.weights)
        return sample, rows, DatedRows.of(table, rows.index)

    def _record(self, fit: CopulaFit, sample: Sample | None, dated: DatedRows) -> None:
        copula = fit.copula
        self._pair = copula.state()
        self.family_, self.rotation_ = copula.name, copula.rotation
        self.params_ = dict(self._pair["params"])
        self.loglik_, self.tau_ = fit.loglik, float(copula.tau()) + 0.0  # no negative zero
        self.tail_dependence_ = copula.tail_dependence()
        self._uncertainty = (np.full(len(self.params_), np.nan), np.nan, 1.0)
        self.converged_ = bool(fit.converged)
        if sample is None:
            return
        ranks = self.std_error == "ranks"
        self._uncertainty = deferred_errors(sample, dated, copula, ranks, self.method)
        if not fit.converged:
            warnings.warn(
                why_not_converged(copula, self._column_labels), ConvergenceWarning, stacklevel=4
            )
        elif isinstance(copula, Copula) and (message := shortfall(copula, sample)):
            warnings.warn(message, UserWarning, stacklevel=4)

    def _read(self, U: Data) -> tuple[PairCopula, Table]:
        return self.copula_, read_probabilities(U, self)

    def _bounds(self, values: Array, widths: Array | None) -> tuple[Array, Array]:
        return interval_bounds(values, widths, self.masses_, self.ties, self.n_obs_)

    def _score_samples(self, U: Data, widths: Data) -> Array:
        copula, table = self._read(U)

        def logliks(rows: Any, values: Array, widths: Array | None) -> Array:
            lower, upper = self._bounds(values, widths)
            observations = Observations(lower.T, None if upper is lower else upper.T)
            return interval_loglik(copula.at_rows(rows), observations)

        return by_blocks(logliks, table, widths)

    def _transform(self, U: Data, widths: Data) -> Data:
        return self._replace_second(interval_conditional_cdf, U, widths)

    def _inverse_transform(self, U: Data, widths: Data) -> Data:
        return self._replace_second(interval_conditional_ppf, U, widths)

    def _conditional(
        self, function: Callable, copula: PairCopula, table: Table, given: Any, widths: Data
    ) -> Array:
        # Here a number is always a position, since the default is the first column.
        column = column_position(given, list(map(str, self._column_labels)), "given")

        def results(rows: Any, values: Array, widths: Array | None) -> Array:
            lower, upper = (bound[:, column] for bound in self._bounds(values, widths))
            other = values[:, 1 - column]
            result = function(copula.at_rows(rows), lower, upper, other, column)
            return np.where((other == 0) | (other == 1), other, np.minimum(result, 1))

        return by_blocks(results, table, widths)

    def _replace_second(self, function: Callable, U: Data, widths: Data) -> Data:
        copula, table = self._read(U)
        second = self._conditional(function, copula, table, 0, widths)
        return table.wrap(np.column_stack([table.values[:, 0], second]))
