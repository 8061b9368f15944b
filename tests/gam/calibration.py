"""Simulation-based calibration: truths drawn from the prior rank uniformly among the draws."""

import numpy as np
import pandas as pd
from scipy import special, stats

from skcopula import RandomEffect, Smooth
from skcopula.distributions import get_distribution
from skcopula.families import get_family
from skcopula.gam.dependence import Dependence
from skcopula.gam.joint_likelihood import JointLikelihood
from skcopula.gam.response import Response
from skcopula.gam.row_model import RowModel
from skcopula.smoothing import (
    draw_posterior,
    fit_penalized,
    make_design,
    make_objective,
    weak_prior,
)

N_ROWS = 50
CURVE = [Smooth("x", k=5)]
# The terms of each predictor.
MODELS = {
    "bernoulli": [CURVE],
    "monotone": [[Smooth("x", k=4, monotone="increasing")]],
    "levels": [[RandomEffect("plot")]],
    "copula": [CURVE, CURVE, [], []],
}


def from_prior(designs, prior, rng):
    """Draw coefficients and log smoothing with NumPy alone, until they keep to the constraints."""
    objective = make_objective(None, designs)
    while True:
        smoothing = prior.smoothing / rng.standard_t(3, len(prior.smoothing)) ** 2
        precision = smoothing @ objective.penalties + prior.precision
        coef = rng.normal(prior.mean, precision**-0.5)
        if (objective.constraints @ coef >= 0).all():
            return coef, np.log(smoothing), objective.spans


def likelihood_of(name, eta, rng):
    """Simulate responses with SciPy alone, and return their likelihood."""

    def response(distribution, y):
        return Response(RowModel(get_distribution(distribution)), 1.0 * y)

    if name != "copula":
        return response("bernoulli", rng.random(N_ROWS) < special.expit(eta[0]))
    rho, (first, noise) = np.tanh(eta[0] / 2), rng.standard_normal((2, N_ROWS))
    second = rho * first + np.sqrt(1 - rho**2) * noise
    y = eta[1] + np.exp(eta[2]) * first, stats.logistic.ppf(special.ndtr(second)) + eta[3] > 0
    responses = list(map(response, ("normal", "bernoulli"), y))
    return JointLikelihood(Dependence(get_family("gaussian"), 0), responses)


def ranks(name, n_repeats, n_draws=400, unit=0.3):
    """Return the share of the draws below the truth, for each repeat and quantity."""
    frame = pd.DataFrame({"x": np.linspace(0, 1, N_ROWS), "plot": np.arange(N_ROWS) % 8})
    designs = [make_design([t.fit(t.read(frame)) for t in terms], frame) for terms in MODELS[name]]
    prior, shares = weak_prior(designs, np.zeros(len(designs)), unit), []
    for rng in map(np.random.default_rng, range(n_repeats)):
        coef, log_smoothing, spans = from_prior(designs, prior, rng)
        eta = [design.matrix @ coef[span] for design, span in zip(designs, spans, strict=True)]
        likelihood = likelihood_of(name, eta, rng)
        start = fit_start(likelihood, designs, prior)
        draws = draw_posterior(
            likelihood, designs, start, prior=prior, n_draws=n_draws, random_state=rng
        )
        below = np.hstack([draws.coef < coef, np.log(draws.smoothing) < log_smoothing]).sum(axis=0)
        shares.append((below + rng.random(len(below))) / (n_draws + 1))
    return np.array(shares)


def fit_start(likelihood, designs, prior):
    """A fit that knows nothing of the truth."""
    held = [design._replace(ridge=0.1) for design in designs]
    return fit_penalized(likelihood, held, prior.mean, smoothing=prior.smoothing, max_step=2).coef
