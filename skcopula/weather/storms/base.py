"""What the storm process does alike at one site and over a region."""

import calendar
import warnings
from collections.abc import Callable, Sequence
from itertools import repeat

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.arguments import check_amount
from skcopula._interface.types import Array, Data
from skcopula._record.calendar import Times
from skcopula._record.daily import step_seconds
from skcopula.weather.base import BaseGenerator
from skcopula.weather.gauge import gauge_resolution
from skcopula.weather.requirements import absent_months
from skcopula.weather.span import Record, TimeSpan
from skcopula.weather.storms.fit import fit_month, gauge_effect, shape_of
from skcopula.weather.storms.history import states_like
from skcopula.weather.storms.moments import StormProcess
from skcopula.weather.storms.simulation import Sky, UnderWay, through_gauges
from skcopula.weather.storms.targets import monthly_targets

MONTH_INDEX = pd.RangeIndex(1, 13, name="month")

_STATISTICS = ("mean", "sd", "autocorrelation", "dry_probability", "skewness")
_LONGEST_SCALE = 14 * 24  # two of them must fit in a month

State = tuple[UnderWay | None, Array]  # and what each gauge's bucket holds


class BaseStorms(BaseGenerator):
    """Base of the storm generators: the process at a typical point, and its gauge."""

    _saved = "scales_ coef_ resolution_ converged_ recorded_moments_ n_obs_"

    _takes_parts_of_days = True
    _takes_covariates = False
    _simulates_any_step = True
    _warm_up_years = 0

    scales: Sequence[float] | None
    resolution: float | None
    coef_: Array

    def _read_settings(self, record: Record) -> None:
        """Settle the scales and the resolution, and require every month of every column."""
        self.scales_ = self._default_scales() if self.scales is None else self._checked_scales()
        if self.resolution is None:
            self.resolution_ = max(gauge_resolution(record.values), float(self.drizzle_.min()))
        else:
            self.resolution_ = float(check_amount("resolution", self.resolution))
        known = ~np.isnan(record.values)
        for name, column in zip(record.names, known.T, strict=True):
            if absent := absent_months(column, record):
                raise ValueError(
                    f"Column {name!r} has no value in {absent[0]}. {type(self).__name__} fits each "
                    "calendar month, so it needs a record that covers them all."
                )
        self.n_obs_ = int(np.count_nonzero(known.any(axis=1) * record.weights))

    def _fit(self, record: Record, refit: bool = False) -> None:
        raise NotImplementedError

    def _refit(self, record: Record) -> None:
        self._fit(record, refit=True)

    def _fit_point(self, record: Record, refit: bool) -> None:
        """Fit the process at a point to the pooled columns of a record."""
        months = monthly_targets(record, self.scales_)
        near = map(StormProcess._make, self.coef_) if refit else repeat(None)
        fits = map(fit_month, months, repeat(self.resolution_), near)
        processes, converged = zip(*fits, strict=True)
        self.coef_, self.converged_ = np.array(processes, dtype=float), all(converged)
        self.recorded_moments_ = np.array([_moments(m.rate * m.hours, m.shape) for m in months])
        if not self.converged_:
            name = calendar.month_name[converged.index(False) + 1]
            message = f"The fit for {name} did not converge. Try other scales."
            warnings.warn(message, ConvergenceWarning, stacklevel=4)

    def _default_scales(self) -> Array:
        step = step_seconds(self.calendar_) / 3600
        wanted = [step, 1, 6, 24] if step < 6 else [step, 24, 48] if step < 24 else [24, 48, 96]
        return step * np.unique(np.maximum(np.round(np.divide(wanted, step)), 1))

    def _checked_scales(self) -> Array:
        scales = np.unique(read_hours("scales", self.scales))
        steps = scales * 3600 / step_seconds(self.calendar_)
        if len(scales) < 2 or scales[-1] > _LONGEST_SCALE or not np.allclose(steps, steps.round()):
            raise ValueError(
                f"scales must be two or more multiples of the record's step "
                f"({self.calendar_.step_name}), in hours up to {_LONGEST_SCALE}; "
                f"got {self.scales!r}."
            )
        return scales

    def _sky_for(self, times: Times) -> Sky:
        """Return the tables from which to simulate steps like these."""
        raise NotImplementedError

    @property
    def _stand_ins(self) -> Array:
        """Each month, or for one outside the record's season the next that is inside it."""
        fitted = np.flatnonzero(~np.isnan(self.coef_[:, 0]))
        return fitted[np.searchsorted(fitted, np.arange(12)) % len(fitted)]

    def _simulate(
        self, span: TimeSpan, state: State | None, rng: np.random.Generator
    ) -> tuple[Array, State]:
        storms, buckets = state or (None, rng.random(len(self.columns_)))
        rain, storms = self._sky_for(span.times).dated_rain(span.times, storms, rng)
        rain, buckets = through_gauges(rain, self.resolution_, buckets)
        return rain, (storms, buckets)

    def _states_like(self, record: Record) -> Callable[[np.random.Generator], UnderWay]:
        return states_like(self._sky_for(record.times), record, self.resolution_)

    def _states_after(self, record: Record) -> Callable[[np.random.Generator], State]:
        states = self._states_like(record)
        return lambda rng: (states(rng), rng.random(len(self.columns_)))

    def _shape(self, process: StormProcess, hours: Array) -> Array:
        with np.errstate(all="ignore"):  # a month without rain has only a dry probability
            return shape_of(process, hours) + gauge_effect(process, hours, self.resolution_)

    def score(self, record: Data, y: None = None, covariates: None = None) -> float:
        """Return minus the mean squared misfit to a record's moments; higher is better.

        The misfit is that of the mean, sd, autocorrelation and dry probability, in the record's
        standard errors, for each of its months that has rain. It is taken at the default `scales`,
        so that it can compare fits to different ones. Over a region, that of the correlations
        between sites is added.

        Parameters
        ----------
        record : Series or DataFrame of shape (n_rows, n_sites)
            Dated rain, at the step of the fit.
        y, covariates : None
            Not used.

        Returns
        -------
        float
        """
        return self._score(self._read(record, covariates)[0])

    def _score(self, record: Record) -> float:
        months = monthly_targets(record, self._default_scales())
        misfits = [
            targets.score(process.mean(np.ones(())), self._shape(process, targets.hours))
            for targets, process in zip(months, map(StormProcess._make, self.coef_), strict=True)
            if targets.rate > 0 and process.storm_rate > 0
        ]
        if not misfits:
            raise ValueError(
                "The record cannot be scored: it has no rain in the model's wet months."
            )
        return float(np.mean(misfits))

    @property
    def params_(self) -> pd.DataFrame:
        """The parameters of each month, in hours and the record's unit of rain."""
        return pd.DataFrame(self.coef_, MONTH_INDEX, StormProcess._fields)

    def moments(self, hours: float | Sequence[float] | None = None) -> pd.DataFrame:
        """Return each month's mean, sd, lag-1 autocorrelation, dry probability and skewness.

        They are closed forms, plus the effect of the gauge's resolution in a seeded simulation.
        Over a region they are those of a typical site.

        Parameters
        ----------
        hours : float or sequence of float, optional
            The lengths of the intervals; by default `scales_`.

        Returns
        -------
        DataFrame of shape (12 * n_lengths, 5)
            Indexed by month and hours.
        """
        check_is_fitted(self)
        lengths = self.scales_ if hours is None else read_hours("hours", hours)
        processes = map(StormProcess._make, self.coef_)
        values = [_moments(each.mean(lengths), self._shape(each, lengths)) for each in processes]
        return _moment_table(np.array(values), lengths)

    def _report(self) -> list[str | tuple[str, pd.DataFrame]]:
        """Return the parts of a summary that describe a point."""
        fitted, recorded = self.moments(), _moment_table(self.recorded_moments_, self.scales_)
        both = pd.concat({"record": recorded, "model": fitted}, names=["source"])
        tips = f" Rain comes in whole tips of {self.resolution_:.3g}." * bool(self.resolution_)
        return [
            self._reading(),
            f"Fitted to {self.n_obs_:,} steps of {self.calendar_.step_name}.{tips}",
            "" if self.converged_ else "The fit did not converge in every month.",
            ("Parameters, with times in hours", self.params_),
            ("Moments, averaged over months", both.groupby(["hours", "source"]).mean()),
            "Totals of days do not determine alpha, nu, kappa, phi and shape one by one: a weak "
            "prior settles them, so shorter steps are plausible and not estimated."
            * self.calendar_.is_daily,
        ]


def read_hours(name: str, value: float | Sequence[float] | None) -> Array:
    """Check a user's lengths of time."""
    hours = np.ravel(np.asarray(value))
    if hours.dtype.kind not in "fiu" or not (np.isfinite(hours) & (hours > 0)).all():
        raise ValueError(f"{name} must be positive numbers of hours; got {value!r}.")
    return hours.astype(float)


def _moments(mean: Array, shape: Array) -> Array:
    log_cv, autocorrelation, dry, log_skewness = shape
    sd = mean * np.exp(np.nan_to_num(log_cv))
    return np.column_stack([mean, sd, autocorrelation, dry, np.exp(log_skewness)])


def _moment_table(values: Array, hours: Array) -> pd.DataFrame:
    index = pd.MultiIndex.from_product([MONTH_INDEX, hours], names=["month", "hours"])
    return pd.DataFrame(values.reshape(-1, len(_STATISTICS)), index, _STATISTICS)
