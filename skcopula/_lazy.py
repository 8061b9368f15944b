"""Lookup of a package's public names in its modules."""

import re
from importlib import import_module
from pathlib import Path
from typing import Any


def find(package: str, name: str, *patterns: str) -> Any:
    """Return the class or function of that name."""
    folder = Path(str(import_module(package).__file__)).parent
    if not name.startswith("_"):
        for path in (path for pattern in patterns for path in sorted(folder.glob(pattern))):
            if re.search(rf"^(class|def) {name}\b", path.read_text(), re.MULTILINE):
                module = ".".join([package, *path.relative_to(folder).with_suffix("").parts])
                found = getattr(import_module(module), name)
                setattr(import_module(package), name, found)
                return found
    raise AttributeError(f"module {package!r} has no attribute {name!r}")
