"""GAMs on dated rows whose errors have memory."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skcopula import CopulaGAM, DistributionalGAM, Linear, RandomEffect, Smooth
from tests.helpers import dated_normals, reloaded

PHI = 0.85
OF_A_MEAN, OF_A_PRODUCT = (1 + PHI) / (1 - PHI), (1 + PHI**2) / (1 - PHI**2)


def rows(n=3000, phi=PHI, seed=0):
    noise = dated_normals(n, phi, 0.5, seed)
    X = noise[[]].assign(time=np.linspace(0, 1, n), jumpy=np.random.default_rng(1).random(n))
    return X, noise


def test_each_term_has_its_own_factor():
    X, noise = rows(7305)
    model = DistributionalGAM(terms=[Linear("time"), Linear("jumpy")])
    dated = reloaded(model.fit(X, noise["a"]))
    blind = model.fit(X.reset_index(drop=True), noise["a"].to_numpy())
    assert_allclose(dated.coef_, blind.coef_, atol=1e-5)
    assert dated.loglik_ == pytest.approx(blind.loglik_)
    ratios = dated.covariance_.diagonal() / blind.covariance_.diagonal()
    assert_allclose(ratios, [OF_A_MEAN, OF_A_MEAN, 1, OF_A_PRODUCT], rtol=0.25)
    assert "The rows have memory" in str(dated.summary()) and blind.inflation_ == 1


def test_a_line_is_not_fitted_as_a_wiggle_and_its_band_covers():
    found = []
    for seed in range(20):
        X, noise = rows(seed=seed)
        model = DistributionalGAM(terms=[Smooth("time")]).fit(X, noise["a"] + X["time"])
        band = model.predict_params(X[::30], level=0.95)
        covered = X["time"][::30].between(band["mu_lower"], band["mu_upper"]).mean()
        found.append((covered, model.results_["edf"][0]))
    coverage, edf = np.mean(found, axis=0)
    assert coverage > 0.88 and edf < 2


def test_memory_is_not_taken_for_a_small_basis_but_a_small_basis_still_shows():
    X, noise = rows()
    model, remark = DistributionalGAM(terms=[Smooth("time", k=5)]), "may be too small"
    assert remark not in str(model.fit(X, noise["a"]).summary())
    wiggle = 6 * np.sin(9 * X["time"]) + np.sin(40 * X["time"])
    assert remark in str(model.fit(X, rows(phi=0)[1]["a"] + wiggle).summary())


def test_a_jumpy_covariate_is_not_smoothed_away():
    X, noise = rows()
    truth = np.sin(6 * X["jumpy"]) / 4
    model = DistributionalGAM(terms=[Smooth("time"), Smooth("jumpy")]).fit(X, noise["a"] + truth)
    effect = model.predict_term("mu", 1, X)["effect"].to_numpy()
    assert np.std(effect - truth) < 0.06 and model.results_["p_value"][1] < 1e-10
    again = DistributionalGAM(terms=model.terms, smoothing=model.smoothing_)
    assert_allclose(again.fit(X, noise["a"] + truth).predict(X), model.predict(X), atol=0.01)


def test_independent_dated_rows_are_fitted_as_undated_ones():
    X, noise = rows(phi=0)
    model = DistributionalGAM(terms=[Smooth("time")])
    dated = model.fit(X, noise["a"]).covariance_
    assert_allclose(dated, model.fit(X.reset_index(drop=True), noise["a"].to_numpy()).covariance_)


def test_a_random_effect_does_not_take_memory_for_a_difference_between_plots():
    X, _ = rows(400)
    effects = np.random.default_rng(0).normal(0, 0.3, 150)
    y = np.concatenate([dated_normals(400, PHI, seed=k)["a"] + u for k, u in enumerate(effects)])
    X = X.iloc[np.tile(np.arange(400), 150)].assign(plot=np.arange(150).repeat(400))
    model = DistributionalGAM(terms=[RandomEffect("plot")]).fit(X, y)
    # Memory makes the plots' means differ by about 12 / 400 in variance, and not by 1 / 400.
    by_chance = y.reshape(150, 400).mean(axis=1).var(ddof=1) - model.results_["sd"][0] ** 2
    assert 0.8 < by_chance / (OF_A_MEAN / 400) < 1.5  # the factor is widened for its own error


def test_the_band_of_tau_and_the_posterior_allow_for_memory():
    X, noise = rows()
    margin = DistributionalGAM(terms=None)
    model = CopulaGAM(margin, margin, family="gaussian", terms=[Linear("time")]).fit(X, noise)
    middle = X.iloc[[len(X) // 2]]
    band = model.predict_tau(middle).iloc[0]
    error = 2 / np.pi * np.sqrt(0.75 * OF_A_PRODUCT / len(X))
    assert band["upper"] - band["lower"] == pytest.approx(2 * 1.96 * error, rel=0.25)
    alone = margin.fit(X[[]], noise["a"]).sample_posterior(X[[]], noise["a"], random_state=0)
    assert alone.draws_[:, 0].std() == pytest.approx(np.sqrt(OF_A_MEAN / len(X)), rel=0.2)
