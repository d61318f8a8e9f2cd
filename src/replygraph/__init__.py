"""Who replied to whom? Recover the reply links and the threads of a flat chat log."""

import importlib
import os
import sys
from typing import TYPE_CHECKING, Any

from replygraph.version import VERSION as __version__  # noqa: F401, N811

if TYPE_CHECKING:
    from replygraph.api import evaluate, link, rank, train
    from replygraph.errors import ReplyGraphError
    from replygraph.graph import ReplyGraph, Thread
    from replygraph.messages import Message
    from replygraph.models.registry import load_model
    from replygraph.questions.exchanges import Question
    from replygraph.questions.people import Person
    from replygraph.readers.events.changes import Deleted, Ignored
    from replygraph.readers.reading import read
    from replygraph.stream import Stream

# Both libraries read these as they are imported. Every way in, also a worker's, passes here first.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
if "HF_HUB_DISABLE_TELEMETRY" not in os.environ:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    if "huggingface_hub.constants" in sys.modules:
        vars(sys.modules["huggingface_hub.constants"])["HF_HUB_DISABLE_TELEMETRY"] = True

__all__ = [
    "Deleted",
    "Ignored",
    "Message",
    "Person",
    "Question",
    "ReplyGraph",
    "ReplyGraphError",
    "Stream",
    "Thread",
    "evaluate",
    "link",
    "load_model",
    "rank",
    "read",
    "train",
]

# Imported on first use, so that `--help` is quick and Ctrl-C is caught from the start.
_MODULES = {
    "Deleted": "readers.events.changes",
    "Ignored": "readers.events.changes",
    "Message": "messages",
    "Person": "questions.people",
    "Question": "questions.exchanges",
    "ReplyGraph": "graph",
    "ReplyGraphError": "errors",
    "Stream": "stream",
    "Thread": "graph",
    "evaluate": "api",
    "link": "api",
    "load_model": "models.registry",
    "rank": "api",
    "read": "readers.reading",
    "train": "api",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'replygraph' has no attribute '{name}'")
        return getattr(importlib.import_module(f"replygraph.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
