import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

from skcopula.datasets import load_fort_collins
from skcopula.weather import KNNWeather
from skcopula.weather.knn import kernels
from skcopula.weather.knn.estimator import _crps
from tests.weather.helpers import markov_rain

pytestmark = pytest.mark.usefixtures("short_pilot")


@pytest.fixture
def short_pilot(shorten_pilot):
    for purpose in ("resampling", "tilts", "swings"):
        shorten_pilot(purpose, 100)


@pytest.fixture(scope="module")
def record():
    return load_fort_collins()["1970":]


def anomalies(frame):
    return frame - frame.groupby(frame.index.month).transform("mean")


def test_the_search_finds_the_nearest_neighbours():
    rng, n, k = np.random.default_rng(0), 300, 12
    wetness, traits = np.sort(rng.random(n)), rng.random((n, 2))
    pools = np.array([0, n]), np.array([k]), np.arange(n, dtype=np.int32), np.arange(n)
    levels, queries = rng.uniform(-0.1, 1.1, 50), rng.random((50, 2))
    found = kernels.neighbours((*pools, wetness, traits), np.zeros(50, int), levels, queries)
    ranks = np.searchsorted(wetness, levels)[:, None] - 0.5
    distances = ((np.arange(n) - ranks) / n) ** 2 + ((traits - queries[:, None]) ** 2).sum(axis=2)
    assert_array_equal(found, distances.argsort(axis=1)[:, :k])


def test_whole_complete_days_are_drawn_evenly_from_the_window(record):
    tagged = record.assign(tmin=record["tmin"] + np.arange(len(record)) * 1e-7)
    tagged.iloc[::7, 1] = np.nan
    simulated = KNNWeather(window=5).fit(tagged).sample(200, random_state=0)
    source = tagged.index[pd.Index(tagged["tmin"]).get_indexer(simulated["tmin"])]
    assert_array_equal(simulated, tagged.loc[source])
    assert simulated.notna().all().all() and (source.month == simulated.index.month).all()
    assert np.abs(source.day - simulated.index.day).max() <= 5 + 1  # for 29 February
    usage = np.bincount(source.day)[1:29] / (200 * 12)
    # A recorded day often follows its own yesterday, which the first of a month seldom can.
    assert_allclose(usage[1:], 1, atol=0.2)
    assert 0.7 < usage[0] < 1.2


def test_persistence_and_dependence_are_kept(record):
    model = KNNWeather().fit(record)
    ours, theirs = anomalies(model.sample(200, random_state=0)), anomalies(record)
    assert_allclose(ours.corr(), theirs.corr(), atol=0.03)
    for column in record:
        assert_allclose(ours[column].autocorr(), theirs[column].autocorr(), atol=0.07)
    assert "rain: prcp" in repr(model.summary())


def test_recent_wetness_carries_slow_swings():
    n_days = len(markov_rain(30))
    swings = signal.lfilter([0.15], [1, -0.99], np.random.default_rng(1).normal(size=n_days))
    rain = markov_rain(30, shift=swings)
    models = (KNNWeather(memory=m, calibrate=False).fit(rain) for m in (1, 30))
    short, long = (model.sample(300, random_state=0) for model in models)
    short, long, recorded = (
        (x > 0).groupby(x.index.year).mean().std() for x in (short, long, rain)
    )
    assert short < 0.6 * recorded < long < 1.2 * recorded


def test_many_sites_and_no_rain_at_all(record):
    rng, rain = np.random.default_rng(0), markov_rain(10)
    sites = pd.DataFrame({s: rain * (rng.random(len(rain)) < 0.8) for s in "abcdefgh"})
    simulated = KNNWeather().fit(sites).sample(200, random_state=0)
    assert_allclose((simulated > 0).mean(), (sites > 0).mean(), atol=0.015)
    assert_allclose(np.sign(simulated["a"]).autocorr(), np.sign(sites["a"]).autocorr(), atol=0.03)
    ours = anomalies(KNNWeather().fit(record["tmax"]).sample(100, random_state=0))
    assert_allclose(ours.autocorr(), anomalies(record["tmax"]).autocorr(), atol=0.04)


def test_a_covariate_picks_the_years():
    index = pd.Series(np.resize([-1.0, 1], 30), pd.date_range("1950", periods=30, freq="YS"))
    effect = index.to_numpy()[markov_rain(30).index.year - 1950]
    rain = markov_rain(30, log_scale=0.5 * effect)
    model = KNNWeather().fit(rain, covariates=index.rename("enso"))
    for value in (-1, 1):
        simulated = model.sample(100, covariates={"enso": value}, random_state=0)
        assert_allclose(simulated.mean(), rain[effect == value].mean(), rtol=0.1)


def test_perturbation_exceeds_the_record_and_keeps_its_rules(record):
    plain, noisy = (
        KNNWeather(perturbation=size).fit(record).sample(300, random_state=0) for size in (0, 0.3)
    )
    assert (plain.max() <= record.max()).all() and (noisy.max() > record.max()).all()
    assert (noisy["prcp"] >= 0).all() and (noisy["tmin"] <= noisy["tmax"]).all()
    assert_allclose(noisy.mean(), plain.mean(), rtol=0.04, atol=0.05)
    assert_allclose((noisy["prcp"] == 0).mean(), (record["prcp"] == 0).mean(), atol=0.005)


