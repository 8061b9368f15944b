"""The same copulas in pyvinecopulib's terms."""

import numpy as np
import pyvinecopulib as pv

FAMILIES = (
    "gaussian",
    "student",
    "clayton",
    "gumbel",
    "frank",
    "joe",
    "bb1",
    "bb6",
    "bb7",
    "bb8",
    "tawn",
)


def peer_family(family):
    return getattr(pv.BicopFamily, family)


def to_peer(model):
    values = list(model.params_.values())
    if model.family_ == "tawn":
        values = [*values[1:], values[0]]
    return pv.Bicop(
        family=peer_family(model.family_), rotation=model.rotation_, parameters=np.c_[values]
    )


def from_peer(bicop, family):
    """Return the parameters in our order."""
    values = bicop.parameters.ravel().tolist()
    if family != "tawn":
        return values
    # pyvinecopulib turns the square where we reflect it, which swaps the columns at 90° and 270°.
    psi = values[:2] if bicop.rotation in (0, 180) else values[1::-1]
    return [values[2], *psi]


def peer_fit(U, family, rotation=0):
    bicop = pv.Bicop(family=peer_family(family), rotation=rotation)
    bicop.fit(np.asfortranarray(U))
    return bicop


def ranks(X):
    return np.asfortranarray((X.argsort(axis=0).argsort(axis=0) + 1) / (len(X) + 1))
