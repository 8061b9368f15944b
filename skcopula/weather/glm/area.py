"""The weather of the area around each gauge, whose past enters that gauge's regressions.

A gauge's own past is a noisy sign of the state of its region. If each gauge followed only that,
chance would drive their wet and dry seasons apart.
"""

from typing import Any, NamedTuple

import numpy as np

from skcopula._interface.types import Array
from skcopula.weather.correlation import nearest_correlation
from skcopula.weather.glm.pairs import Pairs

_OWN_SHARE = 0.05  # of variance that is added to each gauge, to steady the filling of gaps


def anomalies(climates: list[dict[str, Any]], day: Array, excess: Array) -> Array:
    """Return wetness and log rain less their usual values, of shape (2, gauges, days)."""
    found = [
        [
            np.sign(rain) - site["usual"][day],
            np.log1p(rain / site["unit"]) - site["usual_size"][day],
        ]
        for site, rain in zip(climates, excess.T, strict=True)
    ]
    return np.swapaxes(found, 0, 1)


class Areas(NamedTuple):
    """How the other gauges make up each gauge's area. Save it as a plain tuple."""

    weights: Array  # a row for each area, which adds up to 1
    precision: Array  # the inverse covariance of the gauges' wetness

    @classmethod
    def fit(cls, wet: Array, pairs: Pairs) -> "Areas":
        """Weigh gauges by what they tell of tomorrow; `wet` is the first of the `anomalies`.

        That favours those that are near, upwind, or read later in the day.
        """
        same, lagged = pairs.with_yesterday(wet.T)
        correlation, own = nearest_correlation(same), np.eye(len(wet))
        weights = np.maximum(lagged, 0.01) ** 3 * (1 - own)
        spread = np.nanstd(wet[:, pairs.weights > 0], axis=1)
        covariance = (correlation + _OWN_SHARE * own) * np.outer(spread, spread)
        return cls(weights / weights.sum(axis=1, keepdims=True), np.linalg.inv(covariance))

    def of(self, found: Array) -> Array:
        """Return the areas' anomalies, of shape (gauges, 2, days), from the gauges' own.

        A gauge with a gap counts with what the others make likely there. So the areas mean the
        same on every day, whichever gauges were read, and the same as in a simulation.
        """
        missing, filled = np.isnan(found[0]), np.nan_to_num(found)
        gappy = np.flatnonzero(missing.any(axis=0) & ~missing.all(axis=0))
        pulls = -(self.precision @ filled[:, :, gappy]).transpose(1, 0, 2)
        days_of: dict[bytes, list[int]] = {}
        for number, pattern in enumerate(np.packbits(missing[:, gappy], axis=0).T):
            days_of.setdefault(pattern.tobytes(), []).append(number)
        for days in days_of.values():
            gaps = np.flatnonzero(missing[:, gappy[days[0]]])
            pull = pulls[:, :, days][gaps].reshape(len(gaps), -1)
            likely = np.linalg.solve(self.precision[gaps][:, gaps], pull)
            filled[:, gaps[:, None], gappy[days]] = likely.reshape(len(gaps), 2, -1).swapaxes(0, 1)
        return (self.weights @ filled).swapaxes(0, 1)
