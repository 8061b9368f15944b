"""The point-by-point recursion of a Gaussian field."""

from skcopula._interface.types import Array
from skcopula._running.jit import kernel


@kernel
def add_neighbours(
    scores: Array, order: Array, neighbours: Array, weights: Array, spread: Array
) -> None:
    """Turn rows of independent scores into a field, taking them in the given order."""
    for i in range(len(order)):
        row = scores[order[i]]
        for t in range(len(row)):
            row[t] *= spread[i]
        for k in range(neighbours.shape[1]):
            other, weight = scores[neighbours[i, k]], weights[i, k]
            if weight != 0:
                for t in range(len(row)):
                    row[t] += weight * other[t]
