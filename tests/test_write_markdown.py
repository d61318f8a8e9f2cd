import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from replygraph import Message, ReplyGraph
from replygraph.text.escape import printable

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    *"\\`*_~[]()<>&#!|-+=:.$ \n\n\n\t\r\xa0\x00\u2028a1",
    *["    ", "```", "~~~", "---", "===", "**", "__", "1. ", "2) ", "- ", "# ", " #", "> ", " * "],
    *["<b>", "<!--", "<a@b.c>", "<http://a.b>", "&amp;", "&#35;", "[a](b)", "![a](b)", "[a]: b"],
    *["a|b\n-|-", "a|b\n:-|-:", "a\n:-:|", "_a_", "a_b", "~~a~~"],
]
markup = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join)


def markdown(folder, messages):
    ReplyGraph(messages).write(folder / "out.md")
    return (folder / "out.md").read_text("utf-8")


def visible(text):
    return "".join(text.split())


def test_each_thread_follows_its_channel_and_names_distant_parents(tmp_path):
    messages = [
        Message(id="0", author="ann", time="2024-01-31T21:04:05Z", text="is it down?"),
        Message(id="1", kind="system", text="bo joined"),
        Message(id="2", author="di", time=3725, text="", meta={"attachments": [{"name": "a.png"}]}),
        Message(id="3", author="bo", text="yes\nsince noon\n\n\n  sorry", reply_to=("0",)),
        Message(id="4", time="21:09:00", text="not here", reply_to=("0",)),
        Message(id="5", author="cy", text="late", reply_to=("gone",)),
    ]
    assert markdown(tmp_path, messages).split("\n\n") == [
        "# default",
        "5 messages in 3 threads; 1 system line left out.",
        "## is it down?",
        "**ann** · 2024-01-31 21:04  \nis it down?",
        "**bo**  \nyes  \nsince noon",
        "\xa0\xa0sorry",
        "**Unknown** · 21:09 · in reply to ann, “is it down?”  \nnot here",
        "## (attached: a.png)",
        "**di** · 1:02:05  \n(attached: a.png)",
        "## late",
        "**cy** · in reply to a message that is not here  \nlate\n",
    ]


@pytest.mark.parametrize(
    "prose",
    [
        "Well (really!), it's 2 * 3 < 7 - see snake_case & co. #1 | R&D: $5",
        "+1",
        "3.14 at C:\\Users or https://example.com/a_b?c=d&e=f",
        ":-) -v",
    ],
)
def test_ordinary_prose_is_not_escaped(tmp_path, prose):
    assert markdown(tmp_path, [Message(text=prose)]).endswith(f"  \n{prose}\n")


def test_html_and_formulas_are_harmless_in_other_dialects_too(tmp_path):
    written = markdown(tmp_path, [Message(text="<script> $a$")])
    assert written.endswith("\n&lt;script> \\$a\\$\n")


@settings(max_examples=200)
@given(text=markup, name=markup)
def test_nothing_that_users_write_becomes_markup(tmp_path_factory, text, name):
    messages = [
        Message(channel=name, id=str(index), author=name, text=text, thread=name, reply_to=parents)
        for index, parents in enumerate([(), ("0",), ("0",)])
    ]
    tokens = PARSER.parse(markdown(tmp_path_factory.getbasetemp(), messages))
    inline = [child for token in tokens for child in token.children or ()]
    assert [t.tag for t in tokens if t.tag != "p" and t.nesting >= 0 and t.type != "inline"] == [
        "h1",
        "h2",
    ]
    assert [t.type for t in inline if t.type not in ("text", "hardbreak")] == [
        "strong_open",
        "strong_close",
    ] * 3
    assert visible("".join(t.content for t in tokens[1].children)) == visible(printable(name))
    lines = text.rstrip().replace("\r\n", "\n").split("\n")
    assert visible("".join(t.content for t in inline)).endswith(
        visible("".join(map(printable, lines)))
    )
