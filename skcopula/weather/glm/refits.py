"""A regression under other weights on its years, without another pass over the days."""

import copy
from typing import Any, NamedTuple, Self

import numpy as np

from skcopula._interface.types import Array
from skcopula.smoothing import Design, make_objective
from skcopula.smoothing.likelihood import DistributionLikelihood
from skcopula.weather.glm.regression import Regression
from skcopula.weather.glm.site import Site
from skcopula.weather.glm.terms import RainTerm
from skcopula.weather.span import Record

_LONGEST_STEP = 0.5  # of any coefficient; beyond it the log-likelihood may be far from quadratic


class YearlyExpansion(NamedTuple):
    """Each year's log-likelihood, to second order around a fit. Arrays have a row for each year."""

    fit: dict[str, Any]
    ridge: Array
    n_obs: Array
    loglik: Array
    gradient: Array
    information: Array

    @classmethod
    def of(
        cls, regression: Regression, terms: list[RainTerm], fit: dict[str, Any], edges: Array
    ) -> Self:
        """Expand a fit; the `edges` are the rows that divide the years."""
        names, designs = regression.designs(regression.kept(terms, fit))
        coef = np.array([fit["coef"][name] for name in names])
        n_obs = np.array([own.sum() for own in np.split(regression.weights, edges[1:-1])])
        loglik, gradient, information = (np.zeros((len(n_obs), *[len(coef)] * k)) for k in range(3))
        for year in np.flatnonzero(n_obs):
            rows = slice(edges[year], edges[year + 1])
            likelihood = DistributionLikelihood(regression.distribution, regression.y[rows])
            own = [Design(design.matrix[rows]) for design in designs]
            found = make_objective(likelihood, own, regression.weights[rows]).expand(coef)
            loglik[year], gradient[year] = found.loglik, found.gradient
            information[year] = found.information
        ridge = np.concatenate([design.ridge for design in designs])
        fit = fit | {"coef": dict(zip(names, coef.tolist(), strict=True))}
        return cls(fit, ridge, n_obs, loglik, gradient, information)

    def refit(self, weights: Array) -> dict[str, Any] | None:
        """Return the fit after one Newton step, or None if one step cannot be trusted."""
        coef, gradient = np.array(list(self.fit["coef"].values())), weights @ self.gradient
        information = np.tensordot(weights, self.information, 1)
        try:
            inverse_root = np.linalg.inv(np.linalg.cholesky(information + np.diag(self.ridge)))
        except np.linalg.LinAlgError:
            return None
        step = inverse_root.T @ (inverse_root @ (gradient - self.ridge * coef))
        if not np.abs(step).max() < _LONGEST_STEP:
            return None
        return self.fit | {
            "coef": dict(zip(self.fit["coef"], (coef + step).tolist(), strict=True)),
            "std_errors": np.linalg.norm(inverse_root, axis=0),
            "loglik": float(weights @ self.loglik + (gradient - information @ step / 2) @ step),
            "n_obs": float(weights @ self.n_obs),
        }


class Refitter:
    """Refits a `GLMRainfall` to its record, given a weight for each year."""

    def __init__(self, generator: Any, record: Record) -> None:
        self.generator, self.record, self.days = generator, record, generator._site_days(record)
        ends = np.cumsum([0, *record.years[1]])
        self.expansions = [
            {
                part: YearlyExpansion.of(
                    regression, terms, site.fitted[part], rows.searchsorted(ends)
                )
                for part, (regression, terms, rows) in site.regressions(days).items()
            }
            for site, days in zip(generator._sites, self.days, strict=True)
        ]

    def __call__(self, year_weights: Array) -> Any:
        """Return the refitted copy. What one step does not settle is fitted in full."""
        record, sites = self.record.reweighted(year_weights), []
        for site, days, own in zip(self.generator._sites, self.days, self.expansions, strict=True):
            fits = {part: expansion.refit(year_weights) for part, expansion in own.items()}
            if unsettled := [part for part, fit in fits.items() if fit is None]:
                regressions = site.regressions(days._replace(record=record))
                for part in unsettled:
                    regression, terms, _ = regressions[part]
                    fits[part] = regression.refit(terms, site.fitted[part])
            sites.append(Site(site.settings, site.fitted | fits))
        other = copy.copy(self.generator)
        other._weigh_covariate_years(record)
        other._refit(record, sites)
        return other
