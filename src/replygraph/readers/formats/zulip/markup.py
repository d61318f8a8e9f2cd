"""A Zulip message's HTML or Markdown as plain text, with its mentions and the message it quotes."""

import html
import re
from typing import NamedTuple

_HTML = re.compile(r"<(?:p|div|[uo]l|blockquote|h\d|table|pre|hr)\b[^<>]*>")
_TAG = re.compile(r"<(/?)([a-zA-Z]\w*+)([^<>]*+)>")
_BLOCKS = ("p", "div", "li", "tr", "pre", "br", "hr", "blockquote", "h1", "h2", "h3", "h4")
_HTML_MENTION = re.compile(r'<span (?=[^<>]*class="user-mention)([^<>]*)>([^<>]*)</span>')
_USER = re.compile(r'data-user-id="(\d+)"')
_HREF = re.compile(r'<a (?>[^<>]*?href="([^"<>]*+)")[^<>]*+>([^<>]*)')
_HTML_QUOTE = re.compile(
    r'<p><span[^<>]*+>[^<>]*+</span>[^<>]*+<a (?>[^<>]*?/near/(\d+)")[^<>]*+>[^\n]{0,1000}?</p>'
    r"\s*(?=<blockquote>)"
)
_QUOTE_TAG = re.compile(r"<(/?)blockquote>")
_MENTION = re.compile(r"@_?\*\*([^*|\n]*+)(?:\|(\d+))?\*\*")
_QUOTE = re.compile(
    r"@_?\*\*[^*\n]++\*\*[^\n\[]{0,40}\[[^\]\n]*+\]\([^\s)]*/near/(\d+)\)[^\n]*+\n(`{3,}+|~{3,}+)quote\n"
)
_EVERYONE = ("all", "everyone", "stream", "channel", "topic")


class Reduced(NamedTuple):
    """Each mention is a user's id, where the markup has one, and their name."""

    text: str
    mentions: list[tuple[str | None, str]]
    parent: str | None
    quote: str | None
    links: list[str]


def reduced(content: str, content_type: str | None) -> Reduced:
    is_html = content_type == "text/html" or (content_type is None and _HTML.match(content))
    found = _from_html(content) if is_html else _from_markdown(content)
    return found._replace(mentions=[each for each in found.mentions if each[1] not in _EVERYONE])


def _from_markdown(content: str) -> Reduced:
    parent = quote = None
    if found := _QUOTE.match(content):
        quote, fence, rest = f"{content[found.end() :]}\n".partition(f"\n{found[2]}\n")
        parent, quote, content = (found[1], quote, rest) if fence else (None, None, content)
    mentions = [(user or None, name) for name, user in _MENTION.findall(content)]
    return Reduced(_MENTION.sub(r"@\1", content).strip(), mentions, parent, quote, [])


def _from_html(content: str) -> Reduced:
    parent = quote = None
    if (found := _HTML_QUOTE.match(content)) and (end := _end_of_quote(content, found.end())):
        inside = content[found.end() : end].removeprefix("<blockquote>")
        parent, quote, content = found[1], _text(inside), content[end:]
    mentions = [
        (user[1] if (user := _USER.search(tag)) else None, html.unescape(name).removeprefix("@"))
        for tag, name in _HTML_MENTION.findall(content)
    ]
    links = [html.unescape(target) for target, label in _HREF.findall(content) if label != target]
    return Reduced(_text(content), mentions, parent, quote, [*dict.fromkeys(filter(None, links))])


def _end_of_quote(content: str, start: int) -> int | None:
    depth = 0
    for tag in _QUOTE_TAG.finditer(content, start):
        depth += -1 if tag[1] else 1
        if not depth:
            return tag.end()
    return None


def _text(content: str) -> str:
    """Lines inside a block quote begin with >, as they were typed."""
    lines: list[str] = []
    line: list[str] = []
    depth = at = 0
    for tag in _TAG.finditer(content + "<p>"):
        line.append(content[at : tag.start()])
        at = tag.end()
        if tag[2] in _BLOCKS:
            if text := html.unescape("".join(line)).strip("\n"):
                lines += ["> " * (depth > 0) + each for each in text.split("\n")]
            line.clear()
            depth += (-1 if tag[1] else 1) * (tag[2] == "blockquote")
    return "\n".join(lines).strip()
