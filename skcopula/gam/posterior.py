"""A GAM's posterior: drawing it, and handing its draws to the predictions."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from skcopula._interface.types import Array, Data, Seed
from skcopula.gam.base import BaseGAM, Quantities
from skcopula.gam.data import row_weights
from skcopula.gam.drawn import DrawnPosterior
from skcopula.gam.joint import Part
from skcopula.gam.predictors import Located, locate, make_designs, predictor_sizes
from skcopula.smoothing import Draws, Likelihood, RandomEffect, draw_posterior, spans, weak_prior

_MIXED = 500  # probabilities, scores and quantiles are averaged over so many draws
_DIAGNOSTICS = ("part", "parameter", "term", "quantity", "mean", "sd", "r_hat", "ess")


class Problem(NamedTuple):
    """What a model's posterior is drawn from. `levels` and `units` are as in `weak_prior`."""

    likelihood: Likelihood
    parts: Sequence[Part]
    levels: Array
    units: Array


class SampledGAM(BaseGAM):
    """A GAM whose predictions use draws of its posterior, once it has some."""

    _saved = "draws_ smoothing_draws_ _diagnosed"

    margins_: Any
    draws_: Array
    smoothing_draws_: Array
    _diagnosed: dict[str, Any]

    def sample_posterior(
        self,
        X: Data,
        y: Data,
        sample_weight: Data = None,
        *,
        n_draws: int = 2000,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> Self:
        """Draw the coefficients and the smoothing by MCMC, and predict with those draws.

        From then on, estimates are posterior means, bands are quantiles of the draws, and
        probabilities, scores and samples include the doubt about the coefficients. ``coef_``, the
        criteria and the p-values stay those of the fit. A new ``fit`` forgets the draws.

        Parameters
        ----------
        X, y, sample_weight : array-like
            The data that were given to ``fit``.
        n_draws : int, default=2000
            How many are kept, in ``draws_`` and ``smoothing_draws_``. Chains that fail the checks
            in ``diagnostics_`` are run for longer and thinned; if that does not help, it warns.
        random_state : int, Generator or RandomState, optional
        n_jobs : int, optional
            Threads, which help when there are thousands of rows.
        verbose : bool, default=False
            Show a progress bar.

        Returns
        -------
        self
        """
        frame = self._read(X)
        weights = row_weights(sample_weight, frame)
        problem, kept = self._problem(frame, y, weights)
        models, designs = self._parts, [d for part in problem.parts for d in part.frozen()]
        self._require_fitted_data(X, y, weights)
        drawn = [part.fixed is None for part in problem.parts]
        starts: list[Any] = [
            m.smoothing_ if free else [] for m, free in zip(models, drawn, strict=True)
        ]
        draws = draw_posterior(
            problem.likelihood,
            designs,
            self.coef_,
            weights=weights[kept] / self.inflation_,
            smoothing_start=np.concatenate(starts),
            prior=weak_prior(designs, problem.levels, problem.units),
            n_draws=n_draws,
            random_state=random_state,
            n_jobs=n_jobs,
            verbose=verbose,
        )
        self._keep(draws, spans(list(map(len, starts))))
        draws.warn_unless_converged(
            "Raise n_draws. If that does not help, the model is too flexible for the data: lower "
            "k, or leave out the terms that diagnostics_ shows to be the worst."
        )
        return self

    @property
    def diagnostics_(self) -> pd.DataFrame:
        """The posterior mean, sd, R-hat and effective sample size of everything that was drawn."""
        if not hasattr(self, "_diagnosed"):
            raise AttributeError("diagnostics_ is on the model whose sample_posterior was called.")
        return pd.DataFrame(self._diagnosed)

    @abstractmethod
    def _problem(self, frame: pd.DataFrame, y: Data, weights: Array) -> tuple[Problem, Array]:
        """Return the likelihood and designs of the rows that count, and which rows those are."""

    @property
    def _parts(self) -> Sequence["SampledGAM"]:
        """The models that have predictors of their own, in the order of the coefficients."""
        return [self, *getattr(self, "margins_", ())]

    @property
    def _has_draws(self) -> bool:
        return hasattr(self, "draws_")

    def _require_fitted_data(self, X: Data, y: Data, weights: Array) -> None:
        if not np.isclose(self._total(X, y, weights)[0], self.loglik_, 1e-6, 1e-3):
            raise ValueError(
                "sample_posterior needs the X, y and sample_weight that fit was given, and these "
                "have another likelihood. Pass the same ones, or fit again."
            )

    def _keep(self, draws: Draws, smoothings: list[slice]) -> None:
        """Give each part its draws, and tabulate the diagnostics of all."""
        labels, parts = [], self._parts
        sizes = [sum(predictor_sizes(part.terms_)) for part in parts]
        for part, span, own in zip(parts, spans(sizes), smoothings, strict=True):
            part._forget_draws()
            part.draws_ = draws.coef if part is self else draws.coef[:, span]
            fixed = np.tile(part.smoothing_, (len(draws.coef), 1))
            part.smoothing_draws_ = draws.smoothing[:, own] if own.stop > own.start else fixed
            labels.append(part._labels(own.stop > own.start))
        rows = [row for kind in zip(*labels, strict=True) for group in kind for row in group]
        values = np.hstack([draws.coef, np.log(draws.smoothing)])
        columns = *zip(*rows, strict=True), values.mean(0), values.std(0), draws.r_hat, draws.ess
        self._diagnosed = dict(zip(_DIAGNOSTICS, columns, strict=True))

    def _labels(self, with_smoothing: bool) -> tuple[list[tuple], list[tuple]]:
        """Say what each of this part's coefficients and drawn smoothing parameters is."""
        part, coefs, smoothings = getattr(self, "response_name_", "copula"), [], []
        for name, terms in self.terms_.items():
            coefs.append((part, name, "intercept", "coefficient"))
            for term in terms:
                coefs += [(part, name, repr(term), "coefficient")] * len(term.penalty_)
                smoothings += [(part, name, repr(term), "log smoothing")] * len(term.penalties)
        return coefs, smoothings * with_smoothing

    def _forget_draws(self) -> None:
        for name in set(SampledGAM._saved.split()) & set(vars(self)):
            delattr(self, name)

    def _begin(self, X: Data) -> pd.DataFrame:
        self._forget_draws()
        return super()._begin(X)

    def _as_fitted(self) -> Self:
        """Return the model without its draws."""
        model = copy(self)
        model._forget_draws()
        if len(self._parts) > 1:
            model.margins_ = [part._as_fitted() for part in self._parts[1:]]
        return model

    def _total(self, X: Data, y: Data, sample_weight: Data) -> tuple[float, float]:
        return BaseGAM._total(self._as_fitted() if self._has_draws else self, X, y, sample_weight)

    def _describe_fit(self) -> str:
        text = super()._describe_fit()
        if hasattr(self, "_diagnosed"):
            text += (
                f" Predictions use {len(self.draws_)} draws of the posterior (R-hat up to "
                f"{self._diagnosed['r_hat'].max():.2f}, at least "
                f"{self._diagnosed['ess'].min():.0f} effective); the tables are those of the fit."
            )
        return text

    def _drawn(self, frame: pd.DataFrame, numbers: Any = None, rng: Any = None) -> DrawnPosterior:
        """Return the predictors under the numbered draws, or under all of them."""
        designs = make_designs(self.terms_, frame)
        effects = [
            (list(self.terms_).index(each.parameter), new)
            for each in locate(self.terms_)
            if isinstance(each.term, RandomEffect)
            and (new := self._new_levels(each, each.term.read(frame), rng))
        ]

        def make(numbers: Array) -> Array:
            coef, eta = self.draws_[numbers], np.empty((len(designs), len(numbers), len(frame)))
            for k, span in enumerate(self._spans()):
                eta[k] = (designs[k].matrix @ coef[:, span].T).T
            for k, effect in effects:
                eta[k] += effect(numbers)
            return eta

        numbers = np.arange(len(self.draws_)) if numbers is None else numbers
        return DrawnPosterior(make, numbers, len(frame))

    def _new_levels(self, located: Located, values: tuple, rng: Any = None) -> Callable | None:
        """Return a function that draws the effects of levels that the fit has not seen, if any."""
        unseen = located.term.unseen(values, 1.0) > 0
        if not unseen.any():
            return None
        codes, multipliers = np.zeros(len(unseen), dtype=int), located.term._multipliers(values)
        codes[unseen] = pd.factorize(values[0][unseen])[0]
        # Without a user's generator, the same call gives the same band.
        rng = rng or np.random.default_rng([len(self.coef_), located.span.start])

        def effect(numbers: Array) -> Array:
            sd = self.smoothing_draws_[numbers, located.smoothing, None] ** -0.5
            noise = rng.standard_normal((len(numbers), codes.max() + 1))
            return (sd * noise)[:, codes] * np.where(unseen, multipliers, 0.0)

        return effect

    def _posterior(self, frame: pd.DataFrame) -> Any:
        return self._drawn(frame) if self._has_draws else super()._posterior(frame)

    def _term_band(self, located: Located, values: Any, level: float) -> tuple[Array, Array, Array]:
        if not self._has_draws:
            return super()._term_band(located, values, level)
        basis, is_random = located.term.basis(values), isinstance(located.term, RandomEffect)
        new = self._new_levels(located, values) if is_random else None

        def make(numbers: Array) -> Array:
            return (basis @ self.draws_[numbers, located.span].T).T + (new(numbers) if new else 0)

        drawn = DrawnPosterior(make, np.arange(len(self.draws_)), basis.shape[0])
        return drawn.band(np.asarray, level)

    def _tabulate(
        self, frame: pd.DataFrame, quantities: Quantities, level: float | None
    ) -> pd.DataFrame:
        if level is not None or not self._has_draws:
            return super()._tabulate(frame, quantities, level)
        drawn = self._drawn(frame)
        return pd.DataFrame({name: drawn.mean(f) for name, f in quantities.items()}, frame.index)

    def _average(self, function: Callable[[Array], Array], frame: pd.DataFrame) -> Array:
        """Return a function of the fit's predictors, or its mean over all the draws."""
        if self._has_draws:
            return self._drawn(frame).mean(function)
        return function(self._eta(frame)[:, None])[..., 0, :]

    def _etas(self, frame: pd.DataFrame) -> Iterator[Array]:
        """Yield the fit's predictors, of shape (K, n), or those of some of the draws in turn."""
        if not self._has_draws:
            yield self._eta(frame)
            return
        # Equal strides could visit only a few of the chains.
        numbers = np.random.default_rng(0).permutation(len(self.draws_))[:_MIXED]
        for batch in self._drawn(frame, numbers).batches():
            yield from batch.swapaxes(0, 1)

    def _picks(self, n_samples: int, rng: np.random.Generator) -> Array | None:
        """Choose the draw of the posterior that each sample uses in all its rows."""
        return rng.integers(len(self.draws_), size=n_samples) if self._has_draws else None

    def _eta_of_samples(self, frame: pd.DataFrame, picks: Array, rng: np.random.Generator) -> Array:
        """Return the predictors of every row for the first pick, then for the next, and so on."""
        eta = self._drawn(frame, picks, rng).make(picks)
        return eta.reshape(len(eta), len(picks) * len(frame))
