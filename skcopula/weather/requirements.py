"""What generators require of a record's dates, gaps and covariates."""

import calendar
import warnings

import numpy as np
from scipy.sparse.csgraph import connected_components

from skcopula._interface.types import Array
from skcopula._record.calendar import Times
from skcopula.weather.covariates import DatedCovariates
from skcopula.weather.seasons import season_months
from skcopula.weather.span import Record

_FEWEST_SHARED_DAYS = 90


def overlaps(record: Record) -> tuple[Array, Array]:
    """Return the days that each pair of columns shares, and whether they show a correlation."""
    known = ~np.isnan(record.values) * (record.weights[:, None] > 0) * 1.0
    shared = known.T @ known
    return shared, shared >= np.minimum(_FEWEST_SHARED_DAYS, shared.diagonal() / 2)


def require_overlap(record: Record) -> None:
    """Raise an error if the record cannot show how some site's rain goes with the others'."""
    shared, enough = overlaps(record)
    n_groups, group = connected_components(enough, directed=False)
    if n_groups > 1:
        other = int(np.argmax(group != group[0]))
        raise ValueError(
            f"Columns {record.names[0]!r} and {record.names[other]!r} overlap on only "
            f"{shared[0, other]:.0f} days, and no other site links them, so their correlation is "
            "unknown. Fit them separately, or add a site that overlaps both."
        )


def absent_months(known: Array, record: Record) -> list[str]:
    """Return the months that have no `known` step, although they are in the record's season."""
    in_season = season_months(record.times.calendar)
    absent = in_season & (np.bincount(record.month, record.weights * known, 12) == 0)
    return [calendar.month_name[month + 1] for month in np.flatnonzero(absent).tolist()]


def require_every_month(name: str, values: Array, record: Record, remedy: str) -> None:
    """Raise an error that names a month in which a column was never observed."""
    if months := absent_months(~np.isnan(values), record):
        raise ValueError(
            f"Column {name!r} has no value in any {months[0]}, so its seasons are unknown. {remedy}"
        )


def recorded_covariates(covariates: DatedCovariates, times: Times, values: Array) -> Array:
    """Return the covariates at a record's times, and say if observed days must be left out."""
    found, date = covariates.on(times), times.calendar.text
    observed = ~np.isnan(values).all(axis=1)
    for name, column in zip(covariates.names, found[observed].T, strict=True):
        absent = np.isnan(column)
        if absent.all():
            raise ValueError(
                f"Covariate {name!r} has no value between {date(times.seconds[0])} and "
                f"{date(times.seconds[-1])}, the dates of the record. Pass values for that period."
            )
        if absent.any():
            warnings.warn(
                f"Covariate {name!r} is missing on {absent.sum():,} observed days, from "
                f"{date(times.seconds[observed][absent][0])}; those days are left out.",
                stacklevel=4,
            )
    return found
