"""A record as the hidden-state model sees it, with every repeated thing stored once.

Days repeat their terms, sites repeat their readings, and days repeat whole patterns of readings.
All the work of EM but the recursion itself is done on the distinct ones.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from skcopula._interface.types import Array
from skcopula.weather.hmm.regression import SharedDesign
from skcopula.weather.seasons import day_basis
from skcopula.weather.span import TimeSpan


class Readings(NamedTuple):
    """The distinct combinations of a site, a row of the emissions' design and an amount."""

    site: Array
    row: Array
    amount: Array  # 0 when dry


@dataclass(frozen=True, eq=False)
class Days:
    """Consecutive days, as indices into tables of distinct values."""

    weights: Array
    move: Array  # each day's row of `transition_design`
    pattern: Array  # each day's row of `incidence`
    transition_design: SharedDesign
    emission_design: SharedDesign
    readings: Readings
    incidence: sparse.csr_array  # which readings make up each pattern
    n_sites: int
    _chain_designs: dict[int, SharedDesign] = field(default_factory=dict)

    def chain_design(self, n_pasts: int) -> SharedDesign:
        """Return the design of the moves of a chain that tells `n_pasts` earlier states apart."""
        if n_pasts not in self._chain_designs:
            self._chain_designs[n_pasts] = with_pasts(self.transition_design, n_pasts)
        return self._chain_designs[n_pasts]


def with_pasts(design: SharedDesign, n_pasts: int) -> SharedDesign:
    """Repeat each row of a design for each earlier state, with a column that marks that state."""
    if n_pasts == 1:
        return design
    marks = np.tile(np.eye(n_pasts), (len(design.terms), 1))
    return SharedDesign(np.hstack([design.terms.repeat(n_pasts, axis=0), marks]), design.penalty)


def day_terms(span: TimeSpan, n_harmonics: int) -> Array:
    """Return each day's terms: a constant, the annual harmonics and the covariates."""
    terms = day_basis(n_harmonics).take(span.day, axis=0)
    return np.column_stack([terms, span.covariates]) if span.covariates.size else terms


def distinct_rows(table: Array) -> tuple[Array, Array]:
    """Return the position of one copy of each distinct row, and which of them each row is."""
    labels = np.zeros(len(table), dtype=np.int64)
    for column in table.T:
        codes, values = pd.factorize(column)
        labels = pd.factorize(labels * len(values) + codes)[0]
    copies = np.empty(labels.max(initial=-1) + 1, dtype=np.int64)
    copies[labels] = np.arange(len(table))
    return copies, labels


def compress(
    amounts: Array,
    terms: Array,
    weights: Array,
    varying: bool = False,
    was_wet: Array | None = None,
    penalty: float = 0.0,
) -> Days:
    """Index the amounts (days, sites), which are 0 when dry and NaN when unknown.

    The emissions depend on `terms` if `varying`, and on each site's `was_wet` if it is given.
    """
    copies, move = distinct_rows(terms)
    transition_terms = terms[copies]
    emission_terms = transition_terms if varying else np.ones((1, 1))
    rows = np.broadcast_to(move[:, None] * varying, amounts.shape)
    if was_wet is not None:
        levels, level = np.unique(was_wet, return_inverse=True)
        rows = rows * len(levels) + level.reshape(amounts.shape)
        emission_terms = np.column_stack(
            [emission_terms.repeat(len(levels), axis=0), np.tile(levels, len(emission_terms))]
        )

    day, site = np.nonzero(~np.isnan(amounts))
    observed = Readings(site, rows[day, site], amounts[day, site])
    copies, labels = distinct_rows(np.column_stack(observed))
    readings = Readings(*(column[copies] for column in observed))
    reading_of = np.full(amounts.shape, -1)
    reading_of[day, site] = labels
    examples, pattern = distinct_rows(reading_of)
    incidence = sparse.csr_array((np.ones(len(day)), (day, labels)), (len(amounts), len(copies)))
    designs = SharedDesign(transition_terms, penalty), SharedDesign(emission_terms, penalty)
    return Days(weights, move, pattern, *designs, readings, incidence[examples], amounts.shape[1])
