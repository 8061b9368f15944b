"""Axes to draw on. Matplotlib is optional, so it is imported only when needed."""

from types import ModuleType
from typing import TYPE_CHECKING

from skcopula._interface.figures import matplotlib

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def pyplot() -> ModuleType:
    """Import ``matplotlib.pyplot``, or say how to install it."""
    return matplotlib("pyplot")


def get_axes(ax: "Axes | None", projection: str | None = None) -> "Axes":
    """Return ``ax``, or the axes of a new figure if it is None."""
    if ax is None:
        return pyplot().figure(layout="constrained").add_subplot(projection=projection)
    return ax
