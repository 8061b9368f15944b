"""A row with one response contributes that margin's likelihood."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from skcopula import CopulaGAM, DistributionalGAM, Factor, Linear, Seasonal, Smooth
from tests.gam.simulation import normal_pair, weather

NORMAL = DistributionalGAM()


def test_fit_equals_the_closed_form_for_a_longer_series():
    """Anderson's estimates, where the high values of one series hide the other."""
    a, b = normal_pair(np.random.default_rng(0), np.full(400, 0.6))
    seen, X = a < 0.3, np.empty((400, 0))
    Y = np.column_stack([a, np.where(seen, b, np.nan)])
    model = CopulaGAM(NORMAL, NORMAL).fit(X, Y)
    slope, intercept = np.polyfit(a[seen], b[seen], 1)
    noise = np.std((b - intercept - slope * a)[seen])
    sd = np.hypot(noise, slope * a.std())
    expected = [slope * a.std() / sd, a.mean(), a.std(), intercept + slope * a.mean(), sd]
    assert_allclose(model.predict_params(X).iloc[0], expected, atol=1e-5)
    scores = stats.norm.logpdf(a, a.mean(), a.std())
    scores += seen * stats.norm.logpdf(b, intercept + slope * a, noise)
    assert_allclose(model.score_samples(X, Y), scores, atol=1e-4)
    assert model.loglik_ == pytest.approx(scores.sum())
    assert [part.n_obs_ for part in (model, *model.margins_)] == [400, 400, seen.sum()]


def test_a_part_needs_its_covariates_only_where_it_has_a_response():
    record, _ = weather(1500, seed=1)
    X = record[[]].assign(gauge=np.repeat(["none", "old", "new"], 500), z=np.cos(np.arange(1500)))
    record.iloc[:500, 0] = record.iloc[-100:, 1] = X.iloc[700, 1] = np.nan
    rain = DistributionalGAM("zero_inflated_gamma", [Factor("gauge")])
    heat = DistributionalGAM("normal", [Seasonal(), Linear("z")])
    model = CopulaGAM(rain, heat, terms=[Seasonal(), Factor("gauge"), Smooth("date", k=4)])
    scores = model.fit(X, record).score_samples(X, record)
    assert model.n_obs_ == 1500 and scores.sum() == pytest.approx(model.loglik_)
    assert_allclose(scores[:500], model.margins_[1].score_samples(X, record["tmax"])[:500])
    assert_allclose(scores[700], model.margins_[0].score_samples(X[500:], record["prcp"])[200])
    residuals = model.quantile_residuals(X, record, 0, conditional=True)
    assert residuals.isna().sum().tolist() == [500, 101]
    shuffled = record.sample(frac=1, random_state=0)
    assert model.fit(X, shuffled).score(X, shuffled) == pytest.approx(scores.mean())


def test_responses_that_never_meet_are_refused():
    Y = np.random.default_rng(2).standard_normal((100, 2))
    Y[:50, 0] = Y[50:, 1] = np.nan
    with pytest.raises(ValueError, match="recorded together in 0"):
        CopulaGAM(NORMAL, NORMAL).fit(np.empty((100, 0)), Y)


def test_sea_levels_match_evd(shared):
    Y = pd.read_csv(shared / "data/other/sealevel.csv", index_col=0)
    X = pd.DataFrame({"century": (Y.index - 1950) / 100}, index=Y.index)
    margin = DistributionalGAM("gev", [Linear("century")])
    model = CopulaGAM(margin, margin, "gumbel", rotation=0).fit(X, Y)
    assert model.n_obs_ == 78
    assert -2 * model.loglik_ == pytest.approx(-36.50, abs=0.005)
    assert_allclose([each.coef_[1] for each in model.margins_], [0.44, 0.53], atol=0.005)
