"""The guides' commands and snippets run as written, and give the right results."""

import re
import runpy
from pathlib import Path

import pandas as pd
import pytest

from authorlab.cli import main
from authorlab.contract import generate_reviews
from tests.doc_pages import PAGES, ROOT, extract_code_blocks, parse_commands


@pytest.fixture(autouse=True)
def posts(isolate_environment):
    reviews = generate_reviews()[0]
    reviews.to_csv("posts.csv", index=False)
    return reviews


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists()


def test_change_detection_guide():
    for command in parse_commands(extract_code_blocks("docs/guides/whose-interests-moved.md", "sh")[0]):
        assert main([*command, "encoder=lsa"] if command[0] == "fit" else command) == 0
    assert {"period_low", "period_high", "effect_size", "words_gained"} <= set(pd.read_csv("change_points.csv"))
    assert "<img" in Path("interests.html").read_text(encoding="utf-8")


def test_attribution_guide(posts, capsys):
    for index, (author, text) in enumerate(posts[["author", "text"]].head(45).to_numpy()):
        file = Path(f"known/{author}/{index}.txt" if index % 15 else f"disputed/{author}.txt")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    for command in parse_commands(extract_code_blocks("docs/guides/who-wrote-this.md", "sh")[0]):
        assert main(command if command[0] == "predict" else [*command, "logger=none"]) == 0
    assert len(re.findall(r"disputed/(user\d)\.txt,1,\1,", capsys.readouterr().out)) == 3


def test_python_guide():
    namespace = {}
    exec("".join(extract_code_blocks("docs/guides/python.md", "python")), namespace)
    assert len(namespace["outcomes"]) == 2 and namespace["search"].best_score_ > 0.8


def test_plugin_guide():
    module, contract = extract_code_blocks("docs/guides/add-your-own.md", "python")
    Path("mine/model").mkdir(parents=True)
    Path("mine/recent.py").write_text(module)
    Path("mine/model/recent.yaml").write_text(extract_code_blocks("docs/guides/add-your-own.md", "yaml")[0])
    for command in parse_commands(extract_code_blocks("docs/guides/add-your-own.md", "sh")[0]):
        assert main([*command, "logger=none"] if command[0] == "run" else command) == 0
    latex = Path("versus.tex").read_text(encoding="utf-8")
    assert len(re.findall(r"^(recent half\\_life=\S+|average|kdgea) & .*\\pm", latex, re.MULTILINE)) == 3
    exec(contract, {})


def test_reference_is_current():
    for file, page in runpy.run_path(str(ROOT / "scripts/make_reference.py"))["build_pages"]().items():
        assert (ROOT / "docs/reference" / file).read_text(encoding="utf-8") == page, "run `make reference`"
