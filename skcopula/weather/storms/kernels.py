"""Storms and cells, drawn in continuous time and summed into time steps at some points.

Storms and cells cover discs of exponential area, whose centres are Poisson. Only those that cover
a point are drawn: each point proposes the discs that cover it, and keeps those that cover no
earlier point. So the work follows the number of points, however far apart they are.

Times are in hours from the start of the first step. The tables are those of `simulation.Sky`.
"""

import math

import numpy as np

from skcopula._interface.types import Array
from skcopula._running.jit import kernel


@kernel
def _propose(
    places: Array, n: int, bar: float, radius: float, found: Array, rng: np.random.Generator
) -> tuple[int, float, float, float]:
    """Draw a disc over one of `n` places; those whose third entry is up to `bar` do not count.

    Return how many places it has put in `found`, 0 if it is not kept, its centre and its radius².
    """
    own = int(n * rng.random())
    if places[own, 2] <= bar:
        return 0, 0.0, 0.0, 0.0
    dx, dy = rng.normal(0.0, radius / 2**0.5), rng.normal(0.0, radius / 2**0.5)
    x, y = places[own, 0] + dx, places[own, 1] + dy
    square = dx**2 + dy**2 + radius**2 * rng.standard_exponential()
    for j in range(own - 1, -1, -1):
        room = square - (places[j, 1] - y) ** 2
        if room <= 0:
            break
        if (places[j, 0] - x) ** 2 < room and places[j, 2] > bar:
            return 0, x, y, square
    count = 0
    for j in range(own, n):
        room = square - (places[j, 1] - y) ** 2
        if room <= 0:
            break
        if (places[j, 0] - x) ** 2 < room and places[j, 2] > bar:
            found[count] = j
            count += 1
    return count, x, y, square


@kernel
def draw_storms(
    coef: Array, space: Array, places: Array, months: Array, edges: Array, rng: np.random.Generator
) -> Array:
    """Return the storms that begin between the edges, each stretch with its month's parameters."""
    n = places.shape[1]
    found, storms = np.empty(n, np.int64), [0.0 for _ in range(0)]
    for i, month in enumerate(months):
        rate, alpha, nu, _, phi, intensity, shape, spread, coupling = coef[month]
        points, start = places[month], edges[i]
        while (
            rate > 0 and (start := start + rng.standard_exponential() / (n * rate)) < edges[i + 1]
        ):
            bar = rng.random()
            count, x, y, square = _propose(points, n, bar, space[month, 0], found, rng)
            if count:
                eta = rng.standard_gamma(alpha) / nu
                end = start + rng.standard_exponential() / (phi * eta)
                strength = rng.gamma(spread**-2, spread**2) if spread else 1.0
                strength *= intensity * (eta * nu / alpha) ** coupling / math.gamma(1 + 1 / shape)
                for value in (start, end, eta, strength, float(month), x, y, square, bar):
                    storms.append(value)
    return np.array(storms).reshape(-1, 9)


@kernel
def _pour(rain: Array, hours: float, site: int, start: float, end: float, rate: float) -> None:
    first, last = start / hours, min(end / hours, float(len(rain)))
    step = int(first)
    while step < last and first < last:
        rain[step, site] += rate * hours * (min(last, step + 1.0) - max(first, float(step)))
        step += 1


@kernel
def _carry(left: list, part: float, n_parts: int, birth: float, pulse: tuple) -> None:
    """Note a pulse once for each part whose end it outlasts, with its times from that end."""
    start, end, rate, site = pulse
    number = int(birth / part) + 1
    while number <= n_parts and end > number * part:
        now = number * part
        for value in (max(start - now, 0.0), end - now, rate, site, float(number)):
            left.append(value)
        number += 1


@kernel
def add_rain(
    rain: Array,
    hours: float,
    n_parts: int,
    coef: Array,
    space: Array,
    places: Array,
    storms: Array,
    pulses: Array,
    rng: np.random.Generator,
) -> Array:
    """Add to rain (step, site) some pulses and the storms' new cells; return the pulses left.

    They are those under way at the end of each of `n_parts` equal parts, with that part's number.
    """
    length, left = hours * len(rain), [0.0 for _ in range(0)]
    part = length / n_parts
    for k in range(len(pulses)):
        start, end, rate, site = pulses[k]
        _pour(rain, hours, int(site), start, end, rate)
        _carry(left, part, n_parts, 0.0, (start, end, rate, site))

    under, found = np.empty(places.shape[1:]), np.zeros(places.shape[1], np.int64)
    for k in range(len(storms)):
        origin, close, eta, intensity, number, x, y, square, bar = storms[k]
        month, n = int(number), 0
        kappa, shape = coef[month, 3], coef[month, 6]
        for j in range(places.shape[1]):
            along, across, share = places[month, j, 0], places[month, j, 1], places[month, j, 2]
            if share > bar and (along - x) ** 2 + (across - y) ** 2 < square:
                for column in range(places.shape[2]):
                    under[n, column] = places[month, j, column]
                under[n, 0], under[n, 2] = along / space[month, 2], 1.0
                n += 1

        # Each point begins with the first cell to cover it. After that all cells count.
        waiting, birth = n * (origin >= 0), max(origin, 0.0)
        while n:
            if not waiting:
                birth += rng.standard_exponential() / (n * kappa * eta)
                if birth >= min(close, length):
                    break
            count, found[0] = 1, 0
            if n > 1:
                count = _propose(under, n, 0.0 if waiting else -1.0, space[month, 1], found, rng)[0]
                if not count:
                    continue
            duration = rng.standard_exponential() / eta
            strength = intensity * rng.standard_exponential() ** (1 / shape)
            for i in range(count):
                j = found[i]
                start, rate, site = birth + under[j, 3], strength * under[j, 4], under[j, 5]
                _pour(rain, hours, int(site), start, start + duration, rate)
                _carry(left, part, n_parts, birth, (start, start + duration, rate, site))
                under[j, 2] = 0.0
            waiting = max(waiting - count, 0)
    return np.array(left).reshape(-1, 5)


@kernel
def tip(rain: Array, resolution: float, buckets: Array) -> None:
    """Pass rain (step, site) through tipping buckets, whose contents are shares of a tip."""
    for step in range(len(rain)):
        for site in range(len(buckets)):
            if rain[step, site] > 0:
                level = buckets[site] + rain[step, site] / resolution
                tips = np.floor(level)
                rain[step, site], buckets[site] = tips * resolution, level - tips
