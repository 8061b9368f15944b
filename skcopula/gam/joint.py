"""The joint fit of a copula and its two margins."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from skcopula._interface.types import Array
from skcopula._record.memory import DatedRows
from skcopula.families import Family
from skcopula.gam.copula_start import CopulaStage
from skcopula.gam.dependence import Dependence, Rotation
from skcopula.gam.joint_likelihood import JointLikelihood
from skcopula.gam.predictors import linear_predictors
from skcopula.gam.response import Bounds, Response
from skcopula.smoothing import (
    Design,
    PenalizedFit,
    Smoothing,
    allow_for_memory,
    fit_penalized,
    fixed_smoothing,
    max_steps,
    spans,
)

# A joint fit has run away if 1 − |τ| falls below this share of what the separate fits left.
_RUNAWAY = 0.25


class Part(NamedTuple):
    """The designs of the copula or of one margin, and the smoothing asked for them."""

    designs: Sequence[Design]
    smoothing: Smoothing

    @property
    def fixed(self) -> Array | None:
        """The smoothing parameters, or None if they are to be chosen."""
        return fixed_smoothing(self.smoothing, sum(len(d.penalties) for d in self.designs))

    def frozen(self) -> Sequence[Design]:
        """Return the designs, with fixed penalties turned into ridges that no criterion touches."""
        if self.fixed is None:
            return self.designs
        values = iter(self.fixed)
        return [
            design._replace(
                penalties=(), ridge=design.ridge + sum(next(values) * d for d in design.penalties)
            )
            for design in self.designs
        ]


def fit_jointly(
    family: Family,
    rotation: Rotation | None,
    parts: Sequence[Part],
    responses: Sequence[Response],
    weights: Array,
    dated: DatedRows,
) -> tuple[Dependence, PenalizedFit, list[slice], list[Array]]:
    """Fit the margins alone, the copula to those, and then everything from there.

    Returns the rotated family, the fit, and for each part (the copula, then the margins) the place
    of its coefficients and its smoothing parameters.
    """
    copula = parts[0]
    shared = str(copula.smoothing) if copula.fixed is None else None
    criterion = shared or "reml"
    margins, fits, bounds = zip(
        *(
            _fit_margin(m, r, weights, shared, dated)
            for m, r in zip(parts[1:], responses, strict=True)
        ),
        strict=True,
    )
    dependence, coef, smoothing = Dependence(family, rotation or 0), np.empty(0), np.empty(0)
    if family.parameters:
        both = responses[0].present & responses[1].present
        stage = CopulaStage(bounds, copula.frozen(), weights * both, criterion)
        dependence, first = stage.best(family, rotation)
        coef, smoothing = first.coef, first.smoothing
    parts, coefs = [copula, *margins], [coef, *(fit.coef for fit in fits)]
    free = [
        values if part.fixed is None else np.empty(0)
        for part, values in zip(parts, [smoothing, *(fit.smoothing for fit in fits)], strict=True)
    ]
    likelihood = JointLikelihood(dependence, responses)
    start, smoothing = np.concatenate(coefs), np.concatenate(free)
    fit = _climb(likelihood, parts, start, smoothing, weights, criterion, dated)
    smoothings = [
        fit.smoothing[span] if part.fixed is None else part.fixed
        for part, span in zip(parts, spans(list(map(len, free))), strict=True)
    ]
    return dependence, fit, spans(list(map(len, coefs))), smoothings


def _fit_margin(
    part: Part, response: Response, weights: Array, shared: str | None, dated: DatedRows
) -> tuple[Part, PenalizedFit, Bounds]:
    """Fit a margin alone. Unless it follows the ``shared`` criterion, its smoothing is final."""
    if shared is not None and part.fixed is None and part.smoothing in ("reml", shared):
        fit = response.fit(part.designs, weights, shared, DatedRows())  # only a start
    else:
        fit = response.fit(part.designs, weights, part.smoothing, dated)
        part = Part(part.designs, fit.smoothing)
    eta = linear_predictors(part.designs, fit.coef, len(weights))
    return part, fit, response.bounds(eta)


def _climb(
    likelihood: JointLikelihood,
    parts: Sequence[Part],
    start: Array,
    smoothing: Array,
    weights: Array,
    criterion: str,
    dated: DatedRows,
) -> PenalizedFit:
    """Maximise the joint likelihood from the coefficients and smoothing of the separate fits."""
    designs = [design for part in parts for design in part.frozen()]
    steps = max_steps(likelihood.parameters)
    climb = partial(fit_penalized, likelihood, designs, start, weights=weights, max_step=steps)
    fit = climb(smoothing=criterion, smoothing_start=smoothing)
    before, after = (
        1 - likelihood.dependence.peak(linear_predictors(parts[0].designs, coef, len(weights)))
        for coef in (start, fit.coef)
    )
    # The likelihood has no upper bound: margins can bend until a few rows agree perfectly, and in
    # small samples the criterion follows them there with ever less smoothing.
    chosen: Smoothing = criterion
    if len(smoothing) and (after < _RUNAWAY * before or not fit.converged):
        fit = climb(smoothing=(chosen := smoothing))
    return allow_for_memory(fit, likelihood, designs, dated, weights, chosen, max_step=steps)
