"""Tests of independence."""

import numpy as np
from scipy.stats import kendalltau, norm

from skcopula._interface.arguments import check_choice, check_count
from skcopula._interface.types import Array, Data, Seed
from skcopula._record.memory import DatedRows
from skcopula._running.seeds import as_generator
from skcopula.stats.ranks import complete_rows, count_below, top_ranks
from skcopula.stats.result import HypothesisTest, against_replicates


def independence_test(
    X: Data, method: str = "kendall", *, n_permutations: int = 1000, random_state: Seed = None
) -> HypothesisTest:
    """Test whether two columns are independent. Both methods allow for ties.

    Parameters
    ----------
    X : array or DataFrame of shape (n, 2)
        In any units. If the rows have dates, the test allows for their memory.
    method : {"kendall", "cvm"}, default="kendall"
        "kendall" tests Kendall's τ-b, and so finds monotone dependence. "cvm" tests the
        Cramér–von Mises distance of the empirical copula from independence, and finds any kind.
    n_permutations : int, default=1000
        For "cvm".
    random_state : int, Generator or RandomState, optional

    Returns
    -------
    HypothesisTest
    """
    check_choice("method", method, ("kendall", "cvm"))
    table, rows = complete_rows(X, "independence_test")
    values, dated = table.values[rows], DatedRows.of(table, rows)
    ranks = top_ranks(values)
    memories = [dated.memory(column) for column in ranks.T] if dated else []
    if method == "kendall":
        tau, pvalue = kendalltau(*values.T)
        # Memory matters only as far as both columns have it (Bartlett's formula).
        inflation = dated.inflation_of(*memories) if dated else 1.0
        if dated and dated.share_dates:
            inflation = max(inflation, dated.inflation(np.prod(ranks - ranks.mean(axis=0), axis=1)))
        if inflation > 1:
            z = norm.isf(pvalue / 2) if pvalue else 1.5 * abs(tau) * np.sqrt(len(rows))
            pvalue = 2 * norm.sf(z / np.sqrt(inflation))
        return HypothesisTest(float(tau), float(pvalue))
    count, rng = check_count("n_permutations", n_permutations), as_generator(random_state)
    if memories and all(memories):  # turning one column around in time keeps its memory
        first, second = ranks[np.argsort(dated.places, kind="stable")].T
        turns = rng.integers(len(rows), size=count)
        others = (np.column_stack([first, np.roll(second, turn)]) for turn in turns)
    else:
        others = (rng.permuted(ranks, axis=0) for _ in range(count))
    return against_replicates(_distance(ranks), np.array(list(map(_distance, others))))


def _distance(ranks: Array) -> float:
    n = len(ranks)
    return float(np.sum((count_below(ranks) / n - ranks[:, 0] * ranks[:, 1] / n**2) ** 2))
