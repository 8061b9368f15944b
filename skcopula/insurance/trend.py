"""The record's trend in a contract's season, and simulated weather moved to one year's climate."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import stdtrit

from skcopula._interface.types import Array
from skcopula._numerics.nan_statistics import centred, count, mean, ratio
from skcopula._record.support import is_temperature, ordered_pairs
from skcopula.indices.sequences import stretches
from skcopula.indices.whole_years import LEAST_SHARE_OF_DAYS, WholeYears
from skcopula.insurance.base import BaseContract
from skcopula.insurance.record import InsuredRecord

_LEVEL = 0.05  # the share of steady records in which a slope is not shrunk to nothing
_FEWEST_SEASONS = 10
_FEWEST_DAYS = 30  # a shorter season is measured with the days around it
_MOST_MEMORY = 0.6  # of one season's anomaly in the next


class Slopes(NamedTuple):
    """The straight lines through some rows of yearly values, in which NaN is a gap."""

    values: Array
    covariance: Array
    df: Array
    years: Array  # those of each row's values, with NaN in its gaps

    @classmethod
    def fit(cls, values: Array, years: Array) -> Self:
        """Fit by least squares; the errors allow for seasons that resemble the one before."""
        known = years + 0 * values
        x, y = np.nan_to_num(centred(known)), np.nan_to_num(centred(values))
        levers = x / (x**2).sum(axis=1, keepdims=True)
        slopes, df = (levers * y).sum(axis=1), count(values) - 2
        residuals = y - slopes[:, None] * x
        memory = ratio((residuals[:, 1:] * residuals[:, :-1]).sum(1), (residuals**2).sum(1))
        memory = np.nan_to_num(memory).clip(0, _MOST_MEMORY)
        residuals *= np.sqrt((1 + memory) / (1 - memory) / df)[:, None]
        return cls(slopes, (residuals @ residuals.T) * (levers @ levers.T), df, known)

    def shrunk(self, groups: Array) -> tuple[Array, Array]:
        """Return the slopes that the evidence supports, and the weights of scores in their errors.

        The rows of a group share a slope, and each row departs from it. Both are shrunk, so a
        region's sites lend each other strength, and a site that differs keeps its own.
        """
        own, precision = np.eye(len(groups)), 1 / (self.covariance.diagonal() + 1e-30)
        shared = (groups[:, None] == groups) * precision
        shared /= shared.sum(axis=1, keepdims=True)
        sizes, axes = np.linalg.eigh(self.covariance)
        root = axes * np.sqrt(sizes.clip(0))
        slopes, errors = np.zeros(len(own)), np.zeros(own.shape)
        for part in (shared, own - shared):
            value, spread = part @ self.values, part @ root
            variance = (spread**2).sum(axis=1)
            hurdle = stdtrit(self.df, 1 - _LEVEL / 2) ** 2 * variance
            kept = np.nan_to_num(1 - ratio(hurdle, value**2)).clip(0)  # the non-negative garrote
            slopes += kept * value
            # What is shrunk away may be real, so it counts as error.
            growth = kept * (1 + np.nan_to_num(ratio(((1 - kept) * value) ** 2, variance)))
            errors += np.sqrt(growth)[:, None] * spread
        return slopes, errors


class Series(NamedTuple):
    """A variable at an insured site."""

    site: str
    variable: Any
    is_rain: bool


@dataclass(frozen=True, eq=False)
class Change:
    """One draw of how a year's climate differs from the whole record's.

    By site and variable: whether it is rain, the shift of the season's mean, the variance that the
    trend adds to that mean in the record, and its whole variance there. Rain's are logarithmic.
    """

    shifts: dict[str, dict[Any, tuple[bool, float, float, float]]]
    pairs: dict[str, list[tuple[Any, Any]]]  # by site, variables that are in order, as tmin, tmax

    def applied(self, site: str, weather: Mapping[Any, Array], seasons: Callable) -> dict:
        """Return a site's simulated days (..., day) in this climate.

        ``seasons(variable)`` gives the first day of each season, and the one after its last.
        A generator takes the record's trend for variance between years. One year's climate has
        none of that, so each season is also drawn towards the mean of all.
        """
        moved = dict(weather)
        for variable, (is_rain, shift, explained, recorded) in self.shifts[site].items():
            days, (opens, ends) = weather[variable], seasons(variable)
            means = mean_between(days, opens, ends)
            anomalies = means / (means.mean() or 1) - 1 if is_rain else means - means.mean()
            kept = np.sqrt(max(1 - explained / max(anomalies.var(), recorded), 0))
            lengths = np.diff(opens[1:], prepend=0, append=days.shape[-1])
            if is_rain:
                factors = np.where(means > 0, 1 + anomalies, 1) ** (kept - 1)
                factors *= np.exp(shift) / (np.mean(factors * (1 + anomalies)) or 1)
                moved[variable] = days * np.repeat(factors, lengths, axis=-1)
            else:
                moved[variable] = days + np.repeat(shift - (1 - kept) * anomalies, lengths, axis=-1)
        for low, high in self.pairs[site]:
            pair = moved[low], moved[high]
            moved[low], moved[high] = np.minimum(*pair), np.maximum(*pair)
        return moved

    def undone(self, values: Array, places: Mapping[str, Mapping[Any, int]]) -> Array:
        """Return rows of this climate's weather as they would be in the record's."""
        values = values.copy()
        for site, own in self.shifts.items():
            for variable, (is_rain, shift, *_) in own.items():
                column = values[:, places[site][variable]]
                column[:] = column * np.exp(-shift) if is_rain else column - shift
        return values


@dataclass(frozen=True, eq=False)
class Trend:
    """The trends in the mean rain and temperatures of some contracts' seasons."""

    series: list[Series]
    measured: Slopes  # a year; rain's are shares of its mean
    slopes: Array  # after shrinking
    errors: Array
    variances: Array  # of the seasons' means
    pairs: dict[str, list[tuple[Any, Any]]]

    @classmethod
    def find(cls, record: InsuredRecord, contracts: Mapping[str, BaseContract]) -> Self | None:
        """Return the record's trend, or None if it shows none."""
        if not (tested := _tested_series(record, contracts)):
            return None
        years, series, rows, pairs = record.days.years, list(tested), list(tested.values()), {}
        for site in contracts:
            weather = record.at(site)
            names = [name for name in weather if is_temperature(str(name))]
            found = len(names) > 1 and ordered_pairs(np.column_stack([weather[n] for n in names]))
            pairs[site] = [(names[low], names[high]) for low, high in found or []]
        measured = Slopes.fit(np.array(rows), years.years)
        slopes, errors = measured.shrunk(np.array([str(each.variable) for each in series]))
        variances = np.nanvar(rows, axis=1)
        return cls(series, measured, slopes, errors, variances, pairs) if slopes.any() else None

    def changes(self, year: int, n_draws: int, rng: np.random.Generator) -> list[Change]:
        """Return equally likely changes to a year's climate; a single one is the best estimate."""
        scores = rng.standard_normal((len(self.slopes), n_draws))
        scores = np.nan_to_num(ratio(centred(scores), scores.std(axis=1, ddof=0, keepdims=True)))
        explained = np.nanvar(self.measured.years, axis=1) * self.slopes * self.measured.values
        found = []
        for slopes in (self.slopes[:, None] + self.errors @ scores).T:
            shifts: dict[str, dict] = {site: {} for site in self.pairs}
            numbers = zip(
                self._shifts(slopes, year), explained.clip(0), self.variances, strict=True
            )
            for (site, variable, is_rain), own in zip(self.series, numbers, strict=True):
                if own[0]:
                    shifts[site][variable] = (is_rain, *own)
            found.append(Change(shifts, self.pairs))
        return found

    def described(self, year: int) -> list[dict[str, Any]]:
        """Return a row of plain values for each site's variable."""
        shifts, ahead = self._shifts(self.slopes, year), year - mean(self.measured.years)
        errors = np.abs(ahead) * np.linalg.norm(self.errors, axis=1)
        rows = []
        for j, (site, variable, is_rain) in enumerate(self.series):
            scale = 100 if is_rain else 1
            change = np.expm1(shifts[j]) if is_rain else shifts[j]
            numbers = {
                "slope a decade": 10 * self.measured.values[j],
                "its error": 10 * np.sqrt(self.measured.covariance[j, j]),
                "slope priced": 10 * self.slopes[j],
                "change from the record's mean": change,
                "error of the change": errors[j] * (1 + change * is_rain),
            }
            labels = {"site": site, "variable": f"{variable}{', %' * is_rain}"}
            rows.append(labels | {name: float(scale * x) for name, x in numbers.items()})
        return rows

    def _shifts(self, slopes: Array, year: int) -> Array:
        """Return a year's level less the record's mean. Rain follows a line in its logarithm."""
        levels = slopes[:, None] * (self.measured.years - year)
        is_rain = [each.is_rain for each in self.series]
        return -np.where(is_rain, np.log(mean(np.exp(levels))), mean(levels))


