"""The rising map of daily amounts that gives a scenario its mean rain and its extremes.

An amount x becomes ``level * x * exp(bend * (min(x / knee, 1) - 1))``. The factor is the same on
all days beyond the knee, so that every rare return level changes by about the same share.
"""

import calendar
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import lambertw

from skcopula._interface.types import Array
from skcopula._numerics.roots import bisect
from skcopula.weather.scenario.survey import RainSurvey

_KNEE = 1.5  # times the month's `typical_fall`
_BENDS = (-0.95, 4.0)  # below -1 the map would not rise; at 4, light rain has all but vanished
_FEWEST_WET_DAYS = 50  # in the survey, for a month to have extremes of its own
_TOLERANCE = 1e-3


@dataclass(frozen=True, eq=False)
class AmountMap:
    """The map's parameters, each by month and site. It acts on the rain above a threshold."""

    level: Array
    bend: Array
    knee: Array

    @classmethod
    def scaling(cls, level: Array) -> Self:
        """Return the map that multiplies all amounts of a month and site alike."""
        return cls(level, np.zeros_like(level), np.ones_like(level))

    def __call__(self, excess: Array) -> Array:
        """Map an array whose last axes broadcast with the parameters."""
        return self.level * excess * np.exp(self.bend * (np.minimum(excess / self.knee, 1) - 1))

    def inverse(self, excess: Array) -> Array:
        """Return the amounts that are mapped to these."""
        scaled = excess / self.level
        light = np.minimum(scaled, self.knee) * np.exp(self.bend)
        light = light * np.exp(-lambertw(self.bend * light / self.knee).real)
        return np.where(scaled < self.knee, light, scaled)

    def at(self, month: Array, site: Array) -> "AmountMap":
        """Return the parameters of some pairs of a month and a site."""
        return AmountMap(self.level[month, site], self.bend[month, site], self.knee[month, site])


@dataclass(frozen=True, eq=False)
class AmountSizer:
    """Finds the map under which a generator's rain changes by the wanted factors."""

    before: RainSurvey
    intensity: Array  # (month, 1) the factor on the mean of a wet day
    threshold: float
    names: list[str]

    def for_mean(self, bend: Array) -> AmountMap:
        """Return the map with some bends that gives each month and site the wanted mean."""
        survey = self.before
        mean = survey.mean(survey.amounts)
        knee = np.nan_to_num(_KNEE * survey.mean(survey.amounts**2) / mean, nan=1.0)
        wanted = self.intensity * (mean + self.threshold) - self.threshold
        if (wanted <= 0).any():
            month, site = np.argwhere(wanted <= 0)[0]
            raise ValueError(
                f"The rain cannot fall so far: a wet day of {self.names[site]} in "
                f"{calendar.month_name[month + 1]} would have less than the generator's threshold, "
                f"{self.threshold:g}. Lower wet_day_factor too."
            )
        shape = AmountMap(np.ones_like(mean), np.where(np.isnan(mean), 0.0, bend), knee)
        level = wanted / survey.mean(shape(survey.amounts))
        return replace(shape, level=np.where(np.isnan(level), self.intensity, level))

    def for_extremes(self, maxima: Array, factors: Array, monthly: bool) -> AmountMap:
        """Return the map that also changes the mean maxima of years, or of months, by `factors`.

        `maxima` are the monthly ones once the wet days have changed. A factor of NaN is free.
        """

        def mean_maximum(excess: Array) -> Array:
            rain = excess + self.threshold * (excess > 0)
            return (rain if monthly else rain.max(axis=1, keepdims=True)).mean(axis=0)

        usual = mean_maximum(self.before.maxima)
        wanted = np.broadcast_to(factors[: len(usual), None], usual.shape)
        wet_days = self.before.wet_days if monthly else self.before.wet_days.sum(axis=0)
        free = (
            np.isnan(wanted)
            | (wet_days < _FEWEST_WET_DAYS)
            | ~maxima.any(axis=0 if monthly else (0, 1))
        )

        def change(bend: Array) -> Array:
            return mean_maximum(self.for_mean(bend)(maxima)) / np.where(free, 1, usual)

        self._require_reach(change, np.where(free, np.nan, wanted), monthly)
        bend = bisect(lambda bend: change(bend) - wanted, *_BENDS, halvings=14)
        return self.for_mean(np.where(free, 0.0, bend))

    def _require_reach(
        self, change: Callable[[Array], Array], wanted: Array, monthly: bool
    ) -> None:
        least, most = (change(np.array(bend)) for bend in _BENDS)
        if (beyond := (wanted < least - _TOLERANCE) | (wanted > most + _TOLERANCE)).any():
            month, site = at = tuple(np.argwhere(beyond)[0])
            what = f"{calendar.month_name[month + 1]}'s" if monthly else "the year's"
            raise ValueError(
                f"extreme_factor cannot be {wanted[at]:g} with this rain_factor and "
                f"wet_day_factor: {what} wettest day of {self.names[site]} can then change only by "
                f"a factor of {least[at]:.2f} to {most[at]:.2f}."
            )
