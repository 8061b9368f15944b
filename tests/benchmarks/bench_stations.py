"""The paper's pipeline on many simulated stations of 15 years: one worker against two.

    python -m tests.benchmarks.bench_stations [N_STATIONS]

This measures wall time, so it needs two idle cores. Workers take twice as long to start where
Python cannot cache the libraries' bytecode.
"""

import gc
import sys
import time
import tracemalloc

import pandas as pd
from sklearn import clone
from threadpoolctl import threadpool_limits

from skcopula import ARMAFilter, CopulaSelector, EmpiricalCDF, fit_stations, make_copula_pipeline
from skcopula.datasets import load_fort_collins

PIPELINE = make_copula_pipeline(ARMAFilter(), EmpiricalCDF(), CopulaSelector())


def simulate_table(n_stations):
    record = load_fort_collins().loc["1985":, ["tmax", "prcp"]]
    model = clone(PIPELINE).fit(record)
    records = {i: model.sample(len(record), random_state=i) for i in range(n_stations)}
    return pd.concat(records, names=["station"]).reset_index()


def timed(table, n_jobs):
    start = time.perf_counter()
    results = fit_stations(PIPELINE, table, n_jobs=n_jobs, verbose=False).results
    return time.perf_counter() - start, results


def memory(table):
    """Return the MB that the returned fits hold, and those needed beyond them at the peak."""
    tracemalloc.start()
    fits = fit_stations(PIPELINE, table, n_jobs=2, verbose=False)
    gc.collect()
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return len(fits.models), kept / 1e6, (peak - kept) / 1e6


def main(n_stations=1000):
    table = simulate_table(n_stations)
    with threadpool_limits(1):
        one, serial = timed(table, 1)
        cold, parallel = timed(table, 2)
        warm, _ = timed(table, 2)
    print(f"{n_stations} stations; {(serial['error'] != '').sum()} failed.")
    print(f"Two workers give the same results: {serial.equals(parallel)}.\n")
    print("| Workers | Time | Speed-up |\n|---|---|---|")
    for workers, seconds in {"1": one, "2, with their start": cold, "2, started": warm}.items():
        print(f"| {workers} | {seconds:.1f} s | {one / seconds:.2f}× |")

    print("\n| Stations | Models kept | Peak beyond them |\n|---|---|---|")
    for n in (n_stations // 10, n_stations):
        row = memory(table[table["station"] < n])
        print("| {} | {:.1f} MB | {:.1f} MB |".format(*row), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
