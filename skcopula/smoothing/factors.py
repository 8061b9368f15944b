"""Terms with an effect for each level of a covariate."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from skcopula._interface.types import Array
from skcopula.smoothing.covariates import Column, check_column, find_column
from skcopula.smoothing.levels import by_level
from skcopula.smoothing.terms import Compound, Effect, Linear, Term

# A factor with more levels has a sparse basis.
FEW_LEVELS = 20


@dataclass(unsafe_hash=True)
class Factor(Term):
    """An effect for each level of a covariate, relative to the first in sorted order.

    Parameters
    ----------
    column : str or int
        The covariate, which may hold text, categories or numbers.

    See Also
    --------
    Linear : One slope in a covariate of numbers.
    RandomEffect : Effects that are shrunk together, and allow new levels.

    Examples
    --------
    >>> Factor("site")
    Factor('site')
    """

    column: Column

    def __repr__(self) -> str:
        return f"Factor({self.column!r})"

    @property
    def is_sparse(self) -> bool:
        """Whether the fitted term has many levels."""
        return len(self.grid_) > FEW_LEVELS

    @property
    def effects(self) -> set[Effect]:
        """The covariate alone."""
        return {frozenset([self.column])}

    def read(self, frame: pd.DataFrame) -> Array:
        """Return each row's level; one that is neither text nor a number counts as its text.

        Parameters
        ----------
        frame : DataFrame of shape (n_rows, n_covariates)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        codes, levels = find_column(frame, self.column).array.factorize()
        plain = [level if isinstance(level, Real) else str(level) for level in levels.tolist()]
        return np.array([*plain, None], dtype=object)[codes]

    def basis(self, values: Array) -> Any:
        """Return an indicator for each level but the first.

        Parameters
        ----------
        values : ndarray of shape (n_rows,)

        Returns
        -------
        ndarray or sparse array of shape (n_rows, n_levels - 1)
        """
        codes = self.codes(values)
        ones = np.where(codes < 0, np.nan, 1.0)[:, None]
        if self.is_sparse:
            return by_level(ones, codes - 1, len(self.grid_) - 1)
        return ones * (codes[:, None] == np.arange(1, len(self.grid_)))

    def codes(self, values: Array, allow_unseen: bool = False) -> Array:
        """Return the position of each row's level, or -1 at a gap.

        Parameters
        ----------
        values : ndarray of shape (n_rows,)
        allow_unseen : bool, default=False
            Whether a level that the fit has not seen is -1 too, rather than an error.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        # The fitted levels come first, so they keep their positions as their codes.
        count = len(self.grid_)
        codes = pd.factorize(np.concatenate([self.grid_, values], dtype=object))[0][count:]
        codes[codes >= count] = -1
        absent = values[codes < 0]
        if len(unseen := absent[pd.notna(absent)]) and not allow_unseen:
            known = f"{self.grid_[:FEW_LEVELS].tolist()}{' and more' * self.is_sparse}"
            raise ValueError(
                f"Column {self.column!r} has the unseen level {unseen[0]!r}; the model was fitted "
                f"to the levels {known}. Drop those rows, or fit again with them."
            )
        return codes

    def _build(self, values: Array) -> tuple[Array, Array]:
        _, levels = pd.factorize(values, sort=True)
        return levels, np.zeros(len(levels) - 1)


@dataclass(unsafe_hash=True)
class RandomEffect(Compound):
    """An effect for each level of a covariate, drawn from one normal distribution around zero.

    Levels with few rows are shrunk towards the population. A level that the fit has not seen gets
    the population's prediction, and a band that includes the spread between levels. ``results_``
    and ``summary()`` give that standard deviation, on the scale of the link.

    Parameters
    ----------
    column : str or int
        The covariate, which may hold text, categories or numbers.
    slope : str or int, optional
        A covariate of numbers. Each level then has a random slope in it, in place of a random
        intercept, and the lines cross at its mean. Add ``Linear(slope)`` for the mean slope.

    See Also
    --------
    Factor : Effects that are not shrunk.

    Examples
    --------
    >>> RandomEffect("plot", slope="year")
    RandomEffect('plot', slope='year')
    """

    column: Column
    slope: Column | None = None

    def __post_init__(self) -> None:
        check_column("column", self.column)
        if self.slope is not None:
            check_column("slope", self.slope)

    def __repr__(self) -> str:
        slope = "" if self.slope is None else f", slope={self.slope!r}"
        return f"RandomEffect({self.column!r}{slope})"

    @property
    def parts(self) -> list[Any]:
        """The terms that read the levels and any covariate of the slope."""
        return [Factor(self.column), *([] if self.slope is None else [Linear(self.slope)])]

    @property
    def is_sparse(self) -> bool:
        """Always true."""
        return True

    def basis(self, values: Any) -> Any:
        """Return a column for each level; the row of an unseen level is empty.

        Parameters
        ----------
        values : tuple of ndarray of shape (n_rows,)

        Returns
        -------
        sparse array of shape (n_rows, n_levels)
        """
        codes = self.parts_[0].codes(values[0], allow_unseen=True)
        return by_level(self._multipliers(values)[:, None], codes, len(self.penalty_))

    def unseen(self, values: Any, smoothing: float) -> Array:
        """Return the variance that each row gains if the fit has not seen its level.

        Parameters
        ----------
        values : tuple of ndarray of shape (n_rows,)
        smoothing : float
            The term's smoothing parameter, which is 1 over the variance of the effects.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        codes = self.parts_[0].codes(values[0], allow_unseen=True)
        return (codes < 0) * self._multipliers(values) ** 2 / max(smoothing, 1e-100)

    def grid(self) -> tuple:
        """Return the levels, with the slope's covariate one unit above its mean.

        Returns
        -------
        tuple of ndarray
        """
        levels, *lines = self.parts_
        return levels.grid_, *(np.full(len(levels.grid_), line.centre_ + 1) for line in lines)

    def _multipliers(self, values: Any) -> Array:
        ones = np.where(pd.isna(values[0]), np.nan, 1.0)
        return ones if self.slope is None else ones * self.parts_[1].basis(values[1])[:, 0]

    def _build(self, values: Any) -> tuple[Array, Array]:
        return np.empty(0), np.ones(len(self.parts_[0].grid_))
