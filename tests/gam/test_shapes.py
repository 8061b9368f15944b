import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from skcopula import CopulaGAM, DistributionalGAM, Smooth
from skcopula.distributions import get_distribution


@pytest.mark.parametrize(
    ("name", "n", "seed", "others"),
    [
        ("gev", 50, 13, (2, -0.2)),
        ("generalised_pareto", 80, 38, (-0.1,)),
        ("skew_normal", 100, 13, (1, 0.5)),
    ],
)
def test_a_line_stays_smooth_in_small_samples(name, n, seed, others):
    """Without the prior, these samples give an unsmoothed curve and a shape on its bound."""
    rng, x = np.random.default_rng(seed), np.linspace(0, 1, n)
    y, X = get_distribution(name).sample(rng, n, 2 + x, *others), x[:, None]
    margin = DistributionalGAM(name, [Smooth(0)]).fit(X, y)
    joint = CopulaGAM(margin, DistributionalGAM(), smoothing=1)
    for fitted in (margin, joint.fit(X, np.column_stack([y, rng.normal(size=n)])).margins_[0]):
        assert fitted.results_["edf"][0] < 5
        assert abs(fitted.predict_params(X).iloc[0, -1]) < 0.9


def test_a_shape_on_its_bound_warns():
    y = np.sqrt(np.random.default_rng(0).random(500))  # a rising density, which no GPD has
    with pytest.warns(ConvergenceWarning, match="xi of 'y' is on its bound"):
        DistributionalGAM("generalised_pareto").fit(np.empty((500, 0)), y)
