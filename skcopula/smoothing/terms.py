"""Terms: the pieces that are added up to make a linear predictor."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
import pandas as pd

from skcopula._interface.types import Array
from skcopula._record.calendar import UNDATED, Calendar
from skcopula._record.support import Support, read_support
from skcopula.persistence import Saveable
from skcopula.smoothing.covariates import Column, find_numbers

# The covariates of a main effect, or of an interaction.
Effect = frozenset[Hashable]


@cache
def _setting_names(cls: type) -> list[str]:
    return list(inspect.signature(cls).parameters)


class Term(Saveable, ABC):
    """A function of covariates that is linear in its coefficients.

    Terms with the same settings are equal, fitted or not. A fitted one has ``penalty_``, the
    diagonal of its roughness penalty, and ``grid_``, covariate values that span the data.
    """

    _saved = "grid_ penalty_ calendar_"

    grid_: Array
    penalty_: Array
    calendar_: Calendar = UNDATED

    @property
    def labels(self) -> list[Any]:
        """The names of the covariates."""
        return [getattr(self, "column", "date")]

    @property
    def penalties(self) -> list[Array]:
        """A fitted term's penalties: a diagonal for each smoothing parameter."""
        return [self.penalty_] if self.penalty_.any() else []

    @property
    def constraints(self) -> Array:
        """Rows whose products with a fitted term's coefficients may not be negative."""
        return np.empty((0, len(self.penalty_)))

    @property
    def is_sparse(self) -> bool:
        """Whether a fitted term's basis is a sparse array."""
        return False

    @property
    def effects(self) -> set[Effect]:
        """The sets of covariates whose joint effect the term fits, whatever its shape."""
        return set()

    @property
    def lines(self) -> set[Effect]:
        """The sets of covariates whose product the term fits without a penalty."""
        return set()

    def among(self, others: Sequence["Term"], position: int, frame: pd.DataFrame) -> list["Term"]:
        """Return the term as it is fitted beside others, followed by any that it needs.

        Parameters
        ----------
        others : sequence of Term
            The predictor's other terms.
        position : int
            How many of them come first. Of two terms that could fit an effect, the first does.
        frame : DataFrame of shape (n_rows, n_covariates)

        Returns
        -------
        list of Term
        """
        return [self]

    def grid(self) -> Any:
        """Return covariate values that span the data.

        Returns
        -------
        ndarray
            As from `read`.
        """
        return self.grid_

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the term's settings.

        Parameters
        ----------
        deep : bool, default=True
            Ignored.

        Returns
        -------
        dict
        """
        return {name: getattr(self, name) for name in _setting_names(type(self))}

    def with_params(self, **changes: Any) -> Self:
        """Return an unfitted copy with some settings changed.

        Parameters
        ----------
        **changes : dict

        Returns
        -------
        Term
        """
        settings = self.get_params()
        if unknown := set(changes) - set(settings):
            raise ValueError(f"{self!r} has no setting {min(unknown)!r}; it has {list(settings)}.")
        return self._from_params(**settings | changes)

    @classmethod
    def _from_params(cls, **settings: Any) -> Self:
        return cls(**settings)

    def __sklearn_clone__(self) -> Self:
        return self.with_params()

    def on(self, calendar: Calendar) -> Self:
        """Return a copy that reads dates on a record's calendar.

        Parameters
        ----------
        calendar : Calendar

        Returns
        -------
        Term
        """
        term = copy(self)
        term.calendar_ = calendar
        return term

    @abstractmethod
    def read(self, frame: pd.DataFrame) -> Any:
        """Return the covariate, in which NaN or None is a gap.

        Parameters
        ----------
        frame : DataFrame of shape (n_rows, n_covariates)

        Returns
        -------
        ndarray of shape (n_rows,)
        """

    def fit(self, values: Array) -> Self:
        """Return a copy whose basis suits these covariate values, which have no gaps.

        Parameters
        ----------
        values : ndarray of shape (n_rows,)
            What `read` returns.

        Returns
        -------
        Term
        """
        if (values == values[0]).all():
            raise ValueError(
                f"The covariate of {self!r} is constant (always {values[0]}), so its effect cannot "
                "be told from the intercept. Leave the term out."
            )
        term = copy(self)
        term.grid_, term.penalty_ = term._build(values)
        return term

    @abstractmethod
    def basis(self, values: Any) -> Any:
        """Return a fitted term's columns of the model matrix; the row of a gap is NaN.

        Parameters
        ----------
        values : ndarray of shape (n_rows,)
            What `read` returns.

        Returns
        -------
        ndarray of shape (n_rows, n_coefficients)
        """

    @abstractmethod
    def _build(self, values: Any) -> tuple[Array, Array]:
        """Store what `basis` needs, and return the grid and the penalty."""


class NumericTerm(Term):
    """A term in a covariate of numbers, or in the dates as years."""

    _saved = "support_"

    column: Column
    support_: Support | None = None

    def read(self, frame: pd.DataFrame) -> Array:
        """Return the covariate as numbers.

        Parameters
        ----------
        frame : DataFrame of shape (n_rows, n_covariates)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return find_numbers(frame, self.column, self.calendar_, self.support_)

    def fit(self, values: Array) -> Self:
        """Return a copy whose basis suits these covariate values, which have no gaps.

        Parameters
        ----------
        values : ndarray of shape (n_rows,)

        Returns
        -------
        Term
        """
        term = super().fit(values)
        term.support_ = read_support(values, str(self.column))
        return term


