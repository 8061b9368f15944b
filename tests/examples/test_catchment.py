import pytest

from tests.benchmarks.study_networks import storm_network
from tests.examples.running import run_example


def test_a_users_network_with_a_hidden_gauge(tmp_path, monkeypatch, capsys):
    rain, sites = storm_network(5, 1, 6)
    rain.to_csv(tmp_path / "rain.csv")
    sites.to_csv(tmp_path / "sites.csv", index_label="name")
    files = "--rain", tmp_path / "rain.csv", "--sites", tmp_path / "sites.csv"
    run_example(monkeypatch, "catchment", *files, "--hide", "g3", "--years", 20, "--out", tmp_path)
    assert "At the hidden gauge g3" in capsys.readouterr().out
    assert len(list(tmp_path.glob("*.png"))) == 2
    with pytest.raises(SystemExit, match="no gauge 'g9'"):
        run_example(monkeypatch, "catchment", *files, "--hide", "g9")
    with pytest.raises(SystemExit, match="both --rain and --sites"):
        run_example(monkeypatch, "catchment", *files[:2])
