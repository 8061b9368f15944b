"""Forecasts against closed forms, and against each generator's own free simulation."""

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.exceptions import NotFittedError

from skcopula.weather import BartlettLewis, BootstrapEnsemble, GLMRainfall, Scenario, Terciles
from tests.weather.helpers import GENERATORS, record_for
from tests.weather.known import PERSISTENCE, Known, fitted_generator, known_record

RECORD = known_record(("prcp", "tmax"))
KNOWN = Known().fit(RECORD)
HOT = pd.DataFrame({"prcp": 0.0, "tmax": 28.0}, pd.DatetimeIndex(["2001-05-31"]))
WAVE = pd.Series(np.sin(np.arange(130)), pd.date_range("1990", periods=130, freq="MS"), name="oni")


def by_day(paths):
    return paths.groupby(level=1)


def shares(measures, bounds):
    return np.bincount(np.searchsorted(bounds, measures), minlength=3) / len(measures)


def test_paths_follow_the_closed_form_and_are_indexed_by_path_and_date():
    paths = KNOWN.forecast(HOT, 5, 3000, random_state=0)
    assert paths.index.names == ["path", "date"] and list(paths) == ["prcp", "tmax"]
    assert list(paths.loc[2999].index) == list(pd.date_range("2001-06-01", periods=5))
    decay = PERSISTENCE ** np.arange(1, 6)
    assert_allclose(by_day(paths["tmax"]).mean(), 20 + 8 * decay, atol=0.25)
    assert_allclose(by_day(paths["tmax"]).std(), 4 * np.sqrt(1 - decay**2), rtol=0.05)


def test_a_stale_history_is_simulated_up_to_the_start():
    late = KNOWN.forecast(HOT, 1, 2000, start="2001-06-03", random_state=0)
    assert late["tmax"].mean() == pytest.approx(20 + 8 * PERSISTENCE**3, abs=0.3)
    with_empty_rows = HOT.reindex(pd.date_range("2001-05-20", "2001-06-02"))
    assert KNOWN.forecast(with_empty_rows, 1, 2000, random_state=0).equals(late)
    forgotten = KNOWN.forecast(HOT, 1, 300, start="2200", random_state=0)
    assert forgotten.index[0][1] == pd.Timestamp("2200") and abs(forgotten["tmax"].mean() - 20) < 1


def test_the_same_seed_gives_the_same_paths_for_any_n_jobs():
    options = {"terciles": (0.5, 0.3, 0.2), "random_state": 0}
    alone = KNOWN.forecast(RECORD, 20, 300, **options)
    with joblib.parallel_config("multiprocessing"):
        assert KNOWN.forecast(RECORD, 20, 300, n_jobs=2, **options).equals(alone)


def test_terciles_are_the_climates_and_the_paths_all_differ():
    paths = KNOWN.forecast(HOT, 3, 1000, terciles={"tmax": (60, 30, 10)}, random_state=0)
    variance = (3 + 4 * PERSISTENCE + 2 * PERSISTENCE**2) / 9
    bounds = stats.norm.ppf([1 / 3, 2 / 3], 20, 4 * variance**0.5)
    means = paths["tmax"].groupby("path").mean()
    assert_allclose(shares(means, bounds), [0.6, 0.3, 0.1], atol=0.02)
    assert_allclose(paths.attrs["terciles"], [bounds], atol=0.1)
    assert means.is_unique and shares(means[:200], bounds)[0] == pytest.approx(0.6, abs=0.1)


def test_terciles_of_two_variables_at_several_sites():
    record = known_record((("prcp", "a"), ("prcp", "b"), ("tmax", "a"), ("tmax", "b")))
    generator = Known().fit(record)
    generator._states_after = lambda record: lambda rng: 0
    chances = {"prcp": (0.2, 0.3, 0.5), ("tmax", "b"): (0.4, 0.3, 0.3)}
    paths = generator.forecast(record[:"1995-12"], 31, 500, terciles=chances, random_state=0)
    assert paths.columns.equals(record.columns)
    free = generator.sample(2000, random_state=1)
    free = free[free.index.month == 1]
    climate, means = free.groupby(free.index.year).mean(), paths.groupby("path").mean()
    for column, wanted in chances.items():
        usual, found = (pd.DataFrame(x[column]).mean(axis=1) for x in (climate, means))
        assert_allclose(shares(found, usual.quantile([1 / 3, 2 / 3])), wanted, atol=0.04)


