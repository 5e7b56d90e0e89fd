"""Encode the columns of an attribute table as binary attributes (thesis, section 7.3.2)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from authorlab.io.cells import is_missing
from authorlab.io.headers import normalize_header
from authorlab.serialization.records import storable

UNKNOWN = ""
AGE_BANDS = [18.0, 25.0, 35.0, 45.0, 50.0, 56.0]  # MovieLens's
AGE_NAMES = {"age", "userage", "ageyears", "ageinyears"}
POSTCODE_NAMES = {"zip", "zipcode", "postcode", "postalcode"}
MAX_CODE_COUNT = 30  # a column with more distinct numbers holds measurements, not codes
MAX_LEVEL_COUNT = 100
# Where each range of three-digit ZIP prefixes begins. Military prefixes have no state.
ZIP_PREFIX_RANGES = """
000 - 005 NY 006 PR 008 VI 009 PR 010 MA 028 RI 030 NH 039 ME 050 VT 055 MA 056 VT 060 CT 070 NJ 090 -
100 NY 150 PA 197 DE 200 DC 201 VA 202 DC 206 MD 220 VA 247 WV 270 NC 290 SC 300 GA 320 FL 340 - 341 FL 350 AL 370 TN
386 MS 398 GA 400 KY 430 OH 460 IN 480 MI 500 IA 530 WI 550 MN 569 DC 570 SD 580 ND 590 MT 600 IL 630 MO 660 KS 680 NE
700 LA 716 AR 730 OK 733 TX 734 OK 750 TX 800 CO 820 WY 832 ID 840 UT 850 AZ 870 NM 885 TX 889 NV 900 CA 962 - 967 HI
969 GU 970 OR 980 WA 995 AK"""


def map_postcodes_to_states(postcodes: pd.Series) -> pd.Series:
    """Return the US state of each ZIP code, or `UNKNOWN`. A code of three or four digits has lost its leading zeros."""
    is_zip = postcodes.str.fullmatch(r"\d{3,5}([- ]\d{4})?|\d{9}")
    digits = postcodes.where(is_zip, "0").str.replace(r"^(\d{3,5}).*", r"\1", regex=True)
    ranges = ZIP_PREFIX_RANGES.split()
    range_indices = np.searchsorted(np.array(ranges[::2], int), digits.astype(int) // 100, side="right") - 1
    return pd.Series(np.array(ranges[1::2])[range_indices], postcodes.index).replace("-", UNKNOWN)


@storable("recsys.AttributeEncoder")
@dataclass(frozen=True)
class AttributeEncoder:
    """Maps one column of the attribute table to categorical levels.

    Attributes:
        column: The normalised column name.
        kind: `category`, `bands` for binned numbers, or `state` for ZIP codes.
        edges: The bin boundaries of `bands`.
        levels: The levels, each of which is one attribute. The first stands for missing and rare values.
    """

    column: str
    kind: str
    edges: list[float]
    levels: pd.Index

    @classmethod
    def fit(cls, column: str, cells: pd.Series) -> Self:
        """Infer the kind of `column` from its name and `cells`, and keep the levels that at least two users have."""
        name = normalize_header(column)
        values = _normalize_cells(cells)
        values = values[values != UNKNOWN]
        numbers = _parse_numbers(values).dropna()
        is_numeric = len(numbers) > 0.9 * len(values)
        kind, edges = "category", []
        if name in POSTCODE_NAMES and (map_postcodes_to_states(values) != UNKNOWN).mean() > 0.5:
            kind = "state"
        elif name in AGE_NAMES and is_numeric:
            kind, edges = "bands", AGE_BANDS
        elif is_numeric and numbers.nunique() > MAX_CODE_COUNT:
            kind = "bands"
            edges = np.quantile(numbers, [0.25, 0.5, 0.75]).tolist()
        user_counts = _discretize(values, kind, edges).value_counts().sort_index().drop(UNKNOWN, errors="ignore")
        frequent = user_counts[user_counts > 1].nlargest(MAX_LEVEL_COUNT)
        return cls(name, kind, edges, pd.Index([UNKNOWN, *sorted(frequent.index)]))

    def transform(self, table: pd.DataFrame) -> np.ndarray:
        """Return the level index of each row of `table`."""
        cells = table.rename(columns=normalize_header).get(self.column, pd.Series(UNKNOWN, table.index))
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        return self.levels.get_indexer(_discretize(_normalize_cells(pd.Series(distinct)), self.kind, self.edges)).clip(
            0
        )[codes]


def encode_table(encoders: list[AttributeEncoder], table: pd.DataFrame) -> csr_array:
    """Return the one-hot attributes of each row of `table`. A row with no known value is empty."""
    levels = np.column_stack([encoder.transform(table) for encoder in encoders])
    return encode_one_hot(levels, [len(encoder.levels) for encoder in encoders], levels.sum(axis=1) > 0)


def encode_one_hot(levels: np.ndarray, level_counts: list[int], is_known: np.ndarray) -> csr_array:
    """One-hot encode categorical columns.

    Args:
        levels: Level indices, of shape (users, columns).
        level_counts: The number of levels of each column.
        is_known: A mask of users. The rows of the others are empty.
    """
    columns = (levels + np.cumsum([0, *level_counts[:-1]]))[is_known].ravel().astype(np.int32)
    indptr = np.append(0, np.cumsum(is_known * len(level_counts))).astype(np.int32)
    return csr_array((np.ones(len(columns), np.float32), columns, indptr), shape=(len(levels), sum(level_counts)))


def _normalize_cells(cells: pd.Series) -> pd.Series:
    values = cells.astype("string").fillna(UNKNOWN).str.casefold()
    return values.mask(is_missing(values), UNKNOWN)


def _parse_numbers(values: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(values.str.replace(",", "."), errors="coerce").astype(float)
    return numbers.where(np.isfinite(numbers))


def _discretize(values: pd.Series, kind: str, edges: list[float]) -> pd.Series:
    """Return the level of each of `values`: its category, the state of its postcode, or its bin among `edges`."""
    if kind == "category":
        return values.str.replace(r"^(\d+)\.0$", r"\1", regex=True)  # integer codes that were saved as floats
    if kind == "state":
        return map_postcodes_to_states(values)
    numbers = _parse_numbers(values)
    return pd.Series(np.where(numbers.isna(), UNKNOWN, np.searchsorted(edges, numbers, side="right").astype(str)))
