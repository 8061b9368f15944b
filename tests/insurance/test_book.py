"""A book's layers, its tail, the checks on its total, and the term sheet."""

from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import skcopula
from skcopula.datasets import load_fort_collins
from skcopula.indices import LongestSpell, Total
from skcopula.insurance import Cover, IndexContract, Phase, price
from skcopula.weather import GLMRainfall
from tests.helpers import reloaded

RAIN = load_fort_collins()["prcp"]["1960":]
COVER = Cover(Total("prcp"), ("04-01", "06-30"), 130, 60, 100)
ODD = '<script>alert("$a^$")</script> & Ålesund'


@pytest.fixture(scope="module")
def book():
    noise = np.random.default_rng(0).gamma(9, 1 / 9, (3, len(RAIN)))
    sites = pd.DataFrame(
        dict(zip(["a", "b", ODD], RAIN.to_numpy() * noise, strict=True)), RAIN.index
    )
    sites.loc["1970-05-05", "a"] = np.nan
    return price(COVER, sites, GLMRainfall.textbook(), 2000, 7, n_refits=0, policies={"b": 3})


def test_one_table_has_every_sites_seasons(book):
    seasons = book.seasons()
    assert seasons.index.names == ["site", "season"] and seasons.loc["b"].equals(book.seasons("b"))
    assert_allclose(book.site_payouts["b"], 3 * seasons.loc["b", "payout"])
    assert_allclose(book.site_payouts.sum(axis=1), book.payouts)


def test_layers_add_up_to_the_book(book):
    layers = [book.layer(0, 100), book.layer(100, 150), reloaded(book.layer(250))]
    assert [layer.limit for layer in layers] == [100, 150, 250]
    assert_allclose(sum(layer.payouts for layer in layers), book.payouts)
    assert_allclose(sum(layer.recorded_payouts for layer in layers), book.recorded_payouts)
    assert_allclose(layers[1].payouts, (book.payouts - 100).clip(0, 150))
    assert_allclose(book.layer(50).layer(50, 150).payouts, layers[1].payouts)
    assert layers[1].burn_cost == pytest.approx(layers[1].recorded_payouts.mean())
    assert "150 in excess of 100" in str(layers[1].summary())
    assert layers[1].at("a").expected_payout == book.at("a").expected_payout
    with pytest.raises(ValueError, match="must be below 500"):
        book.layer(500)


@pytest.mark.parametrize("level", [0.5, 0.9, 0.999])
def test_tail_shares_add_up_to_the_shortfall(book, level):
    for quote in (book, book.layer(100, 200)):
        shares = quote.tail_shares(level)
        expected = [quote.expected_payout, quote.expected_shortfall(level), 1]
        assert_allclose(shares.sum(), expected)
        assert shares.loc["b", "share"] == pytest.approx(0.6, abs=0.06)


def test_the_total_fails_a_model_whose_sites_are_independent(book):
    assert "the book's total" in set(book.checks.table["check"])
    rng = np.random.default_rng(0)
    apart = replace(book, _usual={site: rng.permutation(s) for site, s in book._usual.items()})
    spreads = [q.checks.table.set_index("statistic").loc["sd"] for q in (book, apart)]
    assert spreads[1]["simulated"] < 0.8 * spreads[0]["simulated"]
    assert "the book's total" in set(apart.checks.failures) - set(book.checks.failures)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.sources = set(), "", []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.sources += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_a_term_sheet_is_whole_and_keeps_text_as_text(book, tmp_path):
    html = book.term_sheet(tmp_path / "sheet.html", title=f"<b>{ODD}", notes="<img src=x>")
    assert (tmp_path / "sheet.html").read_text(encoding="utf-8") == html
    page = Page(html)
    assert "script" not in page.tags and f"<b>{ODD}" in page.text and "<img src=x>" in page.text
    assert len(page.sources) == 3 and all(s.startswith("data:image/png") for s in page.sources)
    wanted = ["04-01 to 06-30", "seasons of 1970", "GLMRainfall", skcopula.__version__, "Premium"]
    assert all(words in page.text for words in [*wanted, "1999-12-31", "the book's total"])


def test_a_term_sheet_states_every_kind_of_term():
    spell = Cover.stepped(LongestSpell("prcp", below=1), ("06-01", "08-31"), {20: 10, 30: 40})
    contract = IndexContract([Phase(3, 30, 10, 100), spell], ("04-01", "06-30"), 10, 60)
    quote = price(contract, RAIN.rename(ODD), GLMRainfall.textbook(), 300, 4711, n_refits=0)
    text = Page(quote.term_sheet()).text
    wanted = ["10 at 20 or more; 40 at 30 or more", "more than 10 of rain", "at most 60", "4711"]
    assert all(words in text for words in [*wanted, "the season pays 100", ODD])
