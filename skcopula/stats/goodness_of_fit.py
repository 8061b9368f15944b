"""Tests of whether a copula fits, by parametric bootstrap."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from skcopula._interface.arguments import check_count
from skcopula._interface.types import Array, Data, Seed
from skcopula._record.memory import DatedRows, Memory
from skcopula._running.parallel import run_tasks, with_progress
from skcopula._running.seeds import as_generator, spawn_seeds
from skcopula.copulas import CopulaSelector, RotatedCopula
from skcopula.copulas.fitting import CopulaFit, fit_copula, refit
from skcopula.copulas.many import ManyColumnCopula
from skcopula.copulas.observed import Sample
from skcopula.copulas.reading import CompleteRows, read_probabilities, rows_to_fit
from skcopula.copulas.tau_inversion import TauInversion
from skcopula.families import Copula
from skcopula.stats.ranks import count_below, top_ranks
from skcopula.stats.result import HypothesisTest, against_replicates
from skcopula.stats.rosenblatt import rosenblatt_test

_BATCH = 25  # replicates in a task
_TOLERANCE = 1e-3  # of the log-likelihood; it moves a parameter by a twentieth of its error


def gof_test(
    copula: Any,
    U: Data,
    n_bootstrap: int = 1000,
    random_state: Seed = None,
    *,
    widths: Data = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> HypothesisTest:
    """Test whether the columns have a copula of some family, or a vine of some families.

    For a bivariate copula the statistic sums, over the rows, the squared difference between the
    empirical copula and the one fitted to the ranks. For a vine or an elliptical copula it measures
    the dependence that Rosenblatt's transform leaves between the columns. Each bootstrap sample
    gets the ties of the data, and the memory of dated rows, and is fitted anew.

    Parameters
    ----------
    copula : RotatedCopula, CopulaSelector, VineCopula or EllipticalCopula
        It gives the families, rotations, trees and method; one that is not fitted is first fitted
        to `U`. Wrap it in `sklearn.frozen.FrozenEstimator` to test its parameters as they are.
    U : array or DataFrame of shape (n, n_features)
        Probabilities. Rows with gaps are left out.
    n_bootstrap : int, default=1000
    random_state : int, Generator or RandomState, optional
    widths : array of shape (n, n_features), optional
        The lengths of the intervals whose midpoints are `U`. Equal values are seen to be ties
        without them; they are needed where a mass changes from row to row.
    n_jobs : int, optional
    verbose : bool, default=False
        Whether to show progress.

    Returns
    -------
    HypothesisTest
        A small ``pvalue`` rejects the family.

    Examples
    --------
    >>> U = RotatedCopula.from_params("clayton", theta=2).sample(300, random_state=0)
    >>> gof_test(RotatedCopula("gumbel", rotation=0), U, 200, random_state=0).pvalue < 0.01
    True
    """
    count, rng = check_count("n_bootstrap", n_bootstrap), as_generator(random_state)
    frozen = isinstance(copula, FrozenEstimator)
    model = copula.estimator if frozen else copula
    if not isinstance(model, RotatedCopula | CopulaSelector | ManyColumnCopula):
        raise ValueError(
            "gof_test takes a RotatedCopula, CopulaSelector, VineCopula or EllipticalCopula; got "
            f"{type(model).__name__}. Of a pipeline, pass the last step and its input. Compare "
            "other copulas with vuong_test."
        )
    if not hasattr(model, "loglik_"):
        model = clone(model).fit(U, widths=widths)
    if isinstance(model, ManyColumnCopula):
        return rosenblatt_test(model, U, widths, frozen, count, rng, n_jobs, verbose)
    fitted = model.copula_
    if not isinstance(fitted, Copula):
        raise ValueError(
            "gof_test tests a parametric family, but the selector chose the nonparametric copula. "
            "Compare it with a family by vuong_test, or by held-out scores."
        )
    table = read_probabilities(U, model)
    rows = rows_to_fit(table, widths)
    values = _rankable(rows, fitted, frozen, rng)
    bootstrap, observed = Bootstrap.of(values, fitted, None if frozen else model.method)
    if dated := DatedRows.of(table, rows.index):
        u, v = rankdata(values, axis=0).T / (len(values) + 1)
        levels = np.column_stack([u, bootstrap.fit.copula.conditional_cdf(u, v, 0).value])
        bootstrap = replace(bootstrap, dated=dated, memories=dated.memories(levels))
    seeds = spawn_seeds(rng, count)
    batches = [seeds[start : start + _BATCH] for start in range(0, count, _BATCH)]
    replicates = chain.from_iterable(run_tasks(bootstrap.replicates, batches, n_jobs))
    return against_replicates(observed, np.array([*with_progress(replicates, verbose, count)]))


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """Samples from a fit, each given the data's own ranks and ties (Kojadinovic's method).

    `ranks`, `lower` and `upper` are the data's, with each column sorted.
    """

    fit: CopulaFit
    method: str | None
    ranks: Array
    lower: Array
    upper: Array
    dated: DatedRows = field(default_factory=DatedRows)
    memories: Sequence[Memory] = ()  # of the first column, and of the second given the first

    @classmethod
    def of(cls, values: Array, copula: Copula, method: str | None) -> tuple["Bootstrap", float]:
        """Fit the data's ranks, and return the bootstrap with the data's own statistic."""
        ranks, n = top_ranks(values), len(values)
        ties = ranks - rankdata(values, "min", axis=0) + 1
        sample = Sample.from_values((ranks - (ties - 1) / 2) / (n + 1), ties / (n + 1))
        fit = CopulaFit(copula, np.nan)
        if method == "mle":
            fit = fit_copula(sample, copula.family, copula.rotation)
        elif method == "itau":
            fit = TauInversion(sample).fit(copula.family, copula.rotation)
        order = np.argsort(values, axis=0)
        tops, lower, upper = (
            np.take_along_axis(x, order, 0) for x in (ranks, sample.lower, sample.upper)
        )
        return cls(fit, method, tops, lower, upper), _distance(ranks, fit.copula)

    def replicates(self, seeds: list[int]) -> list[float]:
        """Return the statistic of one sample for each seed."""
        return [self._replicate(np.random.default_rng(seed)) for seed in seeds]

    def _replicate(self, rng: np.random.Generator) -> float:
        copula, n = self.fit.copula, len(self.ranks)
        if self.memories:
            draws = self.dated.uniforms(self.memories, rng)
            draws[:, 1] = copula.conditional_ppf(draws[:, 0], draws[:, 1], 0).value
        else:
            draws = copula.sample(n, rng)
        # In the order of the first column, the second column's values take these places.
        places = np.argsort(draws[np.argsort(draws[:, 0]), 1])
        ranks, lower, upper = (_shuffled(x, places) for x in (self.ranks, self.lower, self.upper))
        sample = Sample(lower, None if np.array_equal(lower, upper) else upper)
        if self.method == "mle":
            copula = refit(sample, self.fit, _TOLERANCE).copula
        elif self.method == "itau":
            copula = TauInversion(sample).fit(copula.family, copula.rotation).copula
        return _distance(ranks, copula)


def _shuffled(ordered: Array, places: Array) -> Array:
    result = ordered.copy(order="F")
    result[places, 1] = ordered[:, 1]
    return result


def _distance(ranks: Array, copula: Copula) -> float:
    n = len(ranks)
    return float(np.sum((count_below(ranks) / n - copula.cdf(*(ranks.T / (n + 1)))) ** 2))


def _rankable(rows: CompleteRows, copula: Copula, frozen: bool, rng: np.random.Generator) -> Array:
    """Return the values; where intervals overlap and so have no ranks, draws from within them."""
    if rows.widths is None:
        return rows.values
    sample = Sample.from_values(rows.values, rows.widths)
    if not any(map(_overlap, rows.values.T, sample.lower.T, sample.upper.T)):
        return rows.values
    if not frozen:
        copula = fit_copula(sample, copula.family, copula.rotation).copula
    values, wide = rows.values.copy(), sample.upper > sample.lower
    # Gibbs sampling, which needs more than one sweep only where both columns are intervals.
    for _ in range(100 if wide.all(axis=1).any() else 1):
        for j, some in enumerate(wide.T):
            known = values[some, 1 - j]
            low, high = (
                copula.conditional_cdf(known, end[some, j], 1 - j).value
                for end in (sample.lower, sample.upper)
            )
            level = low + (high - low) * rng.random(len(known))
            values[some, j] = copula.conditional_ppf(known, level, 1 - j).value
    return values


def _overlap(values: Array, lower: Array, upper: Array) -> bool:
    """Tell whether some interval holds a value other than its own."""
    distinct = np.unique(values)
    return bool((np.searchsorted(distinct, upper) - np.searchsorted(distinct, lower) > 1).any())
