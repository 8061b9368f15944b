"""Rain at points without a gauge."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skcopula.weather import GLMRainfall, site_grid
from skcopula.weather.glm import points
from skcopula.weather.spatial import carry
from tests.benchmarks import study_networks as study
from tests.helpers import reloaded

RAIN, SITES = study.storm_network(13, 1.5, 20, seed=2)
HIDDEN = ["g0", "g1", "g2"]
GAUGES, TRUTH = RAIN.drop(columns=HIDDEN), RAIN[HIDDEN]


@pytest.fixture(scope="module")
def model():
    return GLMRainfall(harmonics=2).fit(GAUGES, sites=SITES)


@pytest.fixture(scope="module")
def there(model):
    return model.at(SITES.loc[HIDDEN])


def test_free_rain_is_like_that_of_hidden_gauges(there):
    simulated = there.sample(200, random_state=0)
    assert_allclose(simulated.mean(), TRUTH.mean(), rtol=0.1)
    assert_allclose(np.sign(simulated).mean(), np.sign(TRUTH).mean(), atol=0.02)
    assert_allclose(simulated.corr(), TRUTH.corr(), atol=0.08)
    assert abs(study.compare_network(TRUTH, simulated)["sums"]) < 0.08


def test_the_places_of_the_gauges_give_the_gauges_model(model):
    same = model.at(SITES.drop(HIDDEN))
    ours, theirs = (each.sample(150, random_state=0) for each in (same, model))
    assert_allclose(ours.mean(), theirs.mean(), rtol=0.05)
    assert_allclose(ours.corr(), theirs.corr(), atol=0.04)
    for method in ("mean", "draw"):
        assert_allclose(same.impute(GAUGES[:200], method, random_state=0), GAUGES[:200])


def test_conditioned_rain_follows_the_gauges_days(there):
    gauges, truth = GAUGES["1992":], TRUTH["1992":]
    mean, drawn = (there.impute(gauges, method, random_state=0) for method in ("mean", "draw"))
    assert mean.index.equals(gauges.index) and list(mean.columns) == HIDDEN
    regression = gauges @ np.linalg.lstsq(gauges, truth)[0]  # which has seen the hidden gauges
    assert_allclose((mean - truth).std(), (regression.to_numpy() - truth).std(), rtol=0.08)
    for found in (mean, drawn):
        assert_allclose(found.mean(), truth.mean(), rtol=0.12)
    assert_allclose(np.sign(drawn).mean(), np.sign(truth).mean(), atol=0.03)
    assert_allclose(gauges.corrwith(drawn["g0"]), gauges.corrwith(truth["g0"]), atol=0.08)


def test_a_threshold_and_covariates_reach_the_points():
    wave = pd.Series(np.sin(np.arange(len(RAIN)) / 300), RAIN.index, name="wave")
    record = GAUGES.iloc[:, :4].mul(np.exp(0.4 * wave), axis=0)
    model = GLMRainfall(harmonics=1, threshold=1.0).fit(record, covariates=wave, sites=SITES)
    there = model.at(SITES.loc[["g0"]])
    low, high = (there.sample(60, covariates={"wave": x}, random_state=0) for x in (-1, 1))
    assert np.log(high.mean() / low.mean()).item() == pytest.approx(0.8, abs=0.25)
    drawn = there.impute(record[:2000], "draw", random_state=0)
    assert low[low > 0].min().item() > 1 and drawn[drawn > 0].min().item() > 1
    assert_allclose(there.impute(record[:2000]).mean(), drawn.mean(), rtol=0.12)


def test_points_are_forecast_from_the_gauges_history(there):
    history = GAUGES[: GAUGES.loc["1990"].min(axis=1).idxmax()]
    assert (there.forecast(history, 1, 100, random_state=0).mean() > 2 * TRUTH.mean()).all()


def test_points_are_saved_and_described(there):
    assert reloaded(there).sample(random_state=0).equals(there.sample(random_state=0))
    assert "3 points" in str(there.summary()) and not hasattr(there, "score")


def test_batches_of_points_do_not_change_the_rain(model, there, monkeypatch):
    monkeypatch.setattr(points, "_BATCH", 2)
    batched = model.at(SITES.loc[HIDDEN]).sample(2, random_state=0)
    monkeypatch.undo()
    assert_allclose(batched, there.sample(2, random_state=0), rtol=1e-3)


def test_a_grid_is_simulated_in_bounded_memory(model):
    axis = np.linspace(0.2, 1.3, 20)
    grid = model.at(site_grid(axis, axis, np.full((20, 20), 500.0)))
    year = grid.sample(random_state=0)
    assert year[0].corr(year[1]) > year[0].corr(year[399]) + 0.1
    tracemalloc.start()
    for _ in grid.iter_samples(45, 1, random_state=0):
        pass
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150e6


def test_trentino_sites_left_out(shared):
    rain, sites = study.networks(shared)["trentino"]
    found = {}
    for name in rain.columns[::3]:
        model = GLMRainfall(calibrate=False).fit(rain.drop(columns=name), sites=sites)
        found[name] = model.at(sites.loc[[name]]).sample(100, random_state=0)[name].mean()
    assert (pd.Series(found) / rain.mean() - 1).abs().median() < 0.12


def test_the_textbook_model_has_points_too():
    there = GLMRainfall.textbook(1).fit(GAUGES, sites=SITES).at(SITES.loc[HIDDEN])
    assert_allclose(there.sample(100, random_state=0).mean(), TRUTH.mean(), rtol=0.1)


def test_a_point_between_unlike_gauges_gets_the_mean_that_is_carried_to_it():
    record = GAUGES.iloc[:, :6].copy()
    record.iloc[:, ::2] = record.iloc[:, ::2].shift(1)  # these follow the others by a day
    model = GLMRainfall(harmonics=1).fit(record, sites=SITES)
    there = model.at(SITES.loc[[*HIDDEN, *record]])
    carried = np.exp(carry(np.log(record.mean()), model.sites_, there.sites_))
    ratios = there.sample(1000, random_state=0).mean() / carried
    assert_allclose(ratios[HIDDEN], ratios.drop(HIDDEN).mean(), atol=0.04)
