"""Download named data sets into the user's cache."""

import logging
from pathlib import Path

lazy import pooch

from authorlab.io.archives import extract_archive, is_archive
from authorlab.utils.errors import UserError, format_error
from authorlab.utils.files import get_cache_directory, hash_path, write_atomically

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 60


def download_dataset(name: str, url: str, sha256: str | None = None) -> Path:
    """Return the cached copy of `url`, downloading it on first use.

    Args:
        name: The data set's name, which is also its cache subdirectory.
        url: The file to download.
        sha256: The expected digest. A file with another digest, or a corrupt archive, is not cached.
    """
    file_name = url.split("?")[0].rsplit("/", 1)[-1]
    cached_path = get_cache_directory(f"datasets/{name}") / file_name
    if cached_path.exists():
        return cached_path
    logger.info("Downloading %s", url)
    try:
        with write_atomically(cached_path) as temporary_path:
            pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)(url, str(temporary_path), None)
            if sha256 and hash_path(temporary_path) != sha256:
                raise UserError("its SHA-256 differs from dataset.sha256")
            if is_archive(cached_path):
                extract_archive(temporary_path)  # fails on an error page or a truncated archive
    except (OSError, UserError) as error:
        raise UserError(
            f"cannot download {url} ({format_error(error)[:100]}); save it as {cached_path}, or set dataset.path"
        ) from error
    return cached_path
