"""The correction that makes resampled rain keep the record's mean and its share of wet days.

Some days are the neighbours of more situations than others, which moves the mean rain by about 2%
either way, and by more in a short record. A pilot run measures that, and the chance of keeping a
drawn day is tilted by its rain to undo it.
"""

import numpy as np

from skcopula._interface.types import Array
from skcopula.weather.calibration.pilot import Pilot
from skcopula.weather.knn.chain import Chain

_PRECISION = 0.006  # the pilot's standard error, relative to the mean rain
_FEWEST_YEARS = 300
_LARGEST_TILT = 0.5


def balancing_acceptance(chain: Chain, pilot: Pilot) -> Array:
    """Return each recorded day's chance of being kept, given a chain that keeps every draw."""
    analogues, record = chain.analogues, chain.analogues.record
    rain = record.values[:, analogues.is_rain]
    if not np.nansum(rain) > 0:
        return np.ones(len(record))
    n_sites = rain.shape[1]
    rain = np.hstack([rain / np.nanmean(rain), np.sign(rain)])
    weights, in_month = record.weights[:, None] * ~np.isnan(rain), np.eye(12)[:, record.month]
    usual = in_month @ (weights * np.nan_to_num(rain)) / np.maximum(in_month @ weights, 1e-300)
    anomalies = np.nan_to_num(rain - usual[record.month])
    usage = _usage(chain, pilot, anomalies[:, :n_sites].mean(axis=1))
    covariance = anomalies.T @ (usage[:, None] * anomalies)
    ridge = 0.05 * np.diag(covariance) + 1e-12  # sites may be nearly alike
    tilt = anomalies @ np.linalg.solve(covariance + np.diag(ridge), -usage @ anomalies)
    weight = 1 + np.clip(tilt, -_LARGEST_TILT, _LARGEST_TILT)
    return weight / weight.max()


def _usage(chain: Chain, pilot: Pilot, anomaly: Array) -> Array:
    """Return each day's share of the pilot's draws, which stop once their mean rain is precise."""
    in_season = pilot.record.times.covered
    counts, squares = np.zeros(len(anomaly)), 0.0
    for run in pilot.runs("resampling", chain.draw):
        days = run[in_season]
        counts += np.bincount(days, minlength=len(counts))
        squares += np.sum(np.add.reduceat(anomaly[days], np.arange(0, len(days), 365)) ** 2)
        n_days = counts.sum()
        if n_days >= 365 * _FEWEST_YEARS and np.sqrt(squares) < _PRECISION * n_days:
            break
    return counts / n_days
