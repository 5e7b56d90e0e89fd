"""Serialize tensors and networks.

A Hugging Face model is rebuilt from its config and given its `state_dict`. The constructor arguments of any other
`nn.Module` are unknown, so it is stored as its attributes, and rebuilt from a class that is already imported.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, fields
from types import SimpleNamespace
from typing import Any

import torch
from torch import nn

from authorlab.serialization import huggingface
from authorlab.utils.errors import UserError

# The attributes of `nn.Module` itself that are saved. Its others are hooks.
MODULE_STATE_KEYS = ("_parameters", "_buffers", "_modules", "training")
ACTIVATION_NAMES = ("elu", "gelu", "leaky_relu", "relu", "sigmoid", "silu", "softplus", "tanh")
# Attributes of these classes serve training alone, and are not saved.
TRAINING_ONLY_CLASSES = {"Context", "Corpus", "DataLoader", "Dataset", "LightningDataModule", "Optimizer", "Metric"}


@dataclass
class TorchSerializer:
    """Converts PyTorch's types to trees and back. `parent` is the `Serializer` of all other types."""

    parent: Any

    def serialize(self, value: Any) -> Any:
        """Return the tree of `value`, or None if it has none of PyTorch's or Hugging Face's types."""
        if isinstance(value, torch.Tensor):
            return self._serialize_tensor(value)
        if tree := huggingface.serialize(value, self.parent):
            return {"huggingface": tree}
        if isinstance(value, nn.Module):
            is_custom = not _is_torch_class(type(value))
            return {"network": type(value).__name__, "own": is_custom, "state": self._serialize_attributes(value)}
        if isinstance(value, torch.dtype):
            return {"name": str(value).removeprefix("torch.")}
        if isinstance(value, torch.device):
            return {"name": "cpu"}
        for namespace in ("functional", "torch"):
            for name, function in _get_activations(namespace).items():
                if function is value:
                    return {"function": name, "space": namespace}
        return None

    def deserialize(self, tree: Any) -> Any:
        """Return the value that `serialize` turned into `tree`, on the CPU."""
        match tree:
            case {"tensor": array, "dtype": dtype, "learns": requires_grad}:
                tensor = torch.tensor(self.parent.deserialize(array), dtype=self.deserialize(dtype))
                if requires_grad is not None:
                    tensor = nn.Parameter(tensor, requires_grad)
                return self.parent.tensors.setdefault(str(array), tensor)
            case {"huggingface": huggingface_tree}:
                return huggingface.deserialize(huggingface_tree, self.parent)
            case {"network": class_name, "own": is_custom, "state": trees}:
                return self._build_network(self._find_class(class_name, is_custom), trees)
            case {"function": name, "space": namespace}:
                return _get_activations(namespace)[name]
        dtype = vars(torch).get(tree["name"])
        return dtype if isinstance(dtype, torch.dtype) else torch.device("cpu")

    def _serialize_tensor(self, tensor: torch.Tensor) -> dict[str, Any]:
        if id(tensor) not in self.parent.tensors:
            values = tensor.detach().cpu()
            if values.dtype == torch.bfloat16:  # NumPy has no such type
                values = values.float()
            tree = {
                "tensor": self.parent.serialize(values.numpy()),
                "dtype": self.serialize(tensor.dtype),
                "learns": tensor.requires_grad if isinstance(tensor, nn.Parameter) else None,
            }
            self.parent.tensors[id(tensor)] = (tensor, tree)  # the reference keeps its id from being reused
        return self.parent.tensors[id(tensor)][1]

    def _serialize_attributes(self, network: nn.Module) -> dict[str, Any]:
        inherited_keys = vars(_get_framework_base(type(network))()).keys() - MODULE_STATE_KEYS
        trees = {}
        for key, value in network.__getstate__().items():
            class_names = _get_class_names(value)
            if key == "_modules":  # a torchmetrics Metric is a module too
                value = {name: None if "Metric" in _get_class_names(child) else child for name, child in value.items()}
            if "Model" in class_names and not isinstance(value, nn.Module):  # the owner, kept for its parameters
                parameters = {field.name: getattr(value, field.name) for field in fields(value) if field.init}
                trees[key] = {"settings": self.parent.serialize(parameters)}
            elif key == "_hparams":
                trees[key] = self.parent.serialize(dict(value))
            elif key not in inherited_keys and not class_names & TRAINING_ONLY_CLASSES and "_hparams" not in key:
                trees[key] = self.parent.serialize(value)
        return trees

    def _build_network(self, network_class: Any, trees: dict[str, Any]) -> nn.Module:
        """Create a `network_class` from its serialized attributes `trees`, without calling its constructor."""
        network = network_class.__new__(network_class)
        _get_framework_base(network_class).__init__(network)
        attributes = {key: self._deserialize_attribute(key, tree) for key, tree in trees.items()}
        network.__setstate__(vars(network) | attributes)
        return network

    def _deserialize_attribute(self, key: str, tree: Any) -> Any:
        if isinstance(tree, dict) and "settings" in tree:
            return SimpleNamespace(**self.parent.deserialize(tree["settings"]))
        value = self.parent.deserialize(tree)
        if key == "_hparams":
            lightning = sys.modules.get("pytorch_lightning") or sys.modules["lightning.pytorch"]
            return lightning.utilities.AttributeDict(value)
        return value

    def _find_class(self, class_name: str, is_custom: bool) -> type:
        """Return the imported `nn.Module` subclass of this name, preferring the one in the owner's module."""
        namespace = sys.modules.get(self.parent.owner_module) if is_custom else nn
        for candidate in [getattr(namespace, class_name, None), *reversed(list(_iter_subclasses(nn.Module)))]:
            if not isinstance(candidate, type) or not issubclass(candidate, nn.Module):
                continue
            if candidate.__name__ == class_name and _is_torch_class(candidate) != is_custom:
                return candidate
        raise UserError(f"the model holds a network of the class {class_name}; import it in {self.parent.owner_module}")


def _get_class_names(value: Any) -> set[str]:
    return {base.__name__ for base in type(value).__mro__}


def _get_activations(namespace: str) -> dict[str, Any]:
    functions = vars(nn.functional if namespace == "functional" else torch)
    return {name: functions[name] for name in ACTIVATION_NAMES if name in functions}


def _get_framework_base(network_class: type) -> Any:
    """Return `LightningModule` or `nn.Module`, whichever `network_class` extends most directly."""
    return next(base for base in network_class.__mro__ if base.__name__ == "LightningModule" or base is nn.Module)


def _is_torch_class(network_class: type) -> bool:
    return network_class.__module__.startswith("torch.")


def _iter_subclasses(base: Any) -> Iterator[type]:
    for subclass in base.__subclasses__():
        yield subclass
        yield from _iter_subclasses(subclass)
