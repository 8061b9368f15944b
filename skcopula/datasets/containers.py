"""From a file to the texts that it holds: through compression, archives and workbooks."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

import pandas as pd

MOST_BYTES = 200_000_000  # that a file may unpack to; a century of hours takes a sixth of it

_COMPRESSIONS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_ZIP, _OLD_WORKBOOK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
_ENCODINGS = [
    "utf-8",
    "cp1252",
    "latin-1",
]  # in this order, unless a byte-order mark says otherwise
_BROKEN = (EOFError, OSError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)
# Open-Meteo writes its hourly and daily tables one below the other.
_OPEN_METEO = re.compile(r"\s*(location_id,)?latitude,longitude,elevation,utc_offset")
_NEXT_TABLE = re.compile(r"\n,*\n(?=(?:location_id,)?\w*time,)")


def read_texts(data: bytes, encoding: str | None) -> dict[str, str]:
    """Return each sheet, archived file or table by its name. A sheet is given as CSV."""
    try:
        texts = _Unpacker(encoding).texts(data)
    except _BROKEN as error:
        raise ValueError(f"it cannot be unpacked ({error}). Is it damaged, or locked?") from None
    if len(texts) == 1 and _OPEN_METEO.match(text := next(iter(texts.values()))):
        tables = _NEXT_TABLE.split(text)[1:]
        if len(tables) > 1:
            return {table.partition("\n")[0]: table for table in tables}
    return texts


class _Unpacker:
    """Opens one file, and counts the bytes that come out of it."""

    def __init__(self, encoding: str | None) -> None:
        self.encoding, self.room = encoding, MOST_BYTES

    def texts(self, data: bytes, in_archive: bool = False) -> dict[str, str]:
        for start, open_compressed in _COMPRESSIONS.items():
            if data.startswith(start):
                data = open_compressed(io.BytesIO(data)).read(self.room + 1)
                self._take(len(data))
                break
        if data.startswith(_ZIP):
            archive = zipfile.ZipFile(io.BytesIO(data))
            self._take(sum(member.file_size for member in archive.infolist()))
            if _WORKBOOK_PARTS.isdisjoint(archive.namelist()):
                return {} if in_archive else self._members(archive)
        if data.startswith((_ZIP, _OLD_WORKBOOK)):
            return _sheets(data)
        return {"": _decode(data, self.encoding)}

    def _take(self, n_bytes: int) -> None:
        self.room -= n_bytes
        if self.room < 0:
            raise ValueError(
                f"it unpacks to more than {MOST_BYTES // 10**6} MB, the limit for a compressed "
                "file. If you trust it, unpack it yourself."
            )

    def _members(self, archive: zipfile.ZipFile) -> dict[str, str]:
        # macOS adds a hidden twin of each file, and DWD many tables of metadata.
        names = [n for n in archive.namelist() if not re.search(r"/$|(^|/)(\.\w|__MACOSX)", n)]
        products = [name for name in names if PurePosixPath(name).match("produkt_*.txt")]
        return {
            f"{name}/{sheet}".rstrip("/"): text
            for name in products or names
            for sheet, text in self.texts(archive.read(name), in_archive=True).items()
        }


def _sheets(data: bytes) -> dict[str, str]:
    from python_calamine import CalamineError

    try:
        sheets = pd.read_excel(
            io.BytesIO(data), None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    except CalamineError as error:
        raise ValueError(f"it is no workbook that can be opened ({error}).") from None
    return {
        name: "sep=,\n" + cells.to_csv(header=False, index=False, lineterminator="\n")
        for name, cells in sheets.items()
    }


def _decode(data: bytes, encoding: str | None) -> str:
    from bs4 import UnicodeDammit

    if encoding is None:
        text = UnicodeDammit(data or b"\n", user_encodings=_ENCODINGS).unicode_markup or ""
    else:
        text = data.decode(encoding).removeprefix("\ufeff")
    # Older DWD files end with Ctrl-Z.
    text = text.replace("\x1a", "")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
