import sys
import threading
from functools import partial

import pytest
from helpers import interleaved, invoke, records, unlabelled, write_jsonl

import replygraph
from replygraph import pipeline, progress
from replygraph.linking import blocks
from replygraph.models.rules import RULES
from replygraph.progress import Progress

ADVICE = "`--model fast` is several times quicker"


class Clock:
    now = 1000.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock(monkeypatch):
    """Time passes only when a test says so, and `advance(0)` stands for the thread's tick."""
    monkeypatch.setattr(progress, "_TICK", 3600)
    return Clock()


@pytest.fixture
def report(clock, capsys):
    """The lines of a run in which each pair of (seconds, steps) is a wait and then a report."""

    def report(total, *events, model="fast"):
        with Progress(True, clock).linking(model, total) as advance:
            for seconds, steps in events:
                for _ in range(seconds):
                    advance(0)
                    clock.now += 1
                advance(steps)
        return capsys.readouterr().err.splitlines()

    return report


def test_a_log_gets_a_line_with_the_time_left_twice_a_minute(report):
    assert report(36_000, *[(10, 3000)] * 12) == [
        "Linking with fast: 9,000 of 36,000 (25%), about 90 s left",
        "Linking with fast: 18,000 of 36,000 (50%), about 60 s left",
        "Linking with fast: 27,000 of 36,000 (75%), about 30 s left",
    ]


def test_a_short_run_leaves_nothing_in_a_log(report):
    assert report(6000, (10, 3000), (10, 3000), model="default") == []


def test_the_time_left_counts_down_within_a_slow_block(report):
    assert [line.split(", ")[1] for line in report(9000, (40, 3000), (40, 3000), (40, 3000))] == [
        "estimating the time left",
        "about 60 s left",
        "about 30 s left",
    ]


@pytest.mark.parametrize(
    ("total", "left"), [(9001, "5 s"), (99_000, "5 min"), (2_349_000, "2 h 10 min")]
)
def test_the_time_left_is_rounded(report, total, left):
    assert report(total, *[(10, 3000)] * 3)[0].endswith(f"about {left} left")


def test_what_a_resumed_run_takes_over_is_not_taken_for_speed(report):
    (line,) = report(999_000, (1, 900_000), (9, 2700), (10, 3000), (10, 3300))
    assert line.endswith("about 5 min left")


def test_the_estimate_follows_a_change_of_speed(report):
    lines = report(1_072_000, *[(10, 100_000)] * 10, *[(10, 1000)] * 15)
    assert lines[-1].endswith("about 10 min left")


def test_a_long_run_with_default_points_to_fast_once_and_after_its_first_block(report):
    assert ADVICE in report(21_000, (10, 3000), (4, 0), model="default")[0]
    assert "".join(report(90_000, *[(10, 3000)] * 30, model="default")).count(ADVICE) == 1


@pytest.mark.parametrize(("model", "count"), [("default", 5), ("fast", 30), ("my-model", 30)])
def test_a_run_under_a_minute_or_with_another_model_does_not(report, model, count):
    assert ADVICE not in "".join(report(3000 * count, *[(10, 3000)] * count, model=model))


def test_workers_that_finish_together_are_not_taken_for_one_slow_one(report):
    eight_blocks = [(20, 3000), *[(0, 3000)] * 5, (1, 3000), (1, 3000)]
    assert report(48_000, *eight_blocks * 2, model="default") == [
        "Linking with default: 24,000 of 48,000 (50%), about 15 s left"
    ]


def test_the_display_goes_on_while_a_block_is_scored(clock, monkeypatch):
    said = threading.Event()
    monkeypatch.setattr(progress, "_TICK", 0.001)
    monkeypatch.setattr(Progress, "say", lambda _self, _line: said.set())
    threads = threading.active_count()
    with Progress(True, clock).linking("fast", 9000):
        clock.now += 30
        assert said.wait(60)
    assert threading.active_count() <= threads


def test_a_log_on_a_full_disk_does_not_end_the_run(report, monkeypatch):
    def fail(_self, _line):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Progress, "say", fail)
    assert report(90_000, *[(10, 3000)] * 6, model="default") == []


def test_a_terminal_gets_a_bar_with_the_time_left_and_a_dumb_one_lines(report, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "120")
    monkeypatch.setenv("TERM", "xterm")
    shown = "".join(report(99_000, *[(10, 3000)] * 3, model="[red]"))
    assert all(part in shown for part in ("with [red]", "9000/99000", "about 5 min left"))
    monkeypatch.setenv("TERM", "dumb")
    assert report(99_000, *[(10, 3000)] * 3) == [
        "Linking with fast: 9,000 of 99,000 (9%), about 5 min left"
    ]


@pytest.fixture
def slow_log(clock, monkeypatch, tmp_path):
    """A file of four blocks, and a `default` that takes 40 seconds over each."""

    class Slow(RULES["previous"]):
        name = "default"

        def score(self, block):
            clock.now += 40
            return super().score(block)

    monkeypatch.setattr(blocks, "BLOCK_TARGETS", 500)
    monkeypatch.setattr(pipeline, "load_model", lambda _name: Slow())
    monkeypatch.setattr(pipeline, "Progress", partial(Progress, clock=clock))
    return write_jsonl(tmp_path / "log.jsonl", unlabelled(interleaved(2000)))


@pytest.mark.parametrize("in_parts", [False, True])
def test_link_reports_on_standard_error_unless_quiet(slow_log, monkeypatch, in_parts):
    if in_parts:
        monkeypatch.setattr(pipeline, "LARGE_INPUT", 1000)
    result = invoke("link", slow_log, "--jobs", 1)
    assert "Linking with default: 1,000 of 2,000 (50%), about 80 s left" in result.stderr
    assert result.stderr.count(ADVICE) == 1
    assert len(records(result.stdout)) == 2000
    quiet = invoke("link", slow_log, "--jobs", 1, "--quiet")
    assert (quiet.stdout, quiet.stderr) == (result.stdout, "")


def test_view_reports_unless_quiet(slow_log):
    assert ADVICE in invoke("view", slow_log, "-o", "-").stderr
    assert invoke("view", slow_log, "-o", "-", "--quiet").stderr == ""


def test_python_is_silent_unless_asked(slow_log, capsys):
    replygraph.link(slow_log)
    assert capsys.readouterr().err == ""
    replygraph.link(slow_log, progress=True)
    assert ADVICE in capsys.readouterr().err
