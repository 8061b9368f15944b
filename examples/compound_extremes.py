"""Hot and dry summers
===================

Dry summers tend to be hot, so both come together more often than their separate chances suggest.
A copula of each summer's mean tmax and total rain gives the chance of the compound event, and its
AND, OR and Kendall return periods.
"""

import calendar

import matplotlib.pyplot as plt
import pandas as pd
from _common import exit_on_bad_data, load_record, make_parser, save

from skcopula import CopulaSelector, ParametricCDF, make_copula_pipeline
from skcopula.plotting import plot_return_period_contours

KINDS = {"and": "Hotter AND drier", "or": "Hotter OR drier", "kendall": "Kendall"}


def summers(record: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Return tmax and rain of the hottest three months of each year, and those months' names."""
    steps = record.resample("MS")
    rows = steps.size()
    length = rows.index.days_in_month.to_numpy() if rows.max() > 1 else 1
    # A month with many gaps would look dry; one with a few is scaled up to its full length.
    months = steps.mean().where(steps.count().ge(0.9 * length, axis=0))
    months["prcp"] *= length
    seasons = (months + months.shift(1) + months.shift(2)).div({"tmax": 3, "prcp": 1}).dropna()
    if len(seasons) < 120:
        raise ValueError("it needs at least ten years with both tmax and prcp.")
    last = seasons["tmax"].groupby(seasons.index.month).mean().idxmax()
    label = f"{calendar.month_name[(last - 3) % 12 + 1]} to {calendar.month_name[last]}"
    chosen = seasons[seasons.index.month == last]
    return chosen.set_axis(chosen.index.year.rename("year")), label


def main() -> None:
    """Fit the summers, rate a hot and dry one, and draw the return periods."""
    args = make_parser(__doc__).parse_args()
    record = load_record(args, columns=["tmax", "prcp"])
    with exit_on_bad_data():
        X, season = summers(record)
        rain = "gamma" if X["prcp"].min() > 0 else "zero_inflated_gamma"
        margins = ParametricCDF({"tmax": "normal", "prcp": rain})
        model = make_copula_pipeline(margins, CopulaSelector()).fit(X)
    print(f"{len(X)} summers, {season}", model.summary(), sep="\n\n", end="\n\n")

    hot, dry = {"tmax": X["tmax"].quantile(0.8)}, {"prcp": X["prcp"].quantile(0.2)}
    both = (X["tmax"] > hot["tmax"]) & (X["prcp"] <= dry["prcp"])
    apart = model.probability(above=hot).value * model.probability(below=dry).value
    print(f"Hot: mean tmax above {hot['tmax']:.1f} °C. Dry: at most {dry['prcp']:.0f} mm.")
    print(f"Hot and dry: {model.probability(above=hot, below=dry).value:.1%} of summers")
    print(f"  in the record: {both.mean():.1%}; if they were independent: {apart:.1%}")
    print(f"Hot, given dry: {model.probability(above=hot, given_below=dry).value:.1%}")

    figure, axes = plt.subplots(1, 3, figsize=(13, 4.5), sharey=True, layout="constrained")
    above = {"tmax": (X["tmax"].min() - 0.3, X["tmax"].max() + 1)}
    below = {"prcp": (0, 1.05 * X["prcp"].max())}
    for ax, (kind, title) in zip(axes, KINDS.items(), strict=True):
        years = model.return_period(above=hot, below=dry, kind=kind).value
        print(f"Return period, {title}: {years:.1f} years")
        ax.scatter(X["tmax"], X["prcp"], s=10, color="0.5")
        plot_return_period_contours(model, above, below, periods=(2, 10, 100), kind=kind, ax=ax)
        ax.set(title=title, xlabel=f"Mean tmax, {season} (°C)", ylabel="")
    axes[0].set_ylabel("Total rain (mm)")
    save(figure, args, "compound_extremes")


if __name__ == "__main__":
    main()
