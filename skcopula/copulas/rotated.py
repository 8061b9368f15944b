"""One family of copulas, in any rotation."""

from typing import Self

import numpy as np

from skcopula._record.memory import DatedRows
from skcopula.copulas.bivariate import BivariateCopula
from skcopula.copulas.candidates import NONPARAMETRIC, Request, read_copula, read_families
from skcopula.copulas.fitting import CopulaFit


class RotatedCopula(BivariateCopula):
    """A bivariate copula of one family, turned towards the corner where the dependence lies.

    Parameters
    ----------
    family : str, default="gaussian"
        "independence", "gaussian", "student", "clayton", "gumbel", "frank", "joe", "bb1", "bb6",
        "bb7", "bb8", "tawn", "galambos", "husler_reiss", "plackett", "amh" or "fgm".
    rotation : {"auto", 0, 90, 180, 270}, default="auto"
        90 reflects the first column, 270 the second and 180 both. "auto" takes the likeliest.
    ties : {"auto", "points", "intervals"}, default="auto"
        "auto" fits wide `widths` as intervals; without `widths`, it so treats a value that holds
        at least 10% of a column and 20 rows, and every tie in a column with two such values.
        "intervals" takes every tie for an interval, and "points" none.
    std_error : {"ranks", "fisher"}, default="ranks"
        "ranks" allows for margins that were estimated by ranks; "fisher" takes them as known.
    method : {"mle", "itau"}, default="mle"
        Maximum likelihood, or inversion of Kendall's tau (one-parameter families and Student).

    Attributes
    ----------
    family_ : str
    rotation_ : int
    params_, std_errors_, pvalues_ : dict
        By parameter name. Parameters keep their unrotated sign. A p-value tests the value at which
        the parameter has no effect. A parameter on a limit has NaN for both.
    tau_, tau_std_error_, tau_pvalue_ : float
        Kendall's tau of the fitted copula.
    tail_dependence_ : ndarray of shape (2, 2)
        ``[[LL, LU], [UL, UU]]``, for lower and upper; the first letter is the first column.
    loglik_ : float
    converged_ : bool
    n_obs_ : int
        The rows fitted: those with both values and some weight.
    masses_ : list of ndarray
        For each column, a row (value, lower, upper) for each tie that was found to be an interval.

    See Also
    --------
    CopulaSelector : The best of several families.
    NonparametricCopula : Dependence that no family has.
    VineCopula : Three or more columns.

    References
    ----------
    De Luca, G. and Rivieccio, G. (2023). Modeling and simulating rainfall and temperature using
    rotated bivariate copulas. Hydrology 10(12), 236. https://doi.org/10.3390/hydrology10120236

    Examples
    --------
    >>> from skcopula import RotatedCopula
    >>> U = RotatedCopula.from_params("clayton", rotation=270, theta=2).sample(2000, random_state=0)
    >>> fitted = RotatedCopula("clayton").fit(U)
    >>> fitted.rotation_, round(fitted.tau_, 1)
    (270, -0.5)
    """

    def __init__(
        self,
        family: str = "gaussian",
        rotation: int | str = "auto",
        ties: str = "auto",
        std_error: str = "ranks",
        method: str = "mle",
    ) -> None:
        self.family = family
        self.rotation = rotation
        self.ties = ties
        self.std_error = std_error
        self.method = method

    @classmethod
    def from_params(cls, family: str, rotation: int = 0, **params: float) -> Self:
        """Return a copula that is ready to use without a fit.

        Wrap it in `sklearn.frozen.FrozenEstimator` to keep it as it is through a pipeline's fit.

        Parameters
        ----------
        family : str
        rotation : {0, 90, 180, 270}, default=0
        **params : float
            All the family's parameters by name, such as ``theta=2``.

        Returns
        -------
        RotatedCopula
        """
        copula = read_copula(family, rotation, params)
        model = cls(family, rotation)
        model.n_features_in_, model.n_obs_ = 2, 0
        model.masses_, model._labels = [np.empty((0, 3)), np.empty((0, 3))], None
        model._record(CopulaFit(copula, np.nan), None, DatedRows())
        return model

    def _requests(self) -> list[Request]:
        if self.family == NONPARAMETRIC.name:
            raise ValueError("RotatedCopula fits parametric families. Use NonparametricCopula().")
        return read_families([(self.family, self.rotation)], self.method)
