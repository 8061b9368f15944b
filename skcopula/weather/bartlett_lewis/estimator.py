"""Rain at one site as storms made of rectangular cells, in continuous time."""

import calendar
import warnings
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.summary import Summary
from skcopula._interface.types import Array, Data
from skcopula._record.daily import step_seconds
from skcopula._record.years import DAY
from skcopula.weather.bartlett_lewis.fit import (
    STATISTICS,
    Targets,
    fit_month,
    monthly_targets,
)
from skcopula.weather.bartlett_lewis.history import rest_of_month
from skcopula.weather.bartlett_lewis.moments import StormProcess
from skcopula.weather.base import BaseGenerator
from skcopula.weather.requirements import absent_months
from skcopula.weather.span import Record, TimeSpan

_MONTHS = pd.RangeIndex(1, 13, name="month")
_LONGEST_SCALE = 14 * 24  # two of them must fit in a month


class BartlettLewis(BaseGenerator):
    """Bartlett-Lewis rectangular pulses with a random cell duration, for one site.

    Storms arrive at the rate λ. Each draws a speed η from a gamma distribution with shape α and
    rate ν, and is active for an exponential time of rate φη. It starts a cell at once, and more at
    the rate κη while active. A cell lasts an exponential time of rate η and rains steadily, with
    an exponential intensity of mean μ.

    Each calendar month has its own parameters. They give its mean exactly, and come as close as
    they can, in standard errors, to its variance, lag-1 autocorrelation and dry probability at
    several time scales. The record may have any step up to a day, and ``sample(step="5min")``
    simulates at any other.

    Parameters
    ----------
    scales : sequence of float, optional
        The time scales to match, in hours: multiples of the record's step. By default that step
        with 1, 6 and 24 hours; for daily data, 1, 2 and 4 days.

    Attributes
    ----------
    coef_ : ndarray of shape (12, 6)
        λ, α, ν, κ, φ and μ for each month, in hours and the record's unit of rain, and NaN for a
        month outside the record's season; `params_` labels them.
    scales_ : ndarray
        The time scales that were matched.
    converged_ : bool
    n_obs_ : int

    See Also
    --------
    GLMRainfall : Daily rain from regressions; the usual first choice.
    check_simulation : Compare simulations with the record.

    Examples
    --------
    >>> from skcopula.datasets import load_fort_collins
    >>> from skcopula.weather import BartlettLewis
    >>> rain = load_fort_collins()["prcp"]["1980":]
    >>> hours = BartlettLewis().fit(rain).sample(1, start="2001", step="1h", random_state=0)
    >>> len(hours)
    8760
    """

    _saved = "scales_ coef_ converged_ recorded_moments_ n_obs_"

    _takes_parts_of_days = True
    _takes_covariates = False
    _simulates_any_step = True
    _warm_up_years = 0

    def __init__(self, scales: Sequence[float] | None = None) -> None:
        self.scales = scales

    def _fit(self, record: Record) -> None:
        if len(record.names) > 1:
            raise ValueError(
                f"BartlettLewis models one site, and the record has the columns {record.names}. "
                "Pass one of them, or use HMMRainfall, GLMRainfall or KNNWeather."
            )
        self.scales_ = self._default_scales() if self.scales is None else self._checked_scales()
        months = monthly_targets(record, self.scales_)
        if absent := absent_months(~np.isnan(record.values[:, 0]), record):
            raise ValueError(
                f"Column {record.names[0]!r} has no value in {absent[0]}. BartlettLewis fits each "
                "calendar month, so it needs a record that covers them all."
            )
        processes, converged = zip(*map(fit_month, months), strict=True)
        self.coef_, self.converged_ = np.array(processes, dtype=float), all(converged)
        self.recorded_moments_ = np.array([_moments_of(targets) for targets in months])
        self.n_obs_ = int(np.count_nonzero(~np.isnan(record.values[:, 0]) * record.weights))
        if not self.converged_:
            name = calendar.month_name[converged.index(False) + 1]
            message = f"The fit for {name} did not converge. Try other scales."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def _default_scales(self) -> Array:
        step = step_seconds(self.calendar_) / 3600
        wanted = [step, 1, 6, 24] if step < 6 else [step, 24, 48] if step < 24 else [24, 48, 96]
        return step * np.unique(np.maximum(np.round(np.divide(wanted, step)), 1))

    def _checked_scales(self) -> Array:
        scales = np.unique(_read_hours("scales", self.scales))
        steps = scales * 3600 / step_seconds(self.calendar_)
        if len(scales) < 2 or scales[-1] > _LONGEST_SCALE or not np.allclose(steps, steps.round()):
            raise ValueError(
                f"scales must be two or more multiples of the record's step "
                f"({self.calendar_.step_name}), in hours up to {_LONGEST_SCALE}; "
                f"got {self.scales!r}."
            )
        return scales

    def _simulate(
        self, span: TimeSpan, state: Array | None, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Simulate whole months; the state is the rest of the last one."""
        from skcopula.weather.bartlett_lewis.kernels import simulate

        # Steps of several days are sums of days, so that each day follows its own month.
        years, length = span.times.calendar.years, step_seconds(span.times.calendar)
        size = length if length % DAY else DAY
        n_steps = len(span) * (length // size)
        rain = np.empty(0) if state is None else state
        if len(rain) < n_steps:
            first, last = span.times.seconds[0] + size * np.array([len(rain), n_steps - 1])
            opening, closing = years.month_of(np.array([first, last]) // DAY)
            months = np.arange(opening, closing + 2)
            edges = np.maximum(-((first - DAY * years.month_start(months)) // size), 0)
            drawn = simulate(self.coef_[months[:-1] % 12], edges, size / 3600, rng)
            rain = np.concatenate([rain, drawn])
        return rain[:n_steps].reshape(len(span), -1).sum(axis=1, keepdims=True), rain[n_steps:]

    def _states_after(self, record: Record) -> Callable[[np.random.Generator], Array | None]:
        return rest_of_month(self.coef_, record)

    def score(self, record: Data, y: None = None, covariates: None = None) -> float:
        """Return minus the mean squared misfit to a record's moments; higher is better.

        The misfit is in the record's standard errors, for each of its months that has rain, at
        the default `scales`, so that it can compare fits to different ones.

        Parameters
        ----------
        record : Series of shape (n_rows,)
            Dated rain, at the step of the fit.
        y, covariates : None
            Not used.

        Returns
        -------
        float
        """
        months = monthly_targets(self._read(record, covariates)[0], self._default_scales())
        misfits = [
            targets.score(StormProcess(*row))
            for targets, row in zip(months, self.coef_, strict=True)
            if targets.rate > 0 and row[0] > 0
        ]
        if not misfits:
            raise ValueError(
                "The record cannot be scored: it has no rain in the model's wet months."
            )
        return float(np.mean(misfits))

    @property
    def params_(self) -> pd.DataFrame:
        """The parameters of each month, in hours and the record's unit of rain."""
        return pd.DataFrame(self.coef_, _MONTHS, StormProcess._fields)

    def moments(self, hours: float | Sequence[float] | None = None) -> pd.DataFrame:
        """Return each month's mean, sd, lag-1 autocorrelation and dry probability, in closed form.

        Parameters
        ----------
        hours : float or sequence of float, optional
            The lengths of the intervals; by default `scales_`.

        Returns
        -------
        DataFrame of shape (12 * n_lengths, 4)
            Indexed by month and hours.
        """
        check_is_fitted(self)
        lengths = self.scales_ if hours is None else _read_hours("hours", hours)
        process = StormProcess(*self.coef_.T[..., None])
        with np.errstate(invalid="ignore"):  # a month without rain has no autocorrelation
            columns = [process.mean(lengths), np.sqrt(process.variance(lengths))]
            columns += [process.autocorrelation(lengths), process.dry_probability(lengths)]
        return _moment_table(np.stack(columns, axis=-1), lengths)

    def summary(self) -> Summary:
        """Report the parameters, and the model's moments beside the record's.

        Returns
        -------
        Summary
            It prints as text, and renders as tables in a notebook.
        """
        fitted, recorded = self.moments(), _moment_table(self.recorded_moments_, self.scales_)
        both = pd.concat({"record": recorded, "model": fitted}, names=["source"])
        return Summary(
            "Bartlett-Lewis process",
            self._reading(),
            f"Fitted to {self.n_obs_:,} steps of {self.calendar_.step_name}.",
            "" if self.converged_ else "The fit did not converge in every month.",
            ("Parameters, with times in hours", self.params_),
            ("Moments, averaged over months", both.groupby(["hours", "source"]).mean()),
        )


def _read_hours(name: str, value: float | Sequence[float] | None) -> Array:
    hours = np.ravel(np.asarray(value))
    if hours.dtype.kind not in "fiu" or not (np.isfinite(hours) & (hours > 0)).all():
        raise ValueError(f"{name} must be positive numbers of hours; got {value!r}.")
    return hours.astype(float)


def _moments_of(targets: Targets) -> Array:
    mean = targets.rate * targets.hours
    log_cv, autocorrelation, dry = targets.shape
    return np.column_stack([mean, mean * np.exp(np.nan_to_num(log_cv)), autocorrelation, dry])


def _moment_table(values: Array, hours: Array) -> pd.DataFrame:
    index = pd.MultiIndex.from_product([_MONTHS, hours], names=["month", "hours"])
    return pd.DataFrame(values.reshape(-1, len(STATISTICS)), index, STATISTICS)
