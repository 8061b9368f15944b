"""Curves that differ by a second covariate: what ``by=`` becomes when it is fitted."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from skcopula._interface.types import Array
from skcopula.smoothing.covariates import find_dates, holds_levels
from skcopula.smoothing.factors import FEW_LEVELS, Factor, RandomEffect
from skcopula.smoothing.levels import by_level
from skcopula.smoothing.terms import Compound, Effect, Linear, Term


def vary(curve: Any, others: Sequence[Term], frame: pd.DataFrame) -> list[Term]:
    """Return the term for a curve with ``by``, and a `Factor` if nothing fits the levels' means."""
    column = getattr(curve.by, "column", curve.by)
    if column == curve.key:
        raise ValueError(f"{curve!r} varies by its own covariate. Leave out by.")
    taken = {effect for term in others for effect in term.effects | term.lines}
    has_means = Factor(column) in others or RandomEffect(column) in others
    if has_means or isinstance(curve.by, Factor) or holds_levels(frame, column):
        term = CurveByLevel(curve, frozenset([curve.key]) in taken)
        return [term] if has_means else [term, Factor(column)]
    is_date = column not in frame.columns and column in frame.index.names
    return [CurveByNumber(curve, frozenset([column]) in taken, is_date and find_dates(frame).dated)]


@dataclass(unsafe_hash=True, repr=False)
class CurveByLevel(Compound):
    """A curve for each level of a factor.

    Few levels have a smoothing parameter each, and many share one. Where the curves depart from a
    common one, or are many, their straight parts are shrunk too, so that all can be told apart.
    """

    curve: Any
    departs: bool

    def __repr__(self) -> str:
        return repr(self.curve)

    @property
    def parts(self) -> list[Any]:
        """The curve, and the term that reads the levels."""
        by = self.curve.by
        return [self.curve.with_params(by=None), by if isinstance(by, Factor) else Factor(by)]

    @property
    def effects(self) -> set[Effect]:
        """The curve's covariate."""
        return {frozenset([self.curve.key])}

    @property
    def is_sparse(self) -> bool:
        """Whether there are many levels."""
        return self.parts_[1].is_sparse

    @property
    def penalties(self) -> list[Array]:
        """The curves' roughness, and then any penalty on their straight parts."""
        roughness, count = self.parts_[0].penalty_, len(self.parts_[1].grid_)
        groups = np.ones((1, count)) if self.is_sparse else np.eye(count)
        penalties = list(np.kron(groups, roughness))
        if (self.departs or self.is_sparse) and not roughness.all():
            penalties.append(np.tile(1.0 * (roughness == 0), count))
        return penalties

    @property
    def one_curve(self) -> Term:
        """The fitted curve of any one level, with all its penalties."""
        curve = copy(self.parts_[0])
        curve.penalty_ = self.penalty_[: len(curve.penalty_)]
        return curve

    @property
    def constraints(self) -> Array:
        """Those of each level's curve."""
        own = self.parts_[0].constraints
        return block_diag(*[own] * len(self.parts_[1].grid_)) if len(own) else super().constraints

    def basis(self, values: Any) -> Any:
        """Return the curve's basis in the columns of each row's level."""
        curve, factor = self.parts_
        codes = factor.codes(values[1])
        own = np.where(codes[:, None] < 0, np.nan, curve.basis(values[0]))
        matrix = by_level(own, codes, len(factor.grid_))
        return matrix if self.is_sparse else matrix.toarray()

    def _build(self, values: Any) -> tuple[Array, Array]:
        if len(self.parts_[0].constraints) and self.is_sparse:
            raise ValueError(
                f"{self!r} has {len(self.parts_[1].grid_)} levels, and monotone curves can differ "
                f"by at most {FEW_LEVELS}. Use one monotone curve and a RandomEffect."
            )
        grid = self._cross([25 if self.is_sparse else 366, len(self.parts_[1].grid_)])
        return grid, np.sum(self.penalties, axis=0)


@dataclass(unsafe_hash=True, repr=False)
class CurveByNumber(Compound):
    """A covariate times a curve, whose mean is left out if another term fits it.

    Dates have no natural zero, so they count from their mean.
    """

    curve: Any
    departs: bool
    is_date: bool

    def __repr__(self) -> str:
        return repr(self.curve)

    @property
    def parts(self) -> list[Any]:
        """The curve, and the term that reads the multiplier."""
        return [self.curve.with_params(by=None), Linear(self.curve.by)]

    @property
    def lines(self) -> set[Effect]:
        """The multiplier, alone and times the curve's covariate."""
        return {frozenset([self.curve.by]), frozenset([self.curve.by, self.curve.key])}

    @property
    def constraints(self) -> Array:
        """Those of the curve."""
        return np.pad(self.parts_[0].constraints, [(0, 0), (int(not self.departs), 0)])

    def basis(self, values: Any) -> Array:
        """Return the curve's basis times the multiplier."""
        own = np.pad(
            self.parts_[0].basis(values[0]), [(0, 0), (int(not self.departs), 0)], constant_values=1
        )
        return own * self.multiplier(values)[:, None]

    def multiplier(self, values: Any) -> Array:
        """Return what the curve is multiplied by in each row."""
        return values[1] - self.is_date * self.parts_[1].centre_

    def grid(self) -> tuple:
        """Return the curve's grid, with a multiplier of 1."""
        curve, line = self.parts_
        return curve.grid_, np.full(len(curve.grid_), 1 + self.is_date * line.centre_)

    def _build(self, values: Any) -> tuple[Array, Array]:
        return np.empty(0), np.pad(self.parts_[0].penalty_, (int(not self.departs), 0))
