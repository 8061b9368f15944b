import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks
from statsmodels.tools.numdiff import approx_hess

from skcopula import ARMAFilter, EmpiricalCDF, ParametricCDF, SeasonalScaler, make_copula_pipeline
from skcopula.datasets import load_fort_collins
from skcopula.distributions import get_distribution
from tests.distributions.peers import PARAMS
from tests.helpers import read_dated, reloaded

NOT_CHOSEN = {"censored_gev", "exponential", "pearson3", "log_pearson3", "generalised_logistic"}
NOT_CHOSEN |= {"tweedie", "zero_inflated_poisson", "zero_inflated_negative_binomial"}


def draws(name, size=3000, params=None):
    params = params or PARAMS[name][0]
    return get_distribution(name).sample(np.random.default_rng(0), (size, 1), *params)


@pytest.fixture(scope="module")
def record():
    return load_fort_collins().loc["1990":, ["prcp", "tmax"]]


@parametrize_with_checks([ParametricCDF(), ParametricCDF("normal", method="moments")])
def test_sklearn(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", sorted(set(PARAMS) - NOT_CHOSEN))
def test_auto_finds_the_true_distribution(name):
    model = ParametricCDF().fit(draws(name, 10_000))
    assert model.distributions_ == [name]
    assert model.results_["aic"][0] == model.results_.query("note == ''")["aic"].min()


def test_auto_is_the_same_in_other_units(record):
    first, second = (ParametricCDF().fit(record / scale) for scale in (1, 25.4))
    assert first.distributions_ == second.distributions_
    assert_allclose(first.transform(record), second.transform(record / 25.4), atol=1e-6)


def test_auto_refuses_an_end_that_the_next_record_would_pass(record):
    results = ParametricCDF().fit(record["tmax"]).results_.set_index("distribution")
    assert results["aic"].idxmin() == "gev" != results.index[0]
    assert "expects" in results.loc["gev", "note"]


def test_auto_refuses_a_tail_of_rain_that_the_record_contradicts():
    rain = load_fort_collins()["prcp"]
    model = ParametricCDF().fit(rain)
    results = model.results_.set_index("distribution")
    assert results["aic"].idxmin() == "zero_inflated_log_normal"
    assert "expects" in results.loc["zero_inflated_log_normal", "note"]
    assert model.sample(len(rain), random_state=0)["prcp"].max() < 2 * rain.max()


def test_auto_is_not_misled_by_a_gauges_least_amount():
    rain = load_fort_collins().loc["1990":, "prcp"]
    model = ParametricCDF().fit(rain)
    in_a_century = model.inverse_transform(pd.DataFrame({"prcp": [1 - 1 / 36_525]})).iloc[0, 0]
    assert rain.max() < in_a_century < 2 * rain.max()
    assert model.sample(5000, random_state=0).eq(0).mean().item() == pytest.approx(0.74, abs=0.02)
    rng = np.random.default_rng(0)
    rounded = rng.lognormal(0.5, 1, (3000, 1)).round(1) * (rng.random((3000, 1)) < 0.4)
    assert ParametricCDF().fit(rounded).distributions_ == ["zero_inflated_log_normal"]


@pytest.mark.parametrize("xi", [-0.15, -0.4, -0.7])
def test_auto_accepts_the_end_of_a_true_family(xi):
    assert ParametricCDF().fit(draws("gev", params=(0, 1, xi))).distributions_ == ["gev"]


def test_auto_never_ends_a_distribution_at_the_record():
    X = -draws("exponential")
    assert ParametricCDF().fit(X).inverse_transform([[1.0]]) > X.max()


def test_new_values_beyond_the_support():
    X, new = draws("gamma"), np.array([[-1.0], [0.0], [1e9]])
    auto, gamma = ParametricCDF().fit(X), ParametricCDF("gamma").fit(X)
    assert np.all((gamma.transform(new) > 0) & (gamma.transform(new) < 1))
    assert gamma.score(new[:1]) == -np.inf
    assert -50 < auto.score(new[:1]) < -30


def test_values_and_score_agree_with_scipy():
    X = draws("gamma")
    model, twin = ParametricCDF("gamma").fit(X), stats.gamma(*stats.gamma.fit(X[:, 0], floc=0))
    assert_allclose(model.transform(X), twin.cdf(X), rtol=1e-9)
    assert_allclose(model.score(X), twin.logpdf(X).mean())
    assert_allclose(model.logliks_, twin.logpdf(X).sum())


def test_a_distribution_for_each_column(record):
    for distribution in (["gamma", "t"], {"tmax": "t", 0: "gamma"}):
        model = ParametricCDF(distribution).fit(record)
        assert model.distributions_ == ["zero_inflated_gamma", "student"]
    assert len(ParametricCDF({"tmax": "t"}).fit(record).results_.query("column == 'prcp'")) > 1


@pytest.mark.parametrize(
    "distribution",
    [
        *["gamma", "normal", "gev", "skew_normal", "student"],
        *[stats.gamma, stats.gumbel_r, stats.expon(scale=4), stats.norm(-3, 5)],
    ],
)
def test_a_dry_day_is_always_a_mass(record, distribution):
    rain = record[["prcp"]]
    model, dry = reloaded(ParametricCDF(distribution).fit(rain)), rain["prcp"] == 0
    lower, upper = (end["prcp"] for end in model.transform_interval(rain))
    assert (lower[dry] == 0).all() and (lower[~dry] == upper[~dry]).all()
    assert_allclose(upper[dry], dry.mean(), atol=0.05)
    assert_allclose(model.score_samples(rain)[dry], np.log(upper[dry]))
    moderate = rain[rain["prcp"] < 15]
    assert_allclose(model.inverse_transform(model.transform(moderate)), moderate, rtol=1e-7)
    sample = model.sample(5000, random_state=0)["prcp"]
    assert sample.min() == 0 == model.inverse_transform(rain[:1] * 0).iloc[0, 0]
    assert_allclose((sample == 0).mean(), upper[dry].iloc[0], atol=0.02)
    assert "prcp" in str(model.summary())


@pytest.mark.parametrize("method", ["mle", "moments"])
def test_a_scipy_family_is_fitted(method):
    X = draws("gev", 500)
    params = ParametricCDF(stats.gumbel_r, method=method).fit(X).params_[0]
    if method == "mle":
        expected = stats.gumbel_r.fit(X[:, 0])
    else:
        scale = X.std() * 6**0.5 / np.pi
        expected = X.mean() - np.euler_gamma * scale, scale
    assert_allclose([params["loc"], params["scale"]], expected, rtol=1e-4)


def test_frozen_distributions_are_used_as_given():
    frozen = [stats.norm(10, 3), stats.gamma(2, scale=5)]
    X = np.array([[12.0, 1.0]])
    model = clone(ParametricCDF(frozen)).fit(X)
    assert_allclose(model.transform(X), [[frozen[0].cdf(12), frozen[1].cdf(1)]])
    assert_allclose(model.inverse_transform([[0.5, 0.9]]), [[10, frozen[1].ppf(0.9)]])
    assert model.params_ == [{}, {}]
    assert "scipy.gamma(2, scale=5)" in str(model.summary())


def test_a_frozen_count_gives_intervals():
    poisson, X = stats.poisson(2.5), np.array([[0.0], [0.0], [3.0]])
    model = ParametricCDF(poisson).fit(X)
    assert_allclose(model.transform_interval(X), poisson.cdf([X - 1, X]), atol=1e-15)
    assert_allclose(model.score(X), poisson.logpmf(X).mean())


@pytest.mark.skipif(not hasattr(stats, "Normal"), reason="needs SciPy 1.15")
def test_scipys_newer_classes():
    model = ParametricCDF(stats.Normal(mu=1, sigma=2)).fit([[0.0], [1.0]])
    assert_allclose(model.inverse_transform([[0.975]]), stats.norm(1, 2).ppf(0.975))
    assert_allclose(model.score([[3.0]]), stats.norm(1, 2).logpdf(3))


def test_gaps_stay_in_place(record):
    holes = record.mask(np.random.default_rng(0).random(record.shape) < 0.1)
    model = ParametricCDF().fit(holes)
    assert model.n_obs_ == holes.count().tolist()
    assert model.params_[1] == ParametricCDF().fit(holes["tmax"].dropna()).params_[0]
    u = model.transform(holes)
    for result in (u, *model.transform_interval(holes), model.inverse_transform(u)):
        assert result.isna().equals(holes.isna())


def test_samples_take_the_form_of_the_data(record):
    model = ParametricCDF().fit(record)
    sample = model.sample(4, random_state=1)
    assert list(sample) == ["prcp", "tmax"]
    assert sample.equals(reloaded(model).sample(4, random_state=1))
    assert_array_equal(model.fit(record.to_numpy()).sample(4, random_state=1), sample)
    with pytest.raises(MemoryError, match="GB"):
        model.sample(10**13)
    with pytest.raises(ValueError, match="seasonal=True"):
        model.sample(start="2000-01-01")


def test_standard_errors_match_closed_forms():
    model = ParametricCDF("zero_inflated_log_normal").fit(draws("zero_inflated_gamma"))
    _, sigma, p = model.params_[0].values()
    wet = 3000 * (1 - p)
    expected = [sigma / wet**0.5, sigma / (2 * wet) ** 0.5, (p * (1 - p) / 3000) ** 0.5]
    assert_allclose(list(model.std_errors_[0].values()), expected, rtol=0.01)


def test_a_search_ranks_distributions():
    grid = {"distribution": ["normal", "gamma", "log_normal"]}
    search = GridSearchCV(ParametricCDF(), grid).fit(draws("gamma"))
    assert search.best_params_ == {"distribution": "gamma"}


def test_a_fit_on_a_limit_warns():
    with pytest.warns(ConvergenceWarning, match="'x0'.*limit of skewness"):
        ParametricCDF("skew_normal").fit(draws("gamma"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"distribution": "gamma"}, r"'tmax'.*-[\d.]+ on 199.*support of the gamma"),
        ({"distribution": "gama"}, "Unknown distribution 'gama'"),
        ({"distribution": ["gamma"]}, "one entry for each"),
        ({"distribution": {"rain": "gamma"}}, "'rain'.*'prcp'"),
        ({"distribution": 3}, "must be 'auto', a name or a SciPy"),
        ({"distribution": stats.poisson}, "Give it its parameters"),
        ({"distribution": stats.norm(0, -1)}, "valid value"),
        ({"method": "bayes"}, "method must be"),
        ({"method": "lmoments", "seasonal": True}, "cannot follow the seasons"),
        ({"seasonal": "yes"}, "seasonal must be"),
    ],
)
def test_bad_parameters(record, options, message):
    with pytest.raises(ValueError, match=message):
        ParametricCDF(**options).fit(record)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1.0, 1.0, 1.0], "'x0' is constant"),
        ([0.0, 0.0, 2.0, 2.0], "2 different positive values"),
        ([0.0, *range(1, 500)], "zero_inflated_gamma"),
    ],
)
def test_bad_data(values, message):
    with pytest.raises(ValueError, match=message):
        ParametricCDF("gamma").fit(pd.Series(values))


