import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.interpolate import RegularGridInterpolator
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold

from skcopula import CopulaSelector, EmpiricalCDF, NonparametricCopula, RotatedCopula, VineCopula
from skcopula.families.grid import KNOTS
from skcopula.stats import gof_test, vuong_test
from tests.families.members import member
from tests.helpers import reloaded


def ranks(X):
    return EmpiricalCDF().fit_transform(X)


def u_shape(n, random_state):
    x, noise = np.random.default_rng(random_state).normal(size=(2, n))
    return np.column_stack([x, x**2 + noise / 2])


U_SHAPE = ranks(u_shape(2000, 0))
TRUTHS = ["gaussian", "student", "clayton", "gumbel", "frank"]


@pytest.fixture(scope="module")
def model():
    return NonparametricCopula().fit(U_SHAPE)


def gain_over_tll(train, test):
    pv = pytest.importorskip("pyvinecopulib")
    controls = pv.FitControlsBicop(family_set=[pv.BicopFamily.tll])
    peer = pv.Bicop.from_data(np.asfortranarray(train), controls)
    theirs = np.log(peer.pdf(np.asfortranarray(test))).mean()
    return NonparametricCopula().fit(train).score(test) - theirs


@pytest.mark.parametrize("n", [200, 3000])
@pytest.mark.parametrize("truth", [*TRUTHS, "U-shape"])
def test_held_out_density_matches_pyvinecopulibs(truth, n):
    draw = u_shape if truth == "U-shape" else member(truth).sample
    test = ranks(draw(10_000, random_state=9))
    gains = [gain_over_tll(ranks(draw(n, random_state=seed)), test) for seed in range(3)]
    assert np.mean(gains) > -0.01


def test_held_out_density_of_mcycle(shared):
    U = ranks(pd.read_csv(shared / "data/other/mcycle.csv").to_numpy())
    folds = KFold(10, shuffle=True, random_state=0).split(U)
    assert np.mean([gain_over_tll(U[train], U[test]) for train, test in folds]) > -0.01


@pytest.mark.parametrize("truth", TRUTHS)
def test_it_comes_near_the_true_density(truth):
    true = member(truth)
    fit = NonparametricCopula().fit(ranks(true.sample(5000, random_state=0)))
    test = true.sample(20_000, random_state=1)
    assert fit.converged_ and true.score(test) - fit.score(test) < 0.015
    assert fit.tau_ == pytest.approx(true.tau_, abs=0.025)
    assert fit.spearman_rho_ == pytest.approx(true.spearman_rho_, abs=0.03)


@pytest.mark.parametrize("rho", [0.9, 0.95, -0.99])
def test_a_narrow_ridge_is_not_blurred(rho):
    true = RotatedCopula.from_params("gaussian", rho=rho)
    fit = NonparametricCopula().fit(ranks(true.sample(20_000, random_state=0)))
    assert fit.tau_ == pytest.approx(true.tau_, abs=0.004)


def test_a_copy_of_a_column_is_beyond_its_limit():
    with pytest.warns(ConvergenceWarning, match="on its limit.*copy"):
        assert not NonparametricCopula().fit(U_SHAPE[:, [0, 0]]).converged_


@pytest.mark.parametrize("given", [0, 1])
def test_the_density_has_uniform_margins_and_integrates_to_the_other_functions(model, given):
    grid = (np.arange(20_000) + 0.5) / 20_000
    for held in (0.003, 0.2, 0.5, 0.97):
        line = np.insert(grid[:, None], given, held, axis=1)
        masses = np.exp(model.score_samples(line)) / len(grid)
        below = masses.cumsum()
        assert below[-1] == pytest.approx(1, abs=1e-3)
        levels = model.conditional_cdf(line, given)
        assert_allclose(levels, below - masses / 2, atol=2e-4)
        assert_allclose(
            model.conditional_ppf(np.insert(levels[:, None], given, held, axis=1), given),
            grid,
            atol=1e-8,
        )
        across = model.conditional_cdf(line, 1 - given).cumsum() / len(grid)
        assert_allclose(model.cdf(line), across, atol=1e-4)


def test_draws_follow_the_model(model):
    draws = model.sample(100_000, random_state=0)
    for column in (*draws.T, model.transform(draws)[:, 1]):
        assert stats.kstest(column, "uniform").pvalue > 0.001
    assert_allclose(model.inverse_transform(model.transform(draws)), draws, atol=1e-8)
    corners = [
        [np.mean(a & b) for b in (draws[:, 1] < 0.01, draws[:, 1] > 0.99)]
        for a in (draws[:, 0] < 0.01, draws[:, 0] > 0.99)
    ]
    assert_allclose(model.tail_dependence_, np.divide(corners, 0.01), atol=0.06)
    held = model.sample(5000, given={1: 0.95}, random_state=0)[:, 0]
    assert np.mean(np.abs(held - 0.5) < 0.35) < 0.02  # both arms of the U, and nothing between
    assert np.mean(held < 0.5) == pytest.approx(0.5, abs=0.1)


def test_smoothing_follows_the_data(model):
    plain = NonparametricCopula().fit(ranks(member("gaussian").sample(2000, random_state=0)))
    assert 1 <= plain.n_params_ < 8 and model.n_params_ > 15
    assert model.aic(U_SHAPE) == pytest.approx(2 * model.n_params_ - 2 * model.loglik_)
    assert "effective parameters" in str(model.summary())


