"""Rain as a censored Gaussian field in space and time, for drawing what was not observed.

Each site's rain is a rising function of a normal score, set by the season; on a dry day the score
is known only to lie below a limit. The scores are a first-order vector autoregression, so a day
depends on the days before and after it. Gibbs sampling draws the scores that are not known.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import polynomial
from scipy import ndimage, special, stats

from skcopula._interface.types import Array
from skcopula.weather.correlation import nearest_correlation
from skcopula.weather.glm.pairs import Pairs

# Quantiles of wet days are kept where minus the log of the chance of more rain has these values.
RARITIES = 16 * np.linspace(0, 1, 65) ** 2
MARGIN_DAYS = 4  # after which one day says next to nothing about another

_SETTLING_SWEEPS = 25
_HERMITE_TERMS = 16
_SITES_AT_ONCE = 16
_SCORE_STEP, _LIMIT_STEP = 0.04, 0.05
_SCORES = np.arange(-200, 201) * _SCORE_STEP


def wet_quantiles(amounts: Array) -> Array:
    """Return the quantiles at `RARITIES`, with an exponential tail beyond the tenth largest."""
    top = max(np.log(len(amounts) / 10), 1.0)
    inside = np.quantile(amounts, -np.expm1(-np.minimum(RARITIES, top)))
    beyond = np.mean(amounts[amounts >= inside[-1]]) - inside[-1]
    return inside + beyond * np.maximum(RARITIES - top, 0) + 1e-9 * RARITIES


class Margin(NamedTuple):
    """A site's rain above the threshold, given nothing but the day of the year."""

    chance: Array
    wet_mean: Array
    quantiles: Array  # of a wet day's rain over `wet_mean`

    @classmethod
    def of(cls, fitted: dict[str, Any]) -> "Margin":
        """Return the margin of a gauge."""
        return cls(fitted["usual"].clip(1e-6, 1 - 1e-6), fitted["wet_mean"], fitted["quantiles"])

    @property
    def limit(self) -> Array:
        """The score above which each day of the year is wet."""
        return -special.ndtri(self.chance)

    def scores(self, day: Array, excess: Array) -> Array:
        """Return each day's score: its mean if the day was dry, and NaN in a gap."""
        dry = -stats.norm.pdf(self.limit) / (1 - self.chance)
        scores, wet = np.where(excess == 0, dry[day], np.nan), excess > 0
        rarity = np.interp(excess[wet] / self.wet_mean[day[wet]], self.quantiles, RARITIES)
        scores[wet] = -special.ndtri(self.chance[day[wet]] * np.exp(-1e-6 - rarity))
        return scores

    def rain(self, day: Array, scores: Array) -> Array:
        """Return the rain of some scores."""
        return self.wet_mean[day] * self._units(self.chance[day], scores)

    def mean_rain(self, day: Array, centres: Array, spread: float, threshold: float) -> Array:
        """Return the mean of all rain, given rows of equally likely centres of a normal score."""
        limits, row = np.unique(np.round(self.limit / _LIMIT_STEP), return_inverse=True)
        chances = special.ndtr(-_LIMIT_STEP * limits)
        units = self._units(chances[:, None], _SCORES)
        place = (centres.clip(_SCORES[0], _SCORES[-2]) - _SCORES[0]) / _SCORE_STEP
        cell = place.astype(np.int32)
        share = place - cell
        cell += len(_SCORES) * row[day].astype(np.int32)

        def mean(table: Array) -> Array:
            width = max(spread / _SCORE_STEP, 0.01)
            smooth = ndimage.gaussian_filter1d(table, width, mode="nearest").ravel()
            return (smooth[cell] + share * np.diff(smooth)[cell]).mean(axis=0)

        rain = self.wet_mean[day] * mean(units)
        if threshold:
            rain += threshold * mean(1.0 * (units > 0))
        return rain * (self.chance / chances[row])[day]

    def _units(self, chance: Array, scores: Array) -> Array:
        rarity = np.log(chance / np.maximum(special.ndtr(-scores), 1e-300))
        return np.interp(rarity, RARITIES, self.quantiles, left=0.0)


