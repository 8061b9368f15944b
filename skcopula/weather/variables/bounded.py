"""Bounded variables, such as sunshine, humidity and wind, as standard normal *latent* values.

Each time of year has its own quantiles, so a winter's sunshine stays within a winter's day. A mass
on a bound is the part of the normal distribution beyond a threshold.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from skcopula._interface.types import Array
from skcopula._numerics.quantile_map import QuantileMap
from skcopula._record.support import Support
from skcopula.filters.links import SupportLink
from skcopula.weather.seasons import DAY_FRACTIONS, seasonal_mean
from skcopula.weather.span import Record, TimeSpan

_SCORES = np.array([-2.5, -1.8, -1.3, -0.85, -0.42, 0.0, 0.42, 0.85, 1.3, 1.8, 2.5])
_N_SEASONS = 73  # of five days each
_SEASON = (DAY_FRACTIONS * _N_SEASONS).astype(int)
_WINDOW = 12 / 365  # the sd of the weights around a season
_RAREST = 1e-9  # chance of a mass, or of the values between the masses
_FEWEST_INSIDE = 30


@dataclass(frozen=True, eq=False)
class Bounded:
    """A view of the plain values that are kept for a bounded variable, with a row for each site.

    They are its ``ends``, the ``chances`` of the two masses and the ``knots`` of the other values
    in each season, the ``link`` on whose scale the knots are, and whether values are ``whole``.
    """

    fitted: dict[str, Any]

    @classmethod
    def fit(cls, record: Record, rows: Array, supports: list[Support], rng: Any) -> "Bounded":
        """Fit the columns of one variable."""
        values = np.where(record.weights > 0, record.values.T[rows], np.nan)
        ends = np.array([[supports[row].lower, supports[row].upper] for row in rows])
        fitted = {"ends": ends, "whole": supports[rows[0]].whole}
        masses = np.stack([values == ends[:, :1], values == ends[:, 1:]], axis=-1)
        inside = np.where(masses.any(axis=-1), np.nan, values)
        if (counts := np.count_nonzero(~np.isnan(inside), axis=1)).min() < _FEWEST_INSIDE:
            raise ValueError(
                f"Column {record.names[rows[counts.argmin()]]!r} has only {counts.min()} values "
                "that are not on a bound, too few to fit. Leave it out, or use KNNWeather."
            )
        origin, width = cls(fitted)._frame
        unit = (cls(fitted).unrounded(inside, rng) - origin) / width
        lower, upper = np.where(np.isfinite(ends[0]), [0, np.isfinite(ends[0, 0])], ends[0])
        link = SupportLink.fit(Support(lower, upper), unit[~np.isnan(unit)])
        season, window = _SEASON[record.day], _window()
        days = [np.bincount(season, ~np.isnan(row), _N_SEASONS) for row in values]
        hits = [[np.bincount(season, mass, _N_SEASONS) for mass in site.T] for site in masses]
        chances = (np.array(hits) @ window / (np.array(days) @ window)[:, None]).swapaxes(1, 2)
        knots = np.array([_fit_knots(row, record.day, link, window) for row in unit])
        return cls(fitted | {"link": tuple(link), "chances": chances, "knots": knots})

    def unrounded(self, values: Array, rng: np.random.Generator) -> Array:
        """Spread whole numbers over the values that round to them; masses stay."""
        if not self.fitted["whole"]:
            return values
        ends = self.fitted["ends"]
        inside = (values > ends[:, :1]) & (values < ends[:, 1:])
        return values + inside * rng.uniform(-0.499, 0.499, values.shape)

    def to_latent(self, span: TimeSpan, values: Array) -> tuple[Array, Array, Array]:
        """Return the latent values, their log-Jacobians, and their sides.

        On the lower mass the side is -1, on the upper 1, and the latent value is the threshold.
        """
        (origin, width), group, ends = self._frame, self._groups(span), self.fitted["ends"]
        low, high = (chances.take(group) for chances in self._chances)
        unit, to_scores = (values - origin) / width, self._quantiles.inverse
        line = self._link.to_line(unit)
        scores = to_scores(line, group).clip(-7, 7)
        side = 1 * ((values >= ends[:, 1:]) & (high > 0)) - ((values <= ends[:, :1]) & (low > 0))
        level = np.where(side, side > 0, special.ndtr(scores))
        latent = special.ndtri(low + (1 - low - high) * level)
        log_slope = np.log((1 - low - high) * to_scores.slope(line, group) / width)
        log_slope += self._link.log_slope(unit) + (latent**2 - scores**2) / 2
        log_slope[(values < ends[:, :1]) | (values > ends[:, 1:])] = -np.inf
        return latent, log_slope, side

    def from_latent(self, span: TimeSpan, latent: Array) -> Array:
        """Undo `to_latent`."""
        (origin, width), group, ends = self._frame, self._groups(span), self.fitted["ends"]
        if not self.fitted["chances"].any() and not self.fitted["whole"]:
            return origin + width * self._link.from_line(self._quantiles(latent, group))
        low, high = (chances.take(group) for chances in self._chances)
        level = (special.ndtr(latent.clip(-7, 7)) - low) / (1 - low - high)
        line = self._quantiles(special.ndtri(level.clip(1e-12, 1 - 1e-12)), group)
        values = origin + width * self._link.from_line(line)
        values = np.rint(values) if self.fitted["whole"] else values
        return np.where(level <= 0, ends[:, :1], np.where(level >= 1, ends[:, 1:], values))

    def _groups(self, span: TimeSpan) -> Array:
        return _SEASON[span.day] + _N_SEASONS * np.arange(len(self.fitted["ends"]))[:, None]

    @cached_property
    def _frame(self) -> tuple[Array, Array]:
        """The origin and the width that put each site's bounds at 0 and 1, or its only one at 0."""
        inner = self.fitted["ends"] + self.fitted["whole"] * np.array([0.5, -0.5])
        lower, upper = inner[:, :1], inner[:, 1:]
        return np.where(lower > -np.inf, lower, upper), np.nan_to_num(upper - lower, posinf=1.0)

    @cached_property
    def _chances(self) -> Array:
        chances = self.fitted["chances"]
        chances = np.maximum(chances, _RAREST * chances.any(axis=1, keepdims=True))
        chances /= np.maximum(chances.sum(axis=2, keepdims=True) + _RAREST, 1)
        return chances.reshape(-1, 2).T.copy()

    @cached_property
    def _quantiles(self) -> QuantileMap:
        return QuantileMap(_SCORES, self.fitted["knots"].reshape(-1, len(_SCORES)))

    @property
    def _link(self) -> SupportLink:
        return SupportLink(*self.fitted["link"])


