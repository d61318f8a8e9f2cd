"""What to say of a file that no reader takes: what it is, and what to export instead."""

import re
from collections.abc import Mapping
from typing import Any

from replygraph.readers.columns import match_columns, no_text, text_column
from replygraph.readers.content import Content
from replygraph.readers.nested_keys import leaves
from replygraph.readers.sources import Source

DISCORD_PACKAGE = (
    "Discord's own data package, which has only your side of each chat; "
    "export the channels with DiscordChatExporter, as JSON"
)
_EXPORTER = "export again with DiscordChatExporter, and choose JSON"
_ELEMENT = "in Element, choose Export chat and the format JSON"
_TWITCH = "download the video's chat with TwitchDownloader, as JSON"
_AS_TABLE = "turn it into a CSV file with the columns author, time and text"
_UNPACK = "unpack it and name the folder"

# What to say, by how a file's bytes or its text begin.
_BY_BYTES = {
    rb"PK\x03\x04.*?(?:\[Content_Types\]\.xml|mimetype|docProps/|xl/|word/|_rels/)": (
        "an office document; save a spreadsheet as CSV (UTF-8), and a transcript as .vtt or text"
    ),
    rb"\xd0\xcf\x11\xe0": "an office document; save it as CSV (UTF-8), or as text",
    rb"PK(?:\x03\x04|\x05\x06)": f"a zip that is empty or packed once more; {_UNPACK}",
    rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar": f"an archive other than a zip; {_UNPACK}",
    rb"%PDF-": "a PDF; export the chat as JSON or text",
    rb"SQLite format 3": "a database; export the messages from it as CSV",
}
_HTML = r"\s*(?i:<!DOCTYPE html|<html[ >]|<(?:head|meta|div)[ >](?=.*</))"
_OWN_PAGE = rf'{_HTML}.{{0,200}}<meta name="generator" content="replygraph"'
_BY_TEXT = {
    _OWN_PAGE: "a page that replygraph wrote; open it, choose Download, and name that file",
    rf"{_HTML}.*class=\"(?:page_body chat_page|message default|message service)": "",  # it is read
    rf"{_HTML}.*(?:<title>Exported Data|class=\"page_wrap)": (
        "a page of Telegram's export that has no messages; name the export's whole folder"
    ),
    rf"{_HTML}.*(?:chatlog__|preamble__|DiscordChatExporter)": f"Discord's HTML; {_EXPORTER}",
    r"={20,}\s+Guild: ": f"DiscordChatExporter's plain text; {_EXPORTER}",
    rf"{_HTML}.*mx_(?:EventTile|MatrixChat)": f"Element's HTML export; {_ELEMENT}",
    r"[^\n]{0,12}, [^\n]{0,20}\d\d:\d\d:\d\d[^\n]{0,3} - ": f"plain text; {_ELEMENT}",
    _HTML: "a web page; export the chat as JSON or text, not HTML",
    r"\"?ID\"?,\"?Timestamp\"?,\"?Contents\"?,\"?Attachments": DISCORD_PACKAGE,
    r"\s*\[\s*\{\s*\"ID\":[^{}]{0,99}\"Timestamp\":[^{}]{0,99}\"Contents\":": DISCORD_PACKAGE,
    r"# Start logging at ": f"a log of Chatterino; {_TWITCH}",
    r"Conversation: [^\n]*\s+(?:From|Type): ": f"sigtop's text export of Signal; {_AS_TABLE}",
    r"(?:\d{4}-\d\d-\d\d |-)?\d\d?:[\d:]{2,5} \| [^\n|]*: ": f"chat-downloader's text; {_AS_TABLE}",
    r"\s*\{[^\n]{0,200}\"replayChatItemAction\"": f"YouTube's raw live chat; {_AS_TABLE}",
    r"\s*\{\s*\"zerver_\w+\":": (
        "a Zulip server's export; fetch the messages with its API (GET /messages) or zulip-archive"
    ),
}
_BYTE_SIGNS = re.compile(b"|".join(b"(%b)" % sign for sign in _BY_BYTES), re.DOTALL)
_TEXT_SIGNS = [(re.compile(sign, re.DOTALL), why) for sign, why in _BY_TEXT.items()]
# Spares a pipe of messages the wait for a sample.
_MAY_MATCH = re.compile(
    r"\s*(?:<[!a-zA-Z]+[ >]|={20}|[A-Z][a-z]{2}, |# Start|Conversation: "
    r"|[\d: -]{4,19} \| "
    r'|"?ID\b|\[\s*(?:$|\{\s*(?:$|"ID))|\{\s*(?:$|"(?:zerver|replayChat|clickTracking)))'
)
_LABELLED = re.compile(r"[^\W\d][^:]{0,40}: \S")
_DATED_TURN = re.compile(r"\W?\d[\d./-]{5,9}\D{1,4}\d\d?:\d\d.{1,70}: \S")
_CONTROL = re.compile(r"[\0-\x08\x0e-\x1f]")
_ENCRYPTED_BACKUP = re.compile(r"\.crypt\d+$")
_SLACK_LIST = re.compile(r"(?:channels|users|org_users|groups|dms|mpims)\.json")
_HTML_SAMPLE = 1 << 16
_TEXT_SAMPLE = 500


