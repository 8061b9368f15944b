"""Weather generators, and checks of simulated weather against a record."""

from typing import Any

from skcopula._lazy import find


def __getattr__(name: str) -> Any:
    return find(__name__, name, "[a-z]*.py")
