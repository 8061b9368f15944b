"""Design and price drought insurance
==================================

A three-phase contract for the wettest part of the year. Its triggers are set so that it pays in
one season of five, and its price comes with its uncertainty and with checks of the rain model.
The price is then back-tested, and given again under a forecast of a dry season.
"""

import matplotlib.pyplot as plt
import pandas as pd
from _common import exit_on_bad_data, load_record, make_parser, save

from skcopula.insurance import IndexContract, Phase, backtest, price, solve_triggers
from skcopula.plotting import plot_checks, plot_payout_distribution, plot_payout_function
from skcopula.weather import check_simulation


def draft_contract(rain: pd.Series) -> IndexContract:
    """Open the window as the wettest four months begin, and scale the terms to their rain."""
    monthly = 30 * rain.groupby(rain.index.month).mean()
    if monthly.count() < 12 or not monthly.any():
        raise ValueError("A price needs several years of daily rain, observed in every month.")
    following = {
        month: monthly[[(month + k - 1) % 12 + 1 for k in range(4)]] for month in monthly.index
    }
    season = max(following.values(), key=sum)
    opens, _, closes, _ = season.index
    typical = float(season.mean())
    return IndexContract(
        [Phase(3, trigger=0.5 * typical, exit=0, max_payout=100)] * 3,
        sowing_window=(f"{opens:02}-01", f"{closes:02}-28"),
        sowing_threshold=min(25, round(typical / 5)),
        max_payout=200,
    )


@exit_on_bad_data()
def main() -> None:
    """Draft a contract, solve for its triggers, and report the price and the checks."""
    args = make_parser(__doc__).parse_args()
    rain = load_record(args, columns=["prcp"])["prcp"]
    if args.file is None:
        rain = rain["1970":]  # thirty years, as long a record as a designer can hope for

    draft = price(draft_contract(rain), rain, random_state=0)
    # In a dry climate, failed sowing and rainless phases may pay that often whatever the triggers.
    seasons = draft.seasons()
    unavoidable = 1 - (seasons.filter(like="sum_") > 0.01).all(axis=1).mean()
    contract = solve_triggers(draft, payout_probability=max(0.2, (1 + 9 * unavoidable) / 10))
    quote = draft.reprice(contract)
    checks = check_simulation(
        quote.generator.estimator_, rain, contract, n_simulations=200, random_state=0
    )
    print(f"Sowing window: {' to '.join(contract.sowing_window)}")
    print(pd.DataFrame(contract.phases, index=[1, 2, 3]).round(1), end="\n\n")
    print(contract.seasons(rain).tail().to_string(float_format="{:.1f}".format), end="\n\n")
    print(quote.summary(), checks.summary(), sep="\n\n")

    if quote.recorded_payouts.count() >= 20:
        held_out = backtest(contract, rain, n_refits=10, random_state=0)
        print("", held_out.summary(), sep="\n")
    dry = price(
        contract, rain, quote.generator.estimator_, 2000, 0, n_refits=0, terciles=(60, 30, 10)
    )
    print(f"\nGiven {dry.scenario}, the expected payout is {dry.expected_payout:.1f}.")

    figure, axes = plt.subplots(2, 2, figsize=(12, 8), layout="constrained")
    for k, phase in enumerate(contract.phases, 1):
        plot_payout_function(phase, seasons[f"sum_{k}"], axes.flat[k - 1]).set_title(f"Phase {k}")
    plot_payout_distribution(quote, axes[1, 1]).set_title("The season's payout")
    save(figure, args, "index_insurance")
    save(plot_checks(checks), args, "index_insurance_checks")


if __name__ == "__main__":
    main()
