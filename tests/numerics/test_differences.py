"""Finite differences, against closed forms."""

import numpy as np
from numpy.testing import assert_allclose

from skcopula._numerics.differences import finite_differences, jacobian


def test_differences_match_a_closed_form():
    x, y = np.array([0.5, 2.0]), np.array(3.0)
    gradient, hessian = finite_differences(lambda x, y: x**2 * np.exp(y), [x, y], [x, y])
    assert_allclose(gradient / np.exp(y), [2 * x, x**2], rtol=1e-6)
    assert_allclose(hessian / np.exp(y), [[2 + 0 * x, 2 * x], [2 * x, x**2]], rtol=1e-6)


def test_jacobian_has_a_row_for_each_value():
    def function(points):
        x, y = points.T
        return np.column_stack([x * y, np.exp(x), y**2])

    found = jacobian(function, np.array([1.0, 3.0]), np.array([1e-7, -1e-7]))
    assert_allclose(found, [[3, 1], [np.e, 0], [0, 6]], rtol=1e-6)


def test_all_points_in_one_call_give_the_same_differences():
    at = [np.array([0.5, 2.0]), np.array([3.0, -1.0])]
    apart, together = (
        finite_differences(lambda x, y: x**2 * y**3, at, at, in_one_call=one)
        for one in (False, True)
    )
    assert_allclose(together[0], apart[0], rtol=1e-10)
    assert_allclose(together[1], apart[1], rtol=1e-6)
