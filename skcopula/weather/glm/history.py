"""What a history says about the state from which a simulation goes on."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from skcopula._interface.types import Array
from skcopula.weather.glm.chains import memory_days
from skcopula.weather.glm.imputation import Imputer
from skcopula.weather.glm.latent import MARGIN_DAYS
from skcopula.weather.glm.network import DAY_SEASONS, Network
from skcopula.weather.glm.points import Points
from skcopula.weather.glm.site import Site, SiteDays
from skcopula.weather.span import Record

_FILLINGS = 48  # of a history's gaps, among which each state chooses


def pasts_after(
    network: Network, imputer: Imputer, points: Points | None, record: Record, excess: Array
) -> Callable[[np.random.Generator], Any]:
    """Return a function that draws the past which the gauges' history leaves.

    Its gaps, any days before it that the chains remember, and the points' rain are drawn.
    """
    needed = memory_days(network.settings)
    # A dry spell can be older than the longest window.
    ages = np.cumprod(~(excess[::-1] > 0), axis=0) * (excess[::-1] == 0)
    n_days = max(needed, int(ages.sum(axis=0).max()) + 1)
    before = max(n_days - len(record), 0)
    span = record.lead_in(before, len(record))[-n_days:]
    excess = np.pad(excess, ((before, 0), (0, 0)), constant_values=np.nan)[-n_days:]

    # All fillings are drawn at once, as one long record with gaps between its copies.
    spaced = np.pad(excess, ((0, MARGIN_DAYS), (0, 0)), constant_values=np.nan)
    day = np.tile(np.pad(span.day, (0, MARGIN_DAYS), "edge"), _FILLINGS)
    copies, rng = np.tile(spaced, (_FILLINGS, 1)), np.random.default_rng(0)
    if points is not None:
        scores = np.split(imputer.field(day, copies).draw(rng), _FILLINGS, axis=1)

        def draw(rng: np.random.Generator) -> Any:
            chosen = scores[rng.integers(_FILLINGS)][:, :n_days]
            own = imputer.drawn_at(points, span.day, chosen, rng)
            return points.past_of(span, imputer.with_scores(span.day, excess, chosen).T, own.T)

        return draw
    fillings = [excess]
    if np.isnan(excess).any():
        fillings = np.split(imputer.drawn_gaps(day, copies, rng), _FILLINGS)

    @cache
    def past(number: int) -> Array:  # a simulation copies it
        return network.chains.past_of(network.settings, span, fillings[number][:n_days].T)

    return lambda rng: past(rng.integers(len(fillings)))


def this_year(
    network: Network, sites: list[Site], days: list[SiteDays], effects: Array
) -> tuple[Array, Array]:
    """Return the mean and a root of the covariance of the last year's independent scores.

    `effects` are those of the scores on the log of each gauge's yearly factor. They show in how far
    the year's wet days were above what the regressions expected.
    """
    record = days[0].record
    amounts = np.array([site.relative_amounts(own) for site, own in zip(sites, days, strict=True)])
    amounts = amounts[:, record.year == record.year[-1]]
    wet = 1.0 * ~np.isnan(amounts)
    counts = np.maximum(wet.sum(axis=1), 1)
    spread = np.ravel([s.distribution("amount").variance(1.0, *s.shape(0.0)) for s in sites]) ** 0.5
    together = network.amount_correlations[DAY_SEASONS[record.day[-1]]]
    noise = together * (wet @ wet.T + 1e-6 * np.eye(len(wet))) * np.outer(*[spread / counts] * 2)
    effects = effects * wet.any(axis=1, keepdims=True)
    gain = np.linalg.solve(effects @ effects.T + noise, effects).T
    covariance = np.eye(len(gain)) - gain @ effects
    return gain @ (np.nansum(amounts - 1, axis=1) / counts), np.linalg.cholesky(covariance)
