"""How much of a crop's need for water is met."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from skcopula._interface.arguments import check_amount, check_count
from skcopula._interface.types import Array
from skcopula.indices.base import Weather, WeatherIndex
from skcopula.indices.evapotranspiration import (
    evapotranspiration,
    latitudes,
    require_celsius,
    sunshine,
)
from skcopula.indices.onset import Onset
from skcopula.indices.periods import Periods
from skcopula.indices.sequences import stretches


@dataclass(frozen=True)
class WRSI(WeatherIndex):
    """The water requirement satisfaction index: the percentage of a crop's need that is met.

    Each day the rain joins the water in the soil, the crop takes what it can, and what the soil
    cannot hold drains away. The crop needs its coefficient times the reference evapotranspiration.
    Once the water is below ``1 - depletion`` of the `capacity`, it gets that in proportion only.
    The index is NaN if a day of the crop's season is missing. The defaults describe maize.

    Parameters
    ----------
    column : str, default="prcp"
        The rain, in mm.
    latitude : float, optional
        In degrees, for `hargreaves` evapotranspiration from the columns `tmin` and `tmax`, in °C.
    pet : str, optional
        A column of reference evapotranspiration in mm, in place of `latitude`.
    tmin, tmax : str, default="tmin", "tmax"
    onset : Onset, optional
        The crop is sown at this onset, and the period is the window for sowing. A year without
        one scores 0. By default it is sown on the period's first day.
    days : int, optional
        From sowing to harvest. By default the period's length; it is required with `onset`.
    kc : (float, float, float), default=(0.3, 1.2, 0.35)
        The crop's coefficient in its initial stage, at mid-season and at harvest.
    stages : (float, float, float, float), default=(20, 35, 40, 30)
        The relative lengths of the initial, development, mid-season and late stages. The
        coefficient is constant in the first and third, and changes linearly in the others.
    capacity : float, default=100
        The most water that the soil holds within reach of the roots, in mm.
    depletion : float, default=0.55
        The share of the capacity that the crop can use without stress.
    initial : float, default=0
        The share of the capacity that is filled before the day of sowing.

    Examples
    --------
    >>> from skcopula.datasets import load_fort_collins
    >>> maize = WRSI("prcp", latitude=40.6, initial=0.5)
    >>> bool(maize.by_year(load_fort_collins(), ("05-01", "09-02")).between(0, 100).all())
    True
    """

    column: Any = "prcp"
    _: KW_ONLY
    latitude: float | None = None
    pet: Any = None
    tmin: Any = "tmin"
    tmax: Any = "tmax"
    onset: Onset | None = None
    days: int | None = None
    kc: Sequence[float] = (0.3, 1.2, 0.35)
    stages: Sequence[float] = (20, 35, 40, 30)
    capacity: float = 100.0
    depletion: float = 0.55
    initial: float = 0.0

    def __post_init__(self) -> None:
        if (self.latitude is None) == (self.pet is None):
            raise ValueError(
                "Give either latitude, to estimate evapotranspiration from temperatures, or pet, "
                "the column that holds it."
            )
        if self.pet is None:
            latitudes(self.latitude, None)
        if not isinstance(self.onset, Onset | None):
            raise ValueError(f"onset must be an Onset; got {self.onset!r}.")
        if self.onset is not None and self.days is None:
            raise ValueError("With an onset, give days, the time from sowing to harvest.")
        if self.days is not None:
            check_count("days", self.days)
        for name, size in (("kc", 3), ("stages", 4)):
            given = getattr(self, name)
            if np.shape(given) != (size,) or not sum(check_amount(name, x) for x in given):
                raise ValueError(f"{name} must be {size} numbers, not all 0; got {given!r}.")
            vars(self)[name] = tuple(given)
        check_amount("capacity", self.capacity, 0.1)
        for name in ("depletion", "initial"):
            if check_amount(name, share := getattr(self, name)) > 1:
                raise ValueError(f"{name} is a share of the capacity, from 0 to 1; got {share!r}.")

    @property
    def columns(self) -> tuple[Any, ...]:
        """The columns of a record that it uses."""
        demand = (self.tmin, self.tmax) if self.pet is None else (self.pet,)
        return tuple(dict.fromkeys([*self._rain, *demand]))

    @property
    def _rain(self) -> tuple[Any, ...]:
        return (self.column, *(self.onset.columns if self.onset else ()))

    def _days_after(self, n_days: int) -> int:
        growing = n_days if self.days is None else self.days
        if self.onset is None:
            return max(growing - n_days, 0)
        return max(growing - 1, self.onset._days_after(n_days))

    def _check(self, weather: Weather) -> None:
        if self.pet is None:
            require_celsius(weather[self.tmax], self.tmax)

    def _measure(self, weather: Weather, periods: Periods, max_missing: float = 0.0) -> Array:
        lengths = periods.lengths if self.days is None else np.array([self.days])
        width = max(int(lengths.max()), 1)
        delays = np.zeros(1) if self.onset is None else self.onset._measure(weather, periods)
        sowing = periods.firsts + np.where(np.isfinite(delays), delays, 0).astype(int)

        def season(column: Any) -> Array:
            return stretches(weather[column], sowing, width)

        if self.pet is None:
            radiation = sunshine(periods.years.times(), np.array(self.latitude))
            pet = evapotranspiration(
                season(self.tmin), season(self.tmax), stretches(radiation, sowing, width)
            )
        else:
            pet = np.maximum(season(self.pet), 0)  # dew is no need
        age = (np.arange(width) + 0.5) / lengths.clip(1)[:, None]
        turns = np.cumsum(self.stages) / sum(self.stages)
        need = pet * np.interp(age, turns, np.take(self.kc, [0, 1, 1, 2]))
        rain, need = (np.where(age < 1, x, 0) for x in (season(self.column), need))
        needed = need.sum(axis=-1)
        shortfall = self._shortfall(rain, need) / np.where(needed == 0, 1, needed)
        met = np.where(np.isnan(delays), np.nan, 100 * np.maximum(1 - shortfall, 0))
        return np.where(np.isinf(delays), 0, met)

    def _shortfall(self, rain: Array, need: Array) -> Array:
        """Return the water that the crop lacks over each season. All seasons advance together."""
        soil = np.full(need.shape[:-1], self.initial * self.capacity, dtype=float)
        lacking, ample = np.zeros_like(soil), (1 - self.depletion) * self.capacity
        for fallen, needed in zip(
            *(np.moveaxis(x, -1, 0).copy() for x in (rain, need)), strict=True
        ):
            soil += fallen
            taken = np.minimum(needed * np.minimum(soil / ample, 1) if ample else needed, soil)
            lacking += needed - taken
            soil = np.minimum(soil - taken, self.capacity)
        return lacking
