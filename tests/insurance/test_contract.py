import datetime
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_series_equal
from scipy import stats

from skcopula.datasets import load_fort_collins
from skcopula.insurance import IndexContract, Phase
from tests.helpers import reloaded

CONTRACT = IndexContract([Phase(2, 60, 20, 100), Phase(3, 90, 30, 150)])


def dry_record(start="2001-01-01", end="2001-12-31", showers=()):
    rain = pd.Series(0.0, pd.date_range(start, end), name="prcp")
    for day, amount in dict(showers).items():
        rain[day] = amount
    return rain


def worked_season():
    # Sown on 11-20 May. Phase 1 runs to 31 May and has 40 mm; phase 2 is June and has 45 mm.
    showers = {"05-10": 25, "05-11": 30, "05-31": 10, "06-01": 5, "06-30": 40, "07-01": 70}
    return dry_record(showers={f"2001-{day}": amount for day, amount in showers.items()})


def test_a_season_worked_by_hand():
    assert CONTRACT.seasons(worked_season()).loc[2001].to_dict() == {
        "status": "sown",
        "sowing_dekad": 14,
        "sowing_date": pd.Timestamp("2001-05-11"),
        "sum_1": 40,
        "sum_2": 45,
        "payout_1": 50,
        "payout_2": 112.5,
        "payout": 162.5,
    }


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"max_payout": 120}, 120),
        ({"dekad_cap": 20}, 75 + 150),  # still sown by 30 mm, of which 20 count
        ({"sowing_threshold": 24.9}, 12.5 + 150),
        ({"sowing_threshold": 70}, 250),
        ({"sowing_threshold": 70, "max_payout": 120}, 120),
        ({"sowing_threshold": 70, "no_sowing_payout": 0}, 0),
        ({"sowing_window": ("05-12", "06-21")}, 0 + 150),  # the last dekad begins on 21 June
        ({"sowing_window": ("05-12", "06-20"), "no_sowing_payout": 7}, 7),
        ({"phases": [Phase(2, 30, 70, 100, kind="excess")]}, 25),
    ],
)
def test_options_worked_by_hand(change, expected):
    assert replace(CONTRACT, **change).payouts(worked_season()).to_dict() == {2001: expected}


def payout_day_by_day(contract, tenths, year):
    """Settle one season from whole tenths of a millimetre, so that every sum is exact."""
    opens, closes = (tuple(map(int, text.split("-"))) for text in contract.sowing_window)
    day, one_day = datetime.date(year, *opens), datetime.timedelta(days=1)
    last = (year + (closes < opens), *closes)
    while day.day not in (1, 11, 21):
        day += one_day
    dekads = []
    while len(dekads) < sum(phase.dekads for phase in contract.phases):
        if not dekads and (day.year, day.month, day.day) > last:
            unsown = contract.no_sowing_payout
            dry = [phase.max_payout for phase in contract.phases if phase.kind == "deficit"]
            owed = contract.limit if len(dry) == len(contract.phases) else sum(dry)
            return min(owed, contract.limit) if unsown is None else unsown
        total = 0
        while True:
            total += tenths.get(day, math.nan)
            day += one_day
            if day.day in (1, 11, 21):
                break
        if math.isnan(total):
            return math.nan
        if dekads or total / 10 > contract.sowing_threshold:
            dekads.append(min(total / 10, contract.dekad_cap or math.inf))
    paid = 0
    for phase in contract.phases:
        rain, dekads = sum(dekads[: phase.dekads]), dekads[phase.dekads :]
        share = (phase.trigger - rain) / (phase.trigger - phase.exit)
        paid += phase.max_payout * min(max(share, 0), 1)
    return min(paid, contract.limit)


def random_contract(rng):
    phases = []
    for dekads in rng.integers(1, 6, rng.integers(1, 5)):
        low, high = np.cumsum(rng.integers(1, 18 * dekads, 2))
        kind = rng.choice(["deficit", "excess"], p=[0.8, 0.2])
        levels = (high, low) if kind == "deficit" else (low, high)
        phases.append(Phase(dekads, *levels, rng.integers(50, 200), kind=kind))
    opens = pd.Timestamp("2001-01-01") + pd.Timedelta(days=rng.integers(365))
    closes = opens + pd.Timedelta(days=rng.integers(11, 150))
    return IndexContract(
        phases,
        (opens.strftime("%m-%d"), closes.strftime("%m-%d")),
        sowing_threshold=rng.integers(0, 45),
        dekad_cap=rng.choice([None, 20, 35]),
        no_sowing_payout=rng.choice([None, 0, 40]),
        max_payout=rng.choice([None, 60, 300]),
    )


