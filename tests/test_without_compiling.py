"""The package needs only Numba's public interface, and works with compilation switched off."""

import os
import re
import subprocess
import sys
from pathlib import Path

import joblib
from numpy.testing import assert_allclose

import skcopula
from skcopula.weather.calibration.pilot import LENGTHS, PilotLength
from tests.catalogue import ON_RANKS, ON_RECORDS, arguments, draws, fitted, scores

PACKAGE = Path(skcopula.__file__).parent
SHORT_PILOTS = dict.fromkeys(LENGTHS, PilotLength(20, 20, fewest_runs=4))
STORMS = ("BartlettLewis", "SpaceTimeStorms")

UNCOMPILED = """
import sys, joblib
from skcopula.filters.arma.kalman import linearise
from tests.test_without_compiling import LENGTHS, SHORT_PILOTS, results
assert type(linearise).__name__ == "function"
LENGTHS.update(SHORT_PILOTS)
joblib.dump(results(), sys.argv[1])
"""


def results():
    """Return the chain, each of its steps and each generator, with data, scores and draws."""
    found = {}
    for name in [*ON_RECORDS, *ON_RANKS]:
        X = arguments(name)[0].loc["1996":].drop("1997-05-05")
        if name in STORMS:  # each month is a fit of its own
            X = X[X.index.month.isin([4, 5])]
        model = fitted(name, X)
        found[name] = model, X, scores(model, X), draws(model)
    return found


def test_plain_python_gives_the_compiled_results(tmp_path, monkeypatch):
    subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", UNCOMPILED, tmp_path / "results"],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        cwd=PACKAGE.parent,
        check=True,
    )
    uncompiled = joblib.load(tmp_path / "results")
    for purpose, length in SHORT_PILOTS.items():
        monkeypatch.setitem(LENGTHS, purpose, length)
    for name, (_, X, *compiled) in results().items():
        model, _, *found = uncompiled[name]
        if name in STORMS:
            # Their fits stop on a flat ridge, and draws are rounded to the gauge's tips. So the two
            # fits agree only roughly, and the kernels are compared on one of them.
            assert_allclose(found[0], compiled[0], rtol=1e-3, err_msg=name)
            compiled = scores(model, X), draws(model)
        for plain, expected in zip(found, compiled, strict=True):
            assert_allclose(plain, expected, rtol=1e-6, atol=1e-6, err_msg=name)


def test_no_module_imports_the_compilers_internals():
    internals = re.compile(r"llvmlite|numba\.(core|extending)")
    assert not [path for path in PACKAGE.rglob("*.py") if internals.search(path.read_text("utf-8"))]
