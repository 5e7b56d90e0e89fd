"""No result comes from outdated code or a damaged file, and no output replaces an input."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import authorlab
from authorlab.cli import main
from authorlab.contract import generate_reviews
from tests.files import write

QUICK = ["dataset.path=posts.csv", "logger=csv", "task.max_folds=1"]
MODEL = """
from stylometry.attribution.naive_bayes import NaiveBayes
import helper

class Signed(NaiveBayes):
    def author_scores(self, data):
        return helper.SIGN * super().author_scores(data)
"""
CONFIG = """# @package _global_
defaults: [naive_bayes, _self_]
model: {name: signed, _target_: signed.Signed, provides: [author_scores]}"""


@pytest.fixture(autouse=True)
def posts(isolate_environment):
    generate_reviews(users=4)[0].to_csv("posts.csv", index=False)


def test_edited_import_creates_new_job_that_reports_keep_apart(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    write({"mine/signed.py": MODEL, "mine/model/signed.yaml": CONFIG})
    authorlab.add_config_dir("mine")
    for sign, seeds in [(-1, "0,1,2"), (1, "0,1")]:
        write({"mine/helper.py": f"SIGN = {sign}"})
        authorlab.run(*QUICK, "model=signed", f"seed={seeds}", "output_dir=sweep")
        del sys.modules["helper"], sys.modules["signed"]
    table = authorlab.report("sweep").frame.query("metric == 'accuracy'").set_index("model")
    assert table["mean"].to_dict() == {"signed": 100, "signed (older code 1)": 0}


@pytest.mark.parametrize("damage", [lambda raw: raw[:-9], lambda raw: raw[:-64] + bytes(64)], ids=["cut", "zeroed"])
def test_damaged_model_is_rejected_and_refitted(damage, run_failing_command):
    command = ["fit", *QUICK, "model=naive_bayes", "output_dir=m"]
    assert main(command) == 0
    original = (file := Path("m/model/arrays.safetensors")).read_bytes()
    file.write_bytes(damage(original))
    assert "fit it again" in run_failing_command("predict", "m", "posts.csv")
    assert main(command) == 0 and file.read_bytes() == original


def test_output_never_replaces_data_or_run_file(run_failing_command):
    assert main(["run", *QUICK, "model=naive_bayes", "output_dir=m"]) == 0
    write({"q.txt": "word1"})
    before = {file: file.read_bytes() for file in Path().rglob("*.*") if file.is_file()}
    for command in (["report", "m"], ["predict", "m", "q.txt"]):
        for out in ("posts.csv", "m/metrics.csv"):
            assert "choose another --out" in run_failing_command(*command, "--out", out)
    assert "choose another --out" in run_failing_command("predict", "m", "q.txt", "--out", "m/predictions.parquet")
    assert all(file.read_bytes() == content for file, content in before.items())


def test_failed_run_keeps_config_and_curves(run_failing_command):
    command = ["run", *QUICK[:2], "model=mf", "output_dir=m"]
    assert "diverged" in run_failing_command(*command, "model.learning_rate=1e6")
    assert Path("m/config.yaml").exists() and Path("m/metrics.csv").exists()
    assert main([*command, "task.max_folds=1"]) == 0 and Path("m/.failed/config.yaml").exists()


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "json"])
def test_failed_write_gives_one_line_and_keeps_old_file(suffix, run_failing_command):
    resource = pytest.importorskip("resource")
    authorlab.model("naive_bayes").fit("posts.csv").save("m")
    assert main(["predict", "m", "posts.csv", "--out", f"a.{suffix}"]) == 0
    original, limits = Path(f"a.{suffix}").read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        line = run_failing_command("predict", "m", "posts.csv", "--out", f"a.{suffix}")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "too large" in line and Path(f"a.{suffix}").read_bytes() == original


def test_model_predicts_with_its_evaluated_method():
    short = ["model.burn_in=5", "model.samples=1", "model.chains=1", "model.doc_topics=1", "model.author_topics=2"]
    (outcome,) = authorlab.run(*QUICK[:2], "task.folds=2", "model=dadt", "model.methods=[svm]", *short)
    tested = outcome.predictions.query("fold == 0")
    answers = authorlab.load(outcome.folder).predict(pd.read_csv("posts.csv").iloc[tested["id"].astype(int) - 1])
    assert answers["author"].tolist() == tested["predicted"].tolist()


def test_kernel_is_recompiled_when_callee_changes():
    start = "from authorlab.numerics.jit import njit\n"
    write({"outer.py": start + "from inner import value\n@njit\ndef twice():\n    return 2 * value()\nprint(twice())"})
    for value in (1, 21):
        write({"inner.py": start + f"@njit\ndef value():\n    return {value}"})
        path = os.pathsep.join([".", *sys.path])
        process = subprocess.run(
            [sys.executable, "-c", "import outer"], capture_output=True, env={**os.environ, "PYTHONPATH": path}
        )
        assert int(process.stdout) == 2 * value and list(Path().rglob("outer*.nbi"))
