import matplotlib.pyplot as plt
import pytest
from numpy.testing import assert_allclose

from skcopula import EmpiricalCDF, RotatedCopula, VineCopula
from skcopula.datasets import load_fort_collins
from skcopula.plotting import (
    plot_chi,
    plot_kendall,
    plot_tail_concentration,
    plot_vine_tree,
    plot_vine_trees,
)
from skcopula.stats import chi_plot_points, kendall_plot_points, tail_concentration


@pytest.fixture
def U():
    yield EmpiricalCDF().fit_transform(load_fort_collins().loc["1999"])
    plt.close("all")


def test_kendall_and_chi_plots_draw_their_points(U):
    pair, ax = U[["tmax", "tmin"]], plt.gca()
    assert plot_kendall(pair, ax) is ax
    assert_allclose(ax.lines[0].get_xydata(), kendall_plot_points(pair))
    assert_allclose(plot_chi(pair).lines[0].get_xydata(), chi_plot_points(pair)[["lambda", "chi"]])


def test_tail_concentration_sets_the_fit_beside_the_data(U):
    pair = U[["tmax", "tmin"]]
    copula = RotatedCopula().fit(pair)
    dots, line = plot_tail_concentration(pair, copula).lines[2:4]
    assert dots.get_label() == "low tmax, high tmin"
    assert_allclose(dots.get_ydata(), tail_concentration(pair)["LU"])
    assert_allclose(line.get_ydata(), tail_concentration(copula)["LU"])


def test_each_tree_shows_its_nodes_and_edges(U):
    vine = VineCopula(["gaussian"]).fit(U)
    first, second = plot_vine_trees(vine).axes
    assert {"prcp", "tmax", "tmin"} < {text.get_text() for text in first.texts}
    assert (len(first.lines), len(second.lines)) == (2, 1)
    with pytest.raises(ValueError, match="has 2 trees"):
        plot_vine_tree(vine, 3)


def test_tail_concentration_hides_no_curve(U):
    pair = U[["tmax", "tmin"]]
    ax = plot_tail_concentration(pair, RotatedCopula("gaussian").fit(pair))
    ax.figure.draw_without_rendering()
    assert not ax.get_legend().get_window_extent().overlaps(ax.get_window_extent())
    low, high = ax.lines[1], ax.lines[7]
    assert_allclose(low.get_ydata(), high.get_ydata())
    assert low.get_linestyle() != high.get_linestyle()
