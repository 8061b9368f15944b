"""The candidates for a pair's copula: which are asked for, and which fits best."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from skcopula._interface.arguments import check_choice
from skcopula._interface.types import Array
from skcopula.copulas.fitting import FINE, ROUGH, CopulaFit, fit_copula, refit
from skcopula.copulas.nonparametric_fit import fit_grid
from skcopula.copulas.observed import Sample
from skcopula.copulas.screening import Guess, Key, guess_fits
from skcopula.copulas.tau_inversion import TauInversion, can_invert_tau
from skcopula.families import FAMILIES, ROTATIONS, Copula, Family, get_family

DEFAULT_FAMILIES = ("gaussian", "student", "clayton", "gumbel", "frank", "bb1", "bb7", "bb8")

# In units of log-likelihood, for searches in which only the winner matters.
_FIRST_PASS = 0.02  # the tolerance of the first fits
_CLOSE = 0.5  # candidates within this of the best are refined with it
_CEILING_MARGIN = 0.25


class Nonparametric:
    """Stands for the nonparametric copula in a list of families."""

    name = "nonparametric"
    parameters = ()

    def rotations(self, sign: int = 0) -> tuple[int, ...]:
        """Return no rotation but 0, since the fit can take any shape."""
        return (0,)


NONPARAMETRIC = Nonparametric()

Candidate = tuple[Family | Nonparametric, int]
Request = tuple[Family | Nonparametric, int | None]  # a family, and its rotation if that is fixed


def read_families(families: Any, method: str = "mle") -> list[Request]:
    """Check a ``families`` parameter: names, (name, rotation) pairs, or "all"."""
    check_choice("method", method, ("mle", "itau"))
    if isinstance(families, str):
        families = list(FAMILIES) if families == "all" else [families]
    requests = [_read_entry(entry) for entry in families] if isinstance(families, Iterable) else []
    if not requests:
        raise ValueError(
            f'families must be "all", or hold names or (name, rotation) pairs; got {families!r}.'
        )
    usable = [
        (family, rotation)
        for family, rotation in requests
        if method == "mle" or (isinstance(family, Family) and can_invert_tau(family))
    ]
    if not usable:
        raise ValueError(
            f"Kendall's tau alone cannot fix the parameters of the {requests[0][0].name} copula. "
            'Use method="mle".'
        )
    return usable


def _read_entry(entry: Any) -> Request:
    name, rotation = (
        entry if isinstance(entry, tuple | list) and len(entry) == 2 else (entry, "auto")
    )
    check_choice("rotation", rotation, ("auto", *ROTATIONS))
    check_choice("family", name, (*FAMILIES, NONPARAMETRIC.name))
    if name == NONPARAMETRIC.name:
        return NONPARAMETRIC, 0
    return get_family(name), None if rotation == "auto" else int(rotation)


def read_copula(family: str, rotation: int, params: Mapping[str, float]) -> Copula:
    """Check a family, a rotation and parameters that a user gives."""
    check_choice("rotation", rotation, ROTATIONS)
    found = get_family(family)
    names = [parameter.name for parameter in found.parameters]
    if set(params) != set(names):
        raise ValueError(f"The {family} copula takes the parameters {names}; got {list(params)}.")
    values = tuple(one.check(params[one.name], family) for one in found.parameters)
    return Copula(found, int(rotation), values)


def list_candidates(requests: list[Request], sign: int) -> list[Candidate]:
    """Fill in the rotations that can give dependence of a sign; 0 stands for either."""
    candidates = (
        (family, rotation)
        for family, fixed in requests
        for rotation in (family.rotations(sign) if fixed is None else (fixed,))
    )
    return list(dict.fromkeys(candidates))


def select_copula(
    sample: Sample,
    requests: list[Request],
    criterion: str = "aic",
    method: str = "mle",
    *,
    splits: Iterable[tuple[Array, Array]] | None = None,
    winner_only: bool = False,
    guesses: dict[Key, Guess | None] | None = None,
) -> list[CopulaFit]:
    """Fit the candidates to a sample and rank them.

    Parameters
    ----------
    sample : Sample
    requests : list
        From `read_families`.
    criterion : {"aic", "bic", "cv"}, default="aic"
    method : {"mle", "itau"}, default="mle"
    splits : iterable of (train, test) row numbers, optional
        For "cv". The default is five blocks of consecutive rows.
    winner_only : bool, default=False
        If true, candidates that cannot win are left out and all fits are less precise. That is
        enough for the many pairs of a vine or a seasonal copula.
    guesses : dict, optional
        The result of `guess_fits` for this sample, if it is known already.

    Returns
    -------
    list of CopulaFit
        Best first.
    """
    hopeless = {key for key, guess in (guesses or {}).items() if guess is None}
    candidates = list_candidates(requests, sample.sign)
    candidates = [one for one in candidates if (one[0].name, one[1]) not in hopeless]
    candidates.sort(key=lambda candidate: len(candidate[0].parameters))
    held_out = _held_out_logliks(sample, candidates, splits, method) if criterion == "cv" else {}
    if held_out and winner_only:
        candidates = [max(candidates, key=lambda one: held_out[one[0].name, one[1]])]
    charge = charge_per_parameter(criterion, sample.total_weight)

    def merit(fit: CopulaFit) -> float:
        if held_out:
            return held_out[fit.copula.name, fit.copula.rotation]
        return fit.loglik - charge * fit.copula.n_params

    if guesses is None:
        guesses = guess_fits([sample], [candidates])[0] if method == "mle" else {}
    favourite = None if held_out else _favourite(guesses, charge)
    # Independence and the favourite go first, since they show which others cannot win.
    candidates.sort(key=lambda one: (one[0].name, one[1]) != favourite and bool(one[0].parameters))

    # Candidates are fitted to a first tolerance, and those that may win again to a final one.
    first, final = (_FIRST_PASS, ROUGH) if winner_only else (ROUGH, FINE)
    if len(candidates) == 1 or method == "itau":
        first = final
    fit, best, finished = _fitter(sample, method, first), -np.inf, set()
    fits: dict[Key, CopulaFit] = {}
    for family, rotation in candidates:
        key = family.name, rotation
        guess, tolerance = guesses.get(key), first
        if guess:  # it is within `ROUGH` of its peak at no further cost
            tolerance = final if key == favourite else ROUGH
        if winner_only:
            ceiling = guess.ceiling(sample) if guess else _loglik_ceiling(*key, fits)
            if ceiling - charge * len(family.parameters) < best:
                continue
        fits[key] = guess.fit(sample, tolerance) if guess else fit(family, rotation)
        best = max(best, merit(fits[key]))
        if tolerance == final:
            finished.add(fits[key])
    ranked = sorted(fits.values(), key=merit, reverse=True)
    n_close = sum(merit(one) >= best - _CLOSE for one in ranked) if winner_only else 1
    refined = (one if one in finished else refit(sample, one, final) for one in ranked[:n_close])
    ranked[:n_close] = sorted(refined, key=merit, reverse=True)
    return [replace(one, held_out=merit(one)) for one in ranked] if held_out else ranked


def select_winners(
    samples: list[Sample], requests: list[Request], criterion: str
) -> list[CopulaFit]:
    """Return the best copula of each sample, whose tables are searched together."""
    candidates = [list_candidates(requests, sample.sign) for sample in samples]
    charges = [charge_per_parameter(criterion, sample.total_weight) for sample in samples]
    guesses = (
        [None] * len(samples) if criterion == "cv" else guess_fits(samples, candidates, charges)
    )
    return [
        select_copula(sample, requests, criterion, winner_only=True, guesses=own)[0]
        for sample, own in zip(samples, guesses, strict=True)
    ]


def charge_per_parameter(criterion: str, n: float) -> float:
    """Return the log-likelihood that a parameter must gain in n rows, by BIC or else by AIC."""
    return float(np.log(n)) / 2 if criterion == "bic" else 1.0


def _favourite(guesses: dict[Key, Guess | None], charge: float) -> Key | None:
    """Return the candidate that the tables expect to win."""
    merits = {
        key: guess.loglik - charge * len(guess.family.parameters)
        for key, guess in guesses.items()
        if guess
    }
    return max(merits, key=merits.__getitem__, default=None)


def _fitter(sample: Sample, method: str, tolerance: float) -> Callable[..., CopulaFit]:
    """Return the function that fits a family and rotation to the sample."""

    def by_likelihood(family: Family | Nonparametric, rotation: int) -> CopulaFit:
        if isinstance(family, Nonparametric):
            return fit_grid(sample)
        return fit_copula(sample, family, rotation, tolerance)

    return TauInversion(sample).fit if method == "itau" else by_likelihood


def _held_out_logliks(
    sample: Sample, candidates: list[Candidate], splits: Iterable | None, method: str
) -> dict[Key, float]:
    """Return each candidate's log-likelihood of the test rows, summed over the splits."""
    from sklearn.model_selection import KFold  # slow to import

    totals = {(family.name, rotation): 0.0 for family, rotation in candidates}
    for train, test in KFold().split(sample.lower) if splits is None else splits:
        fit, held_out = _fitter(sample.take(train), method, ROUGH), sample.take(test)
        for family, rotation in candidates:
            totals[family.name, rotation] += float(held_out.loglik(fit(family, rotation).copula))
    return totals


def _loglik_ceiling(name: str, rotation: int, fits: dict[Key, CopulaFit]) -> float:
    """Return a log-likelihood that a candidate is not expected to reach.

    BB1 joins Clayton's lower tail to Gumbel's upper one, and BB7 to Joe's. The two parts explain
    much the same dependence, so together they gain less than the sum of what each gains alone.
    """
    upper = {"bb1": "gumbel", "bb7": "joe"}.get(name, "")
    parts = [fits.get((part, rotation)) for part in ("clayton", upper)]
    return sum(fit.loglik if fit else np.inf for fit in parts) + _CEILING_MARGIN
