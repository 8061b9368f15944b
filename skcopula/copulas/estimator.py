"""The steps of fitting that the bivariate estimators share."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skcopula._input import check_choice
from skcopula._summary import Summary
from skcopula._typing import Data
from skcopula.copulas._reading import Rows, read_probabilities, rows_to_fit
from skcopula.copulas._report import describe, shortfall, why_not_converged
from skcopula.copulas.base import BivariateCopula
from skcopula.copulas.fitting import Fit
from skcopula.copulas.sample import Sample
from skcopula.copulas.ties import TIES, find_masses
from skcopula.copulas.uncertainty import p_value, standard_errors


class CopulaEstimator(BivariateCopula):
    """A bivariate copula that reads data, and records a fit to it."""

    std_error: str
    method: str

    def summary(self) -> Summary:
        """Return a report of the parameters, of tau, and of the corners that are dependent."""
        return describe(self)

    def _prepare(self, U: Data, sample_weight: Data, widths: Data) -> tuple[Sample, Rows]:
        check_choice("ties", self.ties, TIES)
        check_choice("std_error", self.std_error, ("ranks", "fisher"))
        table = read_probabilities(U, self, reset=True)
        if self.n_features_in_ != 2:
            advice = (
                "Use VineCopula for three or more." if self.n_features_in_ > 2 else "Add the other."
            )
            raise ValueError(
                f"{type(self).__name__} joins two columns, but the data has {self.n_features_in_} "
                f"feature(s): {table.names}. {advice}"
            )
        rows = rows_to_fit(table, widths, sample_weight)
        self._labels = None if table.columns is None else table.columns.tolist()
        self.n_obs_ = len(rows.values)
        self.masses_ = [find_masses(column, rows.weights, self.ties) for column in rows.values.T]
        return Sample(*self._bounds(rows.values, rows.widths), rows.weights), rows

    def _record(self, fit: Fit, sample: Sample | None) -> None:
        copula, parameters = fit.copula, fit.copula.family.parameters
        self.family_, self.rotation_ = copula.family.name, copula.rotation
        self.params_ = {
            p.name: float(value) for p, value in zip(parameters, copula.params, strict=True)
        }
        self.loglik_, self.tau_ = fit.loglik, float(copula.tau()) + 0.0  # no negative zero
        self.tail_dependence_ = copula.tail_dependence()
        errors, self.tau_std_error_ = np.full(len(parameters), np.nan), np.nan
        if sample is not None:
            errors, self.tau_std_error_ = standard_errors(sample, copula, self.std_error == "ranks")
        self.std_errors_ = dict(zip(self.params_, errors.tolist(), strict=True))
        self.pvalues_ = {
            p.name: p_value(self.params_[p.name], self.std_errors_[p.name], p) for p in parameters
        }
        self.tau_pvalue_ = p_value(self.tau_, self.tau_std_error_)
        self.converged_ = bool(fit.converged)
        if sample is None:
            return
        if not fit.converged:
            warnings.warn(
                why_not_converged(copula, self._column_labels), ConvergenceWarning, stacklevel=3
            )
        elif message := shortfall(copula, sample):
            warnings.warn(message, UserWarning, stacklevel=3)
