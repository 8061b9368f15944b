import tracemalloc

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special, stats
from sklearn.model_selection import GridSearchCV

from skcopula.datasets import load_fort_collins
from skcopula.weather import GLMRainfall
from tests.benchmarks import study_generators as study
from tests.benchmarks.bench_generators import textbook_designs
from tests.helpers import reloaded
from tests.weather.helpers import markov_rain


@pytest.fixture(scope="module")
def fort_collins():
    return load_fort_collins()["prcp"]


@pytest.fixture(scope="module")
def default(fort_collins):
    return GLMRainfall().fit(fort_collins)


@pytest.fixture(scope="module")
def rain():
    return markov_rain(20)


def test_the_textbook_model_equals_statsmodels(fort_collins):
    # No transition may be counted across the missing year.
    rain = fort_collins["1950":].mask(lambda x: x.index.year == 1970)
    model = GLMRainfall.textbook().fit(rain.dropna())
    (wet, chain), (amounts, season) = textbook_designs(rain)
    logit = sm.GLM(wet, chain, sm.families.Binomial()).fit(tol=1e-13)
    gamma = sm.GLM(amounts, season, sm.families.Gamma(sm.families.links.Log())).fit(tol=1e-13)
    ours = model.coefficients_
    np.testing.assert_allclose(ours.loc["occurrence", "estimate"], logit.params, atol=1e-6)
    np.testing.assert_allclose(ours.loc["occurrence", "std_error"], logit.bse, rtol=1e-3)
    np.testing.assert_allclose(ours.loc["amount", "estimate"][:-1], gamma.params, atol=1e-6)
    shape, _, _ = stats.gamma.fit(amounts / gamma.mu, floc=0)
    amount_loglik = stats.gamma.logpdf(amounts, shape, scale=gamma.mu / shape).sum()
    assert model.loglik_ == pytest.approx(logit.llf + amount_loglik, abs=1e-4)
    assert model.n_obs_ == len(wet) == rain.count() - 2


def test_parameters_and_an_enso_effect_are_recovered():
    months = pd.date_range("1950", "2029-12-01", freq="MS")
    oni = pd.Series(0.5 + 1.2 * np.sin(np.arange(len(months)) / 7), months, name="oni")
    centred = oni.asof(pd.date_range("1950", "2029-12-31")).to_numpy() - oni.mean()
    rain = markov_rain(80, shift=-0.3 * centred, log_scale=0.15 * centred)
    model = GLMRainfall("gamma", criterion="bic").fit(rain, covariates=oni)
    truth = {
        "occurrence": {"intercept": -1.2, "cos_1": 0.8, "sin_1": 0, "wet_1": 1.3, "oni": -0.3},
        "amount": {
            "intercept": 1.8,
            "cos_1": 0,
            "sin_1": 0.3,
            "oni": 0.15,
            "shape:sigma": 0.8**-0.5,
        },
    }
    for part, expected in truth.items():
        found = model.coefficients_.loc[part]
        assert list(found.index) == list(expected)
        assert ((found["estimate"] - pd.Series(expected)).abs() < 3 * found["std_error"]).all()
    for level in (-0.5, 1.5):
        change = level - oni.mean()
        simulated = model.sample(500, covariates={"oni": level}, random_state=0)
        expected = markov_rain(250, shift=-0.3 * change, log_scale=0.15 * change)
        assert (simulated > 0).mean() == pytest.approx((expected > 0).mean(), abs=0.012)
        assert simulated.mean() == pytest.approx(expected.mean(), rel=0.06)


def test_a_covariate_may_act_in_one_season_only():
    days = pd.date_range("1950", "1989-12-31")
    oni = pd.Series(3 * np.sin(np.arange(len(days)) / 200), days, name="oni")
    winter = (1 + np.cos(2 * np.pi * days.day_of_year.to_numpy() / 365)) / 2
    rain = markov_rain(40, log_scale=0.2 * winter * oni.to_numpy())
    model = GLMRainfall("gamma", criterion="bic").fit(rain, covariates=oni)
    found = model.coefficients_.loc["amount", "estimate"]
    assert found[["oni", "oni:cos_1"]].tolist() == pytest.approx([0.1, 0.1], abs=0.03)
    high, low = (model.sample(200, covariates={"oni": x}, random_state=0) for x in (2, -2))
    ratio = high.groupby(high.index.month).mean() / low.groupby(low.index.month).mean()
    assert np.log(ratio[[1, 7]]).tolist() == pytest.approx([0.8, 0], abs=0.2)


