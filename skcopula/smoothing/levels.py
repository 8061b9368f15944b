"""Model matrices in which a row has entries only in the columns of its own levels."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse

from skcopula._interface.types import Array


class LevelMatrix:
    """A matrix with a few dense columns and many sparse ones.

    It has ``shape``, ``len``, ``matrix[rows]``, ``matrix @ coef`` and ``vector @ matrix``.

    Parameters
    ----------
    dense : ndarray of shape (n_rows, n_dense)
    columns : ndarray of shape (n_dense,)
        Where the dense columns belong.
    levels : sparse array of shape (n_rows, n_columns)
        What is added to them.
    parts : sequence of slice
        The columns of each term in ``levels``.
    """

    __array_ufunc__ = None  # so that NumPy leaves ``vector @ matrix`` to this class

    def __init__(self, dense: Array, columns: Array, levels: Any, parts: Sequence[slice] = ()):
        self.dense = dense
        self.columns = columns
        self.levels = levels
        self.parts = parts
        self.shape = levels.shape

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, rows: slice | Array) -> Self:
        return type(self)(self.dense[rows], self.columns, self.levels[rows], self.parts)

    def __matmul__(self, coef: Array) -> Array:
        product = self.levels @ coef
        product += self.dense @ coef[self.columns]
        return product

    def __rmatmul__(self, vector: Array) -> Array:
        product = vector @ self.levels
        product[..., self.columns] += vector @ self.dense
        return product

    @classmethod
    def of(cls, matrix: Any) -> Self:
        """Return a dense, sparse or level matrix in this form."""
        if isinstance(matrix, cls):
            return matrix
        if sparse.issparse(matrix):
            return cls(np.empty((matrix.shape[0], 0)), np.arange(0), matrix)
        return cls(matrix, np.arange(matrix.shape[1]), sparse.csr_array(matrix.shape))


def by_level(values: Array, codes: Array, n_levels: int) -> Any:
    """Return a sparse array with each row of ``values`` in the columns of its level.

    A row whose code is negative is empty, unless it holds NaN, which marks a gap.
    """
    width = values.shape[1]
    filled = (codes >= 0) | np.isnan(values[:, 0])
    columns = np.maximum(codes[filled], 0)[:, None] * width + np.arange(width)
    starts = np.r_[0, np.cumsum(filled)] * width
    shape = (len(codes), n_levels * width)
    return sparse.csr_array((values[filled].ravel(), columns.ravel(), starts), shape=shape)
