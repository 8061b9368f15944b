"""A linear predictor made of an intercept and fitted terms."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from skcopula._interface.types import Array
from skcopula.smoothing.levels import LevelMatrix
from skcopula.smoothing.objective import Design, spans
from skcopula.smoothing.tensor import Tensor
from skcopula.smoothing.terms import Term


def term_spans(terms: Sequence[Term]) -> list[slice]:
    """Return the columns of each fitted term; the intercept has column 0.

    Parameters
    ----------
    terms : sequence of Term
        Fitted.

    Returns
    -------
    list of slice
    """
    return spans([1, *(len(term.penalty_) for term in terms)])[1:]


def make_design(terms: Sequence[Term], frame: pd.DataFrame) -> Design:
    """Return the model matrix and the penalties of an intercept plus fitted terms.

    Parameters
    ----------
    terms : sequence of Term
        Fitted.
    frame : DataFrame of shape (n_rows, n_covariates)

    Returns
    -------
    Design
    """
    places = term_spans(terms)
    size = places[-1].stop if terms else 1
    dense = [(term, span) for term, span in zip(terms, places, strict=True) if not term.is_sparse]
    columns = np.r_[0, *(span for _, span in dense)]
    # Column-major, because the fitter multiplies every column by a vector of row weights.
    matrix: Any = np.ones((len(frame), len(columns)), order="F")
    for (term, _), span in zip(dense, term_spans([term for term, _ in dense]), strict=True):
        matrix[:, span] = term.basis(term.read(frame))
    if len(dense) < len(terms):
        blocks = [sparse.csr_array((len(frame), 1))] + [
            t.basis(t.read(frame))
            if t.is_sparse
            else sparse.csr_array((len(frame), len(t.penalty_)))
            for t in terms
        ]
        parts = [span for term, span in zip(terms, places, strict=True) if term.is_sparse]
        matrix = LevelMatrix(matrix, columns, sparse.hstack(blocks, format="csr"), parts)
    penalties: list[Array] = []
    constraints: list[Array] = []
    for term, span in zip(terms, places, strict=True):
        padding = (span.start, size - span.stop)
        penalties += [np.pad(penalty, padding) for penalty in term.penalties]
        constraints += [np.pad(row, padding) for row in term.constraints]
    sizes = [1, *(len(term.penalty_) for term in terms)]
    return Design(matrix, penalties, constraints=constraints, sizes=sizes)


def arrange(terms: Sequence[Term], frame: pd.DataFrame) -> list[Term]:
    """Return one predictor's terms, changed so that no two fit the same effect.

    Parameters
    ----------
    terms : sequence of Term
        Not yet fitted.
    frame : DataFrame of shape (n_rows, n_covariates)

    Returns
    -------
    list of Term
        In the same order, followed by any that they need.
    """
    arranged = list(terms)
    # Surfaces come last, since they give way to curves of every kind.
    for j in sorted(range(len(terms)), key=lambda j: isinstance(terms[j], Tensor)):
        arranged[j], *needed = terms[j].among(arranged[:j] + arranged[j + 1 :], j, frame)
        arranged += needed
    return arranged
