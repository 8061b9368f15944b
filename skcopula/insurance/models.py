"""What a quote says of its models: the trend, and each of several generators."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from skcopula.weather.protocols import read_generator


class ModelsMixin:
    """The members of `Quote` that take its price apart by model."""

    @property
    def trend(self: Any) -> pd.DataFrame | None:
        """By site and variable, the trend that is priced; None if there is none.

        The slope is that of the season's mean, before and after shrinking. The change is that from
        the record's mean to the season priced. Rain's figures are percentages.
        """
        rows = [row for row in self._trend.get("rows", []) if row["site"] in self.contracts]
        return pd.DataFrame(rows).set_index(["site", "variable"]) if rows and self._steady else None

    @property
    def without_trend(self: Any) -> Any:
        """The quote that ``trend=None`` gives, in the climate of the whole record."""
        return replace(self, _simulated=self._steady or self._simulated, _steady={}, _trend={})

    @property
    def by_generator(self: Any) -> dict[str, Any]:
        """By name, the quote of each generator that is pooled, from its share of the seasons."""
        n, found = len(self._generators), {}
        for k, name in enumerate(generator_names(self._generators)):
            own = {
                part: {site: seasons[:, k::n] for site, seasons in getattr(self, part).items()}
                for part in ("_simulated", "_usual", "_steady")
            }
            n_years = max(self.n_years // n, 2)
            found[name] = replace(self, generator=self._generators[k], n_years=n_years, **own)
        return found

    @property
    def _generators(self: Any) -> list[Any]:
        return self.generator if isinstance(self.generator, list) else [self.generator]


def generator_names(generators: Sequence[Any]) -> list[str]:
    """Name generators by their classes, and number those that share one."""
    names = []
    for generator in generators:
        model: Any = read_generator(generator)
        model = model._members[0] if model._is_fitted else getattr(model, "_single", model)
        names.append(type(model).__name__)
    return [
        name if names.count(name) == 1 else f"{name} {names[: k + 1].count(name)}"
        for k, name in enumerate(names)
    ]
