"""Scenarios, measured with pandas on seeds that played no part in sizing them."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator

from skcopula.indices import MaxTotal, Total
from skcopula.insurance import IndexContract, Phase, price
from skcopula.weather import (
    BartlettLewis,
    BootstrapEnsemble,
    GLMRainfall,
    HMMRainfall,
    Scenario,
    check_simulation,
    stress_test,
)
from tests.weather.helpers import FORT_COLLINS, GENERATORS
from tests.weather.known import Known, fitted_generator, known_record

RAIN = FORT_COLLINS["prcp"]


@cache
def known(*columns):
    return Known().fit(known_record(columns or ("prcp", "tmax", "tmin")))


def pair(scenario, n_years=1000, **options):
    models = scenario.generator, scenario
    return [model.sample(n_years, random_state=7, **options) for model in models]


def rain_of(weather):
    return weather if weather.ndim == 1 else weather["prcp"]


def ratio(measure, before, after):
    return np.asarray(measure(rain_of(after)) / measure(rain_of(before)))


def mean(rain):
    return rain.mean()


def wettest_day(rain):
    return rain.groupby(rain.index.year).max().mean()


def monthly(rain):
    return rain.groupby(rain.index.month).mean()


@pytest.mark.parametrize("name", GENERATORS)
def test_every_generator_delivers_the_changes_within_a_tenth(name):
    generator = fitted_generator(name)
    warming = 0 if generator.is_rain_.all() else 2
    before, after = pair(Scenario(generator, warming, 0.9, 1.14), 600)
    assert ratio(mean, before, after) == pytest.approx(0.9, abs=0.01)
    assert ratio(wettest_day, before, after) == pytest.approx(1.14, abs=0.014)
    assert (rain_of(after) > 0).equals(rain_of(before) > 0)
    if warming:
        assert_allclose((after - before)[["tmax", "tmin"]], 2)
    same = Scenario(generator).sample(3, random_state=1)
    assert same.equals(generator.sample(3, random_state=1))


def test_a_factor_alone_scales_each_day_and_rare_days_follow_the_extremes():
    before, after = pair(Scenario(known(), rain_factor=0.8), 20)
    assert_allclose(after, before * [0.8, 1, 1])
    before, after = pair(Scenario(known(), rain_factor=0.9, extreme_factor=1.14))
    assert 1.12 < ratio(lambda rain: rain.nlargest(10).mean(), before, after) < 1.18


def test_changes_by_month():
    factors = np.linspace(0.7, 1.3, 12)
    scenario = Scenario(known(), {1: 3, 7: -1}, factors, {6: 1.1, 12: 1.2})
    before, after = pair(scenario)
    assert_allclose(ratio(monthly, before, after), factors, rtol=0.01)
    assert_allclose(monthly(after - before)["tmin"], [3] + [0] * 5 + [-1] + [0] * 5, atol=1e-9)
    maxima = ratio(lambda x: monthly(x.resample("MS").max()), before, after)
    assert_allclose(maxima[[0, 5, 11]], [0.7, 1.1, 1.2], atol=0.015)


@pytest.mark.parametrize("factor", [0.7, 1.25])
def test_wet_days_change_at_every_site_and_keep_the_mean_and_the_storms(factor):
    generator = known(("prcp", "a"), ("prcp", "b"), ("tmax", "a"))
    before, after = pair(Scenario(generator, 1, 0.9, 1.1, wet_day_factor=factor))
    assert_allclose(ratio(lambda x: (x > 0).mean(), before, after), factor, atol=0.01)
    assert_allclose(ratio(mean, before, after), 0.9, atol=0.01)
    assert_allclose(ratio(wettest_day, before, after), 1.1, atol=0.02)
    assert_allclose(after["tmax"] - before["tmax"], 1)
    together = [(rain_of(x) > 0).corr().iloc[0, 1] for x in (before, after)]
    assert together[1] == pytest.approx(together[0], abs=0.05)
    drier, wetter = (rain_of(x) > 0 for x in (after, before)[:: 1 if factor < 1 else -1])
    assert not (drier & ~wetter).any(axis=None)


def test_wet_days_stay_above_the_generators_threshold():
    generator = GLMRainfall.textbook(threshold=1.0).fit(RAIN)
    before, after = pair(Scenario(generator, rain_factor=0.6))
    assert (after > 1).equals(before > 1)
    assert ratio(mean, before, after) == pytest.approx(0.6, abs=0.005)
    with pytest.raises(ValueError, match="less than the generator's threshold"):
        Scenario(generator, rain_factor=0.05).sample()


def test_hours_and_weeks_add_up_to_the_changed_days():
    scenario = Scenario(fitted_generator("BartlettLewis"), 0, 0.9, 1.14, wet_day_factor=1.1)
    options = {"start": "2001", "random_state": 0}
    days, hours, weeks = (scenario.sample(20, step=s, **options) for s in ("1D", "1h", "7D"))
    assert_allclose(weeks[:50], days[:350].to_numpy().reshape(-1, 7).sum(axis=1))
    # The generator draws other cells at another step, so hours are compared with its own hours.
    before, after = pair(scenario.set_params(wet_day_factor=1), 20, step="1h", start="2001")
    totals = before.resample("D").sum()
    july = totals[totals.index.month == 7].sort_values().index
    assert (np.diff(after.resample("D").sum()[july]) >= -1e-9).all() and len(hours) == len(after)
    factors = (after / before).resample("D").agg(["min", "max"]).dropna()
    assert_allclose(factors["min"], factors["max"])
    with pytest.raises(ValueError, match="must divide a day"):
        scenario.sample(step="5h")


def test_temperatures_are_named_or_asked_for():
    before, after = pair(Scenario(known("prcp", "tmax", "wind"), 2), 2)
    assert_allclose((after - before).mean(), [0, 2, 0], atol=1e-9)
    unclear = known("prcp", "high", "tmin")
    with pytest.raises(ValueError, match="'high' may or may not be a temperature"):
        Scenario(unclear, 2).sample()
    scenario = Scenario(unclear, 2, temperatures=["high", "tmin"])
    before, after = pair(scenario, 2)
    assert_allclose((after - before).mean(), [0, 2, 2], atol=1e-9)
    assert list(scenario.summary().tables["Changes"].index[:2]) == ["high +", "tmin +"]


def test_unequal_warming_keeps_the_order_or_is_refused():
    before, after = pair(Scenario(known(), {"tmax": 2, "tmin": 4}), 50)
    assert (before["tmin"] + 2 > before["tmax"]).any() and (after["tmin"] <= after["tmax"]).all()
    assert_allclose((after - before).mean(), [0, 2, 4], atol=0.2)
    with pytest.raises(ValueError, match="'tmax' keeps in order with 'tmin'"):
        Scenario(known(), {"tmax": 1, "tmin": 12}).sample()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rain_factor": 0.2, "extreme_factor": 2}, "only by a factor of 0.1. to 0"),
        ({"extreme_factor": {7: 0.3}}, "July's wettest day of 'prcp'"),
        ({"wet_day_factor": 1.9}, "allows 1... at most"),
        ({"rain_factor": -10}, "0.9 means 10% less"),
        ({"rain_factor": [1, 1]}, "twelve numbers"),
        ({"warming": {0: 1}}, "by month from 1 to 12"),
        ({"warming": np.nan}, "must be a number"),
        ({"warming": {"prcp": 1}}, "which is rain"),
        ({"warming": 1, "temperatures": ["tavg"]}, "names the column 'tavg'"),
    ],
)
def test_what_cannot_be_met_is_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        Scenario(known(), **changes).sample()


def test_a_change_needs_something_to_act_on():
    with pytest.raises(ValueError, match="no temperature to warm"):
        Scenario(fitted_generator("GLMRainfall"), warming=2).sample()
    with pytest.raises(ValueError, match="no rain to change"):
        Scenario(known("tmax"), rain_factor=2).sample()
    with pytest.raises(ValueError, match="must be a weather generator"):
        Scenario(GLMRainfall).fit(RAIN)
    occurrence = HMMRainfall(2, amounts=None, harmonics=1, n_init=1).fit(RAIN)
    with pytest.raises(ValueError, match="only the wet days can change"):
        Scenario(occurrence, rain_factor=0.9).sample()
    before, after = pair(Scenario(occurrence, wet_day_factor=0.8), 300)
    assert set(after) == {0, 1} and ratio(mean, before, after) == pytest.approx(0.8, abs=0.01)


def test_it_is_fitted_if_its_generator_is_and_follows_every_change_to_either():
    generator, record = Known(), known_record(("prcp",))
    scenario = Scenario(generator, extreme_factor=1.2)
    with pytest.raises(NotFittedError):
        scenario.sample()
    own = clone(scenario).fit(record)
    assert not hasattr(generator, "calendar_") and own.columns_ == ["prcp"]
    generator.fit(record)
    first = scenario.sample(5, random_state=0)
    frozen = clone(Scenario(FrozenEstimator(generator), extreme_factor=1.2))
    for same in (own, frozen, pickle.loads(pickle.dumps(scenario))):
        assert same.sample(5, random_state=0).equals(first)
    assert pd.concat(scenario.iter_samples(5, 2, random_state=0)).equals(first)
    generator.fit(record * 25.4)
    assert_allclose(scenario.sample(5, random_state=0), first * 25.4, rtol=1e-6)
    before, after = pair(scenario.set_params(extreme_factor=None), 5)
    assert after.equals(before)


def test_events_and_checks_see_the_changed_climate():
    scenario, options = Scenario(known(), 2, 0.5), {"n_samples": 50_000, "random_state": 0}
    changed = scenario.probability({"tmax": 24, "prcp": 2}, **options)
    assert changed.value == known().probability({"tmax": 22, "prcp": 4}, **options).value > 0
    record = known_record(("prcp", "tmax", "tmin"))
    check = check_simulation(scenario, record, n_simulations=100, random_state=0)
    assert "monthly means" in check.failures and "wet days" not in check.failures


def test_ensembles_inside_and_outside():
    textbook, changes = GLMRainfall.textbook(), {"rain_factor": 0.7, "extreme_factor": 0.8}
    inside = Scenario(BootstrapEnsemble(textbook, 3, random_state=0), **changes).fit(RAIN)
    outside = BootstrapEnsemble(Scenario(textbook, **changes), 3, random_state=0).fit(RAIN)
    plain = inside.generator_.sample(300, random_state=0)
    for model in (inside, outside):
        assert model.sample(300, random_state=0).mean() / plain.mean() == pytest.approx(0.7, 0.02)
    with pytest.raises(ValueError, match="Put the scenario outside"):
        BootstrapEnsemble(inside).fit(RAIN)


@pytest.mark.parametrize("inside", [True, False])
def test_half_the_rain_is_priced_as_twice_the_triggers(inside):
    def quote(model, scale):
        phases, window = [Phase(3, 30 * scale, 10 * scale, 100)], ("04-01", "06-30")
        contract = IndexContract(phases, window, sowing_threshold=10 * scale, dekad_cap=60 * scale)
        return price(contract, RAIN, model, 2000, random_state=0)

    def ensemble(generator):
        return BootstrapEnsemble(generator, 3)

    textbook = GLMRainfall.textbook()
    halved = Scenario(ensemble(textbook) if inside else textbook, rain_factor=0.5)
    dry = quote(halved if inside else ensemble(halved), 1)
    assert dry.expected_payout == pytest.approx(quote(ensemble(textbook), 2).expected_payout)
    assert dry.scenario == "rain × 0.5" and dry.n_refits == 3
    assert dry.checks.failures == quote(ensemble(textbook), 1).checks.failures


def test_part_of_a_year_and_a_model_calendar():
    xarray = pytest.importorskip("xarray")
    record = known_record(("prcp",))["prcp"]
    dates = xarray.date_range("1990", periods=len(record), calendar="360_day", use_cftime=True)
    for rain in (record[record.index.month.isin([11, 12, 1, 2])], record.set_axis(dates)):
        before, after = pair(Scenario(Known().fit(rain), 0, {2: 0.5}, 1.1), 300)
        february = np.asarray(before.index.month) == 2
        assert after[february].sum() / before[february].sum() == pytest.approx(0.5, abs=0.01)
        assert ratio(wettest_day, before, after) == pytest.approx(1.1, abs=0.015)


def test_a_stress_test_shares_its_weather_for_any_n_jobs():
    grid = {"warming": [0, 3], "rain_factor": [0.8, 1]}
    outcomes = {"rain": Total("prcp"), "heat": lambda weather: weather["tmax"].mean()}
    result = stress_test(known(), grid, outcomes, n_years=20, random_state=3)
    assert result.index.names == list(grid) and list(result) == list(outcomes)
    weather = known().sample(20, random_state=3)
    assert_allclose(result["rain"], np.tile([0.8, 1], 2) * weather["prcp"].sum() / 20)
    assert_allclose(result["heat"], np.repeat([0, 3], 2) + weather["tmax"].mean())
    with pytest.importorskip("joblib").parallel_config("threading"):
        assert stress_test(known(), grid, outcomes, n_years=20, random_state=3, n_jobs=2).equals(
            result
        )


def test_a_stress_test_by_site_by_year_and_by_month():
    generator = known(("prcp", "a"), ("prcp", "b"), ("tmax", "a"))
    grid = {"rain_factor": {"today": 1, "dry July": {7: 0.5}}, "wet_day_factor": 1}
    options = {"period": ("07-01", "07-31"), "n_years": 5, "random_state": 0}
    years = stress_test(generator, grid, MaxTotal("prcp"), statistic=None, **options)
    assert list(years) == [("MaxTotal", "a"), ("MaxTotal", "b")] and len(years) == 10
    assert_allclose(years.loc["dry July"], years.loc["today"] / 2)
    worst = stress_test(generator, grid, MaxTotal("prcp"), statistic=np.max, **options)
    assert_allclose(worst.loc["today"].iloc[0], years.loc["today"].max())
    free = stress_test(generator, {"extreme_factor": [None, 1.2]}, MaxTotal("prcp"), **options)
    assert (free.iloc[1] > free.iloc[0]).all()


@pytest.mark.parametrize(
    ("grid", "outcome", "message"),
    [
        ({"heat": [1]}, Total("prcp"), "some of the keys"),
        ({"warming": []}, Total("prcp"), "list of numbers"),
        ({"rain_factor": {7: 0.5}}, Total("prcp"), "by their names"),
        ({"warming": [1]}, Total, "outcome must be an index"),
        ({"warming": [1]}, lambda weather: None, "must return a number"),
    ],
)
def test_a_bad_stress_test_is_refused(grid, outcome, message):
    with pytest.raises(ValueError, match=message):
        stress_test(known(), grid, outcome, n_years=2)
    with pytest.raises(NotFittedError):
        stress_test(BartlettLewis(), grid, outcome)
