"""A response's distribution in each row, given its predictors and what the row itself fixes."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from skcopula._interface.types import Array
from skcopula._numerics.parameters import Identity, Log, Parameter
from skcopula.distributions import Binomial, Distribution, OrderedLogit, get_distribution
from skcopula.families.probability import TINY
from skcopula.smoothing import Rows, find_dates, find_numbers, to_values

Predictors = Array | Sequence[Array]

_MOST_CLASSES = 30


def find_distribution(name: str, levels: Sequence[float] = (0, 1)) -> Distribution:
    """Return the distribution that a GAM means by a name; an ordinal one has these levels."""
    spelling = name.lower() if isinstance(name, str) else name
    if spelling == "binomial":
        return Binomial()
    if spelling == "categorical":
        raise ValueError(
            "A GAM needs classes that have an order. Use 'ordinal' if they do, or 'bernoulli' for "
            "one class against the rest."
        )
    if spelling != "ordinal":
        try:
            return get_distribution(name)
        except ValueError as error:
            raise ValueError(f"{error} A GAM also takes 'binomial' and 'ordinal'.") from None
    if len(levels) > _MOST_CLASSES:
        raise ValueError(
            f"The response has {len(levels)} different values, and 'ordinal' takes at most "
            f"{_MOST_CLASSES} classes. Group them, or choose another distribution."
        )
    return OrderedLogit(levels)


def free_parameters(distribution: Distribution) -> tuple[Parameter, ...]:
    """Return the parameters that have predictors: all but a binomial's trials."""
    return distribution.parameters[: 1 if isinstance(distribution, Binomial) else None]


@dataclass(frozen=True)
class RowModel:
    """A distribution, with each row's offset to the first predictor and its number of trials.

    Predictors never include the offset. Their last axis runs over the rows.
    """

    distribution: Distribution
    offset: Array | None = None
    trials: Array | None = None

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """The parameters that have predictors."""
        return free_parameters(self.distribution)

    @property
    def known(self) -> list[Array]:
        """The values of the other parameters."""
        return [] if self.trials is None else [self.trials]

    @property
    def highest(self) -> Array | float:
        """The upper end of the support."""
        return self.distribution.support[1] if self.trials is None else self.trials

    @property
    def gaps(self) -> Array | float:
        """NaN where a row lacks its offset or its trials, and 0 elsewhere."""
        return sum(0 * column for column in (self.offset, self.trials) if column is not None)

    def take(self, rows: Rows) -> Self:
        """Return some of the rows."""
        columns = (None if each is None else each[rows] for each in (self.offset, self.trials))
        return type(self)(self.distribution, *columns)

    def contains(self, y: Array) -> Array:
        """Tell which values can occur in their rows."""
        return self.distribution.contains(y) & ~(y > self.highest)

    def shifted(self, eta: Any) -> Any:
        """Return the predictors with the offset."""
        return eta if self.offset is None else [eta[0] + self.offset, *eta[1:]]

    def values(self, eta: Predictors) -> list[Array]:
        """Return all the distribution's parameters."""
        return [*to_values(self.parameters, self.shifted(eta)), *self.known]

    def value(self, position: int, eta: Predictors) -> Array:
        """Return one parameter."""
        return self.values(eta)[position]

    def mean(self, eta: Predictors) -> Array:
        """Return the mean of the response."""
        return self.distribution.mean(*self.values(eta))

    def logit(self, y: Array, eta: Predictors) -> Array:
        """Return the logit of P(Y ≤ y)."""
        values = self.values(eta)
        below = self.distribution.cdf(y, *values)
        above, high = 1 - below, np.flatnonzero(below > 0.95)
        above[high] = self.distribution.sf(y[high], *(value[high] for value in values))
        return np.log(np.maximum(below, TINY) / np.maximum(above, TINY))

    def start(self, y: Array, weights: Array) -> list[float]:
        """Return rough constant values of the parameters, for a row whose offset is 0."""
        if self.trials is not None:
            values = [(weights @ y + 0.5) / (weights @ self.trials + 1)]
        elif self.offset is None:
            values = list(self.distribution.start(y, weights))
        elif self.parameters[0].role == "location" and self.distribution.support[0] < 0:
            return list(self.distribution.start(y - self.offset, weights))
        else:
            values = list(self.distribution.start(y, weights))
        if self.offset is not None:
            link, typical = self.parameters[0].link, np.average(self.offset, weights=weights)
            if isinstance(link, Log):
                typical += np.log(np.average(np.exp(self.offset - typical), weights=weights))
            values[0] = link.to_value(link.to_predictor(values[0]) - typical)
        return values

    def scales(self, eta: Predictors) -> list[Array]:
        """Return how far each predictor moves for a marked change: a location, by its sigma."""
        values = dict(zip((p.name for p in self.parameters), self.values(eta), strict=False))
        one = np.ones(1)
        return [
            values.get("sigma", one) if isinstance(p.link, Identity) else one
            for p in self.parameters
        ]


def read_row_model(
    distribution: Distribution, frame: pd.DataFrame, offset: Any, exposure: Any, trials: Any
) -> RowModel:
    """Return the model of a table's rows, given the settings of a `DistributionalGAM`."""
    shifts = [] if offset is None else [_column(frame, "offset", offset)]
    if exposure is not None:
        first = distribution.parameters[0]
        if not isinstance(first.link, Log):
            raise ValueError(
                f"exposure multiplies a positive mean, and {first.name} of the {distribution.name} "
                "distribution is none. Use offset, which adds to its predictor."
            )
        sizes = _column(frame, "exposure", exposure)
        _reject(frame, exposure, sizes, sizes <= 0, "an exposure must be above 0")
        shifts.append(np.log(sizes))
    total = np.sum(shifts, axis=0) if shifts else None
    if not isinstance(distribution, Binomial):
        if trials is not None:
            raise ValueError(f"trials is for 'binomial', not for {distribution.name!r}.")
        return RowModel(distribution, total)
    if isinstance(trials, str):
        counts = find_numbers(frame, trials)
        wrong = (counts < 0) | (np.abs(counts - np.rint(counts)) > 0)
        _reject(frame, trials, counts, wrong, "trials must be whole numbers from 0")
    elif trials is None or (isinstance(trials, Integral) and int(trials) > 0):
        counts = np.full(len(frame), float(trials or 1))
    else:
        raise ValueError(
            f"trials must be a positive int, or the name of a column of X; got {trials!r}."
        )
    return RowModel(distribution, total, counts)


def _column(frame: pd.DataFrame, argument: str, column: Any) -> Array:
    if not isinstance(column, str | Integral):
        raise ValueError(
            f"{argument} must be the name or position of a column of X, or None. As a column, it "
            "follows its rows through cross-validation."
        )
    return find_numbers(frame, column)  # type: ignore[arg-type]


def _reject(frame: pd.DataFrame, column: Any, values: Array, wrong: Array, rule: str) -> None:
    if wrong.any():
        row = int(wrong.argmax())
        raise ValueError(
            f"Column {column!r} is {values[row]:g} {find_dates(frame).where(row)}, but {rule}. "
            "Correct it, or leave the row out."
        )
