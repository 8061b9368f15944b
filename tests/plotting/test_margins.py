import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from skcopula import EmpiricalCDF, ParametricCDF
from skcopula.datasets import load_fort_collins
from skcopula.plotting import plot_margin_density, plot_margin_qq


def axes():
    return plt.Figure().add_subplot()


def test_the_lines_are_the_density_and_quantiles():
    X, twin = np.random.default_rng(0).normal(3, 2, (99, 2)), stats.norm(3, 2)
    margin = ParametricCDF(twin).fit(X)
    x, density = plot_margin_density(margin, X, 1, axes()).lines[0].get_data()
    assert_allclose(density, twin.pdf(x))
    expected, recorded = plot_margin_qq(margin, X, 1, axes()).lines[0].get_data()
    assert_allclose(expected, twin.ppf(np.arange(1, 100) / 100))
    assert_allclose(recorded, np.sort(X[:, 1]))


@pytest.mark.parametrize("column", ["prcp", "tmax"])
@pytest.mark.parametrize(
    "margin",
    [EmpiricalCDF(tails="gpd"), ParametricCDF(["mixed_exponential", "skew_normal"], seasonal=True)],
    ids=["empirical", "seasonal"],
)
def test_a_good_fit_lies_on_the_data(margin, column):
    X = load_fort_collins().loc["1990":, ["prcp", "tmax"]]
    ax = plot_margin_density(margin.fit(X), X, column, axes())
    x, density = ax.lines[0].get_data()
    assert 0.85 < np.trapezoid(density, x) < 1.02
    assert ("zero" in ax.get_legend().get_texts()[0].get_text()) == (column == "prcp")
    expected, recorded = plot_margin_qq(margin, X, column, axes()).lines[0].get_data()
    assert np.abs(expected - recorded).mean() < 0.3


def test_an_unknown_column():
    X = np.arange(9.0)[:, None]
    with pytest.raises(ValueError, match="the columns are"):
        plot_margin_qq(EmpiricalCDF().fit(X), X, "tmin")
