from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.preprocessing import FunctionTransformer

from skcopula import (
    ARMAFilter,
    EmpiricalCDF,
    ParametricCDF,
    RotatedCopula,
    SeasonalScaler,
    make_copula_pipeline,
)
from skcopula.datasets import load_fort_collins
from tests.pipeline.models import autoregressive

MONTHS = pd.Series(
    np.random.default_rng(0).normal(size=240),
    pd.date_range("2000", periods=240, freq="MS"),
    name="t",
)


@pytest.fixture(scope="module")
def normal():
    """A step that turns the values round leaves them normal, but their levels must be simulated."""
    turn = FunctionTransformer(np.negative, np.negative)
    return make_copula_pipeline(turn, ParametricCDF(stats.norm())).fit(MONTHS)


def test_levels_of_independent_rows_are_exact():
    gev, periods = stats.genextreme(-0.2, 30, 8), np.array([1.5, 10, 100, 1000])
    years = pd.Series(gev.rvs(60, random_state=0), pd.date_range("1950", periods=60, freq="YS"))
    annual = make_copula_pipeline(ParametricCDF(gev)).fit(years).simulate_extremes(n_refits=0)
    assert_allclose(annual.return_levels(periods).value, gev.isf(1 / periods))
    assert_allclose(annual.return_levels(periods, "min").value, gev.ppf(1 / periods))
    assert "exact" in str(annual.summary())
    monthly = make_copula_pipeline(ParametricCDF(stats.norm())).fit(MONTHS).simulate_extremes()
    levels = stats.norm.ppf((1 - 1 / periods) ** (1 / 12))
    assert_allclose(monthly.return_levels(periods).value, levels)


@pytest.mark.parametrize("kind", ["min", "max"])
def test_exact_levels_of_events_are_those_of_the_simulated_years(kind):
    rng = np.random.default_rng(0)
    dates = pd.Timestamp("1950") + pd.to_timedelta(np.sort(rng.choice(22_000, 70, False)), "D")
    storms = pd.DataFrame(rng.gamma(3, 10, (70, 2)), dates, ["a", "b"])
    model = make_copula_pipeline(ParametricCDF("gamma"), RotatedCopula()).fit(storms)
    extremes = model.simulate_extremes(n_paths=100_000, n_refits=0, random_state=0)
    for (column, period), level in extremes.return_levels([2, 10, 50], kind).value.items():
        passed = extremes.maxima > level if kind == "max" else extremes.minima < level
        assert passed[column].mean() == pytest.approx(1 / period, rel=0.07)
    assert np.isinf(extremes.return_levels(1.1, kind).value).all()  # a third of years have none


def test_extremes_of_twelve_normals(normal):
    extremes = normal.simulate_extremes(n_paths=100_000, n_refits=0, random_state=0)
    assert extremes.horizon == 12
    chance = extremes.probability(below={"t": [-2, -3]}, level=0.999)
    truth = 1 - stats.norm.cdf([2, 3]) ** 12
    assert (chance.lower < truth).all() and (truth < chance.upper).all()
    assert "(99.9% interval [" in repr(chance) and repr(deepcopy(chance)) == repr(chance)
    assert "(95% interval " in repr(extremes.probability(below={"t": -2}))
    levels = stats.norm.ppf((1 - 1 / np.array([2, 10, 50, 100])) ** (1 / 12))
    assert_allclose(extremes.return_levels().value, levels, atol=0.03)
    assert_allclose(extremes.return_levels(kind="min").value, -levels, atol=0.03)
    assert extremes.quantiles(0.5).loc[("t", 0.5), "value"] == pytest.approx(levels[0], abs=0.01)
    assert "Monte Carlo error only" in str(extremes.summary())


