"""What must change nothing but labels and scale, and scikit-learn's routing and back ends."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import cross_validate

from skcopula import weather
from skcopula.weather import (
    BootstrapEnsemble,
    GLMRainfall,
    PosteriorEnsemble,
    Scenario,
    SpaceTimeStorms,
    check_simulation,
)
from skcopula.weather.base import BaseGenerator
from tests.weather.helpers import FORT_COLLINS, GENERATORS, record_for

pytestmark = pytest.mark.usefixtures("short_pilots")
SINGLE = {name: each for name, each in GENERATORS.items() if name != "BootstrapEnsemble"}
CASES = SINGLE | {
    f"ensemble of {name}": BootstrapEnsemble(each, 2, random_state=0)
    for name, each in SINGLE.items()
}
CASES["PosteriorEnsemble"] = PosteriorEnsemble(GLMRainfall.textbook(1), 2, random_state=0)
CASES["Scenario"] = Scenario(GLMRainfall.textbook(1), rain_factor=0.9, extreme_factor=1.1)
every_case = pytest.mark.parametrize("generator", CASES.values(), ids=CASES)


def gappy_record(generator):
    """Return eight years with gaps: single days, a stretch, and both ends."""
    record = pd.DataFrame(record_for(getattr(generator, "generator", generator), "1992"))
    gaps = np.random.default_rng(0).random(len(record)) < 0.03
    gaps[:40] = gaps[1000:1200] = gaps[-400:] = True
    return record[~gaps].reindex(record.index)


@cache
def usual_fit(generator):
    return clone(generator).fit(gappy_record(generator))


def draws(model):
    return model.sample(12, random_state=0)


def test_every_generator_is_covered():
    classes = (getattr(weather, name) for name in weather.__all__)
    public = {c.__name__ for c in classes if isinstance(c, type) and issubclass(c, BaseGenerator)}
    assert public == {*GENERATORS, "PosteriorEnsemble", "Scenario", "SpaceTimeStorms"}


def test_storms_in_space_are_the_same_in_any_unit_and_row_order():
    rain = FORT_COLLINS["prcp"]["1994":]
    record = pd.DataFrame(
        {"a": rain, "b": 0.7 * rain + 0.3 * rain.shift(fill_value=0) * (rain > 0)}
    )
    sites = pd.DataFrame({"lon": [-105.0, -105.2], "lat": [40.5, 40.6]}, ["a", "b"])
    one, other = (
        draws(SpaceTimeStorms().fit(X, sites=sites)) for X in (record, record[::-1] / 25.4)
    )
    assert np.isclose(25.4 * other, one, rtol=1e-2).mean() > 0.999


@every_case
def test_gaps_order_zone_and_hour_change_only_the_labels(generator):
    def relabel(dates):
        return (dates + pd.Timedelta(hours=9)).tz_localize("Australia/Sydney")

    record, model = gappy_record(generator), usual_fit(generator)
    shuffled = record.dropna().sample(frac=1, random_state=0)
    other = shuffled.set_axis(relabel(shuffled.index))
    refit = clone(generator).fit(other)
    found, expected = draws(refit), draws(model)
    assert_array_equal(found, expected)
    assert found.index.equals(relabel(expected.index).as_unit("s"))
    if hasattr(model, "score"):
        assert refit.score(other) == pytest.approx(model.score(record))


@every_case
def test_units_change_only_the_scale(generator):
    record = gappy_record(generator)
    expected, n = draws(usual_fit(generator)), record.shape[1]
    for scale, shift in [
        ([1 / 25.4, 1.8, 1.8], [0, 32, 32]),  # inches and °F
        ([1 / 86_400, 1, 1], [0, 273.15, 273.15]),  # kg m⁻² s⁻¹ and K
    ]:
        simulated = draws(clone(generator).fit(record * scale[:n] + shift[:n]))
        assert_allclose((simulated - shift[:n]) / scale[:n], expected, rtol=1e-3, atol=1e-3)


def test_each_site_may_have_its_own_unit():
    rain = FORT_COLLINS["prcp"]
    sites = pd.DataFrame({"a": rain, "b": (rain + rain.shift(fill_value=0)) * (rain > 0.5)})
    for generator in (GLMRainfall(), GENERATORS["HMMRainfall"]):
        one, other = (draws(clone(generator).fit(sites * [k, 1])) for k in (1, 1e-5))
        assert np.isclose(other / [1e-5, 1], one, rtol=1e-2).mean() > 0.999


def test_checks_give_the_same_verdict_in_any_unit():
    rain = FORT_COLLINS["prcp"]
    one, other = (
        check_simulation(GLMRainfall.textbook(), k * rain, n_simulations=40, random_state=0).table
        for k in (1, 1e-9)
    )
    columns = ["z", "pvalue", "adjusted_pvalue"]
    assert_allclose(other[columns], one[columns], atol=1e-4)


@pytest.mark.parametrize("generator", GENERATORS.values(), ids=GENERATORS)
def test_the_record_is_not_metadata(generator):
    routing = generator.get_metadata_routing()
    for method in ("fit", "score", "predict", "predict_proba"):
        assert "record" not in getattr(routing, method).requests
    assert set(routing.fit.requests) == {"covariates", "sample_weight", "sites"}


def test_weights_are_routed_to_a_generator():
    rain = FORT_COLLINS["prcp"]
    with config_context(enable_metadata_routing=True):
        model = GLMRainfall.textbook().set_fit_request(sample_weight=True)
        params = {"sample_weight": np.full(len(rain), 2.0)}
        fits = cross_validate(model, rain, cv=2, params=params, return_estimator=True)["estimator"]
    assert sum(fit.n_obs_ for fit in fits) == pytest.approx(2 * len(rain), abs=6)


@pytest.mark.parametrize("name", SINGLE)
def test_ensembles_are_the_same_on_the_multiprocessing_back_end(name):
    serial = CASES[f"ensemble of {name}"]
    with parallel_config("multiprocessing"):
        ensemble = clone(serial).set_params(n_jobs=2).fit(gappy_record(serial))
    assert_array_equal(draws(ensemble), draws(usual_fit(serial)))
