import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

from skcopula._numerics.differences import finite_differences
from skcopula.distributions import DISTRIBUTIONS, Moments, get_distribution
from tests.distributions.peers import PARAMS, TWINS, cases

LEVELS = np.array([1e-5, 1e-3, 0.05, 0.3, 0.5, 0.77, 0.99, 0.99999])


def draws(name, params, size):
    return get_distribution(name).sample(np.random.default_rng(0), size, *params)


def test_every_distribution_is_covered():
    assert set(DISTRIBUTIONS) <= set(PARAMS)


@pytest.mark.parametrize(("name", "params"), cases(TWINS))
def test_agrees_with_scipy(name, params):
    ours, twin = get_distribution(name), TWINS[name](*params)
    y = twin.ppf(LEVELS)
    assert_allclose(ours.ppf(LEVELS, *params), y, rtol=1e-10, atol=1e-10 * np.ptp(y[2:-2]))
    assert_allclose(ours.logpdf(y, *params), twin.logpdf(y), rtol=1e-10, atol=1e-10)
    assert_allclose(ours.cdf(y, *params), twin.cdf(y), rtol=1e-10, atol=1e-14)
    assert_allclose(ours.sf(y, *params), twin.sf(y), rtol=1e-10, atol=1e-14)
    assert_allclose(ours.ppf([0, 1], *params), twin.support(), rtol=1e-10)


@pytest.mark.filterwarnings("ignore::RuntimeWarning:scipy.stats._continuous_distns")
@pytest.mark.parametrize(("name", "params"), cases(TWINS))
def test_moments_agree_with_scipy(name, params):
    ours, (mean, variance) = get_distribution(name), TWINS[name](*params).stats()
    if not np.isfinite(variance):
        assert ours.variance(*params) == np.inf
    else:
        # SciPy's formulas cancel for a GEV whose xi is tiny.
        tolerance = 1e-6 if params[-1] == 1e-9 else 1e-10
        assert_allclose(ours.mean(*params), mean, rtol=tolerance, atol=1e-15)
        assert_allclose(ours.variance(*params), variance, rtol=tolerance)


@pytest.mark.parametrize(("name", "params"), cases(PARAMS))
def test_edges(name, params):
    ours, y = get_distribution(name), [-np.inf, np.inf, np.nan]
    assert_array_equal(ours.logpdf(y, *params), [-np.inf, -np.inf, np.nan])
    assert_array_equal(ours.cdf(y, *params), [0, 1, np.nan])
    assert_array_equal(ours.sf(y, *params), [1, 0, np.nan])
    assert np.isnan(ours.ppf(np.nan, *params))
    assert not np.isnan(ours.logpdf([-1e30, -1, 0, 1, 1e30], *params)).any()


@pytest.mark.parametrize(("name", "params"), cases(PARAMS))
def test_quantiles_invert_the_interval(name, params):
    ours = get_distribution(name)
    y = ours.ppf(LEVELS[1:], *params)
    lower, upper = ours.interval(y, *params)
    assert np.all((lower - 1e-7 <= LEVELS[1:]) & (LEVELS[1:] - 1e-7 <= upper))
    mass = upper > lower
    assert mass.any() == ours.has_mass
    assert_allclose(np.exp(ours.logpdf(y, *params))[mass], (upper - lower)[mass])
    assert_allclose(upper + ours.sf(y, *params), 1)


@pytest.mark.parametrize(("name", "params"), cases(PARAMS))
def test_draws_follow_the_distribution(name, params):
    lower, upper = get_distribution(name).interval(draws(name, params, 5000), *params)
    u = lower + np.random.default_rng(1).random(5000) * (upper - lower)
    assert stats.kstest(u, "uniform").pvalue > 0.002


