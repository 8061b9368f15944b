import re
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.frozen import FrozenEstimator

from skcopula.datasets import load_fort_collins
from skcopula.insurance import IndexContract, Phase, price, solve_triggers
from skcopula.weather import (
    BootstrapEnsemble,
    GLMRainfall,
    HMMRainfall,
    WeatherGenerator,
    check_simulation,
)
from skcopula.weather.base import BaseGenerator
from tests.helpers import reloaded

MAY = IndexContract([Phase(3, 90, 60, 100)], ("05-01", "05-01"), sowing_threshold=0)
CROP = IndexContract([Phase(3, 30, 5, 100), Phase(4, 25, 5, 100)], ("04-01", "06-30"), 10)


class NormalYears(BaseGenerator):
    """Rain is steady within a year, and May's total is normal: prices have closed forms."""

    def __init__(self, sd=20.0, effect=0.0):
        self.sd = sd
        self.effect = effect

    def _check_record(self, record):
        """Steady rain is no gauge's."""

    def _fit(self, record):
        known = ~np.isnan(record.values[:, 0])
        self.mean_ = 31 * np.average(record.values[known, 0], weights=record.weights[known])

    def _simulate(self, span, state, rng):
        year = span.times.calendar.years.month_of(span.times.days) // 12
        draws = rng.normal(self.mean_, self.sd, (year[-1] - year[0] + 1, self.n_features_in_))
        if state is not None and state[0] == year[0]:
            draws[0] = state[1]
        totals = draws[year - year[0]] + self.effect * span.covariates.sum(axis=1, keepdims=True)
        return np.maximum(totals, 0.01) / 31, (year[-1], draws[-1])


def normal_record(n_years=40, sd=20.0, seed=0):
    """Return years whose May totals have exactly the mean 100 and the given sd."""
    totals = 100 + sd * stats.zscore(np.random.default_rng(seed).normal(size=n_years), ddof=1)
    days = pd.date_range("1961", f"{1960 + n_years}-12-31")
    return pd.Series(totals[days.year - 1961] / 31, days, name="prcp")


def normal_price(mean=100.0, sd=20.0):
    return MAY.phases[0].expected_payout(stats.norm(mean, sd))


def exact(contract=MAY, record=None, n_years=20_000, generator=None, **options):
    record = normal_record() if record is None else record
    return price(contract, record, generator or NormalYears(), n_years, 0, n_refits=0, **options)


@pytest.fixture(scope="module")
def quote():
    return exact(n_years=40_000)


@pytest.fixture(scope="module")
def rain():
    return load_fort_collins()["prcp"]["1980":]


def test_a_cover_that_never_pays_is_not_said_to_pass_its_checks(quote):
    beyond = replace(MAY, phases=[Phase(3, 900, 1200, 100, kind="excess")])
    report = str(exact(beyond, n_years=100).summary())
    assert "WARNING: no simulated or recorded season pays" in report and "passes" not in report
    assert "season pays" not in str(quote.summary())


def test_figures_agree_with_closed_forms(quote):
    normal = stats.norm(100, 20)
    assert quote.expected_payout == pytest.approx(12.620390, abs=3 * quote.monte_carlo_error)
    assert quote.monte_carlo_error == pytest.approx(quote.payouts.std(ddof=1) / 200)
    assert quote.payout_probability == pytest.approx(normal.cdf(90), abs=0.007)
    assert quote.max_payout_probability == pytest.approx(normal.cdf(60), abs=0.003)
    assert_allclose(quote.quantile([0.5, 0.9, 0.99]), [0, 52.1, 100], atol=2)
    # The worst half of seasons holds every payout, and ends inside the mass at zero.
    assert quote.expected_shortfall(0.5) == pytest.approx(2 * quote.expected_payout)
    assert quote.expected_shortfall(0.9) == pytest.approx(np.sort(quote.payouts)[-4000:].mean())
    assert quote.premium == pytest.approx(0.9 * quote.expected_payout + 0.1 * 100)
    assert quote.reprice(loading=0).premium == quote.expected_payout
    assert np.isnan(quote.parameter_error) and "NOT included" in str(quote.summary())
    assert_array_equal(quote.seasons()["payout"], quote.payouts)


def test_burn_cost_leaves_out_and_counts_seasons_with_gaps():
    record = normal_record()[:"2000-05-15"]
    record["1970-05-20"] = np.nan
    found, paid = exact(record=record, n_years=100), MAY.payouts(record)
    assert (found.burn_cost, found.burn_cost_error) == pytest.approx((paid.mean(), paid.sem()))
    assert found.n_missing == 2 and len(found.payouts) == 100
    assert "38 complete seasons, and 2 left out" in str(found.summary())


