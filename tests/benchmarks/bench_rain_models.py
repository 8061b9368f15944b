"""Speed of HMMRainfall, KNNWeather and BartlettLewis.

The comparison needs an Rscript with depmixS4 first on the PATH (conda-forge: r-depmixs4).
"""

import subprocess
from functools import partial

from skcopula.datasets import load_fort_collins
from skcopula.weather import BartlettLewis, HMMRainfall, KNNWeather
from tests.benchmarks.timing import SHARED, Report, cpu_time, run_r
from tests.helpers import read_dated

CAMPANIA = SHARED / "data" / "other" / "campania_prcp.csv"
DEPMIX = """
suppressMessages(library(depmixS4))
rain <- read.csv("{path}")
data <- as.data.frame(lapply(rain[, -1], function(x) factor(x > 0)))
responses <- lapply(names(data), function(site) as.formula(paste(site, "~ 1")))
families <- lapply(responses, function(site) multinomial("identity"))
angle <- 2 * pi * (as.POSIXlt(rain$date)$yday + 0.5) / 365.25
data$cosine <- cos(angle); data$sine <- sin(angle)
set.seed(1)
model <- depmix(responses, data, nstates = 4, family = families, transition = {transition})
time <- system.time(invisible(capture.output(fitted <- fit(model, verbose = FALSE))))
cat(time[1] + time[2], sprintf("%.3f", logLik(fitted)))
"""


def against_depmix(rain):
    report, likelihoods = Report("Four states, occurrence at 15 sites, one start"), []
    for harmonics, transition in enumerate(["~ 1", "~ cosine + sine"]):
        # As in depmixS4, the sites are independent within a state.
        options = {"amounts": None, "harmonics": harmonics, "dependent_sites": False, "n_init": 1}
        starts = [HMMRainfall(**options, random_state=seed) for seed in range(5)]
        slowest = max(cpu_time(partial(model.fit, rain), repeats=1) for model in starts)
        theirs, loglik = run_r(DEPMIX.format(path=CAMPANIA, transition=transition))
        report.add(f"harmonics={harmonics}, slowest of 5 starts", slowest, "depmixS4", theirs)
        lowest = min(model.loglik_ for model in starts)
        likelihoods.append(f"harmonics={harmonics}: lowest of ours {lowest:.2f}, R {loglik:.2f}")
    print("\nLog-likelihoods", *likelihoods, sep="\n")


def fitting_and_simulation(network):
    weather = load_fort_collins()
    rain = weather["prcp"]
    cases = [
        ("100 years of rain", rain, (HMMRainfall, KNNWeather, BartlettLewis)),
        ("100 years of rain, tmax and tmin", weather, (KNNWeather,)),
        ("20 years at 5 sites", network.iloc[:, :5], (HMMRainfall, KNNWeather)),
        ("20 years at 15 sites", network, (HMMRainfall, KNNWeather)),
    ]
    print("\n| Generator | Record | Fit | 1,000 years | 4,000 years |\n|---|---|---|---|---|")
    for name, record, generators in cases:
        for model in (generator() for generator in generators):
            calls = [partial(model.fit, record), *(partial(model.sample, n) for n in (1000, 4000))]
            times = " | ".join(f"{cpu_time(call, repeats=1, budget=3):.2f} s" for call in calls)
            print(f"| `{type(model).__name__}` | {name} | {times} |", flush=True)


def main():
    network = read_dated(CAMPANIA)
    fitting_and_simulation(network)
    try:
        run_r("library(depmixS4)")
    except (OSError, subprocess.CalledProcessError):
        print("\nThe Rscript on the PATH has no depmixS4, so that comparison is skipped.")
    else:
        against_depmix(network)


if __name__ == "__main__":
    main()
