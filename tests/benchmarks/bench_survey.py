"""The time of every public operation of the generators, prices, indices, GAMs and files.

Each is timed on a small input and on a large one, from stations that nothing was tuned on. The
arguments choose among the groups in `GROUPS`; by default all are run.
"""

import sys
import tempfile
import warnings
from copy import copy
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from skcopula import CopulaGAM, DistributionalGAM, Smooth, datasets, indices, insurance, weather
from tests.benchmarks.timing import SHARED, cpu_time
from tests.gam.simulation import gamma_pair
from tests.helpers import read_dated

SUMMER = ("06-01", "08-31")


def station(large):
    """Return 15 years at Houston, or 60 at Melbourne, which has gaps."""
    if large:
        return read_dated(SHARED / "data/daily/melbourne.csv")
    return read_dated(SHARED / "data/daily/houston.csv")["2006":]


def network(large):
    """Return 10 years of rain at 3 Alpine gauges, or 30 at 12, and their sites."""
    folder = SHARED / "data/networks"
    rain = pd.read_csv(folder / "trentino.csv", header=[0, 1], index_col=0, parse_dates=True)[
        "prcp"
    ]
    return rain if large else rain.iloc[:3652, :3], pd.read_csv(folder / "trentino_sites.csv")


def generator_calls(model, record, **options):
    name, gappy = type(model).__name__, record[-3650:].copy()
    gappy.iloc[::20] = np.nan
    yield f"{name}.fit", lambda: model.fit(record, **options)
    yield f"{name}.sample, 100 years", lambda: model.sample(100)
    yield f"{name}.forecast, 90 days", lambda: model.forecast(record[:-200], 90)
    yield f"{name}.summary", lambda: str(model.summary())
    if hasattr(model, "score"):
        yield f"{name}.score", lambda: model.score(record)
    if hasattr(model, "impute"):
        yield f"{name}.impute, 10 years", lambda: model.impute(gappy)
    ensemble = weather.BootstrapEnsemble(model, 5, random_state=0)
    yield f"{name}, fit and 5 refits", lambda: ensemble.fit(record, **options)


def generators(large):
    record = station(large)
    rain = record["prcp"]
    for model in (weather.GLMRainfall(), weather.HMMRainfall(), weather.BartlettLewis()):
        yield from generator_calls(model, rain)
    for model in (weather.KNNWeather(), weather.WeatherGenerator()):
        yield from generator_calls(model, record)


def regions(large):
    rain, sites = network(large)
    for model in (weather.HMMRainfall(), weather.SpaceTimeStorms(), weather.GLMRainfall()):
        yield from generator_calls(model, rain, sites=sites)
    yield "GLMRainfall.at, and 10 years", lambda: model.at(sites[: rain.shape[1]]).sample(10)
    yield "check_simulation", lambda: weather.check_simulation(model, rain, random_state=0).table
    for measure in (indices.area_rain, indices.site_correlations, indices.storm_holes):
        yield measure.__name__, lambda measure=measure: measure(rain)


def questions(large):
    record = station(large)
    rain, total = record["prcp"], indices.Total("prcp")
    model, joint = weather.GLMRainfall().fit(rain), weather.WeatherGenerator().fit(record)
    hours = read_dated(SHARED / "data/other/elmdon_hourly.csv").iloc[: None if large else 44_000, 0]
    splitter, grid = weather.Disaggregator(), {"rain_factor": [0.8, 1, 1.2], "warming": [0, 2]}
    hot_and_dry = {"above": {"tmax": 35}, "below": {"prcp": 1}}
    yield from {
        "check_simulation, rain": lambda: weather.check_simulation(model, rain).table,
        "check_simulation, 3 variables": lambda: weather.check_simulation(joint, record).table,
        "probability": lambda: joint.probability(**hot_and_dry),
        "return_period": lambda: model.return_period(above={"prcp": 80}),
        # A copy, since a model keeps the bounds of its terciles.
        "forecast with terciles": lambda: copy(model).forecast(rain, 90, terciles=(60, 30, 10)),
        "Scenario, 100 years": lambda: weather.Scenario(joint, 2, 0.9, 1.1).sample(100),
        "stress_test, 6 scenarios": lambda: weather.stress_test(joint, grid, total),
        "PosteriorEnsemble.fit": lambda: weather.PosteriorEnsemble(model).fit(rain),
        "idf_table of a record": lambda: weather.idf_table(rain),
        "idf_table of a generator": lambda: weather.idf_table(model),
        "BartlettLewis.fit, hours": lambda: weather.BartlettLewis().fit(hours),
        "Disaggregator.fit": lambda: splitter.fit(hours),
        "Disaggregator.transform": lambda: splitter.transform(hours.resample("D").sum()),
    }.items()


