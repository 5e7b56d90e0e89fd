"""Models and run directories that a release saved open in this version, and give the outputs that they gave then."""

import io
import tarfile
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest

import authorlab
from authorlab.config.catalog import list_options
from authorlab.config.instantiation import import_target
from authorlab.contract import build_queries, collect_outputs
from authorlab.serialization.migrations.registry import PARAMETER_MIGRATIONS, RECORD_MIGRATIONS, STATE_MIGRATIONS
from authorlab.serialization.model_files import FORMAT_VERSION
from authorlab.serialization.records import get_record_classes

ARCHIVES = sorted(Path(__file__).parent.glob("format*.tar.xz"))


def list_members(parent, suffix):
    """Return a pytest parameter (archive name, member name) for each member `parent/NAME/suffix` of each archive."""
    parameters = []
    for archive_path in ARCHIVES:
        with tarfile.open(archive_path) as archive:
            members = [Path(name) for name in archive.getnames()]
        names = sorted(path.parts[1] for path in members if path.parts[:1] == (parent,) and path.parts[2:] == (suffix,))
        parameters += [(archive_path.name.removesuffix(".tar.xz"), name) for name in names]
    return parameters


@pytest.fixture(scope="module")
def release_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("releases")
    for archive_path in ARCHIVES:
        with tarfile.open(archive_path) as archive:
            archive.extractall(directory / archive_path.name.removesuffix(".tar.xz"), filter="data")
    return directory


def assert_matches_recording(table, file):
    actual = pd.read_csv(io.StringIO(table.to_csv(index=False)))
    # In format 1, mdgea gave words outside its vocabulary as evidence.
    unknown_words = {"words": ["zzz, qqq"]} if file.parts[-2:] == ("mdgea", "authors.csv") else None
    expected = pd.read_csv(file, na_values=unknown_words)
    if file.stem == "exported topics":  # before format 3, shares were per author, and punctuation counted as words
        assert actual["share"].sum() == pytest.approx(1)
        for actual_words, expected_words in zip(actual["words"], expected["words"]):
            assert actual_words.startswith(", ".join(word for word in expected_words.split(", ") if word != "."))
        expected = expected.loc[expected["share"] > 0, ["topic", "authors"]]
        actual = actual.loc[expected.index, expected.columns]
    if file.stem == "trajectories":  # before format 3, a forecast had no keyword columns
        actual = actual[expected.columns]
    pd.testing.assert_frame_equal(actual, expected, check_dtype=False, rtol=1e-3, atol=1e-4, obj=str(file))


def test_every_released_format_is_recorded():
    recorded = {archive.name for archive in ARCHIVES}
    assert {f"format{version}.tar.xz" for version in range(1, FORMAT_VERSION + 1)} <= recorded


@pytest.mark.parametrize(("archive", "name"), list_members("models", "model.json"))
def test_saved_model_predicts_as_recorded(release_directory, archive, name, tmp_path):
    with chdir(release_directory / archive):
        if Path("plugins").exists():
            authorlab.add_config_dir("plugins")
        model = authorlab.load(f"models/{name}")
        queries = build_queries()
        if archive < "format4":  # these were recorded with one paragraph per query
            queries["text"] = queries["text"].str.replace("\n", " ")
        outputs = collect_outputs(model, queries)
        recordings = list(Path("models", name).glob("*.csv"))
        assert recordings
        for file in recordings:
            assert_matches_recording(outputs[file.stem], file)
        model.save(tmp_path / "migrated")
        authorlab.load(tmp_path / "migrated")


@pytest.mark.parametrize(("archive", "name"), list_members("runs", "results.json"))
def test_run_directory_reports_as_recorded(release_directory, archive, name):
    with chdir(release_directory / archive):
        assert_matches_recording(authorlab.report(f"runs/{name}").frame, Path("runs", f"{name}.csv"))
        assert collect_outputs(authorlab.load(f"runs/{name}"))


def test_migrations_name_existing_classes():
    for option in list_options("model").values():
        import_target(option["_target_"])
    for target in [*STATE_MIGRATIONS, *PARAMETER_MIGRATIONS]:
        component = import_target(target)
        assert f"{component.__module__}.{component.__qualname__}" == target
    assert {record_id for record_id, _ in RECORD_MIGRATIONS.values()} <= get_record_classes().keys()
