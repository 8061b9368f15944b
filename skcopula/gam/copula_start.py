"""The copula fitted to fixed margins, which picks the rotation and starts the joint fit."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from scipy import special

from skcopula._interface.types import Array
from skcopula.families import Copula, Family, get_family
from skcopula.gam.dependence import Dependence, Rotation, observe
from skcopula.gam.response import Bounds
from skcopula.smoothing import (
    Design,
    PenalizedFit,
    Rows,
    constant_start,
    fit_penalized,
    max_steps,
)

_GAUSSIAN = Dependence(get_family("gaussian"), 0)


class CopulaStage:
    """Fits of a copula alone to the logits of its margins' probabilities."""

    def __init__(
        self, bounds: Sequence[Bounds], designs: Sequence[Design], weights: Array, criterion: str
    ):
        self.bounds = bounds
        self.designs = designs
        self.weights = weights
        self.criterion = criterion
        middles = [special.expit(ends).mean(axis=0)[weights > 0] for ends in bounds]
        covariance = np.cov(middles, aweights=weights[weights > 0])
        spearman = covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])
        self.rough_tau = 2 / 3 * float(spearman)

    def best(self, family: Family, rotation: Rotation | None) -> tuple[Dependence, PenalizedFit]:
        """Return the candidate with the least AIC; a ``rotation`` of None is to be chosen."""
        fits = []
        for dependence, start in self._candidates(family, rotation):
            fit = self._fit(dependence, self.designs, start)
            # A pair of rotations that uses only one of them is just that one under another link.
            if rotation is not None or not dependence.changes_sign or len(self._signs(fit)) == 2:
                fits.append((dependence, fit))
        # A fit that has not converged may still be by far the best, and the joint fit continues it.
        return min(fits, key=lambda pair: pair[1].aic)

    def _candidates(
        self, family: Family, rotation: Rotation | None
    ) -> Iterator[tuple[Dependence, Array]]:
        if isinstance(rotation, int) or (family.signed and rotation is None):
            for single in family.rotations() if rotation is None else [rotation]:
                yield from self._constant_starts(family, single)
            return
        # A Gaussian copula shows which signs occur, and where.
        pilot = self._fit(_GAUSSIAN, self.designs[:1], np.zeros(self.designs[0].matrix.shape[1]))
        pairs = [] if rotation is None else [rotation]
        if rotation is None:
            signs = self._signs(pilot)
            for single in (single for sign in signs for single in family.rotations(sign)):
                yield from self._constant_starts(family, single)
            pairs = list(product(family.rotations(1), family.rotations(-1))) * (len(signs) - 1)
        for pair in pairs:
            start = np.zeros(sum(design.matrix.shape[1] for design in self.designs))
            # Near independence the Gaussian predictor is π tau, and the others' tau to 2 tau.
            start[: len(pilot.coef)] = pilot.coef / 2
            yield Dependence(family, pair), start

    def _constant_starts(self, family: Family, rotation: int) -> Iterator[tuple[Dependence, Array]]:
        tau = Copula(family, rotation).sign * self.rough_tau
        for rough in family.starts(tau if family.signed else max(tau, 0.1)):
            # On a bound the predictor would be infinite, and the likelihood flat.
            values = [
                np.clip(value, parameter.lower + 0.02, parameter.upper - 0.02)
                for parameter, value in zip(family.parameters, rough, strict=True)
            ]
            yield (
                Dependence(family, rotation),
                constant_start(family.parameters, values, self.designs),
            )

    def _fit(self, dependence: Dependence, designs: Sequence[Design], start: Array) -> PenalizedFit:
        def likelihood(eta: Array, rows: Rows) -> tuple[Array, Array, Array]:
            observations = observe(self.bounds, rows)
            return dependence.expand(lambda *moved: dependence.loglik(observations, moved), eta)

        return fit_penalized(
            likelihood,
            designs,
            start,
            weights=self.weights,
            smoothing=self.criterion,
            max_step=max_steps(dependence.family.parameters),
        )

    def _signs(self, fit: PenalizedFit) -> list[int]:
        """Return the signs that the first predictor takes."""
        return np.unique(np.where(self.designs[0].matrix @ fit.coefs[0] < 0, -1, 1)).tolist()
