"""Helpers that tests of several packages share."""

import io
import pickle

import pandas as pd


def read_dated(path):
    return pd.read_csv(path, index_col=0, parse_dates=True)


class PlainUnpickler(pickle.Unpickler):
    """Refuses whatever would tie a saved model to our file layout, to pandas or to Numba."""

    def find_class(self, module, name):
        if (module, name) != ("skcopula.persistence", "restore"):
            package = module.partition(".")[0]
            assert package not in ("skcopula", "pandas", "numba"), f"saved {module}.{name}"
        return super().find_class(module, name)


def reloaded(model):
    """Save and load a model, checking that the file holds only what the format allows."""
    return PlainUnpickler(io.BytesIO(pickle.dumps(model))).load()
