"""A test for a change in dependence over time."""

from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from skcopula._interface.types import Array, Data
from skcopula._record.memory import DatedRows
from skcopula.stats.ranks import complete_rows, concordances

_ROWS_IN_A_PART, _MEMORIES_IN_A_PART, _MOST_PARTS = 15, 40, 20
_OVERSHOOT = 0.5826  # Siegmund's allowance for a path that is seen only at some points


class DependenceChange(NamedTuple):
    """The outcome of `change_test`.

    Attributes
    ----------
    statistic, pvalue : float
    when : date or label
        The first row after the likeliest change. It is known only to the length of a part.
    tau_before, tau_after : float
        The mean of Kendall's τ over the parts on each side.
    """

    statistic: float
    pvalue: float
    when: Any
    tau_before: float
    tau_after: float


def change_test(X: Data) -> DependenceChange:
    """Test whether the dependence of two columns stays the same throughout a record.

    The record is cut into up to 20 parts, of whole years if it has two or more. Kendall's τ is
    found within each, so a slow trend in a column, such as warming, is not taken for a change in
    dependence. The statistic is the largest cumulative sum of the parts' departures from their
    mean. It finds a sudden change or a gradual one, and allows for ties and for memory.

    Parameters
    ----------
    X : array or DataFrame of shape (n, 2)
        In any units, with at least 30 complete rows. Without dates, they must be in time order.

    Returns
    -------
    DependenceChange

    Examples
    --------
    >>> from skcopula import RotatedCopula
    >>> weak, strong = (RotatedCopula.from_params("gaussian", rho=rho) for rho in (0.1, 0.8))
    >>> X = np.vstack([weak.sample(150, random_state=0), strong.sample(150, random_state=1)])
    >>> change = change_test(X)
    >>> change.pvalue < 0.01, change.when
    (True, 150)
    """
    table, rows = complete_rows(X, "change_test", fewest=2 * _ROWS_IN_A_PART)
    dated = DatedRows.of(table, rows)
    if dated:
        rows = rows[np.argsort(dated.times.seconds, kind="stable")]
        dated = DatedRows.of(table, rows)
    starts, parts, terms, inflation = _cut(table.values[rows], dated, _ROWS_IN_A_PART)
    if inflation > 1:  # short parts hide much of the memory
        length = _MEMORIES_IN_A_PART * inflation
        starts, parts, terms, inflation = _cut(table.values[rows], dated, length)
    known = np.array([np.isfinite(part).all() for part in parts])
    if known.sum() < 2:
        raise ValueError(
            "change_test needs both columns to vary in at least two parts of the record."
        )
    sizes, taus = np.array([(len(part), part.mean()) for part in parts])[known].T
    # Gaps may give a part more of some season. A row counts twice in tau, as either of a pair.
    taus -= 2 * np.add.reduceat(dated.annual_cycle(np.nan_to_num(terms)), starts)[known] / sizes
    # Tau is a U-statistic: its variance is 4 / n times that of one row's mean concordance.
    variance = 4 * inflation * np.nansum(terms**2) / (sizes.sum() - len(sizes))
    sums = np.abs(np.cumsum(sizes * (taus - np.average(taus, weights=sizes))))[:-1]
    statistic = float(sums.max() / np.sqrt(sizes.sum() * variance + 1e-12))
    pvalue = float(stats.kstwobign.sf(statistic + _OVERSHOOT / np.sqrt(len(sizes))))
    after = int(sums.argmax()) + 1
    row = int(rows[starts[known][after]])
    labels = table.dates if dated else table.index
    means = (np.average(taus[side], weights=sizes[side]) for side in np.s_[:after, after:])
    return DependenceChange(
        statistic, pvalue, row if labels is None else labels[row], *map(float, means)
    )


def _cut(values: Array, dated: DatedRows, length: float) -> tuple[Array, list[Array], Array, float]:
    """Return the parts' starts and concordances, those less their means, and their inflation."""
    starts = _starts(len(values), dated, length)
    parts = [concordances(part) for part in np.split(values, starts[1:])]
    terms = np.concatenate([part - part.mean() for part in parts])
    return starts, parts, terms, dated.inflation(terms, n_fitted=len(parts))


def _starts(n_rows: int, dated: DatedRows, length: float) -> Array:
    """Return the first row of each part. Parts of whole years have the same seasons."""
    count = int(np.clip(n_rows // length, 2, _MOST_PARTS))
    starts = np.arange(count) * n_rows // count
    if not dated:
        return starts
    times = dated.times
    months = times.calendar.years.month_of(times.days)
    years = (months - months[0]) // 12
    # A last part of less than a year stays with the one before it.
    openings = np.flatnonzero(np.diff(years, prepend=-1))[: (months[-1] - months[0] + 1) // 12]
    if len(openings) < 2:
        return starts
    return np.unique(openings[np.abs(openings[:, None] - starts).argmin(axis=0)])
