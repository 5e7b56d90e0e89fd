"""Serialize Python values as a JSON tree whose leaves refer to arrays, without pickle.

The supported types are JSON's scalars, NumPy arrays of numbers or strings, sparse matrices, `pd.Index`, tensors,
`nn.Module`, Hugging Face tokenizers, `@storable` dataclasses, and lists, tuples, sets and dicts of these.
"""

import sys
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse

from authorlab.serialization.records import build_record, get_record_id
from authorlab.utils.errors import UserError
lazy from authorlab.serialization.networks import TorchSerializer


class UnsupportedTypeError(UserError):
    """A value has a type that cannot be saved."""


class Serializer:
    """Converts values to trees and back.

    Attributes:
        arrays: The arrays that the trees refer to. `serialize` adds to it, and `deserialize` reads it.
        owner_module: The module in which a network's class is looked up first.
        tensors: The tensors converted so far, which keeps tied weights tied.
    """

    def __init__(self, arrays: dict[str, np.ndarray] | None = None) -> None:
        self.arrays = arrays or {}
        self.owner_module = ""
        self.tensors: dict[Any, Any] = {}

    def serialize(self, value: Any) -> Any:
        """Return the tree of `value`, or raise `UnsupportedTypeError`."""
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            key = str(len(self.arrays))
            self.arrays[key] = np.asarray(value, order="C")
            return {"array": key}
        if isinstance(value, np.ndarray) and all(isinstance(item, str) for item in value.flat):
            return {"strings": value.tolist(), "dtype": "object" if value.dtype == object else "str"}
        if issparse(value):
            matrix = csr_array(value)
            return {"sparse": self.serialize([matrix.data, matrix.indices, matrix.indptr, list(matrix.shape)])}
        if isinstance(value, pd.Index):
            return {"index": value.tolist()}
        if record_id := get_record_id(type(value)):
            values = {field.name: getattr(value, field.name) for field in fields(value)}
            return {"record": record_id, "fields": self.serialize_items(values)}
        if isinstance(value, dict | list | tuple | set):
            return self._serialize_container(value)
        if "torch" in sys.modules and (tree := TorchSerializer(self).serialize(value)):
            return {"torch": tree}
        raise UnsupportedTypeError(f"the type {type(value).__name__} cannot be saved")

    def _serialize_container(self, container: dict[Any, Any] | list[Any] | tuple[Any, ...] | set[Any]) -> Any:
        if isinstance(container, dict):
            if all(isinstance(key, str) for key in container):
                return {"dict": self.serialize_items(container)}
            return {"pairs": [self.serialize(list(pair)) for pair in container.items()]}
        if isinstance(container, set):
            return {"set": [self.serialize(item) for item in sorted(container, key=repr)]}
        items = [self.serialize(item) for item in container]
        return items if isinstance(container, list) else {"tuple": items}

    def serialize_items(self, values: dict[str, Any]) -> dict[str, Any]:
        """Return the tree of each of `values`, under the same keys."""
        return {key: self.serialize(value) for key, value in values.items()}

    def deserialize(self, tree: Any) -> Any:
        """Return the value that `serialize` turned into `tree`."""
        match tree:
            case {"array": key}:
                return self.arrays[key]
            case {"strings": strings, "dtype": dtype}:
                return np.array(strings, dtype=dtype)
            case {"sparse": parts}:
                *components, shape = self.deserialize(parts)
                return csr_array(tuple(components), shape=tuple(shape))
            case {"index": names}:
                return pd.Index(names)
            case {"record": record_id, "fields": trees}:
                return self.build_record(record_id, self.deserialize_items(trees))
            case {"dict": trees}:
                return self.deserialize_items(trees)
            case {"pairs": pairs}:
                return dict(self.deserialize(pairs))
            case {"tuple": items}:
                return tuple(self.deserialize(items))
            case {"set": items}:
                return set(self.deserialize(items))
            case {"torch": torch_tree}:
                return TorchSerializer(self).deserialize(torch_tree)
            case list():
                return [self.deserialize(item) for item in tree]
        return tree

    def deserialize_items(self, trees: dict[str, Any]) -> dict[str, Any]:
        """Return the value of each of `trees`, under the same keys."""
        return {key: self.deserialize(tree) for key, tree in trees.items()}

    def build_record(self, record_id: str, values: dict[str, Any]) -> Any:
        """Construct the `@storable` class `record_id` from its field `values`."""
        return build_record(record_id, values)
