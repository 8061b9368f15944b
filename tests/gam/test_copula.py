import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV

from skcopula import CopulaGAM, DistributionalGAM, Linear, RotatedCopula, Seasonal, Smooth
from skcopula.families import FAMILIES, Copula
from tests.gam.simulation import gamma_model, gamma_pair, normal_pair, wave, weather
from tests.helpers import reloaded

NORMAL = DistributionalGAM()


@pytest.fixture(scope="module")
def record():
    return weather(4000, seed=0)[0]


@pytest.fixture(scope="module")
def model(record):
    margins = DistributionalGAM("zero_inflated_gamma"), DistributionalGAM(terms=[Seasonal()])
    return CopulaGAM(*margins, terms=[Seasonal()]).fit(record[[]], record)


def test_changing_and_constant_dependence_are_recovered():
    X, Y = gamma_pair(3000, seed=1)
    tau = gamma_model().fit(X, Y).predict_tau(X)
    assert np.sqrt(np.mean((tau["tau"] - wave(X["x"])) ** 2)) < 0.035
    assert wave(X["x"]).between(tau["lower"], tau["upper"]).mean() > 0.8
    samples = [gamma_pair(3000, seed, tau=lambda x: 0 * x + 0.3) for seed in range(5)]
    curves = [gamma_model().fit(*sample).predict_tau(X)["tau"] for sample in samples]
    assert np.median(np.abs(np.subtract(curves, 0.3)).max(axis=1)) < 0.04


def test_dry_days_are_intervals(model, record):
    estimate, truth = model.predict_tau(record[[]])["tau"], weather(4000, seed=0)[1]
    assert np.sqrt(np.mean((estimate - truth) ** 2)) < 0.04
    # Dry days taken as points would shrink the estimate by a quarter or more.
    assert estimate @ truth / (truth @ truth) == pytest.approx(1, abs=0.08)


def test_joint_fit_maximises_a_likelihood_written_with_scipy():
    """Dry days, censoring and weights together, so that rows of all four kinds occur."""
    record, _ = weather(400, seed=2)
    weights = np.random.default_rng(0).integers(0, 3, 400)
    rain, heat, cut = record["prcp"].values, record["tmax"].clip(upper=22), record["tmax"] > 22
    dry, cut = rain == 0, cut.to_numpy()

    def loglik(coef):
        rho, dry_share = np.tanh(coef[0] / 2), 1 / (1 + np.exp(-coef[3]))
        amount = stats.gamma(np.exp(-2 * coef[2]), scale=np.exp(coef[1] + 2 * coef[2]))
        a = stats.norm.ppf(dry_share + (1 - dry_share) * amount.cdf(rain))
        b, spread = (heat.to_numpy() - coef[4]) / np.exp(coef[5]), np.sqrt(1 - rho**2)
        wet = (1 - dry_share) * amount.pdf(np.where(dry, 1, rain))
        both = stats.multivariate_normal(cov=[[1, -rho], [-rho, 1]]).cdf([a.min(), -b.max()])
        cases = [
            both,
            stats.norm.pdf(b) / np.exp(coef[5]) * stats.norm.cdf(a, rho * b, spread),
            wet * stats.norm.sf(b, rho * a, spread),
            wet * stats.norm.pdf(b, rho * a, spread) / np.exp(coef[5]),
        ]
        return weights @ np.log(np.select([dry & cut, dry, cut, True], cases))

    X, Y = pd.DataFrame({"cut": cut}), np.column_stack([rain, heat])
    margins = DistributionalGAM("zero_inflated_gamma"), DistributionalGAM(censored="cut")
    fitted = CopulaGAM(*margins).fit(X, Y, sample_weight=weights)
    assert fitted.loglik_ == pytest.approx(loglik(fitted.coef_), abs=1e-6)
    assert fitted.aic(X, Y, weights) == pytest.approx(-2 * fitted.loglik_ + 12)

    def slope(coef):
        return optimize.approx_fprime(coef, loglik, 1e-6)

    assert_allclose(slope(fitted.coef_), 0, atol=2e-3)
    curvature = optimize.approx_fprime(fitted.coef_, slope, 1e-3)
    assert_allclose(fitted.covariance_, np.linalg.inv(-curvature), rtol=0.02, atol=2e-5)


