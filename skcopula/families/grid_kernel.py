"""The compiled search for the conditional quantiles of a `GridCopula`."""

import numpy as np

from skcopula._interface.types import Array
from skcopula._running.jit import kernel

_SIZE = 64  # knots
_HALVINGS = (32, 16, 8, 4, 2, 1)
_BLOCK = 64  # rows that are searched side by side, so that no step waits for the one before


@kernel
def quantiles(
    knots: Array, density: Array, levels: Array, place: Array, knot: Array, share: Array, p: Array
) -> Array:
    """Invert `levels`, the integral of `density` along its last axis. Both tables are flat.

    `place` counts anchors. The known value lies a `share` of the way from `knot` to the next one.
    """
    result, n_anchors = np.empty(len(p)), len(density) // _SIZE**2
    starts, found = np.empty((_BLOCK, 2), np.intp), np.empty(_BLOCK, np.intp)
    weights = np.empty((_BLOCK, 4))
    for first in range(0, len(p), _BLOCK):
        n = min(_BLOCK, len(p) - first)
        for k in range(n):
            before = min(int(place[first + k]), n_anchors - 1)
            after = before + 1 if before + 1 < n_anchors else 0
            s, t = place[first + k] - before, share[first + k]
            starts[k, 0] = (before * _SIZE + knot[first + k]) * _SIZE
            starts[k, 1] = (after * _SIZE + knot[first + k]) * _SIZE
            weights[k, 0], weights[k, 1] = (1 - s) * (1 - t), (1 - s) * t
            weights[k, 2], weights[k, 3] = s * (1 - t), s * t
            found[k] = 0
        for step in _HALVINGS:
            for k in range(n):
                level = _mixed(levels, starts, weights, k, found[k] + step)
                found[k] += step * (level <= p[first + k])
        for k in range(n):
            j = min(found[k], _SIZE - 2)
            width = knots[j + 1] - knots[j]
            rest = (p[first + k] - _mixed(levels, starts, weights, k, j)) / width
            low = _mixed(density, starts, weights, k, j)
            rise = _mixed(density, starts, weights, k, j + 1) - low
            part = 2 * rest / (low + np.sqrt(max(low * low + 2 * rise * rest, 0.0)))
            result[first + k] = knots[j] + width * min(part, 1.0)
    return result


@kernel
def _mixed(table: Array, starts: Array, weights: Array, k: int, j: int) -> float:
    """Interpolate column j of a table for row k, between two anchors and two knots."""
    # An unsigned index needs no test for wrapping around.
    early, late, size = np.uint64(starts[k, 0] + j), np.uint64(starts[k, 1] + j), np.uint64(_SIZE)
    first = weights[k, 0] * table[early] + weights[k, 1] * table[early + size]
    return first + (weights[k, 2] * table[late] + weights[k, 3] * table[late + size])
