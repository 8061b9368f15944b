"""Each column's departures from its month's mean, on a common scale."""

from typing import NamedTuple

import numpy as np

from skcopula._interface.types import Array
from skcopula._numerics.nan_statistics import sd
from skcopula.weather.span import Record


class Climate(NamedTuple):
    """The columns' monthly means, and their spread about them."""

    rooted: Array  # the columns that are measured by their cube roots, as suits rain
    means: Array
    spread: Array

    @classmethod
    def of(cls, record: Record, rooted: Array) -> "Climate":
        """Measure the climate of a record."""
        values = np.where(rooted, np.cbrt(record.values), record.values)
        known, in_month = ~np.isnan(values), np.eye(12)[:, record.month] * record.weights
        means = in_month @ np.nan_to_num(values) / np.maximum(in_month @ known, 1e-300)
        spread = sd((values - means[record.month])[record.weights > 0].T)
        return cls(rooted, means, np.where(spread > 0, spread, 1))

    def anomalies(self, record: Record) -> Array:
        """Return any record's values in standard deviations from these means."""
        values = np.where(self.rooted, np.cbrt(record.values), record.values)
        return (values - self.means[record.month]) / self.spread
