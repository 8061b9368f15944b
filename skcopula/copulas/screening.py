"""The fits of many candidates to one sample or many, from their tables.

Each candidate's tabulated likelihood is searched without touching the rows. One pass over the rows
then scores the result, and checks the table.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from skcopula._interface.types import Array
from skcopula._numerics.newton import Matrix
from skcopula.copulas.fitting import ROUGH, CopulaFit, climb, fit_at, fit_copula
from skcopula.copulas.observed import Sample
from skcopula.copulas.surfaces import climb_surfaces, highest_on_grid, slacks
from skcopula.copulas.tables import N_TERMS, has_table, moments, table
from skcopula.families import Copula, Family, get_family
from skcopula.families.rotation import quietly

Key = tuple[str, int]  # the name of a family, and a rotation


class _Problem(NamedTuple):
    """A rotation of some family, to be fitted to the sample of a number."""

    sample: int
    rotation: int
    sign: int  # -1 if the table sees the sample with its second column reflected
    mirrored: bool  # whether the first parameter has the opposite sign in the table


class Guess(NamedTuple):
    """A candidate's peak according to its table."""

    family: Family
    problem: _Problem
    places: list[float]
    bends: Matrix  # the curvature there
    loglik: float
    slack: float  # if the table misses the log-likelihood by less, the peak needs no search

    def ceiling(self, sample: Sample) -> float:
        """Return a log-likelihood that the candidate is not expected to reach."""
        return self.loglik + 0.05 + 5e-5 * sample.total_weight + 0.01 * abs(self.loglik)

    def fit(self, sample: Sample, tolerance: float) -> CopulaFit:
        """Score the guess on the rows, and climb further unless it is good enough."""
        if not self.slack > 0 and len(self.family.starts(0.5)) > 1:
            # Where a table is rough, it cannot tell which of a family's peaks is the highest.
            return fit_copula(sample, self.family, self.problem.rotation, tolerance)
        copula, (x, curvature) = Copula(self.family, self.problem.rotation), self._coordinates()
        if tolerance >= ROUGH and self.slack > 0:
            fit = fit_at(sample, copula, x, curvature)
            if abs(fit.loglik - self.loglik) < self.slack:
                return fit
        return climb(sample, copula, x, curvature, tolerance)

    def _coordinates(self) -> tuple[list[float], Matrix]:
        """Return the peak and its curvature on the scales of a search on the rows."""
        found = (axis.at(self.places[i]) for i, axis in enumerate(table(self.family).axes))
        x, slopes = map(list, zip(*found, strict=True))
        if self.problem.mirrored:
            x[0], slopes[0] = -x[0], -slopes[0]
        axes = range(len(x))
        return x, [[self.bends[i][j] / (slopes[i] * slopes[j]) for j in axes] for i in axes]


@quietly
def guess_fits(
    samples: Sequence[Sample],
    candidates: Sequence[list[tuple[Any, int]]],
    charges: Sequence[float] | None = None,
) -> list[dict[Key, Guess | None]]:
    """Return the peaks that the tables can find.

    Parameters
    ----------
    samples : sequence of Sample
    candidates : sequence of lists of (family, rotation)
        For each sample.
    charges : sequence of float, optional
        For each sample, the log-likelihood that a parameter must gain. Give them if only the
        winner matters, and the candidates that cannot win get None.

    Returns
    -------
    list of dict
        For each sample. They leave out families without a table and peaks beyond one, and are
        empty for samples with intervals.
    """
    guesses: list[dict[Key, Guess | None]] = [{} for _ in samples]
    by_family, means = _problems(samples, candidates)
    problems = [(family, one) for family, own in by_family.items() for one in own]
    if not problems:
        return guesses
    series, starts, heights = _surfaces(by_family, means)
    which = np.array([one.sample for _, one in problems])
    totals, n_rows = np.array([(one.total_weight, one.n_rows) for one in samples])[which].T
    rows = np.arange(len(problems))
    if charges is not None:
        for family, one in problems:
            guesses[one.sample][family.name, one.rotation] = None
        costs = np.take(charges, which) * [len(family.parameters) for family, _ in problems]
        merits = heights * totals - costs
        missed = 0.1 + totals * (1e-3 + 0.03 * np.abs(heights))  # the most that the grid loses
        # A peak at the strong end of a table may be any amount higher beyond it.
        beyond = (starts == 1).any(axis=1) & (heights > 0.5)
        rows = np.flatnonzero((merits + missed > _best_rivals(merits, which, candidates)) | beyond)
    tolerances = 2 * ROUGH / np.maximum(totals, n_rows)[rows]
    peaks = _peaks(series[rows], starts[rows], totals[rows], tolerances)
    for row, (places, bends, loglik, own) in zip(rows.tolist(), peaks, strict=True):
        family, one = problems[row]
        axes, key = table(family).axes, (family.name, one.rotation)
        guesses[one.sample][key] = Guess(family, one, places, bends, loglik, min(own[: len(axes)]))
        if places[0] in axes[0].stops or places[len(axes) - 1] in axes[-1].stops:
            del guesses[one.sample][key]
    return guesses


