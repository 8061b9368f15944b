import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skcopula.indices import MaxTotal, area_rain, site_correlations, storm_holes
from skcopula.weather import SimulationCheck
from skcopula.weather.base import BaseGenerator
from skcopula.weather.checks import result as results
from tests.weather.test_check import check, draw, toy

CLUSTERED = "residuals clustered in space"
SITES = pd.DataFrame({"lon": 10 + np.arange(24) % 6 / 10, "lat": 45 + np.arange(24) // 6 / 10})
SITES.index = [f"s{j}" for j in range(24)]


class Region(BaseGenerator):
    """Rain from a field that all sites partly share, and temperatures that it cools."""

    _takes_other_variables = True

    def __init__(self, seasons=0.0, tied=True, lasting=False, factors=1.0):
        self.seasons = seasons
        self.tied = tied
        self.lasting = lasting
        self.factors = factors

    def _rain_columns(self, table):
        return np.array(["tmax" not in name for name in table.names])

    def _fit(self, record):
        pass

    def _simulate(self, span, state, rng):
        n_days, n_sites = len(span), self.is_rain_.sum()
        shared = rng.normal(size=(2, n_days, 1))
        if self.lasting:
            shared = shared.repeat(3, axis=1)[:, :n_days]
        wetness, other = 0.8 * shared + 0.6 * rng.normal(size=(2, n_days, n_sites))
        amounts = wetness if self.tied else 0.5 + np.abs(other)
        slow = np.exp(self.seasons * rng.normal(size=(n_days // 120 + 1, 1))).repeat(120, axis=0)
        rain = (wetness > 0.5) * 5 * amounts**2 * slow[:n_days] * self.factors
        return (rain if self.is_rain_.all() else np.hstack([rain, other - 0.5 * (rain > 0)])), 0


def region(n_sites=4, variables=(), sites=None, **features):
    names = SITES.index[:n_sites]
    columns = pd.MultiIndex.from_product([variables, names]) if variables else names
    days = pd.date_range("1981", "1983-12-31")
    values = np.outer(np.arange(len(days)) % 5 == 0, np.ones(len(columns)))
    return Region(**features).fit(pd.DataFrame(values, days, columns), sites=sites)


def observed(result):
    return result.table.set_index(["check", "column", "statistic"])["observed"]


def test_the_statistics_are_those_of_the_indices():
    record = draw(region())
    record.loc["1985":"1987", "s1"] = np.nan
    found = observed(check(region(), record, n_simulations=40))
    area, pairs = area_rain(record).rename("area"), site_correlations(record).mean()
    totals = record["s0"].resample("YE").mean() * 365.25
    expected = {
        ("correlation of seasons between sites", "mean correlation"): pairs["seasonal"],
        ("area's extremes", "mean wettest day"): MaxTotal("area", 1).by_year(area).mean(),
        ("area's extremes", "mean wettest three days"): MaxTotal("area", 3).by_year(area).mean(),
    }
    assert_allclose(found.xs("all sites", level=1)[list(expected)], [*expected.values()], rtol=0.01)
    assert found["holes in storms"].item() == pytest.approx(storm_holes(record))
    slope = np.polyfit(np.arange(20) / 10, totals, 1)[0]
    assert found["trend", "s0", "annual totals, per decade"] == pytest.approx(slope, abs=1)


@pytest.mark.parametrize(
    ("truth", "model", "failure"),
    [
        ({"seasons": 0.4}, {}, "correlation of seasons between sites"),
        ({}, {"tied": False}, "holes in storms"),
        ({"lasting": True}, {}, "area's extremes"),
    ],
)
def test_a_fault_of_the_network_fails_its_check(truth, model, failure):
    record = draw(region(**truth), seed=1)
    record.loc["1990":"1993", "s2"] = np.nan
    assert check(region(**truth), record).passed
    assert failure in check(region(**model), record).failures


def test_a_trend_fails_a_stationary_generator():
    generator = toy(["prcp", "tmax"])
    record = draw(generator)
    result = check(generator, record.assign(tmax=record["tmax"] + np.linspace(-0.2, 0.2, 7305)))
    failed = result.table.query("failed and check == 'trend'")
    assert failed["column"].tolist() == ["tmax"]
    assert failed["observed"].item() == pytest.approx(0.2, abs=0.06)


def test_misfits_fail_as_clustered_only_if_neighbours_share_them():
    model, slope = region(24, sites=SITES), 1 + (SITES["lon"].to_numpy() - 10.25)
    scattered = np.random.default_rng(0).permutation(slope)
    clustered, unclustered = (
        check(model, draw(region(24, factors=factors))[:"1988"], n_simulations=60)
        for factors in (slope, scattered)
    )
    assert CLUSTERED in clustered.failures and CLUSTERED not in unclustered.failures
    # So many sites have a row each, in place of one for each pair.
    rows = observed(clustered)["correlation of amounts between sites"]
    assert len(rows) == 24 + 3 and "nearest third" in " ".join(rows["all sites"].index)


def test_residuals_smaller_than_chance_are_no_fault():
    simulated = np.random.default_rng(0).normal(size=(1, 200))
    for value, passes in ((-9.0, True), (9.0, False)):
        assert SimulationCheck([(CLUSTERED, "", "")], np.array([value]), simulated).passed == passes


def test_variables_are_compared_between_sites_and_with_their_own_rain():
    generator = region(6, ["prcp", "tmax"])
    record = draw(generator)[:"1988"]
    result = check(generator, record, sites=SITES, n_simulations=40)
    found = observed(result)
    assert result.passed
    assert set(found[CLUSTERED].index.get_level_values(0)) == {"prcp/all sites", "tmax/all sites"}
    days = found["correlation of days between sites", "tmax/s0 & tmax/s1", "correlation"]
    assert days == pytest.approx(site_correlations(record["tmax"])["daily"].iloc[0])
    contrasts = found["wet-dry contrast"].xs("wet less dry days, all year", level=1)
    assert len(contrasts) == 6
    assert_allclose(contrasts, -0.5, atol=0.15)


def test_the_table_is_the_same_in_blocks(monkeypatch):
    values = np.random.default_rng(0).normal(size=(50, 100))
    values[40, 0], labels = 4, [(f"check {row % 3}", "x", str(row)) for row in range(50)]
    whole = SimulationCheck(labels, values[:, 0], values[:, 1:]).table
    monkeypatch.setattr(results, "_ROWS_AT_ONCE", 7)
    pd.testing.assert_frame_equal(SimulationCheck(labels, values[:, 0], values[:, 1:]).table, whole)
