"""Responses that are classes or counts: read as numbers, and given back as they came."""

from collections.abc import Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from skcopula._interface.types import Array, Data
from skcopula._record.dtypes import typed_frame
from skcopula._record.support import Support
from skcopula._record.table import Table, is_frame, read_table
from skcopula.distributions import Distribution, OrderedLogit


def is_named(support: Support) -> bool:
    """Tell whether a response holds classes that are not simply their numbers."""
    return support.labels not in ((), support.levels)


def read_discrete(column: pd.Series, fitted: Support | None) -> Table:
    """Return a response as numbers, with what its type says, or by the names that a fit saw."""
    if fitted is None:
        return read_table(column, measured=False, support=None)
    if not is_named(fitted):
        return read_table(column, measured=False)
    return read_table(column, SimpleNamespace(supports_=[fitted]), measured=False, support=None)


def fitted_support(distribution: Distribution, target: Table, rows: Array) -> Support:
    """Return what some rows show of a response, after checking that its classes suit."""
    name, values = target.names[0], target.values[rows]
    support = Table(values, target.columns, typed=target.typed).supports[0]
    if isinstance(distribution, OrderedLogit):
        if is_named(support) and not support.ordered and len(support.labels) > 2:
            raise ValueError(
                f"The response {name!r} holds {support}, which have no order. Give them one, with "
                "y.astype(pd.CategoricalDtype([lowest, ..., highest], ordered=True))."
            )
        levels = tuple(distribution.levels.tolist())
        pairs = zip(support.levels, support.labels, strict=True)
        labels = tuple(label for level, label in pairs if level in levels)
        return replace(support, lower=levels[0], upper=levels[-1], levels=levels, labels=labels)
    binary = distribution.name in ("bernoulli", "binomial") and len(support.labels) == 2
    if is_named(support) and not binary:
        raise ValueError(
            f"The response {name!r} holds {support}, which the {distribution.name} distribution "
            "cannot describe. Use 'bernoulli' for two categories, or 'ordinal' for ordered ones."
        )
    return support


def as_level(value: Any, support: Support, name: str) -> Any:
    """Return a class, or one for each row, as a number."""
    if value is None or not is_named(support):
        return value
    column = pd.Series(np.atleast_1d(np.asarray(value, dtype=object)), name=name)
    return read_discrete(column, support).values[:, 0]


def as_recorded(values: Array, support: Support) -> Array:
    """Return a response's values as an array, with classes under their names."""
    if not is_named(support):
        return values
    return typed_frame(values[:, None], [support])[0].to_numpy(dtype=object)


def labelled(
    X: Data, columns: Sequence[Array], supports: Sequence[Support], index: pd.Index, names: Any
) -> Data:
    """Return columns of responses in the record's types: as a frame if ``X`` is one."""
    if is_frame(X):
        return typed_frame(np.column_stack(columns), supports, index, names)
    return np.column_stack(list(map(as_recorded, columns, supports)))
