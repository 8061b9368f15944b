"""Means, bands and quantiles from draws of the posterior, in bounded memory."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from skcopula._interface.types import Array
from skcopula._numerics.roots import bisect
from skcopula.distributions import Distribution, OrderedLogit
from skcopula.gam.predictors import critical_value

_VALUES_AT_ONCE = 2**18


class DrawnPosterior(NamedTuple):
    """Draws of K predictors in n rows, which are made only when they are needed."""

    make: Callable[[Array], Array]  # from the numbers of D draws to their predictors (K, D, n)
    numbers: Array
    n_rows: int

    def batches(self) -> Iterator[Array]:
        """Yield the predictors of a few draws at a time."""
        size = max(1, _VALUES_AT_ONCE // self.n_rows)
        for start in range(0, len(self.numbers), size):
            yield self.make(self.numbers[start : start + size])

    def mean(self, function: Callable[[Array], Array]) -> Array:
        """Return the mean of a function of the predictors, whose last two axes it keeps."""
        return np.divide(sum(function(eta).sum(-2) for eta in self.batches()), len(self.numbers))

    def band(self, function: Callable[[Array], Array], level: float) -> tuple[Array, Array, Array]:
        """Return the mean of a function of the predictors, and its central interval."""
        critical_value(level)
        # On average, the r-th lowest of D draws has the share r / (D + 1) of the posterior below.
        rank = max(round((len(self.numbers) + 1) * (1 - level) / 2), 1)
        total, kept, n_kept = np.zeros(self.n_rows), [], 0
        for eta in self.batches():
            kept.append(function(eta))
            total += kept[-1].sum(axis=0)
            if (n_kept := n_kept + len(kept[-1])) > 6 * rank:
                values = np.sort(np.concatenate(kept), axis=0)
                kept, n_kept = [values[:rank], values[-rank:]], 2 * rank
        values = np.sort(np.concatenate(kept), axis=0)
        return total / len(self.numbers), values[rank - 1], values[-rank]


def mixture_quantile(distribution: Distribution, p: float, params: list[Array]) -> Array:
    """Return each row's quantile under the average of distributions, whose params are (D, n)."""
    quantiles = np.sort(distribution.ppf(p, *params), axis=0)
    last, rows = len(quantiles) - 1, np.arange(quantiles.shape[1])
    if last == 0 or p in (0, 1):
        return quantiles[last if p else 0]

    def excess(y: Array) -> Array:
        return distribution.cdf(y, *params).mean(axis=0) - p

    # First find the two neighbouring quantiles between which it lies, and then search there.
    halvings = (last + 1).bit_length() + 1
    near = bisect(lambda k: excess(quantiles[k.astype(int), rows]), 0, last + 1, halvings)
    low, high = (quantiles[np.clip(np.rint(near).astype(int) + k, 0, last), rows] for k in (-1, 0))
    found = np.where(excess(low) >= 0, low, bisect(excess, low, high, 20))
    if isinstance(distribution, OrderedLogit):
        nearest = np.abs(found - distribution.levels[:, None]).argmin(axis=0)
        return distribution.levels[nearest] + 0 * found
    return np.rint(found) if distribution.discrete else found


def mean_of(values: Iterator[Array]) -> Array:
    """Return the mean of some arrays, holding one at a time."""
    total, count = next(values), 1
    for each in values:
        total, count = total + each, count + 1
    return total / count


def log_mean_of(logs: Iterator[Array]) -> Array:
    """Return the logarithm of the mean of some arrays, given their logarithms."""
    total, count = next(logs), 1
    with np.errstate(invalid="ignore"):
        for each in logs:
            total, count = np.logaddexp(total, each), count + 1
    return total - np.log(count)


def mean_bounds(bounds: Iterator[Any]) -> Array:
    """Return the logit of the mean probability, given the logits of some arrays of them."""
    below, above = mean_of(special.expit([logit, np.negative(logit)]) for logit in bounds)
    return np.log(below / above)
