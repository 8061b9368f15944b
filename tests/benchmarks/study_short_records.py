"""The 100-year level's default interval from short records of a known GEV.

Arguments: samples, then years in a record. Coverage and ends are of the intervals that are given.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy import stats

from skcopula import ParametricCDF, make_copula_pipeline

SHAPES = (-0.15, 0.1, 0.3)


def interval(maxima, seed):
    """Return the lower and upper end, or NaN if the record is refused."""
    model = make_copula_pipeline(ParametricCDF("gev")).fit(maxima)
    try:
        levels = model.simulate_extremes(n_paths=100, random_state=seed).return_levels(100)
    except ValueError as error:
        if "do not settle" not in str(error):
            raise
        return np.nan, np.nan
    return levels.iloc[0, 1:]


def relative_ends(xi, n_years, n_samples):
    truth = stats.genextreme(-xi, 60, 12)
    years = pd.Index(range(1950, 1950 + n_years), name="year")
    rng = np.random.default_rng([n_years, SHAPES.index(xi)])
    records = [
        pd.Series(truth.ppf(rng.random(n_years)), years, name="rain") for _ in range(n_samples)
    ]
    return np.array([interval(x, seed) for seed, x in enumerate(records)]) / truth.ppf(0.99)


def main(n_samples=40, *lengths):
    warnings.simplefilter("ignore")
    print("| Years | xi | Refused | Covered | Upper end over the truth: median | 90% | Largest |")
    print("|---|---|---|---|---|---|---|")
    for n_years in lengths or (12, 20, 30, 50):
        for xi in SHAPES:
            ends = relative_ends(xi, n_years, n_samples)
            lower, upper = ends[~np.isnan(ends[:, 0])].T
            shares = 1 - len(lower) / n_samples, np.mean((lower <= 1) & (upper >= 1))
            cells = [f"{x:.0%}" for x in shares]
            cells += [f"{x:.1f}" for x in np.quantile(upper, [0.5, 0.9, 1])]
            print("|", " | ".join([str(n_years), str(xi), *cells]), "|", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
