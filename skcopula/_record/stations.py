"""The stations of a long table, a mapping or a grid, handed out one at a time."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from skcopula._interface.types import Data
from skcopula._record.cubes import Cube
from skcopula._record.table import as_frame


def split_stations(
    data: Data, by: Any, columns: Sequence[str] | None, dates: Data
) -> tuple[pd.Index, Iterator[Any]]:
    """Return the stations' labels, and an iterator that copies a record only when asked for it."""
    if isinstance(data, np.ndarray):
        return _grid_cells(data, columns, dates)
    if dates is not None:
        raise ValueError("dates is only for a grid. A table has them in its index or in a column.")
    if isinstance(data, Cube):
        return data.cells()
    names = by if isinstance(by, list) else [by]
    if isinstance(data, Mapping):
        labels = pd.Index(list(data))
        return _named(labels, names), iter(data.values())
    if not hasattr(data, "columns") and not isinstance(data, pd.Series):
        raise ValueError(
            "data must be a long table, a mapping of stations to records, xarray data, a NetCDF "
            f"file, or an array of shape (time, ..., variable); got {type(data).__name__}."
        )
    return _table_groups(data if isinstance(data, pd.DataFrame) else as_frame(data), names)


def _table_groups(table: pd.DataFrame, by: list[Hashable]) -> tuple[pd.Index, Iterator[Any]]:
    for name in by:
        if name not in table.columns and name not in table.index.names:
            raise ValueError(
                f"The table has no column or index level {name!r}, only {list(table.columns)}. "
                "Name the one that tells the stations apart with by=. If each station is a "
                "column, pass dict(table.items())."
            )
        labels = table[name] if name in table.columns else table.index.get_level_values(name)
        if labels.hasnans:
            raise ValueError(f"Some rows have no {name!r}. Label them, or drop them.")
    groups = table.groupby(by if len(by) > 1 else by[0], observed=True, sort=False).indices
    rows = {label: _as_slice(positions) for label, positions in groups.items()}
    levels = [name for name in by if name in table.index.names]

    def record(positions: slice | np.ndarray) -> pd.DataFrame:
        part = table.iloc[positions].drop(columns=by, errors="ignore")
        return part.reset_index(levels, drop=True) if levels else part

    return _named(pd.Index(list(rows)), by), map(record, rows.values())


def _as_slice(positions: np.ndarray) -> slice | np.ndarray:
    """Describe evenly spaced rows, as in a table sorted by station or date, without a list."""
    steps = np.diff(positions)
    if len(steps) and (steps == steps[0]).all():
        return slice(positions[0], positions[-1] + 1, steps[0])
    return positions


def _grid_cells(
    grid: np.ndarray, columns: Sequence[str] | None, dates: Data
) -> tuple[pd.Index, Iterator[Any]]:
    if grid.ndim < 3:
        raise ValueError(
            f"A grid must have the shape (time, ..., variable); got {grid.shape}. "
            "For one variable, pass grid[..., None]."
        )
    for name, labels, axis in (("dates", dates, 0), ("columns", columns, -1)):
        if labels is not None and len(labels) != grid.shape[axis]:
            raise ValueError(
                f"{name} has {len(labels)} entries, but the grid, (time, ..., variable) = "
                f"{grid.shape}, has {grid.shape[axis]}."
            )
    cells = list(np.ndindex(grid.shape[1:-1]))

    def record(cell: tuple[int, ...]) -> Data:
        values = np.ma.filled(np.moveaxis(grid, 0, -2)[cell].astype(float), np.nan)
        labelled = dates is not None or columns is not None
        return pd.DataFrame(values, index=dates, columns=columns) if labelled else values

    labels = pd.Index(cells) if grid.ndim > 3 else pd.RangeIndex(len(cells))
    return labels, map(record, cells)


def _named(labels: pd.Index, names: list[Hashable]) -> pd.Index:
    return labels.set_names(names) if labels.nlevels == len(names) else labels
