"""The sampler against posteriors that can be integrated, and calibration on simulated truths."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from skcopula import RandomEffect
from skcopula.distributions import get_distribution
from skcopula.smoothing import (
    Design,
    DistributionLikelihood,
    draw_posterior,
    fit_distribution,
    make_design,
    weak_prior,
)
from tests.gam.calibration import ranks

LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])


def assert_follows(draws, grid, density, ess):
    """The draws' quantiles have the right probabilities, within four Monte Carlo errors."""
    cdf = (np.cumsum(density) - density / 2) / density.sum()
    errors = np.interp(np.quantile(draws, LEVELS), grid, cdf) - LEVELS
    assert (np.abs(errors) < 4 * np.sqrt(LEVELS * (1 - LEVELS) / min(ess, len(draws)))).all()


@pytest.mark.parametrize("constrained", [False, True])
def test_separated_classes_match_integration(constrained):
    """The fit is infinite here, and the posterior is skewed. The constraint opposes the data."""
    x, weights = np.linspace(-1, 1, 12), np.resize([1.0, 0.5], 12)
    y, bernoulli = 1.0 * (x > 0.4), get_distribution("bernoulli")
    design = Design(np.column_stack([np.ones(12), x]), constraints=[[0, -1.0]] * constrained)
    start = fit_distribution(bernoulli, y, [design]).coef
    draws = draw_posterior(
        DistributionLikelihood(bernoulli, y),
        [design],
        start,
        weights=weights,
        prior=weak_prior([design], [0.0]),
        random_state=0,
    )
    assert draws.converged
    axis = np.arange(-20, 20, 0.05) + 0.025
    a, b = np.meshgrid(axis, axis, indexing="ij")
    log = stats.norm.logpdf(a, 0, 2.5) + stats.norm.logpdf(b, 0, 2.5 / x.std())
    for value, outcome, weight in zip(x, y, weights, strict=True):
        log -= weight * np.logaddexp(0, (1 - 2 * outcome) * (a + b * value))
    density = np.exp(log) * ((b < 0) | (not constrained))
    for j in (0, 1):
        assert_follows(draws.coef[:, j], axis, density.sum(axis=1 - j), draws.ess[j])


@pytest.mark.parametrize(("n_levels", "n_draws"), [(5, 2000), (250, 200)])
def test_spread_of_random_effects_matches_integration(n_levels, n_draws):
    rng, plot = np.random.default_rng(1), np.repeat(np.arange(n_levels), 2)
    y = 0.7 * rng.standard_normal(n_levels)[plot] + rng.standard_normal(len(plot))
    frame, term = pd.DataFrame({"plot": plot}), RandomEffect("plot")
    design = make_design([term.fit(term.read(frame))], frame)

    def likelihood(eta, rows):
        return -((y[rows] - eta[0]) ** 2) / 2, y[rows] - eta, -np.ones((1, *eta.shape))

    draws = draw_posterior(
        likelihood, [design], np.zeros(n_levels + 1), n_draws=n_draws, random_state=0
    )
    means, sd = y.reshape(-1, 2).mean(axis=1), np.arange(0.001, 15, 0.002)
    within = sd**2 + 0.5
    log = -(n_levels - 1) / 2 * np.log(within) - n_levels * means.var() / within / 2
    log += stats.norm.logpdf(means.mean(), 0, np.sqrt(2.5**2 + within / n_levels))
    log += stats.t.logpdf(sd, 3, scale=2.5)
    assert_follows(draws.smoothing[:, 0] ** -0.5, sd, np.exp(log - log.max()), draws.ess[-1])


def test_many_rows_take_about_one_pass_for_each_draw_on_any_number_of_threads():
    rng, gamma, rows_seen = np.random.default_rng(2), get_distribution("gamma"), []
    X = np.column_stack([np.ones(9000), rng.standard_normal((9000, 3))])
    y, designs = rng.gamma(0.7, np.exp(X @ [1, 0.3, 0, -0.2])), [Design(X), Design(X[:, :1])]
    fit = fit_distribution(gamma, y, designs)

    def counted(eta, rows):
        rows_seen.append(eta.shape[1])
        return DistributionLikelihood(gamma, y)(eta, rows)

    draws = draw_posterior(counted, designs, fit.coef, n_draws=400, random_state=0)
    assert sum(rows_seen) / 9000 < 550 and draws.ess.min() > 250
    assert_allclose(draws.coef.std(axis=0), np.sqrt(fit.covariance.diagonal()), rtol=0.15)
    again = draw_posterior(counted, designs, fit.coef, n_draws=400, random_state=0, n_jobs=2)
    assert_array_equal(again.coef, draws.coef)


def test_truths_from_the_prior_rank_uniformly():
    shares = ranks("bernoulli", 30, n_draws=100)
    assert (stats.kstest(shares, "uniform").pvalue > 0.002).all()
