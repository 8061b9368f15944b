"""Counts, classes and Tweedie amounts, with offsets: alone, and on either side of a copula."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from statsmodels.miscmodels.ordinal_model import OrderedModel

from skcopula import CopulaGAM, DistributionalGAM, Linear
from tests.gam.simulation import normal_pair
from tests.helpers import reloaded

N = 600
GRADES = pd.CategoricalDtype(["poor", "fair", "good", "best"], ordered=True)
LINE = [Linear("x")]
SETTINGS = {
    "poisson": {"exposure": "hours"},
    "negative_binomial": {"offset": "log_hours"},
    "binomial": {"trials": "seeds"},
    "ordinal": {},
    "bernoulli": {},
    "zero_inflated_poisson": {"exposure": "hours"},
    "zero_inflated_negative_binomial": {},
    "tweedie": {"exposure": "hours"},
}


def covariates(n=N):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(-1, 1, n), "hours": rng.uniform(500, 3000, n)})
    return X.assign(log_hours=np.log(X["hours"]), seeds=rng.integers(1, 12, n))


def response(name, X, u):
    """The quantile u of each row's true distribution, made with SciPy alone."""
    x, mean = X["x"], X["hours"] / 500 * np.exp(0.6 * X["x"])
    beyond_zeros = np.clip((u - 0.3) / 0.7, 1e-12, None)
    if name == "ordinal":
        codes = np.searchsorted([-1, 0, 1.5], 1.5 * x + special.logit(u))
        return pd.Series(pd.Categorical.from_codes(codes, dtype=GRADES))
    if name == "bernoulli":
        return pd.Series(np.where(1.5 * x + special.logit(u) > 0, "yes", "no"))
    if name == "tweedie":
        # With the power 1.5 the amounts are exponential, and their sum is a non-central χ².
        scale, rate = np.sqrt(mean) / 2, np.sqrt(mean) / 2
        wet = u > np.exp(-rate)
        doubled = special.chndtrinc(2 * rate, 2, np.where(wet, 1 - u, 0.5))
        return wet * doubled * 2 * scale
    counts = {
        "poisson": lambda: stats.poisson.ppf(u, mean),
        "negative_binomial": lambda: stats.nbinom.ppf(u, 3, 3 / (3 + mean)),
        "binomial": lambda: stats.binom.ppf(u, X["seeds"], special.expit(x)),
        "zero_inflated_poisson": lambda: stats.poisson.ppf(beyond_zeros, mean),
        "zero_inflated_negative_binomial": lambda: stats.nbinom.ppf(
            beyond_zeros, 3, 3 / (3 + np.exp(2 + x))
        ),
    }
    return pd.Series(counts[name]().astype(int))


def margin(name):
    return DistributionalGAM(name, LINE, **SETTINGS[name])


def alone(name):
    X = covariates()
    return X, response(name, X, np.random.default_rng(1).random(N)).rename("y")


def peer_fit(name, X, y):
    matrix, options = sm.add_constant(X[["x"]]), {"disp": 0, "maxiter": 300, "gtol": 1e-8}
    if name == "ordinal":
        return OrderedModel(y, X[["x"]], distr="logit").fit(method="bfgs", **options)
    if name in ("binomial", "bernoulli"):
        y = np.column_stack([y, X["seeds"] - y]) if name == "binomial" else y == "yes"
        return sm.GLM(y, matrix, sm.families.Binomial()).fit()
    peer = {
        "poisson": sm.Poisson,
        "negative_binomial": sm.NegativeBinomial,
        "zero_inflated_poisson": sm.ZeroInflatedPoisson,
        "zero_inflated_negative_binomial": sm.ZeroInflatedNegativeBinomialP,
    }[name]
    exposure = {"exposure": X["hours"] / 500} if SETTINGS[name] else {}
    return peer(y, matrix, **exposure).fit(method="bfgs", **options)


@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", [name for name in SETTINGS if name != "tweedie"])
def test_fit_equals_statsmodels(name):
    X, y = alone(name)
    model, peer = margin(name).fit(X, y), peer_fit(name, X, y)
    assert model.loglik_ == pytest.approx(peer.llf, abs=1e-5)
    assert model.score(X, y) * N == pytest.approx(peer.llf, abs=1e-5)
    assert model.coef_[1] == pytest.approx(peer.params["x"], abs=1e-4)
    assert np.sqrt(model.covariance_[1, 1]) == pytest.approx(peer.bse["x"], rel=0.03)
    if name == "ordinal":
        assert_allclose(model.predict_proba(X), peer.predict(), atol=1e-5)
    elif name != "bernoulli":
        size = X["seeds"] if name == "binomial" else 1
        assert_allclose(model.predict(X), size * peer.predict(), rtol=1e-4)


