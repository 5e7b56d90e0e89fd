"""Kernels compile once per machine, and parallel work shares the cores out."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import authorlab
from authorlab.config.catalog import list_options
from authorlab.utils.threads import get_thread_count

FIT_MODELS_SCRIPT = """
import json, sys
from numba.core import event
import authorlab
from authorlab.contract import collect_outputs, generate_reviews
from tests.releases.record import get_small_overrides

kernels_by_model = {}
for name in sys.argv[1:]:
    with event.install_recorder("numba:compile") as compiled:
        model = authorlab.model(name, *get_small_overrides(name), trainer__accelerator="cpu")
        collect_outputs(model.fit(*generate_reviews(users=6)))
    if compiled.buffer:
        kernels_by_model[name] = [record.data["dispatcher"].py_func.__qualname__ for _, record in compiled.buffer]
print(json.dumps(kernels_by_model))
"""
THREAD_COUNTER = """
import json, pathlib, threadpoolctl, torch
from authorlab.utils.threads import get_thread_count
from stylometry.attribution.majority import Majority

class Counter(Majority):
    def fit(self, data, context):
        pools = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
        counts = [get_thread_count(), torch.get_num_threads(), *pools]
        pathlib.Path(f"threads{context.key[0]}.json").write_text(json.dumps(counts))
        super().fit(data, context)
"""


def test_second_run_of_every_model_compiles_nothing():
    def find_compiled_kernels(model_names):
        command = [sys.executable, "-c", FIT_MODELS_SCRIPT, *model_names]
        return json.loads(
            subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, check=True).stdout
        )

    compiling_models = find_compiled_kernels(list_options("model"))
    assert find_compiled_kernels(compiling_models) == {}


def test_thread_pool_limits_blas_threads():
    script = """
import numpy, threadpoolctl
from authorlab.utils.threads import map_in_threads
def blas(_):
    return max(pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas")
threadpoolctl.threadpool_limits(2)
print(blas(0), *map_in_threads(blas, range(2)), blas(0))"""
    process = subprocess.run(
        [sys.executable, "-c", script], env={**os.environ, "OMP_NUM_THREADS": "2"}, capture_output=True
    )
    assert process.stdout.split() == [b"2", b"1", b"1", b"2"]


def test_parallel_jobs_share_cores_and_follow_working_directory(papers, monkeypatch):
    """The second sweep gets the first one's workers."""
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    sweep = ["seed=0,1", "task.max_folds=1", "logger=none", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]
    authorlab.run("dataset.path=papers.jsonl", "model=majority", *sweep)
    Path("other_directory/model").mkdir(parents=True)
    papers.rename("other_directory/papers.jsonl")
    monkeypatch.chdir("other_directory")
    Path("thread_counter.py").write_text(THREAD_COUNTER)
    Path("model/counter.yaml").write_text(
        "# @package _global_\ndefaults: [majority, _self_]\nmodel: {name: counter, _target_: thread_counter.Counter}"
    )
    authorlab.add_config_dir(".")
    authorlab.run("dataset.path=papers.jsonl", "model=counter", *sweep)
    for seed in range(2):
        assert max(json.loads(Path(f"threads{seed}.json").read_text())) <= max(1, os.cpu_count() // 2)


@pytest.mark.parametrize(("value", "expected"), [("3", 3), ("4,2", 4), (" 2 , 1", 2)])
def test_thread_count_is_outermost_level_of_omp_num_threads(value, expected, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    assert get_thread_count() == expected


@pytest.mark.parametrize("value", ["0", "many"])
def test_invalid_omp_num_threads_is_named(value, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    with pytest.raises(authorlab.UserError, match="OMP_NUM_THREADS"):
        get_thread_count()
