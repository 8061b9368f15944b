"""Weather index insurance: contracts and their prices."""

from skcopula.insurance.backtesting import backtest
from skcopula.insurance.basis import BasisRisk, basis_risk, minimise_basis_risk
from skcopula.insurance.contract import IndexContract
from skcopula.insurance.cover import Cover
from skcopula.insurance.phase import Phase
from skcopula.insurance.pricing import price
from skcopula.insurance.quote import Quote
from skcopula.insurance.scores import Backtest
from skcopula.insurance.triggers import solve_triggers

__all__ = [
    "Backtest",
    "BasisRisk",
    "Cover",
    "IndexContract",
    "Phase",
    "Quote",
    "backtest",
    "basis_risk",
    "minimise_basis_risk",
    "price",
    "solve_triggers",
]
