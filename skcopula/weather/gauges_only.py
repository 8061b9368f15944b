"""The answer of a generator that cannot be carried to other points."""

from typing import Any


class GaugesOnlyMixin:
    """Says which generators have ``at``, in place of a bare missing attribute."""

    @property
    def at(self) -> Any:
        """Not available: this generator simulates its own gauges only."""
        raise AttributeError(
            f"{type(self).__name__} simulates only the sites of its record. For other points, "
            "at(sites) needs a GLMRainfall or a WeatherGenerator that was fitted with sites=."
        )
