import numpy as np
import pytest
from numpy.testing import assert_allclose

from skcopula.distributions import get_distribution
from tests.distributions.peers import cases


@pytest.mark.parametrize(("name", "params"), cases(["gamma", "beta", "student", "skew_normal"]))
def test_many_values_at_once_equal_a_few_at_a_time(name, params):
    ours = get_distribution(name)
    p = np.append(np.random.default_rng(0).random(2995), [0, 1e-12, 1 - 1e-12, 1, np.nan])
    y = np.append(ours.ppf(p[:-2], *params), [-np.inf, np.nan])
    centre = params[0] if ours.support[0] < 0 else 0
    for method, x, atol in [
        (ours.ppf, p, 1e-12 * params[1] * (ours.support[0] < 0)),
        (ours.cdf, y, 1e-14 * abs(centre) / params[1]),
        (ours.sf, y, 1e-14 * abs(centre) / params[1]),
    ]:
        # In SciPy 1.14, the exact Student quantiles scatter by 4e-11.
        rows = x.reshape(3, -1)
        assert_allclose(method(rows, *params), [method(row, *params) for row in rows], 1e-10, atol)
