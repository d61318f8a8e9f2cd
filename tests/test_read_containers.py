"""Zips, compression, pipes and streams; near misses; limits."""

import bz2
import gzip
import io
import json
import lzma
import sys
import tracemalloc

import pytest
from exports import EXPORTS, Said, telegram_div, telegram_page
from helpers import Folder, as_bytes, as_lines, fields, save

import replygraph
from replygraph import ReplyGraphError
from replygraph.api import convert
from replygraph.readers import limits

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

SAID = [Said(n, "Zoë", n, f'message {n} 確認 "}},{{"id"', n - 1 or None) for n in range(1, 1501)]
TELEGRAM = as_bytes(EXPORTS["telegram"].write(SAID))


def with_a_long_window(data):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    return packer.compress(data) + packer.flush()


PACKERS = [gzip.compress, bz2.compress, lzma.compress, with_a_long_window]
PACKERS += [lambda data: Folder({"a/result.json": data}).zipped()]


class Trickle(io.BytesIO):
    def read1(self, size):
        return super().read1(1 if self.tell() < 20 else 999)


@pytest.mark.parametrize("pack", [bytes, *PACKERS])
def test_any_packing_is_read_from_a_file_or_a_slow_pipe(pack, load, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(Trickle(pack(TELEGRAM))))
    for messages in (load(pack(TELEGRAM)), convert("-")):
        assert fields(messages, "text") == [s.text for s in SAID]


@pytest.mark.parametrize("pack", [bytes, *PACKERS])
def test_a_cut_off_file_is_refused(pack, load):
    with pytest.raises(ReplyGraphError, match=r"chat.txt(, line \d+: |: the zip ).*cut off"):
        load(pack(TELEGRAM)[:-50])


@pytest.mark.parametrize(
    "layout", [{}, {"separators": (",", ":")}, {"indent": 0}, {"indent": "\t"}]
)
def test_json_in_any_layout_is_read_across_buffers_with_what_quick_parsers_refuse(layout, load):
    export = EXPORTS["telegram"].write(SAID)
    export["messages"][700] |= {"text": "half \ud83d", "width": float("nan")}
    texts = [s.text for s in SAID[:700]] + ["half \ud83d"] + [s.text for s in SAID[701:]]
    assert fields(load(json.dumps(export, **layout)), "text") == texts


def test_a_fault_deep_in_one_line_of_json_is_placed_by_its_column(load):
    text = json.dumps(EXPORTS["discord"].write(SAID))
    at = text.rindex('"type"')
    with pytest.raises(ReplyGraphError, match=f"line 1: broken JSON: .* at column {at + 1}$"):
        load(text[:at] + "?" + text[at:])


def test_what_an_export_holds_beside_messages_is_never_in_memory_at_once(tmp_path):
    export = EXPORTS["twitch"].write(SAID[:5]) | {"embeddedData": ["A" * 50_000] * 400}
    file = save(tmp_path / "chat.json", export)
    tracemalloc.start()
    count, peak = len(convert(file)), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 5
    assert peak < file.stat().st_size / 10


def test_a_large_dump_is_given_as_it_is_read(tmp_path):
    said = [Said(n, "ann", n, "hi", None) for n in range(1, 12_000)]
    messages = replygraph.read(save(tmp_path / "RC", EXPORTS["reddit"].write(said) + "{broken"))
    assert next(messages).id == "c1"
    with pytest.raises(ReplyGraphError, match="line 12000: broken JSON"):
        list(messages)


def test_labels_are_found_beside_a_log_in_a_zip(tmp_path):
    files = {"a.raw.txt": "[10:00] <a> hi\n[10:01] <b> ho\n", "a.annotation.txt": "0 0 -\n0 1 -\n"}
    report = replygraph.evaluate(save(tmp_path / "a.zip", Folder(files).zipped()), model="previous")
    assert report["scores"]["link_f"] == 100


