"""Read archives and compressed files, with limits that stop a small file from exhausting memory or disk space."""

import io
import re
import tarfile
import zipfile
from collections.abc import Iterable, Iterator
from compression import zstd
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from typing import Any, BinaryIO

from fsspec.compression import compr as decompressors
from fsspec.utils import infer_compression

from authorlab.utils.errors import UserError, format_error
from authorlab.utils.files import get_cache_directory, hash_path, write_atomically

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz", ".tar.zst")
HIDDEN_NAME = re.compile(r"\.[^.\s\d]|__MACOSX$|~\$")  # "...And Justice.txt" is a title, not a dotfile
ZIP_UTF8_FLAG = 0x800
ZSTD_MAX_WINDOW_LOG = 31  # Reddit dumps are compressed with --long=31
READ_BLOCK_BYTES = 1 << 24

MIN_SIZE_LIMIT_BYTES = 200 * 10**6
MAX_SIZE_LIMIT_BYTES = 20 * 10**9
MAX_COMPRESSION_RATIO = 100
MAX_MEMBER_COUNT = 1_000_000
MAX_MEMBER_DEPTH = 32


def is_archive(path: PurePath) -> bool:
    """Return whether `path` has the extension of a zip or tar file and is not a directory."""
    return path.name.lower().endswith(ARCHIVE_SUFFIXES) and not Path(path).is_dir()


def is_compressed(path: PurePath) -> bool:
    """Return whether `path` has the extension of an archive or of a single compressed file."""
    return is_archive(path) or infer_compression(path.name) is not None


def is_hidden(relative_path: PurePath) -> bool:
    """Return whether any component is a dotfile, a macOS resource directory or an Office lock file."""
    return any(HIDDEN_NAME.match(part) for part in relative_path.parts)


def get_content_suffix(path: PurePath) -> str:
    """Return the extension of `path`, ignoring that of a compression: `.csv` for `posts.csv.gz`."""
    if infer_compression(path.name) is not None and not is_archive(path):
        return PurePath(path.stem).suffix
    return path.suffix


def read_bytes(path: Path) -> bytes:
    """Return the contents of a file, decompressed if its extension names a compression."""
    compression = infer_compression(path.name)
    if compression is None:
        return path.read_bytes()
    contents = io.BytesIO()
    compressed_size = path.stat().st_size
    with path.open("rb") as stream, _translate_codec_errors(path):
        decompressed_stream = _open_decompressor(stream, compression)
        while block := decompressed_stream.read(READ_BLOCK_BYTES):
            contents.write(block)
            _check_unpacked_size(contents.tell(), compressed_size)
    return contents.getvalue()


def check_zip_limits(contents: bytes) -> None:
    """Apply the archive limits to `contents` if it is a zip container, such as a workbook or an e-book."""
    if contents.startswith(b"PK\x03\x04"):
        _index_zip_members(zipfile.ZipFile(io.BytesIO(contents)), len(contents))


def list_members(path: Path) -> list[PurePath]:
    """Return the sorted relative paths of the non-hidden files in a directory or an archive.

    Symbolic links to directories are followed at the top level only.
    """
    if path.is_dir():
        files = (file for entry in path.iterdir() for file in [entry, *entry.rglob("*")] if file.is_file())
        names: list[PurePath] = [file.relative_to(path) for file in files]
    else:
        with _open_archive(path) as (_, members):
            names = [PurePath(name) for name in members if not name.endswith("/")]
    return sorted(name for name in names if not is_hidden(name))


def extract_into(path: Path, output_directory: Path) -> None:
    """Extract the archive at `path` into `output_directory`, never writing outside it."""
    with _open_archive(path) as (archive, members):
        output_directory.mkdir(exist_ok=True)
        if isinstance(archive, zipfile.ZipFile):
            archive.extractall(output_directory, members.values())  # strips ".." and leading slashes from names
        else:
            archive.extractall(output_directory, filter="data")