def test_the_score_is_the_crps_and_prefers_enough_neighbours(record):
    members, weights = np.array([[3.0, 0, 1]]), np.array([[0.5, 0.3, 0.2]])
    pairs = weights @ np.abs(members - members.T) @ weights.T
    expected = weights @ np.abs(members - 2).T - pairs / 2
    assert_allclose(_crps(members, weights, np.array([2.0])), expected[0])
    one, many = (KNNWeather(k).fit(record[:"1989"]).score(record["1990":]) for k in (1, 20))
    assert one < many < 0


@pytest.mark.parametrize(
    "bad", [{"n_neighbors": 0}, {"window": -1}, {"memory": 0}, {"perturbation": -1}, {"rain": "x"}]
)
def test_bad_settings_are_named(record, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        KNNWeather(**bad).fit(record)


def test_rain_is_known_by_its_name_or_else_by_its_zeros(record):
    sunny = record.assign(sun=record["tmax"].clip(lower=10) - 10)
    assert KNNWeather().fit(sunny).is_rain_.tolist() == [True, False, False, False]
    unnamed = record.set_axis(list("abc"), axis=1)
    assert KNNWeather().fit(unnamed).is_rain_.tolist() == [True, False, False]
    with pytest.raises(ValueError, match="'a' is -1 on 1980-01-01"):
        KNNWeather().fit(unnamed["a"].mask(record.index == "1980-01-01", -1.0))


def test_a_month_without_complete_days_is_named(record):
    with pytest.raises(ValueError, match=r"June has none.*'tmin'"):
        KNNWeather().fit(record.assign(tmin=record["tmin"].mask(record.index.month == 6)))


def temperatures(n_years, yearly_sd, seed=0):
    """Return two temperatures that persist from day to day; the second has warm and cold years."""
    rng, days = np.random.default_rng(seed), pd.date_range("1950", f"{1949 + n_years}-12-31")
    daily = signal.lfilter([2], [1, -0.6], rng.normal(size=(len(days), 2)), axis=0)
    years = yearly_sd * rng.normal(size=n_years)[days.year - 1950]
    return pd.DataFrame({"tmax": 30 + daily[:, 0], "tmin": daily[:, 1] + years}, days)


def test_years_vary_as_recorded_and_every_day_is_still_a_recorded_one(shorten_pilot):
    shorten_pilot("tilts", 400)
    record = temperatures(20, 0.8)
    plain, tilted = (
        KNNWeather(calibrate=on).fit(record).sample(300, random_state=0) for on in (False, True)
    )
    spread = [x.groupby(x.index.year).mean().std() for x in (record, plain, tilted)]
    assert spread[1]["tmin"] < 0.65 * spread[0]["tmin"]
    assert_allclose(spread[2], spread[0], rtol=0.15)
    assert_allclose(tilted.std(), record.std(), rtol=0.05)
    assert pd.MultiIndex.from_frame(tilted).isin(pd.MultiIndex.from_frame(record)).all()


def test_a_forecast_goes_on_from_the_last_day_and_from_a_warm_year():
    record = temperatures(20, 0.8)
    model, history = KNNWeather().fit(record), record["1968":"1969-06-30"] * [1, 0]

    warm, cold = (
        model.forecast(history + np.array([0, shift]), 90, 150, random_state=0) for shift in (1, -1)
    )
    assert 0.8 < (warm - cold)["tmin"].mean() < 2
    for gap in (0, np.nan):
        days = pd.date_range("1970-01-15", periods=24, freq="15D")
        histories = (pd.DataFrame({"tmax": 34.0, "tmin": gap}, [day]) for day in days)
        tomorrow = [model.forecast(x, 1, 20, random_state=0)["tmax"].mean() for x in histories]
        assert np.mean(tomorrow) == pytest.approx(30 + 0.6 * 4, abs=0.6)


def test_a_network_without_a_complete_day_keeps_its_climate():
    rng, days = np.random.default_rng(0), pd.date_range("1950", "1969-12-31")
    field = 0.8 * rng.normal(size=(len(days), 1)) + 0.6 * rng.normal(size=(len(days), 6))
    field += 0.3 * (days.year.to_numpy() < 1960)[:, None]  # a wet decade, which some gauges miss
    whole = pd.DataFrame(np.maximum(field - 0.4, 0) * np.arange(5, 11), days, list("abcdef"))
    record = whole.mask(rng.random(whole.shape) < 0.05)
    record.loc[:"1959", ["a", "b"]] = record.loc["1960":, "c"] = np.nan
    simulated = KNNWeather().fit(record).sample(200, random_state=0)
    assert_allclose(simulated.mean(), whole.mean(), rtol=0.08)
    miss = (simulated.corr() - whole.corr()).abs()
    # Gauges that never overlap are tied only through the others.
    assert miss.drop("c").drop(columns="c").max().max() < 0.06 and miss["c"].max() < 0.15
    with pytest.raises(ValueError, match="'a' and 'c' overlap on only 0 days"):
        KNNWeather().fit(record[["a", "c"]])
