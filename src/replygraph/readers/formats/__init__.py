"""The input formats. To add one, write a module with two functions and list it in `FORMATS`.

`recognises(content)` looks at how a file begins. `read(content)` yields each message with the
number of its line; ids and channels that it leaves out are filled in later. `Content` says what
both can use. For JSON, a `FieldTable` does most of it: `mattermost` is a short example.
`line` is one for text.
"""

from collections.abc import Callable, Iterator
from types import ModuleType
from typing import NamedTuple

from replygraph.readers.content import Content
from replygraph.readers.dates import Located
from replygraph.readers.formats import (
    convokit,
    discord,
    discord_csv,
    discourse,
    google_chat,
    irc,
    kakaotalk,
    line,
    line_desktop,
    matrix,
    mattermost,
    messenger,
    persuasion,
    reddit,
    skype,
    slack,
    tables,
    teams,
    telegram,
    telegram_html,
    transcripts,
    twitch,
    whatsapp,
    zoom,
    zulip,
)
from replygraph.readers.options import Layout


class Format(NamedTuple):
    """One kind of file, and how to read it."""

    names: tuple[str, ...]  # for --input-format; the first is its own
    recognises: Callable[[Content], bool]
    read: Callable[[Content], Iterator[Located]]
    layout: Layout = Layout.LOG
    unit: str = "line"  # what the numbers from `read` count
    platform: bool = False  # a chat service wrote the file, so any links in it are its users' own


def _export(name: str, module: ModuleType, unit: str = "record") -> Format:
    return Format((name,), module.recognises, module.read, Layout.EXPORT, unit, platform=True)


# The first that recognises a file reads it.
FORMATS = (
    Format(("parquet",), tables.recognises_parquet, tables.read_parquet, Layout.TABLE, "row"),
    # JSON, known by its keys.
    Format(("persuasion",), persuasion.recognises, persuasion.read),
    Format(("whisper",), transcripts.recognises_whisper, transcripts.read_whisper, unit="record"),
    Format(("convokit",), convokit.recognises_own, convokit.read_own),
    Format(("convokit",), convokit.recognises, convokit.read, Layout.NUMBERED),
    Format(("jsonl", "json"), tables.recognises_own_jsonl, tables.read_jsonl),
    _export("discord", discord, "line"),
    Format(
        ("telegram",), telegram.recognises, telegram.read, Layout.NUMBERED, "record", platform=True
    ),
    _export("slack", slack),
    _export("matrix", matrix, "line"),
    _export("reddit", reddit, "line"),
    _export("zulip", zulip, "line"),
    _export("twitch", twitch),
    _export("messenger", messenger)._replace(names=("messenger", "instagram")),
    _export("google-chat", google_chat),
    _export("teams", teams),
    _export("skype", skype)._replace(names=("skype", "teams")),
    _export("mattermost", mattermost, "line"),
    _export("discourse", discourse),
    Format(("json",), tables.recognises_json, tables.read_json, Layout.TABLE),
    # Text that its first line or its header settles.
    Format(
        ("vtt", "webvtt", "srt", "sbv", "transcript"),
        transcripts.recognises_cues,
        transcripts.read_cues,
    ),
    _export("telegram", telegram_html, "line")._replace(layout=Layout.NUMBERED),
    Format(("line",), line.recognises, line.read, platform=True),
    Format(("line",), line_desktop.recognises, line_desktop.read, platform=True),
    Format(("kakaotalk",), kakaotalk.recognises, kakaotalk.read, platform=True),
    Format(("zoom",), zoom.recognises, zoom.read, platform=True),
    Format(("whatsapp",), whatsapp.recognises, whatsapp.read, platform=True),
    Format(("jsonl", "json"), tables.recognises_jsonl, tables.read_jsonl),
    _export("discord", discord_csv, "line"),
    Format(("reddit",), reddit.recognises_csv, reddit.read_csv, Layout.EXPORT, platform=True),
    Format(("csv", "tsv"), tables.recognises_own_csv, tables.read_own_csv, Layout.OWN_TABLE),
    Format(("csv", "tsv"), tables.recognises_csv, tables.read_csv, Layout.TABLE),
    # Text that goes by most of its first lines.
    Format(("irssi", "irc"), irc.recognises_irssi, irc.read_irssi),
    Format(("hexchat", "irc"), irc.recognises_hexchat, irc.read_hexchat),
    Format(("weechat", "irc"), irc.recognises_weechat, irc.read_weechat),
    Format(("irc", "znc"), irc.recognises_bracketed, irc.read_bracketed),
    # Last resorts, on weak signs.
    Format(("whatsapp",), whatsapp.recognises_loosely, whatsapp.read, platform=True),
    Format(("csv", "tsv"), tables.recognises_below_title, tables.read_csv, Layout.TABLE),
    Format(("transcript",), transcripts.recognises_speakers, transcripts.read_speakers),
)
