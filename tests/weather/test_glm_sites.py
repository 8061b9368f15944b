import numpy as np
import pandas as pd
import pytest

from skcopula.weather import BootstrapEnsemble, GLMRainfall
from skcopula.weather.correlation import pairwise_correlation
from tests.benchmarks import study_generators as study
from tests.helpers import reloaded


@pytest.fixture(scope="module")
def record():
    """Three gauges under one field and a fourth far away, with a few gaps."""
    rng = np.random.default_rng(0)
    dates = pd.date_range("2000", "2011-12-31")
    loadings = np.array([0.95, 0.9, 0.8, 0.0])
    noise = rng.standard_normal((len(dates), 5))
    field = loadings * noise[:, :1] + np.sqrt(1 - loadings**2) * noise[:, 1:]
    rain = pd.DataFrame(8 * np.maximum(field - 0.4, 0) ** 1.5, dates, list("abcd"))
    return rain.mask(rng.random(rain.shape) < 0.02)


@pytest.fixture(scope="module")
def model(record):
    return GLMRainfall(harmonics=1).fit(record)


def test_sites_correlate_as_in_the_record(record, model):
    simulated = model.sample(200, random_state=0)
    assert list(simulated.columns) == list("abcd")
    for measure in (np.sign, np.abs):
        np.testing.assert_allclose(measure(simulated).corr(), measure(record).corr(), atol=0.05)
    np.testing.assert_allclose(simulated.mean(), record.mean(), rtol=0.03)
    assert model.latent_correlation_[0, 1:] == pytest.approx([0.855, 0.76, 0], abs=0.04)
    assert "occurrence" in str(model.summary()) and "d" in model.coefficients_.index
    assert reloaded(model).sample(random_state=0).equals(model.sample(random_state=0))


def test_a_pair_of_sites_is_compared_on_the_days_that_both_have(record):
    uneven = record.assign(a=record["a"] * np.linspace(0.2, 3, len(record)), b=record["b"][:"2002"])
    found = pairwise_correlation(uneven.to_numpy(), np.ones(len(uneven)))
    np.testing.assert_allclose(found, uneven.corr())


def test_refits_keep_the_sites_together(record):
    ensemble = BootstrapEnsemble(GLMRainfall.textbook(0), 3, random_state=0).fit(record[["a", "b"]])
    simulated = ensemble.sample(60, random_state=0)
    assert simulated["a"].corr(simulated["b"]) == pytest.approx(record["a"].corr(record["b"]), 0.1)


def test_imputed_means_use_the_neighbours_where_they_help(record, model):
    assert study.imputation_errors(model, record)[["a", "d"]].tolist() == pytest.approx(
        [0.52, 1.0], abs=0.07
    )


def test_imputed_draws_look_like_rain(record, model):
    gappy = record.assign(b=np.nan)[::-1]
    before = gappy.copy()
    filled = model.impute(gappy, "draw", random_state=0)
    assert gappy.equals(before) and filled.where(gappy.notna()).equals(gappy)
    assert filled.notna().all().all()
    assert (filled["b"] > 0).mean() == pytest.approx((record["b"].dropna() > 0).mean(), abs=0.02)
    assert filled["b"].std() == pytest.approx(record["b"].std(), rel=0.1)
    assert filled["b"].corr(record["a"]) == pytest.approx(record["b"].corr(record["a"]), abs=0.04)


def test_impute_at_the_edges(record, model):
    complete = record.dropna()
    assert model.impute(complete).equals(complete)
    np.testing.assert_allclose(model.impute(record[:400] * np.nan).mean(), record.mean(), rtol=0.2)
    assert model.impute(record[::-1])[::-1].equals(model.impute(record))
    table = record[["a", "b"]].assign(year=record.index.year)
    assert GLMRainfall.textbook(0).fit(table, covariates="year").impute(table).notna().all().all()
    with pytest.raises(ValueError, match="method"):
        model.impute(record, "median")


def test_campania(shared):
    record = study.read_record(shared / "data" / "other" / "campania_prcp.csv")
    found = study.study_sites(GLMRainfall(), record, n_years=300)
    assert found["amount_correlation_miss"] < 0.05 and found["occurrence_correlation_miss"] < 0.05
    assert 0.8 < found["area_annual_sd"] < 1.15
    assert found["impute_rmse"] <= 0.55 and found["impute_rmse_worst_site"] <= 0.70
