"""What must hold for every family in every rotation."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from skcopula import RotatedCopula
from skcopula.families import FAMILIES, ROTATIONS, Copula, Probability
from skcopula.families.archimedean import Archimedean
from skcopula.families.quadrature import gauss_legendre
from skcopula.families.rotation import quietly
from tests.families.members import PARAMS, member

POINTS = np.random.default_rng(0).uniform(0.02, 0.98, (100, 2))


@pytest.fixture(
    params=itertools.product(FAMILIES, ROTATIONS), ids=lambda case: f"{case[0]}-{case[1]}"
)
def model(request):
    return member(*request.param)


def test_edges_are_exact(model):
    u = np.array([0, 1e-12, 0.1, 0.3, 0.9, 1])
    zeros, ones = np.zeros_like(u), np.ones_like(u)
    for order in ([0, 1], [1, 0]):
        assert_array_equal(model.cdf(np.c_[u, ones][:, order]), u)
        assert_array_equal(model.cdf(np.c_[u, zeros][:, order]), zeros)
        for edge in (zeros, ones):
            U = np.c_[u, edge][:, order]
            assert_array_equal(model.conditional_cdf(U, given=order[0]), edge)
            assert_array_equal(model.conditional_ppf(U, given=order[0]), edge)
            assert np.isfinite(model.score_samples(U)).all()


@pytest.mark.parametrize("given", [0, 1])
def test_each_function_is_the_derivative_of_the_last(model, given):
    def slope(function, column):
        step = 1e-6 * np.eye(2)[column]
        return (function(POINTS + step) - function(POINTS - step)) / 2e-6

    assert_allclose(model.conditional_cdf(POINTS, given), slope(model.cdf, given), atol=1e-7)
    density = slope(lambda U: model.conditional_cdf(U, given), 1 - given)
    assert_allclose(np.exp(model.score_samples(POINTS)), density, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("given", [0, 1])
def test_conditional_inverse(model, given):
    grid = [1e-9, 1e-4, *np.linspace(0.02, 0.98, 9), 1 - 1e-4]
    U = np.array(list(itertools.product(grid, grid)))
    levels = U.copy()
    levels[:, 1 - given] = model.conditional_cdf(U, given)
    dense = model.score_samples(U) > np.log(1e-5)
    assert_allclose(
        model.conditional_ppf(levels, given)[dense], U[dense, 1 - given], rtol=0, atol=1e-9
    )


def test_rank_correlations_are_their_integrals(model):
    nodes, weights = gauss_legendre(120)
    U = np.array(list(itertools.product(nodes, nodes)))
    areas = np.outer(weights, weights).ravel()
    product = model.conditional_cdf(U, 0) * model.conditional_cdf(U, 1)
    assert model.tau_ == pytest.approx(1 - 4 * product @ areas, abs=1e-5)
    assert model.spearman_rho_ == pytest.approx(12 * model.cdf(U) @ areas - 3, abs=1e-6)


@pytest.mark.parametrize(("i", "j"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_tail_dependence_is_its_limit(model, i, j):
    size = 1e-9
    u, v = abs(i - size), abs(j - size)
    below = model.cdf([[u, v]])[0]
    corner = [[below, u - below], [v - below, 1 - u - v + below]][i][j]
    assert model.tail_dependence_[i, j] == pytest.approx(corner / size, abs=0.01)


def test_draws_follow_the_copula(model):
    U = model.sample(4000, random_state=1)
    assert ((U > 0) & (U < 1)).all()
    for column in (*U.T, model.conditional_cdf(U, 0), model.conditional_cdf(U, 1)):
        assert stats.kstest(column, "uniform").pvalue > 1e-4
    assert stats.kendalltau(*U.T).statistic == pytest.approx(model.tau_, abs=0.035)


@pytest.mark.parametrize("dry", [0.0, 0.6])
def test_parameters_are_recovered(model, dry):
    U = model.sample(3000, random_state=2)
    U[U[:, 1] < dry, 1] = dry / 2
    widths = np.where(dry / 2 == U, dry, 0)
    fitted = RotatedCopula(model.family, model.rotation, std_error="fisher").fit(U, widths=widths)
    assert fitted.converged_
    excess = fitted.loglik_ - model.score_samples(U, widths).sum()
    assert -1e-6 <= 2 * excess <= stats.chi2.isf(1e-4, max(len(model.params_), 1))
    assert fitted.tau_ == pytest.approx(model.tau_, abs=0.05)


def test_parameters_may_change_by_row(model):
    copula, (u, v) = model.copula_, POINTS[:5].T
    factors = np.linspace(0.9, 1.1, 5)
    varying = copula.with_params(*(value * factors for value in copula.params))
    for function in (
        lambda copula: copula.logpdf(u, v),
        lambda copula: copula.cdf(u, v),
        lambda copula: copula.conditional_cdf(u, v, 1).value,
        lambda copula: copula.conditional_ppf(u, v, 1).value,
        lambda copula: copula.tau() + 0 * u,
        lambda copula: copula.tail_dependence()[..., 0, 1] + 0 * u,
    ):
        singly = [
            function(copula.with_params(*(value * factor for value in copula.params)))[row]
            for row, factor in enumerate(factors)
        ]
        assert_allclose(function(varying), singly, atol=1e-11)


@pytest.mark.parametrize("tau", [1e-6, 0.4, 0.98])
@pytest.mark.parametrize("method", ["logpdf", "cdf"])
@pytest.mark.parametrize("name", ["joe", "bb1", "bb7", "bb8"])
@quietly
def test_shortcuts_agree_with_the_generator(name, method, tau):
    family, edges = FAMILIES[name], np.array([1e-9, 0.3, 1 - 1e-4, 1 - 1e-12])
    points = np.vstack([POINTS, np.c_[edges.repeat(4), np.tile(edges, 4)]])
    arguments = (*map(Probability.of, points.T), *np.array(family.starts(tau)[0]))
    general = getattr(Archimedean, method)(family, *arguments)
    assert_allclose(getattr(family, method)(*arguments), general, rtol=1e-11, atol=1e-11)


@pytest.mark.parametrize("name", FAMILIES)
def test_the_whole_searched_range_can_be_evaluated(name):
    family, rng = FAMILIES[name], np.random.default_rng(3)
    grid = [0, 1e-200, 1e-12, 0.01, 0.5, 0.7, 1 - 1e-6, 1 - 1e-16, 1]
    u, v = np.array(list(itertools.product(grid, grid))).T
    choices = ((*parameter.limits, PARAMS[name][parameter.name]) for parameter in family.parameters)
    for params in itertools.product(*choices):
        copula = Copula(family, 0, params)
        assert np.isfinite(copula.logpdf(u, v)).all()
        for level in (copula.conditional_cdf(u, v), copula.conditional_ppf(u, v)):
            assert_allclose(level.value + level.complement, 1, atol=1e-9)
        known, p = rng.random((2, 200))
        quantile = copula.conditional_ppf(known, p)
        assert_allclose(copula.conditional_cdf(known, quantile).value, p, atol=1e-7)
        draws = copula.sample(500, rng)
        assert stats.kendalltau(*draws.T).statistic == pytest.approx(copula.tau(), abs=0.12)
