"""The likelihood of a copula and its two margins."""

from collections.abc import Sequence

import numpy as np

from skcopula._interface.types import Array
from skcopula.gam.dependence import Dependence, observe
from skcopula.gam.response import Response
from skcopula.smoothing import Likelihood, Rows, spans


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
        loglik, gradient = np.zeros(eta.shape[1]), np.zeros(eta.shape)
        hessian = np.zeros((len(eta), *eta.shape))
        pieces: list[tuple[Likelihood, Array, slice]] = [
            (self._copula, self.both, slice(None)),
            *((r, r.present, span) for r, span in zip(self.responses, self.margins, strict=True)),
        ]
        for likelihood, present, span in pieces:
            if present[rows].any():
                among, chosen = _where(present, rows)
                values, first, second = likelihood(eta[span, among], chosen)
                loglik[among] += values
                gradient[span, among] += first
                hessian[span, span, among] += second
        return loglik, gradient, hessian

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

    def _copula(self, eta: Array, rows: Rows) -> tuple[Array, Array, Array]:
        """Return what the copula adds in rows that have both responses."""
        responses = [response.take(rows) for response in self.responses]
        places = [r.place(eta[span]) for r, span in zip(responses, self.margins, strict=True)]
        own, *arguments = spans([self.own.stop, *map(len, places)])

        def copula_loglik(*point: Array) -> Array:
            bounds = [r.ends(point[at]) for r, at in zip(responses, arguments, strict=True)]
            return self.dependence.loglik(observe(bounds), point[own])

        loglik = copula_loglik(*eta[own], *places[0], *places[1])
        outer, outer_bend = self.dependence.differentiate(
            copula_loglik, eta[own], *places[0], *places[1]
        )
        # How fast each predictor moves each of the copula's arguments.
        rates = np.zeros((len(eta), *outer.shape))
        rates[own, own] = np.eye(own.stop)[:, :, None]
        hessian = np.zeros((len(eta), *eta.shape))
        for response, span, at in zip(responses, self.margins, arguments, strict=True):
            rates[span, at], bends = response.place_derivatives(eta[span])
            hessian[span, span] = np.einsum("jkan,an->jkn", bends, outer[at])
        hessian += np.einsum("jbn,kbn->jkn", np.einsum("jan,abn->jbn", rates, outer_bend), rates)
        return loglik, np.einsum("kan,an->kn", rates, outer), hessian


def _where(present: Array, rows: Rows) -> tuple[Rows, Rows]:
    """Return the rows of a block that are present: their places in the block, and in the data."""
    if (inside := present[rows]).all():
        return slice(None), rows
    numbers = np.arange(*rows.indices(len(present))) if isinstance(rows, slice) else rows
    return np.flatnonzero(inside), numbers[inside]
