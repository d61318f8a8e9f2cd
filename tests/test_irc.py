import pytest
from helpers import Folder, fields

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
        ("[21:04] -@a-bot- built", ("message", "a-bot", "21:04:00", "built")),
        ("[21:04] - bot- built", ("message", "bot", "21:04:00", "built")),
        ("[21:04] -+bot:@#c- built", ("message", "bot", "21:04:00", "built")),
        ("[21:04] -bot/#c-\tbuilt", ("message", "bot", "21:04:00", "built")),
        ("[21:04] * ann sets mode: +o bo", ("system", "ann", "21:04:00", "ann sets mode: +o bo")),
        ("[21:04] * ann has left early", ("message", "ann", "21:04:00", "/me has left early")),
        ("[21:04] (ann/#c) hello", ("message", "ann", "21:04:00", "hello")),
        ("[21:04] <ann> \x02a\x02 \x0304,12b\x0f", ("message", "ann", "21:04:00", "a b")),
        ("[21:04] <ann> === no event", ("message", "ann", "21:04:00", "=== no event")),
        ("go 2020-01-02 [03:04:05] <ann>\t hi  ", ("message", "ann", "2020-01-02T03:04:05", "hi")),
        (
            "go 2020-01-02 [03:04:05] *ann \tsighs",
            ("message", "ann", "2020-01-02T03:04:05", "/me sighs"),
        ),
        ("\x1b[32m[21:04] <ann> hi\x1b[0m", ("message", "ann", "21:04:00", "hi")),
        ("[09:04:05 PM] <ann> hi", ("message", "ann", "21:04:05", "hi")),
        ("[2024-01-31T21:04:06.5Z] <ann> hi", ("message", "ann", "2024-01-31T21:04:06.5Z", "hi")),
        ("<div> hi", ("message", "div", None, "hi")),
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


def test_irssi_takes_its_dates_from_lines_of_their_own(load, caplog):
    log = """--- Log opened Sun Dec 31 23:50:07 2023
23:50 -!- ann [a@b] has joined #c
23:51 <@ann> -!- no event
--- Day changed Mon Jan 01 2024
00:01  * bo waves
--- Day changed mar. janv. 02 2024
09:00:05< bo> hi
"""
    assert fields(load(log), "id author time text") == [
        ("2", "ann", "2023-12-31T23:51:00", "-!- no event"),
        ("4", "bo", "2024-01-01T00:01:00", "/me waves"),
        ("6", "bo", "2024-01-02T09:00:05", "hi"),
    ]
    assert load(log, input_format="irc") == load(log)
    assert not caplog.text


def test_weechat_goes_by_the_prefix(load):
    rows = [
        "-->\tann a rejoint",
        "--\tMode",
        "=!=\tErreur",
        "\tplain",
        "+[bo]\ta\tb",
        " *\tann nods",
    ]
    messages = load("".join(f"2024-01-31 21:04:05\t{row}\n" for row in rows))
    assert len(messages) == 6
    assert fields(messages, "author text") == [("[bo]", "a\tb"), ("ann", "/me nods")]


@pytest.mark.parametrize(("december", "january"), [("Dec", "Jan"), ("dic", "ene"), ("12月", "1月")])
def test_hexchat_counts_its_year_on_in_any_language(load, december, january):
    log = f"""**** BEGIN LOGGING AT Sun Dec 31 23:50:07 2023

{december} 31 23:50:08 *\tNow talking on #c
{december} 31 23:50:09 *\tann (a@b) has joined
{december} 31 23:51:00 <ann>\thi
{january} 01 00:01:00 *\tbo has left the oven on
{january} 01 00:02:00 *\tbo gives voice to ann
{january} 01 00:03:00 *\tbo has quit (Ping timeout)
"""
    assert fields(load(log), "time text") == [
        ("2023-12-31T23:51:00", "hi"),
        ("2024-01-01T00:01:00", "/me has left the oven on"),
    ]


