"""A disk cache of sentence vectors, by model and text. SQLite keeps it consistent when jobs share it or are killed."""

import hashlib
import logging
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from itertools import batched
from pathlib import Path

import numpy as np

from authorlab.utils.errors import UserError
from authorlab.utils.files import get_cache_directory, hash_json

type EncodeFunction = Callable[[list[str]], Iterable[tuple[Sequence[int], np.ndarray]]]

KEYS_PER_QUERY = 900  # below SQLite's limit on bound parameters
LOCK_TIMEOUT_SECONDS = 600

logger = logging.getLogger(__name__)


def encode_with_cache(model_key: object, texts: Sequence[str], encode: EncodeFunction) -> np.ndarray:
    """Return the vectors of `texts`, encoding only those that are not cached.

    Args:
        model_key: A JSON value that identifies the model and its options.
        texts: The texts, which may repeat.
        encode: Takes the distinct uncached texts, and yields (positions, float32 vectors) in any order.

    Returns:
        An array of shape (texts, dimensions).
    """
    path = get_cache_directory("vectors") / f"{hash_json(model_key)[:24]}.sqlite"
    try:
        try:
            return _lookup_or_encode(path, texts, encode)
        except sqlite3.DatabaseError as error:
            if isinstance(error, sqlite3.OperationalError):  # a full disk or a lock, not corruption
                raise
            logger.warning("The vector cache %s is damaged; encoding again.", path)
            path.unlink(missing_ok=True)
            return _lookup_or_encode(path, texts, encode)
    except sqlite3.Error as error:
        raise UserError(f"cannot use the vector cache {path}: {error}; AUTHORLAB_CACHE moves it") from error


def _lookup_or_encode(path: Path, texts: Sequence[str], encode: EncodeFunction) -> np.ndarray:
    keys = [hashlib.blake2b(text.encode(errors="replace"), digest_size=16).digest() for text in texts]
    text_by_key = dict(zip(keys, texts))
    vector_by_key: dict[bytes, bytes] = {}
    with closing(sqlite3.connect(path, timeout=LOCK_TIMEOUT_SECONDS)) as database:
        database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
        if path.stat().st_size % database.execute("PRAGMA page_size").fetchone()[0]:
            raise sqlite3.DatabaseError("the file is truncated")  # SQLite would read the rest of the page as zeros
        for query_keys in batched(sorted(text_by_key), KEYS_PER_QUERY):  # noqa: B911
            placeholders = ",".join("?" * len(query_keys))
            query = f"SELECT key, vector FROM vectors WHERE key IN ({placeholders})"
            vector_by_key.update(database.execute(query, query_keys))
        missing_keys = [key for key in text_by_key if key not in vector_by_key]
        if missing_keys:
            for positions, vectors in encode([text_by_key[key] for key in missing_keys]):
                entries = {missing_keys[position]: vector.tobytes() for position, vector in zip(positions, vectors)}
                with database:
                    database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", entries.items())
                vector_by_key.update(entries)
    return np.frombuffer(bytearray().join(vector_by_key[key] for key in keys), np.float32).reshape(len(keys), -1)
