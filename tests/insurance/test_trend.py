import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.frozen import FrozenEstimator

from skcopula.indices import CountDays, Total
from skcopula.insurance import Cover, IndexContract, price
from skcopula.insurance.record import InsuredRecord
from skcopula.insurance.trend import Slopes, Trend
from skcopula.weather import Scenario, WeatherGenerator
from tests.helpers import reloaded
from tests.insurance.test_pricing import MAY, NormalYears, exact, normal_price, normal_record

YEARS = np.arange(1961, 2001)
SUMMER = ("06-01", "08-31")


def drying(months=(5,), seed=0):
    """Return a record whose totals fall by 1% a year in some months, with an sd of 5 around it."""
    record = normal_record(sd=5, seed=seed)
    falling = np.exp(-0.01 * (record.index.year - 1980.5))
    return record * np.where(record.index.month.isin(months), falling, 1)


def heat(warming, seed=0):
    days = pd.date_range("1961", "2000-12-31")
    noise = np.random.default_rng(seed).normal(0, 2, len(days))
    return pd.DataFrame({"tmax": 25 + noise + warming * (days.year - 1980.5)}, days)


@pytest.fixture(scope="module")
def quote():
    record = drying(range(1, 13))
    return exact(record=record, generator=NormalYears(MAY.seasons(record)["sum_1"].std()))


def test_the_price_is_that_of_the_coming_seasons_climate(quote):
    totals = quote.seasons()["sum_1"]
    assert totals.mean() == pytest.approx(100 * np.exp(-0.205), abs=2)
    assert totals.std() == pytest.approx(4.5, abs=1)  # the record's is 12
    assert quote.trend.loc[("prcp", "prcp, %"), "slope a decade"] == pytest.approx(-10, abs=1.5)


def test_the_quote_says_so_and_keeps_the_price_and_the_checks_without_it(quote):
    steady = exact(record=drying(range(1, 13)), generator=quote.generator, trend=None)
    assert steady.trend is None and "trend" not in str(steady.summary())
    assert_array_equal(quote.without_trend.payouts, steady.payouts)
    assert quote.checks.table.equals(steady.checks.table)
    for text in (str(quote.summary()), quote.term_sheet()):
        assert "climate of 2001" in text and f"{steady.expected_payout:.4g}" in text
    again = reloaded(quote)
    assert str(again.summary()) == str(quote.summary())
    assert again.layer(0, 10).without_trend.expected_payout == steady.layer(0, 10).expected_payout


def test_only_the_contracts_part_of_the_year_counts():
    found = exact(record=drying(months=(9, 10)), n_years=100)
    assert found.trend is None and "shows no trend" in str(found.summary())
    assert_array_equal(found.payouts, found.without_trend.payouts)


def test_the_quote_denies_a_trend_only_in_what_it_has_tested():
    warming = heat(0.1).assign(prcp=normal_record())
    report = str(exact(record=warming, n_years=100).summary())
    assert "no trend in the season's mean of prcp." in report and "temperature" not in report
    short = str(exact(record=drying()[:"1968"], n_years=100).summary())
    assert "No trend was looked for" in short and "shows no trend" not in short


def test_each_variable_is_measured_on_the_days_of_its_own_covers():
    frame = heat(0).assign(prcp=drying())
    dry = Cover(Total("prcp"), ("05-01", "05-31"), 90, 60, 100)
    both = IndexContract([dry, Cover(CountDays("tmax", above=28), ("07-01", "12-31"), 5, 9, 1)])
    record = InsuredRecord.read(frame, {"a": {"prcp": 1, "tmax": 0}})
    assert_allclose(Trend.find(record, {"a": both}).slopes, [-0.01, 0], atol=0.0015)


def test_gaps_in_the_seasons_cold_end_are_no_warming():
    frame = heat(0)
    frame["tmax"] += frame.index.day_of_year / 5
    frame[(frame.index.year > 1980) & (frame.index.month == 6) & (frame.index.day < 15)] = np.nan
    cover = Cover(CountDays("tmax", above=28), SUMMER, 5, 9, 1)
    assert Trend.find(InsuredRecord.read(frame, {"a": {"tmax": 0}}), {"a": cover}) is None


