"""
A stress test of a rainwater tank
=================================

How much warming and drying can a design take? Simulate a grid of climates from one fitted
generator, run the design in each, and draw the line beyond which it fails too often.
"""

from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from _common import exit_on_bad_data, load_record, make_parser, save

from skcopula.indices import LongestSpell
from skcopula.plotting import plot_response_surface
from skcopula.weather import Scenario, WeatherGenerator, stress_test

GRID = {"warming": [0, 1, 2, 3, 4], "rain_factor": [0.7, 0.8, 0.9, 1.0, 1.1]}
TOLERATED = 20  # percent of years in which the tank may run dry


def need(weather):
    """Return a garden's daily need of water, in any unit: it grows with the heat above 10 °C."""
    return (weather["tmax"] - 10).clip(lower=0)


def dry_years(weather, scale, capacity):
    """Return the percentage of years in which a tank runs dry. Water is in mm on the roof."""
    level, empty = capacity, []
    for gain in (weather["prcp"] - scale * need(weather)).tolist():
        level = min(max(level + gain, 0.0), capacity)
        empty.append(level == 0 and gain < 0)
    return 100 * pd.Series(empty).groupby(np.asarray(weather.index.year)).any().mean()


def main():
    """Fit, stress and draw."""
    parser = make_parser(__doc__)
    parser.add_argument("--years", type=int, default=500, help="simulated in each climate")
    args = parser.parse_args()
    record = load_record(args, columns=["prcp", "tmax"])

    # The garden uses 65% of today's rain, and the tank holds 40% of a year's.
    rain = record["prcp"].mean()
    tank = partial(dry_years, scale=0.65 * rain / need(record).mean(), capacity=0.4 * 365 * rain)
    outcomes = {
        "years with an empty tank (%)": tank,
        "longest spell under 1 mm (days)": LongestSpell("prcp", below=1),
    }
    options = {"n_years": args.years, "random_state": 0}
    with exit_on_bad_data():
        today = WeatherGenerator().fit(record)
        result = stress_test(today, GRID, outcomes, **options)
        # The same mean rain, on fewer days: the grid now starts from this scenario.
        erratic = stress_test(Scenario(today, wet_day_factor=0.75), GRID, outcomes, **options)

    figure, axes = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
    tables = {"Today's wet days": result, "25% fewer wet days": erratic}
    for ax, (title, table) in zip(axes, tables.items(), strict=True):
        print(f"\n{title}\n{table.loc[[0, 2, 4]].round(1)}")
        plot_response_surface(
            table.iloc[:, 0], TOLERATED, levels=range(0, 101, 10), cmap="YlOrBr", ax=ax
        )
        ax.set(title=title, xlabel="Warming (°C)", ylabel="Factor on the mean rain")
    save(figure, args, "stress_test")


if __name__ == "__main__":
    main()
