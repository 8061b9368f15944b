"""One of the two regressions of a site, with the choice of its terms."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from skcopula._interface.types import Array
from skcopula.distributions import Distribution
from skcopula.smoothing import Design, fit_distribution, to_values
from skcopula.weather.glm.terms import SHAPE, RainTerm

_TEST_LEVEL = 0.05
_SHAPE_RIDGE = 0.05
# The gains in log-likelihood below which a Newton step is the last: for a fit that only serves to
# drop terms, and for one that is kept. The step itself removes nearly all of that error.
_ROUGH_GAIN, _LAST_GAIN = 2.0, 0.02
_LARGEST_QUADRATIC = 3.0  # a coefficient beyond this may be on its way to infinity


class _Fit(NamedTuple):
    """Estimates, with the log-likelihood's quadratic expansion around them."""

    names: list[str]
    coef: Array
    covariance: Array
    loglik: float
    converged: bool
    is_settled: bool  # rather than rough, or taken from the expansion of a larger fit

    def wald(self, term: RainTerm) -> float:
        """Return twice the loss from dropping a term of one or two columns, by the expansion."""
        i, j = self.names.index(term.columns[0]), self.names.index(term.columns[-1])
        coef, covariance = self.coef.item, self.covariance.item
        first = coef(i) ** 2 / covariance(i, i)
        if i == j:
            return first
        slope = covariance(i, j) / covariance(i, i)
        left = max(covariance(j, j) - slope * covariance(i, j), 1e-300)
        return first + (coef(j) - slope * coef(i)) ** 2 / left

    def is_quadratic(self, term: RainTerm) -> bool:
        """Tell whether `wald` can be trusted, which it cannot in a month without any rain."""
        return all(abs(self.coef[self.names.index(n)]) < _LARGEST_QUADRATIC for n in term.columns)

    def without(self, term: RainTerm) -> "_Fit":
        """Return the fit without a term, by the expansion."""
        coef, covariance = self.coef, self.covariance
        for i in map(self.names.index, term.columns):
            gains = covariance[i] / covariance[i, i]
            coef, covariance = coef - gains * coef[i], covariance - np.outer(gains, covariance[i])
        left = [i for i, name in enumerate(self.names) if name not in term.columns]
        names, loglik = [self.names[i] for i in left], self.loglik - self.wald(term) / 2
        return _Fit(names, coef[left], covariance[left][:, left], loglik, self.converged, False)


