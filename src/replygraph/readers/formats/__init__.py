"""The input formats. To add one, write a module with two functions and list it in `FORMATS`.

`recognises(content)` looks at how a file begins. `read(content)` yields each message with the
number of its line; ids and channels that it leaves out are filled in later. `Content` says what
both can use. `persuasion` is a short example for JSON, and `zoom` one for text.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from replygraph.readers.content import Content
from replygraph.readers.dates import Located
from replygraph.readers.formats import (
    convokit,
    discord,
    irc,
    matrix,
    persuasion,
    reddit,
    slack,
    tables,
    telegram,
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


# The first that recognises a file reads it.
FORMATS = (
    Format(("parquet",), tables.recognises_parquet, tables.read_parquet, Layout.TABLE, "row"),
    # JSON, known by its keys.
    Format(("persuasion",), persuasion.recognises, persuasion.read),
    Format(("whisper",), transcripts.recognises_whisper, transcripts.read_whisper),
    Format(("convokit",), convokit.recognises_own, convokit.read_own),
    Format(("convokit",), convokit.recognises, convokit.read, Layout.NUMBERED),
    Format(("jsonl", "json"), tables.recognises_own_jsonl, tables.read_jsonl),
    Format(("discord",), discord.recognises, discord.read, Layout.EXPORT, platform=True),
    Format(
        ("telegram",), telegram.recognises, telegram.read, Layout.NUMBERED, "record", platform=True
    ),
    Format(("slack",), slack.recognises, slack.read, Layout.EXPORT, "record", platform=True),
    Format(("matrix",), matrix.recognises, matrix.read, Layout.EXPORT, platform=True),
    Format(("reddit",), reddit.recognises, reddit.read, Layout.EXPORT, platform=True),
    Format(("zulip",), zulip.recognises, zulip.read, Layout.EXPORT, platform=True),
    Format(("twitch",), twitch.recognises, twitch.read, Layout.EXPORT, platform=True),
    Format(("json",), tables.recognises_json, tables.read_json, Layout.TABLE),
    # Text that its first line or its header settles.
    Format(
        ("vtt", "webvtt", "srt", "transcript"), transcripts.recognises_cues, transcripts.read_cues
    ),
    Format(("zoom",), zoom.recognises, zoom.read, platform=True),
    Format(("whatsapp",), whatsapp.recognises, whatsapp.read, platform=True),
    Format(("jsonl", "json"), tables.recognises_jsonl, tables.read_jsonl),
    Format(("discord",), discord.recognises_csv, discord.read_csv, Layout.EXPORT, platform=True),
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
