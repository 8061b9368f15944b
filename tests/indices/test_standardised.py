"""The SPI and SPEI against SciPy, and against their formulas."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from skcopula.datasets import load_fort_collins
from skcopula.indices import StandardisedIndex, hargreaves
from tests.helpers import reloaded

RECORD = load_fort_collins()
RAIN = RECORD["prcp"]
MONTHLY = RAIN.resample("MS").sum()
ARID = (MONTHLY - 10).clip(0)
BALANCE = (RAIN - hargreaves(RECORD, 40.6)).resample("MS").sum().rename("balance")


def index_of(record, *args, **options):
    return StandardisedIndex(*args, **options).fit_transform(record).iloc[:, 0]


def totals_of(monthly, months):
    return monthly.rolling(months).apply(np.sum, raw=True)


@pytest.mark.parametrize("zeros", ["upper", "middle"])
@pytest.mark.parametrize("months", [1, 3, 12])
def test_spi_agrees_with_scipy_dry_months_included(months, zeros):
    def plain(totals):
        fitted = totals["1931":"1990"]
        dry, wet = (fitted == 0).mean(), stats.gamma(*stats.gamma.fit(fitted[fitted > 0], floc=0))
        chances = dry + (1 - dry) * wet.cdf(totals)
        return stats.norm.ppf(np.where((totals == 0) & (zeros == "middle"), dry / 2, chances))

    expected = totals_of(ARID, months).groupby(ARID.index.month).transform(plain)
    found = index_of(ARID, months, reference=(1931, 1990), zeros=zeros, limit=3.09)
    assert_allclose(found, expected.clip(-3.09, 3.09), atol=1e-8)


def test_spei_agrees_with_the_log_logistic_of_weighted_moments():
    def plain(totals):
        x = np.sort(totals.dropna())
        rank, n = np.arange(len(x)), len(x)
        b0, b1 = x.mean(), (x * rank / (n - 1)).mean()
        b2 = (x * rank * (rank - 1) / (n - 1) / (n - 2)).mean()
        k = -(6 * b2 - 6 * b1 + b0) / (2 * b1 - b0)
        scale = (2 * b1 - b0) * np.sinc(k)
        location = b0 - scale * (1 - 1 / np.sinc(k)) / k
        return stats.norm.ppf(1 / (1 + (1 - k * (totals - location) / scale) ** (1 / k)))

    expected = totals_of(BALANCE, 6).groupby(BALANCE.index.month).transform(plain)
    assert_allclose(index_of(BALANCE, 6), expected, atol=1e-4)


@pytest.mark.parametrize(
    "distribution",
    ["gamma", "log_normal", "weibull", "normal", "generalised_logistic", "pearson3", "gev"],
)
@pytest.mark.parametrize("method", ["mle", "lmoments"])
def test_the_index_is_standard_and_can_be_undone(distribution, method):
    model = reloaded(StandardisedIndex(6, distribution=distribution, method=method).fit(RAIN))
    index = model.transform(RAIN)
    assert_allclose([index["prcp"].mean(), index["prcp"].std()], [0, 1], atol=0.08)
    assert_allclose(model.inverse_transform(index)["prcp"], totals_of(MONTHLY, 6), rtol=1e-6)
    assert distribution in str(model.summary())


def test_dry_months_come_back_exactly():
    model = StandardisedIndex(1).fit(ARID)
    assert_allclose(model.inverse_transform(model.transform(ARID))["prcp"], ARID, rtol=1e-7)


def test_the_form_of_a_record_changes_nothing():
    expected = index_of(MONTHLY)
    ends = MONTHLY.resample("ME").sum()[::-1]
    assert index_of(ends).index.equals(ends.index)
    assert_allclose(index_of(ends)[::-1], expected)
    dekads = RAIN.groupby(
        RAIN.index.map(lambda t: t.replace(day=min(t.day - 1, 29) // 10 * 10 + 1))
    )
    for form in (RAIN, RAIN / 25.4, dekads.sum(), RAIN.shift(9, "h")):
        pd.testing.assert_series_equal(
            index_of(form), expected, check_index_type=False, check_freq=False
        )
    assert index_of(RAIN.tz_localize("America/Denver")).index.equals(
        expected.tz_localize("America/Denver").index
    )
    assert index_of(RAIN.to_period()).index.equals(expected.to_period().index)
    days = xr.date_range("1900", periods=36_000, calendar="360_day", use_cftime=True)
    modelled = index_of(pd.Series(MONTHLY.to_numpy().repeat(30) / 30, days))
    assert_allclose(modelled, expected, atol=1e-9)
    assert modelled.index.equals(days[::30])


def test_a_fit_applies_to_other_years_and_columns_are_apart():
    both = pd.concat([MONTHLY, BALANCE], axis=1)
    model = make_pipeline(clone(StandardisedIndex())).fit(both[:"1960"])
    later = model.transform(both["1970-05":])
    assert model[0].distributions_ == ["gamma", "generalised_logistic"]
    for name, column in both.items():
        assert_allclose(later[name][2:], index_of(column, reference=(1900, 1960))["1970-07":])


def test_a_gap_is_never_dry():
    rain = RAIN.drop("1950-05-02")
    assert index_of(rain)["1901":].pipe(lambda x: x.index[x.isna()].month.tolist()) == [5, 6, 7]
    filled = RAIN.copy()
    filled["1950-05-02"] = rain["1950-05"].mean()
    assert_allclose(index_of(rain, max_missing=0.1), index_of(filled))


def test_a_month_that_is_always_dry_is_no_drought():
    rain = MONTHLY.where(MONTHLY.index.month != 7, 0)
    assert_array_equal(index_of(rain, 1).isna(), rain.index.month == 7)
    assert_array_equal(index_of(rain, 1, zeros="middle")[6::12], 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: index_of(RAIN, 0), "months must be"),
        (lambda: index_of(RAIN.to_numpy()[:, None]), "needs dates"),
        (lambda: index_of(RAIN["1997":]), "at most 3 whole 3-month totals"),
        (lambda: index_of(RAIN.resample("W").sum()), "1 week"),
        (lambda: index_of(RAIN.resample("YS").sum()), "inside a step"),
        (lambda: index_of(RAIN, reference=(2001, 2030)), "1900 to 1999"),
        (lambda: index_of(RAIN, reference="1961-1990"), "two years"),
        (lambda: index_of(BALANCE, distribution="gamma"), "taken as an amount"),
        (lambda: StandardisedIndex().fit(MONTHLY).transform(MONTHLY - 9), "taken as an amount"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("distribution", ["generalised_logistic", "pearson3", "gev"])
def test_no_fitted_total_is_impossible(distribution):
    skewed = (MONTHLY - 30)["1960":]
    assert index_of(skewed, 1, distribution=distribution).abs().max() < 4.5


def test_a_drought_beyond_the_fitted_bound_continues_the_line_from_the_median():
    model = StandardisedIndex(6, reference=(1961, 1990)).fit(BALANCE)
    mu, sigma, xi = model.params_[0][9]
    totals = totals_of(BALANCE, 6)["1939-10-01"]
    assert totals < mu - sigma / xi
    at_reach = sigma * (np.exp(xi * stats.logistic.ppf(stats.norm.cdf(-3.09))) - 1) / xi
    index = model.transform(BALANCE)["balance"]
    assert index["1939-10-01"] == pytest.approx(-3.09 * (totals - mu) / at_reach)
    assert -4.2 < index.min() == index["1939-10-01"] < index["1939-09-01"]


def test_the_first_month_without_rain_is_just_beyond_the_reach():
    index = index_of(MONTHLY, 1, reference=(1969, 1998))
    assert (MONTHLY["1969":"1998"] > 0).groupby(lambda day: day.month).all().sum() > 6
    assert -3.6 < index[MONTHLY == 0].min() < -3.09


@pytest.mark.parametrize("distribution", ["gamma", "generalised_logistic", "pearson3", "gev"])
def test_totals_far_outside_the_reference_keep_their_order_and_come_back(distribution):
    record, span = (MONTHLY, (0, 200)) if distribution == "gamma" else (BALANCE, (-400, 100))
    model = StandardisedIndex(1, distribution=distribution).fit(record["1961":"1990"])
    later = pd.Series(np.linspace(*span, 100).repeat(12), record.index, name=record.name)
    index = reloaded(model).transform(later)
    assert np.isfinite(index).all(axis=None)
    assert (np.diff(index.to_numpy().reshape(-1, 12), axis=0)[1:] > 0).all()
    exact = index.iloc[:, 0] < 6  # further up, a probability is too near to 1
    assert_allclose(model.inverse_transform(index).iloc[:, 0][exact], later[exact], atol=1e-4)


def test_a_fitted_total_keeps_its_own_score_however_rare():
    totals = totals_of(MONTHLY, 3)[11::12]
    expected = stats.norm.ppf(stats.gamma.cdf(totals, *stats.gamma.fit(totals, floc=0)))
    assert expected.min() < -3.2
    assert_allclose(index_of(MONTHLY, 3)[11::12], expected, atol=1e-8)
