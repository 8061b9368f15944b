"""Triggers that give a wanted frequency of payouts, or a wanted premium."""

import warnings

import numpy as np
from scipy.optimize import brentq

from skcopula._interface.arguments import check_amount, check_level
from skcopula._interface.types import Array
from skcopula.insurance.base import BaseContract
from skcopula.insurance.payout import PayoutRule
from skcopula.insurance.phase import Phase
from skcopula.insurance.quote import Quote

_LEAST_WIDTH = 1e-4  # between a trigger and its exit, as a share of the index's size
_CLOSE = 0.1  # the share by which a target may be missed in silence


def solve_triggers(
    quote: Quote, *, payout_probability: float | None = None, premium: float | None = None
) -> BaseContract | dict[str, BaseContract]:
    """Return the quoted contract with the triggers that meet one target.

    Each trigger goes to the same quantile of its simulated index, so that the parts pay equally
    often, unless that would pass its exit. The steps of a binary or stepped cover all move with its
    trigger. The other terms stay as they are. An index that counts days cannot meet every target:
    the nearest is returned, with a warning if that is more than a tenth away.

    Parameters
    ----------
    quote : Quote
        The price of a draft, whose seasons and loading are used. ``quote.reprice(contract)``
        prices the result at once.
    payout_probability : float, optional
        The wanted share of seasons that pay anything, those without sowing included.
    premium : float, optional
        The wanted premium, loading included.

    Returns
    -------
    IndexContract or Cover, or for a portfolio a dict of them by site
    """
    if not isinstance(quote, Quote):
        raise ValueError("solve_triggers needs the quote of a draft: pass price(contract, record).")
    if premium is not None and payout_probability is None:
        name, target = "premium", premium
        check_amount(name, target)
    elif payout_probability is not None and premium is None:
        name, target = "payout_probability", payout_probability
        check_level(name, target)
    else:
        raise ValueError("Give one target: either payout_probability or premium.")

    sums = {}
    for site in quote.contracts:
        seasons = quote._first_years(quote._simulated[site])
        sums[site] = indices_in_order(seasons)
        if not sums[site].size:
            raise ValueError(f"No season is ever sown at {site!r}. Lower the sowing_threshold.")

    def contracts_at(share: float) -> dict[str, BaseContract]:
        # A trigger a hair short of a value would count next to nothing as a payout.
        return {
            site: with_share(terms, sums[site], share, on_values=premium is None)
            for site, terms in quote.contracts.items()
        }

    def reached(share: float) -> float:
        return getattr(quote.reprice(contracts_at(share)), name)

    payers, to_lower, to_raise = "values beyond the exits", "", ""
    if any(isinstance(part, Phase) for c in quote.contracts.values() for part in c._parts):
        payers = "seasons without sowing, and values beyond the exits,"
        to_lower, to_raise = ", or lower sowing_threshold or no_sowing_payout", " or the dekad_cap"
    if target < (least := reached(0)):
        raise ValueError(
            f"No triggers give {name}={target:g}: {payers} already give {least:.4g}. Move the "
            f"exits outwards{to_lower}."
        )
    if target > (most := reached(1)):
        raise ValueError(
            f"No triggers give {name}={target:g}: at the far end of the simulated index they give "
            f"{most:.4g}. Lower the target, or raise the payouts{to_raise}."
        )
    root = brentq(lambda share: reached(share) - target, 0, 1, xtol=1e-9)
    # The root may be a jump, so both of its sides are tried.
    best = min(
        np.clip(root + np.array([0, -2e-9, 2e-9]), 0, 1), key=lambda x: abs(reached(x) - target)
    )
    if abs(reached(best) - target) > _CLOSE * target:
        warnings.warn(
            f"The index has too few distinct values to give {name}={target:g}. The nearest "
            f"triggers give {reached(best):.4g}.",
            stacklevel=2,
        )
    contracts = contracts_at(best)
    return contracts if len(contracts) > 1 else contracts.popitem()[1]


def indices_in_order(seasons: Array) -> Array:
    """Return a row of sorted values for each part, from the seasons that were sown and are whole.

    An index that is infinite, as when the rains never start, counts as its largest finite value.
    """
    values = seasons[np.isfinite(seasons[:, 0]) & ~np.isnan(seasons).any(axis=1), 1:].T
    largest = np.where(np.isinf(values), -np.inf, values).max(axis=1, keepdims=True, initial=-1e300)
    return np.sort(np.minimum(values, largest))


def with_share(
    contract: BaseContract, ordered: Array, share: float, on_values: bool = False
) -> BaseContract:
    """Return a contract whose parts each pay in a share of the seasons of `indices_in_order`.

    With `on_values`, as always for steps, a trigger is a value that its index takes.
    """
    parts = zip(contract._parts, ordered, strict=True)
    return contract._with_parts([_paying(part, values, share, on_values) for part, values in parts])


def _paying(part: PayoutRule, ordered: Array, share: float, on_values: bool) -> PayoutRule:
    worst_first, place = ordered[:: -part._sign], share * (len(ordered) - 1)
    place = round(place) if on_values or part.steps else place
    trigger = np.interp(place, np.arange(len(ordered)), worst_first)
    return part._with_trigger(float(trigger), _LEAST_WIDTH * (float(np.abs(ordered).mean()) or 1.0))
