"""A record against its simulations."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from skcopula._record.calendar import MONTHS
from skcopula.indices.whole_years import DEKAD_NAMES
from skcopula.plotting.axes import pyplot
from skcopula.weather.checks.result import SimulationCheck
from skcopula.weather.protocols import column_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_CYCLES = (
    # A check, the start of its statistics' names through the year, and the axis label.
    ("monthly means", "total, ", "monthly total, mean"),
    ("monthly variances", "sd of totals, ", "monthly total, sd"),
    ("dekadal sums", "mean, ", "dekadal sum, mean"),
)
_REACH = 6  # of the overview, in standard deviations


def plot_checks(
    checks: SimulationCheck | Mapping[str, SimulationCheck], column: Any = None
) -> "Figure":
    """Draw every check, beside the annual cycle of rain in the record and in the simulations.

    Parameters
    ----------
    checks : SimulationCheck, or dict of them by name
        Results of `check_simulation`; several, on one record, are drawn side by side.
    column : str or tuple, optional
        The site whose annual cycle is drawn; by default the first.

    Returns
    -------
    Figure
    """
    named = checks if isinstance(checks, Mapping) else {"simulated": checks}
    tables = {name: result.table for name, result in named.items()}
    first = next(iter(tables.values()))
    sites = first["column"][first["check"] == "wet days"].unique().tolist()
    if isinstance(column, tuple):
        column = column_names([column])[0]
    if column is not None and str(column) not in sites:
        raise ValueError(f"column must be one of {sites}; got {column!r}.")

    layout = [["all", check] for check, *_ in _CYCLES] if sites else [["all"]]
    size = (12, 7.5) if sites else (7, 3.5)
    figure, axes = pyplot().subplot_mosaic(layout, figsize=size, layout="constrained")
    _draw_overview(axes["all"], tables)
    for check, prefix, label in _CYCLES if sites else ():
        site = sites[0] if column is None else str(column)
        _draw_cycle(axes[check], {n: _cycle(t, check, site, prefix) for n, t in tables.items()})
        axes[check].set_ylabel(label)
    if sites:
        axes[_CYCLES[0][0]].set_title(f"{site}, with 95% bands")
        axes[_CYCLES[0][0]].legend(fontsize="small")
    return figure


def _draw_overview(ax: "Axes", tables: Mapping[str, pd.DataFrame]) -> None:
    rows = list(dict.fromkeys(check for table in tables.values() for check in table["check"]))
    ax.axvspan(-2, 2, color="0.92")
    for number, (name, table) in enumerate(tables.items()):
        x = table["z"].clip(-_REACH, _REACH)
        y = table["check"].map(rows.index) + 0.7 * ((number + 0.5) / len(tables) - 0.5)
        label = name if len(tables) > 1 else "a statistic"
        ax.scatter(x, y, s=16, color=f"C{number}", alpha=0.6, linewidths=0, label=label)
        ax.scatter(x[table["failed"]], y[table["failed"]], s=45, marker="x", color=f"C{number}")
    ax.scatter([], [], marker="x", color="black", label="fails")
    ax.set_yticks(range(len(rows)), rows)
    ax.set_yticks(np.arange(len(rows)) + 0.5, minor=True)
    ax.tick_params(axis="y", which="minor", length=0)
    ax.grid(axis="y", which="minor", color="0.85")
    ax.set(xlim=(-_REACH - 0.3, _REACH + 0.3), ylim=(len(rows) - 0.5, -0.5))
    ax.set_xlabel(f"record less simulated mean, in simulated sd (cut at ±{_REACH})")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)


def _cycle(table: pd.DataFrame, check: str, site: str, prefix: str) -> pd.DataFrame:
    """Return a check's statistics through the year, with their times in months."""
    rows = table[(table["check"] == check) & (table["column"] == site)]
    for periods in (MONTHS, DEKAD_NAMES):
        times = {prefix + name: 12 * (k + 0.5) / len(periods) for k, name in enumerate(periods)}
        found = rows.assign(time=rows["statistic"].map(times)).dropna(subset="time")
        if len(found):
            break
    return found


def _draw_cycle(ax: "Axes", cycles: Mapping[str, pd.DataFrame]) -> None:
    for number, (name, rows) in enumerate(cycles.items()):
        color = f"C{number}"
        ax.fill_between(rows["time"], rows["lower"], rows["upper"], color=color, alpha=0.2, lw=0)
        ax.plot(rows["time"], rows["simulated"], color=color, label=name)
    ax.plot(rows["time"], rows["observed"], "o", color="black", markersize=4, label="record")
    ax.set_xticks(np.arange(12) + 0.5, MONTHS)
    ax.set(xlim=(0, 12), ylim=(0, None))
