"""The command line that the examples share: the record to read, and where figures go."""

import argparse
import csv
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from _plain_csv import read_plain_csv

from skcopula.datasets import UnknownFormatError, load_fort_collins, read_station

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def make_parser(docstring: str) -> argparse.ArgumentParser:
    """Build a parser with FILE, --units, --station and --out; an example may add its own."""
    parser = argparse.ArgumentParser(description=docstring.strip().partition("\n")[0])
    parser.add_argument(
        "file",
        nargs="?",
        type=Path,
        metavar="FILE",
        help="a weather service's station file, or a CSV with the columns date (YYYY-MM-DD), "
        "prcp (mm), tmax and tmin (°C); by default, Fort Collins",
    )
    parser.add_argument(
        "--units",
        choices=["metric", "standard"],
        help="mm and °C, or inches and °F, for a file that does not say",
    )
    parser.add_argument("--station", help="the station to read from a file of several")
    parser.add_argument(
        "--out", type=Path, default=Path("figures"), help="folder for the figures (%(default)s)"
    )
    return parser


def load_record(
    args: argparse.Namespace, columns: Sequence[str], optional: Sequence[str] = ()
) -> pd.DataFrame:
    """Read the columns, and any optional ones, of FILE or Fort Collins; or exit with the reason."""
    record = load_fort_collins() if args.file is None else _load_file(args, columns, optional)
    record = record.dropna(axis="columns", how="all")
    if absent := [name for name in columns if name not in record]:
        source = args.file or "Fort Collins"
        sys.exit(f"This example needs {', '.join(absent)}, of which {source} has no value.")
    if record[list(columns)].dropna().empty:
        sys.exit(f"This example needs {' and '.join(columns)} together; no date has them all.")
    return record.filter([*columns, *optional])


def _load_file(
    args: argparse.Namespace, columns: Sequence[str], optional: Sequence[str]
) -> pd.DataFrame:
    try:
        return read_station(args.file, args.units, args.station)
    except UnknownFormatError:
        return _load_plain_csv(args, columns, optional)
    except OSError as error:
        sys.exit(f"Cannot open {args.file}: {error.strerror}.")
    except ValueError as error:
        sys.exit(re.sub(r"\b(units|station)='([^']+)'", r"--\1 \2", str(error)))


def _load_plain_csv(
    args: argparse.Namespace, columns: Sequence[str], optional: Sequence[str]
) -> pd.DataFrame:
    try:
        record = read_plain_csv(args.file, columns, optional, args.units)
    except (ValueError, csv.Error) as error:
        sys.exit(f"Cannot read {args.file} as a station file, nor as a plain CSV: {error}")
    if args.station is not None:
        sys.exit(f"{args.file} is a plain CSV, which holds one station. Leave out --station.")
    return record


@contextmanager
def exit_on_bad_data() -> Iterator[None]:
    """Show an estimator's complaint about the user's record without a traceback."""
    try:
        yield
    except ValueError as error:
        sys.exit(f"Cannot analyse this record: {error}")


def save(figure: "Figure", args: argparse.Namespace, name: str) -> None:
    """Write a figure to the output folder as NAME.png."""
    args.out.mkdir(parents=True, exist_ok=True)
    path = args.out / f"{name}.png"
    figure.savefig(path, dpi=130, bbox_inches="tight")
    print(f"Saved {path}")
