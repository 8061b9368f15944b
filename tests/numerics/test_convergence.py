import numpy as np
from numpy.testing import assert_allclose
from scipy import signal

from skcopula._numerics.convergence import diagnose

NOISE = np.random.default_rng(0).standard_normal((4000, 4, 3))


def test_effective_size_of_an_autoregression():
    r_hat, ess = diagnose(np.exp(signal.lfilter([1], [1, -0.6], NOISE, axis=0)))
    assert_allclose(ess, 16_000 * 0.4 / 1.6, rtol=0.15)
    assert (r_hat < 1.005).all()


def test_chains_that_differ_in_level_spread_or_time_are_found():
    draws = NOISE.copy()
    draws[:, 0, 0] += 1
    draws[:, 0, 1] *= 3
    draws[2000:, :, 2] += 1
    assert (diagnose(draws)[0] > 1.05).all()
    assert diagnose(np.ones((50, 4, 1)))[0] == np.inf
