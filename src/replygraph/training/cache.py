"""Where training keeps what it can make again."""

import hashlib
import io
import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replygraph.errors import ReplyGraphError
from replygraph.files import write_file


def vector_folder() -> Path:
    root = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(root) / "replygraph" / "vectors"


def cached_array(key: object, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
    """`key` is JSON that holds all that the array depends on."""
    file = vector_folder() / f"{hashlib.sha256(json.dumps(key).encode()).hexdigest()}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(file))
    array = compute()
    with suppress(OSError, ReplyGraphError):  # without a cache, training is only slower
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        np.save(content := io.BytesIO(), array)
        write_file(file, content.getvalue())
    return array
