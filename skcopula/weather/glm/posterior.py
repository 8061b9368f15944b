"""The posterior of a rainfall GLM's coefficients, as an ensemble of generators."""

import copy
import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skcopula._interface.types import Array
from skcopula._numerics.linalg import positive_power
from skcopula._running.parallel import run_tasks
from skcopula._running.seeds import spawn_seeds
from skcopula.smoothing import DistributionLikelihood, draw_posterior
from skcopula.weather.base import BaseGenerator
from skcopula.weather.ensemble import BaseEnsemble
from skcopula.weather.glm.estimator import GLMRainfall
from skcopula.weather.glm.regression import parameters_of
from skcopula.weather.glm.site import PARTS, Site, SiteDays
from skcopula.weather.span import Record

_FEWEST_DRAWS = 400  # from which the members are thinned, so that the diagnostics mean something


class PosteriorEnsemble(BaseEnsemble):
    """A `GLMRainfall` with many draws of its coefficients from their posterior.

    Its simulations are those of the posterior predictive distribution: they vary by chance, and
    also as much as the record leaves the coefficients in doubt. It serves wherever a
    `BootstrapEnsemble` does. The coefficients are drawn by MCMC, with the model's weak ridges for
    priors. The choice of terms, the calibration and the dependence between sites stay as fitted.

    Parameters
    ----------
    generator : GLMRainfall
        It is cloned.
    n_estimators : int, default=100
    n_jobs : int, optional
        The number of joblib workers, which share the sites.
    verbose : bool, default=False
        Show a progress bar of the sites.
    random_state : int, Generator or RandomState, optional

    Attributes
    ----------
    estimator_ : GLMRainfall
        The fit to the record as it is.
    estimators_ : list of GLMRainfall
        One for each draw.
    r_hat_, ess_ : float
        The largest split R-hat and the smallest effective sample size of any coefficient.
    converged_ : bool
        Whether those are good enough.

    See Also
    --------
    BootstrapEnsemble : The same for any generator, from random weights on the years.

    Examples
    --------
    >>> from skcopula.datasets import load_fort_collins
    >>> from skcopula.weather import GLMRainfall, PosteriorEnsemble
    >>> rain = load_fort_collins()["prcp"]["1990":]
    >>> ensemble = PosteriorEnsemble(GLMRainfall(), n_estimators=20, random_state=0).fit(rain)
    >>> len(ensemble.estimators_), ensemble.converged_
    (20, True)
    """

    _saved = "r_hat_ ess_ converged_"

    @property
    def _single(self) -> BaseGenerator:
        if not isinstance(self.generator, GLMRainfall):
            raise ValueError(
                f"PosteriorEnsemble takes a GLMRainfall; got {self.generator!r}. BootstrapEnsemble "
                "takes any generator."
            )
        return self.generator

    def _in_short(self) -> tuple[str, str]:
        return "Posterior ensemble", (
            f"{len(self.estimators_)} draws of the coefficients of the model below. R-hat is up to "
            f"{self.r_hat_:.2f}, and each chain's draws are worth at least {self.ess_:.0f}."
        )

    def _fit_members(
        self, generator: Any, record: Record, count: int, rng: np.random.Generator
    ) -> list[BaseGenerator]:
        generator._fit(record)
        sites, seeds = generator._sites, spawn_seeds(rng, len(generator._sites))
        tasks = list(
            zip(sites, generator._site_days(record), [count] * len(sites), seeds, strict=True)
        )
        by_site = list(run_tasks(_draw_site, tasks, self.n_jobs, self.verbose))
        self._judge([drawn for parts in by_site for drawn in parts])
        coefs = [_joined(drawn, count, rng) for drawn in zip(*by_site, strict=True)]
        # The regressions leave out the years' own factors, whose mean the record fixes no better.
        years = np.array([site.fitted["occurrence"]["n_obs"] for site in sites]) / 365.25
        scores = rng.standard_normal((count, len(sites))) @ generator._yearly_root().T
        levels = scores * generator.yearly_sd_ / np.sqrt(years)
        members = []
        for k in range(count):
            own = [
                _with_coefs(site, [part[j][k] for part in coefs], levels[k, j])
                for j, site in enumerate(sites)
            ]
            members.append(member := copy.copy(generator))
            member._drop_cached()
            member.site_fits_ = own
        return members

    def _judge(self, drawn: list["_Drawn"]) -> None:
        self.r_hat_, self.ess_ = max(d.r_hat for d in drawn), min(d.ess for d in drawn)
        self.converged_ = all(d.converged for d in drawn)
        if not self.converged_:
            warnings.warn(
                f"The chains have not converged: R-hat is up to {self.r_hat_:.2f}. Use fewer "
                "harmonics, a larger penalty, or BootstrapEnsemble.",
                ConvergenceWarning,
                stacklevel=4,
            )


