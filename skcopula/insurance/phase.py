"""One phase of a crop's season, and what it pays."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Self

from numpy.typing import ArrayLike

from skcopula._interface.arguments import check_amount, check_choice, check_count
from skcopula._interface.types import Array
from skcopula.indices.base import Weather
from skcopula.insurance.payout import PayoutRule
from skcopula.persistence import Saveable


@dataclass(frozen=True)
class Phase(PayoutRule, Saveable):
    """A stretch of the season, which pays according to its total rain.

    It pays nothing at or above `trigger`, `max_payout` at or below `exit`, and linearly between.

    Parameters
    ----------
    dekads : int
        Its length. Dekads are days 1–10, 11–20 and 21 to the end of the month.
    trigger, exit : float
        Totals of rain, in the record's unit.
    max_payout : float
        In any currency.
    kind : {"deficit", "excess"}, default="deficit"
        An ``"excess"`` phase is the mirror image: it pays nothing at or below its trigger, and
        its maximum at or above its exit.

    See Also
    --------
    IndexContract : A season of such phases.

    Examples
    --------
    >>> Phase(dekads=3, trigger=120, exit=50, max_payout=200).payout([130, 85, 20])
    array([  0., 100., 200.])
    """

    dekads: int
    trigger: float
    exit: float
    max_payout: float
    _: KW_ONLY
    kind: str = "deficit"

    _checked_as = "phase sums"

    def __post_init__(self) -> None:
        check_count("dekads", self.dekads)
        check_choice("kind", self.kind, ("deficit", "excess"))
        for name in ("trigger", "exit", "max_payout"):
            check_amount(name, getattr(self, name))
        got = f"got trigger={self.trigger} and exit={self.exit}"
        if self.kind == "deficit" and self.trigger <= self.exit:
            raise ValueError(
                f"The trigger, where payment starts, must be above the exit, where it is full; "
                f'{got}. Swap them, or pass kind="excess" to cover too much rain.'
            )
        if self.kind == "excess" and self.trigger >= self.exit:
            raise ValueError(f"An excess phase needs its trigger below its exit; {got}. Swap them.")

    def payout(self, rain: ArrayLike) -> Array:
        """Return the payout for each total of rain.

        Parameters
        ----------
        rain : array-like
            Totals over the phase, of any shape.

        Returns
        -------
        ndarray
            Of the same shape. NaN stays NaN.
        """
        return self._paid(rain)

    def _with_trigger(self, trigger: float, least_width: float) -> Self:
        return replace(self, trigger=max(self._short_of_exit(trigger, least_width), 0))

    def _check(self, weather: Weather) -> None:
        """Do nothing: any rain suits a phase."""
