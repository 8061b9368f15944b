"""The time of payouts, quotes and checks, and the memory of a million years.

With the argument "default" it times only default quotes, which any release can run.
"""

import sys
import time
import tracemalloc

from skcopula.datasets import load_fort_collins
from skcopula.insurance import IndexContract, Phase, price, solve_triggers
from skcopula.weather import GLMRainfall, check_simulation
from tests.benchmarks.timing import SHARED, Report, cpu_time
from tests.helpers import read_dated


def default_quotes():
    france = read_dated(SHARED / "data" / "networks" / "north_of_france.csv")
    summer = IndexContract([Phase(9, 120, 60, 100)], ("06-01", "06-01"), sowing_threshold=0)
    price(summer, france.iloc[-4000:, :2], n_years=100, n_refits=2)  # compiles the kernels
    records = {
        "One site, 40 years": load_fort_collins()["prcp"]["1960":],
        "One site, 60 years": france.iloc[:, 0],
        "Twelve sites, 60 years": france,
    }
    print("| Default quote | CPU time |\n|---|---|")
    for name, record in records.items():
        start = time.process_time()
        price(summer, record, random_state=0).summary()
        print(f"| {name} | {time.process_time() - start:.3g} s |", flush=True)


def main():
    rain = load_fort_collins()["prcp"]["1960":]
    contract = IndexContract([Phase(3, 30, 3, 100)] * 3, ("04-01", "06-30"), sowing_threshold=10)
    model = GLMRainfall().fit(rain)
    simulated = model.sample(10_000, random_state=0)
    Report("Insurance").add(
        "Payouts of 10,000 years",
        cpu_time(lambda: contract.payouts(simulated)),
        "simulating them",
        cpu_time(lambda: model.sample(10_000, random_state=0)),
    )

    quote = price(contract, rain, random_state=0)
    operations = {
        "Default quote from 40 years, 100 refits": lambda: price(contract, rain).summary(),
        "The same with the fitted ensemble": lambda: price(contract, rain, quote.generator),
        "Solving for triggers": lambda: solve_triggers(quote, premium=25),
        "Checks of 40 years, 500 records": lambda: check_simulation(model, rain, contract).table,
    }
    print("\n| Operation | CPU time |\n|---|---|")
    for name, operation in operations.items():
        print(f"| {name} | {cpu_time(operation):.3g} s |", flush=True)

    tracemalloc.start()
    start = time.process_time()
    price(contract, rain, quote.generator, n_years=1_000_000).summary()
    seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
    print(f"| A million years | {seconds:.3g} s, {peak / 1e6:.0f} MB at the peak |")


if __name__ == "__main__":
    default_quotes()
    if sys.argv[1:] != ["default"]:
        main()
