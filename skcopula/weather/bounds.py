"""Keeping variables other than rain, such as sunshine or humidity, within their supports."""

import numpy as np

from skcopula._interface.types import Array
from skcopula._record.support import Support


def confine(values: Array, support: Support) -> Array:
    """Return values within a support.

    Those beyond a bound go onto it if the record has a mass there, and are otherwise reflected.
    """
    if support.lower > -np.inf and not support.mass_at_lower:
        values = support.lower + np.abs(values - support.lower)
    if support.upper < np.inf and not support.mass_at_upper:
        values = support.upper - np.abs(support.upper - values)
    if support.whole:
        values = np.rint(values)
    return values.clip(support.lower, support.upper) if support.bounded else values
