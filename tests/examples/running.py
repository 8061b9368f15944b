import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt

FOLDER = Path(__file__).parents[2] / "examples"


def run_example(monkeypatch, name, *arguments):
    """Run an example as from the command line, but in this process."""
    monkeypatch.syspath_prepend(FOLDER)
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    runpy.run_path(str(FOLDER / f"{name}.py"))["main"]()
    plt.close("all")
