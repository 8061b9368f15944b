"""Draws from the posterior of any model that :func:`fit_penalized` can fit."""

import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import joblib
import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skcopula._interface.arguments import check_count
from skcopula._interface.types import Array, Seed
from skcopula._numerics.convergence import diagnose
from skcopula._running.memory import check_size
from skcopula._running.parallel import with_progress
from skcopula._running.seeds import as_generator
from skcopula.smoothing.chains import Chains
from skcopula.smoothing.fitter import fit_penalized
from skcopula.smoothing.level_fitting import make_objective
from skcopula.smoothing.objective import Design, Likelihood, spans
from skcopula.smoothing.prior import Prior, weak_prior
from skcopula.smoothing.target import Guide, PosteriorTarget

_HIGHEST_R_HAT = 1.05
_FEWEST_EFFECTIVE = 200  # or half the draws, if few were asked for
_FEWEST_STEPS = 25  # of each chain, without which the diagnostics mean little
_LONGEST = 8  # times the first run, to which chains that fail the diagnostics are lengthened
_WARM_UP = (10, 20, 30)  # steps, after each of which the guide is renewed


class Draws(NamedTuple):
    """The result of :func:`draw_posterior`. Neighbouring draws are from different chains.

    Attributes
    ----------
    coef : ndarray of shape (n_draws, n_coefficients)
    smoothing : ndarray of shape (n_draws, n_penalties)
    r_hat, ess : ndarray of shape (n_coefficients + n_penalties,)
        The split R-hat and the effective sample size of each coefficient and smoothing parameter.
    converged : bool
        Whether all of those are good enough.
    """

    coef: Array
    smoothing: Array
    r_hat: Array
    ess: Array
    converged: bool

    def warn_unless_converged(self, remedy: str, stacklevel: int = 3) -> None:
        """Warn, with advice, if the chains failed their diagnostics.

        Parameters
        ----------
        remedy : str
        stacklevel : int, default=3
        """
        if not self.converged:
            warnings.warn(
                f"The chains have not converged: R-hat is up to {self.r_hat.max():.2f} (the limit "
                f"is {_HIGHEST_R_HAT}), and as few as {self.ess.min():.0f} of {len(self.coef)} "
                f"draws are effective. {remedy}",
                ConvergenceWarning,
                stacklevel=stacklevel,
            )


