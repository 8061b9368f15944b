import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from skcopula import EmpiricalCDF, RotatedCopula, SeasonalScaler, make_copula_pipeline
from skcopula.weather import check_simulation
from tests.weather.helpers import FORT_COLLINS

PAIR = FORT_COLLINS[["prcp", "tmax"]]
RANKS = make_copula_pipeline(EmpiricalCDF(), RotatedCopula("gaussian"))


def check(model, record, **options):
    return check_simulation(model, record, n_simulations=60, random_state=0, **options)


def test_a_pipeline_passes_on_its_own_draws_and_fails_on_what_it_lacks():
    pipeline = clone(RANKS).fit(PAIR)
    own = pipeline.sample(len(PAIR), start="1988-03-05", random_state=5)
    own.iloc[::9] = np.nan
    assert check(pipeline, own).passed
    lacking = {"monthly means", "wet spells", "wet-dry contrast", "correlation with rain"}
    assert lacking <= set(check(pipeline, PAIR).failures)


def test_simulations_have_the_seasons_and_the_columns_of_the_record():
    pipeline = make_copula_pipeline(SeasonalScaler(), EmpiricalCDF(), RotatedCopula()).fit(PAIR)
    record = FORT_COLLINS["1988-07-10":][["tmin", "tmax", "prcp"]]
    table = check(pipeline, record).table
    assert set(table["column"]) == {"prcp", "tmax"}
    months = table[(table["check"] == "monthly means") & (table["column"] == "tmax")]
    assert_allclose(months["simulated"], months["observed"], atol=1.2)


def test_unfitted_frozen_and_parallel_give_the_same():
    pipeline = clone(RANKS).fit(PAIR)
    expected = check(pipeline, PAIR).table
    assert_frame_equal(check(RANKS, PAIR).table, expected)
    with parallel_config("multiprocessing"):
        assert_frame_equal(check(FrozenEstimator(pipeline), PAIR, n_jobs=2).table, expected)


def test_a_pipeline_that_cannot_be_checked_is_explained():
    months = PAIR.resample("MS").mean()
    for fitted_to, record, message in [
        (months, months, "needs daily or finer data.*1 month"),
        (months, PAIR, "needs daily or finer data.*1 month"),
        (PAIR.to_numpy(), PAIR, "needs dates"),
        (PAIR, FORT_COLLINS[["prcp", "tmin"]], "simulates 'tmax', which the record lacks"),
    ]:
        with pytest.raises(ValueError, match=message):
            check(clone(RANKS).fit(fitted_to), record)
