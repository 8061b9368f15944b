"""How closely `GLMRainfall` reproduces networks of gauges, and the rain where there is none.

Usage: ``python -m tests.benchmarks.study_networks [STUDY ...] [--years N]``
"""

import argparse

import numpy as np
import pandas as pd
from scipy import signal

from skcopula.weather import GLMRainfall
from tests.benchmarks.study_generators import read_record, show
from tests.benchmarks.timing import SHARED

LIMITS = {
    "sums": (-0.06, 0.06),
    "amounts": (-0.04, 0.04),
    "occurrence": (-0.05, 0.05),
    "holes": (-0.03, 0.03),
    "wettest_1": (0.88, 1.15),
    "wettest_3": (0.88, 1.15),
    "book_sd": (0.85, 1.2),
}
RATIOS = ("wettest_1", "wettest_3", "book_sd")


def networks(shared=SHARED):
    """Return each network's rain, and its sites if they are known."""
    data = shared / "data"
    options = {"header": [0, 1], "index_col": 0, "parse_dates": True}
    return {
        "campania": (
            read_record(data / "other" / "campania_prcp.csv"),
            pd.read_csv(data / "other" / "campania_stations.csv", index_col=0),
        ),
        "trentino": (
            pd.read_csv(data / "networks" / "trentino.csv", **options)["prcp"].asfreq("D"),
            pd.read_csv(data / "networks" / "trentino_sites.csv", index_col=0),
        ),
        "france": (read_record(data / "networks" / "north_of_france.csv"), None),
    }


def mean_correlation(table):
    return np.nanmean(table.corr().to_numpy()[np.triu_indices(table.shape[1], 1)])


def seasonal_sums(rain):
    """Return the mean rain of each season that is 90% observed, from December-February on."""
    month = 12 * rain.index.year + rain.index.month
    groups = rain.groupby(month // 3)
    sums = groups.mean().where(groups.count() >= 81)
    return sums.set_axis(sums.index % 4)


def network_statistics(rain, triggers):
    """Return the statistics of `LIMITS`; the book pays as a season falls below its triggers."""
    sums, area = seasonal_sums(rain), rain.mean(axis=1).where(rain.notna().mean(axis=1) >= 0.5)
    stormy = rain[area >= area.quantile(0.97)]
    whole = area.groupby(area.index.year).count() > 330
    trigger, exit = (level.loc[sums.index].to_numpy() for level in triggers)
    payouts = ((trigger - sums) / np.maximum(trigger - exit, 1e-9)).clip(0, 1).mean(axis=1)
    return pd.Series(
        {
            "sums": mean_correlation(sums - sums.groupby(level=0).transform("mean")),
            "amounts": mean_correlation(rain),
            "occurrence": mean_correlation(np.sign(rain)),
            "holes": (stormy == 0).sum().sum() / stormy.count().sum(),
            **{
                f"wettest_{n}": area.rolling(n).sum().groupby(area.index.year).max()[whole].mean()
                for n in (1, 3)
            },
            "book_sd": payouts.groupby(level=0).var().mean() ** 0.5,
        }
    )


def compare_network(observed, simulated):
    """Return differences of correlations and of holes, and ratios of the rest."""
    by_season = seasonal_sums(observed).groupby(level=0)
    triggers = by_season.quantile(0.25), by_season.quantile(0.25) / 2
    ours, theirs = (network_statistics(rain, triggers) for rain in (simulated, observed))
    row = (ours - theirs).where(~ours.index.isin(RATIOS), ours / theirs)
    wet = np.sign(simulated).mean() - np.sign(observed).mean()
    row["worst_wet"] = wet.iloc[wet.abs().argmax()]
    row["worst_mean"] = (simulated.mean() / observed.mean() - 1).abs().max()
    return row


def misses(row):
    return [name for name, (low, high) in LIMITS.items() if not low <= row[name] <= high]


def storm_network(n_sites, width, n_years, seed=0, wet_level=0.5, seasons=0.3):
    """Return the rain of moving storms at random places, and those places.

    It comes from no model of this package: a censored power of a field that drifts east, lasts for
    days, and has slow swings and a rough part. `width` is in degrees.
    """
    rng = np.random.default_rng(seed)
    dates = pd.date_range("1980", f"{1979 + n_years}-12-31")
    places = rng.random((n_sites, 3)) * [width, width, 1000]
    km = 100 * places[:, :2]
    distances = np.linalg.norm(km[:, None] - km, axis=-1)

    def field(reach, memory):
        root = np.linalg.cholesky(np.exp(-distances / reach) + 1e-9 * np.eye(n_sites))
        noise = rng.standard_normal((len(dates) + 2, n_sites)) @ root.T
        return signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise, axis=0)

    storms, delay = field(500, 0.5), np.minimum(km[:, 0] / 1000, 0.5)
    drifting = ((1 - delay) * storms[1:] + delay * storms[:-1])[1:]
    scores = 0.85 * drifting + 0.25 * field(2000, 0.97)[2:] + 0.4 * field(30, 0.0)[2:]
    level = wet_level + seasons * np.cos(2 * np.pi * dates.day_of_year.to_numpy() / 365)
    rain = 9 * np.maximum(scores - level[:, None], 0) ** 1.5 * np.exp(places[:, 2] / 2000)
    names = [f"g{number}" for number in range(n_sites)]
    sites = pd.DataFrame(places, names, ["lon", "lat", "elevation"])
    return pd.DataFrame(rain.round(1), dates, names), sites


