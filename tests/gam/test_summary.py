import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats

from skcopula import CopulaGAM, DistributionalGAM, Factor, Linear, RandomEffect, Smooth, Tensor
from skcopula.smoothing.significance import Evidence
from tests.gam.test_terms import normal, survey


def test_coefficients_and_tests_equal_least_squares():
    X, rng = survey(100)
    X = X.assign(x=np.arange(100.0))
    y = rng.normal(1 + 2 * X["x"] + 0.3 * X["z"], 0.5)
    model = normal([Factor("lake"), Linear("x"), Linear("z")], X, y)
    peer = smf.ols("y ~ lake + x + z", X.assign(y=y)).fit()
    table = model.summary().tables["Coefficients (link scale)"][:5]
    assert table["estimate"][0] == pytest.approx(1, abs=0.3)
    assert_allclose(table["estimate"], peer.params, atol=1e-6)
    assert_allclose(table["std_error"], peer.bse, rtol=0.03)
    tests = peer.wald_test_terms(scalar=True).table["pvalue"][1:].astype(float)
    assert_allclose(model.results_["p_value"], tests, rtol=1e-3)


@pytest.mark.parametrize("spread", [0, 0.3])
@pytest.mark.parametrize("n_plots", [10, 150])
@pytest.mark.parametrize("term", [Factor("plot"), RandomEffect("plot")], ids=repr)
def test_balanced_levels_have_the_f_test(term, n_plots, spread):
    X, rng = survey(4 * n_plots, n_plots)
    y = rng.normal(0, spread, n_plots)[X["plot"]] + rng.normal(size=len(X))
    expected = stats.f_oneway(*y.reshape(4, n_plots).T).pvalue
    assert normal([term], X, y).results_["p_value"][0] == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize(
    "terms", [[Smooth("x")], [Smooth("x", k=4, by="lake"), Smooth("x", k=4)]], ids=repr
)
def test_p_values_are_uniform_without_an_effect(terms):
    X, rng = survey(100)
    p = [normal(terms, X, rng.normal(size=100)).results_["p_value"][0] for _ in range(50)]
    assert stats.kstest(p, "uniform").pvalue > 0.01


def test_the_choice_of_smoothing_is_allowed_for():
    roughness = np.r_[0, np.arange(1, 6) ** 4]
    draws = np.random.default_rng(1).normal(size=(300, 6))
    p = [Evidence(scores, roughness).p_value() for scores in draws]
    assert stats.kstest(p, "uniform").pvalue > 0.05


def test_each_level_has_a_test():
    X, rng = survey(600)
    y = rng.normal((X["lake"] == "b") * np.sin(6 * X["x"]))
    table = normal([Smooth("x", by="lake")], X, y).summary().tables["Curves by level"]
    assert table["level"][table["p_value"] < 0.01].tolist() == ["b"]


@pytest.mark.parametrize(
    ("small", "large"),
    [
        (Smooth("x", k=4), Smooth("x", k=15)),
        (Smooth("x", k=4, by="lake"), Smooth("x", k=15, by="lake")),
        (Tensor("z", "x", k=4), Tensor("z", "x", k=(4, 15))),
    ],
    ids=repr,
)
def test_a_small_basis_is_flagged_and_no_other(small, large):
    X, rng = survey(600)
    X = X.assign(w=rng.random(600))
    y = rng.normal(np.sin(15 * X["x"]) + X["w"] ** 2, 0.7)
    for term in (small, large):
        model = normal([term, Smooth("w")], X, y)
        assert (model.results_["k_p_value"][:2] < 0.01).tolist() == [term is small, False]
        assert ("may be too small" in repr(model.summary())) == (term is small)


def test_a_term_that_was_smoothed_away_by_hand_has_no_test():
    X, rng = survey(300, 150)
    terms = [RandomEffect("lake"), RandomEffect("plot")]
    assert normal(terms, X, rng.normal(size=300), smoothing=1e15).results_["p_value"].isna().all()


def test_a_model_without_terms_uses_its_covariates():
    X, rng = survey(600)
    X = X.assign(same=1.0, flag=X["z"] > 0.5, dose=X["plot"] % 3, plot=X["plot"].astype(str))
    truth = np.sin(6 * X["x"]) + (X["lake"] == "a")
    y = rng.normal(truth, 0.3)
    model = DistributionalGAM().fit(X, y)
    assert model.terms == "auto"
    assert model.terms_["mu"] == [
        *(Smooth("x"), Smooth("z"), RandomEffect("plot")),
        *(Factor("lake"), Factor("flag"), Linear("dose")),
    ]
    assert np.std(model.predict(X) - truth) < 0.06
    for constant in (DistributionalGAM(terms=None).fit(X, y), DistributionalGAM().fit(X[[]], y)):
        assert constant.results_.empty
    censored = DistributionalGAM(censored="flag").fit(X[["x", "flag"]], y)
    assert censored.terms_["mu"] == [Smooth("x")]
    with pytest.warns(UserWarning, match="too few for"):
        assert DistributionalGAM().fit(rng.random((10, 20)), y[:10]).results_.empty


def test_a_copula_model_without_terms_uses_them_in_its_margins():
    X, rng = survey(300)
    X, margin = X[["x"]], DistributionalGAM()
    Y = pd.DataFrame(rng.normal(5 * X, size=(300, 2)), X.index)
    model = CopulaGAM(margin, margin).fit(X, Y)
    assert model.results_["term"].tolist() == 2 * [repr(Smooth("x"))]
    assert abs(model.predict_tau(X)["tau"].iloc[0]) < 0.1
    assert len(CopulaGAM(margin, margin, terms=[Linear("x")]).fit(X, Y).results_) == 1
