"""Each index against a sum on paper, and against plain loops over the days."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_series_equal

from skcopula.datasets import load_fort_collins
from skcopula.indices import (
    WRSI,
    CountDays,
    DegreeDays,
    LongestSpell,
    MaxTotal,
    Mean,
    Onset,
    Total,
    hargreaves,
)
from tests.helpers import reloaded

RECORD = load_fort_collins().loc["1980":, ["prcp", "tmax", "tmin"]]
RAIN = RECORD["prcp"]
WINTER, SUMMER = ("11-15", "03-10"), ("04-01", "08-31")
INDICES = [
    Total("prcp"),
    MaxTotal("prcp", days=3),
    LongestSpell("prcp", below=1),
    CountDays("tmax", above=15),
    DegreeDays(("tmin", "tmax"), above=5, cap=25, method="sine"),
    Onset(above=10, dry_spell=14),
    WRSI(latitude=40.6),
    WRSI(latitude=40.6, onset=Onset(above=10), days=60),
    Mean("tmax"),
]


def gappy(record, share, seed=0):
    return record.mask(np.random.default_rng(seed).random(record.shape) < share)


def spring(*values, fill=0.0):
    """Return a year that has some values from 1 April on."""
    series = pd.Series(fill, pd.date_range("2001", "2001-12-31"), name="prcp")
    series.iloc[90 : 90 + len(values)] = values
    return series


def longest(state):
    return max(map(len, "".join(".x"[int(day)] for day in state).split(".")))


@pytest.mark.parametrize(
    ("index", "plain"),
    [
        (Total("prcp"), lambda days: days.prcp.sum()),
        (Mean("tmax"), lambda days: days.tmax.mean()),
        (MaxTotal("prcp", 5), lambda days: days.prcp.rolling(5).sum().max()),
        (MaxTotal("tmin", 1), lambda days: days.tmin.max()),
        (LongestSpell("prcp", below=1), lambda days: longest(days.prcp < 1)),
        (LongestSpell("prcp", at_most=0), lambda days: longest(days.prcp == 0)),
        (CountDays("tmax", above=10), lambda days: (days.tmax > 10).sum()),
        (CountDays("tmax", at_least=10), lambda days: (days.tmax >= 10).sum()),
        (DegreeDays("tmax", below=18), lambda days: (18 - days.tmax).clip(0).sum()),
        (
            DegreeDays(["tmin", "tmax"], above=0, cap=5),
            lambda days: ((days.tmin + days.tmax) / 2).clip(0, 5).sum(),
        ),
    ],
)
def test_winters_agree_with_pandas(index, plain):
    record = RECORD.drop("1986-01-05")
    expected = pd.Series(
        {y: plain(RECORD[f"{y}-11-15" : f"{y + 1}-03-10"]) for y in range(1980, 2000)}
    )
    expected[[1985, 1999]] = np.nan
    found = index.by_year(record, period=WINTER)
    assert_array_equal(found.index, expected.index)
    assert_allclose(found, expected)


def test_a_mean_is_that_of_the_known_days():
    record = gappy(RECORD, 0.03)
    found = Mean("tmax").by_year(record, max_missing=0.1)
    assert_allclose(found, record["tmax"].resample("YS").mean())


@pytest.mark.parametrize("index", INDICES, ids=repr)
def test_the_form_of_a_record_changes_nothing(index):
    blank = RECORD.copy()
    blank.loc["1990-04"] = np.nan
    expected = index.by_year(blank, SUMMER)
    assert expected.isna().tolist() == [year == 1990 for year in expected.index]
    for form in (
        blank.dropna()[::-1],
        blank.tz_localize("Australia/Sydney"),
        blank.tz_localize("Europe/London").tz_convert("UTC"),
        blank.shift(9, "h").assign(note="text"),
        blank.to_period(),
        blank.reset_index().astype({"date": str}),
        blank[blank.index.month.isin(range(4, 12))],
    ):
        assert_series_equal(index.by_year(form, SUMMER), expected)
    assert_allclose(index.by_year(blank.astype("float32"), SUMMER), expected, rtol=1e-5)
    assert reloaded(index) == index


@pytest.mark.parametrize("index", INDICES, ids=repr)
def test_sites_are_measured_together(index):
    sites = {"a": RECORD, "b": RECORD * [2, 1, 1]}
    found = index.by_year(pd.concat(sites, axis=1).swaplevel(axis=1), SUMMER)
    for site, record in sites.items():
        assert_allclose(found[site], index.by_year(record, SUMMER))


@pytest.mark.parametrize(
    ("system", "year", "february"),
    [("standard", [365, 366], [28, 29]), ("noleap", 365, 28), ("360_day", 360, 30)],
)
def test_periods_follow_the_calendar(system, year, february):
    dates = xr.date_range("2003", "2005", inclusive="left", calendar=system, use_cftime=True)
    ones = pd.Series(1.0, dates)
    assert_array_equal(Total("x").by_year(ones), np.broadcast_to(year, 2))
    closing = Total("x").by_year(ones, ("02-01", "02-29"))
    assert_array_equal(closing, np.broadcast_to(february, 2))
    assert Total("x").by_year(ones, ("12-30", "01-02"))[2003] == 4 - (system == "360_day")


def test_a_gap_is_never_dry():
    rain = spring(5, 0, 0, np.nan, 0, 0, 0, 5, 2, 0)
    period = ("04-01", "04-10")
    for index, expected in [
        (LongestSpell("prcp", below=1), 3),
        (Total("prcp"), 12 * 10 / 9),
        (CountDays("prcp", below=1), 6 * 10 / 9),
        (MaxTotal("prcp", 2), 7),
    ]:
        assert index.by_year(rain, period).isna().all()
        assert index.by_year(rain, period, max_missing=0.09).isna().all()
        assert index.by_year(rain, period, max_missing=0.1)[2001] == pytest.approx(expected)


def test_hours_and_months_are_added_up():
    hours = (RAIN.loc["1995":] / 4).repeat(4)
    hours.index = pd.date_range("1995", periods=len(hours), freq="6h")
    for index in INDICES[:3]:
        assert_allclose(index.by_year(hours), index.by_year(RAIN.loc["1995":]))
    months, period = RAIN.resample("ME").sum(), ("11-01", "02-29")
    assert_allclose(Total("prcp").by_year(months, period), Total("prcp").by_year(RAIN, period))
    with pytest.raises(ValueError, match="inside a step"):
        Total("prcp").by_year(months, WINTER)
    with pytest.raises(ValueError, match="daily or finer"):
        MaxTotal("prcp").by_year(months)
    with pytest.raises(ValueError, match="mean, maximum or minimum"):
        CountDays("tmax", above=5).by_year(hours.rename("tmax"))


@pytest.mark.parametrize("stamp", ["MS", "ME"])
def test_monthly_means_give_the_mean_of_their_days(stamp):
    months, index = RECORD.resample(stamp).mean(), Mean("tmax")
    winters = RECORD["tmax"]["1980-12":"1999-02"].resample("QS-DEC").mean()[::4]
    assert_allclose(index.by_year(months, ("12-01", "02-29")).dropna(), winters)
    months.loc["1990-07", "tmax"] = np.nan
    assert np.isnan(index.by_year(months, SUMMER, max_missing=0.1)[1990])
    with pytest.raises(ValueError, match="inside a step"):
        index.by_year(months, WINTER)


def test_the_sine_method_integrates_a_sine_wave():
    year = RECORD.loc["1999"]
    wave = (1 + np.sin(2 * np.pi * np.arange(2000) / 2000))[:, None] / 2
    heat = year.tmin.to_numpy() + wave * (year.tmax - year.tmin).to_numpy()
    pair = ("tmin", "tmax")
    growing = DegreeDays(pair, above=10, cap=30, method="sine").by_year(year)
    assert_allclose(growing, (heat.clip(10, 30) - 10).mean(axis=0).sum(), rtol=1e-5)
    heating = DegreeDays(pair, below=18, method="sine").by_year(year)
    assert_allclose(heating, (18 - heat).clip(0).mean(axis=0).sum(), rtol=1e-5)


def test_onset_on_paper():
    rain, april = (
        spring(0, 0.1, 19.7, 0.2, 0, 0, 8, 0, 13, 0, 0, 0, 0, 30, *[2] * 20),
        ("04-01", "04-30"),
    )
    assert Onset().by_year(rain, april)[2001] == 6  # 20.0 mm is not above 20
    assert Onset().dates(rain, april)[2001] == pd.Timestamp("2001-04-07")
    assert Onset(dry_spell=4, within=10).by_year(rain, april)[2001] == 13
    assert Onset(above=50).by_year(rain, april)[2001] == np.inf
    assert Onset(above=50).dates(rain, april).isna().all()
    assert Onset().by_year(rain.drop("2001-04-08"), april)[2001] == 6  # whatever fell that day
    assert Onset().by_year(rain.drop("2001-04-05"), april).isna().all()


def test_onset_is_known_only_if_no_gap_could_change_it():
    def plain(rain):
        for day in range(61):
            enough = rain[day] > 0 and round(rain[day : day + 3].sum(), 6) > 10
            if enough and longest(rain[day + 1 : day + 21] < 1) < 9:
                return day
        return np.inf

    rain = gappy(load_fort_collins()["prcp"], 0.02)
    found = Onset(above=10, dry_spell=9, within=20).by_year(rain, ("04-01", "05-31"))
    assert 20 < found.isna().sum() < 80 and np.isinf(found).any()
    for year, value in found.items():
        dry, wet = (plain(rain[f"{year}-04-01" :].fillna(x).to_numpy()) for x in (0, 99))
        assert_array_equal(value, dry if dry == wet else np.nan)


def test_hargreaves_agrees_with_the_faos_example():
    """Example 8 of the FAO's paper 56: 32.2 MJ/m² at 20°S on 3 September."""
    record = pd.DataFrame({"tmin": 14.0, "tmax": 30.0}, pd.date_range("2001", "2001-12-31"))
    daily = hargreaves(record, -20)
    assert daily["2001-09-03"] == pytest.approx(0.0023 * 39.8 * 4 * 0.408 * 32.2, rel=1e-3)
    monthly = hargreaves(record.resample("MS").mean(), -20)
    assert_allclose(monthly, daily.resample("MS").sum())
    polar = hargreaves(record, 90)
    assert polar["2001-12-21"] == 0 and polar["2001-06-21"] > 5
    sites = pd.concat({"a": record, "b": record}, axis=1).swaplevel(axis=1)
    assert_allclose(hargreaves(sites, {"b": 90, "a": -20}), np.transpose([daily, polar]))


