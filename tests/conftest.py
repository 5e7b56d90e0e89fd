import gc
import os
import re
import sys
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from authorlab.cli import main
from authorlab.utils.errors import UserError
from tests.synthetic import generate_drifting_authors

os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)
gc.set_threshold(50_000)  # imports and Numba's compiler allocate many objects that stay alive
settings.register_profile("quick", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def isolate_environment(tmp_path, monkeypatch):
    """Give each test its own working directory, cache, config directories and import path."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AUTHORLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("AUTHORLAB_CONFIG_DIRS", "")


@pytest.fixture
def real_data():
    if "AUTHORLAB_DATA" not in os.environ:
        pytest.skip("set AUTHORLAB_DATA to the directory of the real data sets")
    return Path(os.environ["AUTHORLAB_DATA"])


@pytest.fixture
def papers(tmp_path):
    """A small table with co-authors, times, labels and vectors."""
    generate_drifting_authors().to_json(tmp_path / "papers.jsonl", orient="records", lines=True)
    return tmp_path / "papers.jsonl"


@pytest.fixture
def run_failing_command(capsys):
    """Run a command that must fail, and return its one-line error message."""

    def run(*arguments):
        capsys.readouterr()
        assert main([str(argument) for argument in arguments]) == 1
        (line,) = (line for line in capsys.readouterr().err.splitlines() if not re.match(r"Read |.*% done", line))
        return line

    return run


@pytest.fixture
def triton_device():
    """The device of a Triton kernel's tensors: the GPU, or the CPU for Triton's interpreter."""
    pytest.importorskip("triton")
    return "cuda" if torch.cuda.is_available() else "cpu"


@pytest.fixture(scope="session")
def minilm():
    """The pretrained MiniLM model. The test is skipped only if the model's files cannot be downloaded."""
    from authorlab.encoders.sentence.hub import resolve_commit
    from authorlab.encoders.sentence.transformer import load_transformer

    name = "sentence-transformers/all-MiniLM-L6-v2"
    try:
        commit = resolve_commit(name, None)
    except UserError:
        pytest.skip(f"{name} cannot be downloaded")
    return load_transformer(name, "cpu", commit)


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """The directory of an untrained BERT, whose vocabulary has the words w0 to w13."""
    from transformers import BertConfig, BertModel, BertTokenizer

    directory = tmp_path_factory.mktemp("tiny_bert")
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "query", ":", *(f"w{index}" for index in range(14))]
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 1, "num_hidden_layers": 1}
    BertModel(BertConfig(vocab_size=len(vocabulary), max_position_embeddings=32, **sizes)).save_pretrained(directory)
    BertTokenizer({word: index for index, word in enumerate(vocabulary)}).save_pretrained(directory)
    return directory
