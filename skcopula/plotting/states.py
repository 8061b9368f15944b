"""The hidden states of a fitted `HMMRainfall`."""

from typing import TYPE_CHECKING

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.types import Array
from skcopula._record.calendar import MONTHS
from skcopula.plotting.axes import get_axes, pyplot
from skcopula.weather.hmm.estimator import HMMRainfall

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_LABELS = 30


def plot_state_rain(model: HMMRainfall, amounts: bool = False, ax: "Axes | None" = None) -> "Axes":
    """Draw each state's rain at each site.

    Parameters
    ----------
    model : HMMRainfall
    amounts : bool, default=False
        Draw the mean rain of a wet day instead of the probability of rain.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    colors = _colors(model)
    if amounts and not model.amounts:
        raise ValueError("The model has no amounts: it was fitted with amounts=None.")
    values, ax = model.mean_amount_ if amounts else model.wet_probability_, get_axes(ax)
    if model.n_features_in_ == 1:
        ax.bar([str(state) for state in range(len(values))], values[:, 0], color=colors)
        ax.set_xlabel("state")
    else:
        for state, (row, color) in enumerate(zip(values, colors, strict=True)):
            ax.plot(row, "o-", color=color, linewidth=0.8, label=f"state {state}")
        shown = np.arange(0, model.n_features_in_, 1 + model.n_features_in_ // _MOST_LABELS)
        ax.set_xticks(shown, [str(model.columns_[site]) for site in shown], rotation=90)
        ax.set_xlabel("site")
        _legend(ax)
    ax.set_ylabel("mean rain on a wet day" if amounts else "probability of rain")
    ax.set_ylim(0, None if amounts else 1.03)
    return ax


def plot_state_frequency(model: HMMRainfall, ax: "Axes | None" = None) -> "Axes":
    """Draw the share of each month's days that the record spent in each state.

    Parameters
    ----------
    model : HMMRainfall
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    colors, ax = _colors(model), get_axes(ax)
    months, shares = [name[0] for name in MONTHS], model.state_frequency_
    for state, (share, top) in enumerate(zip(shares.T, shares.cumsum(axis=1).T, strict=True)):
        ax.bar(range(12), share, 0.9, top - share, color=colors[state], label=f"state {state}")
    ax.set_xticks(range(12), months)
    ax.set(xlabel="month", ylabel="share of days", ylim=(0, 1), xlim=(-0.6, 11.6))
    _legend(ax)
    return ax


def plot_states(model: HMMRainfall) -> "Figure":
    """Draw each state's rain pattern beside its frequency through the year.

    Parameters
    ----------
    model : HMMRainfall

    Returns
    -------
    Figure
    """
    check_is_fitted(model)
    n_panels = 3 if model.amounts else 2
    figure, axes = pyplot().subplots(1, n_panels, figsize=(4.4 * n_panels, 4), layout="constrained")
    for amounts, ax in zip((False, True), axes[:-1], strict=False):
        plot_state_rain(model, amounts, ax)
    plot_state_frequency(model, axes[-1])
    return figure


def _colors(model: HMMRainfall) -> Array:
    """Return a colour for each state, from yellow for the driest to blue for the wettest."""
    check_is_fitted(model)
    return pyplot().get_cmap("viridis_r")(np.linspace(0.03, 0.8, model.n_states_))


def _legend(ax: "Axes") -> None:
    options = {"frameon": False, "fontsize": "small", "columnspacing": 1}
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, **options)
