"""The report on a whole pipeline."""

import numpy as np

from skcopula._calendar import describe_step
from skcopula._summary import Summary
from skcopula.pipeline.chain import Chain

_STRONG_CYCLE = 0.1  # as a share of a column's variance


def summarise(chain: Chain) -> Summary:
    """Join the steps' own reports."""
    record = chain.record
    steps = [*chain.steps, *filter(None, [chain.copula])]
    data = f"Columns: {', '.join(record.names)}."
    if record.step is not None:
        first, last = np.datetime_as_string(np.array([record.first, record.last]), unit="D")
        data += (
            f" {record.n_rows:,} rows from {first} to {last}, {describe_step(record.step)} apart."
        )
    return Summary(
        " → ".join(type(step).__name__ for step in steps),
        data,
        *(step.summary() for step in steps if hasattr(step, "summary")),
        _cycle_advice(chain),
    )


def _cycle_advice(chain: Chain) -> str:
    shares = zip(chain.record.names, chain.record.cycle_share, strict=True)
    strong = [
        f"{share:.0%} of the variance of {name}" for name, share in shares if share >= _STRONG_CYCLE
    ]
    if chain.seasonal or not strong:
        return ""
    return (
        f"An annual cycle makes up {' and '.join(strong)}, and no step removes it, so\n"
        "simulations have no seasons. Put a SeasonalScaler first."
    )
