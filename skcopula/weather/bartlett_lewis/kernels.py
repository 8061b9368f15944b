"""Storms and cells, drawn in continuous time and summed into time steps."""

import numpy as np

from skcopula._interface.types import Array
from skcopula._running.jit import kernel

_LIFETIMES = 10.0  # an exponential time outlasts this many means once in 22,000


@kernel
def _add_cell(rain: Array, start: float, end: float, intensity: float) -> None:
    start, end = max(start, 0.0), min(end, float(len(rain)))
    for step in range(int(start), int(np.ceil(end)) if end > start else 0):
        rain[step] += intensity * (min(end, step + 1.0) - max(start, float(step)))


@kernel
def _add_storm(
    rain: Array, origin: float, eta: float, process: Array, rng: np.random.Generator
) -> None:
    kappa, phi, intensity = process[3], process[4], process[5]
    last = min(origin + rng.standard_exponential() / (phi * eta), float(len(rain)))
    # Cells that began earlier are over by time 0, and a Poisson process may be joined anywhere.
    start = max(origin, -_LIFETIMES / eta)
    while start <= last:
        end = start + rng.standard_exponential() / eta
        _add_cell(rain, start, end, intensity * rng.standard_exponential())
        start += rng.standard_exponential() / (kappa * eta)


@kernel
def _add_storms(
    rain: Array, process: Array, hours: float, first: int, end: int, rng: np.random.Generator
) -> None:
    """Add the storms that begin from step `first` to `end`; from step 0, the earlier ones too."""
    rate, alpha, nu = process[0] * hours, process[1], process[2] / hours
    if not rate > 0:
        return
    if first == 0:
        # Storms already under way: those younger than `reach` / η, which favours a small η.
        reach = _LIFETIMES * (1 + 1 / process[4])
        age = rng.standard_exponential() * (alpha - 1) / (rate * nu)
        while age < reach:
            eta = rng.standard_gamma(alpha - 1) / nu
            _add_storm(rain, -age / eta, eta, process, rng)
            age += rng.standard_exponential() * (alpha - 1) / (rate * nu)
    origin = first + rng.standard_exponential() / rate
    while origin < end:
        _add_storm(rain, origin, rng.standard_gamma(alpha) / nu, process, rng)
        origin += rng.standard_exponential() / rate


@kernel
def storms_between(
    process: Array,
    shape: tuple[int, int],
    hours: float,
    first: int,
    end: int,
    rng: np.random.Generator,
) -> Array:
    """Return independent rows of the depths from the storms that `_add_storms` adds."""
    rain = np.zeros(shape)
    for row in range(len(rain)):
        _add_storms(rain[row], process, hours, first, end, rng)
    return rain * hours


@kernel
def simulate(processes: Array, edges: Array, hours: float, rng: np.random.Generator) -> Array:
    """Return the depths in steps of `hours`, stretch by stretch.

    The steps from ``edges[i]`` to ``edges[i + 1]`` are a stationary stretch of ``processes[i]``.
    """
    rain = np.zeros(edges[-1])
    for i in range(len(processes)):
        stretch = rain[edges[i] : edges[i + 1]]
        _add_storms(stretch, processes[i], hours, 0, len(stretch), rng)
    return rain * hours
