"""The log-density of data under a whole chain."""

from typing import Any

import numpy as np

from skcopula._typing import Array, Data
from skcopula.margins.empirical import EmpiricalCDF
from skcopula.pipeline.chain import Chain
from skcopula.pipeline.steps import descend, keep_labels, to_unit_square


def joint_log_density(chain: Chain, X: Data) -> Array:
    """Add up the steps' log-Jacobians, the margin's log-densities and the copula's."""
    chain.require_distribution("score")
    dry = chain.dry_cells(X, X)
    cells = np.zeros(dry.shape)
    for step in chain.steps[: -1 if chain.margin is not None else None]:
        # A probability, unlike a density, does not change with the scale.
        cells += np.where(dry, 0.0, _log_jacobian(step, X, dry))
        X = descend([step], X)

    widths = None
    if chain.margin is not None:
        U, widths = to_unit_square(chain.margin, X, dry)
        if isinstance(chain.margin, EmpiricalCDF):
            cells += chain.margin.log_density(X, chain.masses)
        else:
            cells += np.log(widths, out=chain.margin.log_density(X), where=dry & (widths > 0))
        X = U
    elif dry.any() and chain.steps:
        name = chain.record.names[dry.any(axis=0).argmax()]
        raise ValueError(
            f"Column {name!r} has a mass at zero, whose probability only a margin can give. Put "
            "EmpiricalCDF or ParametricCDF before the copula."
        )
    total = cells.sum(axis=1)
    if chain.copula is not None:
        total += np.asarray(chain.copula.score_samples(X, widths=widths))
    return total


def _log_jacobian(step: Any, X: Data, dry: Array) -> Array:
    if hasattr(step, "log_jacobian"):
        return step.log_jacobian(X)
    values = np.asarray(X, dtype=float)

    def transform(moved: Array) -> Array:
        return np.asarray(step.transform(keep_labels(moved, X)), dtype=float)

    output = transform(values.copy())
    slopes = _slopes(transform, values, output) if output.shape == values.shape else None
    if slopes is None or np.count_nonzero((slopes == 0) & ~dry) > values.size / 2:
        raise ValueError(
            f"The step {type(step).__name__} does not map each value alone and invertibly, so the "
            "density of the data cannot be found. Use a stock sklearn.pipeline.Pipeline, which "
            "scores the copula alone."
        )
    with np.errstate(divide="ignore"):
        return np.log(np.abs(slopes))


def _slopes(transform: Any, values: Array, output: Array) -> Array | None:
    """Differentiate a step numerically, or return None if one value affects another."""
    slopes = np.empty_like(values)
    for j, column in enumerate(values.T):
        nudge = 1e-5 * np.maximum(np.abs(column), 0.01 * np.fmax.reduce(np.abs(column)) or 1.0)
        up, down = values.copy(), values.copy()
        up[:, j] += nudge
        # Logarithms and roots are not defined across zero.
        down[:, j] -= np.where((column >= 0) & (column <= nudge), 0.0, nudge)
        slopes[:, j] = (transform(up.copy()) - transform(down.copy()))[:, j] / (up - down)[:, j]

        moved = np.zeros(values.shape, dtype=bool)
        moved[::2, j] = True
        probe = transform(np.where(moved, up, values))
        if not np.allclose(probe[~moved], output[~moved], rtol=1e-13, atol=0, equal_nan=True):
            return None
    return slopes
