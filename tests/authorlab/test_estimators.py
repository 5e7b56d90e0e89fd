"""The conventions that all estimators on arrays share."""

import doctest

import numpy as np
import pytest
import torch
from scipy.sparse import eye_array
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import authorlab
from authorlab import UserError
from authorlab.config.catalog import load_option, read_config_file
from authorlab.estimator import convert_tensor
from dgea import KDGEA, RDGEA, RDGEAModule, kalman_smooth
from recsys import EASE, MF, SASRec
from tests.doc_pages import extract_code_blocks
from topicmodels import DADT, LDA, AuthorTopic

ESTIMATORS = [LDA, AuthorTopic, DADT, KDGEA, RDGEA, MF, EASE, SASRec]


@pytest.mark.parametrize("estimator_class", ESTIMATORS)
def test_defaults_equal_yaml(estimator_class):
    parameters = clone(estimator_class()).get_params()
    assert parameters.pop("seed") == read_config_file("config")["seed"]
    assert parameters.pop("device") == load_option("trainer", "default")["accelerator"]
    assert parameters.pop("options") is None
    defaults = load_option("model", estimator_class.MODEL)
    assert parameters == {name: None if isinstance(defaults[name], dict) else defaults[name] for name in parameters}


@pytest.mark.parametrize("documented", [*ESTIMATORS, RDGEAModule, kalman_smooth])
def test_docstring_example(documented):
    example = doctest.DocTestParser().get_doctest(documented.__doc__, {}, documented.__name__, None, None)
    assert 0 < len(documented.__doc__.partition("Examples:")[2].strip().splitlines()) <= 10
    assert doctest.DocTestRunner(verbose=False).run(example).failed == 0


def test_guide_examples():
    variables = {}
    for block in extract_code_blocks("docs/guides/library.md", "python"):
        exec(block, variables)
    assert variables["topics"].transform(["navy"]).shape == (1, 2)
    assert variables["log_variances"].grad.abs().min() > 0


@pytest.mark.parametrize("estimator_class", ESTIMATORS)
def test_prediction_before_fit_raises(estimator_class):
    estimator = estimator_class()
    method = estimator.transform if estimator_class is LDA else estimator.predict
    arguments = ([0], [0]) if estimator_class in (MF, EASE, SASRec) else ([[1]],)
    with pytest.raises(NotFittedError):
        method(*arguments)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"device": "tpu"}, "device=tpu"),
        ({"seed": -1}, "seed=-1"),
        ({"penalty": -1}, "penalty=-1"),
        ({"options": {"penalty": 1}}, "options has penalty"),
        ({"options": {"depth": 1}}, "no parameter depth"),
    ],
)
def test_invalid_parameters_are_named(parameters, message):
    with pytest.raises(UserError, match=message):
        EASE(**parameters).fit(np.eye(3))


def test_tensors_are_converted():
    dense = torch.tensor([[0.0, 2.0], [3.0, 0.0]], requires_grad=True)
    assert convert_tensor(dense.bfloat16()).tolist() == dense.tolist()
    assert convert_tensor(dense.to_sparse()).toarray().tolist() == dense.tolist()


def test_table_model_refers_matrix_to_estimators():
    with pytest.raises(UserError, match=r"not a csr_array.*recsys\.MF"):
        authorlab.model("mf").fit(eye_array(3, format="csr"))
