"""The chain of resampled days: its state, its steps, and where it stands after a history."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skcopula._interface.types import Array
from skcopula.weather.knn.analogues import Analogues, outside_traits
from skcopula.weather.span import Record, TimeSpan

KEEP = 1 - 1 / 365  # a slow factor's correlation from one day to the next
_N_STAND_INS = 10  # recorded days that may supply what a history's last day lacks
_BLUR = 1.5  # of a history's last state, in spreads of its neighbours


class ChainState(NamedTuple):
    """The last day, as it bears on the next."""

    traits: Array
    is_wet: bool
    wetness: float  # of recent weeks
    factors: Array  # see `swings`


def drift(factors: Array, n_days: int, rng: np.random.Generator) -> Array:
    """Return the slow factors on each of the next days."""
    from scipy.signal import lfilter

    steps = rng.standard_normal((n_days, len(factors)))
    if not steps.size:
        return steps
    return lfilter([np.sqrt(1 - KEEP**2)], [1, -KEEP], steps, axis=0, zi=KEEP * factors[None])[0]


@dataclass(frozen=True, eq=False)
class Chain:
    """Draws days among the analogues.

    A drawn day is kept with its `acceptance`, tilted by its `pulls` times the slow factors.
    """

    analogues: Analogues
    acceptance: Array
    pulls: Array

    def start(self, span: TimeSpan, rng: np.random.Generator) -> ChainState:
        """Return the state after some recorded day of a span's season."""
        pools, first = self.analogues.pools, self.analogues.pool_of(span.day[:1])[0, 0]
        entry = pools.members[rng.integers(*pools.bounds[first : first + 2])]
        factors = rng.standard_normal(self.pulls.shape[1:])
        return self._after(pools.day[entry], pools.wetness[entry], factors)

    def draw(
        self, span: TimeSpan, state: ChainState | None, rng: np.random.Generator
    ) -> tuple[Array, ChainState]:
        """Return a recorded day for each of a span's, and the state to go on from."""
        state = state or self.start(span, rng)
        return self.follow(span, state, drift(state.factors, len(span), rng), rng)

    def follow(
        self, span: TimeSpan, state: ChainState, factors: Array, rng: np.random.Generator
    ) -> tuple[Array, ChainState]:
        """Draw under given slow factors, with a row for each day."""
        from skcopula.weather.knn import kernels

        analogues = self.analogues
        tables = tuple(analogues.pools), tuple(analogues.described), self.acceptance
        ahead = analogues.pool_of(span.day), outside_traits(span.covariates)
        tilts = self.pulls, np.ascontiguousarray(factors)
        days, wetness = kernels.resample(
            *tables, *ahead, *tilts, float(analogues.memory), *state[:3], rng
        )
        return days, self._after(days[-1], wetness, factors[-1])

    def states_after(
        self, record: Record, factors: Callable[[np.random.Generator], Array]
    ) -> Callable[[np.random.Generator], ChainState | None]:
        """Return a function that draws the state after a history; days at its end may be empty."""
        analogues = self.analogues
        observed = np.flatnonzero(~np.isnan(record.values).all(axis=1))
        if not observed.size:
            return lambda rng: None
        known, unknown = record[: observed[-1] + 1], record[observed[-1] + 1 :]
        # The last day counts as a usual one here, and as its stand-in below.
        signal = analogues.describe(known).signal
        before = analogues.recent_wetness(known, np.r_[signal[:-1], np.nan])[-1]
        usual = analogues.usual_signal[known.month[-1]]
        last = analogues.stand_ins(known[-1:], _N_STAND_INS)
        pools = analogues.pool_of(known.day[-1:])[0]

        def draw(rng: np.random.Generator) -> ChainState:
            k = rng.integers(len(last.signal))
            wetness = float(before + (last.signal[k] - usual) / analogues.memory)
            state = ChainState(last.traits[k], bool(last.is_wet[k]), wetness, factors(rng))
            if len(unknown):
                return self.draw(unknown, state, rng)[1]
            return self._blurred(state, known[-1:], pools, rng)

        return draw

    def _blurred(
        self, state: ChainState, day: TimeSpan, pools: Array, rng: np.random.Generator
    ) -> ChainState:
        """Move a state at random, about as far as its nearest recorded days lie apart.

        From a single state, most draws are the same few days, which is too few for a forecast.
        """
        from skcopula.weather.knn import kernels

        analogues = self.analogues
        query = np.append(state.traits, outside_traits(day.covariates))[None]
        pool = pools[[int(state.is_wet)]]
        days = kernels.neighbours(tuple(analogues.pools), pool, np.array([state.wetness]), query)[0]
        before = days[days >= 0] - 1
        near = np.column_stack([analogues.described.traits[before], analogues.wetness[before]])
        move = _BLUR * (rng.choice(near) - near.mean(axis=0))
        return state._replace(traits=state.traits + move[:-1], wetness=state.wetness + move[-1])

    def _after(self, day: int, wetness: float, factors: Array) -> ChainState:
        traits, is_wet, _ = self.analogues.described
        return ChainState(traits[day], bool(is_wet[day]), float(wetness), factors)
