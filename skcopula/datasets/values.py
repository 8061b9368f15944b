"""Rules for values that several formats share."""

import numpy as np
import pandas as pd

from skcopula._record.units import COLDEST, HOTTEST


def from_standard(values: pd.Series, variable: str) -> pd.Series:
    """Convert inches to mm, or °F to °C."""
    return values * 25.4 if variable == "prcp" else (values - 32) / 1.8


def drop_accumulated(values: pd.Series, n_days: pd.Series) -> pd.Series:
    """Blank all the days of each reading that spans several.

    Both series are indexed by daily periods. ``n_days`` counts back from, and includes, the
    day of the reading. A day with a one-day reading of its own is kept, even within such a span.
    """
    spans = n_days[n_days > 1]
    days, last = pd.PeriodIndex(values.index).asi8, pd.PeriodIndex(spans.index).asi8
    n_begun = np.searchsorted(np.sort(last - spans.to_numpy()), days)
    n_ended = np.searchsorted(np.sort(last), days)
    return values.mask((n_begun > n_ended) & ~values.index.isin(n_days.index[n_days == 1]))


def drop_impossible(record: pd.DataFrame) -> pd.DataFrame:
    """Blank what no weather gives, which includes the missing codes -99.9, -999 and -9999."""
    rain = record.columns == "prcp"
    lowest, highest = np.where(rain, 0, COLDEST), np.where(rain, np.inf, HOTTEST)
    values = record.to_numpy(float)
    return record.where((values >= lowest) & (values <= highest))
