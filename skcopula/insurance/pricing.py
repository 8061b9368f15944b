"""From a contract and a record to a quote."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

from skcopula._interface.types import Data, Seed
from skcopula._running.seeds import spawn_seeds
from skcopula.insurance.base import BaseContract
from skcopula.insurance.pooling import pooled
from skcopula.insurance.pricer import Options, Pricer
from skcopula.insurance.quote import Quote


def price(
    contract: BaseContract | Mapping[Any, BaseContract],
    record: Data,
    generator: Any = None,
    n_years: int = 10_000,
    random_state: Seed = None,
    *,
    trend: str | None = "auto",
    history: Data = None,
    terciles: Any = None,
    n_refits: int | None = None,
    loading: float = 0.1,
    risk_level: float = 0.99,
    covariates: Data = None,
    given: Data = None,
    policies: Mapping[Any, float] | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Quote:
    """Price a contract from simulated seasons, allowing for the shortness of the record.

    Parameters
    ----------
    contract : IndexContract, Cover, or dict of them by site
    record : Series or DataFrame of shape (n_rows, n_columns)
        Dated weather, in the contract's units. A frame that has the contract's columns, ``"prcp"``
        for phases, is one site. Otherwise each column is a site, or the columns are (variable,
        site), and the quote is for the portfolio.
    generator : weather generator, or list of them, optional
        By default `GLMRainfall` for contracts on rain alone, and `WeatherGenerator` for others.
        It is left unchanged. Copies of it are fitted to the record, unless it is a fitted
        `BootstrapEnsemble` or frozen, or is fitted and `n_refits` is 0. A `Scenario` gives the
        price in its climate; the checks then compare the record with the unchanged generator.
        A list is pooled: its generators share the seasons and the refits equally, so that their
        differences widen the interval.
    n_years : int, default=10_000
        The number of seasons in the distribution of payouts.
    random_state : int, Generator or RandomState, optional
    trend : {"auto", None}, default="auto"
        Where the season's mean rain or temperatures show a trend, price the climate of the coming
        season: the history's, or the first after the record. The trend is shrunk by its
        uncertainty, which widens the interval. None prices the climate of the whole record, as
        does a generator that is frozen or fitted to other dates. A `Scenario`, or a `given`
        covariate that follows time, takes the trend's place.
    history : Series or DataFrame, optional
        The weather to date, with the record's columns. The quote is for the season that its last
        day falls in, or else the next. Days that have passed count as they were recorded.
    terciles : (float, float, float), dict, Terciles or list of Terciles, optional
        A seasonal forecast to follow: the chances that the season's rain is below, near and above
        the record's normal, such as ``(0.6, 0.3, 0.1)``. A dict gives chances by column.
        `Terciles` also takes a period.
    n_refits : int, optional
        Fits to resampled years, which carry the parameters' uncertainty into the price; 0 leaves
        it out. By default 100, or 50 for more than four columns. An ensemble brings its own number.
    loading, risk_level : float, default=0.1 and 0.99
        The premium is the expected payout, plus `loading` times the amount by which the expected
        shortfall at `risk_level` exceeds it.
    covariates : Series, DataFrame or list of str, optional
        Their recorded values, for the fit, as in `GLMRainfall.fit`. A fitted generator brings
        its own.
    given : dict, Series or DataFrame, optional
        The covariates of the season to price: values to hold, such as ``{"oni": 1.5}``; values
        with their chances, ``{"oni": {1.5: 0.7, 0.0: 0.3}}``; or dated values, whose whole seasons
        are then equally likely. By default recorded years are drawn.
    policies : dict, optional
        The number of policies at each site; 1 where not given.
    n_jobs : int, optional
    verbose : bool, default=False
        Show progress bars.

    Returns
    -------
    Quote

    See Also
    --------
    backtest : Set prices from some years against the payouts of others.
    solve_triggers : Move the triggers to meet a wanted premium.

    Examples
    --------
    >>> from skcopula.datasets import load_fort_collins
    >>> from skcopula.insurance import IndexContract, Phase, price
    >>> rain = load_fort_collins()["prcp"]["1980":]
    >>> contract = IndexContract([Phase(3, 30, 10, 100)], ("04-01", "06-30"), sowing_threshold=10)
    >>> quote = price(contract, rain, n_refits=10, random_state=0)
    >>> 0 < quote.expected_payout < quote.premium < quote.limit
    True
    """
    options = Options(
        n_years,
        n_refits,
        trend,
        loading,
        risk_level,
        covariates,
        given,
        history,
        terciles,
        policies,
        n_jobs,
        verbose,
    )
    quote = pooled(
        [p.quote() for p in fit_pricers(contract, record, generator, options, random_state)]
    )
    seed = int(random_state) if isinstance(random_state, Integral) else None
    return replace(quote, _random_state=seed)


def fit_pricers(
    contract: Any, record: Data, generator: Any, options: Options, random_state: Seed
) -> list[Pricer]:
    """Fit a generator, or each of a list with its share of the refits."""
    if not isinstance(generator, list | tuple):
        return [Pricer.fit(contract, record, generator, options, random_state)]
    if not generator:
        raise ValueError("The list of generators is empty. Leave it out for the default one.")
    seeds = spawn_seeds(random_state, len(generator))
    options = replace(options, n_generators=len(generator))
    return [
        Pricer.fit(contract, record, each, options, seed)
        for each, seed in zip(generator, seeds, strict=True)
    ]
