import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from skcopula.weather import BartlettLewis
from skcopula.weather.storms.moments import StormProcess
from skcopula.weather.storms.simulation import Sky
from tests.helpers import read_dated
from tests.weather.moments import HOURS, annual_maxima, measured_moments

PROCESSES = [
    [0.02, 6, 2, 0.4, 0.05, 2.0, 1, 0.5, 1],
    [0.01, 8, 1, 6, 0.3, 2, 0.8, 0.3, 1],
    [0.03, 20, 60, 0.1, 0.6, 0.7, 1, 0, 0],  # as in format 1
]


def steady(process, n_hours, n_starts=1):
    sky, rng = Sky.at_a_point(np.array([process], float)), np.random.default_rng(0)
    return np.ravel([sky.steady_rain(0, None, n_hours, 1.0, rng)[0] for _ in range(n_starts)])


@pytest.fixture(scope="module")
def hourly():
    dates = pd.date_range("1990", "2009-12-31 23:00", freq="h")
    return pd.Series(steady(PROCESSES[0], len(dates)), dates, name="prcp")


@pytest.fixture(scope="module")
def model(hourly):
    return BartlettLewis().fit(hourly)


def assert_close(found, expected, mean, sd, others):
    found, expected = found.groupby("hours").mean(), expected.groupby("hours").mean()
    assert_allclose(found["mean"], expected["mean"], rtol=mean)
    assert_allclose(found["sd"], expected["sd"], rtol=sd)
    assert_allclose(found.iloc[:, 2:4], expected.iloc[:, 2:4], atol=others)


@pytest.mark.parametrize("values", PROCESSES)
def test_closed_forms_agree_with_a_long_simulation(values):
    process, rain = StormProcess(*np.array(values)), steady(values, 7_200_000)
    for hours in (1, 6, 24):
        x = rain.reshape(-1, hours).sum(axis=1)
        assert_allclose(x.mean(), process.mean(hours), rtol=0.015)
        assert_allclose(x.var(), variance := process.covariance(hours, 0), rtol=0.03)
        assert_allclose(stats.moment(x, 3), process.third_moment(hours), rtol=0.08)
        assert_allclose(
            np.corrcoef(x[1:], x[:-1])[0, 1], process.covariance(hours, hours) / variance, atol=0.01
        )
        assert_allclose((x == 0).mean(), process.dry_probability(hours), atol=0.003)


def test_a_simulation_starts_among_storms_already_under_way():
    values = [0.1, 4, 9, 0.1, 0.05, 1, 2, 0.1, 1]
    process, first_hours = StormProcess(*np.array(values)), steady(values, 1, 4000)
    assert_allclose(first_hours.mean(), process.mean(1), rtol=0.06)
    assert_allclose((first_hours == 0).mean(), process.dry_probability(1), atol=0.025)


def test_storms_cross_the_ends_of_months_and_of_blocks(model):
    rain = model.sample(200, random_state=0)
    wet = (rain > 0).to_numpy()
    first = np.flatnonzero(rain.index.is_month_start & (rain.index.hour == 0))[1:]
    usual = np.corrcoef(wet[1:], wet[:-1])[0, 1]
    assert np.corrcoef(wet[first], wet[first - 1])[0, 1] == pytest.approx(usual, abs=0.05)
    sky, rng, state, hours = model._sky, np.random.default_rng(0), None, []
    for _ in range(20_000):
        values, stretch = sky.steady_rain(0, state, 5, 1.0, rng)
        state = stretch.after(1)
        hours.append(values[:, 0] > 0)
    hours = np.array(hours)
    assert np.corrcoef(hours[1:, 0], hours[:-1, -1])[0, 1] == pytest.approx(usual, abs=0.06)


def test_a_month_keeps_its_mean_whatever_it_borrows(hourly):
    model = BartlettLewis().fit(hourly[:"1993"].resample("D").sum())
    model.coef_ = np.tile([[0.2, 4, 9, 0.05, 0.02, 1, 2, 0.1, 1]], (12, 1))  # lives of six days
    model.coef_[::2, 0] /= 3
    rain = model.sample(300, random_state=0)
    assert_allclose(rain.groupby(rain.index.month).mean(), model.moments(24)["mean"], rtol=0.04)


