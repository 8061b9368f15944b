"""Sizing the slow part, the monthly moments and the contrast of wet with dry days."""

from itertools import islice
from typing import Any

import numpy as np

from skcopula._interface.types import Array
from skcopula.weather.calibration.pilot import Pilot
from skcopula.weather.calibration.temperatures import (
    MOST_SLOW_SHARE,
    anomalies,
    month_scales,
    month_shifts,
    slow_correlation,
    slow_share,
    wet_dry_contrast,
    yearly_means,
)
from skcopula.weather.span import TimeSpan
from skcopula.weather.variables.drivers import DAYS_AHEAD, DAYS_BEHIND
from skcopula.weather.variables.memory import blend
from skcopula.weather.variables.simulator import Past, Simulator
from skcopula.weather.variables.variable import Variable

_MOST_VALUES, _FEWEST_RUNS = 4e6, 4  # of the pilot


def calibrate(simulator: Simulator, pilot: Pilot, rain: Array) -> tuple[list[Any], Array, Array]:
    """Return the adjusted variables, the slow part's shares, and its correlation.

    The pilot's record has latent values in the place of bounded ones. `rain` has a row for each
    gauge.
    """
    own, layout = pilot.record, simulator.steps.layout
    runs, wet_runs, fast = _runs(simulator, pilot)
    recorded, simulated = anomalies(own, own.values.T[None]), anomalies(own, runs)
    without, with_most = simulated[:, 0], simulated[:, 1]
    wet = np.sign(simulator.excess(rain))

    shares, variables = np.empty(len(own.names)), []
    for rows, fit in zip(layout.rows, simulator.steps.fitted, strict=True):
        found = np.array(
            [slow_share(own, recorded[:, j], without[:, j], with_most[:, j]) for j in rows]
        )
        # A record too short to show its years takes the share of the variable's other sites.
        shares[rows] = np.nan_to_num(found, nan=0 if np.isnan(found).all() else np.nanmedian(found))
        misses, fractions = np.zeros((2, len(rows)))
        shifts, scales = np.empty((2, len(rows), 12))
        for k, j in enumerate(rows):
            if "wet_0" in fit["mean"] and fit["mean"]["wet_0"][k].any():  # it has its own rain
                gauge = simulator.effects.own[layout.site[j]]
                # The scores are independent of the rain, so their part of a contrast is noise.
                steady = without[:, j] - np.nanmean(without[:, j] * fast[:, j]) * fast[:, j]
                misses[k] = wet_dry_contrast(own, recorded[:, j], wet[gauge])
                misses[k] -= wet_dry_contrast(own, steady, wet_runs[:, gauge] + 0 * wet[gauge])
                fractions[k] = np.nanmean(wet[gauge])
            miss = recorded[0, j] - without[:, j].mean(axis=0)
            shifts[k] = month_shifts(own, miss, np.nanstd(recorded[0, j]))
            scales[k] = month_scales(own, recorded[:, j], without[:, j], with_most[:, j], shares[j])
        variables.append(Variable(fit).adjusted(misses, fractions, shifts, scales).fitted)
    years, low, high = (yearly_means(own, x) for x in (recorded[0], without, with_most))
    return variables, shares, slow_correlation(own, years, low, high, shares)


def _runs(simulator: Simulator, pilot: Pilot) -> tuple[Array, Array, Array]:
    """Simulate the record's days with no slow part and with the most.

    The wet days and the fast scores of each run are returned too.
    """
    own, steps = pilot.record, simulator.steps

    def draw(span: TimeSpan, state: Any, rng: np.random.Generator) -> tuple[Any, Past]:
        rain, past = simulator.rain_around(span, state or Past(), rng)
        fast, slow, memory = simulator.memory.parts(span, past.memory, rng)
        run = rain, fast.astype(np.float32), slow.astype(np.float32)
        return run, past._replace(memory=memory)

    n_runs = max(int(_MOST_VALUES / own.values.size), _FEWEST_RUNS)
    draws = list(islice(pilot.runs("temperatures", draw), n_runs))
    # The slow series has few independent values, so its sample variance is set to exactly 1.
    sd = np.std([slow for _, _, slow in draws], axis=(0, 2), dtype=float)[:, None]
    ends = np.outer([0, MOST_SLOW_SHARE], np.ones(len(own.names)))
    unbounded = [pair for pair in steps.order if not steps.fitted[pair[0]]["bounds"]]
    runs = np.empty((len(draws), 2, *own.values.T.shape))
    for run, (rain, fast, slow) in zip(runs, draws, strict=True):
        run[:] = steps.to_latent(own, blend(fast, slow / sd, ends), simulator.drivers(own, rain))
        for values in run:
            steps.layout.put_in_order(values, unbounded)
    wet = [simulator.excess(rain[:, DAYS_BEHIND:-DAYS_AHEAD]) > 0 for rain, _, _ in draws]
    return runs, np.array(wet), np.array([fast for _, fast, _ in draws])
