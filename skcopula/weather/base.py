"""What all weather generators share: fitting, scoring, and going beyond the gauges."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.arguments import check_choice
from skcopula._interface.types import Array, Data, Seed
from skcopula._record.table import Table, as_frame, read_table
from skcopula._record.timeline import Timeline, timeline
from skcopula._running.memory import check_size
from skcopula._running.seeds import as_generator
from skcopula.pipeline.events import EventsMixin
from skcopula.weather.forecast.mixin import ForecastMixin
from skcopula.weather.refits import GeneratorRefits, seeded_clone
from skcopula.weather.sampling import Sampler
from skcopula.weather.sites import (
    Sites,
    read_sites,
    require_within_reach,
)
from skcopula.weather.span import Record, TimeSpan


class BaseGenerator(Sampler, ForecastMixin, EventsMixin, BaseEstimator):
    """Base of the weather generators.

    With its own bases it owns input, calendars, covariates, warming up and output. A subclass
    supplies ``_fit`` and ``_simulate``, and each of these that it can:

    - ``_log_density(record)``: a value for each step, and NaN where there is none;
    - ``_at(sites)``: itself at other points, which starts from `_moved_to`;
    - ``_impute(record, rng, draw)``: a row for each step, given a record of the gauges;
    - ``_states_after(record)``, for forecasts.

    `protocols.WeatherModel` describes the members that the checks and the prices use, which a
    subclass overrides where it differs.
    """

    # scikit-learn takes any argument for metadata unless it is named X or y.
    __metadata_request__fit = __metadata_request__score = {"record": UNUSED}  # noqa: RUF012

    _imputes_with_covariates = False

    @property
    def _is_fitted(self) -> bool:
        return hasattr(self, "n_features_in_")

    @property
    def _wet_threshold(self) -> float:
        return 0.0

    @property
    def _gives_amounts(self) -> bool:
        return True

    @property
    def _members(self) -> list["BaseGenerator"]:
        return [self]

    def _fit(self, record: Record) -> None:
        """Check the parameters and set the fitted attributes, heeding ``record.weights``."""
        raise NotImplementedError

    def _refit(self, record: Record) -> None:
        """Fit a fitted model's shallow copy to new weights: rebind attributes, never edit them."""
        self._fit(record)

    def fit(
        self,
        record: Data,
        y: None = None,
        covariates: Data = None,
        sample_weight: Data = None,
        sites: Data = None,
    ) -> Self:
        """Fit the generator to a record.

        Parameters
        ----------
        record : Series or DataFrame of shape (n_rows, n_columns)
            Dated values, rain in any unit. NaN and absent dates are gaps. The columns are sites,
            variables, or the two levels (variable, site).
        y : None
            Ignored.
        covariates : Series, DataFrame, str or list of str, optional
            Dated daily, monthly or yearly values, or the names of the record's columns that hold
            them. Days without a value are left out, with a warning.
        sample_weight : array-like of shape (n_rows,), optional
            How many times each row of the record counts.
        sites : DataFrame, optional
            A row for each of the record's sites, with ``lon`` and ``lat`` in degrees and optionally
            ``elevation`` in metres. Other rows and columns are ignored.

        Returns
        -------
        self
        """
        self._drop_cached()
        self._fit(self._read_for_fit(record, covariates, sample_weight, sites))
        return self

    @available_if(lambda self: self._can_move())
    def at(self, sites: Data) -> Self:
        """Return the fitted generator for other points.

        Parameters
        ----------
        sites : DataFrame
            A row for each point, with ``lon`` and ``lat``, and with ``elevation`` if the gauges
            had it. `site_grid` makes one for a grid.

        Returns
        -------
        generator
            Its ``sample`` gives free weather at the points. Its ``impute`` takes a record of the
            gauges, and gives the weather at the points on those days.
        """
        check_is_fitted(self)
        gauged = self if self.gauged_ is None else self.gauged_
        if gauged.sites_ is None:
            raise ValueError(
                "The generator does not know where its gauges are. Fit it with sites=, a table "
                "with their lon and lat."
            )
        points = read_sites(sites)
        require_within_reach(points, gauged.sites_)
        return gauged._at(points)

    def _can_move(self) -> bool:
        return hasattr(self, "_at")

    @available_if(lambda self: self._can_impute())
    def impute(
        self,
        record: Data,
        method: str = "mean",
        *,
        covariates: Data = None,
        random_state: Seed = None,
    ) -> Data:
        """Fill a record's gaps from the other columns, the days before and after, and the season.

        A generator from `at` gives instead the weather at its points, on the record's days.

        Parameters
        ----------
        record : Series or DataFrame of shape (n_rows, n_columns)
            Dated values at the gauges of the fit, for any period.
        method : {"mean", "draw"}, default="mean"
            The conditional mean is nearest to the truth, but is too smooth, and its rain is never
            0. Draws have dry days and the right variance.
        covariates : Series or DataFrame, optional
            Needed by a `WeatherGenerator` whose covariates are not columns of the record.
        random_state : int, Generator or RandomState, optional
            For the draws.

        Returns
        -------
        DataFrame of shape (n_rows, n_columns)
            The same rows and the generator's columns, with observed values as they were.
        """
        check_is_fitted(self)
        check_choice("method", method, ("mean", "draw"))
        gauged, draw = self.gauged_ or self, method == "draw"
        if gauged is not self and set(gauged.columns_) <= set((frame := as_frame(record)).columns):
            record = frame[gauged.columns_ + [n for n in self.covariate_names_ if n in frame]]
        days, table, line = gauged._read_gaps(record, covariates)
        check_size(3 * len(days) * self.n_features_in_, f"Filling {len(days):,} days")
        found = self._impute(days, as_generator(random_state if draw else 0), draw)
        found = found if line.is_whole else line.gather(found)
        if gauged is self:
            return table.wrap(np.where(np.isnan(table.values), found, table.values))
        return pd.DataFrame(found, table.index, self._columns, copy=False)

    def _can_impute(self) -> bool:
        return hasattr(self, "_impute")

    def _read_gaps(self, data: Data, covariates: Data) -> tuple[Record, Table, Timeline]:
        """Read a record with all its rows, and with its covariates only if they are needed."""
        self._reject_unused(covariates)
        if self._imputes_with_covariates:
            return self._read(data, covariates, keep_empty=True)
        frame = as_frame(data).drop(columns=self.covariate_names_, errors="ignore")
        table = self._read_table(frame)
        table.require_dates("impute")
        line = timeline(table, self.calendar_, keep_empty=True)
        unknown = np.full((len(line), len(self.covariate_names_)), np.nan)
        values, weights = self._values_on(line, table), np.ones(len(line))
        return self._record(line.times, unknown, values, weights, table.names), table, line

    def _moved_to(self, points: Sites) -> Self:
        """Return a shallow copy with the columns of other points, for ``_at`` to fill in.

        It has every variable at every point, with the support of the nearest gauge that has the
        variable, and keeps this generator as ``gauged_``.
        """
        assert self.sites_ is not None
        other, distances = copy.copy(self), points.distances(self.sites_)
        other._drop_cached()
        variables, site = self._variables_and_sites()
        other.columns_, nearest = [], []
        for variable in dict.fromkeys(variables):
            own = np.flatnonzero([name == variable for name in variables])
            nearest += own[distances[:, site[own]].argmin(axis=1)].tolist()
            other.columns_ += [n if variable is None else (variable, n) for n in points.names]
        other.supports_ = [self.supports_[j] for j in nearest]
        other.is_rain_, other.drizzle_ = self.is_rain_[nearest], self.drizzle_[nearest]
        other.sites_, other.gauged_, other.is_series_ = points, self, False
        read_table(Table(np.empty((0, len(nearest))), other._columns), other, reset=True)
        return other

    def _reweighted(self, record: Record) -> Self:
        """Return a copy that is fitted to the same record under other weights."""
        other = copy.copy(self)
        other._weigh_covariate_years(record)
        other._refit(record)
        return other

    def _refitter(self, record: Record) -> Callable[[Array], Self]:
        """Return a function from weights on the fitted record's years to a refitted copy."""
        return partial(_refit_to_years, self, record)

    def _refits(self, n_refits: int | None, random_state: Seed) -> GeneratorRefits:
        return GeneratorRefits(self, n_refits, random_state)

    def _fit_to_replica(self, rng: np.random.Generator) -> "BaseGenerator":
        """Return a new fit to a simulated record with the real one's dates, gaps and covariates."""
        if self.gauged_ is not None:
            return self.gauged_._fit_to_replica(rng)._at(self.sites_)
        seen = self._gaps["seen"]
        times = self.calendar_.at(self._gaps["first"] + np.arange(len(seen)))
        span = TimeSpan(
            times, self.year_start_, np.nan_to_num(self._standardised(self.covariates_))
        )
        values, _ = self._simulate(span, self._warm_up(span, rng), rng)
        replica = Table(np.where(seen, values, np.nan), self._columns, None, times)
        given = self._recorded_covariates(), self._gaps["weights"], self.sites_
        return seeded_clone(self, rng).fit(replica, None, *given)

    def _has_likelihood(self) -> bool:
        return hasattr(self, "_log_density")

    @available_if(lambda self: self._has_likelihood())
    def score_samples(self, record: Data, covariates: Data = None) -> Array:
        """Return the log-density of each row, given the earlier ones.

        Parameters
        ----------
        record : Series or DataFrame of shape (n_rows, n_columns)
            Dated values of the fitted columns, for any period.
        covariates : Series or DataFrame, optional
            Needed if the model was fitted with covariates that are not columns of the record.

        Returns
        -------
        ndarray of shape (n_rows,)
            NaN for a row that is missing, or lacks the earlier days that the model needs.
        """
        record, _, line = self._read(record, covariates)
        return line.gather(self._log_density(record))

    @available_if(lambda self: self._has_likelihood())
    def score(self, record: Data, y: None = None, covariates: Data = None) -> float:
        """Return the mean log-density of the record's days; higher is better.

        Parameters
        ----------
        record : Series or DataFrame of shape (n_rows, n_columns)
            Dated values of the fitted columns, for any period.
        y : None
            Ignored.
        covariates : Series or DataFrame, optional
            Needed if the model was fitted with covariates that are not columns of the record.

        Returns
        -------
        float
            The mean of `score_samples` over the rows that have a score.
        """
        scores = self.score_samples(record, covariates)
        if np.isnan(scores).all():
            raise ValueError("No day of the record can be scored: it needs consecutive values.")
        return float(np.nanmean(scores))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _refit_to_years(generator: BaseGenerator, record: Record, year_weights: Array) -> Any:
    return generator._reweighted(record.reweighted(year_weights))
