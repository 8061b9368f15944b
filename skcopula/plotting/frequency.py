"""Figures by which to choose a distribution for extremes, and a threshold."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from skcopula._interface.arguments import check_choice
from skcopula._interface.types import Array, Data
from skcopula._record.table import is_frame, read_table, require_variation
from skcopula.distributions import DISTRIBUTIONS, sample_lmoments
from skcopula.margins import threshold_stability
from skcopula.plotting.axes import get_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# By label: a distribution, its parameters before the shape, and the range of the shape.
_CURVES = {
    "Generalised logistic": ("generalised_logistic", (0, 1), (-0.75, 0.75)),
    "GEV": ("gev", (0, 1), (-3, 0.75)),
    "Log-normal": ("log_normal", (0,), (1e-3, 2)),
    "Pearson III": ("pearson3", (0, 1), (-6, 6)),
    "Generalised Pareto": ("generalised_pareto", (1,), (-8, 0.75)),
}
_POINTS = {"Normal": (0, 1), "Logistic": (0, 1), "Gumbel": (0, 1), "Exponential": (1,)}
_MOST_NAMED = 12  # columns, whose points are labelled
_QUANTITIES = {"shape": "Shape", "scale": "Modified scale", "mean_excess": "Mean excess"}


def plot_lmoment_ratios(X: Data, ax: "Axes | None" = None) -> "Axes":
    """Draw each column's L-skewness and L-kurtosis among those of the usual distributions.

    A family with a shape is a curve, and one without is a point. Choose one that runs through the
    columns' points. Several columns, such as the gauges of a region, also get their mean, weighted
    by the lengths of their records.

    Parameters
    ----------
    X : Series, DataFrame or array
        Such as annual maxima. Gaps and dry days are left out.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    table = read_table(X if is_frame(X) or np.ndim(X) == 2 else np.reshape(X, (-1, 1)))
    require_variation(table)
    samples = [
        x[~np.isnan(x) & ~((x == 0) & support.zero_mass)]
        for x, support in zip(table.values.T, table.supports, strict=True)
    ]
    ratios = np.array([sample_lmoments(x)[2:] for x in samples])
    if (short := ~np.isfinite(ratios).all(axis=1)).any():
        raise ValueError(
            f"Column {table.names[short.argmax()]!r} needs at least 4 values, not all equal, for "
            "its L-kurtosis."
        )
    ax = get_axes(ax)
    for label, (name, params, shapes) in _CURVES.items():
        curve = [DISTRIBUTIONS[name].lmoments(*params, x)[2:] for x in np.linspace(*shapes, 150)]
        ax.plot(*np.transpose(curve), linewidth=1.2, label=label)
    for (label, fixed), marker in zip(_POINTS.items(), "sD^v", strict=True):
        point = DISTRIBUTIONS[label.lower()].lmoments(*fixed)[2:]
        ax.plot(*point, marker, color="0.35", markerfacecolor="white", label=label)
    ax.plot(*ratios.T, "o", color="black", markersize=5, label="Records")
    if len(ratios) > 1:
        mean = np.average(ratios, axis=0, weights=list(map(len, samples)))
        ax.plot(*mean, "P", color="crimson", markersize=10, label="Their mean")
    if len(ratios) <= _MOST_NAMED and table.columns is not None:
        for label, (x, y) in zip(table.labels, ratios, strict=True):
            ax.annotate(str(label), (x, y), (4, 4), textcoords="offset points", fontsize="small")
    ax.set(xlabel="L-skewness", xlim=_limits(ratios[:, 0], -0.05, 0.55))
    ax.set(ylabel="L-kurtosis", ylim=_limits(ratios[:, 1], 0.0, 0.4))
    ax.legend(fontsize="small", ncols=2, loc="upper left")
    return ax


def _limits(values: Array, low: float, high: float) -> tuple[float, float]:
    return min(low, values.min() - 0.05), max(high, values.max() + 0.05)


def plot_threshold_choice(
    X: Data,
    thresholds: Any = None,
    column: Any = 0,
    show: str = "shape",
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw how a generalised Pareto fit changes with its threshold, with a 95% band.

    Take the lowest threshold from which the shape and the scale stay level, and the mean excess
    straight, within the band. The upper axis counts the values that are left.

    Parameters
    ----------
    X, thresholds, column
        As in `~skcopula.margins.threshold_stability`, which gives the numbers.
    show : {"shape", "scale", "mean_excess"}, default="shape"
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    check_choice("show", show, tuple(_QUANTITIES))
    table = threshold_stability(X, thresholds, column)
    levels, values = table.index.to_numpy(), table[show].to_numpy()
    reach = special.ndtri(0.975) * table[f"{show}_se"].to_numpy()
    ax = get_axes(ax)
    (line,) = ax.plot(levels, values, ".-")
    ax.fill_between(levels, values - reach, values + reach, color=line.get_color(), alpha=0.2, lw=0)
    ax.set(xlabel="Threshold", ylabel=_QUANTITIES[show])
    counted, top = table["n"].iloc[:: 1 + len(table) // 7], ax.secondary_xaxis("top")
    top.set_xticks(counted.index, [f"{n:,}" for n in counted])
    top.set_xlabel("Values above it")
    return ax
