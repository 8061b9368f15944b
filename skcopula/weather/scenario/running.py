"""Simulating a generator under a scenario's changes, freely or after a history."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from skcopula._interface.types import Array
from skcopula._record.calendar import Times
from skcopula._record.daily import step_seconds
from skcopula._record.years import DAY
from skcopula.weather.base import BaseGenerator
from skcopula.weather.scenario.rain import RainChange
from skcopula.weather.scenario.survey import STRETCH_DAYS
from skcopula.weather.scenario.warming import Warming
from skcopula.weather.scenario.wet_days import Stretches, removal_given
from skcopula.weather.schedule import at_step
from skcopula.weather.span import Record, TimeSpan

_READINGS = 16  # of a history in which it is unknown which days were changed


@dataclass(frozen=True)
class Progress:
    """The state of a scenario's simulation."""

    inner: Any = None  # that of the generator
    stretches: Stretches | None = None
    # Steps shorter than a day are changed by whole days. These are the unchanged rain of a day's
    # first steps in a history, and the changed steps that were simulated ahead.
    earlier: Array | None = None
    ahead: Array | None = None


@dataclass(frozen=True, eq=False)
class ChangedWeather:
    """A fitted generator with the changes that were sized for it."""

    generator: BaseGenerator
    rain: RainChange
    warming: Warming

    def simulate(
        self, span: TimeSpan, state: Progress, rng: np.random.Generator
    ) -> tuple[Array, Progress]:
        """Return a row for each step, from the generator's own draws, and the next state."""
        calendar, seconds = span.times.calendar, span.times.seconds
        size = step_seconds(calendar)
        if size == DAY or not (self.rain.moves_days or self.rain.maps_amounts):
            return self._to_midnight(span, state, rng, 1)
        if size % DAY == 0:
            days = at_step(calendar, DAY, 0).at(
                seconds[0] // DAY + np.arange(len(span) * size // DAY)
            )
            values, state = self._to_midnight(_on(span, days), state, rng, 1)
            return values.reshape(len(span), size // DAY, -1).sum(axis=1), state
        per_day = _steps_a_day(span.times)
        values = np.empty((0, len(self.generator.columns_))) if state.ahead is None else state.ahead
        if len(values) < len(span):
            end = span.times.steps[-1] + per_day - seconds[-1] % DAY // size
            times = calendar.at(np.arange(span.times.steps[len(values)], end))
            more, state = self._to_midnight(_on(span, times), state, rng, per_day)
            values = np.concatenate([values, more])
        return values[: len(span)], replace(state, ahead=values[len(span) :])

    def _to_midnight(
        self, span: TimeSpan, state: Progress, rng: np.random.Generator, per_day: int
    ) -> tuple[Array, Progress]:
        """Simulate and change steps that end with a day."""
        generator, change, stretches = self.generator, self.rain, state.stretches
        if change.moves_days:
            stretches = stretches or Stretches.beside(rng)
        values, inner = generator._simulate(span, state.inner, rng)
        values, is_rain, month = np.array(values, float), generator.is_rain_, span.times.month
        self.warming.apply(values, month, generator.supports_)
        if not (change.moves_days or change.maps_amounts):
            return values, Progress(inner)

        lead, last_steps = -len(span) % per_day, slice((len(span) - 1) % per_day, None, per_day)
        rain = _by_day(values[:, is_rain], lead, per_day)
        if state.earlier is not None:
            rain[0, :lead] = state.earlier
        if stretches is not None:
            numbers, stretches = stretches.numbers(span.times.days[last_steps])
            second = None
            if change.adds_days:
                own, second_rng = stretches.second_state, stretches.second_rng
                own = generator._warm_up(span, second_rng) if own is None else own
                drawn, own = generator._simulate(span, own, second_rng)
                second = _by_day(drawn[:, is_rain], lead, per_day)
                stretches = replace(stretches, second_state=own)
            change.move_days(rain, month[last_steps], numbers, second)
        change.map_amounts(rain, month[last_steps])
        values[:, is_rain] = rain.reshape(-1, rain.shape[2])[lead:]
        return values, Progress(inner, stretches)

    def states_after(
        self, record: Record, reader: BaseGenerator
    ) -> Callable[[np.random.Generator], Progress]:
        """Take the changes out of a history, and let a generator read what is left.

        The `reader` is this generator, or the same at other points.
        """
        generator, change, times = self.generator, self.rain, record.times
        values, is_rain = record.values.copy(), generator.is_rain_
        self.warming.apply(values, times.month, generator.supports_, sign=-1)
        earlier = None
        if change.maps_amounts:
            per_day = _steps_a_day(times)
            lead = int(times.seconds[0] % DAY // (DAY // per_day))
            rain = _by_day(values[:, is_rain], lead, per_day)
            change.map_amounts(rain, times.month[np.unique(times.days, return_index=True)[1]], True)
            values[:, is_rain] = rain.reshape(-1, rain.shape[2])[lead : lead + len(values)]
            if n_earlier := (lead + len(values)) % per_day:
                earlier = np.nan_to_num(rain[-1, :n_earlier])
        if not change.moves_days:
            states = reader._states_after(replace(record, values=values))
            return lambda rng: Progress(states(rng), None, earlier)
        return self._states_with_hidden_days(replace(record, values=values), reader, earlier)

    def _states_with_hidden_days(
        self, record: Record, reader: BaseGenerator, earlier: Array | None
    ) -> Callable[[np.random.Generator], Progress]:
        """Draw which stretches were changed: removed rain becomes a gap, and added rain dry."""
        change, is_rain, times = self.rain, self.generator.is_rain_, record.times
        days, firsts, day = np.unique(times.days, return_index=True, return_inverse=True)
        month, rain = times.month[firsts], record.values[:, is_rain]
        prior = np.maximum(1 - change.wet_days[month], 0)
        removal = removal_given(np.fmax.reduceat(rain, firsts), days, prior, change.all_dry[month])
        stretch = days // STRETCH_DAYS - days[0] // STRETCH_DAYS
        evenly = np.tile((np.arange(_READINGS) + 0.5) / _READINGS, (stretch[-1] + 1, 1))
        numbers = np.random.default_rng(0).permuted(evenly, axis=1)[stretch]

        @cache
        def states_of(reading: int) -> Callable[[np.random.Generator], Any]:
            values, own = record.values.copy(), rain.copy()
            own[(numbers[:, reading] < 1 - 1 / change.wet_days[month])[day]] *= 0
            own[(numbers[:, reading] < removal)[day]] = np.nan
            values[:, is_rain] = own
            return reader._states_after(replace(record, values=values))

        def draw(rng: np.random.Generator) -> Progress:
            reading = int(rng.integers(_READINGS))
            # The last stretch may go on, and its number must agree with this reading.
            ends = (0, prior[-1]) if numbers[-1, reading] < removal[-1] else (prior[-1], 1)
            last = int(days[-1] // STRETCH_DAYS), rng.uniform(*ends)
            inner = states_of(reading)(rng)
            return Progress(inner, replace(Stretches.beside(rng), last=last), earlier)

        return draw


def _steps_a_day(times: Times) -> int:
    size = step_seconds(times.calendar)
    if DAY % size:
        raise ValueError(
            "A scenario changes the rain of whole days, so its step must divide a day or be whole "
            f"days; got {times.calendar.step_name}."
        )
    return DAY // size


def _by_day(rain: Array, lead: int, per_day: int) -> Array:
    """Return rows as (day, step, site), with zeros for `lead` earlier steps and any later ones."""
    if per_day > 1:
        rain = np.pad(rain, ((lead, -(lead + len(rain)) % per_day), (0, 0)))
    return rain.reshape(-1, per_day, rain.shape[1])


def _on(span: TimeSpan, times: Times) -> TimeSpan:
    """Return other steps of about the same period, for a generator that takes any step."""
    return TimeSpan(times, span.year_start, span.covariates[np.zeros(len(times), int)])
