"""A storm passes over a catchment
===============================

A flood model needs rain everywhere in a catchment, hour by hour. Here the storms at a point are
fitted to a daily record, and are given sizes and a velocity such as radar would show. Eight
imagined gauges record them for six years. The rest is what you would do with real gauges: fit them,
simulate a grid, and find the catchment's wettest hours and its intensity-duration-frequency curves.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from _common import exit_on_bad_data, load_record, make_parser, save
from matplotlib.colors import PowerNorm
from matplotlib.path import Path

from skcopula.plotting import plot_idf
from skcopula.weather import SpaceTimeStorms, idf_table, site_grid

GAUGES = pd.DataFrame(
    {
        "lon": [-105.45, -105.38, -105.30, -105.12, -105.08, -104.95, -104.80, -104.62],
        "lat": [40.48, 40.52, 40.74, 40.60, 40.34, 40.56, 40.78, 40.50],
    }
)
OUTLINE = np.array(
    [
        [-105.5, -105.42, -105.2, -104.9, -104.68, -104.55, -104.8, -105.1, -105.38, -105.5],
        [40.5, 40.74, 40.82, 40.84, 40.72, 40.48, 40.36, 40.28, 40.35, 40.5],
    ]
)
LON, LAT = np.linspace(-105.7, -104.35, 46), np.linspace(40.15, 40.95, 36)
# The radius of storms and of cells in km, the cells' elongation, km an hour, and the direction.
GEOMETRY = [80, 8, 2, 30, 70]


def imagined_gauges(daily: pd.Series) -> pd.DataFrame:
    """Return hourly rain at the gauges, with the climate of one daily record."""
    copies = pd.DataFrame(dict.fromkeys(GAUGES.index, daily))
    model = SpaceTimeStorms(velocity=(30, 0)).fit(copies, sites=GAUGES).at(GAUGES)
    model.geometry_ = np.tile(np.array(GEOMETRY, float), (12, 1))
    return model.sample(6, step="1h", random_state=0)


def main() -> None:
    """Fit the gauges, and draw the storm with a simulated year's wettest hour."""
    args = make_parser(__doc__).parse_args()
    daily = load_record(args, columns=["prcp"])["prcp"]
    with exit_on_bad_data():
        model = SpaceTimeStorms().fit(imagined_gauges(daily), sites=GAUGES)
    print(model.summary(), end="\n\n")

    grid = site_grid(LON, LAT)
    inside = Path(OUTLINE.T).contains_points(grid[["lon", "lat"]])
    rain = model.at(grid).sample(1, step="1h", random_state=3)
    area = rain.loc[:, inside].mean(axis=1)
    hours = rain.iloc[max(int(np.argmax(area)) - 2, 0) :][:6]
    print(f"The catchment's wettest hour has {area.max():.1f} mm.")

    figure, axes = plt.subplots(2, 3, figsize=(10.5, 5.6), layout="constrained")
    norm = PowerNorm(0.5, 0, np.quantile(hours, 0.998))
    for ax, (time, values) in zip(axes.flat, hours.iterrows(), strict=True):
        field = np.ma.masked_equal(values.to_numpy().reshape(len(LAT), len(LON)), 0)
        cells = ax.pcolormesh(LON, LAT, field, cmap="YlGnBu", norm=norm)
        ax.plot(*OUTLINE, color="black", linewidth=1)
        ax.plot(GAUGES["lon"], GAUGES["lat"], "^", color="tab:red", markersize=4)
        ax.set(title=f"{time:%d %b, %H:%M}", xticks=[], yticks=[], aspect=1.3)
    figure.colorbar(cells, ax=axes, label="mm in the hour", shrink=0.8, extend="max")
    figure.suptitle("A storm crosses the catchment from the west; the maps are 115 km wide")
    save(figure, args, "passing_storm")

    # A coarser grid is enough for the catchment's mean.
    pieces = model.at(grid[inside][::25]).iter_samples(60, 10, random_state=0)
    table = idf_table(
        pd.concat(x.mean(axis=1) for x in pieces), periods=[2, 10, 50], random_state=0
    )
    print(f"The catchment's mean rain in mm, by return period\n{table['depth'].unstack().round()}")
    ax = plot_idf(table)
    ax.set(title="The catchment's mean rain", ylabel="intensity (mm an hour)")
    save(ax.figure, args, "passing_storm_idf")


if __name__ == "__main__":
    main()
