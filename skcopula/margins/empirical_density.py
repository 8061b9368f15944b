"""A smooth density for a recorded column, which lets scores compare the steps before it."""

import numpy as np

from skcopula._typing import Array

_NODES_PER_BANDWIDTH = 8
_REACH = 5  # of the Gaussian kernel, in bandwidths


def smoothed_density(
    values: Array, counts: Array, x: Array, floor: float | None, body: Array
) -> tuple[Array, Array]:
    """Return at x a kernel density of the counted values, and a Cauchy density of their scale.

    The kernels sit on an asinh scale, so they widen into the tails. With a `floor`, both
    densities are reflected there and lie wholly above it. The kernel density integrates to 1
    between the two ends of `body`. Every length is the data's own, so a change of units only
    rescales the result.
    """
    n = counts.sum()
    centre = np.average(values, weights=counts) if floor is None else floor
    scale = np.average(np.abs(values - centre), weights=counts)
    # Kernels narrower than the rounding of the data would turn each recorded value into a spike.
    rounding = np.median(np.diff(values)) / scale if len(values) > 1 else 0.0
    y = np.arcsinh((values - centre) / scale)
    if floor is not None:
        y, counts = np.append(-y, y), np.tile(counts, 2)
    spread = np.sqrt(np.cov(y, fweights=counts, bias=True))
    bandwidth = max(0.9 * spread * n**-0.2, 0.6 * min(rounding, 1.0))  # Silverman's rule

    grid, density = _binned_density(y, counts / n, bandwidth)
    cumulative = (np.cumsum(density) - density / 2) * (grid[1] - grid[0])
    density /= np.ptp(np.interp(np.arcsinh((body - centre) / scale), grid, cumulative))
    z = (x - centre) / scale
    stretch = np.hypot(1, z)
    smooth = np.interp(np.arcsinh(z), grid, density, left=0, right=0) / (scale * stretch)
    return smooth, (1 if floor is None else 2) / (np.pi * scale * stretch**2)


def _binned_density(y: Array, weights: Array, bandwidth: float) -> tuple[Array, Array]:
    spacing, margin = bandwidth / _NODES_PER_BANDWIDTH, _REACH * _NODES_PER_BANDWIDTH
    fraction, node = np.modf((y - y.min()) / spacing)
    nodes = node.astype(np.intp)
    binned = np.bincount(
        np.append(nodes, nodes + 1), np.append(weights * (1 - fraction), weights * fraction)
    )
    kernel = np.exp(-0.5 * (np.arange(-margin, margin + 1) / _NODES_PER_BANDWIDTH) ** 2)
    density = np.convolve(binned, kernel / (kernel.sum() * spacing))
    return y.min() + (np.arange(len(density)) - margin) * spacing, density
