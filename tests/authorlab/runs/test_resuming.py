"""A job that is killed and started again ends as if it had never stopped."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import authorlab
from authorlab.cli import main
from authorlab.contract import generate_reviews
from tests.synthetic import generate_drifting_authors, run_job

# Killing on a count of logged steps, not on a timer, lands at the same place on every machine.
KILLED_SCRIPT = """
import os, signal, sys
from authorlab.cli import main
from authorlab.runs.trackers import CSVTracker
import recsys.ratings.sgd.solver
recsys.ratings.sgd.solver.UPDATES_PER_STEP = 1000
steps = iter(range(int(sys.argv[1])))
CSVTracker.log = lambda *_: next(steps, None) is None and os.kill(os.getpid(), signal.SIGKILL)
main(sys.argv[2:])
"""
REVIEWS = "dataset.path=reviews.csv"
GIBBS = [REVIEWS, "model=dadt", "model.burn_in=100", "model.samples=3", "model.spacing=20", "model.chains=2"]


def kill_after(steps, *overrides):
    command = ["run", "logger=csv", "trainer.checkpoint_seconds=0", *overrides]
    assert subprocess.run([sys.executable, "-c", KILLED_SCRIPT, str(steps), *command]).returncode == -9


@pytest.fixture(autouse=True)
def reviews(isolate_environment, monkeypatch):
    monkeypatch.setattr("recsys.ratings.sgd.solver.UPDATES_PER_STEP", 1000)  # so that these few ratings take many steps
    generate_reviews()[0].to_csv("reviews.csv", index=False)


@pytest.mark.parametrize(
    "overrides",
    [
        [*GIBBS, "task.max_folds=2"],
        [REVIEWS, "model=mf", "model.epochs=100", "task.folds=3"],
        [REVIEWS, "model=kdgea", "encoder=lsa", "model.tolerance=0"],
        [REVIEWS, "model=rdgea", "encoder=lsa", "model.epochs=8", "model.batch_size=4"],
    ],
    ids=["gibbs", "sgd", "em", "network"],
)
def test_killed_run_resumes_from_checkpoint(overrides, capsys):
    kill_after(4, *overrides)
    (resumed,) = authorlab.run(*overrides, "logger=csv")
    assert "Resuming from" in capsys.readouterr().err
    assert len(list(Path("runs").iterdir())) == 1
    (uninterrupted,) = authorlab.run(*overrides, "logger=none", "output_dir=whole")
    assert resumed.results["folds"] == uninterrupted.results["folds"]
    pd.testing.assert_frame_equal(
        *(pd.read_parquet(run.folder / "predictions.parquet") for run in (resumed, uninterrupted))
    )


def test_killed_sweep_keeps_finished_jobs_and_folds(capsys):
    overrides = [REVIEWS, "model=kdgea", "encoder=lsa", "task=attribution", "task.folds=3", "model.iterations=20"]
    kill_after(4, "-m", *overrides, "seed=0,1", "output_dir=sweep")
    finished = Path("sweep/seed=0/results.json").read_bytes()
    assert Path("sweep/seed=1/partial/0-0").exists()
    outcomes = authorlab.run(*overrides, "seed=2,1,0", "output_dir=sweep", "logger=csv")
    assert "Skipping seed=0" in capsys.readouterr().err
    assert Path("sweep/seed=0/results.json").read_bytes() == finished
    assert "fold1/" in (curves := Path("sweep/seed=1/metrics.csv").read_text()) and "\nlog_likelihood" not in curves
    assert outcomes[1].results["folds"] == run_job(*overrides, "seed=1")["folds"]


def test_repeated_sweep_reruns_only_when_data_changes():
    command = ["run", "-m", REVIEWS, "model=majority", "seed=0,1", "logger=none"]
    assert main(command) == main(command) == 0
    assert len(list(Path("runs").rglob("results.json"))) == 2
    generate_reviews(reviews_per_user=14)[0].to_csv("reviews.csv", index=False)
    assert main(command) == 0
    assert len(list(Path("runs").rglob("results.json"))) == 4


def test_separately_run_folds_equal_one_run():
    common = [REVIEWS, "model=naive_bayes", "task.folds=3", "logger=none"]
    separate = authorlab.run(*common, "task.fold=range(3)", "output_dir=apart")
    (together,) = authorlab.run(*common, "output_dir=together")
    assert [outcome.results["folds"][0] for outcome in separate] == together.results["folds"]
    pd.testing.assert_frame_equal(authorlab.report("apart").frame, authorlab.report("together").frame)


def test_full_disk_gives_one_line_and_loses_no_fold(monkeypatch, run_failing_command):
    def raise_disk_full(*_, **__):
        raise OSError(28, "No space left on device")

    command = ["run", REVIEWS, "model=majority", "logger=none", "output_dir=out"]
    with monkeypatch.context() as patch:
        patch.setattr(pd, "read_parquet", raise_disk_full)
        assert "No space left" in run_failing_command(*command)
    assert len(list(Path("out/partial").iterdir())) == 10
    assert main(command) == 0
    assert len(json.loads(Path("out/results.json").read_text())["folds"]) == 10


def test_keyboard_interrupt_gives_one_line(monkeypatch, capsys):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("dgea.kalman.em.KalmanEM.advance", interrupt)
    assert main(["run", REVIEWS, "encoder=lsa", "logger=none"]) == 130
    assert capsys.readouterr().err.splitlines()[1:] == ["authorlab: interrupted"]  # after what was read


def test_two_processes_train_as_well_as_one():
    generate_drifting_authors(authors=200, years=12).to_parquet("drift.parquet")
    common = ["dataset.path=drift.parquet", "encoder=precomputed", "model=rdgea", "model.learning_rate=0.02"]
    one, two = (run_job(*common, "trainer.accelerator=cpu", f"trainer.devices={count}") for count in (1, 2))
    assert two["metrics"]["coverage_error"] == pytest.approx(one["metrics"]["coverage_error"], abs=1)
    assert two["metrics"]["coverage_error"] < 15
