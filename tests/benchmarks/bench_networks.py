"""Time and memory of `GLMRainfall` on networks and on a grid.

Usage: ``python -m tests.benchmarks.bench_networks [real] [large] [--against FOLDER ...]``, where a
folder holds another version of the package.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

from skcopula.weather import GLMRainfall, site_grid
from tests.benchmarks.study_networks import compare_network, networks, storm_network

# Each version runs this in a process of its own, on a pickled record.
TIMES = """
import sys, time, pandas as pd
from skcopula.weather import BootstrapEnsemble, GLMRainfall
def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start
rain = pd.read_pickle(sys.argv[1])
GLMRainfall().fit(rain.iloc[:2000, :2]).sample()
model, fit = timed(lambda: GLMRainfall().fit(rain))
both = timed(lambda: BootstrapEnsemble(GLMRainfall(), 8).fit(rain))[1]
print(fit, (both - fit) / 8, timed(lambda: model.sample(1000))[1])
"""


def real(folders):
    print("| Network | Version | Fit | One refit | 1,000 years |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "rain.pickle")
        for name, (rain, _) in networks().items():
            rain.to_pickle(path)
            for folder in (Path.cwd(), *folders):
                environment = os.environ | {"PYTHONPATH": str(folder), "OMP_NUM_THREADS": "1"}
                command = [sys.executable, "-c", TIMES, path]
                found = subprocess.check_output(command, cwd=scratch, env=environment, text=True)
                cells = " | ".join(f"{float(word):.2f} s" for word in found.split())
                print(f"| {name} | {folder} | {cells} |", flush=True)


def measured(name, work):
    """Print the CPU time and the peak memory of some work, and return its result."""
    tracemalloc.start()
    start = time.process_time()
    result = work()
    seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"| {name} | {seconds:.1f} s | {peak / 1e6:,.0f} MB |", flush=True)
    return result


def in_pieces(model, n_years):
    return sum(year.to_numpy().sum() for year in model.iter_samples(n_years, 1, random_state=0))


def large():
    print("| Work, with its memory traced | CPU time | Peak memory |\n|---|---|---|")
    rain, sites = storm_network(200, 3, 30)
    rain = rain.mask(np.random.default_rng(0).random(rain.shape) < 0.02)
    GLMRainfall().fit(rain.iloc[:2000, :2]).sample()
    for n in (50, 200):
        part = rain.iloc[:, :n]
        model = measured(
            f"Fit {n} gauges, 30 years", lambda x=part: GLMRainfall().fit(x, sites=sites)
        )
    measured("200 gauges, 100 years in pieces", lambda: in_pieces(model, 100))
    measured("200 gauges, gaps of 5 years filled", lambda: model.impute(rain[-1826:]))
    axis = np.linspace(0, 3, 50)
    cells = site_grid(axis, axis, np.full((50, 50), 500.0))
    grid = measured("at a 50 x 50 grid", lambda: model.at(cells))
    measured("The grid's first year", lambda: in_pieces(grid, 1))
    for n_years in (10, 30):
        measured(f"The grid, {n_years} years in pieces", lambda n=n_years: in_pieces(grid, n))
    for method in ("draw", "mean"):
        measured(
            f"The grid on a recorded year: {method}", lambda m=method: grid.impute(rain[-365:], m)
        )
    print(compare_network(rain, model.sample(150, random_state=0)).round(3).to_string())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["real", "large"])
    parser.add_argument("--against", nargs="+", type=Path, default=[])
    args = parser.parse_args()
    if "real" in args.parts:
        real([folder.resolve() for folder in args.against])
    if "large" in args.parts:
        large()


if __name__ == "__main__":
    main()
