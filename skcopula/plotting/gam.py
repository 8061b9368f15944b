"""Figures of fitted GAMs: their terms, Kendall's τ, and their residuals."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from skcopula._interface.types import Data, Seed
from skcopula._record.table import as_frame
from skcopula.gam import CopulaGAM, DistributionalGAM
from skcopula.plotting.axes import get_axes, pyplot
from skcopula.plotting.data import axis_dates
from skcopula.plotting.terms import draw_band, draw_term, within_a_year
from skcopula.smoothing import Seasonal, find_dates, find_numbers

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def plot_term(
    model: DistributionalGAM | CopulaGAM,
    parameter: str,
    term: int = 0,
    level: float = 0.95,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw one term's effect with its band, on the scale of the link.

    A `Tensor` is a map over its first two covariates, with any others in the middle of their
    range. A `RandomEffect` or a large `Factor` has its levels in order of their effects. Curves
    ``by`` a factor share the axes; of many levels, 50 are drawn, without bands.

    Parameters
    ----------
    model : DistributionalGAM or CopulaGAM
        For the terms of a `CopulaGAM`'s margin, pass ``model.margins_[j]``.
    parameter : str
    term : int, default=0
        The position among that parameter's terms.
    level : float, default=0.95
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    table = model.predict_term(parameter, term, level=level)
    ax = get_axes(ax)
    draw_term(ax, table, model.terms_[parameter][term], parameter)
    return ax


def plot_smooths(model: DistributionalGAM | CopulaGAM, level: float = 0.95) -> "Figure":
    """Draw every term of a model, and of its margins, in a panel of its own.

    Parameters
    ----------
    model : DistributionalGAM or CopulaGAM
        Fitted.
    level : float, default=0.95
        The probability of the bands.

    Returns
    -------
    Figure
    """
    results = model.results_
    if results.empty:
        raise ValueError("The model has no terms to draw: all its parameters are constant.")
    panels = [
        (part, parameter, position)
        for part in (model, *getattr(model, "margins_", ()))
        for parameter, terms in part.terms_.items()
        for position in range(len(terms))
    ]
    n_columns = min(3, len(panels))
    n_rows = -(-len(panels) // n_columns)
    figure = pyplot().figure(figsize=(4 * n_columns, 3 * n_rows), layout="constrained")
    for place, (panel, edf) in enumerate(zip(panels, results["edf"], strict=True), start=1):
        ax = plot_term(*panel, level=level, ax=figure.add_subplot(n_rows, n_columns, place))
        ax.set_title(f"{getattr(panel[0], 'response_name_', 'copula')}: {edf:.1f} edf")
    return figure


def plot_tau(
    model: CopulaGAM,
    X: Data,
    column: str | int | None = None,
    level: float = 0.95,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw Kendall's τ with its band along a covariate.

    Parameters
    ----------
    model : CopulaGAM
    X : DataFrame or array
        The rows to draw. Hold any other covariate of the dependence constant in them.
    column : str or int, optional
        The covariate on the horizontal axis. By default it is the first of the copula's first
        term, which for `Seasonal` is the date; years that are all alike are drawn as one.
    level : float, default=0.95
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    table, frame = model.predict_tau(X, level), as_frame(X)
    terms = [term for group in model.terms_.values() for term in group]
    term = getattr(terms[0], "parts_", terms)[0] if terms else None
    along, dates = frame.index, find_dates(frame)
    if column is not None:
        term, along = None, pd.Index(find_numbers(frame, column, model.calendar_), name=column)
    elif term is not None and not isinstance(term, Seasonal):
        along = pd.Index(term.read(frame), name=getattr(term, "column", None))
    elif dates.dated:
        along = pd.Index(axis_dates(dates.times(model.calendar_)), name="date")
        if {type(each) for each in terms} == {Seasonal} and not within_a_year(along):
            along = pd.to_datetime(along.strftime("2000-%m-%d"))
    rows = np.flatnonzero(table["tau"].notna() & ~along.duplicated())
    rows = rows[along[rows].argsort()]
    ax = get_axes(ax)
    draw_band(ax, along[rows], table.iloc[rows], term)
    ax.set_ylabel("Kendall's τ")
    return ax


def plot_residual_qq(
    model: DistributionalGAM | CopulaGAM,
    X: Data,
    y: Data,
    random_state: Seed = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw each response's quantile residuals against the standard normal quantiles.

    Parameters
    ----------
    model : DistributionalGAM or CopulaGAM
        Fitted.
    X : DataFrame or array of shape (n_rows, n_covariates)
    y : array-like of shape (n_rows,), or (n_rows, 2) for two responses
    random_state : int, Generator or RandomState, optional
        For the residuals of dry days and censored values.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    residuals = np.asarray(model.quantile_residuals(X, y, random_state))
    ax = get_axes(ax)
    margins = getattr(model, "margins_", [model])
    for margin, column in zip(margins, residuals.reshape(len(residuals), -1).T, strict=True):
        observed = np.sort(column[~np.isnan(column)])
        expected = special.ndtri((np.arange(len(observed)) + 0.5) / len(observed))
        ax.plot(expected, observed, ".", markersize=4, label=margin.response_name_, rasterized=True)
    ax.axline((0, 0), slope=1, color="0.4", linewidth=0.8)
    ax.set(xlabel="Standard normal quantile", ylabel="Quantile residual")
    ax.legend()
    return ax