@pytest.mark.parametrize("n_years", [15, 40])
def test_parameter_error_is_that_of_the_fitted_mean_whatever_the_simulation(n_years):
    found = price(MAY, normal_record(n_years), NormalYears(), 500, 0, n_refits=200, trend=None)
    means = stats.norm(100, 20 / np.sqrt(n_years)).ppf((np.arange(50) + 0.5) / 50)
    expected = np.std([normal_price(mean) for mean in means])
    # Years that begin at the driest time straddle two of these, which smooths them a little.
    assert found.parameter_error == pytest.approx(expected, rel=0.25)
    lower, upper = found.interval(0.9)
    error = np.hypot(found.parameter_error, found.monte_carlo_error)
    assert lower < found.expected_payout < upper
    assert upper - lower == pytest.approx(2 * 1.645 * error, rel=0.03)


def test_chance_is_not_taken_for_parameter_uncertainty():
    found = price(MAY, normal_record(10, sd=0.01), NormalYears(), 5000, 0, n_refits=100)
    assert found.parameter_error < 0.6 * found.payouts.std() / np.sqrt(160)


def test_monte_carlo_error_is_the_spread_over_seeds():
    record = normal_record(8)
    quotes = [price(MAY, record, NormalYears(), 2000, seed, n_refits=10) for seed in range(30)]
    stated = np.sqrt(np.mean([quote.monte_carlo_error**2 for quote in quotes]))
    assert np.std([quote.expected_payout for quote in quotes]) == pytest.approx(stated, rel=0.3)


def test_the_default_is_an_ensemble_of_glms_on_the_rain():
    found = price(CROP, load_fort_collins()["1985":], n_years=1000, random_state=0)
    assert found.n_refits == 100 and type(found.generator.generator) is GLMRainfall
    directly = CROP.payouts(found.generator.sample(2000, random_state=1))
    error = np.hypot(directly.sem(), found.monte_carlo_error)
    assert found.expected_payout == pytest.approx(directly.mean(), abs=3 * error)
    assert found.checks.passed and "passes the contract's checks" in str(found.summary())
    assert_array_equal(reloaded(found).payouts, found.payouts)


def test_a_seed_fixes_the_quote_for_any_n_jobs_and_form_of_generator(rain):
    def payouts(generator, record=rain, **options):
        return price(CROP, record, generator, 300, 0, n_refits=4, **options).payouts

    generator = GLMRainfall.textbook()
    expected = payouts(generator)
    assert not hasattr(generator, "n_features_in_")
    with parallel_config(backend="threading"):
        assert_array_equal(payouts(generator, n_jobs=2), expected)
    assert_array_equal(payouts(generator, rain.rename(None)[::-1]), expected)
    assert_array_equal(payouts(BootstrapEnsemble(generator, 4)), expected)
    assert_array_equal(payouts(generator.fit(rain), load_fort_collins()["1980":]), expected)


def test_a_fit_to_other_years_is_not_thrown_away():
    wetter = NormalYears().fit(normal_record(10) * 1.1)
    with pytest.warns(UserWarning, match="fitted to other dates"):
        found = price(MAY, normal_record(), wetter, 5000, 0)
    assert found.expected_payout == pytest.approx(normal_price(110), rel=0.15)
    assert_array_equal(
        price(MAY, normal_record(), FrozenEstimator(wetter), 5000, 0).payouts, found.payouts
    )
    ensemble = BootstrapEnsemble(NormalYears(), 5, random_state=0).fit(normal_record(10))
    assert price(MAY, normal_record(), ensemble, 100).generator is ensemble


def test_seasons_across_new_year_are_all_complete(rain):
    contract = replace(CROP, sowing_window=("11-01", "10-31"), sowing_threshold=60)
    generator = GLMRainfall.textbook().fit(rain)
    found = exact(contract, rain, 3000, generator)
    directly = contract.payouts(generator.sample(3000, random_state=1))
    assert found.expected_payout == pytest.approx(directly.mean(), abs=4 * directly.sem())


def test_a_generator_with_temperature_insures_only_its_rain():
    record = load_fort_collins()["1992":][["tmax", "prcp"]].rename(columns={"prcp": "gauge"})
    found = exact(CROP, record, 2000, WeatherGenerator(rain="gauge"))
    assert list(found.contracts) == ["gauge"]
    alone = exact(CROP, record["gauge"], 2000, GLMRainfall())
    assert found.expected_payout == pytest.approx(alone.expected_payout, rel=0.3)


