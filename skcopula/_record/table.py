"""The one way in for users' data, and the way back out in the same form."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array, validate_data

from skcopula._interface.types import Array, Data
from skcopula._record.calendar import UNDATED, Calendar, Times
from skcopula._record.codes import reject_codes
from skcopula._record.cubes import from_xarray, is_xarray
from skcopula._record.dates import HOW_TO_SET_DATES, holds_dates, holds_years, parse_dates
from skcopula._record.dtypes import arranged, as_codes, read_dtype, with_dtype
from skcopula._record.ends import Column
from skcopula._record.noise import without_noise
from skcopula._record.reading import read_calendar
from skcopula._record.source import SOURCE, within_threshold
from skcopula._record.support import (
    Support,
    declared_support,
    given_supports,
    outside,
    read_support,
)

_NUMBERS_ONLY: Any = object()


@dataclass(frozen=True, eq=False)
class Table:
    """Checked numbers in the caller's row order, with the labels that they came with.

    `values` is a float matrix in which NaN is a gap. It may be the caller's own memory: never
    write to it. `columns` and `index` are None for an array. A pipeline reads its record once, and
    hands its steps tables whose times and supports are known; those need no `index`. `typed`
    holds what the dtypes said of some columns, by position; categories are in `values` as levels.
    """

    values: Array
    columns: pd.Index | None = None
    index: pd.Index | None = None
    known_times: Times | None = None
    known_supports: list[Support] | None = None
    source: str | None = None  # the note that a table of events has from its record
    typed: dict[int, Support] = field(default_factory=dict)

    @cached_property
    def names(self) -> list[str]:
        """A name for each column: its label, as "tmax/Oxford" if it has levels, or x0, x1, ..."""
        if isinstance(self.columns, pd.MultiIndex):
            return ["/".join(map(str, label)) for label in self.columns]
        labels = range(self.values.shape[1]) if self.columns is None else self.columns
        return [label if isinstance(label, str) else f"x{j}" for j, label in enumerate(labels)]

    @property
    def labels(self) -> list[Any]:
        """What users call the columns: the labels as they are, also where they are numbers."""
        return self.names if self.columns is None else self.columns.tolist()

    @cached_property
    def by_column(self) -> list[Column]:
        """The values, column by column."""
        return list(map(Column, self.values.T))

    @cached_property
    def dates(self) -> pd.Index | None:
        """The rows' dates, or None if the index holds none."""
        if self.known_times is not None:
            return self.known_times.index
        if self.index is None or not holds_dates(self.index):
            return None
        dates = parse_dates(self.index)
        if dates.hasnans:
            raise ValueError(f"Row {dates.isna().argmax()} has no date. Give it one, or drop it.")
        return dates

    @property
    def dated(self) -> bool:
        """Whether the rows have dates."""
        return self.dates is not None if self.known_times is None else self.calendar.dated

    def require_dates(self, who: str) -> None:
        """Say that `who` needs dates, unless there are some."""
        if not self.dated:
            raise ValueError(f"{who} needs dates, and the data has none. {HOW_TO_SET_DATES}")

    @cached_property
    def calendar(self) -> Calendar:
        """The calendar that the rows show."""
        if self.known_times is not None:
            return self.known_times.calendar
        return read_calendar(self.dates, self.values, self.source)

    @cached_property
    def supports(self) -> list[Support]:
        """The support that each column shows."""
        if self.known_supports:
            return self.known_supports
        ends = (column.ends for column in self.by_column)
        shown = map(read_support, self.values.T, map(str, self.labels), ends)
        if self.source is not None:
            shown = map(within_threshold, shown, self.values.T, repeat(self.source))
        return [
            with_dtype(support, self.typed[j]) if j in self.typed else support
            for j, support in enumerate(shown)
        ]

    def times(self, calendar: Calendar) -> Times:
        """Return the rows' times on a model's calendar, or on their own if that has no dates."""
        if self.known_times is not None:
            return self.known_times
        if self.dates is None:
            return UNDATED.at(np.arange(len(self.values)))
        return (calendar if calendar.dated else self.calendar).times(self.dates)

    def where(self, row: int) -> str:
        """Name a row for an error message: "on 1999-12-31" or "in row 12"."""
        return _where(self.dates if self.index is None else self.index, row)

    def wrap(self, values: Array) -> Data:
        """Return new values of the same shape in the form that the data came in."""
        if self.columns is None:
            return values
        frame = pd.DataFrame(values, index=self.index, columns=self.columns, copy=False)
        if self.source is not None:
            frame.attrs[SOURCE] = self.source
        return frame