def test_nothing_in_a_zip_reaches_the_disk(load, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = Folder({"../up.jsonl": '{"text": "a"}', "/root.jsonl": '{"text": "b"}'})
    assert fields(load(files.zipped(), "in/a.zip"), "channel") == ["root", "up"]
    assert [path.name for path in tmp_path.rglob("*")] == ["in", "a.zip"]


TELEGRAM_PAGE = '<!DOCTYPE html>\n<html>\n<title>Exported Data</title>\n<div class="page_wrap">'
OWN_MESSAGES = [{"ID": 1, "Timestamp": "2024-01-01 10:00:00", "Contents": "hi", "Attachments": ""}]
PACKAGE = {"messages/c1/messages.json": [], "messages/c1/channel.json": {}, "README.txt": "Hi"}


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (TELEGRAM_PAGE, "a page of Telegram's export that has no messages.*whole folder"),
        (
            Folder({"css/a.css": "a: b\nc: d\na: e", "b": "x", "messages.html": TELEGRAM_PAGE}),
            "Telegram's",
        ),
        (OWN_MESSAGES, "Discord's own data package.*DiscordChatExporter"),
        ("ID,Timestamp,Contents,Attachments\n1,2024-01-01,hi,\n", "Discord's own data package"),
        (Folder(PACKAGE).zipped(), "Discord's own data package"),
        ("=" * 62 + "\nGuild: Makers\nChannel: help\n", "DiscordChatExporter, and choose JSON"),
        (
            Folder({"[Content_Types].xml": "<a/>", "xl/a.xml": ""}).zipped(),
            "save a spreadsheet as CSV",
        ),
        (Folder({"inner.zip": Folder({"a": "b"}).zipped()}).zipped(), "unpack it"),
        ("Wed, Jan 31, 2024, 10:00:00 - Ann: hi\n", "in Element"),
        ('{"guild": {"id": "1", "name": "Mak', "broken JSON.*cut off"),
        ({"id": {"0": 1}, "text": {"0": "a"}}, "orient='records'"),
        ("# Start logging at 2025-01-31 10:00:00 CET\n[10:00:01] ann: hi\n", "Chatterino"),
        ("Conversation: Club\n\nFrom: Ann\nType: incoming\n\nhi\n", "Signal.*CSV"),
        ("0:05 | Ann: hi\n0:09 | Bo: ho\n", "chat-downloader"),
        ("1/31/25, 9:05 AM Ann: hi\n1/31/25, 9:06 AM Bo: ho\n", "have a date; turn it into a CSV"),
        ("[31.01.2025 09:05] ann\nhi\n\n[31.01.2025 09:06] bo\nho\n", "not a format"),
        ({"page": {"items": [{"text": "hi"}]}}, "inside 'page.items'; save that list alone"),
        (b"%PDF-1.7\n", "a PDF"),
        ({"name": "a package", "version": 1}, "JSON with no 'text' field"),
        ("name: CI\non: push\njobs:\n  - run\n", "not a format"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_near_miss_says_what_to_export_instead(load, content, advice):
    with pytest.raises(ReplyGraphError, match=advice):
        load(content, "export")


@pytest.mark.parametrize("pack", PACKERS[::4])
def test_an_archive_that_expands_too_far_is_refused(load, pack, monkeypatch):
    monkeypatch.setattr(limits, "_FREE_BYTES", 1 << 10)
    with pytest.raises(ReplyGraphError, match="expands to over 300 times its size"):
        load(pack(b'{"text": "a"}' + b" " * (8 << 20)))


@pytest.mark.parametrize(
    "name",
    [
        *("telegram", "csv", "ios", "vtt", "zoom", "znc", "reddit", "messenger", "google-chat"),
        *("teams", "skype", "mattermost", "discourse", "telegram-html", "line", "kakaotalk-phone"),
    ],
)
def test_a_message_that_is_too_long_is_refused(load, name, monkeypatch):
    monkeypatch.setattr(limits, "MESSAGE", 1000)
    text = "words" + " \n"[name != "znc"].join(["more"] * 300)
    with pytest.raises(ReplyGraphError, match=r"\d: the (message|line) is too long"):
        load(EXPORTS[name].write([Said(1, "Ann", 0, text, None)]))


@pytest.mark.parametrize("name", ["telegram", "discord", "json", "matrix"])
@pytest.mark.parametrize("depth", [200, 100_000])
def test_json_that_is_nested_too_deep_is_refused(load, name, depth):
    text = json.dumps(EXPORTS[name].write(SAID[:2])).replace("message 1", "a")
    nested = '"reactions": ' + "[" * depth + "]" * depth
    head, _, tail = text.rpartition('"type"' if name != "json" else '"Body"')
    with pytest.raises(ReplyGraphError, match="nested more than 100 deep"):
        load(f"{head}{nested}, {_}{tail}")


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("messenger", '"sender_name"'),
        ("google-chat", '"creator"'),
        ("teams", '"messageType"'),
        ("mattermost", '"create_at"'),
        ("discourse", '"cooked"'),
    ],
)
@pytest.mark.parametrize("depth", [200, 100_000])
def test_json_that_is_nested_too_deep_is_refused_by_a_field_table(load, name, key, depth):
    head, _, tail = as_bytes(EXPORTS[name].write(SAID[:2])).decode().rpartition(key)
    with pytest.raises(ReplyGraphError, match="nested more than 100 deep"):
        load(f'{head}"reactions": {"[" * depth}{"]" * depth}, {key}{tail}')


@pytest.mark.parametrize(
    ("inside", "cause"),
    [
        ("<div>" * 200, "the HTML is nested more than 100 deep"),
        ("<a " * 200_000, "a tag begins here and never ends"),
        ("<!--" * 200_000, "a tag begins here and never ends"),
    ],
    ids=["depth", "tag", "comment"],
)
def test_html_beyond_the_limits_is_refused(load, inside, cause):
    with pytest.raises(ReplyGraphError, match=rf"line \d+: .*{cause}"):
        load(telegram_page(telegram_div(1, "Ann", inside)))


def test_joined_pages_of_an_api_are_one_export(load):
    pages = [EXPORTS["zulip"].write(part) for part in (SAID[2:5], SAID[:3])]
    assert fields(load(as_lines(pages)), "id") == ["1", "2", "3", "4", "5"]


def test_a_file_that_is_only_named_like_an_exports_hides_no_chat(load):
    chat = '{"text": "hi"}'
    files = {"result.json": {"score": 1}, "export.json": {}, "chats/a": chat, "files/b": chat}
    files |= {
        "c/2024-01-01.json": chat,
        "users.json": chat,
        "notes.txt": "Author: me\nLicense: MIT",
    }
    assert fields(load(Folder(files), "all"), "channel") == ["c", "a", "b", "users"]
