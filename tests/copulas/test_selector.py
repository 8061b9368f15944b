from itertools import product

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score

from skcopula import CopulaSelector, RotatedCopula, VineCopula
from skcopula.families import FAMILIES
from tests.families.members import member
from tests.helpers import reloaded
from tests.saved.store import FOLDER

NEGATIVE = member("gumbel", 90).sample(2000, random_state=0)


def candidates(selector):
    return set(zip(selector.results_["family"], selector.results_["rotation"], strict=True))


@pytest.mark.parametrize(
    ("U", "rotations"),
    [
        (NEGATIVE, (90, 270)),
        (member("gumbel").sample(500, random_state=0), (0, 180)),
        (member("independence").sample(500, random_state=0), (0, 90, 180, 270)),
    ],
)
def test_rotations_follow_the_sign(U, rotations):
    rotated = product(("clayton", "gumbel", "bb1", "bb7", "bb8"), rotations)
    symmetric = product(("gaussian", "student", "frank"), [0])
    assert candidates(CopulaSelector().fit(U)) == {*symmetric, *rotated}


@pytest.mark.parametrize(("family", "rotation"), [("frank", 0), ("bb8", 270)])
def test_the_defaults_force_no_tail_dependence_on_data_without_any(family, rotation):
    U = member(family, rotation).sample(3000, random_state=0)
    selector = CopulaSelector(criterion="bic").fit(U)
    assert (selector.family_, selector.rotation_) == (family, rotation)
    assert not selector.tail_dependence_.any()
    assert VineCopula(criterion="bic").fit(U).edges_["family"].tolist() == [family]


def test_bb8_reaches_franks_likelihood_in_its_limit():
    U = RotatedCopula.from_params("frank", theta=5).sample(3000, random_state=0)
    bb8, frank = (RotatedCopula(family, 0).fit(U) for family in ("bb8", "frank"))
    assert bb8.converged_ and bb8.loglik_ > frank.loglik_ - 1e-3


def test_pairs_are_fitted_as_given():
    pairs = [("clayton", 180), ("gumbel", 0)]
    assert candidates(CopulaSelector(pairs).fit(np.abs(NEGATIVE - [1, 0]))) == set(pairs)


@pytest.mark.parametrize("criterion", ["aic", "bic"])
def test_results_are_the_single_fits_in_order(criterion):
    results = CopulaSelector("all", criterion).fit(NEGATIVE).results_
    assert set(results["family"]) == set(FAMILIES)
    assert results[criterion].is_monotonic_increasing
    for row in results[~results["family"].isin(["amh", "fgm"])].itertuples():
        single = RotatedCopula(row.family, row.rotation).fit(NEGATIVE)
        assert row.loglik == pytest.approx(single.loglik_, abs=0.002)
        assert row.bic == pytest.approx(single.bic(NEGATIVE), abs=0.004)
        assert row.tau == pytest.approx(single.tau_, abs=0.001)


def test_it_behaves_as_its_best_copula():
    selector = reloaded(CopulaSelector(criterion="bic").fit(NEGATIVE))
    best, single = selector.best_estimator_, RotatedCopula("gumbel", 90).fit(NEGATIVE)
    assert best.get_params() == single.get_params()
    assert selector.params_ == best.params_ == pytest.approx(single.params_, rel=1e-5)
    assert selector.std_errors_ == best.std_errors_ == pytest.approx(single.std_errors_, rel=1e-3)
    assert selector.loglik_ == selector.results_["loglik"][0]
    assert_array_equal(selector.sample(5, random_state=0), best.sample(5, random_state=0))
    assert len(selector.summary().tables["Candidates, by BIC"]) == 13


@pytest.mark.parametrize("cv", [KFold(4), TimeSeriesSplit(3)])
def test_held_out_likelihood(cv):
    results = CopulaSelector(criterion="cv", cv=cv).fit(NEGATIVE).results_
    assert results["cv_loglik"].is_monotonic_decreasing
    for row in results.itertuples():
        scores = cross_val_score(RotatedCopula(row.family, row.rotation), NEGATIVE, cv=cv)
        assert row.cv_loglik == pytest.approx(500 * scores.sum(), abs=0.5)


