"""A member of each family, with clear but moderate dependence."""

from skcopula import RotatedCopula

PARAMS = {
    "independence": {},
    "gaussian": {"rho": 0.6},
    "student": {"rho": -0.5, "nu": 4.5},
    "clayton": {"theta": 2.0},
    "gumbel": {"theta": 1.8},
    "frank": {"theta": -5.0},
    "joe": {"theta": 2.2},
    "bb1": {"theta": 0.8, "delta": 1.6},
    "bb6": {"theta": 1.7, "delta": 1.4},
    "bb7": {"theta": 1.9, "delta": 1.2},
    "bb8": {"theta": 3.0, "delta": 0.8},
    "tawn": {"theta": 3.0, "psi1": 0.5, "psi2": 0.85},
    "galambos": {"theta": 1.1},
    "husler_reiss": {"theta": 1.6},
    "plackett": {"theta": 8.0},
    "amh": {"theta": 0.7},
    "fgm": {"theta": -0.6},
}


def member(family, rotation=0):
    return RotatedCopula.from_params(family, rotation, **PARAMS[family])
