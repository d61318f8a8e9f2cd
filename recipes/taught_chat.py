"""Let the shipped `default` label the chat that has only its clicks, for `fast` to learn from.

The clicks stay, and all other links are model-labelled.
"""

from dataclasses import replace
from pathlib import Path

import msgspec

import replygraph
from replygraph.messages import to_record
from replygraph.models.folder import ModelFolder
from replygraph.models.registry import model_path
from replygraph.models.soft_ancestor.inference import SoftAncestorModel


def write_taught(clicks: Path) -> Path:
    """Write NAME.taught.jsonl beside NAME.clicks.jsonl."""
    teacher = replygraph.load_model("default")
    assert isinstance(teacher, SoftAncestorModel)
    # Its leans are for other chat. Here the clicks are given, and it knows the communities.
    extra = ModelFolder(model_path("default")).config.settings["extra_start_lean"]
    start_lean = teacher.calibration.start_lean - extra
    calibration = replace(teacher.calibration, click_lean=0, start_lean=start_lean)
    linked = replygraph.link(clicks, model=replace(teacher, calibration=calibration))
    labels = (replace(each, inferred=None, confidence=None, thread=None) for each in linked)
    file = clicks.with_name(clicks.name.replace(".clicks", ".taught"))
    file.write_bytes(msgspec.json.Encoder().encode_lines(map(to_record, labels)))
    return file
