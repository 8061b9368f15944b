"""Speed and memory of the rainfall GLM and the generators built on it, at Fort Collins."""

import tracemalloc

import numpy as np
import pandas as pd
import statsmodels.api as sm

from skcopula.datasets import load_fort_collins
from skcopula.weather import BootstrapEnsemble, GLMRainfall, WeatherGenerator
from tests.benchmarks.timing import Report, cpu_time


def textbook_designs(rain):
    """Return the response and the design of the textbook model's two regressions."""
    angle = 2 * np.pi * (rain.index.day_of_year - 0.5) / (365 + rain.index.is_leap_year)
    waves = [wave(k * angle.to_numpy()) for k in (1, 2, 3) for wave in (np.cos, np.sin)]
    season = np.column_stack([np.ones(len(rain)), *waves])
    wet = np.sign(rain.to_numpy())
    chain = np.hstack([season, season * pd.Series(wet).shift().to_numpy()[:, None]])
    known = ~np.isnan(wet + chain[:, -1])
    return (wet[known], chain[known]), (rain.to_numpy()[wet > 0], season[wet > 0])


def fit_statsmodels(occurrence, amount):
    sm.GLM(*occurrence, sm.families.Binomial()).fit()
    sm.GLM(*amount, sm.families.Gamma(sm.families.links.Log())).fit()


def main():
    record = load_fort_collins()
    rain = record["prcp"]
    designs, model = textbook_designs(rain), GLMRainfall().fit(rain)
    report = Report("Generators")
    ours = cpu_time(lambda: GLMRainfall.textbook().fit(rain))
    theirs = cpu_time(lambda: fit_statsmodels(*designs))
    report.add("Fit the textbook model, 100 years", ours, "statsmodels", theirs)
    ours = cpu_time(lambda: model.sample(10_000))
    theirs = cpu_time(lambda: np.random.default_rng().standard_gamma(0.7, 3_652_425))
    report.add("Simulate 10,000 years, default model", ours, "standard_gamma", theirs)

    joint = WeatherGenerator().fit(record)
    print("\n| Operation | CPU time |\n|---|---|")
    for name, work in {
        "GLMRainfall, fit 100 years": lambda: GLMRainfall().fit(rain),
        "100 refits, 40 years": lambda: BootstrapEnsemble(GLMRainfall()).fit(rain["1960":]),
        "WeatherGenerator, fit 100 years": lambda: WeatherGenerator().fit(record),
        "WeatherGenerator, simulate 10,000 years": lambda: joint.sample(10_000),
    }.items():
        print(f"| {name} | {cpu_time(work):.2f} s |")

    tracemalloc.start()
    size = model.sample(10_000).memory_usage()
    print(
        f"\nPeak memory: {tracemalloc.get_traced_memory()[1] / size:.2f}× the result with its dates"
    )
    tracemalloc.stop()
    chunks = model.iter_samples(100_000, random_state=0)
    wettest, means = zip(*((chunk.max(), chunk.mean()) for chunk in chunks), strict=True)
    print(
        f"100,000 years: wettest day {max(wettest):.0f} mm (record {rain.max():.0f} mm); means of "
        f"1,000 years {min(means) / rain.mean():.3f} to {max(means) / rain.mean():.3f} of its mean"
    )


if __name__ == "__main__":
    main()
