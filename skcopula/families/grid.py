"""A copula whose density is a table."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from skcopula._interface.types import Array
from skcopula.families.blend import Anchored
from skcopula.families.pair import inside, within_frechet_bounds
from skcopula.families.probability import Probability
from skcopula.families.quadrature import gauss_legendre

# Saved tables refer to these knots. They crowd at the ends, where copulas change fastest.
KNOT_SCORES = np.r_[-np.inf, np.linspace(-3.66, 3.66, 62), np.inf]
KNOTS = ndtr(KNOT_SCORES)
_STEPS = np.diff(KNOTS)
#: The integral of the tent function that is 1 at one knot and 0 at the others.
KNOT_MASSES = np.convolve(_STEPS, [0.5, 0.5])
#: A table's density is bounded, so its tails are measured at this probability, not in the limit.
TAIL_LEVEL = 0.01
#: A stronger Kendall's tau needs a ridge narrower than the space between knots.
STRONGEST_TAU = 0.93

# No bin of this width holds two knots, so a value's bin and one comparison tell its knot.
_N_BINS = 2**14
_NEXT_KNOT = np.append(KNOTS[1:-1], np.inf)
_KNOT_OF_BIN = np.searchsorted(_NEXT_KNOT, np.arange(_N_BINS + 1) / _N_BINS)

# For each knot, the integrals of the tent functions from 0 to there.
_BELOW = np.tril(np.tile(KNOT_MASSES, (len(KNOTS), 1)), -1) + np.diag(np.r_[0, _STEPS / 2])


class Terms(NamedTuple):
    """How values follow from a table along one axis: by weights at their knot and the next."""

    knot: Array
    terms: list[tuple[bool, int, Any]]  # whether the table is integrated, 0 or 1 knots on, a weight


class GridCopula(Anchored):
    """A density that is bilinear between its values at `KNOTS`, so that all integrals are exact.

    `density` has shape (n_anchors, n_knots, n_knots). Its margins must be uniform: along either
    axis, its products with `KNOT_MASSES` sum to 1.
    """

    name = "nonparametric"

    def __init__(self, density: Array, n_params: float) -> None:
        super().__init__(len(density), n_params)
        self.density = density
        self._tables: dict[tuple[bool, bool, int], Array] = {}  # copies in any season share these

    @property
    def is_on_limit(self) -> bool:
        """Whether the dependence at some anchor is as strong as a table can follow."""
        return bool(np.abs(self._taus()).max() > STRONGEST_TAU)

    def state(self) -> dict[str, Any]:
        own = {"density": self.density, "n_params": self.n_params}
        return {"family": self.name, "rotation": 0, "params": {}, **own}

    def logpdf(self, u: Any, v: Any) -> Array:
        return np.log(self._evaluate(_value_terms(u), _value_terms(v)))

    def cdf(self, u: Any, v: Any) -> Array:
        u, v = Probability.of(u), Probability.of(v)
        return within_frechet_bounds(self._evaluate(_integral_terms(u), _integral_terms(v)), u, v)

    def conditional_cdf(self, known: Any, other: Any, given: int = 0) -> Probability:
        level = self._evaluate(_value_terms(known), _integral_terms(other), given)
        return Probability.of(np.minimum(level, 1))

    def conditional_ppf(self, known: Any, p: Any, given: int = 0) -> Probability:
        level = Probability.of(p).value
        return Probability.of(self._quantiles(Probability.of(known), level, given))

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        draws = rng.random((2, n))
        draws[1] = self._quantiles(Probability.of(draws[0]), draws[1], 0)
        return inside(draws).T

    def tau(self) -> Array:
        return self._between(self._taus())

    def spearman_rho(self) -> Array:
        means = _tent_moments()[0]
        return self._between(12 * self.density @ means @ means - 3)

    def tail_dependence(self) -> Array:
        # The knots are symmetric, so the upper tail's integrals are the lower one's reversed.
        lower = _dense(_integral_terms(np.array([TAIL_LEVEL])))[0]
        tails = np.array([lower, lower[::-1]])
        return self._between(tails @ self.density @ tails.T / TAIL_LEVEL)

    def _taus(self) -> Array:
        overlap = _tent_moments()[1]
        return 4 * (self.density * (overlap @ self.density @ overlap.T)).sum(axis=(1, 2)) - 1

    def _table(self, first: bool, second: bool, given: int) -> Array:
        """Return the flat density with column `given` first, integrated along some axes."""
        if (first, second, given) not in self._tables:
            table = self.density.swapaxes(1, 2) if given else self.density
            table = _BELOW @ table if first else table
            table = table @ _BELOW.T if second else table
            self._tables[first, second, given] = table.flatten()
        return self._tables[first, second, given]

    def _evaluate(self, first: Terms, second: Terms, given: int = 0) -> Array:
        total: Any = 0.0
        cell = first.knot * len(KNOTS) + second.knot
        for anchor, share in self._neighbours():
            corner = cell + anchor * len(KNOTS) ** 2
            total = total + share * sum(
                weight
                * sum(
                    part * self._table(across, along, given)[i * len(KNOTS) + j :].take(corner)
                    for along, j, part in second.terms
                )
                for across, i, weight in first.terms
            )
        return total

    def _quantiles(self, known: Probability, p: Array, given: int) -> Array:
        from skcopula.families.grid_kernel import quantiles

        arrays = np.broadcast_arrays(self.phase * self.n_anchors, *known.through(_locate), p)
        tables = self._table(False, False, given), self._table(False, True, given)
        return quantiles(KNOTS, *tables, *(x.flatten() for x in arrays)).reshape(arrays[0].shape)


def _locate(u: Probability) -> tuple[Array, Array]:
    """Return the knot below each value, and the share of the way to the next."""
    value = u.value
    knot = _KNOT_OF_BIN.take((np.fmin(value, 1) * _N_BINS).astype(np.intp))
    knot = knot + (value > _NEXT_KNOT.take(knot))
    return knot, (value - KNOTS.take(knot)) / _STEPS.take(knot)


def _value_terms(u: Any) -> Terms:
    knot, share = Probability.of(u).through(_locate)
    return Terms(knot, [(False, 0, 1 - share), (False, 1, share)])


def _integral_terms(u: Any) -> Terms:
    knot, share = Probability.of(u).through(_locate)
    length = share * _STEPS.take(knot)
    later = length * share / 2
    return Terms(knot, [(True, 0, 1.0), (False, 0, length - later), (False, 1, later)])


def _dense(axis: Terms) -> Array:
    """Return, for each value, the weights that its terms give to the density at all knots."""
    own = np.eye(len(KNOTS))
    parts = [(_BELOW if summed else own)[axis.knot + k].T * part for summed, k, part in axis.terms]
    return np.sum(parts, axis=0).T


@cache
def _tent_moments() -> tuple[Array, Array]:
    """Return the integrals of each tent function times u, and times each one's integral to u."""
    nodes, weights = gauss_legendre(2)
    u = (KNOTS[:-1, None] + _STEPS[:, None] * nodes).ravel()
    tents = _dense(_value_terms(u)).T * np.outer(_STEPS, weights).ravel()
    return tents @ u, tents @ _dense(_integral_terms(u))
