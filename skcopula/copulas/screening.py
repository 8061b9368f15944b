"""The fits of many candidates to one sample, from their tables.

Each candidate's tabulated likelihood is searched on a grid and then by Newton's method, without
touching the rows. One pass over the rows then scores the result, and checks the table.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from skcopula._interface.types import Array
from skcopula._numerics.newton import Matrix
from skcopula.copulas.fitting import ROUGH, CopulaFit, climb, fit_at, fit_copula, search_box
from skcopula.copulas.observed import Sample
from skcopula.copulas.tables import N_TERMS, has_table, moments, table
from skcopula.families import Copula, get_family
from skcopula.families.rotation import quietly

Key = tuple[str, int]  # the name of a family, and a rotation

_GRID = np.linspace(-1, 1, 81)  # the places at which each parameter is tried first
_LONGEST_STEP, _MOST_STEPS = 0.1, 6
_TABLE_ERROR = 1e-3  # a bound on the error of a peak's log-likelihood per row

_DEGREES = np.arange(N_TERMS)
_ON_GRID = chebyshev.chebvander(_GRID, N_TERMS - 1)
# The matrix from the polynomials' values to these and their first two derivatives.
_DERIVATIVES = np.hstack(
    [np.pad(chebyshev.chebder(np.eye(N_TERMS), m), ((0, m), (0, 0))) for m in range(3)]
)


class Guess(NamedTuple):
    """A candidate's peak according to its table."""

    copula: Copula  # without parameters
    coordinates: list[float]
    curvature: Matrix
    loglik: float
    slack: float  # if the table misses the log-likelihood by less, the peak needs no search

    def ceiling(self, sample: Sample) -> float:
        """Return a log-likelihood that the candidate is not expected to reach."""
        return self.loglik + 0.1 + _TABLE_ERROR * sample.total_weight

    def fit(self, sample: Sample, tolerance: float) -> CopulaFit:
        """Score the guess on the rows, and climb further unless it is good enough."""
        family = self.copula.family
        if not self.slack > 0 and len(family.starts(0.5)) > 1:
            # Where a table is rough, it cannot tell which of a family's peaks is the highest.
            return fit_copula(sample, family, self.copula.rotation, tolerance)
        if tolerance >= ROUGH and self.slack > 0:
            fit = fit_at(sample, self.copula, self.coordinates, self.curvature)
            if abs(fit.loglik - self.loglik) < self.slack:
                return fit
        return climb(sample, self.copula, self.coordinates, self.curvature, tolerance)


class _Surface(NamedTuple):
    """A candidate's log-likelihood per row, as a Chebyshev series in its table's places."""

    copula: Copula
    mirrored: bool  # whether the first parameter has the opposite sign in the table
    series: Array
    start: list[float]  # the highest place on the grid


@quietly
def guess_fits(sample: Sample, candidates: list[tuple[Any, int]]) -> dict[Key, Guess]:
    """Return the peaks that the tables can find.

    Parameters
    ----------
    sample : Sample
    candidates : list of (family, rotation)

    Returns
    -------
    dict
        It leaves out families without a table and peaks beyond one, and is empty for intervals.
    """
    wanted: dict[str, list[int]] = {}
    for family, rotation in candidates:
        if has_table(family):
            wanted.setdefault(family.name, []).append(rotation)
    n_params = sum(len(get_family(name).parameters) * len(wanted[name]) for name in wanted)
    if n_params < 2 or sample.observations.kinds is not None:  # one is found sooner on the rows
        return {}
    surfaces = _surfaces(sample, wanted)
    return _guesses(sample, surfaces) if surfaces else {}


def _surfaces(sample: Sample, wanted: dict[str, list[int]]) -> list[_Surface]:
    """Return the surfaces of the rotations that are wanted of each family."""
    by_sign: dict[int, Array | None] = {}
    surfaces = []
    for name, rotations in wanted.items():
        family, pairs = get_family(name), {}
        for rotation in rotations:
            copula = Copula(family, rotation)
            mirrored = family.symmetric and copula.sign * sample.correlation < 0
            if (sign := -copula.sign if mirrored else copula.sign) not in by_sign:
                by_sign[sign] = moments(sample, sign)
            if (found := by_sign[sign]) is None:
                continue
            if sign not in pairs:
                pairs[sign] = table(family).series(found)
            series = pairs[sign][int(rotation in (90, 180))]
            start = _highest(series, len(family.parameters))
            surfaces.append(_Surface(copula, mirrored, series, start))
    return surfaces


def _highest(series: Array, n_params: int) -> list[float]:
    """Return the place on the grid where a series is highest."""
    values = _ON_GRID @ (series @ _ON_GRID.T if n_params == 2 else series[:, :1])
    return [_GRID.item(i) for i in divmod(int(values.argmax()), values.shape[1])]


