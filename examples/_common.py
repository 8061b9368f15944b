"""The command line that the examples share: the record to read, and where figures go."""

import argparse
import ast
import inspect
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from skcopula.datasets import load_fort_collins, read_station

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_READING_OPTIONS = list(inspect.signature(read_station).parameters)[1:]
_ARGUMENT = re.compile(rf"\b({'|'.join(_READING_OPTIONS)})=('[^']*'|\{{.*?\}}|\[.*?\]|\w+)?")


def make_parser(docstring: str) -> argparse.ArgumentParser:
    """Build a parser with FILE, how to read it, and --out; an example may add its own options."""
    parser = argparse.ArgumentParser(description=docstring.strip().partition("\n")[0])
    parser.add_argument(
        "file",
        nargs="?",
        type=Path,
        metavar="FILE",
        help="a table or workbook of dates, rain and temperature, a weather service's station "
        "file, or NetCDF; by default, Fort Collins",
    )
    parser.add_argument(
        "--units",
        choices=["metric", "standard", "tenths"],
        help="mm and °C, inches and °F, or tenths of mm and °C, for a file that does not say",
    )
    parser.add_argument("--station", help="the station to read from a file of several")
    parser.add_argument(
        "--read",
        type=_reading_option,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="another argument of read_station, such as dayfirst=True; may be repeated",
    )
    parser.add_argument(
        "--out", type=Path, default=Path("figures"), help="folder for the figures (%(default)s)"
    )
    return parser


def load_record(
    args: argparse.Namespace, columns: Sequence[str], optional: Sequence[str] = ()
) -> pd.DataFrame:
    """Read the columns, and any optional ones, of FILE or Fort Collins; or exit with the reason."""
    record = load_fort_collins() if args.file is None else _load_file(args)
    record = record.dropna(axis="columns", how="all")
    if absent := [name for name in columns if name not in record]:
        source = args.file or "Fort Collins"
        sys.exit(
            f"This example needs {', '.join(absent)}, of which {source} has no value. Its "
            f"columns are {', '.join(map(str, record))}. To rename one, pass "
            f"""--read "columns={{'Its name': '{absent[0]}'}}"."""
        )
    if record[list(columns)].dropna().empty:
        sys.exit(f"This example needs {' and '.join(columns)} together; no date has them all.")
    return record.filter([*columns, *optional])


def _load_file(args: argparse.Namespace) -> pd.DataFrame:
    options = dict(args.read)
    options |= {name: getattr(args, name) for name in ("units", "station") if getattr(args, name)}
    try:
        return read_station(args.file, **options)
    except OSError as error:
        sys.exit(f"Cannot open {args.file}: {error.strerror}.")
    except (ValueError, ImportError) as error:
        sys.exit(_ARGUMENT.sub(_as_option, str(error)))


def _reading_option(text: str) -> tuple[str, object]:
    name, _, value = text.partition("=")
    if name not in _READING_OPTIONS:
        raise argparse.ArgumentTypeError(f"{name!r} is none of {', '.join(_READING_OPTIONS)}")
    try:
        return name, ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return name, value


def _as_option(argument: re.Match[str]) -> str:
    """Write an argument that an error of read_station advises as the command line takes it."""
    name, value = argument[1], argument[2] or ""
    if name in ("units", "station") and not value.startswith("{"):
        return f"--{name} {shlex.quote(value[1:-1]) if value else ''}".strip()
    return f'--read "{name}={value}"'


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
