"""Dated rows with memory, against the closed forms of an AR(1) series."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

from skcopula import (
    EmpiricalCDF,
    NonparametricCopula,
    ParametricCDF,
    RotatedCopula,
    VineCopula,
    make_copula_pipeline,
)
from skcopula._record.memory import DatedRows
from skcopula.stats import clarke_test, gof_test, independence_test, vuong_test
from tests.helpers import dated_normals, reloaded

PHI = 0.8
OF_A_MEAN, OF_A_SQUARE = (1 + PHI) / (1 - PHI), (1 + PHI**2) / (1 - PHI**2)


def inflation(series):
    return DatedRows(series.index).inflation(series.to_numpy())


@pytest.mark.parametrize("freq", ["h", "D", "B", "W"])
def test_a_mean_varies_as_the_closed_form_says(freq):
    series = dated_normals(10_000, PHI, freq=freq)["a"]
    assert inflation(series) == pytest.approx(OF_A_MEAN, rel=0.25)
    assert inflation(series.sample(frac=1, random_state=0)) == pytest.approx(inflation(series))


def test_gaps_count_as_distance():
    series = dated_normals(20_000, PHI)["a"]
    assert inflation(series.sample(frac=0.5, random_state=0)) == pytest.approx(5, rel=0.15)
    assert inflation(series[::5]) == pytest.approx((1 + PHI**5) / (1 - PHI**5), rel=0.2)
    assert inflation(series[series.index.month < 7]) == pytest.approx(OF_A_MEAN, rel=0.2)


def test_independent_or_undated_rows_lose_nothing():
    assert np.mean([inflation(dated_normals(300, 0, seed=k)["a"]) == 1 for k in range(100)]) > 0.94
    assert DatedRows().inflation(dated_normals(300, PHI)["a"].to_numpy()) == 1
    assert inflation(dated_normals(300, -0.5)["a"]) == inflation(0 * dated_normals(50, 0)["a"]) == 1


def test_the_annual_cycle_is_not_memory():
    series = dated_normals(7305, 0)["a"]
    assert inflation(series + 3 * np.cos(2 * np.pi * series.index.day_of_year / 365.25)) < 1.1


def test_rows_of_one_date_count_as_one_if_they_are_alike():
    X = dated_normals(4000, PHI)
    assert inflation(pd.concat([X["a"], X["b"]])) == pytest.approx(OF_A_MEAN, rel=0.25)
    assert inflation(pd.concat([X["a"]] * 3)) == pytest.approx(3 * inflation(X["a"]))


def test_draws_have_the_memory_that_was_fitted():
    X = dated_normals(5000, PHI)
    dated = DatedRows(X.index)
    U = dated.uniforms(dated.memories(special.ndtr(X.to_numpy())), np.random.default_rng(0))
    drawn = pd.DataFrame(special.ndtri(U))
    assert drawn[0].autocorr() == pytest.approx(PHI, abs=0.03)
    assert drawn[1].std() == pytest.approx(1, abs=0.07) and abs(drawn[0].corr(drawn[1])) < 0.1


def test_a_margins_errors_allow_for_memory():
    X = dated_normals(10_000, PHI)[["a"]]
    model = ParametricCDF("normal").fit(X)
    expected = {"mu": np.sqrt(OF_A_MEAN / len(X)), "sigma": np.sqrt(OF_A_SQUARE / 2 / len(X))}
    assert model.std_errors_[0] == pytest.approx(expected, rel=0.12)
    assert reloaded(model).std_errors_ == model.std_errors_
    assert "The rows have memory" in str(model.summary())
    assert "memory" not in str(ParametricCDF("normal").fit(X.to_numpy()).summary())


@pytest.mark.parametrize("options", [{}, {"method": "itau"}, {"std_error": "fisher"}])
def test_a_copulas_errors_allow_for_memory(options):
    U = special.ndtr(dated_normals(10_000, PHI, 0.5))
    model, blind = (RotatedCopula(**options).fit(rows) for rows in (U, U.to_numpy()))
    assert model.params_ == blind.params_
    ratio = model.std_errors_["rho"] / blind.std_errors_["rho"]
    assert ratio == pytest.approx(np.sqrt(OF_A_SQUARE), rel=0.15)
    assert "The rows have memory" in str(reloaded(model).summary())


def test_tied_nonparametric_and_vine_errors_allow_for_memory():
    U = EmpiricalCDF().fit_transform(dated_normals(2000, PHI, 0.5).clip(lower=0))
    for model in (RotatedCopula(), NonparametricCopula()):
        dated, blind = (model.fit(rows).tau_std_error_ for rows in (U, U.to_numpy()))
        assert 1.5 < dated / blind < 2.6
    U = special.ndtr(dated_normals(1000, PHI, 0.5))
    vine = VineCopula(["gaussian"]).fit(U)
    error = vine.standard_errors(U, n_bootstrap=100, random_state=0)["std_errors"][0]["rho"]
    assert error == pytest.approx(0.75 * np.sqrt(OF_A_SQUARE / len(U)), rel=0.25)


def test_a_pipeline_without_a_filter_has_intervals_that_allow_for_memory():
    X = dated_normals(2000, PHI, 0.5)
    model = reloaded(make_copula_pipeline(ParametricCDF("normal"), RotatedCopula()).fit(X))
    chance = model.probability({"a": 0}, n_refits=100, random_state=0)
    assert chance.std_error == pytest.approx(np.sqrt(OF_A_MEAN / 2 / np.pi / len(X)), rel=0.25)


def test_two_independent_series_are_called_dependent_5_percent_of_the_time():
    pvalues = [independence_test(dated_normals(500, 0.9, seed=k)).pvalue for k in range(400)]
    assert 0.025 < np.mean(np.less(pvalues, 0.05)) < 0.08
    assert independence_test(dated_normals(2000, 0.9, 0.5)).pvalue < 1e-4
    assert 0 < independence_test(dated_normals(5000, 0.95, 0.9)).pvalue < 1e-20


def test_the_other_tests_keep_their_level():
    mirrored = [RotatedCopula.from_params("gumbel", turn, theta=1.5) for turn in (0, 180)]
    pvalues = []
    for seed in range(40):
        apart, U = (special.ndtr(dated_normals(600, 0.9, rho, seed)) for rho in (0, 0.5))
        pvalues.append(
            [
                independence_test(apart, "cvm", n_permutations=19, random_state=seed).pvalue,
                gof_test(RotatedCopula(), U, 19, seed).pvalue,
                vuong_test(*mirrored, U, correction=None).pvalue,
                clarke_test(*mirrored, U, correction=None).pvalue,
            ]
        )
    assert (np.mean(np.array(pvalues) <= 0.05, axis=0) <= 0.15).all()
    assert (np.abs(np.mean(pvalues, axis=0) - 0.5) < 0.13).all()
