"""Networks of gauges: seasons, storms, unequal coverage, and what a history leaves."""

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose

from skcopula.weather import GLMRainfall
from tests.benchmarks import study_networks as study
from tests.benchmarks.study_generators import dry_spells, imputation_errors
from tests.weather.helpers import markov_rain

RAIN, SITES = study.storm_network(6, 1.5, 30)


@pytest.fixture(scope="module")
def model():
    return GLMRainfall(harmonics=2).fit(RAIN)


def test_seasons_strike_sites_together_and_storms_have_no_holes(model):
    row = study.compare_network(RAIN, model.sample(300, random_state=0))
    assert not study.misses(row) and abs(row["worst_wet"]) < 0.01
    alone = GLMRainfall(harmonics=2, windows=(), calibrate=False).fit(RAIN)
    assert study.compare_network(RAIN, alone.sample(300, random_state=0))["sums"] < -0.06


def test_real_networks(shared):
    for name, (rain, _) in study.networks(shared).items():
        simulated = GLMRainfall().fit(rain).sample(400, random_state=0)
        assert not study.misses(study.compare_network(rain, simulated)), name


def test_a_network_samples_what_it_scores():
    options = {"harmonics": 1, "windows": (10,), "criterion": None, "calibrate": False}
    model = GLMRainfall(**options).fit(RAIN.iloc[:, :3])
    assert model.score(RAIN.iloc[:, :3]) * (len(RAIN) - 1) == pytest.approx(model.loglik_, 1e-4)
    again = GLMRainfall(**options).fit(model.sample(150, random_state=0)).coefficients_
    z = (again["estimate"] - model.coefficients_["estimate"]) / again["std_error"]
    assert z.abs().max() < 4.5 and z.std() < 1.4


def test_showers_are_smaller_than_fronts():
    def summer(rain):
        return rain.index.month.isin([6, 7, 8])

    record = RAIN.iloc[:, :4].copy()
    record[summer(record)] = study.storm_network(4, 10, 30, seed=1)[0][summer(record)]
    simulated = GLMRainfall(harmonics=2).fit(record).sample(100, random_state=0)
    ours, theirs = (x.groupby(summer(x)).apply(study.mean_correlation) for x in (simulated, record))
    assert theirs[False] > theirs[True] + 0.2
    assert_allclose(ours, theirs, atol=0.05)


def test_unequal_coverage_loses_nothing_else():
    patchy = RAIN.mask(np.random.default_rng(0).random(RAIN.shape) < 0.05)
    patchy.loc[:"1997", ["g1", "g2", "g3", "g4"]] = np.nan
    model = GLMRainfall(harmonics=2).fit(patchy)
    assert model.n_obs_ == (patchy.notna() & patchy.shift().notna()).sum().sum()
    simulated = model.sample(300, random_state=0)
    row = study.compare_network(RAIN, simulated)
    assert row[["sums", "amounts", "occurrence", "holes"]].abs().max() < 0.03
    assert_allclose(np.sign(simulated).mean(), np.sign(patchy).mean(), atol=0.015)


def test_gauges_that_never_overlap_are_joined_by_distance_or_refused():
    apart = RAIN.assign(g0=RAIN["g0"][:"1994"], g1=RAIN["g1"]["1995":])
    with pytest.raises(ValueError, match=r"'g0' and 'g1' overlap on only 0 days.*sites="):
        GLMRainfall().fit(apart)
    with pytest.raises(ValueError, match="Too few gauges"):
        GLMRainfall().fit(apart[["g0", "g1"]], sites=SITES)
    simulated = GLMRainfall(harmonics=1).fit(apart, sites=SITES).sample(100, random_state=0)
    for measure in (np.sign, np.abs):
        assert_allclose(measure(simulated).corr(), measure(RAIN).corr(), atol=0.07)


