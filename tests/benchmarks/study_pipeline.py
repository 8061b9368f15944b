"""How long simulations of a pipeline compare with the records that it was fitted to."""

import pandas as pd
from scipy import stats

from skcopula import ARMAFilter, CopulaSelector, EmpiricalCDF, SeasonalScaler, make_copula_pipeline
from skcopula.datasets import load_fort_collins
from tests.benchmarks.timing import SHARED
from tests.helpers import read_dated


def fit(record, *front):
    return make_copula_pipeline(*front, ARMAFilter(), EmpiricalCDF(), CopulaSelector()).fit(record)


def describe(X):
    rain, both = X["prcp"], X.dropna()
    tau = stats.kendalltau(both["tmax"], both["prcp"]).statistic
    return rain.min(), (rain.dropna() > 0).mean(), rain.mean(), rain.autocorr(), tau


def rain():
    records = {
        "Agerola": read_dated(SHARED / "data/daily/agerola.csv"),
        "Fort Collins": load_fort_collins(),
        "Fort Collins, 1985–1999": load_fort_collins()["1985":],
    }
    rows = {}
    for name, record in records.items():
        X = record[["tmax", "prcp"]]
        rows[name, "record"] = describe(X)
        for label, front in {"three steps": (), "with the scaler": (SeasonalScaler(),)}.items():
            rows[name, label] = describe(fit(X, *front).sample(1_000_000, random_state=0))
    print(pd.DataFrame(rows, ["least", "wet", "mean", "lag 1", "tau"]).T.round(3), end="\n\n")


def temperature():
    record = load_fort_collins()[["tmax", "tmin"]]
    model = fit(record, SeasonalScaler())
    draws = model.sample(round(5000 * 365.2425), random_state=0)
    real, simulated = (X.groupby(X.index.month) for X in (record, draws))
    lags = [model[0].transform(X).apply(pd.Series.autocorr) for X in (record, draws)]
    misses = {
        "monthly mean": (simulated.mean() - real.mean()).abs().max(),
        "monthly sd, relative": (simulated.std() / real.std() - 1).abs().max(),
        "lag 1 of anomalies": (lags[1] - lags[0]).abs(),
    }
    print("Worst misses in 5,000 years", pd.DataFrame(misses).round(3), sep="\n")


if __name__ == "__main__":
    rain()
    temperature()
