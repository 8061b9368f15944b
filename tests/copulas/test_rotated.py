import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from skcopula import RotatedCopula
from skcopula.families import FAMILIES
from tests.families.members import member
from tests.helpers import reloaded

known = RotatedCopula.from_params
COLD_AND_WET = pd.DataFrame(
    member("clayton", 270).sample(400, random_state=0), columns=["tmax", "prcp"]
)


@pytest.mark.parametrize(
    ("family", "params", "expected"),
    [
        ("frank", {"theta": 80}, 0.491335660243),
        ("clayton", {"theta": 10_000}, 0.499965343842),
        ("gumbel", {"theta": 3000}, 0.499919921660),
        ("student", {"rho": 0.5, "nu": 4.5}, 1 / 3),
    ],
)
def test_cdf_at_the_centre(family, params, expected):
    assert known(family, **params).cdf([[0.5, 0.5]]) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("rotation", "density", "cdf"), [(90, 2.19016611, 0.11019735), (270, 1.85657521, 0.15403619)]
)
def test_rotations_are_reflections(rotation, density, cdf):
    model = known("clayton", rotation, theta=2)
    assert np.exp(model.score_samples([[0.9, 0.2]])) == pytest.approx(density, abs=1e-8)
    assert model.cdf([[0.9, 0.2]]) == pytest.approx(cdf, abs=1e-8)


@pytest.mark.parametrize(("family", "theta", "tau"), [("frank", 98, 0.9599), ("joe", 20, 0.9059)])
def test_draws_under_strong_dependence(family, theta, tau):
    U = known(family, theta=theta).sample(20_000, random_state=0)
    assert ((U > 0) & (U < 1)).all()
    assert min(stats.kstest(column, "uniform").pvalue for column in U.T) > 0.001
    assert stats.kendalltau(*U.T).statistic == pytest.approx(tau, abs=0.003)


@pytest.mark.parametrize(
    ("family", "theta"), [("gumbel", 1), ("clayton", 1e-9), ("frank", 0), ("plackett", 1)]
)
def test_density_at_independence(family, theta):
    assert known(family, theta=theta).score([[0.3, 0.2]]) == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize("family", ["gaussian", "student", "clayton", "bb7"])
@pytest.mark.parametrize("n", [60, 3000])
def test_the_fit_is_the_maximum(family, n):
    U = member("bb1").sample(n, random_state=1)
    fitted = RotatedCopula(family, 0).fit(U)

    def loss(values):
        return -known(family, **dict(zip(fitted.params_, values, strict=True))).score(U) * n

    start = 1.02 * np.array(list(fitted.params_.values()))
    bounds = [parameter.limits for parameter in FAMILIES[family].parameters]
    rival = optimize.minimize(loss, start, method="Nelder-Mead", bounds=bounds)
    assert fitted.loglik_ >= -rival.fun - 1e-6
    assert fitted.loglik_ == pytest.approx(n * fitted.score(U), abs=1e-8)
    assert fitted.aic(U) == pytest.approx(2 * len(start) - 2 * fitted.loglik_)
    assert fitted.bic(U) == pytest.approx(np.log(n) * len(start) - 2 * fitted.loglik_)


@pytest.mark.parametrize("seed", range(8))
def test_tawn_is_not_lured_by_a_spike(seed):
    truth = known("tawn", theta=1.3, psi1=0.3, psi2=0.3)
    U = truth.sample(5000, random_state=seed)
    assert RotatedCopula("tawn", 0).fit(U).score(U) >= truth.score(U)


def test_rows_on_the_edge_move_half_a_rank_inside():
    U = member("gumbel").sample(397, random_state=0)
    on_edge = RotatedCopula("gumbel").fit(np.vstack([U, [1, 1], [0, 0.4]]))
    inside = RotatedCopula("gumbel").fit(np.vstack([U, [0.99875, 0.99875], [0.00125, 0.4]]))
    assert on_edge.loglik_ == pytest.approx(inside.loglik_)


