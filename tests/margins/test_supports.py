import re
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats
from sklearn.base import clone
from sklearn.preprocessing import StandardScaler

from skcopula import EmpiricalCDF, ParametricCDF, SeasonalScaler, make_copula_pipeline
from skcopula._record.support import Support
from skcopula._record.table import Table
from skcopula.datasets import load_fort_collins
from skcopula.plotting import plot_margin_density
from tests.helpers import reloaded

Z = np.random.default_rng(0).normal(size=4000)
DAYS = pd.date_range("1990", periods=len(Z))
# Values, and their support.
COLUMNS = {
    "humidity": ((85 + 12 * Z).clip(max=100), Support(0.0, 100.0, mass_at_upper=True)),
    "detection": (np.exp(Z).clip(0.5), Support(0.5, mass_at_lower=True)),
    "sunshine": ((0.4 + 0.45 * Z).clip(0, 1), Support(0.0, 1.0, True, True)),
    "clipped": (Z.clip(-1, 1.5), Support(-1.0, 1.5, True, True)),
    "flow": (stats.gamma(2).ppf(stats.norm.cdf(Z)), Support(0.0)),
    "share": (stats.beta(4, 1.2).ppf(stats.norm.cdf(Z)), Support(0.0, 1.0)),
}
MARGINS = [
    EmpiricalCDF(),
    EmpiricalCDF("gpd"),
    ParametricCDF(),
    ParametricCDF("normal"),
    ParametricCDF("logistic", method="moments"),
    ParametricCDF("normal", seasonal=True),
]


def on_one_day(values):
    return Table(np.reshape(values, (-1, 1)).astype(float), index=DAYS[:1].repeat(np.size(values)))


def fit(margin, x, support):
    table = Table(x[:, None], index=DAYS[: len(x)], known_supports=[support])
    return reloaded(clone(margin).fit(table))


@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize("margin", MARGINS, ids=repr)
def test_quantiles_intervals_and_density_obey_the_support(margin, name):
    x, support = COLUMNS[name]
    margin = fit(margin, x, support)
    assert str(support) == str(margin.supports_[0]) in str(margin.summary())
    levels = np.r_[0, (np.arange(20_000) + 0.5) / 20_000, 1]
    values = margin._quantile(on_one_day(levels))[:, 0]
    assert support.lower <= values[0] and values[-1] <= support.upper
    assert (np.diff(values) >= 0).all()

    total = 0.0
    for bound in (support.lower, support.upper):
        if bound not in support.masses:
            assert not (values[1:-1] == bound).any()
            continue
        lower, upper = np.ravel(margin._interval(on_one_day(bound)))
        chance = np.exp(margin._log_density(on_one_day(bound)).item())
        assert_allclose([upper - lower, (values == bound).mean()], chance, atol=1e-3)
        if name == "detection" and getattr(margin, "distribution", "auto") != "auto":
            # These are censored at the bound, so a symmetric shape misses its share, as on rain.
            twin = {"normal": stats.norm, "logistic": stats.logistic}[margin.distribution]
            mu, sigma = (np.ravel(value)[0] for value in margin.params_[0].values())
            assert chance == pytest.approx(twin(mu, sigma).cdf(bound))
        else:
            assert chance == pytest.approx((x == bound).mean(), abs=0.03)
        assert (margin._quantile(on_one_day(np.linspace(lower, upper - 1e-12))) == bound).all()
        total += chance
    grid = np.linspace(support.lower, min(support.upper, 300), 200_001)[1:-1]
    density = np.exp(margin._log_density(on_one_day(grid))[:, 0])
    assert total + integrate.trapezoid(density, grid) == pytest.approx(1, abs=0.005)
    inside = ~np.isin(values, support.masses) & (levels > 1e-3) & (levels < 1 - 1e-3)
    assert_allclose(margin._interval(on_one_day(values))[1][inside, 0], levels[inside], atol=3e-4)
    gap = on_one_day(np.nan)
    assert np.isnan([*margin._interval(gap), margin._quantile(gap), margin._log_density(gap)]).all()


@pytest.mark.parametrize("seasonal", [False, True])
@pytest.mark.parametrize(
    ("name", "distribution", "truth"),
    [
        ("humidity", "normal", {"mu": 85, "sigma": 12, "p_upper": stats.norm.sf(1.25)}),
        ("clipped", "normal", {"mu": 0, "sigma": 1, "p_upper": stats.norm.sf(1.5)}),
    ],
)
def test_the_fit_allows_for_what_is_cut_off(name, distribution, truth, seasonal):
    X = pd.DataFrame({name: COLUMNS[name][0]}, DAYS)
    margin = ParametricCDF(distribution, seasonal=seasonal).fit(X)
    found = {key: np.mean(value) for key, value in margin.params_[0].items()}
    assert found == pytest.approx(truth, rel=0.04, abs=0.08)
    assert margin.score(X) * len(X) == pytest.approx(margin.logliks_[0])
    draws = margin.sample(len(X), random_state=0)[name]
    assert stats.ks_2samp(draws, X[name]).pvalue > 0.01


