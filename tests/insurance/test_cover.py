"""Covers on any index: payouts worked on paper, and prices."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from skcopula.datasets import load_fort_collins
from skcopula.indices import WRSI, CountDays, DegreeDays, LongestSpell, MaxTotal, Onset, Total
from skcopula.insurance import Cover, IndexContract, Phase, price, solve_triggers
from skcopula.weather import GLMRainfall, WeatherGenerator, check_simulation
from tests.helpers import reloaded

WINTER = ("12-20", "02-29")  # 72 days from 2019, whose February has 29, and 71 from 2020
FC = load_fort_collins()["1975":]
DRY_SPELL = Cover(LongestSpell("prcp", below=1), ("06-01", "08-31"), 25, 45, 100)


@pytest.fixture
def weather():
    """Rain on every second day, but for a dry spell across New Year and a storm on a leap day."""
    days = pd.date_range("2019-06-01", "2022-05-31")
    record = pd.DataFrame(
        {"prcp": 2.0 * (np.arange(len(days)) % 2), "tmin": 1.5, "tmax": 9.0}, days
    )
    record[["tmin", "tmax"]] += np.sin(np.arange(len(days)))[:, None] / 4
    record.loc["2019-12-19":"2020-03-01", "prcp"] = 1.0
    record.loc["2019-12-27":"2020-01-08", "prcp"] = 0.0  # 13 days
    record.loc["2020-02-28":"2020-03-01", "prcp"] = [4.0, 6.0, 5.0]
    record.loc["2020-12-20":"2021-02-28", "prcp"] = 1.0
    record.loc[["2019-12-31", "2020-02-29", "2020-03-01"], "tmin"] = [-1.0, -2.5, -2.0]
    record.loc["2022-01-15"] = np.nan
    return record


@pytest.mark.parametrize(
    ("cover", "index", "paid"),
    [
        # 72 days, less 13 dry ones and two of storm, give 57 mm; the storm adds 10.
        (Cover(Total("prcp"), WINTER, 70, 60, 200), [67, 71], [60, 0]),
        (Cover(MaxTotal("prcp", 3), WINTER, 7, 15, 80), [11, 3], [40, 0]),
        (Cover(LongestSpell("prcp", below=1), WINTER, 10, 12, 50), [13, 0], [50, 0]),
        (Cover(DegreeDays("tmin", below=0), WINTER, 0, 7, 10), [3.5, 0], [5, 0]),
        (Cover(lambda days: days["tmin"].min().round(), WINTER, 0, -8, 4), [-2, 1], [1, 0]),
        (Cover.binary(CountDays("tmin", below=0), WINTER, 30, at_least=2), [2, 0], [30, 0]),
        (Cover.binary(Total("prcp"), WINTER, 30, at_most=67), [67, 71], [30, 0]),
        (Cover.stepped(Total("prcp"), WINTER, {71: 5, 68: 20, 60: 50}), [67, 71], [20, 5]),
        (Cover.stepped(MaxTotal("prcp", 1), WINTER, {3: 1, 6: 2, 9: 4}), [6, 1], [2, 0]),
    ],
)
def test_payouts_on_paper(weather, cover, index, paid):
    seasons = (
        reloaded(cover).seasons(weather) if not callable(cover.index) else cover.seasons(weather)
    )
    assert seasons.index.tolist() == [2019, 2020, 2021]
    assert seasons["status"].tolist() == ["complete", "complete", "missing"]
    assert_allclose(seasons["index"], [*index, np.nan])
    assert_allclose(payouts := cover.payouts(weather), [*paid, np.nan])
    assert payouts.attrs["n_missing"] == 1
    assert cover.payouts(weather.dropna()[::-1]).equals(payouts)


def test_a_few_missing_days_can_be_allowed(weather):
    cover = Cover(Total("prcp"), WINTER, 100, 0, 100, max_missing=0.05)
    known = weather.loc["2021-12-20":"2022-02-28", "prcp"]
    assert cover.payouts(weather)[2021] == pytest.approx(100 - 71 * known.mean())


def test_rains_that_never_start_pay_in_full(weather):
    late = Cover(Onset(above=12, days=3), ("02-20", "03-10"), 4, 12, 80)
    assert_allclose(late.payouts(weather), [40, 80, 80])  # 28 February is 8 days late


def test_several_covers_share_a_season_and_a_limit(weather):
    december = Cover(Total("prcp"), ("12-20", "12-31"), 12, 2, 100)  # 7 mm, then 12
    february = Cover(MaxTotal("prcp", 1), ("02-01", "02-29"), 1, 6, 70)
    contract = IndexContract([december, february], max_payout=110)
    seasons = contract.seasons(weather)
    assert_allclose(seasons.loc[2019, "index_1":].astype(float), [7, 6, 50, 70, 110])
    assert seasons.loc[2020, "payout"] == 0 and contract.limit == 110
    july = Cover(Total("prcp"), ("07-01", "07-31"), 50, 0, 50)
    for covers in ([july, february], [february, july]):
        found = IndexContract(covers).payouts(weather)[2020]
        assert found == july.payouts(weather)[2020] + february.payouts(weather)[2020]


def test_fixed_dates_need_no_rain_to_begin(weather):
    flood = Phase(1, 30, 60, 100, kind="excess")
    fixed = IndexContract([Phase(1, 5, 0, 10), flood], ("01-01", "01-31"), sowing_threshold=None)
    seasons = fixed.seasons(weather)
    assert seasons.loc[2020, ["sum_1", "sum_2", "payout"]].tolist() == [2, 10, 6]
    assert seasons.loc[2020, "sowing_date"] == pd.Timestamp("2020-01-01")
    assert seasons.loc[2022, "status"] == "missing"
    with pytest.raises(ValueError, match="1st, 11th or 21st"):
        replace(fixed, sowing_window=("01-05", "01-31"))


def test_only_deficit_phases_pay_for_a_season_that_was_not_sown(weather):
    flood, drought = Phase(1, 30, 60, 100, kind="excess"), Phase(1, 5, 0, 10)
    heat = Cover(CountDays("tmax", above=5), ("07-01", "07-31"), 0, 1, 7)
    for parts, paid in (([flood], 0), ([drought, flood], 10), ([drought, heat], 10)):
        assert (IndexContract(parts, ("06-01", "06-30"), 99).payouts(weather) == paid).all()
    assert (IndexContract([drought, heat], ("06-01", "06-30"), 1).payouts(weather) == 7).all()
    assert (IndexContract([flood], ("06-01", "06-30"), 99, None, 20).payouts(weather) == 20).all()


def test_sites_may_be_columns_or_a_second_level():
    rain = pd.DataFrame({7: FC["prcp"], "b": 2 * FC["prcp"]})
    wide = pd.concat({"tmax": 0 * rain + FC[["tmax"]].to_numpy(), "prcp": rain}, axis=1)
    paid = DRY_SPELL.payouts(rain)
    assert paid.columns.tolist() == [7, "b"] and paid.equals(DRY_SPELL.payouts(wide))
    assert_allclose(paid[7], DRY_SPELL.payouts(FC))
    assert_allclose(paid[7], DRY_SPELL.payouts(FC["prcp"].rename("Fort Collins")))
    assert DRY_SPELL.seasons(wide).index.names == ["site", "year"]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Cover(Total, WINTER, 1, 2, 3), "index must be an index"),
        (lambda: Cover(Total("prcp"), "winter", 1, 2, 3), "two days"),
        (lambda: Cover(Total("prcp"), WINTER, 2, 2, 3), "Cover.binary"),
        (lambda: Cover(Total("prcp"), WINTER, 1, 2, 3, kind="deficit"), "Swap them"),
        (lambda: Cover(Total("prcp"), WINTER, np.nan, 2, 3), "finite number"),
        (lambda: Cover(Total("prcp"), WINTER, 1, 2, 3, steps={1: 1, 3: 3}), "end at the exit"),
        (lambda: Cover.stepped(Total("prcp"), WINTER, {1: 1, 2: 3, 3: 2}), "end at the exit"),
        (lambda: Cover.stepped(Total("prcp"), WINTER, {1: 1}), "two or more levels"),
        (lambda: Cover(Total("tmax"), WINTER, 1, 2, 3).payouts(FC["prcp"]), "needs the column"),
        (lambda: Cover(Total("rain"), WINTER, 1, 2, 3).payouts(FC), "needs the column 'rain'"),
        (
            lambda: Cover(Total("tmax"), WINTER, 1, 2, 3).payouts(FC["prcp"].rename("a")),
            "like rain",
        ),
        (lambda: Cover(lambda days: days.sum(), WINTER, 1, 2, 3).payouts(FC), "one number"),
        (lambda: price([DRY_SPELL] * 2, FC), r"IndexContract\(\[...\]\) joins"),
        (lambda: price(Cover(Total("tmax"), WINTER, 1, 2, 3), FC, GLMRainfall()), "only rain"),
    ],
)
def test_bad_terms_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_expected_payouts_of_steps():
    cover = Cover.stepped(CountDays("tmax", above=35), WINTER, {2: 10, 5: 30})
    counts = stats.poisson(3)
    assert cover.expected_payout(counts) == pytest.approx(10 * counts.sf(1) + 20 * counts.sf(4))
    low = Cover.binary(Total("prcp"), WINTER, 10, at_most=80)
    assert low.expected_payout(stats.norm(100, 20)) == pytest.approx(10 * stats.norm.cdf(-1))


@pytest.fixture(scope="module")
def generator():
    return GLMRainfall().fit(FC["prcp"])


@pytest.mark.parametrize(
    "contract",
    [
        DRY_SPELL,
        Cover.binary(MaxTotal("prcp"), ("11-01", "04-30"), 100, at_least=40),
        Cover.stepped(Total("prcp"), ("04-01", "06-30"), {110: 20, 90: 50, 70: 100}),
        Cover(Onset(above=8, dry_spell=25), ("03-01", "12-31"), 50, 100, 100),
        Cover(lambda days: days["prcp"].rolling(5).sum().max(), ("05-01", "05-31"), 50, 90, 100),
        IndexContract([Phase(3, 30, 10, 100), DRY_SPELL], ("04-01", "04-30"), None, max_payout=150),
    ],
)
def test_a_price_is_the_mean_payout_of_simulated_weather(generator, contract):
    quote = price(contract, FC, generator, 2000, 0, n_refits=0)
    paid = contract.payouts(generator.sample(1500, start="2001", random_state=1)).dropna()
    assert quote.expected_payout == pytest.approx(paid.mean(), abs=4.5 * paid.sem())
    assert quote.burn_cost == pytest.approx(contract.payouts(FC).mean())
    assert len(quote.seasons()) == 2000 and "Premium" in str(quote.summary())
    assert "payouts" in set(quote.checks.table["check"])
    design = solve_triggers(quote, premium=1.2 * quote.premium)
    assert type(design) is type(contract)
    assert quote.reprice(design).premium == pytest.approx(1.2 * quote.premium, rel=0.01)


@pytest.mark.parametrize("target", [0.1, 0.15, 0.2, 0.25])
def test_a_target_frequency_is_not_met_by_payouts_of_next_to_nothing(generator, target):
    quote = price(DRY_SPELL, FC, generator, 2000, 0, n_refits=0)
    days = quote.seasons()["index"]
    nearest = min(range(45), key=lambda trigger: abs((days > trigger).mean() - target))
    assert solve_triggers(quote, payout_probability=target).trigger == nearest


def test_a_cover_out_of_reach_is_not_blamed_on_sowing(generator):
    quote = price(DRY_SPELL, FC, generator, 2000, 0, n_refits=0)
    with pytest.raises(ValueError, match=r": values beyond the exits already give .* outwards\.$"):
        solve_triggers(quote, premium=0.001)


def test_triggers_of_counts_come_as_near_as_they_can(generator):
    days = Cover.binary(CountDays("prcp", above=20), ("01-01", "12-31"), 100, at_least=5)
    quote = price(days, FC, generator, 2000, 0, n_refits=0)
    index = quote.seasons()["index"]
    target = (index >= 6).mean() * 1.05
    assert solve_triggers(quote, payout_probability=target).trigger == 6
    with pytest.warns(UserWarning, match="too few distinct values"):
        solve_triggers(quote, payout_probability=((index >= 6).mean() + (index >= 7).mean()) / 2)
    with pytest.raises(ValueError, match="needs other seasons"):
        quote.reprice(replace(days, period=("01-01", "06-30")))


@pytest.mark.parametrize(
    "cover",
    [
        Cover(CountDays("tmax", above=32), ("06-01", "08-31"), 20, 40, 100),
        Cover(MaxTotal("tmin", 1), ("12-01", "02-29"), 0, -6, 100),
        Cover(WRSI(latitude=40.6), ("05-01", "08-31"), 50, 25, 100),
    ],
)
def test_temperatures_get_a_generator_of_their_own(cover):
    quote = price(cover, FC, n_years=500, n_refits=0, random_state=0)
    assert isinstance(quote.generator, WeatherGenerator)
    recorded, simulated = cover.seasons(FC)["index"], quote.seasons()["index"]
    assert simulated.mean() == pytest.approx(recorded.mean(), abs=0.75 * recorded.std())
    checks = check_simulation(quote.generator, FC, cover, n_simulations=40, random_state=0)
    assert {"the index", "payouts"} <= set(checks.table["check"])
