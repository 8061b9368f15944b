"""Fitting a pipeline's steps in turn."""

import time
from collections.abc import Sequence
from typing import Any

from sklearn.base import clone
from sklearn.utils.validation import check_memory

from skcopula._typing import Data
from skcopula.margins.base import Margin
from skcopula.pipeline.chain import Chain
from skcopula.pipeline.record import Record
from skcopula.pipeline.steps import is_copula, keep_labels, thawed, to_unit_square

Steps = Sequence[tuple[str, Any]]


def in_use(steps: Steps) -> list[Any]:
    """Return the estimators of the steps that are not switched off."""
    return [step for _, step in steps if not _switched_off(step)]


def _switched_off(step: Any) -> bool:
    return step is None or (isinstance(step, str) and step == "passthrough")


def fit_steps(
    steps: Steps,
    X: Data,
    y: None,
    params: dict[str, Any],
    record: Record,
    memory: Any,
    verbose: bool,
) -> list[tuple[str, Any]]:
    """Return the steps fitted: in place or, with a `memory`, as clones."""
    _check(steps, params)
    fit = _fit if memory is None else check_memory(memory).cache(_fit)
    fitted, active = list(steps), in_use(steps)
    original, widths = X, None
    for position, (name, step) in enumerate(steps):
        if _switched_off(step):
            continue
        began = time.perf_counter()
        own = {
            key.partition("__")[2]: value
            for key, value in params.items()
            if key.startswith(f"{name}__")
        }
        if is_copula(step):
            step.fit(X, y, widths=widths, **own)
        else:
            # A margin's own transform would lose the intervals, and may refuse a seasonal mass.
            final = len(active) == 1 or (isinstance(thawed(step), Margin) and is_copula(active[1]))
            step, output = fit(step if memory is None else clone(step), X, y, own, not final)
            fitted[position] = name, step
            if not final:
                X = keep_labels(output, X)
            elif len(active) > 1:
                X, widths = to_unit_square(
                    step, X, Chain(in_use(steps), record).dry_cells(original, X)
                )
        active.pop(0)
        if verbose:
            print(f"[CopulaPipeline] {name}: {time.perf_counter() - began:.2f} s")
    return fitted


def _fit(step: Any, X: Data, y: None, params: dict[str, Any], transform: bool) -> tuple[Any, Data]:
    step.fit(X, y, **params)
    return step, step.transform(X) if transform else None


def _check(steps: Steps, params: dict[str, Any]) -> None:
    if not steps or not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in steps):
        raise ValueError(
            "steps must be (name, estimator) pairs; make_copula_pipeline names them for you."
        )
    names = [name for name, _ in steps]
    if len(set(names)) < len(names) or any("__" in name for name in names):
        raise ValueError(f"The steps need distinct names without '__'; got {names}.")
    for key in params:
        if "__" not in key or key.partition("__")[0] not in names:
            raise ValueError(f"Name the step that takes {key!r}, as in {names[-1]}__sample_weight.")
    for step in in_use(steps):
        if isinstance(step, type) or not hasattr(step, "fit"):
            raise TypeError(
                f"Each step must be an estimator, such as EmpiricalCDF(); got {step!r}."
            )
    if any(map(is_copula, in_use(steps)[:-1])):
        raise ValueError("The copula must be the last step.")