def test_a_period_may_have_begun_and_may_outlast_the_horizon():
    winter, history = Terciles((0.1, 0.3, 0.6), period=("12-01", "02-29")), RECORD[:"1995-12-10"]
    paths = KNOWN.forecast(history, 81, 200, terciles=winter, random_state=0)
    totals = paths["prcp"].groupby("path").sum() + history.loc["1995-12", "prcp"].sum()
    assert_allclose(shares(totals, paths.attrs["terciles"][0]), winter.chances)
    short = KNOWN.forecast(history, 10, 200, terciles=winter, random_state=0)
    assert short.equals(paths.groupby("path").head(10))
    own = Terciles((0, 0, 1), "tmax", ("06-02", "06-02"), bounds=(18, 22))
    assert KNOWN.forecast(HOT, 2, 50, terciles=own, random_state=0)["tmax"][1::2].min() > 22


WARM = Terciles((0.1, 0.1, 0.8), "tmax")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"terciles": (0.6, 0.3, 0.3)}, "add up to 1 or to 100"),
        ({"terciles": (0.5, 0.5)}, "three chances"),
        ({"terciles": {"wind": (1, 0, 0)}}, "names the column 'wind'"),
        ({"terciles": (1, 0, 0), "horizon": 1}, "no terciles of rain .* it is 0 in"),
        ({"terciles": Terciles((1, 0, 0), period=("09-01", "09-30"))}, "no day in the forecast"),
        ({"terciles": Terciles((1, 0, 0), period=("05-01", "06-30"))}, "lacks it on 2001-05-01"),
        ({"terciles": Terciles((1, 0, 0), "tmax", ("05-31", "06-01"))}, "after this history only"),
        ({"terciles": [WARM, Terciles((0.8, 0.1, 0.1), "tmax")]}, "cannot be met together"),
        ({"start": "2001-05-31"}, "the history runs to 2001-05-31"),
        ({"horizon": 0}, "horizon must be an integer"),
        ({"given": {"oni": 1}}, "fitted without covariates"),
        ({"history": HOT.to_numpy()}, "with dates"),
        ({"history": HOT.reset_index(drop=True)}, "needs dates"),
        ({"history": HOT * np.nan}, "has no value"),
        ({"history": HOT[["tmax"]]}, "Expected the columns"),
        ({"history": RECORD.resample("MS").mean()}, "Resample it first"),
    ],
)
def test_a_bad_request_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        KNOWN.forecast(**{"history": HOT, "horizon": 20, "n_paths": 10} | arguments)


def test_an_unfitted_generator_and_a_huge_request_are_refused():
    with pytest.raises(NotFittedError):
        Known().forecast(HOT, 1)
    with pytest.raises(MemoryError):
        KNOWN.forecast(HOT, 10**6, 10**6)


def test_covariates_are_dated_held_or_weighted():
    generator, history = Known().fit(RECORD, covariates=WAVE), RECORD[:"1999-12-31"]

    def shift(history=history, **options):
        paths = generator.forecast(history, 40, 100, random_state=0, **options)
        return (paths["tmax"] - zero).to_numpy().reshape(100, 40) if options else paths

    zero = generator.forecast(history, 40, 100, given={"oni": 0}, random_state=0)["tmax"]
    dated = np.repeat(WAVE["2000-01":"2000-02"], [31, 9])
    assert_allclose(shift(covariates=WAVE)[0], dated)
    assert_allclose(shift(covariates=WAVE["2000":])[0], dated)  # the fit supplies the history's
    assert_allclose(shift(covariates={"oni": 1.5}), 1.5)
    daily = history.assign(oni=WAVE.reindex(history.index, method="ffill"))
    assert_allclose(shift(daily, given={"oni": 1.5}), 1.5)
    weighted = generator.forecast(history, 200, 100, given={"oni": {-5: 70, 5: 30}}, random_state=0)
    assert (weighted["tmax"].groupby("path").mean() < 20).sum() == 70
    with pytest.raises(ValueError, match="'oni' has no value for 2000-01-01"):
        shift()
    with pytest.raises(ValueError, match="its effect is unknown"):
        shift(given={"oni": {0: 0.5, 99: 0.5}})
    with pytest.raises(ValueError, match="'oni' has no value between"):
        shift(HOT, given={"oni": 0})