def test_tweedie_equals_statsmodels_at_the_power_that_it_finds():
    X, y = alone("tweedie")
    model = margin("tweedie").fit(X, y)
    params = model.predict_params(X, level=0.99).iloc[0]
    assert params["power_lower"] < 1.5 < params["power_upper"] < 1.65
    family = sm.families.Tweedie(var_power=params["power"])
    peer = sm.GLM(y, sm.add_constant(X["x"]), family, exposure=X["hours"]).fit(tol=1e-12)
    assert_allclose(model.predict(X), peer.fittedvalues, rtol=1e-5)
    expected = family.loglike_obs(y.to_numpy(), model.predict(X), scale=params["phi"])
    assert_allclose(model.score_samples(X, y), expected, rtol=1e-8)


def test_tweedie_of_counts_warns():
    with pytest.warns(ConvergenceWarning, match="power of 'y' is on its bound"):
        margin("tweedie").fit(*alone("poisson"))


@pytest.mark.parametrize("name", SETTINGS)
def test_a_model_samples_what_it_scores(name):
    X, y = alone(name)
    model = reloaded(margin(name).fit(X, y))
    draws = model.sample(X, 4, random_state=7)
    assert draws.dtype == y.dtype
    many = X.loc[draws.index]
    for residuals in (model.quantile_residuals(X, y, 8), model.quantile_residuals(many, draws, 9)):
        assert stats.kstest(residuals, "norm").pvalue > 0.01
    assert (model.cdf(X, model.predict_quantiles(X, 0.7)[0.7]) >= 0.7 - 1e-9).all()
    band = model.predict_mean(X)
    assert ((band["lower"] < band["mean"]) & (band["mean"] < band["upper"])).all()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("poisson", "negative_binomial"),
        ("ordinal", "binomial"),
        ("zero_inflated_poisson", "tweedie"),
        ("bernoulli", "zero_inflated_negative_binomial"),
    ],
)
def test_dependence_of_tied_responses_is_recovered(first, second):
    X = covariates()
    tau = 2 / np.pi * np.arcsin(np.tanh(0.6 + 0.5 * X["x"]))
    u, v = stats.norm.cdf(normal_pair(np.random.default_rng(2), tau))
    Y = pd.DataFrame({"a": response(first, X, u), "b": response(second, X, v)})
    model = reloaded(CopulaGAM(margin(first), margin(second), terms=LINE).fit(X, Y))
    band = model.predict_tau(X, level=0.99)
    assert tau.between(band["lower"], band["upper"]).all()
    assert (band["upper"] - band["lower"]).mean() < 0.3
    assert model.score(X, Y) * N == pytest.approx(model.loglik_)
    residuals = model.quantile_residuals(X, Y, 8, conditional=True)
    assert abs(residuals.corr().iloc[0, 1]) < 0.12
    value, limit = Y["a"].mode()[0], Y["b"].median()
    draws = model.sample(X[:1], 5000, random_state=0)
    assert draws.dtypes.equals(Y.dtypes)
    chance = model.predict_probability(X[:1], {"a": value, "b": (None, limit)})
    assert_allclose(chance, ((draws["a"] == value) & (draws["b"] <= limit)).mean(), atol=0.02)
    held = model.sample(X[:1], 5000, given={"a": value}, random_state=0)
    chance = model.predict_probability(X[:1], {"b": (None, limit)}, given={"a": value})
    assert (held["a"] == value).all()
    assert_allclose(chance, (held["b"] <= limit).mean(), atol=0.025)


def test_two_counts_maximise_the_rectangle_likelihood():
    X = covariates(200)
    u, v = stats.norm.cdf(normal_pair(np.random.default_rng(3), np.full(200, 0.4)))
    a, b = response("poisson", X, u), response("binomial", X, v)

    def loglik(coef):
        first = stats.poisson(X["hours"] * np.exp(coef[1]))
        second = stats.binom(X["seeds"], special.expit(coef[2]))

        def frank(i, j):
            u, v = np.expm1(-coef[0] * np.array([first.cdf(a - i), second.cdf(b - j)]))
            return -np.log1p(u * v / np.expm1(-coef[0])) / coef[0]

        return np.log(frank(0, 0) - frank(1, 0) - frank(0, 1) + frank(1, 1)).sum()

    def slope(coef):
        return np.array([loglik(coef + h) - loglik(coef - h) for h in 1e-4 * np.eye(3)]) / 2e-4

    margins = (margin(name).set_params(terms=None) for name in ("poisson", "binomial"))
    model = CopulaGAM(*margins, "frank", 0).fit(X[["hours", "seeds"]], np.column_stack([a, b]))
    assert model.loglik_ == pytest.approx(loglik(model.coef_), abs=1e-6)
    assert_allclose(slope(model.coef_), 0, atol=1e-3)
    curvature = np.array([slope(model.coef_ + h) - slope(model.coef_ - h) for h in np.eye(3) / 100])
    assert_allclose(model.covariance_, np.linalg.inv(-50 * curvature), rtol=0.01, atol=2e-5)


@pytest.mark.parametrize("mean", [1e3, 1e7])
def test_large_counts_are_like_measurements(mean):
    z = np.column_stack(normal_pair(np.random.default_rng(4), np.full(300, 0.5)))
    X, counts = np.empty((300, 0)), stats.nbinom.ppf(stats.norm.cdf(z), 4, 4 / (4 + mean))
    first, second = (
        CopulaGAM(DistributionalGAM(name), DistributionalGAM(name)).fit(X, counts).predict_tau(X)
        for name in ("negative_binomial", "gamma")
    )
    assert_allclose(first, second, atol=2e-3)


