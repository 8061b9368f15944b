"""summary() names what a chain has left, and stays silent about a true model."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import clone

from skcopula import ARMAFilter, EmpiricalCDF, RotatedCopula, SeasonalScaler, make_copula_pipeline
from skcopula.datasets import load_fort_collins
from tests.helpers import reloaded
from tests.pipeline.models import autoregressive, readme_chain

CLEAN = "No seasons, memory or misfit"
WHITE = autoregressive([0.0], 6000)
WAVE = np.cos(2 * np.pi * WHITE.index.day_of_year.to_numpy() / 365.25)
APART = autoregressive([0.0], 6000, rho=0)
CLAYTON = pd.DataFrame(
    RotatedCopula.from_params("clayton", theta=2).sample(6000, random_state=0),
    WHITE.index,
    ["a", "b"],
)


def left(X, *front):
    summary = make_copula_pipeline(*front, EmpiricalCDF(), RotatedCopula()).fit(X).summary()
    return str(summary).split("What is left")[1]


@pytest.mark.parametrize(
    ("X", "finding", "remedy"),
    [
        (WHITE.assign(a=WHITE.a + 0.3 * WAVE), "Seasons are left in a.", "SeasonalScaler"),
        (autoregressive([0.2], 6000), "Memory is left in a, b.", "ARMAFilter"),
        (APART.assign(b=APART.b + 0.2 * APART.a.shift(fill_value=0)), "b follows a.", "cross_lags"),
        (APART.assign(b=APART.b + 0.2 * WAVE * APART.a), "of a and b changes", "SeasonalCopula"),
        (10 * CLAYTON - 5, "high a with high b", "NonparametricCopula"),
    ],
)
def test_each_fault_is_named_with_its_remedy(X, finding, remedy):
    text = left(X)
    assert finding in text and remedy in text
    others = {"SeasonalScaler", "cross_lags", "SeasonalCopula", "NonparametricCopula"} - {remedy}
    assert not any(other in text for other in others)


def test_the_remedies_work():
    X = autoregressive([0.5], 6000)
    assert CLEAN in left(X.assign(a=X.a + WAVE), SeasonalScaler(), ARMAFilter())


def test_a_true_model_of_rain_raises_no_alarm(record):
    model = readme_chain().fit(record)
    reports = [
        clone(model).fit(model.sample(len(record), random_state=seed)).summary()
        for seed in range(6)
    ]
    assert all(CLEAN in str(report) for report in reports)


def test_findings_survive_saving(paper):
    assert "Lags between columns are left: tmax follows prcp" in str(paper.summary())
    assert str(reloaded(paper).summary()) == str(paper.summary())


def test_the_intervals_of_the_ranks_let_a_copula_be_fitted_outside_its_pipeline():
    X = load_fort_collins().loc["1994":, ["tmax", "prcp"]]
    X.iloc[5, 0] = np.nan
    steps = SeasonalScaler(), ARMAFilter(), EmpiricalCDF(), RotatedCopula()
    model = make_copula_pipeline(*steps).fit(X)
    lower, upper = model[:-1].transform_interval(X)
    U, dry = model[:-1].transform(X), X["prcp"] == 0
    pd.testing.assert_frame_equal((lower + upper) / 2, U)
    assert lower["prcp"][dry].max() < 1e-12
    within = lower + (upper - lower) * np.random.default_rng(0).random(X.shape)
    assert stats.kstest(within["prcp"], "uniform").pvalue > 0.01
    assert RotatedCopula().fit(U, widths=upper - lower).tau_ == pytest.approx(model[-1].tau_)
    with pytest.raises(ValueError, match="transform_interval"):
        RotatedCopula().fit(U)
    for other in (model, model[:-2]):
        with pytest.raises(ValueError, match="ends in a margin"):
            other.transform_interval(X)