def test_two_bernoulli_margins_reproduce_the_table():
    Y = np.column_stack(normal_pair(np.random.default_rng(3), np.full(500, 0.4))) > [0.3, -0.5]
    X, margin = np.empty((500, 0)), DistributionalGAM("bernoulli")
    fitted = CopulaGAM(margin, margin).fit(X, Y)
    for cell in ([0, 0], [1, 0], [1, 1]):
        expected = (cell == Y).all(axis=1).mean()
        assert_allclose(fitted.predict_probability(X, dict(enumerate(cell))), expected, atol=1e-5)


@pytest.mark.parametrize("name", FAMILIES)
def test_every_family_is_recovered(name):
    family, rng = FAMILIES[name], np.random.default_rng(4)
    truth = Copula(family, 270, family.starts(0.2 if family.signed else 0.4)[0])
    X, Y = rng.random((1000, 1)), stats.norm.ppf(truth.sample(1000, rng))
    terms = [Linear(0)] if family.parameters else None
    fitted = CopulaGAM(NORMAL, NORMAL, name, 270, terms).fit(X, Y)
    tau, lower, upper = fitted.predict_tau([[0.5]], level=0.999).iloc[0]
    assert lower <= truth.tau() <= upper < lower + 0.2
    assert fitted.score(X, Y) == pytest.approx(fitted.loglik_ / 1000)
    draws = fitted.sample([[0.5]], 3000, random_state=0)
    assert stats.kendalltau(*draws.T).statistic == pytest.approx(tau, abs=0.04)
    assert np.isfinite(fitted.predict_tail_dependence(X[:3])).all(axis=None)


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_rotation_is_chosen(rotation):
    truth = RotatedCopula.from_params("clayton", rotation=rotation, theta=2.0)
    X, Y = np.empty((800, 0)), stats.norm.ppf(truth.sample(800, random_state=0))
    fitted = CopulaGAM(NORMAL, NORMAL, "clayton").fit(X, Y)
    assert fitted.rotation_ == rotation
    corners = fitted.predict_tail_dependence(X, level=None).iloc[0]
    assert_allclose(corners, np.ravel(truth.tail_dependence_), atol=0.05)


@pytest.mark.parametrize(("name", "rotation"), [("clayton", "auto"), ("bb1", (90, 180))])
def test_one_sided_family_changes_sign(name, rotation):
    rng = np.random.default_rng(5)
    x = np.linspace(-0.6, 0.6, 2000)
    # Clayton's copula by its gamma frailty, turned by 180° where x > 0 and by 90° elsewhere.
    theta = 2 * np.abs(x) / (1 - np.abs(x)) + 1e-3
    U = (1 + rng.exponential(size=(2, 2000)) / rng.gamma(1 / theta)) ** (-1 / theta)
    X, Y = x[:, None], stats.norm.ppf(U).T * np.column_stack([-np.ones(2000), -np.sign(x)])
    fitted = CopulaGAM(NORMAL, NORMAL, name, rotation, [Smooth(0)]).fit(X, Y)
    assert fitted.rotation_ == (180, 90)
    assert_allclose(fitted.predict_tau(X)["tau"], x, atol=0.07)
    params = fitted.predict_params(X, level=0.95)
    assert params["rotation"].iloc[[0, -1]].tolist() == [90, 180]
    assert params["theta_lower"].min() == 0
    assert "180° where τ > 0 and 90° where τ < 0" in repr(fitted.summary())


@pytest.mark.parametrize("name", ["bb1", "bb6"])
def test_sign_changes_where_one_of_two_parameters_is_idle(name):
    X, Y = gamma_pair(500, seed=0)
    fitted = gamma_model(family=name).fit(X, Y)
    assert isinstance(fitted.rotation_, tuple)
    assert np.sqrt(np.mean((fitted.predict_tau(X)["tau"] - wave(X["x"])) ** 2)) < 0.12


