"""All that is read from one message's text. It is the slow part, so a live channel keeps it."""

import re
from typing import NamedTuple

from replygraph.features.mentions import MAX_CHARACTERS
from replygraph.features.scripts import character_pairs, folded, length_in_letters
from replygraph.features.words import NAME_WORD, URL, URL_WORD, split_words

_QUOTED = re.compile(r"^ {0,3}> ?(?=[^>\n]{4})(.+)", re.MULTILINE)
_AT_SIGN = re.compile(r"(?<!\w)[@\uff20]\w")
_QUESTION_MARK = re.compile(r"[?\uff1f\u061f]")
_QUESTION_END = re.compile(r"[?\uff1f\u061f]\W{0,5}$")
_COMMAND = re.compile(r"![^\W\d]")
_CORRECTION = re.compile(r"\*|\S+\*$|s/")
_DIGIT = re.compile(r"\d")
_CODE = re.compile(r"[/`=$]\w|\s--?\w")
_ADDRESS = re.compile(r"[^\s:]+:\s")

FORMS = (
    *("has_question_mark", "ends_in_question_mark", "ends_in_full_stop", "ends_open", "has_url"),
    *("is_command", "is_correction", "has_digit", "has_code", "addresses_stranger"),
    *("starts_upper_case", "quotes", "has_at_sign", "is_empty"),
)


class Wording(NamedTuple):
    """`masked` has a mark in the place of each name and link; `plain` has none for the names.

    `unaddressed` is the plain text with its links put back at the end. `compared` and `terms` are
    that text and its distinct words as they are matched against others. `forms` follows FORMS.
    """

    masked: str
    plain: str
    unaddressed: str
    compared: str
    quotation: str
    words: list[str]
    terms: list[str]
    letters: float
    forms: bytes

    @property
    def for_encoder(self) -> str:
        return self.plain.replace(URL_WORD, "link")


def read_wording(text: str, masked: str, *, any_script: bool) -> Wording:
    start = text[:MAX_CHARACTERS]
    plain = masked.replace(NAME_WORD, "").strip()
    links = URL.findall(start) if "://" in start or "www." in start else ()
    unaddressed = " ".join([plain.replace(URL_WORD, ""), *links])
    compared = folded(unaddressed) if any_script else unaddressed
    terms = words = split_words(compared)
    if masked != unaddressed:
        words = split_words(folded(masked) if any_script else masked)
    if any_script:
        terms = terms + character_pairs(compared)
    quotation = " ".join(_QUOTED.findall(start)) if ">" in start else ""
    return Wording(
        *(masked, plain, unaddressed, compared, quotation, words),
        list(filter(str.isalnum, dict.fromkeys(terms))),
        length_in_letters(plain),
        _forms(text, plain, quotation),
    )


def _forms(text: str, plain: str, quotation: str) -> bytes:
    asks = _QUESTION_MARK.search(plain) is not None
    return bytes(
        (
            asks,
            asks and _QUESTION_END.search(plain) is not None,
            plain.endswith((".", "\u3002")) and plain[-2:-1] not in ("", "."),
            plain.endswith((",", ":", "..")),
            URL_WORD in plain,
            _COMMAND.match(plain) is not None,
            _CORRECTION.match(plain) is not None,
            _DIGIT.search(plain) is not None,
            _CODE.search(plain) is not None,
            _ADDRESS.match(plain) is not None,
            plain[:1].isupper(),
            bool(quotation),
            ("@" in text or "\uff20" in text) and _AT_SIGN.search(text) is not None,
            not text.strip(),
        )
    )
