"""A penalised fit to dated rows whose residuals have memory.

Such rows tell less than their number. By how much differs from term to term: a trend loses most,
and a covariate that jumps from day to day loses nothing. So each term gets a factor of its own,
and its smoothing and its variance are those of the likelihood divided by that factor (Chandler and
Bate 2007, Biometrika 94, 167).
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skcopula._interface.types import Array
from skcopula._record.memory import DatedRows
from skcopula.smoothing.covariance import rescaled, widen
from skcopula.smoothing.fitter import PenalizedFit, Smoothing, fit_penalized, fixed_smoothing
from skcopula.smoothing.objective import Design, Likelihood, spans

_CONTRASTS = 3  # sums of a term's coefficients whose memory stands for the term's
_ALIKE = 1.6  # factors within this ratio share one search for the smoothing
_SETTLED, _MOST_ROUNDS = 1.25, 3


def allow_for_memory(
    fit: PenalizedFit,
    likelihood: Likelihood,
    designs: Sequence[Design],
    dated: DatedRows,
    weights: Array,
    smoothing: Smoothing,
    **options: Any,
) -> PenalizedFit:
    """Return a fit made again for rows with memory, or the fit itself if they show none.

    Parameters
    ----------
    fit : PenalizedFit
        Of `fit_penalized`, which takes the rows as independent.
    likelihood, designs, weights, smoothing
        As they were given to it.
    dated : DatedRows
    **options : dict
        Passed to `fit_penalized`.

    Returns
    -------
    PenalizedFit
        Its ``smoothing`` is relative to the divided likelihood, and so is still the precision of a
        prior. Its ``loglik`` is the whole one.
    """
    # A wiggly fit takes some of the memory for a curve, so a smoother one may show more.
    for _ in range(_MOST_ROUNDS if dated else 0):
        factors = _factors(fit, designs, dated, weights)
        limit = _SETTLED if np.max(fit.inflation) > 1 else 1
        if (factors <= limit * fit.inflation).all():
            break
        fit = _tempered(fit, likelihood, designs, weights, smoothing, factors, options)
    return fit


def _factors(
    fit: PenalizedFit, designs: Sequence[Design], dated: DatedRows, weights: Array
) -> Array:
    """Return, for each coefficient, the factor by which memory multiplies its term's variance."""
    factors, rng = np.ones(len(fit.coef)), np.random.default_rng(0)
    # A component counts as much as the penalty lets it move.
    shares = np.sqrt(fit.edf.clip(1e-12) / fit.inverse.diagonal().clip(1e-300))
    dates_a_row = (np.count_nonzero(np.bincount(dated.places))) / len(weights)
    for design, whole in zip(designs, fit.spans, strict=True):
        n_fitted = max(float(fit.edf[whole].sum()) * dates_a_row, 1)
        for span in spans(design.sizes):
            term = slice(whole.start + span.start, whole.start + span.stop)
            contrasts = np.zeros((len(factors), min(_CONTRASTS, term.stop - term.start)))
            contrasts[term] = shares[term, None] * rng.choice([-1, 1], contrasts[term].shape)
            moves = fit.inverse @ contrasts
            influence = sum(
                (weights * scores)[:, None] * (each.matrix @ moves[own])
                for scores, each, own in zip(fit.scores, designs, fit.spans, strict=True)
            )
            factors[term] = dated.inflation(np.asarray(influence), n_fitted)
    return factors


def _tempered(
    first: PenalizedFit,
    likelihood: Likelihood,
    designs: Sequence[Design],
    weights: Array,
    smoothing: Smoothing,
    factors: Array,
    options: dict[str, Any],
) -> PenalizedFit:
    """Choose the smoothing of each group of like factors in turn, with the others held."""
    pairs = list(zip(designs, first.spans, strict=True))
    own = np.array(
        [factors[span][np.argmax(d)] for design, span in pairs for d in design.penalties]
    )
    is_chosen = fixed_smoothing(smoothing, len(own)) is None
    values, fit, doubts = first.smoothing.copy(), first, []
    for free in _groups(own) if is_chosen and len(own) else [np.zeros(len(own), dtype=bool)]:
        divisor = own[free].mean() if free.any() else 1.0
        ratios = own / divisor
        fit = fit_penalized(
            likelihood,
            _holding(pairs, values * ratios, free, factors / divisor),
            fit.coef,
            weights=weights / divisor,
            smoothing=smoothing if free.any() else 0.0,
            smoothing_start=(values * ratios)[free],
            **options,
        )
        values[free], widths = fit.smoothing / ratios[free], np.sqrt(factors / divisor)
        doubts.append(fit.doubt * widths[:, None])
    inverse, doubt = rescaled(fit.inverse, widths), np.hstack(doubts)
    return fit._replace(
        loglik=fit.loglik * divisor,
        covariance=widen(inverse, doubt),
        smoothing=values,
        inverse=inverse,
        penalty=fit.penalty / widths**2,
        doubt=doubt,
        inflation=factors,
    )


def _groups(factors: Array) -> list[Array]:
    """Return masks of factors that are alike, the largest first."""
    groups, left = [], np.ones(len(factors), dtype=bool)
    while left.any():
        groups.append(left & (factors * _ALIKE >= factors[left].max()))
        left = left & ~groups[-1]
    return groups


def _holding(
    pairs: list[tuple[Design, slice]], values: Array, free: Array, ratios: Array
) -> list[Design]:
    """Return designs in which the penalties that are not `free` have become ridges."""
    held = []
    for (design, span), own in zip(pairs, spans([len(d.penalties) for d, _ in pairs]), strict=True):
        each = list(zip(design.penalties, values[own], free[own], strict=True))
        ridge = design.ridge * ratios[span] + sum(v * d for d, v, is_free in each if not is_free)
        held.append(
            design._replace(penalties=[d for d, _, is_free in each if is_free], ridge=ridge)
        )
    return held
