"""Dates from their digits, all rows at once, which is many times faster than `strptime`."""

import re

import numpy as np
import pandas as pd

from skcopula._interface.types import Array

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_FIELDS = {"Y": "0000", "m": "00?", "d": "00?", "b": "aaa", "H": "00?", "M": "00", "S": "00"}
_MOST_SHAPES = 20  # such as 0/0/0000 and 0/00/0000
_AS_SHAPE = bytes.maketrans(
    b"123456789" + bytes(range(65, 91)) + bytes(range(97, 123)), b"0" * 9 + b"a" * 52
)
_MONTH_CODES = pd.Index([int.from_bytes(name.encode()) for name in MONTHS])


def join_parts(year: Array, month: Array | int, day: Array | int) -> Array:
    """Return dates, or NaT where there is none. With a `month` of 0, `day` is that of the year."""
    of_year = isinstance(month, int) and month == 0
    parts, valid = [], np.ones(len(year), bool)
    limits = ((0, 9999), (0, 0) if of_year else (1, 12), (1, 366))
    for part, (least, most) in zip(map(np.asarray, (year, month, day)), limits, strict=True):
        within = (part >= least) & (part <= most)
        if part.dtype.kind == "f":
            within &= part == np.rint(part)
        parts.append(part if part.dtype.kind == "i" and within.all() else _or(part, within, least))
        valid &= within
    months = 12 * (parts[0] - 1970) + parts[1] - 1 + of_year
    first = months.min(initial=0)
    starts = np.arange(first, months.max(initial=0) + 13).astype("M8[M]").astype("M8[D]").view("i8")
    days = starts[months - first] + parts[2] - 1
    valid &= days < starts[months - first + (12 if of_year else 1)]
    dates = (86400 * days).view("M8[s]")
    dates[~valid] = np.datetime64("NaT", "s")
    return dates


def _or(part: Array, within: Array, other: int) -> Array:
    return np.where(within, part, other).astype(int)


def read_digits(cells: Array, form: str) -> Array:
    """Read byte strings that are in a format of %Y, %m, %b, %d, %H, %M and %S; others are NaT."""
    codes, dates = re.findall("%(.)", form), np.full(len(cells), "NaT", "M8[s]")
    if not set(codes) <= set(_FIELDS):
        return dates
    pattern = "".join(
        f"({_FIELDS[piece[1]].replace('?', '' if '%m%d' in form else '?')})"
        if piece[0] == "%"
        else re.escape(piece.encode().translate(_AS_SHAPE).decode())
        for piece in re.findall("%.|[^%]", form)
    )
    raw = cells.tobytes()
    shapes = np.frombuffer(raw.translate(_AS_SHAPE), np.uint8).reshape(len(cells), -1)
    characters = np.frombuffer(raw, np.uint8).reshape(shapes.shape)
    keys, left = shapes.view(cells.dtype)[:, 0], np.ones(len(cells), bool)
    for _ in range(_MOST_SHAPES):
        shape = keys[left.argmax()]
        alike = shapes.tobytes() == shapes[0].tobytes() * len(cells)
        rows = slice(None) if alike else np.flatnonzero(keys == shape)
        if match := re.fullmatch(pattern.encode(), shape):
            text = characters[rows]
            parts = {c: _number(text, *match.span(k), c) for k, c in enumerate(codes, 1)}
            days = join_parts(parts["Y"], parts.get("m", parts.get("b", 1)), parts.get("d", 1))
            hour, minute, second = (parts.get(code, 0) for code in "HMS")
            if "H" in parts:
                days += np.asarray(3600 * hour + 60 * minute + second).astype("m8[s]")
                days[(hour > 24) | (minute > 59) | (second > 59)] = np.datetime64("NaT", "s")
            dates[rows] = days
        left[rows] = False
        if not left.any():
            break
    return dates


def _number(characters: Array, start: int, stop: int, code: str) -> Array:
    """Return the number that some columns of characters spell, or that of the month they name."""
    number = np.zeros(len(characters), np.int32)
    for column in characters.T[start:stop]:
        number = 256 * number + (column | 32) if code == "b" else 10 * number + (column - 48)
    return _MONTH_CODES.get_indexer(number) + 1 if code == "b" else number
