"""Are the p-values of terms uniform when a term has no effect, and does the basis check stay quiet?

Run ``python -m tests.benchmarks.study_terms [samples] [part of a case's name]``.
"""

import sys

import numpy as np
import pandas as pd
from scipy import stats

from skcopula import (
    CopulaGAM,
    DistributionalGAM,
    Factor,
    Linear,
    RandomEffect,
    Seasonal,
    Smooth,
    Tensor,
)

N_ROWS = 400
REAL = Smooth("w")

# The distribution, the parameter, and its terms, of which the first is tested.
CASES = {
    "Linear": ("normal", "mu", [Linear("x")]),
    "Factor, 3 levels": ("normal", "mu", [Factor("lake")]),
    "Factor, 150 levels": ("normal", "mu", [Factor("tree")]),
    "Smooth": ("normal", "mu", [Smooth("x")]),
    "Smooth, counts": ("poisson", "mu", [Smooth("x")]),
    "Smooth, in sigma": ("normal", "sigma", [Smooth("x")]),
    "Smooth, in the copula": ("copula", "rho", [Smooth("x")]),
    "Seasonal": ("normal", "mu", [Seasonal()]),
    "Monotone": ("normal", "mu", [Smooth("x", monotone="increasing")]),
    "By a number": ("normal", "mu", [Smooth("x", by="z")]),
    "By 3 levels": ("normal", "mu", [Smooth("x", by="lake")]),
    "By 3 levels, departures": ("normal", "mu", [Smooth("w", by="lake")]),
    "By 80 levels": ("normal", "mu", [Smooth("x", k=4, by="plot"), RandomEffect("plot")]),
    "Tensor": ("normal", "mu", [Tensor("x", "z")]),
    "Tensor, interaction": ("normal", "mu", [Tensor("w", "z"), Smooth("z")]),
    "RandomEffect, 3 levels": ("normal", "mu", [RandomEffect("lake")]),
    "RandomEffect, 80 levels": ("normal", "mu", [RandomEffect("plot")]),
    "RandomEffect, 150 levels": ("normal", "mu", [RandomEffect("tree")]),
    "RandomEffect, counts": ("poisson", "mu", [RandomEffect("plot")]),
    "RandomEffect, overdispersed counts": ("negative_binomial", "mu", [RandomEffect("plot")]),
    "RandomEffect, slopes": ("normal", "mu", [RandomEffect("plot", slope="x")]),
}


def fit_null(distribution, parameter, terms, seed):
    """Return the results of a model in which only ``w`` has an effect, on the mean."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((N_ROWS, 3)), pd.date_range("2000", periods=N_ROWS, freq="3D"))
    X.columns = ["x", "z", "w"]
    for name, count in {"lake": 3, "plot": 80, "tree": 150}.items():
        X[name] = rng.integers(count, size=N_ROWS)
    X["lake"] = X["lake"].astype(str)
    eta, noise = 1 + np.sin(2 * np.pi * X["w"].to_numpy()), rng.normal(size=(N_ROWS, 2))
    if distribution == "copula":
        margin = DistributionalGAM("normal", [REAL])
        Y = eta[:, None] + noise @ [[1, 0.5], [0, 1]]
        return CopulaGAM(margin, margin, terms=terms).fit(X, Y).results_
    y = {
        "normal": eta + noise[:, 0],
        "poisson": rng.poisson(np.exp(eta)),
        "negative_binomial": rng.poisson(np.exp(eta) * rng.gamma(3, 1 / 3, N_ROWS)),
    }[distribution]
    given = {"mu": [*terms, REAL]} if parameter == "mu" else {"mu": [REAL], parameter: terms}
    results = DistributionalGAM(distribution, given).fit(X, y).results_
    return results[results["parameter"] == parameter]


def main(n_samples=400, only=""):
    print("| Term | p < 0.01 | p < 0.05 | p < 0.5 | KS distance | KS p | Basis flagged |")
    print("|---|---|---|---|---|---|---|")
    for name, case in CASES.items():
        if only not in name:
            continue
        fits = [fit_null(*case, seed) for seed in range(int(n_samples))]
        p = np.array([fit["p_value"].iloc[0] for fit in fits])
        flagged = np.mean(pd.concat(fits)["k_p_value"].dropna() < 0.01)
        shares = " | ".join(f"{np.mean(p < level):.1%}" for level in (0.01, 0.05, 0.5))
        test = stats.kstest(p, "uniform")
        print(f"| {name} | {shares} | {test.statistic:.3f} | {test.pvalue:.2f} | {flagged:.1%} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