def test_simulation_follows_the_fitted_regressions(fort_collins):
    options = {"harmonics": 2, "order": 3, "criterion": None, "calibrate": False, "threshold": 0.3}
    model = GLMRainfall(**options).fit(fort_collins)
    again = GLMRainfall(**options).fit(model.sample(400, random_state=0)).coefficients_
    z = (again["estimate"] - model.coefficients_["estimate"]) / again["std_error"]
    assert z.abs().max() < 4 and z.std() < 1.4


@pytest.mark.parametrize("criterion", ["aic", "bic", "lrt"])
def test_terms_are_kept_by_their_likelihood_ratio(rain, criterion):
    model = GLMRainfall("gamma", criterion=criterion, calibrate=False).fit(rain)
    tests = model.tests_.loc["occurrence"]
    hurdle = {"aic": 2 * tests.df, "bic": np.log(model.n_obs_) * tests.df}
    hurdle["lrt"] = stats.chi2.isf(0.05, tests.df)
    assert (tests["kept"] == (tests["statistic"] > hurdle[criterion])).all()
    assert "wet_1" in model.coefficients_.loc["occurrence"].index and not tests["kept"].all()


def test_a_test_statistic_is_twice_the_loss_in_likelihood(rain):
    def fit(order):
        plain = {"harmonics": 0, "windows": (), "amount_memory": False, "calibrate": False}
        return GLMRainfall(order=order, criterion=None, **plain)

    chosen = fit(2).set_params(criterion="bic").fit(rain)
    loss = fit(2).fit(rain).loglik_ - fit(1).fit(rain).loglik_
    assert chosen.tests_.loc[("occurrence", "wet_2"), "statistic"] == pytest.approx(2 * loss, 1e-4)


def test_the_score_is_the_closed_form_of_a_plain_chain(rain):
    model = GLMRainfall.textbook(harmonics=0).set_params(amounts="exponential").fit(rain)
    wet = rain > 0
    chance = wet[1:].groupby(wet.shift()[1:]).transform("mean")
    amount = stats.expon.logpdf(rain[1:], scale=rain[wet].mean())
    expected = np.where(wet[1:], np.log(chance) + amount, np.log1p(-chance))
    np.testing.assert_allclose(model.score_samples(rain), [np.nan, *expected], atol=1e-6)


def test_a_weight_counts_a_day_that_many_times(rain):
    weights = np.where(rain.index.year < 1960, 2.0, 0.0)
    weighted = GLMRainfall.textbook().fit(rain, sample_weight=weights)
    plain = GLMRainfall.textbook().fit(rain[:"1959"])
    assert weighted.loglik_ == pytest.approx(2 * plain.loglik_)


def test_the_default_has_the_variance_that_the_textbook_model_lacks(fort_collins, default):
    simulated = default.sample(3000, random_state=0)
    row = study.compare_rain(fort_collins, simulated)
    assert not study.misses(row, fort_collins) and row["annual_sd"] > 0.93
    textbook = GLMRainfall.textbook().fit(fort_collins).sample(1000, random_state=0)
    assert study.compare_rain(fort_collins, textbook)["annual_sd"] < 0.8
    assert default.score(fort_collins) * default.n_obs_ == pytest.approx(default.loglik_)
    assert "log_rain_1" in str(default.summary())


def test_the_thresholds_hold_at_every_station(shared):
    paths = sorted((shared / "data" / "daily").glob("*.csv"))
    table, pooled = study.study_rain(GLMRainfall(), paths, n_years=3000, held_out=False)
    assert not "".join(table["misses"])
    assert table[["annual_sd", "monthly_sd"]].median().min() >= 0.9 and pooled["droughts"] <= 0.08
    assert 0.97 <= table["longest_under_1mm"].mean() <= 1.05


def test_a_short_tail_is_stretched():
    rain = markov_rain(40) ** 1.3
    model = GLMRainfall("exponential").fit(rain)
    row = study.compare_rain(rain, model.sample(500, random_state=0))
    assert row["annual_max"] > 0.72 and row["mean"] == pytest.approx(1, abs=0.03)
    plain = GLMRainfall("exponential", calibrate=False).fit(rain).sample(500, random_state=0)
    assert row["annual_max"] > 1.15 * study.compare_rain(rain, plain)["annual_max"]


def test_wet_days_survive_rounding(fort_collins, default):
    simulated = default.sample(500, random_state=0).round(1)
    assert (simulated > 0).mean() == pytest.approx((fort_collins > 0).mean(), abs=0.004)


