"""A fitted `WeatherGenerator` at work: free weather, weather given a record, and its density."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from skcopula._interface.types import Array
from skcopula.weather.gauge import excess_over
from skcopula.weather.schedule import block_steps
from skcopula.weather.span import Record, TimeSpan
from skcopula.weather.variables.drivers import DAYS_AHEAD, DAYS_BEHIND, RainEffects, lagged
from skcopula.weather.variables.memory import ScoreMemory
from skcopula.weather.variables.points import PointScores
from skcopula.weather.variables.regression import Drivers
from skcopula.weather.variables.steps import Scores, Steps

_OVERLAP = DAYS_BEHIND + DAYS_AHEAD
_LAST_DAYS = 12  # of a history, from which gaps in the autoregression's past are drawn


class Past(NamedTuple):
    """The state of a simulation. The rain is `DAYS_AHEAD` ahead of the rest."""

    last_rain: Array | None = None
    rain: Any = None
    memory: Any = None
    points: Any = None


@dataclass(frozen=True, eq=False)
class Simulator:
    """The parts of a model, joined.

    At other points than the gauges it also has the simulator of the gauges, whose scores it
    carries to the points. The rain is then that of the gauges followed by the points.
    """

    is_rain: Array
    rain_generator: Any  # None without rain
    effects: RainEffects
    steps: Steps
    memory: ScoreMemory
    gauged: "Simulator | None" = None
    points: PointScores | None = None

    def simulate(self, span: TimeSpan, state: Any, rng: np.random.Generator) -> tuple[Array, Past]:
        """Return a row for each day, and the state to go on from."""
        rain, scores, past = self._draw(span, state, rng)
        return self._weather(span, rain, scores), past

    def paths(
        self, starts: Iterable[tuple[TimeSpan, Any]], rng: np.random.Generator
    ) -> Iterator[Array]:
        """Yield the days of many paths over the same times, turned into weather a block at once."""
        drawn = ((span, *self._draw(span, state, rng)[:2]) for span, state in starts)
        for first in drawn:
            n_paths = block_steps(len(self.is_rain)) // (len(first[0]) + _OVERLAP)
            spans, rains, scores = zip(first, *islice(drawn, max(n_paths - 1, 0)), strict=True)
            span = spans[0].repeated(len(spans), np.vstack([own.covariates for own in spans]))
            days = self._weather(span, np.stack(rains, axis=1), np.hstack(scores))
            yield from np.split(days, len(spans))

    def _draw(
        self, span: TimeSpan, state: Any, rng: np.random.Generator
    ) -> tuple[Array, Array, Past]:
        """Return all that is random: the rain around a span, and the scores of its days."""
        rain, past = self.rain_around(span, state or Past(), rng)
        scores, memory = self.memory.simulate(span, past.memory, rng)
        residuals = None
        if self.points:
            scores, residuals = self.points.draw(scores, past.points, rng)
        return rain, scores, past._replace(memory=memory, points=residuals)

    def _weather(self, span: TimeSpan, rain: Array, scores: Array) -> Array:
        """Return a row for each day. The rain may have paths, as in `RainEffects.drivers`."""
        values = self.steps.from_scores(span, scores, self.drivers(span, rain))
        return self._joined(lagged(rain, 0), values)

    def rain_around(self, span: TimeSpan, past: Past, rng: Any) -> tuple[Array, Past]:
        """Simulate the rain that a span's drivers need, with a row for each column of it."""
        if self.rain_generator is None:
            return np.empty((0, len(span) + _OVERLAP)), past
        rain, state = self.rain_generator._simulate(span.later(DAYS_AHEAD), past.rain, rng)
        last = np.zeros((rain.shape[1], _OVERLAP)) if past.last_rain is None else past.last_rain
        rain = np.hstack([last, rain.T])
        return rain, past._replace(last_rain=rain[:, -_OVERLAP:].copy(), rain=state)

    def drivers(self, span: TimeSpan, rain: Array) -> Drivers:
        """Return the drivers, given the rain of `rain_around` or `padded`."""
        return self.effects.drivers(span, self.excess(rain))

    def excess(self, rain: Array) -> Array:
        """Return the rain above the threshold of a wet day."""
        return excess_over(rain, self.rain_generator._wet_threshold) if len(rain) else rain

    def log_density(self, record: Record) -> Array:
        """Return the log-density of the values that each day has, given the days before."""
        scores, others = self._scores(record), record.values[:, ~self.is_rain]
        each = self.memory.fast.log_density(record, scores.values, scores.side)
        each += scores.log_jacobian
        unscored = np.isnan(each).all(axis=0) & ~np.isnan(others).all(axis=1)
        total = np.where(unscored | np.isnan(record.values).all(axis=1), np.nan, np.nansum(each, 0))
        if self.rain_generator is not None:
            rain = record.columns(self.is_rain)
            of_rain = self.rain_generator._log_density(rain)
            total += np.where(np.isnan(rain.values).all(axis=1), 0.0, of_rain)
        return total

    def impute(self, record: Record, rng: np.random.Generator, draw: bool) -> Array:
        """Return draws or means of all columns, given a record of the gauges."""
        gauged = self.gauged or self
        recorded = record.values[:, gauged.is_rain].T
        rain = recorded
        if self.rain_generator is not None and (self.gauged or np.isnan(recorded).any()):
            rain = self.rain_generator._impute(record.columns(gauged.is_rain), rng, draw).T
            rain[: len(recorded)] = np.where(np.isnan(recorded), rain[: len(recorded)], recorded)
        # A mean amount is never dry, so for the drivers of means the rain stays unknown.
        around = padded(rain) if draw else padded(recorded, len(rain))
        scores = gauged._scores(record, around[: len(recorded)])
        filled = self.memory.complete(record, scores.values, scores.side, rng if draw else None)
        spread = np.zeros(filled.shape)
        if not draw and np.isnan(scores.values).any():
            gaps = np.isnan(scores.values)
            misses = gaps * (self.memory.complete(record, scores.values, scores.side, rng) - filled)
            spread = (
                gaps * np.sqrt((misses**2).sum(axis=1) / np.maximum(gaps.sum(axis=1), 1))[:, None]
            )

        result, residuals = np.empty((len(record), len(self.is_rain))), None
        size = block_steps(len(self.is_rain))
        for first in range(0, len(record), size):
            days = slice(first, first + size)
            span, centre, sd = record[days], filled[:, days], spread[:, days]
            drivers = self.drivers(span, around[:, first : first + size + _OVERLAP])
            known = None if self.points else span.values[:, ~self.is_rain].T
            if self.points and draw:
                centre, residuals = self.points.draw(centre, residuals, rng)
            elif self.points:
                centre, sd = (
                    self.points.mean(centre),
                    np.hypot(self.points.sd, self.points.mean(sd)),
                )
            values = self.steps.from_scores(span, centre, drivers, known)
            if not draw:  # the mean over a normal score, by three-point quadrature
                outer = (centre + z * sd for z in (-(3**0.5), 3**0.5))
                values += (
                    sum(self.steps.from_scores(span, z, drivers, known) - values for z in outer) / 6
                )
            result[days] = self._joined(rain[:, days], values)
        return result

    def states_after(self, record: Record) -> Callable[[np.random.Generator], Past]:
        """Read a history of the gauges, and return a function that draws the state after it."""
        gauged = self.gauged or self
        scores, rain = gauged._scores(record), record.columns(gauged.is_rain)
        memories = self.memory.states_after(scores.values, scores.side)
        last = record[-max(_LAST_DAYS, self.memory.fitted["order"]) :]
        next_days = record[-1:].later(1, DAYS_AHEAD)
        n_gauges, n_rows = len(rain.names), len(self.effects.fitted.get("knots", ()))
        recent = padded(rain.values.T, n_rows)[:, -len(last) - _OVERLAP :]
        rains = self.rain_generator._states_after(rain) if n_rows else None
        known: dict[bytes, Scores] = {}  # the last days' scores, by which of the next days are wet

        def draw(rng: np.random.Generator) -> Past:
            around, state = recent.copy(), None
            if rains is not None:
                ahead, state = self.rain_generator._simulate(next_days, rains(rng), rng)
                around[:, -DAYS_AHEAD:] = ahead.T
            wet = (self.excess(around[:n_gauges, -DAYS_AHEAD:]) > 0).tobytes()
            if (scores := known.get(wet)) is None:
                scores = known[wet] = gauged._scores(last, around[:n_gauges])
            return Past(
                around[:, -_OVERLAP:], state, memories(last, scores.values, scores.side, rng)
            )

        return draw

    def _scores(self, record: Record, around: Array | None = None) -> Scores:
        around = padded(record.values[:, self.is_rain].T) if around is None else around
        values = record.values[:, ~self.is_rain].T
        return self.steps.to_scores(record, values, self.drivers(record, around))

    def _joined(self, rain: Array, others: Array) -> Array:
        values = np.empty((len(self.is_rain), others.shape[1]))
        values[self.is_rain] = rain[self.effects.own] if self.gauged and len(rain) else rain
        values[~self.is_rain] = others
        return values.T


def padded(rain: Array, n_rows: int = 0) -> Array:
    """Add as gaps the days that drivers need around a record's rain, and rows up to `n_rows`."""
    rows = 0, max(n_rows - len(rain), 0)
    return np.pad(rain, [rows, (DAYS_BEHIND, DAYS_AHEAD)], constant_values=np.nan)
