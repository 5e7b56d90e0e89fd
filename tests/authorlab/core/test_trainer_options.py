"""Each key of `trainer`, `callbacks`, `logger` and `hydra` that the docs name is applied or rejected."""

import json
import re
import sys
from pathlib import Path

import pytest
import pytorch_lightning as pl
import torch
import wandb
import yaml

import authorlab
from authorlab.cli import main
from authorlab.contract import generate_reviews
from tests.doc_pages import PAGES, ROOT
from tests.files import write

MLP = ["dataset.path=posts.csv", "model=mlp", "model.epochs=2", "encoder.dimensions=4", "task.max_folds=1"]
QUICK = ["dataset.path=posts.csv", "model=majority", "task.max_folds=1"]
STOPPING, SAVING = (
    "callbacks=early_stopping callbacks.early_stopping",
    "callbacks=model_checkpoint callbacks.model_checkpoint",
)

# What the Trainer must look like when it starts to fit.
TRAINER = {
    "trainer.accelerator=cpu": lambda trainer: trainer.strategy.root_device.type == "cpu",
    "trainer.precision=bf16-mixed": lambda trainer: trainer.precision == "bf16-mixed",
    "trainer.max_epochs=7": lambda trainer: trainer.max_epochs == 7,
    "trainer.max_steps=3": lambda trainer: trainer.max_steps == 3,
    "trainer.gradient_clip_val=0.5": lambda trainer: trainer.gradient_clip_val == 0.5,
    "trainer.accumulate_grad_batches=2": lambda trainer: trainer.accumulate_grad_batches == 2,
    "trainer.log_every_n_steps=5": lambda trainer: trainer.log_every_n_steps == 5,
    "+trainer.max_time=00:01:00:00": lambda trainer: any(type(hook).__name__ == "Timer" for hook in trainer.callbacks),
    "+trainer.limit_train_batches=1": lambda trainer: trainer.limit_train_batches == 1,
    "trainer.accelerator=cpu trainer.devices=2": lambda trainer: trainer.num_devices == 2,
    "trainer.accelerator=cpu trainer.strategy=ddp": lambda trainer: "DDP" in type(trainer.strategy).__name__,
    "trainer.accelerator=cpu trainer.num_nodes=2": lambda trainer: trainer.num_nodes == 2,
    "trainer.checkpoint_seconds=9": lambda trainer: any(
        vars(callback).get("interval_seconds") == 9 for callback in trainer.callbacks
    ),
    f"{STOPPING}.patience=9": lambda trainer: trainer.early_stopping_callback.patience == 9,
    f"{STOPPING}.monitor=val_accuracy": lambda trainer: trainer.checkpoint_callback.monitor == "val_accuracy",
    f"{STOPPING}.mode=max": lambda trainer: trainer.checkpoint_callback.mode == "max",
    f"{SAVING}.save_top_k=2": lambda trainer: trainer.checkpoint_callback.save_top_k == 2,
}
WANDB = {"logger.name": "n", "logger.group": "g", "logger.project": "p", "logger.entity": "e", "logger.mode": "offline"}
REJECTED = {
    "trainer.precision=nonsense": "Lightning rejected",
    "+trainer.max_epoch=3": "no such argument",
    "+trainer.logger=false": "the logger group",
    f"{STOPPING}.monitor=nothing": "Lightning rejected",
    "hydra.job.chdir=true": "is not supported",
    "hydra.run.dir=a output_dir=b": "not both",
}
# These have tests of their own: here, in test_resources.py and in scripts/slurm_sweep.sh.
TESTED_SEPARATELY = (
    "logger.tags logger.pictures logger.predictions logger.artifact hydra.run.dir hydra.sweep.dir hydra.mode "
    "hydra.job.name hydra.sweeper.params hydra.launcher.n_jobs hydra.launcher.timeout_min"
)


@pytest.fixture(autouse=True)
def posts(isolate_environment):
    authorlab.add_config_dir(ROOT / "examples")
    generate_reviews(users=4)[0].to_csv("posts.csv", index=False)