def _window() -> Array:
    """Return the weight of each season's days in each season's estimates."""
    apart = (np.subtract.outer(*[np.arange(_N_SEASONS)] * 2) / _N_SEASONS + 0.5) % 1 - 0.5
    return np.exp(-((apart / _WINDOW) ** 2) / 2) + 1e-6


def _fit_knots(unit: Array, day: Array, link: SupportLink, window: Array) -> Array:
    """Return each season's quantiles. Without its cycle, a window does not blur them."""
    cycle = link.to_line(seasonal_mean(day, unit))
    day = day[~np.isnan(unit)]
    anomalies = link.to_line(unit[~np.isnan(unit)]) - cycle[day]
    order = np.argsort(anomalies)
    weights = window[:, _SEASON[day[order]]]
    # Where a season has few values of its own, the whole year counts as three more.
    weights += 3 / len(day)
    levels = (weights.cumsum(axis=1) - weights / 2) / weights.sum(axis=1, keepdims=True)
    knots = np.array([np.interp(special.ndtr(_SCORES), row, anomalies[order]) for row in levels])
    rises = np.maximum(np.diff(knots), 0.003 * anomalies.std())  # ties would be flat
    middle = knots[:, len(_SCORES) // 2] + np.bincount(_SEASON, cycle) / np.bincount(_SEASON)
    return knots_from(middle, rises)


def knots_from(middle: Array, rises: Array) -> Array:
    """Return rising knots along the last axis, from the middle one and the steps between them."""
    knots = np.concatenate([0 * rises[..., :1], rises], axis=-1).cumsum(axis=-1)
    return knots + (middle - knots[..., knots.shape[-1] // 2])[..., None]
