"""The HTML of one message, as Zulip, Teams and Discourse store it, turned into plain text.

Not `html.parser`: that takes several times as long as all the rest of reading a message. These
fragments come from a platform's sanitiser, so a < that opens no tag is always escaped.
"""

import html
import re
from collections.abc import Iterator

_TAG = re.compile(r"<(/?)([a-zA-Z]\w*+)([^<>]*+)>")
_BLOCK_TAGS = frozenset(
    {"p", "div", "li", "tr", "pre", "br", "hr", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6"}
)
_ALT = re.compile(r'\balt="([^"]*)"')
_LINK = re.compile(r'<a (?>[^<>]*?href="([^"<>]*+)")[^<>]*+>([^<>]*)')


def as_plain_text(content: str) -> str:
    """Lines inside a block quote begin with >, as they were typed. An emoji keeps its name."""
    if content.count("<") == 2 and content.startswith("<p>") and content.endswith("</p>"):
        return html.unescape(content[3:-4]).strip()  # most messages are one plain paragraph
    lines: list[str] = []
    line: list[str] = []
    depth = 0
    parts = iter(_TAG.split(content + "<p>"))
    for before, closes, name, attributes in zip(parts, parts, parts, parts, strict=False):
        line.append(before)
        if name in _BLOCK_TAGS:
            if text := html.unescape("".join(line)).strip("\n"):
                lines.append("> " + text.replace("\n", "\n> ") if depth > 0 else text)
            line.clear()
            if name == "blockquote":
                depth += -1 if closes else 1
        elif closes:
            line += " " * (name in ("td", "th"))
        elif name == "emoji" or (name == "img" and "emoji" in attributes.lower()):
            line += _ALT.findall(attributes)[:1]
    return "\n".join(lines).strip()


def hidden_links(content: str) -> list[str]:
    """The targets of the links whose label is something else, which plain text would lose."""
    if "<a " not in content:
        return []
    links = (html.unescape(target) for target, label in _LINK.findall(content) if label != target)
    return [*dict.fromkeys(filter(None, links))]


def outer_elements(content: str, name: str) -> Iterator[tuple[int, int]]:
    """Where each element of this name begins and ends, but for those inside another."""
    depth = start = 0
    for tag in re.finditer(rf"<(/?){name}\b[^<>]*+>", content):
        if not tag[1]:
            start, depth = start if depth else tag.start(), depth + 1
        elif depth and not (depth := depth - 1):
            yield start, tag.end()