def _best_rivals(merits: Array, which: Array, candidates: Sequence[list[tuple[Any, int]]]) -> Array:
    """Return, for each problem, the highest merit in its sample. Independence has a merit of 0."""
    has_independence = [any(one.name == "independence" for one, _ in own) for own in candidates]
    best = np.where(has_independence, 0.0, -np.inf)
    np.maximum.at(best, which, merits)
    return best[which]


def _peaks(series: Array, starts: Array, totals: Array, tolerances: Array) -> Iterator[tuple]:
    """Yield each surface's peak, with its curvature, its log-likelihood and its slacks."""
    top = climb_surfaces(series, starts, tolerances / 20)
    leeway = slacks(series, top, tolerances) * totals[:, None]
    parts = top.places, top.curvatures, top.heights * totals, leeway
    return zip(*(part.tolist() for part in parts), strict=True)


def _problems(
    samples: Sequence[Sample], candidates: Sequence[list[tuple[Any, int]]]
) -> tuple[dict[Family, list[_Problem]], dict[tuple[int, int], Any]]:
    """Return the problems that suit each family's table, and the moments by sample and sign."""
    by_family: dict[Family, list[_Problem]] = {}
    means: dict[tuple[int, int], Array | None] = {}
    for i, (sample, own) in enumerate(zip(samples, candidates, strict=True)):
        # A worker is sent new copies of the families, which would each get a table.
        suited = [(get_family(one.name), rotation) for one, rotation in own if has_table(one.name)]
        n_params = sum(len(family.parameters) for family, _ in suited)
        if n_params < 2 or sample.observations.kinds is not None:  # one is found sooner on the rows
            continue
        for family, rotation in suited:
            sign = -1 if rotation in (90, 270) else 1
            mirrored = family.symmetric and sign * sample.correlation < 0
            sign = -sign if mirrored else sign
            if (i, sign) not in means:
                means[i, sign] = moments(sample, sign)
            if means[i, sign] is not None:
                by_family.setdefault(family, []).append(_Problem(i, rotation, sign, mirrored))
    return by_family, means


def _surfaces(
    by_family: dict[Family, list[_Problem]], means: dict[tuple[int, int], Array]
) -> tuple[Array, Array, Array]:
    """Return each problem's log-likelihood per row: as a series, and where it is best on a grid."""
    n, first = sum(map(len, by_family.values())), 0
    series, starts, heights = np.zeros((n, N_TERMS, N_TERMS)), np.empty((n, 2)), np.empty(n)
    for family, problems in by_family.items():
        seen: dict[tuple[int, int], int] = {}
        which = [seen.setdefault((one.sample, one.sign), len(seen)) for one in problems]
        turned = [int(one.rotation in (90, 180)) for one in problems]
        own = table(family).series(np.array([means[key] for key in seen]))[turned, which]
        rows, first = slice(first, first + len(own)), first + len(own)
        series[rows, :, : own.shape[-1]] = own
        starts[rows], heights[rows] = highest_on_grid(own)
    return series, starts, heights
