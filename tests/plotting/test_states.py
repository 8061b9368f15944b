import matplotlib.pyplot as plt
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skcopula.plotting import plot_state_frequency, plot_state_rain, plot_states
from skcopula.weather import HMMRainfall
from tests.weather.helpers import markov_rain

RAIN = markov_rain(2)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_one_site_has_a_bar_for_each_state():
    model = HMMRainfall(2, harmonics=1, n_init=1).fit(RAIN)
    _, amounts, _ = plot_states(model).axes
    assert_allclose([bar.get_height() for bar in amounts.patches], model.mean_amount_[:, 0])
    heights = [bar.get_height() for bar in plot_state_frequency(model).patches]
    assert_allclose(heights, model.state_frequency_.T.ravel(), atol=1e-12)


def test_several_sites_have_a_line_for_each_state():
    sites = pd.DataFrame({"hill": RAIN, "coast": RAIN.shift()})
    model = HMMRainfall(2, amounts=None, harmonics=0, n_init=1).fit(sites)
    pattern, _ = plot_states(model).axes
    assert_allclose([line.get_ydata() for line in pattern.lines], model.wet_probability_)
    assert [label.get_text() for label in pattern.get_xticklabels()] == ["hill", "coast"]
    with pytest.raises(ValueError, match="amounts=None"):
        plot_state_rain(model, amounts=True)
