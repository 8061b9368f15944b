"""Draws from a vine, with any of its columns held fixed."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.special import ndtr

from skcopula._typing import Array
from skcopula.copulas.vine_edge import Bounds, Conditionals, Edge
from skcopula.copulas.vine_structure import drawing_order

Order: TypeAlias = dict[int, list[Edge]]
Columns: TypeAlias = dict[int, Array]
# Turns a column's values into the intervals that later columns are conditioned on.
Coarsen: TypeAlias = Callable[[int, Array], Bounds]

_ATOM_SHARE = 0.05
_FRESH_STARTS = 20
_STEPS_PER_COLUMN = 50


def draw(
    edges: list[Edge], coarsen: Coarsen, n: int, held: Columns, rng: np.random.Generator
) -> Array:
    """Draw n rows, given the probabilities of the held columns in each."""
    order = drawing_order(edges, held)
    levels = dict(enumerate(rng.random((n, len(order))).T))
    # A free column that has to be drawn before a held one must allow for what follows it.
    columns = list(order)
    n_head = max((columns.index(column) + 1 for column in held), default=0)
    if n_head > len(held):
        head = {column: order[column] for column in columns[:n_head]}
        levels |= _posterior_levels(head, coarsen, n, held, rng)
    return walk(order, coarsen, levels, held)[0].T


def walk(
    order: Order, coarsen: Coarsen, levels: Columns | Array, held: Columns
) -> tuple[Array, Conditionals]:
    """Give each column in turn its held value, or its quantile `levels` given the earlier ones.

    Returns the values, with a row for each column in the order of their positions.
    """
    values, known = dict(held), Conditionals(edge for chain in order.values() for edge in chain)
    for column, chain in order.items():
        passed = {}
        if column not in held:
            level = Bounds.of(levels[column])
            for edge in reversed(chain):
                passed[column, edge.columns - {column}] = level
                level = edge.release(known, column, level)
            values[column] = level.lower
        known[column, frozenset()] = bounds = coarsen(column, values[column])
        if bounds.are_points:
            known.update(passed)
    return np.array([values[column] for column in sorted(values)]), known


def within_atoms(atoms: list[Array], column: int, values: Array) -> Bounds:
    """Widen each value that lies in one of its column's intervals to the whole interval."""
    lower = upper = values
    for low, high in atoms[column]:
        within = (values >= low) & (values <= high)
        lower, upper = np.where(within, low, lower), np.where(within, high, upper)
    return Bounds.of(lower, upper)


def find_atoms(bounds: Bounds) -> Array:
    """Return a row (lower, upper) for each interval that holds a large share of a column.

    Dry days whose probability changes from row to row count as one interval, of their mean size.
    """
    wide, least = bounds.upper > bounds.lower, _ATOM_SHARE * len(bounds.lower)
    ends, counts = np.unique(bounds.lower[wide] + 1j * bounds.upper[wide], return_counts=True)
    atoms = ends[counts >= least].view(float).reshape(-1, 2)
    dry = bounds.lower == 0
    if dry.sum() >= least and np.ptp(bounds.upper[dry]) > 0:
        return np.vstack([[0, dry.mean()], atoms[atoms[:, 0] > 0]])
    return atoms


def _posterior_levels(
    head: Order, coarsen: Coarsen, n: int, held: Columns, rng: np.random.Generator
) -> Columns:
    """Draw the free columns' levels given the held values, with a Metropolis chain for each row.

    The levels' normal scores are standard normal beforehand. Proposals that keep that distribution
    (Crank–Nicolson's) are accepted by the density of the held columns alone.
    """
    free = [column for column in head if column not in held]
    weighing = [edge for column in held for edge in head[column] if edge.copula.params]

    def loglik(scores: Array) -> Array:
        _, known = walk(head, coarsen, dict(zip(free, ndtr(scores), strict=True)), held)
        return sum((edge.loglik(known) for edge in weighing), np.zeros(n))

    scores, current, stride = np.zeros((len(free), n)), np.full(n, -np.inf), np.full(n, 0.5)
    n_steps = _STEPS_PER_COLUMN * (len(free) + 1)
    for step in range(-_FRESH_STARTS, n_steps):
        fresh = step < 0 or step % 5 == 0  # a leap now and then reaches other modes
        size = 1.0 if fresh else stride
        proposed = np.sqrt(1 - size**2) * scores + size * rng.standard_normal(scores.shape)
        reached = loglik(proposed)
        accepted = reached + rng.standard_exponential(n) > current
        scores, current = np.where(accepted, proposed, scores), np.where(accepted, reached, current)
        if not fresh and step < n_steps // 2:  # afterwards the stride is fixed, as validity needs
            stride = np.minimum(stride * np.where(accepted, 1.25, 0.88), 0.95)
    return dict(zip(free, ndtr(scores), strict=True))
