"""
Many stations at once
=====================

``fit_stations`` fits a clone of one model to each station of a long table, on this machine's
cores or on a Dask cluster::

    python examples/many_stations.py [FILE] [--stations N] [--jobs N] [--scheduler ADDRESS]

The stations here are simulated from one record, each with a strength of dependence of its own, so
the fits can be set against the truth. One thermometer is stuck, to show how a failure is reported.
"""

import sys
from contextlib import ExitStack

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from _common import exit_on_bad_data, load_record, make_parser, save

from skcopula import (
    CopulaSelector,
    EmpiricalCDF,
    RotatedCopula,
    SeasonalScaler,
    fit_stations,
    make_copula_pipeline,
)


def main():
    """Simulate a network, fit every station, and compare with the truth."""
    parser = make_parser(__doc__)
    parser.add_argument("--stations", type=int, default=24, help="how many (%(default)s)")
    parser.add_argument("--jobs", type=int, default=1, help="local workers; -1 for every core")
    parser.add_argument("--scheduler", help="a Dask scheduler's address, such as tcp://host:8786")
    args = parser.parse_args()
    if args.stations < 3 or args.jobs == 0:
        parser.error("--stations must be at least 3, and --jobs cannot be 0")
    record = load_record(args, ["tmax", "prcp"]).dropna().tail(15 * 365)

    pipeline = make_copula_pipeline(SeasonalScaler(), EmpiricalCDF(), CopulaSelector())
    with exit_on_bad_data():
        table, true_tau = simulate_network(record, args.stations)
    table.loc[table["station"] == "station 2", "tmax"] = 20.0

    with ExitStack() as stack:
        if args.scheduler:
            stack.enter_context(connect(args.scheduler))
            stack.enter_context(joblib.parallel_config(backend="dask"))
        n_jobs = -1 if args.scheduler else args.jobs
        models, results = fit_stations(pipeline, table, by="station", n_jobs=n_jobs)

    fitted = results.loc[list(models)].assign(true_tau=true_tau)
    print(f"\n{len(models)} of {len(results)} stations fitted")
    print(fitted[["family", "rotation", "tau", "true_tau", "loglik"]].round(3))
    for station, error in results["error"].drop(fitted.index).items():
        print(f"\n{station} failed with {error}")
    save(draw(fitted), args, "many_stations")


def connect(address):
    """Connect to a Dask scheduler, or exit with the reason."""
    try:
        from dask.distributed import Client

        return Client(address, timeout=10)
    except ImportError:
        sys.exit("--scheduler needs Dask: pip install 'skcopula[dask]'")
    except (OSError, ValueError) as error:
        sys.exit(f"Cannot reach the scheduler at {address}: {error}")


def simulate_network(record, n_stations):
    """Return a long table of stations like the record, and each one's true Kendall's τ."""
    model = make_copula_pipeline(SeasonalScaler(), EmpiricalCDF(), RotatedCopula()).fit(record)
    records, true_tau = {}, {}
    for number, theta in enumerate(np.linspace(0.1, 1.5, n_stations), 1):
        copula = RotatedCopula.from_params("clayton", rotation=270, theta=theta)
        model.set_params(rotatedcopula=copula)
        records[f"station {number}"] = model.sample(len(record), random_state=number)
        true_tau[f"station {number}"] = copula.tau_
    return pd.concat(records, names=["station"]).reset_index(), pd.Series(true_tau)


def draw(fitted):
    """Draw each station's fitted τ against its true one."""
    figure, ax = plt.subplots(figsize=(5.5, 5), layout="constrained")
    ax.axline((-0.2, -0.2), slope=1, color="0.6", linewidth=1)
    for (family, rotation), group in fitted.groupby(["family", "rotation"]):
        ax.scatter(group["true_tau"], group["tau"], label=f"{family} {rotation}°")
    ax.set(xlabel="True Kendall's τ", ylabel="Fitted Kendall's τ", aspect="equal")
    ax.legend(title="Chosen copula")
    return figure


if __name__ == "__main__":
    main()
