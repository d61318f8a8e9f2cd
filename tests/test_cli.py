import contextlib
import json
import os
import re
import signal
import subprocess
import sys

import pytest
from helpers import COMMAND, EXAMPLE, interleaved, invoke, records, run, unlabelled, write_jsonl

COMMANDS = ["link", "view", "convert", "evaluate", "train", "pairs", "rank", "topics"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and pseudo-terminals")


def test_a_pipe_gets_json_lines_and_linking_them_again_changes_nothing():
    once = run("link", EXAMPLE, "--model", "fast")
    assert (once.returncode, once.stderr) == (0, "")
    assert [record["id"] for record in records(once.stdout)] == [str(n) for n in range(18)]
    assert invoke("link", "-", "--model", "fast", stdin=once.stdout.encode()).stdout == once.stdout


def test_convert_infers_nothing_and_loses_nothing(tmp_path):
    assert invoke("convert", EXAMPLE, "-o", tmp_path / "a.jsonl").returncode == 0
    assert "reply_to" not in (tmp_path / "a.jsonl").read_text()
    direct, converted = (
        invoke("link", f, "--model", "fast") for f in (EXAMPLE, tmp_path / "a.jsonl")
    )
    assert converted.stdout == direct.stdout


def test_evaluate_prints_a_table_or_json(tmp_path):
    gold = write_jsonl(tmp_path / "gold.jsonl", interleaved(50))
    table = invoke("evaluate", gold, "--model", "previous", "--against", "first").stdout
    report = json.loads(invoke("evaluate", gold, "--model", "previous", "--json").stdout)
    assert "50 of 50 messages have a label" in table
    assert re.search(rf"Link F +{report['scores']['link_f']:.1f} ", table)


def test_the_help_lists_the_commands_with_the_most_used_first():
    _, _, listed = invoke("--help").stdout.partition("Commands")
    assert re.findall(r"^\W (\w+)", listed, re.MULTILINE) == COMMANDS


@pytest.mark.parametrize("flag", ["--to", "--input-format"])
def test_the_help_names_every_format_that_a_flag_takes(flag):
    refusal = invoke("link", EXAMPLE, flag, "none").stderr
    names = refusal.partition("choose from: ")[2].replace(",", " ").split()
    assert len(names) >= 10
    other_names = {"webvtt", "irssi", "hexchat", "weechat", "znc"}  # for vtt and irc
    assert set(names) - other_names <= set(re.findall(r"[\w-]+", invoke("link", "--help").stdout))


@pytest.mark.parametrize("command", COMMANDS)
def test_the_help_shows_no_flag_as_taking_a_value(command):
    shown = invoke(command, "--help").stdout
    assert "--help" in shown
    assert [line for line in shown.splitlines() if "<bool>" in line and "--help" not in line] == []


def test_an_empty_file_gives_nothing_and_a_warning(tmp_path):
    (tmp_path / "a.log").touch()
    result = run("link", tmp_path / "a.log")
    assert (result.returncode, result.stdout) == (0, "")
    assert "a.log: empty" in result.stderr


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (bytes(range(256)) * 4, [], "in.jsonl, line 1: a binary file"),
        (b"Dear diary,\n", [], "in.jsonl, line 1: not a format"),
        (b'{"text": "a"}\n{"text": \n', [], "in.jsonl, line 2: broken JSON"),
        (b'{"text": "a"}\n', ["--model", "nowhere"], "nowhere: no such model folder"),
        (b'{"text": "a"}\n', ["--input-format", "fax"], "unknown input format 'fax'"),
        (b'{"text": "a"}\n', ["--to", "fax"], "unknown output format 'fax'"),
        (b'{"text": "a"}\n', ["-o", "out.doc"], "no output format has the suffix .doc"),
        (b'{"text": "a"}\n', ["-o", "no/out.jsonl"], "there is no folder no"),
        (b'{"text": "a"}\n', ["-o", "in.jsonl"], "in.jsonl: this is an input"),
        (b'{"text": "a"}\n', ["absent\x1b.log"], r"absent\x1b.log: no such file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_exits_with_2_and_one_line_and_touches_nothing(tmp_path, content, options, cause):
    (tmp_path / "in.jsonl").write_bytes(content)
    (tmp_path / "out.jsonl").write_text("old")
    result = invoke("link", "in.jsonl", "-o", "out.jsonl", *options, cwd=tmp_path)
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)
    assert cause in result.stderr
    files = {file.name: file.read_bytes() for file in tmp_path.iterdir()}
    assert files == {"in.jsonl": content, "out.jsonl": b"old"}


def test_output_is_utf8_in_any_locale():
    ascii_only = {**os.environ, "PYTHONIOENCODING": "ascii"}
    result = run("convert", "-", stdin='{"text": "漢"}'.encode(), env=ascii_only)
    assert records(result.stdout)[0]["text"] == "漢"


@posix
def test_a_closed_pipe_ends_quietly(tmp_path):
    file = write_jsonl(tmp_path / "long.jsonl", interleaved(3000))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "convert", file], **pipes) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


@posix
def test_ctrl_c_ends_quietly(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [*COMMAND, "convert", "-", "-o", tmp_path / "out.jsonl"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
        **pipes,
    ) as process:
        process.stdin.write(b'{"text": "a"}\n' * 20_000)  # more than a pipe holds: it is reading
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"", 130)
    assert not list(tmp_path.iterdir())


@posix
def test_a_terminal_gets_a_progress_bar_and_a_tree(tmp_path):
    file = write_jsonl(tmp_path / "long.jsonl", unlabelled(interleaved(2000)))
    screen, terminal = os.openpty()
    command = [*COMMAND, "link", file, "--model", "gap"]
    environment = {**os.environ, "TERM": "xterm", "PYTHONUTF8": "1"}
    shown = b""
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=environment):
        os.close(terminal)
        with contextlib.suppress(OSError):
            while chunk := os.read(screen, 1 << 16):
                shown += chunk
    os.close(screen)
    assert b"2000/2000" in shown
    assert b"2,000 messages in 1 thread" in shown


def test_linking_needs_no_torch_and_training_says_how_to_get_it(tmp_path):
    without_torch = "import sys; sys.modules['torch'] = None; import replygraph.__main__"

    def command(*arguments):
        return subprocess.run(
            [sys.executable, "-c", without_torch, *arguments], capture_output=True, check=False
        )

    assert command("link", EXAMPLE, "--model", "fast").returncode == 0
    refusal = command("train", EXAMPLE, "-o", tmp_path / "model")
    assert refusal.returncode == 2
    assert b'pip install ".[train]"' in refusal.stderr
