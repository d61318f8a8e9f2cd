import contextlib
import io
import json
import os
import random
import subprocess
import sys
import zipfile
from operator import attrgetter
from pathlib import Path
from unittest import mock

from replygraph.cli.main import run_command

ROOT = Path(__file__).parent.parent
SHARED = Path(os.environ.get("REPLYGRAPH_SHARED", ROOT.parent / "shared"))
EXAMPLE = ROOT / "examples" / "workshop.log"
COMMAND = [sys.executable, "-m", "replygraph"]


def invoke(*arguments, stdin=b"", cwd="."):
    """The command in this process, with a result like that of `run`, which is far slower."""
    arguments = list(map(str, arguments))
    streams = {
        "stdin": io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin)), "utf-8"),
        "stdout": io.TextIOWrapper(io.BytesIO(), "utf-8", "replace", write_through=True),
        "stderr": io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace", write_through=True),
    }
    with mock.patch.multiple(sys, **streams), contextlib.chdir(cwd):
        status = run_command(arguments)
    stdout, stderr = (streams[name].buffer.getvalue().decode() for name in ("stdout", "stderr"))
    return subprocess.CompletedProcess(arguments, status, stdout, stderr)


def run(*arguments, stdin=b"", **options):
    """The command in a process of its own: for signals, limits, the environment and imports."""
    result = subprocess.run(
        [*COMMAND, *map(str, arguments)], input=stdin, capture_output=True, check=False, **options
    )
    result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
    assert "Traceback" not in result.stderr
    return result


def interrupted_after_each_epoch():
    from replygraph.training.loop import Checkpoint  # brings in torch

    save = Checkpoint.save

    def save_and_stop(self, state):
        save(self, state)
        raise KeyboardInterrupt

    return mock.patch.object(Checkpoint, "save", save_and_stop)


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def write_jsonl(path, messages):
    path.write_text(as_lines(messages))
    return path


class Folder(dict):
    """Each file's content by its path."""

    def zipped(self):
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in self.items():
                archive.writestr(name, as_bytes(content))
        return packed.getvalue()


def as_bytes(content):
    """Anything but bytes and text is written as JSON."""
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else json.dumps(content, indent=1)).encode()


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, Folder):
        for name, inner in content.items():
            save(path / name, inner)
    else:
        path.write_bytes(as_bytes(content))
    return path


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def fields(messages, names):
    """Of the messages that someone wrote: one field of each, or a tuple of several."""
    return list(map(attrgetter(*names.split()), (m for m in messages if m.kind == "message")))


def chat(*lines):
    """Messages from lines such as "ann: hello"."""
    return [dict(zip(("author", "text"), line.split(": ", 1), strict=True)) for line in lines]


def interleaved(count, seed=0, channel="shop"):
    """Labelled dialogues, three at a time. A reply shares its thread's subject and answers its
    latest message, so a model can learn what no rule can do."""
    draw = random.Random(seed)
    messages, open_threads = [], []
    for index in range(count):
        message = {"channel": channel, "id": f"m{index}", "time": 20 * index}
        if len(open_threads) < 3:
            people = [f"user{draw.randrange(500)}" for _ in range(2)]
            thread = {"people": people, "subject": f"part{draw.randrange(9999)}", "left": 5}
            open_threads.append(thread)
            message.update(text=f"can anyone help me with {thread['subject']}?", reply_to=[])
        else:
            thread = draw.choice(open_threads)
            opening = draw.choice(["restart", "thanks, I checked", "what about", "I updated"])
            message.update(text=f"{opening} {thread['subject']}", reply_to=[thread["latest"]])
        thread["people"].reverse()
        thread.update(latest=message["id"], left=thread["left"] - 1)
        open_threads = [each for each in open_threads if each["left"]]
        messages.append({**message, "author": thread["people"][0]})
    return messages


def unlabelled(messages):
    return [{k: v for k, v in m.items() if k not in ("reply_to", "thread")} for m in messages]


SUBJECTS = [f"{kind}{number}" for kind in ("exam", "dorm") for number in range(10)]


def forum(count, seed=0, size=7):
    """Labelled trees. A comment answers the latest one on its subject, or else the post."""
    draw = random.Random(seed)
    messages = []
    for number in range(count):
        channel, latest = f"post{seed}-{number}", {}
        messages.append({"channel": channel, "id": "0", "text": "any advice ?", "reply_to": []})
        subjects = draw.sample(SUBJECTS, 2)
        for index in range(1, size):
            subject = draw.choice(subjects)
            message = {"channel": channel, "id": str(index), "text": f"{subject} {subject}"}
            messages.append({**message, "reply_to": [latest.get(subject, "0")]})
            latest[subject] = str(index)
    return messages


THEMES = {
    "cooking": "pasta oven garlic sauce flour butter recipe salt dough onion",
    "football": "goal keeper striker league referee penalty coach stadium season tackle",
    "linux": "kernel driver boot grub package terminal disk partition sudo module",
    "travel": "flight hotel passport beach ticket luggage airport visa booking island",
}
_QUESTIONS = ["how do i {} the {} {} ?", "what is the {} for {} {} ?"]
_STATEMENTS = ["you should try {} and {} {} .", "well , it is {} , just {} {} ."]


def said(draw, theme, *, asks):
    words = draw.sample(THEMES[theme].split(), 3)
    return draw.choice(_QUESTIONS if asks else _STATEMENTS).format(*words)


def themed_instances(count, seed=0):
    """The answer is the question on the response's theme. It takes both topics and roles to find:
    one wrong candidate shares the theme, and two others are questions."""
    draw = random.Random(seed)
    instances = []
    for _ in range(count):
        theme, *others = draw.sample(sorted(THEMES), 3)
        answer = said(draw, theme, asks=True)
        candidates = [answer, said(draw, theme, asks=False)]
        candidates += [said(draw, other, asks=True) for other in others]
        draw.shuffle(candidates)
        response = said(draw, theme, asks=False)
        instances.append(
            {"response": response, "candidates": candidates, "answer": candidates.index(answer)}
        )
    return instances
