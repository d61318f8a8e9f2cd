"""Messages a second for reading each kind of export, and how the time grows with its size.

python benchmarks/read_speed.py [--messages 200000]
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
}


def seconds(work: Callable[[Path], object], path: Path) -> float:
    """The best of three."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work(path)
        times.append(time.perf_counter() - start)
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
    count = parser.parse_args().messages
    messages = list(conversation(count))
    samples = (messages[: count // 10], one_message(count), one_message(10 * count), messages)
    print("| | `read` | `convert` | 10 times the messages | 10 times the lines |")
    print("| --- | ---: | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "export"
        for name, write in WRITERS.items():
            times = []
            for sample in samples:
                write(path, sample)
                times.append(seconds(read, path))
            few, short, long, many = times
            rates = f"{count / many:,.0f} | {count / seconds(read_and_write, path):,.0f}"
            print(f"| {name} | {rates} | {many / few:.1f} | {long / short:.1f} |", flush=True)


if __name__ == "__main__":
    main()
