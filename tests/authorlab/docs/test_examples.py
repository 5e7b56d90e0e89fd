"""The model, data set, metric and task in examples/, used as a Lightning and Hydra user would use them."""

import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import authorlab
from authorlab.cli import main
from authorlab.contract import check, generate_reviews
from tests.authorlab.runs.test_resuming import kill_after
from tests.doc_pages import ROOT

MLP = ["dataset.path=posts.csv", "model=mlp", "encoder.dimensions=16", "task.max_folds=1", "trainer.accelerator=cpu"]
TRAINER_OPTIONS = [
    "callbacks=[early_stopping,lr_monitor]",
    "trainer.gradient_clip_val=0.5",
    "trainer.precision=bf16-mixed",
]


@pytest.fixture(autouse=True)
def examples(isolate_environment):
    authorlab.add_config_dir(ROOT / "examples")
    generate_reviews(users=8)[0].to_csv("posts.csv", index=False)


def read_curves(outcome):
    points = pd.read_csv(outcome.folder / "metrics.csv").dropna()
    return {name: rows["value"].to_numpy() for name, rows in points.groupby("name")}


def test_mlp_is_short_and_passes_contract():
    assert len((ROOT / "examples/mlp.py").read_text().splitlines()) < 70
    check("mlp", epochs=2)


def test_early_stopping_scheduler_clipping_and_bfloat16():
    (outcome,) = authorlab.run(*MLP, *TRAINER_OPTIONS, "logger=csv", "model.epochs=200", "model.learning_rate=0.1")
    logged = read_curves(outcome)
    assert 3 < len(logged["val_loss"]) < 200 and logged["lr-Adam"][-1] < logged["lr-Adam"][0]
    assert logged["val_loss"].argmin() == len(logged["val_loss"]) - 4  # the patience is three
    assert outcome.results["metrics"]["accuracy"] > 70
    texts = pd.read_csv("posts.csv").iloc[outcome.predictions["id"].astype(int) - 1]
    assert authorlab.load(outcome.folder).predict(texts)["author"].tolist() == outcome.predictions["predicted"].tolist()


@pytest.mark.parametrize(
    ("logger", "files"), [("csv", "metrics.csv"), ("tensorboard", "events.*"), ("wandb", "*.wandb")]
)
def test_logged_values_reach_tracker(logger, files):
    (outcome,) = authorlab.run(
        *MLP, f"logger={logger}", "model.epochs=2", *([] if logger == "csv" else ["logger.pictures=false"])
    )
    record = next(outcome.folder.rglob(files)).read_bytes()
    assert b"cross_entropy" in record and b"val_accuracy" in record


def test_killed_mlp_resumes(capsys):
    overrides = [*MLP, *TRAINER_OPTIONS, "model.learning_rate=0.1"]
    kill_after(20, *overrides)
    (resumed,) = authorlab.run(*overrides, "logger=csv")
    assert "Resuming from epoch" in capsys.readouterr().err
    (uninterrupted,) = authorlab.run(*overrides, "logger=csv", "output_dir=whole")
    pd.testing.assert_frame_equal(resumed.predictions, uninterrupted.predictions)
    assert read_curves(resumed)["val_loss"][-1] == read_curves(uninterrupted)["val_loss"][-1]


def test_custom_dataset():
    subprocess.run(["git", "init", "-q", "repo"], check=True)
    for index in range(6):
        name, message = [("Ann", "Mend the parser"), ("Bo", "Paint a button")][index % 2]
        identity = ["-c", f"user.name={name}", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"]
        subprocess.run(
            [
                "git",
                "-C",
                "repo",
                *identity,
                "commit",
                "-q",
                "--allow-empty",
                f"--author={name} <>",
                "-m",
                f"{message} {index}",
            ],
            check=True,
        )
    (outcome,) = authorlab.run(
        "dataset=commits", "dataset.path=repo", "model=naive_bayes", "task.folds=3", "logger=none"
    )
    assert outcome.results["metrics"]["accuracy"] == 100 and Path(outcome.folder / "model").exists()


def test_custom_metric_ranks_in_its_direction():
    common = ["dataset.path=posts.csv", "task=identification_mrr", "logger=none", "output_dir=out"]
    outcomes = authorlab.run(*common, "model=majority,naive_bayes")
    for outcome in outcomes:
        assert outcome.results["metrics"]["mrr"] == pytest.approx(np.mean(1 / outcome.predictions["best_rank"]))
    best = authorlab.report("out").frame.query("best")
    assert best.query("metric in ['mrr', 'coverage_error']")["model"].tolist() == ["naive_bayes"] * 2


def test_custom_task_has_its_own_prediction_and_figures(capsys):
    (outcome,) = authorlab.run(
        "dataset.path=posts.csv", "task=selective", "model=naive_bayes", "logger=csv", "output_dir=out"
    )
    assert outcome.metrics["selective_accuracy"].mean() >= outcome.metrics["accuracy"].mean()
    assert outcome.plot("risk_coverage").axes[0].get_xlabel().startswith("coverage")
    assert 'alt="risk_coverage"' in authorlab.report("out").render("html")
    decisions = outcome.model.predict([pd.read_csv("posts.csv")["text"][0], "zzz"])
    assert decisions["decision"].tolist() == ["user0", "(abstain)"]
    assert main(["predict", "out", "posts.csv", "--what", "decisions", "--out", "decisions.html"]) == 0
    assert "<td>user7</td>" in Path("decisions.html").read_text(encoding="utf-8")
