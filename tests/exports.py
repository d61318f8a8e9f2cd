"""A conversation as each platform would export it."""

import csv
import html
import io
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import pandas as pd
from helpers import Folder, as_lines

START = datetime(2024, 3, 14, 22, 0, tzinfo=UTC)


class Said(NamedTuple):
    """`parent` is an earlier message's `number`."""

    number: int
    author: str
    seconds: int
    text: str
    parent: int | None

    @property
    def time(self):
        return START + timedelta(seconds=self.seconds)

    @property
    def unix(self):
        return int(self.time.timestamp())


class Export(NamedTuple):
    write: Callable
    keeps_links: bool = False
    keeps_line_breaks: bool = True
    keeps_times: bool = True


def _escaped(text):
    return html.escape(text, quote=False)


def slack(said):
    days = {}
    for s in said:
        record = {"type": "message", "user": f"U{s.author}", "text": _escaped(s.text)}
        record["ts"] = f"{s.unix}.{s.number:06}"
        days.setdefault(f"general/{s.time:%Y-%m-%d}.json", []).append(record)
    users = [{"id": f"U{s.author}", "real_name": s.author} for s in said]
    return Folder({"users.json": users, "channels.json": [], **days}).zipped()


def discord(said):
    messages = [
        {
            "id": str(s.number),
            "type": "Reply" if s.parent else "Default",
            "timestamp": s.time.isoformat(),
            "content": s.text,
            "author": {"id": s.author, "name": "someone", "nickname": s.author},
            "reference": s.parent and {"messageId": str(s.parent)},
        }
        for s in said
    ]
    return {"guild": {"id": "1"}, "channel": {"id": "2", "name": "help"}, "messages": messages}


def telegram(said):
    messages = [
        {
            "id": s.number,
            "type": "message",
            "date_unixtime": str(s.unix),
            "from": s.author,
            "text": [s.text[:2], {"type": "bold", "text": s.text[2:]}],
            "reply_to_message_id": s.parent,
        }
        for s in said
    ]
    return {"name": "Club", "type": "private_group", "id": 1, "messages": messages}


def matrix(said):
    events = [
        {
            "type": "m.room.message",
            "event_id": f"${s.number}",
            "sender": s.author,
            "origin_server_ts": s.unix * 1000 + s.number,
            "content": {
                "body": f"> <@a:b> quoted\n\n{s.text}" if s.parent else s.text,
                "m.relates_to": s.parent and {"m.in_reply_to": {"event_id": f"${s.parent}"}},
            },
        }
        for s in said
    ]
    return {"chunk": events[::-1]}


def reddit(said):
    return as_lines(
        {
            "id": f"c{s.number}",
            "link_id": "t3_post",
            "parent_id": f"t1_c{s.parent}" if s.parent else "t3_post",
            "author": s.author,
            "created_utc": s.unix,
            "body": _escaped(s.text),
        }
        for s in said
    )


def zulip(said):
    quote = '<p><span>A</span> <a href="#narrow/near/{}">said</a>:</p><blockquote>x</blockquote>'
    messages = [
        {
            "id": s.number,
            "sender_full_name": s.author,
            "timestamp": s.unix,
            "content": quote.format(s.parent) * bool(s.parent)
            + "<p>{}</p>".format(_escaped(s.text).replace("\n", "<br>\n")),
        }
        for s in said
    ]
    return {"messages": messages}


def twitch(said):
    comments = [
        {
            "_id": str(s.number),
            "created_at": s.time.isoformat(),
            "commenter": {"display_name": s.author},
            "message": {"body": s.text},
        }
        for s in said
    ]
    return {"streamer": {"name": "Ann"}, "video": {"id": "1"}, "comments": comments}


def convokit(said):
    return as_lines(
        {
            "id": s.number,
            "speaker": s.author,
            "conversation_id": 1,
            "reply-to": s.parent,
            "timestamp": s.unix,
            "text": s.text,
        }
        for s in said
    )


def whisper(said):
    segments = [
        {"start": s.seconds, "end": s.seconds + 1, "text": f" {s.text}", "speaker": s.author}
        for s in said
    ]
    return {"segments": segments}


def _rows(said):
    return [
        {"ID": s.number, "Sender": s.author, "Date": s.time, "Body": s.text, "Parent ID": s.parent}
        for s in said
    ]


def delimited(delimiter):
    def write(said):
        text = io.StringIO()
        writer = csv.DictWriter(text, list(_rows(said)[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(_rows(said))
        return text.getvalue()

    return write


def discord_csv(said):
    text = io.StringIO()
    rows = ([s.author, s.time.isoformat(), s.text, ""] for s in said)
    csv.writer(text).writerows([["Author", "Date", "Content", "Attachments"], *rows])
    return text.getvalue()


def lines(template, start="", text=str):
    def write(said):
        return start + "".join(
            template.format(
                n=s.number,
                t=s.time,
                at=datetime.min + timedelta(seconds=s.seconds),
                who=s.author,
                text=text(s.text),
            )
            for s in said
        )

    return write


def _irc(template, start=""):
    return Export(lines(template, start), keeps_line_breaks=False)


_CUE = "{n}\n{at:%X}.000 --> {at:%X}.900\n"
EXPORTS = {
    "slack": Export(slack),
    "discord": Export(discord, keeps_links=True),
    "discord-csv": Export(discord_csv),
    "telegram": Export(telegram, keeps_links=True),
    "matrix": Export(matrix, keeps_links=True),
    "reddit": Export(reddit, keeps_links=True),
    "zulip": Export(zulip, keeps_links=True),
    "twitch": Export(twitch),
    "convokit": Export(convokit, keeps_links=True),
    "whisper": Export(whisper),
    "csv": Export(delimited(";"), keeps_links=True),
    "tsv": Export(delimited("\t"), keeps_links=True),
    "json": Export(
        lambda said: [row | {"Date": str(row["Date"])} for row in _rows(said)], keeps_links=True
    ),
    "parquet": Export(lambda said: pd.DataFrame(_rows(said)).to_parquet(), keeps_links=True),
    "ios": Export(lines("[{t:%d.%m.%y, %X}] {who}: {text}\r\n")),
    "android": Export(lines("{t:%m/%d/%y, %I:%M:%S\u202f%p} - {who}: {text}\n")),
    "zoom": Export(lines("{at:%X}\t{who}:\t{text}\r\n")),
    "vtt": Export(lines(_CUE + "<v {who}>{text}</v>\n\n", "WEBVTT\n\n", _escaped)),
    "srt": Export(lines(_CUE + "[{who}]: {text}\n\n", text=_escaped)),
    "transcript": Export(lines("{who}: {text}\n"), keeps_line_breaks=False, keeps_times=False),
    "znc": _irc("[{t:%X}] <{who}> {text}\n"),
    "irssi": _irc("{t:%X} < {who}> {text}\n", f"--- Log opened {START:%a %b %d %X %Y}\n"),
    "weechat": _irc("{t:%Y-%m-%d %X}\t@{who}\t{text}\n"),
    "hexchat": _irc("{t:%b %d %X} <{who}>\t{text}\n", f"**** BEGIN LOGGING AT {START:%c}\n"),
}
