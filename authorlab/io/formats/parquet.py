"""Read Parquet files without converting integers to floating point."""

import pandas as pd
import pyarrow as pa
lazy import pyarrow.parquet as pq

from authorlab.io.headers import with_index_as_columns


def read_parquet(contents: bytes) -> pd.DataFrame:
    """Return the table in a Parquet file.

    By default, pandas converts an integer column with a null to float64, which merges ids above 2**53. Such columns,
    and integers inside lists and structs, are read as Python objects instead.
    """
    table = pq.read_table(pa.BufferReader(contents))
    return with_index_as_columns(table.to_pandas(integer_object_nulls=True))
