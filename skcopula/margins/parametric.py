"""Margins from named distributions."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.arguments import check_choice, check_count, column_position
from skcopula._interface.summary import Summary
from skcopula._interface.types import Array, Data, Seed
from skcopula._record.calendar import UNDATED
from skcopula._record.support import how_read
from skcopula._record.table import Table, require_variation
from skcopula._running.deferred import DeferredList
from skcopula._running.memory import check_size
from skcopula._running.seeds import as_generator
from skcopula.distributions import Distribution, MassAtTop, Ordinal, Rounded
from skcopula.distributions.rounded import nearest_whole
from skcopula.margins.base import EDGE, Margin, mass_ends
from skcopula.margins.empirical_column import EmpiricalColumn
from skcopula.margins.empirical_distribution import EmpiricalDistribution
from skcopula.margins.parametric_auto import choose
from skcopula.margins.parametric_column import (
    Candidate,
    ColumnFitter,
    bounded,
    from_origin,
    is_auto,
    is_empirical,
    is_frozen,
    resolve,
    shifted,
)
from skcopula.margins.parametric_report import summarise
from skcopula.margins.parametric_seasons import (
    SeasonalFitter,
    in_season,
    n_seasons,
    recorded_seasons,
    season_of,
)
from skcopula.margins.training import read_training


class ParametricCDF(Margin):
    """Turn each column into probabilities by a fitted distribution, and back.

    Parameters
    ----------
    distribution : str, SciPy distribution, list or dict, default="auto"
        ``"auto"`` takes the lowest AIC among the fits of which the record could be a
        sample, or ``"empirical_gpd"`` if there is none; `results_` says why a fit lost.
        The names are ``"normal"``, ``"skew_normal"``, ``"student"``, ``"logistic"``, ``"gumbel"``,
        ``"gev"``, ``"generalised_logistic"``, ``"pearson3"``, ``"log_pearson3"``,
        ``"exponential"``, ``"gamma"``, ``"log_normal"``, ``"weibull"``, ``"mixed_exponential"``,
        ``"generalised_pareto"``, ``"beta"``, ``"tweedie"``; for counts ``"bernoulli"``,
        ``"poisson"``, ``"negative_binomial"``, ``"binomial"``, ``"zero_inflated_poisson"`` and
        ``"zero_inflated_negative_binomial"``; and ``"ordinal"`` or ``"categorical"`` for the
        probability of each value. ``"empirical"`` takes a column's ranks as `EmpiricalCDF` does,
        and ``"empirical_gpd"`` adds Pareto tails. A SciPy family is fitted, and a frozen one is
        used as given. A list has an entry for each column; a dict has them by name or position,
        and leaves other columns to ``"auto"``.

        A column with a lower bound is fitted as if that bound were zero. A mass on it, such as the
        dry days of rain, makes a positive distribution zero-inflated, and one on the real line
        censored. A fitted distribution is truncated at the bounds, and a mass on the upper one has
        the probability ``p_upper``.
    seasonal : bool, default=False
        Let the parameters follow the year smoothly. The data then needs dates.
    method : {"mle", "moments", "lmoments"}, default="mle"
        Maximum likelihood, the method of moments, or L-moments, which suit short records of
        extremes and cannot be seasonal.

    Attributes
    ----------
    distributions_ : list
        For each column, its distribution's name, or the SciPy object that was given.
    params_ : list of dict
        For each column, its parameters by name. If seasonal, each is an array over the 365 days or
        the 12 months of the year, which is NaN where the record has no values near.
        A positive distribution describes the excess over the column's lower bound. An empirical
        column has the ``least`` and the ``most`` that it recorded.
    std_errors_ : list of dict
        Standard errors of constant maximum-likelihood parameters, and otherwise NaN. They come
        from the observed information, and allow for the memory of dated rows. Uneven relative
        weights count as fewer rows, by Kish's effective sample size.
    logliks_, n_obs_ : list
        Each column's log-likelihood and number of values.
    supports_ : list of Support
        For each column, its bounds and the masses on them.
    calendar_ : Calendar
        That of the record if the model is seasonal, and otherwise one without dates.
    zero_mass_ : ndarray of bool
        Which columns have a mass at zero.
    converged_ : bool

    See Also
    --------
    EmpiricalCDF : Margins from ranks, which assume no shape.
    DistributionalGAM : The same distributions, with parameters that follow covariates.

    Examples
    --------
    >>> from skcopula.datasets import load_fort_collins
    >>> ParametricCDF("gamma").fit(load_fort_collins()["prcp"]).distributions_
    ['zero_inflated_gamma']
    """

    _saved = """
        calendar_ columns_ distributions_ params_ logliks_ n_obs_ converged_
        _least_log_densities _candidates _errors _origins _masses_at_origin
        _extras
    """

    def __init__(self, distribution: Any = "auto", seasonal: bool = False, method: str = "mle"):
        self.distribution = distribution
        self.seasonal = seasonal
        self.method = method

    def fit(self, X: Data, y: None = None, sample_weight: Data = None) -> Self:
        """Fit a distribution to each column, leaving its gaps out.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
        y : None
        sample_weight : array of shape (n_rows,), optional
            Whole weights count as repeated rows. Others are relative, and may have any scale.

        Returns
        -------
        self
        """
        check_choice("method", self.method, ("mle", "moments", "lmoments"))
        check_choice("seasonal", self.seasonal, (False, True))
        if self.seasonal and self.method == "lmoments":
            raise ValueError("L-moments cannot follow the seasons. Use method='mle' or 'moments'.")
        table, weights = read_training(X, self, sample_weight)
        choices = _by_column(self.distribution, table)
        if not all(map(is_frozen, choices)):
            require_variation(table)
        self.supports_, self.calendar_ = table.supports, UNDATED
        seasons = fitter = None
        if self.seasonal:
            self.calendar_ = table.calendar
            seasons = season_of(table, self.calendar_)
            fitter = SeasonalFitter(n_seasons(self.calendar_))
        columns = [
            ColumnFitter(table, j, choice, weights, seasons, fitter)
            for j, choice in enumerate(choices)
        ]
        ranked = [
            choose(column, self.method) if is_auto(column.given) else [column.fit(self.method)]
            for column in columns
        ]
        self.columns_ = None if table.columns is None else table.columns.tolist()
        self._store(columns, ranked)
        return self

    def _store(self, columns: list[ColumnFitter], ranked: list[list[Candidate]]) -> None:
        best = [candidates[0] for candidates in ranked]
        self.distributions_ = [
            fit.distribution.name if isinstance(column.given, str) else column.given
            for fit, column in zip(best, columns, strict=True)
        ]
        self.params_ = list(map(self._named_params, best, columns))
        self.logliks_ = [fit.loglik for fit in best]
        self.n_obs_ = [round(column.all_rows[1].sum()) for column in columns]
        regular = self.method == "mle" and not self.seasonal
        self._errors = DeferredList(map, partial(_named_errors, regular), best, columns)
        self._origins = [
            0.0 if is_empirical(given) else column.origin
            for given, column in zip(self.distributions_, columns, strict=True)
        ]
        self._masses_at_origin = [_has_zero_mass(fit.distribution) for fit in best]
        self._extras = [_extras(fit.distribution) for fit in best]
        self.zero_mass_ = np.equal(self._origins, 0) & self._masses_at_origin
        self.zero_mass_ |= [support.zero_mass for support in self.supports_]
        self.converged_ = all(fit.estimate.converged for fit in best)
        # The support that "auto" chose is a guess, so a value beyond it has a finite score.
        self._least_log_densities = [
            float(np.log(EDGE / np.ptp(column.all_rows[0]))) if is_auto(column.given) else -np.inf
            for column in columns
        ]
        self._candidates = [
            (
                column.name,
                fit.distribution.name,
                fit.estimate.n_params,
                fit.loglik,
                fit.aic,
                fit.problem,
            )
            for column, candidates in zip(columns, ranked, strict=True)
            for fit in candidates
        ]

    def _named_params(self, fit: Candidate, column: ColumnFitter) -> dict[str, Any]:
        if isinstance(fit.distribution, EmpiricalDistribution):
            least, most = fit.distribution.column.values[[0, -1]].tolist()
            return {"least": least, "most": most}
        params = shifted(fit.distribution, fit.estimate.params, column.origin)
        if (seasons := column.all_rows[2]) is not None:
            recorded = recorded_seasons(seasons, n_seasons(self.calendar_))
            params = [np.where(recorded, value, np.nan) for value in params]
        return {p.name: value for p, value in zip(fit.distribution.parameters, params, strict=True)}

    def _was_chosen(self, j: int) -> bool:
        """Tell whether a column's distribution was left to "auto"."""
        return self._least_log_densities[j] > -np.inf

    @property
    def std_errors_(self) -> list[dict[str, float]]:
        """The standard errors of each column's parameters."""
        check_is_fitted(self)
        return [errors for errors, _ in self._errors]

    @property
    def results_(self) -> pd.DataFrame:
        """Every fit that was tried, each column's best first; ``note`` says why one was refused."""
        labels = ["column", "distribution", "n_params", "loglik", "aic", "note"]
        return pd.DataFrame(self._candidates, columns=labels)

    def transform(self, X: Data) -> Data:
        """Return each value's probability: the midpoint of `transform_interval`.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
            With dates, if the model is seasonal.

        Returns
        -------
        DataFrame or array of shape (n_rows, n_columns)
            Probabilities strictly between 0 and 1, and NaN at a gap.
        """
        check_is_fitted(self)
        changing = [
            name
            for name, (distribution, _) in zip(self._names, self._fits, strict=True)
            if distribution.has_mass and distribution.parameters and self.calendar_.dated
        ]
        if changing:
            raise ValueError(
                f"The probability of a mass in column {changing[0]!r} changes with the season, so "
                "one number for each row cannot describe it. Use CopulaPipeline in place of "
                "Pipeline, or call transform_interval."
            )
        return super().transform(X)

    def sample(self, n_samples: int = 1, *, start: Any = None, random_state: Seed = None) -> Data:
        """Draw independent values for each column, in the data's units.

        Parameters
        ----------
        n_samples : int, default=1
        start : str or date, optional
            A seasonal model draws consecutive steps of the record's calendar, or events at their
            rate, from this date on. By default it continues the record.
        random_state : int, Generator or RandomState, optional

        Returns
        -------
        DataFrame or array of shape (n_samples, n_columns)
        """
        check_is_fitted(self)
        shape = (check_count("n_samples", n_samples), self.n_features_in_)
        check_size(shape[0] * (shape[1] + 4), f"{n_samples:,} draws")
        rng, calendar = as_generator(random_state), self.calendar_
        if start is not None and not calendar.dated:
            raise ValueError("start needs seasonal=True; other draws have no dates.")
        times = calendar.path(calendar.first_step(start), n_samples, rng)
        columns = None if self.columns_ is None else pd.Index(self.columns_)
        table = Table(np.zeros(shape), columns, times.index, times)
        draws = self._map(table, lambda d, y, *params: d.sample(rng, len(y), *params))
        return self._typed(self._add_origins(draws), table)

    def summary(self) -> Summary:
        """Return each column's distribution and parameters, and the candidates that lost.

        Returns
        -------
        Summary
            Print it, or show it in a notebook.
        """
        check_is_fitted(self)
        notes = [
            f"The parameters describe the excess over {origin:g}."
            if origin and fit.parameters[0].role != "location" and not isinstance(fit, Ordinal)
            else ""
            for (fit, _), origin in zip(self._fits, self._origins, strict=True)
        ]
        parts = (self._names, self.n_obs_, self.params_, self._errors, notes)
        dates = [str(self.calendar_)] * self.calendar_.dated
        reading = how_read(self._names, self.supports_, *dates)
        return summarise(self.method, reading, self.results_, *parts)

    @property
    def _fits(self) -> list[tuple[Distribution, dict[str, Any]]]:
        """Each column's distribution and parameters, for its values less its origin."""
        fits = []
        for j, (params, origin) in enumerate(zip(self.params_, self._origins, strict=True)):
            distribution = self._distribution(j)
            params = params if distribution.parameters else {}
            values = shifted(distribution, params.values(), -origin)
            fits.append((distribution, dict(zip(params, values, strict=True))))
        return fits

    def _distribution(self, j: int) -> Distribution:
        given, extras, support = self.distributions_[j], self._extras[j], self.supports_[j]
        if is_empirical(given):
            return EmpiricalDistribution(EmpiricalColumn(support=support, **extras), given)
        support = from_origin(support, self._origins[j])
        free = resolve(given, self._masses_at_origin[j], support, extras.get("levels", ()))
        distribution = bounded(free, support, "p_upper" in self.params_[j] and not free.discrete)
        return Rounded(distribution, *mass_ends(support)) if "rounded" in extras else distribution

    @property
    def _names(self) -> list[str]:
        return list(self.get_feature_names_out())

    def _interval(self, table: Table) -> tuple[Array, Array]:
        lower, upper = np.empty((2, *table.values.shape[::-1]))
        for j, (distribution, y, params) in enumerate(self._by_row(table)):
            below, up_to = distribution.interval(y - self._origins[j], *params)
            np.clip(up_to, EDGE, 1 - EDGE, out=upper[j])
            lower[j] = upper[j]
            if distribution.has_mass:
                np.minimum(below, upper[j], out=lower[j], where=below < up_to)
        return lower.T, upper.T

    def _quantile(self, table: Table) -> Array:
        excesses = self._map(table, lambda d, p, *params: d.ppf(p.clip(EDGE, 1 - EDGE), *params))
        return self._add_origins(excesses)

    def _log_density(self, table: Table) -> Array:
        values = self._map(
            replace(table, values=table.values - self._origins),
            lambda d, y, *params: d.logpdf(y, *params),
        )
        return np.maximum(values, self._least_log_densities, out=values)

    def _add_origins(self, values: Array) -> Array:
        """Turn excesses into values, in place. Rounding moves none onto or off a bound."""
        for j, support in enumerate(self.supports_):
            # Whole numbers that are too fine for intervals are still drawn whole.
            if support.dtype and support.whole and self.params_[j]:
                ends = mass_ends(from_origin(support, self._origins[j]))
                values[:, j] = nearest_whole(values[:, j], *ends)
        for j in np.flatnonzero(self._origins).tolist():
            excess, origin, upper = values[:, j], self._origins[j], self.supports_[j].upper
            inside = np.clip(origin + excess, np.nextafter(origin, upper), upper)
            values[:, j] = np.select(
                [excess <= 0, excess >= upper - origin], [origin, upper], inside
            )
        return values

    def _map(self, table: Table, function: Callable[..., Array]) -> Array:
        """Return ``function(distribution, values, *params)`` for each column."""
        return np.array([function(d, y, *params) for d, y, params in self._by_row(table)]).T

    def _by_row(self, table: Table) -> Iterator[tuple[Distribution, Array, list]]:
        """Yield each column's distribution, its values, and the parameters of its rows."""
        seasons = season_of(table, self.calendar_) if self.calendar_.dated else None
        for j, (distribution, named) in enumerate(self._fits):
            y, params = table.values[:, j], in_season(named.values(), seasons)
            if (
                seasons is not None
                and params
                and (unknown := np.isnan(params[0]) > np.isnan(y)).any()
            ):
                raise ValueError(
                    f"Column {self._names[j]!r} was fitted without values at the time of year of "
                    f"the row {table.where(int(unknown.argmax()))}. Fit to whole years, or use "
                    "seasonal=False."
                )
            yield distribution, y, params


