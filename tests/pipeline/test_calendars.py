"""Pipelines on every kind of calendar."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy import stats

from skcopula import (
    ARMAFilter,
    EmpiricalCDF,
    ParametricCDF,
    RotatedCopula,
    SeasonalScaler,
    make_copula_pipeline,
)
from skcopula.datasets import load_fort_collins
from skcopula.indices import MaxTotal
from tests.helpers import reloaded
from tests.pipeline.models import autoregressive, chain, readme_chain

CENTURY = load_fort_collins()
FC = CENTURY.loc["1970":, ["tmax", "prcp"]]


def test_dekads_are_simulated_as_dekads():
    start = FC.index - pd.to_timedelta(
        FC.index.day - 1 - 10 * ((FC.index.day - 1) // 10).map(lambda k: min(k, 2)), "D"
    )
    dekads = FC.groupby(start).agg({"tmax": "mean", "prcp": "sum"})
    draws = chain().fit(dekads).sample(36 * 2000, random_state=0)
    assert draws.index[:4].strftime("%m-%d").tolist() == ["01-01", "01-11", "01-21", "02-01"]
    assert draws.prcp.sum() / 2000 == pytest.approx(407, rel=0.04)


def test_business_days_skip_weekends():
    X = FC[FC.index.day_of_week < 5]
    model = chain().fit(X)
    dates = model.forecast(X, 12, 2).index.get_level_values("date")
    assert dates[0] == pd.Timestamp("2000-01-03") and dates.day_of_week.max() == 4
    bare = make_copula_pipeline(EmpiricalCDF()).fit(X)
    assert float(bare.return_period(above={"prcp": 10.05})) == pytest.approx(
        30 / (X.prcp > 10.05).sum(), rel=0.01
    )


@pytest.mark.parametrize(
    "dates",
    [
        *(pd.date_range("1900", periods=130, freq=freq) for freq in ("ME", "QE", "YE", "W-WED")),
        pd.date_range("1990-01-01 09:00", periods=130),
        pd.date_range("1990-03-20", periods=130, freq="h", tz="Europe/Rome"),
        pd.period_range("1990-01", periods=130, freq="M"),
    ],
    ids=lambda dates: dates.freqstr,
)
def test_output_is_dated_like_the_record(dates):
    X = autoregressive([0.5], 120).set_axis(dates[:120])
    model = reloaded(make_copula_pipeline(ARMAFilter((1, 0)), EmpiricalCDF()).fit(X))
    assert list(model.sample(10).index) == list(dates[120:])
    assert list(model.forecast(X[:100], 20, 1).index.get_level_values(1)) == list(dates[100:120])
    assert str(getattr(model.sample(1).index, "tz", None)) == str(getattr(dates, "tz", None))


@pytest.mark.parametrize(
    "dates",
    [
        FC.index.tz_localize("Europe/London").tz_convert("UTC"),
        FC.index + pd.to_timedelta(np.where(FC.index.year < 1985, 19, 7), "h"),
    ],
    ids=["clock change", "reading time"],
)
def test_days_stay_days(dates):
    clean, model = (chain().fit(X) for X in (FC, FC.set_axis(dates)))
    assert model.calendar_.is_daily and model[1].orders_ == clean[1].orders_
    assert model.score(FC.set_axis(dates)) == pytest.approx(clean.score(FC), abs=1e-3)


def test_days_are_warmer_than_nights():
    hours = pd.date_range("2001", "2004-12-31 23:00", freq="h")
    year, day = 2 * np.pi * hours.day_of_year / 365.25, 2 * np.pi * (hours.hour - 15) / 24
    cycle = 10 - 8 * np.cos(year) + (4 - 2 * np.cos(year)) * np.cos(day)
    X = autoregressive([0.95], len(hours)).set_axis(hours).add(cycle.to_numpy(), axis=0)
    draws = chain().fit(X).sample(40 * 8766, random_state=0)
    simulated = draws.a.groupby([draws.index.quarter, draws.index.hour]).mean()
    truth = pd.Series(cycle).groupby([hours.quarter, hours.hour]).mean()
    assert_allclose(simulated, truth, atol=0.7)
    assert_allclose(np.ptp(simulated.unstack(), axis=1), np.ptp(truth.unstack(), axis=1), rtol=0.06)


@pytest.mark.parametrize(("calendar", "days"), [("noleap", 365), ("360_day", 360)])
def test_model_calendars_are_like_ordinary_dates(calendar, days):
    rows = FC[FC.index.day_of_year <= days]
    X = rows.set_axis(xr.date_range("1970", periods=len(rows), calendar=calendar, use_cftime=True))
    model = readme_chain().fit(X)
    draws = model.sample(100 * days, random_state=0)
    assert isinstance(draws.index, xr.CFTimeIndex) and draws.index.calendar == calendar
    assert (draws.index[0].year, draws.index[-1].year, draws.index[-1].month) == (2000, 2099, 12)
    assert_allclose(*(Y.tmax.groupby(np.array(Y.index.month)).mean() for Y in (draws, X)), atol=1.2)
    period = model.return_period(above={"prcp": 20}, n_samples=200_000, random_state=0)
    assert float(period) == pytest.approx(30 / (X.prcp > 20).sum(), rel=0.15)
    assert len(model.forecast(X, 3, 2)) == 6


def test_annual_maxima_dated_when_they_fell():
    maxima = CENTURY.prcp[CENTURY.prcp.groupby(CENTURY.index.year).idxmax()]
    model = make_copula_pipeline(ParametricCDF("gev")).fit(maxima)
    levels = model.simulate_extremes(n_paths=200_000, n_refits=0, random_state=0).return_levels(
        [2, 100]
    )
    assert_allclose(levels["value"], [39, 129], rtol=0.03)
    assert float(model.return_period(above={"prcp": 129})) == pytest.approx(100, rel=0.05)


@pytest.mark.parametrize("first", range(1900, 1971, 10))
def test_each_years_hottest_day_is_one_row_a_year(first):
    heat = CENTURY.tmax[str(first) : str(first + 29)]
    model = make_copula_pipeline(EmpiricalCDF()).fit(heat[heat.groupby(heat.index.year).idxmax()])
    assert model.return_period(above={"tmax": 0}).rows_per_year == 1
    assert model.sample(100, random_state=0).index.year.nunique() == 100


def test_storms_are_events():
    storms = CENTURY.prcp[CENTURY.prcp > 20]
    model = make_copula_pipeline(EmpiricalCDF("gpd")).fit(storms)
    extremes = model.simulate_extremes(n_refits=0, random_state=0)
    assert extremes.return_levels(2)["value"].item() == pytest.approx(40, rel=0.08)
    assert extremes.maxima.isna().mean().item() == pytest.approx(
        np.exp(-len(storms) / 100), abs=0.01
    )
    assert "years" in str(extremes.summary())
    dates = model.sample(10 * len(storms), random_state=0).index
    assert dates[-1].year - dates[0].year == pytest.approx(1000, rel=0.06)
    assert dates.month.isin([12, 1, 2]).mean() < 0.08
    with pytest.raises(ValueError, match="no next step"):
        model.forecast(storms, 3)


@pytest.mark.parametrize("middle", [[], [ARMAFilter()]])
def test_a_record_of_one_season_describes_that_season(middle):
    winters = FC[~FC.index.month.isin(range(5, 10))]
    model = make_copula_pipeline(SeasonalScaler(), *middle, EmpiricalCDF(), RotatedCopula()).fit(
        winters
    )
    chance = model.probability(above={"tmax": 22}, n_samples=200_000, random_state=0)
    assert float(chance) == pytest.approx((winters.tmax > 22).mean(), abs=0.01)
    assert set(model.sample(1000).index.month) == set(winters.index.month)
    assert model.forecast(winters[:"1999-04"], 1, 1).index[0][1] == pd.Timestamp("1999-10-01")
    assert "Oct to Apr" in str(model.summary())
    with pytest.raises(ValueError, match="no rows in the months"):
        model.probability(above={"tmax": 22}, months=[7])


def test_absent_years_do_not_thin_the_rate():
    kept = FC.index.year.isin([1970, 1971, 1972, 1973, 1996, 1997, 1998, 1999])
    periods = [
        float(make_copula_pipeline(EmpiricalCDF()).fit(X).return_period(above={"prcp": 30}))
        for X in (FC.prcp[kept], FC.prcp.where(kept))
    ]
    assert_allclose(periods, 8 / (FC.prcp[kept] > 30).sum(), rtol=0.06)
    assert periods[0] == periods[1]


def test_empty_years_do_not_narrow_an_interval():
    maxima = CENTURY.tmax.resample("YS").max()

    def interval(X):
        model = make_copula_pipeline(ParametricCDF("normal")).fit(X)
        extremes = model.simulate_extremes(n_paths=4000, n_refits=40, random_state=0)
        return extremes.return_levels(10).iloc[0]

    assert_allclose(interval(maxima.where(maxima.index.year < 1920)), interval(maxima[:20]))
    holed = maxima.where(maxima.index.year % 50 < 10)
    assert np.ptp(interval(holed)) > 1.6 * np.ptp(interval(maxima))


def days_of(n_years):
    return pd.date_range("1700", periods=round(365.2425 * n_years), unit="s")


KINDS = {
    "six hours": lambda: pd.date_range("1700", periods=1461 * 300, freq="6h", unit="s"),
    "days": lambda: days_of(500),
    "business days": lambda: (days := days_of(500))[days.day_of_week < 5],
    "weeks": lambda: days_of(500)[::7],
    "pentads": lambda: (days := days_of(500))[days.day.isin([1, 6, 11, 16, 21, 26])],
    "dekads": lambda: (days := days_of(500))[days.day.isin([1, 11, 21])],
    "months": lambda: pd.date_range("1700", periods=6000, freq="ME", unit="s"),
    "quarters": lambda: pd.date_range("1700", periods=2000, freq="QS", unit="s"),
    "winters": lambda: (days := days_of(500))[days.month.isin([11, 12, 1, 2])],
    "360_day": lambda: xr.date_range(
        "1700", periods=360 * 300, calendar="360_day", use_cftime=True
    ),
    "events": lambda: pd.DatetimeIndex(
        np.datetime64("1700", "s")
        + 86400 * np.sort(np.random.default_rng(1).choice(182_620, 3000, replace=False))
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_periods_and_extremes_agree_with_counting(kind):
    dates = KINDS[kind]()
    X = pd.Series(np.random.default_rng(0).normal(size=len(dates)), dates, name="x")
    years = np.array(dates.year)
    level = stats.norm.isf(0.5 * len(np.unique(years)) / len(X))  # passed once in two years
    model = make_copula_pipeline(ParametricCDF(stats.norm())).fit(X)
    period = float(model.return_period(above={"x": level}))
    extremes = model.simulate_extremes(n_paths=4000, random_state=0)
    in_a_year = float(extremes.probability(above={"x": level}))

    assert period == pytest.approx(2, rel=0.01)
    assert period == pytest.approx(len(np.unique(years)) / (level < X).sum(), rel=0.2)
    rows = len(X) / len(np.unique(years))
    implied = -np.expm1(-1 / period) if kind == "events" else 1 - (1 - 1 / period / rows) ** rows
    assert in_a_year == pytest.approx(implied, abs=0.025)
    assert in_a_year == pytest.approx((X.groupby(years).max() > level).mean(), abs=0.07)


def test_without_dates_periods_count_rows_and_say_so():
    model = make_copula_pipeline(ParametricCDF(stats.norm())).fit(autoregressive([0]).to_numpy())
    period = model.return_period(above={0: stats.norm.isf(0.01)})
    assert repr(period).startswith("100 rows (") and period.rows_per_year is None
    assert "at 50 rows a year" in repr(model.return_period(above={0: 0}, rows_per_year=50))
    extremes = model.simulate_extremes(10, 20_000, random_state=0)
    assert float(extremes.probability(above={0: stats.norm.isf(0.01)})) == pytest.approx(
        1 - 0.99**10, abs=0.007
    )
    assert "horizons of 10 rows" in str(extremes.summary())
    with pytest.raises(ValueError, match="start needs a record with dates"):
        model.sample(start="2030")


@pytest.mark.parametrize("n_events", [7, 12, 20, 40, 100])
def test_rare_events_keep_their_rate(n_events):
    storms = CENTURY.prcp.nlargest(n_events)
    calendar = make_copula_pipeline(EmpiricalCDF()).fit(storms).calendar_
    assert calendar.kind == "events"
    assert calendar.rows_per_year == pytest.approx(n_events / 100, rel=0.3)


def test_years_without_a_heat_wave_are_no_gap():
    hot = CENTURY.tmax[CENTURY.tmax > 36.5]
    calendar = make_copula_pipeline(EmpiricalCDF()).fit(hot).calendar_
    assert calendar.rows_per_year == pytest.approx(len(hot) / np.ptp(hot.index.year), rel=0.15)
    storms = CENTURY.prcp[(CENTURY.prcp > 20) & ~CENTURY.index.year.isin(range(1930, 1960))]
    assert make_copula_pipeline(EmpiricalCDF()).fit(
        storms
    ).calendar_.rows_per_year == pytest.approx(len(storms) / 70, rel=0.05)


def test_two_years_show_a_dry_season():
    days = FC.index[:730]
    rain = pd.Series(
        np.random.default_rng(0).gamma(0.3, 20, 730).round() * days.month.isin([1, 2, 3, 11, 12]),
        days,
    )
    draws = chain(EmpiricalCDF()).fit(rain).sample(50_000, random_state=0)[0]
    assert (draws[draws.index.month == 7] > 0).mean() < 0.02
    assert draws.mean() == pytest.approx(rain.mean(), rel=0.15)


def test_the_night_has_no_sunshine():
    hours = pd.date_range("2001", periods=24 * 1461, freq="h")
    height = np.sin((hours.hour - 6) / 12 * np.pi) + 0.3 * np.cos((hours.day_of_year - 172) / 58.1)
    sun = pd.Series(
        np.maximum(height, 0) * np.random.default_rng(0).gamma(8, 50, len(hours)), hours
    )
    draws = chain(EmpiricalCDF()).fit(sun).sample(24 * 3653, random_state=0)[0]
    assert (draws == 0).mean() == pytest.approx((sun == 0).mean(), abs=0.01)


def test_monthly_totals_among_daily_ones_are_refused():
    months = FC[:"1989"].resample("MS").agg({"tmax": "mean", "prcp": "sum"})
    with pytest.raises(ValueError, match=r"1970-02-01.*'prcp'.*totals over longer periods"):
        chain().fit(pd.concat([months, FC["1990":]]))


def test_one_whole_year_among_summers_is_a_stray():
    X = FC.tmax[FC.index.month.isin([6, 7, 8]) | (FC.index.year == 1990)]
    assert make_copula_pipeline(EmpiricalCDF()).fit(X).calendar_.rows_per_year == pytest.approx(
        92, rel=1e-3
    )


def test_an_index_of_years_is_a_yearly_calendar():
    maxima = MaxTotal("prcp", days=1).by_year(CENTURY.drop("1950-07-01")).rename("storm")
    model = make_copula_pipeline(ParametricCDF("gumbel")).fit(maxima)
    assert str(model.calendar_) == "steps of 1 year from 1900-01-01 to 1999-01-01"
    level = stats.gumbel_r(*stats.gumbel_r.fit(maxima.dropna())).isf(0.01)
    levels = model.simulate_extremes(n_refits=0, random_state=0).return_levels(100)
    assert_allclose(levels["value"], level, rtol=1e-4)
    assert repr(model.return_period(above={"storm": level}, n_refits=0)).startswith("100 years (")
    assert model.transform(maxima).index.equals(maxima.index)


def test_repeated_years_are_no_dates_and_a_column_of_dates_comes_first():
    rain = FC.loc[FC["prcp"] > 20, "prcp"]
    years = pd.Index(rain.index.year, name="year")
    assert not make_copula_pipeline(EmpiricalCDF()).fit(rain.set_axis(years)).calendar_.dated
    firsts = rain.reset_index().set_axis(years)[~years.duplicated()]
    assert make_copula_pipeline(EmpiricalCDF()).fit(firsts).calendar_.kind == "events"
