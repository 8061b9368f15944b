"""Where a table stands in its text: its separator, its header and its rows."""

import csv
import io
import re
from collections import Counter
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from skcopula.datasets.options import Options
from skcopula.datasets.plain.dates import looks_like_date
from skcopula.datasets.plain.headings import date_role, given_name
from skcopula.datasets.plain.numbers import looks_like_number

_N_TOP = 300  # lines in which the header is looked for
_N_SNIFFED = 8
_ROW = re.compile(r"\d{4}|\d[-/. ]\w+[-/. ]\d")  # a year or a date
_ROWS_OF_DATA = re.compile(r'(?m)(?:^[ "]*-?\d.*\n){30}')


def top_lines(text: str) -> list[str]:
    """Return the lines that show a text's format: its notes, its header and some of its rows."""
    top = text[: 300 * _N_TOP]
    if rows := _ROWS_OF_DATA.search(top):
        top = top[: rows.end() - 1]
    elif len(top) < len(text):
        top = text[: text.find("\n", 5 * len(top))]
    return top.split("\n", _N_TOP)[:_N_TOP]


class Layout:
    """The top of a text, cut into cells. Positions count the rows of `top`."""

    def __init__(self, text: str, options: Options) -> None:
        hint = re.match(r'"?sep=(.)"?\n', text)  # as Excel reads it
        self.text, self.options = text[hint.end() :] if hint else text, options
        self.lines = top_lines(self.text)
        self.sep = hint[1] if hint else options.sep or _sniff(self.lines)
        if self.sep == " ":
            self.text = re.sub(r"(?m)^ +| +$", "", self.text)
            self.lines = [line.strip(" ") for line in self.lines]
        # A line at a time, so that a stray quote in a title does not swallow the header.
        self.top = [self._cells(line) for line in self.lines]
        self._join_broken_headings()

    def _cells(self, line: str) -> list[str]:
        cells = next(csv.reader([line], delimiter=self.sep, skipinitialspace=True), [])
        return [cell.strip() for cell in cells]

    def _join_broken_headings(self) -> None:
        """Make one row of a quoted cell's lines, as in a heading with its unit below its name."""
        for first, line in enumerate(self.lines):
            if self.top[first] and line.count('"') % 2 and re.search(f'(^|[{self.sep}])"', line):
                ends = (n for n in range(first + 2, first + 12) if self._is_closed(first, n))
                if end := next(ends, None):
                    joined = self._cells(" ".join(self.lines[first:end]))
                    self.top[first:end] = [joined] + [[]] * (end - first - 1)

    def _is_closed(self, first: int, end: int) -> bool:
        return end <= len(self.lines) and "".join(self.lines[first:end]).count('"') % 2 == 0

    @cached_property
    def header(self) -> tuple[int, int] | None:
        """The positions of the row of names and of the first row of data; -1 if it has no names."""
        filled = [position for position, row in enumerate(self.top) if any(row)]
        if not isinstance(self.options.columns, list | tuple):
            for k, position in enumerate(filled):
                row = self.top[position]
                named = [j for j, cell in enumerate(row) if self._names_dates(cell)]
                if not named or any(map(looks_like_date, row)):
                    continue
                for below in filled[k + 1 : k + 4]:
                    cells = self.top[below]
                    dated = any(re.match(r"\d", cells[j]) for j in named if j < len(cells))
                    if dated or (any(map(looks_like_date, cells)) and len(cells) >= len(row) > 2):
                        return position, below
                    if any(looks_like_date(cells[j]) for j in named if j < len(cells)):
                        return position, below
                    if any(map(self._names_dates, cells)):
                        break
        return self._header_above_dates(filled)

    def _names_dates(self, cell: str) -> bool:
        return date_role(given_name(cell, self.options) or cell) in ("date", "year")

    def _header_above_dates(self, filled: list[int]) -> tuple[int, int] | None:
        """Find the column that has the most dates, and the last row of words above them."""
        numbers = [p for p in filled if any(map(looks_like_number, self.top[p]))]
        dated = [(j, p) for p in filled for j, c in enumerate(self.top[p]) if looks_like_date(c)]
        if isinstance(self.options.columns, list | tuple):
            dated = dated or [(0, position) for position in numbers]
        if not dated or not numbers:
            return None
        column = Counter(j for j, _ in dated).most_common(1)[0][0]
        rows = [position for j, position in dated if j == column]
        middle = rows[len(rows) // 2]
        data, width = {*rows, *numbers}, sum(map(bool, self.top[middle]))
        above = [p for p in filled if p < middle and p not in data]
        header = max([p for p in above if sum(map(bool, self.top[p])) >= width - 1], default=-1)
        return header, min(position for position in rows if position > header)

    def body(self, first: int, width: int, dtypes: dict[int, Any], decimal: str) -> pd.DataFrame:
        """Read the rows from a position on, indexed by line, with numbers where all cells are."""
        try:
            rows = pd.read_csv(
                io.BytesIO(self._from(first).encode()),
                sep=self.sep,
                header=None,
                names=range(width),
                dtype=dtypes,
                decimal=decimal,
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=["", "NA", "NaN"],
                low_memory=False,
            )
        except pd.errors.ParserError as error:
            lengths = self.lengths(first)
            if (lengths > width).any():
                raise self.ragged(lengths[lengths > width], width) from None
            raise ValueError(f"a quotation mark is never closed ({error}).") from None
        return rows.set_axis(pd.RangeIndex(first + 1, first + 1 + len(rows)))

    def _from(self, position: int) -> str:
        return self.text[sum(len(line) + 1 for line in self.lines[:position]) :]

    def is_even(self, first: int, n_rows: int, width: int) -> bool:
        """Tell cheaply whether the rows from a position on have as many cells as they should."""
        characters = np.frombuffer(self._from(first).encode(), np.uint8)
        n_separators = np.count_nonzero(characters == ord(self.sep))
        return self.sep != " " and n_separators == n_rows * (width - 1)

    def lengths(self, first: int) -> pd.Series:
        """Count the cells of each row from a position on."""
        rows = csv.reader(io.StringIO(self._from(first)), delimiter=self.sep, skipinitialspace=True)
        counts = list(map(len, rows))
        return pd.Series(counts, range(first + 1, first + 1 + len(counts)))

    def ragged(self, lengths: pd.Series, width: int) -> ValueError:
        """Return the error for the first of some rows of a wrong length."""
        line, length = lengths.index[0], lengths.iloc[0]
        text = next(islice(io.StringIO(self.text), line - 1, None)).strip()
        advice = "Give each row a cell for each column, an empty one or NA for a gap."
        if length > width and self.sep == ",":
            advice = "If its numbers have decimal commas, save it with semicolons between cells."
        return ValueError(
            f"line {line} has {length} cells where the header has {width}: {text[:80]!r}. {advice} "
            f"If the cells are not separated by {self.sep!r}, pass sep=."
        )

    def rewritten(self, sep: str) -> list[str]:
        """Return the lines with another separator and decimal points, as publishers write them."""
        rows = map(self._cells, self.text.split("\n"))
        text = io.StringIO()
        csv.writer(text, delimiter=sep, lineterminator="\n").writerows(
            [re.sub(r"^(-?\d+),(\d\d?)$|^([-\d]+) 00:00:00$", _as_issued, cell) for cell in row]
            for row in rows
        )
        return text.getvalue().split("\n")


def _as_issued(match: re.Match[str]) -> str:
    return match[3] or f"{match[1]}.{match[2]}"


def _sniff(lines: list[str]) -> str:
    from clevercsv import Sniffer

    filled = [re.sub(r"  +", " ", line.strip(" ")) for line in lines if re.search(r"\w", line)]
    # Notes would mislead the sniffer, so it gets the longest run of rows and the line above it.
    runs = "".join("r" if _ROW.search(line) else " " for line in filled)
    first, end = max((m.span() for m in re.finditer("r+", runs)), key=np.ptp, default=(0, 0))
    has_header = first > 0 and end - first > 1
    sample = filled[first - 1 : first + 2] if has_header else filled[-_N_SNIFFED:]
    sample = [line.replace("\0", "") for line in sample]
    dialect = Sniffer().sniff("\n".join(sample), delimiters=",;\t| ") if sample else None
    return (dialect and dialect.delimiter) or ","
