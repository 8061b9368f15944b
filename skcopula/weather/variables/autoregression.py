"""A seasonal vector autoregression in which each column reads only a few others.

The columns are taken in a fixed sequence. Each is regressed on the last days of its *parents*, and
on the same day of those that come before it. Any such regressions make a valid joint model, and
its cost grows only as the number of columns.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from skcopula._interface.types import Array
from skcopula.weather.seasons import day_basis
from skcopula.weather.span import Record, TimeSpan
from skcopula.weather.variables.regression import NORMAL, Drivers, curve, predict, regress

_LEVEL_DAYS = 365
_TOLERANCE, _MOST_SWEEPS, _DRAWING_SWEEPS = 3e-3, 300, 12


class Terms(NamedTuple):
    """The regressions as the kernels take them."""

    starts: Array
    reach: Array
    coefs: Array


def fit_regression(
    record: Record,
    j: int,
    target: Array,
    parents: dict[int, tuple[Array, range]],
    n_harmonics: int,
) -> dict[str, Any]:
    """Regress column j on some lags of the scores of its parents, itself among them."""
    drivers: Drivers = {}
    for i, (scores, lags) in parents.items():
        if i == j or 0 in lags:
            drivers[f"level_{i}"] = _level(scores), 0
        padded = np.append(np.full(lags[-1], np.nan), scores)
        for lag in lags:
            seasonal = min(n_harmonics, int(lag <= 1 and (i == j or len(lags) > 1)))
            drivers[f"score_{i}_{lag}"] = padded[lags[-1] - lag :][: len(scores)], seasonal
    season = {"season": (np.ones(len(record)), min(n_harmonics, 2))}
    return regress(target, record, drivers, season, record.names[j])


@dataclass(frozen=True, eq=False)
class Autoregression:
    """A view of the ``order``, the ``sequence`` and each column's `fit_regression`.

    The regressions include the mean score of the year before, so that a trend or a warm year does
    not pass for persistence between days. Only `log_density` uses that term; elsewhere the slow
    part takes its place.
    """

    fitted: dict[str, Any]

    def simulate(self, day: Array, past: Array | None, rng: np.random.Generator) -> Array:
        """Return the last `order` days of the past, followed by new ones."""
        shocks = rng.standard_normal((len(day), self._n_columns)) * self._spreads.take(day, axis=0)
        return self._run(day, np.full(shocks.shape, np.nan), shocks, past).T

    def log_density(self, span: TimeSpan, scores: Array, side: Array) -> Array:
        """Return each score's log-density, or NaN if it or its own last days are missing.

        A score with a `side` lies beyond its value, and gets the log-probability of that. As a
        parent it counts as its mean, and a missing one as its prediction.
        """
        known, order = ~np.isnan(scores), self.fitted["order"]
        typical = beyond(scores, side, None)
        shocks = np.zeros(scores.T.shape)
        filled = self._run(span.day, typical.T, shocks).T[:, order:]
        levels = {f"level_{i}": (_level(row), 0) for i, row in enumerate(filled)}
        spreads, densities = self._spreads.T.take(span.day, axis=1), np.empty(scores.shape)
        for j, fit in enumerate(self.fitted["regressions"]):
            of_levels = {name: coef for name, coef in fit["mean"].items() if name in levels}
            mean = filled[j] - shocks[:, j] + predict(of_levels, span, levels)
            variance = spreads[j] ** 2
            for i, lag, coef in self._terms_of(fit):
                if lag == 0 and not known[i].all():
                    variance = variance + ~known[i] * (curve(coef)[span.day] * spreads[i]) ** 2
            densities[j] = NORMAL.logpdf(scores[j], mean, np.sqrt(variance))
            if (on := side[j] != 0).any():
                gap = (side[j] * (mean - scores[j]) / np.sqrt(variance))[on]
                densities[j, on] = special.log_ndtr(gap)
        for lag in range(1, order + 1):
            densities[:, :lag] = np.nan
            densities[:, lag:][~known[:, :-lag]] = np.nan
        return densities

    def complete(
        self, day: Array, scores: Array, limits: Array, side: Array, rng: Any = None
    ) -> Array:
        """Fill the gaps given all other scores, with draws or, without `rng`, with means.

        Scores with a `side` are first guesses beyond their `limits`, and are drawn again too.
        """
        from skcopula.weather.variables.kernels import sweep

        gaps, order = np.isnan(scores).T.ravel(), self.fitted["order"]
        cells, censored = np.flatnonzero(gaps), rng is not None and side.any()
        if not len(cells) and not censored:
            return scores
        precisions, waves = (self._spreads**-2).take(day, axis=0).ravel(), day_basis(1)[day]
        # A free run, plus the mean of the gaps given the record's departures from it, is a draw.
        free = np.zeros(scores.T.shape)
        if rng is not None and len(cells):
            free = self.simulate(day, None, rng).T[order:]
        shocks = np.zeros(free.shape)
        found = self._run(day, scores.T - free, shocks)[order:]
        arrays = found.ravel(), shocks.ravel(), precisions, waves, *self._by_parent
        for _ in range(_MOST_SWEEPS):
            if sweep(*arrays, cells, np.empty((0, 4))) < _TOLERANCE:
                break
        found += free
        if censored:
            self._run(day, found, shocks)
            cells = np.flatnonzero(gaps | side.T.astype(bool).ravel())
            sides, ends = side.T.ravel()[cells], limits.T.ravel()[cells]
            between = [np.where(sides > 0, ends, -np.inf), np.where(sides < 0, ends, np.inf)]
            for _ in range(_DRAWING_SWEEPS):
                sweep(*arrays, cells, np.column_stack([*rng.random((2, len(cells))), *between]))
        return np.where(np.isnan(scores) | (side != 0), found.T, scores)

    def _run(self, day: Array, scores: Array, shocks: Array, past: Array | None = None) -> Array:
        """Call `run_scores` on arrays with a row for each day; the result begins with the past."""
        from skcopula.weather.variables.kernels import run_scores

        order = self.fitted["order"]
        result = np.zeros((order + len(day), self._n_columns))
        result[:order], result[order:] = 0 if past is None else past.T, scores
        waves, sequence = day_basis(1).take(day, axis=0), self.fitted["sequence"]
        run_scores(result.ravel(), shocks.ravel(), waves, sequence, *self._by_child)
        return result

    @property
    def _n_columns(self) -> int:
        return len(self.fitted["regressions"])

    @cached_property
    def _spreads(self) -> Array:
        return np.exp([curve(fit["sd"]["season"]) for fit in self.fitted["regressions"]]).T.copy()

    @staticmethod
    def _terms_of(fit: dict[str, Any]) -> list[tuple[int, int, Array]]:
        """Return the parent, the lag and the coefficients of each term of a regression."""
        words = [(name.split("_"), coef) for name, coef in fit["mean"].items()]
        return [(int(w[1]), int(w[2]), coef) for w, coef in words if w[0] == "score"]

    @cached_property
    def _table(self) -> Array:
        """A row for each term: its column, its parent, its reach, and three coefficients."""
        return np.array(
            [
                [j, i, lag * self._n_columns + j - i, *coef, 0, 0][:6]
                for j, fit in enumerate(self.fitted["regressions"])
                for i, lag, coef in self._terms_of(fit)
            ]
        )

    @cached_property
    def _by_child(self) -> Terms:
        return self._grouped(self._table, 0)

    @cached_property
    def _by_parent(self) -> Terms:
        own_shocks = [[j, j, 0, -1, 0, 0] for j in range(self._n_columns)]
        return self._grouped(np.vstack([self._table, own_shocks]), 1)

    def _grouped(self, table: Array, key: int) -> Terms:
        table = table[np.argsort(table[:, key], kind="stable")]
        starts = np.searchsorted(table[:, key], np.arange(self._n_columns + 1))
        return Terms(starts, table[:, 2].astype(np.int64), table[:, 3:].copy())


def beyond(limits: Array, side: Array, rng: np.random.Generator | None) -> Array:
    """Replace each value that has a `side` by a normal draw beyond it, or by the mean of those."""
    on, result = side != 0, limits.copy()
    ends = side[on] * limits[on]
    log_tail = special.log_ndtr(-ends)
    if rng is None:
        result[on] = side[on] * np.exp(NORMAL.logpdf(ends, 0, 1) - log_tail)
    else:
        result[on] = -side[on] * special.ndtri_exp(log_tail - rng.standard_exponential(len(ends)))
    return result


def _level(scores: Array) -> Array:
    """Return the mean of the year before each day, drawn towards 0 where little of it is known."""
    sums = np.nancumsum([scores, ~np.isnan(scores)], axis=1)
    sums = np.hstack([np.zeros((2, _LEVEL_DAYS + 1)), sums[:, :-1]])
    total, count = sums[:, _LEVEL_DAYS:] - sums[:, :-_LEVEL_DAYS]
    return total / np.maximum(count, _LEVEL_DAYS / 2)
