import copy
import pickle
import subprocess
import sys
from functools import cache, cached_property
from importlib import import_module

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, clone

from skcopula import EmpiricalCDF, persistence
from tests.catalogue import NAMES, draws
from tests.helpers import reloaded
from tests.saved.cases import CASES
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


@cache
def fitted(name):
    return CASES[name][0]()


def test_every_public_estimator_is_stored():
    for package in map(import_module, persistence._PUBLIC_PACKAGES):
        for name in package.__all__:
            found = getattr(package, name)
            if (
                isinstance(found, type)
                and issubclass(found, BaseEstimator)
                and hasattr(found, "fit")
            ):
                assert name in CASES


@pytest.mark.parametrize(
    "path",
    sorted(FOLDER.glob("format_*/*.joblib")),
    ids=lambda path: f"{path.parent.name}/{path.stem}",
)
def test_stored_files_still_load_whole(path):
    stored = joblib.load(path)
    model = stored["model"]
    for each in (model, reloaded(model)):
        assert_allclose(fingerprint(path.stem, each), stored["scores"], rtol=1e-7, atol=1e-7)
    assert repr(model) and (not hasattr(model, "summary") or str(model.summary()))
    if isinstance(model, BaseEstimator):
        assert clone(model).get_params().keys() == model.get_params().keys() and model._repr_html_()
    if path.stem == "gam_of_months":
        assert np.isfinite(model.sample(CASES[path.stem][1][0], random_state=0)).all()
    else:
        assert np.isfinite(draws(model)).all()


def test_a_stored_margin_keeps_its_standard_errors():
    model = joblib.load(FOLDER / "format_1/chain_with_scaler_and_distributions.joblib")["model"]
    margin = model["parametriccdf"]
    (rain, normal), (n, _) = margin.params_, margin.n_obs_
    p, sigma = rain["p_zero"], normal["sigma"]
    assert_allclose(margin.std_errors_[0]["p_zero"], np.sqrt(p * (1 - p) / n))
    assert_allclose(list(margin.std_errors_[1].values()), sigma / np.sqrt([n, 2 * n]), rtol=1e-5)


def undeclared(value):
    """Yield the attributes, of the models inside a value, that saving would lose."""
    if isinstance(value, persistence.Saveable):
        cls = type(value)
        for name in set(vars(value)) - set(persistence.declared_state(cls)):
            if not isinstance(getattr(cls, name, None), cached_property):
                yield f"{cls.__name__}.{name}"
        value = vars(value)
    if isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from undeclared(part)


@pytest.mark.parametrize("name", CASES)
def test_every_attribute_is_declared_and_survives(name):
    model = fitted(name)
    assert not set(undeclared(model))
    assert_array_equal(fingerprint(name, reloaded(model)), fingerprint(name, model))


def test_only_the_declared_state_is_saved():
    model = EmpiricalCDF().set_output(transform="pandas").fit([[1.0], [2.0]])
    model.scratch = lambda: None
    loaded = pickle.loads(pickle.dumps(model))
    assert not hasattr(loaded, "scratch")
    assert list(loaded.transform([[1.0]]).columns) == ["x0"]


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
    model.station = "Oxford"
    for other in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert type(other) is UsersOwn and other.values_ is not model.values_
        assert_array_equal(other.values_, model.values_)
        assert other.station == "Oxford"


@pytest.mark.parametrize("name", [name for name in CASES if name.startswith("chain_with")])
def test_chains_of_format_1_are_plain_and_keep_their_rain(name):
    model, rain = joblib.load(FOLDER / f"format_1/{name}.joblib")["model"], CASES[name][1][0].prcp
    assert all(getattr(step, "plain", True) for step in clone(model))
    draws = model.sample(200_000, random_state=0).prcp
    assert draws.min() == 0
    assert (draws > 0).mean() == pytest.approx((rain > 0).mean(), abs=0.02)
    assert draws.mean() == pytest.approx(rain.mean(), rel=0.05)
    if name.startswith("chain_with_scaler"):
        assert_allclose(*((x > 0).groupby(x.index.month).mean() for x in (draws, rain)), atol=0.02)


@pytest.mark.parametrize("name", ["chain_of_one_season", "chain_of_storms"])
def test_chains_of_format_1_keep_their_rows_in_a_year(name):
    model = joblib.load(FOLDER / f"format_1/{name}.joblib")["model"]
    assert len(CASES[name][1][0]) / 12 == pytest.approx(model.calendar_.rows_per_year, rel=0.02)
