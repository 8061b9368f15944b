"""`sample_posterior`, and the predictions that use its draws."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from skcopula import CopulaGAM, DistributionalGAM, Linear, RandomEffect, Smooth
from tests.gam.simulation import normal_pair
from tests.gam.test_responses import alone, covariates, margin, response
from tests.helpers import reloaded


def line(scale=1.0):
    x = np.linspace(0, 1, 12)
    y = 2 * x + np.random.default_rng(0).standard_normal(12)
    return pd.DataFrame({"x": x}), pd.Series(scale * (273.15 + y), name="y")


@pytest.mark.parametrize("scale", [1.0, 1e-6])
def test_a_line_has_students_intervals(scale):
    """With a flat prior they would be exact; the fit's own are 20% too narrow."""
    X, y = line(scale)
    model = DistributionalGAM("normal", [Linear("x")]).fit(X, y)
    centre, sd = model.predict(X), np.sqrt(np.sum((y - model.predict(X)) ** 2) / 10)
    leverage = (1 + stats.zscore(X["x"].to_numpy()) ** 2) / 12
    model.sample_posterior(X, y, n_draws=6000, random_state=0)
    band = model.predict_mean(X)
    width = 2 * stats.t.ppf(0.975, 10) * sd * np.sqrt(leverage)
    assert_allclose(band["upper"] - band["lower"], width, rtol=0.07)
    assert_allclose(band["mean"], model.predict(X))
    new = stats.t(10, centre, sd * np.sqrt(1 + leverage))
    assert_allclose(new.cdf(model.predict_quantiles(X, 0.975)[0.975]), 0.975, atol=0.01)
    assert_allclose(model.cdf(X, model.predict_quantiles(X, 0.2)[0.2]), 0.2, atol=1e-7)
    assert_allclose(model.score_samples(X, y), new.logpdf(y), atol=0.08)
    assert_allclose(model.quantile_residuals(X, y), stats.norm.ppf(new.cdf(y)), atol=0.08)
    draws = model.sample(X, 3000, random_state=1).to_numpy().reshape(-1, 12)
    assert stats.kstest(new.cdf(draws)[:, 0], "uniform").pvalue > 0.01
    # The rows of one sample share their coefficients.
    assert draws.mean(axis=1).std() == pytest.approx(sd * np.sqrt(2 / 12 * 10 / 8), rel=0.07)
    effect = model.predict_term("mu", X=X)
    expected = width * np.sqrt(1 - 1 / (12 * leverage))
    assert_allclose(effect["upper"] - effect["lower"], expected, rtol=0.07)


@pytest.mark.parametrize("name", ["negative_binomial", "binomial", "ordinal", "tweedie"])
def test_many_rows_agree_with_the_fit(name):
    X, y = alone(name)
    model, new = margin(name).fit(X, y), X[:4]
    before, quantiles = model.predict_mean(new), model.predict_quantiles(new, [0.1, 0.5])
    model.sample_posterior(X, y, n_draws=400, random_state=0)
    width = (before["upper"] - before["lower"]).to_numpy()[:, None]
    assert (np.abs(model.predict_mean(new) - before) < 0.15 * width).all(axis=None)
    found = model.predict_quantiles(new, [0.1, 0.5])
    if name == "ordinal":
        assert found.equals(quantiles)
        assert_allclose(model.predict_proba(new).sum(axis=1), 1)
    else:
        assert_allclose(found, quantiles, rtol=0.05)
    assert model.sample(new, 2, random_state=0).dtype == y.dtype


@pytest.fixture(scope="module")
def pair():
    X = covariates(80)
    u, v = stats.norm.cdf(normal_pair(np.random.default_rng(3), np.full(80, 0.4)))
    Y = pd.DataFrame({"count": response("poisson", X, u), "size": stats.norm.ppf(v) + X["x"]})
    Y.loc[:4, "size"] = X.loc[9, "x"] = np.nan
    size = DistributionalGAM("normal", [Smooth("x", k=4)], smoothing=3.0)
    model = CopulaGAM(margin("poisson"), size, "frank", terms=[Smooth("x", k=4)]).fit(X, Y)
    return model.sample_posterior(X, Y, n_draws=200, random_state=0), X, Y


