"""W&B runs across the attempts of a job."""

from pathlib import Path

import authorlab
from authorlab.runs.trackers import WandBTracker, _get_persistent_run_id
from dgea.baselines.empirical import Average


def test_each_offline_attempt_is_its_own_run():
    run_ids = []
    for _ in range(2):
        tracker = WandBTracker(False, "", "offline", "project", None, None, None, [])
        tracker.start(Path(), {}, "job", None)
        tracker.log({"loss": 1.0}, 0)
        run_ids.append(tracker.experiment.id)
        tracker.finish(None)
    assert len(set(run_ids)) == 2


def test_online_run_id_persists_in_run_directory():
    assert _get_persistent_run_id(Path()) == _get_persistent_run_id(Path())


def test_an_agents_run_receives_plugin_logs_predictions_and_the_model(papers, monkeypatch):
    import wandb

    original_fit = Average.fit

    def fit_and_log(self, data, context):
        wandb.log({"plugin_value": 1})
        original_fit(self, data, context)

    monkeypatch.setattr(Average, "fit", fit_and_log)
    monkeypatch.setenv("WANDB_SWEEP_ID", "sweep1")
    monkeypatch.setenv("WANDB_RUN_ID", "agentrun")
    wandb.teardown()  # W&B reads the environment once per session
    overrides = ["task.part=validation", "logger.predictions=true", "logger.artifact=true", "logger.pictures=false"]
    authorlab.run(f"dataset.path={papers}", "model=average", "encoder=precomputed", *overrides, output_dir="run")
    wandb.teardown()
    (record_file,) = Path("run").rglob("run-agentrun.wandb")
    records = record_file.read_bytes()
    for expected in (b"sweep1", b"plugin_value", b"validation/coverage_error", b"predictions", b"model-agentrun"):
        assert expected in records
    assert wandb.run is None
