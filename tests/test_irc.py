import pytest

import replygraph


@pytest.fixture
def read_log(tmp_path):
    def read(content):
        (tmp_path / "log.txt").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        return list(replygraph.read(tmp_path / "log.txt"))

    return read


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("[21:04] <ann> hi there", ("message", "ann", "21:04:00", "hi there")),
        ("[21:04:05] <@ann> <b> is bold", ("message", "ann", "21:04:05", "<b> is bold")),
        ("[21:04] <a[n]n^>", ("message", "a[n]n^", "21:04:00", "")),
        ("[21:04]  * ann waves", ("message", "ann", "21:04:00", "/me waves")),
        ("[21:04] -a-bot:#c- built", ("message", "a-bot", "21:04:00", "built")),
        ("[21:04] (ann/#c) hello", ("message", "ann", "21:04:00", "hello")),
        ("[21:04] <ann> \x02a\x02 \x0304,12b\x0f", ("message", "ann", "21:04:00", "a b")),
        ("[21:04] <ann> === no event", ("message", "ann", "21:04:00", "=== no event")),
        ("go 2020-01-02 [03:04:05] <ann>\t hi  ", ("message", "ann", "2020-01-02T03:04:05", "hi")),
        (
            "go 2020-01-02 [03:04:05] *ann \tsighs",
            ("message", "ann", "2020-01-02T03:04:05", "/me sighs"),
        ),
        ("\x1b[32m[21:04] <ann> hi\x1b[0m", ("message", "ann", "21:04:00", "hi")),
        ("<ann> no time", ("message", "ann", None, "no time")),
        ("=== ann has joined #c", ("system", "ann", None, "ann has joined #c")),
        ("=== mode/#c [+o ann]", ("system", None, None, "mode/#c [+o ann]")),
        ("[21:04:05] *** Joins: ann (a@b)", ("system", "ann", "21:04:05", "Joins: ann (a@b)")),
    ],
)
def test_each_kind_of_line(read_log, line, expected):
    (message,) = read_log(line + "\n")
    assert (message.kind, message.author, message.time, message.text) == expected


def test_ids_are_line_numbers_and_only_a_line_feed_ends_a_line(read_log):
    messages = read_log("[10:00] <ann> a\x0cb\u2028c\x85d\re\n\n[10:01] <bo> f\n")
    assert [(m.id, m.text) for m in messages] == [("0", "a\x0cb\u2028c\x85d\re"), ("2", "f")]


def test_carriage_returns_end_lines_where_there_is_no_line_feed(read_log):
    assert [m.text for m in read_log("[10:00] <ann> a\r[10:01] <bo> b\r")] == ["a", "b"]


def test_one_log_can_mix_encodings(read_log):
    messages = read_log("[10:00] <ann> naïve\n".encode() + "[10:01] <bo> café\n".encode("latin-1"))
    assert [message.text for message in messages] == ["naïve", "café"]


def test_a_line_of_another_shape_is_kept_with_a_warning(read_log, caplog):
    messages = read_log("[10:00] <ann> hi\nlog closed\n")
    assert (messages[1].kind, messages[1].text) == ("system", "log closed")
    assert "log.txt, line 2: not an IRC message" in caplog.text


def test_an_impossible_time_is_named(read_log):
    with pytest.raises(replygraph.ReplyGraphError, match="line 2: '31:00' is not a time"):
        read_log("[10:00] <ann> hi\n[31:00] <bo> ho\n")