def study_fits(records, n_years):
    """Compare simulations with the records of their fits."""
    rows = {}
    for name, rain in records.items():
        simulated = GLMRainfall().fit(rain).sample(n_years, random_state=0)
        row = compare_network(rain, simulated)
        rows[name] = dict(row) | {"misses": " ".join(misses(row))}
    return pd.DataFrame.from_dict(rows, orient="index")


def subsets():
    """Return parts of the real networks: few gauges, few years, and unequal coverage."""
    records = {}
    for name, (rain, _) in networks().items():
        patchy = rain.copy()
        patchy.iloc[: len(rain) // 2, ::2] = patchy.iloc[-len(rain) // 3 :, 1::4] = np.nan
        patchy = patchy.mask(np.random.default_rng(0).random(rain.shape) < 0.03)
        parts = {"2 gauges": rain.iloc[:, :2], "4 gauges": rain.iloc[:, -4:]}
        parts |= {"10 years": rain[-3652:], "patchy": patchy}
        records |= {f"{name}, {label}": part for label, part in parts.items()}
    return records


def synthetic():
    """Return networks of other sizes and climates."""
    return {
        "8 within 5 km": storm_network(8, 0.05, 30)[0],
        "40 within 100 km": storm_network(40, 1, 30)[0],
        "15 within 2,000 km": storm_network(15, 20, 30)[0],
        "arid": storm_network(10, 2, 30, wet_level=1.5)[0],
        "monsoon": storm_network(10, 2, 30, wet_level=1.2, seasons=1.6)[0],
        "very wet": storm_network(10, 2, 30, wet_level=-0.5)[0],
    }


def study_held_out(n_years):
    """Fit to alternate five-year blocks and compare with the others, as the mean of both ways."""
    rows = {}
    for name, (rain, _) in networks().items():
        found = []
        for parity in (0, 1):
            held = np.tile((rain.index.year // 5 % 2 == parity)[:, None], rain.shape[1])
            simulated = GLMRainfall().fit(rain.mask(held)).sample(n_years, random_state=0)
            found.append(compare_network(rain.where(held), simulated))
        rows[name] = pd.concat(found, axis=1).mean(axis=1)[list(LIMITS)]
    return pd.DataFrame(rows).T


def study_left_out(rain, sites, n_years):
    """Leave each gauge out in turn, and compare its record with the rain at its place."""
    rows = {}
    for name in rain:
        others, truth = rain.drop(columns=name), rain[name]
        there = GLMRainfall().fit(others, sites=sites).at(sites.loc[[name]])
        free = there.sample(n_years, random_state=0)[name]
        mean, drawn = (there.impute(others, how, random_state=0)[name] for how in ("mean", "draw"))
        climate = truth.groupby(truth.index.month).transform("mean")
        rows[name] = {
            "mean_miss": abs(free.mean() / truth.mean() - 1),
            "wet_miss": abs(np.sign(free).mean() - np.sign(truth).mean()),
            "drawn_mean": drawn.mean() / free.mean(),
            "imputed_mean": mean.mean() / free.mean(),
            "rmse": (((mean - truth) ** 2).mean() / ((climate - truth) ** 2).mean()) ** 0.5,
            "correlation": others.corrwith(drawn).mean() - others.corrwith(truth).mean(),
        }
    return pd.DataFrame(rows).T


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    studies = {
        "networks": lambda n: study_fits({k: rain for k, (rain, _) in networks().items()}, n),
        "subsets": lambda n: study_fits(subsets(), n),
        "synthetic": lambda n: study_fits(synthetic(), n),
        "held_out": study_held_out,
        "trentino_points": lambda n: study_left_out(*networks()["trentino"], n),
        "campania_points": lambda n: study_left_out(*networks()["campania"], n),
    }
    parser.add_argument("studies", nargs="*", default=list(studies))
    parser.add_argument("--years", type=int, default=1000)
    args = parser.parse_args()
    for name in args.studies:
        print(f"\n{name}")
        show(studies[name](args.years))


if __name__ == "__main__":
    main()
