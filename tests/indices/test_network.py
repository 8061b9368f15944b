import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skcopula.indices import area_rain, site_correlations, storm_holes
from tests.helpers import read_dated

DAYS = pd.date_range("1991", "2010-12-31")


@pytest.fixture(scope="module")
def rain():
    rng = np.random.default_rng(0)
    field = rng.normal(size=(len(DAYS), 4)) + rng.normal(size=(len(DAYS), 1))
    field += np.cos(2 * np.pi * DAYS.day_of_year.to_numpy() / 365)[:, None]
    frame = pd.DataFrame(np.maximum(field - 0.5, 0) ** 2 * [1, 2, 3, 8], DAYS, list("abcd"))
    frame.loc["1995":"1997", "a"] = frame.loc["1997":"1998", "b"] = frame.loc["2003"] = np.nan
    return frame


def test_correlations_equal_those_of_pandas(rain):
    sums = rain.resample("MS").sum(min_count=28)
    usual = rain.resample("MS").mean().groupby(sums.index.month).transform("mean")
    seasons = (sums - usual.mul(sums.index.days_in_month, axis=0)).rolling(3).sum()
    found, pairs = site_correlations(rain, threshold=1), np.triu_indices(4, 1)
    assert found.index[:3].tolist() == [("a", "b"), ("a", "c"), ("a", "d")]
    assert_allclose(found["daily"], rain.corr().to_numpy()[pairs])
    assert_allclose(found["occurrence"], (rain > 1).where(rain.notna()).corr().to_numpy()[pairs])
    assert_allclose(found["seasonal"], seasons.corr().to_numpy()[pairs])


def test_sites_that_never_overlap_have_no_correlation(rain):
    apart = rain.assign(a=rain["a"][:"1994"], b=rain["b"]["2000":])
    assert site_correlations(apart).isna().all(axis=1).tolist() == [True] + 5 * [False]


def test_temperatures_lose_their_seasons_and_levels_are_named():
    season = 10 * np.cos(2 * np.pi * DAYS.month.to_numpy() / 12)[:, None]
    tmax = pd.DataFrame(season + np.random.default_rng(0).normal(size=(len(DAYS), 2)), DAYS)
    found = site_correlations(pd.concat({"tmax": tmax}, axis=1))
    assert found.columns.tolist() == ["daily", "seasonal"] and abs(found["daily"].item()) < 0.04
    with pytest.raises(ValueError, match=r"record\['tmax'\]"):
        site_correlations(pd.concat({"tmax": tmax, "tmin": tmax - 5}, axis=1))


def test_the_loss_of_a_wet_gauge_is_no_drought(rain):
    whole = rain["2004":]
    assert_allclose(area_rain(whole), whole.mean(axis=1))
    area = area_rain(whole.assign(d=whole["d"][:"2006"]))
    assert_allclose(area["2007":].mean(), whole["2007":].to_numpy().mean(), rtol=0.05)
    late = whole.assign(b=whole["b"][1:], c=whole["c"][1:], d=whole["d"][2:])
    assert area_rain(late)[:2].isna().tolist() == [True, False]


def test_holes_are_the_dry_gauges_of_the_wettest_days(rain):
    whole = rain["2004":]
    area = whole.mean(axis=1)
    storms = whole[area >= area.quantile(0.9)].to_numpy()
    assert storm_holes(whole, wettest=0.1, threshold=1) == pytest.approx((storms <= 1).mean())


@pytest.mark.parametrize("function", [area_rain, site_correlations, storm_holes])
def test_one_site_is_refused(rain, function):
    with pytest.raises(ValueError, match="two or more sites"):
        function(rain["a"])


def test_the_north_of_france_has_its_known_statistics(shared):
    rain = read_dated(shared / "data" / "networks" / "north_of_france.csv")
    assert_allclose(site_correlations(rain).mean()[1:], [0.47, 0.58], atol=0.01)
    assert storm_holes(rain) == pytest.approx(0.045, abs=0.002)
