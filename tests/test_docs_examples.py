"""Every example in the manual runs, or is checked as far as it can be without running."""

import importlib
import json
import re
import shutil
import time
import tomllib
from types import SimpleNamespace

import pytest
from helpers import EXAMPLE, ROOT, Folder, as_lines, forum, interleaved, run, save, unlabelled
from manual import PAGES, blocks, commands, prose, text_of
from typer.main import get_command
from typer.testing import CliRunner

import replygraph
from replygraph.cli.commands import app
from replygraph.messages import to_record
from replygraph.readers.formats import FORMATS, Format

CHAT = interleaved(90)
PRINTED = {
    "README.md": "bram",
    "docs/guides/questions.md": "bram is waiting",
    "docs/reference/python.md": "0 [",
    "docs/guides/stream.md": "0 [",
    "docs/guides/search.md": "marit: my prints keep lifting",
    "docs/guides/ranking.md": "When will my order be shipped?\n",
}
STORED = {"soft_ancestor": "v1", "masked_transformer": "v1-masked", "topic_discourse": "v1-topics"}
NOT_OURS = {".", "cd", "dask", "git", "jq", "my-bridge"}


def why_not_run(words):
    if "--scheduler" in words:
        return "needs a cluster"
    if any(word.lower().startswith(("data/", "runs/")) for word in words):
        return "needs the corpora"
    return None


def calls(program):
    return [(page, words[1:]) for page in PAGES for words in commands(page) if words[0] == program]


def cases(found, note=lambda words: None):
    return [
        pytest.param(words, id=": ".join(filter(None, [page, note(words), " ".join(words)[:60]])))
        for page, words in found
    ]


RUN = [(page, words) for page, words in calls("replygraph") if not why_not_run(words)]
PARSED = [(page, words) for page, words in calls("replygraph") if why_not_run(words)]


def slack(channel):
    threads, records = {}, []
    starts = 1780000000, int(time.time())  # in May 2026, and the last one for `--since 7d`
    for message in CHAT:
        own = f"{starts[message is CHAT[-1]] + message['time']}.000100"
        parent = next(iter(message["reply_to"]), None)
        thread = threads[message["id"]] = threads.get(parent, own)
        record = {"type": "message", "user": message["author"], "text": message["text"]}
        records.append({**record, "ts": own, "thread_ts": thread})
    records[-1]["text"] = "How do I update the driver?"
    records[0]["text"], records[3]["text"] = "How do I restart it?", "Hold the red button."
    records[3] |= {"user": "helper", "thread_ts": records[0]["ts"]}
    files = {"users.json": [], "channels.json": [], f"{channel}/2026-05-28.json": records}
    return Folder(files).zipped()


@pytest.fixture(scope="module")
def inputs():
    """The files that the examples name, and that no earlier line of their page writes."""
    linked = list(map(to_record, replygraph.link(unlabelled(CHAT), model="previous")))
    corrected = [{**m, "inferred": ["thread"]} if n % 4 else m for n, m in enumerate(linked)]
    return Folder(
        {
            "export.zip": slack("general"),
            "my-export.zip": slack("general"),
            "today.zip": slack("help"),
            "chat.log": "".join(f"[10:00] <{m['author']}> {m['text']}\n" for m in CHAT),
            "chat.jsonl": as_lines(unlabelled(CHAT[:20])),
            "dump.jsonl": as_lines(unlabelled(CHAT[:20])),
            "labelled.jsonl": as_lines(CHAT),
            "held-out.jsonl": as_lines(interleaved(30, seed=1)),
            "forum.jsonl": as_lines(forum(3)),
            "linked.jsonl": as_lines(linked),
            "export.corrected.jsonl": as_lines(corrected),
        }
    )


@pytest.fixture
def clone(encoder, inputs, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLE.parent, tmp_path / "examples")
    monkeypatch.chdir(save(tmp_path, inputs))
    monkeypatch.setattr("webbrowser.open", lambda address: True)
    return tmp_path


