"""Running a unigram `tokenizer.json` with SentencePiece, the library that such models come from.

It is several times as fast as `tokenizers`, in a third of the memory, and keeps no words in a
cache. Where two ways to cut a word have the same score, the two libraries may choose differently.
"""

import struct
from typing import Any, Literal

import msgspec

# The numbers of the fields in sentencepiece_model.proto.
_PIECES, _NORMALIZER, _CHARSMAP = 1, 3, 2
_UNKNOWN_PIECE = b"\n\x05<unk>\x18\x02"  # its text, and its type

_AT_SPACES = [
    {"type": "WhitespaceSplit"},
    {"type": "Metaspace", "replacement": "\u2581", "add_prefix_space": True},
]


class _Piece(msgspec.Struct, array_like=True, gc=False):
    text: str
    score: float


class _Unigram(msgspec.Struct):
    type: Literal["Unigram"]
    unk_id: Literal[0]
    vocab: msgspec.Raw
    byte_fallback: bool = False


class _Normalizer(msgspec.Struct):
    precompiled_charsmap: bytes


class _Settings(msgspec.Struct):
    """Those of a tokenizer that does nothing but what SentencePiece does."""

    added_tokens: tuple[()]
    post_processor: None
    normalizer: _Normalizer
    pre_tokenizer: dict[str, Any]
    model: _Unigram


def is_plain_unigram(content: bytes) -> bool:
    """Whether `as_sentencepiece` can take this tokenizer."""
    try:
        settings = msgspec.json.decode(content, type=_Settings)
    except msgspec.ValidationError:
        return False
    is_plain = settings.pre_tokenizer.get("pretokenizers") == _AT_SPACES
    return is_plain and not settings.model.byte_fallback


def as_sentencepiece(content: bytes) -> Any:
    """A `SentencePieceProcessor` with the same ids."""
    from sentencepiece import SentencePieceProcessor

    settings = msgspec.json.decode(content, type=_Settings)
    normalizer = _field(_NORMALIZER, _field(_CHARSMAP, settings.normalizer.precompiled_charsmap))
    return SentencePieceProcessor(model_proto=_pieces(settings.model.vocab) + normalizer)


def _pieces(vocabulary: msgspec.Raw) -> bytes:
    """As `_field` would write each piece's text and score, in a fraction of the time.

    A piece has at most 16 characters, so each length takes one byte.
    """
    records, score = bytearray(_field(_PIECES, _UNKNOWN_PIECE)), struct.Struct("<f").pack
    for piece in msgspec.json.decode(vocabulary, type=list[_Piece])[1:]:
        text = piece.text.encode()
        records += b"\n%c\n%c%b\x15%b" % (len(text) + 7, len(text), text, score(piece.score))
    return bytes(records)


def _field(number: int, content: bytes) -> bytes:
    """A field of Protocol Buffers: its number, its length in groups of 7 bits, and its content."""
    head, length = [number << 3 | 2], len(content)
    while length > 0x7F:
        head.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*head, length]) + content
