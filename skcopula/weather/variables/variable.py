"""One variable given the rain: the invertible steps between it and a normal score.

The mean and spread of the season and of the rain around the day are removed, a margin turns the
rest into a score, and on wet days a Gaussian copula removes its dependence on the amount.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from skcopula._interface.types import Array
from skcopula._numerics.quantile_map import QuantileMap
from skcopula.weather.calibration.temperatures import anomaly_sd
from skcopula.weather.seasons import DAY_FRACTIONS
from skcopula.weather.span import Record, TimeSpan
from skcopula.weather.variables.copula import fit_copula
from skcopula.weather.variables.drivers import NEARBY
from skcopula.weather.variables.margin import fit_knots, margin
from skcopula.weather.variables.regression import Drivers, predict, regress

_UNITS_IN_AN_SD = 4  # the fit, whose ridges need a scale, is in units of about 1 °C
_WIDEST_SCORE = 30.0  # beyond it, probabilities underflow


def fit_column(record: Record, values: Array, drivers: Drivers, name: str) -> dict[str, Any]:
    """Fit the steps in turn to one site's values, given that site's drivers."""
    of_mean = {key: driver for key, driver in drivers.items() if key not in ("size_0", "rained")}
    wetness = "wet_0" if "wet_0" in drivers else f"{NEARBY}wet_0"
    of_spread = {key: drivers[key] for key in ("season", wetness) if key in drivers}
    origin, unit = np.nanmean(values), anomaly_sd(record, values) / _UNITS_IN_AN_SD
    values = (values - origin) / unit
    moments = regress(values, record, of_mean, of_spread, name)
    residuals = values - predict(moments["mean"], record, drivers)
    standard = residuals / np.exp(predict(moments["sd"], record, drivers))
    knots = np.array([_month_knots(record, standard, month) for month in range(12)])

    copula = {"rho": np.zeros(len(DAY_FRACTIONS)), "converged": True}
    if "rained" in drivers:
        scores = margin(knots).inverse(standard, record.month)
        wet = drivers["rained"][0] & ~np.isnan(scores) & (record.weights > 0)
        pair = drivers["size_0"][0][wet], scores[wet]
        if wet.any():
            copula = fit_copula(*pair, record.day[wet], record.weights[wet], drivers["wet_0"][1])
    converged = moments["converged"] and copula["converged"]
    mean = {key: unit * coef for key, coef in moments["mean"].items()}
    mean["season"][0] += origin
    steps = {"mean": mean, "sd": moments["sd"], "knots": unit * knots, "rho": copula["rho"]}
    return steps | {"month_shifts": np.zeros(12), "converged": converged}


@dataclass(frozen=True, eq=False)
class Variable:
    """A view of the results of `fit_column` at a variable's sites, `stacked`."""

    fitted: dict[str, Any]

    def to_scores(self, span: TimeSpan, values: Array, drivers: Drivers) -> tuple[Array, Array]:
        """Return normal scores that are free of the rain, and the log-Jacobian of each."""
        (centre, spread), group = self._moments(span, drivers), self._groups(span)
        standard, to_normal = (values - centre) / spread, self._margin.inverse
        scores = to_normal(standard, group).clip(-_WIDEST_SCORE, _WIDEST_SCORE)
        shift, scale = self._given_amount(span, drivers)
        log_jacobian = np.log(to_normal.slope(standard, group) / spread / scale)
        return ((scores - shift) / scale).clip(-_WIDEST_SCORE, _WIDEST_SCORE), log_jacobian

    def from_scores(self, span: TimeSpan, scores: Array, drivers: Drivers) -> Array:
        """Undo `to_scores`. Several sets of scores may be stacked along a first axis."""
        centre, spread = self._moments(span, drivers)
        shift, scale = self._given_amount(span, drivers)
        return centre + spread * self._margin(shift + scale * scores, self._groups(span))

    def mean(self, span: TimeSpan, drivers: Drivers) -> Array:
        """Return the mean of each day."""
        shifts = self.fitted["month_shifts"].take(span.month, axis=1)
        return predict(self.fitted["mean"], span, drivers) + shifts

    def adjusted(
        self, on_wet_days: Array, wet_fractions: Array, shifts: Array, scales: Array
    ) -> "Variable":
        """Return the model with higher wet days at the same mean, and other monthly moments."""
        mean = {name: coef.copy() for name, coef in self.fitted["mean"].items()}
        if "wet_0" in mean:
            mean["wet_0"][:, 0] += on_wet_days
            mean["season"][:, 0] -= on_wet_days * wet_fractions
        knots = self.fitted["knots"] * scales[..., None]
        return Variable(self.fitted | {"mean": mean, "month_shifts": shifts, "knots": knots})

    def _moments(self, span: TimeSpan, drivers: Drivers) -> tuple[Array, Array]:
        return self.mean(span, drivers), np.exp(predict(self.fitted["sd"], span, drivers))

    def _given_amount(self, span: TimeSpan, drivers: Drivers) -> tuple[Any, Any]:
        """Return the mean and the sd of the margin's score under the copula."""
        if "rained" not in drivers:
            return 0.0, 1.0
        rho = self.fitted["rho"].take(span.day, axis=1) * drivers["rained"][0]
        return rho * drivers["size_0"][0], np.sqrt(1 - rho**2)

    def _groups(self, span: TimeSpan) -> Array:
        return span.month + 12 * np.arange(len(self.fitted["knots"]))[:, None]

    @cached_property
    def _margin(self) -> QuantileMap:
        return margin(np.concatenate(self.fitted["knots"]))


def _month_knots(record: Record, standard: Array, month: int) -> Array:
    # The neighbouring months steady the tails of a short record.
    weights = record.weights * np.roll([1, 0.3, *[0] * 9, 0.3], month)[record.month]
    rows = (weights > 0) & ~np.isnan(standard)
    own = rows & (record.month == month)
    if not own.any():  # the off-season, which is never simulated
        return fit_knots(np.array([-1.0, 1.0]), np.ones(2))
    centre = np.average(standard[own], weights=weights[own])
    return centre + fit_knots(standard[rows], weights[rows])
