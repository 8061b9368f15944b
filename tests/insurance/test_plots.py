import matplotlib.pyplot as plt
import pytest
from scipy import stats

from skcopula.datasets import load_fort_collins
from skcopula.insurance import Phase
from skcopula.plotting import plot_checks, plot_payout_distribution, plot_payout_function
from skcopula.weather import GLMRainfall, check_simulation
from tests.insurance.test_pricing import exact


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_the_payout_function_shows_the_shares_of_the_source():
    ax = plot_payout_function(Phase(3, 120, 50, 200), stats.norm(243.7, 75.2))
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert labels[1:] == ["pays nothing: 95.0%", "pays in part: 4.5%", "pays in full: 0.5%"]


def test_masses_and_bars_of_the_payout_distribution_add_up_to_one():
    quote = exact(n_years=2000)
    ax = plot_payout_distribution(quote)
    values, masses = ax.lines[0].get_data()
    assert list(values) == [0, 100]
    assert masses.sum() + sum(bar.get_height() for bar in ax.patches) == pytest.approx(1)
    assert len(plot_checks(quote.checks).axes) == 1


def test_checks_of_several_generators_share_a_figure():
    rain = load_fort_collins()["prcp"]["1990":]
    result = check_simulation(GLMRainfall.textbook(), rain, n_simulations=40, random_state=0)
    overview, *cycles = plot_checks({"one": result, "other": result}).axes
    assert len(overview.get_yticks()) == result.table["check"].nunique()
    assert [len(ax.lines[-1].get_xdata()) for ax in cycles] == [12, 12, 36]
    with pytest.raises(ValueError, match="column must be one of"):
        plot_checks(result, column="tmax")
