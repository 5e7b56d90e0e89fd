"""Data without authors loads wherever no author is needed."""

from pathlib import Path

import pandas as pd
import pytest

import authorlab
from authorlab.cli import main
from authorlab.inference.inspection import inspect

TEXTS = {"a.txt": "the cat and the dog", "b.txt": "the cat or a dog and a bird", "c.txt": "a bird, a cat"}


@pytest.fixture
def directory():
    Path("texts").mkdir()
    for name, text in TEXTS.items():
        Path("texts", name).write_text(text)
    return "texts"


def test_inspect_reports_data_without_authors(directory):
    pd.DataFrame({"text": TEXTS.values()}).to_csv("texts.csv", index=False)
    for path in (directory, "texts.csv"):
        report = inspect(path)
        assert "none named" in report
        assert "attribution      no: there is no author column" in report


def test_delta_exports_distances_and_frequencies_without_authors(directory):
    assert main(["fit", "model=delta", f"dataset.path={directory}", "output_dir=run", "logger=none"]) == 0
    model = authorlab.load("run")
    frequencies = model.export("frequencies").set_index("word")
    assert frequencies.loc["the"].to_dict() == pytest.approx({"a.txt": 40, "b.txt": 12.5, "c.txt": 0})
    labelled = authorlab.model("delta").fit(pd.DataFrame({"text": TEXTS.values(), "author": list("xyz")}))
    assert model.export("distances")["distance"].tolist() == pytest.approx(labelled.export("distances")["distance"])
    assert dict(model.iter_figures()).keys() == {"tree", "texts"}
    with pytest.raises(authorlab.UserError, match="without authors"):
        model.predict(["the cat"])


def test_tasks_that_need_authors_reject_data_without_them(directory, run_failing_command):
    assert "name no authors" in run_failing_command("run", "model=delta", f"dataset.path={directory}")
    with pytest.raises(authorlab.UserError, match="no author column"):
        authorlab.model("ngram_svm").fit(pd.DataFrame({"text": TEXTS.values()}))
