"""Basis risk, against losses whose link with the weather is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from skcopula.datasets import load_fort_collins
from skcopula.indices import Total
from skcopula.insurance import Cover, IndexContract, basis_risk, minimise_basis_risk

RECORD = load_fort_collins()
TRUE = Cover(Total("prcp"), ("04-01", "06-30"), 120, 40, 100)
LOSSES = TRUE.payouts(RECORD)
NOISE = np.random.default_rng(0).normal(size=100)


def test_a_perfect_cover_has_no_basis_risk():
    risk = basis_risk(TRUE, RECORD, LOSSES)
    assert (risk.loss_without_payout, risk.payout_without_loss) == (0, 0)
    assert risk.downside_removed == pytest.approx(1)


def test_figures_on_paper():
    years = [*LOSSES.index[LOSSES == 0][:7], *LOSSES.index[LOSSES > 0][:3]]
    binary = Cover.binary(Total("prcp"), TRUE.period, 10, at_most=120)
    losses = pd.Series([0, 0, 0, 0, 0, 0, 10, 0, 20, 20], years)
    risk = basis_risk(binary, RECORD, losses)
    assert risk.table.to_numpy().tolist() == [[2, 1], [1, 6]]
    assert (risk.loss_without_payout, risk.payout_without_loss) == pytest.approx((1 / 3, 1 / 7))
    # Over the mean loss of 5, the excesses were 5, 15 and 15. A premium of 3 makes them 8 each.
    assert risk.downside_removed == pytest.approx(1 - 3 * 64 / 475)
    assert "removes 60% of the downside" in str(risk.summary())


def test_yields_lose_their_trend_and_harvests_find_their_season():
    winter = replace(TRUE, period=("11-01", "03-31"), trigger=60, exit=20)
    paid = winter.payouts(RECORD).dropna()
    yields = 3 + 0.05 * np.arange(len(paid)) - paid / 200
    assert basis_risk(winter, RECORD, yields=yields, value=200).downside_removed > 0.95
    for dates in (yields.index + 1).astype(str) + "-04-15", yields.index.astype(str):
        dated = yields.set_axis(pd.to_datetime(dates))
        assert basis_risk(winter, RECORD, yields=dated, value=200).downside_removed > 0.95


def test_the_true_trigger_is_found_and_a_useless_part_is_shut():
    autumn = replace(TRUE, period=("09-01", "11-30"), trigger=70, exit=0)
    draft = IndexContract([replace(TRUE, trigger=70), autumn])
    risk = minimise_basis_risk(draft, RECORD, LOSSES + 8 * NOISE)
    spring, autumn = risk.contract.phases
    assert spring.trigger == pytest.approx(120, abs=12)
    assert (autumn.payouts(RECORD) > 0).mean() <= 0.03
    assert risk.downside_removed > 0.75 > 0.3 > risk.draft.downside_removed


def test_held_out_years_show_that_triggers_fitted_to_noise_do_not_help():
    gains = []
    for seed in range(12):
        losses = pd.Series(50 * np.random.default_rng(seed).normal(size=20), range(1980, 2000))
        risk = minimise_basis_risk(TRUE, RECORD["1980":], losses, n_folds=5)
        fitted = basis_risk(risk.contract, RECORD["1980":], losses)
        gains.append([risk.downside_removed, fitted.downside_removed])
    held_out, in_sample = np.mean(gains, axis=0)
    assert held_out < 0 < in_sample


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either losses"),
        ({"yields": LOSSES}, "yields and value go together"),
        ({"losses": LOSSES.to_numpy()}, "must be a Series"),
        ({"losses": LOSSES.reset_index(drop=True)}, "the losses' from 0 to 99"),
        ({"losses": 0 * LOSSES}, "Some seasons must have a loss"),
        ({"losses": pd.concat([LOSSES, LOSSES[:1]])}, "season of 1900 has several"),
        ({"losses": LOSSES.mask(LOSSES.index == 1950, -999)}, "looks like a code"),
    ],
)
def test_bad_losses_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        basis_risk(TRUE, RECORD, **options)
