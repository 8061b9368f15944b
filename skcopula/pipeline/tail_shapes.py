"""Keeping runaway shapes of a GEV or Pareto tail out of an interval.

From a few values the likelihood is nearly flat in the shape xi, and it has no bound where the
least of them lie close together. A rare level grows exponentially with xi, so one such fit among
the refits would set the end of an interval.
"""

from typing import NamedTuple

import numpy as np

from skcopula.margins import ParametricCDF
from skcopula.pipeline.chain import Chain

_HEAVY = 0.5  # the shape from which a tail has no variance
_ENOUGH = 30  # values, from which any fitted shape is believed
_IN_SCIPY = {"genextreme": ("c", -1), "genpareto": ("c", 1)}


class TailShape(NamedTuple):
    """The maximum-likelihood shape of one column, whose distribution was `chosen` or named."""

    column: str
    distribution: str
    xi: float
    n_values: int
    chosen: bool


Shapes = dict[tuple[int, int], TailShape]  # by stage and column


def tail_shapes(chain: Chain) -> Shapes:
    """Return the shapes that a chain's margins have fitted by maximum likelihood."""
    shapes = {}
    for k, stage in enumerate(chain.stages):
        if isinstance(margin := stage.step, ParametricCDF) and margin.method == "mle":
            for j, given in enumerate(margin.distributions_):
                name = getattr(given, "name", given)
                key, sign = _IN_SCIPY.get(name, ("xi", 1))
                if key in margin.params_[j]:
                    xi = sign * float(np.nanmean(margin.params_[j][key]))
                    shapes[k, j] = TailShape(
                        margin._names[j], name, xi, margin.n_obs_[j], margin._was_chosen(j)
                    )
    return shapes


def require_settled(shapes: Shapes) -> None:
    """Raise an error if a short record's own shape has run away, since refits would inherit it."""
    for shape in shapes.values():
        if shape.n_values < _ENOUGH and not shape.chosen and not -1 + 1e-6 < shape.xi < _HEAVY:
            tail = "has no variance" if shape.xi > 0 else "stops at the largest of them"
            raise ValueError(
                f"Column {shape.column!r} has only {shape.n_values} values, which do not settle "
                f"the shape of its tail, so there is no interval. The {shape.distribution} fit has "
                f"xi = {shape.xi:.2f}, a tail that {tail}. Use more values, such as every large "
                "storm from indices.peaks, or a distribution with a fixed shape, such as 'gumbel' "
                "for maxima. n_refits=0 takes this fit as true."
            )


def reject_runaway(refitted: Shapes, fitted: Shapes) -> None:
    """Raise an error if a refit's tail is far heavier than the fit's, and than an exponential."""
    for key, shape in refitted.items():
        if key in fitted and shape.xi > max(fitted[key].xi, 0) + _HEAVY:
            raise ValueError(f"The tail of column {shape.column!r} ran to xi = {shape.xi:.2f}.")