def test_a_price_is_the_same_in_inches(rain):
    phases = [Phase(3, 30 / 25.4, 5 / 25.4, 100), Phase(4, 25 / 25.4, 5 / 25.4, 100)]
    inches = IndexContract(phases, CROP.sowing_window, 10 / 25.4)
    one, other = (
        price(contract, record, GLMRainfall(calibrate=False), 500, 0, n_refits=2)
        for contract, record in [(CROP, rain), (inches, rain / 25.4)]
    )
    assert other.premium == pytest.approx(one.premium, rel=1e-3)
    assert other.burn_cost == pytest.approx(one.burn_cost)


def test_a_price_given_covariates():
    record = normal_record()
    oni = pd.Series(
        np.tile([-1.0, 1.0], 20), pd.date_range("1961", periods=40, freq="YS"), name="oni"
    )
    options = {"generator": NormalYears(effect=-10), "covariates": oni, "n_years": 5000}
    held = exact(given={"oni": 1.0}, **options)
    assert held.expected_payout == pytest.approx(normal_price(90), rel=0.06)
    assert held.checks.passed and "given oni = 1" in str(held.summary())
    usual = exact(**options).expected_payout
    assert usual == pytest.approx((normal_price(90) + normal_price(110)) / 2, rel=0.08)

    forecast = pd.Series([-3, 1, -3], pd.date_range("2030-04", periods=3, freq="MS"), name="oni")
    dated = exact(record=record, n_years=5000, generator=held.generator, given=forecast)
    assert dated.expected_payout == pytest.approx(normal_price(90), rel=0.06)
    warm_years = exact(given=oni.where(oni > 0), **options)
    assert warm_years.expected_payout == pytest.approx(normal_price(90), rel=0.06)
    assert warm_years.scenario == "the covariates of 20 seasons, 1962 to 2000"
    with pytest.raises(ValueError, match="covers no whole season"):
        exact(given=forecast.shift(2, "MS"), **options)


def test_a_portfolio_of_independent_sites():
    record = pd.DataFrame(
        {11: normal_record(seed=1), 12: normal_record(seed=2), 13: normal_record()}
    )
    other = replace(MAY, phases=[Phase(3, 110, 140, 100, kind="excess")])
    found = exact({11: MAY, 12: other}, record, 10_000, policies={12: 3})
    assert found.expected_payout == pytest.approx(4 * 12.62, rel=0.05)
    assert found.payout_probability == pytest.approx(1 - stats.norm.cdf(0.5) ** 2, abs=0.015)
    assert found.limit == 400 and found.premium < found.at(11).premium + 3 * found.at(12).premium
    paid = MAY.payouts(record[11]) + 3 * other.payouts(record[12])
    assert (found.burn_cost, found.burn_cost_error) == pytest.approx((paid.mean(), paid.sem()))
    assert "4 policies at 2 sites" in str(found.summary())
    solved = solve_triggers(found, payout_probability=0.3)
    assert found.reprice(solved).payout_probability == pytest.approx(0.3, abs=1e-3)


def test_a_portfolio_keeps_the_dependence_between_sites(rain):
    twins = pd.DataFrame({"a": rain, "b": rain.where(rain.index.day % 5 > 0, rain.shift(365))})
    found = exact(CROP, twins, 2000, GLMRainfall.textbook())
    assert np.corrcoef(found.at("a").payouts, found.at("b").payouts)[0, 1] > 0.3


def test_the_summary_warns_when_the_contracts_checks_fail(quote):
    assert quote.checks.passed
    too_steady = exact(generator=NormalYears(sd=8), n_years=100)
    assert {"phase sums", "lower tail of phase sums", "payouts"} <= set(too_steady.checks.failures)
    assert "WARNING" in str(too_steady.summary()) and "sd, phase 1" in str(too_steady.summary())


def test_a_record_without_a_complete_season_is_priced_unchecked():
    record = normal_record()
    found = exact(record=record[record.index.day != 15], n_years=100)
    assert np.isnan(found.burn_cost) and "unchecked" in str(found.summary())


def test_check_simulation_adds_the_contracts_checks(rain):
    generator, seasons = GLMRainfall.textbook().fit(rain), CROP.seasons(rain)
    table = check_simulation(generator, rain, CROP, n_simulations=40, random_state=0).table
    expected = {
        ("onset", "mean sowing dekad"): seasons["sowing_dekad"].mean(),
        ("phase sums", "sd, phase 2"): seasons["sum_2"].std(),
        ("lower tail of phase sums", "10% quantile, phase 1"): seasons["sum_1"].quantile(0.1),
        ("payouts", "mean payout"): seasons["payout"].mean(),
    }
    found = table.set_index(["check", "statistic"])["observed"]
    assert_allclose(found[list(expected)], list(expected.values()))


def test_triggers_for_a_frequency_are_quantiles(quote):
    contract = solve_triggers(quote, payout_probability=0.15)
    assert contract.phases[0].trigger == pytest.approx(stats.norm.ppf(0.15, 100, 20), abs=0.5)
    assert replace(contract, phases=MAY.phases) == MAY


