"""The record that ships with the package."""

from importlib.resources import files

import pandas as pd


def load_fort_collins() -> pd.DataFrame:
    """Load a century of daily weather at Fort Collins, Colorado.

    The climate is semi-arid, and the record runs from 1900 to 1999 without a gap.

    Returns
    -------
    DataFrame of shape (36524, 3)
        Indexed by date: ``prcp`` in mm, ``tmax`` and ``tmin`` in °C.

    Notes
    -----
    The observations are the Colorado Climate Center's (Colorado State University), as
    distributed with the R package extRemes. They are converted from inches and °F, and a trace
    of rain counts as 0.

    Examples
    --------
    >>> from skcopula.datasets import load_fort_collins
    >>> load_fort_collins().loc["1985":"1999", ["tmax", "prcp"]].shape
    (5478, 2)
    """
    with files(__package__).joinpath("fort_collins.csv").open("rb") as file:
        record = pd.read_csv(file, index_col="date")
    dates = record.index.to_numpy(dtype="datetime64[s]")
    return record.set_axis(pd.DatetimeIndex(dates, name="date"))
