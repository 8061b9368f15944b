"""The block algebra for many levels, against plain dense matrices."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

from skcopula import Factor, RandomEffect, Smooth, Tensor
from skcopula.distributions import get_distribution
from skcopula.smoothing import (
    DistributionLikelihood,
    invert,
    make_design,
    make_objective,
    row_covariances,
    square_root,
)
from skcopula.smoothing.constraints import project
from skcopula.smoothing.designs import arrange
from skcopula.smoothing.level_fitting import LevelModel

STRUCTURES = {
    "one factor": ([Smooth("x", k=4), RandomEffect("plot")], []),
    "nested": ([RandomEffect("plot"), RandomEffect("lake")], []),
    "crossed": ([RandomEffect("year"), Factor("plot"), Tensor("x", "z", k=3)], []),
    "both parameters": (
        [Smooth("x", k=3, by="plot"), RandomEffect("plot")],
        [RandomEffect("plot")],
    ),
}


@pytest.fixture(params=STRUCTURES, scope="module")
def problem(request):
    """Return the compact objective, the dense one, and a point at which to compare them."""
    rng = np.random.default_rng(0)
    plot = rng.integers(60, size=1500)
    columns = {"plot": plot, "lake": np.minimum(plot // 2, 28), "year": rng.integers(5, size=1500)}
    frame = pd.DataFrame({"x": rng.random(1500), "z": rng.random(1500), **columns})
    designs = [
        make_design([term.fit(term.read(frame)) for term in arrange(terms, frame)], frame)
        for terms in STRUCTURES[request.param]
    ]
    dense = [d._replace(matrix=d.matrix @ np.eye(d.matrix.shape[1])) for d in designs]
    likelihood = DistributionLikelihood(get_distribution("normal"), rng.normal(size=1500))
    weights = rng.poisson(2.0, 1500).astype(float)
    objectives = [make_objective(likelihood, each, weights) for each in (designs, dense)]
    return *objectives, rng.normal(0, 0.01, len(objectives[0].ridge))


def test_blocks_equal_the_dense_matrices(problem):
    compact, dense, coef = problem
    ours, plain = compact.expand(coef), dense.expand(coef)
    assert compact.layout.n_head < 20
    assert_allclose(ours.gradient, plain.gradient, atol=1e-9)
    assert_allclose(ours.information @ coef, plain.information @ coef, atol=1e-9)
    penalty = 100 * compact.penalties.sum(axis=0)
    precision = plain.information + np.diag(penalty)
    covariance, expected = invert(ours.information, penalty), np.linalg.inv(precision)
    assert_allclose(np.asarray(covariance), expected, atol=1e-8)
    assert ours.information.invert(penalty)[1] == pytest.approx(np.linalg.slogdet(precision)[1])
    root = square_root(covariance)
    assert root.shape == precision.shape
    assert_allclose(root @ (coef @ root), expected @ coef, atol=1e-9)
    rows = [
        row_covariances(c, compact.matrices, compact.spans, 1500) for c in (covariance, expected)
    ]
    assert_allclose(*rows, atol=1e-8)


@pytest.mark.parametrize("criterion", ["reml", "aic"])
def test_derivatives_of_the_criteria(problem, criterion):
    compact, _, coef = problem
    point = np.full(len(compact.penalties), 5.0)
    expansion = compact.expand(coef)
    model = LevelModel(compact, expansion, np.exp(point), coef, 50 * coef)
    score = getattr(model, criterion)
    for order in (0, 1):
        numerical = optimize.approx_fprime(point, lambda p, i=order: score(p)[i], 1e-5)
        assert_allclose(score(point)[order + 1], np.squeeze(numerical), atol=5e-3)


def test_projection_equals_a_general_optimiser():
    rng = np.random.default_rng(1)
    root, peak = rng.normal(size=(12, 6)), rng.normal(size=6)
    precision, rising = root.T @ root, np.diff(np.eye(6)[1:], axis=0)
    move, _ = project(peak, np.linalg.inv(precision), rising)
    expected = optimize.minimize(
        lambda d: d @ precision @ d,
        -peak,
        constraints=optimize.LinearConstraint(rising, -rising @ peak),
        tol=1e-12,
    )
    assert np.abs(move).max() > 0.1
    assert_allclose(move, expected.x, atol=1e-5)
