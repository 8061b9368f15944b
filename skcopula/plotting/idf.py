"""Intensity-duration-frequency curves."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from skcopula.plotting.axes import get_axes, pyplot

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_idf(table: pd.DataFrame, *, bands: bool = True, ax: "Axes | None" = None) -> "Axes":
    """Draw the intensity of rain against its duration, with a curve for each return period.

    Parameters
    ----------
    table : DataFrame
        A result of `skcopula.weather.idf_table`, for one site.
    bands : bool, default=True
        Shade the intervals.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    if not isinstance(table, pd.DataFrame) or table.index.names != ["hours", "period"]:
        raise ValueError(
            "table must be a result of idf_table for one site. Of several, choose one by "
            "table.loc[site]."
        )
    ax, periods = get_axes(ax), table.index.unique("period")[::-1]
    colors = pyplot().get_cmap("viridis")(np.linspace(0, 0.8, len(periods)))
    for period, color in zip(periods, colors, strict=True):
        curve = table.xs(period, level="period")
        ax.plot(curve["intensity"], marker=".", color=color, label=f"{period:g} years")
        if bands:
            ax.fill_between(
                curve.index, curve["lower"], curve["upper"], color=color, alpha=0.15, lw=0
            )
    ax.set(xscale="log", yscale="log", xlabel="duration", ylabel="intensity (an hour)")
    hours = table.index.unique("hours")
    ax.set_xticks(hours, [_duration(length) for length in hours], fontsize="small")
    ax.set_xticks([], minor=True)
    ax.yaxis.set_major_locator(pyplot().LogLocator(subs=(1, 2, 5)))
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_minor_formatter("")
    ax.grid(alpha=0.3)
    ax.legend(title="return period")
    return ax


def _duration(hours: float) -> str:
    if hours < 1:
        return f"{60 * hours:.3g} min"
    return f"{hours:g} h" if hours < 48 else f"{hours / 24:.3g} d"
