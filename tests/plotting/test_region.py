import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skcopula.indices import site_correlations
from skcopula.plotting import plot_correlation_by_distance, plot_map
from skcopula.weather import site_grid
from tests.weather.helpers import markov_rain

RAIN = markov_rain(4)
RECORD = pd.DataFrame({"a": RAIN, "b": RAIN + RAIN.shift(), "c": RAIN.shift()})
SITES = pd.DataFrame({"lon": [3.0, 1, 0], "lat": [0.0, 0, 0]}, list("cba"))


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_a_correlation_of_one_is_not_hidden_by_the_frame():
    assert all(ax.get_ylim()[1] > 1.02 for ax in plot_correlation_by_distance(RECORD, SITES).axes)


def test_each_pair_is_drawn_at_its_distance():
    figure = plot_correlation_by_distance(RECORD, SITES, {"model": RECORD[["c", "a"]]})
    for ax, (_, expected) in zip(figure.axes, site_correlations(RECORD).items(), strict=True):
        recorded, simulated = (dots.get_offsets() for dots in ax.collections)
        assert_allclose(recorded[:, 0], 111.2 * np.array([1, 3, 2]), rtol=1e-3)
        assert_allclose(recorded[:, 1], expected)
        assert_allclose(simulated, recorded[[1]])
    assert len(plot_correlation_by_distance(RECORD - 3, SITES).axes) == 2


def test_scattered_values_go_to_their_sites_by_name():
    dots, gauges = plot_map(pd.Series({"a": 1.0, "c": 5.0}), SITES, SITES).collections
    assert_array_equal(dots.get_offsets()[:, 0], [0, 3])
    assert_array_equal(dots.get_array(), [1, 5])
    assert len(gauges.get_offsets()) == 3


def test_a_grid_across_the_date_line_keeps_its_empty_cells():
    heights = np.array([[1, 2, np.nan, 4], [5, 6, np.nan, 8], [9, np.nan, np.nan, 12]])
    grid = site_grid([178, 179, 180, -179], [-17, -16.5, -16], heights)
    (cells,) = plot_map(grid["elevation"][::-1], grid).collections
    assert_array_equal(cells.get_array().filled(np.nan), heights)


def test_values_that_are_not_one_for_each_site_are_refused():
    with pytest.raises(ValueError, match=r"simulated\.mean"):
        plot_map(RECORD, SITES)
    with pytest.raises(ValueError, match="one variable"):
        plot_map(pd.concat({"prcp": RECORD, "tmax": RECORD}, axis=1).mean(), SITES)
