"""Do the checks catch models that are wrong, and spare a model that is right?

Usage: ``python -m tests.benchmarks.study_checks [station] [network] [large] [MODEL.joblib ...]``

A saved model is checked against the network whose name is in that of its file.
"""

import sys
import time
import tracemalloc

import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone

from skcopula.datasets import load_fort_collins
from skcopula.weather import GLMRainfall, HMMRainfall, check_simulation, site_grid
from tests.benchmarks.timing import SHARED
from tests.helpers import read_dated


def read_networks():
    """Return each network's rain, and its sites if they are known."""
    other, networks = SHARED / "data" / "other", SHARED / "data" / "networks"
    trentino = pd.read_csv(networks / "trentino.csv", header=[0, 1], index_col=0, parse_dates=True)
    return {
        "campania": (
            read_dated(other / "campania_prcp.csv"),
            pd.read_csv(other / "campania_stations.csv"),
        ),
        "trentino": (trentino["prcp"], pd.read_csv(networks / "trentino_sites.csv")),
        "france": (read_dated(networks / "north_of_france.csv"), None),
    }


def station(n_records=100, n_years=30):
    rain = load_fort_collins()["prcp"]
    models = {"textbook": GLMRainfall.textbook().fit(rain), "default": GLMRainfall().fit(rain)}
    for name, model in models.items():
        result = check_simulation(model, rain, random_state=0)
        row = result.table.set_index("check").loc["variance between years"]
        print(
            f"{name}: sd of annual totals {row.simulated:.1f} against {row.observed:.1f}, "
            f"adjusted p {row.adjusted_pvalue:.3f}; fails {result.failures}",
            flush=True,
        )
    model, failed = models["default"], {"the true model": 0, "a refit": 0}
    for seed in range(n_records):
        record = model.sample(n_years, random_state=n_records + seed)
        for name, generator in zip(failed, (model, clone(model)), strict=True):
            result = check_simulation(generator, record, n_simulations=100, random_state=seed)
            failed[name] += not result.passed
    print(f"Of {n_records} records drawn from the default model, some check fails for: {failed}")


def network(n_records=200):
    """Count false alarms on ten years of eight gauges, with Trentino's gaps."""
    rain, sites = read_networks()["trentino"]
    rain = rain["1998":].iloc[:, -8:]
    model, failures = HMMRainfall().fit(rain, sites=sites), []
    for seed in range(n_records):
        record = model.sample(10, start="1998", random_state=n_records + seed)
        record = record.mask(rain.isna().to_numpy())
        failures.append(
            check_simulation(model, record, n_simulations=59, random_state=seed).failures
        )
    print(f"Of {n_records} networks drawn from the model, {sum(map(bool, failures))} fail:")
    print(pd.Series(failures).explode().value_counts().to_string())


def large(n_simulations=100):
    """Time the checks of 200 gauges over 30 years, with gaps."""
    rng, days = np.random.default_rng(0), pd.date_range("1981", "2010-12-31")
    sites = site_grid(np.linspace(10, 12, 20), np.linspace(45, 46, 10))
    field = 0.7 * rng.normal(size=(len(days), 1)) + 0.7 * rng.normal(size=(len(days), 200))
    rain = pd.DataFrame((8 * np.maximum(field - 0.4, 0) ** 1.5).round(1), days)
    rain = rain.mask((rng.random((30, 200)) < 0.1)[days.year - 1981])
    start = time.process_time()
    model = HMMRainfall(2, harmonics=0, n_init=1).fit(rain, sites=sites)
    fitted = time.process_time()
    tracemalloc.start()
    table = check_simulation(model, rain, n_simulations=n_simulations, random_state=0).table
    print(
        f"200 gauges: a fit of {fitted - start:.0f} s; {len(table):,} statistics of "
        f"{n_simulations} records in {time.process_time() - fitted:.0f} s and "
        f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB"
    )


def saved(path):
    rain, sites = next(data for name, data in read_networks().items() if name in path)
    table = check_simulation(joblib.load(path), rain, sites=sites, random_state=0).table
    least = table.groupby("check")["adjusted_pvalue"].min()
    print(f"{path}:\n{least[least < 0.3].round(3).to_string()}", flush=True)


if __name__ == "__main__":
    studies = {"station": station, "network": network, "large": large}
    for word in sys.argv[1:] or studies:
        studies[word]() if word in studies else saved(word)
