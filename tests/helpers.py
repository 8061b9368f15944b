"""Helpers that tests of several packages share."""

import io
import pickle

import numpy as np
import pandas as pd
from scipy import signal


def read_dated(path):
    return pd.read_csv(path, index_col=0, parse_dates=True)


def dated_normals(n, phi, rho=0.0, seed=0, freq="D"):
    """Two standard normal AR(1) series with the correlation rho."""
    shocks = np.random.default_rng(seed).multivariate_normal([0, 0], [[1, rho], [rho, 1]], n + 100)
    values = signal.lfilter([np.sqrt(1 - phi**2)], [1, -phi], shocks, axis=0)[100:]
    return pd.DataFrame(values, pd.date_range("1990", periods=n, freq=freq), ["a", "b"])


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
