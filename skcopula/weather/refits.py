"""The uncertainty of a generator's fit, from refits to records that it has simulated."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.base import clone

from skcopula.pipeline.refits import Refits


class GeneratorRefits(Refits):
    """Refits of a generator as it is now, which are made only when they are used."""

    _REFUSAL = "n_refits needs the record's gaps, which release 0.1 did not save. Fit it again."

    def _copied(self, model: Any) -> Any:
        return deepcopy(model)

    def _refitter(self) -> Callable[[np.random.Generator], Any]:
        return self._model._fit_to_replica


def seeded_clone(generator: Any, rng: np.random.Generator) -> Any:
    """Return an unfitted copy, in which every ``random_state`` that was None has a seed."""
    other = clone(generator)
    for name, value in other.get_params().items():
        if name.endswith("random_state") and value is None:
            other.set_params(**{name: int(rng.integers(2**31))})
    return other