def test_the_rotation_follows_the_data():
    assert RotatedCopula("clayton").fit(COLD_AND_WET).rotation_ == 270
    assert RotatedCopula("clayton").fit(COLD_AND_WET[["prcp", "tmax"]]).rotation_ == 90
    with pytest.warns(UserWarning, match="negative.*rotation=90"):
        wrong = RotatedCopula("clayton", rotation=0).fit(COLD_AND_WET)
    assert wrong.tau_ == pytest.approx(0, abs=1e-9)
    assert wrong.converged_


@pytest.mark.parametrize(
    "family", [name for name in FAMILIES if name not in ("independence", "amh", "fgm")]
)
def test_identical_columns_warn(family):
    u = np.arange(1, 200) / 200
    with pytest.warns(ConvergenceWarning, match="limit.*copy"):
        model = RotatedCopula(family).fit(np.c_[u, u])
    assert not model.converged_
    assert "numerical limit" in str(model.summary())


@pytest.mark.parametrize("family", ["amh", "fgm"])
def test_a_family_that_is_too_weak_warns(family):
    with pytest.warns(UserWarning, match="near its limit"):
        RotatedCopula(family).fit(known("frank", theta=12).sample(400, random_state=0))


def test_gaps_are_left_out():
    U = COLD_AND_WET.copy()
    U.iloc[7, 1] = np.nan
    model = RotatedCopula("clayton").fit(U)
    assert model.n_obs_ == 399
    assert model.params_ == RotatedCopula("clayton").fit(U.dropna()).params_
    for result in (
        model.score_samples(U),
        model.cdf(U),
        model.conditional_ppf(U),
        model.transform(U)["prcp"],
    ):
        assert np.flatnonzero(np.isnan(result)).tolist() == [7]
    assert model.score(U) == pytest.approx(model.loglik_ / 399)


@pytest.mark.parametrize("method", ["mle", "itau"])
def test_weights_count_rows(method):
    U = COLD_AND_WET.to_numpy()
    weights = np.random.default_rng(0).integers(0, 4, len(U))
    weighted = RotatedCopula("clayton", method=method).fit(U, sample_weight=weights)
    repeated = RotatedCopula("clayton", method=method).fit(U.repeat(weights, axis=0))
    assert weighted.params_ == pytest.approx(repeated.params_, rel=1e-5)
    assert weighted.std_errors_ == pytest.approx(repeated.std_errors_, rel=1e-3)
    assert weighted.bic(U, sample_weight=weights) == pytest.approx(
        repeated.bic(U.repeat(weights, axis=0))
    )


@pytest.mark.parametrize("family", ["student", "clayton", "frank", "joe", "galambos", "plackett"])
def test_itau_reproduces_tau(family):
    model = RotatedCopula(family, method="itau").fit(COLD_AND_WET)
    assert model.tau_ == pytest.approx(
        stats.kendalltau(*COLD_AND_WET.T.to_numpy()).statistic, abs=1e-8
    )


def test_itau_finds_students_degrees_of_freedom():
    model = RotatedCopula("student", method="itau").fit(
        member("student").sample(5000, random_state=0)
    )
    assert model.params_["nu"] == pytest.approx(4.5, abs=0.8)


@pytest.mark.parametrize("column", [0, 1])
def test_conditional_draws(column):
    U = known("gaussian", rho=0.5).sample(40_000, given={column: stats.norm.cdf(2)}, random_state=0)
    other = stats.norm.ppf(U[:, 1 - column])
    assert_array_equal(U[:, column], stats.norm.cdf(2))
    assert (other.mean(), other.var()) == pytest.approx((1, 0.75), abs=0.02)


