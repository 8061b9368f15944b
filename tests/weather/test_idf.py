import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from skcopula.distributions import get_distribution
from skcopula.plotting import plot_idf
from skcopula.weather import BartlettLewis, KNNWeather, idf, idf_table
from tests.weather.helpers import FORT_COLLINS

RAIN = FORT_COLLINS["prcp"]


@pytest.fixture(scope="module")
def storms():
    return BartlettLewis().fit(RAIN)


@pytest.mark.parametrize("season", [("01-01", "12-31"), ("11-01", "03-31")])
def test_one_duration_is_the_gev_of_its_annual_maxima(season):
    totals, winter = RAIN.rolling(3, min_periods=1).sum(), season[0] != "01-01"
    if winter:
        totals = totals["1988-11":"1999-03"].loc[lambda x: (x.index.month - 4) % 12 > 6]
    maxima = totals.groupby(totals.index.year - winter * (totals.index.month < 4)).max()
    gev = get_distribution("gev")
    expected = gev.ppf([0.5, 0.98], *gev.fit_lmoments(maxima.to_numpy()).params)
    table = idf_table(RAIN, ["3D"], [2, 50], season=season)
    assert_allclose(table["depth"], expected, rtol=2e-3)
    assert_allclose(table["intensity"], expected / 72, rtol=2e-3)


@pytest.mark.parametrize("seed", range(6))
def test_curves_and_bounds_never_cross_even_from_six_years(storms, seed):
    hours = storms.sample(6, step="1h", random_state=seed)
    table = idf_table(hours, [1, 2, 3, 4, 5, 6, 23, 24, 72], [1.1, 2, 10, 1000], random_state=0)
    assert (table["lower"] <= table["intensity"]).all() and (
        table["intensity"] <= table["upper"]
    ).all()
    for name in ("intensity", "lower", "upper"):
        curves = table[name].unstack()
        assert (np.diff(curves, axis=1) >= 0).all() and (np.diff(curves, axis=0) <= 1e-12).all()
        assert (np.diff(curves.mul(curves.index, axis=0), axis=0) >= -1e-9).all()


def test_intervals_cover_the_truth(monkeypatch):
    monkeypatch.setattr(idf, "_N_DRAWS", 200)
    rng, truth, chances = np.random.default_rng(0), stats.genextreme(-0.15, 10, 3), np.r_[0.5, 0.99]
    covered = []
    for _ in range(250):
        scores = 0.8 * rng.normal(size=20) + 0.6 * rng.normal(size=(3, 20))
        _, lower, upper = idf._depths(truth.ppf(stats.norm.cdf(scores)), chances, 0.9, 20, rng)
        covered.append((lower < truth.ppf(chances)) & (truth.ppf(chances) < upper))
    assert_allclose(np.mean(covered, axis=(0, 1)), 0.9, atol=0.05)


def test_a_generator_gives_its_own_quantiles_with_its_records_doubt(storms):
    table = idf_table(storms, ["3h", 24], [2, 10], n_years=600, random_state=0)
    rain = storms.sample(600, step="3h", random_state=0)
    for hours in (3, 24):
        maxima = rain.rolling(hours // 3).sum().groupby(rain.index.year).max()
        assert_allclose(table.loc[hours, "depth"], maxima.quantile([0.5, 0.9]), rtol=0.1)
    recorded = idf_table(RAIN, [24], [2], random_state=0)
    widths = [(x["upper"] / x["lower"])[24, 2] - 1 for x in (table, recorded)]
    assert 0.5 < widths[0] / widths[1] < 2


def test_only_a_generators_rain_is_used_and_only_its_season():
    summers = FORT_COLLINS[FORT_COLLINS.index.month.isin([5, 6, 7, 8])]
    table = idf_table(
        KNNWeather(calibrate=False).fit(summers), [24], [2], n_years=200, random_state=0
    )
    assert_allclose(table["depth"], idf_table(summers["prcp"], [24], [2])["depth"], rtol=0.25)


def test_sites_and_years_with_gaps():
    gappy = (2 * RAIN).mask((RAIN.index.year == 1997) & (RAIN.index.month > 6))
    table = idf_table(pd.DataFrame({"a": RAIN, "b": gappy}), [24], random_state=0)
    assert_allclose(
        table.loc["b", "depth"], 2 * idf_table(RAIN[RAIN.index.year != 1997], [24])["depth"]
    )
    lines = plot_idf(table.loc["a"]).lines
    assert_allclose([line.get_ydata()[0] for line in lines][::-1], table.loc["a", "intensity"])
    with pytest.raises(ValueError, match="one site"):
        plot_idf(table)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (RAIN, {"durations": [1]}, "multiples of the step"),
        (RAIN, {"durations": [-24]}, "durations"),
        (RAIN, {"durations": ["soon"]}, "durations"),
        (RAIN, {"periods": [1]}, "periods"),
        (RAIN, {"level": 90}, "level"),
        (RAIN[:"1990"], {}, "3 years"),
        (RAIN.to_numpy(), {}, "source"),
        (FORT_COLLINS["tmax"] + 273, {}, "not rain"),
        (BartlettLewis(), {}, "not fitted"),
    ],
)
def test_bad_input_is_refused(source, options, message):
    with pytest.raises(ValueError, match=message):
        idf_table(source, **options)
