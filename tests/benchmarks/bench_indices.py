"""Compare the SPI with xclim's, in value and in time, and time the indices on 10,000 years."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr
import xclim

from skcopula.datasets import load_fort_collins
from skcopula.indices import (
    WRSI,
    CountDays,
    DegreeDays,
    LongestSpell,
    MaxTotal,
    Onset,
    StandardisedIndex,
    Total,
    peaks,
    runs,
)
from skcopula.indices.periods import WHOLE_YEAR, Periods
from skcopula.indices.whole_years import WholeYears
from tests.benchmarks.timing import SHARED, Report, cpu_time

COMPUTE = getattr(xclim, "compute", None) or xclim.indices  # renamed in xclim 1.0


def as_xarray(rain):
    coords = {"time": rain.index.to_numpy("M8[ns]"), "site": rain.columns.to_numpy()}
    return xr.DataArray(rain.to_numpy(), coords, attrs={"units": "mm/d"})


def their_spi(rain, months, method="ML", freq="MS", **options):
    return (
        COMPUTE.standardized_precipitation_index(
            rain, freq, months, "gamma", method, {"floc": 0}, **options
        )
        .transpose("time", ...)
        .to_numpy()
    )


def our_spi(rain):
    return StandardisedIndex(3).fit_transform(rain)


def agreement():
    """Both are given the same monthly totals, because xclim averages over a month's gaps."""
    print("| Station | Dry months | NaN in only one | Largest difference |\n|---|---|---|---|")
    for path in sorted((SHARED / "data/daily").glob("*.csv")):
        daily = pd.read_csv(path, index_col=0, parse_dates=True)[["prcp"]]
        by_month = daily.resample("MS")
        totals = by_month.sum().where(
            by_month.count().eq(by_month.size().index.days_in_month, axis=0)
        )
        pairs = [
            (
                StandardisedIndex(months).fit_transform(daily).reindex(totals.index).to_numpy(),
                their_spi(as_xarray(totals), months, freq=None),
            )
            for months in (1, 3, 12)
        ]
        ours, theirs = np.hstack(pairs)
        cells = (totals["prcp"] == 0).sum(), (np.isnan(ours) != np.isnan(theirs)).sum()
        print(f"| {path.stem} | {cells[0]} | {cells[1]} | {np.nanmax(np.abs(ours - theirs)):.1e} |")


def spei_agreement():
    """Both fit a GEV to the same rough water balance."""
    record = load_fort_collins()
    balance = (record["prcp"] - 0.15 * (record["tmax"] - record["tmin"])).to_frame("balance")
    balance = balance.resample("MS").sum()
    ours = StandardisedIndex(3, distribution="gev", method="mle").fit_transform(balance)
    theirs = COMPUTE.standardized_precipitation_evapotranspiration_index(
        as_xarray(balance), None, 3, "genextreme", "ML"
    ).transpose("time", ...)
    print(f"\nSPEI's largest difference: {np.nanmax(np.abs(ours - theirs.to_numpy())):.1e}")


def spi_speed():
    rain, report = load_fort_collins()[["prcp"]], Report("SPI-3, fit and transform")
    sites = pd.DataFrame({k: np.roll(rain["prcp"], 365 * k) for k in range(100)}, rain.index)
    cases = {
        "100 years of days": (rain, "MS"),
        "100 years of months": (rain.resample("MS").sum(), None),
        "100 sites, 30 years of days": (sites["1970":], "MS"),
        "100 sites, 100 years of months": (sites.resample("MS").sum(), None),
    }
    for name, (record, freq) in cases.items():
        ours = cpu_time(partial(our_spi, record))
        for method in ("ML", "APP"):
            theirs = partial(their_spi, as_xarray(record), 3, method, freq)
            theirs()  # its first call may compile
            report.add(name, ours, f"xclim {method}", cpu_time(theirs, budget=4))


def long_records():
    years, record = WholeYears(None, 2001, 10_000), load_fort_collins()[["prcp", "tmax", "tmin"]]
    weather = {name: np.resize(column, years.n_days) for name, column in record.items()}
    frame = pd.DataFrame(weather, years.times().index)
    print("\n10,000 years\n\n| Index | On arrays | by_year |\n|---|---|---|")
    for index in [
        Total("prcp"),
        MaxTotal("prcp"),
        LongestSpell("prcp", below=1),
        CountDays("tmax", above=35),
        DegreeDays(("tmin", "tmax"), above=10),
        Onset(dry_spell=10),
        WRSI(latitude=40.6),
    ]:
        bare = cpu_time(partial(index._measure, weather, Periods(years, WHOLE_YEAR)), 2)
        whole = cpu_time(partial(index.by_year, frame), 2)
        print(f"| {type(index).__name__} | {bare * 1e3:.0f} ms | {whole * 1e3:.0f} ms |")
    for find in (peaks, runs):
        seconds = cpu_time(partial(find, frame["prcp"], above=20), 2)
        print(f"| {find.__name__} | | {seconds * 1e3:.0f} ms |")


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # xclim's, about months that it cannot fit
    # The running sums of these libraries leave a dry month not quite zero, or even negative.
    with xr.set_options(use_bottleneck=False, use_numbagg=False):
        agreement()
        spei_agreement()
    with xr.set_options(use_numbagg=False):  # with it, xclim is slower
        spi_speed()
    long_records()
