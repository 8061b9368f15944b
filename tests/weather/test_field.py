import numpy as np
import pytest
from numpy.testing import assert_allclose

from skcopula.weather import site_grid
from skcopula.weather.field import DistanceField, UngaugedField
from skcopula.weather.sites import read_sites
from skcopula.weather.spatial import DistanceCorrelation

DECAY = DistanceCorrelation(reach=80.0, power=1.0, local_share=0.05, height_factor=10.0)
HEIGHTS = np.random.default_rng(0).uniform(0, 1500, (15, 15))
GRID = read_sites(site_grid(np.linspace(10, 11, 15), np.linspace(45, 46, 15), HEIGHTS))


@pytest.mark.parametrize("n_points", [1, 5, 225])
def test_a_field_has_the_correlations_of_its_distances(n_points):
    points = GRID[:n_points]
    scores = DistanceField(DECAY, points).draw(20_000, np.random.default_rng(0))
    miss = np.cov(scores) - DECAY.between(points)
    assert np.abs(miss).mean() < 0.015 and np.abs(miss).max() < 0.07


def test_points_follow_the_gauges_as_the_closed_form_says():
    gauges, rng = GRID[::40], np.random.default_rng(0)
    field = UngaugedField(DECAY, gauges, GRID, DECAY.between(gauges))
    given = rng.standard_normal((len(gauges), 1))
    scores = field.draw(np.tile(given, 10_000), rng)
    weights = DECAY.between(GRID, gauges) @ np.linalg.inv(DECAY.between(gauges))
    assert_allclose(scores.mean(axis=1), (weights @ given)[:, 0], atol=0.04)
    expected = DECAY.between(GRID) - weights @ DECAY.between(gauges, GRID)
    assert_allclose(np.cov(scores), expected, atol=0.04)
    assert_allclose(scores[::40] - given, 0, atol=1e-3)


def test_points_keep_a_variance_of_one_whatever_the_gauges_correlation():
    gauges, rng = GRID[::40], np.random.default_rng(0)
    field = UngaugedField(DECAY, gauges, GRID, np.eye(len(gauges)))
    scores = field.draw(rng.standard_normal((len(gauges), 10_000)), rng)
    assert_allclose(scores.var(axis=1), 1, atol=0.06)