def test_twins_and_strangers_are_stable():
    rain = markov_rain(20)
    record = pd.DataFrame({"a": rain, "twin": rain, "far": markov_rain(20, seed=1)})
    simulated = GLMRainfall(harmonics=1).fit(record).sample(300, random_state=0)
    assert_allclose(simulated.corr(), record.corr(), atol=0.05)
    assert_allclose(np.sign(simulated).mean(), np.sign(record).mean(), atol=0.01)


def test_workers_do_not_change_the_fit():
    record = RAIN.iloc[:2000, :2]
    with parallel_config("threading"):
        fits = [GLMRainfall(harmonics=1, calibrate=False, n_jobs=n).fit(record) for n in (1, 2)]
    assert fits[0].sample(random_state=0).equals(fits[1].sample(random_state=0))


def test_a_dry_spell_grows_harder_to_end():
    rng = np.random.default_rng(0)
    spells = np.minimum(rng.geometric(rng.beta(2.5, 4, 3000)), 150)
    values = np.concatenate([[*[0] * n, 1 + rng.exponential(5)] for n in spells])
    record = pd.Series(values, pd.date_range("1950", periods=len(values)))
    ours, chain = (
        dry_spells(GLMRainfall(**options).fit(record).sample(300, random_state=0))[1]
        for options in ({}, {"windows": ()})
    )
    assert ours == pytest.approx(dry_spells(record)[1], rel=0.1) and chain < 0.8 * ours


def test_a_long_tail_is_shortened():
    rain = markov_rain(40) ** 0.7
    simulated = GLMRainfall().fit(rain).sample(300, random_state=0)
    ours, theirs = (x.groupby(x.index.year).max().mean() for x in (simulated, rain))
    assert ours == pytest.approx(theirs, rel=0.12)


def test_impute_uses_the_days_before_and_after():
    def errors(record):
        model = GLMRainfall(harmonics=1, calibrate=False).fit(record)
        return imputation_errors(model, record["2004":])

    record = pd.DataFrame({"a": RAIN["g0"], "b": RAIN["g1"]})["1998":]
    # A gauge that is read a day late tells as much as one that is read on time.
    assert_allclose(errors(record.assign(b=record["b"].shift(1))), errors(record), atol=0.04)

    alone, gappy = GLMRainfall(calibrate=False).fit(record["a"]), record["a"].copy()
    gappy.iloc[1::5] = np.nan
    filled = np.squeeze(alone.impute(gappy))[gappy.isna()]
    assert filled.corr(record["a"]) > 0.45
    assert filled.mean() == pytest.approx(record["a"].mean(), rel=0.1)


def test_a_history_leaves_the_state_that_its_simulation_had(model):
    record = model._read(RAIN[:"1981"], None)[0]
    rain, past = model._network.simulate(record, None, np.random.default_rng(0))
    history = model._read(pd.DataFrame(rain.T, RAIN[:"1981"].index, RAIN.columns), None)[0]
    found = model._states_after(history)(np.random.default_rng(1))[0]
    ahead, noise = record[:60], model._network.noise(60, np.random.default_rng(2))
    assert_allclose(*(model._network.run(ahead, noise, x)[0] for x in (found, past)), rtol=1e-4)


def test_a_gauge_that_was_not_read_is_forecast_from_its_neighbours(model):
    day = RAIN.loc["1990"].min(axis=1).idxmax()
    history = RAIN[:day]
    known, unread = (
        model.forecast(x, 1, 300, random_state=0)["g0"].mean()
        for x in (history, history.assign(g0=np.nan))
    )
    assert known > 2 * RAIN["g0"].mean() and unread == pytest.approx(known, rel=0.3)


def test_a_wet_year_so_far_stays_wet():
    rain = markov_rain(40)
    rain *= np.random.default_rng(0).lognormal(0, 0.4, 41)[
        (rain.index + pd.Timedelta(days=150)).year - 1950
    ]
    model = GLMRainfall("gamma", harmonics=1).fit(rain)
    history = markov_rain(2, seed=1)[:"1951-02-01"]
    dry, wet = (model.forecast(k * history, 60, 200, random_state=0).mean() for k in (0.6, 1.8))
    assert 1.5 < np.squeeze(wet / dry) < 3.3
