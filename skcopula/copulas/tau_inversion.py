"""Fits that match Kendall's tau."""

import numpy as np
from scipy import optimize, stats

from skcopula._typing import Array
from skcopula.copulas.fitting import Fit, search_box
from skcopula.copulas.sample import Sample
from skcopula.families import Copula, Family

_GRID_CELLS = 60


def can_invert_tau(family: Family) -> bool:
    """Tell whether tau fixes the first parameter whatever the others are."""
    return len(family.parameters) < 2 or family.name == "student"


class TauInversion:
    """Kendall's tau of a sample, and the copulas that reproduce it.

    Ties shrink tau. With intervals, data and model are therefore both reduced to one table of
    cells that splits no interval, and it is the tau of the tables that is matched.
    """

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self.edges: list[Array] = []
        middle = (sample.lower + sample.upper) / 2
        if sample.observations.kinds is None:
            self.target = _kendall_tau(middle, sample.weights)
            return
        self.edges = [_edges(sample.lower[:, j], sample.upper[:, j]) for j in (0, 1)]
        table = np.histogram2d(middle[:, 0], middle[:, 1], self.edges, weights=sample.weights)[0]
        self.target = _table_tau(table / sample.total_weight)

    def fit(self, family: Family, rotation: int = 0) -> Fit:
        """Match tau by the first parameter; Student's ν then maximises the likelihood."""
        copula = Copula(family, rotation, family.starts(0.0)[0])
        if not family.parameters:
            return Fit(copula, 0.0)
        copula = self._match(copula)
        if len(family.parameters) > 1:
            copula = self._match(self._profile(copula))
        cut_off = any(map(lambda p, value: p.is_cut_off(value), family.parameters, copula.params))
        return Fit(copula, float(self.sample.loglik(copula)), not cut_off)

    def _match(self, copula: Copula) -> Copula:
        parameter = copula.family.parameters[0]

        def excess(x: float) -> float:
            trial = copula.with_params(parameter.scale[1](x), *copula.params[1:])
            return copula.sign * (self._model_tau(trial) - self.target)

        lower, upper = (edge[0] for edge in search_box(copula.family))
        if excess(lower) >= 0:
            value = parameter.limits[0]
        elif excess(upper) <= 0:
            value = parameter.limits[1]
        else:
            value = parameter.scale[1](optimize.brentq(excess, lower, upper))
        return copula.with_params(value, *copula.params[1:])

    def _profile(self, copula: Copula) -> Copula:
        shape = copula.family.parameters[1]

        def loss(value: float) -> float:
            return -self.sample.loglik(copula.with_params(copula.params[0], value))

        bounds = shape.scale[0](np.array(shape.limits))
        best = optimize.minimize_scalar(lambda x: loss(shape.scale[1](x)), bounds=bounds)
        return copula.with_params(
            copula.params[0], min([shape.scale[1](best.x), *shape.limits], key=loss)
        )

    def _model_tau(self, copula: Copula) -> float:
        if not self.edges:
            return float(copula.tau())
        cdf = copula.cdf(self.edges[0][:, None], self.edges[1])
        return _table_tau(np.diff(np.diff(cdf, axis=0), axis=1))


def _kendall_tau(U: Array, weights: Array) -> float:
    if np.ptp(weights) == 0:
        return float(
            stats.kendalltau(*U.T, method="asymptotic" if len(U) > 2 else "auto").statistic
        )
    return float(
        stats.weightedtau(*U.T, rank=False, weigher=weights.__getitem__, additive=False).statistic
    )


def _edges(lower: Array, upper: Array) -> Array:
    """Return edges near a regular grid that lie inside no interval."""
    order = np.argsort(lower)
    reached = np.maximum.accumulate(upper[order])[:-1]
    gaps = reached[reached <= lower[order][1:] + 1e-12] + 1e-12
    if not gaps.size:
        raise ValueError(
            'method="itau" needs tied values whose intervals do not overlap. Use method="mle".'
        )
    nearest = np.minimum(
        np.searchsorted(gaps, np.linspace(0, 1, _GRID_CELLS + 1)[1:-1]), len(gaps) - 1
    )
    return np.unique([0, *gaps[nearest], 1])


def _table_tau(table: Array) -> float:
    """Return P(concordant) - P(discordant) for two draws from a table of probabilities."""
    above = np.cumsum(table, axis=0) - table
    left = np.cumsum(above, axis=1) - above
    right = above.sum(axis=1, keepdims=True) - left - above
    return float(2 * (table * (left - right)).sum())