@pytest.mark.parametrize("seed", [4, 35])
def test_small_samples_do_not_run_to_perfect_dependence(seed):
    """In these samples, a free choice of smoothing in the joint fit leads to |τ| = 1."""
    X, Y = gamma_pair(60, seed, tau=lambda x: 0 * x + 0.3)
    assert gamma_model().fit(X, Y).predict_tau(X)["tau"].abs().max() < 0.95


def test_weights_count_rows():
    X, Y = gamma_pair(300, seed=10)
    weights = np.random.default_rng(0).integers(0, 4, 300)
    rows = np.repeat(np.arange(300), weights)
    weighted, repeated = (
        gamma_model().fit(X, Y, weights),
        gamma_model().fit(X.loc[rows], Y.loc[rows]),
    )
    assert_allclose(weighted.predict_tau(X), repeated.predict_tau(X), atol=1e-3)
    with pytest.raises(ValueError, match="Divide relative weights"):
        gamma_model().fit(X, Y, weights / weights.sum())


def test_margin_keeps_its_own_criterion():
    X, Y = gamma_pair(300, seed=11)
    fitted = gamma_model().set_params(margin_1__smoothing="aic").fit(X, Y)
    assert_allclose(fitted.margins_[1].smoothing_, fitted.margin_1.fit(X, Y["y2"]).smoothing_)


def test_probabilities_match_the_normal_distribution():
    X, Y = gamma_pair(300, seed=6)
    fitted, X = CopulaGAM(NORMAL, NORMAL, terms=[Linear("x")]).fit(X, np.log(Y)), X[:1]
    rho, *margins = fitted.predict_params(X).iloc[0]
    a, b = (1.5 - margins[0]) / margins[1], (2.0 - margins[2]) / margins[3]
    joint = stats.multivariate_normal(cov=[[1, rho], [rho, 1]]).cdf([a, b])
    chance = fitted.predict_probability
    assert_allclose(fitted.cdf(X, [[1.5, 2.0]]), joint, atol=1e-5)
    assert_allclose(chance(X, {"y1": (1.5, None)}), stats.norm.sf(a))
    assert_allclose(chance(X, {1: (None, 2)}, {0: (None, 1.5)}), joint / stats.norm.cdf(a), 1e-4)
    given_value = stats.norm.cdf(a, rho * b, np.sqrt(1 - rho**2))
    assert_allclose(chance(X, {0: (None, 1.5)}, given={1: 2.0}), given_value)
    assert chance(X, {0: 1.5}) == chance(X, {0: (2, 3)}, {0: (0, 1)}) == 0
    assert_allclose(chance(X, {0: (1, 2)}, {0: 1.5}), 1)


@pytest.mark.parametrize("given", [None, {"prcp": 0}, {"prcp": (5, None)}, {"tmax": 28.0}])
def test_samples_agree_with_probabilities(model, given):
    july = pd.DataFrame(index=pd.to_datetime(["2030-07-01"]))
    draws = model.sample(july, 40_000, given=given, random_state=0)
    events = [
        ({"prcp": 0}, draws["prcp"] == 0),
        (
            {"prcp": (0, None), "tmax": (20, 30)},
            (draws["prcp"] > 0) & draws["tmax"].between(20, 30),
        ),
    ]
    for event, happened in events:
        assert_allclose(model.predict_probability(july, event, given), happened.mean(), atol=0.01)


def test_residuals_are_normal_and_conditional_ones_independent(model, record):
    july = record[record.index.month == 7]
    for conditional in (False, True):
        residuals = model.quantile_residuals(july[[]], july, 0, conditional=conditional)
        assert (stats.kstest(residuals, "norm").pvalue > 0.01).all()
        assert (abs(residuals.corr().iloc[0, 1]) < 0.15) == conditional


def test_gaps_stay_gaps():
    X, Y = gamma_pair(300, seed=7)
    X.loc[0, "x"] = Y.loc[1, "y2"] = np.nan
    fitted = gamma_model().fit(X, Y)
    assert fitted.n_obs_ == 299
    for values, rows in [
        (fitted.score_samples(X, Y), [0]),
        (fitted.cdf(X, Y), [0, 1]),
        (fitted.quantile_residuals(X, Y, conditional=True)["y2"], [0, 1]),
        (fitted.predict_tau(X)["upper"], [0]),
        (fitted.predict_tail_dependence(X)["LL"], [0]),
        (fitted.sample(X)["y2"], [0]),
    ]:
        assert_array_equal(np.flatnonzero(np.isnan(values)), rows)


