"""Run the Python blocks of each page of the manual, and compare the output that the page shows.

A ``text`` block straight after a Python block is what that block prints, and a picture straight
after either is the figure that it draws. Name this file to pytest to check every page. To write
the output and the pictures of some pages anew, run ``python -m tests.run_docs docs/PAGE.md ...``.
"""

import contextlib
import io
import math
import re
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from PIL import Image

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(
    r"^```python\n(?P<code>.*?)^```\n"
    r"(?:\n```text\n(?P<output>.*?)^```\n)?"
    r"(?P<link>\n!\[[^\]]*\]\((?P<picture>[^)]*)\)\n)?",
    re.MULTILINE | re.DOTALL,
)
NUMBER = re.compile(r"[-+−]?\d[\d,]*\.?\d*(?:e[-+]?\d+)?")


def run(page):
    """Yield each block of a page with what it printed, and the last figure that it drew."""
    namespace = {"__name__": "__main__"}
    wide = pd.option_context("display.width", 100, "display.max_columns", 20)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), wide:
        for number, block in enumerate(BLOCK.finditer(page.read_text(encoding="utf-8")), start=1):
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(compile(block["code"], f"{page.name}, block {number}", "exec"), namespace)
            lines = printed.getvalue().strip("\n").splitlines()
            figure = plt.gcf() if plt.get_fignums() else None
            yield block, "".join(f"{line.rstrip()}\n" for line in lines), figure
            plt.close("all")


def words_and_numbers(text):
    numbers = [found.replace(",", "").replace("−", "-") for found in NUMBER.findall(text)]
    return re.findall(r"[^\W\d_]+", NUMBER.sub(" ", text)), numbers


def agree(shown, printed):
    """Allow 5%, or one in the last digit: processors round differently, and draws follow suit."""
    digits = len(shown.partition(".")[2]) if "e" not in shown else 8
    return math.isclose(float(shown), float(printed), rel_tol=0.05, abs_tol=1.5 * 10**-digits)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_shows_what_its_code_gives(page):
    for block, printed, figure in run(page):
        where = f"The page is out of date at:\n{block[0]}\nThis block now prints:\n{printed}"
        words, numbers = words_and_numbers(printed)
        shown_words, shown_numbers = words_and_numbers(block["output"] or "")
        assert (shown_words, len(shown_numbers)) == (words, len(numbers)), where
        assert all(map(agree, shown_numbers, numbers)), where
        if block["picture"]:
            assert figure is not None, where
            assert (page.parent / block["picture"]).exists(), where


def save(figure, path):
    """Save a figure in 128 colours, which keeps the repository small."""
    figure.savefig(path, dpi=90, bbox_inches="tight")
    picture = Image.open(path).convert("RGB")
    picture.quantize(128, Image.Quantize.MAXCOVERAGE, kmeans=1).save(path, optimize=True)


def rewrite(page):
    blocks = []
    for block, printed, figure in run(page):
        output = f"\n```text\n{printed}```\n" if printed else ""
        blocks.append(f"```python\n{block['code']}```\n{output}{block['link'] or ''}")
        if block["picture"]:
            save(figure, page.parent / block["picture"])
    text = BLOCK.sub(lambda _: blocks.pop(0), page.read_text(encoding="utf-8"))
    page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        rewrite(Path(name).resolve())
