"""Every command in the docs, and every experiment, runs: on synthetic data, with a shortened schedule."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import authorlab
from authorlab.cli import main
from authorlab.config.catalog import list_options, load_option
from authorlab.config.composition import resolve_config
from authorlab.contract import generate_reviews
from authorlab.runs import planning
from tests.doc_pages import PAGES, extract_code_blocks, parse_commands
from tests.synthetic import generate_drifting_authors

SET_TO_ONE = ["burn_in", "samples", "epochs", "word_epochs", "repeats", "trials", "min_text_count"]
REDUCED_KEYS = [
    "chains",
    "doc_topics",
    "author_topics",
    "width",
    "dimensions",
    "given",
    "top_authors",
]  # rows must still differ by them


def shorten_schedules(config):
    if not isinstance(config, dict):
        return config
    if config.get("_target_", "").endswith("SentenceEncoder"):
        config = {key: value for key, value in load_option("encoder", "lsa").items() if key != "usual"}
    integers = {key: value for key, value in config.items() if isinstance(value, int)}
    reduced = {
        key: 1 if key in SET_TO_ONE else value.bit_length()
        for key, value in integers.items()
        if key in SET_TO_ONE + REDUCED_KEYS
    }
    if "heads" in config:  # they must divide the dimensions
        reduced["heads"] = 1
    return {key: shorten_schedules(value) for key, value in config.items()} | reduced


def substitute_test_config(config):
    config = shorten_schedules(config) | {"logger": load_option("logger", "csv")}
    del config["logger"]["usual"]
    config["trainer"] |= {"accelerator": "cpu", "devices": 1}  # test_resuming trains on two, which is slow
    if "max_folds" in config["task"] and config["task"]["fold"] is None:
        config["task"]["max_folds"] = 1
    if config["dataset"]["name"] not in ("table", "folder"):
        path = "reviews.csv" if "rating" in config["task"].get("columns", []) else "papers.jsonl"
        dataset_keys = load_option("dataset", config["dataset"]["name"]).keys() - {"name"}
        shared = {key: value for key, value in config["dataset"].items() if key not in dataset_keys}
        config["dataset"] = shared | {"_target_": load_option("dataset", "table")["_target_"], "path": path}
    return config


@pytest.fixture(autouse=True)
def input_files(isolate_environment, monkeypatch):
    reviews, users = generate_reviews()
    monkeypatch.setattr(planning, "resolve_config", lambda config: substitute_test_config(resolve_config(config)))
    for name in ("posts", "reviews", "ratings", "pairs", "new_ratings", "new_reviews", "clicks", "new_clicks"):
        reviews.to_csv(f"{name}.csv", index=False)
    reviews.to_json("reviews.jsonl", orient="records", lines=True)
    for name in ("items", "new_items"):
        reviews.drop_duplicates("item")[["item", "text"]].to_csv(f"{name}.csv", index=False)
    for name in ("users", "new_users"):
        users.to_csv(f"{name}.csv", index=False)
    papers = generate_drifting_authors().drop(columns="vector")
    papers = papers.assign(text=papers["text"] + " of the", label=[f"venue{row**2 % 41}" for row in papers.index])
    papers["gender"] = np.where(pd.factorize(papers["authors"].str[0])[0] % 2, "female", "male")
    papers.head(9).to_csv("submissions.csv", index=False)
    papers.assign(rating=(1 + papers.index % 5).where(papers.index % 2 == 1)).to_json(
        "expertise.jsonl", orient="records", lines=True
    )
    for name in ("papers", "acl"):
        papers.to_json(f"{name}.jsonl", orient="records", lines=True)
    for index, (author, text) in enumerate(reviews[["author", "text"]].head(45).to_numpy()):
        Path(f"known/{author}").mkdir(parents=True, exist_ok=True)
        Path(f"known/{author}/{index}.txt").write_text(text)
    shutil.copy("known/user0/0.txt", "disputed.txt")
    shutil.copytree("known/user1", "disputed")
    for index, (author, text) in enumerate(reviews[["author", "text"]][::5].to_numpy()):
        Path(f"others/{author}").mkdir(parents=True, exist_ok=True)
        Path(f"others/{author}/{index}.txt").write_text(text)
    shutil.copytree("others", "novels")


# `test_docs` walks through add-your-own.md, whose commands need its files, and the studies need real data.
SELF_CONTAINED = [page for page in PAGES if page.stem != "add-your-own" and page.parent.name != "studies"]


@pytest.mark.parametrize("page", SELF_CONTAINED, ids=lambda page: f"{page.parent.name}/{page.name}")
def test_every_command_runs(page):
    for command in (command for block in extract_code_blocks(page, "sh") for command in parse_commands(block)):
        # scripts/slurm_sweep.sh runs a sweep through Slurm, and test_resources through joblib.
        if any(word.startswith("hydra/launcher=") for word in command):
            command = [word for word in command if not word.startswith("hydra")]
        assert main(command) == 0, command


@pytest.mark.parametrize("name", list_options("experiment"))
def test_experiment_reports_each_published_value_beside_its_own_job(name):
    assert main(["run", f"experiment={name}", "output_dir=table"]) == 0
    table = authorlab.report("table").frame
    assert table["mean"].notna().all()
    jobs = load_option("experiment", name).get("jobs", [])
    assert table["published"].notna().sum() == sum(len(job["published"]) for job in jobs)
    # Each published value must share a row with the value that its job measured, which is read from results.json.
    for results_file in Path("table").glob("*/results.json"):
        measured = json.loads(results_file.read_text())["metrics"]
        config = yaml.safe_load(results_file.with_name("config.yaml").read_text())
        for key, published in config.get("published", {}).get("figures", {}).items():
            rows = table[(table["metric"] == key.partition("/")[0]) & (table["published"] == published)]
            assert np.isclose(rows["mean"], measured[key]).any(), (results_file, key)
