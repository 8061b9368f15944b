"""A record's moments in each month, at several time scales."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from skcopula._interface.types import Array
from skcopula._record.daily import step_seconds
from skcopula.weather.span import Record

# The shape of rain has four rows: the log of sd over mean, the lag-1 autocorrelation, the dry
# probability and the log of the skewness.
_LEAST_ERROR = np.array([0.02, 0.02, 0.01])[:, None]


@dataclass(frozen=True)
class Targets:
    """A month's moments. The process is fitted to their `shape`, and then scaled to the mean."""

    hours: Array
    rate: float  # rain in an hour
    rate_error: float  # relative
    shape: Array  # (4, scales)
    error: Array  # of the first three rows of `shape`; infinite where it is unknown

    def score(self, rate: Array, shape: Array) -> float:
        """Return minus the mean squared misfit; the mean counts once for each scale.

        The skewness is left out: in a few held-out years it is that of their largest storm.
        """
        by_mean = np.full(len(self.hours), np.log(rate / self.rate) / self.rate_error)
        by_shape = (shape - np.nan_to_num(self.shape))[:3] / self.error
        return -float(np.mean(np.vstack([by_mean, by_shape]) ** 2))


def monthly_targets(record: Record, hours: Array) -> list[Targets]:
    """Return each calendar month's moments, pooled over the columns.

    Their errors come from a jackknife over the years.
    """
    months = record.times.calendar.years.month_of(record.times.days)
    first = months[0] - months[0] % 12
    edges = np.searchsorted(months, np.arange(first, months[-1] - months[-1] % 12 + 13))
    step = step_seconds(record.times.calendar) / 3600
    widths = [1, *np.round(hours / step).astype(int)]
    sums = np.array([_block_sums(record, edges, width) for width in widths])
    by_month = sums.reshape(len(widths), -1, 12, sums.shape[-1]).transpose(2, 3, 1, 0)
    return [_targets(sums, hours, step) for sums in by_month]


def _block_sums(record: Record, edges: Array, width: int) -> Array:
    """Return weighted power sums (recorded months, 9) of the totals in blocks of `width` steps.

    Blocks start at every step, which uses all the data and favours no time of day. They wrap
    round within their month, so that its ends count as much as its middle.
    """
    lengths = np.diff(edges)
    owner = np.repeat(np.arange(len(lengths)), lengths)
    start, length, position = edges[owner], lengths[owner], np.arange(len(owner))

    def later(values: Array, steps: int) -> Array:
        return values.take(start + (position - start + steps) % length, axis=1) if steps else values

    # Doubling the blocks sums them without the rounding of a running total, so zeros stay zeros.
    block = np.ascontiguousarray(record.values.T)
    total, done = np.zeros(block.shape), 0
    for bit in range(int(width).bit_length()):
        if width >> bit & 1:
            total, done = total + later(block, done), done + (1 << bit)
        if done < width:
            block = block + later(block, 1 << bit)
    terms = _terms(total, later(total, width))
    return np.column_stack(
        [np.bincount(owner, record.weights * term.sum(axis=0), len(lengths)) for term in terms]
    )


def _terms(total: Array, following: Array) -> Iterator[Array]:
    """Yield what must be summed for the shape of some totals, given the one after each."""
    known, pair = ~np.isnan(total), ~np.isnan(total + following)
    yield from (known, total == 0, pair)
    total, first, second = (
        np.where(kept, x, 0.0) for kept, x in ((known, total), (pair, total), (pair, following))
    )
    yield from (total, total**2, total**2 * total)
    yield from ((first + second) / 2, (first**2 + second**2) / 2, first * second)


def shape_of_series(rain: Array) -> Array:
    """Return the shape (4,) of consecutive totals."""
    sums = np.array([[term.sum()] for term in _terms(rain[:-1], rain[1:])])
    return _shape(sums)[:, 0]


@np.errstate(all="ignore")
def _shape(sums: Array) -> Array:
    n, dry, n_pairs, total, square, cube, pair_total, pair_square, product = sums
    centre, mean = pair_total**2 / n_pairs, total / n
    spread = square * n / total**2 - 1
    skewness = (cube / n / mean**3 - 3 * spread - 1) / spread**1.5
    rows = [np.log(spread) / 2, (product - centre) / (pair_square - centre), dry / n]
    shape = np.stack([*rows, np.log(skewness)], axis=-2)
    return np.where(np.isfinite(shape), shape, np.nan)


def _targets(sums: Array, hours: Array, step: float) -> Targets:
    """Turn power sums (9, years, the record's step and then the scales) into targets."""
    sums = sums[:, sums[0, :, 0] > 0]
    whole, n_years = sums.sum(axis=1), sums.shape[1]
    with np.errstate(all="ignore"):
        rate = whole[3, 0] / whole[0, 0] / step
        shape, left_out = _shape(whole[:, 1:]), _shape((whole[:, None] - sums)[..., 1:])
        variance = np.nansum((left_out - shape)[:, :3] ** 2, axis=0) * (n_years - 1) / n_years
        # A few years say little about their own spread, so errors have a floor that falls slowly.
        error = np.sqrt(variance + _LEAST_ERROR**2 * 20 / n_years)
        # Blocks of the longest scale are nearly independent.
        n_blocks = whole[0, 0] * step / hours[-1]
        rate_error = np.exp(np.nan_to_num(shape[0, -1])) / np.sqrt(n_blocks)
    return Targets(hours, rate, rate_error, shape, np.where(np.isnan(shape[:3]), np.inf, error))
