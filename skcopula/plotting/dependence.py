"""Plots that diagnose dependence: Kendall and chi plots, tail concentration, a vine's trees."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse.csgraph import depth_first_order, shortest_path

from skcopula._interface.arguments import check_count
from skcopula._interface.types import Array, Data
from skcopula._record.table import read_table
from skcopula.plotting.axes import get_axes, pyplot
from skcopula.stats import chi_plot_points, kendall_plot_points, tail_concentration

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_REFERENCE: dict[str, Any] = {"color": "0.4", "linewidth": 1}


def plot_kendall(X: Data, ax: "Axes | None" = None) -> "Axes":
    """Draw the Kendall plot of two columns: above the diagonal means positive dependence.

    The numbers are those of `skcopula.stats.kendall_plot_points`.

    Parameters
    ----------
    X : array or DataFrame of shape (n, 2)
        In any units.
    ax : Axes, optional
        Where to draw; by default, a new figure.

    Returns
    -------
    Axes
    """
    points, ax = kendall_plot_points(X), get_axes(ax)
    ax.plot(points["independent"], points["observed"], ".", markersize=3, label="data")
    ax.plot([0, 1], [0, 1], linestyle="--", label="independence", **_REFERENCE)
    ax.set(xlabel="Share of rows below, if independent", ylabel="Share of rows below, observed")
    ax.set(xlim=(0, 1), ylim=(0, 1), aspect="equal")
    ax.legend(loc="upper left")
    return ax


def plot_chi(X: Data, ax: "Axes | None" = None) -> "Axes":
    """Draw the chi plot of two columns: independent ones keep mostly inside the band.

    The numbers are those of `skcopula.stats.chi_plot_points`.

    Parameters
    ----------
    X : array or DataFrame of shape (n, 2)
        In any units.
    ax : Axes, optional
        Where to draw; by default, a new figure.

    Returns
    -------
    Axes
    """
    points, ax = chi_plot_points(X), get_axes(ax)
    limit = points["limit"].max()
    ax.axhspan(-limit, limit, color="0.85", label="band of independence")
    ax.plot(points["lambda"], points["chi"], ".", markersize=3, label="data")
    ax.axvline(0, **_REFERENCE)
    ax.set(xlabel="λ, signed distance from the medians", ylabel="χ", xlim=(-1, 1), ylim=(-1, 1))
    ax.legend()
    return ax


def plot_tail_concentration(X: Data, copula: Any = None, ax: "Axes | None" = None) -> "Axes":
    """Draw the tail concentration of two columns in each corner, and a fitted copula's as lines.

    The numbers are those of `skcopula.stats.tail_concentration`.

    Parameters
    ----------
    X : array or DataFrame of shape (n, 2)
        In any units.
    copula : estimator, optional
        A fitted copula of two columns.
    ax : Axes, optional
        Where to draw; by default, a new figure.

    Returns
    -------
    Axes
    """
    observed, ax = tail_concentration(X), get_axes(ax)
    fitted = None if copula is None else tail_concentration(copula)
    names, words = read_table(X).names, {"L": "low", "U": "high"}
    # A symmetric copula's opposite corners share a line, so one of each two is dashed.
    for corner, marker, line in zip(observed, "os^v", ["-", "-", "--", "--"], strict=True):
        label = f"{words[corner[0]]} {names[0]}, {words[corner[1]]} {names[1]}"
        (dots,) = ax.plot(observed[corner], marker, markersize=3, label=label)
        if fitted is not None:
            ax.plot(fitted[corner], line, color=dots.get_color())
    ax.plot([0, 0.5], [0, 0.5], linestyle=":", label="independence", **_REFERENCE)
    ax.set(xlabel="Share of each column counted as extreme", xlim=(0, 0.5), ylim=(0, 1))
    ax.set_ylabel("P(one is extreme | the other is)")
    title = None if fitted is None else "dots: data; lines: copula"
    # The curves may cross any part of the axes, so the legend stands below them.
    ax.legend(
        title=title, fontsize="small", ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.15)
    )
    return ax


def plot_vine_tree(vine: Any, tree: int = 1, ax: "Axes | None" = None) -> "Axes":
    """Draw one tree of a fitted `VineCopula`, with each edge's family and Kendall's τ.

    Parameters
    ----------
    vine : VineCopula
    tree : int, default=1
        The number of the tree, from 1.
    ax : Axes, optional
        Where to draw; by default, a new figure.

    Returns
    -------
    Axes
    """
    edges = vine.edges_
    if check_count("tree", tree) > edges["tree"].max():
        raise ValueError(f"The vine has {edges['tree'].max()} trees; got tree={tree}.")
    labels = {
        frozenset([edge.first, edge.second, *edge.given]): f"{edge.first}, {edge.second}"
        + (f"\n| {', '.join(edge.given)}" if edge.given else "")
        for edge in edges.itertuples()
    }
    links = list(edges[edges["tree"] == tree].itertuples())
    ends = [[(column, *edge.given) for column in (edge.first, edge.second)] for edge in links]
    names = {frozenset(end): labels.get(frozenset(end), end[0]) for pair in ends for end in pair}
    pairs = np.array([[list(names).index(frozenset(end)) for end in pair] for pair in ends])
    places, ax = _layout(pairs), get_axes(ax)
    centred: dict[str, Any] = {"ha": "center", "va": "center"}
    for edge, pair in zip(links, pairs, strict=True):
        colour = "C3" if edge.tau < 0 else "C0" if edge.tau > 0 else "0.7"
        ax.plot(*places[pair].T, color=colour, linewidth=1 + 5 * abs(edge.tau))
        rotation = f" {edge.rotation}°" if edge.rotation else ""
        text = f"{edge.family}{rotation}\nτ = {edge.tau:.2f}"
        box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        x, y = places[pair].mean(axis=0)
        ax.text(x, y, text, fontsize="x-small", bbox=box, **centred)
    for name, (x, y) in zip(names.values(), places, strict=True):
        box = {"boxstyle": "round", "facecolor": "0.92", "edgecolor": "0.4"}
        ax.text(x, y, name, fontsize="small", bbox=box, **centred)
    ax.set_title(f"Tree {tree}")
    ax.margins(0.15)
    ax.set_axis_off()
    return ax


def plot_vine_trees(vine: Any, n_trees: int = 4) -> "Figure":
    """Draw the first trees of a fitted `VineCopula` side by side.

    Parameters
    ----------
    vine : VineCopula
    n_trees : int, default=4
        The most trees to draw.

    Returns
    -------
    Figure
    """
    count = min(check_count("n_trees", n_trees), vine.edges_["tree"].max())
    columns, rows = min(count, 2), (count + 1) // 2
    figure = pyplot().figure(figsize=(6 * columns, 4.5 * rows), layout="constrained")
    for tree in range(1, count + 1):
        plot_vine_tree(vine, tree, figure.add_subplot(rows, columns, tree))
    return figure


def _layout(pairs: Array) -> Array:
    """Place a tree's nodes so that distances on the page match those along its edges."""
    n = len(pairs) + 1
    linked = np.zeros((n, n))
    linked[pairs[:, 0], pairs[:, 1]] = 1
    hops = shortest_path(linked, directed=False) + np.eye(n)
    # Stress majorisation, from a circle in the order of a walk, on which no edges cross.
    turns = np.argsort(depth_first_order(linked, 0, directed=False)[0]) / n
    places, weights = n / 4 * np.exp(2j * np.pi * turns), (1 - np.eye(n)) / hops**2
    for _ in range(300):
        directions = np.exp(1j * np.angle(places[:, None] - places))
        places = (places + (weights * (places + hops * directions)).sum(1) / weights.sum(1)) / 2
    return np.column_stack([places.real, places.imag])
