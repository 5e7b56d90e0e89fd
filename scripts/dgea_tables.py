"""Compute the DGEA paper's tables on any table of dated texts. Each model is fitted once, for all the tasks.

    python scripts/dgea_tables.py DIRECTORY [--rows PATTERN] dataset.path=acl.jsonl [OVERRIDES...]

Each row's results are kept in DIRECTORY and never recomputed, so the run can be stopped, or shared between processes.
"""

import argparse
import time
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import pandas as pd

from authorlab.config.catalog import load_option
from authorlab.config.instantiation import instantiate
from authorlab.core.context import build_context
from authorlab.core.pipeline import Pipeline
from authorlab.datasets.load import load_corpus
from authorlab.runs.evaluate import build_fold_context
from authorlab.runs.planning import plan_jobs
from authorlab.utils.files import read_json, write_json

RDGEA = "model=rdgea model.loss=likelihood"  # the paper's objective
GAUSSIAN = {
    "Average": "model=average",
    "N-DGEA": "model=ndgea",
    "K-DGEA": "model=kdgea model.variance_prior=false",
    "R-DGEA": RDGEA,
    "M-DGEA": "model=mdgea",
    "R-DGEA Mean": f"{RDGEA} model.variance=mean",
    "R-DGEA LSTM": f"{RDGEA} model.variance=lstm",
    "R-DGEA Single": f"{RDGEA} model.variance=single",
    "R-DGEA GRU": f"{RDGEA} model.sequence=gru",
    "R-DGEA Transformer": f"{RDGEA} model.sequence=transformer",
}
ROWS = {
    "ATM": "model=at encoder.stopwords=drop model.author_topics=[50,100,200] model.chains=1 model.burn_in=300 "
    "model.samples=4 model.spacing=25",
    "Aut2Vec": "model=aut2vec",
    "Usr2Vec": "model=usr2vec",
    "DAR": "model=dar model.negative_count=null model.width=64 model.epochs=3 "
    "model.input_dropout=0.1 model.output_dropout=0.1 model.weight_dropout=0",
    **{f"{name} ({entry})": f"{row} encoder={entry}" for entry in ("minilm", "lsa") for name, row in GAUSSIAN.items()},
}
TASKS = ["identification", "link_prediction", "classification", "variance", "drift"]
ROW_PREFIXES_BY_TASK = {"variance": ("K-DGEA (", "R-DGEA ("), "drift": ("Average",)}


def evaluate_row(name: str, overrides: list[str]) -> dict[str, Any]:
    """Fit the model of the row `name`, and return its formatted metrics by task and by method."""
    config = plan_jobs([*ROWS[name].split(), "task=link_prediction", *overrides])[0].config
    fold = next(instantiate(config["task"], "task").split(load_corpus(config["dataset"], ["time", "label"])))
    start = time.process_time()
    pipeline = Pipeline(config).fit(fold.train, build_fold_context(build_context(config), fold))
    results: dict[str, Any] = {"fit": {name: {"cpu_seconds": f"{time.process_time() - start:.0f}"}}}
    for task in TASKS:
        if name.startswith(ROW_PREFIXES_BY_TASK.get(task, "")) and all(
            map(pipeline.provides, load_option("task", task)["needs"])
        ):
            task_config = plan_jobs([*ROWS[name].split(), f"task={task}", *overrides])[0].config["task"]
            evaluations = instantiate(task_config, "task").evaluate(pipeline, fold)
            results[task] = {
                f"{name} {method}".strip(): format_metrics(task, entry) for method, entry in evaluations.items()
            }
    return results


def format_metrics(task: str, evaluation: Any) -> dict[str, str]:
    """Return the table cells of one `evaluation` of `task`, by column."""
    if task == "classification":
        items = evaluation.predictions
        correct = 100 * (items["label"] == items["predicted"])
        splits = correct.groupby([items["share"], items["split"]]).mean().groupby("share")
        return {f"{share}%": f"{scores.mean():.1f} ({scores.std():.1f})" for share, scores in splits}
    if task == "variance":
        table = evaluation.tables["correlations"].itertuples()
        return {row.measure: f"{row.per_dimension:.2f} ({row.of_mean:.2f})" for row in table}
    return {name: f"{value:.3g}" if task == "drift" else f"{value:.2f}" for name, value in evaluation.metrics.items()}


def print_tables(results: list[dict[str, Any]]) -> None:
    """Print one Markdown table per task from the `results` of `evaluate_row`."""
    for task in [*TASKS, "fit"]:
        table = pd.DataFrame({row: values for entry in results for row, values in entry.get(task, {}).items()}).T
        print(f"\n## {task}\n")
        for line in [["", *table.columns], ["---"] * (1 + table.shape[1]), *table.itertuples()]:
            print("|", " | ".join(map(str, line)), "|")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("overrides", nargs="+")
    parser.add_argument("--rows", default="*", help="such as 'R-DGEA*'")
    arguments = parser.parse_intermixed_args()
    arguments.directory.mkdir(parents=True, exist_ok=True)
    if not (overrides_path := arguments.directory / "overrides.json").exists():
        write_json(overrides_path, {"overrides": arguments.overrides})
    if read_json(overrides_path)["overrides"] != arguments.overrides:
        parser.error(f"{arguments.directory} holds results for other overrides; give another directory")
    paths = {name: arguments.directory / f"{name}.json" for name in ROWS}
    for name, path in paths.items():
        if fnmatch(name, arguments.rows) and not path.exists():
            write_json(path, evaluate_row(name, arguments.overrides))
    print_tables([read_json(path) for path in paths.values() if path.exists()])
