"""Use author ids to separate authors with the same name, and to merge the names of one author."""

import re
from collections import defaultdict
from collections.abc import Set
from typing import Any

import numpy as np
import pandas as pd

from authorlab.io.cells import as_strings, format_cell, is_missing
from authorlab.io.headers import normalize_header

# Fields of an author object, in order of preference. JavaScript clients round a numeric `id`, but not `id_str`.
ID_FIELDS = ("idstr", "id", "authorid", "userid", "orcid")
PLACEHOLDER_ID_PATTERN = r"(?i)\[.*\]|none|unknown"


def get_object_id(author: Any) -> str:
    """Return the id in an author object such as `{"name": "Ann", "id": 7}`, or "" if there is none."""
    if not isinstance(author, dict):
        return ""
    fields = {normalize_header(key): value for key, value in author.items()}
    return next(filter(None, (format_cell(fields.get(name)) for name in ID_FIELDS)), "")


def disambiguate_names(names: pd.Series, ids: pd.Series, known_authors: Set[str]) -> pd.Series:
    """Rename authors so that each id has exactly one name, and no two ids share one.

    An id takes its longest name. A name with several ids becomes `Name (id)`.

    Args:
        names: The names in each cell, in order, indexed by cell.
        ids: The ids in each cell, likewise. A cell's ids are ignored unless it has as many as it has names.
        known_authors: A fitted model's authors, whose spelling takes precedence.

    Returns:
        The new names, indexed by cell.
    """
    name_counts = names.groupby(level=0).size()
    paired_cells = name_counts.index[name_counts == ids.groupby(level=0).size().reindex(name_counts.index)]
    ids = ids.mask(is_missing(ids) | ids.str.fullmatch(PLACEHOLDER_ID_PATTERN), "")
    names = names.sort_index(kind="stable")
    aligned_ids = np.full(len(names), "", object)
    aligned_ids[names.index.isin(paired_cells)] = ids[ids.index.isin(paired_cells)].sort_index(kind="stable")

    pairs = {(author_id, name) for author_id, name in zip(aligned_ids, names) if author_id and name}
    name_by_id = dict(sorted(pairs, key=lambda pair: (pair[1] in known_authors, len(pair[1]), pair[1])))
    if len(name_by_id) * 2 < len({name for _, name in pairs}):  # the ids are positions in each author list
        return names
    ids_by_name = defaultdict(set)
    for author_id, name in name_by_id.items():
        ids_by_name[name].add(author_id)

    def resolve_name(author_id: str, name: str) -> str:
        name = name_by_id.get(author_id, name)
        qualified_name = f"{name} ({author_id})"
        is_shared = len(ids_by_name[name]) > 1 and name not in known_authors
        return qualified_name if author_id and (is_shared or qualified_name in known_authors) else name

    return pd.Series(list(map(resolve_name, aligned_ids, names, strict=True)), names.index, "str")


def match_researcher_ids(full_names: pd.Series, *id_columns: pd.Series) -> pd.Series:
    """Return a list of ids per row of a Web of Science export, aligned with its authors.

    The export lists ids for only some authors, as `Wang, Wei/0000-0002-1825-0097`. An author without one takes the id
    that their full name has in other rows, if that is unique. Failing that, a spelled-out name serves as the id, since
    the author column abbreviates both Wei Wang and Wen Wang to `Wang, W`.

    Args:
        full_names: The authors with their given names, separated by semicolons.
        *id_columns: The ORCID and ResearcherID columns, in order of preference.
    """
    row_ids: list[dict[str, str]] = [{} for _ in range(len(full_names))]
    canonical_ids: dict[str, str] = {}  # maps a ResearcherID to the ORCID that it appears with
    for column in id_columns:
        for id_by_name, cell in zip(row_ids, as_strings(column)):
            for name, author_id in re.findall(r"([^;/]+)/\s*([^;\s]+)", cell):
                preferred_id = id_by_name.setdefault(_get_name_key(name), author_id)
                if preferred_id != author_id:
                    canonical_ids[author_id] = preferred_id
    ids_by_name = defaultdict(set)
    for id_by_name in row_ids:
        for key, author_id in id_by_name.items():
            id_by_name[key] = canonical_ids.get(author_id, author_id)
            ids_by_name[key].add(id_by_name[key])

    def get_id(full_name: str, id_by_name: dict[str, str]) -> str:
        key = _get_name_key(full_name)
        if key in id_by_name:
            return id_by_name[key]
        if ids_by_name[key]:
            return min(ids_by_name[key]) if len(ids_by_name[key]) == 1 else ""
        has_given_name = any(map(str.islower, full_name.partition(",")[2]))
        return key.title() if has_given_name else ""

    cells = zip(as_strings(full_names), row_ids)
    ids = [[get_id(name, id_by_name) for name in cell.split(";")] for cell, id_by_name in cells]
    return pd.Series(ids, full_names.index, object)


def _get_name_key(name: str) -> str:
    """Return `ann lee` for `Lee, Ann B.`: the surname and the spelled-out given names, or else the initials."""
    surname, _, given_names = name.casefold().partition(",")
    words = re.findall(r"\w+", given_names.replace("-", ""))
    return " ".join([*([word for word in words if len(word) > 1] or words), *surname.split()])
