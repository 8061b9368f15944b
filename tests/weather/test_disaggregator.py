import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from skcopula.weather import Disaggregator
from tests.helpers import read_dated, reloaded
from tests.weather.moments import annual_maxima
from tests.weather.storm_fields import known_storms, square_grid


@pytest.fixture(scope="module")
def network():
    truth = known_storms(square_grid(2, 10.0), [120, 8, 2, 30, 60])
    truth.resolution_ = 0.2
    return truth.sample(100, start="1961", step="1h", random_state=0).set_axis(list("abcd"), axis=1)


@pytest.fixture(scope="module")
def model(network):
    return Disaggregator(random_state=0).fit(network["a"][:"1980"])


@pytest.fixture(scope="module")
def days(network):
    return network["a"]["1981":].resample("D").sum()


def test_held_out_days_get_hours_like_their_own(network, model, days):
    true, hours = network["a"]["1981":], model.transform(days)
    assert hours.index.equals(true.index) and hours.name == "a"
    assert_allclose(hours.resample("D").sum(), days, rtol=1e-14)
    assert hours[hours != 0].min() == pytest.approx(0.2)
    assert (hours > 0).mean() == pytest.approx((true > 0).mean(), rel=0.05)
    assert hours.autocorr() == pytest.approx(true.autocorr(), abs=0.04)
    assert_allclose(annual_maxima(hours), annual_maxima(true), rtol=0.2)
    assert_array_equal(reloaded(model).transform(days), hours)


def test_several_sites_rain_at_related_times(network, model):
    true = network["1981":"2000"]
    days = true.resample("D").sum()
    gappy = network[:"1980"].mask(
        np.random.default_rng(0).random((len(network[:"1980"]), 4)) < 0.002
    )
    hours = Disaggregator(random_state=0).fit(gappy).transform(days)
    assert_allclose(hours.resample("D").sum(), days, rtol=1e-14)
    assert_allclose((hours > 0).mean(), (true > 0).mean(), rtol=0.05)
    assert_allclose(hours.corr(), true.corr(), atol=0.15)
    assert_allclose(hours.apply(pd.Series.autocorr), true.apply(pd.Series.autocorr), atol=0.06)
    from_one = model.transform(days)
    assert_allclose(from_one.resample("D").sum(), days, rtol=1e-14)
    assert from_one.corr().min().min() > true.corr().min().min()


def test_any_totals_gaps_and_few_days(model, days):
    odd = (days * np.resize([0.013, 1.37, 9.1], len(days)))["1990"].mask(lambda x: x.index.day == 5)
    odd = odd[odd.index.day != 9]
    for some in (odd, odd[::-1], odd[odd > 3], odd[odd > 3][:1], odd[:2], 0 * odd):
        hours = model.transform(some)
        assert len(hours) == 24 * len(some) and not (hours < 0).any()
        sums = hours.groupby(hours.index.normalize()).sum(min_count=24)
        assert_allclose(sums, some.sort_index(), rtol=1e-14)


def test_days_begin_at_their_own_time_and_keep_the_daily_cycle(network):
    rain = network["a"][:"1970"].where(lambda x: x.index.hour.isin([14, 15, 16]), 0.0)
    days = rain.resample("24h", offset="9h").sum()
    hours = Disaggregator(random_state=0).fit(rain).transform(days)
    assert hours.index[0] == days.index[0] and set(hours[hours > 0].index.hour) == {14, 15, 16}


def test_clock_changes_model_calendars_and_paths(model, days):
    local = (days["1990"] + 1).tz_localize("Europe/London")
    hours = model.transform(local)
    assert set(hours.resample("D").size()) == {23, 24, 25}
    assert_allclose(hours.resample("D").sum(), local)
    dates = xr.date_range("2001", periods=720, calendar="360_day", use_cftime=True)
    hours = model.transform(pd.Series(days.to_numpy()[:720], dates))
    assert list(hours.index[::24]) == list(dates)
    paths = pd.concat({0: days[:30], 1: 2 * days[:30]}, names=["path"])
    assert_allclose(model.transform(paths).groupby("path").sum(), paths.groupby("path").sum())


def test_fit_transform_and_summary(network, model):
    rain = network[["a", "b"]][:"1963"]
    fitted = clone(model)
    assert_allclose(fitted.fit_transform(rain).resample("D").sum(), rain.resample("D").sum())
    wet_days = fitted.summary().tables["Days without a gap"]["wet_days"]
    assert_array_equal(wet_days, (rain.resample("D").sum() > 0).sum())


def test_bad_input_is_refused(network, model, days):
    for record, message in [
        (days, "divide a day"),
        (network["a"][:200], "wet days"),
        (network["a"].to_numpy()[:, None], "dates"),
    ]:
        with pytest.raises(ValueError, match=message):
            Disaggregator().fit(record)
    for record, message in [
        (network["a"][:99], "daily"),
        (days.resample("MS").sum(), "daily"),
        (days / 25.4, "same unit"),
        (days.mask(days.index == "1985-02-03", -1.5), "1985-02-03"),
        (pd.concat([days, days[5:6]]), "1981-01-06"),
        (days.to_numpy(), "dates"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.transform(record)


def test_elmdon(shared):
    rain = read_dated(shared / "data" / "other" / "elmdon_hourly.csv").iloc[:, 0]
    hours = pd.concat(  # each year is split by the patterns of the others
        Disaggregator(random_state=year)
        .fit(rain[rain.index.year != year])
        .transform(own.resample("D").sum())
        for year, own in rain.groupby(rain.index.year)
    )
    assert (hours > 0).mean() == pytest.approx((rain > 0).mean(), rel=0.1)
    assert hours.autocorr() == pytest.approx(rain.autocorr(), abs=0.05)
    assert annual_maxima(hours)[0] == pytest.approx(annual_maxima(rain)[0], rel=0.2)
