"""Build the manual with ``sphinx-build docs docs/_build``."""

import sys
from pathlib import Path

import skcopula

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))

project = "skcopula"
release = skcopula.__version__
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "sphinx_gallery.gen_gallery",
]
html_theme = "furo"
templates_path = ["_templates"]
exclude_patterns = ["_build", "_templates"]
default_role = "py:obj"
myst_heading_anchors = 3
myst_enable_extensions = ["dollarmath"]

autodoc_typehints = "none"
napoleon_use_ivar = True

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "filename_pattern": r".*",
    "ignore_pattern": r"(^|[/\\])_[^/\\]*\.py$",
    "download_all_examples": False,
}


def skip_scikit_learn(app, what, name, member, skip, options):
    """Leave the members that every scikit-learn estimator has to its own manual."""
    return skip or str(getattr(member, "__module__", "")).startswith("sklearn") or None


def skip_shape(app, what, name, member, skip, options):
    """Leave out properties called shape, to which Sphinx would link every "array of shape"."""
    return name == "shape" or None


def setup(app):
    """Connect the hooks above."""
    app.connect("autodoc-skip-member", skip_shape)
    app.connect("autodoc-skip-member", skip_scikit_learn)
