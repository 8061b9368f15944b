"""The storms that are still under way at the end of a history.

They have no likelihood in closed form. Many pasts are simulated, and those most like the history
lend the rain that their storms have yet to bring. Later storms are independent of the past.
"""

from collections.abc import Callable

import numpy as np

from skcopula._interface.types import Array
from skcopula._record.daily import step_seconds
from skcopula._record.years import DAY
from skcopula.weather.span import Record

_DAYS_COMPARED = 3
_PASTS, _NEAREST, _MOST_TIED = 40_000, 400, 2000
_VALUES_AT_ONCE = 2**22


def rest_of_month(coef: Array, record: Record) -> Callable[[np.random.Generator], Array | None]:
    """Return a function that draws the rain from a history's end to the end of that month."""
    from skcopula.weather.bartlett_lewis.kernels import storms_between

    years, size = record.times.calendar.years, step_seconds(record.times.calendar)
    now = int(record.times.seconds[-1]) + size
    month = int(years.month_of(now // DAY))
    opens, ends = (DAY * int(years.month_start(month + k)) for k in (0, 1))
    # The model draws each month by itself, so earlier months tell nothing.
    n_past = min((now - opens) // size, _DAYS_COMPARED * DAY // size, len(record))
    seen = record.values[len(record) - n_past :, 0]
    if np.isnan(seen).all():
        return lambda rng: None
    process, n_steps, hours = coef[month % 12], n_past - (now - ends) // size, size / 3600

    # The seed is fixed, so that every worker finds the same pasts.
    rng, batch = np.random.default_rng(0), min(max(_VALUES_AT_ONCE // n_steps, 1), _PASTS)
    distances, rests = np.empty(0), np.empty((0, n_steps - n_past))
    for _ in range(_PASTS // batch):
        rain = storms_between(process, (batch, n_steps), hours, 0, n_past, rng)
        distances = np.append(distances, _distances(rain[:, :n_past], seen))
        kept = np.argsort(distances, kind="stable")[:_MOST_TIED]
        distances, rests = distances[kept], np.vstack([rests, rain[:, n_past:]])[kept]
    rests = rests[distances <= distances[_NEAREST]]

    def draw(rng: np.random.Generator) -> Array:
        later = storms_between(process, (1, n_steps), hours, n_past, n_steps, rng)
        return later[0, n_past:] + rests[rng.integers(len(rests))]

    return draw


def _distances(pasts: Array, seen: Array) -> Array:
    """Compare the means of the last 1, 2, 4, ... known steps; each counts a third of the last."""
    known = np.flatnonzero(~np.isnan(seen))[::-1]
    firsts = 2 ** np.arange(len(known).bit_length()) - 1
    lengths = np.diff(firsts, append=len(known))
    simulated, recorded = (
        np.cbrt(np.add.reduceat(rain[..., known], firsts, axis=-1) / lengths)
        for rain in (pasts, seen)
    )
    return (simulated - recorded) ** 2 @ 3.0 ** -np.arange(len(firsts))
