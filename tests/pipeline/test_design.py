"""Isolines, design events, and intervals that cover the fit."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

from skcopula import ARMAFilter, ParametricCDF, RotatedCopula, make_copula_pipeline
from skcopula.pipeline.isolines import SimulatedLine
from skcopula.pipeline.refits import errors_of_fit
from tests.pipeline.models import autoregressive, known

YEARS = pd.date_range("1950", periods=50, freq="YS")
CORNERS = [(["a", "b"], []), (["a"], ["b"]), (["b"], ["a"]), ([], ["a", "b"])]


def event(point, above, below):
    return {
        "above": {name: point[name] for name in above},
        "below": {name: point[name] for name in below},
    }


@pytest.mark.parametrize("kind", ["and", "or", "kendall"])
@pytest.mark.parametrize(("above", "below"), CORNERS)
def test_a_design_event_has_its_period_and_the_highest_density(kind, above, below):
    model = known("gumbel", [stats.gumbel_r(), stats.gamma(3)], YEARS, theta=1.6)
    line = model.isoline(100, above, below, kind, n_points=301)
    periods = model.return_period(**event(line[::20], above, below), kind=kind).value
    assert_allclose(periods, 100, rtol=1e-4)
    best = model.design_event(100, above, below, kind, n_refits=0)["value"]
    assert float(model.return_period(**event(best, above, below), kind=kind)) == pytest.approx(
        100, rel=1e-4
    )
    assert model.score(best.to_frame().T) >= model.score_samples(line).max() - 1e-6


def test_a_symmetric_model_has_its_design_event_on_the_diagonal():
    normal = stats.multivariate_normal(cov=[[1, 0.5], [0.5, 1]])
    truth = optimize.brentq(lambda x: normal.cdf([-x, -x]) - 1 / 200, 0, 5)
    best = known(rho=0.5).design_event(50, above=["a", "b"], rows_per_year=4, n_refits=0)
    assert_allclose(best, truth, atol=2e-3)


@pytest.mark.parametrize("kind", ["and", "or", "kendall"])
def test_simulated_lines_agree_with_exact_ones(kind):
    X, last = (
        autoregressive([0.0], 3000, rho=-0.5).reset_index(drop=True),
        (ParametricCDF("normal"), RotatedCopula()),
    )
    exact = make_copula_pipeline(*last).fit(X)
    expected = exact.design_event(200, ["a"], ["b"], kind, n_refits=0)["value"]
    model = make_copula_pipeline(ARMAFilter((0, 0)), ParametricCDF("normal"), RotatedCopula()).fit(
        X
    )
    line = model.isoline(200, ["a"], ["b"], kind, random_state=0, n_points=9)
    assert_allclose(
        exact.return_period(**event(line, ["a"], ["b"]), kind=kind).value, 200, rtol=0.25
    )
    best = model.design_event(200, ["a"], ["b"], kind, random_state=0, n_refits=0)["value"]
    assert exact.score(best.to_frame().T) > exact.score(expected.to_frame().T) - 0.35


def tied(first):
    X = autoregressive([0.0], 600, rho=0.6).reset_index(drop=True)
    U = X.rank() / 601
    if first == "poisson":
        X["a"] = stats.poisson(3).ppf(U["a"])
    else:
        X["a"] = np.maximum(stats.expon.ppf(U["a"]) - 0.5, 0)
    margins = ParametricCDF({"a": first, "b": "normal"})
    return make_copula_pipeline(margins, RotatedCopula()).fit(X)


@pytest.mark.parametrize("first", ["poisson", "zero_inflated_gamma"])
@pytest.mark.parametrize("kind", ["and", "or", "kendall"])
@pytest.mark.parametrize(("above", "below"), CORNERS)
def test_lines_of_counts_and_masses_have_their_period(first, kind, above, below):
    model = tied(first)
    line = model.isoline(100, above, below, kind, n_points=15)
    line.loc[15] = model.design_event(100, above, below, kind, n_refits=0)["value"]
    periods = model.return_period(**event(line, above, below), kind=kind, n_refits=0).value
    assert_allclose(periods, 100, rtol=1e-3)


@pytest.mark.parametrize("kind", ["and", "or"])
@pytest.mark.parametrize(("above", "below"), CORNERS)
def test_simulated_lines_of_counts_have_their_period(kind, above, below):
    rows = (model := tied("poisson")).sample(100_000, random_state=0).to_numpy(float)
    line = SimulatedLine(rows, np.isin(["a", "b"], below), kind, 0.01)
    points = pd.DataFrame(line.at(np.linspace(0.05, 0.95, 7))[0], columns=["a", "b"])
    periods = model.return_period(**event(points, above, below), kind=kind, n_refits=0).value
    assert_allclose(periods, 100, rtol=0.12)


def test_few_biased_refits_give_an_interval_of_about_their_own_width():
    refitted = 1.0 + np.random.default_rng(0).normal(size=(30, 500))
    _, lower, upper = errors_of_fit(np.zeros(500), refitted)
    assert np.median(lower) == pytest.approx(-3, abs=0.4)
    assert np.quantile(upper - lower, 0.95) < 6.5


def annual(seed, n=50):
    X = autoregressive([0.0], n, seed=seed).set_axis(pd.date_range("1900", periods=n, freq="YS"))
    return make_copula_pipeline(ParametricCDF("normal"), RotatedCopula()).fit(X)


def test_the_default_interval_is_near_the_exact_one_of_a_normal_sample():
    model = annual(0)
    mu, sigma = model[0].params_[0].values()
    chance = model.probability({"a": 2}, random_state=0)
    assert chance.exact and "the uncertainty of the fit, from 200 refits" in repr(chance)
    # The standardised threshold has a noncentral t distribution.
    t = (2 - mu) / sigma * np.sqrt(49)
    shifts = [
        optimize.brentq(lambda d, p=p: stats.nct.cdf(t, 49, d) - p, 5, 25) for p in (0.025, 0.975)
    ]
    assert_allclose(
        np.log([chance.lower, chance.upper]),
        stats.norm.logsf(np.array(shifts) / np.sqrt(50)),
        atol=0.6,
    )
    alone = model.probability({"a": 2}, n_refits=0)
    assert alone.lower == alone.upper == chance.value and "taking the fitted model as true" in repr(
        alone
    )


def test_an_interval_belongs_to_the_model_as_it_was_asked():
    model = annual(0)
    late, early = (model.return_period({"a": 2}, n_refits=20, random_state=0) for _ in range(2))
    ends = early.lower, early.upper
    model.fit(10 * autoregressive([0.0], 50))
    assert (late.lower, late.upper) == ends == (pickle.loads(pickle.dumps(late)).lower, late.upper)


def test_the_rate_of_events_is_uncertain_too():
    days = np.sort(np.random.default_rng(0).choice(36_500, 25, replace=False))
    X = pd.Series(
        np.random.default_rng(1).normal(size=25), pd.Timestamp("1900") + pd.to_timedelta(days, "D")
    )
    period = (
        make_copula_pipeline(ParametricCDF(stats.norm()))
        .fit(X)
        .return_period({0: 0}, random_state=0)
    )
    assert np.log(period.upper / period.lower) == pytest.approx(2 * 1.96 / 5, rel=0.25)


def test_a_design_events_interval_narrows_with_the_record():
    short, long = (annual(1, n).design_event(100, ["a", "b"], random_state=0) for n in (30, 300))
    assert ((short["lower"] < short["value"]) & (short["value"] < short["upper"])).all()
    ratio = (short["upper"] - short["lower"]) / (long["upper"] - long["lower"])
    assert ratio.between(2, 5).all() and "120 refits" in short.attrs["covers"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"above": ["a"]}, "two different columns"),
        ({"above": ["a"], "below": ["a"]}, "two different columns"),
        ({"above": ["a", "c"]}, "'c'"),
        ({"above": ["a", "b"], "period": 0.5}, "longer than the mean time"),
        ({"above": ["a", "b"], "kind": "xor"}, "kind must be"),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises(ValueError, match=message):
        known(rho=0.5).design_event(**{"period": 10} | options)
