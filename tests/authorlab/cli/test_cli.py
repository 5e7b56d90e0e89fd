"""The `run`, `fit` and `inspect` commands."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from authorlab.cli import main
from authorlab.config.catalog import list_options
from authorlab.core.pipeline import Pipeline
from authorlab.runs.planning import plan_jobs
from tests.synthetic import run_job

FAST_MODEL = ["encoder=precomputed", "model=average"]


@pytest.mark.parametrize("arguments", [["--help"], ["run", "modle=kdgea"], ["run", "encoder=none"]])
def test_help_and_usage_errors_do_not_import_torch(arguments):
    script = f"""
import atexit, sys, authorlab.cli
atexit.register(lambda: print("torch" in sys.modules))
authorlab.cli.main({arguments})"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.endswith("False\n")


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ("model=kdgae", "kdgea"),
        ("model.iteration=3", "did you mean model.iterations"),
        ("model.iterations=0", "greater than 0"),
        ("task.protocol=loose", "'strict'"),
        ("seed=abc", "seed"),
        ("trainer.accelerator=abacus", "'cpu'"),
        ("encoder=none", "minilm"),
        ("model=average,kdgea", "-m"),
        ("kdgea", "key=value"),
        ("dataset.columns.text=body", "id, text, authors"),
        ("dataset.columns.time=false", "dataset.columns.time"),
        ("dataset.columns.label=false task=classification", "dataset.columns.label"),
        ("dataset.top_authors=1 task=link_prediction", "co-authors"),
        ("dataset.min_documents=999", "min_documents"),
        ("dataset.start=2007", "held-out period"),
        ("dataset.path=absent.csv", "does not exist"),
        ("dataset.path=empty.csv", "no rows"),
    ],
)
def test_invalid_input_gives_one_line_and_creates_no_directory(
    overrides, expected_message, papers, run_failing_command
):
    Path("empty.csv").touch()
    assert expected_message in run_failing_command("run", f"dataset.path={papers}", *overrides.split())
    assert not Path("runs").exists()


@pytest.mark.parametrize("group", ["dataset", "model", "logger"])  # test_doc_commands runs each experiment
def test_every_option_composes_and_instantiates(group):
    for name, option in list_options(group).items():
        assert option["about"]
        for job in plan_jobs([f"{group}={name}"]):
            assert Pipeline(job.config).name == job.config["model"]["name"]


def test_run_directory_is_complete_and_never_overwritten(papers, run_failing_command):
    command = ["run", f"dataset.path={papers}", *FAST_MODEL, "logger=csv", "output_dir=résultats (1), a=b"]
    assert main(command) == 0
    run_directory = Path("résultats (1), a=b")
    before = {file: file.read_bytes() for file in run_directory.rglob("*.*")}
    results = json.loads(before[run_directory / "results.json"])
    assert (results["format"], results["part"]) == (1, "test")
    assert set(results["seconds"]) == {"load", "encode", "fit", "evaluate"}
    predictions = pd.read_parquet(run_directory / "predictions.parquet")
    assert predictions["coverage_error"].mean() == pytest.approx(results["metrics"]["coverage_error"])
    assert {"config.yaml", "provenance.json", "metrics.csv", "model.json"} <= {file.name for file in before}
    assert "output_dir" in run_failing_command(*command, "seed=1")
    assert before == {file: file.read_bytes() for file in run_directory.rglob("*.*")}


@pytest.mark.parametrize("launcher", [[], ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]])
def test_sweep_creates_one_wandb_run_per_job(launcher, papers, capsys):
    assert (
        main(["run", f"dataset.path={papers}", *FAST_MODEL, "-m", "seed=range(3)", "output_dir=sweep", *launcher]) == 0
    )
    assert len({file.name for file in Path("sweep").glob("*/wandb/offline-run-*/*.wandb")}) == 3
    assert capsys.readouterr().out.count("seed=") == 3


def test_failed_job_does_not_stop_sweep(papers):
    assert (
        main(["run", "-m", f"dataset.path=absent.csv,{papers}", *FAST_MODEL, "logger=tensorboard", "output_dir=s"]) == 1
    )
    assert len(list(Path("s").glob("*/results.json"))) == len(list(Path("s").glob("*/tensorboard/events*"))) == 1


def test_swept_parameter_applies_only_to_models_that_have_it():
    jobs = plan_jobs(["model=average,kdgea", "model.iterations=5,6"], sweep=True)
    assert [job.config["model"].get("iterations") for job in jobs] == [None, 5, 6]


def test_command_line_overrides_experiment():
    assert len(plan_jobs(["experiment=quickstart"])) == 5
    (job,) = plan_jobs(["experiment=quickstart", "model=ndgea", "dataset.start=2000"])
    assert (job.config["model"]["name"], job.config["dataset"]["start"]) == ("ndgea", 2000)


def test_quickstart_runs_without_download():
    results = run_job("experiment=quickstart", "model=average", "encoder=lsa")
    assert results["metrics"]["coverage_error"] < 45


def test_inspect_describes_columns_dates_and_tasks(papers, capsys):
    frame = pd.read_json(papers, lines=True).drop(columns="vector").rename(columns={"text": "abstract"})
    frame.assign(note="café").iloc[[0, *range(len(frame))]].to_csv("t.csv", index=False, encoding="utf-16")
    assert main(["inspect", "t.csv", "dataset.columns.label=false"]) == 0
    output = " ".join(capsys.readouterr().out.split())
    for fragment in ["utf-16", "abstract text", "note (unused)", "label (unused)", "Dates: 2000 to", "texts repeat"]:
        assert fragment in output
    assert "identification yes" in output and "rating no: there is no item column" in output
    assert not Path("runs").exists()


def test_run_logs_row_count_and_columns(papers, capsys):
    assert main(["fit", f"dataset.path={papers}", "model=average", "encoder=precomputed", "logger=none"]) == 0
    rows = len(papers.read_text().splitlines())
    assert f"Read {rows} rows by" in (output := capsys.readouterr().err) and "author from 'authors'" in output
