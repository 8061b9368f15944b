import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import rankdata

from skcopula import EmpiricalCDF, RotatedCopula, VineCopula
from skcopula.stats import (
    chi_plot_points,
    empirical_copula,
    empirical_tail_dependence,
    kendall_plot_points,
    tail_concentration,
)

CLAYTON = RotatedCopula.from_params("clayton", rotation=270, theta=2)


def by_definition(X, points):
    below, ranks = rankdata(X, "min", axis=0) - 1, rankdata(X, "max", axis=0)
    shares = (len(X) * points[:, None] - below) / (ranks - below)
    return shares.clip(0, 1).prod(axis=2).mean(axis=1)


@pytest.mark.parametrize("decimals", [0, 1, 12])
def test_empirical_copula_is_the_checkerboard(decimals):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2)).cumsum(axis=1).round(decimals)
    points = np.vstack([rng.random((50, 2)), [[0, 0.3], [1, 0.3], [0.7, 1], [1, 1]]])
    assert_allclose(empirical_copula(X, points), by_definition(X, points), atol=1e-14)
    assert_allclose(empirical_copula(X, points[-4:]), [0, 0.3, 0.7, 1])


def test_empirical_copula_of_more_columns_with_gaps():
    rng = np.random.default_rng(0)
    X, points = rng.normal(size=(2000, 4)).cumsum(axis=1), rng.random((50, 4))
    gappy = np.vstack([X, [0, np.nan, 0, 0]])
    assert_allclose(empirical_copula(gappy, points), by_definition(X, points), atol=2 / 2000)
    tied = X.clip(0)
    assert_allclose(empirical_copula(tied, points), by_definition(tied, points), atol=0.015)
    assert np.isnan(empirical_copula(X, [0.5, np.nan, 0.5, 0.5])).all()


def test_tail_dependence_is_found_in_its_corner():
    U = CLAYTON.sample(50_000, random_state=0)
    assert_allclose(empirical_tail_dependence(np.log(U)), [[0, 2**-0.5], [0, 0]], atol=0.06)
    assert_allclose(tail_concentration(U), tail_concentration(CLAYTON), atol=0.04)
    assert_allclose(tail_concentration(CLAYTON, 1e-6), [[0, 2**-0.5, 0, 0]], atol=1e-4)


def test_dry_days_are_not_mistaken_for_tail_dependence():
    X = np.random.default_rng(0).normal(size=(5000, 2)).clip(0.5)
    assert_allclose(empirical_tail_dependence(X, 0.05), 0.05, atol=0.03)
    assert_allclose(*kendall_plot_points(X).to_numpy().T[:, 2500:], atol=0.05)


def test_a_fit_to_dry_days_is_compared_on_the_same_terms():
    U = EmpiricalCDF().fit_transform(CLAYTON.sample(20_000, random_state=0).clip([0.7, 0]))
    fitted, levels = RotatedCopula("clayton").fit(U), [0.05, 0.2, 0.5]
    assert_allclose(tail_concentration(U, levels), tail_concentration(fitted, levels), atol=0.04)


def test_kendall_plot_follows_the_known_distributions():
    U = RotatedCopula.from_params("clayton", theta=2).sample(5000, random_state=0)
    free, seen = kendall_plot_points(U).to_numpy().T[:, 50:]
    levels = np.arange(50, 5000) / 5000
    assert_allclose(free - free * np.log(free), levels, atol=0.005)
    assert_allclose(seen + seen * (1 - seen**2) / 2, levels, atol=0.015)


def test_chi_is_the_correlation_of_a_two_by_two_table():
    U = CLAYTON.sample(60, random_state=1)
    split = U[1:] <= U[0]
    assert chi_plot_points(U)["chi"][0] == pytest.approx(np.corrcoef(split.T)[0, 1])
    free = pd.concat(map(chi_plot_points, np.random.default_rng(0).random((100, 200, 2))))
    assert np.mean(free["chi"].abs() < free["limit"]) == pytest.approx(0.93, abs=0.03)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: empirical_copula(np.eye(4, 2), [[0.5, 2]]), r"probabilities in \[0, 1\]"),
        (lambda: empirical_tail_dependence(np.eye(4, 3)), "two columns; got 3"),
        (lambda: empirical_tail_dependence(np.eye(4, 2), 5), "between 0 and 1"),
        (lambda: chi_plot_points(pd.DataFrame({"a": range(9), "b": 1})), "'b' is constant"),
        (lambda: kendall_plot_points(np.eye(2)), "at least 3 rows"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("model", "message"), [(VineCopula(), "two columns of its draws"), (RotatedCopula(), "fitted")]
)
def test_tail_concentration_needs_a_fitted_pair(model, message):
    with pytest.raises(ValueError, match=message):
        tail_concentration(model)
