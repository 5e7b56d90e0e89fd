"""What a neural plug-in can rely on."""

import lightning
import pytest
import torch

import authorlab
from authorlab.core.context import Context
from authorlab.core.training import train
from authorlab.serialization.values import Serializer
from authorlab.splits.inner import DEFAULT_INNER_SPLITTER
from authorlab.utils import devices
from stylometry.attribution.majority import Majority
from tests.synthetic import generate_drifting_authors


class Regression(lightning.LightningModule):
    def __init__(self, learning_rate=0.3):
        super().__init__()
        self.save_hyperparameters()
        self.layer = torch.nn.Linear(1, 1)

    def training_step(self, batch, batch_index):
        return (self.layer(batch) - 2 * batch).square().mean()

    def validation_step(self, batch, batch_index):
        self.log("val_loss", self.training_step(batch, batch_index))

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), self.hparams.learning_rate)


def test_the_lightning_namespace_trains_stops_early_and_serializes():
    batches = torch.utils.data.DataLoader(torch.tensor([[1.0], [-1.0]]), batch_size=2)
    early_stopping = lightning.pytorch.callbacks.EarlyStopping("val_loss", min_delta=1e-4, patience=1)
    loaders = {"train_dataloaders": batches, "val_dataloaders": batches}
    module = train(Regression, Context(DEFAULT_INNER_SPLITTER), 100, callbacks=early_stopping, **loaders)
    assert type(module) is Regression
    assert 0 < early_stopping.stopped_epoch < 50
    assert module.layer.weight.item() == pytest.approx(2, abs=0.02)
    serializer = Serializer()
    tree = serializer.serialize(module)
    assert Serializer(serializer.arrays).deserialize(tree).layer.weight == module.layer.weight


@pytest.mark.parametrize(("part", "expected"), [("test", {"validation"}), ("validation", {"train"})])
def test_hold_out_returns_the_validation_rows_unless_they_are_tested(part, expected, monkeypatch):
    folds = []
    original_fit = Majority.fit

    def fit_and_record(self, data, context):
        folds.append(context.hold_out(data))
        original_fit(self, data, context)

    monkeypatch.setattr(Majority, "fit", fit_and_record)
    frame = generate_drifting_authors()
    frame["split"] = [("train", "train", "validation", "test")[index % 4] for index in range(len(frame))]
    authorlab.run(frame, "model=majority", "encoder=precomputed", "logger=none", f"task.part={part}")
    (fold,) = folds
    assert set(fold.test.rows["split"]) == expected
    assert set(fold.train.rows["split"]) == {"train"}
    assert len(fold.test.features) == len(fold.test)


def test_a_gpu_is_rejected_for_a_model_without_a_gpu_path(monkeypatch):
    monkeypatch.setattr(devices, "_is_gpu_available", lambda: True)
    monkeypatch.setattr(devices, "_run_self_test", lambda _: None)
    with pytest.raises(authorlab.UserError, match="not supported by model=average"):
        authorlab.model("average", "encoder=lsa", "trainer.accelerator=gpu").fit(generate_drifting_authors())
