import copy
import pickle
import subprocess
import sys
from importlib import import_module

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator

from skcopula import EmpiricalCDF, persistence
from tests.catalogue import NAMES, draws, fitted
from tests.helpers import reloaded
from tests.saved.store import FOLDER, fingerprint

IN_A_NEW_PROCESS = """
import sys, joblib
from tests.catalogue import draws
from tests.saved.store import fingerprint
models = joblib.load(sys.argv[1])
joblib.dump({name: (fingerprint(name, m), draws(m)) for name, m in models.items()}, sys.argv[1])
"""


class UsersOwn(EmpiricalCDF):
    pass


def test_every_public_estimator_is_stored():
    for package in map(import_module, ("skcopula", "skcopula.weather", "skcopula.insurance")):
        for name in package.__all__:
            found = getattr(package, name)
            if (
                isinstance(found, type)
                and issubclass(found, BaseEstimator)
                and hasattr(found, "fit")
            ):
                assert (FOLDER / f"format_{persistence.FORMAT_VERSION}/{name}.joblib").exists()


@pytest.mark.parametrize(
    "path",
    sorted(FOLDER.glob("format_*/*.joblib")),
    ids=lambda path: f"{path.parent.name}/{path.stem}",
)
def test_stored_files_still_load_whole(path):
    stored = joblib.load(path)
    model = stored["model"]
    assert_allclose(fingerprint(path.stem, model), stored["scores"], rtol=1e-7, atol=1e-7)
    assert np.isfinite(draws(model)).all()
    assert not hasattr(model, "summary") or str(model.summary())


def test_a_new_process_gives_the_same_scores_and_draws(tmp_path):
    models = {name: fitted(name) for name in NAMES}
    expected = {name: (fingerprint(name, model), draws(model)) for name, model in models.items()}
    path = tmp_path / "models.joblib"
    joblib.dump({name: reloaded(model) for name, model in models.items()}, path)
    subprocess.run(
        [sys.executable, "-c", IN_A_NEW_PROCESS, path], check=True, cwd=FOLDER.parents[1]
    )
    for name, results in joblib.load(path).items():
        for result, original in zip(results, expected[name], strict=True):
            assert_allclose(result, original, rtol=1e-12, atol=1e-12, err_msg=name)


def test_a_newer_format_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(persistence, "FORMAT_VERSION", persistence.FORMAT_VERSION + 1)
        saved = pickle.dumps(EmpiricalCDF())
    with pytest.raises(ValueError, match=r"EmpiricalCDF .* newer skcopula.*Upgrade"):
        pickle.loads(saved)


def test_subclasses_and_copies_keep_their_state():
    model = UsersOwn().fit([[1.0], [2.0]])
    for other in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert type(other) is UsersOwn and other.values_ is not model.values_
        assert_array_equal(other.values_, model.values_)
