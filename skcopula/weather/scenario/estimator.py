"""A generator in a changed climate."""

from collections.abc import Callable
from dataclasses import fields
from functools import cached_property, partial
from itertools import compress
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.summary import Summary
from skcopula._interface.types import Array, Data
from skcopula._record.calendar import MONTHS
from skcopula.weather.base import BaseGenerator
from skcopula.weather.covariates import Source
from skcopula.weather.ensemble import BaseEnsemble
from skcopula.weather.protocols import layout_names, read_generator, unfrozen
from skcopula.weather.scenario.months import in_words
from skcopula.weather.scenario.rain import RainChange, RainFactors
from skcopula.weather.scenario.running import ChangedWeather, Progress
from skcopula.weather.scenario.warming import Warming, read_shifts
from skcopula.weather.sites import Sites
from skcopula.weather.span import Record, TimeSpan


def _of_the_generator(name: str) -> Any:
    """Return a property whose value is that of the wrapped generator."""
    return property(lambda self: getattr(self._inner, name))


class Scenario(BaseGenerator):
    """A generator with imposed changes in temperature, mean rain, wet days and extremes.

    It is itself a generator, and is fitted if the one that it wraps is. With the same seed it
    changes that generator's own draws, so two scenarios differ only by their changes. Each change
    holds at every site, and is one number, twelve numbers, or a dict by month such as
    ``{6: 0.7, 7: 0.7}``. Changes that cannot be met together raise an error.

    Parameters
    ----------
    generator : generator
        Any generator of `skcopula.weather`. It is left unchanged; ``fit`` fits a clone.
    warming : float, sequence of float or dict, default=0
        What is added to the temperatures, in their own unit. It may also be a dict by column, such
        as ``{"tmax": 2, "tmin": 3}``. It does not change the rain.
    rain_factor : float, sequence of float or dict, default=1
        The factor on each month's mean rain.
    extreme_factor : float, sequence of float or dict, optional
        The factor on the mean annual maximum of daily rain; rarer days change by about as much.
        Given by month, it is the factor on the mean of that month's wettest day. By default all
        amounts of a month are scaled alike.
    wet_day_factor : float, sequence of float or dict, default=1
        The factor on each month's number of wet days. The mean rain still follows `rain_factor`,
        so fewer wet days are heavier ones.
    temperatures : list, optional
        The columns or variables to warm. By default those with names such as ``tmax``, ``tmin``,
        ``tas`` or ``temp``; a name that leaves a doubt is an error.

    Attributes
    ----------
    generator_ : generator
        The clone that ``fit`` has fitted.

    See Also
    --------
    stress_test : An outcome over a grid of scenarios.

    Examples
    --------
    >>> from skcopula.datasets import load_fort_collins
    >>> from skcopula.weather import GLMRainfall, Scenario
    >>> today = GLMRainfall().fit(load_fort_collins()["prcp"]["1980":])
    >>> future = Scenario(today, rain_factor=0.9, extreme_factor=1.14)
    >>> before, after = (model.sample(1000, random_state=0) for model in (today, future))
    >>> print(f"{after.mean() / before.mean():.2f}")
    0.90
    """

    _saved = "generator_ _sized_rain"

    _warm_up_years = _of_the_generator("_warm_up_years")
    _simulates_any_step = _of_the_generator("_simulates_any_step")
    _wet_threshold = _of_the_generator("_wet_threshold")
    _gives_amounts = _of_the_generator("_gives_amounts")
    _variables_and_sites = _of_the_generator("_variables_and_sites")
    _rain_among_variables = _of_the_generator("_rain_among_variables")

    def __init__(
        self,
        generator: Any,
        warming: Any = 0,
        rain_factor: Any = 1,
        extreme_factor: Any = None,
        *,
        wet_day_factor: Any = 1,
        temperatures: list[Any] | None = None,
    ) -> None:
        self.generator = generator
        self.warming = warming
        self.rain_factor = rain_factor
        self.extreme_factor = extreme_factor
        self.wet_day_factor = wet_day_factor
        self.temperatures = temperatures

    @property
    def _inner(self) -> BaseGenerator:
        return cast(BaseGenerator, read_generator(vars(self).get("generator_", self.generator)))

    def __getattr__(self, name: str) -> Any:
        """Share what the generator knows of its record, such as ``calendar_`` and ``columns_``."""
        if name in layout_names():
            inner = unfrozen(vars(self).get("generator_", self.generator))
            if hasattr(inner, name):
                return getattr(inner, name)
        return object.__getattribute__(self, name)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_features_in_")

    def fit(
        self,
        record: Data,
        y: None = None,
        covariates: Data = None,
        sample_weight: Data = None,
        sites: Data = None,
    ) -> Self:
        """Fit a clone of the generator to a record of the unchanged climate.

        Parameters
        ----------
        record, y, covariates, sample_weight, sites
            As in the generator's own ``fit``, such as `GLMRainfall.fit`.

        Returns
        -------
        self
        """
        self._start_fit().fit(record, None, covariates, sample_weight, sites)
        self._changed()
        return self

    def _start_fit(self) -> Any:
        """Check the parameters, and return a new clone of the generator."""
        read_generator(self.generator)
        self._factors()
        self.generator_ = clone(self.generator)
        return self.generator_

    def _read_for_fit(self, *arguments: Any) -> Record:
        if self._start_fit() is self.generator or isinstance(self._unchanged, BaseEnsemble):
            raise ValueError(
                "A scenario of an ensemble or of a frozen generator cannot be refitted. Put the "
                "scenario outside, as in Scenario(BootstrapEnsemble(GLMRainfall()))."
            )
        return self._inner._read_for_fit(*arguments)

    def _fit(self, record: Record) -> None:
        self._inner._fit(record)
        self._changed()

    def _reweighted(self, record: Record) -> Self:
        return self._around(self._inner._reweighted(record), self._changed().rain)

    def _refitter(self, record: Record) -> Callable[[Array], Self]:
        return partial(self._refit_to_years, self._inner._refitter(record))

    def _fit_to_replica(self, rng: np.random.Generator) -> Self:
        return self._around(self._inner._fit_to_replica(rng), self._changed().rain)

    def _refit_to_years(self, refit: Callable[[Array], Any], year_weights: Array) -> Self:
        return self._around(refit(year_weights), self._changed().rain)

    @property
    def _unchanged(self) -> BaseGenerator:
        """The generator without this or any other scenario."""
        return self._inner._unchanged if isinstance(self._inner, Scenario) else self._inner

    def _around(self, generator: Any, rain: RainChange | None = None) -> Self:
        """Return the same scenario for another generator, with its change of `rain` if known."""
        other = type(self)(**self.get_params(deep=False) | {"generator": generator})
        if rain is not None:
            other._keep(rain)
        return other

    @property
    def _members(self) -> list[BaseGenerator]:
        """The refits of an ensemble share the change that was sized for all of them together."""
        if (members := self._inner._members) == [self._inner]:
            return [self]
        rain = self._changed().rain
        return [self._around(member, rain) for member in members]

    @available_if(lambda self: self._can_move())
    def at(self, sites: Data) -> Self:
        """Return the scenario for other points.

        Parameters
        ----------
        sites : DataFrame
            As in the generator's own ``at``.

        Returns
        -------
        Scenario
            The changes hold at each of the points.
        """
        return self._around(self._inner.at(sites))

    def _can_move(self) -> bool:
        inner = unfrozen(self.generator)
        return isinstance(inner, BaseGenerator) and inner._can_move()

    def _at(self, sites: Sites) -> Self:
        return self._around(self._inner._at(sites))

    @property
    def gauged_(self) -> Any:
        """After ``at``, the same scenario at the gauges; otherwise None."""
        if (gauged := self._inner.gauged_ if self._is_fitted else None) is None:
            return None
        self._changed()
        if self._memo["gauged"] is None:
            self._memo["gauged"] = self._around(gauged)
        return self._memo["gauged"]

    def _factors(self) -> RainFactors:
        return RainFactors.read(self.rain_factor, self.wet_day_factor, self.extreme_factor)

    def _changed(self) -> ChangedWeather:
        """Return the changes, sized again if the parameters or the generator's fit are new."""
        inner, memo = self._inner, self._memo
        check_is_fitted(self)
        shifts, factors = read_shifts(self.warming, self.temperatures, inner), self._factors()
        key = inner, inner.calendar_, factors.key, shifts.tobytes()  # each fit has a new calendar
        if memo.get("key") != key:
            warming, sized = Warming.checked(shifts, inner), vars(self).get("_sized_rain")
            if sized is None or sized[0] != key[:3]:
                self._keep(RainChange.sized(factors, inner, lambda rain: self._around(inner, rain)))
            changed = ChangedWeather(inner, RainChange(**self._sized_rain[1]), warming)
            memo.update(key=key, changed=changed, gauged=None, tercile_bounds={})
        return memo["changed"]

    @cached_property
    def _memo(self) -> dict[str, Any]:
        return {}

    @property
    def _tercile_bounds(self) -> dict[tuple, tuple[float, float]]:
        self._changed()
        return self._memo["tercile_bounds"]

    def _keep(self, rain: RainChange) -> None:
        """Store a change of rain with what it was sized for, in a form that can be saved."""
        key = self._inner, self._inner.calendar_, self._factors().key
        self._sized_rain = key, {field.name: getattr(rain, field.name) for field in fields(rain)}

    def _blocks(self, *arguments: Any, **options: Any) -> Any:
        self._changed()  # raises here, not in the loop
        return super()._blocks(*arguments, **options)

    def _warm_up(
        self, span: TimeSpan, rng: np.random.Generator, source: Source | None = None
    ) -> tuple[ChangedWeather, Progress]:
        return self._changed(), Progress(self._inner._warm_up(span, rng, source))

    def _simulate(self, span: TimeSpan, state: Any, rng: np.random.Generator) -> tuple[Array, Any]:
        changed, progress = state or (self._changed(), Progress())
        values, progress = changed.simulate(span, progress, rng)
        return values, (changed, progress)

    def _states_after(self, record: Record) -> Callable[[np.random.Generator], Any]:
        changed, recorded = self._changed(), self if self.gauged_ is None else self.gauged_
        states = recorded._changed().states_after(record, self._inner)
        return lambda rng: (changed, states(rng))

    def _in_words(self) -> str:
        """Say in a line what changes, as in "warming +2, rain × 0.9"."""
        shifts, factors = self._changed().warming.shifts, self._factors()
        words = []
        if (warmed := shifts[:, shifts.any(axis=0)]).size:
            by_column = (warmed != warmed[:, :1]).any()
            text = in_words(warmed, "+g")
            words.append(f"warming {text.replace('by month', 'by column') if by_column else text}")
        named = {"rain": factors.mean, "wet days": factors.wet_days}
        words += [f"{name} × {in_words(x, 'g')}" for name, x in named.items() if (x != 1).any()]
        if not np.isnan(factors.extremes).all():
            words.append(f"extremes × {in_words(factors.extremes, 'g')}")
        if isinstance(self._inner, Scenario):
            words.insert(0, self._inner._in_words())
        return ", ".join(filter(None, words))

    def summary(self) -> Summary:
        """Report the changes, the columns that they act on, and the generator.

        Returns
        -------
        Summary
            It prints as text, and renders as tables in a notebook.
        """
        changed, factors, inner = self._changed(), self._factors(), self._inner
        shifts, variables = changed.warming.shifts, inner._variables_and_sites()[0]
        rows: dict[str, Array] = {}
        for j in np.flatnonzero(shifts.any(axis=0)):  # one row for a variable's equal sites
            name = f"{inner.columns_[j] if variables[j] is None else variables[j]} +"
            if not np.array_equal(rows.setdefault(name, shifts[:, j]), shifts[:, j]):
                rows[f"{inner.columns_[j]} +"] = shifts[:, j]
        rows |= {"rain ×": factors.mean, "wet days ×": factors.wet_days}
        extremes = ""
        if factors.monthly_extremes:
            rows["wettest day ×"] = factors.extremes
        elif self.extreme_factor is not None:
            extremes = f"The mean of a year's wettest day is multiplied by {self.extreme_factor:g}."
        others = compress(inner.columns_, ~inner.is_rain_ & ~shifts.any(axis=0))
        unchanged = dict.fromkeys(str(x[0] if isinstance(x, tuple) else x) for x in others)
        return Summary(
            "Scenario",
            ("Changes", pd.DataFrame(rows, MONTHS).T),
            extremes,
            f"Unchanged: {', '.join(unchanged)}." if unchanged else "",
            inner.summary() if hasattr(inner, "summary") else "",
        )
