"""The chance of a row beyond an event's critical layer, which gives Kendall's return period.

Turn every column so that high is hazardous, and let F be the joint distribution function. The
rows x with F(x) > F(event) are those more hazardous than the event.
"""

import numpy as np
from scipy import special

from skcopula._interface.types import Array
from skcopula._numerics.roots import bisect
from skcopula.pipeline.measures import Exact, Simulated
from skcopula.stats import empirical_copula
from skcopula.stats.ranks import count_below

_NODES = 64
_BISECTIONS = 36


def _directions(above: Array, below: Array) -> tuple[Array, Array]:
    """Return which columns take part, and which of those are hazardous when low."""
    high, low = ~np.isnan(above[0]), ~np.isnan(below[0])
    if (high & low).any():
        raise ValueError("For kind='kendall', put each column in above or in below, not in both.")
    return high | low, low[high | low]


def exact_kendall(measure: Exact, above: Array, below: Array) -> Array:
    """Return the chances from the copula's formulas. They know no seasons."""
    used, turned = _directions(above, below)
    level = measure.shares((below, above))[0]
    if used.sum() != 2 or measure.chain.copula is None:  # F(x) is a product of independent uniforms
        return special.gammainc(used.sum(), -special.xlogy(1, level))
    return beyond_layer(measure, level, turned)


def beyond_layer(measure: Exact, level: Array, turned: Array) -> Array:
    """Integrate the conditional distribution of a pair along its critical layers."""
    nodes, weights = special.roots_sh_legendre(_NODES)
    # The layer runs along the square's edges at both ends, so the nodes crowd there.
    total = nodes**3 + (1 - nodes) ** 3
    weights = weights * 3 * (nodes * (1 - nodes) / total) ** 2
    t = level[:, None]
    first = t + (1 - t) * nodes**3 / total

    def excess(second: Array) -> Array:
        return measure.corner(np.stack([first, second], axis=-1), turned) - t

    point = np.stack([first, bisect(excess, t + 0 * first, 1.0, _BISECTIONS)], axis=-1)
    layer = np.where(turned, 1 - point, point).reshape(-1, 2)
    under = np.asarray(measure.chain.copula.conditional_cdf(layer, given=0)).reshape(first.shape)
    return (1 - level) * ((under if turned[1] else 1 - under) @ weights)


def simulated_kendall(measure: Simulated, above: Array, below: Array) -> tuple[Array, Array]:
    """Return the chances from all simulated rows, and from each group alone."""
    used, turned = _directions(above, below)
    levels = measure.shares((below, above))
    groups = measure.groups[used].transpose(1, 2, 0) * np.where(turned, -1, 1)
    whole = _share_beyond(groups.reshape(-1, used.sum()), levels.mean(axis=0))
    return whole, np.array([_share_beyond(*pair) for pair in zip(groups, levels, strict=True)])


def _share_beyond(rows: Array, levels: Array) -> Array:
    n = len(rows)
    # Ties fall in the order of the simulation, so dry days spread over their probabilities.
    ranks = np.empty(rows.shape[::-1], np.int64)
    for own, column in zip(ranks, rows.T, strict=True):
        own[column.argsort(kind="stable")] = np.arange(1, n + 1)
    # Only rows above the level in every column can lie beyond it, and they all exceed the rows
    # that are above it in none.
    passes = ranks / n > levels.min()
    rivals = passes.any(axis=0)
    if not (candidates := passes.all(axis=0)[rivals]).any():
        return np.zeros(len(levels))
    among = np.transpose([np.bincount(own).cumsum()[own] for own in ranks[:, rivals]])
    F = np.sort(_count_below(among, candidates) + (n - len(among))) / n
    return (len(F) - np.searchsorted(F, levels + 0.5 / n)) / n


def _count_below(ranks: Array, wanted: Array) -> Array:
    """Count, for each wanted row, the rows that are at most as high in every column."""
    if ranks.shape[1] == 1:
        return ranks[wanted, 0]
    if ranks.shape[1] == 2:
        return count_below(ranks, ranks[wanted])
    return len(ranks) * empirical_copula(ranks, ranks[wanted] / len(ranks))