@pytest.mark.parametrize("seed", range(100))
def test_payouts_equal_a_day_by_day_loop(seed):
    rng = np.random.default_rng(seed)
    contract = random_contract(rng)
    start = pd.Timestamp(rng.choice([1895, 1995]), 1, 1) + pd.Timedelta(days=rng.integers(365))
    days = pd.date_range(start, periods=rng.integers(3500, 4000))  # 1900 has no leap day; 2000 has
    tenths = rng.gamma(0.8, 70, len(days)).round() * (rng.random(len(days)) < 0.35)
    tenths[rng.random(len(days)) < 0.002] = np.nan
    by_day = dict(zip(days.date, tenths, strict=True))

    years = range(days[0].year, days[-1].year + 1)
    expected = [payout_day_by_day(contract, by_day, year) for year in years]
    found = contract.payouts(pd.Series(tenths / 10, days))
    assert_allclose(found.reindex(years), expected, atol=1e-9)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_sums_of_tenths_meet_their_thresholds_exactly(dtype):
    rng = np.random.default_rng(0)
    rain = dry_record("1901-01-01", "2100-12-31")
    rain[(rain.index.month == 5) & (rain.index.day <= 10)] = (
        rng.multinomial(250, [0.1] * 10, size=200).ravel() / 10
    )
    rain = rain.astype(dtype)
    totals = rain.astype(float).groupby(rain.index.year).agg(lambda year: sum(year.to_numpy()))
    assert totals.min() < 25 < totals.max()

    assert (CONTRACT.seasons(rain)["status"] == "not sown").all()
    assert (IndexContract([Phase(1, 25, 5, 9)], sowing_threshold=1).payouts(rain) == 0).all()
    assert (IndexContract([Phase(1, 26, 25, 9)], sowing_threshold=1).payouts(rain) == 9).all()


@pytest.mark.parametrize(
    ("day", "matters"),
    [("04-30", False), ("05-01", True), ("05-15", True), ("06-30", True), ("07-01", False)],
)
def test_a_missing_day_from_the_opening_to_the_harvest_is_no_drought(day, matters):
    rain = worked_season()
    rain[f"2001-{day}"] = np.nan
    for record in (rain, rain.dropna()):
        payouts = CONTRACT.payouts(record)
        assert_allclose(payouts, [np.nan if matters else 162.5])
        assert payouts.attrs["n_missing"] == matters
        assert CONTRACT.seasons(record).loc[2001, "status"] == ("missing" if matters else "sown")


def test_a_gap_in_a_dry_window_is_not_a_failure_to_sow():
    assert CONTRACT.payouts(dry_record(showers={"2001-07-31": np.nan})).isna().all()
    assert CONTRACT.payouts(dry_record(end="2001-07-31")).to_dict() == {2001: 250}


def test_seasons_that_the_record_cuts_off():
    rain = worked_season()
    for cut in (rain[:"2001-06-29"], rain["2001-05-02":], rain["2001-05-03":"2001-05-04"]):
        assert_allclose(CONTRACT.payouts(cut), [np.nan])
    assert CONTRACT.payouts(rain["2001-05-01":"2001-06-30"]).to_dict() == {2001: 162.5}
    assert CONTRACT.payouts(rain[:"2001-04-30"]).empty
    assert CONTRACT.seasons(rain["2001-08-01":]).empty


def test_a_window_across_new_year_is_one_season_with_its_leap_day():
    contract = IndexContract([Phase(4, 100, 0, 100)], ("11-01", "01-31"))
    showers = {"2004-01-31": 30, "2004-02-29": 12, "2004-03-01": 50}
    table = contract.seasons(dry_record("2003-07-01", "2004-06-30", showers))
    assert table["payout"].to_dict() == {2003: pytest.approx(58)}
    assert table.loc[2003, "sowing_dekad"] == 3
    assert table.loc[2003, "sowing_date"] == pd.Timestamp("2004-01-21")


