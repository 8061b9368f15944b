"""The summary of parametric margins."""

import calendar
from collections.abc import Iterable

import numpy as np
import pandas as pd

from skcopula._interface.summary import Summary
from skcopula._record.memory import in_words

_METHODS = {
    "mle": "maximum likelihood",
    "moments": "the method of moments",
    "lmoments": "L-moments",
}


def summarise(method: str, reading: str, results: pd.DataFrame, *by_column: Iterable) -> Summary:
    """Report the columns, given lists of their names, sizes, parameters, errors and notes."""
    sections = []
    for name, n_obs, params, (errors, inflation), note in zip(*by_column, strict=True):
        tried = results[results["column"] == name].drop(columns="column").reset_index(drop=True)
        best = tried.iloc[0]
        aic = "" if np.isnan(best.aic) else f", AIC {best.aic:.2f}"
        parts: list = [
            f"{n_obs:,} values; log-likelihood {best.loglik:.2f}{aic}.{in_words(inflation)}"
        ]
        parts += [note] * bool(note)
        if params:
            parts.append(_parameter_table(params, errors))
        if len(tried) > 1:
            parts.append(("Candidates", tried))
        elif best.note:
            parts.append(f"The fit {best.note}.")
        sections.append(Summary(f"{name}: {best.distribution}", *parts))
    return Summary(f"Parametric margins, fitted by {_METHODS[method]}", reading, *sections)


def _parameter_table(params: dict, errors: dict) -> tuple[str, pd.DataFrame]:
    if np.ndim(next(iter(params.values()))) == 0:
        table = pd.DataFrame({"estimate": params, "std_error": errors})
        return "Parameters", table.dropna(axis=1, how="all")
    year = pd.DataFrame(params)
    middles = ((np.arange(12) + 0.5) / 12 * len(year)).astype(int)
    return "Parameters at mid-month", year.iloc[middles].set_axis(calendar.month_abbr[1:])
