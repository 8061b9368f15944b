"""Which values are points and which are intervals."""

import numpy as np

from skcopula._interface.types import Array

TIES = ("auto", "points", "intervals")

_MASS_SHARE, _MASS_ROWS = 0.1, 20
_THIN = 0.15  # of u(1 - u): about a tenth of a standard deviation in normal scores


def find_masses(column: Array, weights: Array | None = None, ties: str = "auto") -> Array:
    """Return a row (value, lower, upper) for each tied value that stands for an interval."""
    if (gaps := np.isnan(column)).any():
        column, weights = column[~gaps], None if weights is None else weights[~gaps]
    ordered = np.sort(column)
    least_rows = _MASS_ROWS if ties == "auto" else 2
    lag = least_rows - 1
    if ties == "points" or not (ordered[lag:] == ordered[:-lag]).any():
        return np.empty((0, 3))
    first = np.flatnonzero(np.diff(ordered, prepend=-np.inf))
    values, counts = ordered[first], np.diff(first, append=len(column))
    is_mass = counts >= least_rows
    if ties == "auto":
        held = counts if weights is None else np.bincount(np.searchsorted(values, column), weights)
        is_mass &= held >= _MASS_SHARE * held.sum() * (1 - 1e-12)
        # Several masses mean counts or coarse rounding, whose rarer values are intervals too.
        if is_mass.sum() > 1:
            is_mass = counts > 1
    # Neighbours share the gap between them in proportion to their rows. That recovers the
    # intervals of mid-ranks exactly, and of other ways of ranking ties nearly.
    edges = values[:-1] + np.diff(values) * counts[:-1] / (counts[:-1] + counts[1:])
    return np.column_stack([values, np.append(0, edges), np.append(edges, 1)])[is_mass]


def interval_bounds(
    U: Array, widths: Array | None, masses: list[Array], ties: str, n_fitted: int
) -> tuple[Array, Array]:
    """Return the lower and upper bounds of each value; they are equal for a point.

    Intervals come from `widths` if given, and else from each column's `masses`. `n_fitted` is the
    size of the fitted sample, or 0 if there was none; it tells how wide a single rank is.
    """
    lower = upper = points = _off_the_edges(U, n_fitted)
    if ties == "points":
        return lower, upper
    if widths is None:
        for j, found in enumerate(masses):
            if len(found):
                if lower is points:
                    lower, upper = points.copy(order="K"), points.copy(order="K")
                match = np.minimum(np.searchsorted(found[:, 0], U[:, j]), len(found) - 1)
                rows = np.flatnonzero(found[match, 0] == U[:, j])
                lower[rows, j], upper[rows, j] = found[match[rows], 1:].T
        return lower, upper
    rank = min(1 / n_fitted, 0.033) if n_fitted else 0.0
    wide = widths > (max(1.5 * rank, 0.002) if ties == "auto" else 0)
    if ties == "auto" and wide.any():
        wide &= widths > _THIN * U * (1 - U)
    if not wide.any():
        return lower, upper
    # Ranks divided by n + 1 stop half a rank short of 0 and 1: extend such intervals to the end.
    margin = max(0.75 * rank, 1e-15)
    low, high = U - widths / 2, U + widths / 2
    low, high = low * (low > margin), np.maximum(np.minimum(high, 1), high >= 1 - margin)
    return np.where(wide, low, points), np.where(wide, high, points)


def _off_the_edges(U: Array, n_fitted: int) -> Array:
    """Move 0 and 1, where densities may be infinite or zero, half a rank inside."""
    if U.min(initial=0.5) > 0 and U.max(initial=0.5) < 1:
        return U
    shift = 0.5 / (n_fitted + 1) if n_fitted else 1e-10
    return np.where(U == 0, shift, np.where(U == 1, 1 - shift, U))
