import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from skcopula import (
    CopulaGAM,
    DistributionalGAM,
    Factor,
    Linear,
    RandomEffect,
    Seasonal,
    Smooth,
    Tensor,
)
from tests.helpers import reloaded

NEW_TERMS = [
    Tensor("x", "z", k=(3, 4)),
    Tensor(Seasonal(1), "date", k=3),
    Smooth("x", k=4, by="lake"),
    Smooth("x", k=3, by=Factor("plot")),
    Seasonal(1, by="z"),
    Smooth("x", k=5, monotone="increasing"),
    RandomEffect("plot"),
    RandomEffect("plot", slope="x"),
]


def survey(n_rows=1500, n_plots=30, seed=0):
    rng = np.random.default_rng(seed)
    columns = {
        "x": rng.random(n_rows),
        "z": rng.random(n_rows),
        "plot": np.arange(n_rows) % n_plots,
    }
    dates = pd.date_range("2000", periods=n_rows, name="date") if n_rows < 10_000 else None
    return pd.DataFrame(columns, dates).assign(lake=rng.choice(list("abc"), n_rows)), rng


def normal(terms, X, y, **options):
    return DistributionalGAM("normal", terms, **options).fit(X, y)


def error(model, X, truth):
    return np.sqrt(np.mean((model.predict(X) - truth) ** 2))


@pytest.mark.parametrize("term", NEW_TERMS, ids=repr)
def test_terms_survive_cloning_saving_and_gaps(term):
    X, rng = survey(400)
    y = X["x"] + rng.normal(size=400)
    X.iloc[0] = None
    model = clone(DistributionalGAM("normal", {"mu": [term], "sigma": [term]})).fit(X, y)
    assert model.terms["mu"] == [term] and hash(clone(term)) == hash(term)
    copy = reloaded(model)
    pd.testing.assert_frame_equal(copy.predict_mean(X), model.predict_mean(X))
    assert repr(copy.summary()) == repr(model.summary()) and repr(term) in repr(model.summary())
    assert model.converged_ and np.isnan(model.predict(X)[0]) == ("date" not in term.labels[1:])


def test_tensor_smooths_each_direction_by_itself_in_any_units():
    X, rng = survey()
    truth = np.sin(6 * X["x"]) * (1 + X["z"])
    y = rng.normal(truth, 0.3)
    model = normal([Tensor("x", "z", k=7)], X, y)
    assert error(model, X, truth) < 0.04
    assert model.smoothing_[1] > 100 * model.smoothing_[0]
    other = X.assign(x=1e4 * X["x"] + 273, z=-X["z"] / 50)
    assert_allclose(normal(model.terms, other, y).predict(other), model.predict(X), atol=2e-3)


@pytest.mark.parametrize("main", [Smooth("x"), Linear("x")], ids=repr)
def test_tensor_leaves_main_effects_to_other_terms(main):
    X, rng = survey()
    y = rng.normal(2 * X["x"] + np.sin(6 * X["z"]) + 4 * (X["x"] - 0.5) * (X["z"] - 0.5), 0.3)
    model = normal([Tensor("x", "z"), main, Smooth("z")], X, y)
    assert model.results_["max_edf"][0] == (16 if isinstance(main, Smooth) else 19)
    curve = model.predict_term("mu", 1)
    assert_allclose(curve["effect"], 2 * (curve.index - X["x"].mean()), atol=0.08)
    assert (curve["upper"] - curve["lower"]).max() < 0.25


@pytest.mark.parametrize("term", [Tensor(Seasonal(2), "date"), Seasonal(2, by="date")], ids=repr)
def test_a_season_that_changes_over_the_years(term):
    X, rng = survey()
    years = np.arange(len(X)) / 365.25
    truth = (1 + years / 2) * np.cos(2 * np.pi * years)
    model = normal([Seasonal(2), term], X[[]], rng.normal(truth, 0.5))
    assert error(model, X[[]], truth) < 0.06