def latent_correlations(
    margins: list[Margin], day: Array, excess: Array, pairs: Pairs
) -> tuple[Array, Array]:
    """Return the scores' correlations on one day, and those of each row with yesterday's columns.

    Dry days hide part of the scores, and so weaken the correlations that can be seen. Hermite's
    expansion says by how much.
    """
    scores = np.array([m.scores(day, rain) for m, rain in zip(margins, excess.T, strict=True)]).T
    limits = np.array([margin.limit[day[:: len(day) // 365 + 1]] for margin in margins])
    same, lagged = _uncensored(np.array(pairs.with_yesterday(scores)), limits)
    n = len(margins)
    np.fill_diagonal(same, 1.0)
    joint = np.block([[same, lagged], [lagged.T, same]])
    # Negative eigenvalues show how large the errors are, and smaller positive ones mean nothing.
    joint = nearest_correlation(joint, max(-2 * np.linalg.eigvalsh(joint)[0], 0.005))
    return joint[:n, :n], joint[:n, n:]


def _uncensored(seen: Array, limits: Array) -> Array:
    """Return the correlations of normal scores from those with each dry day at its mean."""
    density, dry = stats.norm.pdf(limits), special.ndtr(limits)
    jump = limits + density / dry
    terms = [1 - dry + jump * density]
    for m in range(2, _HERMITE_TERMS + 1):
        lower, higher = (special.eval_hermitenorm(k, limits) for k in (m - 2, m - 1))
        terms.append(density * (lower + jump * higher) / np.sqrt(special.factorial(m)))
    # The first term is also the variance; what the others leave of it gets one high power.
    rest = np.sqrt(np.maximum(terms[0] - np.sum(np.square(terms), axis=0), 0))
    series = np.zeros((3 * _HERMITE_TERMS, len(limits), len(limits)))
    series[[*range(1, _HERMITE_TERMS + 1), -1]] = [x @ x.T for x in (*terms, rest)]
    series /= np.sqrt(np.outer(*[terms[0].sum(axis=1)] * 2))
    slopes, found = polynomial.polyder(series), seen
    for _ in range(12):
        value, slope = (polynomial.polyval(found, x, tensor=False) for x in (series, slopes))
        found = (found - (value - seen) / slope).clip(-0.5, 0.999)
    return found


class LatentField:
    """The scores of consecutive days, with a row for each gauge."""

    def __init__(
        self, margins: list[Margin], correlations: tuple[Array, Array], day: Array, excess: Array
    ) -> None:
        self.correlation, lagged = correlations
        step = np.linalg.solve(self.correlation, lagged.T).T
        fresh = np.linalg.inv(self.correlation - step @ lagged.T)
        self.precision, self.link = fresh + step.T @ fresh @ step, fresh @ step
        self.spread = self.precision.diagonal() ** -0.5
        # Gaps at both ends stand for the days outside, and make the number of days even.
        self.inner = slice(MARGIN_DAYS, MARGIN_DAYS + len(day))
        ends = (0, 0), (MARGIN_DAYS, MARGIN_DAYS + len(day) % 2)
        scores = [m.scores(day, rain) for m, rain in zip(margins, excess.T, strict=True)]
        self.start = np.pad(scores, ends, constant_values=np.nan)
        self.missing = np.isnan(self.start)
        self.unknown = np.pad(~(excess.T > 0), ends, constant_values=True)
        limits = np.where(excess.T == 0, [margin.limit[day] for margin in margins], np.inf)
        self.limits = np.pad(limits, ends, constant_values=np.inf)

    def sweeps(self, n_draws: int, rng: np.random.Generator) -> Iterator[Array]:
        """Yield successive draws of the scores, with the ends; each overwrites the last."""
        free = np.linalg.cholesky(self.correlation) @ rng.standard_normal(self.start.shape)
        scores = np.where(self.missing, free, self.start)
        for sweep in range(_SETTLING_SWEEPS + n_draws):
            for days in (slice(0, None, 2), slice(1, None, 2)):
                scores[:, days] = self._redrawn(scores, days, rng)
            if sweep >= _SETTLING_SWEEPS:
                yield scores

    def draw(self, rng: np.random.Generator) -> Array:
        """Return one draw of the scores."""
        return next(self.sweeps(1, rng))[:, self.inner]

    def centres(self, scores: Array) -> Array:
        """Return each score's mean given all others in one of the `sweeps`; its sd is `spread`."""
        pull = self._from_other_days(scores, slice(None)) - self.precision @ scores
        return (scores + self.spread[:, None] ** 2 * pull)[:, self.inner]

    def _from_other_days(self, scores: Array, days: slice) -> Array:
        before, after = (np.roll(scores, k, axis=1)[:, days].copy() for k in (1, -1))
        return self.link @ before + self.link.T @ after

    def _redrawn(self, scores: Array, days: slice, rng: np.random.Generator) -> Array:
        """Return new scores for days that are not next to each other."""
        outside, own = self._from_other_days(scores, days), scores[:, days].copy()
        limits, unknown = self.limits[:, days], self.unknown[:, days]
        # Close gauges hold each other in place, so first they move all together.
        for moving in (unknown, self.missing[:, days]):
            at = np.flatnonzero(moving.sum(axis=0) > 1)
            moves = 1.0 * moving[:, at]
            pulls = self.precision @ moves
            spread = (pulls * moves).sum(axis=0) ** -0.5
            centre = (outside[:, at] * moves - pulls * own[:, at]).sum(axis=0) * spread**2
            room = np.where(moves, limits[:, at] - own[:, at], np.inf).min(axis=0)
            own[:, at] += moves * _below(centre, spread, room, rng)
        for first in range(0, len(own), _SITES_AT_ONCE):
            group = slice(first, first + _SITES_AT_ONCE)
            inside = self.precision[group, group]
            rest = outside[group] - self.precision[group] @ own + inside @ own[group]
            for j, (row, from_rest) in enumerate(zip(inside, rest, strict=True), first):
                at, spread = np.flatnonzero(unknown[j]), self.spread[j]
                centre = own[j] + spread**2 * (from_rest - row @ own[group])
                own[j, at] = _below(centre[at], spread, limits[j, at], rng)
        return own


def _below(centre: Array, spread: Any, limit: Array, rng: np.random.Generator) -> Array:
    """Draw normal values that lie below their limits."""
    share = special.ndtr((limit - centre) / spread) * rng.random(len(centre))
    return np.minimum(centre + spread * special.ndtri(np.maximum(share, 1e-300)), limit)
