"""Group runs into comparable tables, with one entry per row."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from authorlab.core.outputs import MethodResults
from authorlab.runs.results import Run, pool_results
from authorlab.utils.files import hash_json


@dataclass(eq=False)
class Entry:
    """One row of a comparison: a scoring `method` under one set of parameters, with the `runs` that replicate it."""

    label: str
    method: str
    runs: list[Run]

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The rows of `Run.scores` for this method. A rerun of the same seed and split counts once."""
        scores = pd.concat([run.scores[run.scores["method"] == self.method] for run in self.runs])
        return scores.drop_duplicates(["seed", "split", "metric"], keep="last")

    @property
    def primary_metric(self) -> str:
        """The name of the task's first metric."""
        return self.scores["metric"].iloc[0]

    def get_scores(self, metric: str) -> pd.DataFrame:
        """Return the rows of `scores` for `metric`."""
        return self.scores[self.scores["metric"] == metric]

    def pool_results(self) -> MethodResults:
        """Pool the saved tables over all folds, under the first seed."""
        seed = self.runs[0].config["seed"]
        run_by_fold = {run.config["task"].get("fold"): run for run in self.runs if run.config["seed"] == seed}
        return pool_results(self.label, list(run_by_fold.values()), self.method)


def group_comparable_runs(runs: list[Run]) -> dict[str, list[Entry]]:
    """Return the entries of each table by its title. Those of one table share their data, task and folds."""
    replicate_groups = defaultdict(list)
    for run in runs:
        key = [_identify_problem(run), run.get_method_parameters(), run.provenance["version"]]
        replicate_groups[hash_json(key)].append(run)
    tables: dict[str, list[list[Run]]] = defaultdict(list)
    for group in replicate_groups.values():
        splits = sorted({split for run in group for split in run.provenance["checksums"]["folds"]})
        tables[hash_json([_identify_problem(group[0]), splits])].append(group)
    titles = _build_titles([groups[0][0] for groups in tables.values()])
    return {title: _build_entries(groups) for title, groups in zip(titles, tables.values())}


def find_best_entry(entries: list[Entry]) -> Entry:
    """Return the entry with the best mean of the primary metric."""
    metric = entries[0].primary_metric
    return min(
        entries, key=lambda entry: entry.runs[0].get_metric(metric).loss(entry.get_scores(metric)["value"].mean())
    )


def _identify_problem(run: Run) -> list[object]:
    return [run.provenance["checksums"]["data"], run.get_parameters("task")]


def _build_titles(runs: list[Run]) -> list[str]:
    """Return a distinct title for each table, given one of its runs."""
    labels = _build_labels([run.get_parameters("dataset", "task") for run in runs], ("dataset", "task"))
    titles = [
        f"{label}, validation" if run.results["part"] == "validation" else label for label, run in zip(labels, runs)
    ]
    return [title if titles.count(title) == 1 else f"{title} ({run.directory})" for title, run in zip(titles, runs)]


def _build_entries(replicate_groups: list[list[Run]]) -> list[Entry]:
    """Return one labelled entry per group of replicate runs and method."""
    labels = _build_labels([group[0].get_method_parameters() for group in replicate_groups], ("model",))
    start_times = [max(run.start_time for run in group) for group in replicate_groups]
    # Equal parameters under different code are not replicates. The newest group keeps the plain label.
    occurrences: dict[str, int] = defaultdict(int)
    for index in sorted(range(len(labels)), key=start_times.__getitem__, reverse=True):
        label = labels[index]
        if occurrences[label]:
            labels[index] += f" (older code {occurrences[label]})"
        occurrences[label] += 1
    return [
        Entry(f"{label} {method}".strip().removeprefix("model=").replace(" model.", " "), method, group)
        for label, group in zip(labels, replicate_groups)
        for method in dict.fromkeys(method for run in group for method in run.scores["method"])
    ]


def _build_labels(parameter_sets: list[dict[str, str]], name_keys: tuple[str, ...]) -> list[str]:
    """Label each parameter set by its `name_keys`, and by the keys that distinguish it from others of that name."""
    labels = []
    for parameters in parameter_sets:
        namesakes = [other for other in parameter_sets if all(other[key] == parameters[key] for key in name_keys)]
        label_keys = list(name_keys)
        for key in sorted(parameters, key=lambda key: key.count(".")):
            # A key is compared only between sets that chose the same option for each group above it.
            parents = [parent for parent in label_keys if key.startswith(f"{parent}.")]
            peers = [other for other in namesakes if all(other.get(parent) == parameters[parent] for parent in parents)]
            is_distinguishing = any(other.get(key) != parameters[key] for other in peers)
            if is_distinguishing and key not in label_keys and key != "task.part":
                label_keys.append(key)
        labels.append(" ".join(f"{key}={parameters[key]}" for key in label_keys))
    return labels
