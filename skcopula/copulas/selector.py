"""The choice of a family and a rotation."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.arguments import check_choice
from skcopula._interface.summary import Summary
from skcopula._interface.types import Array, Data
from skcopula.copulas.bivariate import BivariateCopula
from skcopula.copulas.candidates import (
    DEFAULT_FAMILIES,
    NONPARAMETRIC,
    Request,
    read_families,
    select_copula,
)
from skcopula.copulas.fitting import CopulaFit
from skcopula.copulas.nonparametric import NonparametricCopula
from skcopula.copulas.reading import CompleteRows
from skcopula.copulas.report import params_in_words
from skcopula.copulas.rotated import RotatedCopula
from skcopula.families import restore_pair


class CopulaSelector(BivariateCopula):
    """The best of several bivariate copulas. Once fitted, it behaves as that copula.

    Parameters
    ----------
    families : sequence or "all"
        Names of families, or (name, rotation) pairs. A name stands for the rotations that can give
        the sign of dependence found, or for all four if the sign is in doubt. The default is
        Gaussian, Student, Clayton, Gumbel, Frank, BB1, BB7 and BB8. "all" is every parametric
        family; "nonparametric" must be named.
    criterion : {"aic", "bic", "cv"}, default="aic"
        "cv" is the log-likelihood of rows that were held out of the fit.
    ties, std_error, method : str
        As for `RotatedCopula`. ``method="itau"`` leaves out the families that tau cannot fix.
    cv : int, splitter or iterable of splits, default=5
        The splits for ``criterion="cv"``. A number gives that many blocks of consecutive rows.

    Attributes
    ----------
    best_estimator_ : RotatedCopula or NonparametricCopula
        The winner. Its fitted attributes are also the selector's own.

    See Also
    --------
    RotatedCopula : One parametric family.
    NonparametricCopula : Dependence that no family has.
    VineCopula : Three or more columns.

    References
    ----------
    De Luca, G. and Rivieccio, G. (2023). Modeling and simulating rainfall and temperature using
    rotated bivariate copulas. Hydrology 10(12), 236. https://doi.org/10.3390/hydrology10120236

    Examples
    --------
    >>> from skcopula import CopulaSelector, RotatedCopula
    >>> U = RotatedCopula.from_params("gumbel", rotation=90, theta=2).sample(2000, random_state=0)
    >>> selector = CopulaSelector(criterion="bic").fit(U)
    >>> selector.family_, selector.rotation_, len(selector.results_)
    ('gumbel', 90, 13)
    """

    _saved = "_candidates best_estimator_"

    def __init__(
        self,
        families: Any = DEFAULT_FAMILIES,
        criterion: str = "aic",
        ties: str = "auto",
        std_error: str = "ranks",
        method: str = "mle",
        cv: Any = 5,
    ) -> None:
        self.families = families
        self.criterion = criterion
        self.ties = ties
        self.std_error = std_error
        self.method = method
        self.cv = cv

    def _fit(self, U: Data, sample_weight: Data, widths: Data) -> None:
        requests = self._requests()
        sample, rows, dated = self._prepare(U, sample_weight, widths)
        splits = self._splits(rows) if self.criterion == "cv" else None
        fits = select_copula(sample, requests, self.criterion, self.method, splits=splits)
        self._record(fits[0], sample, dated)
        self._candidates = [_entry(fit, sample.total_weight) for fit in fits]
        self.best_estimator_ = self._winner()

    @property
    def results_(self) -> pd.DataFrame:
        """The candidates, best first.

        The columns are family, rotation, loglik, aic, bic, cv_loglik (with ``criterion="cv"``),
        tau, params and converged.
        """
        check_is_fitted(self)
        table = pd.DataFrame(self._candidates)
        table = table.assign(
            tau=[float(restore_pair(entry).tau()) + 0.0 for entry in self._candidates],
            params=table["params"].map(dict),
        )
        scores = ["loglik", "aic", "bic", "cv_loglik"]
        return table.filter(["family", "rotation", *scores, "tau", "params", "converged"])

    def summary(self) -> Summary:
        """Return the winner's report, followed by the table of candidates.

        Returns
        -------
        Summary
        """
        report, table = super().summary(), self.results_
        table["params"] = table["params"].map(params_in_words)
        # A candidate that ends at independence would show rounding errors such as -4e-16.
        table[["loglik", "tau"]] = table[["loglik", "tau"]].round(6) + 0.0
        if table["converged"].all():
            del table["converged"]
        return Summary(
            report.title, *report.parts, (f"Candidates, by {self.criterion.upper()}", table)
        )

    def _splits(self, rows: CompleteRows) -> list[tuple[Array, Array]]:
        """Split the caller's rows, and renumber the splits for the rows that count."""
        from sklearn.model_selection import check_cv  # slow to import

        position = np.full(rows.n_table, -1)
        position[rows.index] = np.arange(len(rows.values))
        splits = ([position[part] for part in split] for split in check_cv(self.cv).split(position))
        kept = [(train[train >= 0], test[test >= 0]) for train, test in splits]
        kept = [(train, test) for train, test in kept if len(train) > 1 and len(test)]
        if not kept:
            raise ValueError(
                "No split of cv has complete rows both to fit and to score. Use other splits."
            )
        return kept

    def _requests(self) -> list[Request]:
        check_choice("criterion", self.criterion, ("aic", "bic", "cv"))
        return read_families(self.families, self.method)

    def _winner(self) -> BivariateCopula:
        winner: BivariateCopula = NonparametricCopula(self.ties)
        if self.family_ != NONPARAMETRIC.name:
            winner = RotatedCopula(
                self.family_, self.rotation_, self.ties, self.std_error, self.method
            )
        fitted = (
            vars(self).keys() - vars(CopulaSelector()).keys() - {"best_estimator_", "_candidates"}
        )
        winner.__dict__.update({name: vars(self)[name] for name in fitted})
        return winner


def _entry(fit: CopulaFit, n: float) -> dict[str, Any]:
    """Return a candidate's results, with the state of its copula."""
    return {
        **fit.copula.state(),
        "loglik": fit.loglik,
        "aic": 2 * fit.copula.n_params - 2 * fit.loglik,
        "bic": float(np.log(n)) * fit.copula.n_params - 2 * fit.loglik,
        **({} if fit.held_out is None else {"cv_loglik": fit.held_out}),
        "converged": bool(fit.converged),
    }
