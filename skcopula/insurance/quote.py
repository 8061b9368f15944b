"""A price, its errors, and the evidence for the model behind it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betaincinv, ndtr, stdtrit

from skcopula._interface.arguments import check_amount
from skcopula._interface.summary import Summary
from skcopula._interface.types import Array
from skcopula._numerics.nan_statistics import centred, count, mean, ratio
from skcopula._running.seeds import as_generator
from skcopula.insurance.base import BaseContract
from skcopula.persistence import Saveable
from skcopula.weather import SimulationCheck
from skcopula.weather.protocols import contracts_by_site, read_generator

_RECORDS_FOR_CHECKS = 999


def check_level(name: str, value: Any) -> None:
    """Raise an error unless a parameter is a probability strictly between 0 and 1."""
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise ValueError(f"{name} must lie between 0 and 1, like 0.9 for 90%; got {value!r}.")


def check_loading(loading: float, risk_level: float) -> None:
    """Raise an error unless these can define a premium."""
    check_amount("loading", loading)
    check_level("risk_level", risk_level)


@dataclass(frozen=True, eq=False, repr=False)
class Quote(Saveable):
    """The result of `price`. For several sites, every figure is that of the portfolio's total.

    Attributes
    ----------
    contracts : dict
        The contract at each insured site.
    policies : dict
        The number of policies at each.
    generator : weather generator
        The fitted ensemble or generator. Passed to `price` again, it saves the refits.
    scenario : str
        What the price is conditional on, if anything.
    n_years, loading, risk_level
        As given to `price`.

    See Also
    --------
    price : Makes a quote.
    solve_triggers : Finds the triggers that meet a target, on the seasons of a quote.
    """

    contracts: dict[str, BaseContract]
    policies: dict[str, float]
    generator: Any
    scenario: str
    n_years: int
    loading: float
    risk_level: float
    # By site: seasons as (year, refit, 1 + part), the same without the scenario, and the
    # record's years and seasons.
    _simulated: dict[str, Array]
    _usual: dict[str, Array]
    _recorded: dict[str, tuple[Array, Array]]
    _seed: int

    @cached_property
    def payouts(self) -> Array:
        """The payout of each simulated season."""
        return self._first_years(self._paid)

    @property
    def expected_payout(self) -> float:
        """The mean simulated payout."""
        return float(self.payouts.mean())

    @property
    def payout_probability(self) -> float:
        """The probability that a season pays anything."""
        return float(np.mean(self.payouts > 0))

    @property
    def limit(self) -> float:
        """The contract's maximum, or the sum of all policies' maxima."""
        return sum(self.policies[site] * terms.limit for site, terms in self.contracts.items())

    @property
    def max_payout_probability(self) -> float:
        """The probability that a season pays `limit`."""
        return float(np.mean(self.payouts >= self.limit))

    def quantile(self, q: ArrayLike) -> Any:
        """Return the payout that is not exceeded with a given probability.

        Parameters
        ----------
        q : float or array-like
            Probabilities, from 0 to 1.

        Returns
        -------
        float or ndarray
            Of the shape of `q`.
        """
        return np.quantile(self.payouts, np.asarray(q, dtype=float), method="inverted_cdf")

    def expected_shortfall(self, level: float = 0.99) -> float:
        """Return the mean payout of the seasons that pay most.

        Parameters
        ----------
        level : float, default=0.99
            The mean is over the share ``1 - level`` of seasons.

        Returns
        -------
        float
        """
        check_level("level", level)
        # Unlike the mean of the payouts above the quantile, this is right at a point mass.
        threshold = self.quantile(level)
        return float(threshold + np.maximum(self.payouts - threshold, 0).mean() / (1 - level))

    @property
    def premium(self) -> float:
        """``expected_payout + loading * (expected_shortfall(risk_level) - expected_payout)``."""
        expected = self.expected_payout
        return expected + self.loading * (self.expected_shortfall(self.risk_level) - expected)

    @property
    def n_refits(self) -> int:
        """The number of refits behind the quote; 0 if parameter uncertainty is left out."""
        return self._paid.shape[1] if self._paid.shape[1] > 1 else 0

    @property
    def parameter_error(self) -> float:
        """The standard error of `expected_payout` that only a longer record would reduce.

        It is NaN without refits.
        """
        if not self.n_refits:
            return np.nan
        # The refits' mean payouts also differ by chance; an analysis of variance takes that out.
        chance = self._variance_within_refits / len(self._paid)
        return float(np.sqrt(max(self._paid.mean(axis=0).var(ddof=1) - chance, 0)))

    @property
    def monte_carlo_error(self) -> float:
        """The standard deviation of `expected_payout` over values of ``random_state``.

        It comes from the finite numbers of seasons and of refits; raise both to reduce it.
        """
        variance = self._variance_within_refits / self.n_years
        if self.n_refits:
            variance += self.parameter_error**2 / min(self.n_refits, self.n_years)
        return float(np.sqrt(variance))

    def interval(self, level: float = 0.9) -> tuple[float, float]:
        """Return an interval for the true expected payout.

        It allows for both `parameter_error` and `monte_carlo_error`.

        Parameters
        ----------
        level : float, default=0.9
            The probability that it covers the true value.

        Returns
        -------
        lower, upper : float
        """
        check_level("level", level)
        centre, top = self.expected_payout, max(self.limit, self.payouts.max())
        variance = np.nansum(np.square([self.parameter_error, self.monte_carlo_error]))
        if not 0 < variance < centre * (top - centre):
            return (centre, centre) if variance == 0 else (0.0, float(top))
        # A beta distribution of that mean and variance is skewed as the refits are, and bounded.
        size = centre * (top - centre) / variance - 1
        tails = np.array([1 - level, 1 + level]) / 2
        if self.n_refits:  # as in Student's interval, since the error is itself an estimate
            tails = ndtr(stdtrit(self.n_refits - 1, tails))
        lower, upper = top * betaincinv(size * centre / top, size * (1 - centre / top), tails)
        return float(lower), float(upper)

    @property
    def recorded_payouts(self) -> pd.Series:
        """What each season of the record would have paid; NaN if a site's season has a gap."""
        return self._recorded_by_site.sum(axis=1, skipna=False).rename("payout")

    @property
    def n_missing(self) -> int:
        """The number of the record's seasons, over all sites, that gaps leave out."""
        recorded = (self.contracts[site]._pay(s) for site, (_, s) in self._recorded.items())
        return sum(int(np.isnan(paid).sum()) for paid in recorded)

    @property
    def burn_cost(self) -> float:
        """The mean payout of the record's complete seasons, summed over the sites."""
        return float(mean(self._recorded_by_site.to_numpy().T).sum())

    @property
    def burn_cost_error(self) -> float:
        """The standard error of `burn_cost`."""
        paid = self._recorded_by_site.to_numpy().T
        n = count(paid)[:, None]
        if n.min() < 2:
            return np.nan
        # Summing each year's contributions before squaring keeps the sites' correlation.
        return float(np.linalg.norm(np.nansum(ratio(centred(paid), np.sqrt(n * (n - 1))), axis=0)))

    @cached_property
    def checks(self) -> SimulationCheck:
        """The contract's checks (onset, indices, their tails, payouts) against the record."""
        rng = as_generator(self._seed)
        labels, values = [], [np.empty((0, 1 + _RECORDS_FOR_CHECKS))]
        for site, contract in self.contracts.items():
            recorded, usual = self._recorded[site][1], np.concatenate(self._usual[site])
            recorded = recorded[~np.isnan(contract._pay(recorded))]
            if len(recorded):
                drawn = rng.choice(usual, (_RECORDS_FOR_CHECKS, len(recorded)))
                for check, name, row in contract._season_statistics(np.vstack([[recorded], drawn])):
                    labels.append((check, site, name))
                    values.append(row)
        table = np.vstack(values)
        return SimulationCheck(labels, table[:, 0], table[:, 1:])

    def seasons(self, site: Any = None) -> pd.DataFrame:
        """Return a table of a site's simulated seasons.

        Parameters
        ----------
        site : str, optional
            Needed for a portfolio.

        Returns
        -------
        DataFrame
            The columns of `IndexContract.seasons`, but for the sowing date.
        """
        site = self._site(site)
        seasons = self._first_years(self._simulated[site])
        numbers = pd.RangeIndex(self.n_years, name="season")
        table = self.contracts[site]._table(numbers, seasons, None)
        return table.drop(columns="sowing_date", errors="ignore")

    def at(self, site: Any) -> "Quote":
        """Return the quote for one policy at one site of a portfolio.

        Parameters
        ----------
        site : str
            One of the keys of `contracts`.

        Returns
        -------
        Quote
        """
        site = self._site(site)
        parts = ("contracts", "_simulated", "_usual", "_recorded")
        kept: dict[str, Any] = {name: {site: getattr(self, name)[site]} for name in parts}
        return replace(self, policies={site: 1.0}, **kept)

    def reprice(
        self,
        contract: BaseContract | Mapping[Any, BaseContract] | None = None,
        *,
        loading: float | None = None,
        risk_level: float | None = None,
    ) -> "Quote":
        """Return a quote for other triggers, exits, amounts or loading, on the same seasons.

        Parameters
        ----------
        contract : IndexContract, Cover, or dict of them by site, optional
            It must keep the indices, the dates, the sowing rule and `dekad_cap`.
        loading, risk_level : float, optional
            As in `price`; by default this quote's.

        Returns
        -------
        Quote
        """
        changed = {} if contract is None else contracts_by_site(contract, list(self.contracts))
        for site, terms in changed.items():
            if terms._season_terms != self.contracts[site]._season_terms:
                raise ValueError(
                    "Another index, period, sowing rule, dekad_cap or length of phases needs other "
                    "seasons. Call price(contract, record, quote.generator), which still saves the "
                    "refits."
                )
        loading = self.loading if loading is None else loading
        risk_level = self.risk_level if risk_level is None else risk_level
        check_loading(loading, risk_level)
        contracts = self.contracts | changed
        return replace(self, contracts=contracts, loading=loading, risk_level=risk_level)

    def summary(self) -> Summary:
        """Return a report of the price, its errors, and any check that the generator fails.

        Returns
        -------
        Summary
            It prints as text, and renders as tables in a notebook.
        """
        scenario = f", given {self.scenario}" if self.scenario else ""
        return Summary(
            f"Quote for {_subject(self)}{scenario}",
            _premium(self),
            _verdict(self),
            ("Expected payout", _expectation(self)),
            _uncertainty(self) + _usual_burn_costs(self),
            ("Distribution", _distribution(self)),
            ("One policy at each site", _sites(self)) if len(self.contracts) > 1 else "",
            _basis(self),
        )

    def __repr__(self) -> str:
        return f"Quote(expected_payout={self.expected_payout:.4g}, premium={self.premium:.4g})"

    def _site(self, site: Any) -> str:
        sites = list(self.contracts)
        if site is None and len(sites) == 1:
            return sites[0]
        if str(site) not in sites:
            raise ValueError(f"site must be one of {sites}; got {site!r}.")
        return str(site)

    def _first_years(self, by_refit: Array) -> Array:
        return by_refit.reshape(-1, *by_refit.shape[2:])[: self.n_years]

    @cached_property
    def _paid(self) -> Array:
        return np.asarray(
            sum(
                self.policies[site] * contract._pay(self._simulated[site])
                for site, contract in self.contracts.items()
            )
        )

    @property
    def _variance_within_refits(self) -> float:
        return float(self._paid.var(axis=0, ddof=1).mean())

    @cached_property
    def _recorded_by_site(self) -> pd.DataFrame:
        paid = {
            site: pd.Series(self.policies[site] * self.contracts[site]._pay(seasons), years)
            for site, (years, seasons) in self._recorded.items()
        }
        return pd.DataFrame(paid).rename_axis("year")


