"""Probabilities and return periods of generators, against counts in a long sample."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from skcopula.weather import BartlettLewis, GLMRainfall, Scenario
from tests.weather.helpers import FORT_COLLINS, GENERATORS, markov_rain, record_for

pytestmark = pytest.mark.usefixtures("short_pilots")
RAIN = FORT_COLLINS["prcp"]
COUNTED = {"n_refits": 0, "random_state": 1}  # so that the error is that of the count alone


def assert_counted(estimate, count):
    assert 0 < estimate.std_error < 0.04 * count
    assert abs(estimate.value - count) < 5 * estimate.std_error


@pytest.mark.parametrize("generator", GENERATORS.values(), ids=GENERATORS)
def test_events_are_as_frequent_as_in_a_sample(generator):
    model = clone(generator).fit(record_for(generator))
    sample = pd.DataFrame(model.sample(1000, random_state=0))
    below = {"tmax": 20} if "tmax" in sample else {}
    hits = (sample["prcp"] > 5) & (sample.get("tmax", 0) <= 20)
    event = {"above": {"prcp": 5}, "below": below, "n_samples": 300_000, **COUNTED}
    spring = hits[hits.index.month.isin([4, 5])]
    assert_counted(model.probability(**event, months=[4, 5]), spring.mean())
    assert_counted(model.return_period(**event), 1000 / hits.sum())


def test_sites_combine_by_and_or_and_condition():
    near = RAIN * np.random.default_rng(0).lognormal(0, 0.5, len(RAIN))
    model = GLMRainfall.textbook().fit(pd.DataFrame({"town": RAIN, "farm": near}))
    town, farm = (model.sample(1500, random_state=0) > 10).to_numpy().T
    both, options = {"town": 10, "farm": 10}, {"n_samples": 400_000, **COUNTED}
    assert_counted(model.probability(both, **options), np.mean(town & farm))
    assert_counted(model.probability(both, kind="or", **options), np.mean(town | farm))
    given = model.probability({"farm": 10}, given_above={"town": 10}, **options)
    assert_counted(given, farm[town].mean())
    either, kendall, together = (
        model.return_period(both, kind=kind, **options).value for kind in ("or", "kendall", "and")
    )
    assert either < kendall < together


def test_a_year_of_a_seasonal_record_has_only_its_season():
    model = GLMRainfall.textbook().fit(RAIN[~RAIN.index.month.isin(range(5, 10))].rename(None))
    hits = model.sample(3000, random_state=0) > 5
    assert_counted(model.probability({0: 5}, **COUNTED), hits.mean())
    period = model.return_period({0: 5}, months=[4, 5], **COUNTED)
    assert_counted(period, 3000 / hits[hits.index.month == 4].sum())
    with pytest.raises(ValueError, match="no rows in the months"):
        model.probability({0: 5}, months=[7])


def test_hours_are_the_rows_of_an_hourly_generator():
    hourly = BartlettLewis().fit(RAIN).sample(8, step="1h", random_state=0)
    model = BartlettLewis().fit(hourly)
    hits = model.sample(300, random_state=0) > 1
    period = model.return_period({"prcp": 1}, **COUNTED)
    assert period.rows_per_year == pytest.approx(8766, abs=1)
    assert_counted(period, 300 / hits.sum())


def test_covariates_come_from_the_recorded_years():
    index = pd.Series(np.arange(20) % 2, pd.date_range("1950", periods=20, freq="YS"), name="oni")
    rain = markov_rain(20, shift=np.repeat(index.to_numpy(), 365 + index.index.is_leap_year))
    model = GLMRainfall.textbook().fit(rain, covariates=index)
    wet = model.sample(3000, random_state=0) > 0
    assert_counted(model.probability({"prcp": 0}, **COUNTED), wet.mean())
    with pytest.raises(ValueError, match="start does not set the covariates"):
        model.probability({"prcp": 0}, start="2050")


@pytest.mark.parametrize("kept", [1.0, 0.25])
def test_the_error_of_a_share_of_independent_days_is_binomial(kept):
    rng, dates = np.random.default_rng(0), pd.date_range("1990", "1999-12-31")
    rain = pd.Series((rng.random(len(dates)) < 0.3) * rng.exponential(5, len(dates)), dates)
    rain = rain.where((dates.year == 1990) | (dates >= dates[int(len(dates) * (1.1 - kept))]))
    model = GLMRainfall.textbook(harmonics=0).fit(rain)
    estimate = model.probability({0: 0}, n_samples=100_000, n_refits=60, random_state=0)
    model.fit(RAIN)  # the interval is still that of the earlier fit
    expected = np.sqrt(0.3 * 0.7 / rain.count())
    assert estimate.std_error == pytest.approx(expected, rel=0.3)
    assert estimate.upper - estimate.lower == pytest.approx(4 * expected, rel=0.3)
    assert "uncertainty of the fit, from 60 refits" in estimate.covers


def assert_wider_with_refits(model, above):
    options = {"n_samples": 20_000, "random_state": 0}
    counted, refitted = (model.probability(above, n_refits=n, **options) for n in (0, 4))
    assert refitted.value == counted.value
    assert 1.2 * counted.std_error < refitted.std_error < 0.3 * counted.value


@pytest.mark.parametrize("generator", GENERATORS.values(), ids=GENERATORS)
def test_every_generator_covers_its_fit(generator):
    record = record_for(generator)
    spring = record[record.index.month.isin([4, 5])]  # two months are quick to fit
    assert_wider_with_refits(clone(generator).fit(spring), {"prcp": 5})


def test_points_scenarios_seasons_and_covariates_cover_their_fit():
    town = RAIN["1995":][lambda rain: ~rain.index.month.isin([1, 2])]
    hill = town * np.random.default_rng(0).lognormal(0, 0.5, len(town))
    record = pd.DataFrame({"town": town, "hill": hill, "year": town.index.year})
    sites = pd.DataFrame({"lon": [0, 0.2, 0.1], "lat": 40.0}, ["town", "hill", "farm"])
    model = GLMRainfall.textbook(harmonics=1).fit(record, covariates="year", sites=sites)
    assert_wider_with_refits(Scenario(model.at(sites[2:]), rain_factor=0.8), {"farm": 5})


def test_bad_questions_are_refused():
    with pytest.raises(NotFittedError):
        GLMRainfall().probability({"prcp": 1})
    model = GLMRainfall.textbook().fit(RAIN)
    with pytest.raises(ValueError, match="tmax"):
        model.probability({"tmax": 30})
    with pytest.raises(MemoryError):
        model.probability({"prcp": 1}, n_samples=10**14)
