"""The parameter groups' defaults in Python equal those in the YAML files."""

from dataclasses import fields, is_dataclass

import pytest

import authorlab


@pytest.mark.parametrize("name", ["ease", "recommender", "sasrec", "mfua", "bayes_mfua", "mimu", "personal_ridge"])
def test_yaml_defaults_equal_dataclass_defaults(name):
    pipeline = authorlab.model(name).pipeline
    parameters = {field.name: getattr(pipeline.model, field.name) for field in fields(pipeline.model) if field.init}
    groups = {key: value for key, value in parameters.items() if is_dataclass(value)}
    assert groups
    for key, group in groups.items():
        assert group == type(group)()
        assert set(pipeline.config["model"][key]) == {field.name for field in fields(group)}
