"""The fine-tuned transformer in examples/, on an untrained tiny network."""

import shutil

import numpy as np
import pandas as pd
import pytest

import authorlab
from authorlab.core.capabilities import AuthorScores
from tests.doc_pages import ROOT

QUERIES = ["w0 w1 w2 w3 w4 w5", "w8 w9 w10 w11 w12 w13"]


@pytest.fixture
def texts():
    authorlab.add_config_dir(ROOT / "examples")
    words = np.random.default_rng(0).integers(7, size=(24, 8)) + 7 * (np.arange(24)[:, None] % 2)
    return pd.DataFrame({"text": [" ".join(f"w{word}" for word in row) for row in words], "author": ["ann", "bo"] * 12})


def test_example_is_short():
    assert len((ROOT / "examples/finetuned.py").read_text().splitlines()) < 80


def test_trains_saves_and_loads_without_pretrained_files(texts, tiny_bert):
    shutil.copytree(tiny_bert, "bert")
    model = authorlab.model("finetuned", pretrained="bert", epochs=10, learning_rate=0.01).fit(texts)
    assert model.predict(QUERIES)["author"].tolist() == ["ann", "bo"]
    model.save("saved")
    shutil.rmtree("bert")
    np.testing.assert_array_equal(
        authorlab.load("saved").pipeline.call(AuthorScores.author_scores, model.texts()),
        model.pipeline.call(AuthorScores.author_scores, model.texts()),
    )


def test_nests_in_ensemble(texts, tiny_bert):
    member = ["first=finetuned", f"first.model.pretrained={tiny_bert}", "first.model.learning_rate=0.01"]
    model = authorlab.model("ensemble", "style=null", "second=null", *member, "first.model.epochs=10", "task.folds=2")
    model.fit(texts).save("saved")
    predictions = authorlab.load("saved").predict(QUERIES)
    assert predictions["author"].tolist() == ["ann", "bo"]
    pd.testing.assert_frame_equal(predictions, model.predict(QUERIES))


@pytest.mark.parametrize(("max_fold_count", "expected_fit_count"), [("null", 3), (3, 4)])
def test_an_ensemble_fits_a_network_few_times(texts, tiny_bert, monkeypatch, max_fold_count, expected_fit_count):
    member = ["first=finetuned", f"first.model.pretrained={tiny_bert}", "first.model.epochs=1"]
    model = authorlab.model("ensemble", "style=null", *member, f"model.calibration.max_fold_count={max_fold_count}")
    calls = []
    monkeypatch.setattr("authorlab.core.training.networks.fit_module", lambda *args: calls.append(args))
    model.fit(texts)
    assert len(calls) == expected_fit_count
