import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.pipeline import make_pipeline

from skcopula import CopulaSelector, EmpiricalCDF, NonparametricCopula, RotatedCopula
from tests.families.members import member

CLAYTON = member("clayton").sample(4000, random_state=0)


def ranks(X):
    return stats.rankdata(X, axis=0) / (len(X) + 1)


def intervals(X):
    lower, upper = EmpiricalCDF().fit(X).transform_interval(X)
    return (lower + upper) / 2, upper - lower


@pytest.mark.parametrize("method", ["mle", "itau"])
@pytest.mark.parametrize("dry", [(0.7, 0), (0, 0.7), (0.7, 0.6)])
def test_a_mass_does_not_bias_the_fit_in_any_row_order(dry, method):
    U = ranks(np.maximum(CLAYTON, dry))
    model = RotatedCopula("clayton", 0, method=method)
    theta = model.fit(U).params_["theta"]
    assert theta == pytest.approx(2, abs=0.25)
    assert model.fit(U[np.argsort(U[:, 1])]).params_["theta"] == pytest.approx(theta, rel=1e-5)


def test_points_are_biased():
    U, widths = intervals(np.maximum(CLAYTON, [0.7, 0]))
    assert RotatedCopula("clayton", 0, ties="points").fit(U, widths=widths).params_["theta"] < 1


@pytest.mark.parametrize("label", [0.0, 0.35, 0.7])
def test_a_mass_may_be_labelled_by_any_of_its_ranks(label):
    U = CLAYTON.copy()
    U[U[:, 0] < 0.7, 0] = label
    assert_allclose(RotatedCopula("clayton").fit(U).masses_[0], [[label, 0, 0.7]], atol=0.002)


def test_found_masses_agree_with_widths_and_are_remembered():
    U, widths = intervals(np.maximum(CLAYTON, [0.7, 0]))
    found, told = RotatedCopula("clayton").fit(U), RotatedCopula("clayton").fit(U, widths=widths)
    assert found.loglik_ == pytest.approx(told.loglik_)
    assert_allclose(found.score_samples(U[:5]), told.score_samples(U, widths)[:5], atol=1e-6)


@pytest.mark.parametrize(
    ("n", "tied", "masses"), [(100, 19, 0), (100, 20, 1), (1000, 99, 0), (1000, 100, 1)]
)
def test_what_counts_as_a_mass(n, tied, masses):
    U = ranks(np.maximum(stats.rankdata(CLAYTON[:n], axis=0), [tied, 0]))
    assert len(RotatedCopula().fit(U).masses_[0]) == masses


@pytest.mark.parametrize("model", [RotatedCopula("gaussian"), NonparametricCopula()])
def test_the_rare_values_of_a_coarse_column_are_intervals_too(model):
    true = RotatedCopula.from_params("gaussian", rho=0.7)
    U = ranks(stats.norm.ppf(true.sample(30_000, random_state=0)).round() + 0.25)
    assert model.fit(U).tau_ == pytest.approx(true.tau_, abs=0.012)
    assert_allclose(model.masses_[0][1:, 1], model.masses_[0][:-1, 2])


@pytest.mark.parametrize("n", [40, 4000])
def test_single_ranks_count_as_points(n):
    U, widths = intervals(CLAYTON[:n])
    assert (
        RotatedCopula("clayton").fit(U, widths=widths).loglik_
        == RotatedCopula("clayton").fit(U).loglik_
    )


def test_coarsely_rounded_data():
    U, widths = intervals(np.floor(14 * CLAYTON))
    exact = RotatedCopula("clayton", ties="intervals").fit(U)
    assert exact.params_["theta"] == pytest.approx(2, abs=0.12)
    assert RotatedCopula("clayton").fit(U, widths=widths).loglik_ == pytest.approx(exact.loglik_)


def test_a_mass_that_changes_by_row():
    dry = np.random.default_rng(1).uniform(0.2, 0.9, len(CLAYTON))
    is_dry = CLAYTON[:, 0] < dry
    U = np.c_[np.where(is_dry, dry / 2, CLAYTON[:, 0]), CLAYTON[:, 1]]
    widths = np.c_[is_dry * dry, np.zeros(len(U))]
    assert RotatedCopula("clayton").fit(U, widths=widths).params_["theta"] == pytest.approx(
        2, abs=0.15
    )
    with pytest.raises(ValueError, match="overlap"):
        RotatedCopula("clayton", method="itau").fit(U, widths=2 * np.minimum(U, 1 - U))


def test_a_given_mass_is_conditioned_on_as_a_whole():
    U = ranks(np.maximum(CLAYTON, [0.7, 0]))
    model, dry = RotatedCopula("clayton").fit(U), U[:, 0].min()
    draws = model.sample(4000, given={0: dry}, random_state=0)
    assert stats.ks_2samp(draws[:, 1], U[U[:, 0] == dry, 1]).pvalue > 0.01
    assert stats.kstest(model.transform(U)[:, 1], "uniform").pvalue > 0.01
    assert_allclose(model.inverse_transform(model.transform(U)), U, atol=1e-9)


def test_a_stock_pipeline_is_unbiased_on_dry_days():
    truth = RotatedCopula.from_params("clayton", 270, theta=6 / 7)
    pipeline = make_pipeline(EmpiricalCDF(), CopulaSelector())
    samples = (
        np.maximum(truth.sample(5477, random_state=seed) - [0, 0.78], 0) for seed in range(50)
    )
    assert np.mean([pipeline.fit(X)[-1].tau_ for X in samples]) == pytest.approx(-0.3, abs=0.015)
