"""`WeatherGenerator` beside records: ``study_variables [network] [left_out] [stations]``."""

import sys

import numpy as np
import pandas as pd

from skcopula.weather import WeatherGenerator
from tests.benchmarks.timing import SHARED
from tests.pipeline.test_fidelity import records
from tests.weather.regions import anomalies, correlation_misses, read_trentino


def network():
    record, sites = read_trentino(SHARED)
    simulated = WeatherGenerator().fit(record, sites=sites).sample(900, random_state=0)
    ours, theirs = anomalies(simulated), anomalies(record)
    views = {
        "days": lambda x: x,
        "winter days": lambda x: x[x.index.month.isin([12, 1, 2])],
        "summer days": lambda x: x[x.index.month.isin([6, 7, 8])],
        "months": lambda x: x.groupby([x.index.year, x.index.month]).mean(),
    }
    misses = {name: correlation_misses(view(ours), view(theirs)) for name, view in views.items()}
    print("Mean absolute miss of the correlations of anomalies")
    print(pd.DataFrame(misses).round(3))
    for name in ("tmax", "tmin"):
        years = [x[name].mean(axis=1).groupby(x.index.year).mean() for x in (ours, theirs)]
        within = years[0].to_numpy().reshape(-1, len(years[1])).std(axis=1, ddof=1).mean()
        ratios = np.array([years[0].std(), within]) / years[1].std()
        print(f"Sd of the area's annual {name}, in all and in runs of 30 years: {ratios.round(2)}")


def left_out():
    record, sites = read_trentino(SHARED)
    rows = {}
    for site in sites.index:
        others, truth = record.drop(columns=site, level=1), record.xs(site, axis=1, level=1)
        point = WeatherGenerator().fit(others, sites=sites).at(sites.loc[[site]])
        free = point.sample(200, random_state=0).droplevel(1, axis=1)
        given = point.impute(others).droplevel(1, axis=1)
        ours, theirs = anomalies(free), anomalies(truth)
        rows[site] = {
            "rain, %": 100 * (free["prcp"].mean() / truth["prcp"].mean() - 1),
            **(free.mean() - truth.mean())[["tmax", "tmin"]],
            "sd of tmax": ours["tmax"].std() / theirs["tmax"].std(),
            "persistence": ours["tmax"].autocorr() - theirs["tmax"].autocorr(),
            "tmax with tmin": ours["tmax"].corr(ours["tmin"]) - theirs["tmax"].corr(theirs["tmin"]),
            "imputed tmax, correlation": anomalies(given)["tmax"].corr(theirs["tmax"]),
        }
    table = pd.DataFrame(rows).T
    table.loc["median size"] = table.abs().median()
    print(table.round(2).to_string())


def stations():
    fidelity, by_name = records(SHARED)
    passes = {}
    for name, record in by_name.items():
        simulated = WeatherGenerator().fit(record).sample(31 * 31, start="2001", random_state=0)
        passes[name] = fidelity["compare"](record, simulated)["passes"]
    table = pd.concat(passes)
    print(f"{table.mean():.1%} of the statistics pass. These fail:", *table.index[~table], sep="\n")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["network", "left_out", "stations"]:
        globals()[name]()
