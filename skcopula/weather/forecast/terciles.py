"""A seasonal forecast's terciles, and which of them a path falls in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from skcopula._interface.types import Array
from skcopula._record.calendar import Times
from skcopula._record.years import DAY
from skcopula.indices.periods import Periods, read_period
from skcopula.indices.whole_years import WholeYears
from skcopula.weather.forecast.climate import tercile_bounds, yearly_sums
from skcopula.weather.forecast.weights import read_chances
from skcopula.weather.selection import columns_named
from skcopula.weather.span import Record

if TYPE_CHECKING:
    from skcopula.weather.base import BaseGenerator


@dataclass(frozen=True)
class Terciles:
    """A seasonal forecast: the chances that a period is below, near and above normal.

    The measure is the period's total for rain, and its mean for any other variable. Over several
    sites it is their average. Each class holds a third of the generator's own climate.

    Parameters
    ----------
    chances : (float, float, float)
        Below, near and above normal, in that order, as shares or percentages.
    column : label, optional
        A column, or a variable that stands for all its sites. By default the rain.
    period : (str, str), optional
        The first and the last day, as ``"MM-DD"``; by default the forecast's own days. It is the
        first such period that has not ended when the forecast starts. Days of it that are in the
        history count as they were recorded.
    bounds : (float, float), optional
        The two values that divide the classes, if the forecast came with its own.

    Examples
    --------
    >>> from skcopula.weather import Terciles
    >>> dry_summer = Terciles((60, 30, 10), "prcp", period=("06-01", "08-31"))
    """

    chances: Sequence[float]
    column: Any = None
    period: tuple[str, str] | None = None
    bounds: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if len(read_chances(self.chances, "terciles")) != 3:
            raise ValueError(
                f"terciles needs three chances: below, near and above normal; got {self.chances!r}."
            )
        if self.period is not None:
            read_period(self.period)
        if self.bounds is not None:
            bounds = np.asarray(self.bounds)
            if bounds.shape != (2,) or bounds.dtype.kind not in "fiu" or not bounds[0] < bounds[1]:
                raise ValueError(f"bounds must be two rising numbers; got {self.bounds!r}.")


def _as_list(terciles: Any) -> list[Terciles]:
    """Return the argument ``terciles`` as a list."""
    if terciles is None:
        return []
    if isinstance(terciles, Mapping):
        return [Terciles(chances, column) for column, chances in terciles.items()]
    if isinstance(terciles, list | tuple) and all(isinstance(x, Terciles) for x in terciles):
        return list(terciles)
    return [terciles if isinstance(terciles, Terciles) else Terciles(terciles)]


@dataclass(frozen=True, eq=False)
class Target:
    """`Terciles` for one forecast. The measure is `recorded` plus the weighted sum of `steps`."""

    name: str
    chances: Array
    period: Times
    steps: Array  # those of the period that follow the history
    weights: Array  # of the columns
    recorded: float
    bounds: tuple[float, float]  # NaN until the climate's are found

    @classmethod
    def of(
        cls, terciles: Terciles, generator: "BaseGenerator", record: Record, forecast: Times
    ) -> Self:
        """Place the period, and add up its recorded days."""
        columns = _columns(terciles.column, generator)
        times = forecast if terciles.period is None else _next(terciles.period, forecast)
        first, last = map(times.calendar.text, times.seconds[[0, -1]])
        variable = "rain" if terciles.column is None else repr(terciles.column)
        name = f"{variable} from {first} to {last}"
        weights = columns / columns.sum() / (1 if generator.is_rain_[columns].all() else len(times))

        rows = times.steps - record.times.steps[0]
        past = rows < len(record)
        values = np.full((past.sum(), columns.sum()), np.nan)  # ungauged points have no history
        if generator.gauged_ is None:
            values = record.values[rows[past].clip(0)][:, columns]
        if (absent := (rows[past] < 0) | np.isnan(values).any(axis=1)).any():
            raise ValueError(
                f"The terciles are of {name}, but the history lacks it on "
                f"{times.calendar.text(times.seconds[absent.argmax()])}. Fill that gap, or give "
                "the chances of a period that opens later."
            )
        chances = read_chances(terciles.chances, "terciles")
        recorded = float(values.sum(axis=0) @ weights[columns])
        low, high = map(float, (np.nan, np.nan) if terciles.bounds is None else terciles.bounds)
        return cls(name, chances, times, times.steps[~past], weights, recorded, (low, high))

    @property
    def key(self) -> tuple:
        """All that the climate's bounds depend on."""
        first, last = self.period.seconds[[0, -1]]
        return self.period.calendar.system, first, last, self.weights.tobytes()

    def tercile(self, values: Array, times: Times) -> int:
        """Return 0, 1 or 2 for a path that is below, near or above normal."""
        measure = self.recorded + values[self.steps - times.steps[0]].sum(axis=0) @ self.weights
        return int(measure > self.bounds[0]) + int(measure > self.bounds[1])


def read_targets(
    terciles: Any, generator: "BaseGenerator", record: Record, forecast: Times
) -> list[Target]:
    """Return the argument ``terciles`` for one forecast. One simulation gives all the bounds."""
    targets = [Target.of(each, generator, record, forecast) for each in _as_list(terciles)]
    known = generator._tercile_bounds
    if new := {x.key: x for x in targets if np.isnan(x.bounds[0]) and x.key not in known}:
        weights = np.array([target.weights for target in new.values()])
        sums = yearly_sums(generator, [target.period for target in new.values()], weights)
        for target, climate in zip(new.values(), sums, strict=True):
            known[target.key] = tercile_bounds(climate, target.name)
    return [replace(x, bounds=known[x.key]) if np.isnan(x.bounds[0]) else x for x in targets]


def _columns(column: Any, generator: "BaseGenerator") -> Array:
    """Return a mask of the columns whose terciles are meant."""
    mask = generator.is_rain_ if column is None else columns_named(generator, column, "terciles")
    if not mask.any():
        raise ValueError(
            f"There is no rain among the columns {generator.columns_}. Name the terciles' column, "
            f"as in terciles={{{generator.columns_[0]!r}: (0.2, 0.3, 0.5)}}."
        )
    if generator.is_rain_[mask].any() and not generator._gives_amounts:
        raise ValueError("With amounts=None the generator gives no totals of rain for terciles.")
    return mask


def _next(period: tuple[str, str], forecast: Times) -> Times:
    """Return the steps of the first such period that ends after a forecast starts."""
    calendar, years = forecast.calendar, WholeYears.around(forecast[:1])
    periods = Periods(years, period, years.years[0] + np.arange(-1, 2))
    opens = years.first_day + periods.firsts
    ends = opens + periods.lengths
    k = int(np.argmax(ends > forecast.days[0]))
    if opens[k] > forecast.days[-1]:
        first, last = map(calendar.text, forecast.seconds[[0, -1]])
        raise ValueError(
            f"The terciles' period {period} has no day in the forecast, which runs from {first} "
            f"to {last}. Change the period or the horizon."
        )
    first_step, last_step = calendar.step_of(DAY * np.array([opens[k], ends[k]]))
    times = calendar.at(np.arange(first_step, last_step + 1))
    times = times[(times.days >= opens[k]) & (times.days < ends[k])]
    if not times.covered.all():
        raise ValueError(
            f"The terciles' period {period} reaches beyond the model's season: it has {calendar}."
        )
    return times
