"""The period of a simulation, and its division into blocks and chunks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from skcopula._calendar import Step, later
from skcopula._parallel import with_progress
from skcopula._typing import Array
from skcopula.weather._span import add_years

_BLOCK_STEPS = 2**16


@dataclass(frozen=True)
class Period:
    """Whole years from a start, at some step."""

    start: np.datetime64  # in the step's unit
    n_years: int
    step: Step

    def size(self, n_years: int) -> int:
        """Return the number of steps that begin in the first years."""
        return -int((self.start - add_years(self.start, n_years)).astype(int) // self.step[1])

    @property
    def last(self) -> np.datetime64:
        """The date of the last step."""
        return later(self.start, (self.size(self.n_years) - 1) * self.step[1])

    def years(self, margin: int) -> range:
        """Return the numbers of the years that it touches, and of some before them."""
        first = int(self.start.astype("M8[Y]").astype(int)) + 1970
        return range(first - margin, first + self.n_years + 1)

    def chunk_sizes(self, chunk_years: int) -> Iterator[int]:
        """Yield the number of steps in each chunk of whole years."""
        for year in range(0, self.n_years, chunk_years):
            yield self.size(min(year + chunk_years, self.n_years)) - self.size(year)

    def blocks(self, verbose: bool) -> Iterator[Array]:
        """Yield the dates in blocks of a fixed size, so that draws do not depend on the chunks."""
        total, count = self.size(self.n_years), self.step[1]
        firsts = range(0, total, _BLOCK_STEPS)
        for first in with_progress(firsts, verbose):
            yield later(self.start, np.arange(first, min(first + _BLOCK_STEPS, total)) * count)


def regroup(blocks: Iterator[Array], sizes: Iterable[int]) -> Iterator[Array]:
    """Yield the rows of the blocks in arrays of the given sizes."""
    rest = next(blocks)
    for size in sizes:
        chunk, filled = np.empty((size, rest.shape[1])), 0
        while filled < size:
            taken = min(len(rest), size - filled)
            chunk[filled : filled + taken] = rest[:taken]
            filled += taken
            rest = rest[taken:] if taken < len(rest) else next(blocks, rest[:0])
        yield chunk


def read_step(step: Any) -> Step:
    """Return the step of a duration such as "15min", "h" or "1D"."""
    try:
        text = isinstance(step, str) and step[:1].isalpha()
        seconds = pd.Timedelta(f"1{step}" if text else step).total_seconds()
    except ValueError:
        seconds = 0
    if isinstance(step, Real) or not seconds >= 1 or seconds % 1:
        raise ValueError(f"step must be whole seconds, such as '15min' or '1D'; got {step!r}.")
    return ("s", int(seconds)) if seconds % 86_400 else ("D", int(seconds) // 86_400)
