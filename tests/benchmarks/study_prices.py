"""Prices against payouts that they have not seen.

Run with any of: held_out, rolling, perth, steady, book, begun.
"""

import sys
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd

from skcopula.indices import CountDays, LongestSpell, MaxTotal, Total
from skcopula.insurance import Cover, IndexContract, Phase, backtest, price
from skcopula.weather import GLMRainfall
from tests.benchmarks.timing import SHARED
from tests.helpers import read_dated

SEASONS = [("12-01", "02-29"), ("03-01", "05-31"), ("06-01", "08-31"), ("09-01", "11-30")]
LEAST_RAIN = 50  # mm in a usual season, for it to be insured
FEWEST_SEASONS = 15
RAIN_COVERS = {
    "drought": (Total("prcp"), -1),
    "dry spell": (LongestSpell("prcp", below=1), 1),
    "three-day flood": (MaxTotal("prcp", days=3), 1),
}


def stations():
    return {path.stem: read_dated(path) for path in sorted(SHARED.glob("data/daily/*.csv"))}


def cover(index, sign, period, record):
    """Return a cover that pays in a fifth of a record's seasons, and in full 1.5 sd further on."""
    values = index.by_year(record, period)
    trigger = values.quantile(0.5 + 0.3 * sign)
    return Cover(index, period, trigger, max(trigger + 1.5 * sign * values.std(), 0), 100)


def heat_cover(period, record):
    """Count the days above the 90% quantile of the warmest quarter of the year."""
    hot = float(record["tmax"].quantile(0.975))
    return cover(CountDays("tmax", above=hot), 1, period, record)


def trials():
    for name, record in stations().items():
        rain = record["prcp"]
        for period in SEASONS:
            totals = Total("prcp").by_year(rain, period)
            if totals.median() >= LEAST_RAIN and totals.count() >= FEWEST_SEASONS:
                for kind, (index, sign) in RAIN_COVERS.items():
                    yield kind, name, partial(cover, index, sign, period), rain
        if "tmax" in record:
            warmest = max(SEASONS, key=lambda p: Total("tmax").by_year(record, p).mean())
            if Total("tmax").by_year(record, warmest).count() >= FEWEST_SEASONS:
                yield "heat", name, partial(heat_cover, warmest), record[["tmax"]]


def held_out(**options):
    """Pool back-tests whose terms are all set inside each fold."""
    found = {}
    for kind, name, terms, record in trials():
        result = backtest(terms, record, n_years=3000, n_refits=10, random_state=0, **options)
        found.setdefault(kind, []).append((name, result))
    print(
        "| Cover | Seasons | Price over payout | Burn cost over payout | CRPS over burn's "
        "| Folds in their 90% interval | The same for burn |\n" + "|---" * 7 + "|"
    )
    for kind, results in found.items():
        totals = pd.concat({k: _with_burn(r, name) for k, (name, r) in enumerate(results)})
        totals = totals.groupby("station").sum()
        covered = np.mean([r.scores["fold_coverage"] for _, r in results], axis=0)
        pairs = ("price", "payout"), ("burn", "payout"), ("crps", "burn_crps")
        cells = " | ".join(_ratio(totals[a], totals[b]) for a, b in pairs)
        print(f"| {kind} | {totals['n'].sum()} | {cells} | {covered[0]:.0%} | {covered[1]:.0%} |")


def _with_burn(result, station):
    own, burn = (result.seasons.loc[method] for method in result.scores.index)
    return own.assign(burn=burn["price"], burn_crps=burn["crps"], n=1, station=station)


def _ratio(above, below):
    """Write a pooled ratio, with its standard error over the stations."""
    ratio = above.sum() / below.sum()
    return f"{ratio:.3f} ± {(above - ratio * below).sem() / below.mean():.3f}"


def rolling():
    held_out(scheme="rolling", block_years=15)


