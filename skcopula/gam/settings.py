"""The terms' own settings as nested parameters, such as ``terms__mu__0__k``, for searches."""

from collections.abc import Mapping
from typing import Any

from skcopula.smoothing import Term


def nested_params(value: Any, prefix: str) -> dict[str, Any]:
    """Return everything inside a dict of terms, a list of terms or a term, by its path."""
    found = {}
    for key, inner in _contents(value).items():
        found[f"{prefix}__{key}"] = inner
        found.update(nested_params(inner, f"{prefix}__{key}"))
    return found


def with_nested(value: Any, path: list[str], new: Any) -> Any:
    """Return a copy with one thing inside replaced; lists and terms may be shared by models."""
    if not path:
        return new
    contents = _contents(value)
    if path[0] not in contents:
        raise ValueError(
            f"Invalid parameter {path[0]!r} for the terms {value!r}. Valid parameters are: "
            f"{list(contents)}. A term's setting is named as in 'terms__0__k' or 'terms__mu__0__k'."
        )
    contents[path[0]] = with_nested(contents[path[0]], path[1:], new)
    if isinstance(value, Term):
        return value.with_params(**contents)
    return contents if isinstance(value, Mapping) else type(value)(contents.values())


def _contents(value: Any) -> dict[str, Any]:
    if isinstance(value, Term):
        return value.get_params()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, list | tuple) and any(isinstance(each, Term) for each in value):
        return {str(position): each for position, each in enumerate(value)}
    return {}
