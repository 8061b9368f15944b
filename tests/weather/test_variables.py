"""`WeatherGenerator` with many variables and sites, on weather from a known model."""

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

from skcopula.weather import (
    BootstrapEnsemble,
    GLMRainfall,
    HMMRainfall,
    WeatherGenerator,
    site_grid,
)
from tests.helpers import reloaded
from tests.weather.regions import (
    anomalies,
    correlation_misses,
    day_length,
    made_up_region,
    read_trentino,
)

pytestmark = pytest.mark.usefixtures("short_pilots")
RECORD, SITES = made_up_region(8, 12)
HEAT, STATION = RECORD[["tmax", "tmin"]], RECORD.xs("s0", axis=1, level="site")
RAIN_AND_HEAT = RECORD[["prcp", "tmax", "tmin"]]


def quick(rain="prcp", **options):
    return WeatherGenerator(rain, rain_generator=GLMRainfall(harmonics=1), harmonics=2, **options)


def at_sites(record, names):
    return record.loc[:, record.columns.get_level_values(1).isin(names)]


def persistence(days):
    return anomalies(days).apply(pd.Series.autocorr)


@pytest.fixture(scope="module")
def gauged():
    """Rain and temperatures, fitted without the sites s6 and s7."""
    record = at_sites(RAIN_AND_HEAT, SITES.index[:6])
    return record, quick().fit(record, sites=SITES)


def test_six_variables_keep_their_supports_and_go_together():
    record = at_sites(RECORD, ["s0", "s1"]).drop(columns=[("prcp", "s1"), ("wind", "s0")])
    simulated = reloaded(quick().fit(record)).sample(300, random_state=0)
    pd.testing.assert_index_equal(simulated.columns, record.columns)
    assert (simulated["tmin"] <= simulated["tmax"]).all(axis=None)
    assert simulated["wind"].min().item() > 0 and simulated["rh"].max().max() == 100
    for name, bound in [("sun", 0), ("rh", 100)]:
        assert_allclose(
            (simulated[name] == bound).mean(), (record[name] == bound).mean(), rtol=0.15
        )
    beyond = simulated["sun"].sub(day_length(simulated.index), axis=0)
    assert simulated["sun"].min().min() == 0 and (beyond > 0.5).mean().max() < 0.002
    assert_allclose(anomalies(simulated).std(), anomalies(record).std(), rtol=0.06)
    assert_allclose(persistence(simulated), persistence(record), atol=0.05)
    assert (anomalies(simulated).corr() - anomalies(record).corr()).abs().mean().max() < 0.03


def test_dependence_is_not_lost_behind_a_large_mass():
    shocks = np.random.default_rng(0).standard_normal((2, len(STATION)))
    one, other = signal.lfilter([0.6], [1, -0.8], shocks)
    record = pd.DataFrame(
        {"t": one, "x": np.maximum(0.8 * one + 0.6 * other - 0.3, 0)}, STATION.index
    )
    simulated = quick(None).fit(record).sample(100, random_state=0)
    for describe in (pd.DataFrame.corr, persistence, lambda days: (days == 0).mean()):
        assert_allclose(describe(simulated), describe(record), atol=0.04)


def test_the_density_of_a_variable_with_a_mass_is_that_of_its_draws():
    record = STATION[["sun"]]
    model, history = quick(None).fit(record), record[-400:-1]

    def density(value):
        return np.exp(model.score_samples(pd.concat([history, 0 * record[-1:] + value]))[-1])

    edges = np.linspace(0, 3.2, 161) ** 2
    middles = (edges[1:] + edges[:-1]) / 2
    chances = np.array(list(map(density, middles))) * np.diff(edges)
    assert density(0) + chances.sum() == pytest.approx(1, abs=0.02)
    draws = model.forecast(history, 1, 2000, random_state=0)["sun"]
    assert (draws == 0).mean() == pytest.approx(density(0), abs=0.04)
    assert draws.mean() == pytest.approx(chances @ middles, abs=0.25)


def test_supports_come_from_names_or_from_the_user():
    rng = np.random.default_rng(0)
    record = STATION[["tmax"]].assign(
        rh=96 - STATION["wind"], x=95 - STATION["sun"] * rng.random(len(STATION)) - STATION["wind"]
    )
    record["oktas"] = (8 - STATION["sun"]).round().clip(0, 8)
    model = quick(None, support={"x": (0, 95)}).fit(record)
    assert [(s.lower, s.upper) for s in model.supports_[1:]] == [(0, 100), (0, 95), (0, 8)]
    simulated = model.sample(60, random_state=0)
    assert simulated["x"].max() < 95
    shares = (
        days["oktas"].value_counts(normalize=True).sort_index() for days in (simulated, record)
    )
    pd.testing.assert_series_equal(*shares, atol=0.015)
    with pytest.raises(ValueError, match=r"'x' has the value .* outside"):
        quick(None, support={"x": (0, 90)}).fit(record)


