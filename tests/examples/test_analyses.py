import joblib
import pytest

from skcopula.datasets import load_fort_collins
from tests.examples.running import run_example

RECORD = load_fort_collins().loc["1996":, ["prcp", "tmax"]]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run(name, record):
        record.to_csv(tmp_path / "record.csv")
        run_example(monkeypatch, name, tmp_path / "record.csv", "--out", tmp_path)
        return capsys.readouterr().out

    return run


def test_the_papers_analysis_on_a_record_with_gaps(run, tmp_path):
    printed = run("rain_and_temperature", RECORD.drop(RECORD.loc["1997-03"].index))
    for part in ("1997    334", "Pearson", "Ljung–Box", "bb7", "low tmax with high prcp", "0.005"):
        assert part in printed
    assert len(list(tmp_path.glob("*.png"))) == 7
    assert "our chain" in printed.split("Both models beside the record")[1]


def test_an_unfit_record_ends_with_the_reason(run):
    with pytest.raises(SystemExit, match="'prcp' is constant"):
        run("rain_and_temperature", RECORD.assign(prcp=0.0))


def test_the_search_saves_a_model_that_reloads(run, tmp_path):
    assert "Its draws are the same: True" in run("grid_search", RECORD)
    assert joblib.load(tmp_path / "station.joblib")["copula"].tau_ < 0


def test_the_stress_test_prints_and_draws_both_grids(tmp_path, monkeypatch, capsys):
    RECORD.to_csv(tmp_path / "record.csv")
    run_example(
        monkeypatch, "stress_test", tmp_path / "record.csv", "--years", 10, "--out", tmp_path
    )
    assert capsys.readouterr().out.count("years with an empty tank") == 2
    assert (tmp_path / "stress_test.png").exists()