def test_braemar_by_moments(shared):
    tmin = read_dated(shared / "data/other/braemar_tmin.csv")["tmin"]
    model = ParametricCDF("skew_normal", method="moments")
    sample = model.fit(tmin).sample(10**6, random_state=0)["tmin"]
    assert_allclose([sample.mean(), sample.std(), sample.skew()], [2.72, 4.08, -0.05], atol=0.02)
    for method in ("moments", "mle"):
        model.set_params(seasonal=True, method=method).fit(tmin)
        assert (model.sample(10**6, random_state=0)["tmin"] > tmin.max()).mean() <= 0.005


def mean_of(model):
    return model.inverse_transform((np.arange(100_000)[:, None] + 0.5) / 100_000).mean()


def test_auto_keeps_the_mean_of_wet_days():
    rain = load_fort_collins().loc["1970":, ["prcp"]].to_numpy()
    assert mean_of(ParametricCDF().fit(rain[rain > 0][:, None])) == pytest.approx(4.8, abs=0.05)


@pytest.mark.parametrize("least", [0.1, 1.0])
@pytest.mark.parametrize("size", [50, 500, 3000])
def test_auto_passes_over_a_wild_mean_where_amounts_crowd_without_a_mass(record, least, size):
    rng = np.random.default_rng(0)
    wet = record["prcp"][record["prcp"] > least]
    for _ in range(4):
        y = rng.choice(wet, (size, 1)) + rng.uniform(0, 0.01, (size, 1))
        assert mean_of(ParametricCDF().fit(y)) == pytest.approx(y.mean(), rel=0.3)


