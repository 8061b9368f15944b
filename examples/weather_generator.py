"""
A weather generator that gets dry years right
=============================================

Fit rain and temperature together, check the simulations against the record, and compare the rain
with that of the textbook model: a first-order Markov chain with gamma amounts.
"""

import matplotlib.pyplot as plt
import numpy as np
from _common import exit_on_bad_data, load_record, make_parser, save

from skcopula.plotting import plot_checks
from skcopula.weather import GLMRainfall, WeatherGenerator, check_simulation


def annual_totals(rain):
    """Return the total of each year that is nearly complete."""
    return rain.groupby(rain.index.year).sum(min_count=360).dropna()


def plot_dry_years(ax, rain, simulations):
    """Show how often a year is drier than any given total."""
    observed = np.sort(annual_totals(rain))
    ax.plot(observed, (np.arange(len(observed)) + 1) / (len(observed) + 1), "k.", label="record")
    for name, simulated in simulations.items():
        ax.ecdf(annual_totals(simulated), label=name)
    ax.set(xlabel="Rain in a year (mm)", ylabel="Share of years with less", yscale="log")
    ax.set_ylim(0.003, 1.1)
    ax.legend(loc="lower right")


def plot_year(ax, weather):
    """Show one simulated year, with its rain hanging from the top."""
    days = weather.index.day_of_year
    for name, colour in {"tmax": "tab:red", "tmin": "tab:purple"}.items():
        if name in weather:
            ax.plot(days, weather[name], color=colour, linewidth=0.8, label=name)
    ax.set(xlabel="Day of a simulated year", ylabel="Temperature (°C)")
    ax.margins(y=0.3)
    ax.legend(loc="lower center", ncols=2)
    top = ax.twinx()
    top.bar(days, weather["prcp"], width=1)
    top.set(ylabel="Rain (mm)", ylim=(3 * weather["prcp"].max() + 1, 0))


def main():
    """Fit, check and draw."""
    args = make_parser(__doc__).parse_args()
    record = load_record(args, columns=["prcp"], optional=["tmax", "tmin"])
    has_temperature = record.shape[1] > 1
    with exit_on_bad_data():
        generator = (WeatherGenerator() if has_temperature else GLMRainfall()).fit(record)
        textbook = GLMRainfall.textbook().fit(record[["prcp"]])
        models = {"default": (generator, record), "textbook": (textbook, record[["prcp"]])}
        checks = {
            name: check_simulation(model, data, n_simulations=200, random_state=0)
            for name, (model, data) in models.items()
        }
    print(generator.summary())
    for name, check in checks.items():
        print(f"\nChecks that the {name} model fails: {', '.join(check.failures) or 'none'}")

    simulations = {name: model.sample(2000, random_state=0) for name, (model, _) in models.items()}
    n_panels = 1 + has_temperature
    figure, axes = plt.subplots(1, n_panels, figsize=(6 * n_panels, 4), squeeze=False)
    plot_dry_years(axes[0, 0], record["prcp"], {k: v["prcp"] for k, v in simulations.items()})
    if has_temperature:
        plot_year(axes[0, 1], simulations["default"][:365])
    figure.tight_layout()
    save(figure, args, "weather_generator")
    save(plot_checks(checks), args, "weather_generator_checks")


if __name__ == "__main__":
    main()
