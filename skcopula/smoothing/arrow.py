"""Information matrices shaped like an arrow: a small dense head, and a block for each level.

Coefficients of different levels never meet in a row. So they are eliminated block by block, and
only the head is factorised as a whole. Time and memory then grow in step with the levels.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from skcopula._interface.types import Array
from skcopula._numerics.linalg import positive_power
from skcopula._running.memory import check_size
from skcopula.smoothing.covariance import BlockCovariance, Covariance

# Added to a diagonal, relative to it, so that redundant columns do no harm.
_JITTER = 1e-13


class Layout:
    """Which coefficients form the head, and which form each block.

    Terms of one factor, or of nested factors, share blocks. Of two factors that cross, the one
    with fewer levels joins the head.
    """

    def __init__(self, levels: Any, parts: Sequence[slice]):
        """Take the sparse columns of all predictors side by side, and each term's columns."""
        self.size = size = levels.shape[1]
        local, labels, least = np.arange(0), np.arange(0), np.inf
        for part in sorted(parts, key=lambda part: part.start - part.stop):
            trial = np.r_[local, np.arange(size)[part]]
            groups = _groups(levels[:, trial])
            counts, n_head = np.bincount(groups), size - len(trial)
            cost = len(counts) * float(counts.max()) * (counts.max() + n_head) ** 2 + n_head**3
            if cost < least:
                local, labels, least = trial, groups, cost
        counts, order = np.bincount(labels), np.argsort(labels, kind="stable")
        self.head = np.setdiff1d(np.arange(size), local)
        self.n_head, self.n_blocks, self.width = len(self.head), len(counts), int(counts.max())
        self.n_places = self.n_head + self.n_blocks * self.width
        check_size(
            8 * self.n_places * (self.n_head + self.width),
            "A model in which two factors of this many levels cross",
            "Merge levels of the smaller factor, or leave it out.",
        )
        # Each coefficient's row in the arrow. Blocks are padded to one width.
        self.places = np.empty(size, dtype=int)
        self.places[self.head] = np.arange(self.n_head)
        within = np.arange(len(local)) - np.repeat(np.cumsum(counts) - counts, counts)
        self.places[local[order]] = self.n_head + labels[order] * self.width + within

    def spread(self, vector: Array, padding: float = 0.0) -> tuple[Array, Array]:
        """Return the entries of a vector for the head, and for the blocks."""
        placed = np.full(self.n_places, padding)
        placed[self.places] = vector
        return placed[: self.n_head], placed[self.n_head :].reshape(self.n_blocks, self.width)

    def to_sparse(self, blocks: Array) -> Any:
        """Return blocks as a sparse array, with a row for each coefficient."""
        entries = blocks.ravel()[self.pattern.data], self.pattern.indices, self.pattern.indptr
        return sparse.csr_array(entries, shape=self.pattern.shape)

    @cached_property
    def pattern(self) -> Any:
        """Where each entry of `to_sparse` lies in the flattened blocks."""
        count, size = self.n_blocks, self.width
        positions = np.arange(count * size**2).reshape(count, size, size)
        diagonal = sparse.bsr_array((positions, np.arange(count), np.arange(count + 1))).tocsr()
        empty = sparse.csr_array((self.n_head, count * size), dtype=int)
        local = self.places[self.places >= self.n_head] - self.n_head
        return sparse.vstack([empty, diagonal], format="csr")[self.places][:, local]


def _groups(levels: Any) -> Array:
    """Return each column's group; columns that share a row are in one group."""
    counts = np.diff(levels.indptr)
    firsts = np.repeat(levels.indices[levels.indptr[:-1][counts > 0]], counts[counts > 0])
    shape = (levels.shape[1],) * 2
    links = sparse.coo_array((np.ones(len(firsts)), (firsts, levels.indices)), shape=shape)
    return connected_components(links, directed=False)[1]


