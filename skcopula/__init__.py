"""Copulas, weather generators and index insurance as scikit-learn estimators."""

from typing import Any

from skcopula._lazy import find

__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    packages = ("copulas", "filters", "gam", "margins", "pipeline", "smoothing")
    return find(__name__, name, "[a-z]*.py", *(f"{package}/[a-z]*.py" for package in packages))
