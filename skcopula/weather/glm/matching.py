"""The fields under which a network's days go together as in the record.

Three things are matched: each pair's correlation of wet days, by the first field; its correlation
of amounts, by the second; and how often a gauge is dry amid heavy rain, by the tie. Pairs are
matched over the whole year. A season then moves all pairs together, since one pair's record is too
short to show its seasons.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skcopula._interface.types import Array
from skcopula.weather.calibration.pilot import Pilot
from skcopula.weather.correlation import correlation_of, nearest_correlation, pair_moments
from skcopula.weather.glm.network import DAY_SEASONS, N_SEASONS, Network
from skcopula.weather.glm.pairs import Pairs

_SHARES = (0.2, 0.3, 0.5, 1.0)  # of the pilot's days that each step simulates
_MOST_TIED = 0.9  # of the variance of an amount's score; the rest lets amounts be matched
_LEAST_YIELD = 0.5  # below this the tie stops yielding to high correlations, or holes would open
_FEWEST_WET_DAYS = 100  # at a typical gauge, for a season to differ from the year


class _Statistics(NamedTuple):
    """In each season and lastly in the whole year."""

    correlations: Array  # of wet days and of amounts: (seasons + 1, 2, gauges, gauges)
    holes: Array  # how often a gauge is dry, weighted by the cube of the rain around it

    @classmethod
    def of(cls, rain: Array, day: Array, weights: Array, links: Array) -> "_Statistics":
        """Measure rain of shape (gauges, days); `links` weigh the gauges around each."""
        moments, holes = [], []
        near = (links / np.maximum(links.max(), 1e-300)).astype(rain.dtype)
        rain = rain / np.nanmean(rain, axis=1, keepdims=True).clip(1e-30)  # free of each one's unit
        for season in range(N_SEASONS):
            days = np.flatnonzero(DAY_SEASONS[day] == season)
            own, counts = rain.take(days, axis=1), weights[days]
            moments.append([pair_moments(x.T, counts) for x in (np.sign(own), own)])
            around = (near @ np.fmax(own, 0)) / np.maximum(near @ (own >= 0), 1e-30)
            heavy = around**3 * counts
            holes.append([np.sum(heavy * chosen) for chosen in (own == 0, own >= 0)])
        sums, shares = (np.array([*x, np.sum(x, axis=0)], float) for x in (moments, holes))
        with np.errstate(invalid="ignore"):
            return cls(correlation_of(np.moveaxis(sums, 2, 0)), shares[:, 0] / shares[:, 1])


def match_fields(network: Network, pilot: Pilot, excess: Array, pairs: Pairs) -> Network:
    """Return the network with fields and ties that reproduce the record.

    Every step simulates the same random numbers. The unknowns are the first field and the
    correlation of the amounts' whole scores, which the tie hardly changes.
    """
    record, span = pilot.record, pilot.end_to_end("fields")
    noise = network.noise(len(span), pilot.rng)
    counted = record.weights * ~np.isnan(excess).all(axis=1)
    weights = np.resize(counted.astype(np.float32), len(span))
    seen = pairs.shared * ~pairs.unknown * (1 - np.eye(len(pairs.shared)))
    # Close pairs show most about a storm's edge.
    links = seen * pairs.correlation(np.sign(excess)).clip(0.01, 1) ** 2
    target = _Statistics.of(excess.T, record.day, record.weights, links)
    wanted = np.array([pairs.completed(x) for x in target.correlations[-1]])
    wet_days = np.median(
        (excess.T > 0) * (record.weights > 0) @ np.eye(N_SEASONS)[DAY_SEASONS[record.day]], axis=0
    )
    wet_days *= wet_days >= _FEWEST_WET_DAYS

    first, whole = (np.array([x] * N_SEASONS) for x in (_turned(0, wanted[0]), wanted[1]))
    network = _with_fields(network, first, whole, np.full(N_SEASONS, 0.6), links)
    for share in _SHARES:
        part = span[: int(share * len(span))]
        rain, _ = network.run(part, noise[:, :, : len(part)], None)
        found = _Statistics.of(rain.astype(np.float32), part.day, weights[: len(part)], links)
        misses = np.nan_to_num(wanted - found.correlations[-1])
        by_season = (target.correlations - found.correlations)[:-1]
        misses = misses + _seasonal_part(by_season, wanted, seen, wet_days)
        old, tied = network.fields[:, 0], network.ties**2
        first = _turned(old, misses[:, 0])
        whole = network.amount_correlations + 1.3 * misses[:, 1] - 0.5 * (first - old)
        too_many = np.nan_to_num(np.log((found.holes + 0.003) / (target.holes + 0.003)))
        tied = tied + np.where(wet_days, too_many[:-1], too_many[-1]) * 0.3
        network = _with_fields(network, first, whole, tied, links)
    return network


def _turned(field: Array | float, miss: Array) -> Array:
    """Move a field's correlations; those of wet days grow about as their arcsine."""
    angles = np.arcsin(np.clip(field, -1, 1)) + np.pi / 2 * miss
    return np.sin(angles.clip(-np.pi / 2, np.pi / 2))


def _with_fields(
    network: Network, first: Array, whole: Array, tied: Array, links: Array
) -> Network:
    """Split the amounts' scores into the tied part and a second field."""
    # The tie yields where no second field could give the amounts their correlation.
    wanted, given = _mean(whole, links), _mean(first, links).clip(0.01, 1 - 1e-6)
    most = 0.9 * np.minimum(wanted / given, np.maximum((1 - wanted) / (1 - given), _LEAST_YIELD))
    tied = np.minimum(tied, most).clip(0, _MOST_TIED)
    share = tied[:, None, None]
    fields = np.stack([first, (whole - share * first) / (1 - share)], axis=1)
    valid = [[nearest_correlation(field, 1e-5) for field in season] for season in fields]
    return replace(network, fields=np.array(valid), ties=np.sqrt(tied))


def _seasonal_part(misses: Array, wanted: Array, seen: Array, wet_days: Array) -> Array:
    """Return what each season's pairs miss in common, beyond the whole year's.

    Pairs that are uncorrelated, or fully correlated, stay so in every season.
    """
    room = wanted.clip(0, 1) * (1 - wanted.clip(0, 1))
    weights = seen * ~np.isnan(misses)
    sizes = _mean(misses * room, weights) / (_mean(room**2, weights) + 1e-3)
    sizes -= wet_days @ sizes / max(wet_days.sum(), 1)
    return (sizes * (wet_days[:, None] > 0))[..., None, None] * room


def _mean(values: Array, weights: Array) -> Array:
    """Return the weighted mean over the pairs, which are the last two axes."""
    return np.nansum(values * weights, (-2, -1)) / np.maximum(weights.sum((-2, -1)), 1e-300)
