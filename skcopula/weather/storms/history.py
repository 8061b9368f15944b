"""The storms that are still under way at the end of a history.

They have no likelihood in closed form. A long past is simulated, and the moments at which it is
most like the history lend their storms and cells. Later storms are independent of the past.
"""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from skcopula._interface.types import Array
from skcopula._record.daily import step_seconds
from skcopula._record.years import DAY
from skcopula.weather.span import Record
from skcopula.weather.storms.simulation import Sky, UnderWay, through_gauges

_DAYS_COMPARED, _SECONDS_APART = 3, 6 * 3600
_MOST_PASTS, _FEWEST_PASTS, _POINTS_IN_ALL = 20_000, 1000, 400_000
_NEAREST_SHARE, _FEWEST_NEAREST = 0.015, 40
_MOST_PARTS, _VALUES_AT_ONCE = 500, 2**20  # of one stretch of the past


def states_like(
    sky: Sky, record: Record, resolution: float
) -> Callable[[np.random.Generator], UnderWay]:
    """Return a function that draws a state after a record of the sky's first points."""
    size, month = step_seconds(record.times.calendar), int(record.times[-1:].month[0])
    seen = record.values[::-1][: _DAYS_COMPARED * DAY // size]
    n_points, n_gauges = sky.places.shape[1], seen.shape[1]
    n_pasts = int(np.clip(_POINTS_IN_ALL // n_points, _FEWEST_PASTS, _MOST_PASTS))
    n_steps = max(_SECONDS_APART // size, 1)
    weights = _comparisons(~np.isnan(seen), sky.places[month])
    n_wanted = n_pasts + len(seen) // n_steps  # the first ones have too few steps before them
    n_parts = int(np.clip(_VALUES_AT_ONCE // (n_points * max(len(seen), n_steps)), 1, _MOST_PARTS))

    # The seed is fixed, so that every worker finds the same pasts.
    rng, state = np.random.default_rng(0), None
    stretches, means, recent = [], [], np.zeros(seen.shape)
    buckets = np.asarray(rng.random(n_points))
    for _ in range(0, n_wanted, n_parts):
        rain, stretch = sky.steady_rain(month, state, n_parts * n_steps, size / 3600, rng, n_parts)
        rain, buckets = through_gauges(rain, resolution, buckets)
        recent = np.concatenate([recent[-len(seen) :], rain[:, :n_gauges]])
        before_each_end = sliding_window_view(recent, seen.shape)[n_steps::n_steps, 0, ::-1]
        means.append(before_each_end.reshape(n_parts, -1) @ weights[0].T)
        stretches.append(stretch)
        state = stretch.after(n_parts)
    recorded = weights[0] @ np.nan_to_num(seen).ravel()
    distances = (np.cbrt(np.concatenate(means)[-n_pasts:]) - np.cbrt(recorded)) ** 2 @ weights[1]
    limit = np.sort(distances)[max(int(_NEAREST_SHARE * n_pasts), _FEWEST_NEAREST)]
    nearest = np.flatnonzero(distances <= limit) + len(stretches) * n_parts - n_pasts

    def draw(rng: np.random.Generator) -> UnderWay:
        number, part = divmod(int(nearest[rng.integers(len(nearest))]), n_parts)
        return stretches[number].after(part + 1)

    return draw


def _comparisons(known: Array, places: Array) -> tuple[Array, Array]:
    """Return weights on the steps and gauges, latest first, for some means; and each mean's weight.

    The means are those of the last 1, 2, 4, ... known steps, each counting a third of the last,
    in the half of the gauges that storms reach first and in the other half.
    """
    delays = places[places[:, 5].argsort(), 3][: known.shape[1]]
    early, rows, weights = delays <= np.median(delays), [], []
    for half in (early, ~early):
        steps = np.flatnonzero((known & half).any(axis=1))
        for k in range(len(steps).bit_length()):
            within = np.isin(np.arange(len(known)), steps[2**k - 1 : 2 ** (k + 1) - 1])
            cells = known & half & within[:, None]
            rows.append(cells.ravel() / cells.sum())
            weights.append(3.0**-k)
    return np.reshape(rows, (len(rows), known.size)), np.array(weights)