@dataclass(frozen=True, eq=False)
class Regression:
    """A distribution whose mean, and first other parameter, depend on terms."""

    distribution: Distribution
    y: Array
    weights: Array
    column: Callable[[str], Array]
    penalty: float

    def select(self, terms: list[RainTerm], criterion: str | None, exact: bool) -> dict[str, Any]:
        """Drop terms one by one while their likelihood-ratio tests fall short of the criterion.

        The ratios come from the log-likelihood's quadratic expansion, which needs no new fit. With
        `exact`, those of the terms that pass are then confirmed by one. The result is plain values.
        """
        if criterion is None:
            return self._describe(terms, self._fit(terms, None, 0.0), [])
        fit, dropped = self._fit(terms, None, _ROUGH_GAIN), []
        while True:
            kept = []
            for term in self._weakest_first(terms, fit, criterion):
                hurdle = self._hurdle(criterion, len(term.columns)) if term.optional else -np.inf
                others, statistic = [t for t in terms if t is not term], fit.wald(term)
                smaller = None
                if not fit.is_quadratic(term) or (exact and fit.is_settled and statistic > hurdle):
                    smaller = self._fit(others, fit, _LAST_GAIN)
                    statistic = max(2 * (fit.loglik - smaller.loglik), 0.0)
                test = {"term": term.name, "statistic": statistic, "df": len(term.columns)}
                if statistic <= hurdle:
                    dropped.append(test | {"kept": False})
                    terms, fit = others, smaller or fit.without(term)
                    break
                if not fit.is_settled:
                    fit = self._fit(terms, fit, _LAST_GAIN)
                    break
                kept.append(test | {"kept": True})
            else:
                fit = fit if fit.is_settled else self._fit(terms, fit, _LAST_GAIN)
                return self._describe(terms, fit, kept[::-1] + dropped[::-1])

    def refit(self, terms: list[RainTerm], old: dict[str, Any]) -> dict[str, Any]:
        """Fit those of the terms that an earlier fit had, with its ridges, from its estimates."""
        kept = self.kept(terms, old)
        return self._describe(kept, self._fit(kept, old["coef"], _LAST_GAIN), old["tests"])

    @staticmethod
    def kept(terms: list[RainTerm], fit: dict[str, Any]) -> list[RainTerm]:
        """Return those of the terms that a fit has, with its ridges."""
        ridges = fit["terms"]
        return [term._replace(ridge=ridges[term.name]) for term in terms if term.name in ridges]

    def restrain(
        self, terms: list[RainTerm], fit: dict[str, Any], names: tuple[str, ...], limit: float
    ) -> dict[str, Any]:
        """Stiffen the ridges of some terms until their coefficients add up to at most a limit."""
        growth, total = 4.0, sum(fit["coef"].get(name, 0.0) for name in names)
        while self.penalty and total > limit:
            ridges = {k: growth * x if k.startswith(names) else x for k, x in fit["terms"].items()}
            fit = self.refit(terms, fit | {"terms": ridges})
            before, total = total, sum(fit["coef"].get(name, 0.0) for name in names)
            # The inverse of the sum grows about in line with the ridges. Aim just inside the limit.
            rise = max(1 / total - 1 / before, 1e-9) / (1 - 1 / growth)
            growth = float(np.clip(1 + (1.02 / limit - 1 / total) / rise, 1.1, 30))
        return fit

    def designs(self, terms: list[RainTerm]) -> tuple[list[str], list[Design]]:
        """Return the names of the coefficients, and the design of each parameter."""
        ridges = self._ridges(terms)
        groups = _groups(self.distribution, ridges)
        designs = [
            Design(
                np.array([self._values(name) for name in group]).T,
                ridge=np.array([ridges[name] for name in group]),
            )
            for group in groups
        ]
        return [name for group in groups for name in group], designs

    def _fit(self, terms: list[RainTerm], start: _Fit | dict | None, last_gain: float) -> _Fit:
        names, designs = self.designs(terms)
        if isinstance(start, _Fit):
            start = dict(zip(start.names, start.coef, strict=True))
        fit = fit_distribution(
            self.distribution,
            self.y,
            designs,
            weights=self.weights,
            start=np.array([start[name] for name in names]) if start else None,
            last_gain=last_gain,
        )
        covariance, is_settled = np.asarray(fit.covariance), last_gain < _ROUGH_GAIN
        return _Fit(names, fit.coef, covariance, fit.loglik, fit.converged, is_settled)

    def _values(self, name: str) -> Array:
        is_constant = name in shape_names(self.distribution)
        return np.ones(len(self.y)) if is_constant else self.column(name.removeprefix(SHAPE))

    def _ridges(self, terms: list[RainTerm]) -> dict[str, float]:
        ridges = dict.fromkeys(shape_names(self.distribution), _SHAPE_RIDGE)
        ridges |= {name: term.ridge for term in terms for name in term.columns}
        return {name: self.penalty * ridge for name, ridge in ridges.items()}

    def _hurdle(self, criterion: str, df: int) -> float:
        if criterion == "lrt":
            return float(special.chdtri(df, _TEST_LEVEL))
        return df * (2.0 if criterion == "aic" else np.log(self.weights.sum()))

    def _weakest_first(self, terms: list[RainTerm], fit: _Fit, criterion: str) -> list[RainTerm]:
        """Order the terms that could go by their Wald statistics."""

        def strength(term: RainTerm) -> float:
            hurdle = self._hurdle(criterion, len(term.columns))
            return fit.wald(term) - hurdle if term.optional else np.inf

        needed = {"intercept", *(term.needs for term in terms)}
        return sorted((term for term in terms if term.name not in needed), key=strength)

    def _describe(
        self, terms: list[RainTerm], fit: _Fit, tests: list[dict[str, Any]]
    ) -> dict[str, Any]:
        return {
            "terms": {term.name: term.ridge for term in terms},
            "coef": dict(zip(fit.names, fit.coef.tolist(), strict=True)),
            "std_errors": np.sqrt(fit.covariance.diagonal()),
            "loglik": fit.loglik,
            "n_obs": float(self.weights.sum()),
            "converged": fit.converged,
            "tests": tests,
        }


def parameters_of(
    distribution: Distribution, column: Callable[[str], Array], coef: dict[str, float]
) -> list[Array]:
    """Return the value of each parameter in each row, the mean first."""
    constants = shape_names(distribution)
    etas: list[Any] = [
        sum(coef[n] * (1.0 if n in constants else column(n.removeprefix(SHAPE))) for n in group)
        for group in _groups(distribution, coef)
    ]
    return to_values(distribution.parameters, etas)


def shape_names(distribution: Distribution) -> list[str]:
    """Return the names of the intercepts of the parameters other than the mean."""
    return [SHAPE + parameter.name for parameter in distribution.parameters[1:]]


def _groups(distribution: Distribution, names: Iterable[str]) -> list[list[str]]:
    """Sort the names of coefficients by their parameter."""
    constants = shape_names(distribution)
    groups: list[list[str]] = [[], *([name] for name in constants)]
    for name in names:
        if name not in constants:
            groups[name.startswith(SHAPE)].append(name)
    return groups


def log_densities(
    distribution: Distribution, y: Array, column: Callable[[str], Array], coef: dict[str, float]
) -> Array:
    """Return each row's log-density under some coefficients."""
    return distribution.logpdf(y, *parameters_of(distribution, column, coef))
