"""Bridges: a bot that relays another network's chat as `<name> text`, under its own name."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from replygraph.messages import RELAYED_BY, Message, fill_in
from replygraph.readers.dates import Located

# Such as <ann>, [irc] <ann> and **<ann>**.
_RELAYED = re.compile(
    r"(?:\[[\w./# -]{1,30}\] ?)?(?P<bold>\*{1,2}|`|)<[~&@%+]?"
    r"(?P<name>(?![^<>]*(?:://|: |=))[^\s<>/][^<>\n]{0,59})>(?P=bold):? (?=\s*\S)"
)
_BOT_NAME = re.compile(r"(?i)bot[\W\d_]*$|bridge|relay|gateway|^(?:discord|slack|telegram|matrix)")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u2060\ufeff"))  # keeps a client from ringing its user
_LOOK_AHEAD = 1000  # messages


class Bridges:
    """Which authors of an input are bridges. People quote `<name> text` too, so it takes evidence.

    Most of a bridge's messages are relayed, and are of people who do not write there themselves.
    """

    def __init__(self) -> None:
        self._own: dict[str | None, int] = {}  # by author, the messages that relay nobody
        self._bots: set[str | None] = set()

    def unmasked(self, items: Iterator[Located]) -> Iterator[Located]:
        """The messages, with the person in place of the bot as the author of each relayed one."""
        own = self._own
        for item in items:
            message = item[1]
            if "<" in message.text and _RELAYED.match(message.text):
                window = [item, *islice(items, _LOOK_AHEAD)]
                self._unmask([message for _, message in window if message.kind == "message"])
                yield from window
                continue
            if message.kind == "message":
                own[message.author] = own.get(message.author, 0) + 1
            yield item

    def _unmask(self, messages: list[Message]) -> None:
        relayed: dict[str | None, list[tuple[Message, re.Match[str]]]] = {}
        for message in messages:
            if message.author and (found := _RELAYED.match(message.text)):
                relayed.setdefault(message.author, []).append((message, found))
            else:
                self._own[message.author] = self._own.get(message.author, 0) + 1
        for bot, lines in relayed.items():
            names = [found["name"].translate(_INVISIBLE).strip() for _, found in lines]
            if bot in self._bots or self._is_bridge(str(bot), Counter(names)):
                self._bots.add(bot)
                for (message, found), name in zip(lines, names, strict=True):
                    fill_in(message, "meta", {**message.meta, RELAYED_BY: bot})
                    fill_in(message, "author", name)
                    fill_in(message, "author_id", None)
                    fill_in(message, "text", message.text[found.end() :].lstrip())

    def _is_bridge(self, author: str, names: Counter[str]) -> bool:
        count, own = names.total(), self._own.get(author, 0)
        if _BOT_NAME.search(author):
            return count >= own
        quoted = sum(times for name, times in names.items() if name in self._own)
        return len(names) > 1 and count >= 3 * own and 3 * quoted < count
