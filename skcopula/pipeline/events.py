"""Probabilities and return periods of compound events."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skcopula._calendar import steps_per_year
from skcopula._checks import check_choice
from skcopula._typing import Array, Seed
from skcopula.pipeline.chain import Chain
from skcopula.pipeline.conditions import Condition, by_column
from skcopula.pipeline.estimate import Estimate
from skcopula.pipeline.kendall import exact_kendall, simulated_kendall
from skcopula.pipeline.measures import Box, Exact, choose_measure, warn_beyond_record
from skcopula.pipeline.record import Record


def read_thresholds(record: Record, **mappings: Condition) -> tuple[list[Array], tuple[int, ...]]:
    """Return each mapping as an array (events, columns), and the shape that they broadcast to."""
    parsed = [by_column(mapping, record, name) for name, mapping in mappings.items()]
    if not parsed[0] and not parsed[1]:
        raise ValueError(f"Describe the event, as in above={{{record.names[0]!r}: 30}} or below=.")
    numbers = [values for columns in parsed for values in columns.values()]
    if not all(np.isfinite(values).all() for values in numbers):
        raise ValueError("Thresholds must be finite; leave out a column that has none.")
    shapes = [values.shape for values in numbers]
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError:
        raise ValueError(f"The thresholds' shapes must broadcast; got {shapes}.") from None
    arrays = np.full((len(parsed), *shape, len(record.names)), np.nan)
    for array, columns in zip(arrays, parsed, strict=True):
        for j, values in columns.items():
            array[..., j] = values
    return list(arrays.reshape(len(parsed), -1, len(record.names))), shape


def probability(
    chain: Chain,
    thresholds: dict[str, Condition],
    kind: str,
    months: Sequence[int] | None,
    start: Any,
    n_samples: int,
    random_state: Seed,
) -> tuple[Estimate, float]:
    """Return the probability of an event in one row, and the share of rows that it concerns."""
    (above, below, given_above, given_below), shape = read_thresholds(chain.record, **thresholds)
    exact = kind != "kendall" or not chain.seasonal
    measure, share = choose_measure(chain, exact, months, start, n_samples, random_state)

    def within_given(box: Box) -> Array:
        return measure.shares((np.fmax(box[0], given_above), np.fmin(box[1], given_below)))

    totals = measure.shares((given_above, given_below))
    if not totals.any(axis=0).all():
        raise ValueError(
            "The condition never occurs in this model. Loosen it or, where the probability is "
            "simulated, raise n_samples."
        )
    value = None
    if kind == "and":
        hits = within_given((above, below))
    elif kind == "or":
        hits = totals - within_given((below, above))
    elif isinstance(measure, Exact):
        hits = exact_kendall(measure, above, below)[None]
    else:
        value, hits = simulated_kendall(measure, above, below)
    if value is None:
        value = np.clip(hits.sum(axis=0) / totals.sum(axis=0), 0, 1)
    warn_beyond_record(chain, value)

    if isinstance(measure, Exact):
        value = value.reshape(shape)[()]
        return Estimate(value, 0 * value, value, value, exact=True), share
    # Rows of one path are dependent, so the groups' spread says how many trials they are worth.
    variance = np.var((hits - value * totals) / totals.mean(axis=0), axis=0, ddof=1) / len(hits)
    n_rows = totals.sum(axis=0) * measure.groups.shape[2]
    trials = np.divide(
        value * (1 - value), variance, out=n_rows, where=(variance > 0) & (value % 1 > 0)
    )
    return Estimate.of_share(value.reshape(shape)[()], trials.reshape(shape)[()]), share


def return_period(
    chain: Chain,
    thresholds: dict[str, Condition],
    kind: str,
    rows_per_year: float | None,
    months: Sequence[int] | None,
    **simulation: Any,
) -> Estimate:
    """Return the mean number of years for each row that meets an event."""
    check_choice("kind", kind, ("and", "or", "kendall"))
    if rows_per_year is not None and not rows_per_year > 0:
        raise ValueError(f"rows_per_year must be positive; got {rows_per_year!r}.")
    p, share = probability(chain, thresholds, kind, months, **simulation)
    rate = rows_per_year or min(chain.record.rows_per_year, share * steps_per_year(chain.step))
    with np.errstate(divide="ignore", invalid="ignore"):
        years, lower, upper = 1 / (rate * p.value), 1 / (rate * p.upper), 1 / (rate * p.lower)
        std_error = p.std_error if p.exact else years * p.std_error / p.value
    return Estimate(years, std_error, lower, upper, p.exact)
