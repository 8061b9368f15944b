import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from skcopula import (
    ARMAFilter,
    EmpiricalCDF,
    ParametricCDF,
    RotatedCopula,
    SeasonalScaler,
    VineCopula,
    make_copula_pipeline,
)
from tests.pipeline.models import autoregressive, known

HOT_AND_DRY = {"above": {"tmax": 30}, "below": {"prcp": 0}}


def test_every_corner_matches_the_normal_distribution():
    model, normal = known(rho=0.6), stats.multivariate_normal(cov=[[1, 0.6], [0.6, 1]])
    both_low, a_low, b_low = normal.cdf([1, -0.5]), *stats.norm.cdf([1, -0.5])
    cases = [
        ({"below": {"a": 1, "b": -0.5}}, both_low),
        ({"above": {"a": 1}, "below": {"b": -0.5}}, b_low - both_low),
        ({"above": {"b": -0.5}, "below": {"a": 1}}, a_low - both_low),
        ({"above": {"a": 1, "b": -0.5}}, 1 - a_low - b_low + both_low),
        ({"above": {"a": 1, "b": -0.5}, "kind": "or"}, 1 - both_low),
        ({"above": {"a": -0.5}, "below": {"a": 1}}, a_low - b_low),
        ({"below": {"a": 1}, "given_below": {"b": -0.5}}, both_low / b_low),
    ]
    for event, expected in cases:
        estimate = model.probability(**event)
        assert estimate.exact and float(estimate) == pytest.approx(expected, abs=1e-7)


def test_thresholds_broadcast():
    a, b = np.array([[0.0], [1.0]]), np.array([0.0, 1.0, 2.0])
    grid = known("independence").probability({"a": a, "b": b})
    assert_allclose(grid.value, stats.norm.sf(a) * stats.norm.sf(b))


@pytest.mark.parametrize(
    ("rotation", "event"),
    [
        (0, {"above": {"a": 1.5, "b": 1}}),
        (90, {"below": {"a": -1.5}, "above": {"b": 1}}),
        (180, {"below": {"a": -1.5, "b": -1}}),
        (270, {"above": {"a": 1.5}, "below": {"b": -1}}),
    ],
)
def test_return_periods_of_gumbel_in_closed_form(rotation, event):
    model, (u, v) = known("gumbel", rotation=rotation, theta=2.0), stats.norm.cdf([1.5, 1])
    t = np.exp(-np.hypot(np.log(u), np.log(v)))
    chances = {"or": 1 - t, "kendall": 1 - t + t * np.log(t) / 2, "and": 1 - u - v + t}
    for kind, chance in chances.items():
        assert float(model.return_period(**event, kind=kind)) == pytest.approx(1 / chance, rel=1e-7)


@pytest.mark.parametrize("kind", ["and", "or", "kendall"])
def test_simulation_agrees_with_the_formulas_within_its_error(kind):
    X, event = autoregressive([0.0]), {"above": {"a": 1.5}, "below": {"b": 0}}
    tail = ParametricCDF("normal"), RotatedCopula()
    exact = make_copula_pipeline(*tail).fit(X).return_period(**event, kind=kind)
    model = make_copula_pipeline(ARMAFilter((0, 0)), *tail).fit(X)
    simulated = model.return_period(
        **event, kind=kind, n_samples=200_000, n_refits=0, random_state=0
    )
    assert exact.exact and not simulated.exact
    assert abs(simulated.value - exact.value) < 3.5 * simulated.std_error < 0.15 * exact.value
    assert simulated.lower < simulated.value < simulated.upper


def test_the_reported_error_allows_for_memory():
    model = make_copula_pipeline(ARMAFilter((1, 0)), EmpiricalCDF()).fit(autoregressive([0.95]))
    runs = [
        model.probability({"a": 3}, n_samples=20_000, n_refits=0, random_state=seed)
        for seed in range(60)
    ]
    spread = np.std([run.value for run in runs])
    assert np.mean([run.std_error for run in runs]) == pytest.approx(spread, rel=0.25)


@pytest.mark.parametrize(
    "steps",
    [
        [EmpiricalCDF()],
        [SeasonalScaler(), EmpiricalCDF()],
        [ParametricCDF(["normal", "gamma"], True)],
    ],
)
def test_exact_hot_and_dry_matches_the_models_own_draws(record, steps):
    model = make_copula_pipeline(*steps, RotatedCopula()).fit(record)
    draws = model.sample(400_000, random_state=0)
    met = (draws.tmax > 30) & (draws.prcp == 0)
    assert model.probability(**HOT_AND_DRY).exact
    assert float(model.probability(**HOT_AND_DRY)) == pytest.approx(met.mean(), rel=0.02)
    if len(steps) == 1 and not getattr(steps[0], "seasonal", False):
        with pytest.raises(ValueError, match="same all year"):
            model.probability(**HOT_AND_DRY, months=[7])
        return
    july = met[met.index.month == 7]
    assert float(model.probability(**HOT_AND_DRY, months=[7])) == pytest.approx(
        july.mean(), rel=0.05
    )
    assert float(model.return_period(**HOT_AND_DRY, months=[7])) == pytest.approx(
        1 / 31 / july.mean(), rel=0.05
    )