def _guesses(sample: Sample, surfaces: list[_Surface]) -> dict[Key, Guess]:
    """Climb the surfaces, and express their peaks in the coordinates of a search on the rows."""
    series, n = np.array([one.series for one in surfaces]), sample.total_weight
    tolerance = 2 * ROUGH / max(n, sample.n_rows)
    top = _climb(series, np.array([one.start for one in surfaces]), tolerance)
    columns = top.places, top.curvatures, top.heights * n, _slacks(series, top, tolerance) * n
    guesses = {}
    for surface, places, bends, loglik, slacks in zip(
        surfaces, *(column.tolist() for column in columns), strict=True
    ):
        if located := _locate(surface, places):
            (x, slopes), copula = located, surface.copula
            axes, slack = range(len(x)), min(slacks[: len(x)])
            curvature = [[bends[i][j] / (slopes[i] * slopes[j]) for j in axes] for i in axes]
            guesses[copula.name, copula.rotation] = Guess(copula, x, curvature, loglik, slack)
    return guesses


class _Points(NamedTuple):
    """A point on each of n surfaces."""

    places: Array  # (n, 2)
    heights: Array  # (n,)
    curvatures: Array  # (n, 2, 2)
    push: Array  # (n, 2): the slope towards a bound that holds the parameter, or else 0
    slopes: Array  # (n, 2): the slope left along each parameter, if a free other one follows it
    bends: Array  # (n, 2): the curvature along that ridge


def _climb(series: Array, places: Array, tolerance: float) -> _Points:
    """Take Newton steps on all surfaces at once.

    The package's general method would take longer than the rest of a small selection. The starts
    are close enough to need none of its safeguards, and `_slacks` rejects a search that fails.
    """
    for _ in range(_MOST_STEPS):
        heights, gradients, curvatures = _expand(series, places)
        held = (np.abs(places) == 1) & (places * gradients >= 0)
        bends = curvatures.diagonal(axis1=1, axis2=2)
        follows = np.where(held, 0, curvatures[:, 0, 1:] / np.abs(bends))[:, ::-1]
        slopes = (gradients - follows * gradients[:, ::-1]) * ~held
        bends = np.maximum(bends - follows * curvatures[:, 0, 1:], 1e-12)
        points = _Points(places, heights, curvatures, held * np.abs(gradients), slopes, bends)
        steps = slopes / bends
        if not (steps * slopes).max() > tolerance / 20:
            break
        steps /= np.maximum(np.abs(steps).max(axis=1, keepdims=True) / _LONGEST_STEP, 1)
        places = np.minimum(np.maximum(places + steps, -1), 1)
    return points


def _slacks(series: Array, top: _Points, tolerance: float) -> Array:
    """Return the error of height that each peak can bear along each axis, which may be 0.

    An error in the slope moves a peak, and so loses some height. A series' error is a wave about
    as fast as its last term, so its slope is judged twice: by that of the last two terms, and
    later by its height on the rows.
    """
    last = series.copy()
    last[:, :-2, :-2] = 0
    bearable = np.sqrt(2 * tolerance * top.bends) + top.push - np.abs(top.slopes)
    frequency = N_TERMS / np.sqrt(1 - top.places**2 + N_TERMS**-2)
    slacks = bearable * (np.abs(_expand(last, top.places)[1]) < bearable) / frequency
    return slacks


def _locate(surface: _Surface, places: list[float]) -> tuple[list[float], list[float]] | None:
    """Return a point's coordinates and their slopes, or None if it is where the table stops."""
    family, coordinates, slopes = surface.copula.family, [], []
    for axis, place, *limits in zip(table(family).axes, places, *search_box(family), strict=False):
        coordinate, slope = axis.at(place)
        if abs(place) == 1 and coordinate not in limits:
            return None
        coordinates.append(coordinate)
        slopes.append(slope)
    if surface.mirrored:
        coordinates[0], slopes[0] = -coordinates[0], -slopes[0]
    return coordinates, slopes


def _expand(series: Array, places: Array) -> tuple[Array, Array, Array]:
    """Return the value, the gradient and minus the Hessian of each series at its own point."""
    terms = np.cos(np.arccos(places).reshape(-1, 1) * _DEGREES)
    bases = (terms @ _DERIVATIVES).reshape(-1, 2, 3, N_TERMS)
    # Element 3 i + j is the derivative of order i in the first place and j in the second.
    orders = (bases[:, 0] @ series @ bases[:, 1].swapaxes(1, 2)).reshape(-1, 9)
    return orders[:, 0], orders[:, 3:0:-2], -orders.take([6, 4, 4, 2], axis=1).reshape(-1, 2, 2)
