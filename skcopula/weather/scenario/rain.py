"""A scenario's change of rain: sizing it, imposing it on days, and taking it out of a history."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from skcopula._interface.types import Array
from skcopula.weather.base import BaseGenerator
from skcopula.weather.scenario.amounts import AmountMap, AmountSizer
from skcopula.weather.scenario.months import by_month
from skcopula.weather.scenario.survey import STRETCH_DAYS, RainSurvey
from skcopula.weather.scenario.wet_days import added_chances


class RainFactors(NamedTuple):
    """The wanted factors, by month. Extremes are NaN where they are left free."""

    mean: Array
    wet_days: Array
    extremes: Array
    monthly_extremes: bool

    @classmethod
    def read(cls, mean: Any, wet_days: Any, extremes: Any) -> Self:
        """Check a scenario's parameters."""
        return cls(
            by_month("rain_factor", mean, 1.0, positive=True),
            by_month("wet_day_factor", wet_days, 1.0, positive=True),
            by_month("extreme_factor", {} if extremes is None else extremes, np.nan, positive=True),
            not isinstance(extremes, Real | None),
        )

    @property
    def key(self) -> bytes:
        """What tells these factors from others."""
        return np.hstack(self).tobytes()


@dataclass(frozen=True, eq=False)
class RainChange:
    """All that was sized for a generator. Rain comes as (day, step of the day, site)."""

    threshold: float
    wet_days: Array  # (month,) the factors
    added: Array  # (month, site) see `added_chances`
    all_dry: Array  # see `RainSurvey`
    amounts: tuple[Array, Array, Array]  # an `AmountMap`

    @classmethod
    def sized(
        cls,
        factors: RainFactors,
        generator: BaseGenerator,
        changed: Callable[["RainChange"], BaseGenerator],
    ) -> Self:
        """Size the change. ``changed(change)`` returns the generator under a trial one."""
        labels = compress(generator.columns_, generator.is_rain_)
        names = ["the rain" if label is None else repr(label) for label in labels]
        extremes, other_days = not np.isnan(factors.extremes).all(), (factors.wet_days != 1).any()
        other_amounts = extremes or (factors.mean != 1).any()
        if not names and (other_amounts or other_days):
            raise ValueError(f"There is no rain to change among the columns {generator.columns_}.")
        if other_amounts and not generator._gives_amounts:
            raise ValueError("With amounts=None only the wet days can change, by wet_day_factor.")

        ones, intensity = np.ones((12, len(names))), (factors.mean / factors.wet_days)[:, None]
        threshold = generator._wet_threshold * generator._gives_amounts
        change = cls(
            threshold,
            factors.wet_days,
            0 * ones,
            np.ones((12, STRETCH_DAYS)),
            (ones, 0 * ones, ones),
        )
        if not (extremes or other_days or (threshold and other_amounts)):
            return change._with(AmountMap.scaling(intensity * ones))
        survey = RainSurvey.of(generator)
        added = added_chances(factors.wet_days, survey, names)
        change = replace(change, added=added, all_dry=survey.all_dry)
        if not generator._gives_amounts:
            return change
        sizer = AmountSizer(survey, intensity, threshold, names)
        if not extremes:
            return change._with(sizer.for_mean(np.zeros(())))
        maxima = (RainSurvey.of(changed(change)) if other_days else survey).maxima
        return change._with(sizer.for_extremes(maxima, factors.extremes, factors.monthly_extremes))

    def _with(self, amounts: AmountMap) -> Self:
        return replace(self, amounts=(amounts.level, amounts.bend, amounts.knee))

    @cached_property
    def moves_days(self) -> bool:
        """Whether wet days are removed or added."""
        return bool((self.wet_days != 1).any())

    @cached_property
    def adds_days(self) -> bool:
        """Whether a second simulation is needed."""
        return bool(self.added.any())

    @cached_property
    def maps_amounts(self) -> bool:
        """Whether the amounts of wet days change."""
        return bool((self.amounts[0] != 1).any() or self.amounts[1].any())

    def move_days(self, rain: Array, month: Array, numbers: Array, second: Array | None) -> None:
        """Remove and add wet days in place, given each day's uniform number."""
        rain[numbers < 1 - self.wet_days[month]] = 0
        if second is not None:
            filled = (numbers[:, None] < self.added[month]) & ~rain.any(axis=1)
            rain += filled[:, None] * second

    def map_amounts(self, rain: Array, month: Array, back: bool = False) -> None:
        """Map each day's total in place, and scale the steps of the day alike."""
        if not self.maps_amounts:
            return
        totals = rain[:, 0] if rain.shape[1] == 1 else np.nansum(rain, axis=1)
        day, site = np.nonzero(totals > self.threshold)
        wet, amounts = totals[day, site], AmountMap(*self.amounts).at(month[day], site)
        mapped = self.threshold + (amounts.inverse if back else amounts)(wet - self.threshold)
        rain[day, :, site] *= (mapped / wet)[:, None]
