"""Rules for values that several formats share."""

import numpy as np
import pandas as pd


def from_standard(values: pd.Series, variable: str) -> pd.Series:
    """Convert inches to mm, or °F to °C."""
    return values * 25.4 if variable == "prcp" else (values - 32) / 1.8


def drop_accumulated(values: pd.Series, n_days: pd.Series) -> pd.Series:
    """Blank all the days of each reading that spans several.

    Both series are indexed by daily periods. ``n_days`` counts back from, and includes, the
    day of the reading.
    """
    days = pd.PeriodIndex(values.index).asi8
    covered = np.zeros(len(days), dtype=bool)
    for last, length in n_days[n_days > 1].items():
        covered |= (days <= last.ordinal) & (days > last.ordinal - length)
    return values.mask(covered)


def drop_impossible(record: pd.DataFrame) -> pd.DataFrame:
    """Blank what no weather gives, which includes the missing codes -99.9, -999 and -9999."""
    rain = record.columns == "prcp"
    lowest, highest = np.where(rain, 0, -95), np.where(rain, np.inf, 65)
    return record.where((record >= lowest) & (record <= highest))
