"""The storm models against NEOPRENE 1.1, which runs with NumPy 1.23, pandas 1.5 and SciPy 1.11.

Name the Python of an environment that has it: ``python -m tests.benchmarks.bench_storms PYTHON``.
Its swarm is small, 100 particles for 10 rounds, which favours its time. Over a region only the
fits are compared, because its simulation takes minutes.
"""

import json
import subprocess
import sys

import pandas as pd

from skcopula.weather import BartlettLewis, SpaceTimeStorms
from tests.benchmarks.timing import SHARED, Report, cpu_time
from tests.helpers import read_dated

FOLDER = SHARED / "data" / "other"
N_YEARS = 10
PEER = """
import importlib, json, sys, tempfile, time
import pandas as pd, yaml

package, record, sites, settings = sys.argv[1:4] + [json.loads(sys.argv[4])]
part = lambda name: importlib.import_module(f"NEOPRENE.{package}.{name}")
rain = pd.read_csv(record, index_col=0, parse_dates=True)
with tempfile.NamedTemporaryFile("w") as file:
    yaml.dump(settings, file)
    fitting = part("HiperParams").Calibration(file.name)
    sampling = part("HiperParams").Simulation(file.name)
options, extra = {}, []
if package == "STNSRP":
    places = pd.read_csv(sites).set_axis(["ID", "name", "X", "Y", "Z"], axis=1)
    options, extra = {"attributes": places}, [rain]
start = time.process_time()
statistics = part("Statistics").Statistics(fitting, time_series=rain, **options)
fit = part("Calibration").Calibration(fitting)(statistics, *extra)
middle = time.process_time()
if package == "NSRP":
    part("Simulation").Simulation(sampling)(fit)
print("\\n", middle - start, time.process_time() - middle)
"""


def peer_times(package, record, step, statistics):
    settings = {
        "Seasonality_type": "monthly",
        "Seasonality_user": None,
        "temporal_resolution": step,
        "process": "normal",
        "statistics_name": statistics,
        "weights": [1] * len(statistics),
        "number_iterations": 10,
        "number_bees": 100,
        "number_initializations": 1,
        "time_between_storms": [20, 400],
        "number_storm_cells": [2, 30],
        "cell_duration": [0.2, 5],
        "cell_intensity": [0.1, 10],
        "storm_cell_displacement": [1, 20],
        "cell_radius": [5, 100],
        "coordinates": "geographical",
        "year_ini": 2000,
        "year_fin": 2000 + N_YEARS - 1,
    }
    files = [str(FOLDER / name) for name in (record, "campania_stations.csv")]
    command = [sys.argv[1], "-c", PEER, package, *files, json.dumps(settings)]
    return map(float, subprocess.check_output(command, text=True).split()[-2:])


def compare(report, name, model, record, peer, **options):
    model.fit(record, **options).sample()  # loads the compiled kernels
    fit = cpu_time(lambda: model.fit(record, **options), repeats=0)
    sample = cpu_time(lambda: model.sample(N_YEARS, step="1h"), repeats=2)
    their_fit, their_sample = peer_times(*peer)
    report.add(f"Fit {name}", fit, "NEOPRENE", their_fit)
    if record.ndim == 1:
        report.add(f"Simulate {N_YEARS} years of its hours", sample, "NEOPRENE", their_sample)


def main():
    report, file = Report("Storms"), "elmdon_hourly.csv"
    statistics = ["mean", "var_1", "var_6", "var_24", "autocorr_1_1", "fih_1", "fih_24", "M3_1"]
    peer = "NSRP", file, "h", statistics
    compare(report, "Elmdon", BartlettLewis(), read_dated(FOLDER / file).iloc[:, 0], peer)

    file, sites = "campania_prcp.csv", pd.read_csv(FOLDER / "campania_stations.csv", index_col=0)
    statistics = ["var_1", "var_2", "autocorr_1_1", "fih_1", "M3_1", "crosscorr_1"]
    peer = "STNSRP", file, "d", statistics
    compare(report, "Campania", SpaceTimeStorms(), read_dated(FOLDER / file), peer, sites=sites)


if __name__ == "__main__":
    main()
