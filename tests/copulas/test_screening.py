"""Fits from tables, against searches on the rows themselves."""

import numpy as np
import pytest
from numpy.polynomial import chebyshev

from skcopula.copulas.candidates import (
    list_candidates,
    read_families,
    select_copula,
    select_winners,
)
from skcopula.copulas.fitting import at_coordinates, fit_copula
from skcopula.copulas.observed import Sample
from skcopula.copulas.screening import guess_fits
from skcopula.copulas.tables import moments, table
from skcopula.families import FAMILIES, ROTATIONS, Copula

REQUESTS = read_families([name for name in FAMILIES if name != "tawn"])


def draw(name, rotation, tau, n):
    truth = Copula(FAMILIES[name], rotation, FAMILIES[name].starts(tau)[0])
    return truth.sample(n, np.random.default_rng(n))


def assert_as_good_as_on_the_rows(sample, requests=REQUESTS):
    fits = select_copula(sample, requests)
    assert len(fits) == len(list_candidates(requests, sample.sign))
    for place, fit in enumerate(fits):
        direct = fit_copula(sample, fit.copula.family, fit.copula.rotation)
        loss = 0.01 if fit.copula.name == "bb8" else 0.002  # BB8's ridge is nearly flat
        assert fit.loglik > direct.loglik - (loss if place else 1e-6), fit.copula
        assert fit.loglik == pytest.approx(sample.loglik(fit.copula), abs=1e-3)
    best, quick = fits[0], select_winners([sample], requests, "aic")[0]
    assert quick.loglik - quick.copula.n_params > best.loglik - best.copula.n_params - 0.02


@pytest.mark.parametrize("n", [40, 700])
@pytest.mark.parametrize("tau", [0.03, 0.3, 0.6, 0.8, 0.95])
def test_every_candidate_reaches_its_peak(n, tau):
    for k, name in enumerate(["student", "clayton", "bb7", "tawn"]):
        U = draw(name, ROTATIONS[k], tau, n)
        assert_as_good_as_on_the_rows(Sample(U, None, 1.0 + np.arange(n) % 2))


def test_samples_chosen_together_get_their_own_winners():
    cases = [("bb8", 0, 0.5, 300), ("gaussian", 0, 0.01, 50), ("joe", 270, 0.85, 200)]
    samples = [Sample(draw(*case)) for case in cases]
    samples.insert(1, Sample.from_values(np.maximum(draw("clayton", 90, 0.4, 200), 0.3)))
    for sample, fit in zip(samples, select_winners(samples, REQUESTS, "aic"), strict=True):
        alone = select_copula(sample, REQUESTS)[0]
        assert (fit.copula.name, fit.copula.rotation) == (alone.copula.name, alone.copula.rotation)
        assert fit.loglik == pytest.approx(alone.loglik, abs=0.01)


def test_rotations_against_the_dependence_and_of_symmetric_families():
    names = ["gaussian", "student", "frank", "plackett", "gumbel", "bb1"]
    requests = read_families([(name, rotation) for name in names for rotation in ROTATIONS])
    assert_as_good_as_on_the_rows(Sample(draw("gumbel", 90, 0.4, 300)), requests)


def test_a_row_beyond_the_tables_is_not_lost():
    sample = Sample(np.vstack([draw("gaussian", 0, 0.4, 300), [1e-14, 1 - 1e-12]]))
    assert guess_fits([sample], [list_candidates(REQUESTS, 1)]) == [{}]
    assert_as_good_as_on_the_rows(sample)


@pytest.mark.parametrize("rotation", ROTATIONS)
def test_a_table_gives_the_likelihood_of_the_rows(rotation):
    sample, family = Sample(draw("bb1", rotation, 0.5, 6000)), FAMILIES["bb1"]
    copula, axes = Copula(family, rotation), table(family).axes
    series = table(family).series(moments(sample, copula.sign)[None])[int(rotation in (90, 180)), 0]
    for places in [(-0.5, 0.2), (0.1, -0.7)]:
        exact = at_coordinates(
            copula, [axis.at(x)[0] for axis, x in zip(axes, places, strict=True)]
        )
        mean = chebyshev.chebval2d(*places, series)
        assert mean == pytest.approx(sample.loglik(exact) / 6000, abs=2e-5)
