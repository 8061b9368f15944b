"""An outcome over a grid of scenarios."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.arguments import check_count
from skcopula._interface.types import Data, Seed
from skcopula._running.parallel import run_tasks
from skcopula._running.seeds import spawn_seeds
from skcopula.indices.base import WeatherIndex
from skcopula.indices.periods import WHOLE_YEAR, read_period
from skcopula.weather.protocols import read_generator
from skcopula.weather.scenario.estimator import Scenario
from skcopula.weather.scenario.rain import RainChange

_CHANGES = ("warming", "rain_factor", "extreme_factor", "wet_day_factor")


def stress_test(
    generator: Any,
    grid: Mapping[str, Any],
    outcome: Any,
    *,
    period: tuple[str, str] = WHOLE_YEAR,
    statistic: str | Callable[[pd.Series], float] | None = "mean",
    n_years: int = 1000,
    random_state: Seed = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> pd.DataFrame:
    """Simulate every combination of some changes of climate, and measure an outcome in each.

    All scenarios change the same simulated weather, so the response is smooth, and differences
    between scenarios are far more exact than the outcome itself.

    Parameters
    ----------
    generator : fitted generator
        A `Scenario` supplies the settings that the grid does not name, such as its
        ``temperatures``.
    grid : dict
        The values to try of ``warming``, ``rain_factor``, ``extreme_factor`` and
        ``wet_day_factor``, as in ``{"warming": [0, 2, 4], "rain_factor": [0.8, 1]}``. Changes by
        month need labels: ``{"rain_factor": {"today": 1, "dry July": {7: 0.5}}}``.
    outcome : index, callable, or dict of them by name
        An index of `skcopula.indices`, or a function that takes a scenario's whole ``sample`` and
        returns a number, or a value for each year.
    period : (str, str), default=("01-01", "12-31")
        The part of each year that an index measures.
    statistic : str, callable or None, default="mean"
        What sums up the years, as in `pandas.Series.agg`. Years that are NaN are left out, such as
        those without an `Onset`. None returns every year.
    n_years : int, default=1000
        The length of each scenario's simulation.
    random_state : int, Generator or RandomState, optional
    n_jobs : int, optional
    verbose : bool, default=False
        Show progress bars.

    Returns
    -------
    DataFrame
        A row for each scenario, indexed by the grid, and a column for each outcome. If an outcome
        is measured at several sites, the columns are (outcome, site).

    See Also
    --------
    skcopula.plotting.plot_response_surface : Draw the result.

    Examples
    --------
    >>> from skcopula.datasets import load_fort_collins
    >>> from skcopula.indices import Total
    >>> from skcopula.weather import GLMRainfall, stress_test
    >>> today = GLMRainfall().fit(load_fort_collins()["prcp"]["1980":])
    >>> result = stress_test(today, {"rain_factor": [0.8, 1]}, Total("prcp"), random_state=0)
    >>> print((result["Total"] / result["Total"][1]).round(2).tolist())
    [0.8, 1.0]
    """
    model = read_generator(generator)
    check_is_fitted(model)
    read_period(period)
    axes, outcomes = _read_grid(grid), _read_outcomes(outcome)
    n_years = check_count("n_years", n_years)
    seed = random_state if isinstance(random_state, Integral) else spawn_seeds(random_state, 1)[0]
    base = model if isinstance(model, Scenario) else Scenario(model)
    scenarios = [
        base._around(base._inner).set_params(**dict(zip(axes, values, strict=True)))
        for values in product(*(axis.values() for axis in axes.values()))
    ]

    # Scenarios that differ only in their warming share one change of rain.
    distinct = {scenario._factors().key: scenario for scenario in scenarios}
    changes = run_tasks(_sized_rain, list(distinct.values()), n_jobs, verbose)
    sized = dict(zip(distinct, changes, strict=True))
    for scenario in scenarios:
        scenario._keep(sized[scenario._factors().key])

    trial = _Trial(outcomes, period, statistic, n_years, seed)
    results = list(run_tasks(trial.measure, scenarios, n_jobs, verbose))
    table, cases = pd.concat(results), pd.DataFrame(product(*axes.values()), columns=list(axes))
    rows = cases.loc[cases.index.repeat(list(map(len, results)))].assign(year=table.index)
    table.index = pd.MultiIndex.from_frame(rows)
    if not table.columns.get_level_values(1).astype(str).str.len().any():
        table = table.droplevel(1, axis="columns")
    return table if statistic is None else table.droplevel("year")


def _read_grid(grid: Any) -> dict[str, dict[Any, Any]]:
    """Return the values of each change by their labels."""
    if not isinstance(grid, Mapping) or not grid or not set(grid) <= set(_CHANGES):
        raise ValueError(
            f"grid must be a dict with some of the keys {', '.join(_CHANGES)}; got {grid!r}."
        )
    axes = {}
    for name, given in grid.items():
        if isinstance(given, Mapping):
            axes[name] = dict(given)
            valid = all(isinstance(label, str) for label in given)
        else:
            values = list(given) if isinstance(given, Iterable) else [given]
            valid = all(isinstance(value, Real | None) for value in values)
            axes[name] = {np.nan if x is None else x: x for x in values} if valid else {}
        if not valid or not axes[name]:
            raise ValueError(
                f"grid[{name!r}] must be a list of numbers, or a dict of changes by their names, "
                f'such as {{"dry July": {{7: 0.5}}}}; got {given!r}.'
            )
    return axes


def _read_outcomes(outcome: Any) -> dict[Any, Any]:
    name = getattr(outcome, "__name__", type(outcome).__name__)
    name = name if name.isidentifier() else "outcome"
    outcomes = dict(outcome) if isinstance(outcome, Mapping) else {name: outcome}
    if not outcomes or not all(
        isinstance(each, WeatherIndex) or (callable(each) and not isinstance(each, type))
        for each in outcomes.values()
    ):
        raise ValueError(
            'outcome must be an index such as Total("prcp"), a function of the simulated weather, '
            f"or a dict of them; got {outcome!r}."
        )
    return outcomes


def _sized_rain(scenario: Scenario) -> RainChange:
    return scenario._changed().rain


@dataclass(frozen=True, eq=False)
class _Trial:
    """What is done in each scenario."""

    outcomes: dict[Any, Any]
    period: tuple[str, str]
    statistic: Any
    n_years: int
    seed: Any

    def measure(self, scenario: Scenario) -> pd.DataFrame:
        """Return a row for each year, or one for their statistic, with columns (outcome, site)."""
        weather = scenario.sample(self.n_years, random_state=self.seed)
        tables = {name: self._by_year(name, weather) for name in self.outcomes}
        if self.statistic is not None:
            tables = {
                name: table.apply(lambda years: self._summed_up(years.dropna())).to_frame().T
                for name, table in tables.items()
            }
        return pd.concat(tables, axis="columns")

    def _summed_up(self, years: pd.Series) -> float:
        if years.empty:
            return np.nan
        return self.statistic(years) if callable(self.statistic) else years.agg(self.statistic)

    def _by_year(self, name: Any, weather: Data) -> pd.DataFrame:
        outcome = self.outcomes[name]
        if isinstance(outcome, WeatherIndex):
            values = outcome.by_year(weather, self.period)
        else:
            values = outcome(weather.copy())  # it may write to what it is given
        if not isinstance(values, pd.DataFrame):
            if np.ndim(values) > 1 or np.asarray(values).dtype.kind not in "fiub":
                raise ValueError(
                    f"The outcome {name!r} must return a number, or one for each year; "
                    f"got {type(values).__name__}."
                )
            values = pd.Series(values).to_frame("")
        return values.astype(float)