def draw_posterior(
    likelihood: Likelihood,
    designs: Sequence[Design],
    start: Array,
    *,
    weights: Array | None = None,
    smoothing_start: Array | None = None,
    prior: Prior | None = None,
    n_draws: int = 2000,
    random_state: Seed = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Draws:
    """Draw the coefficients and the smoothing parameters by Hamiltonian Monte Carlo.

    A nearly normal posterior costs about one pass over the rows for each draw, or two with
    penalties. Chains that fail their diagnostics are run up to eight times as long, and thinned.

    Parameters
    ----------
    likelihood : callable
        As for :func:`fit_penalized`. Several chains share a call, so ``rows`` may repeat a row.
    designs : sequence of Design
        Every penalty's smoothing is drawn. To hold one fixed, make it part of the ridge.
    start : ndarray of shape (n_coefficients,)
        The coefficients of a fit.
    weights : ndarray of shape (n_rows,), optional
        How many times each row counts. Scaling them tempers the likelihood.
    smoothing_start : ndarray of shape (n_penalties,), optional
        The smoothing of that fit.
    prior : Prior, optional
        By default :func:`weak_prior` around the intercepts of ``start``, with the unit 1, which
        suits logarithmic and logistic links.
    n_draws : int, default=2000
    random_state : int, Generator or RandomState, optional
    n_jobs : int, optional
        Threads, which share the chains when there are thousands of rows.
    verbose : bool, default=False
        Show a progress bar.

    Returns
    -------
    Draws
        It is for the caller to call its ``warn_unless_converged``.
    """
    n_draws, rng = check_count("n_draws", n_draws), as_generator(random_state)
    objective = make_objective(likelihood, designs, weights)
    check_size(4 * n_draws * len(start), f"{n_draws:,} draws", "Lower n_draws.")
    if prior is None:
        prior = weak_prior(designs, [start[span.start] for span in objective.spans])
    smoothing = prior.smoothing if smoothing_start is None else smoothing_start
    # A fit may have smoothed a term away, which is far out in the posterior's tail.
    smoothing = smoothing.clip(1e-4 * prior.smoothing, 1e6 * prior.smoothing)
    mode = _mode(likelihood, designs, start, weights, smoothing, prior)
    # With few rows a call costs much the same for many chains as for one.
    count = int(np.clip(min(4000 // objective.n_rows, n_draws // 100), 4, 16))
    n_steps = max(-(-n_draws // count), _FEWEST_STEPS)
    n_threads = joblib.effective_n_jobs(n_jobs)
    with ThreadPoolExecutor(n_threads) as pool:
        target = PosteriorTarget(objective, prior, pool.map if n_threads > 1 else map)
        chains = Chains(target, mode, np.log(smoothing), count, rng)
        _warm_up(chains)
        draws, thinning = _run(chains, n_steps, 1, verbose), 1
        while True:
            r_hat, ess = diagnose(draws)
            enough = min(_FEWEST_EFFECTIVE, n_draws / 2)
            converged = bool(r_hat.max() <= _HIGHEST_R_HAT and ess.min() >= enough)
            if converged or (thinning := 2 * thinning) > _LONGEST:
                break
            draws = np.concatenate([draws[1::2], _run(chains, -(-n_steps // 2), thinning, verbose)])
    coef, log_smoothing = np.hsplit(draws.reshape(-1, draws.shape[2])[-n_draws:], [len(start)])
    return Draws(coef + prior.mean, np.exp(log_smoothing), r_hat, ess, converged)


def _mode(
    likelihood: Likelihood,
    designs: Sequence[Design],
    start: Array,
    weights: Array | None,
    smoothing: Array,
    prior: Prior,
) -> Array:
    """Return the most probable coefficients, less the prior mean. A fit's may be far from them."""
    pairs = list(zip(designs, spans([design.matrix.shape[1] for design in designs]), strict=True))
    centres = np.array([design.matrix @ prior.mean[span] for design, span in pairs])
    return fit_penalized(
        lambda eta, rows: likelihood(eta + centres[:, rows], rows),
        [design._replace(ridge=design.ridge + prior.precision[span]) for design, span in pairs],
        start - prior.mean,
        weights=weights,
        smoothing=smoothing,
        max_iter=20,
    ).coef


def _warm_up(chains: Chains) -> None:
    """Tune the moves, and fit the guide to where the chains go. These steps are not kept."""
    with np.errstate(all="ignore"):
        chains.scatter()
    for length in _WARM_UP:
        states = []
        for _ in range(length):
            chains.advance(learning=1.0)
            states.append((chains.coef, chains.gradient, chains.log_smoothing))
        chains.revive((states[length // 3][0] == chains.coef).all(axis=1))
        if chains.step > np.pi / 2 and (chains.angle > 1 or not chains.centre.size):
            return  # the first guide is all but exact
        coef, gradient, smoothing = map(np.concatenate, zip(*states[length // 3 :], strict=True))
        points = coef[chains.rng.choice(len(coef), 2 * chains.count, replace=False)]
        chains.follow(Guide(chains.target, points, coef, gradient))
        if chains.centre.size:
            chains.aim(smoothing)
    for learning in np.linspace(1, 0.1, 20):
        chains.advance(learning)


def _run(chains: Chains, n_steps: int, thinning: int, verbose: bool) -> Array:
    """Return the chains' next states, in the shape (n_steps, n_chains, n_quantities)."""
    states = []
    for _ in with_progress(range(n_steps), verbose):
        for _ in range(thinning):
            chains.advance()
        states.append(np.hstack([chains.coef, chains.log_smoothing]))
    return np.array(states)
