"""The probability that a row falls in a box: from the copula's formulas, or from simulation."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from skcopula._calendar import steps_per_year
from skcopula._checks import check_count
from skcopula._random import as_generator
from skcopula._typing import Array, Seed
from skcopula.margins.empirical import EmpiricalCDF
from skcopula.pipeline.chain import Chain
from skcopula.pipeline.paths import batch_sizes, check_path_size, free_paths
from skcopula.pipeline.record import Dates

# Lower and upper thresholds, each (events, columns). The box is lower < x <= upper; NaN is open.
Box = tuple[Array, Array]

_GROUPS = 40
_UNDATED_PATH = 365


class Exact:
    """Probabilities from the distribution functions, averaged over the dates of a year."""

    def __init__(self, chain: Chain, dates: Dates) -> None:
        self.chain, self.dates = chain, dates

    def cdf(self, thresholds: Array, default: float) -> Array:
        """Return P(x <= threshold), as (events, dates, columns), and `default` for NaN."""
        chain, dates = self.chain, self.dates
        values = np.repeat(thresholds[:, None], 1 if dates is None else len(dates), axis=1)
        p = chain.bounds(chain.steps, values, dates)[1]
        if isinstance(chain.margin, EmpiricalCDF):
            # The ranks keep a little probability beyond the record, where no draw ever falls.
            ends = np.zeros((2, *values.shape[1:]))
            ends[1] = 1
            least, most = chain.floor(chain.ascend(chain.steps, ends, dates))
            p = np.select([values < least, values >= most], [0.0, 1.0], p)
        p = np.where((values < 0) & chain.record.zero_mass, 0.0, p)
        return np.where(np.isnan(values), default, p)

    def rectangle(self, low: Array, high: Array) -> Array:
        """Return the copula's probability between two corners."""
        high = np.maximum(low, high)
        if self.chain.copula is None:
            return np.prod(high - low, axis=-1)
        corners = [np.stack([u[..., 0], v[..., 1]], -1) for u in (high, low) for v in (high, low)]
        C = np.asarray(self.chain.copula.cdf(np.reshape(corners, (-1, 2)))).reshape(
            4, *low.shape[:-1]
        )
        return np.clip((C[0] - C[1]) - (C[2] - C[3]), 0, 1)

    def shares(self, box: Box) -> Array:
        """Return the probabilities of boxes, as one row."""
        return self.rectangle(self.cdf(box[0], 0.0), self.cdf(box[1], 1.0)).mean(axis=1)[None]


class Simulated:
    """Shares of simulated rows, in independent groups whose spread gives the error."""

    def __init__(self, groups: Array) -> None:
        self.groups = groups  # (columns, groups, rows)

    def shares(self, box: Box) -> Array:
        """Return each group's share in each box, as (groups, events)."""
        shares = []
        for lower, upper in zip(*box, strict=True):
            outside = np.zeros_like(self.groups[0], dtype=bool)
            for column, low, high in zip(self.groups, lower, upper, strict=True):
                if not np.isnan(low):
                    outside |= column <= low
                if not np.isnan(high):
                    outside |= column > high
            shares.append(1 - np.count_nonzero(outside, axis=1) / outside.shape[1])
        return np.transpose(shares)


def choose_measure(
    chain: Chain,
    exact: bool,
    months: Sequence[int] | None,
    start: Any,
    n_samples: int,
    random_state: Seed,
) -> tuple[Exact | Simulated, float]:
    """Return a measure, exact if wanted and possible, and the share of rows in `months`."""
    chain.require_distribution("find probabilities")
    first = chain.record.start_date(start)
    n_steps = max(1, round(steps_per_year(chain.step))) if first is not None else _UNDATED_PATH
    dates = chain.dates(first, n_steps)
    keep = np.ones(n_steps, dtype=bool)
    if months is not None:
        if dates is None or not np.size(months) or not np.isin(months, range(1, 13)).all():
            raise ValueError(
                f"months needs a dated record and numbers from 1 to 12; got {months!r}."
            )
        keep = np.isin(dates.month, months)
    year = chain.seasons(first, n_steps)
    season = None if year is None else year[keep]
    if exact and _has_formulas(chain, season):
        return Exact(chain, season), float(keep.mean())

    check_path_size(chain, 1, check_count("n_samples", n_samples))
    rng = as_generator(random_state)
    n_paths = _GROUPS * -(-n_samples // (_GROUPS * n_steps))
    batches = [
        free_paths(chain, n, n_steps, first, rng)[:, keep]
        for n in batch_sizes(chain, n_paths, n_steps)
    ]
    columns = np.concatenate(batches).transpose(2, 0, 1)
    return Simulated(columns.reshape(len(columns), _GROUPS, -1).copy()), float(keep.mean())


def _has_formulas(chain: Chain, dates: Dates) -> bool:
    """Tell whether each column is a rising function of its own probability and the date."""
    if chain.filters or not (chain.copula is None or hasattr(chain.copula, "cdf")):
        return False
    U = chain.draw(50, np.random.default_rng(0))
    values = chain.ascend(chain.steps, U[:, None], None if dates is None else dates[:1])[:, 0]
    return values.shape == U.shape and bool(
        (np.diff(np.take_along_axis(values, U.argsort(0), 0), axis=0) >= 0).all()
    )


def warn_beyond_record(chain: Chain, probability: Array) -> None:
    """Explain a probability of zero that only reflects the length of the record."""
    if isinstance(chain.margin, EmpiricalCDF) and not chain.margin.tails and not probability.all():
        warnings.warn(
            "The event has probability 0, and may lie beyond the record, which EmpiricalCDF() "
            "never leaves. Use EmpiricalCDF(tails='gpd') or ParametricCDF.",
            stacklevel=4,
        )
