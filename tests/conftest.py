import gc
import os
from pathlib import Path

import pytest

os.environ.setdefault("MPLBACKEND", "Agg")
# pytest's workers already fill the cores. NumPy reads these when it is first imported.
for library in ("OMP", "OPENBLAS", "MKL"):
    os.environ.setdefault(f"{library}_NUM_THREADS", "1")


def pytest_addoption(parser):
    parser.addoption("--shared", type=Path, help="folder with the reference values and records")


def pytest_collection_finish():
    # The modules and tests live to the end. Each full garbage collection would spend a second on
    # them, and joblib asks for several whenever it starts a pool.
    gc.freeze()


@pytest.fixture(scope="session")
def shared(request):
    folder = request.config.getoption("--shared")
    if folder is None:
        pytest.skip("needs --shared DIR")
    return folder
