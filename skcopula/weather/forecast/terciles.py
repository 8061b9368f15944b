"""Ensembles in which each tercile of the climate has the share that a seasonal forecast gives."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from skcopula._interface.types import Array
from skcopula._record.calendar import Times
from skcopula._record.years import DAY
from skcopula.indices.periods import Periods, read_period
from skcopula.indices.whole_years import WholeYears
from skcopula.weather.forecast.weights import read_chances, share_out
from skcopula.weather.schedule import Schedule
from skcopula.weather.selection import columns_named
from skcopula.weather.span import Record

if TYPE_CHECKING:
    from skcopula.weather.base import BaseGenerator

_NAMES = ("below normal", "near normal", "above normal")
_CLIMATE_YEARS = 10_000  # which place a bound within half a point of a third
_FEWEST_CLIMATE_YEARS, _CLIMATE_VALUES = 2000, 4e7  # for many columns or short steps
_MOST_TIED = 0.03  # by which a tercile's share of the climate may differ from a third
_FIRST_PATHS = 500
_RAREST = 1 / 30  # the least share of free paths that a tercile needs, relative to its chance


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


def read_terciles(terciles: Any) -> list[Terciles]:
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
    steps: Array  # those of the period that follow the history
    weights: Array  # of the columns
    recorded: float
    bounds: tuple[float, float]

    @classmethod
    def of(
        cls, terciles: Terciles, generator: "BaseGenerator", record: Record, forecast: Times
    ) -> Self:
        """Place the period, add up its recorded days, and find the climate's bounds."""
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
        bounds = terciles.bounds
        if bounds is None:
            bounds = _bounds(_climate(generator, times, weights), name)
        chances = read_chances(terciles.chances, "terciles")
        recorded = float(values.sum(axis=0) @ weights[columns])
        low, high = map(float, bounds)
        return cls(name, chances, times.steps[~past], weights, recorded, (low, high))

    def tercile(self, values: Array, times: Times) -> int:
        """Return 0, 1 or 2 for a path that is below, near or above normal."""
        measure = self.recorded + values[self.steps - times.steps[0]].sum(axis=0) @ self.weights
        return int(measure > self.bounds[0]) + int(measure > self.bounds[1])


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


def _climate(generator: "BaseGenerator", times: Times, weights: Array) -> Array:
    """Return the measure at the same time of year in many years of free simulation.

    The seed is fixed, so that every forecast of a generator has the same bounds.
    """
    calendar, first = times.calendar, int(times.steps[0])
    affordable = _CLIMATE_VALUES / (calendar.steps_per_year * len(weights))
    n_years = int(np.clip(affordable, _FEWEST_CLIMATE_YEARS, _CLIMATE_YEARS))
    length = int(times.steps[-1]) + 1 - first
    schedule = Schedule(calendar, first, n_years + int(length / calendar.steps_per_year) + 1)
    opens = calendar.step_of(calendar.years.add_months(times.seconds[0], 12 * np.arange(n_years)))
    ends = np.array([opens, opens + length]) - first
    sums, total, done = np.zeros(ends.shape), 0.0, 0  # the sums of all steps before the `ends`
    for block in generator._blocks(schedule, None, np.random.default_rng(0)):
        values = block @ weights
        if calendar.skipped:
            values *= schedule.times(done, done + len(block)).covered
        running = total + np.cumsum(values)
        inside = (ends > done) & (ends <= done + len(block))
        sums[inside] = running[ends[inside] - done - 1]
        total, done = running[-1], done + len(block)
    return sums[1] - sums[0]


def _bounds(climate: Array, name: str) -> tuple[float, float]:
    """Return the bounds of the terciles, unless ties leave none."""
    margin = 1e-7 * np.std(climate)  # sums of the same values differ by rounding
    low, high = np.quantile(climate, [1 / 3, 2 / 3]) + margin
    for bound, share in ((low, 1 / 3), (high, 2 / 3)):
        if np.mean(climate <= bound) > share + _MOST_TIED:
            tied = np.mean(np.abs(climate - bound) <= 2 * margin)
            raise ValueError(
                f"The climate has no terciles of {name}: it is {round(bound - margin, 6):g} in "
                f"{tied:.0%} of years. Use a longer or a wetter period, or give Terciles bounds."
            )
    return low, high


def follow(
    targets: Sequence[Target],
    draw: Callable[[int], Iterator[tuple[Array, Array]]],
    n_paths: int,
    rng: np.random.Generator,
) -> Array:
    """Return different paths whose terciles have the targets' chances.

    ``draw(n)`` yields batches of free paths with their terciles. Paths are drawn until each
    combination of terciles has its share, and the surplus of the others is dropped.
    """
    if not targets:
        return np.concatenate([paths for paths, _ in draw(n_paths)])
    batches = list(draw(max(n_paths, _FIRST_PATHS)))
    found = np.concatenate([terciles for _, terciles in batches])
    cells, counts = np.unique(found, axis=0, return_counts=True)
    free = counts / counts.sum()
    lacking = share_out(n_paths, _raked(targets, cells, free), rng)
    paths = np.empty((n_paths, *batches[0][0].shape[1:]))
    places = np.split(rng.permutation(n_paths), np.cumsum(lacking)[:-1])
    source = iter(batches)
    while True:
        for batch, terciles in source:
            for k, cell in enumerate(cells):
                taken = batch[(terciles == cell).all(axis=1)][: lacking[k]]
                paths[places[k][lacking[k] - len(taken) : lacking[k]]] = taken
                lacking[k] -= len(taken)
        if not lacking.any():
            return paths
        source = draw(int(np.max(lacking / free)) + 10)


def _raked(targets: Sequence[Target], cells: Array, free: Array) -> Array:
    """Return the shares of the combinations that give every target's chances.

    Scaling to one target after another keeps the free paths' dependence between the targets.
    """
    for target, terciles in zip(targets, cells.T, strict=True):
        own = np.bincount(terciles, free, 3)
        if (rare := own < _RAREST * target.chances).any():
            k = int(rare.argmax())
            raise ValueError(
                f"The terciles give {target.name} a chance of {target.chances[k]:.0%} to be "
                f"{_NAMES[k]}, but after this history only {own[k]:.1%} of paths are. The bounds "
                f"are {target.bounds[0]:.4g} and {target.bounds[1]:.4g}. Give the chances of a "
                "period that opens later."
            )
    shares = free.copy()
    for _ in range(200):
        miss = 0.0
        for target, terciles in zip(targets, cells.T, strict=True):
            own = np.bincount(terciles, shares, 3)
            miss = max(miss, np.abs(own - target.chances).max())
            shares *= (target.chances / np.maximum(own, 1e-300))[terciles]
        if miss < 1e-4:
            break
    if miss > 1e-3 or (free < _RAREST * shares).any():
        names = " and of ".join(target.name for target in targets)
        raise ValueError(
            f"The chances of {names} cannot be met together: the generator seldom or never "
            "gives those terciles in the same path. Leave one out, or bring them closer."
        )
    return shares
