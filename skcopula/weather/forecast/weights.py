"""Chances that a user states, and the covariates of a forecast's paths."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from skcopula._interface.types import Array
from skcopula._record.calendar import Times
from skcopula.weather.covariates import DatedCovariates, held_values, reject_far_values

if TYPE_CHECKING:
    from skcopula.weather.base import BaseGenerator

_ROUNDING = 0.015  # published chances such as 33, 33 and 33 do not quite add up


def read_chances(chances: Any, what: str) -> Array:
    """Return shares or percentages as shares that add up to 1."""
    values = np.asarray(chances, dtype=object)
    if values.ndim == 1 and all(isinstance(x, int | float | np.number) for x in values):
        values = values.astype(float)
        if (values >= 0).all() and (np.abs(values.sum() / [1, 100] - 1) < _ROUNDING).any():
            return values / values.sum()
    raise ValueError(f"{what} must be chances that add up to 1 or to 100; got {chances!r}.")


def share_out(n: int, chances: Array, rng: np.random.Generator) -> Array:
    """Return counts that add up to `n`, each within 1 of its share, and right on average."""
    edges = np.floor(n * np.cumsum(chances[:-1]) + rng.random()).clip(max=n)
    return np.diff(edges, prepend=0, append=n).astype(int)


@dataclass(frozen=True, eq=False)
class FutureCovariates:
    """The covariates after a history: each is dated, or held at one of some values."""

    dated: Array  # (step, covariate)
    choices: dict[int, tuple[Array, Array]]  # by covariate, the values and their chances

    @classmethod
    def read(
        cls,
        generator: "BaseGenerator",
        times: Times,
        dated: DatedCovariates | None,
        given: Mapping[str, Any] | None,
    ) -> Self:
        """Check that every covariate has a value at all the times."""
        generator._reject_unused(given)
        if not isinstance(given := {} if given is None else given, Mapping):
            raise ValueError(
                'given must be a dict such as {"oni": 1.5}. Pass dated values in covariates=.'
            )
        names, recorded, choices = generator.covariate_names_, generator.covariates_, {}
        for name, values in given.items():
            chances = values if isinstance(values, Mapping) else None
            options = [values] if chances is None else list(chances)
            shares = [1] if chances is None else list(chances.values())
            weights = read_chances(shares, f"The weights of given[{name!r}]")
            held = [np.nanmax(held_values({name: value}, names, recorded)) for value in options]
            choices[names.index(name)] = np.array(held), weights

        values = np.full((len(times), len(names)), np.nan) if dated is None else dated.on(times)
        values[:, list(choices)] = generator.covariate_mean_[list(choices)]
        if (missing := np.isnan(values) & times.covered[:, None]).any():
            row, column = np.argwhere(missing)[0]
            absent, first, last = map(times.calendar.text, times.seconds[[row, 0, -1]])
            raise ValueError(
                f"Covariate {names[column]!r} has no value for {absent}, but the forecast is "
                f"simulated from {first} to {last}. Pass dated values for that period in "
                f"covariates=, or hold it, as in given={{{names[column]!r}: "
                f"{generator.covariate_mean_[column]:.2g}}}."
            )
        reject_far_values(values, names, recorded)
        return cls(np.where(np.isnan(values), generator.covariate_mean_, values), choices)

    def draw(self, n_paths: int, rng: np.random.Generator) -> Array:
        """Return the held values of each path, NaN for a dated covariate."""
        held = np.full((n_paths, self.dated.shape[1]), np.nan)
        for j, (values, chances) in sorted(self.choices.items()):
            held[:, j] = rng.permutation(np.repeat(values, share_out(n_paths, chances, rng)))
        return held

    def under(self, held: Array) -> Array:
        """Return the covariates of each step, for one row of `draw`."""
        return np.where(np.isnan(held), self.dated, held)
