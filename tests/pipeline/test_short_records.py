"""Intervals from records so short that a fitted tail can run away."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from sklearn.exceptions import ConvergenceWarning

from skcopula import ParametricCDF, make_copula_pipeline
from skcopula.indices import MaxTotal
from skcopula.pipeline.refits import Refits


def quantiles(xi, n):
    return stats.genextreme(-xi, 36, 12).ppf((np.arange(n) + 0.5) / n)


def fitted(values, distribution="gev", **options):
    years = pd.Index(range(1900, 1900 + len(values)), name="year")
    maxima = pd.Series(np.random.default_rng(0).permutation(values), years, name="rain")
    return make_copula_pipeline(ParametricCDF(distribution, **options)).fit(maxima)


def storm(model, **options):
    extremes = model.simulate_extremes(n_paths=100, random_state=0, **options)
    return extremes.return_levels(100).iloc[0]


def deviance_at(level, values):
    """Twice the fall of the profile log-likelihood at a 100-year level."""

    def loss(params):
        c, scale = params
        location = level - stats.genextreme.ppf(0.99, c, 0, scale)
        return min(stats.genextreme.nnlf((c, location, scale), values), 1e9)

    best = stats.genextreme.nnlf(stats.genextreme.fit(values, 0, loc=36, scale=12), values)
    return 2 * (optimize.minimize(loss, [-0.6, 12], method="Nelder-Mead").fun - best)


def test_twelve_years_give_an_upper_end_near_that_of_the_profile_likelihood():
    values = quantiles(0, 12)
    upper = storm(fitted(values))["upper"]
    assert deviance_at(upper / 2, values) < stats.chi2.ppf(0.95, 1) < deviance_at(2 * upper, values)


@pytest.mark.parametrize(
    ("station", "years", "profile"), [("agerola", 99, 318), ("melbourne", 20, 367)]
)
def test_short_stations_are_near_their_profile_likelihood(shared, station, years, profile):
    record = pd.read_csv(shared / f"data/daily/{station}.csv", index_col=0, parse_dates=True)
    maxima = MaxTotal("prcp", days=1).by_year(record, max_missing=0.05).iloc[-years:]
    model = make_copula_pipeline(ParametricCDF("gev")).fit(maxima.rename("rain"))
    assert profile / 2 < storm(model)["upper"] < 2 * profile


@pytest.mark.parametrize("distribution", ["gev", stats.genextreme])
def test_a_short_record_whose_own_shape_runs_away_has_a_value_but_no_interval(distribution):
    model = fitted(quantiles(0.8, 15), distribution)
    chance = model.probability({"rain": 100})
    assert 0 < chance.value < 1 and np.isfinite(storm(model, n_refits=0)["value"])
    for ask in (lambda: chance.upper, lambda: storm(model)):
        with pytest.raises(ValueError, match=r"'rain' has only 15 values.*no variance"):
            ask()


def test_a_tail_that_stops_at_the_largest_of_a_few_values_gives_no_interval():
    with pytest.warns(ConvergenceWarning, match="limit of xi"):
        model = fitted(quantiles(-0.95, 12))
    with pytest.raises(ValueError, match="stops at the largest"):
        storm(model)


@pytest.mark.parametrize(("n", "method"), [(300, "mle"), (15, "lmoments")])
def test_a_heavy_tail_keeps_its_refits_in_a_long_record_or_by_lmoments(n, method):
    model = fitted(quantiles(0.8, n), method=method)
    shapes = Refits(model, 20, 0).map(lambda refit, _: refit[0].params_[0]["xi"])
    assert len(shapes) == 20 and max(shapes) > 0.7
