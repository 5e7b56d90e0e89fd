"""What may differ on another machine: the GPU, and the memory limit."""

import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch

import authorlab
from authorlab.core.training.config import TrainingConfig
from authorlab.core.training.solvers import SolverModule
from authorlab.utils import console, devices, memory
from authorlab.utils.devices import to_numpy
from authorlab.utils.errors import UserError
from dgea.kalman.em import KalmanEM
from dgea.statistics import SufficientStatistics
from tests.files import write


@pytest.fixture
def gpu(monkeypatch):
    ones = torch.ones
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "card")
    monkeypatch.setattr(torch, "ones", lambda size, device: ones(size))
    devices._run_self_test.cache_clear()
    yield
    devices._run_self_test.cache_clear()


def test_a_kernel_that_fails_on_the_gpu_is_not_used(gpu, capsys):
    def fail_self_test(device):
        raise RuntimeError("no C compiler")

    assert devices.resolve_device("auto", fail_self_test) == "cpu" and "no C compiler" in capsys.readouterr().err
    with pytest.raises(UserError, match="no C compiler"):
        devices.resolve_device("gpu", fail_self_test)


def test_a_kernel_that_passes_is_tested_once_per_machine(gpu):
    pytest.importorskip("triton")
    tested = []
    for _ in range(2):
        assert devices.resolve_device("auto", lambda device: tested.append(device)) == "cuda"
    assert tested == ["cuda"]


@pytest.mark.parametrize(
    ("accelerator", "cpu_seconds", "expected"), [("auto", 0.1, "cpu"), ("auto", 600, "cuda"), ("gpu", 0.1, "cuda")]
)
def test_auto_keeps_short_work_on_the_cpu(gpu, accelerator, cpu_seconds, expected):
    assert TrainingConfig(accelerator=accelerator).resolve_accelerator(cpu_seconds).device == expected


@pytest.mark.parametrize("model", ["mf", "ease", "recommender", "lda", "mfua", "kdgea", "rdgea"])
def test_a_small_fit_does_not_start_the_gpu(model, monkeypatch):
    monkeypatch.setattr(devices, "_is_gpu_available", lambda: pytest.fail("the GPU was queried"))
    rows = np.arange(300)
    texts = [f"w{row % 7} v{row % 11} u{row % 13} t{row}" for row in rows]
    table = pd.DataFrame(
        {"author": rows % 20, "item": rows % 31, "rating": rows % 5, "time": rows // 60, "text": texts}
    )
    encoder = ["encoder=lsa", "encoder.dimensions=4"] if model.endswith("dgea") else []
    authorlab.model(model, *encoder).fit(table)


def test_ease_with_few_users_and_many_items_does_not_start_the_gpu(monkeypatch):
    monkeypatch.setattr(devices, "_is_gpu_available", lambda: pytest.fail("the GPU was queried"))
    items = np.arange(6000)
    authorlab.model("ease", penalty=10).fit(pd.DataFrame({"author": items % 20, "item": items}))


def test_memory_is_that_of_the_job_and_what_is_free_on_the_gpu(tmp_path, monkeypatch):
    write({"own": "0::/job/task\n", "groups/job/memory.max": "1000\n", "groups/job/task/memory.max": "max\n"})
    monkeypatch.setattr(memory, "PROCESS_CGROUP_FILE", tmp_path / "own")
    monkeypatch.setattr(memory, "CGROUP_ROOT", tmp_path / "groups")
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (500, 10**9))
    assert memory.get_available_memory("cpu") == 800
    assert (
        memory.get_available_memory("cuda") - 0.8 * (torch.cuda.memory_reserved() - torch.cuda.memory_allocated())
        == 400
    )


def test_a_long_fit_says_in_a_log_how_much_time_is_left(monkeypatch, capsys):
    clock = iter([0, 5, 20, 21])
    monkeypatch.setattr(console, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    with console.track_progress("Training", 8) as advance:
        for _ in range(3):
            advance(1)
    assert capsys.readouterr().err == "Training: 25% done, about 0:01:30 left.\n"


def test_every_launch_compiles_for_an_h100_without_a_warning(pytestconfig):
    pytest.importorskip("triton")
    environment = {**os.environ, "TRITON_INTERPRET": "0"}
    process = subprocess.run(
        [sys.executable, "-m", "tests.h100"], cwd=pytestconfig.rootpath, env=environment, capture_output=True, text=True
    )
    assert (process.returncode, process.stderr) == (0, "")
    sgd_kernels = {"run_epochs_kernel", "sum_gradients_kernel", "apply_gradients_kernel"}
    assert set(process.stdout.split()) == {"em_kernel", "resample", "commit"} | sgd_kernels


@pytest.mark.parametrize("devices", [("cpu", "cpu:0"), ("cpu:0", "cpu")], ids=["into tensors", "into arrays"])
def test_a_solver_resumes_on_the_other_device(devices):
    pytest.importorskip("triton")
    rng = np.random.default_rng(0)
    bins = SufficientStatistics.from_arrays(
        rng.normal(size=(40, 5)), rng.integers(3, size=40), rng.integers(6, size=40)
    )
    saved, resumed = (SolverModule(KalmanEM(bins, 1e-4, 3, 0, device), 1) for device in devices)
    saved.solver.parameters += 1
    saved.on_save_checkpoint(checkpoint := {})
    resumed.on_load_checkpoint(checkpoint)
    np.testing.assert_array_equal(to_numpy(resumed.solver.parameters), to_numpy(saved.solver.parameters))
