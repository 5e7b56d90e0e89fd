"""The worked studies run as written, on the real data."""

import shlex
import subprocess
from pathlib import Path

import pytest

import authorlab
from authorlab.cli import main
from tests.doc_pages import PAGES, extract_code_blocks

STUDIES = [page for page in PAGES if page.parent.name == "studies"]


@pytest.mark.parametrize("page", STUDIES, ids=lambda page: page.stem)
def test_study_runs_and_draws_its_figure(page, real_data):
    for entry in real_data.iterdir():
        Path(entry.name).symlink_to(entry)
    for line in "".join(extract_code_blocks(page, "sh")).replace("\\\n", " ").splitlines():
        if line.startswith("authorlab "):
            assert main(shlex.split(line, comments=True)[1:]) == 0, line
        else:
            subprocess.run(line, shell=True, check=True)
    assert any("<img" in file.read_text(encoding="utf-8") for file in Path().glob("*.html"))
    if page.stem == "movielens":  # its comparison is a column of docs/results/ranking.md
        scores = authorlab.report("compared").frame.query("metric == 'ndcg_at_10'").set_index("model")["mean"]
        assert scores["recommender"] > 0.96 * 0.128 and scores["ease"] == pytest.approx(0.104, abs=0.002)
