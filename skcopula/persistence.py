"""Saving and loading, independent of the package's file layout.

Saved files name `restore` in this module, so neither may ever move.
"""

from functools import cached_property
from importlib import import_module
from typing import Any

FORMAT_VERSION = 1

_PUBLIC_PACKAGES = ("skcopula", "skcopula.weather", "skcopula.insurance")


class Saveable:
    """Mixin that pickles an object as its public name, the format version and its attributes.

    Values of a `functools.cached_property` are left out, and rebuilt when next needed.
    """

    def __reduce__(self) -> tuple:
        cls = type(self)
        state = {
            name: value
            for name, value in vars(self).copy().items()
            if not isinstance(getattr(cls, name, None), cached_property)
        }
        return restore, (_public_name(cls) or cls, FORMAT_VERSION, state)


def restore(name: str | type, version: int, state: dict[str, Any]) -> Any:
    """Rebuild a saved object. `pickle` and `joblib.load` call this; users need not.

    Parameters
    ----------
    name : str or type
        The public name, such as ``"skcopula.ARMAFilter"``, or a user's own subclass.
    version : int
        The format version that it was saved in.
    state : dict
        Its attributes.
    """
    if version > FORMAT_VERSION:
        raise ValueError(
            f"This {name} was saved in format version {version} by a newer skcopula; this one "
            f"reads versions up to {FORMAT_VERSION}. Upgrade skcopula to load it."
        )
    if isinstance(name, str):
        package, _, attribute = name.rpartition(".")
        cls = getattr(import_module(package), attribute)
    else:
        cls = name
    instance = object.__new__(cls)
    vars(instance).update(state)
    return instance


def _public_name(cls: type) -> str | None:
    for package in _PUBLIC_PACKAGES:
        if getattr(import_module(package), cls.__name__, None) is cls:
            return f"{package}.{cls.__name__}"
    return None