def test_dry_days_with_their_own_chances_are_intervals():
    true = member("gumbel", 90)
    U = true.sample(6000, random_state=0)
    chance = np.random.default_rng(0).uniform(0.4, 0.9, len(U))
    widths = np.column_stack([0 * chance, chance * (U[:, 1] < chance)])
    U = np.where(widths > 0, widths / 2, U)
    fit = NonparametricCopula().fit(U, widths=widths)
    assert fit.tau_ == pytest.approx(true.tau_, abs=0.03)
    assert fit.score(U, widths=widths) == pytest.approx(true.score(U, widths=widths), abs=0.01)
    assert fit.loglik_ == pytest.approx(fit.score_samples(U, widths).sum())


def test_ties_in_both_columns_keep_the_chances_of_their_cells():
    X = np.digitize(member("clayton").sample(4000, random_state=0), [0.5, 0.8]).astype(float)
    draws = NonparametricCopula().fit(ranks(X)).sample(100_000, random_state=0)
    shares = [pd.crosstab(*part.T, normalize=True) for part in (np.digitize(draws, [0.5, 0.8]), X)]
    assert_allclose(*shares, atol=0.015)


@pytest.mark.parametrize("step", [0.11, 0.22, 0.24, 0.5])  # the cells are 0.227 wide
def test_rounding_changes_neither_the_strength_nor_the_shape(step):
    true = RotatedCopula.from_params("gaussian", rho=0.7)
    scores = stats.norm.ppf(true.sample(30_000, random_state=0))
    fit = NonparametricCopula("intervals").fit(ranks((scores / step).round() + 0.25))
    assert fit.tau_ == pytest.approx(true.tau_, abs=0.01)
    assert fit.n_params_ < 8


def test_weights_count_rows_and_their_order_does_not(model):
    weights = np.random.default_rng(0).integers(0, 3, len(U_SHAPE))
    weighted = NonparametricCopula().fit(U_SHAPE, sample_weight=weights)
    repeated = np.vstack([U_SHAPE.repeat(weights, axis=0)[::-1], [np.nan, 0.5]])
    assert_allclose(
        weighted.score_samples(U_SHAPE),
        NonparametricCopula().fit(repeated).score_samples(U_SHAPE),
        atol=1e-6,
    )


@pytest.mark.parametrize("n", [3, 5, 20])
def test_a_few_rows_give_a_smooth_fit(n):
    fit = NonparametricCopula().fit(ranks(u_shape(n, 1)))
    assert fit.n_params_ < n / 2 and np.isfinite(fit.score_samples([[0, 0], [1, 0], [1, 1]])).all()


@pytest.mark.parametrize(("rho", "dry"), [(0.0, 0), (0.85, 0), (0.5, 0.7)])
def test_the_standard_error_of_tau_is_its_spread(rho, dry):
    true = RotatedCopula.from_params("gaussian", rho=rho)
    samples = (np.maximum(true.sample(400, random_state=seed), [dry, 0]) for seed in range(200))
    fits = [NonparametricCopula().fit(ranks(X)) for X in samples]
    spread = np.std([fit.tau_ for fit in fits])
    assert np.mean([fit.tau_std_error_ for fit in fits[:20]]) == pytest.approx(spread, rel=0.25)


@pytest.mark.parametrize("criterion", ["aic", "bic", "cv"])
def test_the_selector_takes_it_where_no_family_fits(model, criterion, tmp_path):
    selector = CopulaSelector(["gaussian", "clayton", "nonparametric"], criterion).fit(U_SHAPE)
    joblib.dump(reloaded(selector), tmp_path / "selector.joblib")
    selector = joblib.load(tmp_path / "selector.joblib")
    assert isinstance(selector.best_estimator_, NonparametricCopula)
    assert_array_equal(selector.score_samples(U_SHAPE), model.score_samples(U_SHAPE))
    assert selector.tau_std_error_ == model.tau_std_error_
    assert "nonparametric" in str(selector.summary())
    with pytest.raises(ValueError, match="vuong_test"):
        gof_test(selector, U_SHAPE)
    assert selector.fit(member("clayton").sample(2000, random_state=0)).family_ == "clayton"


def test_a_vine_mixes_it_with_families():
    X = u_shape(3000, 0)
    X = np.column_stack([X, X[:, 0] + np.random.default_rng(1).normal(size=len(X)) / 2])
    U = ranks(X)
    vine = reloaded(VineCopula(["independence", "gaussian", "nonparametric"], "bic").fit(U))
    assert {"gaussian", "nonparametric"} <= set(vine.edges_["family"])
    assert vuong_test(vine, VineCopula().fit(U), U).statistic > 5
    draws = vine.sample(20_000, random_state=0)
    folded = [np.corrcoef(np.abs(part[:, 0] - 0.5), part[:, 1])[0, 1] for part in (draws, U)]
    assert folded[0] == pytest.approx(folded[1], abs=0.03)


def test_rotated_copula_names_the_right_class():
    with pytest.raises(ValueError, match="NonparametricCopula"):
        RotatedCopula("nonparametric").fit(U_SHAPE)


def test_the_density_is_bilinear_between_all_knots(model):
    points = np.concatenate([KNOTS, KNOTS - 1e-6, KNOTS + 1e-6]).clip(0, 1)
    U = np.column_stack([points, np.random.default_rng(0).permutation(points)])
    table = RegularGridInterpolator((KNOTS, KNOTS), model.copula_.density[0])
    assert_allclose(np.exp(model.copula_.logpdf(*U.T)), table(U), rtol=1e-8)
