"""Tweedie, zero-inflated counts and ordered classes, against high precision and peers."""

import mpmath
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.discrete.count_model import ZeroInflatedNegativeBinomialP, ZeroInflatedPoisson

from skcopula import ParametricCDF
from skcopula._numerics.differences import finite_differences
from skcopula.distributions import OrderedLogit, get_distribution

TWEEDIE = get_distribution("tweedie")


@pytest.mark.parametrize(
    ("y", "mu", "phi", "power"),
    [
        (2.0, 3.0, 2.0, 1.5),
        (1e-6, 3.0, 2.0, 1.5),
        (300.0, 3.0, 2.0, 1.5),
        (0.01, 0.2, 5.0, 1.98),
        (1.0, 2.0, 0.5, 1.98),
        (7.3, 5.0, 1.5, 1.02),
        (20.0, 40.0, 0.1, 1.3),
        (55.0, 40.0, 0.1, 1.3),
        (1e-9, 1e-8, 1.0, 1.2),
    ],
)
def test_tweedie_matches_its_series_in_high_precision(y, mu, phi, power):
    rate, shape = mu ** (2 - power) / (phi * (2 - power)), (2 - power) / (power - 1)
    x = mpmath.mpf(y) / (phi * (power - 1) * mu ** (power - 1))
    density, below, above = 0, mpmath.exp(-rate), 0
    for count in range(1, int(2 * rate) + 90):
        chance, a = mpmath.exp(-rate) * mpmath.mpf(rate) ** count / mpmath.fac(count), count * shape
        density += chance * x**a * mpmath.exp(-x) / mpmath.gamma(a) / y
        below += chance * stats.gamma.cdf(float(x), a)
        above += chance * stats.gamma.sf(float(x), a)
    assert_allclose(TWEEDIE.logpdf(y, mu, phi, power), float(mpmath.log(density)), atol=1e-10)
    assert_allclose(TWEEDIE.cdf(y, mu, phi, power), float(below), rtol=1e-10)
    assert_allclose(TWEEDIE.sf(y, mu, phi, power), float(above), rtol=1e-10)


@pytest.mark.parametrize("scale", [1e-6, 1.0, 1e4])
def test_tweedie_margin_recovers_a_sum_of_gamma_amounts_in_any_unit(scale):
    rng = np.random.default_rng(0)
    y = scale * rng.gamma(1.5 * rng.poisson(0.8, 4000), 2.0)
    margin = ParametricCDF("tweedie").fit(pd.DataFrame({"catch": y}))
    fit = TWEEDIE.fit(y)
    assert fit.converged and fit.params[0] == pytest.approx(y.mean(), rel=1e-5)
    assert fit.params[2] == pytest.approx(3.5 / 2.5, abs=0.02)
    assert margin.score(y[:, None]) == pytest.approx(fit.loglik / 4000)
    draws = margin.inverse_transform(rng.random((4000, 1)))
    assert stats.ks_2samp(np.ravel(draws), y).pvalue > 0.01


@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("name", "peer"),
    [("poisson", ZeroInflatedPoisson), ("negative_binomial", ZeroInflatedNegativeBinomialP)],
)
def test_zero_inflated_margin_equals_statsmodels(name, peer):
    rng = np.random.default_rng(1)
    y = rng.negative_binomial(4, 0.5, 1000) * (rng.random(1000) > 0.3)
    expected = peer(y, np.ones((1000, 1))).fit(disp=0, maxiter=200, gtol=1e-9)
    margin = ParametricCDF(f"zero_inflated_{name}").fit(y[:, None])
    assert 1000 * margin.score(y[:, None]) == pytest.approx(expected.llf, abs=1e-5)


def test_counts_without_further_zeros_get_none():
    y = 1.0 * np.random.default_rng(2).binomial(6, 0.5, 500)
    fit = get_distribution("zero_inflated_poisson").fit(y)
    assert fit.converged and fit.params == pytest.approx((y.mean(), 0), abs=1e-6)


@pytest.mark.parametrize("sigma", [1e-12, 1e-6, 0.7])
def test_negative_binomial_keeps_its_precision_up_to_the_poisson_limit(sigma):
    ours, y = get_distribution("negative_binomial"), np.array([0, 3, 30, 90])
    peer = stats.poisson(30) if sigma < 1e-3 else stats.nbinom(sigma**-2, 1 / (1 + 30 * sigma**2))
    assert_allclose(ours.cdf(y, 30, sigma), peer.cdf(y), rtol=1e-7)
    assert_allclose(ours.sf(y, 30, sigma), peer.sf(y), rtol=1e-7)
    assert_allclose(ours.ppf([0.1, 0.9], 30, sigma), peer.ppf([0.1, 0.9]))


def test_ordered_logit_cuts_a_logistic_variable():
    levels, params = np.array([1.0, 2.0, 5.0, 7.5]), [np.asarray(x) for x in (0.8, 0.5, 2.0)]
    ours = OrderedLogit(levels)
    ends = stats.logistic(0.8).cdf([-np.inf, 0, 0.5, 2.5, np.inf])
    assert_allclose(ours.interval(levels, *params), [ends[:-1], ends[1:]])
    assert_allclose(np.exp(ours.logpdf([*levels, 3], *params)), [*np.diff(ends), 0])
    assert_allclose(ours.ppf(ends[1:] - 1e-9, *params), levels)
    assert_allclose(ours.mean(*params), levels @ np.diff(ends))
    expected = finite_differences(lambda *at: ours.logpdf(levels, *at), params, np.ones(3))
    for found, wanted in zip(ours.derivatives(levels, *params), expected, strict=True):
        assert_allclose(found, wanted, atol=1e-6)
