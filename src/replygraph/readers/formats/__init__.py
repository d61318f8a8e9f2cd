"""The input formats. A format is one module and one line here; the first that fits is used."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from replygraph.readers.content import Content
from replygraph.readers.date_order import Located
from replygraph.readers.formats import (
    convokit,
    delimited,
    discord,
    discord_csv,
    json_table,
    jsonl,
    matrix,
    own_csv,
    parquet,
    persuasion,
    reddit,
    reddit_csv,
    slack,
    speakers,
    subtitles,
    telegram,
    twitch,
    whatsapp,
    whisper,
    zoom,
    zulip,
)
from replygraph.readers.formats.irc import bracketed, hexchat, irssi, weechat
from replygraph.readers.layout import Layout


class Format(NamedTuple):
    """`names` are for --input-format. `read` gives each message with the number of its `unit`.

    `platform`: a chat service wrote the file, so any links in it are its users' own.
    """

    names: tuple[str, ...]
    recognises: Callable[[Content], bool]
    read: Callable[[Content], Iterator[Located]]
    layout: Layout = Layout.LOG
    unit: str = "line"
    platform: bool = False


FORMATS = (
    Format(("parquet",), parquet.recognises, parquet.read, Layout.TABLE, "row"),
    Format(("persuasion",), persuasion.recognises, persuasion.read),
    Format(("whisper",), whisper.recognises, whisper.read),
    Format(("convokit",), convokit.recognises_own, convokit.read_own),
    Format(("convokit",), convokit.recognises, convokit.read, Layout.NUMBERED),
    Format(("jsonl", "json"), jsonl.recognises_own, jsonl.read),
    Format(("discord",), discord.recognises, discord.read, Layout.EXPORT, platform=True),
    Format(
        ("telegram",), telegram.recognises, telegram.read, Layout.NUMBERED, "record", platform=True
    ),
    Format(("slack",), slack.recognises, slack.read, Layout.EXPORT, "record", platform=True),
    Format(("matrix",), matrix.recognises, matrix.read, Layout.EXPORT, platform=True),
    Format(("reddit",), reddit.recognises, reddit.read, Layout.EXPORT, platform=True),
    Format(("zulip",), zulip.recognises, zulip.read, Layout.EXPORT, platform=True),
    Format(("twitch",), twitch.recognises, twitch.read, Layout.EXPORT, platform=True),
    Format(("json",), json_table.recognises, json_table.read, Layout.TABLE),
    # Those that their first line settles, before those that go by most of the lines.
    Format(("vtt", "webvtt", "srt", "transcript"), subtitles.recognises, subtitles.read),
    Format(("zoom",), zoom.recognises, zoom.read, platform=True),
    Format(("whatsapp",), whatsapp.recognises, whatsapp.read, platform=True),
    Format(("jsonl", "json"), jsonl.recognises, jsonl.read),
    Format(("discord",), discord_csv.recognises, discord_csv.read, Layout.EXPORT, platform=True),
    Format(("reddit",), reddit_csv.recognises, reddit_csv.read, Layout.EXPORT, platform=True),
    Format(("csv", "tsv"), own_csv.recognises, own_csv.read, Layout.OWN_TABLE),
    Format(("csv", "tsv"), delimited.recognises, delimited.read, Layout.TABLE),
    Format(("irssi", "irc"), irssi.recognises, irssi.read),
    Format(("hexchat", "irc"), hexchat.recognises, hexchat.read),
    Format(("weechat", "irc"), weechat.recognises, weechat.read),
    Format(("irc", "znc"), bracketed.recognises, bracketed.read),
    Format(("whatsapp",), whatsapp.recognises_loosely, whatsapp.read, platform=True),
    Format(("csv", "tsv"), delimited.recognises_below_title, delimited.read, Layout.TABLE),
    Format(("transcript",), speakers.recognises, speakers.read),
)
