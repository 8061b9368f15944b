"""The rainfall GLMs of one site: fitted and scored."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from skcopula._interface.types import Array
from skcopula.distributions import Distribution, get_distribution
from skcopula.smoothing import to_values
from skcopula.weather.gauge import typical_fall
from skcopula.weather.glm.latent import wet_quantiles
from skcopula.weather.glm.regression import Regression, log_densities, parameters_of, shape_names
from skcopula.weather.glm.terms import (
    FEEDBACK,
    YESTERDAY,
    RainTerm,
    Settings,
    area_columns,
    memory_columns,
    season_columns,
)
from skcopula.weather.requirements import require_every_month
from skcopula.weather.seasons import seasonal_mean
from skcopula.weather.span import Record

PARTS = ("occurrence", "amount")
_FEWEST_WET_DAYS = 10
# The largest effect of yesterday's amounts. With more, simulated storms grow from day to day.
_MOST_FEEDBACK = 0.4
# Yesterday's rain is measured in this share of the site's typical fall: about 1 mm, in any unit.
_RAIN_UNIT = 0.05


def require_enough(name: str, excess: Array, record: Record, settings: Settings) -> None:
    """Raise an error unless a site has enough wet days, and values in every season."""
    excess = np.where(record.weights > 0, excess, np.nan)
    n_wet = np.count_nonzero((excess[1:] > 0) & (excess[:-1] >= 0))
    if n_wet < _FEWEST_WET_DAYS:
        raise ValueError(
            f"Column {name!r} has {n_wet} days with over {settings.threshold:g} of rain that "
            f"follow an observed day; at least {_FEWEST_WET_DAYS} are needed. Use a longer record "
            "or a lower threshold."
        )
    if np.ptp(excess[excess > 0]) == 0:
        raise ValueError(
            f"Column {name!r} has the same amount on every wet day. Pass its amounts, or model wet "
            "days alone with HMMRainfall(amounts=None)."
        )
    if settings.harmonics:
        remedy = "Use a record that covers every month, or harmonics=0."
        require_every_month(name, excess, record, remedy)


def site_climate(record: Record, excess: Array) -> dict[str, Any]:
    """Return what is usual at a site; the curves have a value for each day of the year."""
    counted = np.where(record.weights > 0, excess, np.nan)
    unit = _RAIN_UNIT * typical_fall(counted)
    n_wet, n_days = (np.bincount(record.month, x, 12) for x in (counted > 0, counted >= 0))
    wet_mean = seasonal_mean(record.day, np.where(counted > 0, counted, np.nan), 20.0)
    return {
        "unit": unit,
        "usual": seasonal_mean(record.day, np.sign(counted)),
        "usual_size": seasonal_mean(record.day, np.log1p(counted / unit)),
        "wet_mean": wet_mean,
        "quantiles": wet_quantiles((counted / wet_mean[record.day])[counted > 0]),
        "dry_months": 1.0 * ((n_wet == 0) & (n_days > 0)),
    }


class SiteDays(NamedTuple):
    """A record as one site's regressions see it."""

    record: Record
    excess: Array  # the site's rain above the threshold
    area: Array | None  # the anomalies of the gauges around, as `area.Areas` gives them


class _Rows(NamedTuple):
    """The usable rows of one regression, their values, their columns by name, and its terms."""

    rows: Array
    y: Array
    column: Callable[[str], Array]
    terms: list[RainTerm]


