"""A price, its errors, and the evidence for the model behind it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betaincinv, ndtr, stdtrit

from skcopula._interface.arguments import check_amount, check_level
from skcopula._interface.summary import Summary
from skcopula._interface.types import Array
from skcopula._numerics.nan_statistics import centred, count, mean, ratio
from skcopula._running.seeds import as_generator
from skcopula.insurance.base import BaseContract
from skcopula.insurance.book import BookMixin, total_statistics
from skcopula.insurance.models import ModelsMixin
from skcopula.insurance.report import describe
from skcopula.insurance.term_sheet import page
from skcopula.persistence import Saveable
from skcopula.weather import SimulationCheck
from skcopula.weather.protocols import contracts_by_site

_RECORDS_FOR_CHECKS = 999


def check_loading(loading: float, risk_level: float) -> None:
    """Raise an error unless these can define a premium."""
    check_amount("loading", loading)
    check_level("risk_level", risk_level)


@dataclass(frozen=True, eq=False, repr=False)
class Quote(BookMixin, ModelsMixin, Saveable):
    """The result of `price`. For several sites, every figure is that of the portfolio's total.

    Attributes
    ----------
    contracts : dict
        The contract at each insured site.
    policies : dict
        The number of policies at each.
    generator : weather generator, or list of them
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
    # For the term sheet: the user's seed, the package's version, and a row on each column.
    _random_state: int | None
    _version: str
    _columns: list[dict[str, Any]]
    _layer: tuple[float, ...] = ()  # its attachment and its limit, if only a layer is priced
    # If a trend is priced, the seasons without it. Then the year priced, a row on each variable's
    # trend, and a remark where there is none.
    _steady: dict[str, Array] = field(default_factory=dict)
    _trend: dict[str, Any] = field(default_factory=dict)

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
        """The contract's maximum, or the sum of all policies' maxima, or a layer's limit."""
        if self._layer:
            return self._layer[1]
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
        return self._paid.shape[1] if self._paid.shape[1] > len(self._generators) else 0

    @property
    def parameter_error(self) -> float:
        """The standard error of `expected_payout` that only a longer record would reduce.

        It includes the error of a trend, and the differences between pooled generators. It is NaN
        for one generator without refits.
        """
        if self._paid.shape[1] == 1:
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
        return self._in_layer(self._recorded_by_site.sum(axis=1, skipna=False)).rename("payout")

    @property
    def n_missing(self) -> int:
        """The number of the record's seasons, over all sites, that gaps leave out."""
        recorded = (self.contracts[site]._pay(s) for site, (_, s) in self._recorded.items())
        return sum(int(np.isnan(paid).sum()) for paid in recorded)

    @property
    def burn_cost(self) -> float:
        """The mean payout of the record's complete seasons, summed over the sites."""
        return float(mean(self._burnt).sum())

    @property
    def burn_cost_error(self) -> float:
        """The standard error of `burn_cost`."""
        paid = self._burnt
        n = count(paid)[:, None]
        if n.min() < 2:
            return np.nan
        # Summing each year's contributions before squaring keeps the sites' correlation.
        return float(np.linalg.norm(np.nansum(ratio(centred(paid), np.sqrt(n * (n - 1))), axis=0)))

    @cached_property
    def checks(self) -> SimulationCheck:
        """The contract's checks (onset, indices, their tails, payouts), and a book's total."""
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
        if len(self.contracts) > 1:
            recorded = self._recorded_by_site.to_numpy()
            usual = np.column_stack([self._paid_at(s, self._usual).ravel() for s in self.contracts])
            drawn = rng.choice(usual, (_RECORDS_FOR_CHECKS, len(recorded))) + 0 * recorded
            limits = np.array([self.policies[s] * c.limit for s, c in self.contracts.items()])
            for check, name, row in total_statistics(np.vstack([[recorded], drawn]), limits):
                labels.append((check, "the book", name))
                values.append(row)
        table = np.vstack(values)
        return SimulationCheck(labels, table[:, 0], table[:, 1:])

    def seasons(self, site: Any = None) -> pd.DataFrame:
        """Return a table of the simulated seasons.

        Parameters
        ----------
        site : str, optional
            One site of a portfolio. By default the table has all, indexed by site and season.

        Returns
        -------
        DataFrame
            The columns of `IndexContract.seasons`, but for the sowing date.
        """
        if site is None and len(self.contracts) > 1:
            return pd.concat({site: self.seasons(site) for site in self.contracts}, names=["site"])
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
        parts = (
            "contracts",
            "_simulated",
            "_usual",
            "_recorded",
            *["_steady"] * bool(self._steady),
        )
        kept: dict[str, Any] = {name: {site: getattr(self, name)[site]} for name in parts}
        return replace(self, policies={site: 1.0}, _layer=(), **kept)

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
        return describe(self)

    def term_sheet(self, path: Any = None, *, title: str | None = None, notes: str = "") -> str:
        """Return one self-contained page of HTML that documents the quote.

        It has the terms, the price, the record and its gaps, the model with its seed and version,
        the checks and the plots. It needs matplotlib.

        Parameters
        ----------
        path : str or Path, optional
            A file to write the page to.
        title, notes : str, optional
            Your own heading and remarks. They stay plain text.

        Returns
        -------
        str
        """
        html = page(self, title, notes)
        if path is not None:
            Path(path).write_text(html, encoding="utf-8")
        return html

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

    def _paid_at(self, site: str, seasons: dict[str, Array] | None = None) -> Array:
        return self.policies[site] * self.contracts[site]._pay((seasons or self._simulated)[site])

    def _in_layer(self, total: Any) -> Any:
        return np.clip(total - self._layer[0], 0, self._layer[1]) if self._layer else total

    @cached_property
    def _paid(self) -> Array:
        return np.asarray(self._in_layer(sum(map(self._paid_at, self.contracts))))

    @property
    def _burnt(self) -> Array:
        """Rows of recorded payouts whose means add up to the burn cost."""
        return np.atleast_2d((self.recorded_payouts if self._layer else self._recorded_by_site).T)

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
