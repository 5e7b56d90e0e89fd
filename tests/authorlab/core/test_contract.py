"""Every built-in model passes the contract, and the contract detects violations."""

import os
import subprocess
import sys

import pytest

import authorlab
from authorlab import contract
from authorlab.config.catalog import list_options, load_option
from authorlab.contract import check
from tests.plugins import write_model_plugin

# The contract is about behaviour and not quality, so schedules are shortened.
SHORT_SCHEDULE = {"burn_in": 20, "samples": 2, "spacing": 5, "epochs": 2, "steps": 4, "decay_steps": 2}
LOADER_SCRIPT = """
import sys
from authorlab.contract import write_outputs
for line in sys.stdin:
    try:
        write_outputs(line.strip())
        assert "pytorch_lightning" not in sys.modules, "loading and predicting must not import Lightning"
        print("ok", flush=True)
    except Exception as error:
        print(repr(error), flush=True)
"""


@pytest.fixture(scope="module")
def write_outputs_in_loader():
    """One process, which fits nothing, loads all the models. The examples' tests start one per model."""
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    with subprocess.Popen([sys.executable, "-c", LOADER_SCRIPT], env=environment, **options) as process:

        def write_outputs(directory, targets):
            print(directory, file=process.stdin, flush=True)
            assert process.stdout.readline() == "ok\n"

        yield write_outputs


@pytest.mark.parametrize("name", list_options("model"))
def test_model_passes_contract(name, write_outputs_in_loader, monkeypatch):
    monkeypatch.setattr(contract, "_write_outputs_in_new_process", write_outputs_in_loader)
    option = load_option("model", name)
    parameters = {key: value for key, value in SHORT_SCHEDULE.items() if key in option}
    if option["usual"]["encoder"] == "minilm":
        parameters["encoder"] = "lsa"
    check(name, **parameters)


@pytest.mark.parametrize(
    ("method", "expected_message"),
    [
        ("def author_vectors(self): return np.eye(len(self.authors_))", "must inherit AuthorVectors"),
        ("def author_scores(self): return None", r"author_scores must take \(data\)"),
        ("def author_scores(self, data): return np.random.rand(len(data), len(self.authors_))", "same seed"),
    ],
)
def test_contract_detects_violation(method, expected_message):
    write_model_plugin(f"def fit(self, data, context): pass\n{method}")
    authorlab.add_config_dir("plugins")
    with pytest.raises(AssertionError, match=expected_message):
        check("custom")
