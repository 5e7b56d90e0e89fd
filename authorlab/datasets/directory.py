"""Read documents from a directory or an archive: one subdirectory per author, or files named `Author_Title.txt`."""

import logging
import os
from pathlib import Path, PurePath

import pandas as pd

from authorlab.datasets.preprocessing.aliases import SPLIT_BY_ALIAS
from authorlab.io.archives import extract_archive, is_archive, list_members
from authorlab.io.documents import is_document, is_document_file, read_document, strip_document_suffix
from authorlab.io.headers import normalize_header
from authorlab.io.text import WINDOWS_1252, decode_text
from authorlab.utils.errors import UserError

logger = logging.getLogger(__name__)

# Files that probably contain an author's text, in a form that cannot be read.
UNREADABLE_TEXT_PATTERN = r"(?i)\.(?:jpe?g|png|tiff?|xml)$"


def read_directory(path: Path, encoding: str | None = None) -> pd.DataFrame:
    """Read every document under `path`.

    Args:
        path: A directory or an archive.
        encoding: The encoding of files that are not Unicode. None detects it.

    Returns:
        One row per document, with the columns `id`, `group` and `text`, `author` if the paths name any, and `split` if
        the top-level directories name splits. Files that differ only in extension share a group, and so a fold.
    """
    directory = extract_archive(path)
    files = list_members(directory) if directory.is_dir() else []
    files = [file for file in files if not _is_page_resource(directory, file)]
    names = _strip_wrapper_directories([PurePath(decode_file_name(file)) for file in files], is_archive(path))
    splits = _infer_splits(names)
    authors = infer_authors([PurePath(*name.parts[1:]) if split else name for name, split in zip(names, splits)])
    if not any(authors) and not any(is_document_file(directory / file) for file in files):
        raise UserError(f"{path} has no documents; name its files as austen/emma.txt or Austen_Emma.txt")

    table = pd.DataFrame({"id": [name.as_posix() for name in names], "author": authors}, dtype=object)
    table["group"] = table["id"].groupby([strip_document_suffix(name) for name in names]).transform("first")
    is_read = pd.Series([is_document_file(directory / file) for file in files])
    table["text"] = [read_document(directory / file, encoding) if read else "" for file, read in zip(files, is_read)]
    has_subdirectories = any(name.parent.name for name in names)
    _check_authors_have_text(table[is_read | has_subdirectories | table["id"].str.contains(UNREADABLE_TEXT_PATTERN)])
    _log_skipped_files(table["id"][~is_read].tolist())
    if any(splits):
        table["split"] = splits
    if not any(authors):
        del table["author"]
    return table[is_read].reset_index(drop=True)


def infer_authors(names: list[PurePath]) -> list[str]:
    """Return the author of each relative path, or "" if it has none.

    The author is the top-level directory or, if no document is in a directory, the file name up to its first
    underscore, which is the convention of the R package stylo.
    """
    if any(name.parent.name for name in filter(is_document, names)):
        return [name.parts[0] if name.parent.name else "" for name in names]
    return [name.name.partition("_")[0] if "_" in name.name else "" for name in names]


def decode_file_name(name: PurePath | str) -> str:
    """Return a file name as valid Unicode, even if the file system stores it in Windows-1252."""
    return str(name) if str(name).isascii() else decode_text(os.fsencode(name), WINDOWS_1252)


def find_documents(directory: Path) -> list[Path]:
    """Return the paths of the documents at any depth under `directory`, and log the other files."""
    is_read = {name: is_document_file(directory / name) for name in list_members(directory)}
    _log_skipped_files([str(name) for name in is_read if not is_read[name]])
    return [directory / name for name in is_read if is_read[name]]


def _log_skipped_files(names: list[str]) -> None:
    if names:
        logger.warning("Files skipped as not supported documents: %s, such as %s.", f"{len(names):,}", names[0])


def _is_page_resource(directory: Path, file: PurePath) -> bool:
    """Return whether `file` is under a `page_files` directory that a browser saved beside `page.html`."""
    pages = (
        directory / str(parent).removesuffix("_files") for parent in file.parents if parent.name.endswith("_files")
    )
    return any(Path(f"{page}{suffix}").exists() for page in pages for suffix in (".html", ".htm"))


def _strip_wrapper_directories(names: list[PurePath], is_archived: bool) -> list[PurePath]:
    """Remove the leading directories that all paths share, except one that names their only author."""
    while len({name.parts[0] for name in names}) == 1 and names[0].parent.name:
        inner_names = [PurePath(*name.parts[1:]) for name in names]
        has_subdirectories = any(name.parent.name for name in inner_names)
        has_author_prefixes = is_archived and len(set(infer_authors(inner_names)) - {""}) > 1
        if not has_subdirectories and not has_author_prefixes:
            break
        names = inner_names
    return names


def _infer_splits(names: list[PurePath]) -> list[str]:
    """Return the split that each top-level directory names, or "" for every path unless they all name splits."""
    splits = [SPLIT_BY_ALIAS.get(normalize_header(name.parts[0])) if name.parent.name else "" for name in names]
    if None in splits or len(set(splits) - {""}) < 2:
        return [""] * len(names)
    return list(map(str, splits))


def _check_authors_have_text(table: pd.DataFrame) -> None:
    has_text = (table["text"].str.strip() != "").groupby(table["author"]).transform("any")
    without_text = table[~has_text & (table["author"] != "")]
    if len(without_text):
        author, file_name = without_text.iloc[0][["author", "id"]]
        cause = "is XML but not TEI" if file_name.lower().endswith(".xml") else "is empty or in an unsupported format"
        raise UserError(f"{author} has no text: {file_name} {cause}; add readable documents, or remove it")