@pytest.fixture
def no_epochs(monkeypatch):
    """`train` reads and checks its settings and labels. Its epochs and the export are slow, and
    have their own tests, so a stored folder of that architecture stands for the result."""

    def module(name):
        if not name.endswith(".run"):
            return importlib.import_module(name)

        def copy(*arguments):
            destination = arguments[-3]
            stored = ROOT / "tests" / "stored" / f"model-{STORED[name.split('.')[-3]]}"
            shutil.rmtree(destination.path, ignore_errors=True)
            shutil.copytree(stored, destination.path, copy_function=shutil.copy)

        return SimpleNamespace(run=copy, adapt=copy)

    monkeypatch.setattr("replygraph.api.import_module", module)


def output_of(words):
    if "--stream" in words:  # it takes over the signals of its process
        result = run(*words, stdin=as_lines(unlabelled(CHAT[:2])).encode())
        assert result.returncode == 0, result.stderr
        assert '"error"' not in result.stdout
        return result.stdout
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def written(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and file.stat().st_size)
    return {(file, file.stat().st_mtime_ns) for file in files}


@pytest.mark.usefixtures("no_epochs")
@pytest.mark.parametrize("page", dict(RUN))
def test_a_pages_commands_run_in_their_order_and_each_gives_a_result(page, clone):
    for words in (words for its_page, words in RUN if its_page == page):
        print("$ replygraph", *words)
        before = written(clone)
        assert output_of(words) or written(clone) - before


@pytest.mark.parametrize("words", cases(PARSED, why_not_run))
def test_a_command_that_cannot_run_here_parses_and_its_recipe_exists(words):
    name, *arguments = words
    options = get_command(app).commands[name].make_context(name, arguments).params
    assert options["inputs"]
    assert not options.get("config") or (ROOT / options["config"]).is_file()


@pytest.mark.usefixtures("clone")
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_a_pages_python_runs(page, capsys):
    names = {}
    for code in blocks(page, "python"):
        exec(code, names)
    assert capsys.readouterr().out.startswith(PRINTED.get(page, ""))


def in_prose(program):
    spans = ((page, re.findall(rf"`{program} ([^`]+)`", prose(page))) for page in PAGES)
    return [(page, span.split()) for page, own in spans for span in own]


@pytest.mark.parametrize("words", cases(calls("python") + in_prose("python")))
def test_a_script_which_needs_corpora_a_server_or_minutes_exists_and_has_its_options(words):
    name = words[1].replace(".", "/") if words[0] == "-m" else words[0].removesuffix(".py")
    script = ROOT / name / "__main__.py" if (ROOT / name).is_dir() else ROOT / f"{name}.py"
    assert script.is_file()
    shared = [ROOT / name.split("/")[0] / each for each in ("common.py", "command.py")]
    source = "".join(file.read_text("utf-8") for file in (script, *shared) if file.is_file())
    assert [word for word in words if word.startswith("--") and f'"{word}"' not in source] == []


def test_pip_and_make_which_would_install_name_extras_and_targets_that_exist():
    installs = " ".join(" ".join(words) for _, words in calls("pip") + in_prose("pip"))
    extras = {name for each in re.findall(r"\.\[(.*?)\]", installs) for name in each.split(",")}
    assert "train" in extras
    assert extras <= set(
        tomllib.loads(text_of("pyproject.toml"))["project"]["optional-dependencies"]
    )
    targets = {words[0] for _, words in calls("make") + in_prose("make")}
    assert "example" in targets
    assert targets <= set(re.findall(r"^([\w-]+):", text_of("Makefile"), re.MULTILINE))


def test_no_command_of_ours_goes_unchecked():
    programs = {words[0] for page in PAGES for words in commands(page)}
    assert programs - NOT_OURS == {"replygraph", "python", "pip", "make"}


def test_the_json_examples_are_json():
    examples = [json.loads(code) for page in PAGES for code in blocks(page, "json")]
    assert examples


def test_the_reader_that_the_manual_adds_reads_its_format(tmp_path, monkeypatch):
    names = {}
    exec(blocks("docs/contributing/architecture.md", "python")[0], names)
    added = Format(("arrows",), names["recognises"], names["read"])
    monkeypatch.setattr("replygraph.readers.recognition.formats_named", lambda _: (*FORMATS, added))
    messages = replygraph.read(save(tmp_path / "chat.txt", "ann» hello\n\nbob» hi\n"))
    assert [(m.author, m.text) for m in messages] == [("ann", "hello"), ("bob", "hi")]
