"""`CopulaRegressor` and `CopulaImputer` against their nearest peers, all with their defaults.

Each regressor is fitted to 70% of a table's rows, and predicts five quantiles of the others.
"""

import warnings
from functools import partial

import numpy as np
from pyvinecopulib.sklearn import VineRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

from skcopula import CopulaImputer, CopulaRegressor
from tests.benchmarks.prediction_tables import real_tables, regression_tables
from tests.benchmarks.timing import Report, cpu_time
from tests.prediction.tables import curved, with_gaps

LEVELS = [0.05, 0.25, 0.5, 0.75, 0.95]


def ours(train, test):
    CopulaRegressor().fit(train[:, :-1], train[:, -1]).predict_quantiles(test[:, :-1], LEVELS)


def theirs(train, test):
    peer = VineRegressor(mean=False, quantiles=LEVELS)
    peer.fit(train[:, :-1], train[:, -1]).predict(test[:, :-1])


def main():
    report = Report("Fit and predict")
    for name, table in (regression_tables() | {"Curved, long": curved(10_000)}).items():
        parts = np.split(np.random.default_rng(0).permutation(table), [int(0.7 * len(table))])
        ours(*parts)  # compiles what it needs
        mine, peer = (cpu_time(partial(run, *parts), budget=1.0) for run in (ours, theirs))
        report.add(f"{name}, {len(table):,} × {table.shape[1] - 1}", mine, "VineRegressor", peer)
    report = Report("Fit, and fill gaps in 20% of the cells")
    warnings.filterwarnings("ignore", ".IterativeImputer")
    for name, table in real_tables().items():
        X, imputers = with_gaps(table[:1000]), (CopulaImputer(), IterativeImputer())
        mine, peer = (cpu_time(partial(each.fit_transform, X), budget=1.0) for each in imputers)
        report.add(f"{name}, {len(X):,} × {X.shape[1]}", mine, "IterativeImputer", peer)


if __name__ == "__main__":
    main()
