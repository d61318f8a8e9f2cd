"""Where training keeps what it can make again."""

import os
from pathlib import Path


def vector_folder() -> Path:
    root = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(root) / "replygraph" / "vectors"
