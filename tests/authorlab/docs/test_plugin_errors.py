"""Each likely mistake in the guide's example model gives an error that names the cause."""

import sys
from pathlib import Path

import pytest

from tests.doc_pages import extract_code_blocks


def write_modified_example(papers, old, new):
    Path("mine/model").mkdir(parents=True)
    for file, language in (("mine/recent.py", "python"), ("mine/model/recent.yaml", "yaml")):
        Path(file).write_text(extract_code_blocks("docs/guides/add-your-own.md", language)[0].replace(old, new))
    return ["run", "--config-dir", "mine", f"dataset.path={papers}", "model=recent", "logger=none"]


@pytest.fixture(autouse=True)
def fresh_import(monkeypatch):
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if not entry.endswith("mine")])
    sys.modules.pop("recent", None)
    yield
    sys.modules.pop("recent", None)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("# @package _global_", "", "@package _global_"),
        ("@dataclass", "", "@dataclass"),
        ("Recent(Model, ", "Recent(", "subclass"),
        ("name: recent", "name: mine", "file's name"),
        ("  needs:", "  provides: [ratings]\n  needs:", "has no such method"),
        ("vectors_.T", "vectors_[1:].T", "not texts × authors"),
        ("        age =", "        self.file_ = object()\n        age =", "the type object"),
    ],
)
def test_mistake_gives_specific_error(old, new, cause, papers, run_failing_command):
    assert cause in run_failing_command(*write_modified_example(papers, old, new))
