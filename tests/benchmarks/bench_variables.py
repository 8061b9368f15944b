"""Time and memory of `WeatherGenerator` for rain and two temperatures, at gauges and on a grid.

The arguments are the numbers of gauges. Memory is the peak of what NumPy allocates.
"""

import sys
import time
import tracemalloc

import numpy as np

from skcopula.weather import WeatherGenerator, site_grid
from tests.weather.regions import made_up_region


def measure(name, work):
    tracemalloc.start()
    start = time.process_time()
    result = work()
    seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"| {name} | {seconds:.1f} s | {peak / 1e6:,.0f} MB |", flush=True)
    return result


def stream(model, n_years):
    return sum(len(chunk) for chunk in model.iter_samples(n_years, 1, random_state=0))


def gauges(n_sites, n_years=20):
    record, sites = made_up_region(n_sites, n_years)
    record = record[["prcp", "tmax", "tmin"]]
    name = f"{n_sites} gauges"
    model = measure(
        f"{name}: fit {n_years} years", lambda: WeatherGenerator().fit(record, sites=sites)
    )
    measure(f"{name}: 100 years, one at a time", lambda: stream(model, 100))
    return model, record


def grid(model, record):
    axis = np.linspace(0, 1, 50)
    cells = site_grid(11 + axis, 46 + axis, 1500 * np.outer(axis, axis))
    moved = measure("50 × 50 grid: at", lambda: model.at(cells))
    for n_years in (3, 12):
        measure(f"Grid: {n_years} years, one at a time", lambda n=n_years: stream(moved, n))
    measure("Grid: a recorded year", lambda: moved.impute(record[-365:], "draw", random_state=0))


def main(counts):
    record, sites = made_up_region(3, 4)
    record = record[["prcp", "tmax"]]
    points = WeatherGenerator().fit(record, sites=sites).at(sites)  # this compiles the kernels
    points.sample(), points.impute(record, "draw")
    print("| Operation | CPU time | Peak memory |\n|---|---|---|")
    grid(*gauges(counts[0]))
    for n_sites in counts[1:]:
        gauges(n_sites)


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:])) or [12, 50, 200])
