"""Daily rain driven by a chain of hidden weather states."""

import warnings
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from skcopula._interface.arguments import check_amount, check_choice, check_count
from skcopula._interface.summary import Summary
from skcopula._interface.types import Array, Seed
from skcopula._running.parallel import run_tasks
from skcopula._running.seeds import spawn_seeds
from skcopula.weather.calibration.amounts import AmountFactorsMixin, Totals
from skcopula.weather.calibration.pilot import Pilot
from skcopula.weather.gauges_only import GaugesOnlyMixin
from skcopula.weather.glm.pairs import Pairs
from skcopula.weather.hmm.em import EMProgress, Inference
from skcopula.weather.hmm.history import states_after
from skcopula.weather.hmm.reader import StateReader
from skcopula.weather.hmm.report import summarise, tabulate, warn_of_weaknesses
from skcopula.weather.hmm.search import Search, criteria, year_folds
from skcopula.weather.hmm.simulation import Simulator
from skcopula.weather.requirements import require_overlap
from skcopula.weather.span import Record, TimeSpan

_N_COMPONENTS = {None: 0, "exponential": 1, "gamma": 1, "mixed_exponential": 2}
_DAYS_TO_CALL_A_MONTH_RAINLESS = 84
_DAYS_TO_CALIBRATE = 3 * 365


