"""The terciles of a generator's climate, from a long free simulation."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from skcopula._interface.types import Array
from skcopula._record.calendar import Times
from skcopula._record.years import DAY
from skcopula.weather.schedule import Schedule

if TYPE_CHECKING:
    from skcopula.weather.base import BaseGenerator

_YEARS = 10_000  # which place a bound within half a point of a third
_FEWEST_YEARS, _MOST_VALUES = 2000, 4e7  # for many columns or short steps
_FIRST_MONTH = 12 * 30  # January 2000
_MOST_TIED = 0.03  # by which a tercile's share of the climate may differ from a third


def yearly_sums(generator: "BaseGenerator", periods: Sequence[Times], weights: Array) -> Array:
    """Return the weighted sum of each period's steps in many years, as (period, year).

    `weights` has a row for each period. The seed and the simulated years are fixed, so that a
    generator's terciles are the same in every forecast.
    """
    calendar, years = periods[0].calendar, periods[0].calendar.years
    affordable = _MOST_VALUES / (calendar.steps_per_year * weights.shape[1])
    months = 12 * np.arange(int(np.clip(affordable, _FEWEST_YEARS, _YEARS)))
    first = int(calendar.step_of(np.array(DAY * years.month_start(_FIRST_MONTH)))) - 1
    backs = [years.month_of(x.days[0]) // 12 * 12 - _FIRST_MONTH for x in periods]
    opens = np.array(
        [
            calendar.step_of(years.add_months(x.seconds[0], months - back))
            for x, back in zip(periods, backs, strict=True)
        ]
    )
    lengths = np.array([[x.steps[-1] + 1 - x.steps[0]] for x in periods])
    ends = np.array([opens, opens + lengths]) - first
    schedule = Schedule(
        calendar, first, len(months) + int(lengths.max() / calendar.steps_per_year) + 3
    )

    sums, total, done = np.zeros(ends.shape), np.zeros(len(periods)), 0
    for block in generator._blocks(schedule, None, np.random.default_rng(0)):
        values = weights @ block.T
        if calendar.skipped:
            values *= schedule.times(done, done + len(block)).covered
        running = total[:, None] + np.cumsum(values, axis=1)
        inside = np.nonzero((ends > done) & (ends <= done + len(block)))
        sums[inside] = running[inside[1], ends[inside] - done - 1]  # of all steps before the end
        total, done = running[:, -1], done + len(block)
    return sums[1] - sums[0]


def tercile_bounds(climate: Array, name: str) -> tuple[float, float]:
    """Return the bounds of the terciles, unless ties leave none."""
    margin = 1e-7 * np.std(climate)  # sums of the same values differ by rounding
    low, high = np.quantile(climate, [1 / 3, 2 / 3]) + margin
    for bound, share in ((low, 1 / 3), (high, 2 / 3)):
        if np.mean(climate <= bound) > share + _MOST_TIED:
            tied = np.mean(np.abs(climate - bound) <= 2 * margin)
            raise ValueError(
                f"The climate has no terciles of {name}: it is {round(bound - margin, 6):g} in "
                f"{tied:.0%} of years. Use a longer or a wetter period, or give Terciles bounds."
            )
    return float(low), float(high)