def test_classes_keep_their_names_and_order():
    X, y = alone("ordinal")
    model = margin("ordinal").fit(X, y)
    assert model.classes_.tolist() == list(GRADES.categories)
    assert_array_equal(model.predict(X), model.classes_[model.predict_proba(X).argmax(axis=1)])
    assert model.score(X, y.astype(str)) == model.score(X, y)
    numbers = margin("ordinal").fit(X, np.array([1, 2, 5, 10])[y.cat.codes])
    assert numbers.classes_.tolist() == [1, 2, 5, 10]
    assert_allclose(numbers.predict_proba(X), model.predict_proba(X))
    without = margin("ordinal").fit(X.mask(y == "fair", axis=0), y)
    assert without.classes_.tolist() == ["poor", "good", "best"]
    assert set(without.sample(X, random_state=0)) == {"poor", "good", "best"}
    both = CopulaGAM(margin("ordinal"), margin("bernoulli"))
    both.fit(X, pd.DataFrame({"grade": y, "sold": alone("bernoulli")[1][::-1].to_numpy()}))
    chance = both.predict_probability(X, {"grade": ("fair", None)})
    assert_allclose(chance, both.predict_proba(X)[0][:, 2:].sum(axis=1))
    assert both.predict(X)[0, 1] in both.classes_[1]
    assert not hasattr(margin("poisson"), "predict_proba")
    assert not hasattr(margin("binomial").fit(*alone("binomial")), "classes_")


@pytest.mark.parametrize("kind", ["names", "array", "unsorted", "booleans"])
def test_two_classes_serve_scikit_learn(kind):
    X, named = alone("bernoulli")
    y = {
        "names": named,
        "array": named.to_numpy(dtype=str),
        "unsorted": named.astype(pd.CategoricalDtype(["yes", "no"])),
        "booleans": named == "yes",
    }[kind]
    model = DistributionalGAM("binomial", LINE)
    found = cross_val_score(model, X, y, scoring="roc_auc", cv=[(X.index, X.index)])
    assert found == pytest.approx(roc_auc_score(named, X["x"]))


def test_offset_of_a_location_is_subtracted():
    X = covariates()
    y = X["x"] + np.random.default_rng(5).standard_normal(N)
    model = DistributionalGAM("normal", LINE, offset="hours").fit(X, y + X["hours"])
    assert_allclose(model.coef_, DistributionalGAM("normal", LINE).fit(X, y).coef_, atol=1e-6)


@pytest.mark.parametrize(("name", "column"), [("poisson", "hours"), ("binomial", "seeds")])
def test_a_gap_in_the_exposure_or_the_trials_is_a_gap(name, column):
    X, y = alone(name)
    X[column] = X[column].mask(X.index == 3)
    model = margin(name).fit(X, y)
    assert_allclose(model.coef_, margin(name).fit(X.drop(3), y.drop(3)).coef_)
    results = [model.predict(X), model.score_samples(X, y), model.quantile_residuals(X, y)]
    for values in (*results, model.sample(X), model.predict_quantiles(X)[0.5], model.cdf(X, y)):
        assert_array_equal(np.flatnonzero(pd.isna(values)), [3])


@pytest.mark.parametrize(
    ("name", "attempt", "message"),
    [
        ("poisson", lambda m, X, y: m.fit(X, y / 2), "name its exposure"),
        ("poisson", lambda m, X, y: m.fit(X.assign(hours=0), y), "'hours' is 0 in row 0"),
        ("poisson", lambda m, X, y: m.fit(X, y).predict(X[["x"]]), "'hours' is not in X"),
        ("poisson", lambda m, X, y: m.set_params(offset=X["x"]).fit(X, y), "name or position"),
        ("poisson", lambda m, X, y: m.set_params(trials=3).fit(X, y), "is for 'binomial'"),
        ("poisson", lambda m, X, y: m.set_params(distribution="normal").fit(X, y), "Use offset"),
        ("binomial", lambda m, X, y: m.fit(X, y + 1), "must count successes"),
        ("binomial", lambda m, X, y: m.set_params(trials=None).fit(X, y), "trials="),
        ("binomial", lambda m, X, y: m.set_params(trials=0).fit(X, y), "positive int"),
        ("binomial", lambda m, X, y: m.set_params(trials="hours").fit(X, y), "whole numbers"),
        ("ordinal", lambda m, X, y: m.fit(X, y.astype(str)), "have no order"),
        ("ordinal", lambda m, X, y: m.fit(X, X["hours"]), "at most 30 classes"),
        ("ordinal", lambda m, X, y: m.fit(X, y.where(y == "good")), "constant"),
        ("ordinal", lambda m, X, y: m.fit(X, y).score(X, ["so-so"] * N), "'so-so'.*not one of"),
        ("ordinal", lambda m, X, y: m.set_params(distribution="poisson").fit(X, y), "'ordinal'"),
    ],
)
def test_errors(name, attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt(margin(name), *alone(name))
