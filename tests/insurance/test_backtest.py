from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.frozen import FrozenEstimator

from skcopula.indices import Total
from skcopula.insurance import Cover, backtest, price
from skcopula.insurance.scores import season_scores
from skcopula.weather import BootstrapEnsemble
from tests.helpers import reloaded
from tests.insurance.test_pricing import MAY, NormalYears, normal_price, normal_record
from tests.insurance.test_trend import drying

QUICK = {"n_years": 2000, "n_refits": 0, "random_state": 0}


def test_crps_is_that_of_the_closed_form():
    sample, y = stats.norm.ppf((np.arange(5000) + 0.5) / 5000), np.array([-1.0, 0.3, 4])
    expected = y * (2 * stats.norm.cdf(y) - 1) + 2 * stats.norm.pdf(y) - np.pi**-0.5
    found = season_scores(sample, pd.Series(y), 0.9)
    assert_allclose(found["crps"], expected, atol=1e-3)
    assert_allclose(found[["lower", "upper"]], [[-1.645, 1.645]] * 3, atol=5e-3)


def test_each_fold_is_priced_from_the_others():
    record = normal_record()
    found = backtest(MAY, record, {"true": NormalYears(), "narrow": NormalYears(4)}, **QUICK)
    seasons = MAY.seasons(record)
    first = (seasons.index - 1961) // 5 % 2 == 0
    burn, true = (found.seasons.loc[name].sort_index() for name in ("burn analysis", "true"))
    assert_array_equal(burn["payout"], seasons["payout"])
    assert_allclose(burn["price"][first], seasons["payout"][~first].mean())
    assert_allclose(true["price"][first], normal_price(seasons["sum_1"][~first].mean()), rtol=0.15)
    scores = found.scores
    assert scores["crps"].idxmax() == "narrow" and scores.loc["narrow", "fold_coverage"] < 1
    assert scores.loc["true", "season_coverage"] >= 0.85 > scores.loc["narrow", "season_coverage"]
    assert "40 held-out seasons" in str(found.summary())


def test_a_fold_sees_nothing_of_its_seasons_across_new_year():
    winter, seen = Cover(Total("prcp"), ("12-01", "02-29"), 280, 200, 100), []

    def terms(record):
        seen.append(record)
        return winter

    found = backtest(terms, normal_record(), NormalYears(), scheme="rolling", min_years=30, **QUICK)
    assert found.seasons.loc["NormalYears"].index.tolist() == list(range(1991, 2000))
    assert [str(record.last_valid_index())[:7] for record in seen[1:3]] == ["1991-07", "1996-07"]


def test_triggers_are_set_inside_each_fold():
    record = normal_record()
    found = backtest(
        MAY, record, NormalYears(), payout_probability=0.3, n_folds=4, block_years=5, **QUICK
    )
    sums = MAY.seasons(record)["sum_1"]
    for k, contract in enumerate(found.contracts):
        seen = sums[(sums.index - 1961) // 5 % 4 != k]
        assert contract.phases[0].trigger == pytest.approx(seen.quantile(0.3))
        assert replace(contract, phases=MAY.phases) == MAY


def test_rolling_forward_a_trend_is_priced_for_each_block():
    scores = {
        trend: backtest(
            MAY, drying(range(1, 13)), NormalYears(8), scheme="rolling", trend=trend, **QUICK
        ).scores
        for trend in ("auto", None)
    }
    assert scores["auto"].loc["NormalYears", "crps_over_burn"] < 0.7
    assert scores[None].loc["NormalYears", "price_over_payout"] < 0.3


def test_a_book_with_a_pool_is_the_same_for_any_n_jobs():
    record = pd.DataFrame({"a": normal_record(20), "b": normal_record(20, seed=1)})
    record.loc["1970-05-03", "b"] = np.nan
    options = QUICK | {"n_refits": 2, "policies": {"b": 3}}
    generators = [[NormalYears(), NormalYears(30)]]
    found = backtest(MAY, record, generators, **options)
    paid = found.seasons.loc["NormalYears 1 + NormalYears 2"]["payout"].sort_index()
    assert_allclose(paid, (MAY.payouts(record) @ [1, 3]).dropna())
    with parallel_config(backend="threading"):
        assert backtest(MAY, record, generators, n_jobs=2, **options).seasons.equals(found.seasons)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scheme": "random"}, "scheme must be"),
        ({"block_years": 50}, "leave a fold without any"),
        ({"scheme": "rolling", "min_years": 3}, "priced from 3 complete seasons"),
        ({"payout_probability": 20}, "payout_probability must"),
        ({"generators": "glm"}, "must be a weather generator"),
        ({"generators": {"mine": "glm"}}, "must be a weather generator"),
        ({"generators": FrozenEstimator(NormalYears().fit(normal_record(5)))}, "frozen"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        backtest(MAY, normal_record(), **{"generators": NormalYears()} | options)


def test_a_pool_shows_the_choice_of_model_in_its_interval():
    record, sds = normal_record(), (12, 35)
    found = price(MAY, record, [NormalYears(sd) for sd in sds], 10_000, 0, n_refits=30)
    own = list(found.by_generator.values())
    assert_allclose([q.expected_payout for q in own], [normal_price(sd=x) for x in sds], rtol=0.2)
    assert found.expected_payout == pytest.approx(np.mean([q.expected_payout for q in own]))
    assert found.n_refits == 30 and found.parameter_error > 2 * max(q.parameter_error for q in own)
    assert "NormalYears 2" in str(found.summary()) and "sd=35" in found.term_sheet()
    assert_array_equal(price(MAY, record, found.generator, 10_000, 0).payouts, found.payouts)
    with pytest.raises(ValueError, match="empty"):
        price(MAY, record, [])


def test_generators_weigh_the_same_whatever_their_refits():
    record = normal_record()
    ensemble = BootstrapEnsemble(NormalYears(5), 7, random_state=0).fit(record)
    found = price(MAY, record, [ensemble, FrozenEstimator(NormalYears(35).fit(record))], 8000, 0)
    assert found.expected_payout == pytest.approx(normal_price(sd=35) / 2, rel=0.08)
    assert "NOT included" in str(price(MAY, record, [NormalYears()] * 2, **QUICK).summary())
    plain = price(MAY, record, [NormalYears()] * 2, **QUICK)
    assert_array_equal(reloaded(plain).payouts, plain.payouts)
