"""Whether Markov chains have converged, by their split R-hat and effective sample size.

Both are computed from ranks, as Vehtari and others (2021, Bayesian Analysis 16, 667) propose.
"""

import numpy as np
from scipy import fft, special, stats

from skcopula._interface.types import Array

_AT_ONCE = 256  # quantities whose transforms are held in memory


def diagnose(draws: Array) -> tuple[Array, Array]:
    """Return each quantity's R-hat and effective sample size.

    Parameters
    ----------
    draws : ndarray of shape (n_steps, n_chains, n_quantities)

    Returns
    -------
    r_hat, ess : ndarray of shape (n_quantities,)
        R-hat exceeds 1 if the halves of the chains differ in level or in spread.
    """
    half = len(draws) // 2
    r_hat, ess = np.empty((2, draws.shape[2]))
    for start in range(0, draws.shape[2], _AT_ONCE):
        some = slice(start, start + _AT_ONCE)
        halves = np.concatenate([draws[:half, :, some], draws[-half:, :, some]], axis=1)
        scores = _normal_scores(halves)
        distances = _normal_scores(np.abs(halves - np.median(halves, axis=(0, 1))))
        with np.errstate(all="ignore"):
            ratios = [np.divide(*_variances(each)) for each in (scores, distances)]
            r_hat[some], ess[some] = np.sqrt(np.maximum(*ratios)), _effective_size(scores)
    # A chain that never moved has no variance.
    return np.nan_to_num(r_hat, nan=np.inf, posinf=np.inf), np.nan_to_num(ess, nan=1.0)


def _normal_scores(draws: Array) -> Array:
    ranks = stats.rankdata(draws.reshape(-1, draws.shape[2]), axis=0)
    return special.ndtri((ranks - 0.375) / (len(ranks) + 0.25)).reshape(draws.shape)


def _variances(draws: Array) -> tuple[Array, Array]:
    """Return the variance that all chains together suggest, and that within a chain."""
    within = draws.var(axis=0, ddof=1).mean(axis=0)
    return within * (1 - 1 / len(draws)) + draws.mean(axis=0).var(axis=0, ddof=1), within


def _effective_size(draws: Array) -> Array:
    n_steps, n_chains = draws.shape[:2]
    spectrum = fft.rfft(draws - draws.mean(axis=0), 2 * n_steps, axis=0)
    covariances = fft.irfft(np.mean(np.abs(spectrum) ** 2, axis=1), axis=0) / (n_steps - 1)
    total, within = _variances(draws)
    correlations = 1 - (within - covariances[: n_steps - n_steps % 2]) / total
    # Sums of neighbouring lags are positive and falling; where they stop being so, noise begins.
    pairs = np.minimum.accumulate(correlations[::2] + correlations[1::2]).clip(0)
    count = n_steps * n_chains
    return count / np.maximum(2 * pairs.sum(axis=0) - 1, 1 / np.log10(count))
