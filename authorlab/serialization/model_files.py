"""The two files of a saved model: `model.json`, the manifest, and `arrays.safetensors`."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save_file

from authorlab.serialization.migrations.registry import FIRST_CHECKSUMMED_FORMAT
from authorlab.utils.errors import UserError, format_error
from authorlab.utils.files import hash_json, hash_path, read_json, write_atomically, write_json

FORMAT_VERSION = 4
MANIFEST_FILE = "model.json"
ARRAYS_FILE = "arrays.safetensors"


def write_model_files(directory: Path, manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Write `manifest`, with the format version and a checksum, and `arrays` into a new `directory`, atomically."""
    manifest = {"format": FORMAT_VERSION, **manifest}
    with write_atomically(directory) as temporary_directory:
        temporary_directory.mkdir()
        try:
            save_file(arrays, temporary_directory / ARRAYS_FILE)
        except SafetensorError as error:
            raise UserError(f"cannot write {directory}: {format_error(error)}") from error
        checksum = _compute_checksum(manifest, temporary_directory)
        write_json(temporary_directory / MANIFEST_FILE, {**manifest, "checksum": checksum})
        # safetensors creates its file with mode 0600. Some mounts reject any change of mode.
        with suppress(OSError):
            shutil.copymode(temporary_directory / MANIFEST_FILE, temporary_directory / ARRAYS_FILE)


def read_verified_manifest(directory: Path) -> dict[str, Any]:
    """Return the manifest in `directory`, or raise `UserError` if the model is incomplete, damaged or too new."""
    try:
        manifest = read_json(directory / MANIFEST_FILE)
        safe_open(directory / ARRAYS_FILE, "np")
        version = manifest["format"]
    except (OSError, ValueError, LookupError, TypeError, SafetensorError) as error:
        raise UserError(
            f"cannot open the model in {directory} ({format_error(error)}); "
            "give the directory of a finished run, or fit it again"
        ) from error
    if version > FORMAT_VERSION:
        raise UserError(f"the model in {directory} has format {version}; upgrade authorlab to open it")
    checksum = manifest.pop("checksum", None)
    if version >= FIRST_CHECKSUMMED_FORMAT and checksum != _compute_checksum(manifest, directory):
        raise UserError(f"the model in {directory} is damaged (checksum mismatch); restore it, or fit it again")
    return manifest


def read_arrays(directory: Path) -> dict[str, np.ndarray]:
    """Return the arrays of the model in `directory`, by the keys that its manifest refers to."""
    return load_file(directory / ARRAYS_FILE)


def _compute_checksum(manifest: dict[str, Any], directory: Path) -> str:
    return hash_json([manifest, hash_path(directory / ARRAYS_FILE)])
