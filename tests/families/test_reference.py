"""Values from 1200-digit arithmetic, written by make_family_values.py."""

import csv
import json
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from skcopula import RotatedCopula

with (Path(__file__).parent / "family_values.csv").open() as stream:
    ROWS = list(csv.DictReader(stream))
CASES = {
    key: list(rows)
    for key, rows in groupby(ROWS, lambda row: (row["family"], row["rotation"], row["params"]))
}


def test_every_row_is_read():
    assert sum(map(len, CASES.values())) == 3525


@pytest.mark.parametrize(("family", "rotation", "params"), CASES)
@pytest.mark.parametrize("copies", [1, 4])  # long arrays take the t distribution's fast path
def test_reference_values(family, rotation, params, copies):
    rows = CASES[family, rotation, params] * copies
    u, v, cdf, logpdf, given_0, given_1 = (
        np.array([float(row[name]) for row in rows])
        for name in ("u", "v", "cdf", "logpdf", "given_0", "given_1")
    )
    model = RotatedCopula.from_params(family, int(rotation), **json.loads(params))
    U = np.column_stack([u, v])
    assert np.all(np.abs(model.score_samples(U) - logpdf) <= 1e-8 * np.maximum(1, np.abs(logpdf)))
    assert_allclose(model.cdf(U), cdf, rtol=0, atol=1e-10)
    for given, expected in enumerate([given_0, given_1]):
        assert_allclose(model.conditional_cdf(U, given), expected, rtol=0, atol=1e-9)
        # Interval likelihoods take logarithms of these, so every corner needs its digits.
        assert_allclose(model.conditional_cdf(U, given), expected, rtol=1e-7, atol=1e-100)


def test_student_cdf_keeps_the_far_tail_of_few_degrees_of_freedom():
    model = RotatedCopula.from_params("student", rho=0.83, nu=1.3)
    assert_allclose(model.cdf([[2e-9, 1 - 4e-10]]), 1.9800610715301633e-9, rtol=1e-4)  # mpmath


@pytest.mark.parametrize("nu", [1, 2, 3, 4, 7, 30, 100])
def test_whole_degrees_of_freedom_agree_with_their_neighbours(nu):
    U = special.expit(np.random.default_rng(0).normal(0, 4, (300, 2)))
    closed_form, integral = (
        RotatedCopula.from_params("student", rho=0.8, nu=value).cdf(U) for value in (nu, nu + 1e-11)
    )
    assert_allclose(closed_form, integral, rtol=0, atol=1e-11)
