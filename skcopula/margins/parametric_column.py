"""Fitting one column: a given distribution, within the column's bounds and masses."""

import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skcopula._interface.types import Array
from skcopula._record.memory import DatedRows
from skcopula._record.support import Support
from skcopula._record.table import Table
from skcopula.distributions import (
    DISTRIBUTIONS,
    Binomial,
    Distribution,
    MassAtTop,
    Ordinal,
    Rounded,
    ZeroInflated,
    from_scipy,
    get_distribution,
    with_zero_mass,
    within,
)
from skcopula.distributions.bounded import SLIGHT_TRUNCATION
from skcopula.distributions.moments import mean_and_sd
from skcopula.margins.base import mass_ends
from skcopula.margins.empirical_column import EmpiricalColumn
from skcopula.margins.empirical_distribution import EMPIRICAL_NAMES, EmpiricalDistribution
from skcopula.margins.empirical_tails import fit_tails
from skcopula.margins.parametric_errors import inflations, standard_errors
from skcopula.margins.parametric_seasons import (
    CountedValues,
    ParameterFit,
    SeasonalFitter,
    in_season,
    joined,
)
from skcopula.margins.training import as_counts, effective_size

_FEWEST_DISTINCT = 4  # values that any of the distributions can be fitted to
BERNOULLI = DISTRIBUTIONS["bernoulli"]
LEVELS_NAMES = ("ordinal", "categorical")
_COARSE = 10  # the sd of whole numbers, below which each one is an interval of probabilities


class Candidate(NamedTuple):
    """A distribution fitted to a column. ``problem`` says what is wrong with it."""

    distribution: Distribution
    estimate: ParameterFit
    loglik: float
    problem: str

    @property
    def aic(self) -> float:
        """Akaike's criterion, from the effective number of parameters."""
        return 2 * (self.estimate.n_params - self.loglik)


def is_auto(given: Any) -> bool:
    """Tell whether the choice of a distribution is left to the data."""
    return isinstance(given, str) and given == "auto"


def is_frozen(given: Any) -> bool:
    """Tell whether a distribution comes with its parameters, and so is used as given."""
    return not isinstance(given, str) and not hasattr(given, "fit")


def is_empirical(given: Any) -> bool:
    """Tell whether a column is to be described by its ranks."""
    return isinstance(given, str) and given in EMPIRICAL_NAMES


def resolve(given: Any, zero_mass: bool, support: Support, levels: Any = ()) -> Distribution:
    """Return the distribution that a name or a SciPy object stands for in a column."""
    if isinstance(given, str) and given in LEVELS_NAMES:
        return Ordinal(levels, support.labels, given)
    if isinstance(given, str) and given == "binomial":
        return Binomial(support.upper)
    found = get_distribution(given) if isinstance(given, str) else from_scipy(given, zero_mass)
    return with_zero_mass(found) if zero_mass else found


def from_origin(support: Support, origin: float) -> Support:
    """Return the support of the values less `origin`."""
    if not origin:
        return support
    return replace(support, lower=support.lower - origin, upper=support.upper - origin)


def shifted(distribution: Distribution, params: Iterable, shift: float) -> list:
    """Return the parameters with a shift added to the location, if there is one."""
    pairs = zip(distribution.parameters, params, strict=True)
    return [value + shift if p.role == "location" else value for p, value in pairs]


def bounded(distribution: Distribution, support: Support, mass_at_top: bool) -> Distribution:
    """Keep a fitted distribution within a support, and perhaps add a mass on the upper bound."""
    if distribution.parameters and not isinstance(distribution, Ordinal):
        distribution = within(distribution, support.lower, support.upper)
    return MassAtTop(distribution, support.upper) if mass_at_top else distribution


