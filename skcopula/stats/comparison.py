"""Tests of which of two copulas fits better."""

from typing import Any

import numpy as np
from scipy.special import betainc, ndtr

from skcopula._interface.arguments import check_choice
from skcopula._interface.types import Array, Data
from skcopula._record.memory import DatedRows
from skcopula._record.table import read_table
from skcopula.stats.result import HypothesisTest


def vuong_test(
    first: Any, second: Any, U: Data, *, correction: str | None = "aic", widths: Data = None
) -> HypothesisTest:
    """Test whether two copulas, neither a special case of the other, fit equally well on average.

    Parameters
    ----------
    first, second : fitted copulas or vines
    U : array or DataFrame of shape (n, n_features)
        Probabilities. Rows with gaps are left out. If they have dates, their memory is allowed for.
    correction : {"aic", "bic", None}, default="aic"
        The charge for parameters. Use None for rows that neither copula was fitted to.
    widths : array of shape (n, n_features), optional
        The lengths of the intervals whose midpoints are `U`.

    Returns
    -------
    HypothesisTest
        The statistic is standard normal if they fit equally well; a positive one favours `first`.
        The p-value is two-sided.
    """
    gains, dated = _gains(first, second, U, correction, widths)
    if np.ptp(gains) < 1e-12:  # the same density twice
        return HypothesisTest(0.0, 1.0)
    statistic = np.sqrt(len(gains) / dated.inflation(gains)) * gains.mean() / gains.std(ddof=1)
    return HypothesisTest(float(statistic), float(2 * ndtr(-abs(statistic))))


def clarke_test(
    first: Any, second: Any, U: Data, *, correction: str | None = "aic", widths: Data = None
) -> HypothesisTest:
    """Test whether each of two copulas fits half of the rows better than the other does.

    Parameters
    ----------
    first, second, U, correction, widths
        As for `vuong_test`.

    Returns
    -------
    HypothesisTest
        The statistic is the number of rows that favour `first`. The p-value is two-sided.
    """
    gains, dated = _gains(first, second, U, correction, widths)
    wins, decided = int(np.sum(gains > 1e-12)), int(np.sum(np.abs(gains) > 1e-12))
    # The binomial's tail, for as many independent rows as these are worth.
    rows = np.array([wins, decided - wins]) / dated.inflation(np.sign(gains.round(12)))
    tail = betainc(rows.max(), rows.min() + 1, 0.5) if decided else 1.0
    return HypothesisTest(float(wins), min(2 * float(tail), 1.0))


def _gains(
    first: Any, second: Any, U: Data, correction: str | None, widths: Data
) -> tuple[Array, DatedRows]:
    """Return each complete row's log-likelihood ratio, less its share of the charge."""
    check_choice("correction", correction, ("aic", "bic", None))
    gains = first.score_samples(U, widths=widths) - second.score_samples(U, widths=widths)
    rows = ~np.isnan(gains)
    gains, dated = gains[rows], DatedRows.of(read_table(U, measured=False), rows)
    if len(gains) < 2:
        raise ValueError(f"A comparison needs at least 2 rows without a gap; got {len(gains)}.")
    if correction is None:
        return gains, dated
    # Half the difference of the criteria is the total gain after the charge.
    losses = [getattr(copula, correction)(U, widths=widths) for copula in (first, second)]
    return gains - gains.mean() + (losses[1] - losses[0]) / (2 * len(gains)), dated
