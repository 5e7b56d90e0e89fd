"""A saved model is loaded completely, or not at all."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import authorlab
from authorlab.contract import generate_reviews
from authorlab.serialization.model_files import read_arrays, read_verified_manifest, write_model_files
from authorlab.serialization.values import Serializer
from tests.plugins import write_model_plugin

REVIEWS = generate_reviews(users=4)[0]
SCORING = """
def author_scores(self, data):
    return np.tile(self.NAME, (len(data), 1))
"""


def save_custom_model(class_body, module_code=""):
    write_model_plugin(class_body, module_code)
    authorlab.add_config_dir("plugins")
    model = authorlab.model("custom").fit(REVIEWS)
    model.save("saved")
    return model


def edit_manifest(edit):
    manifest = read_verified_manifest(Path("saved"))
    edit(manifest["learned"]["model"])
    write_model_files(Path("edited"), manifest, read_arrays(Path("saved")))


@pytest.mark.parametrize("name", ["weights_", "weights", "_weights"])
def test_attribute_is_saved_whatever_its_name(name):
    body = "def fit(self, data, context): self.NAME = np.array([0.0, 0, 1, 0])" + SCORING
    save_custom_model(body.replace("NAME", name))
    assert authorlab.load("saved").predict(["text"])["author"].tolist() == ["user2"]


def test_container_filled_by_fit_is_saved():
    save_custom_model("""
        def __post_init__(self): self.table = {}
        def fit(self, data, context): self.table["best"] = np.array([0.0, 1, 0, 0])
        def author_scores(self, data): return np.tile(self.table["best"], (len(data), 1))
    """)
    assert authorlab.load("saved").predict(["text"])["author"].tolist() == ["user1"]


def test_cache_filled_by_prediction_is_not_saved():
    write_model_plugin("""
        def fit(self, data, context): self._cache = None
        def author_scores(self, data):
            self._cache = data.rows["text"].tolist()
            return np.zeros((len(data), 4))
    """)
    authorlab.add_config_dir("plugins")
    model = authorlab.model("custom").fit(REVIEWS)
    model.predict(["confidential"])
    model.save("saved")
    assert "confidential" not in Path("saved/model.json").read_text()


def test_unsupported_attribute_is_named():
    with pytest.raises(authorlab.UserError, match=r"Custom\.handle: the type object"):
        save_custom_model("def fit(self, data, context): self.handle = object()")


def test_renamed_plugin_attribute_is_rejected():
    body = "def fit(self, data, context): self.NAME = np.zeros(4)" + SCORING
    save_custom_model(body.replace("NAME", "old_"))
    write_model_plugin(body.replace("NAME", "renamed_"))
    with pytest.raises(authorlab.UserError, match="unknown attribute old_ and lacks the attribute renamed_"):
        authorlab.load("saved")


def test_conditionally_and_dynamically_set_attributes_load():
    save_custom_model("""
        def fit(self, data, context):
            setattr(self, "dynamic_", 3)
            if not len(data):
                self.conditional_ = 1
    """)
    assert authorlab.load("saved").pipeline.model.dynamic_ == 3


@pytest.mark.parametrize("problem", ["unknown", "lacks"])
def test_built_in_state_must_match_exactly(problem):
    authorlab.model("naive_bayes").fit(REVIEWS).save("saved")
    edit_manifest(lambda state: state.update(extra_=1) if problem == "unknown" else state.pop("calibration_"))
    with pytest.raises(authorlab.UserError, match=problem):
        authorlab.load("edited")


def test_unknown_record_field_is_rejected():
    authorlab.model("naive_bayes").fit(REVIEWS).save("saved")
    edit_manifest(lambda state: state["calibration_"]["fields"].update(extra=1))
    with pytest.raises(authorlab.UserError, match="unknown attribute extra"):
        authorlab.load("edited")


def test_plugin_record_does_not_replace_built_in_namesake():
    built_in = authorlab.model("naive_bayes").fit(REVIEWS)
    built_in.save("built_in")
    record = "@storable\n@dataclass\nclass Calibration:\n    value: int\n"
    save_custom_model("def fit(self, data, context): self.record_ = Calibration(7)", record)
    assert authorlab.load("saved").pipeline.model.record_.value == 7
    pd.testing.assert_frame_equal(authorlab.load("built_in").predict(REVIEWS), built_in.predict(REVIEWS))


def round_trip(value):
    serializer = Serializer()
    tree = json.loads(json.dumps(serializer.serialize(value)))
    return Serializer(serializer.arrays).deserialize(tree)


def test_containers_round_trip():
    value = {"set": {1, 2}, "pairs": {(1, "a"): [None, 2.5]}, "tuple": ("x",)}
    assert round_trip(value) == value
    np.testing.assert_array_equal(round_trip(np.array(["a", "bc"])), ["a", "bc"])


def test_hugging_face_model_and_tokenizer_round_trip(tiny_bert):
    from transformers import AutoModelForMaskedLM, AutoTokenizer

    model = AutoModelForMaskedLM.from_pretrained(tiny_bert).eval()
    tokenizer = AutoTokenizer.from_pretrained(tiny_bert)
    loaded_model, loaded_tokenizer = round_trip((model, tokenizer))
    expected = model(**tokenizer("w1 w2", return_tensors="pt")).logits
    torch.testing.assert_close(loaded_model(**loaded_tokenizer("w1 w2", return_tensors="pt")).logits, expected)
