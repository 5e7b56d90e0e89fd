"""Hyperparameter search."""

import json
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Timer

import pandas as pd
import pytest
from filelock import FileLock

import authorlab
from authorlab.cli import main
from authorlab.config.catalog import list_options
from authorlab.core.pipeline import Pipeline
from authorlab.runs.planning import plan_jobs
from authorlab.runs.search import _format_override, _get_example_value, _split_search_space
from tests.files import write
from tests.synthetic import generate_drifting_authors

SEARCH = ["search=optuna", "dataset.path=t.parquet", "model=average", "encoder=lsa", "logger=none"]


def test_search_survives_failures_resumes_and_writes_best(capsys):
    generate_drifting_authors().to_parquet("t.parquet")
    command = ["run", *SEARCH, "encoder.dimensions=1,16", "encoder.min_documents=2,2,3,0", "output_dir=s"]
    assert main([*command, "search.trials=4"]) == 0
    assert main([*command, "search.trials=9"]) == 0
    errors = capsys.readouterr().err
    assert errors.count("Finished") + errors.count("failed") == 9 and "failed" in errors
    assert {json.loads(file.read_text())["part"] for file in Path("s").glob("*/results.json")} == {"validation"}
    authorlab.add_config_dir("s")
    (job,) = plan_jobs(["experiment=best"])
    assert (job.config["encoder"]["dimensions"], job.config["task"]["part"]) == (16, "test")


def test_printed_command_runs_custom_option(capsys, monkeypatch):
    generate_drifting_authors().to_parquet("t.parquet")
    write({"my own/encoder/brief.yaml": "defaults: [lsa, _self_]\nname: brief\n"})
    overrides = ["encoder=brief", "encoder.dimensions=2,4", "search.trials=1", "output_dir=s"]
    assert (
        main(
            [
                "run",
                "--config-dir",
                "my own",
                *(override for override in SEARCH if override != "encoder=lsa"),
                *overrides,
            ]
        )
        == 0
    )
    command = capsys.readouterr().out.partition("Test it with: authorlab ")[2].splitlines()[0]
    monkeypatch.setenv("AUTHORLAB_CONFIG_DIRS", "")  # as in a new process
    assert main(shlex.split(command)) == 0


def test_search_never_sees_test_rows(run_failing_command):
    frame = generate_drifting_authors().assign(authors=lambda table: table["authors"].str[0])
    is_test = frame["time"] == frame.groupby("authors")["time"].transform("max")
    scores = []
    for index, texts in enumerate([frame["text"], frame["text"].mask(is_test, "word1 word2")]):
        frame.assign(text=texts).to_parquet("t.parquet")
        outcomes = authorlab.run(
            *SEARCH, "encoder.dimensions=int(interval(2,30))", "search.trials=3", output_dir=str(index)
        )
        scores.append(pd.DataFrame([outcome.results["metrics"] for outcome in outcomes]))
    pd.testing.assert_frame_equal(*scores)
    assert "never" in run_failing_command("run", *SEARCH, "task.part=test")


@pytest.mark.parametrize("name", [name for name, option in list_options("model").items() if "space" in option])
def test_default_search_space_is_valid(name):
    fixed, space = _split_search_space([f"model={name}"])
    example = [_format_override(key, _get_example_value(distribution)) for key, distribution in space.items()]
    (job,) = plan_jobs(fixed + example)
    assert Pipeline(job.config).name == name


def test_second_search_waits_for_the_first(capsys):
    generate_drifting_authors().to_parquet("t.parquet")
    Path("s").mkdir()
    lock = FileLock("s/.search.lock", thread_local=False)
    with ThreadPoolExecutor(1) as executor:  # filelock rejects a second acquisition by the same thread
        executor.submit(lock.acquire).result()
    timer = Timer(3, lock.release)
    timer.start()
    assert main(["run", *SEARCH, "encoder.dimensions=2,4", "search.trials=1", "output_dir=s"]) == 0
    assert not lock.is_locked
    timer.join()


def test_a_trial_that_is_worse_than_the_median_is_pruned(papers, monkeypatch):
    from dgea.baselines.empirical import Average

    original_fit = Average.fit
    epoch_counts = []

    def fit_with_rising_losses(self, data, context):
        epoch_counts.append(0)
        for epoch in range(5):
            context.log({"val_loss": len(epoch_counts)}, epoch)
            epoch_counts[-1] += 1
        original_fit(self, data, context)

    monkeypatch.setattr(Average, "fit", fit_with_rising_losses)
    overrides = [f"dataset.path={papers}", "model=average", "encoder=precomputed", "logger=none", "search.trials=7"]
    assert main(["run", "search=random", *overrides, "model.variance_floor=interval(1e-5,1e-3)"]) == 0
    assert epoch_counts == [5] * 5 + [2] * 2
