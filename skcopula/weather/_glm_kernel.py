"""The day-by-day recursion of a rainfall GLM."""

import numpy as np

from skcopula._jit import kernel
from skcopula._typing import Array


@kernel
def run_chain(
    day: Array,
    hurdles: Array,
    units: Array,
    seasons: Array,
    lag_slopes: Array,
    windows: Array,
    window_slopes: Array,
    amount_slopes: Array,
    largest: float,
    excess: Array,
    surplus: Array,
) -> None:
    """Fill `excess` and `surplus`, whose first entries hold the past.

    A day is wet if its logit exceeds its hurdle; its rain above the threshold is then its unit
    draw times its mean. `surplus` counts wet days beyond the usual. The columns of `seasons` are
    the logit and the log mean after a dry day, the same after a wet day, and the usual chance.
    The slopes' first row or entry is for the logit.
    """
    past = len(excess) - len(day)
    size = np.log1p(min(excess[past - 1], largest))
    for t in range(len(day)):
        now, d = past + t, day[t]
        after = 2 * (excess[now - 1] > 0)
        logit = seasons[d, after] + amount_slopes[0] * size
        log_mean = seasons[d, after + 1] + amount_slopes[1] * size
        for k in range(len(lag_slopes)):
            logit += lag_slopes[k] * (excess[now - 2 - k] > 0)
        for k in range(len(windows)):
            recent = surplus[now - 1] - surplus[now - 1 - windows[k]]
            logit += window_slopes[0, k] * recent
            log_mean += window_slopes[1, k] * recent
        surplus[now] = surplus[now - 1] - seasons[d, 4]
        if logit > hurdles[t]:
            excess[now] = units[t] * np.exp(log_mean)
            surplus[now] += 1
            # Rain beyond the record has no further effect, so the feedback cannot run away.
            size = np.log(1 + min(excess[now], largest))
        else:
            excess[now] = size = 0.0
