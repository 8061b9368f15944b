"""Dependence within a state, chains of second order, and going on from a history."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from skcopula.indices import site_correlations
from skcopula.weather import HMMRainfall, KNNWeather
from skcopula.weather.hmm import kernels
from tests.weather.helpers import markov_rain

QUICK = {"harmonics": 0, "n_init": 1, "tol": 1e-5}


@pytest.fixture(scope="module")
def network():
    """Rain from one field, on a line of gauges."""
    rng, days, places = np.random.default_rng(0), pd.date_range("1990", "2004-12-31"), [0, 1, 3, 7]
    correlation = 0.95 ** np.abs(np.subtract.outer(places, places))
    field = rng.multivariate_normal(np.zeros(4), correlation, len(days))
    return pd.DataFrame(8 * np.maximum(field - 0.3, 0) ** 1.7, days, list("abcd"))


@pytest.mark.parametrize("amounts", ["mixed_exponential", "gamma", None])
def test_fields_give_the_correlations_and_leave_each_site_alone(network, amounts):
    tied, free = (
        HMMRainfall(2, amounts=amounts, dependent_sites=on, **QUICK).fit(network)
        for on in (True, False)
    )
    assert tied.loglik_ == free.loglik_ and "leaves them out" in str(tied.summary())
    ours, theirs = (model.sample(200, random_state=0) for model in (tied, free))
    wanted = site_correlations(network if amounts else np.sign(network))[["daily", "occurrence"]]
    assert_allclose(site_correlations(ours)[wanted.columns], wanted, atol=0.03)
    assert (wanted - site_correlations(theirs))["daily"].max() > 0.1
    assert stats.ks_2samp(ours["a"], theirs["a"]).statistic < 0.01
    assert_allclose(ours.quantile(0.99), theirs.quantile(0.99), rtol=0.05)


def test_gauges_that_never_overlap_are_joined_by_distance(network):
    sites = pd.DataFrame({"lon": [0, 0.1, 0.3, 0.7], "lat": 45.0}, network.columns)
    apart = network.assign(b=network["b"][:"1996"], c=network["c"]["1997":])
    simulated = HMMRainfall(2, **QUICK).fit(apart, sites=sites).sample(100, random_state=0)
    assert_allclose(simulated.corr().loc["b", "c"], network.corr().loc["b", "c"], atol=0.05)


@pytest.mark.parametrize(("share", "means"), [(0.3, (1, 20)), (0.999, (0.01, 5)), (0.5, (2, 2))])
def test_a_score_gives_the_quantile_of_the_mixture(share, means):
    scores = np.linspace(-4, 5, 40)
    amounts = np.array([kernels._mixed_exponential(z, share, *map(float, means)) for z in scores])
    above = stats.expon.sf(amounts[:, None], scale=means) @ [share, 1 - share]
    assert_allclose(-special.ndtri(above), scores, atol=2e-3)


@pytest.fixture(scope="module")
def two_day_memory():
    """Wet days are likeliest after one wet day, and unlikely after two."""
    rng, chances, path = np.random.default_rng(0), np.array([[0.1, 0.9], [0.4, 0.3]]), [0, 0]
    for draw in rng.random(5000):
        path.append(int(draw < chances[path[-2], path[-1]]))
    wet = rng.random((5000, 3)) < np.where(path[2:], 0.95, 0.05)[:, None]
    rain = pd.DataFrame(1.0 * wet, pd.date_range("1990", periods=5000), list("abc"))
    return rain, chances, HMMRainfall(2, amounts=None, order=2, **QUICK).fit(rain)


def moves(model):
    """Return the probabilities (state before, from, to)."""
    log_odds = model.coef_["transition"] + model.coef_["earlier"]
    return special.softmax(log_odds, axis=1).transpose(2, 0, 1)


def test_a_second_order_is_recovered_and_simulated(two_day_memory):
    rain, chances, model = two_day_memory
    assert_allclose(moves(model)[..., 1], chances, atol=0.04)
    first = HMMRainfall(2, amounts=None, **QUICK).fit(rain)
    assert model.bic_ < first.bic_ - 100 and model.n_parameters_ == first.n_parameters_ + 2
    simulated = model.sample(100, random_state=0)["a"]
    assert simulated.autocorr(2) == pytest.approx(rain["a"].autocorr(2), abs=0.03)


def test_a_second_order_equals_a_sum_over_all_paths(two_day_memory):
    rain, _, model = two_day_memory
    short, paths = rain[:9], np.array(list(itertools.product(range(2), repeat=9)))
    wet = special.expit(model.coef_["wet"][..., 0])[paths]
    density = model.coef_["initial"][paths[:, 0]] * np.where(short, wet, 1 - wet).prod(axis=(1, 2))
    before = np.column_stack([paths[:, 0], paths[:, :-2]])
    density *= moves(model)[before, paths[:, :-1], paths[:, 1:]].prod(axis=1)
    assert_allclose(model.score_samples(short).sum(), np.log(density.sum()))
    assert_array_equal(model.predict(short), paths[density.argmax()])
    assert_allclose(model.predict_proba(short)[1], density @ paths / density.sum(), atol=1e-12)


@pytest.mark.parametrize("last_two", [(0, 1), (1, 1), (1, 0)])
def test_a_forecast_has_the_chance_that_the_likelihood_gives(two_day_memory, last_two):
    rain, _, model = two_day_memory
    history = rain[100:121].copy()
    history.iloc[-3:] = np.array([*last_two, 1])[:, None]
    history.iloc[-1, 1:] = np.nan
    paths = model.forecast(history[:-1], 1, 1500, random_state=0)
    assert paths["a"].mean() == pytest.approx(np.exp(model.score_samples(history)[-1]), abs=0.04)


def test_a_wet_year_to_date_goes_on_wet(short_pilots):
    rain = markov_rain(20)
    year = (rain.index + pd.Timedelta(days=182)).year - 1950
    rain *= np.exp(0.5 * np.random.default_rng(0).normal(size=21))[year]
    model, history = HMMRainfall(1, harmonics=1, n_init=1).fit(rain), markov_rain(2, 1)[:"1951-01"]
    dry, wet = (model.forecast(k * history, 60, 200, random_state=0).mean() for k in (0.6, 1.8))
    assert 2 < wet / dry < 3  # three times the rain, less what chance explains


@pytest.mark.parametrize("generator", [HMMRainfall(2, **QUICK), KNNWeather()], ids=["hmm", "knn"])
def test_sites_are_kept_and_other_points_are_refused(network, generator, short_pilots):
    sites = pd.DataFrame({"lon": [0, 0.1, 0.3, 0.7], "lat": 45.0}, network.columns)
    assert generator.fit(network[:1000], sites=sites).sites_.names == list("abcd")
    with pytest.raises(AttributeError, match="needs a GLMRainfall or a WeatherGenerator"):
        generator.at(sites)
