"""Drawing rain from a fitted chain, with Gaussian fields that tie the sites within a state."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from skcopula._interface.types import Array
from skcopula.weather.calibration.pilot import Pilot
from skcopula.weather.correlation import nearest_correlation, pairwise_correlation
from skcopula.weather.hmm.days import day_terms
from skcopula.weather.hmm.em import Parameters
from skcopula.weather.span import TimeSpan

_GRID = np.linspace(-6, 6, 193)  # normal scores at which gamma quantiles are tabulated
_TRIALS = np.array([0.0, 0.4, 0.7, 0.9, 1.0])  # correlations of a field that a pilot tries
_SITES_IN_A_FULL_PILOT = 20


class Yesterday(NamedTuple):
    """All that the model remembers."""

    position: int  # of the chain, as in `kernels`
    was_wet: Array


@dataclass(frozen=True, eq=False)
class Simulator:
    """A fitted model, ready to draw rain above the threshold.

    `fields` holds the correlations (fields, sites, sites) of the scores that decide which sites
    are wet and, if amounts are modelled, how wet. With None the sites are independent in a state.
    """

    model: Parameters
    harmonics: int
    varying_emissions: bool
    rainless_months: Array
    fields: Array | None = None

    def draw(
        self, span: TimeSpan, yesterday: Yesterday | None, rng: np.random.Generator
    ) -> tuple[Array, Yesterday]:
        """Return a row of rain for each day, and what to go on from."""
        position, was_wet = yesterday or (0, np.zeros(self._n_sites, dtype=bool))
        terms, was_wet = day_terms(span, self.harmonics), was_wet.copy()
        path, position = self._walk(terms, position, rng)
        scores = np.empty((0, 0, 0), np.float32)
        if self.fields is not None:
            scores = self._noise(len(span), self._n_sites, rng) @ self._roots
        return self._emit(span, terms, path, was_wet, scores, rng), Yesterday(position, was_wet)

    def matched(self, pilot: Pilot, targets: Array) -> "Simulator":
        """Return a copy under which wet days, and amounts, have the correlations `targets`.

        A pair's correlation depends on its own entry of a field alone. So the pilot gives all
        pairs the same entry, at a few levels, and each pair's is found by interpolation.
        """
        fields: list[Array] = []
        for target in targets[: self._n_fields]:
            roots = [np.linalg.cholesky(field).T for field in fields]
            curves = np.mean(list(self._trials(pilot, roots)), axis=0)
            fields.append(nearest_correlation(_level_of(target, curves)))
        return replace(self, fields=np.array(fields))

    def _trials(self, pilot: Pilot, roots: list[Array]) -> Iterator[list[Array]]:
        """Yield, for each run, the correlations at each trial level of the next field."""
        record, n_sites, which = pilot.record, self._n_sites, len(roots)
        weights = record.weights * ~np.isnan(record.values).all(axis=1)
        terms = day_terms(record, self.harmonics)
        # Wet days are simulated without their amounts, which is quicker.
        model = self.model._replace(
            amount=self.model.amount[:, :, :0].copy(), log_shape=self.model.log_shape[..., :0]
        )
        trial = self if roots else replace(self, model=model)

        def run(span: TimeSpan, position: int | None, rng: np.random.Generator) -> tuple[Any, int]:
            path, position = self._walk(terms, position or 0, rng)
            own, shared = self._noise(len(span), n_sites, rng), self._noise(len(span), 1, rng)
            scores, found = own.copy(), []
            for k, root in enumerate(roots):
                scores[k] = own[k] @ root
            for level in _TRIALS.tolist():
                scores[which] = level**0.5 * shared[which] + (1 - level) ** 0.5 * own[which]
                rain = trial._emit(span, terms, path, np.zeros(n_sites, bool), scores, rng)
                found.append(pairwise_correlation(rain, weights))
            return found, position

        return pilot.runs("within states", run, 1 + n_sites // _SITES_IN_A_FULL_PILOT)

    @property
    def _n_sites(self) -> int:
        return self.model.wet.shape[1]

    @property
    def _n_fields(self) -> int:
        return 2 if self.model.amount.size else 1

    @cached_property
    def _roots(self) -> Array:
        assert self.fields is not None
        return np.ascontiguousarray(np.linalg.cholesky(self.fields).swapaxes(1, 2), np.float32)

    @cached_property
    def _amounts(self) -> tuple[Array, Array, Array]:
        return self.model.amount, np.exp(self.model.log_shape), special.expit(self.model.mixing)

    @cached_property
    def _log_units(self) -> Array:
        shape = self._amounts[1]
        if shape.shape[2] != 1:
            return np.empty((0, 0, 0))
        units = special.gammainccinv(shape, special.ndtr(-_GRID)) / shape
        return np.log(np.maximum(units, 1e-300))

    def _noise(self, n_days: int, n_sites: int, rng: np.random.Generator) -> Array:
        return rng.standard_normal((self._n_fields, n_days, n_sites), np.float32)

    def _walk(self, terms: Array, position: int, rng: np.random.Generator) -> tuple[Array, int]:
        from skcopula.weather.hmm import kernels

        return kernels.walk(self.model.transition, self.model.earlier, terms, position, rng)

    def _emit(
        self,
        span: TimeSpan,
        terms: Array,
        path: Array,
        was_wet: Array,
        scores: Array,
        rng: np.random.Generator,
    ) -> Array:
        from skcopula.weather.hmm import kernels

        terms = terms if self.varying_emissions else np.ones((len(span), 1))
        tables = scores, _GRID, self._log_units if scores.size else np.empty((0, 0, 0))
        rain = kernels.emit(path, terms, self.model.wet, *self._amounts, was_wet, *tables, rng)
        if self.rainless_months.any():
            rain *= ~self.rainless_months.take(span.month, axis=0)
        return rain


def _level_of(target: Array, curves: Array) -> Array:
    """Return the level at which each pair's curve over `_TRIALS` reaches its target.

    Below the first level the curve goes on straight. NaN stands for an unknown target.
    """
    curves = np.maximum.accumulate(curves, axis=0)
    left = (curves[1:-1] < target).sum(axis=0)
    low, high = (np.take_along_axis(curves, k[None], 0)[0] for k in (left, left + 1))
    # A pair whose states already decide all its rain has a flat curve, and keeps a level near 0.
    along = (target - low) / np.maximum(high - low, 1e-3)
    return (_TRIALS[left] + along * np.diff(_TRIALS)[left]).clip(-0.99, 1)
