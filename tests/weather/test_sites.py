import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skcopula.datasets import load_fort_collins
from skcopula.weather import KNNWeather, Sites, site_grid
from skcopula.weather.sites import read_sites, require_within_reach, sites_of_columns
from skcopula.weather.spatial import DistanceCorrelation, carry
from tests.helpers import reloaded

TABLE = pd.DataFrame(
    {"lon": [11.0, 11.3, 11.1], "lat": [46.0, 46.1, 46.4], "elevation": [200, 900, 1500]},
    index=["a", "b", "c"],
)


def scattered(n, seed):
    lon, lat, height = np.random.default_rng(seed).random((3, n))
    return Sites(list(range(n)), 11 + lon, 46 + lat, 2000 * height)


def test_distances_are_great_circles_also_across_the_date_line():
    sites = read_sites({"lon": [179.5, -179.5, 0.0], "lat": [0.0, 0.0, 90.0]})
    assert_allclose(sites.distances()[0], [0, 111.195, 10007.5], rtol=1e-5)


def test_tables_are_read_as_publishers_head_them():
    table = pd.DataFrame(
        {"id": [7, 8, 9], "Longitude": [1, 2, 3], "LAT": [4, 5, np.nan], "elev_dem": [6, 7, 8]}
    )
    sites = read_sites(table, ["8", "7"])
    assert sites.names == ["8", "7"]
    assert sites.to_frame().to_numpy().tolist() == [[2, 5, 7], [1, 4, 6]]
    assert read_sites(table[:2]).names == [7, 8]
    assert read_sites(TABLE.loc["b"]).names == ["b"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE[:2], r"no row for \['c'\]"),
        (TABLE.drop(columns="lat"), "needs the columns"),
        (TABLE.assign(lon=46.0, lat=[-105.0, -105.1, -105.2]), "swapped"),
        (TABLE.assign(lon=[6.6e5, 6.7e5, 6.8e5], lat=5.1e6), "projected"),
        (pd.concat([TABLE, TABLE[:1]]), "'a' twice"),
        (TABLE.assign(lon=11, lat=[46, 47, 46], elevation=0), "'a' and 'c' are at the same place"),
        (TABLE.assign(elevation=[1, np.nan, 2]), "'b' has the elevation nan"),
        (TABLE.assign(elevation=[1, -999, 2]), "missing value"),
        (TABLE.rename(columns={"elevation": "elev_ft"}), "another unit"),
        (TABLE.to_numpy(), "must be a DataFrame"),
    ],
)
def test_bad_tables_are_refused(table, message):
    with pytest.raises(ValueError, match=message):
        read_sites(table, ["a", "b", "c"])


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ({"lon": 11.1, "lat": 46.1}, "these points have none"),
        ({"lon": 46.1, "lat": 11.1, "elevation": 300}, "swapped"),
        ({"lon": 14.0, "lat": 46.1, "elevation": 300}, "208 km from the nearest"),
        ({"lon": 11.1, "lat": 46.1, "elevation": 5000}, "too far from the gauges' 200 to 1,500"),
    ],
)
def test_points_beyond_the_network_are_refused(points, message):
    with pytest.raises(ValueError, match=message):
        require_within_reach(read_sites(points), read_sites(TABLE))


def test_levels_in_the_wrong_order_are_named():
    with pytest.raises(ValueError, match="swaplevel"):
        sites_of_columns(TABLE, [("a", "prcp"), ("b", "prcp")], True)


def test_a_grid_runs_row_by_row_and_leaves_out_the_sea():
    grid = site_grid([1, 2, 3], [10, 20], [[5, np.nan, 6], [7, 8, 9]])
    assert grid.index.tolist() == [0, 2, 3, 4, 5] and grid.loc[3].tolist() == [1, 20, 7]
    with pytest.raises(ValueError, match=r"shape \(2, 3\)"):
        site_grid([1, 2, 3], [10, 20], np.ones((3, 2)))


def test_two_levels_of_columns_and_the_sites_survive_saving():
    one = load_fort_collins()["1990":][["prcp", "tmax"]]
    record = pd.concat({"c": one, "a": one.shift(1)}, axis=1, names=["site", "variable"])
    record = record.swaplevel(axis=1)
    model = reloaded(KNNWeather().fit(record, sites=TABLE))
    assert model.sites_.names == ["c", "a"] and model.sites_.elevation.tolist() == [1500, 200]
    pd.testing.assert_index_equal(model.sample(random_state=0).columns, record.columns)


def test_carrying_finds_a_lapse_rate_and_keeps_each_gauge():
    gauges, points = scattered(12, 0), scattered(200, 1)
    noise = np.random.default_rng(2).normal(0, 0.3, (12, 2))
    values = noise + np.outer(gauges.elevation, [-0.0065, 0])
    values[3, 1] = np.nan
    found = carry(values, gauges, points)
    assert np.abs(found - np.outer(points.elevation, [-0.0065, 0])).mean(axis=0).max() < 0.2
    known = ~np.isnan(values)
    for together in (False, True):
        assert_allclose(carry(values, gauges, gauges, together)[known], values[known], atol=1e-6)
    assert_allclose(carry(1.8 * values + 32, gauges, points), 1.8 * found + 32)


def test_a_correlation_is_recovered_from_some_noisy_pairs():
    gauges, points, rng = scattered(15, 0), scattered(100, 1), np.random.default_rng(0)
    truth = DistanceCorrelation(150.0, 1.2, 0.1, 30.0)
    sample = np.corrcoef(np.linalg.cholesky(truth.between(gauges)) @ rng.normal(size=(15, 5000)))
    sample[rng.random((15, 15)) < 0.3] = np.nan
    found = DistanceCorrelation.fit(sample, gauges).between(points)
    assert np.abs(found - truth.between(points)).max() < 0.04
    assert np.linalg.eigvalsh(found)[0] > 0 and (found.diagonal() == 1).all()
