"""The covariance of coefficients: an array, or a compact form when there are many levels."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from skcopula._interface.types import Array
from skcopula._numerics.linalg import positive_power
from skcopula.persistence import Saveable
from skcopula.smoothing.levels import LevelMatrix

_ROWS_AT_ONCE = 8192


class BlockCovariance(Saveable):
    """The matrix ``local @ local.T + shared @ shared.T``, which is never formed.

    It has ``shape``, ``@``, ``diagonal()``, multiplication by a number, and ``[span, span]`` for
    some of the coefficients. ``np.asarray`` gives the whole matrix.

    Parameters
    ----------
    local : sparse array of shape (n_coefficients, n_local)
        The doubt that each level has on its own.
    shared : ndarray of shape (n_coefficients, n_shared)
        The doubt that comes from the coefficients common to all levels.
    """

    _saved = "entries"

    __array_ufunc__ = None

    def __init__(self, local: Any, shared: Array):
        self.entries = local.data, local.indices, local.indptr, local.shape
        vars(self)["root"] = local
        self.shared = shared

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        return len(self.shared), len(self.shared)

    @cached_property
    def root(self) -> Any:
        """The argument ``local``, which is saved as plain arrays."""
        return sparse.csr_array(self.entries[:3], shape=self.entries[3])

    @cached_property
    def blocks(self) -> Any:
        """The sparse part of the matrix."""
        return self.root @ self.root.T

    @cached_property
    def own_variances(self) -> Array:
        """The diagonal of the sparse part."""
        return self.blocks.diagonal()

    def __matmul__(self, other: Array) -> Array:
        return self.blocks @ other + self.shared @ (self.shared.T @ other)

    def __mul__(self, factor: float) -> Self:
        return type(self)(self.root * np.sqrt(factor), self.shared * np.sqrt(factor))

    __rmul__ = __mul__

    def __getitem__(self, spans: tuple[slice, slice]) -> Self:
        if not (isinstance(spans, tuple) and isinstance(spans[0], slice) and spans[0] == spans[1]):
            raise IndexError("Index a BlockCovariance with the same slice twice, as in [2:5, 2:5].")
        return type(self)(self.root[spans[0]], self.shared[spans[0]])

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return self.blocks.toarray() + self.shared @ self.shared.T

    def diagonal(self) -> Array:
        """Return the variances.

        Returns
        -------
        ndarray of shape (n_coefficients,)
        """
        return self.own_variances + np.einsum("pr,pr->p", self.shared, self.shared)


Covariance = Array | BlockCovariance


def restrict(covariance: Covariance, columns: Array) -> Covariance:
    """Return the covariance of the coefficients at some positions."""
    if isinstance(covariance, BlockCovariance):
        return BlockCovariance(covariance.root[columns], covariance.shared[columns])
    return covariance[np.ix_(columns, columns)]


def rescaled(covariance: Covariance, factors: Array) -> Covariance:
    """Return the covariance of the coefficients times some factors."""
    if isinstance(covariance, BlockCovariance):
        local = sparse.csr_array(sparse.diags_array(factors) @ covariance.root)
        return BlockCovariance(local, covariance.shared * factors[:, None])
    return covariance * np.outer(factors, factors)


def given_one(covariance: Covariance, position: int) -> tuple[Covariance, Array]:
    """Return the covariance if one intercept were known, and r such that r rᵀ was taken off."""
    column = covariance @ np.eye(1, covariance.shape[0], position)[0]
    taken = column / np.sqrt(column[position])
    if isinstance(covariance, BlockCovariance):
        along = covariance.shared[position] / np.sqrt(column[position])
        return BlockCovariance(covariance.root, covariance.shared - np.outer(taken, along)), taken
    return covariance - np.outer(taken, taken), taken


def widen(covariance: Covariance, root: Array) -> Covariance:
    """Return ``covariance + root @ root.T``.

    Parameters
    ----------
    covariance : ndarray or BlockCovariance of shape (n_coefficients, n_coefficients)
    root : ndarray of shape (n_coefficients, rank)

    Returns
    -------
    ndarray or BlockCovariance
    """
    if isinstance(covariance, BlockCovariance):
        return BlockCovariance(covariance.root, np.hstack([covariance.shared, root]))
    return covariance + root @ root.T


def square_root(covariance: Covariance) -> Any:
    """Return a matrix R with R Rᵀ equal to the covariance, for ``R @ z`` and ``vector @ R``.

    Parameters
    ----------
    covariance : ndarray or BlockCovariance of shape (n_coefficients, n_coefficients)

    Returns
    -------
    ndarray or LevelMatrix
        It is square for an array, and for whatever :func:`invert` returns.
    """
    if not isinstance(covariance, BlockCovariance):
        return np.linalg.cholesky(positive_power(covariance, 1))
    size, rank = covariance.shared.shape
    padded = sparse.hstack([sparse.csr_array((size, rank)), covariance.root], format="csr")
    return LevelMatrix(covariance.shared, np.arange(rank), padded)


def overlaps(covariance: Covariance, diagonals: Array) -> Array:
    """Return tr(Sⱼ V Sₖ V) for a covariance V and each pair of diagonal matrices S."""
    if not isinstance(covariance, BlockCovariance):
        return diagonals @ covariance**2 @ diagonals.T
    blocks, shared = covariance.blocks, covariance.shared
    is_local = covariance.own_variances > 0
    local, cores = np.zeros_like(diagonals), np.empty((len(diagonals), shared.shape[1] ** 2))
    for j, diagonal in enumerate(diagonals):
        used = np.flatnonzero(diagonal)
        cores[j] = ((shared[used].T * diagonal[used]) @ shared[used]).ravel()
        if is_local[used].any():
            mixed = np.einsum("pr,pr->p", blocks @ (diagonal[:, None] * shared), shared)
            local[j] = blocks.power(2) @ diagonal + 2 * mixed
    return diagonals @ local.T + cores @ cores.T


def row_covariances(
    covariance: Covariance, matrices: list[Any], spans: list[slice], n_rows: int
) -> Array:
    """Return the covariances of K linear predictors in each row.

    Parameters
    ----------
    covariance : ndarray or BlockCovariance of shape (n_coefficients, n_coefficients)
    matrices : list of K matrices
        The model matrix of each predictor.
    spans : list of K slice
        Where each predictor's coefficients lie.
    n_rows : int

    Returns
    -------
    ndarray of shape (K, K, n_rows)
    """
    result = np.empty((len(spans), len(spans), n_rows))
    for start in range(0, n_rows if spans else 0, _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        pairs = [
            (matrix if n_rows <= _ROWS_AT_ONCE else matrix[rows], span)
            for matrix, span in zip(matrices, spans, strict=True)
        ]
        if isinstance(covariance, BlockCovariance):
            shared = [matrix @ covariance.shared[span] for matrix, span in pairs]
            local = [_sparse_product(matrix, covariance.root[span]) for matrix, span in pairs]
            result[..., rows] = [[np.einsum("nr,nr->n", a, b) for b in shared] for a in shared]
            result[..., rows] += [[(a * b).sum(axis=1) for b in local] for a in local]
        else:
            pairs = [(_as_array(matrix), span) for matrix, span in pairs]
            result[..., rows] = [
                [np.einsum("np,np->n", left @ covariance[j, k], right) for right, k in pairs]
                for left, j in pairs
            ]
    return result


def _sparse_product(matrix: Any, right: Any) -> Any:
    # Only the coefficients of levels have a local part, and their columns are never dense.
    return LevelMatrix.of(matrix).levels @ right


def _as_array(matrix: Any) -> Array:
    return matrix if isinstance(matrix, np.ndarray) else matrix @ np.eye(matrix.shape[1])
