"""Tests and standard errors on dated rows with memory. Arguments: samples, then days in each."""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy import special

from skcopula import (
    CopulaGAM,
    DistributionalGAM,
    EmpiricalCDF,
    Linear,
    ParametricCDF,
    RotatedCopula,
    Seasonal,
    Smooth,
)
from skcopula.stats import change_test, clarke_test, gof_test, independence_test, vuong_test
from tests.helpers import dated_normals


def outcomes(n, phi, seed):
    """Return whether each test rejects its true null, and each interval misses its truth."""
    apart, X = dated_normals(n, phi, 0.0, seed), dated_normals(n, phi, 0.5, seed)
    U = EmpiricalCDF().fit_transform(X)
    # These two mirror each other, and so fit a Gaussian copula equally well.
    mirrored = [RotatedCopula.from_params("gumbel", turn, theta=1.5) for turn in (0, 180)]
    pvalues = {
        "independence": independence_test(apart).pvalue,
        "independence, cvm": independence_test(
            apart, "cvm", n_permutations=39, random_state=seed
        ).pvalue,
        "goodness of fit": gof_test(RotatedCopula("frank"), frank(apart), 39, seed).pvalue,
        "Vuong": vuong_test(*mirrored, uniform(X), correction=None).pvalue,
        "Clarke": clarke_test(*mirrored, uniform(X), correction=None).pvalue,
        "change": change_test(X).pvalue,
    }
    copula, margin = RotatedCopula("gaussian").fit(U), ParametricCDF("normal").fit(X[["a"]])
    errors = {"copula's rho": (copula.params_["rho"] - 0.5) / copula.std_errors_["rho"]}
    for name, truth in (("mu", 0), ("sigma", 1)):
        errors[f"margin's {name}"] = (margin.params_[0][name] - truth) / margin.std_errors_[0][name]
    rejected = {name: p <= 0.05 for name, p in pvalues.items()}
    return rejected | {name: abs(z) > 1.96 for name, z in errors.items()}


def gam_outcomes(n, phi, seed):
    """Return the share of each band that misses its truth, the edf of a line, and rejections."""
    noise, other = dated_normals(n, phi, 0.5, seed), dated_normals(n, 0.9, 0.0, seed + 10**6)
    time, jumpy = np.linspace(0, 1, n), np.random.default_rng([seed, 1]).uniform(-1, 1, (2, n))
    X = other.assign(time=time, jumpy=jumpy[0], idle=jumpy[1])
    cycle = np.cos(2 * np.pi * X.index.day_of_year.to_numpy() / 365.25)
    truths = {"line": time, "curve": np.sin(6 * time) / 2 + cycle + np.sin(3 * jumpy[0]) / 4}
    terms = {"line": [Smooth("time")], "curve": [Smooth("time"), Seasonal(), Smooth("jumpy")]}
    found = {}
    for name, truth in truths.items():
        model = DistributionalGAM(terms=terms[name]).fit(X, noise["a"] + truth)
        band = model.predict_params(X, level=0.95)
        found[f"band of a {name}"] = ((band.mu_lower > truth) | (band.mu_upper < truth)).mean()
        found[f"width for a {name}"] = (band.mu_upper - band.mu_lower).mean()
        if name == "line":
            found["edf of a line"] = model.results_["edf"][0]
    band = model.predict_term("mu", 2)
    shape = np.sin(3 * band.index) / 4 - np.sin(3 * jumpy[0]).mean() / 4
    found["band of a jumpy covariate"] = ((band.lower > shape) | (band.upper < shape)).mean()
    nulls = {
        "time": Smooth("time"),
        "slow": Smooth("a"),
        "slope": Linear("b"),
        "jumpy": Smooth("idle"),
    }
    results = DistributionalGAM(terms=list(nulls.values())).fit(X, noise["a"]).results_
    found |= {f"term: {name}": p <= 0.05 for name, p in zip(nulls, results.p_value, strict=True)}
    margin = DistributionalGAM(terms=None)
    joint = CopulaGAM(margin, margin, family="gaussian", terms=[Smooth("time")])
    tau = joint.fit(X, noise).predict_tau(X.iloc[::50])
    found["band of tau"] = ((tau.lower > 1 / 3) | (tau.upper < 1 / 3)).mean()
    return found | {"term: dependence": joint.results_["p_value"][0] <= 0.05}


def uniform(X):
    return X.apply(special.ndtr)


def frank(independent):
    return RotatedCopula.from_params("frank", theta=4).inverse_transform(uniform(independent))


def main(n_samples=400, *lengths):
    warnings.simplefilter("ignore")
    print("Share of wrong rejections at 5%, or of a 95% band that misses, by days and memory")
    for measure in (outcomes, gam_outcomes):
        table = {
            (n, phi): pd.DataFrame([measure(n, phi, seed) for seed in range(n_samples)]).mean()
            for n in lengths or (365, 7305)
            for phi in (0.0, 0.85)
        }
        print(pd.DataFrame(table).round(3))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
