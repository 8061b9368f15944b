"""Users' own steps, nested pipelines, column transformers, and scikit-learn's routing."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from scipy import signal
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, FunctionTransformer, QuantileTransformer

from skcopula import (
    ARMAFilter,
    CopulaPipeline,
    EmpiricalCDF,
    ParametricCDF,
    RotatedCopula,
    SeasonalScaler,
    make_copula_pipeline,
)
from tests.helpers import reloaded
from tests.pipeline.models import autoregressive


class Own(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.fitted_ = True
        return self


class MonthlyMeans(Own):
    def __init__(self, divide=False):
        self.divide = divide

    def fit(self, X, y=None):
        self.means_ = X.groupby(X.index.month).mean()
        return self

    def transform(self, X):
        means = self.means_.loc[X.index.month].to_numpy()
        return X / means if self.divide else X - means

    def inverse_transform(self, X):
        means = self.means_.loc[X.index.month].to_numpy()
        return X * means if self.divide else X + means


class Leaky(Own):
    def transform(self, X):
        return X - 0.8 * X.shift(fill_value=0)

    def inverse_transform(self, X):
        return X * 0 + signal.lfilter([1], [1, -0.8], X, axis=0)


class SimulatingLeaky(Leaky):
    memory_ = 60

    def log_jacobian(self, X):
        return np.zeros(X.shape)

    def simulate(self, shocks, *, history=None, dates=None):
        start = 0 if history is None else history.to_numpy()[-1]
        decay = 0.8 ** np.arange(1, shocks.shape[1] + 1)[:, None]
        return signal.lfilter([1], [1, -0.8], shocks, axis=1) + decay * start


def results(X, *steps):
    model = reloaded(make_copula_pipeline(*steps, RotatedCopula()).fit(X))
    given = {"given": {"prcp": [5, np.nan]}, "random_state": 0}
    return (
        model.score_samples(X),
        model.sample(400, random_state=0),
        model.forecast(X, 2, 50, **given),
    )


def branch():
    return make_pipeline(SeasonalScaler(), ARMAFilter((1, 0)))


@pytest.mark.parametrize(
    "steps",
    [
        lambda: [branch(), EmpiricalCDF()],
        lambda: [
            SeasonalScaler(),
            make_pipeline(make_pipeline(ARMAFilter((1, 0))), EmpiricalCDF()),
        ],
        lambda: [
            make_copula_pipeline(SeasonalScaler(), "passthrough", ARMAFilter((1, 0))),
            EmpiricalCDF(),
        ],
        lambda: [
            ColumnTransformer([("rain", branch(), ["prcp"]), ("heat", branch(), [0])]),
            EmpiricalCDF(),
        ],
        lambda: [
            branch(),
            ColumnTransformer([("rain", EmpiricalCDF(), ["prcp"])], remainder=EmpiricalCDF()),
        ],
    ],
)
def test_nested_steps_equal_flat_ones(record, steps):
    flat, nested = results(record, *branch(), EmpiricalCDF()), results(record, *steps())
    assert_allclose(nested[0], flat[0], atol=1e-9)
    for ours, theirs in zip(nested[1:], flat[1:], strict=True):
        # Paths may have had a longer burn-in, and so other random numbers.
        assert ours.columns.tolist() == ["tmax", "prcp"] and ours.prcp.min() >= 0
        if ours is nested[2]:
            assert_allclose(ours, theirs, atol=1e-8)


def test_a_column_transformer_may_treat_columns_differently(record):
    first = ColumnTransformer([("heat", branch(), ["tmax"])], remainder="passthrough")
    model = make_copula_pipeline(
        first, ParametricCDF({"tmax": "normal", "prcp": "gamma"}), RotatedCopula()
    )
    draws = model.fit(record[["prcp", "tmax"]]).sample(100_000, random_state=0)
    assert (draws.prcp > 0).mean() == pytest.approx((record.prcp > 0).mean(), abs=0.01)
    assert abs(draws.prcp.autocorr()) < 0.02 and draws.tmax.autocorr() > 0.8


def test_a_users_seasonal_step(record):
    model = make_copula_pipeline(MonthlyMeans(divide=True), EmpiricalCDF(), RotatedCopula())
    draws = model.fit(record.assign(tmax=record.tmax + 30)).sample(100_000, random_state=0)
    assert (draws.prcp == 0).mean() == pytest.approx((record.prcp == 0).mean(), abs=0.01)
    assert_allclose(
        *(X.tmax.groupby(X.index.month).mean() for X in (draws, record + 30)), rtol=0.02
    )
    chance = model.probability(above={"tmax": 60}, months=[7])
    assert chance.exact
    assert float(chance) == pytest.approx(
        (draws.tmax[draws.index.month == 7] > 60).mean(), abs=0.02
    )


def test_a_users_step_with_memory(monkeypatch):
    X = autoregressive([0.8])
    model = make_copula_pipeline(SimulatingLeaky(), ParametricCDF("normal"), RotatedCopula()).fit(X)
    monkeypatch.setattr("skcopula.pipeline.paths._ROWS_AT_A_TIME", 300)
    shocks = model[0].transform(model.sample(30_000, random_state=0))[1:]
    assert abs(shocks.a.autocorr()) < 0.02 and shocks.a[299::300].std() < 1.25
    assert_allclose(
        model.simulate_extremes(1, 5000, random_state=0).maxima.std(), 1 / 0.6, rtol=0.05
    )
    ahead = model.forecast(X[:10] * 0 + 5, 3, 4000, random_state=0).groupby("date").a.mean()
    assert_allclose(ahead, [4, 3.2, 2.56], atol=0.12)
    twin = make_copula_pipeline(ARMAFilter((1, 0)), ParametricCDF("normal"), RotatedCopula()).fit(X)
    assert model.score(X) == pytest.approx(twin.score(X), abs=0.002)


def test_a_rotation_of_unbounded_columns_can_be_simulated():
    X = autoregressive([0.0], rho=0.8)
    draws = make_copula_pipeline(PCA(), EmpiricalCDF()).fit(X).sample(20_000, random_state=0)
    assert draws.a.corr(draws.b) == pytest.approx(0.8, abs=0.02)


def test_a_quantile_transformer_keeps_rain(record):
    steps = QuantileTransformer(output_distribution="normal"), ARMAFilter((1, 0)), EmpiricalCDF()
    rain = make_copula_pipeline(*steps).fit(record).sample(50_000, random_state=0).prcp
    assert (rain == 0).mean() == pytest.approx((record.prcp == 0).mean(), abs=0.02)


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (Leaky(), "depends on other rows"),
        (MonthlyMeans(), "hides the mass of 'prcp'"),
        (PCA(), "hides the mass of 'prcp'"),
        (PCA(1), "number of rows or columns"),
        (Binarizer(), "no inverse_transform"),
        (FunctionTransformer(np.arcsinh), "no inverse_transform"),
        (ColumnTransformer([("heat", ARMAFilter(), ["tmax"])]), "number of rows or columns"),
    ],
)
def test_a_step_that_cannot_simulate_says_why(record, step, reason):
    model = make_copula_pipeline(step, EmpiricalCDF()).fit(record)
    assert len(model.transform(record)) == len(record)
    with pytest.raises(ValueError, match=f"{type(step).__name__} .*{reason}"):
        model.sample(5)


def test_steps_fitted_elsewhere(record, seasonal):
    expected = seasonal.score(record)
    assert CopulaPipeline(seasonal.steps).score(record) == pytest.approx(expected)
    assert CopulaPipeline(seasonal.steps).sample(1).index[0] == pd.Timestamp("2000-01-01")
    frozen = make_copula_pipeline(*map(FrozenEstimator, seasonal)).fit(record[:400])
    assert frozen.score(record) == pytest.approx(expected)


@pytest.fixture(scope="module")
def survey():
    """A sample that favours high values of a, with the weights that undo that."""
    X = autoregressive([0.0], 60_000).reset_index(drop=True)
    chance = np.where(X.a > 0, 0.9, 0.15)
    kept = np.random.default_rng(1).random(len(X)) < chance
    return X[kept], 1 / chance[kept]


def weighted():
    return CopulaPipeline([("margins", EmpiricalCDF()), ("copula", RotatedCopula())])


@pytest.mark.parametrize("name", ["sample_weight", "copula__sample_weight"])
def test_weights_reach_the_margin(survey, name):
    model = weighted().fit(survey[0], **{name: survey[1]})
    assert model[-1].params_["rho"] == pytest.approx(0.5, abs=0.015)
    assert float(model.probability(above={"a": 0})) == pytest.approx(0.5, abs=0.015)


def test_metadata_is_routed_when_that_is_switched_on(survey):
    X, weights = survey
    expected = weighted().fit(X, sample_weight=weights)[-1].tau_
    with sklearn.config_context(enable_metadata_routing=True):
        with pytest.raises(UnsetMetadataPassedError):
            weighted().fit(X, sample_weight=weights)
        model = weighted()
        model["margins"].set_fit_request(sample_weight=True)
        model["copula"].set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        model.set_score_request(sample_weight=True)  # scikit-learn 1.6 asks this of any pipeline
        search = GridSearchCV(
            model, {"copula__family": ["gaussian", "clayton"]}, cv=2, error_score="raise"
        )
        assert search.fit(X, sample_weight=weights).best_estimator_[-1].tau_ == pytest.approx(
            expected
        )


def test_a_memory_fits_each_step_once(record, tmp_path, monkeypatch):
    fits, fit = [], ARMAFilter.fit

    def counted(self, X, y=None):
        fits.append(1)
        return fit(self, X, y)

    monkeypatch.setattr(ARMAFilter, "fit", counted)
    model = make_copula_pipeline(
        SeasonalScaler(), ARMAFilter((1, 0)), EmpiricalCDF(), RotatedCopula(), memory=str(tmp_path)
    )
    scores = [model.fit(record).score(record) for _ in range(3)]
    assert len(fits) == 1 and len(set(scores)) == 1
