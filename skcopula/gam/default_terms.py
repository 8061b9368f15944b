"""The terms of a model that was given covariates, but not told what to do with them."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from skcopula._interface.types import Array
from skcopula.smoothing import Factor, Linear, RandomEffect, Smooth, Term, find_column, holds_levels
from skcopula.smoothing.factors import FEW_LEVELS

_ROWS_PER_COEFFICIENT = 5  # that smooths leave
_LARGEST_K = 10
_SMALLEST_K = 4


def default_terms(
    frame: pd.DataFrame, rows: Array, weights: Array, used: Sequence[str | int]
) -> list[Term]:
    """Return a term for each column that varies in the fitted rows and has no other use.

    Numbers get a smooth, or a line if they take few values or the rows are few. Text and categories
    get a `Factor`, or a `RandomEffect` if they have many levels.
    """
    skipped = {find_column(frame, column).name for column in used}
    free = {j: label for j, label in enumerate(frame.columns) if label not in skipped}
    if not free:
        return []
    counts = frame.iloc[rows, list(free)].nunique()
    # A label that is neither text nor a whole number cannot name a column, but its position can.
    columns = {
        label if isinstance(label, str | int) else j: count
        for (j, label), count in zip(free.items(), counts, strict=True)
        if count > 1
    }
    complete = rows & frame.iloc[:, list(free)].loc[:, counts.to_numpy() > 1].notna().all(axis=1)
    n_rows = min(int(complete.sum()), weights[complete].sum())
    k = int(min(_LARGEST_K, 1 + n_rows / (_ROWS_PER_COEFFICIENT * max(len(columns), 1))))
    terms: list[Term] = []
    for column, count in columns.items():
        if not holds_levels(frame, column):
            is_curved = k >= _SMALLEST_K and count >= _LARGEST_K
            terms.append(Smooth(column, k) if is_curved else Linear(column))
        elif count < np.count_nonzero(rows):  # a different text in every row only names the rows
            terms.append(Factor(column) if count <= FEW_LEVELS else RandomEffect(column))
    size = sum(columns[term.column] - 1 if isinstance(term, Factor) else 1 for term in terms)
    if terms and n_rows < 2 * (size + 1):
        warnings.warn(
            f"{n_rows:g} complete rows are too few for the {len(terms)} covariates in X, so the "
            "model uses none of them. Choose some with terms=[...], or none with terms=None.",
            stacklevel=5,
        )
        return []
    return terms
