"""One quote from those of several generators."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skcopula._interface.types import Array
from skcopula.insurance.quote import Quote


def pooled(quotes: Sequence[Quote]) -> Quote:
    """Return a quote whose refits come from each of some quotes in turn."""
    if len(quotes) == 1:
        return quotes[0]
    sites = [list(quote.contracts) for quote in quotes]
    if any(own != sites[0] for own in sites):
        raise ValueError(
            f"The generators read the record as different sites, {sites}. Pass only the columns "
            "that the contract needs, or a dict of contracts by site."
        )

    def joined(each: list[dict[str, Array]]) -> dict[str, Array]:
        return {site: _in_turn([own[site] for own in each]) for site in sites[0]}

    lead = next((quote for quote in quotes if quote._steady), quotes[0])
    simulated = joined([quote._simulated for quote in quotes])
    n_years, n_members, _ = simulated[sites[0][0]].shape
    return replace(
        lead,
        generator=[quote.generator for quote in quotes],
        scenario=" or ".join(filter(None, dict.fromkeys(quote.scenario for quote in quotes))),
        n_years=min(lead.n_years, n_years * n_members),
        _simulated=simulated,
        _usual=joined([quote._usual for quote in quotes]),
        _steady=lead._steady and joined([quote._steady or quote._simulated for quote in quotes]),
    )


def _in_turn(runs: list[Array]) -> Array:
    """Join arrays (year, refit, number). One with few refits shares each among several columns."""
    n_refits, even = max(run.shape[1] for run in runs), []
    for run in runs:
        parts = -(-n_refits // run.shape[1])
        whole = run[: len(run) // parts * parts]
        even.append(whole.reshape(-1, parts * run.shape[1], run.shape[2])[:, :n_refits])
    n_years = min(map(len, even))
    return np.stack([run[:n_years] for run in even], 2).reshape(n_years, -1, runs[0].shape[2])