def _named_errors(
    regular: bool, fit: Candidate, column: ColumnFitter
) -> tuple[dict[str, float], float]:
    """Return a fit's standard errors, and the most by which memory multiplied a variance."""
    names = [parameter.name for parameter in fit.distribution.parameters]
    errors, inflation = column.standard_errors(fit) if regular else ([np.nan] * len(names), 1.0)
    return dict(zip(names, errors, strict=True)), inflation


def _extras(distribution: Distribution) -> dict[str, Any]:
    """Return what it takes to rebuild a distribution, beside its name, parameters and support."""
    if isinstance(distribution, EmpiricalDistribution):
        column = distribution.column
        return {name: getattr(column, name) for name in ("values", "counts", "tails", "tied")}
    if isinstance(distribution, Ordinal):
        return {"levels": distribution.levels.tolist()}
    return {"rounded": True} if isinstance(distribution, Rounded) else {}


def _has_zero_mass(distribution: Distribution) -> bool:
    if isinstance(distribution, Rounded):
        distribution = distribution.base
    if distribution.discrete or isinstance(distribution, EmpiricalDistribution):
        return distribution.name == "bernoulli"
    if isinstance(distribution, MassAtTop):
        distribution = distribution.base
    return distribution.has_mass and distribution.support[0] >= 0


def _by_column(distribution: Any, table: Table) -> list[Any]:
    """Return what the ``distribution`` parameter asks for in each column."""
    positions = range(len(table.names))
    if isinstance(distribution, Mapping):
        given = {
            column_position(column, table.labels, "distribution"): choice
            for column, choice in distribution.items()
        }
        return [given.get(j, "auto") for j in positions]
    if not isinstance(distribution, list | tuple):
        return [distribution] * len(positions)
    if len(distribution) != len(positions):
        raise ValueError(
            f"distribution must have one entry for each of the columns {table.names}; "
            f"got {len(distribution)}."
        )
    return list(distribution)