def test_splits_refer_to_the_rows_passed_gaps_included():
    U = NEGATIVE.copy()
    U[:100] = np.nan
    selector = CopulaSelector(["gaussian"], "cv", cv=[(np.arange(1000), np.arange(1000, 2000))])
    expected = 1000 * RotatedCopula().fit(U[:1000]).score(U[1000:])
    assert selector.fit(U).results_["cv_loglik"][0] == pytest.approx(expected, abs=0.1)


def test_itau_leaves_out_what_tau_cannot_fix():
    selector = CopulaSelector(method="itau").fit(NEGATIVE)
    assert set(selector.results_["family"]) == {"gaussian", "student", "clayton", "gumbel", "frank"}
    assert (selector.family_, selector.rotation_) == ("gumbel", 90)


@pytest.mark.filterwarnings("error")
def test_losers_stay_silent():
    results = CopulaSelector([("clayton", 0), "fgm", "gaussian"]).fit(NEGATIVE).results_
    assert results["family"].tolist() == ["gaussian", "fgm", "clayton"]


@pytest.mark.parametrize(
    "options",
    [{"families": []}, {"families": ["normal"]}, {"families": [("bb1", 45)]}, {"criterion": "r2"}],
)
def test_bad_options(options):
    with pytest.raises(ValueError, match="must be"):
        CopulaSelector(**options).fit(NEGATIVE)


def test_agerola(shared):
    U = pd.read_csv(shared / "reference/agerola_pobs.csv")
    reference = pd.read_csv(shared / "reference/agerola_copulas.csv", index_col=[0, 1])
    papers = ("gaussian", "student", "clayton", "gumbel", "bb1", "bb7")
    results = CopulaSelector(papers).fit(U).results_.set_index(["family", "rotation"])
    assert set(results.index) == set(reference.index)
    assert (results["loglik"] - reference["loglik"]).abs().max() < 0.01
    for (family, rotation), row in reference.iterrows():
        fit = RotatedCopula(family, rotation, std_error="fisher").fit(U)
        expected = row[["param_1", "param_2"]].dropna().tolist()
        assert list(fit.params_.values()) == pytest.approx(expected, abs=0.0005, rel=0.001)
        # The reference's errors for Clayton and Gumbel are up to 16% off the curvature.
        expected = row[["fisher_se_1", "fisher_se_2"]].dropna().tolist()
        if expected and family not in ("clayton", "gumbel"):
            assert list(fit.std_errors_.values()) == pytest.approx(expected, rel=0.02)


def test_a_losing_candidate_leaves_a_bound_when_that_pays():
    X = RotatedCopula.from_params("gumbel", theta=4).sample(3000, random_state=3008)
    U = pd.DataFrame(X).rank().to_numpy() / 3001
    logliks = CopulaSelector([("gumbel", 0), ("bb1", 0)]).fit(U).results_["loglik"]
    assert logliks[1] == pytest.approx(RotatedCopula("bb1", 0).fit(U).loglik_, abs=0.001)


def test_a_summary_says_when_the_dependence_may_be_chance():
    unrelated = member("independence").sample(80, random_state=1)
    assert "may be chance" in str(CopulaSelector().fit(unrelated).summary())
    for model in (
        RotatedCopula("gumbel").fit(NEGATIVE),
        RotatedCopula("independence").fit(NEGATIVE),
    ):
        assert "may be chance" not in str(model.summary())
    assert "may be chance" not in str(member("frank").summary())


def test_a_summary_names_the_stronger_corner_without_tail_dependence():
    assert "strongest for low x0 with high x1" in str(member("bb8", 90).summary())
    assert "strongest" not in str(member("frank").summary())


@pytest.mark.parametrize("name", ["CopulaSelector", "VineCopula"])
def test_a_model_of_format_1_keeps_its_families(name):
    refitted = clone(joblib.load(FOLDER / f"format_1/{name}.joblib")["model"])
    assert not {"frank", "bb8"} & set(refitted.families)


def test_the_summary_shows_no_rounding_errors():
    summary = str(CopulaSelector().fit(np.random.default_rng(3).random((60, 2))).summary())
    assert "e-" not in summary.replace("=1e-10", "")
