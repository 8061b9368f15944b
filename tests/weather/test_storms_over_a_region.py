import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skcopula.weather import BootstrapEnsemble, SpaceTimeStorms, check_simulation, site_grid
from tests.helpers import read_dated, reloaded
from tests.weather.storm_fields import KM, drifting_discs, known_storms, square_grid

GEOMETRY = [120, 8, 2, 30, 60]
GAUGES = pd.DataFrame(
    {"lon": KM * np.array([0, 6, 30, 10, 90]), "lat": KM * np.array([0, 3, 20, -40, 50])},
    list("abcde"),
)


@pytest.fixture(scope="module")
def truth():
    model = known_storms(GAUGES, GEOMETRY)
    model.storm_shares_[:] = [1, 1, 1.2, 0.8, 1]
    model.rain_factors_[:] = np.array([1, 0.9, 1.5, 0.6, 1])[:, None]
    return model


@pytest.fixture(scope="module")
def hourly(truth):
    return truth.sample(120, start="1901", step="1h", random_state=0)


@pytest.fixture(scope="module")
def daily(hourly):
    return hourly[:"1930"].resample("D").sum()


@pytest.fixture(scope="module")
def model(daily):
    return SpaceTimeStorms().fit(daily, sites=GAUGES)


def pair_correlations(rain, lag=0):
    values, n = rain.to_numpy(), rain.shape[1]
    matrix = np.corrcoef(values.T, np.roll(values, -lag, axis=0).T)[:n, n:]
    return matrix[np.triu_indices(n, 1)]


@pytest.mark.parametrize(("hours", "n_years"), [(1, 400), (6, 1500), (24, 1500)])
def test_closed_form_correlations_agree_with_a_long_simulation(truth, hours, n_years):
    rain = truth.sample(n_years, step=f"{hours}h", random_state=0)
    for lag in (0, 1, -1, 3):
        expected = truth.correlations(hours, hours * lag)[1]
        assert_allclose(pair_correlations(rain, lag), expected, atol=0.012)


def test_every_point_sees_the_point_process(truth, hourly):
    assert_allclose(hourly.mean() / truth.moments(1)["mean"].mean(), [1, 0.9, 1.5, 0.6, 1], 0.03)
    for hours in (1, 24):
        x, expected = hourly[["a", "e"]].resample(f"{hours}h").sum(), truth.moments(hours).mean()
        assert_allclose(x.std(), expected["sd"], rtol=0.03)
        assert_allclose(x.skew(), expected["skewness"], rtol=0.1)
        assert_allclose((x == 0).mean(), expected["dry_probability"], atol=0.006)


def test_velocity_and_cell_size_are_recovered_from_an_hourly_grid():
    grid = square_grid(7, 5.0)
    rain = known_storms(grid, GEOMETRY).sample(4, step="1h", random_state=0)
    model = SpaceTimeStorms().fit(rain, sites=grid)
    found = model.params_.median()
    assert_allclose(found[["cell_radius", "speed"]], [8, 30], rtol=0.2)
    assert found["direction"] == pytest.approx(60, abs=6)
    assert "not determine" not in str(model.summary())


def test_the_motion_of_another_process_is_recovered():
    grid = square_grid(5, 7.0)
    rain = drifting_discs(grid, 2, (-15.0, 20.0), 10.0, life=2.0)
    found = SpaceTimeStorms().fit(rain, sites=grid).params_.median()
    assert found["speed"] == pytest.approx(25, rel=0.3)  # cells that are born whole look faster
    assert found["direction"] == pytest.approx(323, abs=10)


def test_daily_gauges_keep_their_means_dry_days_and_correlations(model, daily):
    simulated = model.sample(400, random_state=0)
    assert_allclose(simulated.mean(), daily.mean(), rtol=0.03)
    assert_allclose((simulated == 0).mean(), (daily == 0).mean(), atol=0.015)
    assert_allclose(simulated.corr(), daily.corr(), atol=0.04)
    text = str(model.summary())
    assert "not determine speed" in text and "not determine cell_radius" in text


def test_a_gauge_that_is_read_early_is_found(hourly):
    rain = hourly[:"1920"].assign(b=hourly["b"].shift(15)).resample("D").sum()
    model = SpaceTimeStorms(velocity=(26, 15)).fit(rain, sites=GAUGES)
    assert_allclose(model.early_hours_, [0, 15, 0, 0, 0], atol=1.5)
    assert_allclose(model.params_[["speed", "direction"]], [[30, 60]] * 12, atol=0.1)
    assert_allclose(model.sample(200, random_state=0).corr(), rain.corr(), atol=0.06)
    assert model.sample(20, step="12h", random_state=0).corr().loc["a", "b"] > 0.7


