"""The model folder: its files, and what its config holds."""

import hashlib
import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from replygraph.errors import ReplyGraphError
from replygraph.runtime import open_session

# Version 2 has what a release that knows only 1 would silently ignore: a matcher, candidates by
# meaning, and a lean toward starts. Architectures that need none of it still write 1.
FORMAT_VERSION = 2

# Every folder has these.
CONFIG = "config.json"
NETWORK = "network.onnx"
WEIGHTS = "weights.safetensors"
FINGERPRINTS = "fingerprints.json"
CARD = "README.md"
# Several architectures have these. One that only a single architecture has is named in its package.
VOCABULARY = "vocabulary.json"
TOKENIZER = "tokenizer.json"
TOKEN_TABLE = "tokens.safetensors"
# It is there only while training is unfinished.
CHECKPOINT = "checkpoint.safetensors"


@dataclass(frozen=True, kw_only=True)
class ModelConfig:
    """What config.json holds. Each architecture has its own keys in `features` and `encoder`.

    `settings` are those of the training run. `files` has the SHA-256 of each file by name.
    """

    format_version: int = 1
    architecture: str
    features: Mapping[str, Any]
    encoder: Any
    settings: Mapping[str, Any]
    files: Mapping[str, str] = field(default_factory=dict)

    def to_json(self) -> bytes:
        """The checksum of these bytes identifies the model, as in the state of a stream."""
        return json.dumps(asdict(self), indent=2).encode()


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class ModelFolder:
    """Reads a model's files, and words the errors for one that is damaged or too new."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not (path / CONFIG).is_file() and (path / CHECKPOINT).is_file():
            raise ReplyGraphError(
                f"{path}: its training did not finish; run the same train command again to resume"
            )
        with self.parsing():
            stored = json.loads(self._content(CONFIG))
            if int(stored["format_version"]) > FORMAT_VERSION:
                raise self.too_new(f"format version {stored['format_version']}")
            self.config = ModelConfig(
                format_version=max(int(stored["format_version"]), 1),
                architecture=str(stored["architecture"]),
                features=dict(stored["features"]),
                encoder=stored["encoder"],
                settings=dict(stored["settings"]),
                files=dict(stored["files"]),
            )
            if any(Path(name).name != name for name in self.config.files):
                raise ValueError("it lists a file outside the folder")

    @contextmanager
    def parsing(self) -> Iterator[None]:
        """Reports a missing key or a wrong value inside the block as damage to the config."""
        try:
            yield
        except KeyError as error:
            raise self.damaged(CONFIG, f"it lacks the key {error}") from None
        except (
            msgspec.ValidationError,
            ValueError,
            TypeError,
            OverflowError,
            RecursionError,
        ) as error:
            raise self.damaged(CONFIG, error) from None

    def read(self, name: str) -> bytes:
        """A file's content, checked against the config."""
        content = self._content(name)
        if checksum(content) != self.config.files.get(name):
            raise self.damaged(name, f"its checksum is not the one in {CONFIG}")
        return content

    def session(self, name: str) -> Any:
        """An onnxruntime session of one of its ONNX files."""
        content = self.read(name)
        try:
            return open_session(content)
        except Exception as error:  # onnxruntime's errors share no base class
            raise self.damaged(name, f"onnxruntime cannot open it: {error}") from None

    def require_features(self, wanted: Iterable[str], known: Collection[str]) -> None:
        if unknown := [feature for feature in wanted if feature not in known]:
            raise self.too_new(f"the feature '{unknown[0]}'")

    def damaged(self, name: str, cause: object) -> ReplyGraphError:
        return ReplyGraphError(f"{self.path / name}: the model is damaged: {cause}")

    def too_new(self, what: str) -> ReplyGraphError:
        return ReplyGraphError(
            f"{self.path / CONFIG}: the model has {what}, which this release does not know; "
            "it needs a newer replygraph"
        )

    def _content(self, name: str) -> bytes:
        try:
            return (self.path / name).read_bytes()
        except OSError as error:
            raise ReplyGraphError(
                f"{self.path}: not a whole model folder: {name}: {error.strerror}"
            ) from None
