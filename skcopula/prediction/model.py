"""A fitted pipeline, as prediction uses it: row by row, and in normal scores."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from skcopula._interface.types import Array
from skcopula._record.calendar import UNDATED, Times
from skcopula._record.flow import Flow
from skcopula.margins.base import EDGE
from skcopula.pipeline.chain import Chain
from skcopula.prediction.vines import stepped_columns

_LEAST_VARIANCE = 0.01  # of normal scores in any direction, in the first guess at a row's gaps
_REACH, _PER_UNIT = 8, 512  # the normal scores in a table of values


@dataclass(frozen=True, eq=False)
class RowModel:
    """A chain whose rows are independent, and roughly the `correlation` of its normal scores."""

    chain: Chain
    correlation: Array

    @cached_property
    def precision(self) -> Array:
        """The inverse of the correlation."""
        return np.linalg.inv(self.correlation)

    @cached_property
    def discrete(self) -> Array:
        """Which columns hold counts or categories."""
        return np.array([bool(s.whole or s.levels) for s in self.chain.form.supports])

    @cached_property
    def stepped(self) -> Array:
        """Along which columns the copula's density has steps."""
        return stepped_columns(self.chain.copula, len(self.correlation))

    @property
    def has_table(self) -> bool:
        """Whether a column's value follows from its score alone."""
        return not (self.chain.seasonal or self.chain.limits.bent)

    def look_up(self, scores: Array, columns: Array) -> Array:
        """Return the values at some columns' normal scores, which are rounded to 0.002."""
        nearest = scores.clip(-_REACH, _REACH)
        nearest += _REACH + 0.5 / _PER_UNIT
        nearest *= _PER_UNIT
        places = nearest.astype(np.intp)
        places += columns * self._table.shape[1]
        return self._table.take(places)

    def climb(self, U: Array, times: Times) -> Array:
        """Take paths of probabilities up through the stages."""
        return self.chain.climb(Flow(U, times, chances=self.chain.mass_chances(times)))[0]

    @cached_property
    def _table(self) -> Array:
        levels = ndtr(np.linspace(-_REACH, _REACH, 2 * _REACH * _PER_UNIT + 1))
        U = np.tile(levels[:, None], (1, 1, len(self.correlation)))
        values = self.climb(U, UNDATED.at(np.arange(len(levels))))
        return np.ascontiguousarray(self.chain.limits.confine(values)[0].T)


def require_separate_rows(chain: Chain) -> None:
    """Raise an error unless a chain gives each row a distribution of its own, column by column."""
    chain.require_simulation("predict")
    for stage in chain.stages:
        name = type(stage.step).__name__
        if stage.burn_in is not None:
            raise ValueError(
                f"The pipeline's step {name} makes a row depend on earlier rows, but each row is "
                "predicted on its own. Leave the step out, and add the earlier values as columns, "
                "as X.shift(1) gives them; or use CopulaPipeline.forecast."
            )
        if not stage.by_value:
            raise ValueError(
                f"The pipeline's step {name} mixes the columns, so a row with a gap cannot pass "
                "it. Leave the step out."
            )


def widths_of(flow: Flow) -> Array:
    """Return the lengths of a flow's intervals in the shape of its values; 0 at a gap."""
    widths = np.zeros(flow.values.shape)
    for j, width in flow.widths.items():
        widths[..., j] = width
    return np.nan_to_num(widths, copy=False)


def normal_scores(U: Array) -> Array:
    """Return the standard normal quantiles of probabilities, kept finite; 0 at a gap."""
    return np.nan_to_num(ndtri(U.clip(EDGE, 1 - EDGE)), copy=False)


def rough_correlation(U: Array, weights: Array | None, copula: Any) -> Array:
    """Return a correlation of the normal scores that has an inverse."""
    if copula is None:
        return np.eye(U.shape[1])
    if (correlation := getattr(copula, "correlation_", None)) is None:
        weights = np.ones(len(U)) if weights is None else weights
        scores, present = normal_scores(U), 1.0 * ~np.isnan(U)
        # Each pair counts as independent in as many further rows as there are columns.
        further = U.shape[1] * min(weights.mean(), 1.0)
        correlation = (scores.T * weights) @ scores / ((present.T * weights) @ present + further)
        np.fill_diagonal(correlation, 1.0)
    variances, directions = np.linalg.eigh(np.asarray(correlation))
    return (directions * variances.clip(_LEAST_VARIANCE)) @ directions.T
