import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

from skcopula.distributions import get_distribution
from tests.distributions.peers import FITS, PARAMS, cases, scipy_loglik


def draws(name, params, size, seed=0):
    return get_distribution(name).sample(np.random.default_rng(seed), size, *params)


@pytest.mark.parametrize("size", [30, 400])
@pytest.mark.parametrize(("name", "params"), cases(FITS))
def test_no_fit_is_below_scipy(name, params, size):
    y = draws(name, params, size)
    fit = get_distribution(name).fit(y)
    assert fit.converged
    assert_allclose(fit.loglik, get_distribution(name).logpdf(y, *fit.params).sum(), atol=1e-7)
    with warnings.catch_warnings(action="ignore"):
        assert fit.loglik >= scipy_loglik(name, y) - 1e-6


@pytest.mark.parametrize("name", PARAMS)
def test_parameters_are_recovered(name):
    params = PARAMS[name][0]
    fit = get_distribution(name).fit(draws(name, params, 40_000))
    assert fit.converged
    assert_allclose(fit.params, params, rtol=0.12)


@pytest.mark.parametrize("name", sorted(set(PARAMS) - set(FITS) - {"bernoulli"}))
def test_a_search_from_the_truth_finds_nothing_better(name):
    ours, params = get_distribution(name), PARAMS[name][0]
    y = draws(name, params, 300)
    search = optimize.minimize(lambda at: -ours.logpdf(y, *at).sum(), params, method="Nelder-Mead")
    assert ours.fit(y).loglik >= -search.fun - 1e-6


@pytest.mark.parametrize("name", PARAMS)
def test_weights_count_as_repeats(name):
    ours, y = get_distribution(name), draws(name, PARAMS[name][0], 300)
    counts = np.arange(300) % 3 + 1
    assert_allclose(ours.fit(y, counts).params, ours.fit(y.repeat(counts)).params, rtol=1e-4)


@pytest.mark.parametrize(("name", "params"), cases(PARAMS))
def test_every_value_is_possible_at_the_start(name, params):
    ours, y = get_distribution(name), draws(name, params, 200)
    start = ours.start(y)
    assert all(p.lower < value < p.upper for p, value in zip(ours.parameters, start, strict=True))
    assert np.isfinite(ours.logpdf(y, *start)).all()


def test_log_pearson_matches_the_moments_of_the_logarithms():
    y = draws("log_pearson3", PARAMS["log_pearson3"][0], 300)
    expected = np.log(y).mean(), np.log(y).std(), stats.skew(np.log(y))
    assert_allclose(get_distribution("lp3").fit_moments(y).params, expected)


@pytest.mark.parametrize("name", sorted(set(PARAMS) - {"log_pearson3"}))
def test_moment_fits_match_the_sample(name):
    ours, y = get_distribution(name), draws(name, PARAMS[name][0], 3000)
    params = ours.fit_moments(y).params
    assert_allclose(ours.mean(*params), y.mean(), rtol=1e-9)
    if name not in ("exponential", "poisson"):
        assert_allclose(ours.variance(*params), y.var(), rtol=1e-9)


def test_mixed_exponential_matches_the_third_moment():
    ours, y = get_distribution("mixed_exponential"), draws("gamma", (1.0, 1.5), 3000)
    params = ours.fit_moments(y).params
    light, heavy = ours.component_means(*params)
    assert_allclose(6 * (params[1] * light**3 + (1 - params[1]) * heavy**3), np.mean(y**3))


@pytest.mark.parametrize(
    ("name", "sample", "message"),
    [
        ("skew_normal", stats.expon(), "skewness between -0.9953 and 0.9953"),
        ("mixed_exponential", stats.gamma(4), "vary too little"),
        ("generalised_pareto", stats.gamma(9), "coefficient of variation"),
        ("censored_skew_normal", stats.lognorm(1.5), "method='mle'"),
    ],
)
def test_moments_out_of_reach(name, sample, message):
    with pytest.raises(ValueError, match=message):
        get_distribution(name).fit_moments(sample.rvs(500, random_state=0))


def test_limits_of_the_families():
    y = np.random.default_rng(0).random(200)
    assert get_distribution("student").fit(y).params[2] > 1e9
    assert_allclose(get_distribution("gpd").fit(y**0.5).params, [y.max() ** 0.5, -1])
    half_normal = stats.halfnorm.logpdf(y**3, *stats.halfnorm.fit(y**3)).sum()
    assert_allclose(get_distribution("skew_normal").fit(y**3).loglik, half_normal, atol=1e-7)


@pytest.mark.parametrize("xi", [-0.9, -0.4, 0.0, 0.5, 2.0])
def test_a_pareto_fit_to_a_short_tail_beats_a_whole_grid(xi):
    shapes, scales = np.linspace(-1, 4, 51)[:, None, None], np.geomspace(0.02, 50, 60)[:, None]
    for seed in range(4):
        y = draws("gpd", (1.0, xi), 12, seed)
        fit = get_distribution("gpd").fit(y)
        assert fit.converged
        assert fit.loglik >= stats.genpareto.logpdf(y, shapes, 0, scales).sum(axis=2).max() - 1e-9
