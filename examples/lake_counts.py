"""
Counts in several lakes
=======================

Snails are counted every year in fixed plots of four lakes. Each lake has a trend of its own, each
plot a random effect, and counts rise with calcium. The data are simulated, so the fit can be
compared with the truth.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from _common import save

from skcopula import DistributionalGAM, RandomEffect, Smooth
from skcopula.plotting import plot_smooths

TRENDS = {
    "Clear": lambda t: 2.0 + 0 * t,
    "Deep": lambda t: 2.6 - 1.2 * t,
    "Long": lambda t: 1.0 + 1.3 * np.exp(-(((t - 0.5) / 0.2) ** 2)),
    "Round": lambda t: 1.8 + 0.5 * np.sin(8 * t),
}
PLOT_SD = 0.4


def main() -> None:
    """Simulate a survey, fit it, print the summary and save the figures."""
    parser = argparse.ArgumentParser(description=__doc__.strip().partition("\n")[0])
    parser.add_argument("--out", type=Path, default=Path("figures"), help="folder for the figures")
    args = parser.parse_args()

    survey = simulate(np.random.default_rng(0))
    terms = [
        Smooth("year", by="lake"),
        Smooth("calcium", monotone="increasing"),
        RandomEffect("plot"),
    ]
    model = DistributionalGAM("negative_binomial", terms, exposure="area")
    model.fit(survey.drop(columns="snails"), survey["snails"])
    print(model.summary())
    print(f"\nThe plots' true standard deviation is {PLOT_SD}.")
    save(plot_smooths(model), args, "lake_terms")

    # A plot that the fit has not seen gets its lake's curve, and a band for how plots differ.
    years = np.arange(2000, 2025)
    figure, axes = plt.subplots(1, 4, figsize=(11, 3), sharey=True, layout="constrained")
    for ax, lake in zip(axes, TRENDS, strict=True):
        new = pd.DataFrame({"lake": lake, "plot": "new", "year": years, "calcium": 20, "area": 1})
        band = model.predict_mean(new)
        ax.fill_between(years, band["lower"], band["upper"], alpha=0.25, label="95% band")
        ax.plot(years, band["mean"], label="Fitted")
        ax.plot(years, density(new), "k--", linewidth=1, label="True")
        ax.set(title=f"{lake} Lake", xlabel="Year", xticks=years[::10])
    axes[0].set_ylabel("Snails per m² in a new plot")
    axes[0].legend()
    save(figure, args, "lake_trends")


def density(table: pd.DataFrame) -> np.ndarray:
    """Return the true number of snails per square metre in a typical plot."""
    time = (table["year"] - 2000) / 24
    trend = [TRENDS[lake](t) for lake, t in zip(table["lake"], time, strict=True)]
    return np.exp(trend + np.minimum(table["calcium"].to_numpy() / 20, 1) - 1)


def simulate(rng: np.random.Generator) -> pd.DataFrame:
    """Return 25 years of counts in 15 plots of each lake."""
    plot, year = np.divmod(np.arange(60 * 25), 25)
    survey = pd.DataFrame({"lake": np.array(list(TRENDS))[plot // 15], "plot": plot})
    survey["year"], survey["calcium"] = 2000 + year, rng.uniform(2, 40, len(plot))
    survey["area"] = rng.choice([0.5, 1, 2], len(plot))
    mean = survey["area"] * density(survey) * rng.lognormal(0, PLOT_SD, 60)[plot]
    return survey.assign(snails=rng.poisson(mean * rng.gamma(8, 1 / 8, len(plot))))


if __name__ == "__main__":
    main()
