"""Weather index insurance: contracts and their prices."""

from skcopula.insurance.contract import IndexContract
from skcopula.insurance.cover import Cover
from skcopula.insurance.phase import Phase
from skcopula.insurance.pricing import price
from skcopula.insurance.quote import Quote
from skcopula.insurance.triggers import solve_triggers

__all__ = ["Cover", "IndexContract", "Phase", "Quote", "price", "solve_triggers"]
