"""What a fitted GAM says about its terms: tests, checks of the bases, and plain coefficients."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skcopula._interface.types import Array
from skcopula.gam.predictors import Located, Terms, locate, predictor_sizes
from skcopula.smoothing import CurveByLevel, Factor, Linear, PenalizedFit, RandomEffect, spans
from skcopula.smoothing.basis_check import check_basis
from skcopula.smoothing.significance import Evidence, Scatter, gather_evidence

_FLAGGED = 0.01  # the p-value below which a basis is reported as too small
_MOST_OF_A_BASIS = 0.6


class Verdict(NamedTuple):
    """The tests of one term. A model saves it as plain tuples."""

    evidence: tuple = (np.empty(0), np.empty(0))
    k_index: float = np.nan
    k_p_value: float = np.nan
    level_evidence: tuple = ()


def judge_terms(terms: Terms, fit: PenalizedFit, frame: pd.DataFrame, n_obs: float) -> list[tuple]:
    """Return the `Verdict` on each term, given the rows that were fitted and their weight."""
    wholes = dict(zip(terms, spans(predictor_sizes(terms)), strict=True))
    scores = dict(zip(terms, fit.scores, strict=False))
    verdicts = []
    for name, term, span, _ in locate(terms):
        scatter = None
        if name == "mu" and "sigma" in terms:
            n_rows = n_obs / fit.inflation[span.start]
            freedom = max(n_rows - fit.edf[wholes[name]].sum(), 1.0)
            has_levels = any(each.is_sparse for each in terms[name])
            scatter = Scatter(freedom if has_levels else n_rows, freedom, wholes["sigma"].start)
        whole = tuple(gather_evidence(fit, span, term, scatter))
        levels = [
            tuple(gather_evidence(fit, piece, term.one_curve, scatter))
            for piece in _levels(term, span).values()
        ]
        verdicts.append((whole, *check_basis(term, frame, scores[name]), tuple(levels)))
    return verdicts


def _levels(term: Any, span: slice) -> dict[Any, slice]:
    """Return the coefficients of each level's curve, for a term that has a few of those."""
    if not isinstance(term, CurveByLevel) or term.is_sparse:
        return {}
    width = len(term.parts_[0].penalty_)
    starts = zip(term.parts_[1].grid_, range(span.start, span.stop, width), strict=True)
    return {level: slice(start, start + width) for level, start in starts}


def _judged(model: Any) -> Iterator[tuple[Located, Verdict]]:
    for j, located in enumerate(locate(model.terms_)):
        yield located, Verdict(*model.term_tests_[j]) if model.term_tests_ else Verdict()


def term_table(model: Any) -> pd.DataFrame:
    """Return a row for each of a model's own terms."""
    rows = []
    for (name, term, span, first), verdict in _judged(model):
        with np.errstate(divide="ignore"):
            sd = model.smoothing_[first] ** -0.5 if isinstance(term, RandomEffect) else np.nan
        p_value = Evidence(*verdict.evidence).p_value()
        edf, size = model.coef_edf_[span].sum(), len(term.penalty_)
        rows.append((name, repr(term), edf, size, p_value, sd, *verdict[1:3]))
    columns = ["parameter", "term", "edf", "max_edf", "p_value", "sd", "k_index", "k_p_value"]
    return pd.DataFrame(rows, columns=columns)


def summary_parts(model: Any) -> list[Any]:
    """Return the tables and remarks on a model's own terms."""
    terms = term_table(model)
    shown = terms.round({"edf": 2, "k_index": 2, "k_p_value": 3}).dropna(axis=1, how="all")
    tables = [
        ("Terms", shown),
        ("Curves by level", _level_table(model)),
        ("Coefficients (link scale)", _coefficient_table(model)),
    ]
    # Rows with memory have like residuals whatever the basis.
    is_strained = (model.inflation_ == 1) | (terms["edf"] > _MOST_OF_A_BASIS * terms["max_edf"])
    small = terms[(terms["k_p_value"] < _FLAGGED) & is_strained]
    remarks = [
        f"The basis of {term} in {name} may be too small: neighbouring rows have like residuals. "
        "Double its size, and keep that if its edf grows much. If not, a covariate is missing or "
        "the rows are correlated."
        for name, term in zip(small["parameter"], small["term"], strict=True)
    ]
    return [(heading, table) for heading, table in tables if len(table)] + remarks


def _level_table(model: Any) -> pd.DataFrame:
    rows = [
        (name, repr(term), level, round(model.coef_edf_[piece].sum(), 2), Evidence(*own).p_value())
        for (name, term, span, _), verdict in _judged(model)
        for (level, piece), own in zip(
            _levels(term, span).items(), verdict.level_evidence, strict=True
        )
    ]
    return pd.DataFrame(rows, columns=["parameter", "term", "level", "edf", "p_value"])


def _coefficient_table(model: Any) -> pd.DataFrame:
    """Return the coefficients that have a meaning alone, with each line's covariate uncentred."""
    coef, errors = model.coef_, np.sqrt(model.covariance_.diagonal())
    rows = []
    for name, whole in zip(model.terms_, spans(predictor_sizes(model.terms_)), strict=True):
        contrast: Array = np.eye(1, len(coef), whole.start)[0]
        labels = {}
        for _, term, span, _ in (each for each in locate(model.terms_) if each.parameter == name):
            if isinstance(term, Linear):
                labels[span.start], contrast[span.start] = str(term.column), -term.centre_
            elif isinstance(term, Factor) and not term.is_sparse:
                for position, level in enumerate(term.grid_[1:], span.start):
                    labels[position] = f"{term.column} = {level}"
        error = np.sqrt(contrast @ (model.covariance_ @ contrast))
        rows.append((name, "intercept", contrast @ coef, error))
        rows += [(name, label, coef[j], errors[j]) for j, label in labels.items()]
    return pd.DataFrame(rows, columns=["parameter", "coefficient", "estimate", "std_error"])