def test_bands_are_quantiles_of_the_draws(pair):
    model, X, _ = pair
    term = model.terms_["theta"][0]
    theta = model.draws_[:, :1] + model.draws_[:, 1:4] @ term.basis(X["x"][:3].to_numpy()).T
    table = model.predict_params(X[:3], level=0.9)
    assert_allclose(table["theta"], theta.mean(axis=0))
    assert_allclose(table[["theta_lower", "theta_upper"]].T, np.sort(theta, axis=0)[[9, -10]])
    assert_allclose(model.predict_params(X[:3]), table[model.predict_params(X[:3]).columns])
    tau = model.predict_tau(X[7:11])
    assert tau["tau"].isna().tolist() == [False, False, True, False]
    assert ((tau["lower"] < 0.4) & (tau["upper"] > 0.4)).sum() == 3
    assert_array_equal(model.predict_tail_dependence(X[:2]), 0)


def test_a_pair_samples_what_it_scores(pair):
    model, X, _ = pair
    new, event = X[:2], {"count": (None, [2, 4]), "size": (0, None)}
    for given in (None, {"count": [2, 3]}):
        draws = model.sample(new, 4000, given=given, random_state=0)
        met = (draws["count"] <= np.tile([2, 4], 4000)) & (draws["size"] > 0)
        chances = model.predict_probability(new, event, given)
        assert_allclose(met.groupby(level=0).mean(), chances, atol=0.025)
    grid = pd.DataFrame({"count": 3, "size": np.linspace(-7, 6, 60)})
    density = np.exp(model.score_samples(X.iloc[[0] * 60].reset_index(drop=True), grid))
    chance = model.predict_probability(X[:1], {"count": 3})
    assert_allclose(np.trapezoid(density, grid["size"]), chance, rtol=1e-5)


def test_draws_are_described_saved_and_forgotten(pair):
    model, X, Y = pair
    assert model.draws_.shape == (200, len(model.coef_))
    assert model.smoothing_draws_.std() > 0 and (model.margins_[1].smoothing_draws_ == 3).all()
    table = model.diagnostics_
    assert table["part"].tolist() == ["copula"] * 4 + ["count"] * 2 + ["size"] * 5 + ["copula"]
    assert "200 draws" in repr(model.summary())
    assert model.aic(X, Y) == pytest.approx(model.aic_)
    copy = reloaded(model)
    assert copy.predict_tau(X[:3]).equals(model.predict_tau(X[:3]))
    assert copy.quantile_residuals(X, Y, 0).isna().sum().tolist() == [1, 6]
    assert not hasattr(copy.fit(X, Y), "draws_")


def test_a_new_level_has_the_spread_of_all_levels():
    rng, X = np.random.default_rng(4), pd.DataFrame({"plot": np.repeat(np.arange(30), 5)})
    y = 2 * rng.standard_normal(30)[X["plot"]] + rng.standard_normal(150)
    model = DistributionalGAM("normal", [RandomEffect("plot")]).fit(X, y)
    new = pd.DataFrame({"plot": [0, 99, 99, 100]})
    before = model.predict_mean(new)
    model.sample_posterior(X, y, n_draws=1000, random_state=0)
    assert_allclose(model.predict_mean(new), before, atol=0.8)
    assert_allclose(model.predict_term("mu", X=new)["upper"][99], before["upper"][1], atol=0.8)
    together = np.corrcoef(model.sample(new, 2000, random_state=0).to_numpy().reshape(-1, 4).T)
    assert together[1, 2] > 0.7 and abs(together[1, 3]) < 0.1


def test_every_draw_of_a_monotone_curve_rises():
    X, y = line()
    model = DistributionalGAM("normal", [Smooth("x", k=4, monotone="increasing")]).fit(X, y)
    model.sample_posterior(X, y, n_draws=400, random_state=0)
    curves = model.terms_["mu"][0].basis(np.linspace(0, 1, 50)) @ model.draws_[:, 1:4].T
    assert (np.diff(curves, axis=0) >= 0).all()


def test_a_failed_check_warns(monkeypatch):
    monkeypatch.setattr("skcopula.smoothing.sampler._HIGHEST_R_HAT", 0.9)
    X, y = line()
    with pytest.warns(ConvergenceWarning, match="R-hat is up to.*Raise n_draws"):
        DistributionalGAM().fit(X[[]], y).sample_posterior(X[[]], y, n_draws=20, random_state=0)


def test_errors():
    (X, y), model = line(), DistributionalGAM("normal", [Linear("x")])
    with pytest.raises(NotFittedError):
        model.sample_posterior(X, y)
    model.fit(X, y, np.arange(12))
    with pytest.raises(ValueError, match="that fit was given"):
        model.sample_posterior(X, y)
    with pytest.raises(ValueError, match="n_draws"):
        model.sample_posterior(X, y, np.arange(12), n_draws=0)