@pytest.mark.parametrize(
    "path", ["2024/01/{}/#rust.txt", "#rust_202401{}.log", "#rust/2024-01-{}.log"]
)
def test_daily_logs_take_their_date_from_their_path_and_are_one_channel(load, path):
    days = Folder({path.format(day): "[23:59] <ann> a\n" for day in (30, 31)})
    days[path.format(31)] += "[00:01] <ann> past midnight\n"
    assert fields(load(days, "logs"), "channel id time") == [
        ("#rust", "2024-01-30:0", "2024-01-30T23:59:00"),
        ("#rust", "2024-01-31:0", "2024-01-31T23:59:00"),
        ("#rust", "2024-01-31:1", "2024-02-01T00:01:00"),
    ]


@pytest.mark.parametrize(
    ("clocks", "times"),
    [
        (["11:59", "12:59", "01:00", "11:59"], ["31T11:59", "31T12:59", "31T13:00", "31T23:59"]),
        (["11:58", "09:00"], ["31T11:58", "01T09:00"]),
        (["02:50", "02:59", "02:01", "02:05"], ["31T02:50", "31T02:59", "31T02:01", "31T02:05"]),
    ],
)
def test_in_a_dated_log_a_step_back_passes_noon_or_midnight(load, clocks, times):
    messages = load("".join(f"[{clock}] <ann> hi\n" for clock in clocks), "2024-01-31.log")
    assert [message.time[8:16] for message in messages] == times


def test_hexchat_months_can_be_skipped_or_replayed(load):
    days = ["janv. 31", "févr. 01", "juil. 02", "xyz 31"]
    lines = "".join(f"{day} 10:00:00 <ann>\thi\n" for day in days)
    times = fields(load(f"**** BEGIN LOGGING AT Thu Feb  1 09:00:00 2024\n{lines}"), "time")
    assert [time[:10] for time in times] == ["2024-01-31", "2024-02-01", "2024-07-02", "2024-08-31"]


def test_irssi_never_keeps_a_date_past_a_header_that_it_cannot_read(load):
    log = "--- Log opened Di Okt 15 09:00:00 2024\n09:01 -Serv(a@b)- hi\n"
    log += "--- Log opened ?\n10:00 <a> b\n"
    assert fields(load(log), "author time") == [("Serv", "2024-10-15T09:01:00"), ("a", "10:00:00")]


def test_a_weechat_message_that_is_a_columns_name_is_no_header(load):
    assert fields(load("2024-01-31 21:04:05\tnick\tcomment\n"), "author text") == [
        ("nick", "comment")
    ]


def test_hexchats_own_lines_are_no_actions(load, caplog):
    events = [
        "ann sets modes [#c +o bo]",
        "ann removes invite exempt on x!*@*",
        "Received a CTCP PING 1 from bo",
        "[bo] is logged in as bo",
        "Notify: bo is offline (Net)",
        "bo added to ignore list.",
        "- Welcome to the network",
        "12 users in notify list.",
        "You're inviting bo to #c",
    ]
    lines = [*(f"*\t{event}" for event in events), "*\tAnn waves", "<[cy]>\thi", "*\t[cy] nods"]
    log = "".join(f"Jan 31 10:00:00 {line}\n" for line in lines)
    assert fields(load(log), "author text") == [
        ("Ann", "/me waves"),
        ("[cy]", "hi"),
        ("[cy]", "/me nods"),
    ]
    assert not caplog.text


def test_hexchat_in_another_language_keeps_its_date_and_its_joins_apart(load, caplog):
    lines = ["*\tbo (~bo@example.org) hat #c betreten", "*\tbo has invited cy to #c", "*\tbo winkt"]
    log = "**** LOGBUCH GESTARTET AM Wed Jan 31 09:00:00 2024\n"
    log += "".join(f"Jan 31 10:00:00 {line}\n" for line in lines)
    assert fields(load(log), "author time text") == [("bo", "2024-01-31T10:00:00", "/me winkt")]
    assert not caplog.text