def _subject(quote: Quote) -> str:
    policies, sites = sum(quote.policies.values()), len(quote.contracts)
    if sites > 1:
        return f"{policies:,g} policies at {sites} sites"
    return "one season" if policies == 1 else f"{policies:,g} policies"


def _amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


def _premium(quote: Quote) -> str:
    expected, shortfall = quote.expected_payout, quote.expected_shortfall(quote.risk_level)
    return (
        f"Premium {_amount(quote.premium)}, for cover of up to {_amount(quote.limit)}: the "
        f"expected payout, {_amount(expected)}, plus a loading of\n{100 * quote.loading:g}% of "
        f"the way from there to the {100 * quote.risk_level:g}% expected shortfall, "
        f"{_amount(shortfall)}."
    )


def _verdict(quote: Quote) -> str:
    if not quote.checks.labels:
        return "WARNING: the record has no complete season, so the generator is unchecked."
    if quote.checks.passed:
        return f"The generator passes the contract's checks ({_checks(quote)})."
    return f"WARNING: doubt this price, and try another generator.\n{quote.checks._verdict()}"


def _checks(quote: Quote) -> str:
    return ", ".join(quote.checks.table["check"].unique())


def _expectation(quote: Quote) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "mean": [quote.expected_payout, quote.burn_cost],
            "error from the record's length": [quote.parameter_error, quote.burn_cost_error],
            "Monte Carlo error": [quote.monte_carlo_error, np.nan],
        },
        index=["simulated", "burn cost"],
    )