def test_a_heat_cover_follows_the_warming():
    cover = Cover(CountDays("tmax", above=28), SUMMER, 0, 92, 92)  # pays the number of days
    found = exact(cover, heat(0.05), 1000, WeatherGenerator(rain=None))
    assert found.expected_payout == pytest.approx(92 * stats.norm.sf(28, 26.025, 2), rel=0.08)
    assert found.without_trend.expected_payout == pytest.approx(found.burn_cost, rel=0.08)


def test_the_trends_error_widens_the_interval():
    record = normal_record()
    time = record.index.year - 1980.5
    record -= (np.polyfit(time, record, 1)[0] + 0.9 / 31) * time  # 3.3 standard errors
    found = price(MAY, record, NormalYears(), 2000, 0, n_refits=40)
    assert found.expected_payout > normal_price() + 3
    assert found.parameter_error > 1.5 * found.without_trend.parameter_error


def test_steady_records_seldom_show_a_trend_and_lose_little_by_it():
    values = np.random.default_rng(0).normal(size=(1500, 40))
    slopes = np.array([Slopes.fit(row[None], YEARS).shrunk(np.zeros(1))[0][0] for row in values])
    assert 0.015 < np.mean(slopes != 0) < 0.06
    assert np.std(values.mean(axis=1) + 20.5 * slopes) < 1.08 * np.std(values.mean(axis=1))


def test_sites_lend_each_other_strength_and_keep_their_differences():
    values = np.random.default_rng(0).normal(size=(40, 40)) + 0.02 * YEARS
    values[0] -= 0.2 * YEARS
    values[1:7, :10] = np.nan
    alone = [Slopes.fit(row[None], YEARS).shrunk(np.zeros(1))[0][0] for row in values[1:]]
    together = Slopes.fit(values[1:], YEARS).shrunk(np.zeros(39))[0]
    assert np.abs(together - 0.02).mean() < 0.6 * np.abs(np.array(alone) - 0.02).mean()
    assert Slopes.fit(values, YEARS).shrunk(np.zeros(40))[0][0] == pytest.approx(-0.18, abs=0.03)


def test_a_book_moves_only_the_site_that_has_changed():
    record = pd.DataFrame({"dry": drying(), "same": normal_record(sd=5, seed=1)})
    found = exact(record=record, n_years=2000, generator=NormalYears(5))
    ratios = [
        found.seasons(s)["sum_1"].mean() / found.at(s).without_trend.seasons()["sum_1"].mean()
        for s in record
    ]
    assert_allclose(ratios, [np.exp(-0.205), 1], atol=0.025)
    assert len(found.at("dry").trend) == 1


@pytest.mark.parametrize(
    ("generator", "reason"),
    [
        (lambda: FrozenEstimator(NormalYears().fit(drying())), "frozen"),
        (lambda: NormalYears().fit(drying()["1990":]), "other dates"),
        (lambda: Scenario(NormalYears(), rain_factor=0.9), "scenario"),
    ],
)
def test_generators_that_bring_their_own_climate_get_no_trend(generator, reason):
    found = exact(record=drying(), n_years=100, generator=generator())
    assert found.trend is None and reason in found._trend["remark"]
    assert "NOT added" in str(found.summary())


def test_a_users_own_trend_is_not_counted_twice():
    table = pd.DataFrame({"time": YEARS, "oni": YEARS % 2}, pd.to_datetime(YEARS.astype(str)))
    options = {"record": drying(), "n_years": 100, "covariates": table}
    assert exact(given={"time": 2001}, **options).trend is None
    assert exact(given={"oni": 1}, **options).trend is not None
    assert exact(**options).trend is not None
    with pytest.raises(ValueError, match="trend must be"):
        exact(trend=True)
