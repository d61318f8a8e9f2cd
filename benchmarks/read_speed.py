"""Messages a second for reading each kind of export, and how the time grows with its size.

python benchmarks/read_speed.py [--messages 200000] [--only Slack Teams]
"""

import argparse
import json
import os
import random
import tempfile
import time
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import replygraph
from replygraph.api import convert

_SENTENCE = "the build is down again has anyone tried it on Monday thanks café später 確認 🙂"
_WORDS = _SENTENCE.split()
_PEOPLE, _CHANNELS = 50, 5


class Post(NamedTuple):
    number: int
    person: int
    time: datetime
    text: str
    parent: int | None


def conversation(count: int) -> Iterator[Post]:
    """About 500 messages a day, of 12 words; a third are replies and a tenth have two lines."""
    draw, seconds = random.Random(0), 1.6e9
    for number in range(1, count + 1):
        seconds += draw.randrange(1, 345)
        text = " ".join(draw.choices(_WORDS, k=draw.randrange(1, 24)))
        if draw.random() < 0.1:
            text += "\nand one more line"
        parent = max(number - draw.randrange(1, 20), 1) if draw.random() < 1 / 3 else None
        moment = datetime.fromtimestamp(seconds, UTC)
        yield Post(number, draw.randrange(_PEOPLE), moment, text, parent if number > 1 else None)


def write_jsonl(path: Path, messages: list[Post]) -> None:
    with path.open("w") as file:
        for post in messages:
            record = {"id": str(post.number), "author": f"Person {post.person}"}
            record |= {"time": post.time.isoformat(), "text": post.text}
            print(json.dumps(record | {"reply_to": post.parent and [str(post.parent)]}), file=file)


def write_slack(path: Path, messages: list[Post]) -> None:
    days = defaultdict(list)
    for post in messages:
        section = {"type": "rich_text_section", "elements": [{"type": "text", "text": post.text}]}
        record = {
            "type": "message",
            "user": f"U{post.person}",
            "ts": f"{post.time.timestamp():.6f}",
            "text": f"<@U{post.parent % _PEOPLE}> {post.text}" if post.parent else post.text,
            "user_profile": {"real_name": f"Person {post.person}", "display_name": ""},
            "blocks": [{"type": "rich_text", "block_id": "b", "elements": [section]}],
        }
        if post.parent:
            record["thread_ts"] = f"{messages[post.parent - 1].time.timestamp():.6f}"
        days[f"c{post.number % _CHANNELS}/{post.time:%Y-%m-%d}.json"].append(record)
    days["users.json"] = [{"id": f"U{n}", "real_name": f"Person {n}"} for n in range(_PEOPLE)]
    days["channels.json"] = [{"id": f"C{n}", "name": f"c{n}"} for n in range(_CHANNELS)]
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, records in days.items():
            archive.writestr(name, json.dumps(records, indent=4))


def write_telegram(path: Path, messages: list[Post]) -> None:
    records = [
        {
            "id": post.number,
            "type": "message",
            "date": f"{post.time:%Y-%m-%dT%H:%M:%S}",
            "date_unixtime": f"{post.time.timestamp():.0f}",
            "from": f"Person {post.person}",
            "from_id": f"user{post.person}",
            **({"reply_to_message_id": post.parent} if post.parent else {}),
            "text": post.text,
            "text_entities": [{"type": "plain", "text": post.text}],
        }
        for post in messages
    ]
    chat = {"name": "Club", "type": "private_group", "id": 1, "messages": records}
    path.write_text(json.dumps(chat, indent=1, ensure_ascii=False), "utf-8")


def write_messenger(path: Path, messages: list[Post]) -> None:
    records = [
        {
            "sender_name": f"Person {post.person}",
            "timestamp_ms": round(post.time.timestamp() * 1000),
            "content": post.text.encode().decode("latin-1"),
            "is_geoblocked_for_viewer": False,
        }
        for post in reversed(messages)
    ]
    path.write_text(json.dumps({"participants": [], "messages": records, "title": "a"}, indent=2))


def write_google_chat(path: Path, messages: list[Post]) -> None:
    records = [
        {
            "creator": {"name": f"Person {p.person}", "email": f"{p.person}@example.org"},
            "created_date": f"{p.time:%A, %B %d, %Y at %I:%M:%S\u202f%p} UTC",
            "text": p.text,
            "topic_id": f"t{p.parent or p.number}",
            "message_id": f"space/t{p.parent or p.number}/m{p.number}",
        }
        for p in messages
    ]
    path.write_text(json.dumps({"messages": records}, indent=2, ensure_ascii=False), "utf-8")


def as_html(text: str) -> str:
    return "<p>{}</p>".format(text.replace("\n", "<br>"))