def _uncertainty(quote: Quote) -> str:
    if not quote.n_refits:
        return "Parameter uncertainty is NOT included: the generator is taken as exact."
    lower, upper = map(_amount, quote.interval(0.9))
    return (
        f"Errors are standard errors. With parameter uncertainty from {quote.n_refits} refits, "
        f"the 90% interval is {lower} to {upper}."
    )


def _usual_burn_costs(quote: Quote) -> str:
    """Say how far chance moves a burn cost; its own error is too small if payouts were few."""
    table = quote.checks.table
    band = table.loc[table["statistic"] == "mean payout", ["lower", "upper"]].to_numpy()
    if len(quote.contracts) > 1 or not band.size:
        return ""
    lower, upper = map(_amount, sum(quote.policies.values()) * band[0])
    return (
        f"\nOf simulated records as long as this one, 95% have a burn cost of {lower} to {upper}."
    )


def _distribution(quote: Quote) -> pd.DataFrame:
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


def _sites(quote: Quote) -> pd.DataFrame:
    figures = ("expected_payout", "parameter_error", "burn_cost", "payout_probability", "premium")
    quotes = {site: quote.at(site) for site in quote.contracts}
    columns = {name: [getattr(alone, name) for alone in quotes.values()] for name in figures}
    return pd.DataFrame({"policies": quote.policies.values(), **columns}, index=list(quotes))


def _basis(quote: Quote) -> str:
    name = type(read_generator(quote.generator)._members[0]).__name__
    seasons = sum(len(years) for years, _ in quote._recorded.values())
    return (
        f"{quote.n_years:,} seasons simulated by {name}. The record has "
        f"{seasons - quote.n_missing} complete seasons"
        f"{' over all sites' * (len(quote.contracts) > 1)}, and {quote.n_missing} left out for "
        f"missing days.{' Its figures are for all kinds of year.' * bool(quote.scenario)}"
    )
