"""Parameter uncertainty for any generator."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, reduce
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.arguments import check_count
from skcopula._interface.summary import Summary
from skcopula._interface.types import Array, Data, Seed
from skcopula._running.parallel import run_tasks
from skcopula._running.seeds import as_generator
from skcopula.weather.base import BaseGenerator
from skcopula.weather.protocols import layout_names
from skcopula.weather.refits import seeded_clone
from skcopula.weather.seasons import split_years
from skcopula.weather.sites import Sites
from skcopula.weather.span import Record, TimeSpan

_FEWEST_YEARS = 4


class BaseEnsemble(BaseGenerator):
    """Many fits of one generator, which take turns. A subclass says how they are made."""

    _saved = "estimators_ estimator_ _simulates_any_step"

    _warm_up_years = 0  # each refit warms up when its turn comes

    def __init__(
        self,
        generator: BaseGenerator,
        n_estimators: int = 100,
        *,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.generator = generator
        self.n_estimators = n_estimators
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def fit(
        self,
        record: Data,
        y: None = None,
        covariates: Data = None,
        sample_weight: Data = None,
        sites: Data = None,
    ) -> Self:
        """Fit the generator to a record, and then the ensemble's members.

        Parameters
        ----------
        record, y, covariates, sample_weight, sites
            As in the generator's own ``fit``, such as `GLMRainfall.fit`.

        Returns
        -------
        self
        """
        rng = as_generator(self.random_state)
        generator = seeded_clone(self._single, rng)
        n_estimators = check_count("n_estimators", self.n_estimators)
        self._drop_cached()
        record = generator._read_for_fit(record, covariates, sample_weight, sites)
        self.estimators_ = self._fit_members(generator, record, n_estimators, rng)
        self.estimator_ = generator
        for name in [*layout_names(), "_simulates_any_step"]:
            self.__dict__.pop(name, None)
            if hasattr(generator, name):
                setattr(self, name, getattr(generator, name))
        return self

    def summary(self) -> Summary:
        """Report the ensemble, and the fit to the record as it is.

        Returns
        -------
        Summary
            It prints as text, and renders as tables in a notebook.
        """
        check_is_fitted(self)
        return Summary(*self._in_short(), self.estimator_.summary())

    def _in_short(self) -> tuple[str, str]:
        """Return the summary's title and first sentence."""
        raise NotImplementedError

    def _fit_members(
        self, generator: Any, record: Record, count: int, rng: np.random.Generator
    ) -> list[BaseGenerator]:
        """Fit the generator to the record that it has read, and return the members."""
        raise NotImplementedError

    @property
    def _single(self) -> BaseGenerator:
        if not isinstance(self.generator, BaseGenerator) or isinstance(
            self.generator, BaseEnsemble
        ):
            raise ValueError(
                f"generator must be one generator, such as GLMRainfall(); got {self.generator!r}."
            )
        return self.generator

    @property
    def _members(self) -> list[BaseGenerator]:
        return self.estimators_

    @property
    def _wet_threshold(self) -> float:
        return self._single._wet_threshold

    @property
    def _gives_amounts(self) -> bool:
        return self._single._gives_amounts

    def _rain_among_variables(self, record: Data) -> Array | None:
        return self._single._rain_among_variables(record)

    def _variables_and_sites(self) -> tuple[list[Any], Array]:
        return self.estimator_._variables_and_sites()

    @cached_property
    def _n_recorded_years(self) -> int:
        return len(split_years(self._recorded_times(), self.year_start_)[0])

    def _simulate(self, span: TimeSpan, state: Any, rng: np.random.Generator) -> tuple[Array, Any]:
        years, counts = span.years
        state = state or _Turn(rng.permutation(len(self.estimators_)), years[0])
        turns = (years - state.first_year) // (self._n_recorded_years + 1)
        pieces, end = [], 0
        for turn in np.unique(turns):
            piece = span[end : (end := end + counts[turns == turn].sum())]
            member = self.estimators_[state.order[turn % len(state.order)]]
            inner = state.inner if turn == state.number else member._warm_up(piece, rng)
            values, inner = member._simulate(piece, inner, rng)
            state = replace(state, number=turn, inner=inner)
            pieces.append(values)
        return np.concatenate(pieces), state

    def _states_after(self, record: Record) -> Callable[[np.random.Generator], Any]:
        """Give each path one refit, which reads the history when it is first drawn."""
        following = record.times.calendar.at(record.times.steps[-1:] + 1)
        year = split_years(following, self.year_start_)[0][0]
        states_of = cache(lambda number: self.estimators_[number]._states_after(record))

        def draw(rng: np.random.Generator) -> _Turn:
            order = rng.permutation(len(self.estimators_))
            return _Turn(order, year, 0, states_of(order[0])(rng))

        return draw

    def _fit_to_replica(self, rng: np.random.Generator) -> BaseGenerator:
        return self.estimator_._fit_to_replica(rng)

    def _can_move(self) -> bool:
        return isinstance(self.generator, BaseGenerator) and self.generator._can_move()

    def _at(self, sites: Sites) -> Self:
        other = self._moved_to(sites)
        other.estimator_ = self.estimator_._at(sites)
        other.estimators_ = [member._at(sites) for member in self.estimators_]
        return other

    def _can_impute(self) -> bool:
        return isinstance(self.generator, BaseGenerator) and self.generator._can_impute()

    @property
    def _imputes_with_covariates(self) -> bool:  # type: ignore[override]
        return self.estimator_._imputes_with_covariates

    def _impute(self, record: Record, rng: np.random.Generator, draw: bool) -> Array:
        """Take a draw from one of the refits, and the mean from the fit itself."""
        member = self.estimators_[rng.integers(len(self.estimators_))] if draw else self.estimator_
        return member._impute(record, rng, draw)

    def _has_likelihood(self) -> bool:
        generator = getattr(self, "estimator_", self.generator)  # one at other points has none
        return isinstance(generator, BaseGenerator) and generator._has_likelihood()

    def _log_density(self, record: Record) -> Array:
        densities = (member._log_density(record) for member in self.estimators_)
        with np.errstate(invalid="ignore"):  # gaps are NaN
            return reduce(np.logaddexp, densities) - np.log(len(self.estimators_))