def write_teams(path: Path, messages: list[Post]) -> None:
    records = [
        {
            "id": str(p.number),
            "replyToId": p.parent and str(p.parent),
            "messageType": "message",
            "createdDateTime": f"{p.time:%Y-%m-%dT%H:%M:%S}.123Z",
            **dict.fromkeys(("lastEditedDateTime", "deletedDateTime", "subject", "chatId")),
            "from": {"user": {"id": f"u{p.person}", "displayName": f"Person {p.person}"}},
            "body": {"contentType": "html", "content": as_html(p.text)},
            "channelIdentity": {"teamId": "t", "channelId": "19:club@thread.tacv2"},
            **{key: [] for key in ("attachments", "mentions", "reactions")},
        }
        for p in reversed(messages)
    ]
    path.write_text(json.dumps({"value": records}, ensure_ascii=False), "utf-8")


def write_mattermost(path: Path, messages: list[Post]) -> None:
    posts: dict[int, dict] = {}
    for p in messages:
        record = {"user": f"person{p.person}", "message": p.text, "type": "", "props": {}}
        record |= {"create_at": round(p.time.timestamp() * 1000), "edit_at": 0}
        if p.parent in posts:
            posts[p.parent]["replies"].append(record)
        else:
            posts[p.number] = {"team": "club", "channel": "general", **record, "replies": []}
    lines = [{"type": "version", "version": 1}]
    lines += [{"type": "post", "post": post} for post in posts.values()]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))


def write_discourse(path: Path, messages: list[Post]) -> None:
    posts = [
        {
            "id": p.number,
            "name": f"Person {p.person}",
            "username": f"person{p.person}",
            "created_at": f"{p.time:%Y-%m-%dT%H:%M:%S}.123Z",
            "cooked": as_html(p.text),
            "post_number": p.number,
            "post_type": 1,
            "reply_to_post_number": p.parent,
            "topic_id": 7,
            "topic_slug": "club",
        }
        for p in messages
    ]
    stream = {"posts": posts, "stream": [post["id"] for post in posts]}
    path.write_text(json.dumps({"post_stream": stream, "title": "Club"}))


def write_telegram_html(path: Path, messages: list[Post]) -> None:
    reply = '<div class="reply_to details">In reply to <a href="#go_to_message{}">this</a></div>\n'
    divs = (
        f'<div class="message default clearfix" id="message{p.number}">\n<div class="body">\n'
        f'<div class="pull_right date details" title="{p.time:%d.%m.%Y %H:%M:%S}">0</div>\n'
        f'<div class="from_name">Person {p.person}</div>\n{reply.format(p.parent) * bool(p.parent)}'
        f'<div class="text">{as_html(p.text)[3:-4]}</div>\n</div></div>\n'
        for p in messages
    )
    path.write_text(f"<!DOCTYPE html>\n<html>\n{''.join(divs)}</html>\n", "utf-8")


def write_whatsapp(path: Path, messages: list[Post]) -> None:
    lines = (
        f"[{p.time:%m/%d/%y, %I:%M:%S}\u202f{p.time:%p}] Person {p.person}: {p.text}\r\n"
        for p in messages
    )
    path.write_text("".join(lines), "utf-8", newline="")


def write_csv(path: Path, messages: list[Post]) -> None:
    rows = (
        f'{p.number},Person {p.person},{p.time},"{p.text}",{p.parent or ""}\n' for p in messages
    )
    path.write_text("id,sender,date,message,parent_id\n" + "".join(rows), "utf-8")


WRITERS = {
    "JSON Lines": write_jsonl,
    "Slack": write_slack,
    "Telegram": write_telegram,
    "WhatsApp": write_whatsapp,
    "CSV": write_csv,
    "Messenger": write_messenger,
    "Google Chat": write_google_chat,
    "Teams": write_teams,
    "Mattermost": write_mattermost,
    "Discourse": write_discourse,
    "Telegram HTML": write_telegram_html,
}


def seconds(work: Callable[[Path], object], path: Path) -> float:
    """Of CPU time, the best of three."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work(path)
        times.append(time.process_time() - start)
    return min(times)


def read(path: Path) -> None:
    for _ in replygraph.read(path):
        pass


def read_and_write(path: Path) -> None:
    convert(path).write(os.devnull, to="jsonl")


def one_message(lines: int) -> list[Post]:
    return [Post(1, 0, datetime(2024, 1, 31, tzinfo=UTC), "a line\n" * lines + "end", None)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--messages", type=int, default=200_000)
    parser.add_argument("--only", nargs="+", choices=WRITERS, default=list(WRITERS))
    arguments = parser.parse_args()
    count = arguments.messages
    messages = list(conversation(count))
    samples = (messages[: count // 10], one_message(count), one_message(10 * count), messages)
    print("| | `read` | `convert` | 10 times the messages | 10 times the lines |")
    print("| --- | ---: | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "export"
        for name in arguments.only:
            times = []
            for sample in samples:
                WRITERS[name](path, sample)
                times.append(seconds(read, path))
            few, short, long, many = times
            rates = f"{count / many:,.0f} | {count / seconds(read_and_write, path):,.0f}"
            print(f"| {name} | {rates} | {many / few:.1f} | {long / short:.1f} |", flush=True)


if __name__ == "__main__":
    main()
