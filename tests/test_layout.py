"""Imports point down the list of packages, and heavy libraries load only when needed."""

import ast
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import skcopula

ROOT = Path(skcopula.__file__).parent
LAYERS = [
    "plotting",
    "insurance",
    "weather",
    "indices",
    "prediction",
    "pipeline",
    "gam",
    "stats",
    "copulas",
    "margins",
    "filters",
    "smoothing",
    "families",
    "distributions",
    "datasets",
]


def imports(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_down(layer):
    used = {name.split(".")[1] for name in imports(layer) if name.startswith("skcopula.")}
    assert not used & set(LAYERS[: LAYERS.index(layer)])
    assert not used & set(skcopula.__all__)


@pytest.mark.parametrize("layer", ["families", "distributions"])
def test_the_mathematics_knows_neither_scikit_learn_nor_pandas(layer):
    assert not {name.split(".")[0] for name in imports(layer)} & {"sklearn", "pandas"}


def test_heavy_libraries_wait_until_needed():
    code = f"import sys, {', '.join(f'skcopula.{layer}' for layer in LAYERS)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=ROOT.parent)
    heavy = {"numba", "statsmodels", "matplotlib", "sklearn.model_selection", "sklearn.neighbors"}
    assert not heavy & set(loaded.split())


def test_the_reference_lists_every_public_class_and_function():
    text = (ROOT.parent / "docs" / "reference.rst").read_text(encoding="utf-8")
    listed = [getattr(import_module(m), name) for m, name in re.findall(r"~(\S+)\.(\w+)", text)]
    # Users meet `smoothing` only through its terms, which the top level exports.
    for package in ["skcopula", *(f"skcopula.{each}" for each in LAYERS if each != "smoothing")]:
        module = import_module(package)
        public = {name: getattr(module, name) for name in module.__all__}
        assert not [name for name, each in public.items() if callable(each) and each not in listed]
