"""The additive predictors of a model's parameters: their terms, values and uncertainty."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from skcopula._interface.types import Array
from skcopula._numerics.parameters import Parameter
from skcopula._record.calendar import Calendar
from skcopula.smoothing import (
    Design,
    RandomEffect,
    Term,
    arrange,
    find_column,
    make_design,
    spans,
    term_spans,
)

Terms = dict[str, list[Term]]

_COLUMN_SETTINGS = ("column", "columns", "by", "slope")


def read_terms(
    terms: Any, parameters: Sequence[Parameter], model: str, frame: pd.DataFrame
) -> Terms:
    """Return a list of terms for every parameter; a bare list is for the first."""
    names = [parameter.name for parameter in parameters]
    if not isinstance(terms, Mapping):
        if terms and not names:
            raise ValueError(f"There are terms, but {model} has no parameter for them to change.")
        terms = {names[0]: terms} if terms else {}
    lists: Terms = {name: [] for name in names}
    for name, given in terms.items():
        if name not in names:
            raise ValueError(f"terms names {name!r}, but {model} has the parameters {names}.")
        lists[name] = list(given) if isinstance(given, list | tuple) else [given]
        if not all(isinstance(term, Term) for term in lists[name]):
            raise ValueError(
                f"The terms of {name!r} must be a list of Smooth, Seasonal, Tensor, Linear, "
                f"Factor or RandomEffect, such as [Smooth('year')]; got {given!r}."
            )
    return {name: arrange(_by_label(tuple(group), frame), frame) for name, group in lists.items()}


def _by_label(value: Any, frame: pd.DataFrame) -> Any:
    """Name columns given by position, since later tables need not have the other columns."""
    if isinstance(value, tuple):
        return tuple(_by_label(each, frame) for each in value)
    if isinstance(value, Term):
        settings = value.get_params()
        given = {key: settings[key] for key in _COLUMN_SETTINGS if key in settings}
        named = {key: _by_label(column, frame) for key, column in given.items()}
        return value if named == given else value.with_params(**named)
    label = find_column(frame, int(value)).name if isinstance(value, Integral) else None
    return label if isinstance(label, str) else value


def rows_with_covariates(terms: Terms, frame: pd.DataFrame) -> Array:
    """Tell which rows have every covariate that the terms use."""
    known = np.ones(len(frame), dtype=bool)
    for term in (term for group in terms.values() for term in group):
        values = term.read(frame)
        for covariate in values if isinstance(values, tuple) else [values]:
            present = pd.notna(covariate)
            if not present.any():
                raise ValueError(f"The covariate of {term!r} is missing in every row.")
            known &= present
    return known


def fit_terms(terms: Terms, frame: pd.DataFrame, weights: Array, calendar: Calendar) -> Terms:
    """Fit each term's basis to complete rows, and check that there are enough of them."""
    _require_rows(len(frame), sum(1 + len(group) for group in terms.values()), "at least ")
    terms = {name: [term.on(calendar) for term in group] for name, group in terms.items()}
    fitted = {name: [term.fit(term.read(frame)) for term in group] for name, group in terms.items()}
    for term in fitted.get("mu", []) if "sigma" in fitted else []:
        is_intercept = isinstance(term, RandomEffect) and term.slope is None
        if is_intercept and len(term.penalty_) >= max(len(frame), weights.sum()):
            raise ValueError(
                f"Every level of {term!r} has one row, so its effect cannot be told from the "
                "scatter that sigma fits. Leave the term out."
            )
    # Levels that are shrunk together need no rows of their own.
    shrunk = [t for group in fitted.values() for t in group if t.is_sparse and t.penalty_.all()]
    size = sum(predictor_sizes(fitted)) - sum(len(term.penalty_) - 1 for term in shrunk)
    _require_rows(len(frame), size)
    # Weights scaled to sum to 1 would have every curve smoothed away.
    if weights.sum() <= size and any(t.penalty_.any() for group in fitted.values() for t in group):
        raise ValueError(
            f"sample_weight says how many times each row counts, and its sum of {weights.sum():g} "
            f"is too few rows for {size} coefficients. Divide relative weights by their mean."
        )
    return fitted