def test_wrsi_on_paper():
    crop = WRSI(pet="pet", kc=(1, 1, 1), capacity=10, depletion=0.5)
    record, period = spring(20, 0, 0, 0, 0).to_frame().assign(pet=4.0), ("04-01", "04-05")
    # The soil holds 10, 6, 2 and 0.4 mm before days 2 to 5.
    assert crop.by_year(record, period)[2001] == pytest.approx(5 * (4 + 4 + 4 + 1.6 + 0.32))
    assert crop.by_year(record.assign(prcp=9.0), period)[2001] == 100
    assert crop.by_year(record.assign(prcp=0.0), period)[2001] == 0
    sown = replace(crop, onset=Onset(above=15), days=5)
    assert sown.by_year(record, ("03-01", "04-01"))[2001] == crop.by_year(record, period)[2001]
    assert sown.by_year(record, ("05-01", "06-01"))[2001] == 0


def test_wrsi_agrees_with_a_loop_over_the_days():
    pet, found = (
        hargreaves(RECORD, 40.6),
        WRSI(latitude=40.6, initial=0.5).by_year(RECORD, ("05-01", "09-02")),
    )
    kc = [0.3] * 20 + [0.3 + 0.9 * (k + 0.5) / 35 for k in range(35)] + [1.2] * 40
    kc += [1.2 - 0.85 * (k + 0.5) / 30 for k in range(30)]
    for year, value in found.items():
        days, soil, used = slice(f"{year}-05-01", f"{year}-09-02"), 50, 0
        for rain, need in zip(RAIN[days], kc * pet[days], strict=True):
            taken = need * min((soil + rain) / 45, 1)
            soil, used = min(soil + rain - taken, 100), used + taken
        assert value == pytest.approx(100 * used / (kc * pet[days]).sum())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Total("rain").by_year(RECORD), "needs the column 'rain'.*'prcp'"),
        (lambda: Total("tmax").by_year(RAIN), "needs the column 'tmax'"),
        (lambda: Total("prcp").by_year(RAIN.to_numpy()), "needs dates"),
        (lambda: Total("prcp").by_year(RAIN.reset_index(drop=True)), "needs dates"),
        (lambda: Total("prcp").by_year(RAIN, ("31-01", "05-02")), "MM-DD"),
        (lambda: Total("prcp").by_year(RAIN, max_missing=10), "share of the days"),
        (lambda: Total("prcp").by_year(RAIN.replace(RAIN.max(), -9999)), "-9999"),
        (lambda: Total("prcp").by_year(RAIN[RAIN > 2]), "add the dry days"),
        (lambda: Total("prcp").by_year(pd.concat([RAIN, RAIN[:1]])), "more than one row"),
        (lambda: MaxTotal("prcp", 9).by_year(RAIN, ("05-01", "05-05")), "period's 5 days"),
        (lambda: CountDays("tmax"), "exactly one of"),
        (lambda: CountDays("tmax", above=1, below=5), "got above and below"),
        (lambda: CountDays("tmax", above=np.nan), "finite"),
        (lambda: LongestSpell("prcp", below=0).by_year(RAIN), "at_most=0"),
        (lambda: DegreeDays("tmax", above=10, cap=5), "cap must be above"),
        (lambda: Onset("tmin").by_year(RECORD), "cannot be negative"),
        (lambda: Onset(dry_spell=40), "within"),
        (lambda: WRSI(), "either latitude"),
        (lambda: WRSI(latitude=105), "-90 to 90"),
        (lambda: WRSI(latitude=40, onset=Onset()), "give days"),
        (lambda: WRSI(latitude=40).by_year(RECORD + np.array([0, 273, 273])), "needs °C"),
        (lambda: hargreaves(RECORD * 1.8 + 32, 40), "needs °C"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
