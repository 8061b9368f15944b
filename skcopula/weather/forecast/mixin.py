"""The method ``forecast`` of every generator."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from skcopula._interface.arguments import check_count
from skcopula._interface.types import Array, Data, Seed
from skcopula._record.calendar import Times
from skcopula._running.memory import check_size
from skcopula._running.seeds import as_generator
from skcopula.pipeline.paths import path_index
from skcopula.weather.forecast.history import read_history
from skcopula.weather.forecast.paths import Continuation
from skcopula.weather.forecast.quotas import follow
from skcopula.weather.forecast.terciles import read_targets
from skcopula.weather.span import Record, TimeSpan

if TYPE_CHECKING:
    from skcopula.weather.base import BaseGenerator


class ForecastMixin:
    """Forecasts for a generator that supplies `_states_after`."""

    def _states_after(self, record: Record) -> Callable[[np.random.Generator], Any]:
        """Read a history, and return a function that draws a state for the step after its last.

        Whatever is hidden or missing is drawn given the history. Each call gives a new state. For a
        generator at other points, the record is one of the gauges.
        """
        raise NotImplementedError(f"{type(self).__name__} cannot go on from a history.")

    def _simulate_paths(
        self, starts: Iterable[tuple[TimeSpan, Any]], rng: np.random.Generator
    ) -> Iterator[Array]:
        """Yield the values of ``_simulate`` for each span and state. The times are the same."""
        for span, state in starts:
            yield cast("BaseGenerator", self)._simulate(span, state, rng)[0]

    @cached_property
    def _tercile_bounds(self) -> dict[tuple, tuple[float, float]]:
        """The climate's bounds that forecasts have needed since the fit."""
        return {}

    def forecast(
        self,
        history: Data,
        horizon: int,
        n_paths: int = 1000,
        *,
        start: Any = None,
        terciles: Any = None,
        covariates: Data = None,
        given: Mapping[str, Any] | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> pd.Series | pd.DataFrame:
        """Simulate an ensemble of equally likely paths that continue a record.

        Parameters
        ----------
        history : Series or DataFrame of shape (n_rows, n_columns)
            The weather to date, with the fitted columns. It may be as short as a day, and may have
            gaps. Only its last three years are used. After ``at``, it is still that of the gauges.
        horizon : int
            The number of steps ahead: days, for a daily record. An off-season is not counted.
        n_paths : int, default=1000
        start : date, optional
            The first day. By default the one after the history's last row. The days between the
            last value and `start` are simulated, and not returned.
        terciles : (float, float, float), dict, Terciles or list of Terciles, optional
            A seasonal forecast to follow: the chances that the horizon's rain is below, near and
            above normal, such as ``(0.6, 0.3, 0.1)``. A dict gives chances by column. `Terciles`
            also takes a period.
        covariates : Series or DataFrame, optional
            Dated values for the forecast's days, and for those of the history unless it holds them
            as columns or the fit had them.
        given : dict, optional
            Values at which to hold covariates after the history, in place of dated ones:
            ``{"oni": 1.5}``, or values with their chances, ``{"oni": {1.5: 0.7, 0.0: 0.3}}``.
        random_state : int, Generator or RandomState, optional
        n_jobs : int, optional
        verbose : bool, default=False
            Show a progress bar.

        Returns
        -------
        Series or DataFrame of shape (n_paths * horizon, n_columns)
            Indexed by path and date, and labelled like the record. With `terciles`,
            ``attrs["terciles"]`` lists the two bounds of each.
        """
        generator = cast("BaseGenerator", self)
        times, paths, bounds = self._forecast(
            history,
            horizon,
            n_paths,
            start=start,
            terciles=terciles,
            covariates=covariates,
            given=given,
            random_state=random_state,
            n_jobs=n_jobs,
            verbose=verbose,
        )
        index, values = path_index(n_paths, times), paths.reshape(-1, paths.shape[2])
        if generator.is_series_:
            result = pd.Series(values[:, 0], index, name=generator.columns_[0], copy=False)
        else:
            result = pd.DataFrame(values, index, generator._columns, copy=False)
        if bounds:
            result.attrs["terciles"] = bounds
        return result

    def _forecast(
        self,
        history: Data,
        horizon: int,
        n_paths: int,
        *,
        start: Any = None,
        terciles: Any = None,
        covariates: Data = None,
        given: Mapping[str, Any] | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> tuple[Times, Array, list[tuple[float, float]]]:
        """Return a `forecast` as its times, an array (path, step, column), and terciles' bounds."""
        generator, rng = cast("BaseGenerator", self), as_generator(random_state)
        horizon, n_paths = check_count("horizon", horizon), check_count("n_paths", n_paths)
        if isinstance(covariates, Mapping) and given is None:  # as `sample` takes them
            covariates, given = None, covariates
        record, following, dated = read_history(generator, history, covariates)
        calendar = record.times.calendar
        first = following if start is None else calendar.first_step(start)
        if first < following:
            last = calendar.text(calendar.at(np.array([following - 1])).seconds[0])
            raise ValueError(
                f"start is {start!r}, but the history runs to {last}. End the history before it."
            )
        n_values = n_paths * horizon * (2 * len(generator.columns_) + 2)
        check_size(n_values, f"{n_paths:,} paths of {horizon:,} steps")
        times = calendar.consecutive(first, horizon)
        targets = read_targets(terciles, generator, record, times)
        paths = Continuation.plan(generator, record, times, targets, dated, given)
        values = follow(targets, lambda n: paths.draw(n, rng, n_jobs, verbose), n_paths, rng)
        return times, values, [target.bounds for target in targets]
