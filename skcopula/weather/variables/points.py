"""The variables at other points: their parameters, and their scores given the gauges' scores."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from skcopula._interface.types import Array
from skcopula.weather.correlation import nearest_correlation
from skcopula.weather.field import UngaugedField
from skcopula.weather.sites import Sites, require_within_reach
from skcopula.weather.span import TimeSpan
from skcopula.weather.spatial import DistanceCorrelation, carry
from skcopula.weather.variables.bounded import knots_from
from skcopula.weather.variables.layout import Layout
from skcopula.weather.variables.regression import Drivers
from skcopula.weather.variables.variable import Variable

_NO_VARIANCE = 1e-6  # of a residual, at a gauge's own place
_EVERYWHERE_ALIKE = DistanceCorrelation(1e5, 1.0, 0.0, 0.0)


def with_gauges(points: Sites, gauges: Sites) -> tuple[Sites, Array]:
    """Return the gauges followed by the points at other places, and where each point is in that."""
    same = points.distances(gauges) < 1e-6
    if points.elevation is not None:
        same &= points.elevation[:, None] == gauges.elevation
    new = points[~same.any(axis=1)]
    names = [f"gauge {name}" for name in gauges.names] + [f"point {name}" for name in new.names]
    joined = replace(gauges._joined(new), names=names)
    others = len(gauges) - 1 + np.cumsum(~same.any(axis=1))
    return joined, np.where(same.any(axis=1), same.argmax(axis=1), others)


def carry_rain_margin(fitted: dict[str, Array], gauges: Sites, points: Sites) -> dict[str, Array]:
    """Return the result of `fit_rain_margin` at other points."""
    positive = {
        key: np.exp(carry(np.log(fitted[key]), gauges, points, together=True))
        for key in ("usual_root", "range")
    }
    wet = carry(fitted["usual_wet"], gauges, points, together=True).clip(0, 1)
    return positive | {"usual_wet": wet, "knots": _carry_knots(fitted["knots"], gauges, points)}


def carry_variable(
    fitted: dict[str, Any], gauges: Sites, points: Sites, year: TimeSpan, usual: list[Drivers]
) -> dict[str, Any]:
    """Return a variable's parameters at other points.

    `usual` are the drivers of a usual `year` at the gauges and at the points. The means under those
    are carried by themselves, since they are known much better than their parts.
    """

    def together(values: Array) -> Array:
        return carry(values, gauges, points, together=True)

    def monthly(fit: dict[str, Any], drivers: Drivers) -> Array:
        by_month = np.equal.outer(year.month, np.arange(12)) * 1.0
        return Variable(fit).mean(year, drivers) @ by_month / np.maximum(by_month.sum(axis=0), 1)

    # A site's log sd and the steps between its knots make up for each other, so they go as one.
    level = fitted["sd"]["season"][:, :1] * np.eye(1, fitted["sd"]["season"].shape[1])
    knots = fitted["knots"] * np.exp(level[:, :1, None])
    log_sd = fitted["sd"] | {"season": fitted["sd"]["season"] - level}
    result = {
        "mean": {name: together(coef) for name, coef in fitted["mean"].items()},
        "sd": {name: together(coef) for name, coef in log_sd.items()},
        "knots": _carry_knots(knots, gauges, points),
        "rho": together(fitted["rho"]).clip(-0.99, 0.99),
        "month_shifts": np.zeros((len(points), 12)),
        "bounds": None,
    }
    means, seen = monthly(fitted, usual[0]), np.bincount(year.month, minlength=12) > 0
    annual = means[:, seen].mean(axis=1, keepdims=True)
    wanted = together(annual) + together((means - annual) * seen)
    result["month_shifts"] = (wanted - monthly(result, usual[1])) * seen
    if bounds := fitted["bounds"]:
        nearest = points.distances(gauges).argmin(axis=1)
        # A mass is kept or left out as at the nearest gauge, whose support the point has.
        chances = together(bounds["chances"]).clip(0, 1)
        result["bounds"] = bounds | {
            "ends": bounds["ends"][nearest],
            "chances": chances * bounds["chances"].any(axis=1, keepdims=True)[nearest],
            "knots": _carry_knots(bounds["knots"], gauges, points),
        }
    return result


def _carry_knots(knots: Array, gauges: Sites, points: Sites) -> Array:
    middle = carry(knots[..., knots.shape[-1] // 2], gauges, points, together=True)
    return knots_from(middle, np.exp(carry(np.log(np.diff(knots)), gauges, points, together=True)))


def warn_of_few_gauges(variable: Any, gauges: Sites, points: Sites) -> None:
    """Say so if the gauges that have a variable would be refused as a network of their own."""
    try:
        require_within_reach(points, gauges)
    except ValueError:
        warnings.warn(
            f"{variable!r} was measured only at {gauges.names}, which cannot show how it changes "
            "with place and height as far as these points. They get much the same as those gauges.",
            stacklevel=4,
        )


@dataclass(frozen=True, eq=False)
class PointScores:
    """Each variable's scores at the gauges, kriged, plus what the gauges cannot show.

    That residual persists, and is shared among variables, as the residual of each gauge from the
    other gauges is. `fitted` holds plain values, and `layout` is that of the gauges.
    """

    fitted: dict[str, Any]
    layout: Layout
    gauges: Sites
    points: Sites

    @staticmethod
    def describe(scores: Array, layout: Layout, gauges: Sites) -> dict[str, Any]:
        """Return `fitted`, from a long run of the gauges' scores."""
        places = [gauges[layout.site[rows]] for rows in layout.rows]
        correlations = [np.atleast_2d(np.corrcoef(scores[rows])) for rows in layout.rows]
        pairs = zip(correlations, places, strict=True)
        own = [DistanceCorrelation.fit(*pair) if len(pair[1]) > 1 else None for pair in pairs]
        # A variable at a single gauge takes the decay of the one at the most.
        usual = own[int(np.argmax(list(map(len, places))))] or _EVERYWHERE_ALIKE
        decays, residuals = [decay or usual for decay in own], np.empty(scores.shape)
        for rows, decay, sites in zip(layout.rows, decays, places, strict=True):
            residuals[rows] = np.linalg.solve(decay.between(sites), scores[rows])
        residuals /= residuals.std(axis=1, keepdims=True)
        kept = np.array([np.mean(residuals[r, 1:] * residuals[r, :-1]) for r in layout.rows])
        kept, together = kept.clip(0, 0.95), np.eye(len(kept))
        for i, j in combinations(range(len(kept)), 2):
            first, second = layout.shared(i, j)
            if len(first):
                together[i, j] = together[j, i] = np.mean(residuals[first] * residuals[second])
        of_shocks = together * (1 - np.outer(kept, kept)) / np.sqrt(np.outer(*[1 - kept**2] * 2))
        return {
            "decays": list(map(tuple, decays)),
            "correlations": correlations,
            "persistence": kept,
            "mixing": np.linalg.cholesky(nearest_correlation(of_shocks)),
        }

    def mean(self, gauged: Array) -> Array:
        """Return the points' mean scores, variable after variable."""
        pairs = zip(self._fields, self.layout.rows, strict=True)
        return np.concatenate([field.mean(gauged[rows]) for field, rows in pairs], dtype=float)

    @cached_property
    def sd(self) -> Array:
        """The sd of the scores around their `mean`, as a column."""
        return np.sqrt(np.concatenate([field.variance for field in self._fields]))

    def draw(self, gauged: Array, state: Any, rng: np.random.Generator) -> tuple[Array, Any]:
        """Return the points' scores, and the state to go on from."""
        from scipy.signal import lfilter

        shocks = self._shocks(gauged.shape[1], rng)
        state = self._shocks(1, rng) if state is None else state
        for own, last, kept in zip(shocks, state, self.fitted["persistence"], strict=True):
            own[:] = lfilter([np.sqrt(1 - kept**2)], [1, -kept], own, zi=kept * last)[0]
        return self.mean(gauged) + self.sd * np.concatenate(shocks), shocks[..., -1:].copy()

    def _shocks(self, n_days: int, rng: np.random.Generator) -> Array:
        """Return shocks of variance 1, of shape (variables, points, days)."""
        variances = self.sd.reshape(len(self._fields), -1, 1) ** 2
        shocks = np.array([field.residual(n_days, rng) for field in self._fields], dtype=float)
        shocks /= np.sqrt(variances + _NO_VARIANCE)
        mixing, present = self.fitted["mixing"], variances / (variances + _NO_VARIANCE)
        total = np.maximum(np.tensordot(mixing**2, present, 1), _NO_VARIANCE)
        return np.tensordot(mixing, shocks, 1) / np.sqrt(total)

    @cached_property
    def _fields(self) -> list[UngaugedField]:
        parts = zip(
            self.layout.rows, self.fitted["decays"], self.fitted["correlations"], strict=True
        )
        return [
            UngaugedField(
                DistanceCorrelation(*decay), self.gauges[self.layout.site[rows]], self.points, among
            )
            for rows, decay, among in parts
        ]
