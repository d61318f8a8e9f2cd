"""A run that is ended, or runs out of memory, leaves the old output and no draft."""

import os
import resource
import signal
import subprocess
import sys

import pytest
from helpers import run

from replygraph import Message, ReplyGraph, ReplyGraphError
from replygraph.errors import is_out_of_memory

ENDED_WHILE_WRITING = """
import os, sys
from replygraph import Message, ReplyGraph

class Fatal:
    def __str__(self):
        os.kill(os.getpid(), int(sys.argv[1]))

ReplyGraph([Message(text="new", meta={"x": Fatal()})]).write(sys.argv[2], to=sys.argv[3])
"""


@pytest.mark.parametrize(("ending", "to"), [(signal.SIGTERM, "jsonl"), (signal.SIGHUP, "convokit")])
def test_a_signal_ends_the_run_and_takes_its_draft_along(tmp_path, ending, to):
    ReplyGraph([Message(text="old")]).write(tmp_path / "out", to=to)
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    command = [sys.executable, "-c", ENDED_WHILE_WRITING, str(int(ending)), tmp_path / "out", to]
    usual = lambda: signal.signal(ending, signal.SIG_DFL)  # noqa: E731  # also under nohup
    assert subprocess.run(command, check=False, preexec_fn=usual).returncode == -ending
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


@pytest.mark.parametrize("to", ["jsonl", "convokit"])
def test_each_file_is_whole_on_the_disk_before_it_gets_its_name(tmp_path, monkeypatch, to):
    out, synced = tmp_path / "out", []
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append((os.fstat(fd).st_size, out.exists())))
    ReplyGraph([Message(text="new")]).write(out, to=to)
    files = list(out.iterdir()) if out.is_dir() else [out]
    assert sorted(synced) == sorted((file.stat().st_size, False) for file in files)


def test_running_out_of_memory_ends_with_one_line_of_advice(tmp_path):
    def with_little_memory():
        resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))

    lines = b'{"text": "%s"}\n' % (b"x" * 4_000_000) * 100
    result = run("convert", "-", "-o", tmp_path / "out", stdin=lines, preexec_fn=with_little_memory)
    assert (result.returncode, result.stderr.count("\n"), os.listdir(tmp_path)) == (2, 1, [])
    assert "out of memory" in result.stderr
    assert "--jobs 1" in result.stderr


def test_a_librarys_own_word_for_it_is_known_also_behind_our_error():
    ours = ReplyGraphError("the model is damaged: bad_alloc")
    assert not is_out_of_memory(ours)
    ours.__context__ = RuntimeError("Exception during initialization: std::bad_alloc")
    assert is_out_of_memory(ours)
