"""What to say of a file that no reader takes: what it is, and what to export instead."""

import re

from replygraph.readers.columns import no_text
from replygraph.readers.content import Content
from replygraph.readers.sources import Source

DISCORD_PACKAGE = (
    "Discord's own data package, which has only your side of each chat; "
    "export the channels with DiscordChatExporter, as JSON"
)
_EXPORTER = "export again with DiscordChatExporter, and choose JSON"
_ELEMENT = "in Element, choose Export chat and the format JSON"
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
    rf"{_HTML}.*(?:<title>Exported Data|class=\"(?:page_wrap|message default|message service))": (
        "Telegram's HTML export; in Telegram Desktop, export again and choose the format JSON "
        "(Machine-readable JSON)"
    ),
    rf"{_HTML}.*(?:chatlog__|preamble__|DiscordChatExporter)": f"Discord's HTML; {_EXPORTER}",
    r"={20,}\s+Guild: ": f"DiscordChatExporter's plain text; {_EXPORTER}",
    rf"{_HTML}.*mx_(?:EventTile|MatrixChat)": f"Element's HTML export; {_ELEMENT}",
    r"[^\n]{0,12}, [^\n]{0,20}\d\d:\d\d:\d\d[^\n]{0,3} - ": f"plain text; {_ELEMENT}",
    _HTML: "a web page; export the chat as JSON or text, not HTML",
    r"\"?ID\"?,\"?Timestamp\"?,\"?Contents\"?,\"?Attachments": DISCORD_PACKAGE,
    r"\s*\[\s*\{\s*\"ID\":[^{}]{0,99}\"Timestamp\":[^{}]{0,99}\"Contents\":": DISCORD_PACKAGE,
    r"\s*\{\s*\"zerver_\w+\":": (
        "a Zulip server's export; fetch the messages with its API (GET /messages) or zulip-archive"
    ),
}
_BYTE_SIGNS = re.compile(b"|".join(b"(%b)" % sign for sign in _BY_BYTES), re.DOTALL)
_TEXT_SIGNS = [(re.compile(sign, re.DOTALL), why) for sign, why in _BY_TEXT.items()]
# Spares a pipe of messages the wait for a sample.
_MAY_MATCH = re.compile(
    r"\s*(?:<[!a-zA-Z]+[ >]|={20}|[A-Z][a-z]{2}, "
    r'|"?ID\b|\[\s*(?:$|\{\s*(?:$|"ID))|\{\s*(?:$|"zerver))'
)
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
        return next((why for sign, why in _TEXT_SIGNS if sign.match(text)), None)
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
        return f"JSON with {no_text(content.json.records[0], columns)}"
    for delimiter in ",;\t":
        counts = {line.count(delimiter) for line in content.head[:2]}
        is_named = content.source.place.suffix.lower() in (".csv", ".tsv")
        if delimiter in first and (is_named or (len(content.head) > 1 and len(counts) == 1)):
            names = [name.strip(' "') for name in first.split(delimiter)]
            if is_named or max(map(len, names)) < 25:
                return f"a table with {no_text(names, columns)}"
    return (
        f"not a format that replygraph reads (it begins {first[:40]!r}). Export the chat as JSON "
        "or text from its app, or as a CSV or JSON Lines table with a 'text' column"
    )
