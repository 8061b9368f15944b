"""Which columns each column of the autoregression reads, chosen from their correlations."""

from typing import Any, NamedTuple

import numpy as np

from skcopula._interface.types import Array
from skcopula.weather.correlation import nearest_correlation, pairwise_correlation
from skcopula.weather.sites import Sites
from skcopula.weather.span import Record
from skcopula.weather.spatial import DistanceCorrelation
from skcopula.weather.variables.layout import Layout

_FEWEST_SHARED_DAYS = 90
_MOST_AT_A_SITE, _MOST_EARLIER, _MOST_OTHERS, _CANDIDATES = 8, 8, 20, 30
_DAYS_PER_PARENT = 150
_LEAST_GAIN = 0.0002  # in the share of a column's remaining variance that a parent explains
_NOISE = 0.005  # added to the variances, since pairs from different periods may not agree
_ALIKE = 0.9999


class Family(NamedTuple):
    """The columns in their sequence, and what each reads.

    It reads the last days of its `parents`, the same day of those that precede it, and yesterday
    of some `others`. Without those, later columns in the sequence would persist too little.
    """

    sequence: Array
    parents: list[list[int]]
    same_day: list[list[int]]
    others: list[list[int]]
    correlation: Array  # of what yesterday leaves unexplained

    @classmethod
    def choose(cls, record: Record, scores: Array, layout: Layout, sites: Sites | None) -> "Family":
        """Give each column the others at its site, and the few elsewhere that tell the most."""
        shocks = np.full(scores.shape, np.nan)
        shocks[:, 1:] = scores[:, 1:] - _persistence(scores) * scores[:, :-1]
        correlation = _correlation(record, shocks, layout, sites)
        n_days = np.count_nonzero(~np.isnan(scores) & (record.weights > 0), axis=1)
        sequence = _sequence(correlation, n_days, layout)
        rank, parents, same_day, further = np.argsort(sequence), [], [], []
        for j, site in enumerate(layout.site):
            closest = np.argsort(-np.abs(correlation[j]), kind="stable")
            home = closest[layout.site[closest] == site][:_MOST_AT_A_SITE]
            others = closest[~np.isin(closest, home)]
            room = max(n_days[j] // _DAYS_PER_PARENT - len(home), 1)
            given, candidates = home[rank[home] < rank[j]], others[rank[others] < rank[j]]
            earlier = _most_telling(correlation, j, given, candidates, min(room, _MOST_EARLIER))
            further.append(others[~np.isin(others, earlier)][: min(room, _MOST_OTHERS)].tolist())
            parents.append(sorted(map(int, [*home, *earlier])))
            same_day.append([i for i in parents[-1] if rank[i] < rank[j]])
        return cls(sequence, parents, same_day, further, correlation)

    def lags(self, j: int, order: int) -> dict[int, range]:
        """Return the lags at which column j reads each column."""
        lags = {i: range(i not in self.same_day[j], order + 1) for i in self.parents[j]}
        return lags | dict.fromkeys(self.others[j], range(1, 2))

    def first_guess(self, scores: Array) -> list[dict[str, Any]]:
        """Return regressions that keep the correlations, with one persistence for all columns."""
        persistence = _persistence(scores)
        regressions = []
        for j, earlier in enumerate(self.same_day):
            among, own = self.correlation[np.ix_(earlier, earlier)], self.correlation[j, earlier]
            slopes = np.linalg.solve(among, own)
            mean = {f"score_{j}_1": np.array([persistence])}
            for i, slope in zip(earlier, slopes[:, None], strict=True):
                mean |= {f"score_{i}_0": slope, f"score_{i}_1": -persistence * slope}
            log_sd = np.log([(1 - persistence**2) * (1 - slopes @ own)]) / 2
            regressions.append({"mean": mean, "sd": {"season": log_sd}})
        return regressions


def _persistence(scores: Array) -> float:
    return float(np.clip(np.nanmean(scores[:, 1:] * scores[:, :-1]), 0, 0.95))


def _correlation(record: Record, scores: Array, layout: Layout, sites: Sites | None) -> Array:
    """Return a valid matrix. Pairs that never overlap are joined by distance, or through others."""
    known = ~np.isnan(scores) * (record.weights > 0) * 1.0
    shared, found = known @ known.T, pairwise_correlation(scores.T, record.weights)
    found[shared < np.minimum(_FEWEST_SHARED_DAYS, shared.diagonal().min() / 2)] = np.nan
    for i, j in np.argwhere(np.abs(np.triu(found, 1)) > _ALIKE)[:1]:
        raise ValueError(f"Column {record.names[j]!r} repeats {record.names[i]!r}. Leave one out.")
    for rows in layout.rows if sites is not None else []:
        block = found[(pairs := np.ix_(rows, rows))]
        if np.isnan(block).any() and np.count_nonzero(~np.isnan(block)) > len(rows):
            assert sites is not None
            places = sites[layout.site[rows]]
            by_distance = DistanceCorrelation.fit(block, places, shared[pairs]).between(places)
            found[pairs] = np.where(np.isnan(block), by_distance, block)
    while (unknown := np.isnan(found)).any():
        direct = np.nan_to_num(found)
        for i in np.flatnonzero(unknown.any(axis=1)):
            paths = direct[i] * direct[unknown[i]]
            strongest = paths[np.arange(len(paths)), np.abs(paths).argmax(axis=1)]
            found[i, unknown[i]] = np.where(strongest != 0, strongest, np.nan)
        if np.isnan(found).sum() == unknown.sum():
            i, j = np.argwhere(unknown)[0]
            raise ValueError(
                f"Columns {record.names[i]!r} and {record.names[j]!r} overlap on only "
                f"{shared[i, j]:.0f} days, and no other column links them, so their correlation "
                "is unknown. Fit them separately, or add a column that overlaps both."
            )
    return (nearest_correlation(found) + _NOISE * np.eye(len(found))) / (1 + _NOISE)


def _sequence(correlation: Array, n_days: Array, layout: Layout) -> Array:
    """Put long records first, so that parents have few gaps; and then unlike sites first."""
    sites, site = np.unique(layout.site, return_inverse=True)
    likeness = np.zeros((len(sites), len(sites)))
    np.maximum.at(likeness, (site[:, None], site), np.abs(correlation))
    order = [int(likeness.sum(axis=1).round(8).argmax())]  # two sites always tie
    while len(order) < len(sites):
        closeness = likeness[order].max(axis=0)
        closeness[order] = np.inf
        order.append(int(closeness.argmin()))
    return np.lexsort([np.argsort(order)[site], -np.rint(4 * n_days / n_days.max())])


def _most_telling(correlation: Array, j: int, given: Array, candidates: Array, n: int) -> list[int]:
    """Choose up to n candidates, one by one, by their partial correlation with column j."""
    columns = np.array([j, *given, *candidates[:_CANDIDATES]])
    left, chosen = correlation[np.ix_(columns, columns)], []
    for step in range(min(len(given) + n, len(columns) - 1)):
        gains = left[0, 1:] ** 2 / np.maximum(left.diagonal()[1:], 1e-9) / left[0, 0]
        k = 1 + (step if step < len(given) else int(gains.argmax()))
        if step >= len(given):
            if gains[k - 1] < _LEAST_GAIN:
                break
            chosen.append(int(columns[k]))
        left = left - np.outer(left[k], left[k]) / left[k, k]
    return chosen
