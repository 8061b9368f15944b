"""A cover on any index, between fixed dates."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skcopula._interface.arguments import check_amount, check_choice
from skcopula._interface.types import Array
from skcopula.indices.base import Weather, WeatherIndex, check_max_missing
from skcopula.indices.periods import Periods, read_period
from skcopula.indices.threshold import Threshold
from skcopula.indices.whole_years import WholeYears
from skcopula.insurance.base import BaseContract, Extent
from skcopula.insurance.function_index import FunctionIndex
from skcopula.insurance.payout import PayoutRule


@dataclass(frozen=True)
class Cover(PayoutRule, BaseContract):
    """Insurance on an index of the weather between two dates.

    It pays nothing at `trigger`, `max_payout` at `exit` and beyond, and linearly between. So a
    trigger above the exit covers low values, such as drought, and one below it covers high values.
    `Cover.binary` and `Cover.stepped` make covers that pay fixed sums. A cover is a contract on its
    own, and `IndexContract` joins several. It is immutable: `dataclasses.replace` makes a variant.

    Parameters
    ----------
    index : WeatherIndex or callable
        Any index of `skcopula.indices`, such as ``LongestSpell("prcp", below=1)``. Or a function
        that takes one site's days of the period, as a dated DataFrame, and returns a number.
    period : (str, str)
        The first and the last day, as ``"MM-DD"``. It may run across New Year. To close with
        February in every year, write ``"02-29"``.
    trigger, exit : float
        Values of the index.
    max_payout : float
        In any currency.
    kind : {"deficit", "excess"}, optional
        Whether it covers low or high values. That is needed only if `trigger` equals `exit`: it
        then pays in full as soon as the index reaches them.
    steps : dict, optional
        The payout from each level of the index on, in place of the straight line. The levels run
        from `trigger` to `exit`.
    columns : list, optional
        The columns that a function uses. By default it gets all of a site's, and a gap in any of
        them counts. Where each column of the record is a site, it gets that one as ``"prcp"``.
    max_missing : float, default=0
        The share of a recorded period's days that may be missing, as in `Total.by_year`.

    See Also
    --------
    IndexContract : Several covers, or a crop's phases after sowing.
    price : The price of a contract.

    Examples
    --------
    >>> from skcopula.datasets import load_fort_collins
    >>> from skcopula.indices import CountDays
    >>> heat = Cover(CountDays("tmax", above=35), ("06-01", "08-31"), 3, 13, 1000)
    >>> heat.payout([2, 8, 20])
    array([   0.,  500., 1000.])
    >>> heat.payouts(load_fort_collins()).shape
    (100,)
    """

    index: WeatherIndex | Callable[[pd.DataFrame], Any]
    period: tuple[str, str]
    trigger: float
    exit: float
    max_payout: float
    _: KW_ONLY
    kind: str | None = None
    steps: Any = None
    columns: Sequence[Any] | None = None
    max_missing: float = 0.0

    _checked_as = "the index"

    def __post_init__(self) -> None:
        is_function = callable(self.index) and not isinstance(self.index, type)
        if not (is_function or isinstance(self.index, WeatherIndex)):
            raise ValueError(
                'index must be an index, such as Total("prcp") from skcopula.indices, or a '
                f"function of a season's days; got {self.index!r}."
            )
        if self.columns is not None and not is_function:
            raise ValueError("columns is only for a function. An index names its own columns.")
        read_period(self.period)
        check_amount("max_payout", self.max_payout)
        check_max_missing(self.max_missing)
        # Copies, so that the caller's lists cannot change the cover later.
        columns = [self.columns] if isinstance(self.columns, str) else self.columns
        vars(self).update(period=tuple(self.period), columns=columns and tuple(columns))
        self._check_direction()
        steps = {self.exit: self.max_payout} if self.trigger == self.exit else self.steps
        if steps is not None:
            vars(self)["steps"] = self._checked_steps(dict(steps))

    @classmethod
    def binary(
        cls,
        index: Any,
        period: tuple[str, str],
        max_payout: float,
        *,
        at_least: float | None = None,
        at_most: float | None = None,
        **options: Any,
    ) -> Self:
        """Return a cover that pays all or nothing.

        Parameters
        ----------
        index, period, max_payout
            As for `Cover`.
        at_least, at_most : float, optional
            It pays if the index is at least, or at most, this value. Give one of them.
        **options
            `columns` and `max_missing`, as for `Cover`.

        Returns
        -------
        Cover
        """
        strike = Threshold.one_of(at_least=at_least, at_most=at_most)
        kind = "excess" if strike.sign > 0 else "deficit"
        return cls(index, period, strike.level, strike.level, max_payout, kind=kind, **options)

    @classmethod
    def stepped(
        cls, index: Any, period: tuple[str, str], steps: Mapping[float, float], **options: Any
    ) -> Self:
        """Return a cover that pays the amount of the furthest level that the index reaches.

        Parameters
        ----------
        index, period
            As for `Cover`.
        steps : dict
            The whole payout at each of two or more levels, as in ``{20: 100, 25: 300, 30: 500}``.
            If the payouts grow as the levels fall, it covers low values.
        **options
            `columns` and `max_missing`, as for `Cover`.

        Returns
        -------
        Cover
        """
        if not isinstance(steps, Mapping) or len(set(steps.values())) < 2:
            raise ValueError(
                "steps must be a dict of two or more levels with different payouts, like "
                f"{{20: 100, 30: 500}}; got {steps!r}. For one level, use Cover.binary."
            )
        first, *_, last = sorted(steps, key=steps.__getitem__)
        return cls(index, period, first, last, steps[last], steps=steps, **options)

    @property
    def limit(self) -> float:
        """The most that a season pays."""
        return float(self.max_payout)

    def payout(self, values: ArrayLike) -> Array:
        """Return the payout for each value of the index.

        Parameters
        ----------
        values : array-like
            Of any shape.

        Returns
        -------
        ndarray
            Of the same shape. NaN stays NaN.
        """
        return self._paid(values)

    def _check_direction(self) -> None:
        for name in ("trigger", "exit"):
            value = getattr(self, name)
            if not isinstance(value, Real) or not np.isfinite(float(value)):
                raise ValueError(f"{name} must be a finite number; got {value!r}.")
        check_choice("kind", self.kind, ("deficit", "excess", None))
        if self.trigger == self.exit and self.kind is None:
            raise ValueError(
                f"The trigger and the exit are both {self.exit}, so they do not say whether high "
                "or low values are covered. Use Cover.binary(..., at_least=) or at_most=."
            )
        if self.kind == ("deficit" if self._sign > 0 else "excess"):
            raise ValueError(
                f"With trigger={self.trigger} and exit={self.exit} the cover cannot be of the kind "
                f"{self.kind!r}: payment starts at the trigger and is full at the exit. Swap them."
            )

    def _checked_steps(self, steps: dict[float, float]) -> tuple[tuple[float, float], ...]:
        for amount in steps.values():
            check_amount("The payout of a step", amount)
        ordered = tuple(sorted(steps.items(), reverse=self._sign < 0))
        ends = (ordered[0][0], *ordered[-1]) if ordered else ()
        if ends != (self.trigger, self.exit, self.max_payout):
            raise ValueError(
                f"steps must begin at the trigger, {self.trigger}, and end at the exit, "
                f"{self.exit}, with max_payout, {self.max_payout}; got {steps}. Cover.stepped "
                "makes a cover from its steps alone."
            )
        if (np.diff([amount for _, amount in ordered]) <= 0).any():
            raise ValueError(f"Each step must pay more than the one before it; got {steps}.")
        return ordered

    def _with_trigger(self, trigger: float, least_width: float) -> Self:
        if not self.steps:
            return replace(self, trigger=self._short_of_exit(trigger, least_width))
        steps = {level - self.trigger + trigger: amount for level, amount in self.steps}
        return replace(self, trigger=trigger, exit=list(steps)[-1], steps=steps)

    @property
    def _measured(self) -> WeatherIndex:
        return self.index if isinstance(self.index, WeatherIndex) else FunctionIndex(self.index)

    def _check(self, weather: Weather) -> None:
        self._measured._check(weather)

    def _values(self, weather: Weather, years: WholeYears, later: int = 0) -> Array:
        """Return the index of the period that opens `later` years after each year."""
        own = weather if self._variables is None else {v: weather[v] for v in self._variables}
        periods = Periods(years, self.period, years.years + later)
        return self._measured._measure(own, periods, self.max_missing)

    @property
    def _parts(self) -> tuple[Self]:
        return (self,)

    def _with_parts(self, parts: Sequence[Any]) -> Self:
        return parts[0]

    @property
    def _variables(self) -> tuple[Any, ...] | None:
        if isinstance(self.index, WeatherIndex):
            return self.index.columns
        return tuple(self.columns) if self.columns else None

    @property
    def _season_terms(self) -> tuple:
        return self.index, read_period(self.period), self.columns, self.max_missing

    def _extent(self, system: str | None, years: Array) -> Extent:
        periods = Periods(WholeYears(system, 1970, 1), self.period, years)
        closes = periods.firsts + periods.lengths
        return Extent(periods.firsts, closes, closes + self._measured._days_after(periods.width))

    def _index(self, weather: Weather, years: WholeYears) -> Array:
        values = self._values(weather, years)
        return np.stack([np.zeros(values.shape), values], axis=-1)

    def _pay(self, seasons: Array) -> Array:
        return self._paid(seasons[..., 1])

    def _table(self, years: pd.Index, seasons: Array, system: str | None) -> pd.DataFrame:
        paid = self._pay(seasons)
        status = np.where(np.isnan(paid), "missing", "complete")
        return pd.DataFrame({"status": status, "index": seasons[:, 1], "payout": paid}, years)
