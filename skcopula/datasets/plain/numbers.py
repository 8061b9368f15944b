"""Numbers as people write them: with either decimal mark, and with words for a gap."""

import math
import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from skcopula._interface.types import Array
from skcopula.datasets.cells import refuse
from skcopula.datasets.options import Options

_GAPS = {"", "na", "n/a", "#n/a", "n.a.", "nan", "null", "none", "missing", "m", "#nv", "."}
_TRACES = {"t", "tr", "tr.", "trace"}
_DASHES = re.compile("-+")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?")
# With thousands set apart. 1,234 and 1.234 have both forms.
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([, ']\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([. ']\d{3})+(,\d*)?"),
}
_OTHER_MARK = {".": ",", ",": "."}


def _plain(cell: object) -> str:
    text = unicodedata.normalize("NFKC", str(cell)).strip().lower()
    text = re.sub("[−–—]", "-", text)
    return re.sub(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2", text)  # as accountants write them


def looks_like_number(cell: str) -> bool:
    """Tell whether a cell is a number, with either decimal mark."""
    return _NUMBER.fullmatch(_plain(cell)) is not None


def shown_marks(cells: Iterable[str]) -> set[str]:
    """Return the marks that some cell uses where they can only be decimal ones."""
    return {
        mark
        for cell in set(cells)
        for mark, other in _OTHER_MARK.items()
        if mark in cell and _NUMBER.fullmatch(cell) and not _GROUPED[other].fullmatch(cell)
    }


class NumberReader:
    """Reads the columns of one table, which share a decimal mark."""

    def __init__(self, marks: set[str], options: Options) -> None:
        self.marks, self.decimal = marks, options.decimal
        self.given = {_plain(value) for value in options.missing}
        self.codes = [float(v.replace(",", ".")) for v in self.given if _NUMBER.fullmatch(v)]

    def read(self, cells: pd.Series, variable: str | None = None) -> pd.Series:
        """Return a column as floats. One that is no `variable` and holds words stays text."""
        if cells.dtype.kind in "fiu":
            values = cells.to_numpy(float)
            if variable and np.isinf(values).any():
                refuse(cells.astype(str), np.isinf(cells), "is not a number. Pass missing=['inf'].")
        elif cells.dtype.kind == "b" and not variable:
            return cells
        else:
            places, distinct = pd.factorize(cells)
            texts = list(map(_plain, distinct))
            numbers = self._numbers(texts, cells, places, variable)
            if numbers is None:
                text = [unicodedata.normalize("NFC", str(cell)).strip() for cell in distinct]
                kept = [np.nan if _plain(cell) in {"", *self.given} else cell for cell in text]
                return pd.Series(np.array([*kept, np.nan], object)[places], cells.index)
            values = np.append(numbers, np.nan)[places]
        if self.codes:
            values = np.where(np.isin(values, self.codes), np.nan, values)
        return pd.Series(values, cells.index, name=cells.name)

    def _numbers(
        self, texts: list[str], cells: pd.Series, places: Array, variable: str | None
    ) -> Array | None:
        def stop(k: int, reason: str) -> None:
            refuse(cells.astype(str), pd.Series(places == k, cells.index), reason)

        marks = {self.decimal} if self.decimal else self.marks | shown_marks(texts)
        readings = [self._readings(text, marks, variable == "prcp") for text in texts]
        if not variable and not all(readings):
            return None
        for k, (text, found) in enumerate(zip(texts, readings, strict=True)):
            if len(found) > 1:
                stop(k, "may have a decimal mark or thousands. Pass decimal=',' or decimal='.'.")
            if not found and _NUMBER.fullmatch(text):
                stop(k, f"has another decimal mark than decimal={self.decimal!r}.")
            if not found:
                stop(
                    k,
                    f"is not a number. Mend it, or if it marks a gap, pass missing=[{text!r}]. If "
                    f"the column is not {variable}, rename it with columns=.",
                )
        numbers = np.array([found[0] for found in readings], dtype=float)
        if variable == "prcp" and (numbers > 0).any() and not any(map(_is_zero, texts)):
            for k, text in enumerate(texts):
                if _DASHES.fullmatch(text) and text not in self.given:
                    stop(
                        k,
                        "may be a dry day, since no cell is 0. If so, replace it with 0. If it "
                        f"marks a gap, pass missing=[{text!r}].",
                    )
        return numbers

    def _readings(self, text: str, marks: set[str], is_rain: bool) -> list[float]:
        """Return what a cell can mean, given the decimal marks that the table is known to use."""
        if text in _GAPS or text in self.given or _DASHES.fullmatch(text):
            return [math.nan]
        if is_rain and text in _TRACES:
            return [0.0]
        found = {}
        for mark, other in _OTHER_MARK.items():
            if _GROUPED[mark].fullmatch(text) or (_NUMBER.fullmatch(text) and other not in text):
                found[mark] = float(re.sub(f"[ '{other}]", "", text).replace(",", "."))
        if self.decimal or (len(found) > 1 and len(marks) == 1):
            return [found[mark] for mark in marks if mark in found]
        if not marks and "," not in text and "." in found:
            return [found["."]]
        return sorted(set(found.values()))


def _is_zero(text: str) -> bool:
    return re.fullmatch(r"0*[.,]?0+", text) is not None
