"""Whether scenarios deliver their changes, and forecasts their terciles and some skill.

Usage: ``python -m tests.benchmarks.study_forecasts [STUDY ...] [--stations NAME ...]``
"""

import argparse
from functools import cache

import numpy as np
import pandas as pd

from skcopula import weather
from tests.benchmarks.timing import SHARED, cpu_time

GENERATORS = {
    "GLMRainfall": weather.GLMRainfall,
    "HMMRainfall": lambda: weather.HMMRainfall(3, n_init=1, random_state=0),
    "KNNWeather": weather.KNNWeather,
    "BartlettLewis": weather.BartlettLewis,
    "WeatherGenerator": weather.WeatherGenerator,
    "BootstrapEnsemble": lambda: weather.BootstrapEnsemble(
        weather.GLMRainfall(), 5, random_state=0
    ),
}
HELD_OUT = 10  # years, after the 30 that are fitted


@cache
def fitted(station, name):
    """Return a generator, the years of its fit, and those with the held-out ones."""
    record = pd.read_csv(SHARED / f"data/daily/{station}.csv", index_col=0, parse_dates=True)
    both = name in ("KNNWeather", "WeatherGenerator")
    record = record.filter(["prcp", "tmax", "tmin"] if both else ["prcp"]).asfreq("D")
    end = record.dropna().index[-1].year
    record = record[str(end - 29 - HELD_OUT) : str(end)]
    early = record[: str(end - HELD_OUT)]
    return GENERATORS[name]().fit(early), early, record


def season(early):
    """Return the first of the three wettest months in a row."""
    means = early["prcp"].groupby(early.index.month).mean().to_numpy()
    return int(sum(np.roll(means, -k) for k in range(3)).argmax()) + 1


def seasons(frame, month, n_days=90):
    """Return the days from the first of a month in each year, as (year, day, column)."""
    firsts = np.flatnonzero((frame.index.month == month) & (frame.index.day == 1))[1:-1]
    return firsts, frame.to_numpy()[firsts[:, None] + np.arange(n_days)]


def scenario(generator, early, record):
    """+2 degrees, -10% rain and +14% extremes, on a seed that did not size them."""
    changed = weather.Scenario(generator, 2 * ("tmax" in early), 0.9, 1.14)
    before, after = (model.sample(1000, random_state=2027) for model in (generator, changed))
    maxima = [x["prcp"].groupby(x.index.year).max().mean() for x in (before, after)]
    return {
        "warming": (after - before).filter(["tmax", "tmin"]).mean().mean(),
        "rain %": 100 * (after["prcp"].mean() / before["prcp"].mean() - 1),
        "extremes %": 100 * (maxima[1] / maxima[0] - 1),
    }


def terciles(generator, early, record):
    """60/30/10 for the wettest season, by the terciles of another simulation and of the record."""
    month = season(early)
    history = record[: seasons(record, month)[0][-1]]
    paths = generator.forecast(history, 90, terciles=(60, 30, 10), random_state=1)
    totals, found = paths["prcp"].groupby("path").sum(), {}
    for name, free in {"model": generator.sample(10_000, random_state=2), "record": early}.items():
        bounds = np.nanquantile(seasons(free[["prcp"]], month)[1].sum(axis=1), [1 / 3, 2 / 3])
        shares = np.bincount(np.searchsorted(bounds, totals), minlength=3) / 10
        found |= {f"{name} {k}": x for k, x in zip(("low", "mid", "high"), shares, strict=True)}
    return found


def crps(members, actual):
    """The CRPS of each column, without the bias of a small ensemble."""
    members, n = np.sort(members, axis=0), len(members)
    return np.abs(members - actual).mean(axis=0) - (2 * np.arange(n) - n + 1) @ members / (
        n * (n - 1)
    )


def skill(generator, early, record, every=7, n_paths=40):
    """One-day forecasts of held-out days: their CRPS over that of the fitted years' same weeks."""
    known, scores = early.dropna(), []
    for k in range(len(early), len(record), every):
        if record.iloc[k - 1 : k + 1].isna().any(axis=None):
            continue
        paths = generator.forecast(record.iloc[k - 365 : k], 1, n_paths, random_state=k)
        near = (
            np.abs((known.index.day_of_year - record.index[k].day_of_year + 182) % 365 - 182) <= 15
        )
        scores.append([crps(x.to_numpy(), record.iloc[k].to_numpy()) for x in (paths, known[near])])
    ours, usual = np.swapaxes(scores, 0, 1)
    ratios = ours.mean(axis=0) / usual.mean(axis=0)
    error = (ours - ratios * usual).std(axis=0) / usual.mean(axis=0) / len(ours) ** 0.5
    return dict(zip(record, ratios, strict=True)) | {"prcp error": error[0]}


def averages(generator, early, record, n_beginnings=300, n_paths=10):
    """Forecasts after simulated beginnings less the free simulation, in standard errors."""
    free = generator.sample(4000, random_state=3)
    firsts = seasons(free, season(early))[0] + 14

    def measures(paths):
        rain = paths[..., 0]
        found = {"day 1": rain[:, 0], "wet 1": rain[:, 0] > 0, "total": rain.sum(axis=1)}
        found["total²"] = (found["total"] - 60 * free["prcp"].to_numpy()[firsts].mean()) ** 2
        if paths.shape[2] > 1:
            found |= {"tmax 1": paths[:, 0, 1], "mean tmax": paths[..., 1].mean(axis=1)}
        return found

    usual = pd.DataFrame(measures(free.to_numpy()[firsts[:, None] + np.arange(60)]), dtype=float)
    forecasts = (
        generator._forecast(free[k - 365 : k], 60, n_paths, random_state=k)[1]
        for k in firsts[:n_beginnings]
    )
    found = pd.DataFrame({k: x.mean() for k, x in measures(paths).items()} for paths in forecasts)
    scores = (found.mean() - usual.mean()) / np.hypot(found.sem(), usual.sem())
    return {**scores, "total ratio": found["total"].mean() / usual["total"].mean()}


def speed(generator, early, record):
    """CPU seconds for 1,000 paths of 90 days, and to size a scenario."""
    history = record[:-200]
    return {
        "forecast": cpu_time(lambda: generator.forecast(history, 90), 1),
        "with terciles": cpu_time(
            lambda: generator.forecast(history, 90, terciles=(60, 30, 10)), 0
        ),
        "scenario": cpu_time(lambda: weather.Scenario(generator, 0, 0.9, 1.14).sample(), 0),
    }


STUDIES = {study.__name__: study for study in (scenario, terciles, skill, averages, speed)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(STUDIES))
    parser.add_argument("--stations", nargs="+", default=["fort_collins", "oxford", "melbourne"])
    parser.add_argument("--generators", nargs="+", default=list(GENERATORS))
    args = parser.parse_args()
    for study in map(STUDIES.get, args.studies):
        cases = [(name, station) for name in args.generators for station in args.stations]
        rows = {(name, station): study(*fitted(station, name)) for name, station in cases}
        print(f"\n{study.__doc__}\n{pd.DataFrame(rows).T.round(3).to_string()}", flush=True)
