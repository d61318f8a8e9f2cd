"""The words in a Slack message's blocks and attachments, in the markup of its `text`."""

import html
from collections.abc import Iterator
from typing import Any

_WORDED_KEYS = ("title", "text", "fields", "elements", "rows")
_CONTROLS = ("actions", "input", "button", "image", "divider")
_INLINE = {"user": "<@{user_id}>", "channel": "<#{channel_id}>", "broadcast": "<!{range}>",
           "usergroup": "<!subteam^{usergroup_id}>", "emoji": ":{name}:"}  # fmt: skip


def text_of_blocks(blocks: Any) -> str:
    """Raises ValueError."""
    try:
        return "\n".join(filter(None, _lines(blocks)))
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"not a Slack message: its blocks are malformed ({error!r:.60})") from None


def text_of_attachment(card: dict[str, Any]) -> str:
    """Its `fallback` is for clients that can show nothing else, and often says just that."""
    parts = [card.get(key) for key in ("pretext", "title", "text")]
    for field in card["fields"] if isinstance(card.get("fields"), list) else ():
        if isinstance(field, dict):
            pair = field.get("title"), field.get("value")
            parts.append(": ".join(str(each) for each in pair if each not in (None, "")))
    parts.append(text_of_blocks(card.get("blocks")))
    return "\n".join(map(str, filter(None, parts))) or str(card.get("fallback") or "")


def _lines(node: Any) -> Iterator[str]:
    if isinstance(node, str):
        yield node
    elif isinstance(node, list):
        for each in node:
            yield from _lines(each)
    elif node and node.get("type") not in _CONTROLS:
        if node.get("type") in ("rich_text_section", "rich_text_preformatted", "rich_text_quote"):
            yield "".join(map(_inline, node.get("elements") or ())).rstrip("\n")
        else:
            for key in _WORDED_KEYS:
                yield from _lines(node.get(key))


def _inline(element: dict[str, Any]) -> str:
    """Unlike `text`, rich text has no escapes."""
    if template := _INLINE.get(element["type"]):
        return template.format_map(element)
    text = html.escape(element.get("text") or element.get("fallback") or "", quote=False)
    if element["type"] == "link":
        return f"<{element['url']}|{text}>" if text else f"<{element['url']}>"
    return text