def read_table(
    X: Data,
    estimator: Any = None,
    *,
    reset: bool = False,
    measured: bool = True,
    support: Any = _NUMBERS_ONLY,
) -> Table:
    """Check data and return it as a `Table`.

    With an `estimator`, ``reset=True`` records the columns in it, as ``fit`` does; otherwise they
    must be the recorded ones, in their order. Data that is `measured`, unlike probabilities or
    residuals, is checked for missing-value codes and cleared of rounding noise around a mass.
    A column that a user's `support` names must lie within it, and is not checked for codes.

    A model that passes `support`, even as None, takes mixed columns: its supports remember
    integers, booleans and categories, and `typed_frame` gives them back. For others, text is an
    error. A fitted `estimator` has categories read as they were in its record.
    """
    mixed = support is not _NUMBERS_ONLY
    fitted = None if reset else getattr(estimator, "supports_", None)
    if isinstance(X, Table):
        table, measured = X, False
    elif is_frame(X):
        frame = as_frame(X)
        if mixed and fitted and any(own.labels for own in fitted):
            # The columns must be the right ones before their labels are looked up.
            _match_columns(Table(np.empty((0, frame.shape[1])), frame.columns), estimator)
        table = _read_frame(frame, fitted) if mixed else _read_numbers(frame, {})
        table = replace(table, source=frame.attrs.get(SOURCE))
    elif type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind == "f" and X.size:
        table = Table(X.astype(float, copy=False))
    else:
        if isinstance(X, np.ma.MaskedArray):
            X = np.ma.filled(X.astype(float), np.nan)
        table = Table(check_array(X, dtype=float, ensure_all_finite=False, estimator=estimator))
        if mixed and isinstance(X, np.ndarray) and X.dtype.kind in "iu":
            integers = Support(whole=True, dtype=str(X.dtype))
            table = replace(table, typed=dict.fromkeys(range(X.shape[1]), integers))
    if estimator is not None:
        (_record_columns if reset else _match_columns)(table, estimator)
    if not np.isfinite(table.values).all():
        _reject_infinity(table)
        table = _with_plain_gaps(table)
    return as_measured(table, support if mixed else None, fitted) if measured else table


def as_measured(table: Table, support: Any = None, fitted: list[Support] | None = None) -> Table:
    """Check a table for codes, clear it of noise, and give it the supports that a user declared."""
    declared, columns = given_supports(support, table.labels), table.by_column
    trusted = {*declared, *(j for j, own in table.typed.items() if own.levels)}
    unchecked = [Column(np.array([np.nan])) if j in trusted else x for j, x in enumerate(columns)]
    reject_codes(unchecked, table.names, table.where, fitted)
    clean = list(map(without_noise, columns, fitted or repeat(None)))
    if any(new is not old.values for new, old in zip(clean, columns, strict=True)):
        table = replace(table, values=np.transpose(clean))
    return _with_declared(table, declared) if declared else table


def _with_declared(table: Table, declared: dict[int, Any]) -> Table:
    supports = list(table.supports)
    for j, given in declared.items():
        column, name = table.values[:, j], table.names[j]
        if supports[j].labels and supports[j].labels != supports[j].levels:
            raise ValueError(f"Column {name!r} holds categories, so it needs no entry in support.")
        own = declared_support(given, column, name)
        integers = (own.whole or own.levels) and not supports[j].labels
        whole_within = supports[j].dtype and isinstance(given, tuple | list)
        supports[j] = (
            replace(own, whole=not own.levels, dtype=supports[j].dtype)
            if integers or (whole_within and not supports[j].labels)
            else own
        )
        if (wrong := outside(column, supports[j])).any():
            raise ValueError(
                f"Column {name!r} is {column[wrong][0]:g} {table.where(int(wrong.argmax()))}, "
                f"outside the support that was given for it ({supports[j]})."
            )
    return replace(table, known_supports=supports)


