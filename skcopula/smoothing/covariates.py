"""Finding a term's covariate in a table."""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from numbers import Integral
from types import SimpleNamespace

import numpy as np
import pandas as pd

from skcopula._interface.types import Array, Data
from skcopula._record.calendar import UNDATED, Calendar
from skcopula._record.support import Support
from skcopula._record.table import Table, as_measured, read_table

Column = str | int


def check_column(name: str, column: object) -> None:
    """Raise an error unless an argument is the label or the position of a column."""
    if isinstance(column, bool) or not isinstance(column, str | Integral):
        raise ValueError(
            f"{name} must be the name or position of a column of X; got a {type(column).__name__}."
        )


def holds_levels(frame: pd.DataFrame, column: Column) -> bool:
    """Tell whether a covariate holds text, categories or truth values, rather than numbers.

    Parameters
    ----------
    frame : DataFrame of shape (n_rows, n_covariates)
    column : str or int

    Returns
    -------
    bool
    """
    kind = pd.api.types.infer_dtype(find_column(frame, column))
    return kind in ("string", "categorical", "boolean", "mixed", "mixed-integer")


def find_column(frame: pd.DataFrame, column: Column) -> pd.Series:
    """Return a column by its label or position, or the index if it has that name.

    Parameters
    ----------
    frame : DataFrame of shape (n_rows, n_covariates)
    column : str or int

    Returns
    -------
    Series of shape (n_rows,)
    """
    if column in frame.columns:
        return frame[column]
    if column in frame.index.names:
        return frame.index.get_level_values(column).to_series(index=frame.index)
    if isinstance(column, Integral) and 0 <= int(column) < frame.shape[1]:
        return frame.iloc[:, column]
    raise ValueError(
        f"The covariate {column!r} is not in X, whose columns are {list(frame.columns)}. "
        "Add it, or correct the term; the columns of an array are 0, 1, ..."
    )


def find_dates(frame: pd.DataFrame | pd.Series) -> Table:
    """Return the frame's index as a table without columns, which knows how to read dates.

    Parameters
    ----------
    frame : DataFrame of shape (n_rows, n_covariates)

    Returns
    -------
    Table of shape (n_rows, 0)
    """
    return Table(np.empty((len(frame), 0)), index=frame.index)


def find_numbers(
    frame: pd.DataFrame,
    column: Column,
    calendar: Calendar = UNDATED,
    support: Support | None = None,
) -> Array:
    """Return a covariate as checked floats, given what a fit has recorded of it.

    Dates become years with a fraction, which is the same anywhere in a step of the calendar.

    Parameters
    ----------
    frame : DataFrame of shape (n_rows, n_covariates)
    column : str or int
    calendar : Calendar, optional
        The calendar on which dates are read.
    support : Support, optional
        What the fit recorded of the covariate, by which a missing-value code is recognised.

    Returns
    -------
    ndarray of shape (n_rows,)
    """
    if column not in frame.columns and column in frame.index.names:
        dates = find_dates(frame)
        if dates.dated:
            return 1970 + dates.times(calendar).elapsed
    found, supports = find_column(frame, column), [support] if support else []
    if found.dtype == float and np.isfinite(values := found.to_numpy()).all():
        # Plain floats need no conversion, which would be a large share of a small fit.
        table = Table(values[:, None], _labels(found.name), found.index)
        return as_measured(table, fitted=supports).values[:, 0]
    return read_beside(found, supports).values[:, 0]


@lru_cache(typed=True)
def _labels(name: Hashable) -> pd.Index:
    return pd.Index([name])


def read_beside(X: Data, supports: Sequence[Support]) -> Table:
    """Read new data, checking it against the supports of the record that was fitted.

    Parameters
    ----------
    X : DataFrame or array of shape (n_rows, n_columns)
    supports : sequence of Support
        One for each column, or none.

    Returns
    -------
    Table
    """
    return read_table(X, SimpleNamespace(supports_=supports))
