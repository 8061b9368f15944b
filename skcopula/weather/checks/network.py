"""What the sites of one variable do together, and whether their misfits form a pattern."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from skcopula._interface.types import Array
from skcopula._numerics.nan_statistics import centred, correlations, mean, ratio, sd
from skcopula.weather.protocols import Statistics, column_names
from skcopula.weather.sites import Sites, has_two_levels

ALL_SITES = "all sites"
CLUSTERED = "residuals clustered in space"

_MOST_SITES_IN_PAIRS = 20  # beyond it each site has one row: its mean over the others
_FEWEST_SITES_FOR_A_PATTERN = 6
_MOST_NEIGHBOURS = 4


@dataclass(frozen=True, eq=False)
class SiteGroup:
    """The columns of a record that hold one variable at two or more sites."""

    columns: Array  # their positions among the columns of rain, or else among the others
    names: list[str]
    is_rain: bool
    label: str  # of a statistic of all the sites
    distances: Array | None

    def correlations(self, check: str, series: Array) -> Iterator[tuple[list[str], Statistics]]:
        """Yield the correlations of a row for each site: of pairs, of all, and by distance."""
        matrix, n = correlations(series, series), len(self.names)
        pairs = matrix[np.triu_indices(n, 1)]
        if n <= _MOST_SITES_IN_PAIRS:
            yield self._pair_names, iter([(check, "correlation", pairs)])
        else:
            np.fill_diagonal(matrix, np.nan)
            yield self.names, iter([(check, "mean correlation with the others", mean(matrix))])
        means = [(check, name, mean(pairs[None, which])) for name, which in self._classes.items()]
        yield [self.label], iter(means)

    @cached_property
    def _pair_names(self) -> list[str]:
        pairs = zip(*np.triu_indices(len(self.names), 1), strict=True)
        return [f"{self.names[i]} & {self.names[j]}" for i, j in pairs]

    @cached_property
    def _classes(self) -> dict[str, Any]:
        """The pairs over which correlations are averaged."""
        n = len(self.names)
        classes: dict[str, Any] = {"mean correlation": slice(None)} if n > 2 else {}
        if self.distances is not None and n >= _FEWEST_SITES_FOR_A_PATTERN:
            thirds = np.array_split(np.argsort(self.distances[np.triu_indices(n, 1)]), 3)
            classes["mean correlation, nearest third of pairs"] = thirds[0]
            classes["mean correlation, farthest third of pairs"] = thirds[-1]
        return classes

    def clustering(self, values: Array) -> Array:
        """Measure, for each record, how far neighbours share their residuals of a statistic.

        `values` is (sites, records). A residual is the distance from all records' mean, in their
        standard deviations, less the mean of the sites. The result is the mean product of
        neighbours' residuals, less the most that the same residuals would give if they were
        scattered at random: two standard deviations above the mean of Moran's I. So it is large
        only if the residuals are both large and clustered.
        """
        assert self.distances is not None
        scores = ratio(centred(values), sd(values)[:, None])
        known = ~np.isnan(scores[:, 0])
        n = int(known.sum())
        if n < _FEWEST_SITES_FOR_A_PATTERN:
            return np.full(values.shape[1], np.nan)
        residuals = np.nan_to_num(centred(scores[known].T))
        n_neighbours = min(n // 5, _MOST_NEIGHBOURS)
        order = np.argsort(self.distances[np.ix_(known, known)] - np.eye(n), axis=1, kind="stable")
        weights = np.zeros((n, n))
        np.put_along_axis(weights, order[:, 1 : 1 + n_neighbours], 1 / n_neighbours, axis=1)
        by_chance = 2 * np.sqrt(((weights + weights.T) ** 2).sum() / 2) / n - 1 / (n - 1)
        return (residuals * (residuals @ weights.T - by_chance * residuals)).mean(axis=1)


def site_groups(labels: Sequence[Any], is_rain: Array, sites: Sites | None) -> list[SiteGroup]:
    """Return the variables that a record has at several sites."""
    if has_two_levels(labels):
        variables, places = (list(level) for level in zip(*labels, strict=True))
    else:
        # Columns that are not rain are different variables, unless each is known to be a site.
        are_sites = sites is not None and len(sites) > 1
        variables = [None if rain or are_sites else j for j, rain in enumerate(is_rain)]
        places = list(labels)
    position = np.where(is_rain, np.cumsum(is_rain), np.cumsum(~is_rain)) - 1
    names, kinds, groups = column_names(labels), list(zip(variables, is_rain, strict=True)), []
    for variable, rain in dict.fromkeys(kinds):
        own = [j for j, kind in enumerate(kinds) if kind == (variable, rain)]
        if len(own) > 1:
            distances = None
            if sites is not None and len(sites) > 1:
                known = list(map(str, sites.names))
                distances = sites[[known.index(str(places[j])) for j in own]].distances()
            label = ALL_SITES if variable is None else f"{variable}/{ALL_SITES}"
            groups.append(SiteGroup(position[own], [names[j] for j in own], rain, label, distances))
    return groups