def test_solved_triggers_meet_their_target_on_fresh_seasons(rain):
    generator = GLMRainfall.textbook().fit(rain)
    draft = exact(CROP, rain, 5000, generator)
    contract = solve_triggers(draft, premium=30)
    assert draft.reprice(contract).premium == pytest.approx(30)
    assert price(contract, rain, generator, 5000, 1, n_refits=0).premium == pytest.approx(30, 0.1)
    seasons = draft.reprice(contract).seasons()
    assert (seasons["payout_1"] > 0).mean() == pytest.approx((seasons["payout_2"] > 0).mean(), 0.01)


def test_memory_holds_seasons_and_never_all_the_days():
    tracemalloc.start()
    exact(n_years=30_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30_000 * 365 * 8 / 4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda q: exact(n_years=0), "n_years must be"),
        (lambda q: exact(loading=-0.1), "loading must be"),
        (lambda q: exact(risk_level=99), "risk_level must lie between 0 and 1"),
        (lambda q: exact(generator="glm"), "must be a weather generator"),
        (lambda q: exact(MAY.phases[0]), "must be an IndexContract"),
        (lambda q: exact({"elsewhere": MAY}), "'elsewhere'"),
        (lambda q: exact(policies={"elsewhere": 2}), "'elsewhere'"),
        (lambda q: exact(given={"oni": 1}), "needs a model with covariates"),
        (lambda q: exact(covariates={"oni": 1}), "pass given="),
        (
            lambda q: exact(record=load_fort_collins().abs().add([0, 1, 1]).add_suffix("_1")),
            "'tmax_1'",
        ),
        (lambda q: price(MAY, normal_record(), n_refits=1), "at least 2"),
        (lambda q: q.quantile(99), "range"),
        (lambda q: q.reprice(CROP), "needs other seasons"),
        (lambda q: solve_triggers(q), "one target"),
        (lambda q: solve_triggers(MAY, premium=9), "needs the quote"),
        (lambda q: solve_triggers(q, payout_probability=0.01), "already give 0.02"),
        (lambda q: solve_triggers(q, premium=500), "Lower the target"),
    ],
)
def test_bad_input(quote, call, message):
    with pytest.raises(ValueError, match=message):
        call(quote)


def test_covariates_that_a_fitted_generator_would_ignore_are_refused():
    rain = normal_record(10)
    oni = pd.Series(np.arange(10) % 2, pd.date_range("1961", periods=10, freq="YS"), name="oni")
    fitted, options = NormalYears().fit(rain, covariates=oni), {"n_refits": 0, "random_state": 0}
    quote = price(MAY, rain, fitted, covariates=oni, **options)
    assert quote.expected_payout == price(MAY, rain, fitted, **options).expected_payout
    with pytest.raises(ValueError, match="pass them as given="):
        price(MAY, rain, fitted, covariates=oni + 1, **options)
    with pytest.raises(ValueError, match="pass them as given="):
        price(MAY, rain, fitted, covariates=oni["1962":"1964"], **options)
    early = NormalYears().fit(rain[:"1965"], covariates=oni)
    assert price(MAY, rain["1966":], early, covariates=oni["1966":], **options).n_missing == 0
    with pytest.raises(ValueError, match="fitted without covariates"):
        price(MAY, rain, NormalYears().fit(rain), covariates=oni, **options)
    with pytest.raises(ValueError, match="given must be a dict"):
        price(MAY, rain, fitted, given=1.5, **options)


def test_a_generator_of_occurrence_alone_is_refused():
    rain = load_fort_collins()["prcp"]["1997":]
    with pytest.raises(ValueError, match="amounts=None"):
        price(CROP, rain, HMMRainfall(1, amounts=None, harmonics=0), n_refits=0)


@pytest.mark.parametrize("name", ["prcp", None])
def test_the_generator_of_a_quote_samples_in_the_shape_of_the_record(name):
    quote = price(MAY, normal_record(10).rename(name), NormalYears(), n_refits=0)
    assert isinstance(quote.generator.sample(), pd.Series)
    assert quote.generator.sample().name == name


def test_the_summary_gives_the_range_of_burn_costs():
    options = {"n_refits": 0, "policies": {"prcp": 10}, "random_state": 0}
    quote = price(MAY, normal_record(100), NormalYears(), **options)
    lower, upper = re.search(r"burn cost of (\S+) to (\S+)\.\n", str(quote.summary())).groups()
    expected = stats.norm(quote.expected_payout, quote.payouts.std() / 10).interval(0.95)
    assert_allclose([float(lower), float(upper)], expected, rtol=0.1)
