"""The model folder: its files, and what its config holds."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from replygraph.errors import ReplyGraphError
from replygraph.features.encoder import EncoderSpec
from replygraph.features.network_inputs import FeatureSpec

FORMAT_VERSION = 1
CONFIG = "config.json"
NETWORK = "network.onnx"
WEIGHTS = "weights.safetensors"
VOCABULARY = "vocabulary.json"
FINGERPRINTS = "fingerprints.json"
CARD = "README.md"
CHECKPOINT = "checkpoint.safetensors"


@dataclass(frozen=True, kw_only=True)
class ModelConfig:
    """`settings` are those of the training run; `files` has the SHA-256 of each file by name."""

    architecture: str
    features: FeatureSpec
    encoder: EncoderSpec | None
    settings: Mapping[str, Any]
    files: Mapping[str, str]

    def to_json(self) -> bytes:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=2).encode()


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class ModelFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        if not (path / CONFIG).is_file() and (path / CHECKPOINT).is_file():
            raise ReplyGraphError(
                f"{path}: its training did not finish; run the same train command again to resume"
            )
        try:
            self.config = self._parse(json.loads(self._content(CONFIG)))
        except KeyError as error:
            raise self.damaged(CONFIG, f"it lacks the key {error}") from None
        except (ValueError, TypeError, OverflowError, RecursionError) as error:
            raise self.damaged(CONFIG, error) from None

    def read(self, name: str) -> bytes:
        """A file's content, checked against the config."""
        content = self._content(name)
        if checksum(content) != self.config.files.get(name):
            raise self.damaged(name, f"its checksum is not the one in {CONFIG}")
        return content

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

    def _parse(self, stored: Any) -> ModelConfig:
        if int(stored["format_version"]) > FORMAT_VERSION:
            raise self.too_new(f"format version {stored['format_version']}")
        features = stored["features"]
        return ModelConfig(
            architecture=str(stored["architecture"]),
            features=FeatureSpec(
                message_features=tuple(map(str, features["message_features"])),
                pair_features=tuple(map(str, features["pair_features"])),
                candidates=int(features["candidates"]),
                recent_candidates=int(features["recent_candidates"]),
            ),
            encoder=EncoderSpec(**stored["encoder"]) if stored["encoder"] else None,
            settings=dict(stored["settings"]),
            files=dict(stored["files"]),
        )
