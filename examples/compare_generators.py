"""
Compare the generators
======================

Fit every rainfall generator to one record, and put their checks side by side.
"""

import pandas as pd
from _common import exit_on_bad_data, load_record, make_parser, save

from skcopula.plotting import plot_checks, plot_states
from skcopula.weather import (
    BartlettLewis,
    GLMRainfall,
    HMMRainfall,
    KNNWeather,
    check_simulation,
)


@exit_on_bad_data()
def main() -> None:
    """Fit, check and draw."""
    args = make_parser(__doc__).parse_args()
    rain = load_record(args, columns=["prcp"])["prcp"]
    generators = {
        "GLM": GLMRainfall(),
        "textbook GLM": GLMRainfall.textbook(),
        "hidden states": HMMRainfall(),
        "neighbours": KNNWeather(),
        "storms": BartlettLewis(),
    }
    checks = {
        name: check_simulation(generator.fit(rain), rain, n_simulations=100, random_state=0)
        for name, generator in generators.items()
    }

    tables = pd.concat({name: check.table for name, check in checks.items()}, names=["generator"])
    pvalues = tables.groupby(["check", "generator"], sort=False)["adjusted_pvalue"].min()
    cells = pvalues.map(lambda p: f"{p:.2f}{'*' if p <= 0.05 else ' '}")
    print("The adjusted p-value of each check; * fails it.\n")
    print(cells.unstack(sort=False).rename_axis(index=None, columns=None).to_string(), end="\n\n")

    save(plot_checks(checks), args, "generators")
    save(plot_states(generators["hidden states"]), args, "hidden_states")


if __name__ == "__main__":
    main()
