"""Weather over a region: correlation against distance, and maps."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from skcopula._interface.types import Array, Data
from skcopula.indices import site_correlations
from skcopula.plotting.axes import get_axes, pyplot
from skcopula.weather.sites import Sites, read_sites

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_TITLES = {"daily": "Daily values", "occurrence": "Wet days", "seasonal": "Three-month sums"}
_MOST_NAMES = 25  # of gauges on a map
_LEAST_SHARE_OF_CELLS = 0.25  # that points must fill, to be drawn as a grid


def plot_correlation_by_distance(
    record: Data,
    sites: Data,
    simulated: Data | Mapping[str, Data] = None,
    *,
    threshold: float = 0.0,
) -> "Figure":
    """Draw each pair of sites' correlations against their distance, as recorded and simulated.

    Parameters
    ----------
    record : DataFrame of shape (n_rows, n_sites)
        Dated daily values of one variable.
    sites : DataFrame
        A row for each site, with ``lon`` and ``lat``; or a generator's ``sites_``.
    simulated : DataFrame, or dict of them by name, optional
        Results of ``sample``. Their sites may be others than the record's, if `sites` has them.
    threshold : float, default=0
        A day is wet if it has more rain than this.

    Returns
    -------
    Figure
        With a panel for days, for wet days if the variable is rain, and for seasons.

    See Also
    --------
    skcopula.indices.site_correlations : The numbers.
    """
    named = simulated if isinstance(simulated, Mapping) else {"simulated": simulated}
    recorded = _pairs(record, sites, threshold)
    others = {name: _pairs(x, sites, threshold) for name, x in named.items() if x is not None}
    kinds = [kind for kind in _TITLES if kind in recorded]
    size = (3.8 * len(kinds), 3.8)
    figure, axes = pyplot().subplots(1, len(kinds), sharey=True, figsize=size, layout="constrained")
    area = np.clip(3000 / len(recorded), 2, 18)
    style = {"s": area, "linewidths": 0, "alpha": 0.7}
    rings = {"s": 1.6 * area, "facecolors": "none", "edgecolors": "black", "linewidths": area / 25}
    for ax, kind in zip(axes, kinds, strict=True):
        ax.scatter(recorded["km"], recorded[kind], label="record", **rings)
        for number, (name, pairs) in enumerate(others.items()):
            if kind in pairs:
                ax.scatter(pairs["km"], pairs[kind], color=f"C{number}", label=name, **style)
        ax.set(title=_TITLES[kind], xlabel="distance (km)", xlim=(0, None))
    axes[0].set(ylabel="correlation", ylim=(min(axes[0].get_ylim()[0], 0), 1.04))
    axes[0].legend(markerscale=np.sqrt(25 / area))
    return figure


def _pairs(record: Data, sites: Data, threshold: float) -> pd.DataFrame:
    pairs = site_correlations(record, threshold=threshold)
    names = pd.Index(dict.fromkeys(name for pair in pairs.index for name in pair))
    first, second = (names.get_indexer(pairs.index.get_level_values(k)) for k in (0, 1))
    return pairs.assign(km=read_sites(sites, names.tolist()).distances()[first, second])


def plot_map(
    values: Data,
    sites: Data,
    gauges: Data = None,
    *,
    label: str | None = None,
    ax: "Axes | None" = None,
    **style: Any,
) -> "Axes":
    """Draw a value for each site: as cells if the sites form a grid, and otherwise as dots.

    Parameters
    ----------
    values : Series by site, or array-like of shape (n_sites,)
        Such as ``simulated.mean()``, or one day's row. An array follows the order of `sites`.
    sites : DataFrame
        A row for each site, with ``lon`` and ``lat``; or a generator's ``sites_``.
    gauges : DataFrame, optional
        Sites to mark with triangles, and with their names if they are few.
    label : str, optional
        Of the colour bar; by default the name of `values`.
    ax : Axes, optional
    **style
        Passed to matplotlib, such as ``cmap``, ``vmin`` and ``vmax``.

    Returns
    -------
    Axes
    """
    points, numbers = _by_site(values, sites)
    ax = get_axes(ax)
    middle = points.lon[0]
    lon = _near(points.lon, middle)
    if cells := _as_grid(lon, points.lat, numbers):
        drawn: Any = ax.pcolormesh(*cells, shading="nearest", **style)
    else:
        dots = {"s": np.clip(6000 / len(lon), 12, 140), "edgecolors": "0.3", "linewidths": 0.5}
        drawn = ax.scatter(lon, points.lat, c=numbers, plotnonfinite=True, **dots | style)
        ax.margins(0.1)
    if gauges is not None:
        _mark(ax, read_sites(gauges), middle)
    name = getattr(values, "name", None) if label is None else label
    ax.figure.colorbar(drawn, ax=ax, label="" if name is None else str(name), shrink=0.8)
    ax.set(xlabel="longitude (°E)", ylabel="latitude (°N)")
    ax.set_aspect(1 / max(np.cos(np.radians(points.lat.mean())), 0.1))  # a km is as long each way
    return ax


def _by_site(values: Data, sites: Data) -> tuple[Sites, Array]:
    if isinstance(values, pd.Series):
        names = values.index
        if names.nlevels > 1:
            if len(variables := names.get_level_values(0).unique()) > 1:
                raise ValueError(
                    f"A map shows one variable. Choose it, as in values[{variables[0]!r}]."
                )
            names = names.droplevel(0)
        return read_sites(sites, names.tolist()), values.to_numpy(float, na_value=np.nan)
    points, numbers = read_sites(sites), np.asarray(values, dtype=float)
    if numbers.shape != (len(points),):
        raise ValueError(
            f"values must have one number for each of the {len(points)} sites; got the shape "
            f"{numbers.shape}. Reduce a simulation first, as in simulated.mean()."
        )
    return points, numbers


def _near(lon: Array, middle: float) -> Array:
    """Return longitudes without a jump at the date line, or at Greenwich."""
    return lon - 360 * np.round((lon - middle) / 360)


def _as_grid(lon: Array, lat: Array, numbers: Array) -> tuple[Array, Array, Array] | None:
    """Return the axes and cells of the evenly spaced grid that points lie on, if there is one."""
    axes, positions = [], []
    for degrees in (lon, lat):
        lines = np.unique(degrees.round(6))
        if not 1 < len(lines) <= len(degrees) / 2:
            return None
        gaps = np.diff(lines) / np.diff(lines).min()
        if np.abs(gaps - gaps.round()).max() > 0.1:
            return None
        step = np.ptp(lines) / gaps.round().sum()
        positions.append(((degrees - lines[0]) / step).round().astype(int))
        axes.append(lines[0] + step * np.arange(positions[-1].max() + 1))
    if len(numbers) < _LEAST_SHARE_OF_CELLS * len(axes[0]) * len(axes[1]):
        return None
    cells = np.full((len(axes[1]), len(axes[0])), np.nan)
    cells[positions[1], positions[0]] = numbers
    return axes[0], axes[1], cells


def _mark(ax: "Axes", gauges: Sites, middle: float) -> None:
    lon = _near(gauges.lon, middle)
    ax.scatter(lon, gauges.lat, s=30, marker="^", color="white", edgecolors="black", label="gauges")
    if len(gauges) <= _MOST_NAMES:
        box = {"facecolor": "white", "alpha": 0.6, "linewidth": 0, "pad": 1}
        for name, *place in zip(gauges.names, lon, gauges.lat, strict=True):
            ax.annotate(
                str(name),
                tuple(place),
                (6, 4),
                textcoords="offset points",
                size="x-small",
                bbox=box,
            )