def perth():
    rain = stations()["perth"]["prcp"]
    for period in [("06-01", "08-31"), ("05-01", "08-31"), ("05-01", "10-31")]:
        totals = Total("prcp").by_year(rain, period)
        for share in (0.1, 0.2):
            trigger = totals.quantile(share)
            terms = Cover(Total("prcp"), period, trigger, 0.6 * trigger, 100)
            quote, recent = price(terms, rain, random_state=0), terms.payouts(rain).loc[2000:]
            print(
                f"{period}, trigger at {share:.0%}: {quote.expected_payout:.1f} "
                "({:.1f} to {:.1f}), ".format(*quote.interval()),
                f"without the trend {quote.without_trend.expected_payout:.1f}; "
                f"burn cost since 2000 {recent.mean():.1f} ± {recent.sem():.1f}",
            )


def steady(n_records=300, n_years=40):
    """Price records without a trend. One that shows none has the same price either way."""
    rain = stations()["perth"]["prcp"]
    model, terms = GLMRainfall().fit(rain), cover(Total("prcp"), -1, SEASONS[2], rain)
    truth = price(terms, rain, model, 200_000, 0, n_refits=0, trend=None).expected_payout
    prices = []
    for seed in range(1, n_records + 1):
        record = model.sample(n_years, random_state=seed)
        quote = price(terms, record, None, 5000, seed, n_refits=10)
        prices.append([quote.expected_payout, quote.without_trend.expected_payout])
    auto, none = np.sqrt(np.mean((np.array(prices) - truth) ** 2, axis=0))
    print(
        f"True price {truth:.2f}. RMSE {auto:.3f} with trend='auto' and {none:.3f} without: "
        f"{auto / none - 1:+.1%}. {np.mean(np.ptp(prices, axis=1) > 0):.1%} showed a trend."
    )


def book():
    """Set a book's simulated total against the record's, in the record's climate."""
    rain = read_dated(SHARED / "data" / "networks" / "north_of_france.csv")
    generator, rows = None, []
    for period in SEASONS:
        terms = {site: cover(Total("prcp"), -1, period, rain[site].rename("prcp")) for site in rain}
        quote = price(terms, rain, generator, random_state=0)
        generator, paid = quote.generator, quote.recorded_payouts.dropna()
        for own in (quote, quote.without_trend):
            rows += [(own.payouts.var(), paid.var(), (paid > own.quantile(0.99)).sum(), len(paid))]
        print(f"{period}: sd {(rows[-2][0] / rows[-2][1]) ** 0.5:.2f} of the record's", flush=True)
    for name, own in (("trend='auto'", rows[::2]), ("trend=None", rows[1::2])):
        simulated, recorded, passed, n = np.sum(own, axis=0)
        print(
            f"{name}: pooled sd {(simulated / recorded) ** 0.5:.2f} of the record's; the 99% loss "
            f"is passed in {passed:.0f} of {n:.0f} seasons."
        )


@patch("skcopula.insurance.pricer._SEASONS_FOR_CHECKS", 20)  # many small quotes tell most
def begun(n_beginnings=3000):
    """Average the values of simulated beginnings."""
    rain = stations()["fort_collins"]["prcp"]["1960":]
    model, options = GLMRainfall().fit(rain), {"n_refits": 0, "trend": None}
    weather = model.sample(n_beginnings + 1, start="2001", random_state=1)
    days = np.flatnonzero((weather.index.month == 5) & (weather.index.day == 15))[1:]
    contracts = {
        "drought": cover(Total("prcp"), -1, ("04-01", "06-30"), rain),
        "phases": IndexContract(
            [Phase(3, 30, 5, 100), Phase(4, 25, 5, 100)], ("04-01", "06-30"), 10
        ),
    }
    for name, terms in contracts.items():
        before = price(terms, rain, model, 200_000, 0, **options).expected_payout
        histories = (weather.iloc[day - 400 : day + 1] for day in days)
        values = pd.Series(
            price(terms, rain, model, 20, seed, history=history, **options).expected_payout
            for seed, history in enumerate(histories)
        )
        print(
            f"{name}: {before:.2f} before; {values.mean():.2f} ± {values.sem():.2f} on 15 May",
            flush=True,
        )


if __name__ == "__main__":
    studies = {study.__name__: study for study in (held_out, rolling, perth, steady, book, begun)}
    for name in sys.argv[1:] or studies:
        studies[name]()
