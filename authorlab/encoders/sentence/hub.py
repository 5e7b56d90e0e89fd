"""Pin a Hugging Face model to one commit, without importing sentence-transformers, which takes seconds."""

import os
from pathlib import Path

lazy from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
lazy from huggingface_hub.errors import LocalEntryNotFoundError, RemoteEntryNotFoundError
lazy from sentence_transformers import SentenceTransformer
lazy from sentence_transformers.util.misc import ORIGINAL_TRANSFORMER_MODELS

from authorlab.utils.errors import UserError, format_error
from authorlab.utils.files import read_json

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

MAX_TIMEOUT_SECONDS = 20 * 86400  # a larger value, which proxies set to mean no timeout, overflows in the HTTP client
# A model still loads without one of these files, but gives different vectors.
CONFIG_FILES = ("config_sentence_transformers.json", "sentence_bert_config.json")
VOCABULARY_FILES = ("vocab.txt", "vocab.json", "merges.txt", "spiece.model", "sentencepiece.bpe.model")


def resolve_repository(name: str) -> str:
    """Return the repository or directory that sentence-transformers loads for the model `name`."""
    if "/" in name or Path(name).exists() or name.lower() in ORIGINAL_TRANSFORMER_MODELS:
        return name
    return f"{SentenceTransformer.default_huggingface_organization}/{name}"


def resolve_commit(repository: str, revision: str | None) -> str | None:
    """Return the commit of `revision` in `repository`, or None for a directory.

    It also downloads any configuration file that an interrupted download left out of the cache.
    """
    if Path(repository).is_dir():
        return None
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, MAX_TIMEOUT_SECONDS)
    try:
        modules_file = _fetch_file(repository, "modules.json", revision)
        main_file = modules_file or _fetch_file(repository, "config.json", revision)
        if main_file is None:
            raise FileNotFoundError("it has no config.json, or is not cached")
        commit = main_file.parent.name
        file_names = ["tokenizer_config.json"]
        if modules_file:
            modules = [module for module in read_json(modules_file) if not module["type"].endswith("Normalize")]
            file_names += [*CONFIG_FILES, *(f"{module['path']}/config.json" for module in modules if module["path"])]
        if not _fetch_file(repository, "tokenizer.json", commit):
            file_names += VOCABULARY_FILES
        for file_name in file_names:
            _fetch_file(repository, file_name, commit)
    except Exception as error:  # each HTTP client raises its own types
        raise build_load_error(repository, error) from error
    return commit


def build_load_error(name: str, error: Exception) -> UserError:
    """Return the error to raise for the model `name`, which is absent or only partly cached."""
    return UserError(
        f"cannot load all of {name} ({format_error(error)[:150]}); "
        "check encoder.model and the network, or use encoder=lsa"
    )


def _fetch_file(repository: str, file_name: str, revision: str | None) -> Path | None:
    """Return the cached path of a file, or None if the model has none. Only a cache miss uses the network."""
    cache_directory = os.environ.get("SENTENCE_TRANSFORMERS_HOME")
    cached = try_to_load_from_cache(repository, file_name, cache_dir=cache_directory, revision=revision)
    if cached is not None:
        return Path(cached) if isinstance(cached, str) else None
    try:
        return Path(hf_hub_download(repository, file_name, cache_dir=cache_directory, revision=revision))
    except RemoteEntryNotFoundError:
        return None
    except LocalEntryNotFoundError:
        if constants.HF_HUB_OFFLINE:  # the user has declared the cache complete
            return None
        raise