class ColumnFitter:
    """Fits distributions to one column.

    Values are measured from `origin`, the column's lower bound if it has one, so that the fit does
    not depend on where that bound lies. A mass there is part of each candidate distribution. One on
    the upper bound is fitted once, and its rows are set aside.
    """

    def __init__(
        self,
        table: Table,
        position: int,
        given: Any,
        weights: Array | None,
        seasons: Array | None,
        fitter: SeasonalFitter | None,
    ) -> None:
        self.table, self.name, self.given, self.fitter = table, table.names[position], given, fitter
        support = table.supports[position]
        by_level = isinstance(given, str) and given in LEVELS_NAMES
        as_it_is = is_frozen(given) or is_empirical(given) or by_level or support.levels
        self.origin = support.lower if support.lower > -np.inf and not as_it_is else 0.0
        self.origin = float(np.ceil(self.origin)) if support.whole else self.origin
        self.position, self.weights = position, weights
        self.raw = table.values[:, position] - self.origin
        self.support = from_origin(support, self.origin)
        self.y, self.counts, self.seasons = _count_ties(self.raw, weights, seasons)
        self.all_rows = self.y, self.counts, self.seasons
        known = None if weights is None else weights[~np.isnan(self.raw)]
        self.effective_size = float(self.counts.sum()) if known is None else effective_size(known)
        self.zero_mass = self.support.zero_mass and bool((self.y == 0).any())

    def fit(self, method: str) -> Candidate:
        """Fit the distribution that was given, by "mle", "moments" or "lmoments"."""
        if is_empirical(self.given):
            return self.fit_empirical(self.given)
        free = self._resolve_given()
        top = None if free.discrete else self.set_top_aside()
        return self.completed(self._fit_given(free, method), top)

    def standard_errors(self, fit: Candidate) -> tuple[list[float], float]:
        """Return the errors of constant, maximum-likelihood parameters, and memory's part."""
        y, counts, _ = self.all_rows
        counts = counts * self.effective_size / counts.sum()
        model = fit.distribution, fit.estimate.params
        errors, rows = np.array(standard_errors(*model, y, counts)), ~np.isnan(self.raw)
        weights = np.ones(rows.sum()) if self.weights is None else self.weights[rows]
        factors = inflations(
            *model, errors, self.raw[rows], weights, DatedRows.of(self.table, rows)
        )
        return (errors * np.sqrt(factors)).tolist(), float(factors.max(initial=1))

    @property
    def levels(self) -> Array:
        """The categories, or else the values that occur."""
        return np.array(self.support.levels) if self.support.levels else np.unique(self.y)

    def fit_empirical(self, name: str) -> Candidate:
        """Describe the column by its ranks."""
        x, support = self.table.values[:, self.position], self.table.supports[self.position]
        order = np.argsort(x)
        weights = None if self.weights is None else self.weights[order]
        column = EmpiricalColumn.from_sorted(x[order], support, weights)
        if name == "empirical_gpd":
            column = replace(column, tails=fit_tails(column, None, self.name))
        loglik = float(column.counts @ column.log_density(column.values))
        estimate = ParameterFit((), np.nan, True)
        return Candidate(EmpiricalDistribution(column, name), estimate, loglik, "")

    def completed(self, fit: Candidate, top: ParameterFit | None) -> Candidate:
        """Add the mass on the upper bound to a fit, and round it if the values are coarse."""
        y, counts, seasons = self.all_rows
        distribution, estimate = fit.distribution, fit.estimate
        if np.isnan(fit.loglik) or distribution.discrete:
            return fit
        if top is not None:
            estimate = joined(estimate.params + top.params, estimate, top)
            distribution = MassAtTop(distribution, self.support.upper)
        if self.support.whole and estimate.params and mean_and_sd(y, counts)[1] < _COARSE:
            distribution = Rounded(distribution, *mass_ends(self.support))
        if distribution is fit.distribution:
            return fit
        loglik = counts @ distribution.logpdf(y, *in_season(estimate.params, seasons))
        return Candidate(distribution, estimate, float(loglik), fit.problem)

    def set_top_aside(self) -> ParameterFit | None:
        """Fit the chance of the upper bound, and drop its rows if enough others remain."""
        if not self.support.mass_at_upper or is_frozen(self.given):
            return None
        on_top = self.y == self.support.upper
        if not on_top.any() or BERNOULLI.contains(self.y).all():
            return None
        chance = self._estimate(BERNOULLI, "mle", 1.0 * on_top)
        if len(np.unique(self.y[~on_top])) >= _FEWEST_DISTINCT:
            self.y, self.counts = self.y[~on_top], self.counts[~on_top]
            self.seasons = None if self.seasons is None else self.seasons[~on_top]
        return chance

    def _resolve_given(self) -> Distribution:
        by_level = isinstance(self.given, str) and self.given in LEVELS_NAMES
        if not by_level and self.support.labels not in ((), self.support.levels):
            raise ValueError(
                f"Column {self.name!r} holds {self.support}, which {self.given!r} cannot "
                "describe. Leave it to 'auto', by naming the others' distributions in a dict."
            )
        try:
            levels = self.levels if by_level else ()
            return resolve(self.given, self.zero_mass, self.support, levels)
        except ValueError as error:
            raise ValueError(f"Column {self.name!r}: {error}") from None

    def _fit_given(self, distribution: Distribution, method: str) -> Candidate:
        """Fit the distribution that the user chose, and tell them if that went wrong."""
        try:
            self._require_support(distribution)
            candidate = self.fit_one(distribution, method)
        except ValueError as error:
            raise ValueError(f"Column {self.name!r}: {error}") from None
        limit = _on_limit(distribution, candidate.estimate.params)
        candidate = candidate._replace(problem=candidate.problem or limit)
        if candidate.problem:
            warnings.warn(
                f"Column {self.name!r}: the {distribution.name} fit {candidate.problem}. Try "
                "another distribution, or distribution='auto'.",
                ConvergenceWarning,
                stacklevel=4,
            )
        return candidate

    def _require_support(self, distribution: Distribution) -> None:
        outside = self.y[~distribution.contains(self.y)]
        if outside.size:
            value = outside[np.abs(outside).argmax()]
            remedy = "Choose another, or distribution='auto'."
            if value == 0 and distribution.name in DISTRIBUTIONS:
                remedy = f"Use 'zero_inflated_{distribution.name}'."
            start = f", measured from {self.origin:g}" if self.origin else ""
            row = int(np.argmax(self.raw == value))
            raise ValueError(
                f"The value {value + self.origin:g} {self.table.where(row)} is "
                f"outside the support of the {distribution.name} distribution{start}. {remedy}"
            )

    def fit_one(self, free: Distribution, method: str) -> Candidate:
        """Fit a distribution to the values that are not set aside."""
        self._require_enough(free)
        distribution = bounded(free, self.support, False)
        estimate = self._estimate(free, method, self.y)
        loglik = self._loglik(distribution, estimate)
        # L-moments are those of the whole distribution, as published fits have them.
        if distribution is not free and method != "lmoments":
            cut_off = (loglik - self._loglik(free, estimate)) / self.counts.sum()
            if cut_off > SLIGHT_TRUNCATION:
                # The truncated likelihood may have no maximum; then the first fit is kept.
                with suppress(ValueError):
                    refit = self._estimate(distribution, method, self.y)
                    height = self._loglik(distribution, refit)
                    if refit.converged and (method == "moments" or height > loglik):
                        estimate, loglik = refit, height
        problem = ""
        if not estimate.converged:
            problem = "did not converge"
        elif distribution.parameters and not np.isfinite(loglik):
            problem = "makes some recorded values impossible"
        return Candidate(distribution, estimate, loglik, problem)

    def _estimate(self, distribution: Distribution, method: str, y: Array) -> ParameterFit:
        if self.fitter is not None and self.seasons is not None:
            return self.fitter.fit(
                distribution, method, CountedValues(y, self.counts, self.seasons)
            )
        fit = getattr(distribution, "fit" if method == "mle" else f"fit_{method}")(y, self.counts)
        return ParameterFit(fit.params, len(fit.params) - distribution.n_fixed, fit.converged)

    def _loglik(self, distribution: Distribution, estimate: ParameterFit) -> float:
        params = in_season(estimate.params, self.seasons)
        return float(self.counts @ distribution.logpdf(self.y, *params))

    def _require_enough(self, distribution: Distribution) -> None:
        if distribution.discrete:
            return
        inflated = isinstance(distribution, ZeroInflated)
        needed = len(distribution.parameters) - inflated
        values = self.y[self.y != 0] if distribution.has_mass else self.y
        # Sorting a long column is seldom necessary to find a few different values.
        if len(set(values[:needed].tolist())) < needed and len(np.unique(values)) < needed:
            kind = "positive values" if distribution.has_mass else "values"
            raise ValueError(
                f"The {distribution.name} distribution needs at least {needed} different {kind}. "
                "Choose one with fewer parameters."
            )


