"""The README and the pages in docs/, taken apart for their tests."""

import re
import shlex
from itertools import groupby

from helpers import ROOT

PAGES = ["README.md", *sorted(p.relative_to(ROOT).as_posix() for p in ROOT.glob("docs/**/*.md"))]
_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)


def text_of(page):
    return (ROOT / page).read_text("utf-8")


def blocks(page, *languages):
    return [code for language, code in _BLOCK.findall(text_of(page)) if language in languages]


def prose(page):
    return _BLOCK.sub("", text_of(page))


def commands(page):
    """The words of each command in the shell blocks. A pipe has one on each side."""
    found = []
    for block in blocks(page, "sh", "bash", "shell"):
        for line in block.replace("\\\n", " ").splitlines():
            parts = groupby(shlex.split(line, comments=True), lambda word: word in ("|", "&&"))
            found += [list(words) for is_joint, words in parts if not is_joint]
    return found


def links(page):
    """Those that stay in the repository, pictures included."""
    targets = re.findall(r'(?:\]\(|\bsrc(?:set)?=")([^)"\s]+)', prose(page))
    return [target for target in targets if not re.match(r"[a-z]+:", target)]


def anchors(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
