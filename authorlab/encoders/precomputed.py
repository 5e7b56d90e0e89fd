"""Vectors that were computed elsewhere."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import override

import numpy as np
import pandas as pd

from authorlab.core.corpus import Corpus
from authorlab.core.encoder import Encoder
from authorlab.utils.errors import UserError, format_error


@dataclass
class Precomputed(Encoder):
    """Reads the table's `vector` column, or a .npy file.

    Attributes:
        path: A .npy file with one row per row of the training table.
        checksum_: The checksum of that table, to which alone the file applies.
        width_: The number of dimensions.
    """

    path: str | None
    checksum_: str | None = field(init=False, default=None)
    width_: int = field(init=False)

    reads_text = False

    @override
    def prepare(self, data: Corpus, accelerator: str) -> np.ndarray:
        if self.path and self.checksum_ in (None, data.source.checksum):
            vectors = data.cached(self.path, lambda rows: self._read_file(data.source.rows_read)[rows["row"]])
        else:
            data.require("vector", "encoder=precomputed, without an encoder.path for this data,")
            vectors = data.cached("vector", _parse_vector_column)
        is_finite = np.isfinite(vectors).all(axis=1)
        if not is_finite.all():
            raise UserError(f"the vector of {data.ids[is_finite.argmin()]} is not finite; correct or remove that row")
        return vectors

    @override
    def fit(self, prepared: np.ndarray, data: Corpus) -> None:
        self.checksum_ = data.source.checksum
        self.width_ = prepared.shape[1]

    @override
    def transform(self, prepared: np.ndarray, data: Corpus) -> np.ndarray:
        if prepared.shape[1] != self.width_:
            raise UserError(f"the vectors have {prepared.shape[1]} numbers, and the model was fitted on {self.width_}")
        return prepared

    def _read_file(self, row_count: int) -> np.ndarray:
        """Read the `.npy` file at `path`, which must be a matrix with `row_count` rows."""
        try:
            vectors = np.asarray(np.load(Path(str(self.path)).expanduser()), np.float32)
        except (OSError, ValueError, TypeError, EOFError) as error:
            reason = "it is in another format" if "pickle" in str(error) else format_error(error)[:90]
            raise UserError(f"encoder.path={self.path} must be a .npy file of numbers: {reason}") from error
        if vectors.ndim != 2 or len(vectors) != row_count:
            raise UserError(
                f"encoder.path holds an array of shape {vectors.shape}; it needs the table's {row_count} rows"
            )
        return vectors


def _parse_vector_column(rows: pd.DataFrame) -> np.ndarray:
    cells = (_split_numbers(cell) if isinstance(cell, str) else cell for cell in rows["vector"])
    try:
        vectors = np.stack([np.asarray(cell, np.float32) for cell in cells])
    except ValueError:
        raise UserError("every cell of the vector column must be a list of numbers, all of one length") from None
    return vectors.reshape(len(rows), -1)


def _split_numbers(cell: str) -> list[str]:
    """Split a list of numbers. Where spaces or semicolons separate them, a comma within one is a decimal comma."""
    text = cell.strip("[]() ").replace(", ", " ").replace(";", " ")
    return text.replace(",", "." if " " in text else " ").split()
