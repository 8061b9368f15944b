"""The process whose moments, as a gauge would record them, come closest to a month's."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.optimize import OptimizeResult, least_squares

from skcopula._interface.types import Array
from skcopula.weather.storms.moments import StormProcess
from skcopula.weather.storms.simulation import Sky, through_gauges
from skcopula.weather.storms.targets import Targets, shape_of_series

# The search is over the logs of λ, α − 1, the mean cell duration ν / (α − 1), κ, φ, the shape of
# the cells' intensity and the spread of the storms' strength.
# Below α = 2 the lives of storms have no variance, and some would last for seasons.
_LOWER = np.log([1e-6, 1.0, 0.02, 0.002, 0.002, 0.45, 0.05])
_UPPER = np.log([0.5, 50.0, 24.0, 20.0, 0.9, 3.0, 2.0])
# Daily data hardly constrains the cells, so a weak pull towards usual values settles them.
_USUAL = np.log([0.015, 3.0, 0.3, 0.4, 0.04, 1.0, 0.6])
_PULL = np.array([0.0, 0.5, 0.5, 0.5, 0.5, 1.0, 1.0])
_STARTS = np.log([[1.0, 1, 1, 1, 1, 1, 1], [1.0, 1, 4, 0.25, 2, 1, 1]])
_STEP, _GAUGE_ROUNDS = 1e-6, 3
_PILOT_STORMS, _PILOT_STEPS = 2000, (1000, 2**16)


def shape_of(process: StormProcess, hours: Array) -> Array:
    """Return the shape (..., 4, scales) of the rain before any gauge, in closed form."""
    variance, lagged = process.covariance(hours, 0.0), process.covariance(hours, hours)
    log_sd = np.log(variance) / 2
    rows = [log_sd - np.log(process.mean(hours)), lagged / variance, process.dry_probability(hours)]
    return np.stack([*rows, np.log(process.third_moment(hours)) - 3 * log_sd], axis=-2)


def gauge_effect(process: StormProcess, hours: Array, resolution: float) -> Array:
    """Return what a gauge's resolution adds to the shape, mostly to the dry probability.

    It has no closed form, so the same seeded rain is measured with and without the gauge.
    """
    effect = np.zeros((4, len(hours)))
    if resolution and process.storm_rate > 0:
        sky, rng = Sky.at_a_point(np.array([process], float)), np.random.default_rng(0)
        for j, length in enumerate(hours.tolist()):
            n_steps = int(np.clip(_PILOT_STORMS / (process.storm_rate * length), *_PILOT_STEPS))
            rain = sky.steady_rain(0, None, n_steps, length, rng)[0]
            before = shape_of_series(rain[:, 0])
            through_gauges(rain, resolution, rng.random(1))
            effect[:, j] = shape_of_series(rain[:, 0]) - before
    return np.nan_to_num(effect)


def _process(point: Array, rate: float = 1.0) -> StormProcess:
    storm_rate, excess, duration, kappa, phi, shape, spread = np.exp(point)
    alpha, nu = 1 + excess, duration * excess
    intensity = rate * alpha / (storm_rate * nu * (1 + kappa / phi))
    return StormProcess(storm_rate, alpha, nu, kappa, phi, intensity, shape, spread, np.ones(()))


def _point_of(process: StormProcess) -> Array:
    """Undo `_process`."""
    storms = process.storm_rate, process.alpha - 1, process.cell_duration
    point = np.log([*storms, process.kappa, process.phi, process.shape, process.spread])
    return point.clip(_LOWER, _UPPER)


def _first_guesses(targets: Targets) -> Array:
    """Return points with about as many storms as the dry probability implies."""
    dry = np.clip(np.nan_to_num(targets.shape[2, 0], nan=0.5), 0.01, 1 - 1e-5)
    start = np.r_[np.log(-np.log(dry) / (targets.hours[0] + 5)), _USUAL[1:]]
    return np.clip(start + _STARTS, _LOWER + 0.1, _UPPER - 0.1)


def _weights(targets: Targets) -> Array:
    """Return 1 over the misfit that is tolerated in each part of the shape.

    A month's own standard errors will not do. They are large wherever it has had a great storm,
    so that the fit would ignore those storms and keep the months without any.
    """
    dry = targets.shape[2]
    of_dry = np.maximum(0.02 * np.sqrt(np.abs(dry * (1 - dry))), 0.001)
    of_skewness = np.maximum(0.06 * targets.hours**0.25, 0.05)  # long totals are fewer
    tolerated = np.array(np.broadcast_arrays(0.03, 0.04, of_dry, of_skewness))
    return np.where(np.isnan(targets.shape), 0.0, 1 / tolerated)


def fit_month(
    targets: Targets, resolution: float, near: StormProcess | None = None
) -> tuple[StormProcess, bool]:
    """Return the process of least weighted squares, and whether the search converged.

    A refit begins `near` the fit, and so needs fewer rounds of allowing for the gauge.
    """
    if np.isnan(targets.rate):  # the off-season
        return StormProcess(*np.full(9, np.nan)), True
    if targets.rate == 0:
        return _process(_USUAL, 0.0)._replace(storm_rate=np.zeros(())), True

    # Rounded and free of the unit, so that millimetres and inches give the very same search.
    targets, tip = (
        replace(targets, shape=targets.shape.round(8)),
        round(resolution / targets.rate, 8),
    )
    wanted, weights = np.nan_to_num(targets.shape), _weights(targets)
    strength = min(targets.hours[0] / 24, 1) ** (1 / 3)  # short totals show the cells themselves

    def search(start: Array, effect: Array | float) -> OptimizeResult:
        def residuals(points: Array) -> Array:
            shape = shape_of(_process(points.T[..., None]), targets.hours) + effect
            misfit = (shape - wanted) * weights
            pull = _PULL * strength * (points - _USUAL)
            return np.concatenate([misfit.reshape(*points.shape[:-1], -1), pull], axis=-1)

        # A batch costs no more than a point, and slopes are wanted where the search has just been.
        @lru_cache(maxsize=1)
        def around(point: tuple[float, ...]) -> Array:
            return residuals(point + _STEP * np.eye(len(point) + 1, len(point)))

        def slopes(point: Array) -> Array:
            values = around(tuple(point))
            return (values[:-1] - values[-1]).T / _STEP

        bounds = _LOWER, _UPPER
        return least_squares(lambda x: around(tuple(x))[-1], start, slopes, bounds, ftol=1e-4)

    def through_gauge(start: Array) -> OptimizeResult:
        # Rounded again, so that the last digits, which differ between machines, change no draw.
        return search(start, gauge_effect(_process(start.round(3)), targets.hours, tip).round(8))

    if near is not None and near.storm_rate > 0:
        best, n_rounds = through_gauge(_point_of(near)), 1
    else:
        fits = (search(start, 0.0) for start in _first_guesses(targets))
        best, n_rounds = min(fits, key=lambda fit: fit.cost), _GAUGE_ROUNDS
    for _ in range(n_rounds if resolution else 0):
        best = through_gauge(best.x)
    return _process(best.x, targets.rate), bool(best.success)
