"""Copulas of three or more columns, built from pairs."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from functools import cached_property, partial
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.arguments import check_choice, check_count
from skcopula._interface.summary import Summary
from skcopula._interface.types import Array, Data, Seed
from skcopula._record.table import Table
from skcopula.copulas.candidates import DEFAULT_FAMILIES, Request, read_families, select_winners
from skcopula.copulas.fitting import CopulaFit
from skcopula.copulas.many import Held, ManyColumnCopula
from skcopula.copulas.reading import CompleteRows, by_blocks, read_probabilities
from skcopula.copulas.replicates import Replicates
from skcopula.copulas.report import fit_in_a_line, params_in_words, why_not_converged
from skcopula.copulas.ties import interval_bounds
from skcopula.copulas.vine_batches import MOST_ROWS, BatchedVine
from skcopula.copulas.vine_density import marginal_density
from skcopula.copulas.vine_edge import Bounds, Conditionals, Edge
from skcopula.copulas.vine_fit import Growth, PairRows, log_prior, refit_edges
from skcopula.copulas.vine_params import read_edges
from skcopula.copulas.vine_sampling import draw
from skcopula.copulas.vine_structure import (
    SHAPES,
    Order,
    as_trees,
    drawing_order,
    read_columns,
    read_places,
)
from skcopula.copulas.vine_trees import Preferences
from skcopula.copulas.vine_walk import Coarsen, find_atoms, gaussian_factor, walk, within_atoms
from skcopula.families import Copula, restore_pair
from skcopula.families.likelihood import BLOCK_ROWS
from skcopula.families.multivariate import MultivariateT

_WALK_VALUES = 2**22  # rows times edges in one pass along the columns, which keeps all its results


class VineCopula(ManyColumnCopula):
    """A regular vine: a copula of three or more columns, made of bivariate ones.

    The first tree joins the most dependent pairs of columns, and each later tree joins pairs given
    the columns between them. Each pair's copula is chosen as by `CopulaSelector`, from the rows
    that have its columns.

    Parameters
    ----------
    families : sequence or "all"
        As for `CopulaSelector`. The default is its eight families and independence.
    criterion : {"aic", "bic", "mbicv", "cv"}, default="aic"
        "mbicv" is BIC with a prior that favours independence in later trees, which makes a vine of
        many columns sparse. "cv" is the held-out likelihood of five blocks of consecutive rows.
    ties : {"auto", "points", "intervals"}, default="auto"
        As for `RotatedCopula`. Intervals are carried through all the trees.
    truncation : int or "auto", optional
        The number of trees to fit. Pairs in later trees are independent. "auto" stops before the
        first tree that does not lower mBICv.
    n_jobs : int, optional
        Batches of one tree's pairs that are fitted at a time.
    verbose : bool, default=False
        Whether to show each tree's progress.
    structure : {"auto", "cvine", "dvine"}, list, DataFrame or ndarray, default="auto"
        Each tree of a C-vine is a star, and of a D-vine a path. To fix the trees, give a list of
        ``(first, second)`` and ``(first, second, given)``, a table like `edges_`, or the R-vine
        matrix of R's VineCopula or pyvinecopulib. Trees after those given are chosen.
    conditioning : str, int or list, optional
        Columns that come first in `order_`, so that draws given them are exact, and as fast as
        free ones.
    prior : float, default=0.9
        In mBICv, a pair in tree t is dependent with the probability ``prior ** t``.

    Attributes
    ----------
    edges_ : DataFrame
        A row for each pair.
    truncation_ : int
        The number of trees.
    loglik_ : float
        The sum over the pairs, each on its own rows.
    n_params_ : int or float
        Nonparametric pairs count by their effective number of parameters.
    n_obs_ : int
    converged_ : bool

    See Also
    --------
    EllipticalCopula : One correlation matrix for all the columns.
    CopulaSelector : The choice of one pair's copula.
    SeasonalCopula : Dependence that changes through the year.
    skcopula.plotting.plot_vine_trees : Draws the trees.

    Examples
    --------
    >>> from skcopula import EmpiricalCDF
    >>> from skcopula.datasets import load_fort_collins
    >>> U = EmpiricalCDF().fit_transform(load_fort_collins().loc["1999"])
    >>> VineCopula().fit(U).sample(5, given={"tmax": 0.99}, random_state=0).shape
    (5, 3)
    """

    _saved = "_atoms _first _pairs _n_trees n_params_"

    n_params_: float
    _atoms: list[Array]
    _first: list[int]  # the positions of the `conditioning` columns
    _pairs: list[dict[str, Any]]
    _phase: Array | None = None  # the rows' times of year, where the pairs are seasonal

    def __init__(
        self,
        families: Any = ("independence", *DEFAULT_FAMILIES),
        criterion: str = "aic",
        ties: str = "auto",
        truncation: int | str | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
        structure: Any = "auto",
        conditioning: Any = None,
        prior: float = 0.9,
    ) -> None:
        self.families = families
        self.criterion = criterion
        self.ties = ties
        self.truncation = truncation
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.structure = structure
        self.conditioning = conditioning
        self.prior = prior

    @classmethod
    def from_params(cls, edges: Data, columns: Sequence | None = None) -> Self:
        """Return a vine that is ready to use without a fit.

        Parameters
        ----------
        edges : DataFrame or list of dict
            A row for each pair of the first trees, as in `edges_`: "first", "second", "family",
            and where they apply "given", "rotation" and "params". Later trees are independent.
        columns : sequence, optional
            The columns' labels, in their order. By default, columns that the edges call 0, 1, ...
            or "x0", "x1", ... have no labels, and others are in the order of their first mention.

        Returns
        -------
        VineCopula

        Examples
        --------
        >>> vine = VineCopula.from_params(
        ...     [
        ...         {"first": "a", "second": "b", "family": "clayton", "params": {"theta": 2}},
        ...         {"first": "b", "second": "c", "family": "gaussian", "params": {"rho": 0.5}},
        ...     ]
        ... )
        >>> list(vine.sample(3, random_state=0))
        ['a', 'b', 'c']
        """
        labels, found = read_edges(edges, columns)
        n_trees = len(found[-1].given) + 1
        model = cls(
            list(dict.fromkeys(edge.copula.name for edge in found)),
            truncation=n_trees,
            structure=[(*edge.pair, sorted(edge.given)) for edge in found],
        )
        model._without_data(labels, sum(not edge.given for edge in found) + 1)
        if labels:
            model.structure = [
                (labels[a], labels[b], [labels[j] for j in given])
                for a, b, given in model.structure
            ]
        model._atoms, model._first = [np.empty((0, 2)) for _ in model.masses_], []
        model._record((edge, np.nan, 0) for edge in found)
        return model

    @property
    def edges_(self) -> pd.DataFrame:
        """The pairs of the fitted trees.

        The columns are tree, first, second, given, family, rotation, params, tau, loglik and
        n_obs, which is the number of rows that the pair was fitted to.
        """
        check_is_fitted(self)
        names = [str(label) for label in self._column_labels]
        return pd.DataFrame(
            {
                "tree": len(edge.given) + 1,
                "first": names[edge.pair[0]],
                "second": names[edge.pair[1]],
                "given": tuple(names[column] for column in sorted(edge.given)),
                "family": pair["family"],
                "rotation": pair["rotation"],
                "params": dict(pair["params"]),
                "tau": float(edge.copula.tau()) + 0.0,
                "loglik": pair["loglik"],
                "n_obs": pair["n_obs"],
            }
            for edge, pair in zip(self._edges, self._pairs, strict=True)
            if len(edge.given) < self._n_trees
        )

    @property
    def order_(self) -> list:
        """The columns in the order of the Rosenblatt transform."""
        return [self._column_labels[column] for column in self._order]

    @property
    def truncation_(self) -> int:
        """The number of trees."""
        check_is_fitted(self)
        return self._n_trees

    def mbicv(self, U: Data, widths: Data = None, sample_weight: Data = None) -> float:
        """Return the modified Bayesian information criterion for vines; lower is better.

        Parameters
        ----------
        U, widths, sample_weight
            As for `bic`.

        Returns
        -------
        float
        """
        bic, d, prior = self.bic(U, widths, sample_weight), self.n_features_in_, self._prior()
        trees = [len(edge.given) + 1 for edge in self._edges if not edge.copula.is_independence]
        return bic - 2 * sum(
            count * log_prior(prior, tree, True)
            + (d - tree - count) * log_prior(prior, tree, False)
            for tree, count in enumerate(np.bincount(trees, minlength=d).tolist()[1:], start=1)
        )

    def standard_errors(
        self,
        U: Data,
        widths: Data = None,
        *,
        n_bootstrap: int = 200,
        random_state: Seed = None,
    ) -> pd.DataFrame:
        """Return the pairs with the standard errors of their parameters and of their tau.

        They come from samples of the vine that get the ranks, ties and gaps of the data, and are
        fitted anew with the same trees and families. So they allow for estimated margins and for
        the errors of earlier trees, but not for the choice of trees and families.

        Parameters
        ----------
        U : array or DataFrame of shape (n, n_features)
            The probabilities that the vine was fitted to. Dated rows keep their memory.
        widths : array of shape (n, n_features), optional
            The lengths of the intervals whose midpoints are `U`.
        n_bootstrap : int, default=200
        random_state : int, Generator or RandomState, optional

        Returns
        -------
        DataFrame
            `edges_` with two more columns: std_errors, a dict like params, and tau_std_error.
        """
        count, table = check_count("n_bootstrap", n_bootstrap, 2), self.edges_
        replicates = Replicates.like(self, self._read(U), widths, gaps=True)
        found = replicates.collect(_estimates, count, random_state, self.n_jobs, self.verbose)
        errors = iter(np.std(found, axis=0, ddof=1).tolist())
        table["std_errors"] = [{name: next(errors) for name in own} for own in table["params"]]
        table["tau_std_error"] = [next(errors) for _ in table.index]
        return table

    def summary(self) -> Summary:
        """Return a report of the fit and of each pair.

        Returns
        -------
        Summary
        """
        table = self.edges_
        table["given"] = table["given"].map(", ".join)
        table["params"] = table["params"].map(params_in_words)
        if table["n_obs"].min() == self.n_obs_:
            del table["n_obs"]
        return Summary(
            f"Vine copula of {self.n_features_in_} columns",
            fit_in_a_line(self),
            ("Pairs", table),
            "" if self.converged_ else "The fit of some pair did not converge.",
        )

    def _fit(self, U: Data, sample_weight: Data, widths: Data) -> None:
        select = partial(_best_fits, self._requests(), self._pair_criterion)
        table = read_probabilities(U, self, reset=True)
        self._grow(self._read_rows(table, sample_weight, widths), select)

    def _requests(self) -> list[Request]:
        check_choice("criterion", self.criterion, ("aic", "bic", "mbicv", "cv"))
        requests = read_families(self.families)
        if self.criterion == "mbicv":  # the best pair is compared with independence afterwards
            return [one for one in requests if one[0].name != "independence"] or requests
        return requests

    @property
    def _pair_criterion(self) -> str:
        return "bic" if self.criterion == "mbicv" else self.criterion

    def _prior(self) -> float:
        if not (isinstance(self.prior, Real) and 0 < self.prior < 1):
            raise ValueError(f"prior must be a number between 0 and 1; got {self.prior!r}.")
        return float(self.prior)

    def _grow(
        self,
        rows: CompleteRows,
        select: Callable[[list[PairRows]], list[CopulaFit]],
        phase: Array | None = None,
    ) -> Self:
        """Fit the trees, with `select` for their pairs. Seasonal pairs need the rows' `phase`."""
        self.n_features_in_ = rows.values.shape[1]
        self._drop_cached()
        columns, labels = self._bounds(rows.values, rows.widths), self._column_labels
        self._atoms = [find_atoms(bounds) for bounds in columns]
        first = [] if self.conditioning is None else self.conditioning
        self._first = sorted(set(read_columns(first, labels, "conditioning")))
        grown = list(self._growth(select).grow(columns, rows.weights, phase))
        self._record((edge, fit.loglik, n_rows) for edge, fit, n_rows in grown)
        if set(list(self._order)[: len(self._first)]) != set(self._first):
            raise ValueError(
                f"The given structure cannot draw the columns {[labels[j] for j in self._first]} "
                "first. Leave out structure or conditioning; sample can hold any columns."
            )
        self.converged_ = all(fit.converged for _, fit, _ in grown)
        for edge, fit, _ in grown:
            if not fit.converged:
                names = [labels[column] for column in edge.pair]
                warnings.warn(why_not_converged(edge.copula, names), ConvergenceWarning, 4)
        return self

    def _growth(self, select: Callable[[list[PairRows]], list[CopulaFit]]) -> Growth:
        labels, stops = self._column_labels, str(self.truncation) == "auto"
        n_trees = len(labels) - 1
        if self.truncation is not None and not stops:
            n_trees = min(check_count('truncation, if not "auto",', self.truncation), n_trees)
        shape, trees = self.structure, []
        if not (isinstance(shape, str) and shape in SHAPES):
            shape, trees = "auto", as_trees(read_places(self.structure, labels), labels)
        # Columns with a point mass stay at the leaves, so no pair is conditioned on them and the
        # likelihood is exact. A full vine has room for two such columns.
        has_room = len(self._with_atoms) <= 2 and n_trees == len(labels) - 1
        wanted = Preferences(shape, frozenset(self._first), self._with_atoms if has_room else [])
        sparse, running = self.criterion == "mbicv", (self.n_jobs, self.verbose)
        optional = sparse or any(
            one[0].name == "independence" for one in read_families(self.families)
        )
        return Growth(
            select, trees, wanted, n_trees, self._prior(), optional, sparse, stops, *running
        )

    def _record(self, fitted: Iterable[tuple[Edge, float, int]]) -> None:
        """Store the edges, with their log-likelihoods and numbers of rows, as plain values."""
        self._pairs, self.n_params_ = [], 0
        for edge, loglik, n_rows in fitted:
            place = {"pair": edge.pair, "given": tuple(sorted(edge.given))}
            self._pairs.append(
                {**place, **edge.copula.state(), "loglik": float(loglik), "n_obs": n_rows}
            )
            self.n_params_ += edge.copula.n_params
        self._n_trees = len(self._pairs[-1]["given"]) + 1
        self.loglik_ = sum(pair["loglik"] for pair in self._pairs)
        self._drop_cached()

    def _refitted(self, values: Array, widths: Array | None) -> Self:
        other = copy(self)
        edges = refit_edges(self._edges, self._bounds(values, widths))
        other._record((edge, np.nan, 0) for edge in edges)
        other._n_trees = self._n_trees
        return other

    def _score_samples(self, U: Data, widths: Data) -> Array:
        def logliks(rows: Any, values: Array, widths: Array | None) -> Array:
            lower, upper = self._intervals(values, widths)
            few_points = len(lower) <= MOST_ROWS and (upper is lower or (upper == lower).all())
            if few_points and self._batched and not np.isnan(lower).any():
                return self._batched.log_density(lower)
            edges, columns = self._edges_at(rows), _by_column(lower, upper)
            return marginal_density(edges, columns, self._as_drawn, lambda: self._similar)

        return by_blocks(logliks, self._read(U), widths, gaps=True)

    def _transform(self, U: Data, widths: Data) -> Data:
        def levels(order: Order, values: Array, widths: Array | None) -> Array:
            columns = list(map(self._coarsen(widths), range(len(order)), values.T))
            known = Conditionals((edge for chain in order.values() for edge in chain), columns)
            result = np.empty_like(values)
            for column, chain in order.items():
                level = Bounds.of(values[:, column])
                for edge in chain:
                    level = edge.condition(known, column, level)
                    if columns[column].are_points:
                        known[column, edge.columns - {column}] = level
                result[:, column] = level.lower
            return result

        return self._along_order(levels, self._read(U), widths)

    def _inverse_transform(self, U: Data, widths: Data) -> Data:
        def values(order: Order, levels: Array, widths: Array | None) -> Array:
            return walk(order, self._coarsen(widths), levels.T, {})[0].T

        return self._along_order(values, self._read(U), widths)

    def _along_order(self, function: Callable, table: Table, widths: Data) -> Data:
        """Apply ``function(order, values, widths)`` to the complete rows; the others get NaN."""

        def in_order(rows: Any, values: Array, widths: Array | None) -> Array:
            return function(self._order_at(self._order, rows), values, widths)

        shape = (len(table.names),)
        return table.wrap(by_blocks(in_order, table, widths, shape, copies=self._n_walks))

    def _draw(self, rows: slice, held: Held, rng: np.random.Generator) -> Array:
        columns, kept = frozenset(held), self._for_draws
        if kept.get("columns") != columns:
            order = drawing_order(self._edges, columns)
            kept = self._for_draws = {"columns": columns, "order": order}

        def factor() -> Array:
            if "factor" not in kept:
                kept["factor"] = gaussian_factor(kept["order"], self._taus)
            return kept["factor"]

        parts, n = [], rows.stop - rows.start
        for own in np.array_split(np.arange(n), -(-n * self._n_walks // BLOCK_ROWS)):
            order = self._order_at(kept["order"], rows.start + own)
            bounds = {j: Bounds.of(lower[own], upper[own]) for j, (lower, upper) in held.items()}
            parts.append(draw(order, self._as_drawn, len(own), bounds, factor, rng))
        return np.vstack(parts)

    def _chances_below(self, corners: Array, levels: Array) -> Array:
        limits, m = corners.repeat(levels.shape[1], axis=0), levels.shape[1]
        tiled, logs = np.tile(levels, len(corners)), np.empty(len(limits))
        for own in np.array_split(
            np.arange(len(logs)), -(-len(logs) * self._n_walks // BLOCK_ROWS)
        ):
            held = {j: Bounds.of(0 * upper, upper) for j, upper in enumerate(limits[own].T)}
            at = dict(enumerate(tiled[:, own]))
            logs[own] = walk(self._order, self._as_drawn, at, held, weigh=True)[1]
        return np.exp(logs.reshape(-1, m) + np.log(corners + 1e-300).sum(axis=1, keepdims=True))

    @cached_property
    def _edges(self) -> list[Edge]:
        check_is_fitted(self)
        return [
            Edge(pair["pair"], frozenset(pair["given"]), restore_pair(pair).in_season(self._phase))
            for pair in self._pairs
        ]

    @cached_property
    def _batched(self) -> BatchedVine | None:
        parametric = all(isinstance(edge.copula, Copula) for edge in self._edges)
        return BatchedVine(self._edges, self.n_features_in_) if parametric else None

    @cached_property
    def _order(self) -> Order:
        edges = self._edges
        without_atoms = set(range(len(self._atoms))) - set(self._with_atoms)
        return drawing_order(edges, self._first or without_atoms)

    @cached_property
    def _for_draws(self) -> dict[str, Any]:
        """What was worked out for the latest set of held columns."""
        return {}

    @cached_property
    def _taus(self) -> dict[frozenset[int], float]:
        """Each edge's Kendall's tau; of a seasonal one, the mean over the year."""
        year = np.arange(12) / 12
        return {e.columns: float(np.mean(e.copula.in_season(year).tau())) for e in self._edges}

    @cached_property
    def _similar(self) -> MultivariateT:
        """The Gaussian copula whose pairs have the same taus."""
        factor = gaussian_factor(self._order, self._taus)
        return MultivariateT(factor @ factor.T + 1e-8 * np.eye(len(factor)))

    @cached_property
    def _as_drawn(self) -> Coarsen:
        """Widen to its point masses only a column that others are conditioned on."""
        inner = frozenset().union(*(edge.given for edge in self._edges))
        if self._n_trees < self.n_features_in_ - 1:  # the later trees would be conditioned on these
            ends = np.bincount([j for edge in self._edges if not edge.given for j in edge.pair])
            inner = inner.union(np.flatnonzero(ends > 1).tolist())
        return partial(
            within_atoms, [a if j in inner else a[:0] for j, a in enumerate(self._atoms)]
        )

    @property
    def _n_walks(self) -> int:
        """The number of passes that a block of rows is split into, to bound their memory."""
        return min(BLOCK_ROWS * len(self._pairs) // _WALK_VALUES + 1, 32)

    def _edges_at(self, rows: Any) -> list[Edge]:
        return self._edges if self._phase is None else [e.at_rows(rows) for e in self._edges]

    def _order_at(self, order: Order, rows: Any) -> Order:
        if self._phase is None:
            return order
        return {column: [edge.at_rows(rows) for edge in chain] for column, chain in order.items()}

    def _in_season(self, phase: Array) -> Self:
        """Return a copy whose methods take, or draw, rows at these times of year."""
        placed = copy(self)
        placed._phase = phase
        return placed

    @property
    def _with_atoms(self) -> list[int]:
        return [column for column, atoms in enumerate(self._atoms) if len(atoms)]

    def _column_bounds(self, column: int, values: Array, widths: Array | None) -> Bounds:
        own = None if widths is None else widths[:, [column]]
        ends = interval_bounds(values[:, None], own, [self.masses_[column]], self.ties, self.n_obs_)
        return Bounds.with_gaps(ends[0][:, 0], ends[1][:, 0])

    def _bounds(self, values: Array, widths: Array | None) -> list[Bounds]:
        return _by_column(*self._intervals(values, widths))

    def _coarsen(self, widths: Array | None) -> Coarsen:
        if widths is None:
            return partial(within_atoms, self._atoms)
        return partial(self._column_bounds, widths=widths)


def _by_column(lower: Array, upper: Array) -> list[Bounds]:
    return [
        Bounds.with_gaps(low, low if upper is lower else high)
        for low, high in zip(lower.T, upper.T, strict=True)
    ]


def _best_fits(requests: list[Request], criterion: str, pairs: list[PairRows]) -> list[CopulaFit]:
    return select_winners([one.sample for one in pairs], requests, criterion)


def _estimates(vine: VineCopula, *_: Any) -> list[float]:
    """Return all of a vine's parameters, and then its pairs' taus."""
    table = vine.edges_
    return [*(value for own in table["params"] for value in own.values()), *table["tau"]]
