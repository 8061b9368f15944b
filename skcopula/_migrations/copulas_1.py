"""From format 1 to format 2: copulas and vines."""

from collections.abc import Callable
from typing import Any


def _bivariate(state: dict[str, Any]) -> None:
    """Gather a fitted copula into the state of a pair."""
    if "params_" in state:
        state["_pair"] = {key: state[f"{key}_"] for key in ("family", "rotation", "params")}
        state["_uncertainty"] = (*state["_uncertainty"], 1.0)


def _vine(state: dict[str, Any]) -> None:
    """Give a vine the settings that it had implicitly, and each pair its number of rows."""
    state.update(structure="auto", conditioning=None, prior=0.9)
    if "_pairs" in state:
        state["_first"] = []
        state["_pairs"] = [{**pair, "n_obs": state["n_obs_"]} for pair in state["_pairs"]]


BY_CLASS: dict[str, Callable[[dict[str, Any]], None]] = {
    "BivariateCopula": _bivariate,
    "VineCopula": _vine,
}
