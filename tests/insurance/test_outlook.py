import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

from skcopula.datasets import load_fort_collins
from skcopula.indices import CountDays, LongestSpell, Total
from skcopula.insurance import Cover, IndexContract, price
from skcopula.weather import GLMRainfall, Terciles, WeatherGenerator
from tests.insurance.test_pricing import CROP, MAY, NormalYears, exact, normal_price, normal_record

WEATHER = load_fort_collins()["1980":]
RAIN = WEATHER["prcp"]
SPRING = Cover(Total("prcp"), ("04-01", "06-30"), 150, 50, 100)
WINTER = Cover(LongestSpell("prcp", below=1), ("12-01", "02-29"), 20, 60, 100)


@pytest.fixture(scope="module")
def model():
    return GLMRainfall().fit(RAIN)


def value(contract, model, history, n_years=300, record=RAIN, **options):
    options = {"n_refits": 0, "trend": None, "random_state": 0} | options
    return price(contract, record, model, n_years, history=history, **options)


@pytest.mark.parametrize(
    ("contract", "last", "year"),
    [(SPRING, "1989-06-30", 1989), (WINTER, "1992-02-29", 1991), (CROP, "1988-08-31", 1988)],
)
def test_a_finished_season_is_worth_its_payout(model, contract, last, year):
    found = value(contract, model, RAIN[:last])
    assert_array_equal(found.payouts, contract.payouts(RAIN)[year])
    assert found.scenario == f"the weather to {last} for the season of {year}"


def test_the_rain_to_date_counts_and_the_rest_is_simulated(model):
    history = RAIN[:"1995-05-31"]
    found = value(SPRING, model, history.rename(None), 2000)
    june = model.forecast(history, 30, 2000, random_state=1).groupby(level=0).sum()
    rest = found.seasons()["index"] - history["1995-04":].sum()
    assert rest.min() > -1e-9 and stats.ks_2samp(rest.round(6), june.round(6)).pvalue > 0.01
    assert found.checks.passed
    assert "season of 1996" in value(SPRING, model, WEATHER[:"1995-07-01"]).scenario
    assert "season of 1995" in value(SPRING, model, RAIN["1995-04-01":"1995-04-01"]).scenario


def test_values_of_begun_seasons_average_to_the_price_before(model, monkeypatch):
    monkeypatch.setattr("skcopula.insurance.pricer._SEASONS_FOR_CHECKS", 20)
    before = value(SPRING, model, None, 10_000)
    weather = model.sample(100, start="2001", random_state=1)
    values = [
        value(SPRING, model, weather[f"{year}" : f"{year}-05-20"], 20, random_state=year)
        for year in range(2001, 2101)
    ]
    means = pd.Series([quote.expected_payout for quote in values])
    assert means.mean() == pytest.approx(before.expected_payout, abs=2.5 * means.sem())
    assert means.std() > 0.4 * before.payouts.std()


def test_gaps_in_the_begun_season_are_named(model):
    history = RAIN[:"1995-05-31"].copy()
    history["1995-03-05"] = np.nan
    value(SPRING, model, history)
    history["1995-04-10":"1995-04-12"] = np.nan
    with pytest.raises(ValueError, match="lacks 'prcp' on 3 of its days, first on 1995-04-10"):
        value(SPRING, model, history)
    with pytest.raises(ValueError, match="opened on 1995-04-01, but the history lacks"):
        value(SPRING, model, history["1995-05":])
    lenient = Cover(Total("prcp"), SPRING.period, 150, 50, 100, max_missing=0.1)
    assert np.isfinite(value(lenient, model, history).payouts).all()
    with pytest.raises(ValueError, match="lacks the column 'prcp'"):
        value(SPRING, model, WEATHER[["tmax", "tmin"]])
    with pytest.raises(ValueError, match="history must be"):
        value(SPRING, model, [1.0, 0.0])


