"""The command line that the examples share: the record to read, and where figures go."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from _plain_csv import read_plain_csv

from skcopula.datasets import load_fort_collins

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def make_parser(docstring: str) -> argparse.ArgumentParser:
    """Build a parser with FILE, --units, --station and --out; an example may add its own."""
    parser = argparse.ArgumentParser(description=docstring.strip().splitlines()[0])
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


def load_record(args: argparse.Namespace, columns: Sequence[str]) -> pd.DataFrame:
    """Read these columns of FILE, or of Fort Collins; exit with the reason if that fails."""
    if args.file is None:
        return load_fort_collins()[list(columns)]
    try:
        return read_plain_csv(args.file, columns)
    except (OSError, ValueError) as error:
        sys.exit(f"Cannot read {args.file}: {error}")


def save(figure: "Figure", args: argparse.Namespace, name: str) -> None:
    """Write a figure to the output folder as NAME.png."""
    args.out.mkdir(parents=True, exist_ok=True)
    path = args.out / f"{name}.png"
    figure.savefig(path, dpi=130, bbox_inches="tight")
    print(f"Saved {path}")
