"""Telling a client's events from /me lines, in logs that begin both with a star.

Only their wording differs. An event ends as the client's do, and a person's line seldom does.
"""

import re
from collections.abc import Container

# As HexChat, XChat and mIRC word them, and with a channel, a host or a mode that nobody acts out.
_CERTAIN = re.compile(
    r"\S+ (?:(?:\(\S+\) )?has (?:joined|left) [#&]\S+(?: \(.*\))?$"
    r"|\([^\s@]++@\S+\) (?:has (?:joined|left|quit)|Quit\b)"
    r"|has kicked \S+ from [#&]|was kicked by \S+ \(.*\)$|is now known as \S+$"
    r"|has changed the topic to:|changes topic to '|sets mode(?::? [+-]|s \[)"
    r"|(?:sets|removes) (?:ban|quiet|exempt|invite(?: exempt)?) on [^\s@]++@\S+$"
    r"|(?:gives|removes) (?:voice|channel (?:half-)?operator status) (?:to|from) \S+$)"
    r"|Now talking (?:on|in) [#&]|Topic (?:for [#&]|is ')|Set by \S+ on "
)
_OF_HEXCHAT = re.compile(
    r"\S+ (?:(?:\(\S+\) |\[\S+\] )?has (?:joined|left|quit)(?: [#&]\S*)?(?: \(.*\))?$"
    r"|(?:sets|removes) (?:mode|ban|quiet|exempt|invite|user limit|channel (?:keyword|limit))\b"
    r"|(?:gives|removes) (?:voice|channel (?:half-)?operator status) (?:to|from) "
    r"|(?:added to|deleted from|removed from) (?:notify|ignore) list\.$"
    r"|(?:is )?already in use\. Retrying|is erroneous\. Retrying|has offered .* bytes\)$"
    r"|has requested to resume |(?:has )?(?:been )?invited (?:\S+ )?to [#&]|:"
    r"|\([^\s@]++@\S+\) )"  # a host follows the nick in any language
)
# The first words of its other events, and of what servers say on connecting.
_OPENINGS = re.compile(
    r"A|Already|Authenticating|Cannot|Capabilities|Channel|Closing|Connected|Connecting|Connection"
    r"|Contents|Current|Cycling|DCC|Disconnected|Error|Failed|Found|Highest|I|Ignore|Invalid|Loaded"
    r"|Looking|MOTD|Nickname|No|Now|Offering|Ping|Received|SASL|Stopped|The|There|This|Topic|Unable"
    r"|Unknown|Users|Welcome|You|Your"
)
_NICK = re.compile(r"[~&@%+]?(?![\d-]|\[\S+\]$)[\w\[\]\\`^{}|/-]+")  # [ann] begins a WHOIS


def is_certain_event(words: str) -> bool:
    """For the words after the star, in any client's log."""
    return bool(_CERTAIN.match(words))


def is_hexchat_event(words: str, speakers: Container[str]) -> bool:
    """The same in HexChat's. A line is an action only if it begins with what may be a nick."""
    if _CERTAIN.match(words) or _OF_HEXCHAT.match(words):
        return True
    first = words.partition(" ")[0]
    return first not in speakers and bool(_OPENINGS.fullmatch(first) or not _NICK.fullmatch(first))