def test_parts_keep_their_fixed_smoothing():
    X, Y = gamma_pair(500, seed=8)
    fitted = gamma_model(smoothing=1e12).set_params(margin_1__smoothing=0).fit(X, Y)
    edf = fitted.results_.groupby("part")["edf"].sum()
    assert_allclose(edf[["copula", "y2"]], [1, 9], atol=1e-5)
    assert fitted.smoothing_ == [1e12] and fitted.margins_[1].smoothing_ == [0]
    assert not hasattr(fitted.margin_0, "coef_")


def test_tables(model, record):
    X = record[[]]
    assert list(model.predict_params(X))[:3] == ["rho", "prcp_mu", "prcp_sigma"]
    means = model.predict_mean(X)
    assert_allclose(means[["prcp", "tmax"]], model.predict(X))
    assert (means["tmax_lower"] < means["tmax"]).all() and means.index.equals(X.index)
    assert model.edf_ == pytest.approx(model.results_["edf"].sum() + 6)
    assert f"AIC {model.aic(X, record):.1f}" in repr(model.summary())


def test_search_and_saving(model, record):
    X = record[[]]
    search = GridSearchCV(clone(model), {"terms": [None, [Seasonal()]]}, cv=2).fit(X, record)
    assert search.best_index_ == 1
    copy = reloaded(model)
    assert copy.score(X, record) == model.score(X, record)
    assert_array_equal(copy.sample(X, random_state=0), model.sample(X, random_state=0))


def test_fits_on_a_limit_warn():
    X, Y = (
        np.empty((300, 0)),
        np.column_stack(normal_pair(np.random.default_rng(9), np.full(300, -0.5))),
    )
    with pytest.warns(ConvergenceWarning, match="rotation='auto'"):
        CopulaGAM(NORMAL, NORMAL, "clayton", rotation=0).fit(X, Y)
    with pytest.warns(ConvergenceWarning, match="stronger than it can reach"):
        CopulaGAM(NORMAL, NORMAL, "fgm").fit(X, Y)
    with pytest.warns(ConvergenceWarning) as caught:
        CopulaGAM(NORMAL, NORMAL).fit(X, Y[:, [0, 0]])
    assert "perfect dependence" in str(caught[-1].message)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda m, X, Y: m.fit(X[:9], Y[:9]), "Too few rows"),
        (lambda m, X, Y: m.fit(X, Y - 1), "outside the support"),
        (lambda m, X, Y: m.fit(X, Y["prcp"]), "needs 2 response columns"),
        (lambda m, X, Y: m.score(X, Y[["tmax", "prcp"]]), "Expected the responses"),
        (lambda m, X, Y: m.set_params(margin_0="gamma").fit(X, Y), "must be a DistributionalGAM"),
        (lambda m, X, Y: m.set_params(rotation=(0, 180)).fit(X, Y), "rotation must be"),
        (lambda m, X, Y: m.set_params(rotation=(0, 90)).fit(X, Y), "needs no pair"),
        (lambda m, X, Y: m.set_params(terms={"theta": []}).fit(X, Y), "'rho'"),
        (lambda m, X, Y: m.set_params(family="independence").fit(X, Y), "no parameter"),
        (lambda m, X, Y: m.set_params(smoothing="gcv").fit(X, Y), "smoothing must"),
        (lambda m, X, Y: m.predict_probability(X, {"rain": 0}), "'rain'"),
        (lambda m, X, Y: m.predict_probability(X, {"prcp": (5, 1)}), "low < high"),
        (lambda m, X, Y: m.predict_probability(X, {"prcp": [1, 5]}), "tuple"),
        (lambda m, X, Y: m.sample(X, given={"prcp": -1}), "impossible"),
        (lambda m, X, Y: m.sample(X, given={"prcp": (-2, -1)}), "impossible"),
        (lambda m, X, Y: m.sample(X, given={0: 1, 1: 1}), "only one"),
    ],
)
def test_errors(model, record, attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt(reloaded(model), record[[]], record)
