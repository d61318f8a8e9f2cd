"""Choosing a file's reader by its content, and running it."""

from collections.abc import Iterator, Sequence
from functools import cache

from replygraph.errors import ReplyGraphError, logger
from replygraph.messages import fill_in
from replygraph.readers import limits
from replygraph.readers.bridges import Bridges
from replygraph.readers.content import HEAD_CHARACTERS, Content
from replygraph.readers.dates import Located, settled
from replygraph.readers.formats import FORMATS, Format, slack, tables
from replygraph.readers.json_documents import Cursor
from replygraph.readers.near_misses import is_binary, near_miss, why_not
from replygraph.readers.options import Layout

SET_ASIDE = "unusable_reply_to"  # the key in `meta` for a stated link that cannot be used
_FORUMS = ("reddit", "discourse")  # no bridge posts there
_GENERIC = ("csv", "tsv", "json", "jsonl", "irc", "transcript")


class UnknownFormatError(ReplyGraphError):
    """No reader takes the file. In a folder, that only skips it."""

    is_near_miss = False


@cache
def formats_named(name: str | None) -> Sequence[Format]:
    """The formats that --input-format allows; all of them for None."""
    formats = [each for each in FORMATS if name is None or name in each.names]
    if not formats:
        names = sorted({name for each in FORMATS for name in each.names})
        raise ReplyGraphError(f"unknown input format '{name}'; choose from: {', '.join(names)}")
    return formats


def recognise(content: Content) -> Format | None:
    """The file's format, or None if it is empty. Raises UnknownFormatError."""
    name = content.context.options.input_format
    formats = formats_named(name)
    if tables.recognises_parquet(content):  # it has no text to look at
        return formats_named("parquet")[0]
    if name in (None, "slack") and slack.is_day_file(content):
        return formats_named("slack")[0]
    # Whoever names the format or the columns knows what the file is.
    advice = near_miss(content)
    if advice and (is_binary(content) or not (name in _GENERIC or content.context.options.columns)):
        raise _unknown(content, advice, is_near_miss=True)
    if not content.head:
        if len(content.peek(HEAD_CHARACTERS + 1)) > HEAD_CHARACTERS:
            raise _unknown(content, "it begins with over a million blank characters")
        return None
    if found := next((each for each in formats if each.recognises(content)), None):
        return found
    if name and not is_binary(content):
        return next((each for each in formats if each.names[0] == name), formats[0])
    error = _unknown(content, why_not(content))
    if content.json.records:
        _refuse_if_broken(content)
    raise error


def read_content(content: Content, chosen: Format) -> Iterator[Located]:
    """Run the format's reader. Each message comes with its channel and its time settled."""
    source, context = content.source, content.context
    place, is_log = f"{source.name}, {chosen.unit}", chosen.layout is Layout.LOG
    with content.placing_errors():  # a reader may take in the whole file at once
        found = chosen.read(content)
    items = settled(found, place, context.options.date_order, is_log=is_log)
    if chosen.layout.is_export:
        items = _without_links_to_events(items)
    if "irc" in chosen.names or (chosen.platform and chosen.names[0] not in _FORUMS):
        items = context.shared(("bridges", chosen.names), Bridges).unmasked(items)
    channel, number = None, 0
    with content.placing_errors():
        for number, message in items:
            if len(message.text) > limits.MESSAGE:
                raise ReplyGraphError(f"{place} {number}: the message {limits.TOO_LONG}")
            if not message.channel:
                channel = channel or context.channel(source.channel, source.channel, "file")
                fill_in(message, "channel", channel)
            yield number, message
    if not number and not source.found_in_folder:
        logger.warning("%s: read as %s, it has no messages", source.name, chosen.names[0])


def _refuse_if_broken(content: Content) -> None:
    """An export can be cut off before the part that says what it is."""
    try:
        with content.placing_errors():
            Cursor(content).skip()
    except ReplyGraphError as error:
        is_of_an_export = content.source.day or content.source.archive
        raise (error if is_of_an_export else UnknownFormatError(error)) from None


def _unknown(content: Content, cause: str, *, is_near_miss: bool = False) -> UnknownFormatError:
    error = UnknownFormatError(content.source.error(content.first_line, cause))
    error.is_near_miss = is_near_miss
    return error


def _without_links_to_events(items: Iterator[Located]) -> Iterator[Located]:
    """People can reply to a join or a pin, but a system line is no parent."""
    events: set[tuple[str | None, str | None]] = set()
    for item in items:
        message = item[1]
        if message.kind == "system":
            events.add((message.channel, message.id))
        elif events and message.reply_to and (message.channel, message.reply_to[0]) in events:
            fill_in(message, "meta", {**message.meta, SET_ASIDE: list(message.reply_to)})
            fill_in(message, "reply_to", None)
        yield item