def test_every_form_of_a_record_pays_the_same():
    record = load_fort_collins()["1990":]
    rain = record["prcp"]
    forms = [
        record,
        rain[::-1],
        rain.astype("Float64"),
        rain.tz_localize("America/Denver"),
        rain.set_axis(rain.index.strftime("%Y-%m-%d")),
        rain.to_period("D"),
        record.reset_index(),
        rain.reindex(pd.date_range("1990", "2000", freq="h", inclusive="left"), fill_value=0),
        pl.DataFrame({"date": rain.index.to_numpy("M8[ms]"), "rain": rain.to_numpy()}),
    ]
    for form in forms:
        assert_series_equal(CONTRACT.payouts(form), CONTRACT.payouts(rain))


def test_several_sites():
    sites = pd.DataFrame({"a": worked_season(), "b": dry_record()})
    assert CONTRACT.payouts(sites).loc[2001].to_dict() == {"a": 162.5, "b": 250}
    assert CONTRACT.seasons(sites).loc[("b", 2001), "status"] == "not sown"


def test_dates_beyond_the_year_9999():
    days = np.arange("12001-01-01", "12002-01-01", dtype="M8[D]").astype("M8[s]")
    assert CONTRACT.payouts(worked_season().set_axis(days)).to_dict() == {12001: 162.5}


def test_expected_payout_of_a_normal_phase_sum():
    rain = stats.norm(100, 20)
    assert Phase(3, 90, 60, 100).expected_payout(rain) == pytest.approx(12.620390, abs=1e-6)
    mirrored = Phase(3, 110, 140, 100, kind="excess")
    assert mirrored.expected_payout(rain) == pytest.approx(12.620390, abs=1e-6)


def test_the_figure_of_the_source():
    sums = stats.norm(243.7, 75.2).ppf((np.arange(100_000) + 0.5) / 100_000)
    paid = Phase(3, 120, 50, 200).payout(sums)
    assert np.mean(paid == 0) == pytest.approx(0.95, abs=1e-4)
    assert np.mean(paid == 200) == pytest.approx(0.005, abs=1e-4)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Phase(3, 50, 50, 100), "must be above the exit"),
        (lambda: Phase(3, 50, 90, 100), "must be above the exit"),
        (lambda: Phase(3, 90, 50, 100, kind="excess"), "trigger below its exit"),
        (lambda: Phase(3, 90, 50, 100, kind="flood"), "kind must be"),
        (lambda: Phase(0, 90, 50, 100), "dekads must be"),
        (lambda: Phase(2.5, 90, 50, 100), "dekads must be"),
        (lambda: Phase(3, np.nan, 50, 100), "trigger must be a number"),
        (lambda: Phase(3, 90, 50, -1), "max_payout must be"),
        (lambda: IndexContract([]), "one or more Phase"),
        (lambda: IndexContract([(3, 90, 50, 100)]), "one or more Phase"),
        (lambda: replace(CONTRACT, sowing_window=("13-01", "07-31")), "MM-DD"),
        (lambda: replace(CONTRACT, sowing_window=("05-01", "06-31")), "MM-DD"),
        (lambda: replace(CONTRACT, sowing_window="05-01"), "MM-DD"),
        (lambda: replace(CONTRACT, sowing_window=("05-02", "05-10")), "No dekad begins"),
        (lambda: replace(CONTRACT, dekad_cap=0), "dekad_cap must be"),
        (lambda: replace(CONTRACT, no_sowing_payout=9, max_payout=8), "above max_payout"),
        (lambda: CONTRACT.payouts(np.ones((400, 1))), "needs dates"),
        (lambda: CONTRACT.payouts(dry_record(showers={"2001-03-04": -1})), "'prcp'.*2001-03-04"),
        (lambda: CONTRACT.payouts(dry_record().resample("MS").sum()), "step of 1 month"),
        (lambda: CONTRACT.payouts(pd.concat([dry_record()] * 2)), "more than one row"),
    ],
)
def test_bad_input(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_a_contract_reloads():
    assert reloaded(CONTRACT) == CONTRACT


def test_other_columns_of_a_station_are_not_taken_for_sites():
    rain = worked_season()
    station = pd.DataFrame({"STATION": "Niamey", "PRCP": rain, "TMAX": 35.0})
    assert_series_equal(CONTRACT.payouts(station), CONTRACT.payouts(rain))
    with pytest.raises(ValueError, match="'tmax' is a temperature"):
        CONTRACT.payouts(pd.DataFrame({"rain": rain, "tmax": 35.0}))


def test_the_limit_covers_a_larger_payout_for_no_sowing():
    contract = replace(CONTRACT, no_sowing_payout=400)
    assert contract.limit == contract.payouts(dry_record()).item() == 400
