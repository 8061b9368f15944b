"""The statistics in which a record is compared with simulations."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from skcopula._interface.types import Array
from skcopula._numerics.nan_statistics import (
    centred,
    correlations,
    count,
    mean,
    quantile,
    ratio,
    sd,
)
from skcopula._record.calendar import MONTHS
from skcopula.indices.network import WETTEST_SHARE, dry_share, mean_of_gauges, seasonal_anomalies
from skcopula.indices.sequences import moving_totals, spell_lengths
from skcopula.indices.whole_years import (
    DEKAD_NAMES,
    DEKADS_A_YEAR,
    SEASONS,
    WholeYears,
)
from skcopula.weather.checks.joint import Joint
from skcopula.weather.checks.network import CLUSTERED, SiteGroup, site_groups
from skcopula.weather.gauge import excess_over
from skcopula.weather.protocols import Contract, Statistics, column_names
from skcopula.weather.sites import Sites, has_two_levels

Label: TypeAlias = tuple[str, str, str]  # a check, a column and a statistic
Groups: TypeAlias = Iterator[tuple[list[str], Statistics]]  # some columns, and their statistics

_FEWEST_YEARS_FOR_A_TREND = 5
_HOLES = f"share of gauges dry on the area's wettest {WETTEST_SHARE:.0%} of days"
_TREND_OF_RAIN, _TREND_OF_MEANS = "annual totals, per decade", "annual means, per decade"
# The statistics of each site whose residuals are searched for a pattern, with names for them.
_MAPPED = {
    ("monthly means", "total, all year"): "mean rain",
    ("wet days", "fraction, all year"): "wet days",
    ("annual maxima", "mean wettest day"): "the wettest day",
    ("variance between years", "sd of annual totals"): "the sd of annual totals",
    ("trend", _TREND_OF_RAIN): "the trend",
    ("monthly means", "mean, all year"): "the mean",
    ("variance between years", "sd of annual means"): "the sd of annual means",
    ("trend", _TREND_OF_MEANS): "the trend",
}


class Survey:
    """Measures daily weather, a row for each column, in the years of one record."""

    def __init__(
        self,
        years: WholeYears,
        columns: Sequence[Any],
        is_rain: Array,
        sites: Sites | None,
        wet_threshold: float,
        covariates: Mapping[str, Array],
        contracts: Mapping[str, tuple[Contract, Mapping[Any, int]]],
    ) -> None:
        self.years, self.is_rain, self.wet_threshold = years, is_rain, wet_threshold
        names = column_names(columns)
        self.sites = [name for name, rain in zip(names, is_rain, strict=True) if rain]
        self.others = [name for name in names if name not in self.sites]
        self.contracts, self.networks = contracts, site_groups(columns, is_rain, sites)
        # With (variable, site) for columns, each site's rain is set against its own variables only.
        places = np.array([str(c[1]) if has_two_levels(columns) else "" for c in columns])
        self.beside = places[is_rain][:, None] == places[~is_rain]
        self.companies = np.unique(self.beside[self.beside.any(axis=1)], axis=0)[::-1]
        self.covariates = {
            name: centred(years.monthly_means(daily)) for name, daily in covariates.items()
        }

    def labels(self, weather: Array) -> list[Label]:
        """Return the check, the column and the statistic of each value of `measure`."""
        return [
            (check, column, statistic)
            for columns, statistics in self._groups(weather[None])
            for check, statistic, _ in statistics
            for column in columns
        ]

    def measure(self, records: Array) -> Array:
        """Return a column of statistics for each of some records (record, column, day)."""
        found = (values for _, statistics in self._groups(records) for *_, values in statistics)
        return np.hstack([values.reshape(len(records), -1) for values in found]).T

    def patterns(self, labels: list[Label], pooled: Array) -> tuple[list[Label], Array]:
        """Return the statistics that compare records, from all records' (statistics, records)."""
        row, names, values = {label: k for k, label in enumerate(labels)}, [], []
        for group in self.networks:
            for (check, statistic), name in _MAPPED.items():
                if group.distances is not None and (check, group.names[0], statistic) in row:
                    rows = [row[check, site, statistic] for site in group.names]
                    names.append((CLUSTERED, group.label, f"neighbours' shared misfit in {name}"))
                    values.append(group.clustering(pooled[rows]))
        return names, np.reshape(values, (len(names), pooled.shape[1]))

    def _groups(self, records: Array) -> Groups:
        """Yield statistics whose values run over the columns of one record after another."""
        n_days = records.shape[-1]
        rain, others = (
            records[:, own].reshape(-1, n_days) for own in (self.is_rain, ~self.is_rain)
        )
        wet = np.sign(excess_over(rain, self.wet_threshold))
        totals = means = anomalies = np.empty(0)
        if self.sites:
            dekads = self.years.dekad_sums(rain)
            totals = self.years.monthly_means(rain) * self.years.month_lengths
            fractions = self.years.monthly_means(wet)
            yield self.sites, self._occurrence(wet, fractions)
            yield self.sites, self._amounts(rain, totals)
            yield self.sites, iter([("trend", "wet fraction, per decade", self._trend(fractions))])
            yield self.sites, _dekadal_sums(dekads)
            # The square root keeps a few very wet months from deciding a correlation.
            yield self.sites, self._against_covariates(np.sqrt(totals))
        for site, (contract, columns) in self.contracts.items():
            days = {variable: records[:, j] for variable, j in columns.items()}
            yield [site], contract._checked_statistics(days, self.years)
        if self.others:
            means = self.years.monthly_means(others)
            anomalies = others - self.years.spread(mean(means))
            yield self.others, self._temperature(others, means, anomalies)
            yield self.others, self._against_covariates(means)
        series = rain, wet, totals, others, means, anomalies
        by_record = (x.reshape(len(records), len(x) // len(records), *x.shape[1:]) for x in series)
        yield from _end_to_end(map(self._together, *by_record))

    def _together(
        self, rain: Array, wet: Array, totals: Array, others: Array, means: Array, anomalies: Array
    ) -> Groups:
        """Yield the statistics that set one record's columns against each other."""
        for group in self.networks:
            own = group.columns
            if group.is_rain:
                yield from self._rain_network(group, rain[own], wet[own], totals[own])
            else:
                yield from self._other_network(group, means[own], anomalies[own])
        for own in self.companies:
            joint = Joint(self.years, others[own], means[own], anomalies[own])
            names = np.compress(own, self.others).tolist()
            gauges = np.flatnonzero((self.beside == own).all(axis=1))
            for j in gauges:
                where = f" at {self.sites[j]}" if len(gauges) > 1 else ""
                yield names, joint.against(rain[j], wet[j], totals[j], where)

    def _occurrence(self, wet: Array, fractions: Array) -> Statistics:
        yield "wet days", "fraction, all year", mean(wet)
        yield from _each_month("wet days", "fraction", mean(fractions))
        whole = self.years.whole_years(wet)
        for check, state in (("dry spells", wet == 0), ("wet spells", wet == 1)):
            lengths = spell_lengths(state)
            yield check, "mean length", ratio(state.sum(-1), np.count_nonzero(lengths, axis=-1))
            yield (
                check,
                "mean longest of a year",
                mean(self.years.annual_maxima(lengths) + whole),
            )

    def _amounts(self, rain: Array, totals: Array) -> Statistics:
        means, sds = mean(totals), sd(totals)
        yield "monthly means", "total, all year", 12 * self.years.season * mean(means)
        yield from _each_month("monthly means", "total", means)
        yield "monthly variances", "sd of totals, all months", np.sqrt(mean(sds**2))
        yield from _each_month("monthly variances", "sd of totals", sds)
        yield "variance between years", "sd of annual totals", self._sd_of_years(totals)
        yield "trend", _TREND_OF_RAIN, 12 * self.years.season * self._trend(totals)
        maxima = self.years.annual_maxima(rain) + self.years.whole_years(rain)
        yield "annual maxima", "mean wettest day", mean(maxima)
        yield "annual maxima", "sd of the wettest day", sd(maxima)
        yield "annual maxima", "mean wettest five days", self._mean_of_years(rain, 5)

    def _sd_of_years(self, totals: Array) -> Array:
        return 12 * self.years.season * sd(self.years.annual_anomalies(totals))

    def _trend(self, monthly: Array) -> Array:
        """Return the least-squares slope of the annual mean anomalies, for ten years."""
        anomalies = self.years.annual_anomalies(monthly)
        decades = centred(self.years.years / 10 + 0 * anomalies)
        slope = ratio(mean(decades * anomalies), mean(decades**2))
        return np.where(count(anomalies) >= _FEWEST_YEARS_FOR_A_TREND, slope, np.nan)

    def _mean_of_years(self, daily: Array, n_days: int) -> Array:
        """Return the mean of each year's largest total of some consecutive days."""
        maxima = self.years.annual_maxima(moving_totals(daily, n_days))
        return mean(maxima + self.years.whole_years(daily))

    def _rain_network(self, group: SiteGroup, rain: Array, wet: Array, totals: Array) -> Groups:
        seasons = seasonal_anomalies(self.years, totals / self.years.month_lengths)
        for what, series in (("amounts", rain), ("occurrence", wet), ("seasons", seasons)):
            yield from group.correlations(f"correlation of {what} between sites", series)
        area, months = mean_of_gauges(rain)[None], _mean_anomaly(totals)
        statistics = [
            ("area's variance between years", "sd of annual totals", self._sd_of_years(months)),
            ("area's extremes", "mean wettest day", self._mean_of_years(area, 1)),
            ("area's extremes", "mean wettest three days", self._mean_of_years(area, 3)),
            ("holes in storms", _HOLES, dry_share(wet, area[0])[None]),
            ("trend", _TREND_OF_RAIN, 12 * self.years.season * self._trend(months)),
        ]
        yield [group.label], iter(statistics)

    def _other_network(self, group: SiteGroup, means: Array, anomalies: Array) -> Groups:
        for what, series in (
            ("days", anomalies),
            ("seasons", seasonal_anomalies(self.years, means)),
        ):
            yield from group.correlations(f"correlation of {what} between sites", series)
        months = _mean_anomaly(means)
        spread = sd(self.years.annual_anomalies(months))
        statistics = [
            ("area's variance between years", "sd of annual means", spread),
            ("trend", _TREND_OF_MEANS, self._trend(months)),
        ]
        yield [group.label], iter(statistics)

    def _temperature(self, daily: Array, means: Array, anomalies: Array) -> Statistics:
        yield "monthly means", "mean, all year", mean(mean(means))
        yield from _each_month("monthly means", "mean", mean(means))
        variances = mean(self.years.monthly_means(anomalies**2))
        yield from _each_month("monthly variances", "sd of days", np.sqrt(variances))
        yield "monthly variances", "sd of means, all months", np.sqrt(mean(sd(means) ** 2))
        yield "variance between years", "sd of annual means", sd(self.years.annual_anomalies(means))
        yield "trend", _TREND_OF_MEANS, self._trend(means)
        yield "annual maxima", "mean highest day", self._mean_of_years(daily, 1)
        yield "annual minima", "mean lowest day", -self._mean_of_years(-daily, 1)

    def _against_covariates(self, monthly: Array) -> Statistics:
        anomalies = centred(monthly)
        for name, covariate in self.covariates.items():
            # What is known a month ahead can be used in buying or selling cover.
            earlier = np.append(np.nan, covariate.T.ravel()[:-1]).reshape(-1, 12).T
            cases = [(season, covariate, months) for season, months in SEASONS.items()]
            for label, values, months in [*cases, ("a month earlier", earlier, list(range(12)))]:
                left = anomalies[:, months].reshape(len(anomalies), -1)
                found = correlations(left, values[months].reshape(1, -1))[:, 0]
                yield f"residuals against {name}", f"correlation, {label}", found


def _end_to_end(records: Iterable[Groups]) -> Groups:
    """Join the values that several records have of the same statistics."""
    for groups in zip(*records, strict=True):
        (columns, *_), statistics = zip(*groups, strict=True)
        for same in zip(*statistics, strict=True):
            check, name, _ = same[0]
            yield columns, iter([(check, name, np.concatenate([values for *_, values in same]))])


def _mean_anomaly(monthly: Array) -> Array:
    """Return the sites' mean anomaly in each month, as if it were one more site's."""
    return mean(np.moveaxis(centred(monthly), 0, -1))[None]


def _each_month(check: str, what: str, values: Array) -> Statistics:
    for month, value in zip(MONTHS, values.T, strict=True):
        yield check, f"{what}, {month}", value


def _dekadal_sums(dekads: Array) -> Statistics:
    sums = dekads.reshape(len(dekads), -1, DEKADS_A_YEAR).transpose(2, 0, 1)
    for what, values in {"mean": mean(sums), "sd": sd(sums), "median": quantile(sums, 0.5)}.items():
        for dekad, value in zip(DEKAD_NAMES, values, strict=True):
            yield "dekadal sums", f"{what}, {dekad}", value