def extract_archive(path: Path) -> Path:
    """Extract an archive into the cache, once, and return its directory. Return any other path unchanged."""
    if not is_archive(path):
        return path
    directory = get_cache_directory("extracted") / hash_path(path)[:24]
    if not directory.exists():
        try:
            with write_atomically(directory) as temporary_directory:
                extract_into(path, temporary_directory)
        except OSError:
            if not directory.exists():  # otherwise a concurrent job has extracted it
                raise
    return directory


def find_file(path: Path, pattern: str) -> Path:
    """Return `path` if it is a regular file, else the first match of the glob `pattern` in the directory or archive."""
    path = extract_archive(path)
    if path.is_file():
        return path
    matches = sorted(path.rglob(pattern))
    if not matches:
        raise UserError(f"no file in {path} matches {pattern}; check dataset.path")
    return matches[0]


def _open_decompressor(stream: BinaryIO, compression: str) -> Any:
    if compression == "zstd":
        return zstd.open(stream, options={zstd.DecompressionParameter.window_log_max: ZSTD_MAX_WINDOW_LOG})
    return decompressors[compression](stream, mode="rb")


@contextmanager
def _translate_codec_errors(path: Path) -> Iterator[None]:
    """Re-raise any exception as a UserError that names `path`. The codecs share no exception type."""
    try:
        yield
    except Exception as error:
        hint = "" if isinstance(error, UserError) else "; the file may be truncated"
        raise UserError(f"cannot unpack {path}: {format_error(error)[:150]}{hint}") from error


@contextmanager
def _open_archive(path: Path) -> Iterator[tuple[zipfile.ZipFile | tarfile.TarFile, dict]]:
    """Yield the archive and its members by name, after checking the limits."""
    with _translate_codec_errors(path):
        compressed_size = path.stat().st_size
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as zip_file:
                yield zip_file, _index_zip_members(zip_file, compressed_size)
        else:
            with tarfile.open(path) as tar_file:
                entries = ((f"{info.name}/" if info.isdir() else info.name, info.size, info) for info in tar_file)
                yield tar_file, _index_members(entries, compressed_size)


def _index_zip_members(archive: zipfile.ZipFile, compressed_size: int) -> dict[str, zipfile.ZipInfo]:
    """Normalize the encoding and separators of member names in place, and return the members by name."""
    for info in archive.infolist():
        if not info.flag_bits & ZIP_UTF8_FLAG:  # macOS writes UTF-8 without setting the flag
            with suppress(UnicodeError):
                info.filename = info.filename.encode("cp437").decode()
        info.filename = info.filename.replace("\\", "/")  # as written by PowerShell's Compress-Archive
    return _index_members(((info.filename, info.file_size, info) for info in archive.infolist()), compressed_size)


def _index_members[Member](entries: Iterable[tuple[str, int, Member]], compressed_size: int) -> dict[str, Member]:
    """Return the members of (name, size, member) entries by name, checking the limits after each one."""
    members = {}
    total_size = 0
    for member_count, (name, size, member) in enumerate(entries, 1):
        total_size += size
        _check_unpacked_size(total_size, compressed_size)
        if member_count > MAX_MEMBER_COUNT or name.count("/") > MAX_MEMBER_DEPTH:
            raise UserError(f"it exceeds the limit of {MAX_MEMBER_COUNT:,} files or {MAX_MEMBER_DEPTH} nesting levels")
        members[name] = member
    return members


def _check_unpacked_size(unpacked_size: int, compressed_size: int) -> None:
    limit = min(max(MIN_SIZE_LIMIT_BYTES, MAX_COMPRESSION_RATIO * compressed_size), MAX_SIZE_LIMIT_BYTES)
    if unpacked_size > limit:
        raise UserError(f"its contents exceed the limit of {limit // 10**6:,} MB; if you trust it, unpack it first")