@dataclass(frozen=True, eq=False)
class Site:
    """A view of the plain values, `fitted`, that a `GLMRainfall` keeps for a site.

    They are those of `site_climate`; the ``limits`` within which each term was recorded; and for
    each of `PARTS` a fit, whose ``coef`` is all that simulations and scores take from it.
    """

    settings: Settings
    fitted: dict[str, Any]

    def fit(self, days: SiteDays) -> "Site":
        """Choose the terms and fit them, given the site's climate."""
        memory = self._memory(days)
        fits: dict[str, Any] = {
            "limits": {name: (np.nanmin(x), np.nanmax(x)) for name, x in memory.items()}
        }
        for part, (regression, terms, _) in self.regressions(days, memory).items():
            terms = [t for t in terms if t.name != "dry_month" or self.fitted["dry_months"].any()]
            fits[part] = regression.select(terms, self.settings.criterion, exact=days.area is None)
            if part == "amount":
                fits[part] = regression.restrain(terms, fits[part], FEEDBACK, _MOST_FEEDBACK)
        return Site(self.settings, self.fitted | fits)

    def refit(self, days: SiteDays) -> "Site":
        """Fit the chosen terms again."""
        fits = {
            part: regression.refit(terms, self.fitted[part])
            for part, (regression, terms, _) in self.regressions(days).items()
        }
        return Site(self.settings, self.fitted | fits)

    def log_density(self, days: SiteDays) -> Array:
        """Return each day's log-probability if dry, and its log-density if wet."""
        result = np.zeros(len(days.record))
        for part, (rows, y, column, _) in self._data(days, self._memory(days)).items():
            density = np.where((days.excess == 0) & (part == "amount"), 0.0, np.nan)
            coef = self.fitted[part]["coef"]
            density[rows] = log_densities(self.distribution(part), y, column, coef)
            result += density
        return result

    def relative_amounts(self, days: SiteDays) -> Array:
        """Return each wet day's rain over what its regression expects, and NaN on other days."""
        rows, y, column, _ = self._data(days, self._memory(days))["amount"]
        result, coef = np.full(len(days.record), np.nan), self.fitted["amount"]["coef"]
        result[rows] = y / parameters_of(self.distribution("amount"), column, coef)[0]
        return result

    def distribution(self, part: str) -> Distribution:
        """Return the distribution of one of `PARTS`."""
        return get_distribution(self.settings.amounts if part == "amount" else "bernoulli")

    def shape(self, shift: Any) -> list[Array]:
        """Return the amounts' parameters after the mean, when their terms add up to `shift`."""
        distribution, coef = self.distribution("amount"), self.fitted["amount"]["coef"]
        etas = [coef[name] + shift * (k == 0) for k, name in enumerate(shape_names(distribution))]
        return to_values(distribution.parameters[1:], etas)

    @cached_property
    def season(self) -> dict[str, Array]:
        """The columns that depend only on the day of the year."""
        return season_columns(self.settings.harmonics, self.fitted["dry_months"])

    def _memory(self, days: SiteDays) -> dict[str, Array]:
        usual, unit = self.fitted["usual"][days.record.day], self.fitted["unit"]
        columns = memory_columns(days.excess / unit, usual, self.settings)
        return columns if days.area is None else columns | area_columns(days.area, self.settings)

    def regressions(
        self, days: SiteDays, memory: dict[str, Array] | None = None
    ) -> dict[str, tuple[Regression, list[RainTerm], Array]]:
        """Return each part's regression, the terms that it may have, and its rows."""
        memory = self._memory(days) if memory is None else memory
        penalty, weights = self.settings.penalty, days.record.weights
        return {
            part: (
                Regression(self.distribution(part), y, weights[rows], column, penalty),
                terms,
                rows,
            )
            for part, (rows, y, column, terms) in self._data(days, memory).items()
        }

    def _data(self, days: SiteDays, memory: dict[str, Array]) -> dict[str, _Rows]:
        record, excess, _ = days
        daily = memory | dict(zip(self.settings.covariates, record.covariates.T, strict=True))

        def part(usable: Array, y: Array, terms: list[RainTerm]) -> _Rows:
            if any(term.name in YESTERDAY for term in terms):
                usable = usable & ~np.isnan(daily["wet_1"])
            rows = np.flatnonzero(usable)
            day = record.day[rows]

            @cache
            def column(name: str) -> Array:
                if name in daily:
                    return daily[name][rows]
                if name in self.season:
                    return self.season[name][day]
                term, wave = name.rsplit(":", 1)
                return column(term) * column(wave)

            return _Rows(rows, y[rows], column, terms)

        return {
            "occurrence": part(excess >= 0, np.sign(excess), self.settings.occurrence_terms()),
            "amount": part(excess > 0, excess, self.settings.amount_terms()),
        }
