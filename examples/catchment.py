"""
Rain over a catchment, and at a point without a gauge
=====================================================

Fit a network of gauges with one of them hidden. Then simulate the rain at that gauge's place, both
freely and on the recorded days, and map the catchment's mean rain and its wettest day.

Give ``--rain``, a CSV with dates and a column for each gauge, and ``--sites``, a CSV with each
gauge's name, lon, lat and optionally elevation. Without them the example makes up nine gauges, over
which the storms of Fort Collins pass with patchy rain.
"""

import argparse
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from _common import exit_on_bad_data, save
from scipy.interpolate import RBFInterpolator

from skcopula.datasets import load_fort_collins
from skcopula.plotting import plot_correlation_by_distance, plot_map
from skcopula.weather import GLMRainfall, site_grid
from skcopula.weather.sites import read_sites


def made_up_network():
    """Return rain that is heavier in the hills to the west, and the places of its gauges."""
    rng, station = np.random.default_rng(0), load_fort_collins()["prcp"]["1970":]
    lon = np.array([-105.31, -105.55, -105.5, -105.56, -105.36, -105.27, -105.1, -105.05, -105.14])
    lat = np.array([40.6, 40.42, 40.6, 40.77, 40.78, 40.43, 40.45, 40.62, 40.75])
    heights = np.round(1500 - 2400 * (lon + 105) + rng.normal(0, 100, 9))
    sites = pd.DataFrame({"lon": lon, "lat": lat, "elevation": heights}, list("ABCDEFGHI"))
    nearness = np.exp(-read_sites(sites).distances() / 60)
    patches = rng.multivariate_normal(np.zeros(9), nearness, len(station), method="cholesky")
    storms = np.sqrt(station.to_numpy()[:, None]) * (1 + 0.3 * patches) + 0.4 * patches - 0.35
    rain = np.maximum(storms, 0) ** 2 * np.exp((heights - 1500) / 3000)
    return pd.DataFrame(rain.round(1), station.index, sites.index), sites


def read_network(args):
    """Return the user's gauges and their places, or the made-up ones."""
    if args.rain is None and args.sites is None:
        return made_up_network()
    if args.rain is None or args.sites is None:
        sys.exit("Give both --rain and --sites.")
    try:
        rain = pd.read_csv(args.rain, index_col=0, parse_dates=True)
        return rain, read_sites(pd.read_csv(args.sites), rain.columns).to_frame()
    except OSError as error:
        sys.exit(f"Cannot open {error.filename}: {error.strerror}.")


def grid_over(sites, size=20):
    """Return a grid over the gauges. A real study takes its heights from a terrain model."""
    lon, lat = (np.linspace(sites[key].min(), sites[key].max(), size) for key in ("lon", "lat"))
    grid = site_grid(lon, lat)
    if "elevation" in sites:
        terrain = RBFInterpolator(sites[["lon", "lat"]], sites["elevation"], kernel="linear")
        grid["elevation"] = terrain(grid)
    return grid


def describe(rain):
    """Return a few statistics of one site's rain."""
    years = rain.groupby(rain.index.year)
    return {
        "mm a year": 365.25 * rain.mean(),
        "wet days, %": 100 * np.sign(rain).mean(),
        "wettest day of a year": years.max()[years.count() > 330].mean(),
    }


def plot_storm(ax, there, gauges, truth, day):
    """Show the hidden gauge's rain around a day, and what the other gauges say of it."""
    days = gauges[day - pd.Timedelta(days=10) : day + pd.Timedelta(days=10)]
    draws = [there.impute(days, "draw", random_state=seed).iloc[:, 0] for seed in range(40)]
    ax.fill_between(days.index, *np.quantile(draws, [0.05, 0.95], 0), alpha=0.3, label="90% range")
    ax.plot(there.impute(days), label="from the other gauges")
    ax.plot(truth[days.index], "k.", label="recorded")
    ax.set(title=f"At the hidden gauge {truth.name}", ylabel="Rain (mm)", xticks=days.index[::10])
    ax.legend(loc="upper left", fontsize="small")


def main():
    """Fit, move and draw."""
    parser = argparse.ArgumentParser(description=__doc__.strip().partition("\n")[0])
    parser.add_argument("--rain", type=Path, help="CSV of daily rain, a column for each gauge")
    parser.add_argument("--sites", type=Path, help="CSV of the gauges' places")
    parser.add_argument("--hide", help="the gauge to hide; by default the first")
    parser.add_argument("--years", type=int, default=300, help="to simulate (%(default)s)")
    parser.add_argument("--out", type=Path, default=Path("figures"), help="folder for the figures")
    args = parser.parse_args()
    with exit_on_bad_data():
        rain, sites = read_network(args)
        hidden = args.hide or rain.columns[0]
        if hidden not in rain:
            sys.exit(f"There is no gauge {hidden!r}; there are {', '.join(rain.columns)}.")
        gauges, truth = rain.drop(columns=hidden), rain[hidden]
        model = GLMRainfall().fit(gauges, sites=sites)
        there, grid = model.at(sites.loc[[hidden]]), grid_over(sites)
        everywhere = model.at(grid)

    at_point = {
        "recorded": truth,
        "simulated freely": there.sample(args.years, random_state=0)[hidden],
        "drawn on the recorded days": there.impute(gauges, "draw", random_state=0)[hidden],
    }
    print(f"At the hidden gauge {hidden}:")
    print(pd.DataFrame({name: describe(x) for name, x in at_point.items()}).round(1))
    simulated = model.sample(args.years, random_state=0)
    area = simulated.mean(axis=1).rolling(3).sum()
    level = area.groupby(area.index.year).max().quantile(0.98)
    print(f"\nThe gauges' mean rain over three days passes {level:.0f} mm once in 50 years.")

    day = gauges.mean(axis=1).where(truth.notna()).idxmax()
    week = gauges[day - pd.Timedelta(days=3) : day + pd.Timedelta(days=3)]
    figure, axes = plt.subplots(1, 3, figsize=(16, 4), layout="constrained")
    maps = {
        "Mean of 30 simulated years": 365.25 * everywhere.sample(30, random_state=0).mean(),
        f"A draw for {day:%Y-%m-%d}": everywhere.impute(week, "draw", random_state=0).loc[day],
    }
    for ax, (title, values) in zip(axes, maps.items(), strict=False):
        plot_map(values, grid, sites, label="Rain (mm)", ax=ax, cmap="Blues").set_title(title)
    plot_storm(axes[2], there, gauges, truth, day)
    save(figure, args, "catchment")
    save(plot_correlation_by_distance(gauges, sites, simulated), args, "catchment_correlations")


if __name__ == "__main__":
    main()