class _Drawn(NamedTuple):
    """The draws of one regression, and its residual on each day of the record; 0 without one."""

    names: list[str]
    coef: Array
    residuals: Array
    r_hat: float
    ess: float
    converged: bool


def _draw_site(task: tuple[Site, SiteDays, int, int]) -> list[_Drawn]:
    site, days, count, seed = task
    found, seeds = [], spawn_seeds(seed, len(PARTS))
    for (part, (regression, terms, rows)), own in zip(
        site.regressions(days).items(), seeds, strict=True
    ):
        fit, likelihood = (
            site.fitted[part],
            DistributionLikelihood(regression.distribution, regression.y),
        )
        names, designs = regression.designs(regression.kept(terms, fit))
        start = np.array([fit["coef"][name] for name in names])
        draws = draw_posterior(
            likelihood,
            designs,
            start,
            weights=regression.weights,
            n_draws=max(count, _FEWEST_DRAWS),
            random_state=own,
        )
        mean = parameters_of(regression.distribution, regression.column, fit["coef"])[0]
        residuals = np.zeros(len(days.record))
        residuals[rows] = regression.y / mean - 1 if part == "amount" else regression.y - mean
        diagnostics = float(draws.r_hat.max()), float(draws.ess.min()), draws.converged
        found.append(_Drawn(names, draws.coef, residuals, *diagnostics))
    return found


def _joined(
    sites: tuple[_Drawn, ...], n_kept: int, rng: np.random.Generator
) -> list[list[dict[str, float]]]:
    """Return some of each site's draws of one regression, paired so that the sites err together.

    Neighbours saw the same weather, so their estimates are correlated as their residuals are. Each
    site's draws are split into uncorrelated parts, one for each coefficient, and each part is put
    in the order of scores with that correlation (Iman and Conover's method).
    """
    count, coefs = len(sites[0].coef), [site.coef for site in sites]
    if len(sites) > 1:
        root = positive_power(np.corrcoef([site.residuals for site in sites]), 0.5)
        names = dict.fromkeys(name for site in sites for name in site.names)
        scores = {name: rng.standard_normal((count, len(sites))) @ root for name in names}
        for j, site in enumerate(sites):
            centre, spread = site.coef.mean(axis=0), site.coef.std(axis=0)
            standard = (site.coef - centre) / spread
            correlation = standard.T @ standard / count
            parts = np.sort(standard @ positive_power(correlation, -0.5), axis=0)
            ranks = (
                np.column_stack([scores[name][:, j] for name in site.names]).argsort(0).argsort(0)
            )
            mixed = np.take_along_axis(parts, ranks, 0) @ positive_power(correlation, 0.5)
            coefs[j] = centre + spread * mixed
    kept = np.linspace(0, count - 1, n_kept).round().astype(int)
    return [
        [dict(zip(site.names, row, strict=True)) for row in coef[kept].tolist()]
        for site, coef in zip(sites, coefs, strict=True)
    ]


def _with_coefs(site: Site, coefs: list[dict[str, float]], level: float) -> dict[str, Any]:
    """Return a site's plain values with other coefficients, and its log amounts raised."""
    coefs[1]["intercept"] += float(level)
    fits = {
        part: site.fitted[part] | {"coef": coef} for part, coef in zip(PARTS, coefs, strict=True)
    }
    return site.fitted | fits
