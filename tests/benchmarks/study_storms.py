"""The storm models and the disaggregator against records, held-out years and known storms."""

import numpy as np
import pandas as pd

from skcopula.weather import BartlettLewis, Disaggregator, SpaceTimeStorms
from tests.benchmarks.timing import SHARED
from tests.helpers import read_dated
from tests.weather.moments import HOURS, annual_maxima, measured_moments
from tests.weather.storm_fields import known_storms, square_grid

DATA = SHARED / "data"


def halves(record):
    years = record.index.year
    early = years <= np.median(np.unique(years))
    return {
        "first half": (record[early], record[~early]),
        "second half": (record[~early], record[early]),
    }


def at_a_point(rain):
    print("BartlettLewis at Elmdon, at 1, 6 and 24 hours: simulated against recorded")
    for name, (own, other) in {"all": (rain, None), **halves(rain)}.items():
        model = BartlettLewis().fit(own)
        simulated = model.sample(500, random_state=0)
        found, maxima = (
            measured_moments(simulated).groupby("hours").mean(),
            annual_maxima(simulated),
        )
        against = {"fitted": own} if other is None else {"fitted": own, "held out": other}
        for kind, record in against.items():
            recorded = measured_moments(record).groupby("hours").mean()
            table = (found / recorded).iloc[:, :2].join((found - recorded).iloc[:, 2:])
            table = table.assign(maximum=maxima, recorded=annual_maxima(record))
            print(f"{name}, {kind}\n{table.round(3)}")
    from_days = BartlettLewis().fit(rain.resample("D").sum().round(1))
    maxima = annual_maxima(from_days.sample(300, step="1h", random_state=0))
    print("Fitted to daily totals alone, the maxima at", HOURS, "are", np.round(maxima, 1))


def disaggregated(rain):
    print("\nDisaggregator at Elmdon: wet hours, lag-1 correlation, wettest hour; mean of 10 seeds")
    # This hour has 40 mm, and the days around it none.
    without = rain.mask(rain.index.normalize() == "1996-10-01", 0.0)
    for title, record in (("", rain), (" without 1 October 1996", without)):
        for name, (own, other) in halves(record).items():
            days, model = other.resample("D").sum(), Disaggregator().fit(own)
            draws = [model.set_params(random_state=seed).transform(days) for seed in range(10)]
            rows = [[(x > 0).mean(), x.autocorr(), annual_maxima(x)[0]] for x in (other, *draws)]
            error = (draws[0].resample("D").sum() - days).abs().max()
            print(f"Fitted to the {name}{title}:", np.mean(rows[1:], axis=0).round(3), end=" ")
            print("held out", np.round(rows[0], 3), f"totals within {error:.0e}")


def networks():
    print("\nSpaceTimeStorms: the worst gauge's mean, and pairs' mean error of daily correlation")
    trentino = pd.read_csv(
        DATA / "networks/trentino.csv", header=[0, 1], index_col=0, parse_dates=True
    )
    for rain, sites in (
        (read_dated(DATA / "other/campania_prcp.csv"), "other/campania_stations.csv"),
        (trentino["prcp"], "networks/trentino_sites.csv"),
    ):
        places, pairs = pd.read_csv(DATA / sites, index_col=0), np.triu_indices(rain.shape[1], 1)
        for name, (own, other) in {"all": (rain, rain), **halves(rain)}.items():
            simulated = SpaceTimeStorms().fit(own, sites=places).sample(500, random_state=0)
            for kind, record in {"fitted": own, "other years": other}.items():
                worst = (simulated.mean() / record.mean() - 1).abs().max()
                error = np.abs(simulated.corr() - record.corr()).to_numpy()[pairs].mean()
                if record is not own or kind == "fitted":
                    print(f"{sites}, {name}, {kind}: {worst:.1%}, {error:.3f}")


def grids():
    print("\nFive years on an hourly grid of 10 × 10: the truth, and the months' median")
    for geometry, spacing in (
        ([120, 8, 2, 30, 60], 6),
        ([60, 4, 1, 50, 200], 6),
        ([300, 15, 3, 15, 300], 10),
    ):
        grid = square_grid(10, spacing)
        rain = known_storms(grid, geometry).sample(5, step="1h", random_state=0)
        print(geometry, np.median(SpaceTimeStorms().fit(rain, sites=grid).geometry_, 0).round(1))


def main():
    rain = read_dated(DATA / "other" / "elmdon_hourly.csv").iloc[:, 0]
    at_a_point(rain)
    disaggregated(rain)
    networks()
    grids()


if __name__ == "__main__":
    main()
