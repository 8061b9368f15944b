"""The whole rain-and-temperature pipeline against its peers, and how its operations scale."""

import subprocess
import sys
import tracemalloc
import warnings
from itertools import product

import numpy as np
import pyvinecopulib as pv
from scipy import stats
from sklearn.model_selection import GridSearchCV
from statsforecast.arima import arima

from skcopula import (
    ARMAFilter,
    CopulaSelector,
    EmpiricalCDF,
    RotatedCopula,
    make_copula_pipeline,
)
from skcopula.datasets import load_fort_collins
from skcopula.weather import WeatherGenerator
from tests.benchmarks.copula_peers import peer_family
from tests.benchmarks.timing import Report, cpu_time
from tests.pipeline.models import readme_chain

FAMILIES = [peer_family(name) for name in CopulaSelector().families]
IMPORT = """
import time, pandas, sklearn.base, sklearn.pipeline
start = time.process_time()
import skcopula
print(time.process_time() - start)
"""


def paper(last=None):
    return make_copula_pipeline(ARMAFilter(plain=True), EmpiricalCDF(), last or CopulaSelector())


def residuals_by_peer(series):
    fits = []
    for p, q in product(range(4), range(4)):
        try:
            fits.append(arima(series, order=(p, 0, q), method="ML"))
        except ValueError:  # it gives up on a start that is not stationary
            continue
    return min(fits, key=lambda fit: fit["aic"])["residuals"]


def paper_by_peers(X):
    residuals = np.column_stack([residuals_by_peer(column) for column in X.to_numpy().T])
    controls = pv.FitControlsBicop(family_set=FAMILIES, preselect_families=False)
    return pv.Bicop.from_data(pv.to_pseudo_obs(residuals), controls)


def against_peers(record):
    report = Report("The pipeline and its empirical margin")
    for years in [("1985", "1999"), ("1920", "1934")]:
        X = record[slice(*years)]
        ours, theirs = cpu_time(lambda X=X: paper().fit(X)), cpu_time(lambda X=X: paper_by_peers(X))
        report.add(
            f"Whole fit, Fort Collins {'–'.join(years)}",
            ours,
            "statsforecast + pyvinecopulib",
            theirs,
        )
    for n in (100, 5000, 1_000_000):
        X, U = np.random.default_rng(0).random((2, n, 2))
        margin = EmpiricalCDF().fit(X)
        ours = cpu_time(lambda X=X: EmpiricalCDF().fit_transform(X))
        report.add(
            f"Ranks, n = {n:,}", ours, "SciPy", cpu_time(lambda X=X: stats.rankdata(X, axis=0))
        )
        report.add(
            f"Ranks, n = {n:,}", ours, "pyvinecopulib", cpu_time(lambda X=X: pv.to_pseudo_obs(X))
        )
        ours = cpu_time(lambda margin=margin, U=U: margin.inverse_transform(U))
        grid, ordered = np.arange(1, n + 1) / (n + 1), np.sort(X, axis=0)
        theirs = cpu_time(
            lambda U=U, g=grid, x=ordered: [np.interp(U[:, j], g, x[:, j]) for j in (0, 1)]
        )
        report.add(f"Quantiles, n = {n:,}", ours, "NumPy", theirs)


def against_the_generator(X):
    report, model, n = Report("The README's chain"), readme_chain(), 3_652_425
    for each in (model, WeatherGenerator()):
        each.fit(X)  # compiles
    ours, theirs = (cpu_time(lambda each=each: each.fit(X)) for each in (model, WeatherGenerator()))
    report.add("Fit to 30 years", ours, "WeatherGenerator", theirs)
    ours = cpu_time(lambda: model.sample(n, random_state=0), budget=5)
    theirs = cpu_time(lambda: np.random.default_rng(0).standard_gamma(0.7, n))
    report.add("10,000 years", ours, "a draw of standard_gamma for each day", theirs)
    tracemalloc.start()
    size = model.sample(n, random_state=0).memory_usage().sum()
    print(f"\nPeak memory over the result's: {tracemalloc.get_traced_memory()[1] / size:.2f}")
    tracemalloc.stop()


def scaling(record):
    model = readme_chain().fit(record["1985":])
    grid = {"rotatedcopula__family": ["gaussian", "clayton", "bb1"]}
    operations = {
        "fit": readme_chain().fit,
        "fit of the paper's model to an array": lambda X: paper().fit(X.to_numpy()),
        "score": model.score,
        "sample": lambda X: model.sample(len(X), random_state=0),
        "sample, given a value": lambda X: model.sample(len(X), given={"tmax": 0}, random_state=0),
        "grid search, 3 × 5 fits": GridSearchCV(paper(last=RotatedCopula()), grid).fit,
    }
    sizes = (500, 5000, 50_000, 500_000)
    records = [model.sample(n, random_state=1).round(1) for n in sizes]
    header = " | ".join(f"n = {n:,}" for n in sizes)
    print(f"\n| CopulaPipeline, ms | {header} |\n|---|---|---|---|---|")
    for name, operation in operations.items():
        times = [cpu_time(lambda X=X, f=operation: f(X), repeats=2, budget=1) for X in records]
        print(f"| {name} | {' | '.join(f'{1e3 * t:,.1f}' for t in times)} |", flush=True)


def main():
    warnings.simplefilter("ignore")
    record = load_fort_collins()[["tmax", "prcp"]]
    against_the_generator(record["1970":])
    against_peers(record)
    scaling(record)
    runs = [float(subprocess.check_output([sys.executable, "-c", IMPORT])) for _ in range(5)]
    print(f"\nimport skcopula, after scikit-learn and pandas: {min(runs):.2f} s")


if __name__ == "__main__":
    main()
