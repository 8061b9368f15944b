"""The probability that a row falls in a box: from the copula's formulas, or from simulation."""

from collections.abc import Iterator

import numpy as np

from skcopula._interface.arguments import check_count
from skcopula._interface.types import Array, Seed
from skcopula._record.calendar import Times
from skcopula._record.flow import Flow
from skcopula._running.seeds import as_generator
from skcopula.pipeline.chain import Chain
from skcopula.pipeline.conditions import bounds
from skcopula.pipeline.limits import last_rounded_down
from skcopula.pipeline.paths import batch_sizes, check_path_size, free_paths

# Lower and upper thresholds, each (events, columns). The box is lower < x <= upper; NaN is open.
Box = tuple[Array, Array]

GROUPS = 40
_ROWS_IN_A_PATH = 365  # where the dates do not matter
_TRIAL_DRAWS = 2000


class Exact:
    """Probabilities from the distribution functions, averaged over some dates."""

    def __init__(self, chain: Chain, times: Times) -> None:
        self.chain, self.times = chain, times
        levels = np.array([0.0, 0.5, 1.0])[:, None, None] + np.zeros(
            (len(times), len(chain.form.supports))
        )
        self.least, self.typical, self.most = chain.climb(
            Flow(levels, times, "simulate", chain.mass_chances(times))
        )[0]

    def cdf(self, thresholds: Array, default: float) -> Array:
        """Return P(x <= threshold), as (events, dates, columns), and `default` for NaN."""
        if np.isnan(thresholds).all():
            return np.full((len(thresholds), *self.typical.shape), default)
        values = np.repeat(thresholds[:, None], len(self.times), axis=1)
        for j, support in enumerate(self.chain.limits.supports):
            if support.whole or support.levels:
                values[..., j] = last_rounded_down(values[..., j], support)
        inside = np.where(np.isnan(values), self.typical, values.clip(self.least, self.most))
        p = bounds(self.chain, inside, self.times)[1]
        # Ranks keep a little probability beyond the record, where no draw ever falls.
        return np.select(
            [np.isnan(values), values < self.least, values >= self.most], [default, 0.0, 1.0], p
        )

    def rectangle(self, low: Array, high: Array) -> Array:
        """Return the copula's probability between two corners."""
        high = np.maximum(low, high)
        if self.chain.copula is None:
            return np.prod(high - low, axis=-1)
        corners = [np.stack([u[..., 0], v[..., 1]], -1) for u in (high, low) for v in (high, low)]
        flow = Flow(np.reshape(corners, (-1, len(self.times), 2)).clip(0, 1), self.times)
        C = np.asarray(self.chain.ask_copula("cdf", flow)).reshape(4, *low.shape[:-1])
        return np.clip((C[0] - C[1]) - (C[2] - C[3]), 0, 1)

    def corner(self, sizes: Array, high: Array) -> Array:
        """Return the copula's probability of boxes in a corner, at some columns' `high` end."""
        return self.rectangle(np.where(high, 1 - sizes, 0), np.where(high, 1, sizes))

    def shares(self, box: Box) -> Array:
        """Return the probabilities of boxes, as one row."""
        return self.rectangle(self.cdf(box[0], 0.0), self.cdf(box[1], 1.0)).mean(axis=1)[None]


class Simulated:
    """Shares of simulated rows, in independent groups whose spread gives the error."""

    def __init__(self, paths: Array) -> None:
        """Take paths of shape (paths, rows, columns), as many as `GROUPS` can share evenly."""
        self.groups = np.moveaxis(paths, -1, 0).reshape(paths.shape[-1], GROUPS, -1).copy()
        self.path_length = paths.shape[1]

    def shares(self, box: Box) -> Array:
        """Return each group's share in each box, as (groups, events)."""
        counts = [np.count_nonzero(inside, axis=1) for inside in self._inside(box)]
        return np.transpose(counts) / self.groups.shape[2]

    def onsets(self, box: Box, outside: bool = False) -> Array:
        """Return, like `shares`, those of the rows that have just entered a box, or left it."""
        paths = [
            (inside != outside).reshape(GROUPS, -1, self.path_length)
            for inside in self._inside(box)
        ]
        return np.transpose([(met[..., 1:] > met[..., :-1]).mean(axis=(1, 2)) for met in paths])

    def _inside(self, box: Box) -> Iterator[Array]:
        for lower, upper in zip(*box, strict=True):
            inside = np.ones_like(self.groups[0], dtype=bool)
            for column, low, high in zip(self.groups, lower, upper, strict=True):
                if not np.isnan(low):
                    inside &= column > low
                if not np.isnan(high):
                    inside &= column <= high
            yield inside


def choose_measure(
    chain: Chain, exact: bool, year: Times, keep: Array, n_samples: int, random_state: Seed
) -> Exact | Simulated:
    """Return a measure of the rows to `keep` of a year: exact if that is wanted and possible."""
    chain.require_simulation("find probabilities")
    if not chain.seasonal and not keep.all():
        raise ValueError(
            "months needs a model with seasons, and this one is the same all year. Put a "
            "SeasonalScaler first, or fit the model to those months alone."
        )
    if exact and _has_formulas(chain, year[keep]):
        return Exact(chain, year[keep] if chain.seasonal else year[:1])
    if not chain.seasonal:
        year = year.calendar.path(int(year.steps[0]), _ROWS_IN_A_PATH, np.random.default_rng(0))
        keep = np.ones(len(year), dtype=bool)
    check_path_size(chain, check_count("n_samples", n_samples), 3)
    n_paths, rng = GROUPS * -(-n_samples // (GROUPS * len(year))), as_generator(random_state)
    sizes = batch_sizes(chain, n_paths, len(year))
    return Simulated(np.concatenate([free_paths(chain, n, year, rng)[:, keep] for n in sizes]))


def _has_formulas(chain: Chain, times: Times) -> bool:
    has_cdf = chain.copula is None or (
        hasattr(chain.copula, "cdf")
        and len(chain.output.supports) == 2
        and not hasattr(chain.copula, "order_")
    )
    return has_cdf and is_rising(chain, times)


def is_rising(chain: Chain, times: Times) -> bool:
    """Tell whether each column is a rising function of its own probability and the date."""
    if chain.has_memory or not all(stage.by_value for stage in chain.stages):
        return False
    if len(chain.stages) == 1 and chain.stages[0].is_margin and not chain.limits.orders:
        return True
    times = times[:: -(-len(times) // 4)]
    U = chain.draw(_TRIAL_DRAWS // len(times), times, np.random.default_rng(0))
    values = chain.climb(Flow(U, times, "simulate", chain.mass_chances(times)))[0]
    rising = (np.diff(np.take_along_axis(values, U.argsort(axis=0), 0), axis=0) >= 0).all()
    return bool(rising) and not chain.limits.would_move(values)
