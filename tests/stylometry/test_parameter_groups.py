"""The defaults of the parameter groups in Python equal those in the YAML files."""

from dataclasses import fields, is_dataclass

import pytest

import authorlab


@pytest.mark.parametrize("name", ["ensemble", "ngram_svm", "token_svm", "verifier", "mdgea", "rdgea"])
def test_yaml_defaults_equal_dataclass_defaults(name):
    model = authorlab.model(name).pipeline.model
    groups = [value for field in fields(model) if field.init and is_dataclass(value := getattr(model, field.name))]
    assert groups
    assert groups == [type(group)() for group in groups]