def test_every_documented_key_is_tested():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES if page.parent.name != "reference")
    named = set(re.findall(r"(?<![\w./])((?:trainer|callbacks|logger|hydra)(?:\.[a-z_]+)+)(?=[=`])", text))
    assert named and named <= set(re.split(r"[ =+]", " ".join([*TRAINER, *WANDB, *REJECTED, TESTED_SEPARATELY])))


@pytest.mark.parametrize("overrides", TRAINER)
def test_override_reaches_trainer(overrides, monkeypatch):
    def inspect_trainer(trainer, *_, **__):
        raise StopIteration(TRAINER[overrides](trainer))

    monkeypatch.setattr(pl.Trainer, "fit", inspect_trainer)
    with pytest.raises((StopIteration, RuntimeError)) as stopped:
        authorlab.run(*MLP, "logger=none", *overrides.split())
    assert (stopped.value.__cause__ or stopped.value).value is True


@pytest.mark.parametrize("overrides", REJECTED)
def test_invalid_override_is_rejected(overrides, run_failing_command):
    assert REJECTED[overrides] in run_failing_command("run", *MLP, "logger=none", *overrides.split())


@pytest.mark.parametrize("model", ["majority", "lda", "kdgea encoder=lsa"])
def test_model_without_gradients_rejects_clipping(model, run_failing_command):
    line = run_failing_command("fit", QUICK[0], *f"model={model}".split(), "logger=none", "trainer.gradient_clip_val=1")
    assert "trainer.gradient_clip_val is not supported" in line


def test_wandb_run_takes_labels_and_leaves_callers_run_unchanged(monkeypatch):
    caller_run, started, start = wandb.init(mode="offline", dir=Path.cwd()), [], wandb.init
    monkeypatch.setattr(wandb, "init", lambda **options: started.append(start(**options)) or started[-1])
    authorlab.run(*QUICK, *(f"{key}={value}" for key, value in WANDB.items()), "logger.tags=[a,b]", "output_dir=out")
    (job_run,) = started
    assert (job_run.name, job_run.group, job_run.project, job_run.entity, job_run.tags) == (
        "n",
        "g",
        "p",
        "e",
        ("a", "b"),
    )
    assert wandb.run is caller_run and "accuracy" not in caller_run.summary and "model" not in caller_run.config
    assert Path(job_run.dir).is_relative_to(Path("out").resolve()) and list(Path("out/pictures").iterdir())
    caller_run.finish()


def test_hydra_directories_modes_and_deletion():
    assert main(["run", *QUICK, "~logger", "hydra.job.name=j", "hydra.run.dir=${hydra.job.name}/${seed}"]) == 0
    assert main(["run", *QUICK, "~logger", "hydra.mode=MULTIRUN", "seed=1,2", "hydra.sweep.dir=many"]) == 0
    directories = sorted(file.parent.as_posix() for file in Path().rglob("results.json"))
    assert directories == ["j/0", "many/seed=1", "many/seed=2"] and not Path("j/0/metrics.csv").exists()


def test_hydra_flags(capsys):
    assert (
        main(["run", "model=kdgea", "model.iterations=${seed}", "seed=7", "--cfg", "job", "--resolve", "-p", "model"])
        == 0
    )
    assert yaml.safe_load(capsys.readouterr().out)["iterations"] == 7
    assert main(["run", "--info", "defaults"]) == 0
    assert "dataset/sotu" in capsys.readouterr().out


def test_experiment_file_equals_command_line(run_failing_command, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    start = "# @package _global_\ndefaults: [{override /model: majority}, {override /logger: none}]\n"
    sweep = "dataset: {path: posts.csv}\nhydra: {mode: MULTIRUN, sweeper: {params: {seed: '1,2'}}}"
    write({"mine/experiment/good.yaml": start + sweep, "mine/experiment/bad.yaml": start + "task: {fold_count: 3}"})
    assert main(["run", "--config-dir", "mine", "experiment=good", "output_dir=out"]) == 0
    assert [json.loads(file.read_text())["data"]["authors"] for file in Path("out").rglob("provenance.json")] == [4, 4]
    assert "there is no parameter task.fold_count" in run_failing_command("run", "experiment=bad")


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_missing_gpu_is_rejected(run_failing_command):
    assert "no CUDA GPU" in run_failing_command("run", *QUICK, "trainer.accelerator=gpu")
