"""How closely a generator reproduces each daily record: simulated over observed statistics.

Usage: ``python -m tests.benchmarks.study_generators [STUDY ...] [--years N] [--files CSV ...]``
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone

from skcopula import weather
from tests.benchmarks.timing import SHARED

GENERATORS = {
    "default": lambda: weather.GLMRainfall(),
    "textbook": lambda: weather.GLMRainfall.textbook(),
    "weather": lambda: weather.WeatherGenerator(),
    "hmm": lambda: weather.HMMRainfall(random_state=0),
    "knn": lambda: weather.KNNWeather(),
}
LIMITS = {
    "wet_fraction": (-0.01, 0.01),
    "mean": (0.97, 1.03),
    "dry_spell": (0.97, 1.03),
    "worst_month_z": (0, 3),
    "annual_sd": (0.78, 1.15),
    "monthly_sd": (0.80, np.inf),
    "annual_max": (0.78, 1.12),
    "longest_dry": (0.75, 1.10),
    "worst_month_c": (0, 0.8),
    "wet_dry_contrast": (0.80, 1.15),
    "annual_mean_sd": (0.85, 1.15),
}
SHORT_RECORD_YEARS = 40
SHORT_RECORD_LIMITS = {"annual_sd": (0.75, 1.35), "annual_mean_sd": (0.75, 1.35)}
WET_SEASON_MM = 30


def read_record(path):
    return pd.read_csv(path, index_col=0, parse_dates=True).asfreq("D")


def grouped(series, *keys):
    """Return the mean of each year, or part of a year, that is at least 90% observed."""
    groups = series.groupby([series.index.year, *keys])
    shortest = 28 if keys else 365
    return groups.mean().where(groups.count() >= 0.9 * groups.size().clip(lower=shortest))


def dry_spells(rain):
    """Return the mean dry spell and the mean of each year's longest, cut at New Year."""
    dry, wet, year = (rain == 0).to_numpy(), (rain > 0).to_numpy(), rain.index.year.to_numpy()
    mean = (dry[:-1] & (dry | wet)[1:]).sum() / (dry[:-1] & wet[1:]).sum()
    day = np.arange(len(dry))
    new_year = np.diff(year, prepend=0) != 0
    age = day - np.maximum.accumulate(np.where(dry, np.where(new_year, day - 1, -1), day))
    return mean, pd.Series(age).groupby(year).max()[grouped(rain).notna()].mean()


def rain_statistics(rain):
    months = grouped(rain, rain.index.month).unstack()
    years = grouped(rain).dropna()
    dry_spell, longest_dry = dry_spells(rain)
    return {
        "wet_fraction": (rain > 0).sum() / rain.count(),
        "mean": rain.mean(),
        "dry_spell": dry_spell,
        "annual_sd": years.std(),
        "monthly_sd": np.sqrt(months.var().mean()),
        "annual_max": rain.groupby(rain.index.year).max()[years.index].mean(),
        "longest_dry": longest_dry,
        "longest_under_1mm": dry_spells(rain.mask(rain < 1, 0.0))[1],
    }, months