@pytest.mark.parametrize("shift", [-0.3, 5, 273.15])
@pytest.mark.parametrize("name", ["humidity", "sunshine", "flow", "share", "rain"])
@pytest.mark.parametrize(
    "margin",
    [
        ParametricCDF(),
        ParametricCDF("gamma"),
        ParametricCDF("normal", seasonal=True),
        ParametricCDF(stats.gumbel_r),
    ],
    ids=["auto", "gamma", "seasonal normal", "scipy"],
)
def test_a_fit_moves_with_its_lower_bound(margin, name, shift):
    rain = np.expm1(Z - 0.5).clip(0), Support(0.0, mass_at_lower=True)
    x, support = COLUMNS.get(name, rain)
    x = x[:600]
    moved = replace(support, lower=shift, upper=support.upper + shift)
    plain, other = fit(margin, x, support), fit(margin, x + shift, moved)
    assert_array_equal(other.results_["distribution"], plain.results_["distribution"])
    assert_allclose(other.logliks_, plain.logliks_)
    assert not other.zero_mass_.any()
    for key, value in plain.params_[0].items():
        is_location = key == "loc" or (key == "mu" and "sigma" in plain.params_[0])
        is_location &= not re.search("gamma|log_normal", str(plain.distributions_[0]))
        assert_allclose(other.params_[0][key] - shift * is_location, value, rtol=1e-4, atol=1e-6)
    before, after = on_one_day(x), on_one_day(x + shift)
    assert_allclose(other.transform_interval(after), plain.transform_interval(before), atol=1e-5)
    assert_allclose(other.log_density(after), plain.log_density(before), atol=1e-4)
    levels = on_one_day(np.linspace(0.001, 0.999, 200))
    for found, expected in [
        (other.inverse_transform(levels), plain.inverse_transform(levels)),
        (other.sample(200, random_state=0), plain.sample(200, random_state=0)),
    ]:
        assert_allclose(found - shift, expected, rtol=1e-4, atol=1e-5)
        assert_array_equal(np.isin(found, moved.masses), np.isin(expected, support.masses))


def test_scaled_rain_gets_the_model_of_plain_rain():
    rain = load_fort_collins().loc["1990":, ["prcp"]]
    plain, scaled = (
        make_copula_pipeline(*steps, SeasonalScaler(), ParametricCDF()).fit(rain)
        for steps in ([], [StandardScaler()])
    )
    assert scaled.score(rain) == pytest.approx(plain.score(rain))
    assert_allclose(*(model.sample(3650, random_state=0) for model in (scaled, plain)), atol=1e-6)


def test_a_summary_and_an_error_say_where_the_distribution_starts():
    x = 5 + COLUMNS["flow"][0]
    assert "excess over 5" in str(fit(ParametricCDF("gamma"), x, Support(5.0)).summary())
    with pytest.raises(ValueError, match=r"value 5 .* gamma distribution, measured from 5"):
        fit(ParametricCDF("gamma"), np.append(x[1:], 5), Support(5.0))


def test_a_truncated_normal_is_scipys():
    x, support = COLUMNS["flow"]
    margin = fit(ParametricCDF("normal"), x, support)
    mu, sigma = margin.params_[0].values()
    twin = stats.truncnorm(-mu / sigma, np.inf, mu, sigma)
    assert_allclose(margin.transform(x[:, None])[:, 0], twin.cdf(x))
    assert_allclose(margin.score_samples(x[:, None]), twin.logpdf(x))


def test_moments_are_those_of_the_truncated_distribution():
    x, support = COLUMNS["share"]
    mu, sigma = fit(ParametricCDF("normal", method="moments"), x, support).params_[0].values()
    twin = stats.truncnorm(-mu / sigma, (1 - mu) / sigma, mu, sigma)
    assert_allclose([twin.mean(), twin.std()], [x.mean(), x.std()], rtol=1e-5)


def test_a_frozen_distribution_is_not_truncated():
    x, support = COLUMNS["flow"]
    margin = fit(ParametricCDF(stats.norm(2, 2)), x, support)
    assert_array_equal(margin.inverse_transform([[0.01]]), stats.norm(2, 2).ppf(0.01))


@pytest.mark.parametrize("name", ["tmin", "value"])
@pytest.mark.parametrize("margin", [EmpiricalCDF("gpd"), ParametricCDF()], ids=repr)
def test_a_temperature_is_the_same_in_any_unit(margin, name):
    celsius = pd.DataFrame({name: np.random.default_rng(1).gamma(14, 1.1, 600)})
    levels = pd.DataFrame({name: [1e-9, 0.01, 0.5, 1 - 1e-6]})
    expected = clone(margin).fit(celsius).inverse_transform(levels)
    for factor, shift in [(1.8, 32), (1, 273.15)]:
        found = clone(margin).fit(celsius * factor + shift).inverse_transform(levels)
        assert_allclose((found - shift) / factor, expected, atol=1e-3)
    assert ParametricCDF("gamma").fit(celsius).distributions_ == ["gamma"]


def test_a_plot_sets_an_upper_mass_aside():
    humidity = np.minimum(np.random.default_rng(0).normal(80, 15, (2000, 1)), 100)
    ax = plot_margin_density(ParametricCDF("normal").fit(humidity), humidity)
    assert (
        ax.get_legend().get_texts()[1].get_text() == f"Fit, {np.mean(humidity == 100):.1%} at 100"
    )
    x, density = ax.lines[0].get_data()
    assert_allclose(np.trapezoid(density, x), 1, atol=0.01)
    plt.close("all")


def test_totals_of_rain_stay_positive_though_the_record_is_far_from_zero():
    totals = pd.DataFrame({"prcp": 200 + 80 * stats.norm.ppf(np.arange(1, 20) / 20)})
    assert ParametricCDF().fit(totals).sample(5000, random_state=0)["prcp"].min() > 0
    anomalies = ParametricCDF().fit(totals - 200)
    assert anomalies.supports_[0].lower == -np.inf
