"""What a contract pays, and how often."""

from typing import TYPE_CHECKING, Any

from skcopula.insurance import Cover, Phase, Quote
from skcopula.insurance.figures import draw_payout_distribution, draw_payout_function, draw_record
from skcopula.plotting.axes import get_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_payout_function(phase: Phase | Cover, rain: Any, ax: "Axes | None" = None) -> "Axes":
    """Draw a payout over the distribution of its index, shaded where it pays.

    Parameters
    ----------
    phase : Phase or Cover
    rain : array-like or frozen SciPy distribution
        The values of the index, such as ``quote.seasons()["sum_1"]``, or their distribution.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    return draw_payout_function(phase, rain, get_axes(ax))


def plot_payout_distribution(quote: Quote, ax: "Axes | None" = None) -> "Axes":
    """Draw the simulated payouts: point masses as stems, the rest as bars, and the record's.

    The probability axis is logarithmic, since the mass at zero would dwarf all else.

    Parameters
    ----------
    quote : Quote
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    return draw_payout_distribution(quote, get_axes(ax))


def plot_recorded_payouts(quote: Quote, ax: "Axes | None" = None) -> "Axes":
    """Draw what each recorded season would have paid, against the expected payout.

    Parameters
    ----------
    quote : Quote
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    return draw_record(quote, get_axes(ax))