def test_variance_between_years_is_found_through_heavy_gaps():
    rng = np.random.default_rng(0)
    rain = markov_rain(60)
    rain *= rng.lognormal(0, 0.3, 60)[rain.index.year - 1950]
    simulated = (
        GLMRainfall().fit(rain.mask(rng.random(len(rain)) < 0.4)).sample(500, random_state=0)
    )
    assert study.compare_rain(rain, simulated)["annual_sd"] == pytest.approx(1, abs=0.2)


def test_a_dry_july_stays_dry_and_a_missing_year_does_no_harm(rain):
    record = rain.mask(rain.index.month == 7, 0.0).mask(rain.index.year == 1955)
    model = GLMRainfall().fit(record)
    simulated = model.sample(300, random_state=0)
    assert model.converged_ and np.isfinite(model.score(rain))
    assert not simulated[simulated.index.month == 7].any()
    assert simulated.mean() == pytest.approx(record.mean(), rel=0.03)


def test_rain_at_or_below_the_threshold_is_dry(fort_collins):
    record = fort_collins["1970":]
    simulated = GLMRainfall(threshold=0.8).fit(record.astype("float32")).sample(500, random_state=0)
    assert simulated[simulated > 0].min() > 0.8
    assert (simulated > 0).mean() == pytest.approx((record > 0.8).mean(), abs=0.004)


def test_feedback_cannot_run_away():
    # Each storm doubles from day to day, so the fitted feedback is explosive.
    rng = np.random.default_rng(0)
    storms = [[0, 0, *2.0 ** np.arange(rng.integers(2, 8))] for _ in range(300)]
    values = np.concatenate(storms)
    record = pd.Series(values, pd.date_range("2000", periods=len(values)))
    model = GLMRainfall("exponential", harmonics=0, windows=(), penalty=0).fit(record)
    assert model.coefficients_.loc[("amount", "log_rain_1"), "estimate"] > 1
    assert model.sample(2000, random_state=0).max() < 100 * record.max()


def test_smoothed_rain_keeps_its_variance(fort_collins):
    smooth = fort_collins["1970":].rolling(2).mean()
    row = study.compare_rain(smooth, GLMRainfall().fit(smooth).sample(1000, random_state=0))
    assert 0.85 < row["annual_sd"] < 1.2 and row["monthly_sd"] < 1.15


def test_long_simulations_are_dated_and_lean(default):
    default.sample()
    tracemalloc.start()
    simulated = default.sample(10_000, random_state=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * simulated.to_numpy().nbytes
    assert len(simulated) == 3_652_425 and simulated.index[-1].year == 11_999


def test_saved_models_and_searches(rain):
    frame = rain.to_frame().assign(year=rain.index.year)
    model = GLMRainfall().fit(frame, covariates=["year"])
    copy = reloaded(model)
    assert copy.score(frame) == model.score(frame)
    assert copy.sample(3, random_state=0).equals(model.sample(3, random_state=0))
    search = GridSearchCV(GLMRainfall.textbook(), {"order": [0, 1], "harmonics": [0, 1]}, cv=2)
    assert search.fit(frame, covariates=["year"]).best_params_ == {"order": 1, "harmonics": 1}


@pytest.mark.parametrize(
    "params",
    [
        {"amounts": "normal"},
        {"harmonics": -1},
        {"order": 1.5},
        {"windows": 30},
        {"windows": [0]},
        {"threshold": np.nan},
        {"threshold": 500},
        {"criterion": "best"},
        {"penalty": -1},
        {"calibrate": "yes"},
    ],
)
def test_bad_parameters_are_named(rain, params):
    with pytest.raises(ValueError, match=next(iter(params))):
        GLMRainfall(**params).fit(rain)


def test_a_site_without_a_season_is_refused(rain):
    sites = rain.to_frame().assign(hill=rain[rain.index.month > 3])
    with pytest.raises(ValueError, match="'hill' has no value in any January"):
        GLMRainfall().fit(sites)
    with pytest.warns(UserWarning, match="'hill' is wet on"):  # it follows its twin's wet winter
        assert GLMRainfall(harmonics=0).fit(sites).sample().notna().all(axis=None)


def test_unusable_records_are_explained(rain):
    with pytest.raises(ValueError, match="dates"):
        GLMRainfall().fit(rain.to_numpy())
    with pytest.raises(ValueError, match="same amount on every wet day"):
        GLMRainfall().fit(np.sign(rain))
    with pytest.raises(ValueError, match="filled with zeros"):
        GLMRainfall().fit(rain.where(rain.index.year < 1960, 0.0))


def test_a_covariate_cannot_pose_as_a_term(rain):
    with pytest.raises(ValueError, match="'wet_1'"):
        GLMRainfall().fit(rain, covariates=special.expit(rain).rename("wet_1"))