def test_three_temperatures_stay_in_order_and_any_unit_or_n_jobs_gives_the_same_model():
    record = at_sites(HEAT, ["s0", "s1"])["1986":].copy()
    for site in ("s0", "s1"):
        share = np.random.default_rng(0).beta(2, 2, len(record))
        record["tavg", site] = share * record["tmax", site] + (1 - share) * record["tmin", site]
    record.iloc[300:900, 0] = np.nan
    simulated = quick(None).fit(record).sample(30, random_state=0)
    assert (simulated["tmin"] <= simulated["tavg"]).all(axis=None)
    assert (simulated["tavg"] <= simulated["tmax"]).all(axis=None)
    for scale, shift in [(1.8, 32), (1, 273.15)]:
        other = quick(None).fit(scale * record + shift).sample(30, random_state=0)
        assert_allclose((other - shift) / scale, simulated, atol=1e-3)
    with parallel_config("threading"):
        assert_array_equal(quick(None, n_jobs=2).fit(record).sample(30, random_state=0), simulated)


def test_gaps_and_sites_that_never_overlap():
    truth = at_sites(HEAT, SITES.index[:5])
    record = truth.mask(np.random.default_rng(0).random(truth.shape) < 0.08)
    record.loc["1986":, (slice(None), "s0")] = record.loc[:"1985", (slice(None), "s1")] = np.nan
    model = quick(None).fit(record, sites=SITES)
    simulated = model.sample(60, random_state=0)
    assert (anomalies(simulated).corr() - anomalies(truth).corr()).abs().max(axis=None) < 0.08
    assert np.isfinite(model.score_samples(record)).mean() > 0.99

    mean, draw = model.impute(record), model.impute(record, "draw", random_state=0)
    for filled in (mean, draw):
        assert filled.where(record.notna()).equals(record) and filled.notna().all(axis=None)
        assert (filled["tmin"] <= filled["tmax"]).all(axis=None)
    errors = [(x - truth)[record.isna()].pow(2).mean() ** 0.5 for x in (mean, draw)]
    assert (errors[0] < 0.55 * anomalies(truth).std()).all()
    # A draw is as far from the mean as the truth is.
    assert_allclose(errors[1] / errors[0], 2**0.5, rtol=0.15)


def test_a_gap_is_filled_from_the_days_on_both_sides():
    series = signal.lfilter([0.6], [1, -0.8], np.random.default_rng(0).normal(size=len(STATION)))
    truth = pd.DataFrame({"t": series}, STATION.index)
    gappy = truth.mask((np.arange(len(truth)) % 10 == 5)[:, None])
    errors = (quick(None).fit(truth).impute(gappy) - truth)[gappy.isna()]
    assert errors["t"].std() == pytest.approx(0.6 / np.sqrt(1 + 0.8**2), rel=0.1)


def test_a_forecast_goes_on_from_the_last_days_and_from_a_warm_year():
    series = signal.lfilter([0.6], [1, -0.8], np.random.default_rng(0).normal(size=len(STATION)))
    record = pd.DataFrame({"t": series}, STATION.index)
    history = record[:-100].copy()
    history.iloc[-5:] = 1.0
    days = quick(None).fit(record).forecast(history, 2, 500, random_state=0)["t"].groupby(level=-1)
    assert_allclose(days.mean(), [0.8, 0.64], atol=0.15)
    assert_allclose(days.std(), [0.6, 0.77], rtol=0.15)

    record["t"] += 1.5 * np.sin(np.arange(len(record)) / 350)
    model = quick(None).fit(record)
    warm, cold = (model.forecast(record[:end], 120, 100, random_state=0) for end in (2750, 3850))
    assert warm["t"].groupby(level=-1).mean()[60:].mean() > 0.6
    assert cold["t"].groupby(level=-1).mean()[60:].mean() < -0.6


def test_sites_go_together_in_days_and_months(gauged):
    record, model = gauged
    ours, theirs = anomalies(model.sample(100, random_state=0)), anomalies(record)
    assert correlation_misses(ours, theirs).drop("prcp, prcp").max() < 0.03
    assert_allclose(
        persistence(ours[["tmax", "tmin"]]), persistence(theirs[["tmax", "tmin"]]), atol=0.03
    )
    months = (x.groupby([x.index.year, x.index.month]).mean() for x in (ours, theirs))
    assert correlation_misses(*months)[["tmax, tmax", "tmax, tmin"]].max() < 0.07
    assert "prcp at 6 sites" in str(model.summary())