@pytest.mark.parametrize("beside", [[], [Factor("lake")], [Smooth("x")]], ids=repr)
def test_each_level_has_a_curve_and_a_mean(beside):
    X, rng = survey()
    truth = np.where(X["lake"] == "a", 5 + np.sin(7 * X["x"]), (X["lake"] == "b") * X["x"])
    model = normal([Smooth("x", by="lake"), *beside], X, rng.normal(truth, 0.3))
    assert error(model, X, truth) < 0.04
    assert model.terms_["mu"].count(Factor("lake")) == 1
    curves = model.predict_term("mu")
    assert curves.index.names == ["x", "lake"] and (curves["upper"] - curves["lower"]).max() < 2


@pytest.mark.parametrize("beside", [[], [Linear("z")]], ids=repr)
def test_by_a_number_is_the_effect_of_one_unit(beside):
    X, rng = survey()
    y = rng.normal(X["z"] * (2 + np.sin(2 * np.pi * X["x"])), 0.1)
    curve = normal([Smooth("x", by="z"), *beside], X, y).predict_term("mu")
    assert_allclose(curve["effect"], 2 * (not beside) + np.sin(2 * np.pi * curve.index), atol=0.1)


@pytest.mark.parametrize("noise", [1, 1e-3])
def test_random_effect_equals_the_analysis_of_variance(noise):
    X, rng = survey(600, 200)
    y = pd.Series(rng.normal(size=200)[X["plot"]] + rng.normal(0, noise, 600), X.index)
    model, groups = normal([RandomEffect("plot")], X, y), y.groupby(X["plot"])
    within = groups.var().mean()
    between = groups.mean().var() - within / 3
    assert model.results_["sd"][0] ** 2 == pytest.approx(between, rel=0.01)
    assert model.predict_params(X)["sigma"].iloc[0] ** 2 == pytest.approx(within, rel=0.01)
    new = model.predict_mean(pd.DataFrame({"plot": ["unseen", None]}))
    assert new["mean"][0] == pytest.approx(y.mean()) and new.loc[1].isna().all()
    spread = np.sqrt(between + groups.mean().var() / 200)
    assert new["upper"][0] - new["mean"][0] == pytest.approx(1.96 * spread, rel=0.01)


def test_random_slopes_and_the_spread_of_binary_effects():
    X, rng = survey(8000, 2000)
    effects = rng.normal(size=2000)[X["plot"]]
    y = rng.normal((1 + 2 * effects) * (X["x"] - 0.5), 0.3)
    slopes = normal([RandomEffect("plot", slope="x"), Linear("x")], X, y)
    assert slopes.results_["sd"][0] == pytest.approx(2, rel=0.05)
    # Without the whole of Laplace's approximation, four rows to a level give about 0.8.
    y = 1.0 * (rng.random(8000) < special.expit(effects))
    binary = DistributionalGAM("bernoulli", [RandomEffect("plot")]).fit(X, y)
    assert binary.results_["sd"][0] == pytest.approx(1, abs=0.13)


@pytest.mark.parametrize(
    "terms",
    [[RandomEffect("plot")], [Factor("plot")], [RandomEffect("plot"), Smooth("x", 3, by="plot")]],
    ids=repr,
)
def test_many_levels_need_no_dense_matrix(terms):
    X, rng = survey(20_000, 4000)
    y = rng.normal(size=4000)[X["plot"]] + rng.normal(X["z"], 0.5)
    tracemalloc.start()
    model = reloaded(normal([*terms, Linear("z")], X, y))
    bands, results = model.predict_params(X, 0.95), model.results_
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 4000**2 / 3
    assert model.converged_ and results["p_value"][0] < 1e-10
    assert bands["sigma"][0] == pytest.approx(0.5, rel=0.02)


@pytest.mark.parametrize(("direction", "sign"), [("increasing", 1), ("decreasing", -1)])
def test_monotone_everywhere(direction, sign):
    X, rng = survey(500)
    truth = sign * special.expit(25 * (X["x"] - 0.5))
    y, term = rng.normal(truth, 0.3), Smooth("x", monotone=direction)
    model, free = normal([term], X, y), normal([Smooth("x")], X, y)
    grid = pd.DataFrame({"x": np.linspace(-1, 2, 20_001)})
    assert (sign * np.diff(model.predict(grid)) >= 0).all()
    assert (sign * np.diff(free.predict(grid)) < 0).any()
    assert model.converged_ and error(model, X, truth) < error(free, X, truth)
    band = model.predict_mean(X)
    assert truth.between(band["lower"], band["upper"]).mean() > 0.9
    contrary = normal([term], X, -y)
    assert np.ptp(contrary.predict(X)) < 1e-4 and contrary.results_["p_value"][0] > 0.99


