"""The Kalman filter of an ARMA model, compiled.

With r = max(p, q) and unit shock variance, the model is ``y[t] = s[0] + shock[t]``, where the
state s holds what the past contributes to the next r values. Once the start and any gap are
forgotten the state is known exactly, and the filter is the plain ARMA recursion.

Each kernel takes r as the length of the tuple ``shape``. That makes it a constant of the compiled
code, so the loops over the state unroll and the state stays in registers. Flags are passed between
kernels as ``np.bool_``, since Numba compiles a function anew for each literal.
"""

from typing import Any

import numpy as np
from numba import carray, types
from numba.core.cgutils import alloca_once
from numba.extending import intrinsic

from skcopula._jit import kernel
from skcopula._typing import Array

_KNOWN = 1e-13  # a state with less variance than this counts as known
_STEP = 1e-7  # of the finite differences


def _reserve(typing_context: Any, shape: Any) -> Any:
    """Reserve r × r floats on the caller's stack; heap arrays would never reach the registers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return alloca_once(builder, context.get_value_type(types.float64), len(shape) ** 2)

    return types.CPointer(types.float64)(shape), generate


_scratch: Any = intrinsic(_reserve)


@kernel
def run_filter(
    shape: tuple[int, ...],
    model: Array,
    state: Array,
    source: Array,
    target: Array,
    variances: Array,
    invert: bool,
) -> float:
    """Turn values into rescaled residuals, or with ``invert`` residuals into values.

    ``model`` holds the mean, r AR and r MA coefficients. ``state`` has the state's mean as its
    first row and its covariance below, and is advanced in place. ``target`` and ``variances``
    receive the result and each step's prediction variance. Returns the sum of the log-variances.
    """
    r = len(shape)
    ar, ma = carray(_scratch(shape), r), carray(_scratch(shape), r)
    s, first = carray(_scratch(shape), r), carray(_scratch(shape), r)
    gain, feedback = carray(_scratch(shape), r), carray(_scratch(shape), r)
    cov = carray(_scratch(shape), (r, r))
    mean = model[0]
    for i in range(r):
        ar[i], ma[i], s[i] = model[1 + i], model[1 + r + i], state[0, i]
        for j in range(r):
            cov[i, j] = state[1 + i, j]

    known, log_sum, product = False, 0.0, 1.0
    for t in range(len(source)):
        given, head = source[t], s[0]
        missing = np.isnan(given)
        variance, precision, shrink = 1.0, 1.0, 1.0
        if not known:
            variance += cov[0, 0]
            precision = 1 / variance
            shrink = np.sqrt(precision)
        if missing:
            value, target[t] = head, np.nan
        elif invert:
            value = head + given / shrink
            target[t] = mean + value
        else:
            value = given - mean
            target[t] = (value - head) * shrink
        variances[t] = variance

        for i in range(r):
            s[i] = (s[i + 1] if i + 1 < r else 0.0) + (ar[i] + ma[i]) * value - ma[i] * head
        if known and not missing:
            continue

        # The state's error moves up one place, and its head feeds back: through the MA part if
        # the value was seen, and else through the AR part. `gain` is its covariance with the head.
        for i in range(r):
            feedback[i] = ar[i] if missing else -ma[i]
            first[i] = cov[0, i + 1] if i + 1 < r else 0.0
            gain[i] = first[i] + feedback[i] * cov[0, 0]
        trace = 0.0
        for i in range(r):
            for j in range(i, r):  # only the upper triangle is kept
                entry = cov[i + 1, j + 1] if j + 1 < r else 0.0
                entry += feedback[j] * first[i] + feedback[i] * gain[j]
                if missing:
                    cov[i, j] = entry + (ar[i] + ma[i]) * (ar[j] + ma[j])
                else:
                    cov[i, j] = entry - gain[i] * gain[j] * precision
            s[i] += gain[i] * precision * (value - head)
            trace += cov[i, i]
        known = trace < _KNOWN
        if not missing:
            product *= variance
            if product > 1e100:
                log_sum, product = log_sum + np.log(product), 1.0

    for i in range(r):
        state[0, i] = s[i]
        for j in range(r):
            state[1 + i, j] = cov[min(i, j), max(i, j)]
    return log_sum + np.log(product)


@kernel
def run_paths(shape: tuple[int, ...], model: Array, state: Array, paths: Array) -> None:
    """Turn each row of residuals into values, in place, starting each from ``state``."""
    variances = np.empty(paths.shape[1])
    for i in range(len(paths)):
        run_filter(shape, model, state.copy(), paths[i], paths[i], variances, np.bool_(True))


@kernel
def stationary_state(model: Array, state: Array) -> bool:
    """Fill ``state`` for a series with no past; return whether the model is stationary.

    The covariance is the sum of the shocks' effects over all lags. Each round doubles the lags.
    """
    r = state.shape[1]
    power, half, square = np.zeros((r, r)), np.zeros((r, r)), np.zeros((r, r))
    for i in range(r):
        state[0, i], power[i, 0] = 0.0, model[1 + i]
        for j in range(r):
            power[i, j] += j == i + 1
            state[1 + i, j] = (model[1 + i] + model[1 + r + i]) * (model[1 + j] + model[1 + r + j])
    for _ in range(28):
        for i in range(r):
            for j in range(r):
                half[i, j], square[i, j] = 0.0, 0.0
                for k in range(r):
                    half[i, j] += power[i, k] * state[1 + k, j]
                    square[i, j] += power[i, k] * power[k, j]
        size = 0.0
        for i in range(r):
            for j in range(r):
                for k in range(r):
                    state[1 + i, j] += half[i, k] * power[j, k]
                size += abs(square[i, j])
        power, square = square, power
        if size < 1e-10:
            return True
    return False


@kernel
def linearise(
    shape: tuple[int, ...],
    model: Array,
    free: Array,
    values: Array,
    gaps: Array,
    ceiling: float,
    work: Array,
    gradient: Array,
    curvature: Array,
) -> float:
    """Return the negative log-likelihood, less a constant, with the shock variance profiled out.

    If it is below ``ceiling``, also fill in its gradient and Gauss–Newton curvature along the
    entries ``free`` of the model. ``work`` has two more rows than there are free entries.
    """
    n = len(values) - len(gaps)
    state = np.empty((len(shape) + 1, len(shape)))
    residuals, log_sum, variance, loss = work[0], 0.0, 0.0, np.inf
    for i in range(-1, len(free)):
        moved, row, step = model.copy(), work[i + 1], _STEP
        if i >= 0:
            moved[free[i]] += step
        if not stationary_state(moved, state):
            return np.inf
        moved_sum = run_filter(shape, moved, state, values, row, work[-1], np.bool_(False))
        for t in gaps:
            row[t] = 0.0
        if i < 0:
            log_sum, variance = moved_sum, np.dot(row, row) / n
            loss = 0.5 * (n * np.log(variance) + log_sum)
            if not -np.inf < loss < ceiling:
                return np.inf
            continue
        for t in range(len(row)):
            row[t] -= residuals[t]
        gradient[i] = (np.dot(row, residuals) / variance + 0.5 * (moved_sum - log_sum)) / step
        for j in range(i + 1):
            curvature[i, j] = curvature[j, i] = np.dot(row, work[j + 1]) / (variance * step * step)
    return loss