def test_auto_keeps_the_tails_of_a_record_without_a_mean():
    model = ParametricCDF().fit(draws("student", params=(0, 1, 0.8)))
    assert model.distributions_ == ["empirical_gpd"]
    assert model.results_.set_index("distribution")["note"]["student"] == "has no finite mean"
    levels = np.array([[0.005], [0.3], [0.995]])
    assert_allclose(stats.t(0.8).cdf(model.inverse_transform(levels)), levels, rtol=0.5)


def test_seasonal_auto_does_not_rain_metres(record):
    rain = record[["prcp"]]
    model = ParametricCDF(seasonal=True).fit(rain)
    assert model.sample(36_525, random_state=0)["prcp"].max() < 2 * rain["prcp"].max()


@pytest.mark.parametrize("n_days", [730, 7000])
@pytest.mark.parametrize("drizzle", [False, True])
def test_auto_keeps_the_mean_at_every_station(shared, drizzle, n_days):
    rng = np.random.default_rng(0)
    for path in sorted((shared / "data/daily").glob("*.csv")):
        rain = pd.read_csv(path)["prcp"].dropna().to_numpy()[-n_days:]
        y = rain + rng.lognormal(-6, 2, len(rain)) if drizzle else rain[rain > 0]
        assert mean_of(ParametricCDF().fit(y[:, None])) == pytest.approx(y.mean(), rel=0.2), path


