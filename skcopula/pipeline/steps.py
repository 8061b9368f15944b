"""What kind a pipeline's step is, and how data passes from one to the next."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import has_fit_parameter

from skcopula._typing import Array, Data
from skcopula.filters import SeasonalScaler


def thawed(step: Any) -> Any:
    """Return the estimator inside a FrozenEstimator, or else the step itself."""
    return thawed(step.estimator) if isinstance(step, FrozenEstimator) else step


def is_copula(step: Any) -> bool:
    """Tell whether a step is a copula: those alone take the widths of intervals."""
    return has_fit_parameter(thawed(step), "widths")


def is_seasonal(step: Any) -> bool:
    """Tell whether a step needs dates."""
    return isinstance(step, SeasonalScaler) or bool(getattr(step, "seasonal", False))


def keep_labels(output: Data, X: Data) -> Data:
    """Give a step's output the dates and names of its input, which scikit-learn's steps drop."""
    if not isinstance(X, pd.DataFrame) or isinstance(output, pd.DataFrame):
        return output
    values = np.asarray(output)
    return pd.DataFrame(values, X.index, X.columns if values.shape == X.shape else None)


def descend(steps: Sequence[Any], X: Data) -> Data:
    """Transform data by each step in turn."""
    for step in steps:
        X = keep_labels(step.transform(X), X)
    return X


def to_unit_square(margin: Any, X: Data, dry: Array) -> tuple[Data, Array]:
    """Return the midpoints and widths of the margin's intervals, as a copula takes them."""
    lower, upper = (np.asarray(end) for end in margin.transform_interval(X))
    # A margin cannot see a mass that an earlier step has moved away from zero.
    lower = np.where(dry & (lower == upper), 0.0, lower)
    return keep_labels((lower + upper) / 2, X), upper - lower
