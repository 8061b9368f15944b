"""Records that are not what a generator takes them for, and honest ones that look odd."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from skcopula.datasets import load_fort_collins
from skcopula.weather import (
    BartlettLewis,
    GLMRainfall,
    HMMRainfall,
    KNNWeather,
    WeatherGenerator,
    check_simulation,
)
from skcopula.weather.base import BaseGenerator
from tests.benchmarks.study_generators import read_record
from tests.weather.helpers import GENERATORS, markov_rain, record_for

pytestmark = pytest.mark.usefixtures("short_pilots")
every_generator = pytest.mark.parametrize("generator", GENERATORS.values(), ids=GENERATORS)
WEATHER = load_fort_collins()["1970":]
RAIN, YEAR = WEATHER["prcp"], WEATHER.index.year
CHANCE = np.random.default_rng(0).random(len(RAIN))
CLOUD = np.random.default_rng(1).normal(size=len(RAIN))
SUNSHINE = (WEATHER["tmax"] / 5 + 2.5 * CLOUD - 3 * (RAIN > 0) + 3).clip(0).round(1)


class Reader(BaseGenerator):
    """Reads a record as every generator does, and fits nothing."""

    _takes_parts_of_days = True

    def _fit(self, record):
        pass


def with_rain(generator, rain):
    record = record_for(generator, "1970")
    return rain if record.ndim == 1 else record.assign(prcp=rain)


@cache
def usual_fit(generator):
    return clone(generator).fit(record_for(generator))


def by_year(series):
    return series.groupby(series.index.year)


@every_generator
def test_only_the_rainy_days_are_refused(generator):
    record = record_for(generator, "1970")
    for other in (record[RAIN > 0], with_rain(generator, RAIN.where(RAIN > 0))):
        with pytest.raises(ValueError, match="only the rainy days"):
            clone(generator).fit(other)


def test_only_the_rainy_days_of_a_wet_climate_are_refused():
    rain = markov_rain(10, shift=1.5)
    with pytest.raises(ValueError, match="only the rainy days"):
        GLMRainfall().fit(rain[rain > 0])


@pytest.mark.parametrize("generator", [GLMRainfall(), HMMRainfall()], ids=["glm", "hmm"])
@pytest.mark.parametrize(
    "column",
    [
        WEATHER["tmax"] + 273.15,
        WEATHER["tmax"],
        WEATHER["tmin"].clip(0),
        SUNSHINE,
        RAIN.ewm(halflife=5).mean(),
        by_year(RAIN).cumsum(),
    ],
    ids=["kelvin", "celsius", "degree days", "sunshine", "flow", "running total"],
)
def test_another_variable_is_not_taken_for_rain(generator, column):
    for record in (column.rename("x"), RAIN.to_frame().assign(x=column)):
        with pytest.raises(ValueError, match=r"'x' is not rain|'x' is -.*not rain"):
            generator.fit(record)


@pytest.mark.parametrize(("rule", "cycle"), [("W", "week"), ("ME", "month"), ("SMS", "month")])
def test_totals_with_zeros_between_them_are_refused(rule, cycle):
    with pytest.raises(ValueError, match=f"only a few days of the {cycle}"):
        GLMRainfall().fit(RAIN.resample(rule).sum().asfreq("D", fill_value=0))


def test_a_change_of_gauge_that_spoils_the_wet_days_is_reported():
    with pytest.warns(UserWarning, match="is wet on 10% of days, but its simulations"):
        GLMRainfall().fit(RAIN.mask((YEAR < 1992) & (RAIN < 8), 0.0))


@every_generator
def test_years_filled_with_zeros_are_refused(generator):
    filled = RAIN.mask((YEAR >= 1980) & (YEAR <= 1982), 0.0)
    with pytest.raises(ValueError, match=r"'prcp' is 0 from 1979-12-.* to 1983-.*filled"):
        clone(generator).fit(with_rain(generator, filled))


@pytest.mark.parametrize(
    "filled",
    [
        YEAR == 1970,
        YEAR == 1999,
        YEAR % 2 == 0,
        YEAR > 1975,
        (YEAR % 10 == 0) & (RAIN.index.month > 5),
    ],
    ids=["first", "last", "every other", "most", "parts of three"],
)
def test_zeros_are_found_wherever_they_fill_a_gap(filled):
    with pytest.raises(ValueError, match="filled with zeros"):
        Reader().fit(RAIN.mask(filled, 0.0))
    Reader().fit(RAIN.mask(filled, 0.0), sample_weight=~filled)


def test_a_temperature_filled_with_zeros_is_refused_but_snow_is_not():
    with pytest.raises(ValueError, match="'tmax' is 0 from 1980-01-01 to 1980-12-31"):
        WeatherGenerator().fit(WEATHER.assign(tmax=WEATHER["tmax"].mask(YEAR == 1980, 0.0)))
    KNNWeather().fit(WEATHER.assign(snow=(-WEATHER["tmin"]).rolling(9, 1).mean().clip(0)))


@pytest.mark.parametrize(
    "blank",
    [
        (RAIN == 0) & (YEAR >= 1990),
        (RAIN == 0) & (YEAR // 2 == 990),
        (RAIN == 0) & (CHANCE < 0.3),
        (RAIN > 0) & (CHANCE < 0.3),
    ],
    ids=["dry days of ten years", "of two years", "some dry days", "some wet days"],
)
def test_gaps_that_depend_on_the_rain_are_refused(blank):
    for record in (RAIN.mask(blank), RAIN[~blank]):
        with pytest.raises(ValueError, match=r"'prcp' are not at random"):
            GLMRainfall().fit(record)


@every_generator
def test_kyotos_blank_dry_days_are_refused(shared, generator):
    rain = read_record(shared / "data" / "other" / "kyoto_blank_dry_days.csv")["prcp"]
    record = rain.to_frame().assign(tmax=np.resize(WEATHER["tmax"], len(rain)))
    with pytest.raises(ValueError, match="only the rainy days"):
        Reader().fit(rain["1995":"1999"])
    with pytest.raises(ValueError, match=r"not at random.*1990-.* and 200[34]-.*fill them with 0"):
        clone(generator).fit(record if record_for(generator).ndim == 2 else rain)


def test_gaps_at_random_and_deserts_are_accepted():
    rng = np.random.default_rng(0)
    for share in (0.02, 0.2, 0.5):
        for length in (1, 5, 100):
            gaps = (rng.random(len(RAIN)) < share).repeat(length)[: len(RAIN)]
            assert not Reader().fit(RAIN.mask(gaps)).drizzle_.any()
    for seed, shift in enumerate([-5.5, -4.5, -3.5, -2.5]):
        years = rng.normal(shift, 1, 40).repeat(366)[: 40 * 365 + 10]
        assert not Reader().fit(markov_rain(40, seed, years)).drizzle_.any()


def test_no_real_record_is_refused_or_changed(shared):
    data = shared / "data"
    records = [read_record(path)["prcp"] for path in (data / "daily").glob("*.csv")]
    networks = [
        read_record(data / "other" / "campania_prcp.csv"),
        read_record(data / "networks" / "north_of_france.csv"),
        pd.read_csv(
            data / "networks" / "trentino.csv", header=[0, 1], index_col=0, parse_dates=True
        )["prcp"],
    ]
    records += [*networks, *(network.mean(axis=1) for network in networks)]
    records += [pd.read_csv(data / "other" / "elmdon_hourly.csv", index_col=0, parse_dates=True)]
    for record in records:
        year = record.index.year
        for part in (record, record[year > year[-1] - 10], record[record.index.month < 7]):
            assert not Reader().fit(part).drizzle_.any()


@every_generator
def test_rounding_noise_gives_the_clean_result(generator):
    record = record_for(generator)
    rain = pd.DataFrame(record)["prcp"]
    expected = usual_fit(generator).sample(3, random_state=0)
    for noisy in (rain.mask(rain.index == (rain == 0).idxmax(), -1e-9), rain.clip(1e-15)):
        model = clone(generator).fit(noisy if record.ndim == 1 else record.assign(prcp=noisy))
        assert_array_equal(model.sample(3, random_state=0), expected)


@every_generator
@pytest.mark.parametrize("code", [999, -999.99, 99999, -32768, 1e20, 9.96921e36, -9.9])
def test_a_code_is_named(generator, code):
    coded = RAIN.mask((RAIN.index >= "1980-03-01") & (RAIN.index < "1980-06-09"), code)
    with pytest.raises(ValueError, match=r"'prcp' is .* 1980-03-01"):
        clone(generator).fit(with_rain(generator, coded))


def test_a_code_in_a_covariate_and_a_slip_in_a_temperature_are_named():
    months = pd.date_range("1970", "1999-12", freq="MS")
    enso = pd.Series(CLOUD[: len(months)], months, name="oni").mask(months == "1980-03", -9.9)
    with pytest.raises(ValueError, match=r"'oni' is -9\.9 on 1980-03"):
        GLMRainfall().fit(RAIN, covariates=enso)
    slipped = WEATHER["1990":].copy()
    slipped.loc["1995-07-04", "tmax"] = 310
    with pytest.raises(ValueError, match="'tmax' is 310 on 1995-07-04"):
        WeatherGenerator().fit(slipped)


@every_generator
def test_the_na_of_r_is_a_gap(generator):
    record = pd.DataFrame(record_for(generator))
    record = record.reindex(pd.date_range(record.index[0], periods=len(record) + 1))
    values = record.to_numpy(copy=True)
    values.view(np.uint64)[-1] = 0x7FF00000000007A2
    model = clone(generator).fit(pd.DataFrame(values, record.index, record.columns))
    expected = pd.DataFrame(usual_fit(generator).sample(random_state=0))
    assert_array_equal(model.sample(random_state=0), expected)


@every_generator
def test_drizzle_leaves_the_storms_as_they_are(generator):
    drizzly = RAIN + np.random.default_rng(0).lognormal(-6, 2, len(RAIN))
    model = clone(generator).fit(with_rain(generator, drizzly))
    simulated = pd.DataFrame(model.sample(600, random_state=0))["prcp"]
    assert by_year(simulated).max().mean() == pytest.approx(by_year(RAIN).max().mean(), rel=0.2)
    assert simulated.mean() == pytest.approx(drizzly.mean(), rel=0.05)
    assert (simulated > 1).mean() == pytest.approx((drizzly > 1).mean(), abs=0.025)
    assert "drizzle up to 0.19" in str(model.summary())


def test_checks_read_drizzle_as_the_generator_does():
    drizzly = RAIN + np.random.default_rng(0).lognormal(-6, 2, len(RAIN))
    failures = check_simulation(GLMRainfall(), drizzly, n_simulations=60, random_state=0).failures
    assert not {"wet days", "annual maxima"} & set(failures)


def test_a_short_column_does_not_cost_the_others_their_years():
    record = WEATHER.assign(tmin=WEATHER["tmin"]["1997":])
    simulated = KNNWeather().fit(record).sample(1500, random_state=0)
    assert by_year(simulated["prcp"]).sum().mean() == pytest.approx(407, rel=0.03)
    assert simulated["tmax"].mean() == pytest.approx(WEATHER["tmax"].mean(), abs=0.2)
    assert simulated["tmin"].mean() == pytest.approx(record["tmin"].mean(), abs=0.7)
    assert (simulated["tmin"] <= simulated["tmax"]).all()
    ours, theirs = (x - x.groupby(x.index.month).transform("mean") for x in (simulated, WEATHER))
    assert_allclose(ours.corr(), theirs.corr(), atol=0.12)
    assert ours["tmin"].autocorr() == pytest.approx(theirs["tmin"].autocorr(), abs=0.2)


@pytest.mark.parametrize("generator", [GLMRainfall(), HMMRainfall(2)], ids=["glm", "hmm"])
def test_gauges_that_never_overlap_are_refused(generator):
    gauges = pd.DataFrame({"old": RAIN[:"1984"], "new": RAIN["1985":]})
    with pytest.raises(ValueError, match="'old' and 'new' overlap on only 0 days"):
        generator.fit(gauges)


def test_a_third_gauge_links_two_that_never_overlap():
    gauges = pd.DataFrame(
        {"old": RAIN[:"1984"], "new": RAIN["1985":], "all": RAIN * (CHANCE < 0.9)}
    )
    simulated = GLMRainfall.textbook().fit(gauges).sample(30, random_state=0)
    assert np.sign(simulated).corr().loc["old", "new"] > 0.7


@pytest.mark.parametrize("generator", [WeatherGenerator(), KNNWeather(perturbation=0.3)], ids=str)
@pytest.mark.parametrize("others", [[], ["tmax"]])
def test_bounded_variables_keep_their_bounds_and_masses(generator, others):
    humidity = (70 + 14 * CLOUD + 25 * (RAIN > 0)).clip(upper=100)
    wind = pd.Series(np.random.default_rng(2).gamma(2, 1.5, len(RAIN)), RAIN.index)
    for column, low, high in [(SUNSHINE, 0, np.inf), (humidity, 0, 100), (wind, 0, np.inf)]:
        record = WEATHER[["prcp", *others]].assign(x=column)
        simulated = clone(generator).fit(record).sample(200, random_state=0)
        assert simulated["x"].between(low, high).all()
        on_bound = column.isin([low, high]).mean()
        assert simulated["x"].isin([low, high]).mean() == pytest.approx(on_bound, rel=0.2)
        assert_allclose(simulated.mean(), record.mean(), rtol=0.06)


def test_the_summary_says_how_the_record_was_read():
    line = "Record: steps of 1 day from 1970-01-01 to 1999-12-31; prcp: positive, with a mass at 0"
    model = BartlettLewis().fit(RAIN)
    assert line in str(model.summary()) and model.supports_[0].zero_mass
