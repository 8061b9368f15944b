"""The bounded Newton method, against closed forms and SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

from skcopula._numerics.newton import maximise, maximise_batch

OPEN = ([-np.inf] * 2, [np.inf] * 2)


def valley(points):
    return -optimize.rosen(points.T) / 100


def valley_with_derivatives(x):
    return valley(x), -optimize.rosen_der(x) / 100, -optimize.rosen_hess(x) / 100


@pytest.mark.parametrize("derivatives", [False, True])
@pytest.mark.parametrize(("upper", "expected"), [(np.inf, [1, 1]), (0.5, [0.5, 0.25])])
def test_rosenbrock(derivatives, upper, expected):
    function = valley_with_derivatives if derivatives else valley
    peak = maximise(function, [-1.2, 1], (OPEN[0], [upper, np.inf]), 1e-12, derivatives=derivatives)
    assert peak.converged
    assert_allclose(peak.x, expected, atol=1e-4)
    assert_allclose(peak.curvature, optimize.rosen_hess(np.array(expected, float)) / 100, rtol=1e-2)


@pytest.mark.parametrize("seed", range(10))
def test_bounded_least_squares_match_scipy(seed):
    rng = np.random.default_rng(seed)
    A, b = rng.normal(size=(12, 6)), 3 * rng.normal(size=12)

    def function(x):
        return -((A @ x - b) ** 2).sum() / 2, (b - A @ x) @ A, -A.T @ A

    peak = maximise(function, np.zeros(6), ([-0.5] * 6, [0.5] * 6), 1e-12, derivatives=True)
    assert_allclose(peak.x, optimize.lsq_linear(A, b, (-0.5, 0.5), method="bvls").x, atol=1e-6)


@pytest.mark.parametrize("outside", [np.nan, np.inf, -np.inf])
def test_steps_to_values_that_are_not_finite_are_shortened(outside):
    def function(x):
        value = np.log(x[0]) - 20 * x[0] if x[0] > 0 else outside
        return value, 1 / x - 20, -1 / x[None] ** 2

    peak = maximise(function, [0.7], ([-5], [5]), 1e-12, derivatives=True)
    assert peak.converged
    assert_allclose(peak.x, [0.05], rtol=1e-6)


def test_a_search_without_a_maximum_does_not_converge():
    assert not maximise(lambda points: points.sum(axis=-1), [0, 0], OPEN, 1e-8).converged
    assert not maximise(lambda points: points[..., 0] * np.nan, [0, 0], OPEN, 1e-8).converged


@pytest.mark.parametrize("derivatives", [False, True])
def test_a_batch_finds_each_rate_in_a_few_calls(derivatives):
    means, asked = np.geomspace(0.01, 30, 200), []

    def loglik(points, problems):  # of exponential samples, in the log of the rate
        asked.append(set(problems))
        scaled = np.exp(points) * means[problems, None]
        values = (points - scaled)[:, 0]
        return (values, 1 - scaled, -scaled[..., None]) if derivatives else values

    peaks = maximise_batch(loglik, np.zeros((200, 1)), ([-3], [3]), 1e-12, derivatives=derivatives)
    assert all(peak.converged for peak in peaks)
    assert_allclose([peak.x[0] for peak in peaks], np.clip(-np.log(means), -3, 3), atol=1e-6)
    assert len(asked) < 12
    assert asked[-1] < asked[0]


def test_a_batch_takes_the_steps_of_single_searches():
    starts = [[-1.2, 1], [1.01, 1.01], [3, -2]]
    guesses = [None, [[8.02, -4], [-4, 2]], [[1, 0], [0, 1]]]
    peaks = maximise_batch(lambda points, _: valley(points), starts, OPEN, 1e-9, curvatures=guesses)
    for peak, start, guess in zip(peaks, starts, guesses, strict=True):
        assert peak == maximise(valley, start, OPEN, 1e-9, curvature=guess)
