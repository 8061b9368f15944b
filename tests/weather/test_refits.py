import copy

import numpy as np
import pytest

from skcopula.datasets import load_fort_collins
from skcopula.weather import BartlettLewis, GLMRainfall


@pytest.mark.parametrize(("first", "spread"), [("1960", 0.2), ("1992", 3.0)])
def test_a_refit_from_yearly_sums_is_the_full_refit(first, spread):
    rain = load_fort_collins()["prcp"][first:].copy()
    rain["1994":"1995"] = np.nan
    model = GLMRainfall(calibrate=False)
    record = model._read_for_fit(rain, None, 1.0 + (rain.index.day > 10))
    model._fit(record)
    weights = np.exp(spread * np.random.default_rng(0).normal(size=len(record.years[0])))
    weights /= weights.mean()
    quick, full = model._refitter(record)(weights), model._reweighted(record.reweighted(weights))
    found, expected = quick.coefficients_, full.coefficients_
    moved = (expected["estimate"] - model.coefficients_["estimate"]).abs() / expected["std_error"]
    missed = (found["estimate"] - expected["estimate"]).abs() / expected["std_error"]
    assert missed.max() < 0.1 * moved.max()
    assert quick.loglik_ == pytest.approx(full.loglik_, abs=1)
    assert quick.n_obs_ == pytest.approx(full.n_obs_)


def test_storms_refitted_from_the_fit_have_the_moments_of_a_new_fit():
    rain = load_fort_collins()["prcp"]["1980":]
    model = BartlettLewis(resolution=0)
    record = model._read_for_fit(rain, None, None)
    model._fit(record)
    weights = np.random.default_rng(0).exponential(size=len(record.years[0]))
    quick, new = model._refitter(record)(weights), copy.copy(model)
    new._fit(record.reweighted(weights))
    missed, moved = ((x.moments() - new.moments()).abs().median() for x in (quick, model))
    assert (missed < 0.1 * moved).all()
