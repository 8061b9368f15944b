"""A smooth function of several covariates."""

from collections.abc import Sequence
from copy import copy
from itertools import combinations, compress, product
from typing import Any, Self

import numpy as np
import pandas as pd

from skcopula._interface.arguments import check_count
from skcopula._interface.types import Array
from skcopula.smoothing.covariates import Column, check_column
from skcopula.smoothing.curves import Curve, Smooth
from skcopula.smoothing.terms import Compound, Effect, Term


class Tensor(Compound):
    """A smooth surface over two or more covariates, with a smoothing parameter for each direction.

    The covariates' units do not matter. The surface leaves out whatever the predictor's other terms
    fit: beside ``Smooth("x")`` and ``Smooth("z")``, ``Tensor("x", "z")`` is the interaction alone.

    Parameters
    ----------
    *columns : str, int, Smooth or Seasonal
        The covariates. Give ``Seasonal()`` for the time of year, and ``Smooth(column, k=...,
        period=...)`` for another cycle. The name of a dated index gives the date, in years.
    k : int or sequence of int, default=5
        The size of the basis in each direction, or in all. A `Smooth` or `Seasonal` keeps its own.
        The surface has up to the product of the sizes in coefficients.

    See Also
    --------
    Smooth : A function of one covariate, or a curve for each level of another.

    Examples
    --------
    >>> from skcopula import Seasonal
    >>> Tensor(Seasonal(2), "date", k=4)
    Tensor(Seasonal(n_harmonics=2), 'date', k=4)
    """

    _saved = "kept_ scales_ centre_ penalties_ _taken"

    # What other terms fit: whole effects, and products of straight lines.
    _taken: tuple[set[Effect], set[Effect]] = (set(), set())

    def __init__(self, *columns: Column | Curve, k: int | Sequence[int] = 5):
        self.columns = columns
        self.k: Any = tuple(k) if isinstance(k, Sequence | np.ndarray) else k
        if len(columns) < 2:
            raise ValueError(
                "Tensor needs at least two covariates, as in Tensor('x', 'z'). For one, use Smooth."
            )
        if isinstance(self.k, tuple) and len(self.k) != len(columns):
            raise ValueError(f"k must be one number, or one for each of {len(columns)} covariates.")
        for size in self._sizes():
            check_count("k", size, minimum=3)
        for column in columns:
            if not isinstance(column, Curve):
                check_column("Each covariate of Tensor", column)
            elif column.by is not None or getattr(column, "monotone", None):
                raise ValueError(f"A direction of Tensor cannot have by or monotone: {column!r}.")
        if len({part.key for part in self.parts}) < len(columns):
            raise ValueError(f"{self!r} has the same covariate twice.")

    def __repr__(self) -> str:
        return f"Tensor({', '.join(map(repr, self.columns))}, k={self.k})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tensor) and self.get_params() == other.get_params()

    def __hash__(self) -> int:
        return hash((self.columns, self.k))

    @property
    def parts(self) -> list[Any]:
        """The curve of each direction."""
        pairs = zip(self.columns, self._sizes(), strict=True)
        return [each if isinstance(each, Curve) else Smooth(each, k) for each, k in pairs]

    @property
    def penalties(self) -> list[Array]:
        """The roughness in each direction."""
        return list(self.penalties_)

    def among(self, others: Sequence[Term], position: int, frame: pd.DataFrame) -> list[Term]:
        """Return a copy that leaves out what other terms fit.

        Parameters
        ----------
        others : sequence of Term
        position : int
        frame : DataFrame of shape (n_rows, n_covariates)

        Returns
        -------
        list of Term
        """
        effects = {effect for term in others for effect in term.effects}
        for place, other in enumerate(others):
            # A surface over fewer covariates comes first, wherever it stands.
            if isinstance(other, Tensor) and (len(other.columns), place) < (
                len(self.columns),
                position,
            ):
                keys = [part.key for part in other.parts]
                effects |= {
                    frozenset(c) for n in range(len(keys)) for c in combinations(keys, n + 1)
                }
        term = copy(self)
        term._taken = effects, {line for other in others for line in other.lines}
        return [term]

    def basis(self, values: Any) -> Array:
        """Return products of the directions' basis functions, centred on the data.

        Parameters
        ----------
        values : tuple of ndarray of shape (n_rows,)

        Returns
        -------
        ndarray of shape (n_rows, n_coefficients)
        """
        columns = np.ones((len(self.centre_), len(values[0])))
        for part, own, scale, kept in zip(
            self.parts_, values, self.scales_, self.kept_, strict=True
        ):
            columns *= np.vstack([np.ones(len(own)), part.basis(own).T / scale])[kept]
        return columns.T - self.centre_

    def _build(self, values: Any) -> tuple[Array, Array]:
        # Each direction has orthonormal functions and a diagonal penalty, after the constant. The
        # roughness along one direction, averaged over the others, is then diagonal too.
        roughness = [np.r_[0.0, part.penalty_] for part in self.parts_]
        keys, (effects, lines) = [part.key for part in self.parts_], self._taken
        kept = []
        for choice in product(*(range(len(each)) for each in roughness)):
            effect = frozenset(compress(keys, choice))
            is_line = not any(each[j] for each, j in zip(roughness, choice, strict=True))
            if effect and effect not in effects and not (is_line and effect in lines):
                kept.append(choice)
        if not kept:
            raise ValueError(f"Other terms already fit all that {self!r} could. Leave it out.")
        self.kept_ = np.transpose(kept)
        self.penalties_ = np.array([r[j] for r, j in zip(roughness, self.kept_, strict=True)])
        self.scales_ = [np.sqrt(0.5) if part.penalty_.all() else 1.0 for part in self.parts_]
        self.centre_ = np.zeros(len(kept))
        self.centre_ = self.basis(values).mean(axis=0)
        grid = self._cross([40, 40, *[3] * (len(keys) - 2)])
        return grid, self.penalties_.sum(axis=0)

    def _sizes(self) -> tuple:
        return self.k if isinstance(self.k, tuple) else (self.k,) * len(self.columns)

    @classmethod
    def _from_params(cls, **settings: Any) -> Self:
        return cls(*settings["columns"], k=settings["k"])