class BootstrapEnsemble(BaseEnsemble):
    """A generator refitted many times, each time with random weights on the record's years.

    The weights are those of a Bayesian bootstrap, so no year is ever left out. Years begin at the
    driest time, so no wet season is cut in two. A simulation moves on to another refit each time
    that it has run for as long as the record.

    Parameters
    ----------
    generator : generator
        Any generator of `skcopula.weather`. It is cloned.
    n_estimators : int, default=100
    n_jobs : int, optional
        The number of joblib workers.
    verbose : bool, default=False
        Show a progress bar of the refits.
    random_state : int, Generator or RandomState, optional

    Attributes
    ----------
    estimator_ : generator
        The fit to the record as it is.
    estimators_ : list of generator
        The refits, each a whole generator.

    See Also
    --------
    PosteriorEnsemble : Draws from the posterior of a `GLMRainfall` instead.
    skcopula.insurance.price : Uses an ensemble to carry this uncertainty into a price.

    Examples
    --------
    >>> from skcopula.datasets import load_fort_collins
    >>> from skcopula.weather import BootstrapEnsemble, GLMRainfall
    >>> rain = load_fort_collins()["prcp"]["1980":]
    >>> ensemble = BootstrapEnsemble(GLMRainfall(), n_estimators=5, random_state=0).fit(rain)
    >>> [len(refit.sample(1, random_state=0)) for refit in ensemble.estimators_]
    [366, 366, 366, 366, 366]
    """

    def _in_short(self) -> tuple[str, str]:
        return "Bootstrap ensemble", (
            f"{len(self.estimators_)} refits of the model below, with random weights on the years."
        )

    def _fit_members(
        self, generator: Any, record: Record, count: int, rng: np.random.Generator
    ) -> list[BaseGenerator]:
        year_weights = _year_weights(record, count, rng)
        generator._fit(record)
        return list(run_tasks(generator._refitter(record), year_weights, self.n_jobs, self.verbose))


@dataclass(frozen=True)
class _Turn:
    """The order of the refits in a simulation, the one now in use, and that one's state."""

    order: Array
    first_year: int
    number: int = -1
    inner: Any = None


def _year_weights(record: Record, n_draws: int, rng: np.random.Generator) -> Array:
    """Return draws of a weight for each year, under which the days' total weight is unchanged."""
    observed = ~np.isnan(record.values).all(axis=1)
    sizes = np.bincount(record.year - record.year[0], record.weights * observed)
    n_years = sizes.sum() ** 2 / (sizes**2).sum()
    if n_years < _FEWEST_YEARS:
        raise ValueError(
            f"The record has about {n_years:.0f} years with data, and a bootstrap of whole years "
            f"needs at least {_FEWEST_YEARS}. Use a longer record, or the generator alone."
        )
    # With this shape, rather than the usual 1, the variance of a mean is unbiased in few years.
    weights = rng.standard_gamma(1 - 2 / n_years, (n_draws, len(sizes)))
    return weights * sizes.sum() / (weights @ sizes)[:, None]
