"""The likelihood of a copula and its two margins."""

from collections.abc import Callable, Sequence

import numpy as np

from skcopula._interface.types import Array
from skcopula._numerics.differences import forward_differences
from skcopula.gam.dependence import Dependence, observe
from skcopula.gam.response import Response
from skcopula.smoothing import Rows, spans


class JointLikelihood:
    """A likelihood for the fitter, in the predictors of the copula and then of each margin.

    A margin enters the copula only through the place of each row's span, which is one or two
    numbers. So the copula is differentiated in those and in its own predictors, and the chain rule
    does the rest. A row with one response has only that margin's likelihood.
    """

    def __init__(self, dependence: Dependence, responses: Sequence[Response]):
        self.dependence = dependence
        self.responses = responses
        groups = [dependence.family.parameters, *(each.model.parameters for each in responses)]
        self.parameters = [parameter for group in groups for parameter in group]
        self.own, *self.margins = spans([len(group) for group in groups])
        self.both = responses[0].present & responses[1].present

    def __call__(self, eta: Array, rows: Rows) -> tuple[Array, Array, Array]:
        """Return the log-likelihood of these rows, with its derivatives in the predictors."""
        loglik, gradient, hessian = self._add_up(self._copula, eta, rows, 3)
        return loglik, gradient, hessian

    def slopes(self, eta: Array, rows: Rows) -> tuple[Array, Array]:
        """Return the log-likelihood with only a rough gradient, which is all a sampler needs."""
        loglik, gradient = self._add_up(self._copula_slopes, eta, rows, 2)
        return loglik, gradient

    def loglik(self, eta: Array) -> Array:
        """Return the log-likelihood of every row; NaN where no response can be scored."""
        pairs = list(zip(self.responses, self.margins, strict=True))
        first, second = (response.loglik(eta[span]) for response, span in pairs)
        total = first + second
        loglik, rows = np.where(np.isnan(total), np.fmin(first, second), total), np.isfinite(total)
        loglik[rows] += 0 * eta[self.own, rows].sum(axis=0)
        rows = np.flatnonzero(rows & ~np.isnan(loglik))
        bounds = [response.take(rows).bounds(eta[span, rows]) for response, span in pairs]
        loglik[rows] += self.dependence.loglik(observe(bounds), eta[self.own, rows])
        return loglik

    def _add_up(self, copula: Callable, eta: Array, rows: Rows, n_results: int) -> list[Array]:
        """Add the copula's and the margins' values and derivatives, each in its own rows."""
        totals = [np.zeros((len(eta),) * order + eta.shape[1:]) for order in range(n_results)]
        pieces: list[tuple[Callable, Array, slice]] = [
            (copula, self.both, slice(None)),
            *((r, r.present, span) for r, span in zip(self.responses, self.margins, strict=True)),
        ]
        for likelihood, present, span in pieces:
            if present[rows].any():
                among, chosen = _where(present, rows)
                results = likelihood(eta[span, among], chosen)
                for order, total in enumerate(totals):
                    total[(*[span] * order, among)] += results[order]
        return totals

    def _in_places(
        self, responses: Sequence[Response], places: Sequence[Array]
    ) -> tuple[Callable[..., Array], list[slice]]:
        """Return the copula's log-likelihood in its predictors and the places, and their spans."""
        own, *arguments = spans([self.own.stop, *map(len, places)])

        def copula_loglik(*point: Array) -> Array:
            bounds = [r.ends(point[at]) for r, at in zip(responses, arguments, strict=True)]
            return self.dependence.loglik(observe(bounds), point[own])

        return copula_loglik, arguments

    def _copula_slopes(self, eta: Array, rows: Rows) -> tuple[Array, Array]:
        responses = [response.take(rows) for response in self.responses]
        found = [r.place_slopes(eta[span]) for r, span in zip(responses, self.margins, strict=True)]
        places, rates = zip(*found, strict=True)
        copula_loglik, arguments = self._in_places(responses, places)
        point = [*eta[self.own], *places[0], *places[1]]
        loglik, outer = forward_differences(copula_loglik, point, [np.ones(1)] * len(point))
        inner = [(rate * outer[at]).sum(axis=1) for rate, at in zip(rates, arguments, strict=True)]
        return loglik, np.concatenate([outer[self.own], *inner])

    def _copula(self, eta: Array, rows: Rows) -> tuple[Array, Array, Array]:
        """Return what the copula adds in rows that have both responses."""
        responses, own = [response.take(rows) for response in self.responses], self.own
        places = [r.place(eta[span]) for r, span in zip(responses, self.margins, strict=True)]
        copula_loglik, arguments = self._in_places(responses, places)
        loglik, outer, outer_bend = self.dependence.expand(
            copula_loglik, eta[own], *places[0], *places[1]
        )
        # How fast each predictor moves each of the copula's arguments.
        rates = np.zeros((len(eta), *outer.shape))
        rates[own, own] = np.eye(own.stop)[:, :, None]
        hessian = np.zeros((len(eta), *eta.shape))
        for j, (span, at) in enumerate(zip(self.margins, arguments, strict=True)):
            rates[span, at], bends = responses[j].place_derivatives(eta[span], places[j])
            hessian[span, span] = np.einsum("jkan,an->jkn", bends, outer[at])
        hessian += np.einsum("jbn,kbn->jkn", np.einsum("jan,abn->jbn", rates, outer_bend), rates)
        return loglik, np.einsum("kan,an->kn", rates, outer), hessian


def _where(present: Array, rows: Rows) -> tuple[Rows, Rows]:
    """Return the rows of a block that are present: their places in the block, and in the data."""
    if (inside := present[rows]).all():
        return slice(None), rows
    numbers = np.arange(*rows.indices(len(present))) if isinstance(rows, slice) else rows
    return np.flatnonzero(inside), numbers[inside]
