"""Vines and the nonparametric copula against pyvinecopulib, and `gof_test` against rcopula."""

import numpy as np
import pandas as pd
import pyvinecopulib as pv
import rcopula

from skcopula import EmpiricalCDF, NonparametricCopula, RotatedCopula, VineCopula
from skcopula.datasets import load_fort_collins
from skcopula.stats import gof_test
from tests.benchmarks.timing import SHARED, Report, cpu_time

FAMILIES = ["gaussian", "student", "clayton", "gumbel", "frank", "joe", "bb1", "bb7"]
PEER_REPLICATES = 100  # its time is proportional, and a thousand take most of a minute


def compare_vines(report, name, X):
    U = np.asfortranarray(EmpiricalCDF().fit_transform(X))
    ours = VineCopula(["independence", *FAMILIES], ties="points")
    kinds = [getattr(pv.families, family) for family in ["indep", *FAMILIES]]
    controls, fits = pv.FitControlsVinecop(family_set=kinds, selection_criterion="aic"), []
    seconds = cpu_time(lambda: fits.append(pv.Vinecop.from_data(U, controls=controls)))
    report.add(f"Vine fit, {name}", cpu_time(lambda: ours.fit(U)), "pyvinecopulib", seconds)
    theirs = fits[-1]
    rows = np.asfortranarray(ours.sample(5000, random_state=0))
    for operation, own, other in [
        ("density", lambda: ours.score_samples(rows), lambda: theirs.pdf(rows)),
        ("Rosenblatt transform", lambda: ours.transform(rows), lambda: theirs.rosenblatt(rows)),
        ("draws", lambda: ours.sample(5000), lambda: theirs.sample(5000)),
    ]:
        label = f"Vine {operation}, {name}, 5,000 rows"
        report.add(label, cpu_time(own), "pyvinecopulib", cpu_time(other))
    return f"AIC on {name}: {ours.aic(U):.1f}; pyvinecopulib {theirs.aic(U):.1f}"


def compare_nonparametric(report, n):
    draws = RotatedCopula.from_params("gumbel", theta=1.7).sample(n, random_state=n)
    U = np.asfortranarray(EmpiricalCDF().fit_transform(draws))
    controls = pv.FitControlsBicop(family_set=[pv.families.tll])
    ours, theirs = NonparametricCopula().fit(U), pv.Bicop.from_data(U, controls)
    for operation, own, other in [
        ("fit", lambda: ours.fit(U), lambda: pv.Bicop.from_data(U, controls)),
        ("density", lambda: ours.score_samples(U), lambda: theirs.pdf(U)),
        ("draws", lambda: ours.sample(n), lambda: theirs.sample(n)),
    ]:
        label = f"Nonparametric {operation}, {n:,} rows"
        report.add(label, cpu_time(own), "pyvinecopulib", cpu_time(other))


def compare_gof(report, family, params, peer):
    model = RotatedCopula.from_params(family, **params)
    U = model.sample(1000, random_state=0)
    ours = cpu_time(lambda: gof_test(model, U, 1000, random_state=0), repeats=1, budget=4)
    theirs = cpu_time(lambda: rcopula.gof_test(peer, U, n_rep=PEER_REPLICATES), repeats=0)
    name = f"gof_test, {family}, n = 1,000, 1,000 replicates"
    report.add(name, ours, "rcopula", theirs * 1000 / PEER_REPLICATES)


def main():
    report = Report("Vines and goodness of fit")
    notes = [compare_vines(report, "Fort Collins 5,000 × 3", load_fort_collins()[-5000:])]
    if SHARED.exists():
        uranium = pd.read_csv(SHARED / "data/other/uranium.csv")
        notes.append(compare_vines(report, "uranium 655 × 7", uranium))
    for n in (100, 1000, 10_000):
        compare_nonparametric(report, n)
    compare_gof(report, "clayton", {"theta": 2}, rcopula.ClaytonCopula(2.0))
    compare_gof(report, "gumbel", {"theta": 2}, rcopula.GumbelCopula(2.0))
    compare_gof(report, "gaussian", {"rho": 0.7}, rcopula.GaussianCopula(0.7))
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()