def test_intervals_cover_at_their_level(normal):
    truth, chance = stats.norm.ppf(0.9 ** (1 / 12)), 1 - stats.norm.cdf(2) ** 12
    covered = []
    for seed in range(150):
        extremes = normal.simulate_extremes(n_paths=500, n_refits=0, random_state=seed)
        level, p = extremes.return_levels(10).iloc[0], extremes.probability({"t": 2})
        covered.append([level.lower < truth < level.upper, p.lower < chance < p.upper])
    assert_allclose(np.mean(covered, axis=0), 0.95, atol=0.04)


@pytest.mark.parametrize("front", ["passthrough", FunctionTransformer(np.negative, np.negative)])
def test_refits_add_the_uncertainty_of_the_fit(front):
    model = make_copula_pipeline(front, ParametricCDF("normal")).fit(MONTHS)
    extremes = model.simulate_extremes(n_paths=20_000, n_refits=100, random_state=0)
    level, z = extremes.return_levels(10).iloc[0], stats.norm.ppf(0.9 ** (1 / 12))
    by_delta_method = 2 * 1.96 * MONTHS.std() * np.sqrt((1 + z**2 / 2) / 240)
    assert level.upper - level.lower == pytest.approx(by_delta_method, rel=0.25)
    assert extremes.probability({"t": 2.5}).std_error > 0.01


def test_paths_continue_a_history():
    X = autoregressive([0.9])
    model = make_copula_pipeline(ARMAFilter((1, 0)), EmpiricalCDF()).fit(X)
    hot = model.simulate_extremes(3, 1000, history=X[:10] * 0 + 10, random_state=0)
    assert (
        hot.minima.a.median()
        > 6
        > model.simulate_extremes(3, 1000, random_state=0).maxima.a.quantile(0.9)
    )


def test_workers_do_not_change_the_result(seasonal):
    serial, parallel = (
        seasonal.simulate_extremes(n_paths=3000, random_state=0, n_jobs=n) for n in (1, 2)
    )
    pd.testing.assert_frame_equal(serial.maxima, parallel.maxima, check_exact=True)


def test_bad_requests(normal):
    with pytest.raises(ValueError, match="at most n_paths"):
        normal.simulate_extremes(n_paths=50).return_levels(100)
    with pytest.raises(ValueError, match="give the horizon"):
        make_copula_pipeline(EmpiricalCDF()).fit(MONTHS.to_frame().to_numpy()).simulate_extremes()
    with pytest.raises(ValueError, match="not both"):
        normal.simulate_extremes(start="2030", history=MONTHS)


@pytest.fixture(scope="module")
def temperatures():
    X = load_fort_collins()[["tmin", "tmax"]]
    steps = SeasonalScaler(), ARMAFilter((2, 1)), EmpiricalCDF("gpd")
    return X, make_copula_pipeline(*steps).fit(X)


def test_ten_year_temperatures_are_the_records(temperatures):
    X, model = temperatures
    extremes, years = (
        model.simulate_extremes(n_paths=1000, n_refits=0, random_state=0),
        X.resample("YS"),
    )
    assert_allclose(extremes.return_levels(10, "min").value, years.min().quantile(0.1), atol=1.5)
    assert_allclose(extremes.return_levels(10, "max").value, years.max().quantile(0.9), atol=0.7)


def test_a_held_cold_night_acts_like_a_recorded_one(temperatures):
    X, model = temperatures
    held = model.forecast(X, 2, 4000, given={"tmin": [-33, np.nan]}, random_state=0)
    night = pd.DataFrame({"tmin": -33.0, "tmax": 0.0}, pd.date_range("2000", periods=1))
    recorded = model.forecast(pd.concat([X, night]), 1, 4000, random_state=1)
    assert held.tmin[1::2].mean() == pytest.approx(recorded.tmin.mean(), abs=0.4)


@pytest.mark.parametrize("front", [ARMAFilter((1, 0)), SeasonalScaler()])
def test_heavy_tailed_margins_do_not_rain_metres(record, front):
    model = make_copula_pipeline(front, ParametricCDF()).fit(record.prcp)
    assert record.prcp.max() < model.sample(200_000, random_state=0).prcp.max() < 400
