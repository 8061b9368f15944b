import re

import pytest

from tests.examples.running import run_example


def test_the_plots_spread_is_found(tmp_path, monkeypatch, capsys):
    run_example(monkeypatch, "lake_counts", "--out", tmp_path)
    found = re.search(r"RandomEffect\('plot'\) +\S+ +60 +\S+ +(\S+)", capsys.readouterr().out)
    assert float(found[1]) == pytest.approx(0.4, abs=0.08)
    assert (tmp_path / "lake_trends.png").exists()
