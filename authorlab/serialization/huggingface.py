"""Serialize the models and tokenizers of Hugging Face Transformers, without pickle or remote code."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
lazy import torch
lazy import transformers

from authorlab.utils.errors import UserError


def serialize(value: Any, serializer: Any) -> dict[str, Any] | None:
    """Return the tree of a Transformers model or tokenizer, whose arrays go to `serializer`, or else None."""
    if "transformers" not in sys.modules or not type(value).__module__.startswith("transformers."):
        return None
    if isinstance(value, transformers.PreTrainedModel):
        return {
            "model": type(value).__name__,
            "config": serializer.serialize(value.config.to_dict()),
            "state_dict": serializer.serialize(dict(value.state_dict(keep_vars=True))),
            "training": value.training,
        }
    if isinstance(value, transformers.PreTrainedTokenizerBase):
        with TemporaryDirectory() as directory:
            value.save_pretrained(directory)
            files = {file.name: np.fromfile(file, np.uint8) for file in Path(directory).iterdir() if file.is_file()}
        return {"tokenizer": type(value).__name__, "files": serializer.serialize(files)}
    return None


def deserialize(tree: dict[str, Any], serializer: Any) -> Any:
    """Return the model or tokenizer that `serialize` turned into `tree`."""
    if "tokenizer" in tree:
        tokenizer_class = _find_class(tree["tokenizer"], transformers.PreTrainedTokenizerBase)
        with TemporaryDirectory() as directory:
            for name, content in serializer.deserialize(tree["files"]).items():
                content.tofile(Path(directory, Path(name).name))
            return tokenizer_class.from_pretrained(directory)
    model_class = _find_class(tree["model"], transformers.PreTrainedModel)
    with torch.random.fork_rng(devices=[]):  # the constructor draws initial weights
        model = model_class(model_class.config_class.from_dict(serializer.deserialize(tree["config"])))
    model.load_state_dict(serializer.deserialize(tree["state_dict"]), assign=True)
    return model.train(tree["training"])


def _find_class(name: str, base: type) -> Any:
    candidate = getattr(transformers, name, None)
    if not isinstance(candidate, type) or not issubclass(candidate, base):
        raise UserError(f"the saved model holds a {name}, which the installed version of transformers lacks")
    return candidate
