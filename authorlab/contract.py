"""The checks that every model must pass. Call `check("my_model")` from your own tests."""

import inspect
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from authorlab.config.catalog import get_config_directories
from authorlab.core.capabilities import CAPABILITIES, AuthorProbabilities, AuthorVectors
from authorlab.inference.inputs import InputReader
from authorlab.inference.training_data import build_task, read_corpus
from authorlab.notebook import Model
from authorlab.utils.console import suppress_logging
from authorlab.utils.errors import UserError

# Arguments: a run directory, then the import paths of any plug-in classes, which may import Lightning themselves.
LOAD_AND_PREDICT_SCRIPT = """
import sys
from authorlab.config.catalog import get_config_directories
from authorlab.config.instantiation import import_target
from authorlab.contract import write_outputs
get_config_directories()
for target in sys.argv[2:]:
    import_target(target)
was_imported = "pytorch_lightning" in sys.modules
write_outputs(sys.argv[1])
assert was_imported or "pytorch_lightning" not in sys.modules, "loading and predicting must not import Lightning"
"""


def check(name: str, *overrides: str, **settings: Any) -> None:
    """Check a model on synthetic data, and raise `AssertionError` if it breaks the contract.

    Its outputs must be finite for unknown ids and words, equal for equal seeds, empty for an empty input, independent
    between rows, and unchanged after loading in a new process that sees no GPU.

    Args:
        name: The model's option name.
        *overrides: As for `authorlab.model`.
        **settings: As for `authorlab.model`.
    """
    reviews, attributes = generate_reviews()
    model = Model.named(name, *overrides, **settings)
    if not _can_train_on(model, reviews):  # as in reviewer matching, where a rated text is not its author's own
        reviews = reviews.drop(columns="rating")
    model.fit(reviews, attributes)
    _check_capabilities(model)
    expected = collect_outputs(model)
    assert expected, "the model must provide something to predict or export"
    for output_name, table in expected.items():
        values = table.select_dtypes("number").drop(columns="uncertainty", errors="ignore")
        assert len(table) and np.isfinite(values).all(axis=None), f"{output_name} must be finite, also for unknown ids"
    refitted = Model.named(name, *overrides, **settings).fit(reviews, attributes)
    _assert_equal_outputs(collect_outputs(refitted), expected, "the same seed must give the same result")
    _check_row_independence(model, expected)
    _check_reloading(model, expected)


def generate_reviews(users: int = 20, reviews_per_user: int = 15) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Generate reviews by `users` users, with every column that a model may need, and a table of user attributes."""
    rng = np.random.default_rng(0)
    rows = []
    for user, word_probabilities in enumerate(rng.dirichlet(np.full(60, 0.2), users)):
        for index, item in enumerate(rng.choice(2 * reviews_per_user, reviews_per_user, replace=False)):
            rating = int(np.clip(item % 3 + user % 2 + rng.integers(1, 3), 1, 5))
            words = " ".join(f"word{word}" for word in rng.choice(60, 20, p=word_probabilities))
            text = f"{words} . It is the {'good' if rating > 3 else 'bad'} one ."
            rows.append((f"user{user}", 2000 + index % 5, f"item{item}", rating, text))
    attributes = pd.DataFrame({"user": [f"user{user}" for user in range(users)], "kind": ["a", "b"] * (users // 2)})
    return pd.DataFrame(rows, columns=["author", "time", "item", "rating", "text"]), attributes


def build_queries() -> pd.DataFrame:
    """Return inputs with known and unknown users, items and words, and an empty text."""
    rows = [
        ("a", "user0", 2005, "item1", "word1 word2\nword3 good"),
        ("b", "user1", 2005, "unknown item", "word7 word7 word9 the bad one"),
        ("c", "unknown user", 2005, "item2", "zzz qqq"),
        ("d", "unknown user", 2007, "unknown item", ""),
    ]
    return pd.DataFrame(rows, columns=["id", "author", "time", "item", "text"])


def collect_outputs(model: Model, queries: pd.DataFrame | None = None) -> dict[str, pd.DataFrame]:
    """Return each of the model's predictions for `queries`, and each export that needs no training texts."""
    queries = build_queries() if queries is None else queries
    tables = {name: _predict(model, queries, name) for name in model.outputs.predictions}
    for name, export in model.outputs.exports.items():
        if not export.needs_texts:
            tables[f"exported {name}"] = model.export(name).filter(regex="^(?!example_)")
    return tables


