import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV

from skcopula import DistributionalGAM, Factor, Linear, Seasonal, Smooth
from skcopula.distributions import DISTRIBUTIONS, get_distribution
from skcopula.smoothing import to_values
from tests.gam.simulation import gamma_pair, weather
from tests.helpers import reloaded


@pytest.fixture(scope="module")
def data():
    X, Y = gamma_pair(1000, seed=0)
    return X.assign(soil=np.resize(["clay", "loam", "sand"], 1000)), Y["y1"]


@pytest.fixture(scope="module")
def model(data):
    terms = {"mu": [Smooth("x"), Smooth("z"), Factor("soil")], "sigma": [Linear("x")]}
    return DistributionalGAM("gamma", terms).fit(*data)


@pytest.mark.parametrize("name", [*DISTRIBUTIONS, "zero_inflated_gamma", "censored_normal"])
def test_every_parameter_of_every_distribution_is_recovered(name):
    distribution, rng = get_distribution(name), np.random.default_rng(1)
    x = rng.random(4000)
    levels = {"nu": 1.5, "xi": 0.0, "phi": 2.0, "ratio": -2.0}
    eta = [0.5 * np.sin(5 * x)]
    eta += [levels.get(p.name, -0.4) + 0.3 * x for p in distribution.parameters[1:]]
    truth = to_values(distribution.parameters, eta)
    y = distribution.sample(rng, len(x), *truth)
    terms = {p.name: [Smooth(0)] for p in distribution.parameters}
    fitted = DistributionalGAM(name, terms).fit(x[:, None], y)
    table = fitted.predict_params(x[:, None], level=0.999)
    for parameter, values in zip(terms, truth, strict=True):
        lower, upper = table[f"{parameter}_lower"], table[f"{parameter}_upper"]
        assert np.mean((lower < values) & (values < upper)) > 0.9
    assert abs(fitted.loglik_ - distribution.logpdf(y, *truth).sum()) < 20


@pytest.mark.parametrize("name", ["bernoulli", "gamma"])
def test_parametric_terms_equal_statsmodels(data, name):
    X, y = data
    family = sm.families.Gamma(sm.families.links.Log())
    if name == "bernoulli":
        y, family = (y > 5) * 1.0, sm.families.Binomial()
    fitted = DistributionalGAM(name, [Linear("x"), Factor("soil")]).fit(X, y)
    matrix = sm.add_constant(pd.get_dummies(X[["x", "soil"]], drop_first=True, dtype=float))
    peer = sm.GLM(y, matrix, family).fit(tol=1e-12)
    assert_allclose(fitted.predict(X), peer.fittedvalues, rtol=1e-6)
    table = fitted.summary().tables["Coefficients (link scale)"]
    assert table["coefficient"].tolist()[1:4] == ["x", "soil = loam", "soil = sand"]
    assert_allclose(table["estimate"][1:4], peer.params.iloc[1:], atol=1e-6)
    if name == "bernoulli":
        band = peer.get_prediction().conf_int()
        assert_allclose(fitted.predict_mean(X)[["lower", "upper"]], band, rtol=1e-5)
        assert fitted.aic(X, y) == pytest.approx(peer.aic) == fitted.aic_
        assert fitted.bic(X, y) == pytest.approx(peer.bic_llf) == fitted.bic_


def test_predictions_follow_from_the_parameters(model, data):
    X, y = data
    mu, sigma = model.predict_params(X).to_numpy().T
    peer = stats.gamma(sigma**-2, scale=mu * sigma**2)
    assert_allclose(model.predict(X), peer.mean())
    assert_allclose(model.predict_quantiles(X, [0.1, 0.9])[0.9], peer.ppf(0.9))
    assert_allclose(model.cdf(X, y), peer.cdf(y))
    assert_allclose(model.score_samples(X, y), peer.logpdf(y))
    assert_allclose(model.quantile_residuals(X, y), stats.norm.ppf(peer.cdf(y)), atol=1e-9)
    draws = model.sample(X, 5, random_state=0)
    assert draws.name == "y1" and draws.index.equals(X.index.append([X.index] * 4))
    assert stats.kstest(peer.cdf(draws.to_numpy().reshape(5, -1)).ravel(), "uniform").pvalue > 0.01


def test_terms_add_up_to_the_predictor(model, data):
    X, _ = data
    effects = sum(model.predict_term("mu", j, X)["effect"].to_numpy() for j in range(3))
    assert_allclose(np.exp(model.coef_[0] + effects), model.predict(X))
    assert model.results_["edf"].sum() + 2 == pytest.approx(model.edf_)


def test_band_of_a_mean_of_two_parameters_matches_posterior_draws():
    record, _ = weather(3000, seed=2)
    fitted = DistributionalGAM("zero_inflated_gamma").fit(record[[]], record["prcp"])
    draws = np.random.default_rng(0).multivariate_normal(fitted.coef_, fitted.covariance_, 100_000)
    means = np.exp(draws[:, 0]) / (1 + np.exp(draws[:, 2]))
    band = fitted.predict_mean(record[[]], level=0.9).iloc[0, 1:]
    assert_allclose(band, np.quantile(means, [0.05, 0.95]), rtol=2e-3)


def test_smoothing_can_be_fixed(model, data):
    def refit(smoothing):
        return DistributionalGAM("gamma", model.terms, smoothing).fit(*data)

    assert_allclose(refit(model.smoothing_).coef_, model.coef_, atol=1e-5)
    assert_allclose(refit(0).results_["edf"], [9, 9, 2, 1])
    assert_allclose(refit([1e12, 0]).results_["edf"], [1, 9, 2, 1], atol=1e-6)
    assert refit("aic").aic_ <= model.aic_ + 0.01


