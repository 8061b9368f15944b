import numpy as np
import pytest

from skcopula.weather import GLMRainfall
from tests.benchmarks.study_insurance import WINDOWS, compare, station


@pytest.mark.parametrize("name", WINDOWS)
def test_the_default_generator_deserves_trust_in_monsoon_climates(shared, name):
    rain, contract = station(name, shared)
    quote, sds, onset = compare(rain, contract, GLMRainfall(), n_simulations=400, n_refits=20)
    miss = abs(quote.without_trend.expected_payout - quote.burn_cost)
    assert miss <= 2 * (quote.burn_cost_error + quote.monte_carlo_error)
    assert (sds["pvalue"] > 0.01).all()
    assert 0.88 <= np.median(sds["simulated"] / sds["observed"]) <= 1.12
    assert abs(onset) <= 0.5
