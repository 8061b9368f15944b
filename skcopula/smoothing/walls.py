"""The exact motion of a standard normal particle between flat walls, off which it bounces.

It keeps a sampler within the constraints of a monotone smooth (Pakman and Paninski 2014, Journal
of Computational and Graphical Statistics 23, 518).
"""

import numpy as np

from skcopula._interface.types import Array

_MOST_BOUNCES = 500


def swing(z: Array, velocity: Array, time: Array | float) -> tuple[Array, Array]:
    """Return the position and the velocity after a time without walls."""
    cos, sin = np.cos(time), np.sin(time)
    return cos * z + sin * velocity, cos * velocity - sin * z


def bounce(
    z: Array, velocity: Array, time: float, walls: Array, room: Array
) -> tuple[Array, Array]:
    """Return them after a time in which ``walls @ z + room`` stays positive; NaN if trapped."""
    for _ in range(_MOST_BOUNCES):
        height, speed = walls @ z, walls @ velocity
        # Each height is a wave, which falls through −room at this time if it reaches that low.
        hits = np.arctan2(speed, height) + np.arccos(-room / np.hypot(height, speed))
        hits = np.where(np.isnan(hits), np.inf, hits)
        first = hits.argmin()
        if not hits[first] < time:
            return swing(z, velocity, time)
        z, velocity = swing(z, velocity, hits[first])
        normal, time = walls[first], time - hits[first]
        velocity = velocity - 2 * (normal @ velocity) / (normal @ normal) * normal
    return z * np.nan, velocity
