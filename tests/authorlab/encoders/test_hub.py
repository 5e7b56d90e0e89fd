from pathlib import Path

import pytest
from huggingface_hub import constants
from huggingface_hub.errors import LocalEntryNotFoundError

from authorlab.encoders.sentence import hub
from authorlab.utils.errors import UserError

MODULES = '[{"path": "", "type": "Transformer"}, {"path": "2_Dense", "type": "Dense"}]'


@pytest.fixture
def snapshot(monkeypatch):
    """A mock cache of commit `abc` that lacks `2_Dense/config.json`, with a hub that cannot be reached."""
    directory = Path("abc").absolute()
    directory.mkdir()
    for name in ("modules.json", "tokenizer.json", "tokenizer_config.json", *hub.CONFIG_FILES):
        (directory / name).write_text(MODULES)

    def raise_network_error(*_, **__):
        raise LocalEntryNotFoundError("no network")

    def find_cached_file(repository, name, **_):
        return str(directory / name) if (directory / name).exists() else None

    monkeypatch.setattr(hub, "hf_hub_download", raise_network_error)
    monkeypatch.setattr(hub, "try_to_load_from_cache", find_cached_file)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    return directory


def test_partially_cached_model_is_rejected_until_it_is_complete(snapshot):
    with pytest.raises(UserError, match="cannot load all of"):
        hub.resolve_commit("a/b", None)
    (snapshot / "2_Dense").mkdir()
    (snapshot / "2_Dense/config.json").write_text("{}")
    assert hub.resolve_commit("a/b", None) == "abc"


def test_offline_mode_treats_the_cache_as_complete(snapshot, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert hub.resolve_commit("a/b", None) == snapshot.name


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("all-MiniLM-L6-v2", "sentence-transformers/all-MiniLM-L6-v2"),
        ("bert-base-uncased", "bert-base-uncased"),
        ("intfloat/e5-small-v2", "intfloat/e5-small-v2"),
    ],
)
def test_short_names_resolve_as_in_sentence_transformers(name, expected):
    assert hub.resolve_repository(name) == expected
