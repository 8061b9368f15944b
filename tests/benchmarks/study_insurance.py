"""Are the prices right? Run with any of: stations, shrinking, coverage."""

import sys
from dataclasses import replace

import numpy as np

from skcopula.insurance import IndexContract, Phase, price
from skcopula.weather import GLMRainfall, check_simulation
from tests.benchmarks.timing import SHARED
from tests.helpers import read_dated

WINDOWS = {
    "niamey": ("05-01", "07-31"),
    "darwin": ("10-01", "12-31"),
    "abaiara": ("12-01", "02-28"),
}


def station(name, shared=SHARED):
    """Return a record, and three phases of three dekads that trigger at its 10th percentiles."""
    rain = read_dated(shared / "data" / "daily" / f"{name}.csv")["prcp"]
    draft = IndexContract([Phase(3, 1, 0, 100)] * 3, WINDOWS[name])
    triggers = draft.seasons(rain).filter(like="sum_").quantile(0.1)
    return rain, replace(draft, phases=[Phase(3, level, level / 3, 100) for level in triggers])


def compare(rain, contract, generator, n_simulations, n_refits=100):
    """Return the quote, the rows of its phase sums' sds, and the error of the mean onset."""
    quote = price(contract, rain, generator, random_state=0, n_refits=n_refits)
    result = check_simulation(
        generator, rain, contract, n_simulations=n_simulations, random_state=0
    )
    table = result.table.set_index("statistic")
    onset = table.loc["mean sowing dekad"]
    return quote, table.filter(like="sd, phase", axis=0), onset["simulated"] - onset["observed"]


def stations():
    print(
        "| Station | Generator | Expected payout | Burn cost | Sd of phase sums, simulated over "
        "recorded (p) | Onset, dekads late | Contract's checks that fail |\n" + "|---" * 7 + "|"
    )
    for name in WINDOWS:
        rain, contract = station(name)
        for label, generator in {
            "default": GLMRainfall(),
            "textbook": GLMRainfall.textbook(),
        }.items():
            quote, sds, onset = compare(rain, contract, generator, 1000)
            ratios = (f"{r.simulated / r.observed:.2f} ({r.pvalue:.2f})" for r in sds.itertuples())
            print(
                f"| {name} | {label} | {quote.expected_payout:.1f} ± {quote.parameter_error:.1f} "
                f"| {quote.burn_cost:.1f} ± {quote.burn_cost_error:.1f} | {', '.join(ratios)} "
                f"| {onset:+.2f} | {', '.join(quote.checks.failures) or 'none'} |",
                flush=True,
            )


def shrinking():
    print("| Station | 90% interval from the last 40 years | 25 | 15 |\n|---|---|---|---|")
    for name in WINDOWS:
        rain, contract = station(name)
        quotes = (price(contract, rain[-365 * n :], random_state=0) for n in (40, 25, 15))
        cells = ("{:.1f}–{:.1f}".format(*quote.interval(0.9)) for quote in quotes)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def coverage(n_records=200, n_years=30):
    """Price records drawn from the model of Niamey, with every setting at its default."""
    rain, contract = station("niamey")
    model = GLMRainfall().fit(rain)
    truth = price(contract, rain, model, 500_000, random_state=0, n_refits=0).expected_payout
    rows = []
    for seed in range(1, n_records + 1):
        quote = price(contract, model.sample(n_years, random_state=seed), random_state=seed)
        errors = quote.parameter_error, quote.monte_carlo_error
        rows.append((*quote.interval(0.9), quote.expected_payout, quote.burn_cost, *errors))
        rows[-1] += (not quote.checks.passed,)
        if seed % 25 == 0:
            lower, upper, expected, burn, parameter, monte_carlo, failed = np.transpose(rows)
            print(
                f"{seed} records, true {truth:.2f}: covered "
                f"{np.mean((lower <= truth) & (truth <= upper)):.1%} (interval too high "
                f"{np.mean(lower > truth):.1%}); price {expected.mean():.2f}, sd "
                f"{expected.std():.2f}; stated errors {parameter.mean():.2f} and "
                f"{monte_carlo.mean():.2f}; burn cost's sd {burn.std():.2f}; "
                f"checks fail {failed.mean():.1%}",
                flush=True,
            )


if __name__ == "__main__":
    studies = {study.__name__: study for study in (stations, shrinking, coverage)}
    for name in sys.argv[1:] or studies:
        studies[name]()