def test_totals_below_the_resolution_are_dry(hourly):
    tips = np.floor(hourly.cumsum() / 0.5).diff().fillna(0) * 0.5
    model = BartlettLewis().fit(tips)
    simulated = model.sample(400, random_state=0)
    assert model.resolution_ == 0.5 and not (simulated % 0.5).any()
    assert (hourly > 0).mean() > 1.2 * (tips > 0).mean()
    for found in (measured_moments(simulated), model.moments()):
        assert_close(found, measured_moments(tips), 0.03, 0.04, 0.015)
    assert (BartlettLewis(resolution=0).fit(tips[:"1992"]).sample() % 0.5).any()


def test_a_known_process_is_recovered(model):
    truth, hours = StormProcess(*np.array(PROCESSES[0])), np.array([1, 3, 12, 48])
    found = model.moments(hours).groupby("hours").mean()
    assert_allclose(found["sd"], truth.covariance(hours, 0) ** 0.5, rtol=0.05)
    assert_allclose(found["dry_probability"], truth.dry_probability(hours), atol=0.015)
    found = StormProcess(*model.coef_.T)
    assert_allclose(np.median(found.storm_rate), truth.storm_rate, rtol=0.2)
    assert_allclose(np.median(found.cells_per_storm), truth.cells_per_storm, rtol=0.2)
    assert_allclose(np.median(found.cell_duration), truth.cell_duration, rtol=0.2)
    assert_allclose(np.median(found.intensity), truth.intensity, rtol=0.2)
    assert model.converged_ and len(model.summary().tables) == 2


def test_any_step_and_any_start_give_the_same_process(model):
    assert_close(
        measured_moments(model.sample(150, random_state=0)), model.moments(), 0.03, 0.03, 0.02
    )
    for step, hours, n_years in (("7min", 7 / 60, 30), ("1D", 24, 300), ("5D", 120, 300)):
        simulated = model.sample(n_years, start="2020-02-17", step=step, random_state=0)
        assert simulated.index[1] - simulated.index[0] == pd.Timedelta(step)
        expected = model.moments(hours).mean()
        assert_allclose(simulated.mean(), expected["mean"], rtol=0.06)
        assert_allclose((simulated == 0).mean(), expected["dry_probability"], atol=0.015)


def test_months_stay_in_place_across_blocks(hourly):
    model = BartlettLewis().fit(hourly[:"1993"].where(lambda x: x.index.month != 7, 0.0))
    simulated = model.sample(30, start="2001-03-20 07:00", random_state=0)
    totals = simulated.groupby(simulated.index.month).sum()
    assert totals[7] == 0 and totals.drop(7).min() > 0
    pieces = model.iter_samples(30, 7, start="2001-03-20 07:00", random_state=0)
    assert_array_equal(pd.concat(pieces), simulated)


def test_daily_data_gives_each_month_its_mean_and_its_dry_days(hourly):
    rain = hourly.resample("D").sum().mask(lambda x: np.arange(len(x)) % 50 == 0)
    found, months = BartlettLewis().fit(rain).moments(24), rain.dropna().groupby(lambda t: t.month)
    assert_allclose(found["mean"], months.mean())
    assert_allclose(found["dry_probability"], months.agg(lambda x: (x == 0).mean()), atol=0.025)


def test_the_score_prefers_the_process_that_made_the_record(hourly, model):
    record = hourly["2000":]
    assert model.score(record) > 2 * model.score(record) > model.score(3 * record)
    assert model.score(record) > BartlettLewis([48, 96]).fit(hourly).score(record)


def test_what_cannot_be_fitted_is_refused(hourly):
    for scales in ([24], [0.5, 1], [1, 1000], "1h", [-1, 2]):
        with pytest.raises(ValueError, match="scales"):
            BartlettLewis(scales).fit(hourly[:"1990"])
    with pytest.raises(ValueError, match="one site"):
        BartlettLewis().fit(pd.DataFrame({"a": hourly, "b": hourly}))
    with pytest.raises(ValueError, match="no value in April"):
        BartlettLewis().fit(hourly[:"1990-03"])
    with pytest.raises(ValueError, match="daily or finer"):
        BartlettLewis().fit(hourly.resample("7D").sum())


def test_elmdon(shared):
    rain = read_dated(shared / "data" / "other" / "elmdon_hourly.csv").iloc[:, 0]
    model, recorded = BartlettLewis().fit(rain), measured_moments(rain)
    for found in (model.moments(HOURS), measured_moments(model.sample(200, random_state=0))):
        assert_close(found, recorded, 0.03, 0.1, 0.06)
    simulated = model.sample(500, random_state=0)
    assert_allclose(annual_maxima(simulated), annual_maxima(rain), rtol=0.15)