def test_terms_in_the_dependence():
    X, rng = survey(3000)
    eta = 3 * X["x"] * X["z"] + rng.normal(0, 0.8, 30)[X["plot"]]
    rho, (first, second) = np.tanh(eta / 2), rng.normal(size=(2, 3000))
    shift = rng.normal(size=30)[X["plot"]]
    Y = np.column_stack([first + shift, rho * first + np.sqrt(1 - rho**2) * second])
    margins = DistributionalGAM(terms=[RandomEffect("plot")]), DistributionalGAM()
    model = CopulaGAM(*margins, terms=[Tensor("x", "z", k=3), RandomEffect("plot")]).fit(X, Y)
    band, tau = model.predict_tau(X), 2 / np.pi * np.arcsin(rho)
    assert model.converged_ and np.sqrt(np.mean((band["tau"] - tau) ** 2)) < 0.06
    assert tau.between(band["lower"], band["upper"]).mean() > 0.88
    assert_allclose(model.results_["sd"][1:], [0.8, 1], rtol=0.3)


def test_searching_a_terms_settings():
    X, rng = survey(300)
    y, shared = rng.normal(np.sin(12 * X["x"]), 0.3), [Smooth("x", k=3), RandomEffect("lake")]
    model = DistributionalGAM("normal", {"mu": shared, "sigma": shared})
    search = GridSearchCV(model, {"terms__mu__0__k": [3, 10]}, cv=2).fit(X, y)
    assert [group[0].k for group in search.best_estimator_.terms.values()] == [10, 3]
    joint = CopulaGAM(model, clone(model), terms=[Tensor("x", "z")])
    joint.set_params(terms__0__k=4, margin_0__terms__sigma__1=Factor("lake"))
    assert joint.get_params()["margin_0__terms__sigma__1__column"] == "lake"
    assert joint.terms == [Tensor("x", "z", k=4)] and shared[1] == RandomEffect("lake")
    with pytest.raises(ValueError, match="Invalid parameter 'size'"):
        joint.set_params(terms__0__size=4)


def test_columns_by_position():
    X, rng = survey(300)
    y = rng.normal(size=300)
    named = normal([Tensor("x", "z"), Smooth("x", by="lake"), RandomEffect("plot")], X, y)
    numbered = [Tensor(0, 1), Smooth(0, by=3), RandomEffect(2)]
    assert_array_equal(normal(numbered, X, y).coef_, named.coef_)
    assert_allclose(normal(numbered, X.to_numpy(), y).predict(X.to_numpy()), named.predict(X))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Tensor("x"), "at least two"),
        (lambda: Tensor(["x", "z"], "plot"), "name or position"),
        (lambda: Tensor("x", "x"), "twice"),
        (lambda: Tensor("x", "z", k=(3, 4, 5)), "one for each"),
        (lambda: Tensor("x", Smooth("z", by="lake")), "cannot have by"),
        (lambda: Tensor("x", "lake"), "'lake' has the text"),
        (lambda: Smooth("x", by="x"), "its own covariate"),
        (lambda: Smooth("x", by="river"), "'river' is not in X"),
        (lambda: Smooth("x", monotone=True), "increasing"),
        (lambda: Smooth("x", period=1, monotone="increasing"), "cycle cannot be monotone"),
        (lambda: Smooth("x", by=Factor("plot"), monotone="increasing"), "30 levels"),
        (lambda: RandomEffect("row"), "one row"),
    ],
)
def test_errors(make, message):
    X, rng = survey(300)
    with pytest.raises(ValueError, match=message):
        normal([make()], X.assign(row=np.arange(300)), rng.normal(size=300))
