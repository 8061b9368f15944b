import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats
from sklearn.utils.estimator_checks import parametrize_with_checks

from skcopula import EmpiricalCDF
from tests.helpers import reloaded


def rain(n, seed=0):
    rng = np.random.default_rng(seed)
    return (rng.gamma(0.7, 8, n) * (rng.random(n) < 0.3)).round(1)


def column(values):
    return np.asarray(values, dtype=float)[:, None]


@parametrize_with_checks([EmpiricalCDF()])
def test_sklearn_checks(estimator, check):
    check(estimator)


def test_transform_gives_mid_ranks_and_keeps_gaps_and_labels():
    X = pd.DataFrame(
        {"prcp": rain(500), "tmax": np.random.default_rng(1).normal(size=500)},
        index=pd.date_range("2000", periods=500),
    )
    X.iloc[7, 0] = np.nan
    margin = EmpiricalCDF().fit(X)
    pd.testing.assert_frame_equal(margin.transform(X), X.rank() / (X.count() + 1))
    lower, upper = margin.transform_interval(X)
    assert_allclose((upper - lower).prcp[X.prcp == 0], (X.prcp == 0).sum() / 500)
    pd.testing.assert_frame_equal(margin.inverse_transform(margin.transform(X)), X, rtol=0, atol=0)


def test_the_whole_interval_of_a_tied_value_returns_to_it():
    X = column(rain(2000))
    margin = EmpiricalCDF().fit(X)
    lower, upper = margin.transform_interval([[0.0]])
    p = np.linspace(0, upper.item(), 1001)[:, None]
    assert lower.item() < 1e-3
    assert not margin.inverse_transform(p).any()
    assert margin.inverse_transform(upper + 1e-9).item() == 0.1


def test_untied_quantiles_are_weibull_plotting_positions():
    rng = np.random.default_rng(2)
    x, p = rng.normal(size=200), rng.random(1000)
    margin = EmpiricalCDF().fit(column(x))
    values = margin.inverse_transform(column(p))
    assert_allclose(values.ravel(), np.quantile(x, p, method="weibull"), atol=1e-12)
    inside = (p > 1 / 201) & (p < 200 / 201)
    assert_allclose(margin.transform(values).ravel()[inside], p[inside])


@pytest.mark.parametrize("tails", [None, "gpd"])
@pytest.mark.parametrize("x", [rain(3000), np.random.default_rng(3).normal(size=900).round(1)])
def test_both_directions_rise_and_stay_in_range(x, tails):
    margin = EmpiricalCDF(tails).fit(column(x))
    u = margin.transform(column(np.r_[-1e9, np.linspace(-10, 150, 5001), 1e9])).ravel()
    assert u[0] > 0 and u[-1] < 1 and (np.diff(u) >= 0).all()
    values = margin.inverse_transform(column(np.linspace(0, 1, 20_001))).ravel()
    assert np.isfinite(values).all() and (np.diff(values) >= 0).all()
    assert (values.max() > x.max()) == (tails == "gpd")
    assert values.min() >= 0 or x.min() < 0


def test_pareto_tails_are_continuous_and_reach_the_true_quantiles():
    truth = stats.t(5)
    margin = EmpiricalCDF("gpd").fit(column(truth.rvs(100_000, random_state=0)))
    p = column([1e-4, 1 - 1e-4])
    assert_allclose(margin.inverse_transform(p), truth.ppf(p), rtol=0.1)
    for tail in margin.tails_[0].values():
        near = column(tail["threshold"] + np.array([-1e-9, 1e-9]))
        assert np.ptp(margin.transform(near)) < 1e-7
        assert_allclose(margin.inverse_transform(margin.transform(near)), near, atol=1e-7)
    far = column([-30, 30])
    assert_allclose(margin.inverse_transform(margin.transform(far)), far, rtol=1e-6)


def test_no_tail_is_put_beyond_a_policy_limit():
    losses = np.minimum(np.random.default_rng(4).lognormal(size=2000), 4.0)
    assert EmpiricalCDF("gpd").fit(column(losses)).inverse_transform([[1.0]]).item() == 4.0


@pytest.mark.parametrize("tails", [None, "gpd"])
def test_density_and_dry_mass_sum_to_one(tails):
    x = rain(5000)
    margin = EmpiricalCDF(tails).fit(column(x))
    grid = np.geomspace(1e-6, 1e4, 20_001)
    wet = integrate.trapezoid(np.exp(margin.score_samples(column(grid))), grid)
    assert margin.score([[0.0]]) == pytest.approx(np.log((x == 0).mean()))
    assert wet == pytest.approx((x > 0).mean(), rel=1e-3)


@pytest.mark.parametrize("truth", [stats.norm(280, 5), stats.t(3), stats.gamma(3)])
def test_held_out_score_is_near_the_true_entropy(truth):
    train, test = truth.rvs((2, 20_000, 1), random_state=5)
    assert EmpiricalCDF().fit(train).score(test) == pytest.approx(
        truth.logpdf(test).mean(), abs=0.01
    )


def test_a_change_of_units_shifts_only_wet_days_scores():
    X = column(rain(1000))
    mm, inches = (EmpiricalCDF().fit(X / k).score_samples(X / k) for k in (1, 25.4))
    assert_allclose(inches - mm, np.log(25.4) * (X.ravel() > 0), atol=1e-9)


def test_saving_and_refitting():
    X = column(rain(1000))
    margin = EmpiricalCDF("gpd").fit(X + 5)
    margin.transform(X)
    margin.fit(X)
    assert_array_equal(reloaded(margin).transform(X), margin.transform(X))
    assert "x0, upper" in str(margin.summary())


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda X: EmpiricalCDF("pareto").fit(X), "tails must be one of"),
        (lambda X: EmpiricalCDF("gpd", 0.7).fit(X), "tail_fraction"),
        (lambda X: EmpiricalCDF("gpd").fit(X[:30]), "'prcp' has 13 values, dry days aside"),
        (lambda X: EmpiricalCDF().fit(X * 0), "'prcp' is constant"),
        (lambda X: EmpiricalCDF().fit(X).inverse_transform(X), "'prcp' .* between 0 and 1"),
    ],
)
def test_bad_input(act, message):
    with pytest.raises(ValueError, match=message):
        act(pd.DataFrame({"prcp": rain(300)}))


def test_fit_transform_is_fit_then_transform():
    X = np.random.default_rng(0).normal(size=(300, 3))
    X[:, 1], X[::7, 1:] = X[:, 1].round(1), np.nan
    np.testing.assert_array_equal(
        EmpiricalCDF().fit_transform(X), EmpiricalCDF().fit(X).transform(X)
    )


def test_a_short_record_gets_tame_tails_that_stay_positive():
    truth = stats.gamma(1.5)
    X = truth.rvs((60, 50), random_state=0)
    least, rare = EmpiricalCDF("gpd").fit(X).inverse_transform(np.tile([[1e-6], [0.9999]], 50))
    assert (least > 0).all()
    assert (rare > X.max(axis=0)).all() and rare.max() < 5 * truth.ppf(0.9999)