def test_the_dates_are_those_of_the_records_calendar():
    xarray = pytest.importorskip("xarray")
    winters = Known().fit(RECORD[RECORD.index.month.isin([11, 12, 1, 2])])
    dates = winters.forecast(RECORD[:"1995-02-27"], 2, 1).loc[0].index
    assert list(dates) == [pd.Timestamp("1995-02-28"), pd.Timestamp("1995-11-01")]
    with pytest.raises(ValueError, match="beyond the model's season"):
        winters.forecast(RECORD, 70, terciles=Terciles((1, 0, 0), period=("02-01", "03-31")))
    days = xarray.date_range("1990", periods=len(RECORD), calendar="360_day", use_cftime=True)
    model_days = RECORD.set_axis(days)
    for generator in (KNOWN, Known().fit(model_days)):
        paths = generator.forecast(model_days[:58], 30, 2, terciles=(1, 0, 0))
        assert list(paths.loc[0].index) == list(days[58:88])
    zoned = RECORD.tz_localize("America/Denver").shift(9, freq="h")
    assert Known().fit(zoned).forecast(zoned[:20], 1, 1).index[0][1] == zoned.index[20]


def test_a_scenario_reads_its_history_in_its_own_climate():
    paths = Scenario(KNOWN, 3, 2).forecast(HOT.assign(tmax=31.0), 5, 50, random_state=0)
    assert_allclose(paths, KNOWN.forecast(HOT, 5, 50, random_state=0) * [2, 1] + [0, 3])


def test_a_scenario_hands_its_generator_the_unchanged_history(monkeypatch):
    seen = []
    monkeypatch.setattr(
        Known, "_states_after", lambda _, record: seen.append(record) or (lambda rng: 0)
    )
    for extremes in (0.8, 1.3):
        scenario = Scenario(KNOWN, 2, 0.9, extremes)
        scenario.forecast(scenario.sample(2, random_state=0), 1, 1)
        assert_allclose(seen[-1].values, KNOWN.sample(2, random_state=0))


def test_storms_under_way_go_on_as_in_a_long_simulation():
    generator = BartlettLewis().fit(
        fitted_generator("BartlettLewis").sample(8, step="3h", random_state=0)
    )
    free = generator.sample(1500, random_state=1)
    free = free[free.index.month == 5]
    now, later = free.to_numpy()[:-1], free.to_numpy()[1:]
    wet = np.flatnonzero((now > 2) & (free.index.day[:-1] == 15))[:12]
    forecasts = [
        generator.forecast(free[k - 30 : k + 1], 1, 100, random_state=k).mean() for k in wet
    ]
    assert np.mean(forecasts) == pytest.approx(later[now > 2].mean(), rel=0.3)
    assert np.mean(forecasts) > 4 * free.mean()
    dry = generator.forecast(0 * free[100:130], 1, 4000, random_state=0)
    after_dry_days = later[pd.Series(now).rolling(24).max() == 0]
    assert (dry > 0).mean() == pytest.approx((after_dry_days > 0).mean(), abs=0.015)


@pytest.mark.parametrize("name", GENERATORS)
def test_every_generator_goes_on_from_short_and_gappy_histories(name):
    generator, record = fitted_generator(name), record_for(GENERATORS[name])[:"1997-07-29"]
    gappy = record[-60:].mask(np.random.default_rng(0).random(record[-60:].shape) < 0.3)
    for history in (record, record[-1:], gappy):
        paths = generator.forecast(history, 3, 20, random_state=0)
        assert paths.ndim == record.ndim and np.isfinite(paths).all(axis=None)
        assert paths.index[0][1] == pd.Timestamp("1997-07-30")
    after_wet, after_dry = (
        pd.DataFrame(generator.forecast(record[:end], 1, 300, random_state=0))["prcp"]
        for end in ("1997-07-28", "1997-07-15")
    )
    assert (after_wet > 0).mean() > (after_dry > 0).mean() + 0.1


