"""The simulations of a record's own days from which every generator is calibrated."""

import math
import zlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from skcopula.weather.span import Record, TimeSpan

FEWEST_YEARS = 8  # of a record, for a statistic of its months or years to be matched


class PilotLength(NamedTuple):
    """How many years to simulate. The errors of a bootstrap's refits average out."""

    fit: int
    refit: int
    fewest_runs: int = 1


# By what is being sized.
LENGTHS = {
    "amounts": PilotLength(4000, 500, fewest_runs=4),
    "fields": PilotLength(100, 0),
    "within states": PilotLength(200, 40),
    "temperatures": PilotLength(1000, 125, fewest_runs=2),
    "resampling": PilotLength(6000, 500),
    "tilts": PilotLength(1000, 1000, fewest_runs=3),
    "swings": PilotLength(400, 400, fewest_runs=2),
}


class Pilot:
    """Simulates a record's days, with its covariates, as many times as a calibration needs.

    The seed comes from the record's weights, so a fit is repeatable, and the refits of a bootstrap
    do not share one error of simulation.
    """

    def __init__(self, record: Record, refit: bool = False) -> None:
        self.record, self.refit = record, refit
        self.rng = np.random.default_rng(zlib.crc32(record.weights.tobytes()))

    def runs(
        self,
        purpose: str,
        draw: Callable[[TimeSpan, Any, np.random.Generator], tuple[Any, Any]],
        n_sites: int = 1,
    ) -> Iterator[Any]:
        """Yield runs one by one; ``draw(span, state, rng)`` returns a run and the next state.

        To bound the cost of a network, up to three sites share the years among them.
        """
        state = None
        for _ in range(self.n_runs(purpose, 1 / min(n_sites, 3))):
            run, state = draw(self.record, state, self.rng)
            yield run

    def n_runs(self, purpose: str, share: float = 1.0) -> int:
        """Return the number of runs that make up a share of the years for some purpose."""
        n_runs = int(share * self._n_days(purpose) / len(self.record))
        return max(n_runs, LENGTHS[purpose].fewest_runs)

    def end_to_end(self, purpose: str) -> TimeSpan:
        """Return all the days as one span, for a statistic that needs them all at once."""
        n_days = self._n_days(purpose)
        return self.record.repeated(math.ceil(n_days / len(self.record)))[:n_days]

    def _n_days(self, purpose: str) -> int:
        return 365 * (LENGTHS[purpose].refit if self.refit else LENGTHS[purpose].fit)
