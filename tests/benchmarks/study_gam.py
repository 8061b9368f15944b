"""The GAMs on simulated truths: bands for tau, the posterior, and responses against mgcv.

Name a study, and optionally its number of repeats.
"""

import argparse
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special, stats

from skcopula import DistributionalGAM, Smooth
from tests.benchmarks.timing import cpu_time, run_r
from tests.gam.calibration import MODELS, ranks
from tests.gam.simulation import gamma_model, gamma_pair, wave

SHAPES = {"wave": wave, "constant": lambda x: 0 * x + 0.3}
GRID = pd.DataFrame({"x": np.linspace(0.005, 0.995, 100)})

MGCV = """
suppressMessages(library(mgcv))
d <- read.csv("{path}")
seconds <- sum(system.time(fit <- gam({formula}, {family}, d, method = "REML"))[1:2])
cat(seconds, fit$linear.predictors)
"""


def bands(n_repeats=100):
    """The error of tau, and the coverage of the fit's own band."""
    print("| True τ | Rows | RMSE | Coverage | Range of τ, median | 90th percentile |")
    print("|---|---|---|---|---|---|")
    for name, shape in SHAPES.items():
        truth = shape(GRID["x"])
        for n_rows in (100, 500, 5000):
            results = []
            for seed in range(n_repeats):
                fit = gamma_model().fit(*gamma_pair(n_rows, seed, shape)).predict_tau(GRID)
                error = np.sqrt(np.mean((fit["tau"] - truth) ** 2))
                covered = truth.between(fit["lower"], fit["upper"]).mean()
                results.append((error, covered, np.ptp(fit["tau"])))
            errors, covered, ranges = np.transpose(results)
            print(
                f"| {name} | {n_rows:,} | {errors.mean():.3f} | {covered.mean():.1%} | "
                f"{np.median(ranges):.3f} | {np.quantile(ranges, 0.9):.3f} |",
                flush=True,
            )


def posterior(n_repeats=30):
    """The 95% band for tau at 50 rows, from the fit and from the posterior."""
    print("| True τ | Fit covers | Posterior covers | Their widths | Their RMSE | Warned | CPU |")
    print("|---|---|---|---|---|---|---|")
    for name, shape in SHAPES.items():
        truth, results, costs = shape(GRID["x"]), [], []
        for seed in range(n_repeats):
            X, Y = gamma_pair(50, seed, shape)
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                model = gamma_model().fit(X, Y)
                tables, start = [model.predict_tau(GRID)], time.process_time()
                tables.append(model.sample_posterior(X, Y, random_state=seed).predict_tau(GRID))
            costs.append((any("chains" in str(w) for w in caught), time.process_time() - start))
            results.append([_judge(table, truth) for table in tables])
        covered, widths, errors = np.mean(results, axis=0).T
        spread, (warned, seconds) = stats.sem(results)[:, 0], zip(*costs, strict=True)
        print(
            f"| {name} | {covered[0]:.1%} ± {spread[0]:.1%} | {covered[1]:.1%} ± {spread[1]:.1%} | "
            f"{widths[0]:.2f}, {widths[1]:.2f} | {errors[0]:.3f}, {errors[1]:.3f} | "
            f"{sum(warned)} of {n_repeats} | {np.median(seconds):.1f} s |",
            flush=True,
        )


def _judge(table, truth):
    tau, lower, upper = table.to_numpy().T
    error = np.sqrt(np.mean((tau - truth) ** 2))
    return truth.between(lower, upper).mean(), np.mean(upper - lower), error


def calibration(n_repeats=200):
    """Simulation-based calibration, for every coefficient and smoothing parameter."""
    print("| Model | Repeats | Quantities | Least p-value, times their number | In 90% interval |")
    print("|---|---|---|---|---|")
    for name in MODELS:
        shares = ranks(name, n_repeats // (3 if name == "copula" else 1), n_draws=200)
        least = stats.kstest(shares, "uniform").pvalue.min() * shares.shape[1]
        inside = np.mean(np.abs(shares - 0.5) < 0.45)
        print(
            f"| {name} | {len(shares)} | {shares.shape[1]} | {least:.2f} | {inside:.1%} |",
            flush=True,
        )


def responses(n_rows=3000):
    """A smooth of each kind of response, with an exposure or trials, here and in mgcv."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.random(n_rows), "size": rng.integers(1, 9, n_rows)})
    curve = np.sin(6 * X["x"])
    mean, rate = X["size"] * np.exp(curve), "y ~ s(x) + offset(log(size))"
    amounts = rng.gamma(1.5 * rng.poisson(mean**0.6 / 1.2), 0.8 * mean**0.4)
    cases = {
        "poisson": (rng.poisson(mean), rate, "poisson"),
        "negative_binomial": (rng.negative_binomial(2, 2 / (2 + mean)), rate, "nb()"),
        "tweedie": (amounts, rate, "tw()"),
        "binomial": (
            rng.binomial(X["size"], special.expit(curve)),
            "cbind(y, size - y) ~ s(x)",
            "binomial",
        ),
        "ordinal": (1 + np.digitize(rng.logistic(curve), [-1, 0, 1]), "y ~ s(x)", "ocat(R = 4)"),
    }
    print("| Response | RMSE of the curve | mgcv's | Largest difference | CPU | mgcv's |")
    print("|---|---|---|---|---|---|")
    for name, (y, formula, family) in cases.items():
        setting = {"binomial": {"trials": "size"}, "ordinal": {}}.get(name, {"exposure": "size"})
        model = DistributionalGAM(name, [Smooth("x")], **setting)
        ours = cpu_time(lambda model=model, y=y: model.fit(X, y))
        with tempfile.TemporaryDirectory() as folder:
            X.assign(y=y).to_csv(path := Path(folder, "data.csv"))
            seconds, *eta = run_r(MGCV.format(path=path.as_posix(), formula=formula, family=family))
        theirs = np.array(eta) - np.log(X["size"].to_numpy()) * (formula == rate)
        effect = model.predict_term(next(iter(model.terms_)), X=X)["effect"].to_numpy()
        apart = np.abs(effect - theirs + theirs.mean()).max()
        print(
            f"| {name} | {np.std(effect - curve):.4f} | {np.std(theirs - curve):.4f} | "
            f"{apart:.4f} | {ours:.3f} s | {seconds:.3f} s |",
            flush=True,
        )


def main():
    studies = {study.__name__: study for study in (bands, posterior, calibration, responses)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", nargs="?", default="bands", choices=studies)
    parser.add_argument("size", nargs="?", type=int, help="repeats, or rows for responses")
    arguments = parser.parse_args()
    studies[arguments.study](*filter(None, [arguments.size]))


if __name__ == "__main__":
    main()