def test_free_weather_at_points_left_out(gauged):
    points = reloaded(gauged[1].at(SITES.loc[["s5", "s6", "s7"]]))
    simulated = points.sample(100, random_state=0)
    truth = RAIN_AND_HEAT[simulated.columns]
    heat = simulated[["tmax", "tmin"]]
    assert_allclose(heat.mean(), truth[heat.columns].mean(), atol=0.4)
    assert_allclose(simulated["prcp"].mean(), truth["prcp"].mean(), rtol=0.2)
    assert_allclose(anomalies(heat).std(), anomalies(truth[heat.columns]).std(), rtol=0.06)
    assert_allclose(persistence(heat), persistence(truth[heat.columns]), atol=0.04)
    assert correlation_misses(anomalies(simulated), anomalies(truth))["all"] < 0.04
    assert (heat["tmin"] <= heat["tmax"]).all(axis=None)
    assert not hasattr(points, "score") and "3 other points" in str(points.summary())


def test_points_follow_the_gauges_days_and_histories(gauged):
    record, model = gauged
    record, points = record["1988":], model.at(SITES.loc[["s5", "s6", "s7"]])
    mean, draw = points.impute(record), points.impute(record, "draw", random_state=0)
    for found in (mean, draw):
        assert_allclose(at_sites(found, ["s5"]), at_sites(record, ["s5"]), atol=0.01)
    truth = at_sites(HEAT["1988":], ["s6", "s7"])
    errors = [(x[truth.columns] - truth).std() for x in (mean, draw)]
    assert (errors[0] < 0.5 * anomalies(truth).std()).all()
    assert_allclose(errors[1] / errors[0], 2**0.5, rtol=0.2)

    hottest = anomalies(record)["tmax"].mean(axis=1).idxmax()
    here, there = (x.forecast(record[:hottest], 1, 200, random_state=0) for x in (model, points))
    assert here["tmax", "s5"].mean() == pytest.approx(there["tmax", "s5"].mean(), abs=0.7)
    usual = HEAT["tmax", "s6"][HEAT.index.day_of_year == hottest.day_of_year].mean()
    assert there["tmax", "s6"].mean() > usual + 3


def test_a_grid_has_every_variable_within_its_support():
    record = at_sites(RECORD[["tmax", "rh"]], SITES.index[:3])["1987":].copy()
    record["wind", "s0"] = RECORD["wind", "s0"]
    model = quick(None).fit(record, sites=SITES)
    grid = site_grid([11.2, 11.5, 11.8], [46.3, 46.6], [[100, 700, 1400]] * 2)
    with pytest.warns(UserWarning, match=r"'wind' was measured only at \['s0'\]"):
        cells = model.at(grid)
    simulated = cells.sample(20, random_state=0)
    assert simulated.columns.tolist() == [(v, k) for v in ("tmax", "rh", "wind") for k in range(6)]
    assert_allclose(np.diff(simulated["tmax"].mean()[:3]), [-3.9, -4.55], atol=0.5)
    assert (simulated["rh"].max() == 100).all() and (simulated["wind"] > 0).all(axis=None)
    assert pd.concat(cells.iter_samples(20, 7, random_state=0)).equals(simulated)


def test_an_ensemble_of_a_region_moves_to_points():
    record = at_sites(HEAT, SITES.index[:3])["1987":]
    ensemble = BootstrapEnsemble(quick(None), 2, random_state=0).fit(record, sites=SITES)
    simulated = ensemble.at(SITES.loc[["s1"]]).sample(30, random_state=0)
    assert_allclose(simulated.mean(), record[simulated.columns].mean(), atol=0.7)


def test_bad_regions_are_named():
    two = at_sites(RAIN_AND_HEAT, ["s0", "s1"])["1988":]
    swapped, apart = two.copy(), two[[("tmax", "s0"), ("tmax", "s1")]].copy()
    swapped["tmax", "s1"], swapped["tmin", "s1"] = two["tmin", "s1"], two["tmax", "s1"]
    apart.iloc[:730, 0] = apart.iloc[730:, 1] = np.nan
    for model, record, message in [
        (quick(), two.swaplevel(axis=1), "swaplevel"),
        (quick(), two[["tmax"]], "None if it has no rain"),
        (quick(), swapped, "above 'tmin' at some sites"),
        (quick(None), apart, "overlap on only 0 days"),
        (
            quick(),
            apart.droplevel(0, axis=1)
            .set_axis(["prcp", "t"], axis=1)
            .assign(prcp=two["prcp", "s0"][730:]),
            "any rain is known",
        ),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(record)
    with pytest.raises(ValueError, match="Fit it with sites="):
        quick(None).fit(two[["tmax"]]).at(SITES)
    assert not hasattr(WeatherGenerator(rain_generator=HMMRainfall()), "at")


def test_trentino(shared):
    record, sites = read_trentino(shared)
    simulated = WeatherGenerator().fit(record, sites=sites).sample(150, random_state=0)
    ours, theirs = anomalies(simulated), anomalies(record)
    assert correlation_misses(ours, theirs)["all"] < 0.05
    years = [x["tmax"].mean(axis=1).groupby(x.index.year).mean().std() for x in (ours, theirs)]
    assert 0.85 < years[0] / years[1] < 1.15
