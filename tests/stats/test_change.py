"""The test for a change in dependence over time."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from skcopula.stats import change_test
from skcopula.stats.ranks import concordances
from tests.helpers import dated_normals


def test_concordances_average_to_tau_b():
    values = dated_normals(300, 0, 0.6).to_numpy().round().clip(0)
    assert concordances(values).mean() == pytest.approx(stats.kendalltau(*values.T).statistic)


def test_a_change_is_found_and_dated():
    before, after = (dated_normals(7305, 0.5, rho) for rho in (0.2, 0.5))
    change = change_test(pd.concat([after["2002":], before[:"2001"]]))
    assert change.pvalue < 1e-4 and change.when == pd.Timestamp("2002")
    expected = 2 / np.pi * np.arcsin([0.2, 0.5])
    assert (change.tau_before, change.tau_after) == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize(("n", "phi", "freq"), [(60, 0, "YS"), (480, 0.7, "MS")])
def test_warming_is_not_a_change(n, phi, freq):
    trend = np.linspace(0, 1.5, n)[:, None] ** 2
    samples = (dated_normals(n, phi, 0.4, seed, freq) + trend for seed in range(100))
    assert 0.005 < np.mean([change_test(X).pvalue < 0.05 for X in samples]) < 0.12


def test_seasons_are_not_a_change():
    X = dated_normals(2000, 0, 0.8)
    X.loc[X.index.month > 6, "b"] *= -1
    assert change_test(X).pvalue > 0.05
    assert change_test(X[(X.index.year > 1991) | (X.index.month != 8)]).pvalue > 0.05


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="at least 30 rows"):
        change_test(dated_normals(20, 0))
    X = dated_normals(60, 0)
    X.iloc[10:, 0] = 0
    with pytest.raises(ValueError, match="both columns to vary"):
        change_test(X)
