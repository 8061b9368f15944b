"""What all contracts share: from daily weather to a table of seasons and their payouts."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from skcopula._interface.types import Array, Data
from skcopula._numerics.nan_statistics import mean, quantile, sd, share
from skcopula.indices.base import Weather
from skcopula.indices.whole_years import WholeYears
from skcopula.insurance.record import InsuredRecord, as_record, find_sites
from skcopula.persistence import Saveable
from skcopula.weather.protocols import Places, Statistics


class Extent(NamedTuple):
    """The days on which the seasons of some years can lie, counted from 1970."""

    opens: Array
    closes: Array  # the day after the last on which a season can begin
    ends: Array  # the day after the last that can matter


class BaseContract(Saveable):
    """A contract made of `_parts`, each of which pays on an index.

    A season is a row of numbers: its sowing dekad, counted from New Year, and then each part's
    index. The dekad is infinite if sowing never happens, and 0 for a contract without phases.
    Whatever a gap hides is NaN.
    """

    @property
    def limit(self) -> float:
        """The most that a season pays."""
        raise NotImplementedError

    def payouts(self, rain: Data) -> pd.Series | pd.DataFrame:
        """Return each season's payout.

        Parameters
        ----------
        rain : Series or DataFrame of shape (n_rows, n_columns)
            Dated daily weather. A frame that has the contract's columns, ``"prcp"`` for phases, is
            one site. Otherwise each column is a site, or the columns are (variable, site).

        Returns
        -------
        Series of shape (n_seasons,), or DataFrame of shape (n_seasons, n_sites)
            Indexed by the year in which the season opens. A season is NaN if a day that decides it
            is missing or outside the record; ``attrs["n_missing"]`` counts those.
        """

        def paid(years: pd.Index, seasons: Array, system: str | None) -> pd.Series:
            return pd.Series(self._pay(seasons), years, name="payout")

        by_site = self._by_site(rain, paid)
        result = pd.DataFrame(by_site) if len(by_site) > 1 else by_site.popitem()[1]
        result.attrs["n_missing"] = int(np.isnan(result.to_numpy()).sum())
        return result

    def seasons(self, rain: Data) -> pd.DataFrame:
        """Return a table of how each season's payout came about.

        Parameters
        ----------
        rain : Series or DataFrame of shape (n_rows, n_columns)
            As for `payouts`.

        Returns
        -------
        DataFrame
            Indexed by year, or by site and year. ``status`` is ``"missing"`` where gaps hide the
            payout; else ``"sown"`` or ``"not sown"`` with phases, and ``"complete"`` without. With
            phases, ``sowing_dekad`` is the dekad of the year, 1–36, and ``sowing_date`` its first
            day. The parts are numbered from 1: ``sum_1`` is a phase's capped rain, ``index_2`` a
            cover's index, and ``payout_1`` a part's payout. ``payout`` is the contract's. A `Cover`
            on its own has just ``status``, ``index`` and ``payout``.
        """
        tables = self._by_site(rain, self._table)
        return pd.concat(tables, names=["site"]) if len(tables) > 1 else tables.popitem()[1]

    # What a subclass supplies.

    @property
    def _parts(self) -> tuple[Any, ...]:
        raise NotImplementedError

    def _with_parts(self, parts: Sequence[Any]) -> Self:
        raise NotImplementedError

    @property
    def _variables(self) -> tuple[Any, ...] | None:
        """The columns of a site that it uses, or None for all."""
        raise NotImplementedError

    @property
    def _season_terms(self) -> tuple:
        """The terms that `_index` depends on."""
        raise NotImplementedError

    def _extent(self, system: str | None, years: Array) -> Extent:
        raise NotImplementedError

    def _index(self, weather: Weather, years: WholeYears) -> Array:
        """Turn a site's whole years of days (..., day) into seasons (..., year, 1 + part)."""
        raise NotImplementedError

    def _pay(self, seasons: Array) -> Array:
        raise NotImplementedError

    def _table(self, years: pd.Index, seasons: Array, system: str | None) -> pd.DataFrame:
        raise NotImplementedError

    # What follows from that.

    def _days_of(self, variable: Any, system: str | None, years: Array) -> tuple[Array, Array]:
        """Return the first day on which a variable can matter in each year, and the one after."""
        return days_of_seasons([self], system, years)

    def _sites(self, labels: Sequence[Any], is_rain: Array | None = None) -> Places:
        return find_sites(self._variables, labels, is_rain)

    def _by_site(self, record: Data, function: Callable[..., Any]) -> dict[Any, Any]:
        """Return ``function(years, seasons, calendar's system)`` for each site of a record."""
        frame = as_record(record)
        places = self._sites(frame.columns.tolist())
        insured, labels = InsuredRecord.read(frame, places), frame.columns.get_level_values(-1)
        system = insured.days.calendar.system
        return {
            labels[min(columns.values())]: function(*self._recorded_seasons(insured, site), system)
            for site, columns in places.items()
        }

    def _recorded_seasons(self, record: InsuredRecord, site: str) -> tuple[pd.Index, Array]:
        """Return the years whose season meets the record, and a site's seasons in them."""
        days, weather = record.days, record.at(site)
        for part in self._parts:
            part._check(weather)
        extent = self._extent(days.calendar.system, days.years.years)
        meets = (extent.opens <= days.last_day) & (extent.closes > days.first_day)
        return pd.Index(days.years.years[meets], name="year"), self._index(weather, days.years)[
            meets
        ]

    def _checked_statistics(self, weather: Weather, years: WholeYears) -> Statistics:
        return self._season_statistics(self._index(weather, years))

    def _season_statistics(self, seasons: Array) -> Statistics:
        """Yield what a generator must get right for this contract, over the seasons' years."""
        for k, part in enumerate(self._parts, 1):
            yield from _part_statistics(part, k, seasons[..., k])
        paid = self._pay(seasons)
        yield "payouts", "mean payout", mean(paid)
        yield "payouts", "share of seasons that pay", share(paid > 0, paid)
        yield "payouts", "largest payout", quantile(paid, 1)


def days_of_seasons(
    contracts: Collection[BaseContract], system: str | None, years: Array
) -> tuple[Array, Array]:
    """Return the first day that can matter to some contracts in each year, and the one after."""
    opens, _, ends = np.swapaxes([contract._extent(system, years) for contract in contracts], 0, 1)
    return opens.min(axis=0), ends.max(axis=0)


def _part_statistics(part: Any, k: int, values: Array) -> Iterator[tuple[str, str, Array]]:
    check, name = part._checked_as, f"{type(part).__name__.lower()} {k}"
    finite = np.where(np.isinf(values), np.nan, values)  # as when the rains never start
    yield check, f"mean, {name}", mean(finite)
    yield check, f"sd, {name}", sd(finite)
    side, level = ("upper", 0.9) if part._sign > 0 else ("lower", 0.1)
    yield f"{side} tail of {check}", f"{level:.0%} quantile, {name}", quantile(finite, level)
    yield (
        f"{side} tail of {check}",
        f"share that pays, {name}",
        share(part._paid(values) > 0, values),
    )
