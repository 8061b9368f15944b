"""Held-out errors of `CopulaRegressor` and `CopulaImputer`, with their defaults and other models.

The argument is "pinball", "coverage" or "imputer"; without one, all three are run.
"""

import sys
import time
import warnings

import numpy as np
from pyvinecopulib.sklearn import VineRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.model_selection import KFold

from skcopula import (
    CopulaImputer,
    CopulaRegressor,
    EllipticalCopula,
    EmpiricalCDF,
    VineCopula,
    make_copula_pipeline,
)
from tests.benchmarks.prediction_tables import SIMULATED, real_tables, regression_tables
from tests.prediction.tables import with_gaps

LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
COPULAS = {
    "Gaussian": EllipticalCopula(),
    "Student": EllipticalCopula("student"),
    "Parametric vine": VineCopula(),
    "Nonparametric vine": VineCopula(["independence", "gaussian", "nonparametric"]),
}
PIPELINES = {"Default": None} | {
    name: make_copula_pipeline(EmpiricalCDF(), copula) for name, copula in COPULAS.items()
}


def heading(title, *columns):
    print(f"\n{title}\n")
    line(*columns)
    print("|---" * len(columns) + "|")


def line(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def pinball_loss(y, quantiles):
    errors = y[:, None] - quantiles
    return np.maximum(LEVELS * errors, (LEVELS - 1) * errors).sum()


def pinball():
    heading("Pinball loss over VineRegressor's, in three folds", "Data", *PIPELINES)
    for name, table in regression_tables().items():
        X, y, ours, theirs = table[:, :-1], table[:, -1], np.zeros(len(PIPELINES)), 0
        for train, test in KFold(3, shuffle=True, random_state=0).split(X):
            peer = VineRegressor(mean=False, quantiles=LEVELS).fit(X[train], y[train])
            theirs += pinball_loss(y[test], peer.predict(X[test]))
            for k, pipeline in enumerate(PIPELINES.values()):
                model = CopulaRegressor(pipeline).fit(X[train], y[train])
                ours[k] += pinball_loss(y[test], model.predict_quantiles(X[test], LEVELS))
        line(name, *(f"{ratio:.3f}" for ratio in ours / theirs))


def coverage():
    cases = [(60, 0), (200, 0), (1000, 0), (5000, 0), (1000, 0.2)]
    heading(
        "Coverage of 90% bands: 10 fits, each tried on 400 new rows",
        "Data",
        *(f"{n} rows, {share:.0%} gaps" for n, share in cases),
    )
    for name, simulate in SIMULATED.items():
        covered = np.zeros(len(cases))
        for k, (n, share) in enumerate(cases):
            for seed in range(10):
                train, test = (
                    with_gaps(simulate(n, seed), share, 50 + seed),
                    simulate(400, 99 - seed),
                )
                model = CopulaRegressor().fit(train[:, :-1], train[:, -1])
                low, high = model.predict_quantiles(with_gaps(test[:, :-1], share), [0.05, 0.95]).T
                covered[k] += ((low <= test[:, -1]) & (test[:, -1] <= high)).mean() / 10
        line(name, *(f"{share:.1%}" for share in covered))


def imputation_error(imputer, truth):
    """Return the root of the summed squared errors, in standard deviations, and the CPU time."""
    start = time.process_time()
    errors = (imputer.fit_transform(with_gaps(truth)) - truth) / truth.std(axis=0)
    return np.linalg.norm(errors), time.process_time() - start


def imputer():
    warnings.filterwarnings("ignore", ".IterativeImputer")
    heading("Error over IterativeImputer's with 20% gaps, and seconds", "Data", *PIPELINES, "Peer")
    tables = {name: simulate(1000) for name, simulate in SIMULATED.items()} | real_tables()
    for name, truth in tables.items():
        theirs, seconds = imputation_error(IterativeImputer(), truth[:1000])
        ours = (imputation_error(CopulaImputer(each), truth[:1000]) for each in PIPELINES.values())
        line(name, *(f"{error / theirs:.3f} ({t:.2f})" for error, t in ours), f"({seconds:.2f})")


if __name__ == "__main__":
    for study in (pinball, coverage, imputer):
        if sys.argv[1:] in ([], [study.__name__]):
            study()
