"""A conversation as each platform would export it."""

import csv
import html
import io
import json
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from itertools import groupby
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
    keeps_seconds: bool = True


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


def discord_api(said):
    return [
        {
            "id": str(s.number),
            "type": 19 if s.parent else 0,
            "channel_id": "2",
            "timestamp": (s.time + timedelta(milliseconds=s.number)).isoformat(),
            "content": s.text,
            "author": {"id": s.author, "username": "someone", "global_name": s.author},
            "message_reference": s.parent and {"message_id": str(s.parent)},
        }
        for s in said[::-1]
    ]


def slackdump(said):
    root, *replies = (
        {
            "type": "message",
            "user": s.author,
            "text": _escaped(s.text),
            "ts": f"{s.unix}.{s.number:06}",
        }
        for s in said
    )
    messages = [root | {"slackdump_thread_replies": replies}]
    return {"channel_id": "C1", "name": "general", "messages": messages}


def as_meta_writes(text):
    return text.encode().decode("latin-1")


def messenger(said):
    messages = [
        {
            "sender_name": as_meta_writes(s.author),
            "timestamp_ms": s.unix * 1000 + s.number,
            "content": as_meta_writes(s.text),
        }
        for s in said[::-1]
    ]
    return {"participants": [], "messages": messages, "title": "Club", "thread_path": "inbox/a_1"}


def google_chat(said):
    messages = [
        {
            "creator": {"name": s.author, "email": f"{s.author}@example.org"},
            "created_date": f"{s.time:%A, %B %d, %Y at %I:%M:%S\u202f%p} UTC",
            "text": s.text,
            "topic_id": f"t{s.number}",
            "message_id": f"space/t{s.number}/m{s.number}",
        }
        for s in said
    ]
    return {"messages": messages}


def _paragraph(text):
    return "<p>{}</p>".format(_escaped(text).replace("\n", "<br>"))


def teams(said):
    messages = [
        {
            "id": str(s.number),
            "messageType": "message",
            "createdDateTime": f"{s.time:%Y-%m-%dT%X}.{s.number % 1000:03}Z",
            "chatId": "19:club@thread.v2",
            "from": {"application": None, "user": {"id": s.author, "displayName": s.author}},
            "body": {"contentType": "html", "content": _paragraph(s.text)},
            "attachments": [
                {"contentType": "messageReference", "content": json.dumps({"messageId": s.parent})}
            ]
            * bool(s.parent),
        }
        for s in said[::-1]
    ]
    return {"value": messages}


def skype(said):
    messages = [
        {
            "id": str(s.number),
            "displayName": s.author,
            "originalarrivaltime": f"{s.time:%Y-%m-%dT%X}Z",
            "messagetype": "RichText",
            "content": f'<quote messageid="{s.parent}">a</quote>' * bool(s.parent)
            + _escaped(s.text),
            "from": f"8:{s.author}",
        }
        for s in said
    ]
    chat = {"id": "19:club", "displayName": "Club", "MessageList": messages}
    return {"userId": "8:a", "exportDate": "2024-03-20T10:00", "conversations": [chat]}


def mattermost(said):
    posts = (
        {
            "team": "a",
            "channel": "b",
            "user": s.author,
            "message": s.text,
            "create_at": s.unix * 1000,
        }
        for s in said
    )
    return as_lines(
        [{"type": "version", "version": 1}, *({"type": "post", "post": p} for p in posts)]
    )


def discourse(said):
    posts = [
        {
            "id": 100 + s.number,
            "username": s.author,
            "created_at": f"{s.time:%Y-%m-%dT%X}.000Z",
            "cooked": _paragraph(s.text),
            "post_number": s.number,
            "post_type": 1,
            "reply_to_post_number": s.parent,
            "topic_id": 7,
        }
        for s in said
    ]
    stream = {"posts": posts, "stream": [post["id"] for post in posts]}
    return {"post_stream": stream, "id": 7, "title": "Club"}


def telegram_page(*divs, title="Club"):
    return (
        '<!DOCTYPE html>\n<html>\n <body>\n  <div class="page_wrap">\n'
        f'   <div class="page_header"><div class="text bold">\n{title}\n   </div></div>\n'
        f'   <div class="page_body chat_page">\n{"".join(divs)}'
        "   </div>\n  </div>\n </body>\n</html>\n"
    )