def no_trend_in_words(record: InsuredRecord, contracts: Mapping[str, BaseContract]) -> str:
    """Say which variables were tested, where `Trend.find` has found nothing."""
    names = dict.fromkeys(str(each.variable) for each in _tested_series(record, contracts))
    if not names:
        return (
            f"No trend was looked for: that needs {_FEWEST_SEASONS} seasons of rain or temperature."
        )
    return f"The record shows no trend in the season's mean of {' or '.join(names)}."


def _tested_series(
    record: InsuredRecord, contracts: Mapping[str, BaseContract]
) -> dict[Series, Array]:
    """Return the seasons' means of the insured rain and temperatures that have enough of them."""
    tested = {}
    for site, contract in contracts.items():
        for variable, days in record.at(site).items():
            is_rain = bool(record.is_rain[record.places[site][variable]])
            if not (is_rain or is_temperature(str(variable))):
                continue
            means = season_means(days, contract, record.days.years, variable)
            if count(means) >= _FEWEST_SEASONS and np.nanstd(means) > 0:
                tested[Series(site, variable, is_rain)] = means / mean(means) if is_rain else means
    return tested


def season_means(days: Array, contract: BaseContract, years: WholeYears, variable: Any) -> Array:
    """Return each year's mean over the days on which a contract uses a variable.

    A missing day counts as the usual one of its date, plus the anomaly of the season's others.
    """
    opens, ends = contract._days_of(variable, years.calendar.system, years.years)
    length = int((ends - opens).min())
    margin = max(_FEWEST_DAYS - length + 1, 0) // 2
    seasons = stretches(days, opens - years.first_day - margin, length + 2 * margin)
    usual, known = mean(seasons.T), count(seasons)
    enough = known >= LEAST_SHARE_OF_DAYS * known.max()
    return np.where(enough, mean(usual) + mean(seasons - usual), np.nan)


def mean_between(days: Array, firsts: Array, ends: Array) -> Array:
    """Return the mean of some stretches along the last axis, which may overlap."""
    edges = np.column_stack([firsts, ends]).ravel()
    if edges.max() == days.shape[-1]:
        days = np.concatenate([days, days[..., :1]], axis=-1)
    return np.add.reduceat(days, edges, axis=-1)[..., ::2] / (ends - firsts)


def follows_time(days: Array, contract: BaseContract, years: WholeYears) -> bool:
    """Tell whether time explains much of a covariate's mean in a contract's seasons."""
    means = season_means(days, contract, years, None)
    if count(means) < _FEWEST_SEASONS:
        return False
    line = Slopes.fit(means[None], years.years)
    explained = np.nanvar(line.years) * line.shrunk(np.zeros(1))[0][0] * line.values[0]
    return bool(explained > np.nanvar(means) / 4)
