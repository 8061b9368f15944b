"""How an outcome responds to changes of climate."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from skcopula.plotting.axes import get_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_response_surface(
    result: pd.Series | pd.DataFrame,
    threshold: float | None = None,
    *,
    levels: Any = 12,
    cmap: Any = "viridis",
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw one outcome of a stress test against the two changes that vary.

    Parameters
    ----------
    result : Series or DataFrame
        One column of the result of `skcopula.weather.stress_test`. If only one change varies,
        the outcome is drawn as a line.
    threshold : float, optional
        A critical value of the outcome, drawn in red.
    levels : int or array-like, default=12
        About how many shades to use, or their edges, so that several plots share one scale.
    cmap : str or Colormap, default="viridis"
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    if isinstance(result, pd.DataFrame):
        if result.shape[1] != 1:
            raise ValueError(f"Choose one outcome to draw, among {result.columns.tolist()}.")
        result = result.iloc[:, 0]
    cases = result.index.to_frame(index=False)
    varying = [name for name in cases if cases[name].nunique(dropna=False) > 1]
    if len(varying) not in (1, 2) or "year" in varying:
        raise ValueError(
            f"A response surface needs one or two changes that vary; got {varying}. Choose a part, "
            "as in result.xs(1.0, level='extreme_factor'), with one value for each scenario."
        )
    ax = get_axes(ax)
    places = [
        _places(cases[name], axis)
        for name, axis in zip(varying, (ax.xaxis, ax.yaxis), strict=False)
    ]
    values = pd.Series(result.to_numpy(), places).sort_index()
    label = " at ".join(filter(None, map(str, np.atleast_1d(result.name or "outcome"))))
    if len(varying) == 1:
        ax.plot(values.index.get_level_values(0), values, marker="o")
        ax.set_ylabel(label)
        if threshold is not None:
            ax.axhline(threshold, color="red")
        return ax

    table = values.unstack(0)
    grid = table.columns, table.index, table.to_numpy()
    smooth = all(map(_is_numeric, (cases[name] for name in varying)))
    shading = (
        ax.contourf(*grid, levels=levels, cmap=cmap) if smooth else ax.pcolormesh(*grid, cmap=cmap)
    )
    bar = ax.figure.colorbar(shading, ax=ax, label=label)
    if threshold is not None and values.min() < threshold < values.max():
        line = ax.contour(*grid, levels=[threshold], colors="red", linewidths=2)
        ax.clabel(line, fmt="%g")
        bar.add_lines(line)
    return ax


def _is_numeric(values: pd.Series) -> bool:
    return values.dtype.kind in "fiu" and not values.hasnans


def _places(values: pd.Series, axis: Any) -> np.ndarray:
    """Label an axis, and return where on it the values lie; named changes are evenly spaced."""
    axis.set_label_text(str(values.name).replace("_", " "))
    if _is_numeric(values):
        return values.to_numpy()
    codes, labels = values.factorize(use_na_sentinel=False)
    axis.set_ticks(range(len(labels)), ["None" if pd.isna(x) else str(x) for x in labels])
    return codes
