"""The fits of many candidates to one sample, from their tables.

Each candidate's tabulated likelihood is searched on a grid and then by Newton's method, without
touching the rows. One pass over the rows then scores the result, and checks the table.
"""

from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from skcopula._interface.types import Array
from skcopula._numerics.newton import Matrix, maximise_batch
from skcopula.copulas.fitting import ROUGH, CopulaFit, climb, fit_at, search_box
from skcopula.copulas.observed import Sample
from skcopula.copulas.tables import N_TERMS, has_table, moments, table
from skcopula.families import Copula, get_family
from skcopula.families.rotation import quietly

Key = tuple[str, int]  # the name of a family, and a rotation

_GRIDS = {1: np.linspace(-1, 1, 257), 2: np.linspace(-1, 1, 65)}  # by the number of parameters
_GRID_LOSS = 1e-3  # the most log-likelihood per row by which the grid misses a peak
_LAST_STEP = 0.02  # after a step that gains less, the log-likelihood is within about 0.0002


class Guess(NamedTuple):
    """A candidate's peak according to its table."""

    copula: Copula  # without parameters
    coordinates: list[float]
    curvature: Matrix
    loglik: float
    slack: float  # if the table misses the log-likelihood by less, the peak needs no search

    def fit(self, sample: Sample, tolerance: float) -> CopulaFit:
        """Score the guess on the rows, and climb further unless it is good enough."""
        if tolerance >= ROUGH and self.slack > 0:
            fit = fit_at(sample, self.copula, self.coordinates, self.curvature)
            if abs(fit.loglik - self.loglik) < self.slack:
                return fit
        return climb(sample, self.copula, self.coordinates, self.curvature, tolerance)


class _Surface(NamedTuple):
    """A candidate's log-likelihood per row, as a Chebyshev series in its table's places."""

    key: Key
    copula: Copula
    mirrored: bool  # whether the first parameter has the opposite sign in the table
    series: Array
    start: list[float]  # the highest place on the grid
    height: float


@quietly
def guess_fits(
    sample: Sample, candidates: list[tuple[Any, int]], charge: float | None = None
) -> tuple[dict[Key, Guess], set[Key]]:
    """Return the peaks that the tables can find.

    Parameters
    ----------
    sample : Sample
    candidates : list of (family, rotation)
    charge : float, optional
        The log-likelihood that a parameter must gain, if only the winner matters.

    Returns
    -------
    guesses : dict
        It leaves out families without a table and peaks beyond one, and is empty for intervals.
    hopeless : set
        With a `charge`, the candidates that cannot win. They have no guess.
    """
    wanted: dict[str, list[int]] = {}
    for family, rotation in candidates:
        if has_table(family):
            wanted.setdefault(family.name, []).append(rotation)
    n_params = sum(len(get_family(name).parameters) * len(wanted[name]) for name in wanted)
    if n_params < 2 or sample.observations.kinds is not None:  # one is found sooner on the rows
        return {}, set()
    surfaces, hopeless = _surfaces(sample, wanted), set()
    if charge is not None and surfaces:
        merits = [one.height * sample.total_weight - charge * one.series.ndim for one in surfaces]
        least = max(merits) - 0.2 - _GRID_LOSS * sample.total_weight
        rows = zip(surfaces, merits, strict=True)
        hopeless = {one.key for one, merit in rows if merit < least and _locate(one, one.start)}
    guesses: dict[Key, Guess] = {}
    for k in N_TERMS:
        if alike := [one for one in surfaces if one.series.ndim == k and one.key not in hopeless]:
            guesses |= _climb_together(sample, alike)
    return guesses, hopeless


def _surfaces(sample: Sample, wanted: dict[str, list[int]]) -> list[_Surface]:
    """Return the surfaces of the rotations that are wanted of each family."""
    by_sign, surfaces = cache(partial(moments, sample)), []
    for name, rotations in wanted.items():
        family, found, rows = get_family(name), [], []
        for rotation in rotations:
            copula = Copula(family, rotation)
            mirrored = family.symmetric and copula.sign * sample.correlation < 0
            if (both := by_sign(-copula.sign if mirrored else copula.sign)) is not None:
                found.append(((name, rotation), copula, mirrored))
                rows.append(both[int(rotation in (90, 180))])
        if not rows:
            continue
        k = len(family.parameters)
        series = (np.array(rows) @ table(family).coefficients).reshape(-1, *[N_TERMS[k]] * k)
        heights = series @ _on_grid(k)
        heights = _on_grid(k).T @ heights if k == 2 else heights
        for candidate, own, values in zip(found, series, heights, strict=True):
            best = int(values.argmax())
            start = [_GRIDS[k][i] for i in divmod(best, len(values))[-k:]]
            surfaces.append(_Surface(*candidate, own, start, values.flat[best]))
    return surfaces


