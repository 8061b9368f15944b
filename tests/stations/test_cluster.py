"""Work on a Dask cluster, or in threads, gives what it gives in a row."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import GridSearchCV

from skcopula import (
    ARMAFilter,
    CopulaSelector,
    EmpiricalCDF,
    RotatedCopula,
    SeasonalScaler,
    fit_stations,
    make_copula_pipeline,
)
from skcopula.datasets import load_fort_collins
from skcopula.stats import gof_test
from skcopula.weather import BootstrapEnsemble, GLMRainfall
from tests.examples.running import run_example

RECORD = load_fort_collins().loc["1988":, ["tmax", "prcp"]]


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("dask.distributed")
    # Dask serves HTTP even without a dashboard, so that too gets a free port on loopback.
    loopback = {"dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            scheduler_kwargs={"dashboard": False, **loopback},
            dashboard_address=None,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def tasks_done(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def on_cluster(client, work):
    """Run the work, and check that the cluster's workers took part."""
    before = tasks_done(client)
    with joblib.parallel_config(backend="dask"):
        result = work(n_jobs=2)
    assert tasks_done(client) > before
    return result


def test_stations(client):
    table = RECORD.assign(station=RECORD.index.year // 3)
    table.loc[table["station"] == table["station"].max(), "tmax"] = 20.0
    pipeline = make_copula_pipeline(ARMAFilter(order=(1, 1)), EmpiricalCDF(), CopulaSelector())

    def fit(n_jobs=None):
        with pytest.warns(FitFailedWarning, match="1 of 5.*constant"):
            return fit_stations(pipeline, table, n_jobs=n_jobs, verbose=False)

    serial, spread = fit(), on_cluster(client, fit)
    pd.testing.assert_frame_equal(spread.results, serial.results, check_exact=True)
    for station, model in serial.models.items():
        assert serial.results.loc[station, "tau"] == model[-1].tau_
        # The last bit of a sum can depend on where a reloaded array lies in memory.
        scores = spread.models[station].score_samples(RECORD)
        assert_allclose(scores, model.score_samples(RECORD), rtol=1e-13)


def test_the_example_takes_a_scheduler(client, monkeypatch, tmp_path, capsys):
    options = ["--stations", 3, "--scheduler", client.scheduler.address, "--out", tmp_path]
    before = tasks_done(client)
    with pytest.warns(FitFailedWarning):
        run_example(monkeypatch, "many_stations", *options)
    assert tasks_done(client) > before
    assert "2 of 3 stations fitted" in capsys.readouterr().out


def test_search(client):
    pipeline = make_copula_pipeline(EmpiricalCDF(), RotatedCopula())
    grid = {"rotatedcopula__family": ["gaussian", "clayton"]}

    def scores(n_jobs=None):
        search = GridSearchCV(pipeline, grid, cv=2, n_jobs=n_jobs, error_score="raise")
        return search.fit(RECORD[:1000]).cv_results_["mean_test_score"]

    assert_array_equal(on_cluster(client, scores), scores())


def test_goodness_of_fit(client):
    U = RotatedCopula.from_params("clayton", theta=1).sample(100, random_state=0)
    copula = RotatedCopula("clayton").fit(U)

    def test(n_jobs=None):
        result = gof_test(copula, U, n_bootstrap=40, random_state=0, n_jobs=n_jobs)
        return result.statistic, result.pvalue

    assert on_cluster(client, test) == test()


def test_bootstrap_ensemble(client):
    def logliks(n_jobs=None):
        ensemble = BootstrapEnsemble(GLMRainfall(), n_estimators=3, n_jobs=n_jobs, random_state=0)
        return [refit.loglik_ for refit in ensemble.fit(RECORD["prcp"]).estimators_]

    assert on_cluster(client, logliks) == logliks()


@pytest.mark.parametrize(
    ("model", "X", "size"),
    [
        (
            make_copula_pipeline(
                SeasonalScaler(), ARMAFilter((1, 1)), EmpiricalCDF(), CopulaSelector()
            ),
            RECORD,
            2000,
        ),
        (GLMRainfall(), RECORD["prcp"], 5),
    ],
    ids=["pipeline", "generator"],
)
def test_threads_share_a_fitted_model(model, X, size):
    saved = pickle.dumps(model.fit(X))
    # A fresh copy has nothing cached, so the threads also race to fill its caches.
    shared = pickle.loads(saved)

    def use(model, seed):
        return np.append(model.sample(size, random_state=seed), model.score(X[seed * 100 :]))

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(use, [shared] * 8, range(8)))
    assert_array_equal(together, [use(model, seed) for seed in range(8)])
