"""The search for a day's nearest neighbours, the chain of resampled days, and donors for gaps.

The candidates of pool p are ``members[bounds[p]:bounds[p + 1]]``, in the order of their `wetness`.
Their rank in it is one coordinate of the distance, and `traits` holds the others.
"""

import numpy as np

from skcopula._interface.types import Array
from skcopula._running.jit import kernel


@kernel
def _nearest(
    pools: tuple, p: int, level: float, query: Array, tie: float, found: Array, gaps: Array
) -> None:
    """Fill `found` with a pool's nearest days, nearest first; `gaps` is room for their distances.

    The search spreads out from the query's rank, until the rank alone is too far away.
    """
    bounds, _, members, day, wetness, traits = pools
    pool = members[bounds[p] : bounds[p + 1]]
    size, last = len(pool), len(found) - 1
    below, above = 0, size
    while below < above:
        middle = (below + above) // 2
        below, above = (middle + 1, above) if wetness[pool[middle]] < level else (below, middle)
    while above < size and wetness[pool[above]] == level:
        above += 1
    rank = below - 1 + tie * (above - below + 1)
    right = int(rank + 1)
    left, unit = right - 1, 1 / size
    gaps[last], filled = np.inf, 0
    for _ in range(size):
        if right == size or (left >= 0 and rank - left < right - rank):
            entry, left = left, left - 1
        else:
            entry, right = right, right + 1
        gap = ((entry - rank) * unit) ** 2
        if gap >= gaps[last]:
            break
        for j in range(len(query)):
            gap += (traits[pool[entry], j] - query[j]) ** 2
        if gap < gaps[last]:
            place, filled = min(filled, last), filled + 1
            while place > 0 and gaps[place - 1] > gap:
                gaps[place], found[place] = gaps[place - 1], found[place - 1]
                place -= 1
            gaps[place], found[place] = gap, day[pool[entry]]


@kernel
def neighbours(pools: tuple, pool: Array, levels: Array, queries: Array) -> Array:
    """Return the recorded days nearest to each query, nearest first, padded with −1."""
    n_neighbors = pools[1]
    days = np.full((len(pool), n_neighbors.max()), -1)
    gaps = np.empty(n_neighbors.max())
    for t, p in enumerate(pool):
        _nearest(pools, p, levels[t], queries[t], 0.5, days[t, : n_neighbors[p]], gaps)
    return days


@kernel
def _draw_rank(cumulative: Array, k: int, rng: np.random.Generator) -> int:
    """Draw one of the first k positions, given the running sum of their weights."""
    j, target = 0, rng.random() * cumulative[k - 1]
    while cumulative[j] < target:
        j += 1
    return j


@kernel
def resample(
    pools: tuple,
    described: tuple,
    acceptance: Array,
    pool_of: Array,
    outside: Array,
    pulls: Array,
    tilts: Array,
    memory: float,
    traits: Array,
    was_wet: bool,
    level: float,
    rng: np.random.Generator,
) -> tuple[Array, float]:
    """Return the recorded days that follow a day with some `traits`, and the wetness after them.

    On day t a candidate's chance is multiplied by ``exp(tilts[t] @ pulls[candidate])``.
    """
    n_neighbors = pools[1]
    day_traits, is_wet, signal = described
    n_traits = day_traits.shape[1]
    harmonic = np.empty(n_neighbors.max())
    for j in range(len(harmonic)):
        harmonic[j] = 1 / (j + 1) + (harmonic[j - 1] if j else 0.0)
    chosen, found = np.empty(len(pool_of), np.int64), np.empty(len(harmonic), np.int64)
    query, gaps = np.empty(n_traits + outside.shape[1]), np.empty(len(harmonic))
    running = np.empty(len(harmonic))
    for t in range(len(pool_of)):
        p = pool_of[t, int(is_wet[chosen[t - 1]] if t else was_wet)]
        for j in range(n_traits):
            query[j] = day_traits[chosen[t - 1], j] if t else traits[j]
        for j in range(outside.shape[1]):
            query[n_traits + j] = outside[t, j]
        k = n_neighbors[p]
        if tilts.size:
            _nearest(pools, p, level, query, rng.random(), found[:k], gaps)
            total = 0.0
            for j in range(k):
                tilt = 0.0
                for factor in range(tilts.shape[1]):
                    tilt += tilts[t, factor] * pulls[found[j], factor]
                total += np.exp(tilt) * acceptance[found[j]] / (j + 1)
                running[j] = total
            source = found[_draw_rank(running, k, rng)]
        else:
            while True:
                # Drawing the neighbour's rank first spares the search for all those beyond it.
                j = _draw_rank(harmonic, k, rng)
                _nearest(pools, p, level, query, rng.random(), found[: j + 1], gaps)
                source = found[j]
                if rng.random() < acceptance[source]:
                    break
        chosen[t] = source
        level += (signal[source] - level) / memory
    return chosen, level


@kernel
def find_donors(
    design: Array,
    own: Array,
    days: Array,
    months: Array,
    weights: Array,
    donors: Array,
    bounds: Array,
    offered: Array,
    draws: Array,
) -> Array:
    """Return, for each of some `days` in turn, a day of its month that is predicted to be like it.

    A day's prediction is its row of `weights` times its row of `design`, whose first column is
    yesterday's `own` value: that is kept up to date as days are filled. Month m has the
    ``donors[bounds[m]:bounds[m + 1]]``, whose predictors are the columns of `offered`. `draws`
    holds, for each day, where the search starts and the rank of the donor to take.
    """
    chosen, n_terms = np.empty(len(days), np.int64), design.shape[1]
    for g, day in enumerate(days):
        first, size = bounds[months[g]], bounds[months[g] + 1] - bounds[months[g]]
        misses, doubts = np.zeros(size), np.zeros(size)
        for j in range(n_terms):
            weight, wanted = weights[g, j], design[day, j]
            for d in range(size if weight != 0 else 0):
                value = offered[j, first + d]
                misses[d] += weight * ((0.0 if np.isnan(value) else value) - wanted)
                doubts[d] += weight**2 if np.isnan(value) else 0.0
        start, best = int(draws[g, 0] * size), 0  # a random start breaks ties
        for _ in range(min(int(draws[g, 1]) + 1, size)):
            least = np.inf
            for d in range(size):
                distance = misses[d] ** 2 + doubts[d]
                if distance < least or (distance == least and best < start <= d):
                    best, least = d, distance
            doubts[best] = np.inf
        chosen[g] = donors[first + best]
        if day + 1 < len(design):
            design[day + 1, 0] = own[chosen[g]]
    return chosen
