import matplotlib.pyplot as plt
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skcopula.plotting import plot_response_surface

GRID = {"warming": [4, 0, 2], "extreme_factor": [1.1], "rain_factor": [0.8, 1.0, 1.2]}
CASES = pd.MultiIndex.from_product(GRID.values(), names=list(GRID)).to_frame()
RESULT = (100 * CASES["rain_factor"] - 5 * CASES["warming"]).rename("yield")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_the_threshold_is_drawn_where_the_outcome_crosses_it():
    ax = plot_response_surface(RESULT.to_frame(), threshold=85)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("warming", "rain factor")
    assert ax.figure.axes[1].get_ylabel() == "yield"
    warming, rain = ax.collections[-1].get_paths()[0].vertices.T
    assert_allclose(100 * rain - 5 * warming, 85)


def test_one_change_is_a_line_and_named_changes_are_cells():
    line = plot_response_surface(RESULT.xs(1.0, level="rain_factor")).lines[0]
    assert_allclose(line.get_xydata(), [[0, 100], [2, 90], [4, 80]])
    ax = plot_response_surface(RESULT.rename({0.8: "dry", 1.0: "today", 1.2: "wet"}, level=2))
    assert [label.get_text() for label in ax.get_yticklabels()] == ["dry", "today", "wet"]
    assert_allclose(ax.collections[0].get_array()[0], [80, 70, 60])


def test_too_much_to_draw_is_refused():
    with pytest.raises(ValueError, match="Choose one outcome"):
        plot_response_surface(pd.DataFrame({"a": RESULT, "b": RESULT}))
    with pytest.raises(ValueError, match="one or two changes"):
        plot_response_surface(pd.concat({1: RESULT, 2: RESULT}, names=["wet_day_factor"]))
