"""Telling a speaker's label, as in `Ann: text`, from a sentence with a colon in it."""

import re
from collections import Counter
from collections.abc import Iterable

_LABEL = re.compile(
    r"(?:>> ?|- )?(?:\[(?P<bracketed>[^\[\]:]{1,60})\]:|\*\*(?P<bold>[^*:]{1,60})(?::\*\*|\*\*:)"
    r"|(?P<plain>[^\s:\uff1a\[][^:\uff1a]{0,59}?) ?(?::(?=\s|$)|\uff1a))\s*"
)
_ASIDE = re.compile(r"\([^()]*\)|\s[|@].*")
_NO_NAME = re.compile(r"[?!;\"=<>{}。，]|^[#*•(-]|^[\d\W]+$")  # noqa: RUF001
_PARTICLES = frozenset(
    [
        "al",
        "bin",
        "da",
        "de",
        "del",
        "della",
        "den",
        "der",
        "di",
        "dos",
        "du",
        "el",
        "la",
        "le",
        "ten",
        "ter",
        "van",
        "von",
        "y",
    ]
)
_MOST_WORDS = 6


def split_label(line: str) -> tuple[str | None, str]:
    """What may be a label, and the rest of the line."""
    if not (found := _LABEL.match(line)):
        return None, line
    label = (found["bracketed"] or found["bold"] or found["plain"]).strip()
    name = _ASIDE.sub("", label)
    is_number = name.isdigit() and found["bracketed"]
    if (_NO_NAME.search(name) and not is_number) or not 0 < len(name.split()) <= _MOST_WORDS:
        return None, line
    return label, line[found.end() :]


def is_written_as_name(label: str) -> bool:
    words = _ASIDE.sub("", label).split()
    return not any(word[0].islower() and word not in _PARTICLES for word in words)


def speakers_among(labels: Iterable[str | None]) -> set[str]:
    """Those that come again, or that are written as the file writes its names."""
    counts = Counter(filter(None, labels))
    proper = {label for label in counts if is_written_as_name(label)}
    # Nicks and lower-case names are normal in some files, and a wrapped line's start in others.
    is_casual = 2 * sum(counts[label] for label in proper) <= counts.total()
    short = {label for label in counts if len(label.split()) <= 1 + is_casual}
    return proper | short | {label for label, count in counts.items() if count > 1}