def telegram_div(number, author, inside, time="14.03.2024 22:00:00"):
    """With no author, it is joined to the message above."""
    joined = "" if author else " joined"
    name = f'     <div class="from_name">\n{author}\n     </div>\n' if author else ""
    return (
        f'    <div class="message default clearfix{joined}" id="message{number}">\n'
        f'    <div class="body">\n'
        f'     <div class="pull_right date details" title="{time}">22:00</div>\n'
        f"{name}{inside}\n    </div></div>\n"
    )


def telegram_html(said):
    reply = '<div class="reply_to details">In reply to <a href="#go_to_message{}">this</a></div>'
    return telegram_page(
        *(
            telegram_div(
                s.number,
                s.author,
                reply.format(s.parent) * bool(s.parent)
                + '<div class="text">\n{}\n</div>'.format(
                    html.escape(s.text).replace("\n", "<br>")
                ),
                f"{s.time:%d.%m.%Y %X} UTC+00:00",
            )
            for s in said
        )
    )


def by_day(start, day, post, text=str):
    """For the logs that state a day once, above its messages."""

    def write(said):
        days = groupby(said, lambda s: s.time.date())
        return start + "".join(lines(post, day.format(d=d), text)(some) for d, some in days)

    return write


def _in_quotes(text):
    return '"{}"'.format(text.replace('"', '""')) if "\n" in text else text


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
    "discord-api": Export(discord_api, keeps_links=True),
    "slackdump": Export(slackdump),
    "messenger": Export(messenger),
    "google-chat": Export(google_chat),
    "teams": Export(teams, keeps_links=True),
    "skype": Export(skype, keeps_links=True),
    "mattermost": Export(mattermost),
    "discourse": Export(discourse, keeps_links=True),
    "telegram-html": Export(telegram_html, keeps_links=True),
    "line": Export(
        by_day(
            "[LINE] Chat history in Club\nSaved on: 03/20/2024, 09:12\n",
            "\n{d:%a, %m/%d/%Y}\n",
            "{t:%H:%M}\t{who}\t{text}\n",
            _in_quotes,
        ),
        keeps_seconds=False,
    ),
    "kakaotalk-windows": Export(
        by_day(
            "Club with KakaoTalk Chats\nDate Saved : 2024-03-20 09:12:00\n\n",
            "--------------- {d:%A, %B %d, %Y} ---------------\n",
            "[{who}] [{t:%I:%M %p}] {text}\n",
        ),
        keeps_seconds=False,
    ),
    "kakaotalk-phone": Export(
        by_day(
            "Talk_2024.3.20 09:12-1.txt\nDate Saved : Mar 20, 2024 at 9:12 AM\n",
            "\n{d:%A, %B %d, %Y}\n",
            "{t:%b %d, %Y at %I:%M %p}, {who} : {text}\n",
        ),
        keeps_seconds=False,
    ),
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
    "zoom-saved": Export(
        lines(
            "{at:%X} Von {who} an Alle:\n\t{text}\n", text=lambda text: text.replace("\n", "\n\t")
        )
    ),
    "zoom-captions": Export(lines("[{who}] {at:%X}\n{text}\n\n")),
    "sbv": Export(lines("{at:%X}.000,{at:%X}.900\n{who}: {text}\n\n", text=_escaped)),
    "vtt": Export(lines(_CUE + "<v {who}>{text}</v>\n\n", "WEBVTT\n\n", _escaped)),
    "srt": Export(lines(_CUE + "[{who}]: {text}\n\n", text=_escaped)),
    "transcript": Export(lines("{who}: {text}\n"), keeps_line_breaks=False, keeps_times=False),
    "znc": _irc("[{t:%X}] <{who}> {text}\n"),
    "irssi": _irc("{t:%X} < {who}> {text}\n", f"--- Log opened {START:%a %b %d %X %Y}\n"),
    "weechat": _irc("{t:%Y-%m-%d %X}\t@{who}\t{text}\n"),
    "hexchat": _irc("{t:%b %d %X} <{who}>\t{text}\n", f"**** BEGIN LOGGING AT {START:%c}\n"),
}
