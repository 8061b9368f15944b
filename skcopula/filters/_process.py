"""One column's ARMA process: filtering, its inverse, and simulation."""

from dataclasses import dataclass
from math import hypot
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from scipy.linalg.lapack import dgeev

from skcopula._typing import Array

Order: TypeAlias = tuple[int, int]

_FORGOTTEN = 1e-4  # of a shock's effect
LONGEST_MEMORY = 20_000
LARGEST_ORDER = 100  # the kernels keep the state's covariance on the stack


def state_size(order: Order) -> int:
    """Return the length of the filter's state; the usual orders share one compiled kernel."""
    return 3 * max(1, -(-max(order) // 3))


def largest_root(coefficients: Array) -> float:
    """Return the largest modulus among the inverse roots of 1 + c1 z + c2 z² + ..."""
    if not len(coefficients):
        return 0.0
    companion = np.eye(len(coefficients), k=-1)
    companion[0] = -coefficients
    real, imaginary, *_ = dgeev(companion, compute_vl=0, compute_vr=0)  # np.roots is far slower
    return max(map(hypot, real.tolist(), imaginary.tolist()))


class Filtered(NamedTuple):
    """The filter's output, each step's variance over the steady one, and the state at the end."""

    values: Array
    variances: Array
    state: Array


@dataclass(frozen=True, eq=False)
class Process:
    """An ARMA process. A state is the array that `_kalman.run_filter` describes."""

    mean: float
    ar: Array
    ma: Array

    @classmethod
    def from_vector(cls, params: Array, order: Order) -> Self:
        """Read the mean, then p AR and q MA coefficients."""
        p, q = order
        return cls(params[0], params[1 : 1 + p], params[1 + p : 1 + p + q])

    @property
    def model(self) -> Array:
        """The parameters as the kernels take them."""
        r = state_size((len(self.ar), len(self.ma)))
        model = np.zeros(1 + 2 * r)
        model[0] = self.mean
        model[1 : 1 + len(self.ar)] = self.ar
        model[1 + r : 1 + r + len(self.ma)] = self.ma
        return model

    def shock_holding(self, level: float) -> float:
        """Return the constant shock that holds the series at a level."""
        return float((level - self.mean) * (1 - self.ar.sum()) / max(1 + self.ma.sum(), 1e-12))

    def mean_state(self) -> Array:
        """Return the state of a series known to have rested at its mean."""
        r = state_size((len(self.ar), len(self.ma)))
        return np.zeros((r + 1, r))

    def stationary_state(self) -> Array:
        """Return the state of a series whose past is unknown."""
        from skcopula.filters._kalman import stationary_state

        state = self.mean_state()
        stationary_state((0,) * state.shape[1], self.model, state)
        return state

    def run(self, series: Array, state: Array | None = None, invert: bool = False) -> Filtered:
        """Turn consecutive values into residuals, or with `invert` residuals into values."""
        from skcopula.filters._kalman import run_filter

        state = self.stationary_state() if state is None else state.copy()
        series = np.array(series, dtype=float, order="C")
        variances = np.empty_like(series)
        run_filter((0,) * state.shape[1], self.model, state, series, series, variances, invert)
        return Filtered(series, variances, state)

    def simulate(self, shocks: Array, state: Array) -> Array:
        """Return a path for each row of shocks, all from the same state."""
        from skcopula.filters._kalman import run_paths

        paths = np.array(shocks, dtype=float, order="C")
        run_paths((0,) * state.shape[1], self.model, state.copy(), paths)
        return paths

    def memory(self) -> int:
        """Return the number of steps after which a simulation has forgotten its start."""
        root = largest_root(-self.ar)
        decay = np.log(_FORGOTTEN) / np.log(root) if 0 < root < 1 else 0
        return int(min(np.ceil(decay) + len(self.ar) + len(self.ma), LONGEST_MEMORY))
