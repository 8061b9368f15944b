"""Figures of records and fitted models. Needs the ``plot`` extra."""

from typing import Any

from skcopula._lazy import find


def __getattr__(name: str) -> Any:
    return find(__name__, name, "[a-z]*.py")
