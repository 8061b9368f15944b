"""Regression with terms against mgcv's gam and bam, and growth with the number of levels."""

import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd

from skcopula import DistributionalGAM, Factor, RandomEffect, Smooth, Tensor
from tests.benchmarks.timing import SHARED, cpu_time, run_r

# Prints the seconds of each method, and then its predictions: held out, if there are folds.
MGCV = """
suppressMessages(library(mgcv))
d <- read.csv("{path}", stringsAsFactors = TRUE)
methods <- list(
  function(d) gam({formula}, family = {family}, data = d, method = "REML"),
  function(d) bam({formula}, family = {family}, data = d),
  function(d) bam({formula}, family = {family}, data = d, discrete = TRUE))
for (fit in methods) {{
  seconds <- sum(system.time(model <- fit(d))[1:2])
  if (seconds < 1) {{
    times <- ceiling(0.1 / seconds)
    seconds <- min(replicate(3, sum(system.time(for (i in 1:times) fit(d))[1:2]))) / times
  }}
  means <- fitted(model)
  for (k in unique(d$fold))
    means[d$fold == k] <- predict(fit(d[d$fold != k, ]), d[d$fold == k, ], type = "response")
  cat(seconds, means, "")
}}
"""


def compare(name, data, response, model, formula, family):
    """Print times and errors: against the column ``truth`` if there is one, or else held out."""
    X, y = data.drop(columns=response), data[response]
    seconds, means = cpu_time(lambda: model.fit(X, y), repeats=20), model.predict(X)
    if "truth" not in data:
        data = data.assign(fold=np.random.default_rng(0).permutation(len(data)) % 10)
        for held in (data["fold"] == fold for fold in range(10)):
            means[held] = model.fit(X[~held], y[~held]).predict(X[held])
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(path := Path(folder) / "data.csv", index=False)
        script = MGCV.format(path=path.as_posix(), formula=formula, family=family)
        results = np.vstack([np.r_[seconds, means], np.reshape(run_r(script), (3, -1))])
    errors = np.sqrt(np.mean((results[:, 1:] - data.get("truth", y).to_numpy()) ** 2, axis=1))
    cells = [f"{t * 1e3:,.1f} ms, {e:.4g}" for t, e in zip(results[:, 0], errors, strict=True)]
    ratios = f"{results[1:, 0].min() / seconds:.1f}× | {errors[0] / errors[1:].min():.3f}"
    print(f"| {name} | {' | '.join(cells)} | {ratios} |", flush=True)


def counts(n_rows, n_levels, seed):
    rng = np.random.default_rng(seed)
    x, z, plot = rng.random(n_rows), rng.random(n_rows), rng.integers(n_levels, size=n_rows)
    surface = np.sin(2 * np.pi * x) * z + np.exp(-((x - 0.3) ** 2 + (z - 0.6) ** 2) / 0.08)
    truth = np.exp(0.5 + surface + rng.normal(0, 0.5, n_levels)[plot])
    columns = {"x": x, "z": z, "plot": np.char.add("p", plot.astype(str)), "truth": truth}
    return pd.DataFrame(columns).assign(y=rng.poisson(truth))


def against_mgcv():
    print("Time and root mean square error\n")
    print(
        "| Data | skcopula | gam | bam | bam, discrete | Speed | Error ratio |\n" + "|---" * 7 + "|"
    )
    quine, mcycle = (pd.read_csv(SHARED / f"data/other/{n}.csv") for n in ("quine", "mcycle"))
    model = DistributionalGAM("negative_binomial", [Factor(name) for name in quine.columns[:4]])
    compare("quine", quine, "Days", model, "Days ~ Eth + Sex + Age + Lrn", "nb()")
    model = DistributionalGAM("normal", [Smooth("times", k=20)])
    compare("mcycle", mcycle, "accel", model, "accel ~ s(times, k = 20)", "gaussian()")
    model = DistributionalGAM("poisson", [Tensor("x", "z"), RandomEffect("plot")])
    for seed, n_rows in enumerate((1000, 5000)):
        name, formula = f"{n_rows:,} counts, 200 levels", "y ~ te(x, z) + s(plot, bs = 're')"
        compare(name, counts(n_rows, 200, seed), "y", model, formula, "poisson()")


def growth():
    print("\n| Beside Smooth('x') | Levels | Rows | Fit | Peak memory |\n|---|---|---|---|---|")
    plots = RandomEffect("plot")
    for terms in ([plots], [Factor("plot")], [Smooth("z", k=4, by="plot"), plots]):
        for n_levels in (5_000, 50_000):
            data = counts(5 * n_levels, n_levels, seed=0)
            model = DistributionalGAM("normal", [Smooth("x"), *terms])
            y = np.random.default_rng(1).normal(np.log(data["truth"]), 0.5)
            tracemalloc.start()
            seconds = cpu_time(lambda m=model, X=data, y=y: m.fit(X, y), repeats=0)
            peak = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
            cells = f"{n_levels:,} | {len(data):,} | {seconds:.1f} s | {peak:.0f} MB"
            print(f"| {terms} | {cells} |", flush=True)


if __name__ == "__main__":
    against_mgcv()
    growth()