def test_censored_fit_equals_scipy(data):
    X, y = data
    cut = y > 7
    fitted = DistributionalGAM("normal", terms=None, censored="cut").fit(
        X.assign(cut=cut), y.clip(upper=7)
    )
    expected = stats.norm.fit(stats.CensoredData.right_censored(y.clip(upper=7), cut))
    assert_allclose(fitted.predict_params(X).iloc[0], expected, rtol=1e-4)
    scores = fitted.score_samples(X.assign(cut=cut), y.clip(upper=7))
    assert_allclose(scores[cut], stats.norm(*expected).logsf(7), rtol=1e-3)


def test_gaps_are_left_out_and_stay_gaps(model, data):
    X, y = (part.copy() for part in data)
    X.loc[0, "x"], X.loc[1, "soil"], y[2] = np.nan, None, np.nan
    fitted = DistributionalGAM("gamma", model.terms).fit(X, y)
    assert fitted.n_obs_ == 997
    assert_allclose(fitted.coef_, DistributionalGAM("gamma", model.terms).fit(X[3:], y[3:]).coef_)
    assert_array_equal(np.flatnonzero(np.isnan(fitted.score_samples(X, y))), [0, 1, 2])
    for values in (fitted.predict(X), fitted.sample(X), fitted.predict_mean(X)["upper"]):
        assert_array_equal(np.flatnonzero(np.isnan(values)), [0, 1])
    assert fitted.score(X, y) == pytest.approx(fitted.loglik_ / 997)


def test_units_of_the_response_do_not_matter(data):
    X, y = data
    gam = DistributionalGAM("normal", {"mu": [Smooth("x")], "sigma": [Smooth("x")]})
    plain = gam.fit(X, y).predict(X)
    for scale in (1e-8, 1e8):
        assert_allclose(gam.fit(X, scale * (y + 273.15)).predict(X) / scale - 273.15, plain, 1e-4)


def test_position_stays_with_its_column(data):
    X, y = data
    fitted = DistributionalGAM(terms=[Linear(1)]).fit(X, y)
    assert_array_equal(fitted.predict(X[["z", "soil"]]), fitted.predict(X.to_numpy()))


def test_polars_and_dates_in_a_column():
    record, _ = weather(800, seed=3)
    gam = DistributionalGAM(terms=[Seasonal(), Linear("date")])
    expected = gam.fit(record[[]], record["tmax"]).predict(record[[]])
    table = pl.DataFrame({"date": record.index.to_numpy("M8[us]"), "tmax": record["tmax"].values})
    assert_allclose(gam.fit(table[["date"]], table["tmax"]).predict(table[["date"]]), expected)


def test_always_dry_july():
    record, _ = weather(3650, seed=4)
    july = record.index.month == 7
    X = record[[]].assign(month=record.index.month)
    monthly = {name: [Factor("month")] for name in ("mu", "sigma", "p_zero")}
    fitted = DistributionalGAM("zero_inflated_gamma", monthly).fit(X, record["prcp"].mask(july, 0))
    assert np.isfinite(fitted.covariance_).all()
    assert_array_equal(fitted.sample(X, random_state=0)[july], 0)


def test_search_and_saving(model, data):
    X, y = data
    grid = {"terms": [None, {"mu": [Smooth("x")]}]}
    assert GridSearchCV(DistributionalGAM("gamma"), grid, cv=2).fit(X, y).best_index_ == 1
    assert_array_equal(reloaded(model).sample(X, random_state=0), model.sample(X, random_state=0))


def test_noiseless_response_warns(data):
    X, _ = data
    with pytest.warns(ConvergenceWarning, match="without converging"):
        DistributionalGAM(terms=[Linear("x")]).fit(X, 2 * X["x"])


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda m, X, y: m.fit(X[:15], y[:15]), "Too few rows.*needs at least 24"),
        (lambda m, X, y: m.fit(X.assign(z=3.0), y), r"Smooth\('z', k=10\) is constant"),
        (lambda m, X, y: m.predict(X.assign(soil="peat")), "unseen level 'peat'"),
        (
            lambda m, X, y: m.fit(X, y.mask(y.index == 5, -1)),
            "'y1' is -1 in row 5, outside the sup",
        ),
        (lambda m, X, y: m.score(X, y.mask(y.index == 5, 0)), "zero_inflated_gamma"),
        (lambda m, X, y: m.fit(X, y.mask(y.index == 5, -9999)), "code for a missing value"),
        (lambda m, X, y: m.fit(X, 0 * y + 1), "constant"),
        (lambda m, X, y: m.fit(X, y[:-1]), "1000 rows, but the response has 999"),
        (lambda m, X, y: m.predict(X.drop(columns="z")), "'z' is not in X"),
        (lambda m, X, y: m.predict(X[["z", "x", "soil"]]), "same order"),
        (lambda m, X, y: m.predict_mean(X, level=95), "level must"),
        (lambda m, X, y: m.predict_quantiles(X, 95), "quantiles must"),
        (lambda m, X, y: m.set_params(terms={"sd": []}).fit(X, y), "'mu', 'sigma'"),
        (lambda m, X, y: m.set_params(terms=["x"]).fit(X, y), "list of Smooth"),
        (lambda m, X, y: m.set_params(censored="x").fit(X, y), "must be true"),
    ],
)
def test_errors(model, data, attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt(reloaded(model), *data)
