"""A family's log-density as a polynomial in the data and in its parameters.

The log-likelihood is a sum over rows. If the log-density is a Chebyshev series in the rows, that
sum needs only the sums of the Chebyshev polynomials, the *moments*, which all families share. One
matrix product then gives the log-likelihood as a series in the parameters, for any number of rows.

Rows are placed by their normal scores, along the diagonal and across it. The distance across is on
a logarithmic scale, so that one table resolves the narrow ridge of strong dependence too.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from skcopula._interface.types import Array
from skcopula.copulas.fitting import at_coordinates, search_box, to_coordinates
from skcopula.copulas.observed import Sample
from skcopula.families import FAMILIES, Copula, Family, Probability
from skcopula.families.rotation import quietly

N_TERMS = 23  # along each parameter
_N_ALONG, _N_ACROSS = 26, 15
_ALONG, _ACROSS = 4.8, 8.0  # the greatest mean of a row's two scores, and their greatest difference
_BEND, _RIDGE = 8.0, 0.3  # the mean and the difference beyond which the scales are compressed
_STRONGEST_TAU = 0.93
_CROWDING = 0.04  # nodes are densest this near to independence, where likelihoods bend most

_EVEN_AND_ODD = np.array([[1.0, 1.0], [1.0, -1.0]])
_SQUEEZED = _ALONG / np.hypot(_ALONG, _BEND)
_WIDEST = np.log1p((_ACROSS / _RIDGE) ** 2)


class Axis(NamedTuple):
    """The map from places between -1 and 1 to a parameter's coordinates in the search."""

    low: float
    high: float
    width: float
    stops: tuple[int, ...]  # the ends, -1 and 1, that a search on the rows could pass

    def at(self, place: float) -> tuple[float, float]:
        """Return the coordinate of a place, which is exact at the ends, and the map's slope."""
        first, last = math.asinh(self.low / self.width), math.asinh(self.high / self.width)
        angle = first + (last - first) * (place + 1) / 2
        inner = self.width * math.sinh(angle)
        coordinate = self.low if place == -1 else self.high if place == 1 else inner
        return coordinate, self.width * math.cosh(angle) * (last - first) / 2


class Table(NamedTuple):
    """The series of a family's log-density, and the scales of its parameters.

    The terms in the rows are split into those of even and of odd degree along the diagonal. A
    rotation by 180° only changes the sign of the odd ones, so it needs no product of its own.
    """

    coefficients: Array  # (2, terms in the rows, terms in the parameters)
    axes: list[Axis]

    def series(self, moments: Array) -> Array:
        """Return the log-likelihoods per row of n samples, as (2, n, terms, terms or 1).

        The first axis is for the samples as they are, and rotated by 180°.
        """
        parts = (moments.swapaxes(0, 1) @ self.coefficients).reshape(2, -1)
        return (_EVEN_AND_ODD @ parts).reshape(2, len(moments), N_TERMS, -1)


@cache
def has_table(name: str) -> bool:
    """Tell whether a family has one or two parameters, and treats its two columns alike."""
    family = FAMILIES.get(name)
    if family is None or len(family.parameters) not in (1, 2):
        return False
    # On a bound of a signed family, such as FGM, the density is 0 or infinite in a corner.
    first = family.parameters[0]
    bounded = family.signed and first.upper in first.limits
    return type(family).transpose is Family.transpose and not bounded


@cache
@quietly
def table(family: Family) -> Table:
    """Tabulate a family from independence to `_STRONGEST_TAU`, which takes up to 30 ms."""
    strong, weak = (
        np.max([to_coordinates(family, start) for start in family.starts(tau)], axis=0)
        for tau in (_STRONGEST_TAU, 0.5)
    )
    axes = []
    for low, high, far, near in zip(*search_box(family), strong, weak, strict=True):
        # A parameter whose start does not grow with tau is a shape, and may lie anywhere.
        top = min(float(far), high) if far > near else high
        bottom, width = low, _CROWDING
        if low == -high:  # negative dependence is looked up in the mirror image, if there is one
            bottom, width = -top / 3 if family.symmetric else -top, top
        axes.append(Axis(bottom, top, width, (-1,) * (bottom > low) + (1,) * (top < high)))
    places = chebyshev.chebpts2(N_TERMS)
    nodes = np.meshgrid(*([axis.at(x)[0] for x in places] for axis in axes), indexing="ij")
    copulas = at_coordinates(Copula(family), [node.reshape(-1, 1) for node in nodes])
    along, across = chebyshev.chebpts1(_N_ALONG), chebyshev.chebpts1(_N_ACROSS)
    logs = copulas.logpdf(*_rows_at(along, across)).reshape(*nodes[0].shape, _N_ALONG, _N_ACROSS)
    for x in (*[places] * len(axes), along, across):  # each turn moves its axis to the end
        logs = np.tensordot(logs, np.linalg.inv(chebyshev.chebvander(x, len(x) - 1)), (0, 1))
    by_rows = np.moveaxis(logs.reshape(-1, _N_ALONG, _N_ACROSS), 0, -1)
    return Table(_by_parity(by_rows).reshape(2, -1, nodes[0].size), axes)


def moments(sample: Sample, sign: int) -> Array | None:
    """Return the means of the polynomials over the rows, or None if a row lies beyond the tables.

    A `sign` of -1 reflects the second column first, as a rotation by 270° does.
    """
    sums = np.zeros((_N_ALONG, _N_ACROSS))
    for first, second, weights in sample.blocks:
        x, y = first.lower.normal_score, sign * second.lower.normal_score
        total = x + y
        along = total / np.sqrt((total**2 + 4 * _BEND**2) * _SQUEEZED**2)
        across = np.log(1 + (x - y) ** 2 * _RIDGE**-2) * (2 / _WIDEST) - 1
        if not max(along.max(), -along.min(), across.max()) <= 1:
            return None
        sums += _polynomials(along, _N_ALONG, 1.0) @ _polynomials(across, _N_ACROSS, weights).T
    return _by_parity(sums / sample.total_weight).reshape(2, -1)


def _by_parity(terms: Array) -> Array:
    return np.array([terms[::2], terms[1::2]])


def _rows_at(along: Array, across: Array) -> tuple[Probability, Probability]:
    """Return the rows that `moments` places at each combination of `along` and `across`."""
    mean = _BEND * along * _SQUEEZED / np.sqrt(1 - (along * _SQUEEZED) ** 2)
    half = _RIDGE * np.sqrt(np.expm1((across + 1) / 2 * _WIDEST)) / 2
    x, y = np.add.outer(mean, half).ravel(), np.subtract.outer(mean, half).ravel()
    return Probability.from_normal_score(x), Probability.from_normal_score(y)


def _polynomials(x: Array, count: int, factor: Array | float) -> Array:
    """Return the first Chebyshev polynomials at x, times a factor, as (count, len(x))."""
    values, twice = np.empty((count, len(x))), 2 * x
    values[0], values[1] = factor, factor * x
    for before, last, row in zip(values, values[1:], values[2:], strict=False):
        np.multiply(twice, last, out=row)
        row -= before
    return values