@dataclass(unsafe_hash=True)
class Linear(NumericTerm):
    """A straight line in one covariate, centred on its mean and not penalised.

    Parameters
    ----------
    column : str or int
        The covariate: a label, a position, or the name of the index. Dates count in years.

    See Also
    --------
    Smooth : A curve, which becomes a line if the data show no more.

    Examples
    --------
    >>> Linear("enso")
    Linear('enso')
    """

    _saved = "centre_"

    column: Column

    def __repr__(self) -> str:
        return f"Linear({self.column!r})"

    @property
    def lines(self) -> set[Effect]:
        """The covariate alone."""
        return {frozenset([self.column])}

    def basis(self, values: Array) -> Array:
        """Return the centred covariate, so that its coefficient is the effect of one unit.

        Parameters
        ----------
        values : ndarray of shape (n_rows,)

        Returns
        -------
        ndarray of shape (n_rows, 1)
        """
        return (values - self.centre_)[:, None]

    def _build(self, values: Array) -> tuple[Array, Array]:
        self.centre_ = float(values.mean())
        return np.linspace(values.min(), values.max(), 200), np.zeros(1)


class Compound(Term):
    """A term built from other terms, whose covariate is a tuple of theirs."""

    _saved = "parts_"

    parts_: list[Any]

    @property
    @abstractmethod
    def parts(self) -> list[Any]:
        """The terms that read the covariates."""

    @property
    def labels(self) -> list[Any]:
        """The names of the covariates."""
        return [part.labels[0] for part in self.parts]

    def read(self, frame: pd.DataFrame) -> tuple:
        """Return the covariates, in which NaN or None is a gap.

        Parameters
        ----------
        frame : DataFrame of shape (n_rows, n_covariates)

        Returns
        -------
        tuple of ndarray of shape (n_rows,)
        """
        parts = getattr(self, "parts_", None) or [part.on(self.calendar_) for part in self.parts]
        return tuple(part.read(frame) for part in parts)

    def fit(self, values: Any) -> Self:
        """Return a copy whose basis suits these covariate values, which have no gaps.

        Parameters
        ----------
        values : tuple of ndarray of shape (n_rows,)
            What `read` returns.

        Returns
        -------
        Term
        """
        term = copy(self)
        pairs = zip(self.parts, values, strict=True)
        term.parts_ = [part.on(self.calendar_).fit(own) for part, own in pairs]
        term.grid_, term.penalty_ = term._build(values)
        return term

    def grid(self) -> tuple:
        """Return combinations of covariate values that span the data.

        Returns
        -------
        tuple of ndarray
            As from `read`.
        """
        return tuple(part.grid_[at] for part, at in zip(self.parts_, self.grid_, strict=True))

    def _cross(self, counts: Sequence[int]) -> Array:
        """Return every combination of positions in the parts' grids, each thinned to a count."""
        sizes = [len(part.grid_) for part in self.parts_]
        axes = [
            np.linspace(0, size - 1, min(size, count)).round().astype(np.int32)
            for size, count in zip(sizes, counts, strict=True)
        ]
        return np.reshape(np.meshgrid(*axes, indexing="ij"), (len(axes), -1))