def _require_rows(n_rows: int, n_coefficients: int, qualifier: str = "") -> None:
    if n_rows <= n_coefficients:
        raise ValueError(
            f"Too few rows: the model has {qualifier}{n_coefficients} coefficients and needs at "
            f"least {n_coefficients + 1} complete rows, but got {n_rows} sample(s). Lower k, "
            "leave out terms, or use more data."
        )


def predictor_sizes(terms: Terms) -> list[int]:
    """Return how many coefficients each predictor has."""
    return [1 + sum(len(term.penalty_) for term in group) for group in terms.values()]


class Located(NamedTuple):
    """A fitted term, with the places of its coefficients and of its first smoothing parameter."""

    parameter: str
    term: Any
    span: slice
    smoothing: int


def locate(terms: Terms) -> list[Located]:
    """Return every fitted term with its places."""
    found, count = [], 0
    for (name, group), whole in zip(terms.items(), spans(predictor_sizes(terms)), strict=True):
        for term, span in zip(group, term_spans(group), strict=True):
            place = slice(whole.start + span.start, whole.start + span.stop)
            found.append(Located(name, term, place, count))
            count += len(term.penalties)
    return found


def unseen_variances(terms: Terms, smoothing: Array, frame: pd.DataFrame) -> Array:
    """Return the variance, of shape (K, n_rows), that unseen levels add to each predictor."""
    variances = {name: np.zeros(len(frame)) for name in terms}
    for name, term, _, first in locate(terms):
        if isinstance(term, RandomEffect):
            variances[name] += term.unseen(term.read(frame), smoothing[first])
    return np.reshape(list(variances.values()), (len(terms), len(frame)))


def make_designs(terms: Terms, frame: pd.DataFrame) -> list[Design]:
    """Return the design of each predictor."""
    return [make_design(group, frame) for group in terms.values()]


def linear_predictors(designs: Sequence[Design], coef: Array, n_rows: int) -> Array:
    """Return the predictors, of shape (K, n_rows), that take the first coefficients."""
    places = spans([design.matrix.shape[1] for design in designs])
    eta = [design.matrix @ coef[span] for design, span in zip(designs, places, strict=True)]
    return np.reshape(eta, (len(designs), n_rows))


def critical_value(level: float) -> float:
    """Return the half-width, in standard errors, of a central interval."""
    if not (isinstance(level, Real) and 0 < level < 1):
        raise ValueError(f"level must lie between 0 and 1, such as 0.95; got {level!r}.")
    return float(special.ndtri((1 + level) / 2))


class Posterior(NamedTuple):
    """The normal posterior of K predictors in each of n rows."""

    mean: Array  # (K, n)
    covariance: Array  # (K, K, n)

    def band(self, function: Callable[[Array], Array], level: float) -> tuple[Array, Array, Array]:
        """Return a function of the predictors, and the ends of its pointwise interval.

        The ends are its values where the predictors have moved by the critical distance, in the
        direction that changes it fastest. That is exact for a monotone function of one predictor,
        and otherwise the delta method, kept within the function's range.
        """
        z, size = critical_value(level), len(self.mean)
        errors = np.sqrt(np.einsum("kkn->kn", self.covariance))
        with np.errstate(all="ignore"):
            shift = z * errors
            if size > 1:
                steps = np.minimum(errors, 1e-2 * (1 + np.abs(self.mean)))
                moves = np.eye(size)[:, :, None] * steps
                changes = [function(self.mean + m) - function(self.mean - m) for m in moves]
                slope = changes / steps
                toward = np.einsum("jkn,kn->jn", self.covariance, slope)
                shift = np.nan_to_num(z * toward / np.sqrt((slope * toward).sum(axis=0)))
            values = np.array([function(self.mean + sign * shift) for sign in (0, -1, 1)])
        return values[0], values.min(axis=0), values.max(axis=0)