def _reject_infinity(table: Table) -> None:
    if np.isinf(table.values).any():
        row, column = np.argwhere(np.isinf(table.values))[0]
        raise ValueError(
            f"Column {table.names[column]!r} is {table.values[row, column]:g} {table.where(row)}. "
            "Replace infinity with NaN if the value is missing."
        )


def _with_plain_gaps(table: Table) -> Table:
    """Replace signalling NaNs, such as R's NA, which NumPy's ``fmin`` does not pass over."""
    gaps = np.isnan(table.values)
    if (table.values[gaps].view(np.uint64) & np.uint64(1 << 51)).all():
        return table
    return replace(table, values=np.where(gaps, np.nan, table.values))


def as_frame(X: Data) -> pd.DataFrame:
    """Return any table as a pandas frame, with a column of dates moved to the index."""
    X = from_xarray(X)
    if _is_polars(X):
        columns = X.get_columns() if hasattr(X, "columns") else [X]
        frame = pd.DataFrame({column.name: _from_polars(column) for column in columns})
    else:
        frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X)
        if isinstance(X, pd.Series):
            frame.attrs = X.attrs
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise ValueError(f"Two columns are named {twice!r}. Rename or drop one of them.")
    for label, dtype in zip(frame.columns, frame.dtypes.array, strict=True):
        if dtype.kind != "f" and holds_dates(frame[label]):
            dates = parse_dates(frame[label])
            undated = holds_years(frame.index) or not holds_dates(frame.index)
            if undated or dates.equals(parse_dates(frame.index)):
                return frame.drop(columns=label).set_axis(dates)
    return frame


def is_frame(X: Data) -> bool:
    """Tell whether data is a pandas, polars or xarray table or column, rather than an array."""
    return isinstance(X, pd.DataFrame | pd.Series) or _is_polars(X) or is_xarray(X)


def _is_polars(X: Data) -> bool:
    return type(X).__module__.startswith("polars.")


def _from_polars(column: Any) -> Any:
    # polars' own to_pandas needs pyarrow, and to_numpy gives zoned times in UTC.
    zone = getattr(column.dtype, "time_zone", None)
    values = column.to_numpy()
    return pd.DatetimeIndex(values, tz="UTC").tz_convert(zone) if zone else values


def _read_frame(frame: pd.DataFrame, fitted: list[Support] | None) -> Table:
    """Read mixed columns: by their dtypes, or as the `fitted` supports say."""
    if fitted:
        return _read_numbers(frame, {j: own for j, own in enumerate(fitted) if own.labels})
    found = {
        j: read_dtype(frame.iloc[:, j]) for j, own in enumerate(frame.dtypes) if own.kind != "f"
    }
    table = _read_numbers(frame, {j: own for j, own in found.items() if own is not None})
    typed = arranged(table.values, table.typed)
    return table if typed == table.typed else _read_numbers(frame, typed)


def _read_numbers(frame: pd.DataFrame, typed: dict[int, Support]) -> Table:
    if 0 in frame.shape:
        raise ValueError(f"The data is empty: {len(frame)} rows of {frame.shape[1]} columns.")
    coded = {j: own for j, own in typed.items() if own.labels}
    plain = (isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in frame.dtypes.array)
    if not coded and all(plain):
        return Table(frame.to_numpy(dtype=float), frame.columns, frame.index, typed=typed)
    columns = [
        _column_codes(column, coded[j]) if j in coded else _column_numbers(column)
        for j, (_, column) in enumerate(frame.items())
    ]
    return Table(np.column_stack(columns), frame.columns, frame.index, typed=typed)


