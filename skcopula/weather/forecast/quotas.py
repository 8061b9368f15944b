"""Choosing among free paths, so that each tercile has the share that a forecast gives it."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from skcopula._interface.types import Array
from skcopula.weather.forecast.terciles import Target
from skcopula.weather.forecast.weights import share_out

_NAMES = ("below normal", "near normal", "above normal")
_FIRST_PATHS = 500
_RAREST = 1 / 30  # the least share of free paths that a tercile needs, relative to its chance


def follow(
    targets: Sequence[Target],
    draw: Callable[[int], Iterator[tuple[Array, Array]]],
    n_paths: int,
    rng: np.random.Generator,
) -> Array:
    """Return different paths whose terciles have the targets' chances.

    ``draw(n)`` yields batches of free paths with their terciles. Paths are drawn until each
    combination of terciles has its share, and the surplus of the others is dropped.
    """
    if not targets:
        return np.concatenate([paths for paths, _ in draw(n_paths)])
    batches: list[tuple[Array, Array]] = []
    found: list[Array] = []
    for batch, terciles in draw(max(n_paths, _FIRST_PATHS)):
        if sum(map(len, found)) < 2 * n_paths:  # the others only show how common each class is
            batches.append((batch, terciles))
        found.append(terciles)
    cells, counts = np.unique(np.concatenate(found), axis=0, return_counts=True)
    free = counts / counts.sum()
    lacking = share_out(n_paths, _raked(targets, cells, free), rng)
    paths = np.empty((n_paths, *batches[0][0].shape[1:]))
    places = np.split(rng.permutation(n_paths), np.cumsum(lacking)[:-1])
    source = iter(batches)
    while True:
        for batch, terciles in source:
            for k, cell in enumerate(cells):
                taken = batch[(terciles == cell).all(axis=1)][: lacking[k]]
                paths[places[k][lacking[k] - len(taken) : lacking[k]]] = taken
                lacking[k] -= len(taken)
        if not lacking.any():
            return paths
        source = draw(int(np.max(lacking / free)) + 10)


def _raked(targets: Sequence[Target], cells: Array, free: Array) -> Array:
    """Return the shares of the combinations that give every target's chances.

    Scaling to one target after another keeps the free paths' dependence between the targets.
    """
    for target, terciles in zip(targets, cells.T, strict=True):
        own = np.bincount(terciles, free, 3)
        if (rare := own < _RAREST * target.chances).any():
            k = int(rare.argmax())
            raise ValueError(
                f"The terciles give {target.name} a chance of {target.chances[k]:.0%} to be "
                f"{_NAMES[k]}, but after this history only {own[k]:.1%} of paths are. The bounds "
                f"are {target.bounds[0]:.4g} and {target.bounds[1]:.4g}. Give the chances of a "
                "period that opens later."
            )
    shares = free.copy()
    for _ in range(200):
        miss = 0.0
        for target, terciles in zip(targets, cells.T, strict=True):
            own = np.bincount(terciles, shares, 3)
            miss = max(miss, np.abs(own - target.chances).max())
            shares *= (target.chances / np.maximum(own, 1e-300))[terciles]
        if miss < 1e-4:
            break
    if miss > 1e-3 or (free < _RAREST * shares).any():
        names = " and of ".join(target.name for target in targets)
        raise ValueError(
            f"The chances of {names} cannot be met together: the generator seldom or never "
            "gives those terciles in the same path. Leave one out, or bring them closer."
        )
    return shares
