import threading
import tracemalloc
import warnings
from functools import partial

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import StandardScaler

from skcopula import EmpiricalCDF, fit_stations
from skcopula._running.parallel import run_tasks
from skcopula.datasets import load_fort_collins
from skcopula.weather import BootstrapEnsemble, GLMRainfall
from tests.datasets import samples

DATES = pd.date_range("2001-01-01", periods=40, name="date")
COLUMNS = ["tmax", "prcp"]
VALUES = np.random.default_rng(0).gamma(2, size=(40, 3, 2))
RECORDS = {name: pd.DataFrame(VALUES[:, i], DATES, COLUMNS) for i, name in enumerate("abc")}
STACKED = pd.concat(RECORDS, names=["station"])
LONG = STACKED.reset_index().sort_values(["date", "station"])

fit_quietly = partial(fit_stations, verbose=False)


class Keeper(BaseEstimator):
    def fit(self, X):
        self.X_ = X
        return self


class Moody(BaseEstimator):
    """Warns of the first value of its record, and fails if that is negative."""

    def fit(self, X):
        for _ in range(2):
            warnings.warn(f"saw {X[0]}", stacklevel=1)
        if X[0] < 0:
            raise ValueError("negative")
        self.n_obs_ = len(X)
        return self


@pytest.mark.parametrize(
    "data",
    [
        RECORDS,
        {name: record.copy for name, record in RECORDS.items()},
        STACKED,
        LONG,
        LONG.sort_values(["date", "tmax"]),
        LONG.set_index("date"),
        LONG.set_index("station"),
        LONG.astype({"station": pd.CategoricalDtype(list("abcd"))}),
        pl.DataFrame({name: list(LONG[name]) for name in LONG}),
    ],
    ids=[
        "mapping",
        "loaders",
        "levels",
        "columns",
        "mixed",
        "dated",
        "indexed",
        "categories",
        "polars",
    ],
)
def test_each_station_gets_its_own_dated_record(data):
    estimator = Keeper()
    models, results = fit_quietly(estimator, data)
    assert list(models) == list(results.index)
    assert sorted(models) == ["a", "b", "c"]
    assert results.index.name == "station"
    for name, record in RECORDS.items():
        assert list(models[name].X_.index) == list(DATES)
        assert list(models[name].X_) == COLUMNS
        assert_allclose(models[name].X_, record)
    assert not hasattr(estimator, "X_")


def test_cells_of_a_grid():
    grid = np.ma.masked_array(np.random.default_rng(1).normal(size=(40, 2, 3, 2)))
    grid[5, 1, 2, 0] = np.ma.masked
    models, results = fit_quietly(Keeper(), grid, dates=DATES, columns=COLUMNS)
    assert results["error"].unstack().shape == (2, 3)
    expected = pd.DataFrame(grid[:, 1, 2].filled(np.nan), DATES, COLUMNS)
    pd.testing.assert_frame_equal(models[1, 2].X_, expected)
    assert_allclose(fit_quietly(Keeper(), VALUES).models[2].X_, VALUES[:, 2])


def test_a_table_of_coordinates():
    table = LONG.assign(lat=(LONG["station"] == "c") * 0.5, lon=(LONG["station"] == "b") * 0.5)
    models, results = fit_quietly(StandardScaler(), table, ["lat", "lon"], columns=["prcp"])
    assert results.index.names == ["lat", "lon"]
    assert_allclose(models[0.5, 0].mean_, RECORDS["c"]["prcp"].mean())


def test_files_are_read_by_the_workers(tmp_path):
    (tmp_path / "good").write_text(samples.DWD)
    paths = {name: tmp_path / name for name in ("absent", "good")}
    with pytest.warns(FitFailedWarning, match="FileNotFoundError"):
        models, _ = fit_quietly(StandardScaler(), paths, columns=["tmax"])
    assert_allclose(models["good"].mean_, 3.75)


