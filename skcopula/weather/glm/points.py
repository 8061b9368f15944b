"""Points without a gauge, whose regressions are blends of those of the gauges around them.

A blend with positive weights keeps the seasons and the memory of real gauges, and cannot be less
stable than they are. Its level is then set to the mean rain and the share of wet days that height
and position give. The gauges are simulated along with the points, and make up their areas.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from skcopula._interface.types import Array
from skcopula.weather.field import UngaugedField
from skcopula.weather.glm.chains import Chains
from skcopula.weather.glm.latent import Margin
from skcopula.weather.glm.network import DAY_SEASONS, Network
from skcopula.weather.sites import Sites
from skcopula.weather.span import TimeSpan
from skcopula.weather.spatial import DistanceCorrelation, carry

_BLENDED = 6  # gauges
_KM_PER_METRE = 0.02  # of height, in choosing them
_TRIAL_POINTS = 64  # that are simulated to set the level; the others are interpolated
TRIAL_DAYS, _TRIAL_RUNS = 7305, 6
_BATCH = 256  # points whose tables are in memory at once


class Points:
    """Some points, and the network whose gauges they follow."""

    def __init__(
        self, network: Network, margins: list[Margin], latent: Array, gauges: Sites, sites: Sites
    ) -> None:
        self.network, self.latent, self.gauges, self.sites = network, latent, gauges, sites
        self.weights = _blending_weights(gauges, sites)
        wet = np.array([margin.chance.mean() for margin in margins])
        rain = np.array([np.mean(margin.chance * margin.wet_mean) for margin in margins])
        logit, log_rain = carry(
            np.column_stack([special.logit(wet), np.log(rain)]), gauges, sites
        ).T
        self.margins_of_gauges, self.log_rise = margins, log_rain - self.blend(np.log(rain))
        self.shift = logit - self.blend(special.logit(wet))
        self.scale = np.exp(log_rain - self.blend(np.log(rain / wet))) / special.expit(logit)

    def __len__(self) -> int:
        return len(self.sites)

    def blend(self, values: Array) -> Array:
        """Return at the points some values that have a row for each gauge."""
        return self.weights @ values

    def margins(self, gauged: list[Margin]) -> Iterator[Margin]:
        """Yield each point's margin."""
        chances, wet_means, quantiles = map(np.array, zip(*gauged, strict=True))
        logits, logs = special.logit(chances), np.log(wet_means)
        for weights, shift, scale in zip(self.weights, self.shift, self.scale, strict=True):
            chance = special.expit(weights @ logits + shift)
            yield Margin(chance, scale * np.exp(weights @ logs), weights @ quantiles)

    def simulate(self, span: TimeSpan, past: Any, rng: np.random.Generator) -> tuple[Array, Any]:
        """Return a row of rain above the threshold for each point, and the pasts to go on from."""
        network, n = self.network, len(self.gauges)
        gauged = network.scores(span, network.noise(len(span), rng))
        scores, seasons = np.empty((2, len(self), len(span)), np.float32), DAY_SEASONS[span.day]
        for season in np.unique(seasons):
            days = np.flatnonzero(seasons == season)
            for own, given, field in zip(scores, gauged, self._fields[season], strict=True):
                own[:, days] = field.draw(given[:, days], rng)
        rain, pasts, ties = np.empty(scores.shape[1:]), [], network.ties[DAY_SEASONS]
        for number, (rows, chains) in enumerate(self._batches()):
            joined = np.concatenate([gauged, scores[:, rows]], axis=1)
            found, last = chains.run(network.settings, span, joined, ties, past and past[number])
            rain[rows] = found[n:]
            pasts.append(last)
        return rain, pasts

    def level_factors(self, span: TimeSpan, heavy: Array, stretch: Array) -> Array:
        """Return the factors that give the points' rain the mean that was carried to them.

        Rain is not linear in the coefficients, so a blend of unlike gauges rains too little. Some
        of the points are simulated beside the gauges' own places, whose chance they mostly share.
        `heavy` and `stretch` are the columns that set the gauges' tails.
        """
        rng, n = np.random.default_rng(0), len(self.gauges)
        ungauged = np.flatnonzero(self.weights.max(axis=1) < 1 - 1e-9)
        if not len(ungauged):
            return np.ones(len(self))
        places = self.gauges._joined(self.sites[rng.permutation(ungauged)[:_TRIAL_POINTS]])
        trial = Points(self.network, self.margins_of_gauges, self.latent, self.gauges, places)
        heavy, stretch = trial.blend(heavy) * trial.scale[:, None], trial.blend(stretch)
        totals, past = np.zeros(len(trial)), None
        for _ in range(_TRIAL_RUNS):
            rain, past = trial.simulate(span, past, rng)
            totals += (rain + stretch * np.maximum(rain - heavy, 0)) @ span.times.covered
        lacking = trial.blend(np.log(totals[:n])) + trial.log_rise - np.log(totals)
        return np.exp(_blending_weights(places, self.sites) @ lacking)

    def past_of(self, span: TimeSpan, gauged: Array, own: Array) -> list[Array]:
        """Return the pasts that some days leave, given the rain of the gauges and of the points."""
        return [
            chains.past_of(self.network.settings, span, np.vstack([gauged, own[rows]]))
            for rows, chains in self._batches()
        ]

    @cached_property
    def latent_field(self) -> UngaugedField:
        """The field of `latent.LatentField`, carried to the points."""
        return self._field(self.latent)

    @cached_property
    def _fields(self) -> list[list[UngaugedField]]:
        return [list(map(self._field, season)) for season in self.network.fields]

    def _field(self, correlation: Array) -> UngaugedField:
        decay = DistanceCorrelation.fit(correlation, self.gauges)
        return UngaugedField(decay, self.gauges, self.sites, correlation)

    def _batches(self) -> Iterator[tuple[slice, Chains]]:
        """Yield some points at a time, with the tables of the gauges followed by theirs."""
        yield slice(_BATCH), self._first_chains
        if len(self) > _BATCH:  # the others take turns in one copy, as new memory is slow
            space = Chains(*map(np.copy, self._first_chains))
            for first in range(_BATCH, len(self), _BATCH):
                rows = slice(first, first + _BATCH)
                yield rows, self._blended_into(space, rows)

    @cached_property
    def _first_chains(self) -> Chains:
        n_rows = len(self.gauges) + min(len(self), _BATCH)
        space = (np.resize(table, (n_rows, *table.shape[1:])) for table in self.network.chains)
        return self._blended_into(Chains(*space), slice(_BATCH))

    def _blended_into(self, space: Chains, rows: slice) -> Chains:
        """Write some points' tables after those of the gauges, and return both."""
        shift, scale, n = self.shift[rows, None], self.scale[rows, None], len(self.gauges)
        own = Chains(*(table[n : n + len(shift)] for table in space))
        used = self.weights[rows].any(axis=0)
        weights = self.weights[rows][:, used].astype(np.float32)
        for table, gauged in zip(own, self.network.chains, strict=True):
            np.matmul(weights, gauged.reshape(n, -1)[used], out=table.reshape(len(table), -1))
        own.slopes[:, :, 0, 0] += shift
        own.slopes[:, :, 1, 0] += np.log(scale)
        own.usual[:, :, 0] = special.expit(special.logit(own.usual[:, :, 0].clip(0, 1)) + shift)
        own.unit[:] *= scale[:, 0]
        return Chains(*(table[: n + len(shift)] for table in space))


def _blending_weights(gauges: Sites, points: Sites) -> Array:
    """Return inverse squares of distance that fade to 0 beyond the nearest few gauges."""
    distances = points.distances(gauges)
    if points.elevation is not None and gauges.elevation is not None:
        rises = points.elevation[:, None] - gauges.elevation
        distances = np.hypot(distances, _KM_PER_METRE * rises)
    nearness = 1 / np.maximum(distances, 1e-9)
    if len(gauges) > _BLENDED:
        nearness -= 0.999 * np.sort(nearness, axis=1)[:, [-_BLENDED - 1]]
    weights = np.maximum(nearness, 0) ** 2
    return weights / weights.sum(axis=1, keepdims=True)
