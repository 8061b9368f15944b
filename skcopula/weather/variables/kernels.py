"""The day-by-day recursion of normal scores, and its use for filling gaps.

Scores lie in one vector, day after day, so a term of a regression is a fixed `reach` back in it. A
term's slope on a day is its three `coefs` times that day's three `waves`.
"""

import math

from skcopula._interface.types import Array
from skcopula._running.jit import kernel

_MOST_EXTREME = 5.5
_OVER_RELAXATION = 1.6


@kernel
def run_scores(
    scores: Array,
    shocks: Array,
    waves: Array,
    sequence: Array,
    starts: Array,
    reach: Array,
    coefs: Array,
) -> None:
    """Replace each NaN score by its prediction plus its shock, and each shock by the actual one.

    The scores begin with some days of the past, which the shocks lack.
    """
    n, past = len(sequence), len(scores) - len(shocks)
    for t in range(len(waves)):
        cos, sin = waves[t, 1], waves[t, 2]
        for j in sequence:
            cell, mean = t * n + j, 0.0
            for k in range(starts[j], starts[j + 1]):
                slope = coefs[k, 0] + coefs[k, 1] * cos + coefs[k, 2] * sin
                mean += slope * scores[past + cell - reach[k]]
            if math.isnan(scores[past + cell]):
                scores[past + cell] = min(max(mean + shocks[cell], -_MOST_EXTREME), _MOST_EXTREME)
            shocks[cell] = scores[past + cell] - mean


@kernel
def sweep(
    scores: Array,
    shocks: Array,
    precisions: Array,
    waves: Array,
    starts: Array,
    reach: Array,
    coefs: Array,
    cells: Array,
    draws: Array,
) -> float:
    """Update some cells, each given all others, and return the largest change.

    The terms are grouped by the column that they read, and include its own shock, with a slope of
    -1. Without `draws`, cells move towards their mean. Otherwise each has a row of two uniform
    numbers and two limits, for a step of a slice sampler between the limits.
    """
    n, largest = len(starts) - 1, 0.0
    for number in range(len(cells)):
        cell = cells[number]
        j, pull, weight = cell % n, 0.0, 0.0
        for k in range(starts[j], starts[j + 1]):
            at = cell + reach[k]
            if at < len(shocks):
                t = at // n
                slope = coefs[k, 0] + coefs[k, 1] * waves[t, 1] + coefs[k, 2] * waves[t, 2]
                pull += slope * precisions[at] * shocks[at]
                weight += slope * precisions[at] * slope
        change = pull / weight
        if len(draws):
            radius = math.sqrt(change**2 - 2 * math.log(1 - draws[number, 0]) / weight)
            low = max(change - radius, draws[number, 2] - scores[cell])
            high = min(change + radius, draws[number, 3] - scores[cell])
            change = low + (high - low) * draws[number, 1]
        else:
            change *= _OVER_RELAXATION
        scores[cell] += change
        largest = max(largest, abs(change))
        for k in range(starts[j], starts[j + 1]):
            at = cell + reach[k]
            if at < len(shocks):
                t = at // n
                slope = coefs[k, 0] + coefs[k, 1] * waves[t, 1] + coefs[k, 2] * waves[t, 2]
                shocks[at] -= slope * change
    return largest