def test_rows_per_year_follow_the_record(record):
    def rate(X):
        model = make_copula_pipeline(EmpiricalCDF()).fit(X)
        return 1 / model.return_period(above={"tmax": -100}).value

    assert rate(record) == pytest.approx(365.2425)
    assert rate(record[record.index.month.isin([6, 7, 8])]) == pytest.approx(92, rel=0.01)
    assert rate(record.resample("YS").max()) == rate(record.reset_index(drop=True)) == 1
    storms = record[record.prcp > 5]
    assert rate(storms) == pytest.approx(len(storms) / 15, rel=0.01)


def test_three_columns_go_through_a_vine():
    cov = np.full((3, 3), 0.5) + 0.5 * np.eye(3)
    X = pd.DataFrame(
        np.random.default_rng(0).multivariate_normal([0] * 3, cov, 20_000), columns=[*"abc"]
    )
    model = make_copula_pipeline(ParametricCDF("normal"), VineCopula(["gaussian"])).fit(X)
    options = {"above": dict.fromkeys("abc", 0), "n_samples": 50_000, "random_state": 0}
    assert float(model.probability(**options)) == pytest.approx(0.25, abs=0.01)
    periods = [float(model.return_period(**options, kind=kind)) for kind in ("or", "kendall")]
    assert periods[0] == pytest.approx(4 / 3, rel=0.02) and periods[0] < periods[1]


def test_an_event_beyond_the_record_says_so(record):
    model = make_copula_pipeline(EmpiricalCDF(), RotatedCopula()).fit(record)
    with pytest.raises(ValueError, match=r"No 'prcp' is above 500.*tails='gpd'"):
        model.return_period(above={"prcp": 500})
    extremes = model.simulate_extremes(n_paths=600, n_refits=0, random_state=0)
    assert extremes.return_levels().index.unique("period").tolist() == [2, 10]
    for question in (
        lambda: extremes.return_levels(500),
        lambda: extremes.probability(above={"prcp": 500}),
        lambda: model.design_event(100, above=["prcp", "tmax"]),
    ):
        with pytest.raises(ValueError, match="tails='gpd'"):
            question()
    assert float(model.probability(below={"prcp": -1})) == 0
    model.set_params(empiricalcdf__tails="gpd").fit(record)
    assert 15 < model.return_period(above={"prcp": 500}).value < np.inf


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Describe the event"),
        ({"above": {"c": 1}}, "'c'"),
        ({"above": {"a": 1}, "kind": "xor"}, "kind must be"),
        ({"above": {"a": 1}, "months": [7]}, "dated record"),
        ({"above": {"a": 1}, "given_above": {"b": 2}, "given_below": {"b": 1}}, "never occurs"),
    ],
)
def test_bad_events(options, message):
    with pytest.raises(ValueError, match=message):
        known(rho=0.5).probability(**options)


def test_conditional_periods():
    period = known(rho=0.6).return_period({"a": 1}, given_above={"b": 0}, rows_per_year=2)
    both = stats.multivariate_normal(cov=[[1, 0.6], [0.6, 1]]).cdf([-1, 0])
    assert float(period) == pytest.approx(0.5 / both / 2, rel=1e-5)


@pytest.mark.parametrize("kind", ["and", "or"])
def test_spells_are_counted_once(kind):
    X = autoregressive([0.8], 20_000)
    model = make_copula_pipeline(ARMAFilter((1, 0)), ParametricCDF("normal"), RotatedCopula()).fit(
        X
    )
    draws = model.sample(365_242, random_state=1)
    met = getattr(draws > 2, {"and": "all", "or": "any"}[kind])(axis=1)
    period = model.return_period({"a": 2, "b": 2}, kind=kind, count="spells", random_state=0)
    assert float(period) == pytest.approx(1000 / (met > met.shift(fill_value=True)).sum(), rel=0.04)


def test_kendalls_simulated_period_of_one_column_is_its_ordinary_period():
    steps = ARMAFilter((1, 0)), EmpiricalCDF(), RotatedCopula()
    model = make_copula_pipeline(*steps).fit(autoregressive([0.5], 500))
    options = {"above": {"a": 1}, "n_samples": 20_000, "n_refits": 0, "random_state": 0}
    periods = [float(model.return_period(**options, kind=kind)) for kind in ("and", "kendall")]
    assert periods[1] == pytest.approx(periods[0], rel=1e-3)
