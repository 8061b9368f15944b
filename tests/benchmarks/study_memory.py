"""Tests and standard errors on dated rows with memory. Arguments: samples, then days in each."""

import sys
import warnings

import pandas as pd
from scipy import special

from skcopula import EmpiricalCDF, ParametricCDF, RotatedCopula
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


def uniform(X):
    return X.apply(special.ndtr)


def frank(independent):
    return RotatedCopula.from_params("frank", theta=4).inverse_transform(uniform(independent))


def main(n_samples=400, *lengths):
    warnings.simplefilter("ignore")
    table = {
        (n, phi): pd.DataFrame([outcomes(n, phi, seed) for seed in range(n_samples)]).mean()
        for n in lengths or (365, 7305)
        for phi in (0.0, 0.85)
    }
    print("Share of wrong rejections at 5%, by days and autocorrelation")
    print(pd.DataFrame(table).round(3))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