def test_a_response_and_further_results():
    def describe(model, X):
        return {"slope": model.coef_[0], "days": len(X)}

    results = fit_quietly(LinearRegression(), LONG, y="prcp", describe=describe).results
    assert list(results) == ["slope", "days", "error", "warnings"]
    assert_allclose(results["slope"], [np.polyfit(*VALUES[:, i].T, 1)[0] for i in range(3)])


@pytest.mark.parametrize("backend", ["sequential", "threading", "loky", "multiprocessing"])
def test_a_failure_and_warnings_stay_with_their_station(backend):
    data = {"a": [1], "b": [-2], "c": [3, 4]}
    with joblib.parallel_config(backend), pytest.warns(FitFailedWarning, match="1 of 3") as shown:
        models, results = fit_quietly(Moody(), data, n_jobs=2)
    # From Python 3.12, forking a process that has threads is a warning of its own.
    assert len([each for each in shown if "use of fork()" not in str(each.message)]) == 1
    assert list(models) == ["a", "c"]
    assert list(results["error"]) == ["", "ValueError: negative", ""]
    assert list(results["warnings"]) == [f"UserWarning: saw {n}" for n in (1, -2, 3)]
    assert_allclose(results["n_obs"], [1, np.nan, 2])


def test_a_back_end_without_generators_gets_every_station_in_order():
    records = {k: RECORDS["a"] + k for k in range(75)}  # more than two rounds
    with joblib.parallel_config("multiprocessing"):
        models, _ = fit_quietly(EmpiricalCDF(), records, n_jobs=2)
        assert list(run_tasks(abs, range(-75, 0), n_jobs=2)) == list(range(75, 0, -1))
        assert list(run_tasks(abs, [], n_jobs=2)) == []
        assert list(run_tasks(abs, [-1], n_jobs=1)) == [1]
    for k, record in records.items():
        assert_array_equal(models[k].values_, np.sort(record.T))


def test_an_ensemble_is_the_same_on_the_multiprocessing_back_end():
    rain = load_fort_collins().loc["1988":, "prcp"]

    def draws(n_jobs):
        ensemble = BootstrapEnsemble(GLMRainfall.textbook(), 3, n_jobs=n_jobs, random_state=0)
        return ensemble.fit(rain).sample(400, random_state=0)

    with joblib.parallel_config("multiprocessing"):
        spread = draws(2)
    assert_allclose(spread, draws(None))


def test_overlapping_threads_keep_their_own_warnings():
    together = threading.Barrier(2, timeout=30)

    class Waiter(BaseEstimator):
        def fit(self, X):
            together.wait()
            warnings.warn(str(X), stacklevel=1)
            together.wait()
            return self

    before = warnings.showwarning, list(warnings.filters)
    with joblib.parallel_config("threading", n_jobs=2):
        results = fit_quietly(Waiter(), {0: 0, 1: 1}).results
    assert list(results["warnings"]) == ["UserWarning: 0", "UserWarning: 1"]
    assert (warnings.showwarning, list(warnings.filters)) == before


def test_progress_is_shown(capsys):
    fit_stations(Keeper(), RECORDS)
    assert "3/3" in capsys.readouterr().err


def test_the_table_is_not_copied_whole():
    values = np.random.default_rng(0).normal(size=(50_000, 40))
    table = pd.DataFrame(values).assign(station=np.arange(len(values)) % 50)
    tracemalloc.start()
    fit_quietly(StandardScaler(), table)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < values.nbytes / 2


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (LONG, {"by": "site"}, "no column or index level 'site'.*by="),
        (LONG.replace({"station": {"a": None}}), {}, "no 'station'"),
        (LONG, {"dates": DATES}, "only for a grid"),
        (LONG[:0], {}, "no stations"),
        ({}, {}, "no stations"),
        ([RECORDS["a"]], {}, "long table"),
        (VALUES[:, 0], {}, r"\(time, \.\.\., variable\)"),
        (VALUES, {"dates": DATES[1:]}, "dates has 39"),
    ],
)
def test_bad_input(data, options, message):
    with pytest.raises(ValueError, match=message):
        fit_quietly(Keeper(), data, **options)