@pytest.mark.parametrize(
    "name", [name for name in PARAMS if name not in TWINS and not get_distribution(name).discrete]
)
def test_density_integrates_to_the_cdf_and_moments(name):
    ours, params = get_distribution(name), PARAMS[name][0]

    def integral(power, end=ours.support[1]):
        return integrate.quad(lambda y: y**power * np.exp(ours.logpdf(y, *params)), 0, end)[0]

    assert_allclose(ours.cdf(0.5, *params) - ours.cdf(0, *params), integral(0, 0.5), rtol=1e-7)
    assert_allclose(ours.mean(*params), integral(1), rtol=1e-7)
    assert_allclose(ours.variance(*params), integral(2) - integral(1) ** 2, rtol=1e-7)


@pytest.mark.parametrize(("name", "params"), cases(PARAMS))
def test_derivatives_match_differences(name, params):
    ours = get_distribution(name)
    y, arrays = ours.ppf(LEVELS[2:-1], *params), [np.asarray(x, dtype=float) for x in params]
    ranges = np.array(ours._ranges(*arrays))
    if name in ("gamma", "weibull", "poisson", "zero_inflated_poisson"):
        ranges[0] = min(ranges[0], np.sqrt(ours.variance(*params)))
    expected = finite_differences(lambda *at: ours.logpdf(y, *at), arrays, list(ranges))
    gradient, hessian = ours.derivatives(y, *params)
    units = np.outer(ranges, ranges)[..., None]
    assert_allclose(gradient.T * ranges, expected[0].T * ranges, rtol=1e-5, atol=1e-6)
    assert_allclose(hessian * units, expected[1] * units, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("name", PARAMS)
def test_parameters_broadcast(name):
    ours, rows = get_distribution(name), np.outer([1.0, 0.9, 1.1], PARAMS[name][0])
    y = draws(name, rows.T, 3)
    for method, x in [(ours.logpdf, y), (ours.cdf, y), (ours.sf, y), (ours.ppf, LEVELS[4:7])]:
        assert_allclose(method(x, *rows.T), [method(x[i], *rows[i]) for i in range(3)])
    for method in (ours.mean, ours.variance):
        assert_allclose(method(*rows.T), [method(*row) for row in rows])
    by_row = [ours.derivatives(y[i : i + 1], *rows[i])[0] for i in range(3)]
    assert_allclose(ours.derivatives(y, *rows.T)[0], np.hstack(by_row), rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("name", TWINS)
def test_from_moments_inverts_scipy(name):
    params = PARAMS[name][0]
    moments = Moments(*TWINS[name](*params).stats("mvsk"))
    assert_allclose(get_distribution(name).from_moments(moments), params, rtol=1e-8)


def test_skew_normal_direct_parameters():
    direct = get_distribution("skew_normal").direct(2.7231, 4.0828, -0.05)
    assert_allclose(stats.skewnorm.stats(direct[2], *direct[:2], "mvs"), [2.7231, 4.0828**2, -0.05])


@pytest.mark.parametrize("y", [-3.0, -5.0, -9.0])
def test_short_tail_of_the_skew_normal(y):
    ours, params = get_distribution("skew_normal"), (0.0, 1.0, 0.7)
    location, scale, shape = map(float, ours.direct(*params))
    z = (y - location) / scale

    def density(t):
        return 2 * mpmath.npdf(t) * mpmath.ncdf(shape * t)

    # The quadrature's tolerance is absolute, so its integrand is scaled to order one.
    peak = density(z)
    exact = float(peak * mpmath.quad(lambda t: density(t) / peak, z - np.array([4, 1, 0.3, 0])))
    assert_allclose(ours.cdf(y, *params), exact, rtol=1e-10)
    assert_allclose(ours.ppf(exact, *params), y, rtol=1e-10)


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("LogNormal", "log_normal"),
        ("gpd", "generalised_pareto"),
        ("generalized_pareto", "generalised_pareto"),
        ("t", "student"),
        ("zero-inflated lognormal", "zero_inflated_log_normal"),
        ("censored_gaussian", "censored_normal"),
    ],
)
def test_spellings(spelling, name):
    assert get_distribution(spelling).name == name


@pytest.mark.parametrize(
    ("name", "message"),
    [("gama", "gamma"), (None, "Unknown"), ("zero_inflated_normal", "censored_normal")],
)
def test_unknown_names(name, message):
    with pytest.raises(ValueError, match=message):
        get_distribution(name)
