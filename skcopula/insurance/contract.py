"""A contract of several parts: a crop's phases after sowing, and covers between fixed dates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from skcopula._interface.arguments import check_amount
from skcopula._interface.types import Array
from skcopula._numerics.nan_statistics import mean, sd, share
from skcopula._record.calendar import Calendar
from skcopula.indices.base import Weather
from skcopula.indices.periods import read_period
from skcopula.indices.sequences import first_occurrence, stretches
from skcopula.indices.threshold import Threshold
from skcopula.indices.whole_years import DEKADS_A_YEAR, WholeYears, dekad_start
from skcopula.insurance.base import BaseContract, Extent
from skcopula.insurance.cover import Cover
from skcopula.insurance.phase import Phase
from skcopula.insurance.record import RAIN
from skcopula.weather.protocols import Statistics


@dataclass(frozen=True)
class IndexContract(BaseContract):
    """Index insurance with several parts, whose payouts are added up.

    Phases follow a crop. Its season starts with the first dekad of the sowing window that has more
    than `sowing_threshold` of rain; the first phase begins with that dekad, and the others follow.
    Covers have their own dates, and a contract of covers alone has no sowing.
    The contract is immutable: `dataclasses.replace` makes a variant.

    Parameters
    ----------
    phases : sequence of Phase or Cover
        The season belongs to the year in which the sowing window opens, or else the first cover.
        A cover that opens earlier in the year is taken from the next year if that makes the season
        shorter, as when February follows November.
    sowing_window : (str, str), default=("05-01", "07-31")
        First and last day, as ``"MM-DD"``. It holds the dekads that begin on or between those
        days, and may run across New Year.
    sowing_threshold : float or None, default=25.0
        In the record's unit of rain, as are all of a contract's amounts. The default is for mm.
        None fixes the dates: the first phase then begins on the window's first day, whatever the
        rain.
    dekad_cap : float, optional
        The most rain that one dekad adds to a phase's sum. Sowing ignores it.
    no_sowing_payout : float, optional
        All that is paid if no dekad of the window has enough rain. By default the phases that cover
        a deficit pay in full, and nothing else pays.
    max_payout : float, optional
        The most that a season pays; by default the sum of the parts' maxima.

    See Also
    --------
    Phase : One stretch of the season.
    Cover : Any index between fixed dates.
    price : The price of a contract.

    References
    ----------
    "Rainfall Modeling and Simulation", a report on rainfall models for index insurance,
    section 3.

    Examples
    --------
    >>> from skcopula.datasets import load_fort_collins
    >>> from skcopula.insurance import IndexContract, Phase
    >>> rain = load_fort_collins()["prcp"]["1980":]
    >>> contract = IndexContract([Phase(3, 30, 10, 100)], ("04-01", "06-30"), sowing_threshold=10)
    >>> contract.payouts(rain).shape
    (20,)
    """

    phases: Sequence[Phase | Cover]
    sowing_window: tuple[str, str] = ("05-01", "07-31")
    sowing_threshold: float | None = 25.0
    dekad_cap: float | None = None
    no_sowing_payout: float | None = None
    max_payout: float | None = None

    def __post_init__(self) -> None:
        phases = tuple(self.phases) if np.iterable(self.phases) else (self.phases,)
        if not phases or not all(isinstance(phase, Phase | Cover) for phase in phases):
            raise ValueError(
                f"phases must be a list of one or more Phase or Cover; got {self.phases!r}."
            )
        _window_dekads(self.sowing_window)
        # Copies, so that the caller's lists cannot change the contract later.
        vars(self).update(phases=phases, sowing_window=tuple(self.sowing_window))
        if self.sowing_threshold is not None:
            check_amount("sowing_threshold", self.sowing_threshold)
        elif self._lengths and read_period(self.sowing_window)[0][1] not in (1, 11, 21):
            raise ValueError(
                "With fixed dates the first phase begins on the first day of sowing_window, so "
                f"that must be the 1st, 11th or 21st of a month; got {self.sowing_window[0]!r}. A "
                "Cover takes any dates."
            )
        if self.dekad_cap is not None and not self._lengths:
            raise ValueError("dekad_cap applies to phases, and this contract has only covers.")
        for name in ("dekad_cap", "no_sowing_payout", "max_payout"):
            if getattr(self, name) is not None:
                check_amount(name, getattr(self, name), 0.1 if name == "dekad_cap" else 0)
        if self.max_payout is not None and (self.no_sowing_payout or 0) > self.max_payout:
            raise ValueError(
                f"no_sowing_payout={self.no_sowing_payout} is above max_payout={self.max_payout}, "
                "the most that a season pays. Lower the one or raise the other."
            )

    @property
    def limit(self) -> float:
        """The most that a season pays: `max_payout`, or else the most that the other terms give."""
        if self.max_payout is not None:
            return float(self.max_payout)
        return float(
            max(sum(phase.max_payout for phase in self.phases), self.no_sowing_payout or 0)
        )

    @property
    def _parts(self) -> tuple[Any, ...]:
        return tuple(self.phases)

    def _with_parts(self, parts: Sequence[Any]) -> Self:
        return replace(self, phases=parts)

    @property
    def _variables(self) -> tuple[Any, ...] | None:
        each = [part._variables if isinstance(part, Cover) else (RAIN,) for part in self.phases]
        return None if None in each else tuple(dict.fromkeys(v for own in each for v in own or ()))

    @property
    def _lengths(self) -> list[int]:
        return [part.dekads for part in self.phases if isinstance(part, Phase)]

    @property
    def _window(self) -> range:
        window = _window_dekads(self.sowing_window)
        return window[:1] if self.sowing_threshold is None else window

    @property
    def _season_terms(self) -> tuple:
        parts = [
            part._season_terms if isinstance(part, Cover) else part.dekads for part in self.phases
        ]
        sowing = (self._window, self.sowing_threshold, self.dekad_cap) if self._lengths else ()
        return (*sowing, parts)

    def _sown_extent(self, system: str | None, years: Array) -> Extent:
        window = self._window
        dekads = window.start, window.stop, window[-1] + sum(self._lengths)
        return Extent(*(dekad_start(system, years, dekad) for dekad in dekads))

    @cached_property
    def _covers(self) -> dict[int, tuple[Cover, int]]:
        """By position, each cover and the years by which it follows the season's opening."""
        covers = {k: part for k, part in enumerate(self.phases) if isinstance(part, Cover)}
        years = np.array([2001, 2002])
        lead = self._sown_extent if self._lengths else covers[0]._extent
        opens, _, ends = (days[0] for days in lead(None, years))
        found = {}
        for k, cover in covers.items():
            own = cover._extent(None, years)
            spans = np.maximum(own.ends, ends) - np.minimum(own.opens, opens)
            found[k] = cover, int(own.opens[0] < opens and spans[1] < spans[0])
        return found

    def _extent(self, system: str | None, years: Array) -> Extent:
        each = [cover._extent(system, years + later) for cover, later in self._covers.values()]
        each += [self._sown_extent(system, years)] if self._lengths else []
        opens, closes, ends = np.swapaxes(each, 0, 1)
        return Extent(opens.min(axis=0), closes.max(axis=0), ends.max(axis=0))

    def _days_of(self, variable: Any, system: str | None, years: Array) -> tuple[Array, Array]:
        each = [
            cover._extent(system, years + later)
            for cover, later in self._covers.values()
            if variable is None or variable in (cover._variables or [variable])
        ]
        if self._lengths and (variable is None or str(variable).lower() == RAIN):
            each.append(self._sown_extent(system, years))
        opens, _, ends = np.swapaxes(each, 0, 1)
        return opens.min(axis=0), ends.max(axis=0)

    def _index(self, weather: Weather, years: WholeYears) -> Array:
        values = {
            k: cover._values(weather, years, later) for k, (cover, later) in self._covers.items()
        }
        if self._lengths:
            rain = next(days for name, days in weather.items() if str(name).lower() == RAIN)
            sowing, *sums = self._phase_sums(years.dekad_sums(rain))
        else:
            sowing, sums = np.zeros(values[0].shape), []
        parts = [values[k] if k in values else sums.pop(0) for k in range(len(self.phases))]
        return np.stack([sowing, *parts], axis=-1)

    def _phase_sums(self, dekads: Array) -> list[Array]:
        """Return each year's sowing dekad, and then its sum in each phase."""
        opening = np.arange(0, dekads.shape[-1], DEKADS_A_YEAR) + self._window.start
        window = stretches(dekads, opening, len(self._window))
        delay = np.zeros(window.shape[:-1])
        if self.sowing_threshold is not None:
            wet = Threshold("above", self.sowing_threshold).passed(window)
            delay = first_occurrence(wet, np.isnan(window))
        sown, lengths = np.isfinite(delay), self._lengths
        season = stretches(dekads, opening + np.where(sown, delay, 0).astype(int), sum(lengths))
        capped = np.minimum(season, self.dekad_cap or np.inf)
        parts = np.split(capped, np.cumsum(lengths[:-1], dtype=int), axis=-1)
        sums = [np.where(sown, part.sum(axis=-1), np.nan) for part in parts]
        return [self._window.start + delay, *sums]

    @property
    def _unsown_payout(self) -> float:
        if self.no_sowing_payout is not None:
            return self.no_sowing_payout
        dry = [p.max_payout for p in self.phases if isinstance(p, Phase) and p.kind == "deficit"]
        return self.limit if len(dry) == len(self.phases) else min(sum(dry), self.limit)

    def _pay(self, seasons: Array) -> Array:
        total = sum(part._paid(seasons[..., k]) for k, part in enumerate(self.phases, 1))
        return np.where(
            np.isinf(seasons[..., 0]), self._unsown_payout, np.minimum(total, self.limit)
        )

    def _season_statistics(self, seasons: Array) -> Statistics:
        if self._lengths and self.sowing_threshold is not None:
            sowing = seasons[..., 0]
            onset = np.where(np.isinf(sowing), np.nan, sowing + 1)
            yield "onset", "mean sowing dekad", mean(onset)
            yield "onset", "sd of the sowing dekad", sd(onset)
            yield "onset", "share of seasons not sown", share(np.isinf(sowing), sowing)
        yield from super()._season_statistics(seasons)

    def _table(self, years: pd.Index, seasons: Array, system: str | None) -> pd.DataFrame:
        paid, sown = self._pay(seasons), np.isfinite(seasons[:, 0])
        whole = "sown" if self._lengths else "complete"
        columns: dict[str, Any] = {
            "status": np.select([np.isnan(paid), sown], ["missing", whole], "not sown")
        }
        if self._lengths:
            dekad = np.where(sown, seasons[:, 0], 0).astype(int)
            dates = Calendar(system=system).at(dekad_start(system, years.to_numpy(), dekad)).index
            columns["sowing_dekad"] = np.where(sown, dekad % DEKADS_A_YEAR + 1, np.nan)
            columns["sowing_date"] = pd.Series(np.asarray(dates), years).where(sown)
        parts = list(enumerate(self.phases, 1))
        for k, part in parts:
            columns[f"{'index' if isinstance(part, Cover) else 'sum'}_{k}"] = seasons[:, k]
        for k, part in parts:
            columns[f"payout_{k}"] = np.where(sown, part._paid(seasons[:, k]), np.nan)
        return pd.DataFrame({**columns, "payout": paid}, index=years)


def _window_dekads(window: tuple[str, str]) -> range:
    """Return the dekads that begin inside a window, counted from the New Year before it opens."""
    opens, closes = read_period(window, "sowing_window")
    first = 3 * (opens[0] - 1) + min((opens[1] + 8) // 10, 3)
    last = 3 * (closes[0] - 1) + min((closes[1] - 1) // 10, 2) + DEKADS_A_YEAR * (closes < opens)
    if last < first:
        raise ValueError(
            f"No dekad begins inside the sowing_window {window!r}. Widen it to hold the 1st, 11th "
            "or 21st of a month."
        )
    return range(first, last + 1)