def _on_limit(distribution: Distribution, params: Iterable) -> str:
    """Say if a shape has reached the end of its range, which leaves a sharp edge."""
    for p, value in zip(distribution.parameters, params, strict=True):
        if p.edge_prior and np.minimum(abs(value - p.lower), abs(p.upper - value)).min() < 1e-6:
            return f"stopped on the limit of {p.name}"
    return ""


def _count_ties(
    values: Array, weights: Array | None, seasons: Array | None
) -> tuple[Array, Array, Array | None]:
    """Drop the gaps, and replace equal rows by one with a count. Readings are heavily tied."""
    known = ~np.isnan(values)
    if not known.all():
        values, seasons = values[known], None if seasons is None else seasons[known]
    if weights is None:
        some = np.sort(values[:: 1 + len(values) // 500])
        if np.count_nonzero(some[1:] == some[:-1]) <= 0.1 * len(some):
            return np.ascontiguousarray(values), np.ones(len(values)), seasons
        if seasons is None:
            levels, counts = np.unique(values, return_counts=True)
            return levels, counts.astype(float), None
    levels, codes = np.unique(values, return_inverse=True)
    if seasons is not None:
        pairs, codes = np.unique(seasons * len(levels) + codes, return_inverse=True)
        levels, seasons = levels[pairs % len(levels)], pairs // len(levels)
    counts = np.bincount(codes, None if weights is None else as_counts(weights[known]))
    return levels, counts.astype(float), seasons
