"""How each kind of term is drawn, given the table from ``predict_term``."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from skcopula.smoothing import (
    CurveByLevel,
    CurveByNumber,
    Factor,
    RandomEffect,
    Seasonal,
    Tensor,
    Term,
)
from skcopula.smoothing.factors import FEW_LEVELS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CURVES = 50


def draw_term(ax: "Axes", table: pd.DataFrame, term: Term, parameter: str) -> None:
    """Draw a term's effect on a parameter."""
    label, along = f"Effect on {parameter} (link scale)", table.index.get_level_values(0)
    if isinstance(term, Tensor):
        return _draw_surface(ax, table["effect"], term, label)
    if isinstance(term, CurveByLevel):
        _draw_curves(ax, table, term)
    elif isinstance(term, CurveByNumber):
        draw_band(ax, along, table, term.parts_[0])
    elif isinstance(term, RandomEffect) or term.is_sparse:
        _draw_ranked(ax, table.sort_values("effect"))
    else:
        draw_band(ax, along, table, term)
    if isinstance(term, CurveByNumber | RandomEffect) and len(term.labels) > 1:
        label = f"Effect of one unit of {term.labels[1]}\non {parameter} (link scale)"
    ax.set_ylabel(label)


def draw_band(
    ax: "Axes", along: pd.Index, table: pd.DataFrame, term: Term | None, label: str | None = None
) -> None:
    """Draw an estimate with its band along a term's covariate."""
    estimate, lower, upper = table.to_numpy().T
    if isinstance(term, Factor):
        ax.errorbar(along.astype(str), estimate, [estimate - lower, upper - estimate], fmt="o")
    else:
        (line,) = ax.plot(along, estimate, label=label)
        ax.fill_between(along, lower, upper, color=line.get_color(), alpha=0.25, linewidth=0)
    if label is None:
        ax.axhline(0, color="0.4", linewidth=0.8)
    _label(ax.xaxis, along, term)


def within_a_year(dates: pd.Index) -> bool:
    """Tell whether dates span less than a year."""
    return dates.max() - dates.min() < pd.Timedelta(days=366)


def _label(axis: Any, along: pd.Index, term: Term | None) -> None:
    axis.set_label_text("Row" if along.name is None else str(along.name))
    if isinstance(term, Seasonal) and within_a_year(along):
        months = pd.date_range(along[0], along[-1], freq="MS")
        axis.set_ticks(months, [name[0] for name in months.month_name()])
        axis.set_label_text("Month")


def _draw_ranked(ax: "Axes", table: pd.DataFrame) -> None:
    if len(table) <= FEW_LEVELS:
        return draw_band(ax, table.index, table, Factor(0))
    ranks = pd.RangeIndex(1, len(table) + 1, name=f"{table.index.name}, in order of effect")
    ax.vlines(ranks, table["lower"], table["upper"], alpha=0.25, linewidth=1, rasterized=True)
    ax.plot(ranks, table["effect"], ".", markersize=3, rasterized=True)
    ax.axhline(0, color="0.4", linewidth=0.8)
    _label(ax.xaxis, ranks, None)


def _draw_curves(ax: "Axes", table: pd.DataFrame, term: CurveByLevel) -> None:
    curve, factor = term.parts_
    if term.is_sparse:
        effects = table["effect"].unstack(sort=False)
        step = -(-effects.shape[1] // _MOST_CURVES)
        ax.plot(effects.index, effects.to_numpy()[:, ::step], color="C0", alpha=0.4, linewidth=0.8)
        _label(ax.xaxis, effects.index, curve)
    else:
        for level, own in table.groupby(level=1, sort=False):
            draw_band(ax, own.index.get_level_values(0), own, curve, str(level))
        ax.legend(title=str(factor.column), fontsize="small", ncols=-(-len(factor.grid_) // 7))
    ax.axhline(0, color="0.4", linewidth=0.8)


def _draw_surface(ax: Any, effects: pd.Series, term: Tensor, label: str) -> None:
    axes = [effects.index.unique(level) for level in range(effects.index.nlevels)]
    values = effects.to_numpy().reshape([len(along) for along in axes])
    values = values[:, :, *(len(along) // 2 for along in axes[2:])]
    reach = np.abs(values).max() or 1.0
    filled = ax.contourf(*axes[:2], values.T, levels=12, cmap="RdBu_r", vmin=-reach, vmax=reach)
    ax.figure.colorbar(filled, ax=ax, label=label)
    for axis, along, part in zip((ax.xaxis, ax.yaxis), axes, term.parts_, strict=False):
        _label(axis, along, part)
