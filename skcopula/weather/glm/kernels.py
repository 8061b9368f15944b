"""The day-by-day recursion of the rainfall GLMs."""

import numpy as np

from skcopula._interface.types import Array
from skcopula._running.jit import kernel

# What is kept of each earlier day at each site. The surpluses are running sums of anomalies.
WET, SIZE, SPELL, SURPLUS, AREA_SURPLUS, AREA_SIZE = range(6)


@kernel
def run_chains(
    day: Array,
    covariates: Array,
    scores: Array,
    ties: Array,
    given: Array,
    slopes: Array,
    limits: Array,
    usual: Array,
    rain_unit: Array,
    amounts: Array,
    area_weights: Array,
    windows: Array,
    order: int,
    tables: tuple[Array, Array, Array],
    past: Array,
    rain: Array,
) -> None:
    """Fill `rain`, of shape (sites, days), and carry the `past` on.

    `chains.Chains` describes the coefficients, and `chains._tables` the tables. A day is wet if
    its first score is among the highest, as many as its chance of rain. Its rank among those, as a
    normal score, is mixed with the second by the day's weight in `ties`, and gives the amount.

    If `given` has any days, its rain is taken instead. The `past` is a ring whose length is a
    power of two, in which yesterday comes last.
    """
    hurdles, tied_scores, log_counts = tables
    n_gauges, n_sites = area_weights.shape
    # Places that the compiler knows to be positive need no check for counting from the end.
    ring, n_windows, order = max(len(past) - 1, 0), len(windows), max(order, 0)
    first_area = 3 + n_windows + order
    first_covariate = max(slopes.shape[3] - covariates.shape[1], 0)
    x = np.ones((n_sites, slopes.shape[3]), np.float32)
    logits, wet_sites = np.empty(n_sites, np.float32), np.empty(n_sites + 1, np.uint32)
    area_wet, area_size = np.zeros(n_sites, np.float32), np.zeros(n_sites, np.float32)
    for t in range(len(day)):
        d, now, last = max(day[t], 0), t & ring, (t - 1) & ring
        for j in range(n_sites):
            x[j, 1] = past[last, j, SIZE]
            x[j, 2] = log_counts[np.uint32(min(past[last, j, SPELL], len(log_counts) - 1))]
            for k in range(n_windows):
                then = (last - windows[k]) & ring
                x[j, 3 + k] = past[last, j, SURPLUS] - past[then, j, SURPLUS]
            for lag in range(order):
                x[j, np.uint32(3 + n_windows + lag)] = past[(last - lag) & ring, j, WET]
            for k in range(covariates.shape[1]):
                x[j, np.uint32(first_covariate + k)] = covariates[t, k]
        if n_gauges:
            for j in range(n_sites):
                surplus = past[last, j, AREA_SURPLUS]
                x[j, np.uint32(first_area)] = surplus - past[(last - 1) & ring, j, AREA_SURPLUS]
                x[j, np.uint32(first_area + 1)] = past[last, j, AREA_SIZE]
                for k in range(n_windows):
                    then = (last - windows[k]) & ring
                    x[j, np.uint32(first_area + 2 + k)] = surplus - past[then, j, AREA_SURPLUS]

        n_wet = 0
        for j in range(n_sites):
            logit = np.float32(0)
            for k in range(x.shape[1]):
                x[j, k] = value = min(max(x[j, k], limits[j, 0, k]), limits[j, 1, k])
                logit += slopes[j, d, 0, k] * value
            if given.shape[1]:
                wet = given[j, t] > 0
            else:
                wet = logit > hurdles[np.uint32(_place(scores[0, j, t], len(hurdles)) + 0.5), 0]
            logits[j], wet_sites[np.uint32(n_wet)] = logit, j
            n_wet += wet
            rain[j, t] = past[now, j, SIZE] = 0.0
            past[now, j, WET] = wet
            past[now, j, SPELL] = (past[last, j, SPELL] + 1) * (1 - wet)
            past[now, j, SURPLUS] = past[last, j, SURPLUS] + wet - usual[j, d, 0]

        for i in range(n_wet):
            j = wet_sites[i]
            if given.shape[1]:
                fall = given[j, t]
            else:
                score = np.sqrt(1 - ties[d] ** 2) * scores[1, j, t]
                if ties[d]:
                    higher = hurdles[np.uint32(_place(scores[0, j, t], len(hurdles)) + 0.5), 1]
                    root = np.sqrt(min(higher * (1 + np.exp(-logits[j])), 1.0))
                    score += ties[d] * tied_scores[np.uint32(root * (len(tied_scores) - 1))]
                log_mean = shape = np.float32(0)
                for k in range(x.shape[1]):
                    log_mean += slopes[j, d, 1, k] * x[j, k]
                    shape += slopes[j, d, 2, k] * x[j, k]
                height = min(max(float(shape), 0.0), amounts.shape[1] - 1.001)
                place, fall = _place(score, amounts.shape[2]), 0.0
                cell = np.uint32(place)
                for up in range(2):
                    row = np.uint32(height + up)
                    low, high = amounts[j, row, cell], amounts[j, row, np.uint32(cell + 1)]
                    fall += (low + (place - cell) * (high - low)) * (1 - abs(height - row))
                fall *= np.exp(log_mean)
            rain[j, t] = fall
            past[now, j, SIZE] = np.log(np.float32(1 + fall / rain_unit[j]))

        if n_gauges:
            for j in range(n_sites):
                area_wet[j] = area_size[j] = 0.0
            for g in range(n_gauges):
                wetter = np.float32(past[now, g, WET] - usual[g, d, 0])
                larger = np.float32(past[now, g, SIZE] - usual[g, d, 1])
                for j in range(n_sites):
                    area_wet[j] += area_weights[g, j] * wetter
                    area_size[j] += area_weights[g, j] * larger
            for j in range(n_sites):
                past[now, j, AREA_SURPLUS] = past[last, j, AREA_SURPLUS] + area_wet[j]
                past[now, j, AREA_SIZE] = area_size[j]


@kernel
def _place(score: float, size: int) -> float:
    """Return where a normal score lies in a table that runs from -6 to 6."""
    return (min(max(score, -6.0), 5.999) + 6.0) * ((size - 1) / 12.0)
