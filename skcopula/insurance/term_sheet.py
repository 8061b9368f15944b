"""A quote as one self-contained page of HTML."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterator
from html import escape
from io import BytesIO
from typing import Any

import pandas as pd

from skcopula._interface.figures import matplotlib
from skcopula._interface.summary import Summary
from skcopula.insurance.contract import IndexContract
from skcopula.insurance.cover import Cover
from skcopula.insurance.figures import draw_payout_distribution, draw_payout_function, draw_record
from skcopula.insurance.report import amount, subject
from skcopula.weather.protocols import read_generator

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 60em; margin: 2em auto; padding: 0 1em }
h2 { border-bottom: 1px solid #bbb; margin-top: 1.8em }
table { border-collapse: collapse; border: 0; margin-bottom: 1em }
th, td { border: 0; border-bottom: 1px solid #ddd; padding: 0.2em 0.7em; text-align: left }
img { width: 29em; max-width: 100% }
"""
_UNSET = re.compile(r", \w+=None")
_MOST_DRAWN = 6  # parts whose payout is drawn


def page(quote: Any, title: str | None, notes: str) -> str:
    """Return the term sheet. Every text in it is escaped here, or by `Summary`."""
    title = f"Term sheet for {subject(quote)}" if title is None else str(title)
    price, checks = quote.summary(), quote.checks.summary() if quote.checks.labels else None
    sections = [
        Summary("Terms", *_terms(quote)),
        Summary("Price", price.title, *price.parts),
        Summary("Record", *_record(quote)),
        Summary("Model", ("", _model(quote))),
        *([Summary(checks.title, *checks.parts, ("Statistics", _checks(quote)))] if checks else []),
    ]
    return "\n".join(
        [
            '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
            f"<title>{escape(title)}</title>\n<style>{_STYLE}</style>\n</head>\n<body>",
            Summary(title, str(notes))._repr_html_(1),
            *(section._repr_html_(2) for section in sections),
            "<h2>Plots</h2>",
            *_plots(quote),
            "</body>\n</html>\n",
        ]
    )


def _distinct_contracts(quote: Any) -> list[tuple[Any, list[str]]]:
    """Return each different contract, with its sites."""
    found: list[tuple[Any, list[str]]] = []
    for site, contract in quote.contracts.items():
        if not any(contract == known for known, _ in found):
            found.append((contract, []))
        next(sites for known, sites in found if known == contract).append(site)
    return found


def _at(quote: Any, *sites: str) -> str:
    return f" at {', '.join(sites)}" if len(quote.contracts) > 1 else ""


def _terms(quote: Any) -> Iterator[Any]:
    for contract, sites in _distinct_contracts(quote):
        numbers = pd.RangeIndex(1, len(contract._parts) + 1, name="part")
        yield f"Parts{_at(quote, *sites)}", pd.DataFrame(map(_part, contract._parts), numbers)
        yield " ".join(_rules(contract))


def _part(part: Any) -> dict[str, str]:
    if isinstance(part, Cover):
        index = getattr(part.index, "__name__", None) or _UNSET.sub("", repr(part.index))
        period = " to ".join(part.period)
    else:
        index, period = "Total rain", f"{part.dekads} dekad{'s' * (part.dekads > 1)}"
    beyond = "or more" if part._sign > 0 else "or less"
    pays = (
        f"nothing at {part.trigger:g}, rising in a straight line to {amount(part.max_payout)} at "
        f"{part.exit:g} {beyond}"
    )
    if part.steps:
        pays = "; ".join(f"{amount(paid)} at {level:g} {beyond}" for level, paid in part.steps)
    return {"index": index, "period": period, "pays": pays}


def _rules(contract: Any) -> Iterator[str]:
    if isinstance(contract, IndexContract) and contract._lengths:
        opens, closes = contract.sowing_window
        if contract.sowing_threshold is None:
            yield f"The first phase begins on {opens}, and the others follow."
        else:
            yield (
                f"The first phase begins with the first dekad from {opens} to {closes} that has "
                f"more than {contract.sowing_threshold:g} of rain, and the others follow. Without "
                f"such a dekad the season pays {amount(contract._unsown_payout)}."
            )
        if contract.dekad_cap is not None:
            yield f"A dekad adds at most {contract.dekad_cap:g} to a phase's rain."
    for k, part in enumerate(contract._parts, 1):
        if getattr(part, "max_missing", 0):
            yield f"Part {k} is settled if at most {part.max_missing:.0%} of its days are missing."
    yield f"One policy pays at most {amount(contract.limit)} in a season."
    yield "Dates are month-day, and levels are in the record's units."


def _record(quote: Any) -> Iterator[Any]:
    if quote._columns:
        yield "Columns", pd.DataFrame(quote._columns).set_index("column")
    paid = quote._recorded_by_site
    gaps = {site: own.index[own.isna()].tolist() for site, own in paid.items()}
    for site, years in gaps.items():
        if years:
            yield f"Missing days{_at(quote, site)} leave out the seasons of {str(years)[1:-1]}."
    if len(paying := paid[(paid > 0).any(axis=1)]):
        yield (
            "Recorded seasons that would have paid",
            paying.set_axis(paying.columns if len(gaps) > 1 else ["payout"], axis=1),
        )
    else:
        yield "No recorded season would have paid."


def _model(quote: Any) -> pd.DataFrame:
    seed, year = "not recorded", quote._trend.get("year")
    models = [read_generator(generator)._members[0] for generator in quote._generators]
    rows = {
        "generator": "; ".join(" ".join(repr(model).split()) for model in models),
        "trend": "none is added" if quote.trend is None else f"carried on to {year}",
        "refits": quote.n_refits,
        "simulated seasons": f"{quote.n_years:,}",
        "seed": seed if quote._random_state is None else quote._random_state,
        "skcopula version": quote._version,
    }
    return pd.DataFrame({"": rows})


def _checks(quote: Any) -> pd.DataFrame:
    return quote.checks.table.filter(
        ["column", "statistic", "observed", "simulated", "lower", "upper", "failed"]
    )


def _plots(quote: Any) -> Iterator[str]:
    yield _image("The season's payout", draw_payout_distribution, quote)
    yield _image("What the record would have paid", draw_record, quote)
    parts = [
        (sites[0], k, part)
        for contract, sites in _distinct_contracts(quote)
        for k, part in enumerate(contract._parts, 1)
    ]
    for site, k, part in parts[:_MOST_DRAWN]:
        values = quote._first_years(quote._simulated[site])[:, k]
        if pd.notna(values).any():
            yield _image(f"Part {k}{_at(quote, site)}", draw_payout_function, part, values)


def _image(title: str, draw: Callable[..., Any], *arguments: Any) -> str:
    """Return a picture that carries its own bytes."""
    figure, data = matplotlib("figure").Figure(figsize=(6, 4), layout="constrained"), BytesIO()
    with matplotlib("style").context({"text.parse_math": False}):
        draw(*arguments, figure.add_subplot()).set_title(title)
    figure.savefig(data, format="png", dpi=130)
    source = f"data:image/png;base64,{b64encode(data.getvalue()).decode()}"
    return f'<img alt="{escape(title)}" src="{source}">'
