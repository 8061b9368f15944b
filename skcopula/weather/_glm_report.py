"""Tables of a fitted rainfall GLM."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from skcopula.weather._glm_site import PARTS, Site


def coefficient_table(sites: dict[Any, Site], scales: dict[str, float]) -> pd.DataFrame:
    """Return every estimate with its standard error; `scales` undo the covariates' scaling."""
    rows = {}
    for label, site in sites.items():
        for part in PARTS:
            fit = site.fitted[part]
            shapes = {f"shape:{p.name}": p for p in site.distribution(part).parameters[1:]}
            for (name, value), error in zip(fit["coef"].items(), fit["std_errors"], strict=True):
                if name in shapes:
                    value = shapes[name].link.to_value(value)
                    error *= shapes[name].link.derivatives(value)[0]
                rows[label, part, name] = np.array([value, error]) / scales.get(name, 1.0)
    return _table(rows, ["estimate", "std_error"], len(sites))


def test_table(sites: dict[Any, Site]) -> pd.DataFrame:
    """Return the likelihood-ratio test that decided on each term."""
    rows = {
        (label, part, test["term"]): (
            test["statistic"],
            test["df"],
            special.chdtrc(test["df"], test["statistic"]),
            test["kept"],
        )
        for label, site in sites.items()
        for part in PARTS
        for test in site.fitted[part]["tests"]
    }
    return _table(rows, ["statistic", "df", "pvalue", "kept"], len(sites))


def _table(rows: dict[tuple, Any], columns: list[str], n_sites: int) -> pd.DataFrame:
    index = pd.MultiIndex.from_tuples(rows, names=["site", "part", "term"])
    table = pd.DataFrame(list(rows.values()), index, columns)
    return table if n_sites > 1 else table.droplevel("site")