class HMMRainfall(GaugesOnlyMixin, AmountFactorsMixin, StateReader):
    """Hidden Markov model of daily rain at one site or many.

    Each day is in one of a few unobserved weather states. A state gives every site a probability
    of rain and a distribution of its amount. The moves between states follow multinomial logits in
    the season and the covariates. Within a state, Gaussian fields tie the sites together.

    The fields act in `sample` and `forecast`. The likelihood, and so `score`, `predict` and the
    choice of states, takes the sites as independent within a state: it is the exact density of
    what ``dependent_sites=False, calibrate=False`` simulates.

    Parameters
    ----------
    n_states : int, "bic" or "cv", default=4
        The number of states, or how to choose it: by BIC, or by the likelihood of whole years
        held out in five folds.
    amounts : {"mixed_exponential", "gamma", "exponential"} or None, default="mixed_exponential"
        None models occurrence alone, and simulates 1 for a wet day.
    harmonics : int, default=4
        Annual harmonics. 0, without covariates, is the homogeneous model.
    order : {1, 2}, default=1
        With 2, the moves also depend on the state of the day before.
    dependent_sites : bool, default=True
        Whether sites depend on each other within a state, so that their wet days and their amounts
        correlate as recorded. Each site's own rain is the same either way.
    varying_emissions : bool, default=False
        Let the season and the covariates also change each state's rain, not only its frequency.
    autoregressive : bool, default=False
        Let each site's rain depend on whether it was wet there yesterday.
    calibrate : bool, default=True
        Whether factors on a seasonal model's simulated amounts supply what a few states lack: the
        record's mean, monthly means within a standard error, and variance between years. They
        are no part of the likelihood.
    threshold : float, default=0.0
        A day is wet above this much rain, in the record's unit. Less is simulated as 0.
    penalty : float, default=0.1
        Ridge penalty on all coefficients but the constants. It keeps them finite in seasons that
        a state never visits. 0 is plain maximum likelihood.
    max_states : int, default=6
        The most states that "bic" and "cv" try.
    n_init : int, default=5
        Random starts of EM.
    max_iter : int, default=500
        Iterations for each start; one is three accelerated steps of EM.
    tol : float, default=3e-7
        EM stops when an iteration gains less log-likelihood than this for each day.
    n_jobs : int, optional
        Workers that share the numbers of states to try.
    verbose : bool, default=False
        Show a progress bar.
    random_state : int, Generator, RandomState or None, default=0
        Seeds the starts.

    Attributes
    ----------
    n_states_ : int
        The states are numbered from dry to wet, by their mean rain.
    wet_probability_, mean_amount_ : ndarray of shape (n_states, n_sites)
        The share of wet days in each state, and their mean rain, over the record.
    transition_matrix_ : ndarray of shape (n_states, n_states)
        The probability of moving from the row's state to the column's, over the record.
    state_frequency_ : ndarray of shape (12, n_states)
        The share of each month's days in each state.
    coef_ : dict of ndarray
        The parameters: "initial" (probabilities on the record's first day), "transition" (from,
        to, term: log-odds against staying), "earlier" (from, to, state before: added to them if
        ``order=2``), "wet" (state, site, term: log-odds), "amount" (state, site, component, term:
        log of the mean), "log_shape" (state, site, component) and "mixing" (state, site: log-odds
        of the first component). The terms are a constant, the cosine and sine of each harmonic,
        the standardised covariates and yesterday's wetness, where used.
    field_correlations_ : ndarray of shape (n_fields, n_sites, n_sites) or None
        Within a state: of the field for wet days, and of that for amounts if they are modelled.
    rainless_months_ : ndarray of shape (12, n_sites)
        Calendar months that a seasonal model keeps dry, since the record never has rain in them.
    monthly_factors_ : ndarray of shape (n_sites, 12)
    yearly_sd_ : ndarray of shape (n_sites,)
        The standard deviation of the yearly factor's logarithm.
    loglik_, aic_, bic_ : float
    n_parameters_, n_obs_, n_iter_ : int
    history_ : ndarray
        The log-likelihood less the penalty at each iteration of the best start.
    converged_ : bool

    See Also
    --------
    GLMRainfall : Daily rain from regressions; the usual first choice.
    check_simulation : Compare simulations with the record.

    References
    ----------
    "Rainfall Modeling and Simulation", a report on rainfall models for index insurance,
    section 2.2.

    Examples
    --------
    >>> from skcopula.datasets import load_fort_collins
    >>> from skcopula.weather import HMMRainfall
    >>> rain = load_fort_collins()["prcp"]["1980":]
    >>> model = HMMRainfall(n_states=2, harmonics=1).fit(rain)
    >>> model.predict_proba(rain["1999":]).shape
    (365, 2)
    """

    _saved = """
        wet_fraction_ rainless_months_ candidates_ coef_ n_states_ wet_probability_ mean_amount_
        transition_matrix_ state_frequency_ loglik_ n_obs_ n_parameters_ aic_ bic_ history_ n_iter_
        converged_ field_correlations_
    """

    def __init__(
        self,
        n_states: int | str = 4,
        *,
        amounts: str | None = "mixed_exponential",
        harmonics: int = 4,
        order: int = 1,
        dependent_sites: bool = True,
        varying_emissions: bool = False,
        autoregressive: bool = False,
        calibrate: bool = True,
        threshold: float = 0.0,
        penalty: float = 0.1,
        max_states: int = 6,
        n_init: int = 5,
        max_iter: int = 500,
        tol: float = 3e-7,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Seed = 0,
    ) -> None:
        self.n_states = n_states
        self.amounts = amounts
        self.harmonics = harmonics
        self.order = order
        self.dependent_sites = dependent_sites
        self.varying_emissions = varying_emissions
        self.autoregressive = autoregressive
        self.calibrate = calibrate
        self.threshold = threshold
        self.penalty = penalty
        self.max_states = max_states
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    @property
    def _wet_threshold(self) -> float:
        return self.threshold

    @property
    def _gives_amounts(self) -> bool:
        return self.amounts is not None

    def _fit(self, record: Record) -> None:
        search, sizes = self._search(), self._sizes()
        observed = self._note_climate(record)
        require_overlap(record)
        days, folds = self._days(record), []
        if self.n_states == "cv":
            folds = [(self._days(record, fold), fold) for fold in year_folds(record.year, observed)]
        task = partial(search.try_size, days, folds, record.weights[observed].sum())
        runs, rows = zip(*run_tasks(task, sizes, self.n_jobs, self.verbose), strict=True)
        best = int(np.argmin([-row["cv_loglik"] if folds else row["bic"] for row in rows]))
        self.candidates_ = list(rows)
        self._adopt(runs[best], search, record, observed)
        warn_of_weaknesses(Inference(self._model, days), record, observed, self.harmonics > 0)
        self._tie_sites(Pilot(record))

        self._reset_factors(self.n_features_in_)
        if self.calibrate and self.harmonics and self.amounts and self.n_obs_ >= _DAYS_TO_CALIBRATE:
            self._calibrate(Pilot(record))

    def _refit(self, record: Record) -> None:
        search, observed = self._search(), self._note_climate(record)
        start = self._model._replace(initial=np.nanmean(self.state_frequency_, axis=0))
        self._adopt(search.run_from(start, self._days(record), 10), search, record, observed)
        self._tie_sites(Pilot(record, refit=True))
        if self._calibrated:
            self._calibrate(Pilot(record, refit=True))

    def _search(self) -> Search:
        check_choice("amounts", self.amounts, _N_COMPONENTS)
        check_count("harmonics", self.harmonics, 0)
        check_choice("order", self.order, (1, 2))
        for name in ("dependent_sites", "varying_emissions", "autoregressive", "calibrate"):
            check_choice(name, getattr(self, name), (False, True))
        for name in ("threshold", "penalty", "tol"):
            check_amount(name, getattr(self, name))
        limits = check_count("n_init", self.n_init), check_count("max_iter", self.max_iter)
        seed = spawn_seeds(self.random_state, 1)[0]
        amounts = _N_COMPONENTS[self.amounts], self.amounts == "gamma"
        return Search(*amounts, *limits, self.tol, seed, self.order)

    def _sizes(self) -> list[int]:
        if not isinstance(self.n_states, str):
            return [check_count("n_states", self.n_states)]
        check_choice("n_states, if not a number,", self.n_states, ("bic", "cv"))
        return list(range(1, check_count("max_states", self.max_states) + 1))

    def _note_climate(self, record: Record) -> Array:
        """Note the wet fractions and the rainless months, and return the observed days."""
        excess, in_month = self._excess(record), np.eye(12)[:, record.month]
        n_days, n_wet = in_month @ ~np.isnan(excess), in_month @ (excess > 0)
        if not n_wet.any(axis=0).all():
            name = record.names[n_wet.any(axis=0).argmin()]
            raise ValueError(
                f"Column {name!r} has no day above threshold={self.threshold:g}. Lower the "
                "threshold, or leave the column out."
            )
        self.wet_fraction_ = n_wet.sum(axis=0) / np.maximum(n_days.sum(axis=0), 1)
        rainless = (n_wet == 0) & (n_days >= _DAYS_TO_CALL_A_MONTH_RAINLESS)
        self.rainless_months_ = rainless & (self.harmonics > 0)
        return np.isfinite(excess).sum(axis=1) > 0

    def _adopt(self, run: EMProgress, search: Search, record: Record, observed: Array) -> None:
        """Set the fitted attributes, with the states ordered from dry to wet."""
        found = run.inference
        tables = tabulate(found, record, self._excess(record), record.values if self.amounts else 1)
        self._model = found.model.reordered(tables.order)
        self.coef_, self.n_states_ = self._model._asdict(), len(tables.order)
        self.wet_probability_, self.mean_amount_ = tables.wet_probability, tables.mean_amount
        self.transition_matrix_, self.state_frequency_ = tables.transitions, tables.frequency

        self.loglik_, self.n_obs_ = found.loglik, int(observed.sum())
        self.n_parameters_ = search.n_parameters(found.model)
        n_obs = record.weights[observed].sum()
        self.aic_, self.bic_ = criteria(self.loglik_, self.n_parameters_, n_obs)
        self.history_, self.n_iter_ = np.array(run.history), len(run.history) - 1
        self.converged_ = run.converged
        if not run.converged:
            message = f"EM was still climbing after max_iter={self.max_iter}. Raise max_iter."
            warnings.warn(message, ConvergenceWarning, stacklevel=4)

    @cached_property
    def _simulator(self) -> Simulator:
        return self._simulator_with(self.field_correlations_)

    def _simulator_with(self, fields: Array | None) -> Simulator:
        settings = self.harmonics, bool(self.varying_emissions), self.rainless_months_
        return Simulator(self._model, *settings, fields)

    def _tie_sites(self, pilot: Pilot) -> None:
        self._simulator = self._simulator_with(None)
        if self.dependent_sites and self.n_features_in_ > 1:
            excess = self._excess(pilot.record)
            pairs = Pairs(pilot.record, excess, self.sites_)
            targets = [pairs.correlation(x) for x in (np.sign(excess), excess)]
            self._simulator = self._simulator.matched(pilot, np.array(targets))
        self.field_correlations_ = self._simulator.fields

    def _simulate(self, span: TimeSpan, state: Any, rng: np.random.Generator) -> tuple[Array, Any]:
        chain, year = state or (None, None)
        rain, chain = self._simulator.draw(span, chain, rng)
        if self._calibrated:
            year = self._apply_factors(rain.T, span, year, rng)
        if self.threshold and self.amounts:
            rain[rain > 0] += self.threshold
        return rain, (chain, year)

    def _states_after(self, record: Record) -> Callable[[np.random.Generator], Any]:
        return states_after(self, record)

    @property
    def _calibrated(self) -> bool:
        return bool(self.yearly_sd_.any() or (self.monthly_factors_ != 1).any())

    def _calibrate(self, pilot: Pilot) -> None:
        totals = Totals(pilot.record, self._excess(pilot.record))
        runs = pilot.runs("amounts", self._simulator.draw, self.n_features_in_)
        sums = np.array([totals.of(rain.T) for rain in runs])
        self._size_factors(pilot, totals, sums, n_errors=1.0)

    @property
    def results_(self) -> pd.DataFrame:
        """The numbers of states that were tried, with their likelihoods and criteria."""
        return pd.DataFrame(self.candidates_).set_index("n_states")

    def summary(self) -> Summary:
        """Report the states, the moves between them and the fit.

        Returns
        -------
        Summary
            It prints as text, and renders as tables in a notebook.
        """
        check_is_fitted(self)
        return summarise(self)