def test_conditional_draws_by_name_and_by_row():
    model = RotatedCopula("clayton").fit(COLD_AND_WET)
    held = np.random.default_rng(0).random(10_000)
    draws = model.sample(len(held), given={"prcp": held}, random_state=1)
    assert_array_equal(draws["prcp"], held)
    assert stats.kstest(model.conditional_cdf(draws, given="prcp"), "uniform").pvalue > 0.001


def test_rosenblatt_transform():
    U = COLD_AND_WET.set_axis(pd.date_range("2000-01-01", periods=400))
    model = RotatedCopula("clayton")
    independent = model.fit_transform(U)
    assert abs(independent.corr().iloc[0, 1]) < 0.1
    pd.testing.assert_frame_equal(model.inverse_transform(independent), U)
    assert model.get_feature_names_out().tolist() == ["tmax", "prcp"]


def test_summary_names_the_corner():
    model = RotatedCopula("clayton").fit(COLD_AND_WET)
    assert "low tmax with high prcp" in str(model.summary())
    assert "high tmax with" not in str(model.summary())
    assert "given, not fitted" in str(member("independence").summary())


def test_a_saved_model_keeps_its_errors_but_not_the_data():
    U = member("bb1").sample(5000, random_state=0)
    expected = RotatedCopula("bb1").fit(U).std_errors_
    model = RotatedCopula("bb1").fit(U)
    U[:] = 0.5
    assert len(pickle.dumps(model)) < 2000
    assert reloaded(model).std_errors_ == expected
    assert_allclose(reloaded(model).sample(5, random_state=0), model.sample(5, random_state=0))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda U: RotatedCopula().fit(U.assign(prcp=30 * U["prcp"])), "'prcp'.*EmpiricalCDF"),
        (lambda U: RotatedCopula().fit(U).score(U.assign(tmax=-1.0)), "'tmax'.*EmpiricalCDF"),
        (lambda U: RotatedCopula().fit(U.assign(prcp=0.5)), "'prcp' is constant"),
        (lambda U: RotatedCopula().fit(U.assign(prcp=np.nan)), "'prcp' is missing"),
        (lambda U: RotatedCopula().fit(U.assign(tmin=U["tmax"])), "VineCopula"),
        (lambda U: RotatedCopula().fit(U["tmax"]), "two columns"),
        (lambda U: RotatedCopula().fit(U).score(U[["prcp", "tmax"]]), "order"),
        (lambda U: RotatedCopula().fit(U, widths=U[:5]), "widths must have the shape"),
        (lambda U: RotatedCopula().fit(U, widths=-U), "widths must lie"),
        (lambda U: RotatedCopula("t").fit(U), "family must be one of.*'student'"),
        (lambda U: RotatedCopula(rotation=45).fit(U), "rotation must be one of"),
        (lambda U: RotatedCopula(ties="jitter").fit(U), "ties must be one of"),
        (lambda U: RotatedCopula(std_error=None).fit(U), "std_error must be one of"),
        (lambda U: RotatedCopula("bb1", method="itau").fit(U), 'method="mle"'),
        (lambda U: RotatedCopula().fit(U).sample(given={"rain": 0.5}), "'rain'"),
        (lambda U: RotatedCopula().fit(U).sample(given={"prcp": 20}), "between 0 and 1"),
        (lambda U: RotatedCopula().fit(U).sample(3, given={0: [0.1, 0.2]}), "each of the 3"),
        (lambda U: RotatedCopula().fit(U).sample(given={0: 0.1, 1: 0.2}), "nothing to draw"),
        (lambda _: known("clayton", theta=-0.3), "rotation=90 or 270"),
        (lambda _: known("gaussian", rho=1), r"\(-1, 1\)"),
        (lambda _: known("student", rho=0.5, df=4), "'nu'"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call(COLD_AND_WET)


def test_use_before_fit_and_requests_beyond_memory():
    with pytest.raises(NotFittedError):
        RotatedCopula().sample()
    with pytest.raises(MemoryError, match="GB"):
        member("gumbel").sample(10**13)
