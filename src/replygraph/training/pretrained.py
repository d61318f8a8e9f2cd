"""Loading a pretrained text model to fine-tune, from Hugging Face or from a folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers

from replygraph.encoders import require_hub
from replygraph.errors import ReplyGraphError, logger

_UNUSED_PARTS = ("pooler.", "decoder.")  # whose weights may be missing


def load_pretrained(name: str) -> tuple[Any, Any]:
    """The model and its tokenizer. Code that comes with a model is never run."""
    with quiet():
        try:
            return _pretrained(name)
        except Exception as error:  # the hub client's errors change with its HTTP library
            fault = (
                "is not a folder with a whole text model"
                if os.path.exists(name)
                else "is not a folder, and could not be loaded from Hugging Face"
            )
            cause = error_summary(error)
            raise ReplyGraphError(f"the encoder '{name}' {fault} ({cause})") from error


def error_summary(error: Exception) -> str:
    """The type and the first line of a library's error."""
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line:.200}"


def _pretrained(name: str) -> tuple[Any, Any]:
    """The model and its tokenizer, downloaded only if they are not on this machine."""
    try:
        return _load_whole(name, local_files_only=True)  # with no request at all
    except (OSError, ValueError):
        if os.path.exists(name):
            raise
    require_hub(name, "config.json")
    logger.info("downloading the encoder %s, once", name)
    return _load_whole(name)


def _load_whole(name: str, **options: Any) -> tuple[Any, Any]:
    """Refuses missing files, for which transformers fills in random weights or no vocabulary."""
    options["trust_remote_code"] = False
    model, found = transformers.AutoModel.from_pretrained(name, output_loading_info=True, **options)
    missing = [key for key in found["missing_keys"] if not key.startswith(_UNUSED_PARTS)]
    if missing:
        raise ValueError(f"it lacks {len(missing)} of its weights, such as {min(missing)}")
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options)
    if len(tokenizer) <= len(tokenizer.all_special_tokens) + 1:
        raise ValueError("it lacks its tokenizer's files")
    return model, tokenizer


@contextmanager
def quiet() -> Iterator[None]:
    """Silences transformers, and keeps the random state, which a model's unused parts draw on."""
    log: Any = transformers.utils.logging
    verbosity, bars = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity_error()
    log.disable_progress_bar()
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            yield
    finally:
        log.set_verbosity(verbosity)
        if bars:
            log.enable_progress_bar()
