"""Reading covariates and responses."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from skcopula._interface.arguments import check_count
from skcopula._interface.types import Array, Data
from skcopula._record.calendar import UNDATED, Calendar
from skcopula._record.memory import DatedRows
from skcopula._record.reading import read_calendar
from skcopula._record.support import Support
from skcopula._record.table import Table, as_frame, as_measured, is_frame, read_table, read_weights
from skcopula._running.memory import check_size
from skcopula.distributions import OrderedLogit
from skcopula.gam.classes import read_discrete
from skcopula.gam.pairing import in_rows_of
from skcopula.gam.row_model import RowModel
from skcopula.smoothing import find_dates, find_numbers


def read_covariates(X: Data, estimator: Any, *, reset: bool = False) -> pd.DataFrame:
    """Return covariates as a frame, which may hold text or have no columns.

    Terms find named columns by their names, so those that no term uses may come and go.
    """
    if not is_frame(X) and not sparse.issparse(X) and np.asarray(X).ndim != 2:
        raise ValueError(
            "X must be a table with a row for each observation. Reshape your data with "
            "x.reshape(-1, 1) for one covariate, or pass record[[]] for dates alone."
        )
    frame = as_frame(X if is_frame(X) else _check_array(X))
    if len(frame) == 0:
        raise ValueError("X is empty: it has 0 samples (rows).")
    names = [label for label in frame.columns if isinstance(label, str)]
    if reset:
        estimator.n_features_in_ = frame.shape[1]
        vars(estimator).pop("feature_names_in_", None)
        if len(names) == frame.shape[1] > 0:
            estimator.feature_names_in_ = np.array(names, dtype=object)
        return frame
    fitted = list(getattr(estimator, "feature_names_in_", []))
    if is_frame(X) and len(names) == frame.shape[1] and (fitted or not estimator.n_features_in_):
        if [name for name in names if name in fitted] != [name for name in fitted if name in names]:
            raise ValueError(f"The columns must be in the same order as in fit: {fitted}.")
        return frame
    if frame.shape[1] != estimator.n_features_in_:
        raise ValueError(
            f"X has {frame.shape[1]} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input."
        )
    return frame.set_axis(fitted, axis=1) if fitted else frame


def _check_array(X: Data) -> Array:
    values = np.asarray(X)
    if values.ndim == 2 and (values.dtype.kind in "OSU" or values.size == 0):
        return values
    return read_table(X).values


def read_responses(
    Y: Data,
    discrete: Sequence[bool],
    frame: pd.DataFrame,
    who: str,
    fitted: Sequence[str] = (),
    supports: Sequence[Support] = (),
) -> list[Table]:
    """Return a one-column table for each response, in the rows of the covariates.

    Those of an array are named y, or y0 and y1. A `discrete` one may hold classes, and keeps its
    type. A fitted model gives its names and supports.
    """
    if Y is None:
        raise ValueError(f"{who} requires y to be passed, but the target y is None.")
    count = len(discrete)
    table, typed = _as_numbers(Y, discrete, supports)
    if table.values.shape[1] != count:
        raise ValueError(
            f"{who} needs {count} response column{'s' * (count > 1)}; got {table.values.shape[1]}."
        )
    names = ["y"] if count == 1 else ["y0", "y1"]
    if table.columns is not None and table.names == list(table.columns):
        if fitted and list(fitted) not in (table.names, names):
            raise ValueError(f"Expected the responses {list(fitted)}; got {table.names}.")
        names = table.names
    table = in_rows_of(frame, as_measured(table, fitted=list(supports)), "the response")
    if len(table.values) != len(frame):
        raise ValueError(f"X has {len(frame)} rows, but the response has {len(table.values)}.")
    return [
        Table(table.values[:, [j]], pd.Index([names[j]]), table.index, typed=typed.get(j, {}))
        for j in range(count)
    ]


def _as_numbers(
    Y: Data, discrete: Sequence[bool], supports: Sequence[Support]
) -> tuple[Table, dict[int, dict[int, Support]]]:
    """Return the responses as numbers, and what the type of each discrete one says of it."""
    if isinstance(Y, pd.Categorical):
        Y = pd.Series(Y)
    if not is_frame(Y):
        Y = np.asanyarray(Y)
        Y = Y[:, None] if Y.ndim == 1 else Y
        if any(discrete) and Y.dtype.kind in "OU":
            Y = pd.DataFrame(Y).infer_objects()
    if isinstance(Y, pd.Series) and list(discrete) == [True]:
        column = read_discrete(Y, supports[0] if supports else None)
        return Table(column.values, column.columns, column.index), {0: column.typed}
    typed = {}
    if any(discrete) and is_frame(Y) and (Y := as_frame(Y).copy()).shape[1] == len(discrete):
        for j in np.flatnonzero(discrete).tolist():
            column = read_discrete(Y.iloc[:, j], supports[j] if supports else None)
            Y.isetitem(j, column.values[:, 0])
            typed[j] = column.typed
    return read_table(Y, measured=False), typed


def row_weights(sample_weight: Data, frame: pd.DataFrame) -> Array:
    """Return checked weights for the rows of the covariates, which are 1 by default."""
    if isinstance(sample_weight, pd.Series):
        table = read_table(sample_weight, measured=False)
        sample_weight = in_rows_of(frame, table, "sample_weight").values[:, 0]
    weights = read_weights(sample_weight, len(frame))
    return np.ones(len(frame)) if weights is None else weights


def when_fitted(
    frame: pd.DataFrame, targets: Sequence[Table], kept: Array
) -> tuple[Calendar, DatedRows]:
    """Return the calendar of the rows that are fitted, and their places in time."""
    dates = find_dates(frame).dates
    dates = targets[0].dates if dates is None else dates
    if dates is None or not kept.any():
        return UNDATED, DatedRows()
    calendar = read_calendar(dates[kept], np.hstack([target.values[kept] for target in targets]))
    return calendar, DatedRows(calendar.times(dates[kept]))


def read_censoring(frame: pd.DataFrame, column: str | int | None, kept: Array) -> Array:
    """Return which rows the named column of covariates marks as right-censored."""
    if column is None:
        return np.zeros(len(frame), dtype=bool)
    if not isinstance(column, str | int):
        raise ValueError("censored must be the name or position of a column of X, or None.")
    flags = find_numbers(frame, column)
    wrong = flags[kept & ~np.isin(flags, (0, 1))]
    if len(wrong):
        raise ValueError(
            f"Column {column!r} must be true (1) where the response is censored and false (0) "
            f"elsewhere; it has {wrong[0]:g}."
        )
    return flags == 1


def require_support(model: RowModel, target: Table, kept: Array) -> None:
    """Raise an error at the first kept value that the distribution cannot produce."""
    values, distribution = target.values[:, 0], model.distribution
    outside = np.flatnonzero(kept & ~model.contains(values))
    if not len(outside):
        return
    value, (lower, upper) = values[outside[0]], distribution.support
    support = f"{lower:g} to {upper:g}"
    remedy = "Correct the value, or choose another distribution."
    if isinstance(distribution, OrderedLogit):
        support = ", ".join(f"{level:g}" for level in distribution.levels)
        remedy = "The fit saw no such class; merge rare classes with their neighbours."
    elif model.trials is not None:
        support = f"whole numbers from 0 to {model.trials[outside[0]]:g}"
        remedy = "It must count successes, and trials= give their greatest possible number."
    elif distribution.discrete:
        support = "0 or 1" if upper == 1 else "0, 1, 2, ..."
        if upper > 1 and value > 0:
            remedy = "For a rate, give the count as the response, and name its exposure=."
    elif value == 0:
        remedy = f"For a mass at zero, as of dry days, use 'zero_inflated_{distribution.name}'."
    raise ValueError(
        f"The response {target.names[0]!r} is {value:g} {target.where(outside[0])}, outside the "
        f"support of the {distribution.name} distribution ({support}). {remedy}"
    )


def some_rows(frame: pd.DataFrame, kept: Array) -> pd.DataFrame:
    """Return the kept rows, without a copy if they are all kept."""
    return frame if kept.all() else frame[kept]


def standing_in(frame: pd.DataFrame, used: Array) -> pd.DataFrame:
    """Return the covariates, with a used row in place of each of the others.

    A part of a model then has a design in every row, whatever the rows that it ignores may hold.
    """
    if used.all() or not used.any():
        return frame
    return frame.iloc[np.where(used, np.arange(len(frame)), used.argmax())]


def repeat_rows(n_rows: int, n_samples: int) -> Array:
    """Return the row of the covariates that each draw uses."""
    count = check_count("n_samples", n_samples)
    # Each draw carries its predictors and parameters while it is made.
    check_size(16 * count * n_rows, f"{count:,} samples of {n_rows:,} rows")
    return np.tile(np.arange(n_rows), count)