def prices(large):
    record = station(large)
    rain = record["prcp"]
    dry = insurance.Cover(indices.LongestSpell("prcp", below=1), SUMMER, 15, 30, 100)
    hot = insurance.Cover(
        indices.DegreeDays("tmax", above=15), SUMMER, 50 if large else 1800, 2000, 100
    )
    crop = insurance.IndexContract([insurance.Phase(3, 40, 5, 100)] * 3, ("04-01", "05-31"), 10)
    so_far = rain[:"2012-06-20"].fillna(0)
    yields = indices.Total("prcp").by_year(rain, SUMMER)
    quote = insurance.price(dry, rain, random_state=0)
    yield from {
        "price, dry spell": lambda: insurance.price(dry, rain, random_state=0).summary(),
        "price, three phases": lambda: insurance.price(crop, rain, random_state=0).summary(),
        "price, heat": lambda: insurance.price(hot, record, random_state=0).summary(),
        "price, season under way": lambda: insurance.price(dry, rain, history=so_far).premium,
        "Quote.reprice": lambda: quote.reprice(loading=0.2).premium,
        "Quote.term_sheet": quote.term_sheet,
        "solve_triggers": lambda: insurance.solve_triggers(quote, payout_probability=0.2),
        "payouts": lambda: crop.payouts(rain),
        "backtest": lambda: insurance.backtest(dry, rain, random_state=0).scores,
        "basis_risk": lambda: insurance.basis_risk(dry, rain, yields=yields, value=1).summary(),
        "minimise_basis_risk": lambda: insurance.minimise_basis_risk(
            dry, rain, yields=yields, value=1
        ),
    }.items()


def yearly(large):
    record = station(large)
    rain, spi = record["prcp"], indices.StandardisedIndex()
    for index in (
        indices.Total("prcp"),
        indices.Mean("tmax"),
        indices.MaxTotal("prcp"),
        indices.LongestSpell("prcp", below=1),
        indices.CountDays("tmax", above=35),
        indices.DegreeDays(("tmin", "tmax"), above=10),
        indices.Onset(),
        indices.WRSI(latitude=30),
    ):
        yield f"{type(index).__name__}.by_year", lambda index=index: index.by_year(record)
    balance = rain - indices.hargreaves(record, 30)
    yield from {
        "peaks": lambda: indices.peaks(rain, above=20),
        "runs": lambda: indices.runs(rain, below=1),
        "hargreaves": lambda: indices.hargreaves(record, 30),
        "SPEI": lambda: spi.fit_transform(balance),
        "SPI": lambda: spi.fit_transform(rain),
        "SPI, transform and back": lambda: spi.inverse_transform(spi.transform(rain)),
    }.items()


def gams(large):
    data, Y = gamma_pair(2000 if large else 200, seed=7)
    y, one = Y["y1"], DistributionalGAM("gamma")
    both = CopulaGAM(DistributionalGAM("gamma"), DistributionalGAM("gamma"), terms=[Smooth("x")])
    for model, response in ((one, y), (both, Y)):
        name = type(model).__name__
        for method in ("fit", "score", "quantile_residuals"):
            yield f"{name}.{method}", lambda m=model, f=method, y=response: getattr(m, f)(data, y)
        for method in ("predict", "predict_mean", "predict_params", "sample"):
            yield f"{name}.{method}", lambda m=model, f=method: getattr(m, f)(data)
        yield f"{name}.summary", lambda m=model: str(m.summary())
    yield "predict_quantiles", lambda: one.predict_quantiles(data)
    yield "predict_term", lambda: one.predict_term("mu")
    yield "predict_tau", lambda: both.predict_tau(data)
    yield (
        "predict_probability",
        lambda: both.predict_probability(data, {0: (5, None), 1: (9, None)}),
    )
    for model, response in ((one, y), (both, Y)):
        name = type(model).__name__
        yield (
            f"{name}.sample_posterior",
            partial(model.sample_posterior, data, response, random_state=0),
        )
        yield f"{name}.predict_mean, with draws", partial(model.predict_mean, data)


def files(large):
    record = station(large).interpolate().assign(srad=15.0)
    record["tmin"] = record[["tmin", "tmax"]].min(axis=1)
    with tempfile.TemporaryDirectory() as folder:
        table, cube = Path(folder, "a.csv"), datasets.to_xarray(record)
        record.to_csv(table)
        yield from {
            "read_station": lambda: datasets.read_station(table),
            "to_xarray": lambda: datasets.to_xarray(record),
            "read_netcdf": lambda: datasets.read_netcdf(cube),
            "write_dssat": lambda: datasets.write_dssat(record, Path(folder, "a.WTH"), 30),
            "write_apsim": lambda: datasets.write_apsim(record, Path(folder, "a.met"), 30),
            "load_fort_collins": datasets.load_fort_collins,
        }.items()


GROUPS = {g.__name__: g for g in (generators, regions, questions, prices, yearly, gams, files)}

if __name__ == "__main__":
    warnings.simplefilter("ignore")  # about the fits, which are not judged here
    for group in sys.argv[1:] or GROUPS:
        print(f"\n| {group.capitalize()}, ms | Small | Large |\n|---|---|---|")
        for small, large in zip(GROUPS[group](False), GROUPS[group](True), strict=True):
            # A slow first call on the small input may have been compiling, so it is repeated.
            seconds = cpu_time(small[1], 1, budget=60), cpu_time(large[1], 1, budget=0.3)
            cells = (f"{1e3 * s:,.{int(s < 0.01)}f}" for s in seconds)
            print(f"| {small[0]} | {' | '.join(cells)} |", flush=True)
