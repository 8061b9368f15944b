"""Numbers by which to choose the threshold of a generalised Pareto tail."""

from typing import Any

import numpy as np
import pandas as pd

from skcopula._interface.arguments import column_position
from skcopula._interface.types import Array, Data
from skcopula._record.table import is_frame, read_table
from skcopula.margins.empirical_column import PARETO
from skcopula.margins.parametric_errors import covariance

_FEWEST = 15  # values above a threshold
_N_THRESHOLDS = 30
_COLUMNS = ["n", "mean_excess", "mean_excess_se", "shape", "shape_se", "scale", "scale_se"]


def threshold_stability(X: Data, thresholds: Any = None, column: Any = 0) -> pd.DataFrame:
    """Fit a generalised Pareto distribution above each of many thresholds.

    Where that distribution holds, the shape and the modified scale stay level as the threshold
    rises, and the mean excess follows a straight line. Take the lowest threshold for that.

    Parameters
    ----------
    X : Series, DataFrame or array
        Independent values. Of a daily record, pass the `~skcopula.indices.peaks` above a low level.
    thresholds : array-like, optional
        By default up to 30, from the median of the values, dry days aside, to where 15 are left.
    column : str or int, default=0

    Returns
    -------
    DataFrame
        By threshold: ``n``, the number of values above it; ``mean_excess``; ``shape``; ``scale``,
        modified by subtracting shape × threshold; and their standard errors, such as ``shape_se``.
    """
    table = read_table(X if is_frame(X) or np.ndim(X) == 2 else np.reshape(X, (-1, 1)))
    j = column_position(column, table.labels, "column")
    x = np.sort(table.values[:, j])
    x = x[~np.isnan(x) & ~np.isin(x, table.supports[j].masses)]
    if len(x) < 2 * _FEWEST + 2:
        raise ValueError(
            f"Column {table.names[j]!r} has {len(x)} values, dry days aside, and choosing a "
            f"threshold needs at least {2 * _FEWEST + 2}."
        )
    levels = _thresholds(x) if thresholds is None else np.sort(np.ravel(thresholds).astype(float))
    rows = [_fit_above(x[x > level] - level, level) for level in levels]
    return pd.DataFrame(rows, pd.Index(levels, name="threshold"), _COLUMNS)


def _thresholds(x: Array) -> Array:
    """Return even levels, each moved half way between readings, so that rounding biases none."""
    values = np.unique(x)
    even = np.linspace(x[len(x) // 2], x[-_FEWEST], _N_THRESHOLDS)
    above = np.unique(np.searchsorted(values, even).clip(1, len(values) - 1))
    return (values[above - 1] + values[above]) / 2


def _fit_above(excesses: Array, level: float) -> list[float]:
    n = len(excesses)
    if len(np.unique(excesses)) < 3:
        return [n, *[np.nan] * 6]
    mean = [n, excesses.mean(), excesses.std(ddof=1) / np.sqrt(n)]
    fit = PARETO.fit(excesses)
    if not fit.converged:
        return [*mean, *[np.nan] * 4]
    (scale, shape), slopes = fit.params, np.array([1, -level])
    spread = covariance(PARETO, fit.params, excesses, np.ones(n))
    modified = scale - shape * level
    return [*mean, shape, np.sqrt(spread[1, 1]), modified, np.sqrt(slopes @ spread @ slopes)]
