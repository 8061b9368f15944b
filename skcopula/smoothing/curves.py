"""Smooth functions of one covariate."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from skcopula._interface.arguments import check_choice, check_count
from skcopula._interface.types import Array
from skcopula._record.reading import read_calendar
from skcopula._record.years import harmonics
from skcopula.smoothing.bases import (
    choose_knots,
    fourier_penalty,
    natural_spline,
    slope_bounds,
    thin_plate,
)
from skcopula.smoothing.covariates import Column, check_column, find_dates
from skcopula.smoothing.factors import Factor
from skcopula.smoothing.terms import Effect, NumericTerm, Term
from skcopula.smoothing.varying import vary

_DIRECTIONS = {"increasing": 1, "decreasing": -1}


class Curve(Term):
    """A penalised function of one covariate, which may differ by a second."""

    by: Column | Factor | None = None

    @property
    def key(self) -> Any:
        """What identifies the covariate; the time of year, which is no column, has None."""
        return getattr(self, "column", None)

    @property
    def effects(self) -> set[Effect]:
        """The covariate alone, unless the curve differs by another."""
        return {frozenset([self.key])} if self.by is None else set()

    def among(self, others: Sequence[Term], position: int, frame: pd.DataFrame) -> list[Term]:
        """Return the term as it is fitted beside others, followed by any that it needs.

        Parameters
        ----------
        others : sequence of Term
        position : int
        frame : DataFrame of shape (n_rows, n_covariates)

        Returns
        -------
        list of Term
        """
        return [self] if self.by is None else vary(self, others, frame)

    def _check_by(self) -> None:
        if self.by is not None and not isinstance(self.by, Factor):
            check_column("by", self.by)

    def _options(self, *names: str) -> str:
        given = [name for name in names if getattr(self, name) is not None]
        return "".join(f", {name}={getattr(self, name)!r}" for name in given)


@dataclass(unsafe_hash=True)
class Smooth(Curve, NumericTerm):
    """A smooth function of one covariate, centred on the data and penalised for its curvature.

    It is a low-rank thin-plate spline, which continues in a straight line beyond the data.

    Parameters
    ----------
    column : str or int
        The covariate: a label, a position, or the name of the index. Dates count in years.
    k : int, default=10
        The size of the basis, counting the intercept: an upper limit to the degrees of freedom,
        lowered to the number of distinct values if there are fewer.
    period : float, optional
        Makes the function cyclic, with this period: 24 for the hour, 360 for a direction. The
        basis is then the first ``k // 2`` harmonics.
    by : str, int or Factor, optional
        A second covariate. With text, categories or ``Factor(column)``, each level has a curve and
        a mean of its own. With numbers, the curve is the effect of one unit of that covariate.
    monotone : {"increasing", "decreasing"}, optional
        Keeps the function from ever going the other way, between and beyond the data too.

    See Also
    --------
    Linear : A straight line.
    Seasonal : A cycle over the year.
    Tensor : A smooth function of several covariates.

    References
    ----------
    "Penalized thin plate regression splines in GAMs", manual of the R package mgcv,
    https://stat.ethz.ch/R-manual/R-devel/library/mgcv/html/smooth.construct.tp.smooth.spec.html

    Examples
    --------
    >>> Smooth("hour", k=8, period=24)
    Smooth('hour', k=8, period=24)
    """

    _saved = "knots_ values_ centre_"

    column: Column
    k: int = 10
    period: float | None = None
    by: Column | Factor | None = None
    monotone: str | None = None

    def __post_init__(self) -> None:
        check_count("k", self.k, minimum=3)
        period = self.period
        if period is not None and not (isinstance(period, Real) and 0 < period < np.inf):
            raise ValueError(f"period must be a positive number or None; got {period!r}.")
        self._check_by()
        if self.monotone is not None:
            check_choice("monotone", self.monotone, list(_DIRECTIONS))
            if period is not None:
                raise ValueError("A cycle cannot be monotone. Leave out period or monotone.")

    def __repr__(self) -> str:
        return f"Smooth({self.column!r}, k={self.k}{self._options('period', 'by', 'monotone')})"

    @property
    def constraints(self) -> Array:
        """Rows whose products with the coefficients are not negative if the curve is monotone."""
        if self.monotone is None:
            return super().constraints
        return _DIRECTIONS[self.monotone] * slope_bounds(self.knots_, self.values_)

    def basis(self, values: Array) -> Array:
        """Return the centred basis functions.

        Parameters
        ----------
        values : ndarray of shape (n_rows,)

        Returns
        -------
        ndarray of shape (n_rows, n_coefficients)
        """
        if self.period is None:
            return natural_spline(self.knots_, self.values_, values) - self.centre_
        return harmonics(values / self.period, self.k // 2) - self.centre_

    def _build(self, values: Array) -> tuple[Array, Array]:
        if self.period is None:
            self.knots_ = choose_knots(values, self.k)
            if len(self.knots_) < 3:
                raise ValueError(
                    f"The covariate of {self!r} has only 2 distinct values, and a curve needs 3. "
                    f"Use Linear({self.column!r}) or Factor({self.column!r})."
                )
            self.values_, penalty = thin_plate(self.knots_, self.k)
        else:
            penalty = fourier_penalty(self.k // 2)
        self.centre_ = np.zeros(len(penalty))
        self.centre_ = self.basis(values).mean(axis=0)
        return np.linspace(values.min(), values.max(), 200), penalty


@dataclass(unsafe_hash=True)
class Seasonal(Curve):
    """A smooth annual cycle: harmonics of the time of year, penalised for their curvature.

    It reads the dates in the index, so ``X`` needs no column for it, and averages zero over a year.

    Parameters
    ----------
    n_harmonics : int, default=4
        The shortest wave lasts ``1 / n_harmonics`` of a year.
    by : str, int or Factor, optional
        A second covariate. With text, categories or ``Factor(column)``, each level has a curve and
        a mean of its own. With numbers, the curve is the effect of one unit of that covariate.

    See Also
    --------
    Smooth : With ``period``, any other cycle.

    Examples
    --------
    >>> Seasonal(2)
    Seasonal(n_harmonics=2)
    """

    n_harmonics: int = 4
    by: Column | Factor | None = None

    def __post_init__(self) -> None:
        check_count("n_harmonics", self.n_harmonics)
        self._check_by()

    def __repr__(self) -> str:
        return f"Seasonal(n_harmonics={self.n_harmonics}{self._options('by')})"

    def read(self, frame: pd.DataFrame) -> Any:
        """Return the rows' dates.

        Parameters
        ----------
        frame : DataFrame of shape (n_rows, n_covariates)

        Returns
        -------
        Index of shape (n_rows,)
        """
        table = find_dates(frame)
        table.require_dates("Seasonal")
        return table.dates

    def basis(self, values: Any) -> Array:
        """Return the harmonics at the middle of each date's day, or of a longer step.

        Parameters
        ----------
        values : dates of shape (n_rows,)

        Returns
        -------
        ndarray of shape (n_rows, 2 * n_harmonics)
        """
        return harmonics(self.calendar_.times(pd.Index(values)).year_phase, self.n_harmonics)

    def _build(self, values: Any) -> tuple[Array, Array]:
        if not self.calendar_.dated:
            self.calendar_ = read_calendar(values)
        if np.ptp(self.calendar_.times(values).year_phase) == 0:
            raise ValueError("The time of year is constant in these dates. Leave Seasonal out.")
        year = pd.date_range("2001-01-01", "2001-12-31", unit="s")
        changes = np.diff(self.calendar_.times(year).season, prepend=-1) != 0
        return year[changes].to_numpy(), fourier_penalty(self.n_harmonics)
