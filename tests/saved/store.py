"""Store a model of each kind in the current format: ``python -m tests.saved.store``.

Files that exist are never rewritten. They stand for the files on users' disks.
"""

from pathlib import Path

import joblib
import numpy as np

from skcopula.persistence import FORMAT_VERSION
from tests.catalogue import scores
from tests.saved.cases import CASES

FOLDER = Path(__file__).parent


def fingerprint(name, model):
    """Return numbers that depend on all that the model knows."""
    if name == "Quote":
        return np.array([model.premium, model.parameter_error, *model.payouts])
    if name == "SimulationCheck":
        return model.table["adjusted_pvalue"].to_numpy()
    if name == "Scenario":  # it has no score, and the generator's draws may change with a release
        return np.append(model.generator_.score(*CASES[name][1]), model._changed().rain.amounts)
    if name == "ensemble_of_storms":
        return np.array([member.score(*CASES[name][1]) for member in model.estimators_])
    return scores(model, *(part[:800] for part in CASES[name][1]))


if __name__ == "__main__":
    for name, (fit, _) in CASES.items():
        path = FOLDER / f"format_{FORMAT_VERSION}" / f"{name}.joblib"
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            model = fit()
            joblib.dump({"model": model, "scores": fingerprint(name, model)}, path, compress="xz")
