"""The GAMs against mgcv, the fitter against statsmodels, and growth with the rows."""

import time
import tracemalloc

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import special

from skcopula.distributions import get_distribution
from skcopula.smoothing import Design, fit_distribution
from tests.benchmarks.timing import SHARED, Report, cpu_time, run_r
from tests.gam.simulation import gamma_model, gamma_pair

MGCV = """
suppressMessages(library(mgcv))
d <- read.csv("{path}")
formulas <- list(y1 ~ s(x) + s(z), ~ s(x))
fit <- function() gam(formulas, family = gammals(), optimizer = "efs", data = d)
seconds <- replicate(4, sum(system.time(fit())[1:2]))
cat(min(seconds), fitted(fit())[, 1])
"""


def against_mgcv(report):
    path = SHARED / "reference/simulated_copula_gam.csv"
    data, model = pd.read_csv(path), gamma_model()
    X, Y, margin = data[["x", "z"]], data[["y1", "y2"]], model.margin_0
    seconds, *means = run_r(MGCV.format(path=path.as_posix()))
    report.add("Gamma GAM, n = 5,000", cpu_time(lambda: margin.fit(X, Y["y1"])), "mgcv", seconds)
    joint = cpu_time(lambda: model.fit(X, Y))
    report.add("Copula GAM with both margins, n = 5,000", joint, "mgcv, one margin,", seconds)
    return np.abs(margin.predict(X) / means - 1).max()


def against_statsmodels(report):
    rng = np.random.default_rng(0)
    X = np.column_stack([np.ones(36_500), rng.normal(size=(36_500, 19))])
    eta = X @ rng.normal(0, 0.2, 20)
    cases = {
        "bernoulli": (1.0 * (rng.random(len(X)) < special.expit(eta)), sm.families.Binomial()),
        "gamma": (rng.gamma(0.7, np.exp(eta)), sm.families.Gamma(sm.families.links.Log())),
    }
    for name, (y, family) in cases.items():
        distribution = get_distribution(name)
        designs = [Design(X), Design(X[:, :1])][: len(distribution.parameters)]
        ours = cpu_time(lambda d=distribution, y=y, m=designs: fit_distribution(d, y, m))
        theirs = cpu_time(lambda y=y, f=family: sm.GLM(y, X, f).fit())
        report.add(f"GLM, {name}, 36,500 × 20", ours, "statsmodels", theirs)


def growth():
    print("\n| Rows | Copula GAM fit | Peak memory |\n|---|---|---|")
    for n_rows in (5_000, 50_000, 500_000):
        X, Y = gamma_pair(n_rows, seed=0)
        tracemalloc.start()
        start = time.process_time()
        gamma_model().fit(X, Y)
        seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"| {n_rows:,} | {seconds:.2f} s | {peak / 1e6:.0f} MB |", flush=True)


def main():
    report = Report("GAMs")
    difference = against_mgcv(report)
    against_statsmodels(report)
    print(f"\nThe gamma GAM's means differ from mgcv's by at most {difference:.2%}.")
    growth()


if __name__ == "__main__":
    main()