class Arrow(NamedTuple):
    """A symmetric matrix, as the columns of its head and its blocks."""

    layout: Layout
    tall: Array  # (n_places, n_head)
    blocks: Array  # (n_blocks, width, width)

    def __matmul__(self, vector: Array) -> Array:
        top, rest = self.layout.spread(vector)
        product = self.tall @ top
        product[: len(top)] += rest.ravel() @ self.tall[len(top) :]
        product[len(top) :] += np.einsum("lij,lj->li", self.blocks, rest).ravel()
        return product[self.layout.places]

    def diagonal(self) -> Array:
        """Return the diagonal, in the order of the coefficients."""
        placed = np.r_[self.tall.diagonal(), np.einsum("lii->li", self.blocks).ravel()]
        return placed[self.layout.places]

    def sum(self) -> float:
        """Return the sum of the stored entries."""
        return float(self.tall.sum() + self.blocks.sum())

    def is_positive(self, penalty: Array) -> bool:
        """Tell whether the matrix plus a diagonal is positive definite."""
        try:
            self._factorise(penalty, mend=False)
        except np.linalg.LinAlgError:
            return False
        return True

    def made_positive(self, penalty: Array) -> "Arrow":
        """Return the matrix, changed just so that adding the diagonal makes it positive."""
        head, blocks = self._plus(penalty)
        mended = positive_power(blocks, 1)
        schur = self._eliminate(head, _inverse_root(mended, mend=True)[0])[1]
        tall = self.tall.copy()
        tall[: len(head)] += positive_power(schur, 1) - schur
        return Arrow(self.layout, tall, self.blocks + mended - blocks)

    def invert(self, penalty: Array) -> tuple[BlockCovariance, float]:
        """Return the inverse and log determinant of the matrix plus a diagonal, made positive."""
        roots, reduced, top, log_determinant = self._factorise(penalty, mend=True)
        carried = _product(roots, reduced).reshape(-1, len(top))
        shared = np.vstack([top, carried @ -top])[self.layout.places]
        return BlockCovariance(self.layout.to_sparse(roots), shared), log_determinant

    def _plus(self, penalty: Array) -> tuple[Array, Array]:
        top, rest = self.layout.spread(penalty + _JITTER * np.abs(self.diagonal()), padding=1.0)
        head = self.tall[: len(top)] + np.diag(top)
        return head, self.blocks + rest[:, :, None] * np.eye(self.layout.width)

    def _eliminate(self, head: Array, roots: Array) -> tuple[Array, Array]:
        """Return the border in the blocks' own units, and what then remains of the head."""
        border = self.tall[len(head) :].reshape(*roots.shape[:2], len(head))
        reduced = _product(roots.mT, border)
        flat = reduced.reshape(-1, len(head))
        return reduced, head - flat.T @ flat

    def _factorise(self, penalty: Array, mend: bool) -> tuple[Array, Array, Array, float]:
        head, blocks = self._plus(penalty)
        roots, of_blocks = _inverse_root(blocks, mend)
        reduced, schur = self._eliminate(head, roots)
        top, of_head = _inverse_root(schur, mend)
        return roots, reduced, top, of_blocks + of_head


def _product(blocks: Array, other: Array) -> Array:
    return blocks * other if blocks.shape[-1] == 1 else blocks @ other


def _inverse_root(matrices: Array, mend: bool) -> tuple[Array, float]:
    """Return R such that R Rᵀ inverts each matrix, and the sum of the log determinants."""
    if matrices.shape[-1] == 1 and (matrices > 0).all():
        return matrices**-0.5, float(np.log(matrices).sum())
    try:
        factor = np.linalg.cholesky(matrices)
    except np.linalg.LinAlgError:
        if not mend:
            raise
        factor = np.linalg.cholesky(positive_power(matrices, 1))
    return np.linalg.inv(factor).mT, 2 * float(np.log(np.einsum("...ii->...i", factor)).sum())


def invert(information: Array | Arrow, penalty: Array) -> Covariance:
    """Return the inverse of the information plus a diagonal penalty, made positive definite.

    Parameters
    ----------
    information : ndarray or Arrow of shape (n_coefficients, n_coefficients)
    penalty : ndarray of shape (n_coefficients,)

    Returns
    -------
    ndarray or BlockCovariance
    """
    if isinstance(information, Arrow):
        return information.invert(penalty)[0]
    return positive_power(information + np.diag(penalty), -1)