def three_dekad_sums(rain):
    """Return a table of years by the last dekad of each window of three."""
    dekad = 3 * (rain.index.month - 1) + np.minimum((rain.index.day - 1) // 10, 2)
    groups = rain.groupby([rain.index.year, dekad])
    sums = groups.sum().where(groups.count() == groups.size().clip(lower=8))
    return sums.rolling(3).sum().unstack()


def count_droughts(observed, simulated):
    """Count the wet-season three-dekad sums below the simulated 5% quantile, and all of them."""
    observed = three_dekad_sums(observed)
    season = observed.columns[observed.mean() > WET_SEASON_MM]
    limit = three_dekad_sums(simulated)[season].quantile(0.05)
    return np.array([(observed[season] < limit).sum().sum(), observed[season].count().sum()])


def count_held_out_droughts(generator, rain, n_years):
    """Count droughts in the odd years under a fit to the even ones, and the other way round."""
    counts = np.zeros(2)
    for parity in (0, 1):
        held_out = rain.index.year % 2 == parity
        simulated = clone(generator).fit(rain.mask(held_out)).sample(n_years, random_state=parity)
        counts += count_droughts(rain.where(held_out), simulated)
    return counts


def compare_rain(observed, simulated):
    (ours, our_months), (theirs, months) = rain_statistics(simulated), rain_statistics(observed)
    row = {name: ours[name] / theirs[name] for name in ours}
    row["wet_fraction"] = ours["wet_fraction"] - theirs["wet_fraction"]
    # A month that was always dry has no spread of its own, so it takes the simulated one.
    spread = months.std().where(months.std() > 0, our_months.std())
    z = (our_months.mean() - months.mean()) / spread * np.sqrt(months.count())
    return row | {"worst_month_z": z.abs().max()}


def temperature_statistics(temperature, rain):
    months = temperature.groupby(temperature.index.month)
    anomaly = temperature - months.transform("mean")
    contrast = anomaly[rain > 0].mean() - anomaly[rain == 0].mean()
    years = grouped(anomaly)
    return months.mean(), contrast, years.std()


def compare_temperature(observed, simulated, column):
    ours = temperature_statistics(simulated[column], simulated["prcp"])
    theirs = temperature_statistics(observed[column], observed["prcp"])
    return {
        "worst_month_c": (ours[0] - theirs[0]).abs().max(),
        "wet_dry_contrast": ours[1] / theirs[1],
        "observed_contrast": theirs[1],
        "annual_mean_sd": ours[2] / theirs[2],
    }


def misses(row, record):
    """Name the statistics that are outside their limits."""
    limits = LIMITS | (SHORT_RECORD_LIMITS if len(record) < SHORT_RECORD_YEARS * 365 else {})
    return [n for n, (low, high) in limits.items() if n in row and not low <= row[n] <= high]


def study_rain(generator, paths, n_years=10_000, held_out=True):
    """Return a row of statistics for each station, and the pooled shares of droughts."""
    rows, counts = {}, {}
    for path in paths:
        rain = read_record(path)["prcp"]
        simulated = clone(generator).fit(rain).sample(n_years, random_state=0)
        row = compare_rain(rain, simulated)
        found = {"droughts": count_droughts(rain, simulated)}
        if held_out:
            found["held_out"] = count_held_out_droughts(generator, rain, n_years // 5)
        for name, (below, total) in found.items():
            row[name] = below / total if total else np.nan
            counts[name] = counts.get(name, 0) + np.array([below, total])
        rows[path.stem] = row | {"misses": " ".join(misses(row, rain))}
    pooled = {name: float(below / total) for name, (below, total) in counts.items()}
    return pd.DataFrame.from_dict(rows, orient="index"), pooled


def study_temperature(generator, paths, n_years=10_000):
    """Return a row of statistics for each temperature of each station."""
    rows = {}
    for path in paths:
        record = read_record(path)
        if "tmax" in record:
            simulated = clone(generator).fit(record).sample(n_years, random_state=0)
            for column in record.columns.drop("prcp"):
                row = compare_temperature(record, simulated, column)
                rows[f"{path.stem} {column}"] = row | {"misses": " ".join(misses(row, record))}
    return pd.DataFrame.from_dict(rows, orient="index")


def imputation_errors(model, record):
    """Return the RMSE of `impute` over that of monthly means, hiding each site in turn."""
    climate = record.groupby(record.index.month).transform("mean")
    filled = pd.DataFrame({j: model.impute(record.assign(**{j: np.nan}))[j] for j in record})
    return (((filled - record) ** 2).mean() / ((climate - record) ** 2).mean()) ** 0.5


def study_sites(generator, record, n_years=2000):
    """Return statistics of several sites; a fit to the odd years imputes the even ones."""
    simulated = clone(generator).fit(record).sample(n_years, random_state=0)
    pairs, row = np.triu_indices(record.shape[1], 1), {}
    for name, measure in {"amount": np.abs, "occurrence": np.sign}.items():
        miss = measure(simulated).corr() - measure(record).corr()
        row[f"{name}_correlation_miss"] = np.abs(miss.to_numpy()[pairs]).mean()
    ours, theirs = (grouped(rain.mean(axis=1)).std() for rain in (simulated, record))
    row["area_annual_sd"] = ours / theirs
    if hasattr(generator, "impute"):
        odd = record.index.year % 2 == 1
        errors = imputation_errors(clone(generator).fit(record[odd]), record[~odd])
        row |= {"impute_rmse": errors.mean(), "impute_rmse_worst_site": errors.max()}
    return pd.Series(row)


def show(table):
    table.loc["median"] = table.median(numeric_only=True)
    print(table.to_string(float_format="{:.3f}".format, na_rep=""), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=["default", "textbook", "weather", "sites"])
    parser.add_argument("--years", type=int, default=10_000)
    parser.add_argument("--files", nargs="+", type=Path)
    args = parser.parse_args()
    paths = args.files or sorted((SHARED / "data" / "daily").glob("*.csv"))
    for name in args.studies:
        print(f"\n{name}")
        if name == "sites":
            record = read_record(SHARED / "data" / "other" / "campania_prcp.csv")
            print(study_sites(weather.GLMRainfall(), record).round(3).to_string())
        elif name == "weather":
            show(study_temperature(GENERATORS[name](), paths, args.years))
        else:
            table, pooled = study_rain(GENERATORS[name](), paths, args.years)
            spells = table["longest_under_1mm"].mean()
            show(table)
            print(f"mean ratio of the longest spells under 1 mm {spells:.3f}")
            print(", ".join(f"pooled {kind} {share:.1%}" for kind, share in pooled.items()))


if __name__ == "__main__":
    main()
