"""DiscordChatExporter's CSV, which has no ids of messages and so no replies."""

import re
from collections.abc import Iterator, Sequence

from replygraph.messages import new_message
from replygraph.readers.columns import match_columns, plain_name
from replygraph.readers.content import Content
from replygraph.readers.csv_rows import find_header, rows
from replygraph.readers.dates import Located
from replygraph.readers.formats.discord import People, parse_timestamp

_CSV_COLUMNS = {"author", "date", "content", "attachments"}
_DISCRIMINATOR = re.compile(r"#\d{4}$")  # after a user name
_FILE_PART = re.compile(r"(.*\[\d+\]) \[part \d+\]")  # the name of a file that was split
# The exporter's own words for the events that it writes as messages.
_CSV_EVENT = re.compile(
    r"(?:Pinned a message|Joined the server|Started a thread|Left the group"
    r"|Changed the channel icon|(?:Added|Removed) (?:a recipient|.{1,40} (?:to|from) the group)"
    r"|Started a call that lasted [\d,.]+ minutes)\.|Changed the channel name[:.].*"
)


def recognises(content: Content) -> bool:
    return find_header(content, _is_csv_header) is not None


def read(content: Content) -> Iterator[Located]:
    if not (header := find_header(content, _is_csv_header)):
        raise ValueError("expected the header AuthorID,Author,Date,Content,Attachments,Reactions")
    header = header._replace(names=[plain_name(name) for name in header.names], least=3)
    part = _FILE_PART.fullmatch(content.source.channel)
    name = part[1] if part else content.source.channel
    channel = content.context.channel(name, name, "Discord")
    people = content.context.shared(("discord", channel), People)
    first_names: dict[str, str] = {}
    for row in rows(content, header):
        written, number = row.pop("author").strip(), row.pop("authorid", "").strip()
        author = _DISCRIMINATOR.sub("", written)
        identity = number = number if number.isdigit() else written  # a spreadsheet rounds it
        if first_names.setdefault(number, author) != author:  # only a webhook has several
            identity = f"{number}:{author}"
        people.add(number, identity, author)
        text, mentions = people.resolve(row.pop("content"))
        time = parse_timestamp(row.pop("date").strip())
        meta: dict[str, object] = {name: cell for name, cell in row.items() if cell}
        if row["attachments"]:
            meta["attachments"] = re.split(r",(?=https?:)", row["attachments"])
        message = new_message(
            channel=channel,
            author=author or None,
            author_id=identity if identity != author else None,
            time=time,
            kind="system" if _CSV_EVENT.fullmatch(text) else "message",
            text=text,
            mentions=mentions,
            meta=meta,
        )
        yield content.line, message


def _is_csv_header(names: Sequence[str]) -> bool:
    """With ids or parents added, it is a table like any other."""
    added = [name for name in names if plain_name(name) not in (*_CSV_COLUMNS, "authorid")]
    return set(map(plain_name, names)) >= _CSV_COLUMNS and not match_columns(
        added, None, loosely=False
    )
