"""Fewer or more wet days: storms are removed, or added from a second simulation.

The calendar is cut into stretches of a few days, each with one uniform number for all sites. Where
that is below a month's chance, the stretch's rain is removed, or its dry days are filled. The
stretches are chosen blindly, so the amounts of wet days keep their distribution.
"""

import calendar
import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from skcopula._interface.types import Array
from skcopula.weather.scenario.survey import STRETCH_DAYS, RainSurvey


def added_chances(factors: Array, survey: RainSurvey, names: list[str]) -> Array:
    """Return the chance by month and site with which a dry day takes the second simulation's rain.

    With a share w of wet days, a chance p adds p (1 - w) w to it.
    """
    dry = 1 - survey.wet_days / np.maximum(survey.days, 1)[:, None]
    gain = np.maximum(factors - 1, 0)[:, None]
    if (gain > dry).any():
        month, site = np.unravel_index((gain - dry).argmax(), dry.shape)
        raise ValueError(
            f"wet_day_factor cannot be {factors[month]:g} in {calendar.month_name[month + 1]}: "
            f"{1 - dry[month, site]:.0%} of days are then wet in {names[site]}, which allows "
            f"{1 + dry[month, site]:.2f} at most."
        )
    return gain / np.where(dry > 0, dry, 1)


@dataclass(frozen=True)
class Stretches:
    """The random numbers of a change in wet days, apart from those of the weather itself."""

    rng: np.random.Generator
    second_rng: np.random.Generator
    second_state: Any = None
    last: tuple[int, float] | None = None  # a stretch that has begun, and its number

    @classmethod
    def beside(cls, rng: np.random.Generator) -> Self:
        """Seed new streams from one without advancing it."""
        seeds = copy.deepcopy(rng).integers(2**63, size=(2, 2))
        return cls(np.random.default_rng(seeds[0]), np.random.default_rng(seeds[1]))

    def numbers(self, days: Array) -> tuple[Array, Self]:
        """Return the uniform number of each of some consecutive days, and what to go on from."""
        stretch = days // STRETCH_DAYS
        numbers = self.rng.random(stretch[-1] - stretch[0] + 1)
        if self.last is not None and self.last[0] == stretch[0]:
            numbers[0] = self.last[1]
        return numbers[stretch - stretch[0]], replace(self, last=(stretch[-1], numbers[-1]))


def removal_given(rain: Array, days: Array, prior: Array, all_dry: Array) -> Array:
    """Return the chance that each day of a history lost its rain, given its stretch's days.

    `rain` is (day, site). `prior` and `all_dry` are the values of each day's month.
    """
    stretch = days // STRETCH_DAYS - days[0] // STRETCH_DAYS
    at_risk = prior > 0
    any_wet = np.bincount(stretch, at_risk & (rain > 0).any(axis=1))[stretch] > 0
    n_known = np.bincount(stretch, at_risk & ~np.isnan(rain).all(axis=1))[stretch].astype(int)
    dry_anyway = np.where(n_known > 0, all_dry[np.arange(len(days)), n_known - 1], 1.0)
    return np.where(any_wet, 0.0, prior / np.maximum(prior + (1 - prior) * dry_anyway, 1e-12))
