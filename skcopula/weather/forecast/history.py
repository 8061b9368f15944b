"""Reading the weather to date."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.types import Data
from skcopula._record.table import as_frame, is_frame
from skcopula.weather.covariates import DatedCovariates, are_names, read_covariates
from skcopula.weather.span import Record

if TYPE_CHECKING:
    from skcopula.weather.base import BaseGenerator

MEMORY_YEARS = 3  # no generator remembers its weather for longer


def read_history(
    generator: "BaseGenerator", history: Data, covariates: Data
) -> tuple[Record, int, DatedCovariates | None]:
    """Return a history up to its last value, the step after its last row, and dated covariates.

    The record is cut to the years that a generator can remember. For a generator at ungauged
    points, it is one of the gauges.
    """
    check_is_fitted(generator)
    generator._reject_unused(covariates)
    if not is_frame(history):
        raise ValueError(
            "history must be a Series or DataFrame with dates, like the record of the fit; "
            f"got {type(history).__name__}."
        )
    if isinstance(covariates, Mapping):
        raise ValueError("Pass the values to hold in given= alone, and dated ones in covariates=.")
    frame, names = as_frame(history), generator.covariate_names_
    dated = known = None
    if names:
        known = generator._recorded_covariates()
        assert known is not None
        if set(names) <= set(frame.columns):
            dated = read_covariates(frame[names], names)
        if covariates is not None and not are_names(covariates):
            passed = read_covariates(covariates, names)
            dated = passed if dated is None else passed.over(dated)
        known = known if dated is None else dated.over(known)
        frame = frame.drop(columns=names, errors="ignore")
    reader = generator if generator.gauged_ is None else generator.gauged_
    if set(reader.columns_) <= set(frame.columns):
        frame = frame[reader.columns_]
    elif reader is not generator:
        raise ValueError(
            "A forecast for other points goes on from the weather at the gauges, so the history "
            f"needs the columns {reader.columns_}."
        )
    if not frame.notna().any(axis=None):
        raise ValueError("The history has no value. For weather without a history, use sample.")

    record, _, line = reader._read(frame, known, keep_empty=True)
    own = generator.calendar_
    if own.skipped and line.calendar.system != own.system:
        raise ValueError(
            f"The history's dates are of another kind of year than the model's, which has {own}. "
            "Convert them first."
        )
    observed = np.flatnonzero(~np.isnan(record.values).all(axis=1))
    if not observed.size:
        raise ValueError(
            f"The history has no value in the part of the year that the model knows: {own}."
        )
    recent = observed[observed > observed[-1] - MEMORY_YEARS * own.steps_per_year]
    return record[recent[0] : recent[-1] + 1], line.first + len(line), dated