def test_a_begun_season_of_rain_temperature_and_a_function():
    heat = Cover(CountDays("tmax", above=30), ("06-01", "08-31"), 0, 92, 92)
    own = Cover(lambda days: days["prcp"].max(), ("06-01", "06-30"), 0, 500, 500, columns="prcp")
    record, history = WEATHER["1990":], WEATHER[:"1998-08-26"]
    found = value(IndexContract([heat, own]), WeatherGenerator(), history, record=record).seasons()
    hot = (history["tmax"]["1998-06":] > 30).sum()
    assert found["index_1"].between(hot, hot + 5).all() and found["index_1"].nunique() > 2
    assert (found["index_2"] == history["prcp"]["1998-06"].max()).all()


def test_a_begun_season_of_a_book_with_refits():
    sites = pd.DataFrame({"a": RAIN, "b": RAIN.shift(365)})["1988":]
    options = {"record": sites, "n_refits": 2, "trend": "auto"}
    found = value(SPRING, GLMRainfall.textbook(), sites[["b", "a"]][:"1995-06-20"], **options)
    for site, rain in sites.items():
        least = found.seasons(site)["index"].min()
        assert least == pytest.approx(rain["1995-04":"1995-06-20"].sum())


def test_a_trend_moves_the_rest_of_a_begun_season_and_not_its_past():
    record = RAIN * np.exp(-0.08 * (RAIN.index.year - 1990))
    history = record[:"1999-04-30"]
    found = value(SPRING, GLMRainfall.textbook(), history, record=record, trend="auto")
    rest, steady = (
        q.seasons()["index"] - history["1999-04":].sum() for q in (found, found.without_trend)
    )
    change = found.trend["change from the record's mean"].item() / 100
    assert change < -0.1 and rest.mean() / steady.mean() == pytest.approx(1 + change, abs=0.02)


def test_terciles_weigh_the_thirds_of_the_climate():
    found = exact(n_years=6000, terciles=(60, 30, 10))
    # The cover pays only in the lowest third.
    assert found.expected_payout == pytest.approx(1.8 * normal_price(), rel=0.06)
    bounds = stats.norm(100, 20).ppf([0, 1 / 3, 2 / 3, 1])
    shares = np.histogram(found.seasons()["sum_1"], bounds)[0] / 6000
    assert shares == pytest.approx([0.6, 0.3, 0.1], abs=0.015)
    assert found.checks.passed and "chances of 60/30/10 for rain from 2001-05-01" in found.scenario


def test_terciles_of_a_begun_season_count_its_recorded_days(model):
    history = RAIN[:"1993-04-20"]
    dry = Terciles((0.7, 0.2, 0.1), period=SPRING.period, bounds=(120, 180))
    totals = value(SPRING, model, history, 2000, terciles=dry).seasons()["index"]
    assert np.histogram(totals, [0, 120, 180, 1e9])[0] == pytest.approx([1400, 400, 200], abs=1)
    longer = Terciles((0.7, 0.2, 0.1), period=("03-01", "07-31"), bounds=(200, 280))
    for known in (history, None):
        usual = value(SPRING, model, known, 1000).expected_payout
        assert value(SPRING, model, known, 1000, terciles=longer).expected_payout > 1.3 * usual
    with pytest.raises(ValueError, match="already covers"):
        value(
            SPRING,
            model,
            RAIN[:"1993-05-20"],
            terciles=Terciles((1, 0, 0), None, ("04-01", "04-30"), (1, 2)),
        )


def test_covariates_may_come_with_their_chances():
    oni = pd.Series([-1.0, 1] * 20, pd.date_range("1961", periods=40, freq="YS"), name="oni")
    given = {"oni": {1: 0.8, -1: 0.2}}
    found = exact(MAY, normal_record(), 8000, NormalYears(effect=-10), covariates=oni, given=given)
    expected = 0.8 * normal_price(90) + 0.2 * normal_price(110)
    assert found.expected_payout == pytest.approx(expected, rel=0.05)
    assert found.scenario == "oni = 1 (80%) or -1 (20%)"
    begun = value(SPRING, GLMRainfall.textbook(), RAIN[:"1995-05"], covariates=oni, given=given)
    assert begun.seasons()["index"].min() >= RAIN["1995-04":"1995-05"].sum() - 1e-9
