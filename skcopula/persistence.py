"""Saving and loading, independent of the package's file layout.

Saved files name `restore` in this module, so neither may ever move.
"""

import inspect
from functools import cache, cached_property
from importlib import import_module
from typing import Any, ClassVar

FORMAT_VERSION = 2

_PUBLIC_PACKAGES = (
    "skcopula",
    "skcopula.weather",
    "skcopula.insurance",
    "skcopula.indices",
    "skcopula.smoothing",
)


class Saveable:
    """Mixin that pickles an object as its public name, the format version and its state.

    The state is the constructor's parameters, and the attributes that the class and its bases
    name in ``_saved``, with spaces between. A user's own subclass has all its attributes saved.
    """

    # scikit-learn keeps the results of set_output and set_fit_request under the last two names.
    _saved: ClassVar[str] = """
        n_features_in_ feature_names_in_ _numbered_columns _sklearn_output_config _metadata_request
    """

    def __reduce__(self) -> tuple:
        cls: type = type(self)
        attributes, name = vars(self).copy(), _public_name(cls)
        if name:
            keys = [key for key in declared_state(cls) if key in attributes]
        else:
            keys = [k for k in attributes if not isinstance(getattr(cls, k, None), cached_property)]
        return restore, (name or cls, FORMAT_VERSION, {key: attributes[key] for key in keys})

    def _drop_cached(self) -> None:
        """Forget what was worked out from an earlier fit."""
        for name in list(vars(self)):
            if isinstance(getattr(type(self), name, None), cached_property):
                del vars(self)[name]


@cache
def declared_state(cls: type) -> list[str]:
    """Return the names of the attributes that a class saves, if it has them."""
    listed = [name for base in cls.__mro__ for name in vars(base).get("_saved", "").split()]
    return [*inspect.signature(cls).parameters, *listed]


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

    Returns
    -------
    object
        In the current format.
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
    if version < FORMAT_VERSION:
        from skcopula._migrations import migrate  # it imports the classes that import this module

        state = migrate(cls, version, state)
    instance = object.__new__(cls)
    vars(instance).update(state)
    return instance


def _public_name(cls: type) -> str | None:
    for package in _PUBLIC_PACKAGES:
        if getattr(import_module(package), cls.__name__, None) is cls:
            return f"{package}.{cls.__name__}"
    return None
