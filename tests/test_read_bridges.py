import pytest
from exports import EXPORTS, Said
from helpers import fields


def export(name, *lines):
    pairs = (line.split(": ", 1) for line in lines)
    return EXPORTS[name].write(
        [Said(n, who, n, text, None) for n, (who, text) in enumerate(pairs, 1)]
    )


@pytest.mark.parametrize("name", ["znc", "slack", "discord", "telegram", "matrix"])
def test_the_person_whom_a_bridge_relays_is_the_author(load, name):
    lines = [
        "ferry: <ann> free?",
        "cy: no",
        "ferry: [irc] <B\u200bo Li> when?",
        "ferry: **<ann>** now",
    ]
    relayed = {"relayed_by": "ferry"}
    messages = load(export(name, *lines))
    assert fields(messages, "author text meta") == [
        ("ann", "free?", relayed),
        ("cy", "no", {}),
        ("Bo Li", "when?", relayed),
        ("ann", "now", relayed),
    ]
    assert messages[0].author_id is None


def test_one_relayed_line_is_enough_from_what_is_named_as_a_bridge(load):
    assert fields(load(export("znc", "relaybot: <ann> hi")), "author") == ["ann"]


@pytest.mark.parametrize(
    "lines",
    [
        ["cy: <ann> is it free?"],
        ["ann: a", "bo: b", "cy: <ann> a", "cy: <bo> b", "cy: <ann> a"],
        ["cy: see this log", "cy: <ann> a", "cy: <bo> b", "cy: <ann> c", "cy: odd, no?"],
        ["helpbot: one", "helpbot: two", "helpbot: <ann> wants you to know this"],
        ["newsbot: <https://a.org> is up"],
    ],
)
def test_whoever_only_quotes_stays_the_author(load, lines):
    assert fields(load(export("znc", *lines)), "author text") == [
        tuple(line.split(": ", 1)) for line in lines
    ]