def write_outputs(directory: str) -> None:
    """Load the model in the run `directory`, and write its `collect_outputs` there as Parquet files."""
    for name, table in collect_outputs(Model.load(directory)).items():
        table.to_parquet(Path(directory) / f"{name}.parquet")


def _can_train_on(model: Model, reviews: pd.DataFrame) -> bool:
    """Return whether the task of `model` accepts `reviews` as training data."""
    try:
        with suppress_logging():
            build_task(model.job_config).training_rows(read_corpus(model.job_config, reviews))
    except UserError:
        return False
    return True


def _predict(model: Model, queries: pd.DataFrame, name: str) -> pd.DataFrame:
    """Return the prediction `name` for `queries`, with the options that the contract exercises."""
    needs_known = "known" in model.outputs.predictions[name].options
    known = ["word1 word2 word4 . It is the good one ."] if needs_known else None
    table = model.predict(queries, name, top=3, words=3, known=known)
    if "runner_up" in table:  # the listed features depend on the training texts, which a saved model lacks
        return table[["id", "author", "runner_up"]].drop_duplicates(ignore_index=True)
    return table


def _check_capabilities(model: Model) -> None:
    """Check that the model declares exactly the capabilities that it implements, with their protocols' signatures."""
    pipeline = model.pipeline
    for name, protocol in CAPABILITIES.items():
        method = getattr(pipeline.model, name, None)
        if not pipeline.provides(protocol):
            assert not inspect.ismethod(method), f"the model defines {name}, so it must inherit {protocol.__name__}"
            continue
        parameter_names = list(inspect.signature(vars(protocol)[name]).parameters)[1:]
        try:
            inspect.signature(method).bind(*parameter_names)  # type: ignore[arg-type]
        except TypeError:
            raise AssertionError(f"{name} must take ({', '.join(parameter_names)})") from None
    if pipeline.provides(AuthorVectors):
        assert len(pipeline.call(AuthorVectors.author_vectors)) == len(model.authors), "each author needs one vector"
    if pipeline.provides(AuthorProbabilities):
        texts = InputReader(model.job_config["dataset"], {}).build_corpus(build_queries(), ()).anonymous()
        row_sums = pipeline.call(AuthorProbabilities.author_probabilities, texts).sum(axis=1)
        assert np.allclose(row_sums, 1, atol=1e-3), "each text's author probabilities must sum to 1"


def _check_row_independence(model: Model, expected: dict[str, pd.DataFrame]) -> None:
    """Assert that empty input gives no rows, and that a row predicted alone equals its row in `expected`."""
    queries = build_queries()
    for name in model.outputs.predictions:
        assert _predict(model, queries[:0], name).empty, f"no input must give no {name}"
        if "id" in expected[name] and model.outputs.predictions[name].is_row_independent:
            alone = _predict(model, queries[1:2], name)
            in_batch = expected[name].query("id == 'b'").reset_index(drop=True)
            _assert_equal_outputs({name: alone}, {name: in_batch}, "a row's prediction must not depend on other rows")


def _check_reloading(model: Model, expected: dict[str, pd.DataFrame]) -> None:
    """Assert that `model` gives the `expected` outputs after it is saved, and loaded in a process without a GPU."""
    targets = [config["_target_"] for config in model.pipeline.config.values()] if get_config_directories() else []
    with TemporaryDirectory() as directory:
        model.save(Path(directory) / "model")
        _write_outputs_in_new_process(directory, targets)
        actual = {name: pd.read_parquet(Path(directory) / f"{name}.parquet") for name in expected}
    _assert_equal_outputs(actual, expected, "a saved model must give the same outputs in a new process")


def _write_outputs_in_new_process(directory: str, targets: list[str]) -> None:
    """Run `write_outputs` in a process that sees no GPU, after importing the plug-in classes `targets`."""
    process = subprocess.run(
        [sys.executable, "-c", LOAD_AND_PREDICT_SCRIPT, directory, *targets],
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr


def _assert_equal_outputs(actual: dict[str, pd.DataFrame], expected: dict[str, pd.DataFrame], rule: str) -> None:
    for name, table in expected.items():
        pd.testing.assert_frame_equal(
            actual[name],
            table,
            obj=f"{name} ({rule})",
            check_dtype=False,
            check_categorical=False,
            rtol=1e-4,
            atol=1e-5,
        )
