"""Drought indices that compare each month with the same month of other years."""

from contextlib import suppress
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.arguments import check_amount, check_choice, check_count
from skcopula._interface.summary import Summary
from skcopula._interface.types import Array, Data
from skcopula._numerics.nan_statistics import mean
from skcopula._record.calendar import MONTHS
from skcopula._record.table import Table, read_table, require_variation
from skcopula.distributions import Distribution, get_distribution
from skcopula.distributions.gamma import best_shape
from skcopula.indices.base import check_max_missing
from skcopula.indices.index_scale import IndexScale, reaches
from skcopula.indices.months import Months, read_months
from skcopula.indices.sequences import moving_totals
from skcopula.indices.threshold import ROUNDING
from skcopula.persistence import Saveable

# Each distribution, with the method by which drought indices usually fit it.
_METHODS = {
    "gamma": "mle",
    "log_normal": "mle",
    "weibull": "mle",
    "normal": "mle",
    "generalised_logistic": "lmoments",
    "pearson3": "lmoments",
    "gev": "lmoments",
}
_FEWEST_YEARS = 5


class StandardisedIndex(Saveable, OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """The standardised precipitation index (SPI), or that of a water balance (SPEI) or a flow.

    The total of the last few months is compared with the totals that end in the same month of
    other years. The index is the normal score of its probability, so it is below −1 about one time
    in six and below −2 one time in 44. It is NaN where a total has a gap, or where its month of
    the year is too seldom wet, or too seldom recorded, to give it a probability.

    A distribution can end just beyond the totals that it was fitted to. So past ±3.09, and past
    those totals, the index grows at most in proportion to the distance from the median.

    Parameters
    ----------
    months : int, default=3
        The number of months in a total.
    distribution : str, default="auto"
        ``"gamma"``, ``"log_normal"``, ``"weibull"``, ``"normal"``, ``"generalised_logistic"``,
        ``"pearson3"`` or ``"gev"``. ``"auto"`` takes the gamma for a column that is never
        negative, and otherwise the generalised logistic, which is SPEI's log-logistic.
    method : {"auto", "mle", "lmoments"}, default="auto"
        ``"auto"`` is maximum likelihood for two parameters, and L-moments for three. Where
        L-moments would put a recorded total beyond the distribution's bound, that month of the
        year is fitted by maximum likelihood.
    reference : (int, int), optional
        The first and the last of the years that are fitted; by default all.
    zeros : {"upper", "middle"}, default="upper"
        The probability of a total of zero: the share of such totals, as is usual, or half of it.
        Where most years are dry, the first gives no rain a positive index, and the second keeps
        the index's mean near zero.
    limit : float, optional
        The index is kept within this distance of zero. Some programs use 3.09.
    max_missing : float, default=0
        The share of a month's days that may be missing. They then count as its average day.

    Attributes
    ----------
    distributions_ : list of str
        The distribution of each column.
    params_ : list of ndarray of shape (12, n_parameters)
        For each column, its parameters in each month of the year; NaN if there is no fit.
    zero_chances_ : ndarray of shape (n_columns, 12)
        The share of the totals that are zero, in columns that are never negative.
    n_years_ : ndarray of shape (n_columns, 12)
        The number of totals that were fitted.
    calendar_ : Calendar

    See Also
    --------
    runs : The droughts in an index.
    hargreaves : Evapotranspiration, for a water balance.

    Examples
    --------
    >>> from skcopula.datasets import load_fort_collins
    >>> StandardisedIndex(months=3).fit_transform(load_fort_collins()["prcp"]).shape
    (1200, 1)
    """

    _saved = "distributions_ params_ zero_chances_ n_years_ calendar_ _are_amounts _reaches"

    def __init__(
        self,
        months: int = 3,
        *,
        distribution: str = "auto",
        method: str = "auto",
        reference: tuple[int, int] | None = None,
        zeros: str = "upper",
        limit: float | None = None,
        max_missing: float = 0.0,
    ) -> None:
        self.months = months
        self.distribution = distribution
        self.method = method
        self.reference = reference
        self.zeros = zeros
        self.limit = limit
        self.max_missing = max_missing

    def fit(self, X: Data, y: None = None) -> Self:
        """Fit a distribution to each column's totals in each month of the year.

        Parameters
        ----------
        X : Series or DataFrame of shape (n_rows, n_columns)
            Dated amounts, in steps of a month or shorter. Thirty years or more are usual.
        y : None

        Returns
        -------
        self
        """
        self._fit(X)
        return self

    def transform(self, X: Data) -> Data:
        """Return the index of each month.

        Parameters
        ----------
        X : Series or DataFrame of shape (n_rows, n_columns)
            Its first ``months - 1`` months only begin the first total, and are NaN.

        Returns
        -------
        DataFrame of shape (n_months, n_columns)
            A monthly record keeps its rows. Shorter steps give a row for each month, dated at its
            start.
        """
        check_is_fitted(self)
        table = read_table(X, self)
        self._reject_negative(table)
        return self._scores(table, self._totals(table))

    def fit_transform(self, X: Data, y: None = None, **params: Any) -> Data:
        """Fit a record and return its index.

        Parameters
        ----------
        X : Series or DataFrame of shape (n_rows, n_columns)
        y : None
        **params
            None are used.

        Returns
        -------
        DataFrame of shape (n_months, n_columns)
        """
        return self._scores(*self._fit(X, **params))

    def inverse_transform(self, X: Data) -> Data:
        """Return the totals over `months` months that have some values of the index.

        Parameters
        ----------
        X : Series or DataFrame of shape (n_rows, n_columns)
            Values of the index, each dated in the last month of its total.

        Returns
        -------
        DataFrame of shape (n_rows, n_columns)
        """
        check_is_fitted(self)
        table = read_table(X, self, measured=False)
        table.require_dates("StandardisedIndex")
        month, columns = table.times(table.calendar).month, []
        for j, scores in enumerate(table.values.T):
            totals = self._scale(j).at(month).totals(scores)
            columns.append(np.maximum(totals, 0) if self._are_amounts[j] else totals)
        return table.wrap(np.transpose(columns))

    def summary(self) -> Summary:
        """Report each column's fit in each month of the year.

        Returns
        -------
        Summary
        """
        check_is_fitted(self)
        tables = []
        for j, column in enumerate(self.get_feature_names_out()):
            names = [p.name for p in get_distribution(self.distributions_[j]).parameters]
            table = pd.DataFrame(self.params_[j], MONTHS, names)
            table = table.assign(zeros=self.zero_chances_[j], years=self.n_years_[j])
            tables.append((f"{column}: {self.distributions_[j]}", table))
        unfitted = any(np.isnan(params).any() for params in self.params_)
        return Summary(
            f"Standardised index of {self.months}-month totals",
            f"Read as {self.calendar_}.",
            *tables,
            unfitted
            * "A month without parameters had too few totals, or too few wet ones, to fit.",
        )

    def _fit(self, X: Data) -> tuple[Table, Months]:
        check_count("months", self.months)
        check_choice("distribution", self.distribution, ["auto", *_METHODS])
        check_choice("method", self.method, ("auto", "mle", "lmoments"))
        check_choice("zeros", self.zeros, ("upper", "middle"))
        check_max_missing(self.max_missing)
        if self.limit is not None:
            check_amount("limit", self.limit, 1)
        table = read_table(X, self, reset=True)
        require_variation(table)
        totals = self._totals(table)
        self.calendar_ = table.calendar
        self._are_amounts: Array = np.fmin.reduce(table.values) >= 0
        usual = np.where(self._are_amounts, "gamma", "generalised_logistic").tolist()
        self.distributions_ = [
            x if self.distribution == "auto" else self.distribution for x in usual
        ]
        self._are_amounts |= np.array(
            [get_distribution(x).support[0] == 0 for x in self.distributions_]
        )
        self._reject_negative(table)

        fitted = totals.values[:, self._in_reference(totals.years).repeat(12)]
        by_month = fitted.reshape(len(fitted), -1, 12).swapaxes(1, 2)
        dry = (by_month == 0) & self._are_amounts[:, None, None]
        self.n_years_ = (~np.isnan(by_month)).sum(axis=-1)
        self.zero_chances_ = dry.sum(axis=-1) / np.maximum(self.n_years_, 1)
        wet = np.where(dry | (self.n_years_ < _FEWEST_YEARS)[..., None], np.nan, by_month)
        params: dict[int, Array] = {}
        self._reaches = np.empty((2, *self.n_years_.shape))
        for name in set(self.distributions_):
            columns = [j for j, each in enumerate(self.distributions_) if each == name]
            found = self._fit_samples(name, wet[columns])
            params.update(zip(columns, found, strict=True))
            self._reaches[:, columns] = reaches(
                get_distribution(name), found, self.zero_chances_[columns], wet[columns]
            )
        self.params_ = [params[j] for j in range(len(wet))]
        for name, fits, n_years in zip(table.names, self.params_, self.n_years_, strict=True):
            if np.isnan(fits).all():
                raise ValueError(
                    f"Column {name!r} has at most {n_years.max()} whole {self.months}-month totals "
                    f"for a month of the year. A fit needs {_FEWEST_YEARS} that vary, and 30 are "
                    "usual. If scattered days are missing, allow for them with max_missing."
                )
        return table, totals

    def _in_reference(self, years: Array) -> Array:
        if self.reference is None:
            return np.ones(len(years), dtype=bool)
        given = self.reference
        if np.shape(given) != (2,) or not all(isinstance(year, Integral) for year in given):
            raise ValueError(f"reference must be two years, like (1991, 2020); got {given!r}.")
        if not (inside := (given[0] <= years) & (years <= given[1])).any():
            raise ValueError(
                f"reference={given!r} holds no year of the record, {years[0]} to {years[-1]}."
            )
        return inside

    def _fit_samples(self, name: str, samples: Array) -> Array:
        """Return the parameters of each sample, given along the last axis with NaN for gaps."""
        distribution = get_distribution(name)
        params = np.full((*samples.shape[:-1], len(distribution.parameters)), np.nan)
        ordered = np.sort(samples, axis=-1)
        n_distinct = 1 + (np.diff(ordered) > ROUNDING * np.abs(ordered[..., 1:])).sum(axis=-1)
        enough = n_distinct >= params.shape[-1]
        method = _METHODS[name] if self.method == "auto" else self.method
        if (name, method) == ("gamma", "mle"):
            params[enough] = _gamma_fits(samples[enough])
        elif enough.any():
            params[enough] = [_fit(distribution, method, x[~np.isnan(x)]) for x in samples[enough]]
        return params

    def _reject_negative(self, table: Table) -> None:
        if (negative := (table.values < 0) & self._are_amounts).any():
            row, j = np.argwhere(negative)[0]
            raise ValueError(
                f"Column {table.names[j]!r} is {table.values[row, j]:g} {table.where(row)}, but "
                f"is taken as an amount, with a {self.distributions_[j]} distribution. Replace a "
                "wrong value with NaN, or fit a water balance with the default distribution."
            )

    def _totals(self, table: Table) -> Months:
        months = read_months(table, "StandardisedIndex", self.max_missing)
        return months._replace(values=moving_totals(months.values, self.months))

    def _scores(self, table: Table, totals: Months) -> Data:
        scores = np.array([self._column_scores(j, x) for j, x in enumerate(totals.values)])
        if self.limit is not None:
            scores = scores.clip(-self.limit, self.limit)
        return totals.as_frame(scores, table)

    def _scale(self, j: int) -> IndexScale:
        distribution = get_distribution(self.distributions_[j])
        return IndexScale(distribution, self.params_[j], self.zero_chances_[j], self._reaches[:, j])

    def _column_scores(self, j: int, totals: Array) -> Array:
        totals, dry = totals.reshape(-1, 12), self.zero_chances_[j]
        scores = self._scale(j).scores(totals)
        at_zero = dry / 2 if self.zeros == "middle" else np.where(dry < 1, dry, np.nan)
        at_zero[self.n_years_[j] < _FEWEST_YEARS] = np.nan
        scores = np.where((totals == 0) & (dry > 0), special.ndtri(at_zero), scores)
        return scores.ravel()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _fit(distribution: Distribution, method: str, totals: Array) -> tuple[float, ...]:
    """Return parameters under which every one of the totals is possible."""
    if method == "lmoments":
        with suppress(ValueError):  # no such distribution has these L-moments
            if np.isfinite((fit := distribution.fit_lmoments(totals)).loglik):
                return fit.params
    return distribution.fit(totals).params


def _gamma_fits(samples: Array) -> Array:
    """Fit the gamma to every row at once, by maximum likelihood."""
    means = mean(samples)
    ratios = samples / means[:, None]
    return np.column_stack([means, best_shape(mean(ratios - 1 - np.log(ratios))) ** -0.5])
