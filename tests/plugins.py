"""Write a user's model into `plugins/`, as the guide describes."""

import sys
import textwrap
from pathlib import Path

MODULE_HEADER = """from dataclasses import dataclass, field

import numpy as np

from authorlab.core.capabilities import AuthorScores
from authorlab.core.model import Model
from authorlab.serialization.records import storable
"""
CLASS_HEADER = """
@dataclass
class Custom(Model, AuthorScores):
    def author_scores(self, data):
        return np.zeros((len(data), len(self.authors_)))
"""
CONFIG = """# @package _global_
defaults: [{/encoder: text}, {/task: attribution}, _self_]
model: {name: custom, about: A test model., _target_: custom_plugin.Custom, %s}
"""


def write_model_plugin(class_body, module_code="", parameters=""):
    """Write `model=custom`, whose class has `class_body`, and unload any earlier version of its module."""
    Path("plugins/model").mkdir(parents=True, exist_ok=True)
    body = textwrap.indent(textwrap.dedent(class_body), "    ")
    Path("plugins/custom_plugin.py").write_text(MODULE_HEADER + textwrap.dedent(module_code) + CLASS_HEADER + body)
    Path("plugins/model/custom.yaml").write_text(CONFIG % parameters)
    sys.modules.pop("custom_plugin", None)
