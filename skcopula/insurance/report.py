"""The summary of a quote."""

from typing import Any

import numpy as np
import pandas as pd

from skcopula._interface.summary import Summary
from skcopula.insurance.models import generator_names


def describe(quote: Any) -> Summary:
    """Return a report of the price, its errors, and any check that the generator fails."""
    scenario = f", given {quote.scenario}" if quote.scenario else ""
    return Summary(
        f"Quote for {subject(quote)}{scenario}",
        _premium(quote),
        _climate(quote),
        _verdict(quote),
        ("Expected payout", _expectation(quote)),
        _uncertainty(quote) + _usual_burn_costs(quote),
        *_trend(quote),
        ("Generators", _generators(quote)) if len(quote._generators) > 1 else "",
        ("Distribution", _distribution(quote)),
        ("One policy at each site, and the site's share of the tail", _sites(quote))
        if len(quote.contracts) > 1
        else "",
        _basis(quote),
    )


def subject(quote: Any) -> str:
    """Say in a few words what is priced."""
    policies, sites = sum(quote.policies.values()), len(quote.contracts)
    what = "one season" if policies == 1 else f"{policies:,g} policies"
    if sites > 1:
        what = f"{policies:,g} policies at {sites} sites"
    if quote._layer:
        return f"{amount(quote.limit)} in excess of {amount(quote._layer[0])}, on {what}"
    return what


def amount(value: float) -> str:
    """Write a sum of money."""
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


def _premium(quote: Any) -> str:
    expected, shortfall = quote.expected_payout, quote.expected_shortfall(quote.risk_level)
    return (
        f"Premium {amount(quote.premium)}, for cover of up to {amount(quote.limit)}: the "
        f"expected payout, {amount(expected)}, plus a loading of\n{100 * quote.loading:g}% of "
        f"the way from there to the {100 * quote.risk_level:g}% expected shortfall, "
        f"{amount(shortfall)}."
    )


def _climate(quote: Any) -> str:
    if quote.trend is None:
        return quote._trend.get("remark", "")
    steady = quote.without_trend
    return (
        f"The record shows a trend, so this is the price in the climate of {quote._trend['year']}. "
        f"Without the trend the\npremium is {amount(steady.premium)} and the expected payout "
        f"{amount(steady.expected_payout)}; that is the climate of the checks and the burn cost."
    )


def _trend(quote: Any) -> list[tuple[str, pd.DataFrame]]:
    if (table := quote.trend) is None:
        return []
    return [
        ("Trend in the season's mean", table if len(quote.contracts) > 1 else table.droplevel(0))
    ]


def _generators(quote: Any) -> pd.DataFrame:
    figures = ("expected_payout", "parameter_error", "payout_probability", "premium")
    rows = {
        name: {figure: getattr(own, figure) for figure in figures}
        | {"checks that fail": ", ".join(own.checks.failures) if own.checks.labels else ""}
        for name, own in quote.by_generator.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index")


def _verdict(quote: Any) -> str:
    if not quote.checks.labels:
        return "WARNING: the record has no complete season, so the generator is unchecked."
    if not (quote.payouts.any() or (quote.recorded_payouts > 0).any()):
        return (
            "WARNING: no simulated or recorded season pays, so a price of 0 says only that a "
            "payout is too rare\nto be seen. Check that the terms can be reached, in the record's "
            "units and within the period."
        )
    if quote.checks.passed:
        return f"The generator passes the contract's checks ({_checks(quote)})."
    return f"WARNING: doubt this price, and try another generator.\n{quote.checks._verdict()}"


def _checks(quote: Any) -> str:
    return ", ".join(quote.checks.table["check"].unique())


def _expectation(quote: Any) -> pd.DataFrame:
    quotes = {"simulated": quote}
    if quote.trend is not None:
        quotes["without the trend"] = quote.without_trend
    rows = {
        name: [own.expected_payout, own.parameter_error, own.monte_carlo_error]
        for name, own in quotes.items()
    }
    rows["burn cost"] = [quote.burn_cost, quote.burn_cost_error, np.nan]
    return pd.DataFrame(rows, ["mean", "error from the record's length", "Monte Carlo error"]).T


def _uncertainty(quote: Any) -> str:
    if not quote.n_refits:
        return "Parameter uncertainty is NOT included: each generator is taken as exact."
    lower, upper = map(amount, quote.interval(0.9))
    also = " and the trend" * (quote.trend is not None)
    also += " and the choice of generator" * (len(quote._generators) > 1)
    return (
        f"The 90% interval for the expected payout is {lower} to {upper}. Errors are standard "
        f"errors.\nThey include parameter uncertainty from {quote.n_refits} refits{also}."
    )


def _usual_burn_costs(quote: Any) -> str:
    """Say how far chance moves a burn cost; its own error is too small if payouts were few."""
    table = quote.checks.table
    band = table.loc[table["statistic"] == "mean payout", ["lower", "upper"]].to_numpy()
    if len(quote.contracts) > 1 or quote._layer or not band.size:
        return ""
    lower, upper = map(amount, sum(quote.policies.values()) * band[0])
    return (
        f"\nOf simulated records as long as this one, 95% have a burn cost of {lower} to {upper}."
    )


def _distribution(quote: Any) -> pd.DataFrame:
    recorded = quote.recorded_payouts.dropna()
    rows = {
        "probability of a payout": (quote.payout_probability, (recorded > 0).mean()),
        "probability of the maximum": (
            quote.max_payout_probability,
            (recorded >= quote.limit).mean(),
        ),
    }
    for q in (0.5, 0.9, 0.95, 0.99):
        rows[f"{q:.0%} quantile"] = quote.quantile(q), np.nan
    shortfall = quote.expected_shortfall(quote.risk_level)
    rows[f"{100 * quote.risk_level:g}% expected shortfall"] = shortfall, np.nan
    rows["largest"] = quote.payouts.max(), recorded.max()
    return pd.DataFrame(rows, index=["simulated", "record"]).T


def _sites(quote: Any) -> pd.DataFrame:
    figures = ("expected_payout", "parameter_error", "burn_cost", "payout_probability", "premium")
    quotes = {site: quote.at(site) for site in quote.contracts}
    columns = {name: [getattr(alone, name) for alone in quotes.values()] for name in figures}
    table = pd.DataFrame({"policies": quote.policies.values(), **columns}, index=list(quotes))
    return table.assign(tail_share=quote.tail_shares(quote.risk_level)["share"])


def _basis(quote: Any) -> str:
    name = " and ".join(generator_names(quote._generators))
    seasons = sum(len(years) for years, _ in quote._recorded.values())
    return (
        f"{quote.n_years:,} seasons simulated by {name}.\nThe record has "
        f"{seasons - quote.n_missing} complete seasons"
        f"{' over all sites' * (len(quote.contracts) > 1)}, and {quote.n_missing} left out for "
        f"missing days.{' Its figures are for all kinds of year.' * bool(quote.scenario)}"
    )
