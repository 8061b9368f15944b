"""Whether a smooth's basis is large enough: if it is not, neighbouring rows have like residuals."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from skcopula._interface.types import Array
from skcopula.smoothing.curves import Curve, Seasonal
from skcopula.smoothing.tensor import Tensor
from skcopula.smoothing.terms import Term
from skcopula.smoothing.varying import CurveByLevel, CurveByNumber

# More rows would only find patterns that are too faint to matter.
_MOST_ROWS = 5000
_NEIGHBOURS = 3


def check_basis(term: Term, frame: pd.DataFrame, scores: Array) -> tuple[float, float]:
    """Return the k-index of a fitted term, and the p-value for its being below 1.

    The index is the residual variance as judged from the differences between neighbours, over the
    plain residual variance (Wood 2017, Generalized Additive Models, section 5.9).

    Parameters
    ----------
    term : Term
    frame : DataFrame of shape (n_rows, n_covariates)
    scores : ndarray of shape (n_rows,)
        The slope of each row's log-likelihood in the term's predictor; 0 in rows that have none.

    Returns
    -------
    index, p_value : float
        NaN for a term that is not a smooth.
    """
    if not isinstance(term, Curve | Tensor | CurveByLevel | CurveByNumber):
        return np.nan, np.nan
    # The rows are shuffled, so that ties are not neighbours by the order of the table.
    rows = np.flatnonzero(scores)
    rows = np.random.default_rng(0).choice(rows, min(len(rows), _MOST_ROWS), replace=False)
    if len(rows) <= _NEIGHBOURS:
        return np.nan, np.nan
    residuals = scores[rows]
    values = term.read(frame if len(rows) == len(frame) else frame.iloc[np.sort(rows)])
    shuffle = rows.argsort().argsort()
    groups, places, multiplier = _locate(term, values)
    groups, residuals = groups[shuffle], residuals * multiplier[shuffle]
    order = np.lexsort((places[shuffle], groups))
    groups, residuals = groups[order], residuals[order] / np.sqrt(np.mean(residuals**2))
    products = np.concatenate(
        [
            (residuals[lag:] * residuals[:-lag])[groups[lag:] == groups[:-lag]]
            for lag in range(1, _NEIGHBOURS + 1)
        ]
    )
    if not products.any():
        return np.nan, np.nan
    return 1 - products.mean(), special.ndtr(-products.sum() / np.linalg.norm(products))


def _locate(term: Any, values: Any) -> tuple[Array, Array, Array]:
    """Return each row's group, its place along that group, and how far the term moves it."""
    if isinstance(term, Curve):
        return np.zeros(len(values)), _place(term, values), np.ones(len(values))
    first, count = _place(term.parts_[0], values[0]), len(values[0])
    if isinstance(term, CurveByLevel):
        return term.parts_[1].codes(values[1]), first, np.ones(count)
    if isinstance(term, CurveByNumber):
        return np.zeros(count), first, term.multiplier(values)
    # A surface is cut into strips, about as wide as neighbours are apart along them.
    n_strips = np.ceil((count / _NEIGHBOURS) ** (1 / len(values)))
    groups = np.zeros(count)
    for part, own in zip(term.parts_[1:], values[1:], strict=True):
        places = _place(part, own)
        groups = n_strips * groups + np.sort(places).searchsorted(places) * n_strips // count
    return groups, first, np.ones(count)


def _place(curve: Any, values: Any) -> Array:
    if isinstance(curve, Seasonal):
        return curve.calendar_.times(pd.Index(values)).year_phase
    return values if curve.period is None else values % curve.period
