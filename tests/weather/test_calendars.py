"""Generators, checks and contracts on every kind of calendar."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from skcopula.insurance import IndexContract, Phase, price
from skcopula.weather import BartlettLewis, GLMRainfall, check_simulation
from tests.helpers import reloaded
from tests.weather.helpers import FORT_COLLINS, GENERATORS, record_for

pytestmark = pytest.mark.usefixtures("short_pilots")
every_generator = pytest.mark.parametrize("generator", GENERATORS.values(), ids=GENERATORS)
RAIN, LONG_RAIN = FORT_COLLINS["prcp"], record_for(GLMRainfall(), "1970")
MAY = IndexContract([Phase(3, 60, 20, 100)], ("05-01", "05-01"), sowing_threshold=0)


def on_model_calendar(record, system):
    """Give a record's days the dates of a climate model, and drop those that it lacks."""
    xarray = pytest.importorskip("xarray")
    dates = xarray.date_range("1970", "2000", calendar=system, use_cftime=True, inclusive="left")
    months = pd.to_datetime({"year": dates.year, "month": dates.month, "day": 1})
    days = np.minimum(dates.day, months.dt.days_in_month) - 1
    return record.loc[months + pd.to_timedelta(days, "D")].set_axis(dates)


@every_generator
def test_other_steps_than_days_are_refused(generator):
    record = record_for(generator)
    dekads = record.index - pd.to_timedelta(record.index.day - 1, "D")
    dekads += pd.to_timedelta(10 * np.minimum((record.index.day - 1) // 10, 2), "D")
    for other, step in [
        (record.groupby(dekads).sum(), "1 dekad"),
        (record.resample("W").sum(), "1 week"),
        (record.resample("ME").sum(), "1 month"),
        (record[record.index.day_of_week < 5], "1 business day"),
    ]:
        with pytest.raises(ValueError, match=f"needs daily.* a step of {step}"):
            clone(generator).fit(other)


def test_hours_are_refused_by_a_daily_generator():
    hours = RAIN.set_axis(pd.date_range("1990", periods=len(RAIN), freq="h"))
    with pytest.raises(ValueError, match=r"1 hour\. Resample"):
        GLMRainfall().fit(hours)
    with pytest.raises(ValueError, match="1 hour"):
        GLMRainfall.textbook().fit(RAIN).score(hours)


@every_generator
@pytest.mark.parametrize(("system", "length"), [("noleap", 365), ("360_day", 360)])
def test_model_calendars_go_in_and_come_out(generator, system, length):
    record = on_model_calendar(record_for(generator, "1970"), system)
    model = reloaded(clone(generator).fit(record))
    simulated = pd.DataFrame(model.sample(150, random_state=0))
    assert type(simulated.index).__name__ == "CFTimeIndex" and simulated.index.calendar == system
    assert len(simulated) == 150 * length and str(simulated.index[0]) == "2000-01-01 00:00:00"
    assert f"{system} calendar" in str(model.summary())
    ours, theirs = (
        x["prcp"].groupby(x.index.month % 12 // 3).mean() for x in (simulated, pd.DataFrame(record))
    )
    assert_allclose(ours, theirs, rtol=0.25)
    assert np.isfinite(model.score(record))


@pytest.mark.parametrize("system", ["noleap", "360_day", "all_leap", "julian"])
def test_contracts_and_checks_follow_a_model_calendar(system):
    rain = on_model_calendar(LONG_RAIN, system)
    may = rain[rain.index.month == 5]
    seasons = MAY.seasons(rain)
    sown = may[may.index.day <= 10].to_numpy().reshape(30, 10).any(axis=1)
    assert_allclose(seasons["sum_1"], may.groupby(may.index.year).sum().where(sown))
    assert seasons["sowing_date"].iloc[0] == may.index[0]
    quote = price(MAY, rain, GLMRainfall.textbook(), 2000, 0, n_refits=0)
    usual = price(MAY, LONG_RAIN, GLMRainfall.textbook(), 2000, 0, n_refits=0)
    assert quote.expected_payout == pytest.approx(usual.expected_payout, rel=0.15)
    table = check_simulation(quote.generator, rain, MAY, n_simulations=40, random_state=0).table
    totals = table.set_index("statistic").loc["total, May"]
    assert totals["observed"] == pytest.approx(may.sum() / 30)
    assert totals["simulated"] == pytest.approx(may.sum() / 30, rel=0.12)


@every_generator
@pytest.mark.parametrize("months", [[10, 11, 12, 1, 2, 3, 4], [6, 7, 8]], ids=["winter", "summer"])
def test_part_of_each_year_is_simulated_as_that_part(generator, months):
    whole = record_for(generator, "1970")
    record = whole[whole.index.month.isin(months)]
    model = clone(generator).fit(record)
    simulated = model.sample(400, random_state=0)
    assert set(simulated.index.month) == set(months) and "only" in str(model.summary())
    assert len(simulated) / 400 == pytest.approx(len(record) / 30, abs=0.1)
    ours, theirs = pd.DataFrame(simulated), pd.DataFrame(record)
    assert_allclose(ours.mean(), theirs.mean(), rtol=0.08, atol=0.05)
    assert_allclose(ours.std(), theirs.std(), rtol=0.25)
    assert_allclose((ours["prcp"] > 0).mean(), (theirs["prcp"] > 0).mean(), atol=0.02)
    assert model.score(whole) == pytest.approx(model.score(record), rel=1e-3)


@every_generator
@pytest.mark.parametrize("days", [(151, 244), (182, 212)])
def test_a_season_may_just_enter_a_month(generator, days):
    whole = record_for(generator, "1970")
    record = pd.DataFrame(whole[np.isin(whole.index.day_of_year, np.arange(*days))])
    simulated = clone(generator).fit(record).sample(1000, random_state=0)
    assert_allclose(simulated.mean(), record.mean(), rtol=0.1)


def test_checks_and_prices_of_part_of_each_year():
    rain = LONG_RAIN
    summer = rain[rain.index.month.isin([4, 5, 6, 7])]
    table = check_simulation(GLMRainfall(), summer, n_simulations=40, random_state=0).table
    found, totals = table.set_index("statistic")["observed"], summer.resample("YE").sum()
    assert found["total, all year"] == pytest.approx(totals.mean(), rel=0.01)
    assert found["sd of annual totals"] == pytest.approx(totals.std(), rel=0.01)
    assert "total, Jan" not in found
    quote, paid = price(MAY, summer, None, 4000, 0, n_refits=0), MAY.payouts(rain)
    assert quote.expected_payout == pytest.approx(paid.mean(), abs=paid.sem())
    with pytest.raises(ValueError, match="Use a record that covers the season"):
        price(IndexContract(MAY.phases, ("07-01", "08-31")), summer, n_refits=0)


def test_output_keeps_the_hour_and_the_zone():
    mornings = (RAIN.index + pd.Timedelta(hours=9)).tz_localize("America/Denver")
    simulated = GLMRainfall.textbook().fit(RAIN.set_axis(mornings)).sample(3)
    assert simulated.index.tz == mornings.tz and set(simulated.index.hour) == {9}
    hours = pd.date_range("1990-01-01 00:30", periods=2 * 8760, freq="h", tz="Europe/Rome")
    simulated = BartlettLewis().fit(pd.Series(np.resize(RAIN, len(hours)), hours)).sample()
    assert simulated.index.equals((hours[:8784] + pd.Timedelta(days=730)).as_unit("s"))


def test_a_reading_time_that_moves_leaves_days():
    expected = GLMRainfall.textbook().fit(RAIN)
    in_utc = RAIN.index.tz_localize("Europe/London").tz_convert("UTC")
    moved = RAIN.index + pd.to_timedelta(np.where(RAIN.index.year < 1995, 19, 7), "h")
    for dates in (in_utc, moved):
        rain = RAIN.set_axis(dates)
        model = GLMRainfall.textbook().fit(rain)
        assert model.calendar_.is_daily and model.loglik_ == pytest.approx(expected.loglik_)
        assert_allclose(MAY.payouts(rain), MAY.payouts(RAIN))


def test_a_covariate_of_every_other_year_does_not_fill_the_years_between():
    years = pd.date_range("1988", "1999", freq="2YS")
    sparse = pd.Series(np.arange(6.0), years, name="index")
    for covariate in (sparse, sparse.asfreq("YS")):
        with pytest.warns(UserWarning, match="'index' is missing on 2,190"):
            GLMRainfall.textbook().fit(RAIN, covariates=covariate)
