"""Store a model of each kind in the current format: ``python -m tests.saved.store``.

Files that exist are never rewritten. They stand for the files on users' disks.
"""

from pathlib import Path

import joblib

from skcopula.persistence import FORMAT_VERSION
from tests.catalogue import NAMES, arguments, fitted, scores

FOLDER = Path(__file__).parent


def fingerprint(name, model):
    """Return scores that depend on all that the model knows."""
    return scores(model, *(part[:800] for part in arguments(name)))


if __name__ == "__main__":
    for name in NAMES:
        path = FOLDER / f"format_{FORMAT_VERSION}" / f"{name}.joblib"
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            model = fitted(name)
            joblib.dump({"model": model, "scores": fingerprint(name, model)}, path, compress="xz")