def test_auto_keeps_the_spread_of_a_river(shared):
    flow = read_dated(shared / "data/other/muddy_run_flow.csv").loc["1970":"1979"]
    auto, ranks = (
        make_copula_pipeline(SeasonalScaler(), ARMAFilter(), margin)
        .fit(flow)
        .sample(100_000, random_state=0)
        .std()
        for margin in (ParametricCDF(), EmpiricalCDF())
    )
    assert_allclose(auto, ranks, rtol=0.15)
    assert_allclose(auto, flow.std(), rtol=0.35)  # one day makes half of the record's variance


def test_port_pirie(shared):
    levels = pd.read_csv(shared / "data/other/portpirie.csv").iloc[:, -1]
    errors = ParametricCDF("gev").fit(levels).std_errors_[0]
    assert_allclose(list(errors.values()), [0.0279, 0.0202, 0.0983], atol=1e-4)


@pytest.mark.parametrize("name", ["gev", "pearson3", "generalised_logistic", "negative_binomial"])
def test_standard_errors_are_those_of_a_numerical_hessian(name):
    y = draws(name, 200) - 100 * (name != "negative_binomial")  # so that no bound truncates it
    model = ParametricCDF(name).fit(y)
    at = np.array(list(model.params_[0].values()))
    hessian = approx_hess(at, lambda p: get_distribution(name).logpdf(y, *p).sum())
    expected = np.sqrt(np.linalg.inv(-hessian).diagonal())
    assert_allclose(list(model.std_errors_[0].values()), expected, rtol=0.01)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(
    ("family", "name"), [(stats.genextreme, "gev"), (stats.gumbel_r, "gumbel"), (stats.t, "t")]
)
def test_a_scipy_family_reaches_our_likelihood_on_floods(family, name, seed):
    floods = stats.genextreme(-0.1, 1000, 250).rvs((45, 1), random_state=seed)
    ours, theirs = (ParametricCDF(each).fit(floods) for each in (name, family))
    assert_allclose(theirs.logliks_, ours.logliks_, atol=2e-3)
    assert_allclose(*(m.inverse_transform([[0.99]]) for m in (theirs, ours)), rtol=2e-3)


@pytest.mark.parametrize(
    "truth",
    [
        stats.uniform(1e3, 70),
        stats.expon(1e3, 70),
        stats.lognorm(0.5, 1e3, 70),
        stats.weibull_min(1.8, 1e3, 70),
        stats.johnsonsu(-1, 2, 1e3, 70),
        stats.genpareto(0.2, 1e3, 70),
    ],
    ids=lambda truth: truth.dist.name,
)
def test_a_scipy_fit_is_at_least_as_likely_as_the_truth(truth):
    X = truth.rvs((200, 1), random_state=0)
    assert ParametricCDF(truth.dist).fit(X).logliks_[0] >= truth.logpdf(X).sum()
