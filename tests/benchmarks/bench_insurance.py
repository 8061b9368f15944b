"""The time of payouts, quotes and checks, and the memory of a million years."""

import time
import tracemalloc

from skcopula.datasets import load_fort_collins
from skcopula.insurance import IndexContract, Phase, price, solve_triggers
from skcopula.weather import GLMRainfall, check_simulation
from tests.benchmarks.timing import Report, cpu_time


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
    main()
