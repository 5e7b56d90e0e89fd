"""The labels and captions of a comparison, which state every parameter that is not the default."""

import re
from contextlib import suppress
from pathlib import Path

from authorlab.config.catalog import load_option
from authorlab.config.overrides import as_override, get_key
from authorlab.reports.entries import Entry
from authorlab.runs.results import HARDWARE_KEYS, REPLICATE_KEYS, Run
from authorlab.utils.errors import UserError

# These keys change no result, or already appear in the title or the caption.
OMITTED_KEYS = {
    "logger",
    "hydra",
    "output_dir",
    "experiment",
    "search",
    "dataset.path",
    "task.part",
    *REPLICATE_KEYS,
    *HARDWARE_KEYS,
}
LEAK_NOTE = "Under this protocol a test text may be in training for a co-author, so scores are optimistically biased."


def label_rows(title: str, entries: list[Entry]) -> list[str]:
    """Extend each entry's label with the overrides that only some rows have, in place.

    Args:
        title: The table's title, whose parameters are not repeated.
        entries: The table's rows.

    Returns:
        The caption's sentences on what all rows share.
    """
    encoders = {entry.runs[0].config["encoder"]["name"] for entry in entries} - {"none"}
    overrides_by_row = [
        [
            override
            for override in _list_changed_overrides(entry.runs[0])
            if len(encoders) > 1 or get_key(override) != "encoder"
        ]
        for entry in entries
    ]
    shared = [override for override in overrides_by_row[0] if all(override in row for row in overrides_by_row)]
    for entry, overrides in zip(entries, overrides_by_row):
        specific = [override.removeprefix("model.") for override in overrides if override not in shared]
        additions = [override for override in specific if f"{get_key(override)}=" not in entry.label]
        entry.label = " ".join([entry.label, *additions])
    config = entries[0].runs[0].config
    sentences = []
    if config["dataset"]["path"]:
        sentences.append(f"Data: {Path(str(config['dataset']['path'])).name}.")
    if len(encoders) == 1:
        sentences.append(f"Encoder: {encoders.pop()}.")
    if untitled := [override for override in shared if f"{get_key(override)}=" not in title]:
        sentences.append(f"Parameters: {' '.join(untitled)}.")
    if config["task"].get("protocol") == "published":
        sentences.append(LEAK_NOTE)
    return sentences


def describe_published_sources(entries: list[Entry]) -> list[str]:
    """Return a sentence per source of the entries' published values, which says if it used other data."""
    configs = [run.config for entry in entries for run in entry.runs if "published" in run.config]
    is_user_data = any(config["dataset"]["name"] in ("table", "folder") for config in configs)
    caveat = ", on its own data and not this" if is_user_data else ""
    return [f"Published: {source}{caveat}." for source in sorted({config["published"]["source"] for config in configs})]


def _list_changed_overrides(run: Run) -> list[str]:
    """Return the run's overrides, except those that select its model, data set or task, or that repeat a default."""
    defaults = set()
    for group in ("model", "task"):
        with suppress(UserError):  # a user's option whose config directory is not given
            option = load_option(group, run.config[group]["name"])
            defaults |= {as_override(f"{group}.{key}", value) for key, value in option.items()}
            defaults.add(f"encoder={option['usual'].get('encoder')}")
    changed = []
    for override in run.provenance.get("overrides", []):
        key = get_key(override)
        is_omitted = key in ("model", "dataset", "task") or {key, re.split("[./]", key)[0]} & OMITTED_KEYS
        if not is_omitted and override.lstrip("+") not in defaults:
            changed.append(override.lstrip("+"))
    return changed