def _column_codes(column: pd.Series, support: Support) -> Array:
    values, unknown = as_codes(column, support)
    if unknown.any():
        row = int(unknown.argmax())
        raise ValueError(
            f"Column {column.name!r} is {column.iloc[[row]].tolist()[0]!r} "
            f"{_where(column.index, row)}, which is not one of {support}. Replace it with one of "
            "them, or with NaN."
        )
    return values


def _column_numbers(column: pd.Series) -> Array:
    if column.dtype.kind in "Mmc":
        raise ValueError(
            f"Column {column.name!r} holds {column.dtype}, not real numbers. Leave it out."
        )
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    for row in np.flatnonzero(np.isnan(numbers) & column.notna().to_numpy()).tolist():
        text = str(column.iloc[row]).strip()
        if text.lower() in ("", "nan"):
            continue
        advice = "Leave the column out, or replace such entries with numbers or NaN."
        if text.lower() in ("t", "tr", "trace"):
            advice = "It probably marks a trace of rain: replace it with 0."
        elif text.replace(",", "", 1).lstrip("-").isdigit():
            advice = 'It probably has a decimal comma: read the file with decimal=",".'
        raise ValueError(
            f"Column {column.name!r} has the text {text!r} {_where(column.index, row)}. {advice}"
        )
    return numbers


def _where(index: pd.Index | None, row: int) -> str:
    if index is None:
        return f"in row {row}"
    label = str(index[row]).removesuffix(" 00:00:00")
    if holds_years(index):
        return f"in {label}"
    return f"on {label}" if holds_dates(index) else f"in row {label}"


def _feature_names(table: Table) -> list[str] | None:
    named = table.columns is not None and table.names == list(table.columns)
    return table.names if named else None


def _record_columns(table: Table, estimator: Any) -> None:
    estimator.n_features_in_ = table.values.shape[1]
    vars(estimator).pop("feature_names_in_", None)
    vars(estimator).pop("_numbered_columns", None)
    if names := _feature_names(table):
        estimator.feature_names_in_ = np.array(names, dtype=object)
    elif table.columns is not None and table.columns.dtype.kind in "iu":
        estimator._numbered_columns = (
            table.labels
        )  # such as station ids, which scikit-learn ignores


def _match_columns(table: Table, estimator: Any) -> None:
    names, fitted = _feature_names(table), getattr(estimator, "feature_names_in_", None)
    if names and fitted is not None and names != list(fitted):
        try:
            validate_data(estimator, table.wrap(table.values), reset=False, skip_check_array=True)
        except ValueError as error:
            raise ValueError(f"{error}Expected the columns {list(fitted)}; got {names}.") from None
    numbers = getattr(estimator, "_numbered_columns", None)
    if numbers and table.labels != numbers and set(table.labels) == set(numbers):
        raise ValueError(
            f"The columns must be in the same order as in fit, {numbers}; got {table.labels}."
        )
    found = table.values.shape[1]
    if found != getattr(estimator, "n_features_in_", found):
        raise ValueError(
            f"X has {found} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input."
        )


def read_weights(sample_weight: Data, n_rows: int) -> Array | None:
    """Return checked row weights, or None if none are given."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=float)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight must have shape ({n_rows},); got {weights.shape}.")
    if not np.isfinite(weights).all() or weights.min() < 0:
        raise ValueError("sample_weight must be finite and not negative.")
    if not weights.any():
        raise ValueError("sample_weight is zero in every row; at least one weight must be above 0.")
    return weights


def require_variation(table: Table) -> None:
    """Raise an error that names a column with no values, or with only one."""
    if len(table.values) == 1:
        raise ValueError("The data has only 1 sample (row); a fit needs more.")
    for name, column in zip(table.names, table.by_column, strict=True):
        low, high = column.extent
        if np.isnan(low):
            raise ValueError(f"Column {name!r} is missing in every row. Leave it out.")
        if low == high:
            raise ValueError(f"Column {name!r} is constant (always {low:g}). Leave it out.")