def near_miss(content: Content) -> str | None:
    """Advice for a file that is known not to be readable, such as an app's HTML export.

    Ask before the readers, since one of them may take such a file and misread it.
    """
    if _ENCRYPTED_BACKUP.search(content.source.name):
        return "WhatsApp's encrypted backup; open the chat on the phone and choose Export chat"
    if found := _BYTE_SIGNS.match(content.start[:512]):
        return list(_BY_BYTES.values())[(found.lastindex or 1) - 1]
    if content.head and _MAY_MATCH.match(content.head[0]):
        text = content.peek(_HTML_SAMPLE if "<" in content.head[0] else _TEXT_SAMPLE)
        return next((why for sign, why in _TEXT_SIGNS if sign.match(text.lstrip())), None) or None
    return None


def is_own_page(source: Source) -> bool:
    """Whether it is an HTML page that replygraph wrote."""
    if source.place.suffix.lower() not in (".html", ".htm"):
        return False
    return bool(re.match(_OWN_PAGE, Content(source, again=True).peek(_TEXT_SAMPLE), re.DOTALL))


def is_binary(content: Content) -> bool:
    sample = "".join(line[:4096] for line in content.head)[:4096]
    return len(_CONTROL.findall(sample)) > len(sample) / 20


def why_not(content: Content) -> str:
    """What to say of any other file, once all readers have declined it."""
    if is_binary(content):
        return "a binary file, not a chat log"
    if _SLACK_LIST.fullmatch(content.source.place.name):
        return "a list from a Slack export, with no messages; name the whole zip or folder"
    columns, first = content.context.options.columns, content.head[0]
    if content.json.records:
        return _why_not_json(content.json.records[0], columns)
    for delimiter in ",;\t":
        counts = {line.count(delimiter) for line in content.head[:2]}
        is_named = content.source.place.suffix.lower() in (".csv", ".tsv")
        if delimiter in first and (is_named or (len(content.head) > 1 and len(counts) == 1)):
            names = [name.strip(' "') for name in first.split(delimiter)]
            if is_named or (max(map(len, names)) < 25 and ": " not in first):
                return f"a table with {no_text(names, columns)}"
    if all(map(_DATED_TURN.match, content.head[-2:])):
        return f"not a format that replygraph reads, though its lines have a date; {_AS_TABLE}"
    has_labels = sum(bool(_LABELLED.match(line)) for line in content.head) > 1
    return (
        f"not a format that replygraph reads (it begins {first[:40]!r}). Export the chat as JSON "
        "or text from its app, or as a CSV or JSON Lines table with a 'text' column"
    ) + ". If it is a transcript of 'Name: text' lines, say --input-format transcript" * has_labels


def _why_not_json(record: Mapping[str, Any], columns: Mapping[str, str] | None) -> str:
    """--column reaches into the records of a list at the top, and no deeper one."""
    lists = [(n, v) for n, v in leaves(record) if v and type(v) is list and type(v[0]) is dict]
    name, items = max(lists, key=lambda each: len(each[1]), default=("", []))
    if "." in name and text_column(items[0], columns):
        return f"JSON whose records lie inside {name!r}; save that list alone, as jq .{name} does"
    is_wrapper = name in record and len(match_columns(record, columns)) < 2
    return f"JSON with {no_text(items[0] if is_wrapper else record, columns)}"
