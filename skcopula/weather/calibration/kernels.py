"""Single passes over simulated daily rain."""

import numpy as np

from skcopula._interface.types import Array
from skcopula._running.jit import kernel


@kernel
def sum_pieces(rain: Array, known: Array, ends: Array, levels: Array) -> Array:
    """Return the fields of `amounts.Runs` along the last axis, for each site and piece.

    `levels` holds each site's least and heavy amount. Only `known` days count.
    """
    found = np.zeros((len(rain), len(ends), 4))
    for j in range(len(rain)):
        first = 0
        for piece, end in enumerate(ends):
            total = heavy = wet_days = wettest = 0.0
            for t in range(first, end):
                fall = rain[j, t] * known[j, t]
                wet = 1.0 * (fall > 0)
                total += max(fall, wet * levels[j, 0])
                heavy += max(fall - levels[j, 1], 0.0)
                wet_days += wet
                wettest = max(wettest, fall)
            for k, value in enumerate((total, heavy, wet_days, wettest)):
                found[j, piece, k] = value
            first = end
    return found


@kernel
def adjust_amounts(
    rain: Array, month: Array, year: Array, monthly: Array, yearly: Array, levels: Array
) -> None:
    """Stretch the tail of rain (sites, days), scale it, and raise its drizzle, all in place.

    `levels` holds each site's least and heavy amount, and its stretch. Wet days get at least the
    gauge's least reading, so that rounding leaves them wet.
    """
    for j in range(len(rain)):
        least, heavy, stretch = levels[j, 0], levels[j, 1], levels[j, 2]
        for t in range(len(month)):
            factor, fall = monthly[j, month[t]], rain[j, t]
            scaled = (fall + stretch * max(fall - heavy, 0.0)) * factor * yearly[year[t], j]
            # In a month that is scaled far down, the full least amount would undo the scaling.
            rain[j, t] = max(scaled, (fall > 0) * least * min(2 * factor, 1.0))
