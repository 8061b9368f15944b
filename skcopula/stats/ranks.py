"""Complete rows of data as ranks."""

import numpy as np
from scipy.stats import rankdata

from skcopula._interface.types import Array, Data
from skcopula._record.table import Table, read_table, require_variation


def complete_rows(X: Data, who: str, pair: bool = True, fewest: int = 3) -> tuple[Table, Array]:
    """Read two columns, or with ``pair=False`` two or more, and find the rows without gaps."""
    table = read_table(X)
    found = len(table.names)
    if found < 2 or (pair and found > 2):
        wanted = "two" if pair else "two or more"
        raise ValueError(f"{who} takes {wanted} columns; got {found}: {table.names}.")
    rows = np.flatnonzero(~np.isnan(table.values).any(axis=1))
    if len(rows) < fewest:
        raise ValueError(f"{who} needs at least {fewest} rows without a gap; got {len(rows)}.")
    require_variation(Table(table.values[rows], table.columns))
    return table, rows


def complete_values(X: Data, who: str, pair: bool = True) -> Array:
    """Return the values of `complete_rows`."""
    table, rows = complete_rows(X, who, pair)
    return table.values[rows]


def top_ranks(values: Array) -> Array:
    """Return, for each value, how many in its column are at most as large."""
    return rankdata(values, "max", axis=0).astype(np.int64)


def count_below(ranks: Array, limits: Array | None = None) -> Array:
    """Count the rows whose two ranks are at most each row of `limits`, by default their own.

    Ranks are those of `top_ranks`. A limit is 0 or one of its column's ranks.
    """
    from skcopula.stats.ranks_kernel import sweep

    order = np.argsort(ranks[:, 0])
    queries, limits = (order, ranks) if limits is None else (np.argsort(limits[:, 0]), limits)
    return sweep(ranks[order, 1], queries, limits[:, 0].copy(), limits[:, 1].copy())


def concordances(values: Array) -> Array:
    """Return each row's mean concordance with the others. Their mean is Kendall's tau-b."""
    n, columns = len(values), [(np.sort(x), x) for x in values.T]
    below, up_to = zip(
        *((s.searchsorted(x), s.searchsorted(x, "right")) for s, x in columns), strict=True
    )
    ends = np.array([below, up_to]).swapaxes(1, 2)
    top = ends[1]
    # The sign of a difference counts the rows below plus those at most as large, less one.
    corners = sum(
        count_below(top, np.column_stack([a, b])) for a in ends[..., 0] for b in ends[..., 1]
    )
    untied = np.mean(n - (ends[1] - ends[0]), axis=0)
    return (corners - ends.sum(axis=(0, 2)) + n) / (np.sqrt(untied.prod()) or np.nan)