def test_other_points_are_like_the_gauges_near_them(model):
    points = pd.concat([GAUGES.loc[["c", "d"]], site_grid([KM * 20], [-KM * 10])])
    moved = reloaded(model.at(points))
    assert_allclose(moved.rain_factors_[:2], model.rain_factors_[2:4], rtol=1e-4)
    means = moved.sample(200, random_state=0).mean()
    assert means["d"] < means[0] < means["c"]
    assert_array_equal(
        pd.concat(moved.iter_samples(9, 2, random_state=0)), moved.sample(9, random_state=0)
    )


def test_a_grid_is_simulated_in_bounded_memory(model):
    moved, peaks = model.at(square_grid(8, 4.0)), []
    for n_years in (8, 24):
        tracemalloc.start()
        assert all(x.shape[1] == 64 for x in moved.iter_samples(n_years, 1, step="1h"))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0] < 1e8


def test_a_forecast_carries_a_storm_downwind(hourly):
    model = SpaceTimeStorms().fit(hourly[:"1905"], sites=GAUGES)
    history = 0 * hourly["1950-05-01":"1950-05-03"]
    history.iloc[-1, [0, 1, 3]] = 1.0
    wet = (model.forecast(history, 6, 400, random_state=0) > 0).groupby("date").mean()
    assert wet["a"].iloc[0] > 0.5 and wet["e"].iloc[0] + 0.15 < wet["e"].iloc[4]
    dry = model.at(square_grid(6, 4.0)).forecast(0 * history, 3, 400, random_state=0)
    assert dry.shape == (1200, 36) and dry.mean().mean() < 0.7 * hourly["a"].mean()


def test_ensembles_checks_and_scores(model, daily):
    ensemble = reloaded(BootstrapEnsemble(SpaceTimeStorms(), 2).fit(daily[:"1906"], sites=GAUGES))
    assert ensemble.at(square_grid(2, 5.0)).sample(step="6h", start="2001").shape == (1460, 4)
    failures = check_simulation(model, daily, n_simulations=40, random_state=0).failures
    assert not {"monthly means", "wet days"} & set(failures)
    unrelated = daily.apply(lambda x: np.roll(x, 1461 * "abcde".index(x.name)))
    assert model.score(daily) > 3 * model.score(daily) > model.score(unrelated)


def test_gaps_dry_months_and_an_off_season(daily):
    rain = daily[daily.index.month.isin([11, 12, 1, 2])].copy()
    rain[rain.index.month == 12] = 0.0
    rain.loc[rain.index.month == 1, "d"] = 0.0
    rain.loc[:"1915", "a"] = np.nan
    model = SpaceTimeStorms().fit(rain, sites=GAUGES)
    simulated = model.sample(500, random_state=0)
    assert not simulated[simulated.index.month == 12].any(axis=None)
    assert_allclose(simulated.mean(), rain.mean(), rtol=0.06)
    assert np.isfinite(model.score(rain)) and str(model.summary())


def test_what_cannot_be_fitted_is_refused(daily):
    with pytest.raises(ValueError, match="sites="):
        SpaceTimeStorms().fit(daily)
    with pytest.raises(ValueError, match="BartlettLewis"):
        SpaceTimeStorms().fit(daily["a"], sites=GAUGES)
    for velocity in (30, (0, 0), (1, np.nan), ("a", "b")):
        with pytest.raises(ValueError, match="velocity"):
            SpaceTimeStorms(velocity=velocity).fit(daily, sites=GAUGES)
    apart = daily[["a", "b"]].assign(a=daily["a"][:"1910"], b=daily["b"]["1912":])
    with pytest.raises(ValueError, match="same times"):
        SpaceTimeStorms().fit(apart, sites=GAUGES)


def test_campania(shared):
    rain = read_dated(shared / "data" / "other" / "campania_prcp.csv")
    sites = pd.read_csv(shared / "data" / "other" / "campania_stations.csv", index_col=0)
    simulated = SpaceTimeStorms().fit(rain, sites=sites).sample(500, random_state=0)
    assert_allclose(simulated.mean(), rain.mean(), rtol=0.05)
    assert np.abs(simulated.corr() - rain.corr()).to_numpy()[np.triu_indices(15, 1)].mean() < 0.08