@pytest.mark.parametrize("name", [*GENERATORS, "fewer wet days", "more wet days"])
def test_forecasts_averaged_over_simulated_beginnings_are_the_free_simulation(name):
    if name in GENERATORS:
        generator = fitted_generator(name)
    else:
        factor = 0.7 if "fewer" in name else 1.3
        generator = Scenario(fitted_generator("GLMRainfall"), 0, 0.9, 1.1, wet_day_factor=factor)
    n_years, n_beginnings, n_paths, horizon = 600, 40, 4, 20
    free = pd.DataFrame(generator.sample(n_years, start="2001", random_state=0))
    firsts = np.flatnonzero((free.index.month == 5) & (free.index.day == 10))[1:]

    def measures(paths):
        """The first day, its wetness, the mean, and the share of wet days."""
        both = np.concatenate([paths, paths[..., generator.is_rain_] > 0], axis=2)
        return np.hstack([both[:, 0], both.mean(axis=1)])

    usual = measures(free.to_numpy()[firsts[:, None] + np.arange(horizon)])
    found = np.array(
        [
            measures(
                generator._forecast(free[k - 365 : k], horizon, n_paths, random_state=k)[1]
            ).mean(axis=0)
            for k in firsts[:n_beginnings]
        ]
    )
    variance = np.maximum(found.var(axis=0), usual.var(axis=0) / n_paths)
    error = np.sqrt(variance / n_beginnings + usual.var(axis=0) / len(usual))
    assert (np.abs(found.mean(axis=0) - usual.mean(axis=0)) < 3.5 * error).all()


def test_bounds_are_the_same_in_every_forecast_until_the_model_changes():
    def bounds(generator, terciles=((30, 40, 30),)):
        asked = [each if isinstance(each, Terciles) else Terciles(each) for each in terciles]
        return generator.forecast(RECORD, 30, 1, terciles=asked).attrs["terciles"][0]

    generator = Known().fit(RECORD)
    usual = bounds(generator, [(30, 40, 30), Terciles((30, 40, 30), "tmax", ("12-01", "01-31"))])
    scenario = Scenario(generator, rain_factor=2)
    assert_allclose(bounds(scenario), np.multiply(usual, 2))
    assert_allclose(bounds(scenario.set_params(rain_factor=3)), np.multiply(usual, 3))
    assert_allclose(bounds(generator.fit(RECORD * [4, 1])), np.multiply(usual, 4))


def test_ungauged_points_go_on_from_the_gauges(short_pilots):
    rain = known_record((("prcp", "a"), ("prcp", "b"), ("prcp", "c")))["prcp"]
    gauges = pd.DataFrame({"lon": [11, 11.2, 11.1], "lat": [46, 46, 46.2]}, list(rain))
    point = pd.DataFrame({"lon": [11.1], "lat": [46.1]}, ["farm"])
    ensemble = BootstrapEnsemble(GLMRainfall(harmonics=1), 2, random_state=0)
    ensemble.fit(rain, sites=gauges)
    scenario = Scenario(ensemble, rain_factor=0.5)
    usual, halved = ensemble.at(point), scenario.at(gauges).at(point)
    assert_allclose(halved.sample(2, random_state=0), usual.sample(2, random_state=0) / 2)
    wet, dry = rain[: (rain > 0).all(axis=1)[::-1].idxmax()], 0 * rain[-9:]
    paths = usual.forecast(wet, 1, 200, random_state=0)
    assert list(paths) == ["farm"]
    assert (paths > 0).mean().item() > (
        usual.forecast(dry, 1, 200, random_state=0) > 0
    ).mean().item() + 0.15
    assert_allclose(halved.forecast(wet / 2, 1, 200, random_state=0), paths / 2)
    assert usual.impute(rain[:200], "draw", random_state=0)["farm"].corr(rain.mean(axis=1)) > 0.2
    with pytest.raises(ValueError, match="weather at the gauges"):
        usual.forecast(usual.sample(), 1)
    with pytest.raises(ValueError, match="the history lacks it"):
        usual.forecast(rain, 30, terciles=Terciles((1, 0, 0), period=("12-01", "01-31")))
