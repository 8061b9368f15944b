"""What sizing a scenario needs to know of a generator's rain, gathered in bounded memory."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skcopula._interface.types import Array
from skcopula._record.years import DAY
from skcopula.weather.base import BaseGenerator
from skcopula.weather.gauge import typical_fall
from skcopula.weather.schedule import Schedule, at_step, regroup

STRETCH_DAYS = 3  # rain is removed or added in stretches about as long as a wet spell
_YEARS, _FEWEST_YEARS, _COLUMN_YEARS = 2000, 300, 6000
_VALUES_AT_ONCE = 2**20
_BINS, _BINS_IN_AN_OCTAVE, _OCTAVES_BELOW = 72, 4, 12


@dataclass(frozen=True, eq=False)
class RainSurvey:
    """Daily rain above the generator's threshold, from a long simulation with a fixed seed."""

    days: Array  # (month,) how many were simulated
    counts: Array  # (bin, month, site) of wet days, by their amount
    amounts: Array  # (bin, month, site) the mean in each bin
    maxima: Array  # (year, month, site)
    all_dry: Array  # (month, k) the chance that k + 1 days in a row are dry at all sites

    @classmethod
    def of(cls, generator: BaseGenerator) -> Self:
        """Simulate whole calendar years of days, and leave out any off-season."""
        calendar, n_columns = generator.calendar_, len(generator.columns_)
        if not calendar.is_daily:
            calendar = at_step(calendar, DAY, 0)
        n_years = int(np.clip(_COLUMN_YEARS // n_columns, _FEWEST_YEARS, _YEARS))
        schedule = Schedule(calendar, int(calendar.years.month_start(12 * 30)), n_years)
        blocks = generator._blocks(schedule, None, np.random.default_rng(0))
        sizes = schedule.chunk_sizes(max(_VALUES_AT_ONCE // (365 * n_columns), 1))

        shape = _BINS, 12, int(generator.is_rain_.sum())
        counts, sums = np.zeros((2, np.prod(shape)))
        days, all_dry, maxima, unit, done = np.zeros(12), np.zeros((12, STRETCH_DAYS)), [], 0.0, 0
        for values in regroup(blocks, sizes):
            times = schedule.times(done, done := done + len(values))
            month, covered = times.month, times.covered
            rain = np.maximum(values[:, generator.is_rain_] - generator._wet_threshold, 0)
            rain[~covered] = 0
            unit = unit or typical_fall(rain)
            row, site = np.nonzero(rain)
            wet = rain[row, site]
            bins = (_BINS_IN_AN_OCTAVE * (np.log2(wet / unit) + _OCTAVES_BELOW)).clip(0, _BINS - 1)
            places = np.ravel_multi_index((bins.astype(int), month[row], site), shape)
            counts += np.bincount(places, minlength=len(counts))
            sums += np.bincount(places, wet, len(sums))
            firsts = np.flatnonzero(np.diff(month, prepend=-1))
            maxima.append(np.maximum.reduceat(rain, firsts).reshape(-1, *shape[1:]))
            days += np.bincount(month, covered, 12)
            run = dry = ~rain.any(axis=1)
            for k in range(STRETCH_DAYS):
                run = run & np.roll(dry, k)
                all_dry[:, k] += np.bincount(month, run & covered, 12)
        amounts = (sums / np.maximum(counts, 1)).reshape(shape)
        all_dry /= np.maximum(days, 1)[:, None]
        return cls(days, counts.reshape(shape), amounts, np.concatenate(maxima), all_dry)

    @property
    def wet_days(self) -> Array:
        """Their number, by month and site."""
        return self.counts.sum(axis=0)

    def mean(self, values: Array) -> Array:
        """Average a value for each bin over the wet days of each month and site; NaN if none."""
        wet_days = self.wet_days
        return (self.counts * values).sum(axis=0) / np.where(wet_days > 0, wet_days, np.nan)