def _climb_together(sample: Sample, surfaces: list[_Surface]) -> dict[Key, Guess]:
    """Climb surfaces that have the same number of parameters, from their best grid points."""
    series, k = np.array([one.series for one in surfaces]), surfaces[0].series.ndim
    size = max(sample.total_weight, sample.n_rows)
    peaks = maximise_batch(
        lambda places, which: _expand(series[which], places),
        [one.start for one in surfaces],
        ([-1.0] * k, [1.0] * k),
        _LAST_STEP / size,
        derivatives=True,
    )
    places = np.array([peak.ahead for peak in peaks])
    heights, curvatures, slacks = _appraise(series, places, 2 * ROUGH / size)
    rows = zip(surfaces, peaks, curvatures.tolist(), heights.tolist(), slacks.tolist(), strict=True)
    guesses, n = {}, sample.total_weight
    for surface, peak, bends, height, slack in rows:
        # Where a table is rough, it cannot tell which of a family's peaks is the highest.
        doubtful = not slack > 0 and len(surface.copula.family.starts(0.5)) > 1
        if peak.converged and not doubtful and (located := _locate(surface, peak.ahead)):
            x, slopes = located
            curvature = [
                [bends[i][j] / (slopes[i] * slopes[j]) for j in range(k)] for i in range(k)
            ]
            guesses[surface.key] = Guess(surface.copula, x, curvature, height * n, slack * n)
    return guesses


def _appraise(series: Array, places: Array, tolerance: float) -> tuple[Array, Array, Array]:
    """Return each peak's height, its curvature, and the error of height that it can bear.

    An error in the slope moves a peak, and so loses some height. A series' error is a wave about
    as fast as its last term, so its slope is judged twice: by that of the last two terms, and
    later by its height on the rows.
    """
    (n, k), n_terms = places.shape, series.shape[-1]
    twice = np.concatenate([series, series])
    twice[n:, *[slice(-2)] * k] = 0
    heights, slopes, hessians = _expand(twice, np.concatenate([places, places]))
    curvatures, held = -hessians[:n], np.abs(places) == 1
    bends = curvatures.diagonal(axis1=1, axis2=2)
    if k == 2:  # along a ridge, the other parameter follows unless it is on a bound
        bends = bends - np.where(held, 0, curvatures[:, 0, 1:] ** 2 / np.abs(bends))[:, ::-1]
    bearable = np.sqrt(2 * tolerance * np.maximum(bends, 0)) + held * places * slopes[:n]
    frequency = n_terms / np.sqrt(1 - places**2 + n_terms**-2)
    slacks = (bearable * (np.abs(slopes[n:]) < bearable) / frequency).min(axis=1)
    return heights[:n], curvatures, slacks


def _locate(surface: _Surface, places: list[float]) -> tuple[list[float], list[float]] | None:
    """Return a point's coordinates and their slopes, or None if it is where the table stops."""
    family, coordinates, slopes = surface.copula.family, [], []
    for axis, place, *limits in zip(table(family).axes, places, *search_box(family), strict=True):
        coordinate, slope = axis.at(place)
        if abs(place) == 1 and coordinate not in limits:
            return None
        coordinates.append(coordinate)
        slopes.append(slope)
    if surface.mirrored:
        coordinates[0], slopes[0] = -coordinates[0], -slopes[0]
    return coordinates, slopes


def _expand(series: Array, places: Array) -> tuple[Array, Array, Array]:
    """Return the value, the gradient and the Hessian of each series at its own point."""
    (n, k), n_terms = places.shape, series.shape[-1]
    terms = np.cos(np.arccos(places).reshape(-1, 1) * np.arange(n_terms))
    bases = (terms @ _derivatives(n_terms)).reshape(n, k, 3, n_terms)
    if k == 1:
        orders = bases[:, 0] @ series[..., None]
        return orders[:, 0, 0], orders[:, 1], orders[:, 2:]
    # Element 3 i + j is the derivative of order i in the first place and j in the second.
    orders = (bases[:, 0] @ series @ bases[:, 1].swapaxes(1, 2)).reshape(n, 9)
    return orders[:, 0], orders[:, 3:0:-2], orders.take([6, 4, 4, 2], axis=1).reshape(n, 2, 2)


@cache
def _derivatives(n_terms: int) -> Array:
    """Return the matrix from the polynomials' values to these and their first two derivatives."""
    units = np.eye(n_terms)
    return np.hstack([np.pad(chebyshev.chebder(units, m), ((0, m), (0, 0))) for m in range(3)])


@cache
def _on_grid(k: int) -> Array:
    return chebyshev.chebvander(_GRIDS[k], N_TERMS[k] - 1).T.copy()
