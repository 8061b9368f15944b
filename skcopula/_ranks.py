"""Ranks of tied and weighted values."""

import numpy as np

from skcopula._typing import Array


def mid_ranks(values: Array, weights: Array | None = None) -> Array:
    """Return the ranks 1 to n of a column without gaps; tied values share their mean rank."""
    _, group = np.unique(values, return_inverse=True)
    counts = np.bincount(group, weights)
    return (np.cumsum(counts) - (counts - 1) / 2)[group]
