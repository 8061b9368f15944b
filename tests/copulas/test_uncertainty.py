import numpy as np
import pytest
from scipy import stats

from skcopula import RotatedCopula
from tests.families.members import member


def ranks(X):
    return stats.rankdata(X, axis=0) / (len(X) + 1)


def test_gaussian_errors_have_their_known_forms():
    n, rho = 40_000, 0.6
    U = ranks(member("gaussian").sample(n, random_state=0))
    ranked, fisher = RotatedCopula().fit(U), RotatedCopula(std_error="fisher").fit(U)
    assert ranked.std_errors_["rho"] == pytest.approx((1 - rho**2) / np.sqrt(n), rel=0.03)
    assert fisher.std_errors_["rho"] == pytest.approx(
        (1 - rho**2) / np.sqrt(n * (1 + rho**2)), rel=0.03
    )
    assert ranked.tau_std_error_ == pytest.approx(2 / np.pi * np.sqrt((1 - rho**2) / n), rel=0.03)


@pytest.mark.parametrize(
    ("family", "method", "dry"),
    [
        ("clayton", "mle", (0, 0)),
        ("bb1", "mle", (0, 0)),
        ("gumbel", "mle", (0, 0.7)),
        ("frank", "mle", (0.5, 0.6)),
        ("clayton", "itau", (0, 0)),
        ("gumbel", "itau", (0, 0.7)),
    ],
)
def test_errors_match_the_spread_of_repeated_fits(family, method, dry):
    samples = (
        ranks(np.maximum(member(family).sample(500, random_state=seed), dry)) for seed in range(200)
    )
    fits = [RotatedCopula(family, 0, method=method).fit(U) for U in samples]
    spread = np.std([(fit.params_["theta"], fit.tau_) for fit in fits], axis=0)
    errors = np.mean([(fit.std_errors_["theta"], fit.tau_std_error_) for fit in fits], axis=0)
    assert errors == pytest.approx(spread, rel=0.15)


def test_fisher_errors_come_from_the_curvature():
    U = ranks(member("clayton", 270).sample(500, random_state=0))
    fitted = RotatedCopula("clayton", 270, std_error="fisher").fit(U)
    error = fitted.std_errors_["theta"]
    for side in (-0.1, 0.1):
        moved = RotatedCopula.from_params(
            "clayton", 270, theta=fitted.params_["theta"] + side * error
        )
        assert fitted.loglik_ - 500 * moved.score(U) == pytest.approx(side**2 / 2, rel=0.02)


def test_p_values_test_the_value_without_effect():
    U = ranks(RotatedCopula.from_params("gumbel", theta=1.06).sample(500, random_state=0))
    gumbel, gaussian = RotatedCopula("gumbel", 0).fit(U), RotatedCopula().fit(U)
    z = (gumbel.params_["theta"] - 1) / gumbel.std_errors_["theta"]
    assert gumbel.pvalues_["theta"] == pytest.approx(stats.norm.sf(z))
    z = gaussian.params_["rho"] / gaussian.std_errors_["rho"]
    assert gaussian.pvalues_["rho"] == pytest.approx(2 * stats.norm.sf(abs(z)))
    assert gaussian.tau_pvalue_ == pytest.approx(gaussian.pvalues_["rho"], abs=0.01)


def test_a_parameter_on_its_limit_is_held_fixed():
    U = ranks(member("joe").sample(1000, random_state=0))
    bb1, gumbel = RotatedCopula("bb1", 0).fit(U), RotatedCopula("gumbel", 0).fit(U)
    assert np.isnan(bb1.std_errors_["theta"])
    assert bb1.std_errors_["delta"] == pytest.approx(gumbel.std_errors_["theta"], rel=1e-3)
