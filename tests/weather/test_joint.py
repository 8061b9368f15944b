import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

from skcopula.datasets import load_fort_collins
from skcopula.weather import BootstrapEnsemble, GLMRainfall, KNNWeather, WeatherGenerator
from tests.benchmarks import study_generators as study
from tests.helpers import reloaded
from tests.weather.helpers import markov_rain

QUICK = GLMRainfall.textbook(harmonics=1)


@pytest.fixture(scope="module")
def record():
    return load_fort_collins()["1950":]


@pytest.fixture(scope="module")
def model(record):
    return WeatherGenerator().fit(record)


@pytest.fixture(scope="module")
def simulated(model):
    return model.sample(1500, random_state=0)


def describe(weather):
    anomaly = weather - weather.groupby(weather.index.month).transform("mean")
    tmax, wet = anomaly["tmax"], weather["prcp"] > 0
    return {
        "sd": tmax.std(),
        "persistence": tmax.autocorr(),
        "with tmin": tmax.corr(anomaly["tmin"]),
        "day after rain": tmax.shift(-1)[wet].mean(),
        "day before rain": tmax.shift(1)[wet].mean(),
        "heavy rain": tmax[weather["prcp"] > 8].mean(),
        "sd of range": (weather["tmax"] - weather["tmin"]).std(),
    }


def test_temperature_and_rain_go_together_as_in_the_record(record, simulated):
    assert list(simulated.columns) == list(record.columns) and simulated.notna().all().all()
    assert (simulated["tmin"] <= simulated["tmax"]).all()
    assert not study.misses(study.compare_temperature(record, simulated, "tmax"), record)
    assert describe(simulated) == pytest.approx(describe(record), rel=0.1)
    assert simulated["tmax"].max() < record["tmax"].max() + 8


def test_the_thresholds_hold_at_every_station(shared):
    paths = sorted((shared / "data" / "daily").glob("*.csv"))
    table = study.study_temperature(WeatherGenerator(), paths, n_years=1500)
    # A contrast of a tenth of a degree is lost in noise, and so is a ratio to it.
    faint = table["observed_contrast"].abs() < 0.2
    assert not "".join(table["misses"][~faint])
    assert set(table["misses"][faint]) <= {"", "wet_dry_contrast"}


def test_a_seasonal_copula_a_trend_and_the_density_are_recovered():
    rain = markov_rain(40)
    rng, wet = np.random.default_rng(1), rain > 0
    rho = 0.5 * np.cos(2 * np.pi * rain.index.day_of_year.to_numpy() / 365) * wet
    size = stats.norm.ppf(rain[wet].rank() / (wet.sum() + 1))
    size = pd.Series(size, rain.index[wet]).reindex(rain.index, fill_value=0)
    free = signal.lfilter([0.8], [1, -0.6], rng.standard_normal(len(rain)))
    year = pd.Series(rain.index.year, rain.index, name="year")
    tmax = 20 - 2 * wet + 0.05 * (year - 1970) + 3 * (rho * size + np.sqrt(1 - rho**2) * free)
    record = pd.DataFrame({"t": tmax, "rr": rain})
    model = WeatherGenerator("rr", rain_generator=QUICK, harmonics=1).fit(record, covariates=year)
    found = model.rain_correlation_["t"]
    assert found[["Jan", "Jul"]].tolist() == pytest.approx([0.48, -0.48], abs=0.07)
    early, late = (model.sample(99, covariates={"year": y}, random_state=0) for y in (1950, 2030))
    assert (late - early)["t"].mean() == pytest.approx(4, abs=0.8)
    entropy = np.mean(np.log(3 * 0.8 * np.sqrt(1 - rho**2))) + stats.norm.entropy()
    of_rain = model.rain_generator_.score(record["rr"], covariates=year)
    assert model.score(record, covariates=year) - of_rain == pytest.approx(-entropy, abs=0.025)


def test_a_trend_does_not_pass_for_persistence():
    rain = markov_rain(30)
    noise = signal.lfilter([0.8], [1, -0.6], np.random.default_rng(1).standard_normal(len(rain)))
    record = rain.to_frame().assign(tmax=2 * noise + np.linspace(0, 6, len(rain)))
    model = WeatherGenerator(rain_generator=QUICK, harmonics=1).fit(record)
    simulated = model.sample(300, random_state=0)["tmax"]
    assert simulated.diff().std() == pytest.approx(record["tmax"].diff().std(), rel=0.1)


def test_gaps_column_order_and_other_units(record):
    gappy = record["1985":][["tmin", "prcp", "tmax"]]
    gappy = gappy.mask(np.random.default_rng(0).random(gappy.shape) < 0.05)
    kelvin = gappy + np.array([273.15, 0, 273.15])
    one, other = (WeatherGenerator(rain_generator=QUICK).fit(x) for x in (gappy, kelvin))
    simulated = one.sample(200, random_state=0)
    assert (simulated["tmin"] <= simulated["tmax"]).all()
    np.testing.assert_allclose(simulated.mean(), gappy.mean(), atol=0.25)
    shifts = other.sample(200, random_state=0) - simulated
    np.testing.assert_allclose(shifts - [273.15, 0, 273.15], 0, atol=1e-3)


def test_saved_models_and_ensembles(record, model):
    copy = reloaded(model)
    assert copy.sample(random_state=0).equals(model.sample(random_state=0))
    assert np.nansum(copy.score_samples(record)) == pytest.approx(model.loglik_)
    assert "Copula correlation" in str(copy.summary())
    ensemble = BootstrapEnsemble(WeatherGenerator(rain_generator=QUICK), 3, random_state=0)
    simulated = reloaded(ensemble.fit(record["1988":])).sample(100, random_state=0)
    np.testing.assert_allclose(simulated.mean(), record["1988":].mean(), atol=0.5)
    assert len({each.rain_generator_.loglik_ for each in ensemble.estimators_}) == 3


def test_any_generator_may_supply_the_rain(record):
    model = WeatherGenerator(rain_generator=KNNWeather()).fit(record["1990":])
    simulated = model.sample(100, random_state=0)
    np.testing.assert_allclose(simulated.mean(), record["1990":].mean(), atol=0.4)
    assert not hasattr(model, "score")


def test_bad_input_is_named(record):
    for generator, data, message in [
        (WeatherGenerator("rain"), record, "no column 'rain'"),
        (WeatherGenerator(), record["prcp"], "GLMRainfall"),
        (WeatherGenerator(), record.assign(heat=record["tmax"]), "'heat' repeats 'tmax'"),
        (WeatherGenerator(), record.assign(tmin=10 + record["prcp"]), "high and low"),
        (WeatherGenerator(rain_generator="glm"), record, "rain_generator"),
        (WeatherGenerator(order=0), record, "order"),
        (WeatherGenerator(), record.assign(tmin=record["tmin"][:"1950-06"]), "'tmin'.*July"),
        (WeatherGenerator(), record["1990":].assign(tmin=record["tmin"][::2]), "has 0 days"),
    ]:
        with pytest.raises(ValueError, match=message):
            generator.fit(data)
