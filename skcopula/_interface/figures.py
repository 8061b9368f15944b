"""Matplotlib, which is optional."""

from importlib import import_module
from typing import Any


def matplotlib(module: str) -> Any:
    """Import one of matplotlib's modules, or say how to install it."""
    try:
        return import_module(f"matplotlib.{module}")
    except ImportError as error:
        raise ImportError(
            "Plots need matplotlib, which comes with the 'plot' extra: pip install 'skcopula[plot]'"
        ) from error
