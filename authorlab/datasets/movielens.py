"""Read MovieLens ratings, films and, in the 1M and 100K releases, demographics (GroupLens; Harper and Konstan 2015)."""

from collections.abc import Callable
from functools import partial
from itertools import compress
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from authorlab.datasets.preprocessing.attributes import as_attributes
from authorlab.io.archives import extract_archive
from authorlab.utils.errors import UserError, format_error

RATING_COLUMNS = ["author", "item", "rating", "time"]
FILM_COLUMNS = ["item", "title", "genres"]
# The 100K release has one flag column per genre.
GENRES_100K = """unknown Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy Film-Noir Horror
Musical Mystery Romance Sci-Fi Thriller War Western"""

type MovieLensTables = tuple[pd.DataFrame, pd.DataFrame | None, pd.DataFrame | None]  # ratings, users, films


def read_movielens(path: Path) -> MovieLensTables:
    """Return the ratings, user attributes and films of any release. A table whose file is missing is None."""
    path = extract_archive(path)
    readers = {"ratings.dat": _read_1m_release, "u.data": _read_100k_release, "ratings.csv": _read_csv_release}
    for file_name, read_release in readers.items():
        files = [path] if path.name == file_name else sorted(path.rglob(file_name))
        if files:
            ratings, users, films = read_release(files[0])
            attributes = None if users is None else as_attributes(users, str(files[0].parent))
            return _convert_times(ratings, files[0]), attributes, films
    raise UserError(f"there is no ratings.dat, u.data or ratings.csv in {path}; for other data, use dataset=table")


def _read_1m_release(ratings_file: Path) -> MovieLensTables:
    read_users = partial(_read_file, columns=["user", "gender", "age", "occupation", "postcode"], separator="::")
    return (
        _read_file(ratings_file, RATING_COLUMNS, "::"),
        _read_if_exists(ratings_file.with_name("users.dat"), read_users),
        _read_if_exists(
            ratings_file.with_name("movies.dat"), partial(_read_file, columns=FILM_COLUMNS, separator="::")
        ),
    )


def _read_100k_release(ratings_file: Path) -> MovieLensTables:
    read_users = partial(_read_file, columns=["user", "age", "gender", "occupation", "postcode"], separator="|")
    return (
        _read_file(ratings_file, RATING_COLUMNS, "|"),
        _read_if_exists(ratings_file.with_name("u.user"), read_users),
        _read_if_exists(ratings_file.with_name("u.item"), _read_100k_films),
    )


def _read_100k_films(file: Path) -> pd.DataFrame:
    genre_names = GENRES_100K.split()
    table = _read_file(file, ["item", "title", "release_date", "video_release_date", "url", *genre_names], "|")
    genres = ["|".join(compress(genre_names, flags)) for flags in (table[genre_names] == "1").to_numpy()]
    return table[["item", "title"]].assign(genres=genres)


def _read_csv_release(ratings_file: Path) -> MovieLensTables:
    read_films = partial(_read_file, columns=FILM_COLUMNS, separator=",")
    films = _read_if_exists(ratings_file.with_name("movies.csv"), read_films)
    return _read_file(ratings_file, RATING_COLUMNS, ","), None, films


def _read_if_exists(file: Path, read_table: Callable[[Path], pd.DataFrame]) -> pd.DataFrame | None:
    return read_table(file) if file.exists() else None


def _convert_times(ratings: pd.DataFrame, file: Path) -> pd.DataFrame:
    """Convert the Unix times to datetimes, or drop them if they are all zero, as in some redistributed copies."""
    try:
        seconds = ratings.pop("time").astype("int64[pyarrow]").to_numpy("int64")
    except ValueError as error:
        raise UserError(f"{file} is not in the MovieLens format: {format_error(error)[:150]}") from error
    return ratings.assign(time=seconds.astype("datetime64[s]")) if seconds.any() else ratings


def _read_file(file: Path, columns: list[str], separator: str) -> pd.DataFrame:
    """Read strings. Only the CSV releases have headers and quoting; 1M and 100K are Latin-1, and 10M is UTF-8."""
    contents = file.read_bytes()
    is_csv = separator == ","
    is_10m_release = file.with_name("tags.dat").exists()
    encoding = "utf8" if is_csv or is_10m_release or contents.isascii() else "latin-1"
    if not is_csv:
        contents = contents.replace(separator.encode(), b"\t")
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(contents),
            pyarrow.csv.ReadOptions(column_names=columns, use_threads=False, skip_rows=int(is_csv), encoding=encoding),
            pyarrow.csv.ParseOptions(delimiter="," if is_csv else "\t", quote_char='"' if is_csv else False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(columns, pa.large_string())),
        )
    except pa.ArrowInvalid as error:
        raise UserError(f"{file} is not in the MovieLens format: {format_error(error)[:150]}") from error
    return table.to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow"))
